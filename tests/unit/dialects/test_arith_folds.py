"""Folds are compared with those of mlir-opt, on the operands where mistakes show."""

from itertools import product

import pytest

from padopt.diagnostics import Source
from padopt.ir import FloatAttr, Value, constant_of, verify
from padopt.syntax import parse
from tests.support import llvm

INTEGER_OPS = (
    *("addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"),
    *("divsi", "divui", "ceildivsi", "ceildivui", "floordivsi", "remsi", "remui"),
    *("shli", "shrsi", "shrui"),
)
FLOAT_OPS = ("addf", "subf", "mulf", "divf", "remf", "minimumf", "maximumf", "minnumf", "maxnumf")
NUMBERS = {
    "i1": ["0", "1"],
    "i8": ["-128", "-7", "-1", "0", "1", "3", "127"],
    "index": ["-7", "0", "3", "4294967296"],
    "f16": ["0.0", "-0.0", "1.0", "-0.3", "65504.0", "0x0001", "0x7C00", "0xFC00", "0x7E00"],
    "f64": ["-0.0", "0.1", "-2.5", "300.0", "1.0e308", "0x7FF0000000000000"],
}


def function(lines, result, arguments=""):
    return f"func.func @NAME({arguments}) -> {result} {{\n{lines}\nreturn %r : {result}\n}}\n"


def module(functions):
    return "".join(text.replace("NAME", f"f{n}") for n, text in enumerate(functions))


def returned(text):
    root = parse(Source("test.mlir", text))
    verify(root)
    return [op.operands[0] for op in root.walk() if op.name == "func.return"]


def describe(item):
    """A constant or an argument's position; None for anything that is computed."""
    if isinstance(item, Value):
        return item.index if item.op is None else describe(constant_of(item))
    return "nan" if isinstance(item, FloatAttr) and item.value != item.value else item


def folded(value):
    results = value.op.fold()
    return results and describe(results[value.index])


def both_folds(functions):
    text = module(functions)
    theirs = map(describe, returned(llvm.mlir_opt(text, "--canonicalize")))
    return list(zip(functions, map(folded, returned(text)), theirs, strict=True))


def on_constants(op, type_, result=None, arity=2):
    return [
        function(
            "".join(f"%{n} = arith.constant {x} : {type_}\n" for n, x in enumerate(numbers)) + op,
            result or type_,
        )
        for numbers in product(NUMBERS[type_], repeat=arity)
    ]


def assert_agreement(functions, *, least_share):
    """Either side may decline, as both do where the result is undefined."""
    compared = [row for row in both_folds(functions) if None not in row]
    assert [row for row in compared if row[1] != row[2]] == []
    assert len(compared) >= least_share * len(functions)


@llvm.needs_llvm
def test_integer_constants():
    functions = []
    for type_ in ("i1", "i8"):
        for op in INTEGER_OPS:
            functions += on_constants(f"%r = arith.{op} %0, %1 : {type_}", type_)
        for predicate in ("eq", "ne", "slt", "sge", "ule", "ugt"):
            functions += on_constants(f"%r = arith.cmpi {predicate}, %0, %1 : {type_}", type_, "i1")
    for op in ("mulsi_extended", "mului_extended"):
        functions += on_constants(f"%low, %r = arith.{op} %0, %1 : i8", "i8")
    functions += on_constants("%sum, %r = arith.addui_extended %0, %1 : i8, i1", "i8", "i1")
    assert_agreement(functions, least_share=0.85)


@llvm.needs_llvm
def test_index_constants():
    functions = []
    for op in INTEGER_OPS:
        functions += on_constants(f"%r = index.{op[:-1]} %0, %1", "index")
    functions += on_constants("%r = index.cmp ult(%0, %1)", "index", "i1")
    for op in ("casts", "castu"):
        functions += on_constants(f"%r = index.{op} %0 : index to i8", "index", "i8", 1)
        functions += on_constants(f"%r = index.{op} %0 : i8 to index", "i8", "index", 1)
    assert_agreement(functions, least_share=0.6)


@llvm.needs_llvm
def test_float_constants():
    functions = on_constants("%r = arith.negf %0 : f16", "f16", arity=1)
    for op, type_ in product(FLOAT_OPS, ("f16", "f64")):
        functions += on_constants(f"%r = arith.{op} %0, %1 : {type_}", type_)
    for predicate in ("false", "oeq", "olt", "one", "ord", "uge", "une", "uno", "true"):
        functions += on_constants(f"%r = arith.cmpf {predicate}, %0, %1 : f64", "f64", "i1")
        functions += on_constants(f"%r = arith.cmpf {predicate}, %0, %0 : f16", "f16", "i1", 1)
    assert_agreement(functions, least_share=1)


@llvm.needs_llvm
def test_casts_of_constants():
    casts = [
        *("extui i8 i32", "extsi i8 i32", "extsi i1 i8", "trunci i8 i3", "bitcast f16 i16"),
        *("index_cast i8 index", "index_castui i8 index", "index_cast index i8"),
        *("sitofp i8 bf16", "uitofp i8 f16", "fptosi f64 i8", "fptoui f64 i16"),
        *("extf f16 f32", "truncf f64 f16"),
    ]
    functions = []
    for op, source, target in map(str.split, casts):
        functions += on_constants(f"%r = arith.{op} %0 : {source} to {target}", source, target, 1)
    assert_agreement(functions, least_share=0.8)


@llvm.needs_llvm
def test_identities_with_one_constant():
    """Exactly the same operands are neutral, on either side."""
    functions = [
        function(
            f"%c = arith.constant dense<{number}> : vector<2x{type_}>\n"
            f"%r = arith.{op} {operands} : vector<2x{type_}>",
            f"vector<2x{type_}>",
            f"%x: vector<2x{type_}>",
        )
        for ops, type_ in ((INTEGER_OPS, "i8"), (FLOAT_OPS, "f16"))
        for op, number, operands in product(ops, NUMBERS[type_], ("%x, %c", "%c, %x", "%x, %x"))
    ]
    assert [row for row in both_folds(functions) if row[1] != row[2]] == []


@pytest.mark.parametrize(
    ("lines", "argument"),
    [
        ("%0 = arith.subi %a, %b : i8\n%r = arith.addi %b, %0 : i8", 0),
        ("%0 = arith.addi %a, %b : i8\n%r = arith.subi %0, %a : i8", 1),
        ("%0 = arith.subi %a, %b : i8\n%r = arith.subi %a, %0 : i8", 1),
        ("%0 = arith.subi %a, %b : i8\n%r = arith.addi %0, %a : i8", None),
        ("%0 = arith.xori %a, %b : i8\n%r = arith.xori %b, %0 : i8", 0),
        ("%0 = arith.muli %a, %b overflow<nsw> : i8\n%r = arith.divsi %0, %b : i8", 0),
        ("%0 = arith.muli %a, %b overflow<nsw> : i8\n%r = arith.divui %0, %b : i8", None),
        ("%0 = arith.extsi %a : i8 to i32\n%r = arith.trunci %0 : i32 to i8", 0),
        ("%0 = arith.trunci %a : i8 to i4\n%r = arith.extsi %0 : i4 to i8", None),
        ("%0 = arith.cmpi eq, %a, %b : i8\n%r = arith.select %0, %a, %b : i8", 1),
        ("%0 = arith.cmpi ne, %b, %a : i8\n%r = arith.select %0, %a, %b : i8", 0),
        ("%0 = arith.constant false\n%r = arith.select %0, %a, %b : i8", 1),
        ("%0 = arith.constant 0 : i8\n%r = arith.divsi %0, %0 : i8", None),
        ("%0 = arith.constant 8 : i8\n%r = arith.shli %0, %0 : i8", None),
    ],
)
def test_folds_through_producers(lines, argument):
    (value,) = returned(function(lines, "i8", "%a: i8, %b: i8"))
    assert folded(value) == argument


@pytest.mark.parametrize(("middle", "argument"), [("i64", 0), ("i32", None)])
def test_an_index_survives_only_a_wide_integer(middle, argument):
    lines = f"%0 = arith.index_cast %a : index to {middle}\n"
    lines += f"%r = arith.index_cast %0 : {middle} to index"
    assert folded(*returned(function(lines, "index", "%a: index"))) == argument


@pytest.mark.parametrize(
    ("type_", "lhs", "expected"),
    [
        ("tensor<1000000000x1000000000xi8>", "3", "dense<6>"),
        ("tensor<2xi8>", "[1, 100]", "dense<[2, -56]>"),
        ("tensor<2000xi8>", str([1, 2] * 1000), None),
        ("tensor<0xi8>", "", None),
    ],
    ids=["huge splat", "small", "large", "empty"],
)
def test_tensors_of_constants(type_, lhs, expected):
    lines = f"%0 = arith.constant dense<{lhs}> : {type_}\n%r = arith.addi %0, %0 : {type_}"
    result = folded(*returned(function(lines, type_)))
    assert (result and str(result)) == (expected and f"{expected} : {type_}")


def test_no_constant_has_a_dynamic_shape():
    type_ = "tensor<?xi8>"
    text = function(f"%r = arith.subi %a, %a : {type_}", type_, f"%a: {type_}")
    assert folded(*returned(text)) is None


@llvm.needs_llvm
def test_affine_ops():
    ops = [
        "%r = affine.apply affine_map<(d0)[s0] -> (d0 floordiv s0 + d0 mod s0)>(%m)[%c]",
        "%r = affine.apply affine_map<(d0)[s0] -> (d0 + s0 - 4)>(%a)[%c]",
        "%r = affine.apply affine_map<(d0, d1) -> (d0 - d1)>(%a, %a)",
        "%r = affine.apply affine_map<(d0)[s0] -> (d0 ceildiv (s0 - 4))>(%m)[%c]",
        "%r = affine.min affine_map<(d0, d1) -> (d0, d1, 2)>(%c, %m)",
        "%r = affine.max affine_map<(d0, d1) -> (d0, d1, 2)>(%c, %m)",
        "%r = affine.min affine_map<(d0, d1) -> (d0, d1)>(%a, %a)",
        "%r = affine.min affine_map<(d0, d1) -> (d0, d1)>(%a, %c)",
        "%r, %0, %1 = affine.delinearize_index %m into (2, %c) : index, index, index",
        "%0, %r, %1 = affine.delinearize_index %m into (9, 2, %c) : index, index, index",
        "%r = affine.delinearize_index %a into (9) : index",
        "%r = affine.linearize_index [%c, %m, %c] by (9, 3, 5) : index",
        "%0:2 = affine.delinearize_index %a into (3, 5) : index, index\n"
        "%r = affine.linearize_index [%0#0, %0#1] by (3, 5) : index",
    ]
    constants = "%c = arith.constant 4 : index\n%m = arith.constant -7 : index\n"
    rows = both_folds([function(constants + op, "index", "%a: index") for op in ops])
    assert [row for row in rows if row[1] != row[2]] == []
