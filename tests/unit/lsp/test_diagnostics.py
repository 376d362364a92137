import asyncio

import pytest
from lsprotocol import types

from padopt.lsp.diagnostics import PADS_AT_ONCE
from tests.support.editing import MATMUL

GOOD = "func.func @good(%v: f32) -> f32 {\n  return %v : f32\n}\n"
CALLER = """\
func.func @caller(%v: f32) -> f32 {
  %r = call @good(%v) : (f32) -> f32
  return %r : f32
}
"""
ONE_USE = """\
func.func @once(%t: tensor<8xf32>, %f: f32, %n: index) {
  affine.for %i = 0 to 8 {
    %s = tensor.extract_slice %t[%i] [1] [1] : tensor<8xf32> to tensor<1xf32>
    %p = tensor.pad %s low[0] high[1] {
    ^bb0(%j: index):
      tensor.yield %f : f32
    } : tensor<1xf32> to tensor<2xf32>
  }
  return
}
"""


def function(name, body):
    return f"func.func @{name}(%v: f32) {{\n  {body}\n  return\n}}\n"


def summary(buffer, found):
    return [(each.code, buffer.covered(each.range)) for each in found]


async def test_a_valid_file_has_none(buffer):
    assert await buffer.show(MATMUL) == []


async def test_an_error_has_a_range_a_code_and_its_note(buffer):
    (found,) = await buffer.show(function("f", "%v = arith.constant 1 : i32"))
    assert (found.severity, found.code) == (types.DiagnosticSeverity.Error, "redefinition")
    assert (found.range.start, buffer.covered(found.range)) == (buffer.at("%v ="), "%v")
    (note,) = found.related_information
    assert (note.message, note.location.range.start) == ("previously defined here", buffer.at("%v"))


async def test_each_function_has_its_error_whatever_its_kind(buffer):
    found = await buffer.show(
        function("a", "%a = arith.negf %none : f32")
        + function("b", "%a = tensor.empty( : tensor<4xf32>")
        + function("c", "%a = arith.addi %v, %v : f32")
        + function("d", "%a = arith.negf %v : f31")
        + GOOD
    )
    assert summary(buffer, found) == [
        ("undeclared", "%none"),
        ("syntax", "("),
        ("invalid-op", "arith.addi"),
        ("syntax", "f31"),
    ]


async def test_an_edit_to_a_callee_shows_in_its_caller(buffer):
    assert await buffer.show(GOOD + CALLER) == []
    assert summary(buffer, await buffer.type("@good", "@other")) == [("invalid-op", "call")]
    assert summary(buffer, await buffer.type("@other", "@caller")) == [("invalid-op", "func.func")]
    assert await buffer.type("@caller", "@good") == []


async def test_a_broken_callee_is_no_fault_of_its_caller(buffer):
    found = await buffer.show(GOOD.replace("%v: f32", "%v f32") + CALLER)
    assert [each.range.start.line for each in found] == [0]


async def test_an_edit_to_an_alias_shows_in_the_functions_that_use_it(buffer):
    assert await buffer.show("!t = f32\n" + function("f", "%a = arith.negf %v : !t")) == []
    assert summary(buffer, await buffer.type("f32", "f16")) == [("type-mismatch", "%v")]
    assert summary(buffer, await buffer.type("f16", "f1")) == [("syntax", "f1")]
    assert await buffer.type("f1", "f32") == []


async def test_chunks_stand_apart(buffer):
    found = await buffer.show(f"{GOOD}// -----\n{GOOD}// -----\n{CALLER}")
    assert [each.range.start for each in found] == [buffer.at("call @")]
    found = await buffer.type("func", "\n\nfunc")
    assert [each.range.start for each in found] == [buffer.at("call @")]


@pytest.mark.parametrize(("other", "severity"), [("", 1), (function("g", "my.op"), 2)])
async def test_another_function_decides_what_is_tolerated(buffer, other, severity):
    (found,) = await buffer.show(function("f", "%a = arith.constant 1 : f32") + other)
    assert (found.code, found.severity) == ("whole-number-as-float", severity)


async def test_a_declined_pad_is_a_hint(buffer):
    (found,) = await buffer.show(ONE_USE)
    assert (found.severity, found.code) == (types.DiagnosticSeverity.Hint, "no-reuse")
    assert buffer.covered(found.range) == "tensor.pad"
    assert found.message.startswith("%p is not hoisted") and "\nhint: " in found.message


async def test_the_hints_of_many_pads_follow(buffer):
    count = 2 * PADS_AT_ONCE + 1
    await buffer.show("".join(ONE_USE.replace("@once", f"@f{n}") for n in range(count)))
    async with asyncio.timeout(60):
        while len(next(iter(buffer.client.diagnostics.values()))) < count:
            await asyncio.sleep(0.01)
    assert len(next(iter(buffer.client.diagnostics.values()))) == count
