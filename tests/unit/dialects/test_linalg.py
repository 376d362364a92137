import itertools
import re
from pathlib import Path

import pytest

from padopt.diagnostics import InputError, Source
from padopt.dialects import linalg
from padopt.dialects.linalg import table
from padopt.ir import DYNAMIC, INDEX, IntegerAttr, op_class, verify
from padopt.ir.registry import op_names
from padopt.syntax import PrintOptions, parse, print_op
from tests.support import llvm

EVERY_FORM = Path(__file__).parents[2] / "lit" / "dialects" / "linalg.mlir"
GENERIC = "--mlir-print-op-generic"
SPLIT = "// -----\n"


def read(text):
    module = parse(Source("test.mlir", text))
    verify(module)
    return module


def first(text, kind=linalg.LinalgOp):
    return next(op for op in read(text).walk() if isinstance(op, kind))


def tensor(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def function(head, *types, tail=None):
    """One op, whose last operand is its output."""
    *inputs, output = types
    arguments = ", ".join(f"%a{n}: {type_}" for n, type_ in enumerate(types))
    names = ", ".join(f"%a{n}" for n in range(len(inputs)))
    return f"""func.func @f({arguments}) -> {output} {{
      %r = linalg.{head} ins({names} : {", ".join(inputs)}) outs(%a{len(inputs)} : {output})
        {tail or f"-> {output}"}
      return %r : {output}
    }}\n"""


def example(name, source, target):
    """A row of the table on dynamic shapes, with strides and dilations that all differ."""
    kind = op_class(f"linalg.{name}")
    if not issubclass(kind, table.TabledOp):
        types = [tensor("?", source)] * kind.arity + [tensor("?", source)]
        return function(name, *[tensor("?", "i1")] * (name == "select"), *types[name == "select" :])
    *inputs, output = kind.row.split()[1:]
    types = [source if word == "-" else tensor("?" * len(word), source) for word in inputs]
    if name == "fill_rng_2d":
        types = ["f64", "f64", "i32"]
    if issubclass(kind, table.WindowedOp):
        count = sum(map(str.isupper, inputs[1]))
        name += (
            f" {{strides = dense<{[2, 3, 5][:count]}> : tensor<{count}xi64>,"
            f" dilations = dense<{[7, 11, 13][:count]}> : tensor<{count}xi64>}}"
        )
    return function(name, *types, tensor("?" * len(output.strip("-")), target))


def is_valid(text):
    try:
        read(text)
    except InputError:
        return False
    return True


def assert_prints_as_llvm(texts):
    for flags in ((), (GENERIC,)):
        wanted = llvm.mlir_opt(SPLIT.join(texts), "--split-input-file", *flags).split(SPLIT)
        for text, expected in zip(texts, wanted, strict=True):
            options = PrintOptions(generic=bool(flags))
            assert print_op(read(text), options) == expected
            assert print_op(read(expected), options) == expected


@llvm.needs_llvm
def test_irregular_ops_print_as_llvm():
    assert_prints_as_llvm([EVERY_FORM.read_text()])


@llvm.needs_llvm
def test_every_row_has_llvms_maps_and_body():
    pairs = [("i8", "i32"), ("f16", "f32"), ("i1", "i1"), ("complex<f32>", "complex<f32>")]
    texts = {(name, pair): example(name, *pair) for name in table.NAMES for pair in pairs}
    # Only older versions of LLVM had unsigned poolings of floats.
    old = [(name, ("f16", "f32")) for name in table.NAMES if name.endswith("unsigned")]
    valid = {key: text for key, text in texts.items() if key not in old and is_valid(text)}
    assert {name for name, _ in valid} == set(table.NAMES)
    assert all(("matvec", pair) in valid for pair in pairs)
    assert_prints_as_llvm(list(valid.values()))


@llvm.needs_llvm
def test_every_row_has_llvms_iterators():
    names = [name for name in table.NAMES if hasattr(op_class(f"linalg.{name}"), "row")]
    texts = [example(name, "i8", "i32") for name in names]
    flags = "--split-input-file", "--linalg-generalize-named-ops"
    wanted = llvm.mlir_opt(SPLIT.join(texts), *flags).split(SPLIT)
    for text, expected in zip(texts, wanted, strict=True):
        assert first(text).iterators == tuple(re.findall('"(parallel|reduction)"', expected))


@llvm.needs_llvm
def test_copies_convert_as_llvm():
    types = ["i1", "i8", "i64", "f16", "f64", "complex<f32>", "complex<f64>"]
    pairs = [(a, b) for a, b in itertools.product(types, types) if "x" in b or "x" not in a]
    assert_prints_as_llvm(
        [
            function(f"copy {{cast = #linalg.type_fn<{cast}>}}", tensor("2", a), tensor("2", b))
            for a, b in [*pairs, ("index", "i8")]
            for cast in ("cast_signed", "cast_unsigned")
        ]
    )


def test_every_listed_op_can_be_loaded():
    assert all(op_class(name).name == name for name in op_names("linalg"))
    assert all(getattr(linalg, name).__name__ == name for name in linalg.__all__)


def test_generic_form_keeps_its_body():
    text = print_op(read(example("add", "f32", "f32")), PrintOptions(generic=True))
    op = first(text.replace("arith.addf", "arith.subf"))
    assert op.generalized().region.block.first.name == "arith.subf"


def test_copies_and_generalized_ops_are_valid():
    module = read(EVERY_FORM.read_text())
    for op in module.walk():
        if isinstance(op, linalg.LinalgOp):
            for twin in (op.generalized(), op.with_operands(op.inputs, op.outputs)):
                assert (twin.maps, twin.iterators) == (op.maps, op.iterators)
                assert twin.region is not op.region
                op.parent.insert(twin, before=op)
    verify(module)


def test_built_ops_have_results_and_bodies():
    module = read(
        "func.func @f(%a: tensor<2x2xf32>, %v: tensor<2xf32>, %w: tensor<4xf32>, %s: f32) {return}"
    )
    block = module.regions[0].block.first.regions[0].block
    a, v, w, s = block.arguments
    for op in (
        linalg.FillOp.build(s, a),
        linalg.CopyOp.build(a, a),
        linalg.TransposeOp.build(a, a, [1, 0]),
        linalg.TransposeOp.create(inputs=[a], outputs=[a], permutation=[1, 0]),
        linalg.BroadcastOp.build(v, a, [0]),
        linalg.MatmulOp.create(inputs=[a, a], outputs=[a]),
        linalg.ElementwiseOp.create(inputs=[a], outputs=[a], kind="exp"),
        linalg.PackOp.build(w, a, [0], [2]),
        linalg.UnPackOp.build(a, a, [], [], [1, 0]),
    ):
        assert op.result.type is a.type
        block.insert(op, before=block.last)
    verify(module)


def holds(op, shapes):
    """Whether the op's preconditions hold for operands of those shapes."""
    return all(
        formula.expr.evaluate((), [shapes[value.index][dim] for value, dim in formula.atoms]) >= 0
        for formula in op.preconditions()
    )


def test_a_matmul_is_defined_only_where_its_sizes_agree():
    op = first(function("matmul", *[tensor("??")] * 3))
    for a, b, c in itertools.product(itertools.product((1, 2), repeat=2), repeat=3):
        assert holds(op, (a, b, c)) == (a[1] == b[0] and c == (a[0], b[1]))
    assert first(function("matmul", *[tensor("22")] * 3)).preconditions() == []


def test_a_window_must_stay_inside_the_image():
    steps = "strides = dense<2> : vector<1xi64>, dilations = dense<3> : vector<1xi64>"
    head = f"pooling_nwc_sum {{{steps}}}"
    op = first(function(head, tensor("1?1"), tensor("?"), tensor("1?1")))
    for image, window, out in itertools.product(range(1, 12), (1, 2, 3), (1, 2, 3)):
        fits = 2 * (out - 1) + 3 * (window - 1) < image
        assert holds(op, ((1, image, 1), (window,), (1, out, 1))) == fits


def packing(padding, source="%a", types=("tensor<?xf32>", "tensor<?x4xf32>")):
    text = f"""func.func @f(%a: {types[0]}, %b: {types[1]}) {{
      %one = arith.constant 1.0 : f32
      %two = arith.constant 2.0 : f32
      %ones = arith.constant dense<1.0> : tensor<7xf32>
      %r = linalg.pack {source} {padding} inner_dims_pos = [0] inner_tiles = [4] into %b
        : {types[0]} -> {types[1]}
      return
    }}"""
    return first(text, linalg.PackOp)


def test_a_pack_needs_whole_tiles_or_padding():
    plain, padded = packing(""), packing("padding_value(%one : f32)")
    for size, count in itertools.product(range(10), range(4)):
        assert holds(plain, ((size,), (count, 4))) == (size == 4 * count)
        assert holds(padded, ((size,), (count, 4))) == (count == (size + 3) // 4)


@pytest.mark.parametrize(("padding", "folds"), [("%one", True), ("%two", False)])
def test_a_packed_splat_folds_only_if_the_padding_is_the_same(padding, folds):
    op = packing(f"padding_value({padding} : f32)", "%ones", (tensor("7"), tensor("24")))
    assert [str(a) for a in op.fold() or ()] == ["dense<1.000000e+00> : tensor<2x4xf32>"] * folds


@pytest.mark.parametrize(("permutation", "folds"), [([0, 1], True), ([1, 0], False)])
def test_only_the_identity_transpose_folds(permutation, folds):
    op = first(function("transpose", *[tensor("22")] * 2, tail=f"permutation = {permutation}"))
    assert op.fold() == ([op.input] if folds else None)


def test_an_index_is_bounded_by_its_loop():
    op = first(function("fill_rng_2d", "f64", "f64", "i32", tensor("1?")))
    assert op.static_loop_sizes == (1, DYNAMIC)
    column, row = (inner for inner in op.walk() if isinstance(inner, linalg.IndexOp))
    assert (row.fold(), column.fold()) == ([IntegerAttr(0, INDEX)], None)
    bounds = [(fact.relation, repr(fact.formulas[0])) for fact in column.facts_about(column.result)]
    assert bounds == [("at-least", "0"), ("at-most", "dim(%a3, 1) - 1")]


def test_results_are_as_large_as_outputs():
    op = first(function("matmul", *[tensor("??")] * 3))
    assert repr(op.size_of(op.result, 1)) == "dim(%a2, 1)"


def test_only_ops_on_memrefs_have_effects():
    ops = [op for op in read(EVERY_FORM.read_text()).walk() if op.name.startswith("linalg.")]
    for op in ops:
        on_memrefs = "memref" in str(op.operand_types)
        assert op.own_effects() == (("read", "write") if on_memrefs else ())
