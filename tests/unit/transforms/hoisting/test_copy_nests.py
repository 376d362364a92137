import re

import pytest

from padopt import UsageError
from tests.support import llvm
from tests.support.hoisting import (
    PADDED_TILE,
    UP_TO_Q,
    USE,
    WHOLE,
    dynamic_tile,
    hoist,
    nest,
    pad,
    tile,
)
from tests.support.programs import tiled_nest

UNDER_IF = """%out = scf.if %taken -> tensor<4xf32> {{
    scf.yield %sum : tensor<4xf32>
  }} else {{
    {}
    scf.yield %new : tensor<4xf32>
  }}""".format


# The program; its inputs as (size of %v, %p, %q); the pads that run in all; text in the output.
CASES = {
    "run-time bounds": (
        nest(k="%p to %n step %q"),
        [(14, 3, 2), (14, 20, 3)],
        6,
        "tensor<?x4xf32>",
    ),
    "static trip count": (
        nest(f"{tile('%c10')}\n{pad()}\n{USE}", k="%c1 to %c10 step %c4"),
        [(10, 0, 0)],
        3,
        "tensor<3x4xf32>",
    ),
    "slices that only a running loop makes valid": (
        nest(UP_TO_Q, j="%c0 to %p step %c1", k="%c0 to %q step %c4"),
        [(10, 3, 10), (5, 0, 40), (5, -2, 40)],
        3,
        "scf.if",
    ),
    "a step of 0 in a loop that is not reached": (
        nest(j="%c0 to %p step %c1", k="%c0 to %n step %q"),
        [(10, 2, 4), (10, 0, 0)],
        3,
        "scf.if",
    ),
    "a step of 0 under an indexing loop that does not run": (
        nest(j="%c0 to %p step %c1", k="%j to %n step %q"),
        [(10, 2, 4), (10, 0, 0)],
        6,
        "tensor<?x?x4xf32>",
    ),
    "a step that follows the outer loop": (
        nest(j="%c1 to %c3 step %c1", k="%c0 to %n step %j"),
        [(5, 0, 0)],
        8,
        "tensor<2x?x4xf32>",
    ),
    "an inner reuse loop that may not run": (
        nest(f"{tile('%q', '%j')}\n{pad()}\n{USE}", k="%j to %p step %c1"),
        [(5, 2, 5), (1, 1, 1), (0, 0, 9)],
        3,
        "scf.if",
    ),
    "a bound cast inside the nest": (
        nest(
            between="%end = arith.index_cast %narrow : i32 to index",
            before="%narrow = arith.index_cast %n : index to i32",
            k="%j to %end step %c4",
        ),
        [(9, 0, 0), (0, 0, 0)],
        7,
        "tensor<3x?x4xf32>",
    ),
    "a loop over i32": (
        nest(
            f"%at = arith.index_cast %k : i32 to index\n{tile(at='%at')}\n{pad()}\n{USE}",
            before="""%from = arith.index_cast %p : index to i32
              %end = arith.index_cast %n : index to i32
              %by = arith.constant 4 : i32""",
            k="%from to %end step %by : i32",
        ),
        [(10, 1, 0), (3, 20, 0)],
        3,
        "tensor<?x4xf32>",
    ),
    "unsigned loops whose bounds are not negative": (
        nest().replace("scf.for", "scf.for unsigned"),
        [(10, 0, 0), (0, 0, 0)],
        3,
        "tensor<?x4xf32>",
    ),
    "a size read from a carried tensor": (
        nest(
            f"""%loose = tensor.cast %sum : tensor<4xf32> to tensor<?xf32>
            %end = tensor.dim %loose, %c0 : tensor<?xf32>
            {tile("%end")}\n{pad()}\n{USE}""",
            k="%c0 to %c4 step %c3",
        ),
        [(4, 0, 0)],
        2,
        "tensor<2x4xf32>",
    ),
    "a pad that just moves": (
        nest(WHOLE, k="%c0 to %p step %c1"),
        [(3, 2, 0), (9, 0, 0)],
        1,
        "scf.if",
    ),
    "a branch that guards the slice": (
        nest(
            "%taken = arith.cmpi sge, %k, %n : index\n"
            + UNDER_IF(PADDED_TILE.replace("%out", "%new")),
            k="%c0 to %q step %c4",
        ),
        [(10, 0, 40)],
        3,
        "scf.if",
    ),
    "a dynamic tile with a static bound": (
        nest(dynamic_tile("%len = affine.min affine_map<(d0, d1) -> (4, d1 - d0)>(%k, %n)")),
        [(10, 0, 0), (0, 0, 0)],
        3,
        "tensor<?x7xf32>",
    ),
    "a dynamic tile with a run-time bound": (
        nest(dynamic_tile("%len = arith.subi %n, %k : index")),
        [(10, 0, 0), (0, 0, 0)],
        3,
        "tensor<?x?xf32>",
    ),
}


@llvm.needs_llvm
@pytest.mark.parametrize("name", CASES)
def test_hoisted_nest_computes_the_same(name):
    text, inputs, pads, expected = CASES[name]
    hoisted = hoist(text, "loops=2").text
    assert expected in hoisted
    inputs = [[(size,), (4,), p, q] for size, p, q in inputs]
    assert llvm.assert_same_results(text, hoisted, *inputs, data="mixed")[1] == pads


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(10, 13))
def test_random_nests_in_llvm(seed):
    program = tiled_nest(seed)
    hoisted = hoist(program.text, f"loops={program.loops}")
    assert hoisted.codes and set(hoisted.codes) <= {"packed", "moved"}
    llvm.assert_same_results(program.text, hoisted.text, *program.inputs, data="mixed")


def test_proven_slices_get_no_guard_and_no_clamp():
    text = hoist(nest(j="%c0 to %p step %c1"), "loops=2").text
    assert "tensor<?x4xf32>" in text
    assert "scf.if" not in text and "affine.max" not in text


def test_the_step_of_a_loop_that_is_sure_to_start_gets_no_clamp():
    text = hoist(nest(k="%c0 to %n step %q"), "loops=2").text
    assert "tensor<?x4xf32>" in text
    assert "scf.if" not in text and "affine.max" not in text


def test_what_only_the_pad_needed_leaves_the_loop():
    text = hoist(nest(), "loops=2").text
    last_loop = text[text.rindex("scf.for") :]
    assert re.findall(r"= (\w+\.\w+)", last_loop) == [
        "affine.apply",
        "tensor.extract_slice",
        "linalg.sub",
    ]


def test_an_iter_arg_that_never_changes_is_no_obstacle():
    text = (
        nest(PADDED_TILE.replace("%v[", "%same["))
        .replace("%inner = ", "%inner, %unused = ")
        .replace(
            "%sum = %outer) -> (tensor<4xf32>",
            "%sum = %outer, %same = %v) -> (tensor<4xf32>, tensor<?xf32>",
        )
        .replace("yield %out : tensor<4xf32>", "yield %out, %same : tensor<4xf32>, tensor<?xf32>")
    )
    assert hoist(text, "loops=2").codes == ["packed"]


def test_a_partial_hoist_says_what_stopped_it():
    source = "%source = tensor.cast %outer : tensor<4xf32> to tensor<?xf32>"
    (remark,) = hoist(
        nest(PADDED_TILE.replace("%v[", "%source["), between=source), "loops=2"
    ).remarks
    assert remark.code == "packed"
    assert "goes no further because the pad depends on %outer" in remark.message


def offset_by(definition):
    return nest(
        f"{definition}\n{tile(at='%at')}\n{pad()}\n{USE}",
        before="%cell = memref.alloca() : memref<index>",
    )


TABLE = "%table = tensor.from_elements %p, %q, %p : tensor<3xindex>"
ENCODED = 'tensor<?xf32> to tensor<4xf32, "tag">'
KEEP = '%out = "my.use"(%box) : ({}) -> tensor<4xf32>'.format
DECLINES = [
    ("no-loop", nest(), "loops=0"),
    ("no-reuse", nest(j="%c0 to %c1 step %c1"), "loops=auto"),
    (
        "loop-carried",
        nest(pad("%sum", high="0", types="tensor<4xf32> to tensor<4xf32>") + USE),
        "loops=2",
    ),
    ("has-effects", offset_by("%at = memref.load %cell[] : memref<index>"), "loops=2"),
    ("has-effects", offset_by('%at = "my.offset"() : () -> index'), "loops=2"),
    (
        "unsigned-loop",
        nest(k="%p to %n step %c4").replace("scf.for %k", "scf.for unsigned %k"),
        "loops=2",
    ),
    ("negative-amount", nest(f"{tile()}\n{pad(low='-1')}\n{USE}"), "loops=2"),
    ("transpose-mismatch", nest(), "loops=2 transpose=1,0"),
    ("over-budget", nest(), "loops=2 max-bytes=1000000"),
    ("over-budget", nest(k="%c0 to %c10 step %c4"), "loops=2 max-bytes=47"),
    (
        "over-budget",
        nest(before="%far = arith.constant 100000000 : index", k="%c0 to %far step %c4"),
        "",
    ),
    ("has-encoding", nest(f"{tile()}\n{pad(types=ENCODED)}\n{KEEP(ENCODED[17:])}"), "loops=2"),
    (
        "empty-tile",
        nest(f"{tile()}\n{pad(types='tensor<?xf32> to tensor<0xf32>')}\n{KEEP('tensor<0xf32>')}"),
        "loops=2",
    ),
    (
        "unbounded-tile",
        nest(dynamic_tile("%len = tensor.extract %table[%k] : tensor<3xindex>"), before=TABLE),
        "loops=2",
    ),
    (
        "enclosing-op",
        nest(
            f'%out = "my.region"() ({{\n{tile()}\n{pad()}\n'
            '"my.yield"(%box) : (tensor<4xf32>) -> ()\n}) : () -> tensor<4xf32>'
        ),
        "loops=2",
    ),
]


@pytest.mark.parametrize(("code", "text", "options"), DECLINES, ids=[row[0] for row in DECLINES])
def test_a_decline_changes_nothing(code, text, options):
    hoisted = hoist(text, options)
    assert hoisted.codes[0] == code
    assert hoisted.text == hoist(text, "loops=0").text


def test_a_budget_that_is_just_met():
    assert hoist(nest(k="%c0 to %c10 step %c4"), "loops=2 max-bytes=48").codes == ["packed"]


def test_an_unbounded_loop_is_packed_on_its_own():
    end = "%end = tensor.extract %table[%j] : tensor<3xindex>"
    hoisted = hoist(nest(before=TABLE, between=end, k="%c0 to %end step %c4"), "loops=2")
    assert "no bound was found for the trip count" in hoisted.remarks[0].message
    assert "tensor<?x4xf32>" in hoisted.text


def test_operand_chooses_the_pads():
    assert hoist(nest(), "operand=0").codes == ["packed"]
    assert hoist(nest(), "operand=1").codes == []


def test_a_transpose_that_fits_no_pad_warns():
    assert hoist(nest(), "transpose=1,0").remarks[-1].severity == "warning"


def test_a_transpose_must_be_a_permutation():
    with pytest.raises(UsageError, match="each of 0 to 1 once"):
        hoist(nest(), "transpose=1,1")
