"""Several syntax errors in one run, and none that only follows from another."""

import pytest

from padopt.diagnostics import Source
from padopt.driver import Settings, Status, process
from padopt.syntax.parsing.function_spans import function_spans
from padopt.syntax.parsing.recovery import MOST_ERRORS


def function(body, name="f"):
    return f"  func.func @{name}(%v: f32, %i: index) {{\n    {body}\n    return\n  }}\n"


def errors(text, **settings):
    outcome = process(Source("a.mlir", text), Settings(**settings))
    assert outcome.status is Status.BAD_INPUT
    return [(found.location.line, found.message) for found in outcome.messages]


USE = "\n    %b = arith.addf %a, %a : f32\n    %c = arith.mulf %a, %b : f32"


@pytest.mark.parametrize("wrapper", ["BODY", "module {\nBODY}\n"], ids=["bare", "module"])
@pytest.mark.parametrize(
    "body",
    [
        "%a = arith.negf %none : f32" + USE,
        "%a = arith.negf %v f32" + USE,
        "%a = arith.negff %v : f32" + USE,
        "%a arith.negf %v : f32" + USE,
        "%a, %z = arith.negf %v : f32" + USE,
        "%a = arith.constant 1 : i32" + USE,
        "%typo = arith.negf %v : f32" + USE,
        "%v = arith.constant 1 : i32\n    %b = arith.addi %v, %v : i32",
        '%a = "a.b"(%v : (f32) -> f32' + USE,
        '%a = "a.b(%v) : (f32) -> f32' + USE,
        "%a =" + USE,
        "scf.for %n = %i to %i {\n      %b = arith.addi %n, %n : index\n    }",
        "scf.for %n = %i to %i step %i {\n      %b = arith.addi %n, %n : index",
        "scf.for %n = %i to %i step %i\n      %b = arith.addi %n, %n : index\n    }",
        "%a = tensor.empty() : !none\n    %b = tensor.empty() : !none",
        "cf.br ^none\n  ^next:",
    ],
)
def test_one_fault_in_each_function_gives_one_error_in_each(wrapper, body):
    functions = [function(body, "first"), function("", "good"), function(body, "last")]
    text = wrapper.replace("BODY", "".join(functions))
    good = text[: text.index("@good")].count("\n") + 1
    (first, message), (second, same_message) = errors(text)
    assert first < good < good + 3 < second
    assert message == same_message


def test_the_faults_of_one_function_come_in_the_order_of_the_text():
    body = "%a = arith.negf %none : f32\n %b = arith.negf %a f32\n %c = arith.negf %b : f31"
    assert [line for line, _ in errors(function(body))] == [2, 3, 4]


def test_a_broken_alias_is_no_fault_of_its_users():
    text = "!t = f31\n!u = f32\n" + function("%a = tensor.empty() : !t\n %b = arith.negf %no : !u")
    assert [line for line, _ in errors(text)] == [1, 5]


def test_an_open_brace_is_noted_at_the_end_of_its_function():
    text = function("scf.if %v {", "first") + function("arith.negf", "last")
    (note,) = process(Source("a.mlir", text), Settings()).messages[0].notes
    assert (note.message, note.location.line) == ("the function ends here", 4)


def test_weights_that_are_cut_off_have_one_error():
    cut = function(f'%w = arith.constant dense<"0x{"AB" * 10_000}', "first")
    assert [line for line, _ in errors(cut + function("arith.negf %no : f32"))] == [2, 6]


def test_verify_diagnostics_expects_only_the_first():
    body = "%a = arith.negf %v f32 // expected-error {{expected ':'}}\n %b = arith.negf %v f32"
    outcome = process(Source("a.mlir", function(body)), Settings(verify_diagnostics=True))
    assert outcome.status is Status.DONE


def test_the_errors_of_one_function_are_limited():
    assert len(errors(function("arith.negf %v f32\n" * 3 * MOST_ERRORS))) == MOST_ERRORS


@pytest.mark.parametrize(
    "marked",
    [
        "«func.func private @f(f32)»\n#a = 1\n«func.func private @g()\n  -> f32»\n%a = a.b",
        "module {\n«func.func @f(\n%a: f32 {a.b}) attributes {c}\n{\nreturn\n  } loc(#l)»\n}",
        '«func.func @f() {\n  a.b "}" // }\n  return\n}»\n{-# #-}',
        "«func.func @f() {\n  module {\n  func.func private @g()\n  }\n  return\n}»",
        '«"func.func"() ({\n}) {sym_name = "f"} : () -> ()»\n"a.b"() : () -> ()',
        "«my.func @f() {\n}»\n«llvm.func internal @g()»",
        "%outer = my.value\nmy.func @f() {\n  my.use %outer\n}\n«util.func @g() {\n}»",
        "// func.func @f()\nemitc.declare_func @f",
        "«func.func @f() {\nscf.if %c {\n}\nreturn\n}»\n«func.func @open() {»\n",
    ],
)
def test_where_functions_start_and_end(marked):
    text = marked.replace("«", "").replace("»", "")
    for start, end in reversed(function_spans(text)):
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    assert text == marked
