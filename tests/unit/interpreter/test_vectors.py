"""Vector ops give what LLVM's code gives, and trap where that code would be undefined."""

import numpy as np
import pytest

import padopt
from padopt.interpreter.calling import run_function
from padopt.interpreter.functions import functions_of
from padopt.interpreter.traps import Trap, Unsupported
from tests.support import llvm
from tests.unit.interpreter.test_against_llvm import assert_runs_alike


def program(lines, element="f32"):
    """A function that returns each line's value, given as (op, shape), in a tensor.

    The lines may use the tensor %t, the indices %i and %j, and the vectors and masks below.
    """
    zeros = {rank: ", ".join(["%c0"] * rank) for rank in range(5)}
    body, types = [], []
    for n, (line, shape) in enumerate(lines):
        body.append(f"%v{n} = {line}")
        if shape is None:
            types.append("tensor<?x?xE>")
            body.append(f"%r{n} = tensor.cast %v{n} : {types[-1]} to {types[-1]}")
        elif not shape:
            types.append("tensor<E>")
            body.append(f"%r{n} = tensor.from_elements %v{n} : tensor<E>")
        else:
            types.append(f"tensor<{shape}xE>")
            body.append(f"%e{n} = tensor.empty() : {types[-1]}")
            body.append(
                f"%r{n} = vector.transfer_write %v{n}, %e{n}[{zeros[shape.count('x') + 1]}]"
                f" : vector<{shape}xE>, {types[-1]}"
            )
    text = "\n".join(body)
    return f"""
    func.func @main(%t: tensor<?x?xE>, %i: index, %j: index) -> ({", ".join(types)}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %p = arith.constant {"7.0" if element[0] == "f" else 7} : E
      %a = vector.transfer_read %t[%c0, %c0], %p : tensor<?x?xE>, vector<3x4xE>
      %b = vector.transfer_read %t[%c1, %c1], %p : tensor<?x?xE>, vector<4x2xE>
      %c = vector.transfer_read %t[%c1, %c0], %p : tensor<?x?xE>, vector<3x2xE>
      %x = vector.transfer_read %t[%c0, %c1], %p : tensor<?x?xE>, vector<3xE>
      %y = vector.transfer_read %t[%c1, %c0], %p : tensor<?x?xE>, vector<4xE>
      %m4 = vector.create_mask %j : vector<4xi1>
      %m34 = vector.create_mask %i, %j : vector<3x4xi1>
      %m43 = vector.create_mask %j, %i : vector<4x3xi1>
      %m324 = vector.create_mask %c3, %c3, %j : vector<3x2x4xi1>
      %three = vector.constant_mask [3] : vector<4xi1>
      %step = vector.step : vector<4xindex>
      {text}
      return {", ".join(f"%r{n}" for n in range(len(lines)))} : {", ".join(types)}
    }}""".replace("E", element)


def mapped(results, in_bounds=""):
    claims = f", in_bounds = [{in_bounds}]" if in_bounds else ""
    return f"{{permutation_map = affine_map<(d0, d1) -> ({results})>{claims}}}"


def read(at, shape, rest=""):
    return f"vector.transfer_read %t[{at}], %p {rest} : tensor<?x?xE>, vector<{shape}xE>", shape


def write(value, at, shape, rest=""):
    return (
        f"vector.transfer_write {value}, %t[{at}] {rest} : vector<{shape}xE>, tensor<?x?xE>",
        None,
    )


def masked(mask, line):
    op, shape = line
    result = "tensor<?x?xE>" if shape is None else f"vector<{shape}xE>" if shape else "E"
    return f"vector.mask {mask} {{ {op} }} : vector<{'x'.join(mask[2:])}xi1> -> {result}", shape


def contract(maps, operands, types, shape, kind="add"):
    spelt = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in maps)
    return (
        f"vector.contract {{indexing_maps = [{spelt}], kind = #vector.kind<{kind}>,"
        f' iterator_types = ["parallel", "parallel", "reduction"]}} {operands}'
        f" : {types} into vector<{shape}xE>",
        shape,
    )


def run(lines, *arguments):
    return run_function(functions_of(padopt.parse(program(lines)))["main",], *arguments)


INPUTS = [(5, 6), 1, 2], [(3, 4), 2, 3], [(4, 3), 0, 1], [(6, 7), 2, 0]
MATMUL = contract(["m, k", "k, n", "m, n"], "%a, %b, %c", "vector<3x4xE>, vector<4x2xE>", "3x2")
DATA = np.arange(20.0).reshape(4, 5)


@llvm.needs_llvm
def test_transfers():
    lines = [
        read("%i, %j", "3x4"),
        read("%i, %j", "3x4", mapped("d1, d0")),
        read("%i, %j", "4", mapped("d0")),
        read("%i, %j", "3x4", mapped("0, d1", "true, false")),
        read("%i, %j", "4x2x3", mapped("d1, 0, d0", "false, true, false")),
        read("%c1, %c0", "3x4", ", %m34"),
        read("%c0, %c1", "3x4", ", %m43 " + mapped("d1, d0")),
        masked("%m34", read("%c0, %c0", "3x4", "{in_bounds = [true, true]}")),
        write("%a", "%i, %j", "3x4"),
        write("%a", "%i, %j", "3x4", mapped("d1, d0")),
        write("%y", "%i, %j", "4", mapped("d0")),
        write("%a", "%c1, %c1", "3x4", ", %m34"),
        write("%a", "%c0, %c1", "3x4", ", %m43 " + mapped("d1, d0")),
        masked("%m4", write("%y", "%i, %c0", "4", "{in_bounds = [true]}")),
    ]
    assert_runs_alike(program(lines), *INPUTS, data="mixed")


@llvm.needs_llvm
def test_moving_lanes():
    window = "{offsets = [1, 1], sizes = [2, 3], strides = [1, 1]}"
    lines = [
        ("vector.broadcast %p : E to vector<2x3xE>", "2x3"),
        ("vector.broadcast %y : vector<4xE> to vector<2x4xE>", "2x4"),
        ("vector.shape_cast %a : vector<3x4xE> to vector<2x3x2xE>", "2x3x2"),
        ("vector.transpose %v2, [2, 0, 1] : vector<2x3x2xE> to vector<2x2x3xE>", "2x2x3"),
        ("vector.extract %a[2] : vector<4xE> from vector<3x4xE>", "4"),
        ("vector.extract %a[1, %j] : E from vector<3x4xE>", ""),
        ("vector.insert %y, %a[1] : vector<4xE> into vector<3x4xE>", "3x4"),
        ("vector.insert %p, %a[2, %j] : E into vector<3x4xE>", "3x4"),
        (f"vector.extract_strided_slice %a {window} : vector<3x4xE> to vector<2x3xE>", "2x3"),
        (
            "vector.insert_strided_slice %x, %a {offsets = [2, 1], strides = [1]}"
            " : vector<3xE> into vector<3x4xE>",
            "3x4",
        ),
        ("vector.shuffle %x, %y [6, 0, 3] : vector<3xE>, vector<4xE>", "3"),
        ("vector.from_elements %p, %v5 : vector<2xE>", "2"),
        ("arith.select %m34, %a, %v6 : vector<3x4xi1>, vector<3x4xE>", "3x4"),
        ("math.absf %a : vector<3x4xE>", "3x4"),
    ]
    assert_runs_alike(program(lines), *INPUTS, data="mixed")


@llvm.needs_llvm
def test_steps_constant_masks_and_gathers():
    gather = GATHER.replace("%t[%i, %j]", "%r0[%i, %c0]").replace("?x?", "3x4"), "4"
    lines = [read("%c0, %c1", "3x4"), gather, read("%i, %c0", "4", ", %three")]
    assert_runs_alike(program(lines), *INPUTS, data="mixed")


@llvm.needs_llvm
@pytest.mark.parametrize(
    ("element", "kinds"),
    [
        ("f32", "add mul maximumf minimumf maxnumf minnumf"),
        ("i8", "add mul and or xor maxsi minsi maxui minui"),
    ],
)
def test_products_and_reductions(element, kinds):
    outer = "vector.outerproduct %x, %y, %a {} : vector<3xE>, vector<4xE>"
    lines = [
        MATMUL,
        masked("%m324", MATMUL),
        contract(["k, n", "m, k", "m, n"], "%b, %a, %c", "vector<4x2xE>, vector<3x4xE>", "3x2"),
        ("vector.outerproduct %x, %y : vector<3xE>, vector<4xE>", "3x4"),
        ("vector.outerproduct %y, %p, %y : vector<4xE>, E", "4"),
        masked("%m34", (outer.format(""), "3x4")),
        masked("%m4", ("vector.reduction <add>, %y, %p : vector<4xE> into E", "")),
    ]
    lines += [("vector.fma %a, %a, %v3 : vector<3x4xE>", "3x4")] * (element == "f32")
    for kind in kinds.split():
        multi = f"vector.multi_reduction <{kind}>, %a, "
        lines += [
            (f"vector.reduction <{kind}>, %y : vector<4xE> into E", ""),
            (multi + "%x [1] : vector<3x4xE> to vector<3xE>", "3"),
            (multi + "%y [0] : vector<3x4xE> to vector<4xE>", "4"),
            (multi + "%p [0, 1] : vector<3x4xE> to E", ""),
            masked("%m34", (multi + "%x [1] : vector<3x4xE> to vector<3xE>", "3")),
            (outer.format(f"{{kind = #vector.kind<{kind}>}}"), "3x4"),
        ]
    assert_runs_alike(program(lines, element), *INPUTS[:3], data=("mixed", "negative"))


def test_a_loop_carries_a_vector_and_leaves_its_initial_tensor_alone():
    text = """
    func.func @main(%t: tensor<4x5xf32>) -> (tensor<4x5xf32>, tensor<4x5xf32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %p = ub.poison : f32
      %zero = arith.constant dense<0.0> : vector<5xf32>
      %r:2 = scf.for %i = %c0 to %c4 step %c1 iter_args(%out = %t, %last = %zero)
          -> (tensor<4x5xf32>, vector<5xf32>) {
        %row = vector.transfer_read %out[%i, %c0], %p : tensor<4x5xf32>, vector<5xf32>
        %next = vector.transfer_write %last, %out[%i, %c0] : vector<5xf32>, tensor<4x5xf32>
        scf.yield %next, %row : tensor<4x5xf32>, vector<5xf32>
      }
      return %r#0, %t : tensor<4x5xf32>, tensor<4x5xf32>
    }"""
    shifted, same = run_function(functions_of(padopt.parse(text))["main",], DATA)
    assert (shifted == np.vstack([np.zeros(5), DATA[:3]])).all()
    assert (same == np.arange(20).reshape(4, 5)).all()


def test_an_fma_rounds_once():
    near = np.full((4, 5), 1 + 2.0**-12)
    lines = [
        ("arith.mulf %y, %y : vector<4xE>", "4"),
        ("arith.negf %v0 : vector<4xE>", "4"),
        ("vector.fma %y, %y, %v1 : vector<4xE>", "4"),
    ]
    assert (run(lines, near, 0, 0)[2] == 2.0**-24).all()


CLAIMED = "{in_bounds = [false, true]}"
GATHER = (
    "vector.gather %t[%i, %j] [%step], %m4, %y"
    " : tensor<?x?xE>, vector<4xindex>, vector<4xi1>, vector<4xE> into vector<4xE>"
)


@pytest.mark.parametrize(
    ("line", "fine", "wrong"),
    [
        (read("%i, %j", "3x4", CLAIMED), (3, 1), (0, 2)),
        (write("%a", "%i, %j", "3x4", CLAIMED), (3, 1), (0, 2)),
        (read("%i, %j", "3x4", mapped("d1, d0", "false, true")), (0, 4), (1, 0)),
        (read("%i, %j", "4"), (3, 9), (4, 0)),  # A dim that the vector lacks is never checked.
        (read("%i, %j", "3x4"), (9, 9), (0, -1)),
        (write("%a", "%i, %j", "3x4"), (9, 9), (-1, 0)),
        (read("%i, %c3", "4", ", %m4 {in_bounds = [true]}"), (0, 2), (0, 3)),
        (masked("%m4", write("%y", "%i, %c3", "4", "{in_bounds = [true]}")), (0, 2), (0, 3)),
        (("vector.extract %a[%i, %j] : E from vector<3x4xE>", ""), (2, 3), (3, 0)),
        (("vector.insert %p, %a[%i, %j] : E into vector<3x4xE>", "3x4"), (2, 3), (0, -2)),
        ((GATHER, "4"), (0, 2), (0, 3)),
    ],
)
def test_only_lanes_that_touch_memory_out_of_bounds_trap(line, fine, wrong):
    text = program([line])
    function = functions_of(padopt.parse(text))["main",]
    run_function(function, DATA, *fine)
    with pytest.raises(Trap, match="out of bounds"):
        run_function(function, DATA, *wrong)


def test_poison_padding_matters_only_where_it_reaches_a_result():
    total = "vector.reduction <add>, %y : vector<4xE> into E", ""
    text = program([masked("%m4", total)]).replace("arith.constant 7.0", "ub.poison")
    function = functions_of(padopt.parse(text))["main",]
    assert run_function(function, np.ones((2, 3)), 0, 3) == [3]
    with pytest.raises(Trap, match="poison"):
        run_function(function, np.ones((2, 3)), 0, 4)


def test_a_scalable_vector_does_not_run():
    text = program([read("%i, %j", "4")]).replace(
        "%three =", "%s = vector.step : vector<[4]xindex>\n%three ="
    )
    with pytest.raises(Unsupported, match="is not known"):
        run_function(functions_of(padopt.parse(text))["main",], DATA, 0, 0)


LOADS = """
!m = memref<3x6xf32>
func.func @main(%t: tensor<3x6xf32>, %i: index, %j: index) -> tensor<3x6xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %m = memref.alloc() : !m
  bufferization.materialize_in_destination %t in writable %m : (tensor<3x6xf32>, !m) -> ()
  %mask = vector.create_mask %j : vector<4xi1>
  %a = vector.load %m[%i, %j] : !m, vector<4xf32>
  %b = vector.maskedload %m[%c0, %c4], %mask, %a
      : !m, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.store %b, %m[%c0, %c0] : !m, vector<4xf32>
  vector.maskedstore %m[%i, %c4], %mask, %a : !m, vector<4xi1>, vector<4xf32>
  %turned = memref.transpose %m (i, j) -> (j, i) : !m to memref<6x3xf32, strided<[1, 6]>>
  %e = memref.load %turned[%c4, %i] : memref<6x3xf32, strided<[1, 6]>>
  memref.store %e, %turned[%i, %j] : memref<6x3xf32, strided<[1, 6]>>
  %r = bufferization.to_tensor %m restrict : !m to tensor<3x6xf32>
  return %r : tensor<3x6xf32>
}"""


@llvm.needs_llvm
def test_loads_and_stores_of_adjacent_elements():
    assert_runs_alike(LOADS, ((3, 6), 1, 2), ((3, 6), 2, 0), data="mixed")


@pytest.mark.parametrize("column", [3, -1])
def test_a_load_that_leaves_its_row_is_not_judged(column):
    with pytest.raises(Unsupported, match="outside the shape"):
        run_function(functions_of(padopt.parse(LOADS))["main",], np.ones((3, 6)), 1, column)
