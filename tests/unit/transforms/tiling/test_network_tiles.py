"""Contractions, reductions and elementwise ops under --tile='auto all=true' and --auto-schedule."""

import re
import shlex
from typing import NamedTuple

import numpy as np
import pytest

import padopt
from padopt.transforms.tiling.sizes import TARGETS, model
from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import diagnostics, run_text
from tests.support.vectors import assert_runs_the_same

# With four lanes and tiny caches, small tensors have blocks, whole tiles and partial ones.
SMALL = "vector-bytes=16 registers=9 l1-bytes=64 l2-bytes=512"
TILE = f"--tile=auto all=true fuse=true {SMALL}"
SCHEDULE = f"--auto-schedule={SMALL}"


class Einsum(NamedTuple):
    """A sum of products as NumPy writes it, into zeros, and then the square of each element."""

    formula: str = "mk,kn,mn"
    sizes: str = ""
    """Changes to the sizes of the loops, as in "m1 k7"."""
    dynamic: str = ""
    """The loops whose sizes the types do not give."""
    constant: bool = False
    """Whether the last input is a constant."""
    element: str = "f32"

    def shapes(self):
        sizes = {"b": 2, "h": 3, "m": 11, "k": 6, "n": 23}
        sizes |= {word[0]: int(word[1:]) for word in self.sizes.split()}
        return [tuple(sizes[loop] for loop in word) for word in self.formula.split(",")]

    def inputs(self):
        *inputs, result = self.shapes()
        return (*inputs[: len(inputs) - self.constant], result)

    def text(self):
        words, element = self.formula.split(","), self.element
        types = [
            "tensor<"
            + "".join(f"{'?' if c in self.dynamic else n}x" for c, n in zip(*pair, strict=True))
            + f"{element}>"
            for pair in zip(words, self.shapes(), strict=True)
        ]
        *inputs, result = types
        names, kind = [f"%x{n}" for n in range(len(inputs))], element[0]
        number, typed = float if kind == "f" else int, list(map("{}: {}".format, names, inputs))
        weights = np.random.default_rng(0).integers(-4, 5, self.shapes()[-2]).astype(number)
        constant = f"{names[-1]} = arith.constant dense<{weights.tolist()}> : {inputs[-1]}"
        same, given = [words[-1]] * 2, ", ".join(typed[: len(typed) - self.constant])
        return f"""
        func.func @main({given}, %y: {result}) -> {result} {{
          {constant * self.constant}
          %zero = arith.constant {number(0)} : {element}
          %0 = linalg.fill ins(%zero : {element}) outs(%y : {result}) -> {result}
          %1 = {_generic(words)} ins({", ".join(names)} : {", ".join(inputs)})
            outs(%0 : {result}) {{
          ^bb0({"".join(f"%e{n}: {element}, " for n in range(len(inputs)))}%sum: {element}):
            %p = arith.mul{kind} %e0, %e{len(inputs) - 1} : {element}
            %s = arith.add{kind} %sum, %p : {element}
            linalg.yield %s : {element}
          }} -> {result}
          %2 = {_generic(same)} ins(%1 : {result}) outs(%y : {result}) {{
          ^bb0(%e: {element}, %old: {element}):
            %p = arith.mul{kind} %e, %e : {element}
            linalg.yield %p : {element}
          }} -> {result}
          return %2 : {result}
        }}"""


def _generic(words):
    loops = list(dict.fromkeys("".join([words[-1], *words])))
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(w)})>" for w in words)
    kinds = ", ".join('"parallel"' if loop in words[-1] else '"reduction"' for loop in loops)
    return f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"


LAYERS = {
    "a product with partial tiles": Einsum(),
    "constant weights": Einsum(constant=True),
    "one odd panel": Einsum(sizes="n7"),
    "a prime depth": Einsum(sizes="k7", constant=True),
    "blocks of rows": Einsum(sizes="m53 n9", constant=True),
    "one row": Einsum(sizes="m1", constant=True),
    "integers": Einsum(element="i32", constant=True),
    "doubles": Einsum(element="f64"),
    "dynamic rows": Einsum(dynamic="m", constant=True),
    "no rows": Einsum(sizes="m0", dynamic="m", constant=True),
    "dynamic columns": Einsum(dynamic="n"),
    "all sizes dynamic": Einsum(dynamic="mnk"),
    "no depth": Einsum(sizes="k0", dynamic="k"),
    "transposed weights": Einsum("mk,nk,mn", constant=True),
    "a transposed operand": Einsum("mk,nk,mn"),
    "a transposed result": Einsum("km,kn,nm"),
    "a batch that shares the weights": Einsum("bmk,kn,bmn", dynamic="bm", constant=True),
    "one token of each sequence": Einsum("bmk,kn,bmn", sizes="b7 m1", constant=True),
    "attention scores": Einsum("mhk,nhk,hmn", dynamic="mn"),
    "two reductions": Einsum("mhk,hkn,mn", constant=True),
    "a last column of dot products": Einsum(sizes="m19 k65 n9", constant=True),
    "the same on dynamic rows": Einsum(sizes="k64 n5", dynamic="m", constant=True),
    "one row times a transposed operand": Einsum("mk,nk,mn", sizes="m1 k14", dynamic="nk"),
    "a matrix times a vector": Einsum("mk,k,m", sizes="k70"),
    "a vector times a matrix": Einsum("k,kn,n", sizes="n70"),
    "a dot product": Einsum("k,k,", sizes="k70"),
    "an outer product": Einsum("m,n,mn"),
    "sums of rows": Einsum("mk,m", sizes="k70"),
    "sums of dynamic rows": Einsum("mk,m", dynamic="mk"),
    "sums of columns": Einsum("kn,n", sizes="k9"),
    "a transpose": Einsum("bmn,nbm"),
    "a dynamic transpose": Einsum("mn,nm", dynamic="mn"),
}


def scheduled(text, flag=SCHEDULE):
    """The program after the flag, which must leave no structured op and warn of nothing."""
    outcome = run_text(text, flag)
    assert outcome.text and not outcome.messages, outcome.messages
    assert not re.search(r"linalg\.|tensor\.pad", outcome.text), outcome.text
    return outcome.text


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_becomes_vectors(name):
    layer = LAYERS[name]
    assert_runs_the_same(layer.text(), scheduled(layer.text()), layer.inputs())


@pytest.mark.parametrize("name", ["constant weights", "all sizes dynamic", "sums of rows"])
def test_parallel_makes_one_level_of_threads(name):
    layer = LAYERS[name]
    after = scheduled(layer.text(), f"{SCHEDULE} parallel=true")
    loops = [op for op in padopt.parse(after).walk() if op.name == "scf.forall"]
    assert loops
    assert not any(outer in loops for loop in loops for outer in loop.ancestors())
    assert_runs_the_same(layer.text(), after, layer.inputs())


def test_the_remark_gives_flags_that_do_the_same():
    text = LAYERS["constant weights"].text()
    outcome = run_text(text, SCHEDULE, "--remarks")
    (remark,) = (each for each in diagnostics(outcome, "remark") if each.code == "pipeline")
    assert run_text(text, *shlex.split(remark.message)[1:]).text == outcome.text


def test_weights_are_stored_as_panels_and_the_last_is_padded():
    after = scheduled(LAYERS["constant weights"].text())
    stored = re.findall(r"arith.constant dense.* : (tensor<\S+>)", after)
    assert sorted(stored) == ["tensor<2x6x8xf32>", "tensor<6x8xf32>"]


def test_an_operand_that_is_no_weight_is_copied_by_loops():
    layer = Einsum(sizes="k40")
    after = assert_equivalent(layer.text(), TILE, inputs=[layer.inputs()])
    copied = re.findall(r"linalg.copy ins\(\S+ : tensor<(\w+)xf32>", after)
    assert sorted(copied) == ["1x7", "1x8"]


@pytest.mark.parametrize(
    ("change", "option", "expected"),
    [
        ({}, "", True),
        ({"sizes": "m19 k64 n10"}, "", False),
        ({"sizes": "m19 k60 n9"}, "", False),
        ({"sizes": "m2 k64 n9"}, "", False),
        ({"constant": False}, "", False),
        ({"formula": "km,kn,mn"}, "", False),
        ({}, "parallel=true", False),
    ],
)
def test_only_few_columns_of_long_weights_become_dot_products(change, option, expected):
    layer = Einsum(sizes="m19 k64 n9", constant=True)._replace(**change)
    remarks = diagnostics(run_text(layer.text(), f"{TILE} {option}", "--remarks"), "remark")
    assert any("dot products" in each.message for each in remarks) == expected


def test_a_row_that_is_one_vector_is_not_padded():
    assert "tensor.pad" not in run_text(Einsum(sizes="n3").text(), TILE).text


def test_two_layers_of_one_whole_panel_bufferize_without_a_copy():
    layer = """
      %{0}0 = linalg.fill ins(%zero : f32) outs(%e : tensor<11x12xf32>) -> tensor<11x12xf32>
      %{0}1 = linalg.matmul ins(%{1}, %w : tensor<11x12xf32>, tensor<12x12xf32>)
        outs(%{0}0 : tensor<11x12xf32>) -> tensor<11x12xf32>"""
    text = f"""func.func @main(%x: tensor<11x12xf32>, %w: tensor<12x12xf32>) -> tensor<11x12xf32> {{
      %zero = arith.constant 0.0 : f32
      %e = tensor.empty() : tensor<11x12xf32>
      {layer.format("a", "x")} {layer.format("b", "a1")}
      return %b1 : tensor<11x12xf32>
    }}"""
    bufferize = "--one-shot-bufferize=bufferize-function-boundaries"
    buffers = llvm.mlir_opt(scheduled(text), "--cse", bufferize, "--cse", "--canonicalize")
    assert "memref.copy" not in buffers


def warnings_of(text, flag="--auto-schedule"):
    return [(each.code, each.message) for each in diagnostics(run_text(text, flag), "warning")]


def test_it_warns_once_of_an_op_that_it_does_not_know():
    text = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %0 = "my.dot"(%x, %x) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
      return %0 : tensor<4xf32>
    }"""
    message = "--auto-schedule left an op alone that may do a matmul's work: my.dot"
    assert warnings_of(text) == [("ops-left-alone", message)]
    assert not warnings_of(text, "--auto-schedule=ignore=my.*,your.*")


def test_it_warns_of_an_op_that_stays_scalar():
    text = """func.func @main(%x: memref<40xf32>, %y: memref<40xf32>) {
      linalg.exp ins(%x : memref<40xf32>) outs(%y : memref<40xf32>)
      return
    }"""
    assert [code for code, _ in warnings_of(text)] == ["left-scalar"]
    assert not warnings_of(text, "--auto-schedule=ignore=linalg.exp")
    assert diagnostics(run_text(text, "--auto-schedule", "--strict"), "error")


def test_a_tile_that_could_trap_is_padded_which_is_no_error_under_strict():
    text = """func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
      %0 = linalg.div ins(%x, %y : tensor<?xi32>, tensor<?xi32>)
        outs(%x : tensor<?xi32>) -> tensor<?xi32>
      return %0 : tensor<?xi32>
    }"""
    outcome = run_text(text, SCHEDULE, "--strict", "--remarks")
    assert "may-trap" in [each.code for each in diagnostics(outcome, "remark")]
    assert outcome.text == scheduled(text)
    numbers = np.arange(1, 8, dtype=np.int32)
    llvm.assert_same_results(text, outcome.text, (numbers * 9, numbers + 1))


@pytest.mark.parametrize(
    ("target", "rows", "columns", "widest", "expected"),
    [
        ("avx512", None, 512, 64, (6, 64)),
        ("avx512", None, 512, 32, (12, 32)),
        ("avx512", None, 40, 64, (8, 48)),
        ("avx512", 1, 512, 64, (1, 64)),
        ("avx2", None, 512, 64, (6, 16)),
        # Six rows would leave a last tile of one, which waits on its own sums.
        ("avx2", 25, 512, 64, (5, 16)),
    ],
)
def test_the_register_tile(target, rows, columns, widest, expected):
    tile = model.peeled_register_tile(rows, columns, 4, TARGETS[target], widest)
    assert (tile.rows, tile.width) == expected


def test_packs_in_the_input_become_vectors_too():
    product = Einsum(sizes="m5 k3 n6")
    packed = run_text(product.text(), "--pack=m=2 n=4 k=2").text
    after = run_text(packed, SCHEDULE).text
    assert "linalg.pack" in packed and "linalg." not in after
    assert_runs_the_same(product.text(), after, product.inputs())
