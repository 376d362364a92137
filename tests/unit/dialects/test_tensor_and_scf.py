"""Folds, shape rules, bounds rules and preconditions of the tensor and scf dialects."""

import itertools
from pathlib import Path

import pytest

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.speculation import is_speculatable
from padopt.analysis.effects import is_removable
from padopt.diagnostics import Source
from padopt.dialects import scf, tensor
from padopt.dialects.common.slices import equal
from padopt.ir import F32, INDEX, Extent, Formula, Value, op_class, verify
from padopt.ir.registry import op_names
from padopt.rewrite.greedy import Patterns, apply_greedily
from padopt.rewrite.rewriter import Rewriter
from padopt.syntax import PrintOptions, parse, print_op
from tests.support import llvm
from tests.support.programs import tensor_chain
from tests.support.programs.chains import STEPS

LIT = Path(__file__).parents[2] / "lit" / "dialects"
D, S, M = "tensor<?xf32>", "tensor<4xf32>", "tensor<?x?xf32>"
FILL = "{ ^bb0(%p: index): tensor.yield %f : f32 }"


def read(text):
    module = parse(Source("test.mlir", text))
    verify(module)
    return module


def values_of(body):
    """The values of a function with this body, by name."""
    module = read(f"""
        func.func @f(%d: {D}, %e: {D}, %s: {S}, %m: {M}, %n: index, %k: index, %f: f32, %b: i1) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c4 = arith.constant 4 : index
          {body}
          return
        }}""")
    ops = list(module.walk())
    arguments = [a for op in ops for r in op.regions for b in r.blocks for a in b.arguments]
    return {v.name: v for v in arguments + [result for op in ops for result in op.results]}


@pytest.mark.parametrize("dialect", [tensor, scf])
def test_the_lit_files_have_every_op_and_every_op_is_exported(dialect):
    name = dialect.__name__.rpartition(".")[2]
    text = (LIT / "tensor.mlir").read_text() + (LIT / "scf.mlir").read_text()
    used = {op.name for op in read(text).walk()}
    assert used >= set(op_names(name))
    assert {getattr(dialect, kind) for kind in dialect.__all__} == {*map(op_class, op_names(name))}


@llvm.needs_llvm
@pytest.mark.parametrize("name", ["tensor", "scf"])
def test_both_forms_are_those_of_llvm(name):
    text = (LIT / f"{name}.mlir").read_text()
    generic = llvm.mlir_opt(text, "--mlir-print-op-generic")
    assert print_op(read(text), PrintOptions(generic=True)) == generic
    assert print_op(read(generic)) == llvm.mlir_opt(text)


TABLE = "%t = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi16>\n"
FLAT = f"%t = tensor.collapse_shape %m [[0, 1]] : {M} into {D}\n"
INSERTED = f"%t = tensor.insert_slice %e into %d[%c1] [%n] [1] : {D} into {D}\n"
TAKEN = f"%t = tensor.extract_slice %d[%k] [%n] [1] : {D} to {D}\n"
FOLDS = [
    (f"%r = tensor.pad %d low[0] high[%c0] {FILL} : {D} to {D}", "%d"),
    (f"%r = tensor.pad %s low[%n] high[%k] {FILL} : {S} to {S}", "%s"),
    (f"%r = tensor.pad %s nofold low[0] high[0] {FILL} : {S} to {S}", None),
    (f"%r = tensor.pad %s low[-1] high[1] {FILL} : {S} to {S}", None),
    (f"%r = tensor.pad %d low[0] high[%n] {FILL} : {D} to {D}", None),
    (f"%r = tensor.pad %d low[0] high[0] {FILL} : {D} to {S}", None),
    (f"%r = tensor.extract_slice %s[%c0] [4] [1] : {S} to {S}", "%s"),
    (f"%r = tensor.extract_slice %s[3] [4] [-1] : {S} to {S}", None),
    (f"%r = tensor.extract_slice %d[0] [%n] [1] : {D} to {D}", None),
    (INSERTED + f"%r = tensor.extract_slice %t[1] [%n] [1] : {D} to {D}", "%e"),
    (INSERTED + f"%r = tensor.extract_slice %t[1] [%n] [2] : {D} to {D}", None),
    (TAKEN + f"%r = tensor.insert_slice %t into %d[%k] [%n] [1] : {D} into {D}", "%d"),
    (TAKEN + f"%r = tensor.insert_slice %t into %e[%k] [%n] [1] : {D} into {D}", None),
    (f"%r = tensor.insert_slice %e into %d[%k] [%c0] [1] : {D} into {D}", "%d"),
    (TAKEN + f"%r = tensor.dim %t, %c0 : {D}", "%n"),
    (f"%r = tensor.dim %s, %c0 : {S}", "4 : index"),
    (f"%r = tensor.dim %s, %c1 : {S}", None),
    (f"%t = tensor.cast %d : {D} to {S}\n%r = tensor.cast %t : {S} to {D}", "%d"),
    (FLAT + f"%r = tensor.expand_shape %t [[0, 1]] output_shape [%n, %k] : {D} into {M}", None),
    (
        f"%t = tensor.expand_shape %d [[0, 1]] output_shape [%n, %k] : {D} into {M}\n"
        f"%r = tensor.collapse_shape %t [[0, 1]] : {M} into {D}",
        "%d",
    ),
    (TABLE + "%r = tensor.extract %t[%c1, %c0] : tensor<2x2xi16>", "3 : i16"),
    (TABLE + "%r = tensor.extract %t[%c0, %c4] : tensor<2x2xi16>", None),
    (TABLE + "%r = tensor.extract %t[%c0, %n] : tensor<2x2xi16>", None),
    (
        TABLE
        + "%r = tensor.extract_slice %t[1, 0] [1, 2] [1, 1] : tensor<2x2xi16> to tensor<2xi16>",
        None,
    ),
    (
        TABLE + "%r = tensor.collapse_shape %t [[0, 1]] : tensor<2x2xi16> into tensor<4xi16>",
        "dense<[1, 2, 3, 4]> : tensor<4xi16>",
    ),
    (
        "%t = tensor.from_elements %n, %k : tensor<2xindex>\n"
        "%r = tensor.extract %t[%c1] : tensor<2xindex>",
        "%k",
    ),
    (f"%t = tensor.insert %f into %d[%n] : {D}\n%r = tensor.extract %t[%n] : {D}", "%f"),
    (f"%t = tensor.insert %f into %d[%n] : {D}\n%r = tensor.extract %t[%k] : {D}", None),
    ("%r = tensor.from_elements %c1, %c4 : tensor<2xindex>", "dense<[1, 4]> : tensor<2xindex>"),
    ("%r = tensor.splat %c4 : tensor<3xindex>", "dense<4> : tensor<3xindex>"),
    ("%r = tensor.splat %c4[%n] : tensor<?xindex>", None),
    (
        f"%t = arith.constant dense<0.0> : {S}\n%z = arith.constant -0.0 : f32\n"
        f"%r = tensor.insert %z into %t[%n] : {S}",
        None,
    ),
    (f"%r = tensor.concat dim(0) %d : ({D}) -> {D}", "%d"),
    (f"%r = tensor.rank %m : {M}", "2 : index"),
]


@pytest.mark.parametrize("body, expected", FOLDS)
def test_fold(body, expected):
    folded = values_of(body)["r"].op.fold()
    assert (folded and str(folded[0])) == expected


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(8))
def test_shape_rules_give_the_sizes_of_a_run(seed):
    program = tensor_chain(seed, steps=STEPS[seed:] + STEPS[:seed])
    body = read(program.text).regions[0].block.first.body.block
    for run in llvm.run(program.text, *program.inputs, data=["mixed"]):
        known = []
        for argument, given in zip(body.arguments, run.arguments, strict=True):
            if argument.type is INDEX:
                known += equal(Formula.of(argument), int(given))
            for dim, size in enumerate(given.shape):
                known += equal(Formula.extent(argument, dim), size)
        bounds = Bounds(known)
        for value, result in zip(body.terminator.operands, run.results, strict=True):
            sizes = [bounds.constant(Extent(value, dim)) for dim in range(result.ndim)]
            assert sizes == list(result.shape)


FOLDING_BODIES = {
    "pad": f"%r = tensor.pad %s low[%c0] high[%c0] {FILL} : {S} to {S}",
    "slice": f"""%t = tensor.insert_slice %s into %d[%c1] [4] [2] : {S} into {D}
        %r = tensor.extract_slice %t[1] [4] [2] : {D} to {S}""",
    "reshape": f"""
        %t = tensor.expand_shape %s [[0, 1]] output_shape [2, 2] : {S} into tensor<2x2xf32>
        %r = tensor.collapse_shape %t [[0, 1]] : tensor<2x2xf32> into {S}""",
    "constant": f"""%t = arith.constant dense<[[1.0, 2.0], [-0.0, 4.0]]> : tensor<2x2xf32>
        %x = tensor.extract %t[%c0, %c1] : tensor<2x2xf32>
        %y = tensor.extract %t[%c1, %c0] : tensor<2x2xf32>
        %r = tensor.from_elements %x, %y, %y, %x : {S}""",
}


@llvm.needs_llvm
@pytest.mark.parametrize("name", FOLDING_BODIES)
def test_folds_keep_the_results(name):
    text = f"""func.func @main(%s: {S}, %d: {D}) -> {S} {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %f = arith.constant 7.0 : f32
        {FOLDING_BODIES[name]}
        return %r : {S}
      }}"""
    module = read(text)
    apply_greedily(module, Patterns(), Rewriter())
    assert "tensor." not in print_op(module)
    llvm.assert_same_results(text, print_op(module), [(4,), (9,)])


SIZES = [
    (f"tensor.pad %d low[2] high[%n] {FILL} : {D} to {D}", 0, lambda d, n, k: d + n + 2),
    (f"tensor.extract_slice %m[0, 0] [1, %k] [1, 1] : {M} to {D}", 0, lambda d, n, k: k),
    (f"tensor.insert_slice %e into %d[0] [%n] [1] : {D} into {D}", 0, lambda d, n, k: d),
    ("tensor.empty(%n, %k) : tensor<?x3x?xf32>", 2, lambda d, n, k: k),
    (f"tensor.concat dim(0) %d, %s, %d : ({D}, {S}, {D}) -> {D}", 0, lambda d, n, k: d * 2 + 4),
    (f"tensor.expand_shape %d [[0, 1]] output_shape [%n, %k] : {D} into {M}", 1, lambda d, n, k: k),
    (f"tensor.cast %s : {S} to {D}", 0, lambda d, n, k: 4),
]


@pytest.mark.parametrize("op, dim, size", SIZES)
def test_shape_rule(op, dim, size):
    v = values_of(f"%r = {op}")
    expected = size(Formula.extent(v["d"], 0), Formula.of(v["n"]), Formula.of(v["k"]))
    assert Bounds().proves(Extent(v["r"], dim), "==", expected)


def loop(body, result="r", init="%d"):
    return f"""
        %{result}, %other_{result} = scf.for %i = %c0 to %n step %c1
            iter_args(%x = {init}, %y = %e) -> ({D}, {D}) {{
          {body} : {D}, {D}
        }}"""


UPDATED = f"%t = tensor.insert %f into %x[%i] : {D}\n"
BRANCHED = "%t = scf.if %b -> {0} {{ scf.yield %x : {0} }} else {{ scf.yield {1} : {0} }}\n"
LOOPS = [
    (UPDATED + "scf.yield %t, %y", True),
    ("scf.yield %d, %y", True),
    (f"%z = tensor.dim %x, %c0 : {D}\n%t = tensor.empty(%z) : {D}\nscf.yield %t, %y", True),
    (BRANCHED.format(D, "%x") + "scf.yield %t, %y", True),
    (BRANCHED.format(D, "%y") + "scf.yield %t, %y", False),
    ("scf.yield %y, %x", False),
    ("scf.yield %e, %y", False),
    (f"%t = tensor.pad %x low[0] high[1] {FILL} : {D} to {D}\nscf.yield %t, %y", False),
    (f"%t = tensor.cast %s : {S} to {D}\nscf.yield %t, %y", False),
]


@pytest.mark.parametrize("body, is_kept", LOOPS)
def test_a_loop_has_a_shape_rule_only_if_it_keeps_the_shape(body, is_kept):
    v = values_of(loop(body))
    for value in (v["r"], v["x"]):
        size = v["r"].op.size_of(value, 0)
        assert (size and size.atoms) == ((Extent(v["d"], 0),) if is_kept else None)


def test_a_loop_does_not_ask_the_loops_before_it(monkeypatch):
    loops = [loop("scf.yield %e, %y", f"r{n + 1}", f"%r{n}") for n in range(50)]
    last = values_of(loop("scf.yield %x, %y", "r0") + "".join(loops))["r50"]
    asked, size_of = [], scf.ForOp.size_of
    monkeypatch.setattr(scf.ForOp, "size_of", lambda *a: asked.append(a) or size_of(*a))
    assert last.op.size_of(last, 0) is None
    assert len(asked) == 1


def test_bounds_of_variables_and_results():
    v = values_of(f"""
        %same, %last = scf.for %i = %c1 to %c4 step %c1
            iter_args(%x = %n, %y = %c0) -> (index, index) {{
          scf.yield %x, %i : index, index
        }}
        %sum = scf.for unsigned %u = %k to %c4 step %c1 iter_args(%z = %c0) -> index {{
          %next = arith.addi %z, %c1 : index
          scf.yield %next : index
        }}
        %either = scf.if %b -> index {{ scf.yield %c1 : index }} else {{ scf.yield %c4 : index }}
        %shared = scf.forall (%j) = (2) to (9) step (3) shared_outs(%o = %d) -> {D} {{ }}
        %padded = tensor.pad %s low[1] high[2] {FILL} : {S} to tensor<7xf32>""")
    bounds = Bounds()
    ranges = {"i": (1, 3), "last": (0, 3), "either": (1, 4), "j": (2, 8), "p": (0, 6)}
    assert {name: (bounds.lower(v[name]), bounds.upper(v[name])) for name in ranges} == ranges
    assert bounds.proves(v["same"], "==", v["n"])
    assert bounds.upper(v["sum"]) is None
    assert not bounds.proves(v["u"], ">=", v["k"])
    for name in ("shared", "o"):
        assert bounds.proves(Extent(v[name], 0), "==", Extent(v["d"], 0))


def test_a_slice_is_harmless_only_if_it_is_in_bounds():
    source = values_of("")["s"]
    for offset, size, stride in itertools.product(range(-2, 7), range(-1, 6), range(-2, 4)):
        op = tensor.ExtractSliceOp.build(source, [offset], [size], [stride])
        is_inside = all(0 <= offset + n * stride < 4 for n in range(size))
        assert is_speculatable(op, Bounds()) == (
            is_inside and 0 <= offset <= 4 and size >= 0 and stride > 0
        )


HARMLESS = [
    (f"tensor.pad %d low[%c1] high[2] {FILL} : {D} to {D}", True),
    (f"tensor.pad %d low[%n] high[2] {FILL} : {D} to {D}", False),
    (f"tensor.pad %d low[-1] high[2] {FILL} : {D} to {D}", False),
    (f"tensor.pad %d low[0] high[2] {FILL} : {D} to {S}", False),
    (f"tensor.pad %s low[0] high[%c1] {FILL} : {S} to tensor<5xf32>", True),
    (f"tensor.cast %d : {D} to {S}", False),
    (f"tensor.cast %s : {S} to {D}", True),
    (f"tensor.collapse_shape %m [[0, 1]] : {M} into {D}", True),
    (f"tensor.collapse_shape %d [] : {D} into tensor<f32>", False),
    (f"tensor.empty(%n) : {D}", False),
    (f"tensor.dim %d, %c0 : {D}", True),
    (f"tensor.dim %d, %c1 : {D}", False),
    (f"tensor.extract %s[%c1] : {S}", True),
    (f"tensor.extract %s[%c4] : {S}", False),
    (f"tensor.insert_slice %d into %s[0] [%c1] [1] : {D} into {S}", False),
    (f"tensor.expand_shape %d [[0, 1]] output_shape [%c1, %c4] : {D} into {M}", False),
    (f"tensor.concat dim(0) %d, %e : ({D}, {D}) -> {S}", False),
    ("scf.for %i = %n to %k step %c1 iter_args(%x = %f) -> f32 { scf.yield %x : f32 }", True),
    ("scf.for %i = %n to %k step %n iter_args(%x = %f) -> f32 { scf.yield %x : f32 }", False),
]


@pytest.mark.parametrize("op, is_harmless", HARMLESS)
def test_preconditions(op, is_harmless):
    assert is_speculatable(values_of(f"%r = {op}")["r"].op, Bounds()) == is_harmless


def test_a_parallel_insertion_dies_only_with_its_loop():
    forall = values_of(f"""
        %r = scf.forall (%i) in (1) shared_outs(%o = %d) -> {D} {{
          scf.forall.in_parallel {{
            tensor.parallel_insert_slice %s into %o[0] [4] [1] : {S} into {D}
          }}
        }}""")["r"].op
    assert is_removable(forall)
    assert not is_removable(forall.body.block.terminator.region.block.first)


def test_built_ops_are_valid():
    v = values_of("")
    end = v["c0"].block.terminator

    def add(op) -> Value:
        end.parent.insert(op, end)
        return op.result

    padded = add(tensor.PadOp.build(v["s"], [1], [2], v["f"]))
    empty = add(tensor.EmptyOp.build([v["n"], 7], F32))
    inserted = add(tensor.InsertSliceOp.build(padded, empty, [v["k"], 0], [1, 7]))
    flat = add(tensor.CollapseShapeOp.build(inserted, [[0, 1]]))
    expanded = add(tensor.ExpandShapeOp.build(flat, [[0, 1]], [7, v["n"]]))
    result = add(scf.ForOp.build(v["c0"], v["n"], v["c1"], [expanded]))
    add(tensor.GenerateOp.build([v["n"]], F32, v["f"]))
    verify(end.parent_op)
    assert (padded.op.padding_value, inserted.op.dropped_dims) == (v["f"], (0,))
    assert str(result.type) == "tensor<7x?xf32>"
