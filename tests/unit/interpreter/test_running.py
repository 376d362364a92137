"""Results against NumPy, traps, and uninitialised elements."""

import numpy as np
import pytest

import padopt
from padopt.interpreter.calling import run_function
from padopt.interpreter.functions import functions_of
from padopt.interpreter.ops import reductions, structured
from padopt.interpreter.traps import OverBudget, Trap, Unsupported

PRELUDE = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%zero = arith.constant 0.0 : f32
"""
VECTOR, MATRIX = "tensor<?xf32>", "tensor<?x?xf32>"
FIVE = np.arange(5.0)
GRID = np.arange(35.0).reshape(5, 7) - 9


def run(arguments, body, type_, *inputs, beside=""):
    """`body` defines %r."""
    text = f"func.func @f({arguments}) -> {type_} {{{PRELUDE}{body}\nreturn %r : {type_}\n}}"
    results = run_function(functions_of(padopt.parse(text + beside))["f",], *inputs)
    return results[0] if len(results) == 1 else results


def generic(maps, ins, outs, body, iterators="parallel"):
    """`maps` is such as "i, j -> i; j", and `ins` and `outs` are as written in the op."""
    dims, results = maps.split("->")
    spelt = ", ".join(f"affine_map<({dims}) -> ({result})>" for result in results.split(";"))
    kinds = ", ".join(f'"{kind}"' for kind in iterators.split())
    return (
        f"%r = linalg.generic {{indexing_maps = [{spelt}], iterator_types = [{kinds}]}} "
        f"ins({ins}) outs({outs}) {{\n{body}\n}} -> {outs.split(':')[1]}"
    )


def pad(low, high, type_=VECTOR):
    region = "{\n^bb0(%i: index):\ntensor.yield %zero : f32\n}"
    return f"%r = tensor.pad %t low[{low}] high[{high}] {region} : {VECTOR} to {type_}"


SLICE = f"%r = tensor.extract_slice %t[%n] [%m] [2] : {VECTOR} to {VECTOR}"


@pytest.mark.parametrize(
    ("body", "type_", "n", "m", "says"),
    [
        (SLICE, VECTOR, 1, 3, "out of bounds: offset 1, size 3 and stride 2"),
        (SLICE, VECTOR, -1, 1, "out of bounds"),
        (SLICE, VECTOR, 6, 0, "out of bounds"),
        (SLICE, VECTOR, 0, -1, "negative size -1"),
        (f"%r = tensor.extract %t[%n] : {VECTOR}", "f32", 5, 0, "index 5 in dim 0 of 5"),
        (f"%r = tensor.extract %t[%n] : {VECTOR}", "f32", -1, 0, "index -1"),
        (f"%r = tensor.insert %zero into %t[%n] : {VECTOR}", VECTOR, 5, 0, "out of bounds"),
        (f"%r = tensor.empty(%n) : {VECTOR}", VECTOR, -2, 0, "negative size -2"),
        (pad("%n", "%m"), VECTOR, 3, -1, "negative pad amount -1"),
        (pad(0, "%m", "tensor<8xf32>"), "tensor<8xf32>", 0, 2, "shape 7, but its type says 8"),
        (f"%r = tensor.cast %t : {VECTOR} to tensor<4xf32>", "tensor<4xf32>", 0, 0, "type says 4"),
        (
            f"%r = tensor.insert_slice %t into %t[0] [%n] [1] : {VECTOR} into {VECTOR}",
            *(VECTOR, 4, 0, "puts 5 in a slice of 4"),
        ),
        ("%r = arith.divsi %n, %m : index", "index", 1, 0, "divides by zero"),
        ("%r = arith.divsi %n, %m : index", "index", -(2**63), -1, "overflows"),
        ("%r = index.remu %n, %m", "index", 1, 0, "divides by zero"),
        (
            "%r = affine.apply affine_map<()[a, b] -> (a ceildiv b)>()[%n, %m]",
            *("index", 1, 0, "divides by zero"),
        ),
        (
            "%r = scf.for %i = %c0 to %n step %m iter_args(%a = %n) -> index {scf.yield %i: index}",
            *("index", 3, 0, "step 0"),
        ),
    ],
)
def test_a_trap_names_its_op(body, type_, n, m, says):
    with pytest.raises(Trap, match=says) as caught:
        run(f"%t: {VECTOR}, %n: index, %m: index", body, type_, FIVE, n, m)
    assert caught.value.op.location.line == 6


def test_an_empty_slice_may_start_at_the_end():
    assert run(f"%t: {VECTOR}, %n: index, %m: index", SLICE, VECTOR, FIVE, 5, 0).shape == (0,)


@pytest.mark.parametrize(
    ("line", "a", "b"),
    [
        ("arith.shli %a, %b", 1, 8),
        ("arith.addi %a, %b overflow<nsw>", 127, 1),
        ("arith.subi %a, %b overflow<nuw>", 0, 1),
        ("ub.poison", 0, 0),
    ],
)
def test_poison_traps_in_a_result(line, a, b):
    with pytest.raises(Trap, match="poison"):
        run("%a: i8, %b: i8", f"%r = {line} : i8", "i8", a, b)


HALF_EMPTY = """%e = tensor.empty() : tensor<2xf32>
%h = tensor.insert %zero into %e[%c0] : tensor<2xf32>
"""


def test_uninitialised_elements_are_tracked_one_by_one():
    body = (
        HALF_EMPTY + "%s = arith.mulf %h, %h : tensor<2xf32>\n%r = tensor.extract %s[%n]"
        " : tensor<2xf32>"
    )
    assert run("%n: index", body, "f32", 0) == 0
    with pytest.raises(Trap, match="uninitialised"):
        run("%n: index", body, "f32", 1)


def test_select_passes_on_only_the_chosen_side():
    arguments = "%c: tensor<2xi1>, %t: tensor<2xf32>"
    body = HALF_EMPTY + "%r = arith.select %c, %h, %t : tensor<2xi1>, tensor<2xf32>"
    assert run(arguments, body, "tensor<2xf32>", [True, False], [7, 8]).tolist() == [0, 8]
    with pytest.raises(Trap, match=r"at \[1\] of result 0"):
        run(arguments, body, "tensor<2xf32>", [False, True], [7, 8])


def test_an_output_is_read_only_if_the_body_uses_it():
    def with_sum_of(operands):
        body = f"^bb0(%x: f32, %o: f32):\n%s = arith.addf {operands} : f32\nlinalg.yield %s : f32"
        op = generic("i -> i; i", "%t : tensor<2xf32>", "%e : tensor<2xf32>", body)
        return run("%t: tensor<2xf32>", HALF_EMPTY + op, "tensor<2xf32>", [1, 2])

    assert with_sum_of("%x, %x").tolist() == [2, 4]
    with pytest.raises(Trap, match="uninitialised"):
        with_sum_of("%x, %o")


def test_bf16_rounds_to_even():
    body = "%r = arith.truncf %t : tensor<5xf32> to tensor<5xbf16>"
    rounded = run("%t: tensor<5xf32>", body, "tensor<5xbf16>", [257, 259, 3.4e38, 1e-41, np.inf])
    assert rounded.tolist() == [256, 260, np.inf, 0, np.inf]


def test_odd_widths_wrap():
    assert run("%a: i5", "%r = arith.muli %a, %a : i5", "i5", 5) == 25 - 32


@pytest.fixture(params=["whole", "in parts", "no matrix products", "point by point"])
def strategy(request, monkeypatch):
    if request.param == "in parts":
        monkeypatch.setattr(structured, "_MOST_LANES", 6)
    if request.param == "no matrix products":
        monkeypatch.setattr(structured._Structured, "_find_contraction", lambda self: None)
    if request.param == "point by point":
        monkeypatch.setattr(structured, "is_vectorizable", lambda block: False)


@pytest.mark.parametrize("element", ["f32", "i32"])
def test_batch_matmul(strategy, element):
    a, b, c = (np.arange(6 * n).reshape(2, 3, n) % 7 - 3 for n in (3, 4, 4))
    type_ = f"tensor<?x?x?x{element}>"
    body = f"%r = linalg.batch_matmul ins(%a, %b : {type_}, {type_}) outs(%c : {type_}) -> {type_}"
    result = run(f"%a: {type_}, %b: {type_}, %c: {type_}", body, type_, a, b, c)
    np.testing.assert_array_equal(result, c + a @ b)


def test_convolution(strategy):
    body = f"%r = linalg.conv_1d ins(%a, %b : {VECTOR}, {VECTOR}) outs(%c : {VECTOR}) -> {VECTOR}"
    arguments = f"%a: {VECTOR}, %b: {VECTOR}, %c: {VECTOR}"
    result = run(arguments, body, VECTOR, GRID[0], [1, -2, 4], FIVE)
    np.testing.assert_array_equal(result, FIVE + np.correlate(GRID[0], [1, -2, 4]))
    with pytest.raises(Trap, match="index 6 in dim 0 of 6"):
        run(arguments, body, VECTOR, GRID[0, :6], [1, -2, 4], FIVE)


@pytest.mark.parametrize(
    ("line", "step"),
    [
        ("arith.maximumf %x, %o", max),
        ("arith.subf %x, %o", lambda x, o: x - o),
        ("arith.negf %x", lambda x, o: -x),
    ],
)
@pytest.mark.parametrize("place", ["j", "i + j", "0"])
def test_iterations_run_in_order(strategy, line, step, place):
    body = f"^bb0(%x: f32, %o: f32):\n%s = {line} : f32\nlinalg.yield %s : f32"
    op = generic(
        f"i, j -> i, j; {place}", f"%t : {MATRIX}", f"%d : {VECTOR}", body, "reduction reduction"
    )
    start = np.arange(11.0 if "+" in place else 7.0)
    wanted = start.copy()
    for (i, j), x in np.ndenumerate(GRID):
        at = {"j": j, "i + j": i + j, "0": 0}[place]
        wanted[at] = step(x, wanted[at])
    np.testing.assert_array_equal(
        run(f"%t: {MATRIX}, %d: {VECTOR}", op, VECTOR, GRID, start), wanted
    )


def test_a_gather(strategy):
    body = f"""^bb0(%x: index, %o: f32):
    %i = linalg.index 0 : index
    %e = tensor.extract %t[%i, %x] : {MATRIX}
    linalg.yield %e : f32"""
    op = generic("i -> i; i", "%n : tensor<?xindex>", f"%d : {VECTOR}", body)
    arguments = f"%t: {MATRIX}, %n: tensor<?xindex>, %d: {VECTOR}"
    picks = [6, 0, 3, 3, 1]
    assert run(arguments, op, VECTOR, GRID, picks, FIVE).tolist() == GRID[range(5), picks].tolist()
    with pytest.raises(Trap, match="index 7 in dim 1"):
        run(arguments, op, VECTOR, GRID, [0, 0, 7, 0, 0], FIVE)


def test_softmax():
    body = f"%r = linalg.softmax dimension(0) ins(%t : {MATRIX}) outs(%t : {MATRIX}) -> {MATRIX}"
    wanted = np.exp(GRID) / np.exp(GRID).sum(0)
    np.testing.assert_allclose(run(f"%t: {MATRIX}", body, MATRIX, GRID), wanted, rtol=1e-6)


def test_branches_and_recursion():
    callee = """
    func.func @factorial(%n: index) -> index {
      %one = arith.constant 1 : index
      %done = arith.cmpi eq, %n, %one : index
      cf.cond_br %done, ^end(%one : index), ^more
    ^more:
      %less = arith.subi %n, %one : index
      %rest = call @factorial(%less) : (index) -> index
      %product = arith.muli %rest, %n : index
      cf.br ^end(%product : index)
    ^end(%r: index):
      return %r : index
    }"""
    body = "%r = call @factorial(%n) : (index) -> index"
    assert run("%n: index", body, "index", 5, beside=callee) == 120
    with pytest.raises(OverBudget, match="calls nest"):
        run("%n: index", body, "index", 0, beside=callee)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (
            """%r = scf.while (%a = %c1) : (index) -> index {
              %go = index.cmp slt(%a, %n)
              scf.condition(%go) %a : index
            } do { ^bb0(%a: index):
              %b = index.mul %a, %c2
              scf.yield %b : index
            }""",
            8,
        ),
        (
            """%r = scf.parallel (%i) = (%c1) to (%n) step (%c2) init (%c2) -> index {
              scf.reduce(%i : index) { ^bb0(%a: index, %b: index):
                %s = arith.addi %a, %b : index
                scf.reduce.return %s : index
              }
            }""",
            2 + 1 + 3 + 5,
        ),
        (
            """%r = scf.index_switch %n -> index
            case 3 { scf.yield %c0 : index } case 7 { scf.yield %c1 : index }
            default { scf.yield %c2 : index }""",
            1,
        ),
        (
            """%r = affine.for %i = 1 to %n step 2 iter_args(%a = %c0) -> index {
              %b = affine.if affine_set<(d) : (d - 3 >= 0)>(%i) -> index {
                %s = arith.addi %a, %i : index
                affine.yield %s : index
              } else { affine.yield %c2 : index }
              affine.yield %b : index
            }""",
            2 + 3 + 5,
        ),
        (
            """%d:2 = affine.delinearize_index %n into (4, 3) : index, index
            %r = affine.linearize_index [%d#1, %d#0] by (3, 10) : index""",
            12,
        ),
        (
            """%i = arith.index_cast %n : index to i32
            cf.switch %i : i32, [default: ^end(%c0 : index), 6: ^end(%c1 : index),
              7: ^end(%c2 : index)]
            ^end(%r: index):""",
            2,
        ),
    ],
)
def test_control_flow(body, wanted):
    assert run("%n: index", body, "index", 7) == wanted


def test_memrefs_are_shared_by_views_and_count_as_results():
    view = "memref<2xf32, strided<[2], offset: 1>>"
    body = f"""%r = bufferization.to_tensor %m : memref<5xf32> to tensor<5xf32>
    %v = memref.subview %m[1] [2] [2] : memref<5xf32> to {view}
    linalg.fill ins(%zero : f32) outs(%v : {view})
    %x = memref.load %m[%c2] : memref<5xf32>
    memref.store %x, %v[%c1] : {view}"""
    tensor, buffer = run("%m: memref<5xf32>", body, "tensor<5xf32>", FIVE)
    assert tensor.tolist() == buffer.tolist() == [0, 0, 2, 2, 4]


def test_an_op_that_cannot_run_is_found_even_if_it_is_not_reached():
    body = '%r = arith.constant false\nscf.if %r { "some.op"() : () -> () }'
    with pytest.raises(Unsupported) as caught:
        run("", body, "i1")
    assert caught.value.op.name == "some.op"


def test_a_branch_in_a_body_runs_only_where_it_is_taken(strategy):
    body = f"""^bb0(%x: f32, %o: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %inside = arith.cmpi slt, %i, %c2 : index
    %e = scf.if %inside -> f32 {{
      %is_first = arith.cmpi eq, %j, %c0 : index
      %y = scf.if %is_first -> f32 {{ scf.yield %x : f32 }} else {{
        %z = tensor.extract %few[%i, %j] : {MATRIX}
        scf.yield %z : f32
      }}
      scf.yield %y : f32
    }} else {{ scf.yield %zero : f32 }}
    linalg.yield %e : f32"""
    op = generic(
        "i, j -> i, j; i, j", f"%t : {MATRIX}", f"%t : {MATRIX}", body, "parallel parallel"
    )
    wanted = np.zeros(GRID.shape)
    wanted[:2] = -GRID[:2]
    wanted[:2, 0] = GRID[:2, 0]
    arguments = f"%t: {MATRIX}, %few: {MATRIX}"
    np.testing.assert_array_equal(run(arguments, op, MATRIX, GRID, -GRID[:2]), wanted)
    with pytest.raises(Trap, match="index 1 in dim 0"):
        run(arguments, op, MATRIX, GRID, GRID[:1])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%old = tensor.extract_slice %acc[0] [5] [1] : {0} to {0}", ""),
        ("%old = tensor.cast %acc : {0} to {0}", ""),
        ("", "%old = tensor.extract_slice %acc[0] [5] [1] : {0} to {0}"),
    ],
)
def test_inserting_in_place_changes_no_value_that_is_still_in_use(before, after):
    five = "tensor<5xf32>"
    body = f"""%c5 = arith.constant 5 : index
    %l:2 = scf.for %i = %c0 to %c5 step %c1 iter_args(%acc = %t, %sum = %zero) -> ({five}, f32) {{
      {before.format(five)}
      %next = tensor.insert %zero into %acc[%i] : {five}
      {after.format(five)}
      %x = tensor.extract %old[%i] : {five}
      %more = arith.addf %sum, %x : f32
      scf.yield %next, %more : {five}, f32
    }}
    %kept = tensor.extract %t[%c2] : {five}
    %r = arith.addf %l#1, %kept : f32"""
    assert run(f"%t: {five}", body, "f32", FIVE) == FIVE.sum() + 2


def test_poison_spreads_through_a_product_by_rows(strategy):
    square = "tensor<2x2xf32>"
    body = f"""%e = tensor.empty() : {square}
    %row = tensor.extract_slice %t[0, 0] [1, 2] [1, 1] : {square} to tensor<2xf32>
    %half = tensor.insert_slice %row into %e[0, 0] [1, 2] [1, 1] : tensor<2xf32> into {square}
    %p = linalg.matmul ins(%half, %t : {square}, {square}) outs(%t : {square}) -> {square}
    %r = tensor.extract %p[%n, %c1] : {square}"""
    arguments, matrix = f"%t: {square}, %n: index", [[1, 2], [3, 4]]
    assert run(arguments, body, "f32", matrix, 0) == 12
    with pytest.raises(Trap, match="uninitialised"):
        run(arguments, body, "f32", matrix, 1)


@pytest.mark.parametrize("combiner", reductions.COMBINERS)
@pytest.mark.parametrize("count", [0, 3])
def test_a_masked_reduction_runs_at_once_and_gives_what_its_steps_do(combiner, count, monkeypatch):
    element = "f32" if combiner.endswith("f") else "i8"
    rows, matrix = f"tensor<?x{element}>", f"tensor<?x?x{element}>"
    body = f"""^bb0(%x: {element}, %so_far: {element}):
      %j = linalg.index 1 : index
      %counts = arith.cmpi slt, %j, %n : index
      %poison = ub.poison : {element}
      %term = arith.select %counts, %x, %poison : {element}
      %next = arith.{combiner} %so_far, %term : {element}
      %kept = arith.select %counts, %next, %so_far : {element}
      linalg.yield %kept : {element}"""
    op = generic("i, j -> i, j; i", f"%t : {matrix}", f"%s : {rows}", body, "parallel reduction")
    starts = np.array([-0.0, np.nan, -3, 5, 1] if element == "f32" else [0, -128, 127, -1, 1])
    data = GRID if element == "f32" else GRID.astype(int)
    program = f"%t: {matrix}, %s: {rows}, %n: index", op, rows, data, starts, count
    with monkeypatch.context() as patch:
        patch.setattr(structured, "points", None)
        at_once = run(*program)
    monkeypatch.setattr(structured, "_reduction", lambda so_far, yielded: None)
    assert repr(at_once) == repr(run(*program))
