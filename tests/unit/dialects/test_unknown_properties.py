"""A property that padopt does not know may change what an op means, so the op is left alone."""

import re

import pytest

import padopt
from padopt.ir import op_class
from tests.support import ROOT

PROGRAM = """func.func @f(%t: tensor<4xf32>, %n: index) -> (f32, f32, tensor<4xf32>) {
  %one = arith.constant 1.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = "arith.addf"(%one, %one) <{PROPERTY}> : (f32, f32) -> f32
  %b = "arith.addf"(%one, %one) <{PROPERTY}> : (f32, f32) -> f32
  %dead = "arith.addf"(%one, %one) <{PROPERTY}> : (f32, f32) -> f32
  %wide = "tensor.cast"(%t) <{PROPERTY}> : (tensor<4xf32>) -> tensor<?xf32>
  %back = tensor.cast %wide : tensor<?xf32> to tensor<4xf32>
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a) -> f32 {
    %x = "arith.negf"(%b) <{PROPERTY}> : (f32) -> f32
    %next = arith.mulf %s, %x : f32
    scf.yield %next : f32
  }
  return %sum, %b, %back : f32, f32, tensor<4xf32>
}"""


def rewritten(text, *passes):
    module = padopt.parse(text)
    padopt.run(module, *passes)
    return padopt.to_text(module)


@pytest.mark.parametrize("pass_", ["canonicalize", "cse", "loop-invariant-code-motion"])
def test_no_pass_touches_the_op(pass_):
    plain, marked = PROGRAM.replace("PROPERTY", ""), PROGRAM.replace("PROPERTY", "mode = 2")
    assert rewritten(plain, pass_) != rewritten(plain)
    assert rewritten(marked, pass_) == rewritten(marked)


def test_no_pattern_looks_through_the_op():
    text = """func.func @f(%x: i32) -> i32 {
      %c1 = arith.constant 1 : i32
      %a = "arith.addi"(%x, %c1) <{PROPERTY}> : (i32, i32) -> i32
      %b = arith.addi %a, %c1 : i32
      return %b : i32
    }"""
    assert "constant 2" in rewritten(text.replace("PROPERTY", ""), "canonicalize")
    assert "constant 2" not in rewritten(text.replace("PROPERTY", "saturate"), "canonicalize")


def test_the_property_is_printed_as_a_property():
    assert rewritten(PROGRAM.replace("PROPERTY", "mode = 2")).count("<{mode = 2 : i64}>") == 5


def test_a_discardable_attribute_does_not_stop_a_fold():
    assert "addf" not in rewritten(PROGRAM.replace("<{PROPERTY}>", "{my.tag}"), "canonicalize")


@pytest.mark.parametrize("dialect", ["affine", "cf", "linalg", "memref", "scf", "tensor", "vector"])
def test_any_op_may_have_one(dialect):
    text = (ROOT / f"tests/lit/dialects/{dialect}.mlir").read_text()
    generic = padopt.to_text(padopt.parse(text), generic=True)
    for name in sorted(set(re.findall(rf'"({dialect}\.\w+)"\(', generic))):
        if op_class(name).is_terminator:
            continue
        head = rf'("{name}"\([^)]*\)(?:\[[^]]*\])?)'
        marked = re.sub(head + r" <\{", r"\1 <{mode, ", generic)
        marked = re.sub(head + r"(?= [^<])", r"\1 <{mode}>", marked)
        printed = rewritten(marked)
        assert len(re.findall(r"\bmode\b", printed)) == marked.count("<{mode"), name
        assert rewritten(printed) == printed, name
