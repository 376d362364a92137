import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.editing import MATMUL

NAMES = """\
#map = affine_map<(d0) -> (d0 + 1)>
#map2 = affine_map<(d0) -> (d0 + 2)>
!row = tensor<4xf32>
module @outer {
  memref.global @table : memref<4xf32>
  // Counts up.
  // Uses #map and @step.
  func.func @step(%n: index, %c: i1) -> index {
    %m = affine.apply #map(%n)
    %g = memref.get_global @table : memref<4xf32>
    cf.cond_br %c, ^left, ^right
  ^left:
    cf.br ^right
  ^right:
    return %m : index
  }
  func.func @user(%n: index, %c: i1, %t: tuple<!row>) -> index {
    %r = call @step(%n, %c) {to = @inner::@step} : (index, i1) -> index
    %pair:2 = "my.two"() {text = "@step #map"} : () -> (index, index)
    %s = affine.apply #map(%pair#1)
    return %s : index
  }
  module @inner {
    func.func private @step()
  }
}
"""
FOREIGN = """\
util.global private @weights : tensor<4xf32>
util.func public @f(%in: tensor<4xf32>) -> tensor<4xf32> {
  %w = util.global.load @weights : tensor<4xf32>
  %out = flow.dispatch.region -> (tensor<4xf32>) {
    flow.return %in : tensor<4xf32>
  }
  %again = util.call @f(%out) : (tensor<4xf32>) -> tensor<4xf32>
  util.return %again : tensor<4xf32>
}
"""
GENERIC = """\
"func.func"() <{function_type = () -> (), sym_name = "main"}> ({
  "func.call"() <{callee = @main}> : () -> ()
  "func.return"() : () -> ()
}) : () -> ()
"""


@pytest.mark.parametrize(
    ("text", "use", "definition"),
    [
        (MATMUL, "%a«_box, %b_box", "%a_box ="),
        (MATMUL, "%Ck«[%i", "%Ck ="),
        (NAMES, "%«pair#1", "%pair:2"),
        (NAMES, "br ^«right", "^right:"),
        (NAMES, "call @«step", "@step(%n: index"),
        (NAMES, "::@«step", "@step()"),
        (NAMES, "= @«inner", "@inner {"),
        (NAMES, "get_global @«table", "@table :"),
        (NAMES, "apply #«map(%pair", "#map ="),
        (NAMES, "<!«row", "!row ="),
        (FOREIGN, "load @«weights", "@weights"),
        (FOREIGN, "return %«in", "%in:"),
        (FOREIGN, "call @«f", "@f(%in"),
        (GENERIC, "@«main", '"main"'),
        (MATMUL.replace("%zero : f32", "%zero f32"), "%a«_box, %b_box", "%a_box ="),
        (MATMUL.replace("high[%m_gap,", "high[(%m_gap,"), "%b«_box :", "%b_box ="),
    ],
    ids=lambda each: each[:12],
)
async def test_definitions(buffer, text, use, definition):
    await buffer.show(text)
    assert (await buffer.ask("definition", use)).range.start == buffer.at(definition)


@pytest.mark.parametrize("place", ["// Uses #«map", '"@«step #map"', "affine.«apply"])
async def test_a_comment_a_string_and_an_op_name_have_no_definition(buffer, place):
    await buffer.show(NAMES)
    assert await buffer.ask("definition", place) is None


async def test_references_and_highlights(buffer):
    await buffer.show(NAMES)
    uses = [buffer.at("#map(%n"), buffer.at("#map(%pair")]
    for declared, wanted in [(False, uses), (True, [buffer.at("#map ="), *uses])]:
        found = await buffer.ask("references", "#map =", context=types.ReferenceContext(declared))
        assert [each.range.start for each in found] == wanted
    assert [each.kind for each in await buffer.ask("documentHighlight", "#map(")] == [3, 2, 2]


@pytest.mark.parametrize(
    ("text", "place", "name", "changes"),
    [
        (MATMUL, "%a_box", "left", {"%a_box": "%left"}),
        (NAMES, "%c: i1, %t", "%go", {"%c: i1, %t": "%go: i1, %t", "%n, %c)": "%n, %go)"}),
        (NAMES, "%pair#«1", "%both", {"%pair": "%both"}),
        (NAMES, "%m =", "%r", {"%m ": "%r "}),
        (NAMES, "^right", "^end", {"^right": "^end"}),
        (NAMES, "#map =", "#next", {"#map =": "#next =", "#map(": "#next("}),
        (NAMES, "!row", "line", {"!row": "!line"}),
        (NAMES, "call @«step", "@a b", {"@step(%": '@"a b"(%'}),
        (NAMES, "@step()", "user", {"@step()": "@user()", "::@step": "::@user"}),
        (FOREIGN, "@weights", "@w", {"@weights": "@w"}),
        (GENERIC, "@main", "@start", {"main": "start"}),
        (NAMES.replace("%r = call", "%r = call ("), "@step(%n:", "@s", {"@step(%": "@s(%"}),
    ],
    ids=lambda each: str(each)[:12],
)
async def test_renames(buffer, text, place, name, changes):
    await buffer.show(text)
    for old, new in changes.items():
        text = text.replace(old, new)
    assert await buffer.renamed(place, name) == text != buffer.text


async def test_a_rename_keeps_to_its_chunk(buffer):
    await buffer.show(f"{GENERIC}// -----\n{GENERIC}")
    assert await buffer.renamed("@main", "a") == buffer.text.replace("main", "a", 2)


@pytest.mark.parametrize(
    ("text", "place", "name", "reason"),
    [
        (MATMUL, "%a_box", "%b_box", "%b_box is taken"),
        (MATMUL, "%c0", "%y", "%y is taken"),
        (MATMUL, "%a_box", "%1x", "cannot be the name of a value"),
        (MATMUL, "scf.for", "x", "there is no value"),
        (FOREIGN, "%w =", "%out", "%out is taken"),
        (FOREIGN.replace("flow.return", "%x = a.b\nflow.return"), "%x", "%in", "%in is taken"),
        (NAMES, "^left", "right", r"\^right is taken"),
        (NAMES, "#map =", "map2", "#map2 is taken"),
        (NAMES, "#map =", "a.b", "cannot be the name of an alias"),
        (NAMES, "@user", "table", "@table is taken"),
        (NAMES.replace("#map(%n)", "#map %n)"), "%m =", "%k", "has a syntax error"),
    ],
    ids=lambda each: each[:12],
)
async def test_refused_renames(buffer, text, place, name, reason):
    await buffer.show(text)
    with pytest.raises(JsonRpcException, match=reason):
        await buffer.renamed(place, name)


async def test_a_rename_starts_from_the_name_without_its_result_number(buffer):
    await buffer.show(NAMES)
    assert buffer.covered(await buffer.ask("prepareRename", "%«pair#1")) == "%pair"


async def test_symbols_form_a_tree(buffer):
    def tree(symbols):
        return {each.name: tree(each.children or ()) for each in symbols}

    await buffer.show(NAMES + '#loc = loc("a":1:1)\n')
    found = await buffer.ask("documentSymbol")
    inside = {"@table": {}, "@step": {}, "@user": {}, "@inner": {"@step": {}}}
    assert tree(found) == {"#map": {}, "#map2": {}, "!row": {}, "@outer": inside}
    step = found[-1].children[1]
    assert step.kind == types.SymbolKind.Function
    assert buffer.covered(step.range).endswith("return %m : index\n  }")


async def test_regions_and_comments_fold(buffer):
    await buffer.show(NAMES)
    folds = [(each.start_line, each.end_line) for each in await buffer.ask("foldingRange")]
    assert folds == [(3, 24), (5, 6), (7, 14), (16, 20), (22, 23)]


async def completions(buffer, text):
    await buffer.show(text.replace("«", ""))
    return {
        item.label: item for item in await buffer.ask("completion", text[: text.index("«") + 1])
    }


@pytest.mark.parametrize(
    "typed", ["%new = arith.negf %pro« : f32", "%new = arith.negf %«", "%new = my.op(%pro«", "%«"]
)
async def test_only_the_values_in_scope_are_offered(buffer, typed):
    found = await completions(buffer, MATMUL.replace("%tile =", f"{typed}\n%tile ="))
    assert {"%product", "%A", "%Ck", "%k", "%c0"} <= set(found)
    assert not {"%new", "%tile", "%y", "%sums", "%rows"} & set(found)
    assert found["%a_box"].detail == "tensor<2x4xf32>"
    assert buffer.covered(found["%A"].text_edit.range) in ("%pro", "%")


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        ("br ^right", "br ^«", {"^left", "^right"}),
        ("call @step", "call @«", {"@table", "@step", "@user", "@inner"}),
        ("#map(%n)", "#m«(%n)", {"#map", "#map2"}),
        ("<!row>", "<!«>", {"!row"}),
        ("Counts up", "Counts %«", set()),
        ('"@step #map"', '"@«"', set()),
    ],
)
async def test_other_names_are_offered(buffer, old, new, labels):
    assert set(await completions(buffer, NAMES.replace(old, new))) == labels


@pytest.mark.parametrize("typed", ["%e = tensor.ext«", "tensor.«", '%e = "ten«', "%e = «"])
async def test_op_names_are_offered(buffer, typed):
    found = await completions(buffer, MATMUL.replace("%tile =", f"{typed}\n%tile ="))
    after = buffer.after([found["tensor.extract_slice"].text_edit])
    assert "tensor.extract_slice\n%tile" in after and "tensor.tensor" not in after
