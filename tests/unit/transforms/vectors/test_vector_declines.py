"""One input for each condition on which vectorizing is legal, by the flag and in a script."""

import pytest

from tests.support import llvm
from tests.support.scripts import codes, match, rewritten, run_text
from tests.support.snippets import Function
from tests.support.vectors import assert_runs_the_same, at_most, declined

NEGATE = "%y = arith.negf %x0 : f32"


def elementwise(body, shape="8", *others, limit=None):
    f = Function(shape, *others)
    source = at_most(f, "%a0", limit) if limit else "%a0"
    return f.text(f.generic("i: i; i", [source], source, body))


def reduction(body, element="f32"):
    f = Function(f"80x{element}", f"tensor<{element}>")
    return f.text(f.generic("i: i;", ["%a0"], "%a1", body))


def test_sizes():
    assert declined(elementwise(NEGATE, "?")) == "no-static-bound"
    assert declined(elementwise(NEGATE, "8193")) == "too-large"
    assert declined(elementwise(NEGATE), "--vectorize=max-elements=7") == "too-large"
    assert "vector<8xf32>" in run_text(elementwise(NEGATE), "--vectorize=max-elements=8").text


@pytest.mark.parametrize(
    "body",
    [
        "%y = arith.divsi %out, %x0 : i32",
        "%y = arith.remui %out, %x0 : i32",
        "%i = linalg.index 0 : index\n%y = tensor.extract %a0[%i] : $(%a0)",
        """%ok = arith.trunci %x0 : i32 to i1
        cf.assert %ok, "even"
        %y = arith.addi %x0, %x0 : i32""",
    ],
)
def test_an_op_that_could_trap_in_a_masked_lane(body):
    assert declined(elementwise(body, "?xi32", limit=8)) == "may-trap"
    assert "linalg.generic" not in run_text(elementwise(body, "8xi32"), "--vectorize").text


def test_a_division_by_a_constant_cannot_trap():
    body = "%two = arith.constant 2 : i32\n%y = arith.divsi %x0, %two : i32"
    assert "vector<8xi32>" in run_text(elementwise(body, "?xi32", limit=8), "--vectorize").text


@pytest.mark.parametrize(
    ("body", "element"),
    [
        ("%y = arith.mulf %out, %x0 : f32", "f32"),
        ("%y = arith.subf %x0, %out : f32", "f32"),
        (NEGATE, "f32"),
        ("%y = arith.maximumf %out, %x0 fastmath<ninf> : f32", "f32"),
        ("%y = arith.addi %out, %x0 overflow<nsw> : i32", "i32"),
    ],
)
def test_a_reduction_that_may_not_be_reordered(body, element):
    assert declined(reduction(body, element)) == "not-reorderable"


def test_sums_of_both_the_rows_and_the_columns():
    text = """func.func @main(%x: tensor<9x9xf32>, %y: tensor<9xf32>) {
      %r:2 = linalg.generic {iterator_types = ["reduction", "reduction"], indexing_maps = [
          affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>]}
          ins(%x : tensor<9x9xf32>) outs(%y, %y : tensor<9xf32>, tensor<9xf32>) {
      ^bb0(%next: f32, %row: f32, %column: f32):
        %across = arith.addf %row, %next : f32
        %down = arith.addf %column, %next : f32
        linalg.yield %across, %down : f32, f32
      } -> (tensor<9xf32>, tensor<9xf32>)
      return
    }"""
    assert declined(text) == "not-reorderable"


@pytest.mark.parametrize(
    ("body", "other"),
    [
        (f"memref.store %x0, %a1[] : memref<f32>\n{NEGATE}", "memref<f32>"),
        ("%y = scf.execute_region -> f32 { scf.yield %x0 : f32 }", "f32"),
        ("%y = vector.reduction <add>, %a1, %x0 : vector<8xf32> into f32", "vector<8xf32>"),
        ("%z = complex.create %x0, %a1 : complex<f32>\n%y = complex.abs %z : complex<f32>", "f32"),
    ],
)
def test_a_body_that_does_not_fit_lanes(body, other):
    assert declined(elementwise(body, "8", other)) == "unsupported-body"


def copy(type_, result=True):
    op = f"linalg.copy ins(%x : {type_}) outs(%y : {type_}){f' -> {type_}' * result}"
    return f"func.func @main(%x: {type_}, %y: {type_}) {{\n{op}\nreturn\n}}"


def test_operands():
    assert declined(copy("memref<8xf32>", result=False)) == "on-buffers"
    assert declined(copy("tensor<8xcomplex<f32>>")) == "unsupported-element"
    assert declined(copy('tensor<8xf32, "sparse">')) == "has-encoding"


@pytest.mark.parametrize(("index", "shape"), [("i, i", "4x4"), ("2 * i", "7"), ("0, i", "2x4")])
def test_an_output_that_is_not_written_in_full(index, shape):
    f = Function("4", shape)
    assert (
        declined(f.text(f.generic(f"i: i; {index}", ["%a0"], "%a1", NEGATE))) == "unsupported-map"
    )


def test_a_softmax():
    f = Function("8")
    assert declined(f.text(f.softmax("%a0", 0))) == "unsupported-op"


def pad(region, low=1):
    f = Function("tensor<4xindex>", "memref<index>")
    head = f"tensor.pad %a0 low[{low}] high[{2 - low}]"
    return f.text(
        f.op(f"{head} {{\n^bb0(%i: index):\n{region}\n}} : $(%a0) to $T", "tensor<6xindex>")
    )


def test_pads():
    constant = "%c = arith.constant 3 : index\ntensor.yield %c : index"
    assert declined(pad("tensor.yield %i : index")) == "varying-padding"
    assert declined(pad(constant, low=-1)) == "negative-amount"
    assert declined(pad(f"memref.store %i, %a1[] : $(%a1)\n{constant}")) == "region-has-effects"
    assert "tensor.pad" not in run_text(pad(constant), "--vectorize").text


def padded_matmul():
    f = Function("2x3", "4x4")
    return f.text(f.matmul(f.pad("%a0", [0, 0], [0, 1], "2x4"), "%a1", "2x4"))


def test_op_takes_the_named_ops_and_their_pads():
    text = run_text(padded_matmul(), "--vectorize=op=*matmul").text
    assert "linalg.fill" in text and "linalg.matmul" not in text and "tensor.pad" not in text


def script(sizes="", name="linalg.generic"):
    return match("%op", name) + f"transform.structured.vectorize %op {sizes} : !op"


def test_a_script_gives_what_the_flag_gives():
    by_flag = run_text(padded_matmul(), "--vectorize=op=linalg.matmul").text
    assert rewritten(script(name="linalg.matmul"), padded_matmul()) == by_flag


@llvm.needs_llvm
def test_vector_sizes_are_obeyed_with_a_warning_unless_they_are_proven():
    text, steps = elementwise(NEGATE, "?"), script("vector_sizes [8]")
    assert codes(steps, text, "warning") == ["unproven-vector-size"]
    assert_runs_the_same(text, rewritten(steps, text), [(8,)], [(3,)], [(0,)])
    assert codes(steps, elementwise(NEGATE, "?", limit=8), "warning") == []


@pytest.mark.parametrize("sizes", ["[4]", "[8, 8]", "[[8]]", "[0]"])
def test_bad_vector_sizes(sizes):
    assert codes(script(f"vector_sizes {sizes}"), elementwise(NEGATE)) == ["bad-vector-size"]
