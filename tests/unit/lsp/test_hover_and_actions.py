import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support import ROOT
from tests.support.editing import MATMUL

PLAIN = (ROOT / "docs/examples/plain-matmul.mlir").read_text()
STATIC = """\
#id = affine_map<(d0) -> (d0)>
func.func @static(%A: tensor<6x5xf32>, %B: tensor<5x7xf32>, %C: tensor<6x7xf32>,
                  %f: f32) -> tensor<6x7xf32> {
  affine.for %i = 0 to 10 {
    %wide = tensor.pad %A low[0, 0] high[2, 0] {
    ^bb0(%y: index, %x: index):
      tensor.yield %f : f32
    } : tensor<6x5xf32> to tensor<8x5xf32>
    "my.use"(%wide) : (tensor<8x5xf32>) -> ()
  }
  // The product.
  %D = linalg.matmul ins(%A, %B : tensor<6x5xf32>, tensor<5x7xf32>)
                     outs(%C : tensor<6x7xf32>) -> tensor<6x7xf32>
  %E = linalg.exp ins(%D : tensor<6x7xf32>) outs(%C : tensor<6x7xf32>) -> tensor<6x7xf32>
  return   %E : tensor<6x7xf32>
}
"""
CARRIED = """\
func.func @carried(%t: tensor<3xf32>, %f: f32, %n: index, %step: index) -> tensor<3xf32> {
  %r = scf.for %i = %step to %n step %step iter_args(%acc = %t) -> tensor<3xf32> {
    %p = tensor.pad %acc low[0] high[%i] {
    ^bb0(%j: index):
      tensor.yield %f : f32
    } : tensor<3xf32> to tensor<?xf32>
    %next = "my.op"(%p) : (tensor<?xf32>) -> tensor<3xf32>
    scf.yield %next : tensor<3xf32>
  }
  return %r : tensor<3xf32>
}
"""
BROKEN = "func.func @broken() {\n  call @matmul( // unfinished\n}\n"


@pytest.mark.parametrize(
    ("text", "place", "says"),
    [
        (MATMUL, "%«A[%i", ["%A : tensor<?x?xf32>"]),
        (MATMUL, "%«d] [1, 1]", ["%d : index", "bounds: 1 to 4."]),
        (MATMUL, "%«i = ", ["at least 0, at most %M - 1."]),
        (CARRIED, "%«n: index", ["No bounds"]),
        (MATMUL, "tensor.pad %a", ["tensor<?x2x4xf32>", "reuse in the loop over %j"]),
        (STATIC, "%«wide)", ["padding: 25.0%", "one call: 10.", "moved %wide out of the loop"]),
        (CARRIED, "tensor.pad", ["cannot be hoisted", "%acc", "[not-an-accumulator]"]),
        (
            STATIC,
            "linalg.matmul",
            ["contraction", "d0: m, parallel, size 6", "k, reduction, size 5"],
        ),
        (PLAIN, "linalg.matmul", ["d1: n, parallel, size dynamic"]),
        (STATIC, "linalg.exp", ["d1: parallel, size 7"]),
        (STATIC, "#«id", ["#id = affine_map<(d0) -> (d0)>"]),
        (STATIC, '"my.«use', ["does not know this op"]),
        (MATMUL + BROKEN, "call @«matmul", ["func.func @matmul(%A"]),
        (MATMUL + BROKEN, "%«d] [1, 1]", ["1 to 4"]),
        ('func.func private @"```"()', '@«"', ['````mlir\nfunc.func private @"```"()\n````']),
    ],
    ids=lambda each: str(each)[:14],
)
async def test_hovers(buffer, text, place, says):
    await buffer.show(text)
    shown = (await buffer.ask("hover", place)).contents.value
    assert [part for part in says if part not in shown] == [], shown


async def test_a_function_with_an_error_gets_no_claims(buffer):
    await buffer.show(MATMUL.replace("return %rows", "return %none"))
    shown = (await buffer.ask("hover", "%«d] [1, 1]")).contents.value
    assert shown == "```mlir\n%d : index\n```"
    assert await buffer.actions("tensor.pad %a") == {}


async def test_inlay_hints_keep_to_the_range(buffer):
    async def hints(first, last):
        found = await buffer.ask("inlayHint", range=types.Range(buffer.at(first), buffer.at(last)))
        return [(hint.position, hint.label) for hint in found]

    await buffer.show(STATIC)
    assert await hints("affine.for", "^bb0") == [
        (buffer.at("%i«"), "0 to 9"),
        (buffer.at("tensor.pad«"), "25.0% padding, runs 10 times"),
    ]
    await buffer.type("#id", "\n#id")
    assert await hints("// The", "return") == [
        (buffer.at("linalg.matmul«"), "m=6 n=7 k=5"),
        (buffer.at("linalg.exp«"), "d0=6 d1=7"),
    ]


def line_of(text, needle):
    return text[: text.index(needle)].count("\n") + 1


@pytest.mark.parametrize(
    ("text", "place", "title", "flag"),
    [
        (MATMUL, "tensor.pad %a", "Hoist this pad", "--hoist-padding"),
        (MATMUL, "tensor.pad %b", "Decompose this pad", "--decompose-pad"),
        (CARRIED, "tensor.pad", "Make this pad loop-independent", "--make-loop-independent"),
        (PLAIN, "linalg.matmul", "Tile this op", "--tile=auto"),
        (STATIC, "linalg.exp", "Tile this op by 8,8", "--tile=8,8"),
        (STATIC, "linalg.matmul", "Pad this op to multiples of 8", "--pad=8"),
    ],
    ids=lambda each: each[:12],
)
async def test_an_action_does_what_the_flag_does(
    buffer, padopt, tmp_path, text, place, title, flag
):
    await buffer.show(text)
    (path := tmp_path / "a.mlir").write_text(text)
    assert padopt("-i", path.name, flag, f"--lines={line_of(text, place)}").status == 0
    assert await buffer.after_action(place, title) == path.read_text() != text


async def test_only_the_function_under_the_cursor_is_aligned(buffer):
    other = STATIC[STATIC.index("func.func") :].replace("@static", "@other")
    await buffer.show(STATIC + other)
    after = await buffer.after_action("@static", "Align this function to multiples of 8")
    assert "tensor<8x8xf32>, tensor<8x8xf32>) outs" in after and "// The product." in after
    assert after.endswith("}\n" + other)


@pytest.mark.parametrize("place", ["«        %a_box =", "tensor.yield", "tensor<2x4xf32>«\n"])
async def test_hoisting_comes_first_anywhere_on_the_pad(buffer, place):
    await buffer.show(MATMUL)
    assert next(iter(await buffer.actions(place))) == "Hoist this pad"


async def test_an_edit_touches_only_the_lines_that_change(buffer):
    await buffer.show(STATIC)
    offer = (await buffer.actions("tensor.pad"))["Hoist this pad"]
    edit = (await buffer.client.code_action_resolve_async(offer)).edit
    after = buffer.after(edit)
    assert after.index("tensor.pad") < after.index("affine.for")
    assert after.endswith(STATIC[STATIC.index("  // The") :])
    assert max(each.range.end.line for (edits,) in [edit.changes.values()] for each in edits) <= 9


async def test_an_action_works_beside_broken_functions_and_chunks(buffer):
    await buffer.show(MATMUL)
    hoisted = await buffer.after_action("tensor.pad %a", "Hoist this pad")
    around = f"{BROKEN}// -----\n{BROKEN}MAIN{BROKEN.replace('@broken', '@other')}"
    await buffer.show(around.replace("MAIN", MATMUL))
    after = await buffer.after_action("tensor.pad %a", "Hoist this pad")
    assert after == around.replace("MAIN", hoisted)


async def test_a_decline_is_the_answer_to_the_chosen_action(buffer):
    await buffer.show(PLAIN)
    with pytest.raises(JsonRpcException, match="not padded"):
        await buffer.after_action("linalg.matmul", "Pad this op to static sizes")


async def test_an_offer_for_an_older_text_is_refused(buffer):
    await buffer.show(MATMUL)
    offer = (await buffer.actions("tensor.pad %a"))["Hoist this pad"]
    await buffer.type("%c0 =", " %c0 =")
    with pytest.raises(JsonRpcException, match="has changed"):
        await buffer.client.code_action_resolve_async(offer)


async def test_formatting(buffer):
    untidy = MATMUL.replace("\n  ", "\n")
    await buffer.show(f"{untidy}// -----\n{untidy}")
    assert await buffer.formatted() == f"{MATMUL}// -----\n{MATMUL}"
    await buffer.show(f"{untidy}// -----\n{BROKEN}")
    assert await buffer.formatted() is None
