"""The prover's obligations are the interpreter's traps: no fewer, and no more.

One that is missing lets a rewrite that traps be proved. One too many is assumed of the original,
and hides the inputs that break it.
"""

import ast
import itertools
import re
import traceback
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import padopt.interpreter
from padopt.checking.proof import elements, integers
from padopt.checking.proof.execution import MEANINGS, Execution
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tables import Constants
from padopt.checking.proof.tensors import Tensor
from padopt.checking.proof.terms import parameter, term_scope
from padopt.interpreter.calling import run_function
from padopt.interpreter.machine import IMPLEMENTATIONS
from padopt.interpreter.traps import Trap
from tests.support.proofs import is_proved, main_of

# %a, %b and %c are indices, and %s and %t tensors of the sizes |%b| and |%c|.
FUNCTION = """
func.func @f(%a: index, %b: index, %c: index, %s: tensor<?xindex>, %t: tensor<?xindex>) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %bad = ub.poison : index
  %is_a = arith.cmpi eq, %a, %one : index
  %maybe = arith.select %is_a, %bad, %one : index
  {}
  return
}}
"""
T, TT = "tensor<?xindex>", "tensor<?x?xindex>"
YIELD = "{ ^bb0(%i: index): tensor.yield %a : index }"


def pack(padding):
    return f"""%d = tensor.empty(%a) : tensor<?x2xindex>
      %r = linalg.pack %s {padding} inner_dims_pos = [0] inner_tiles = [2] into %d
        : {T} -> tensor<?x2xindex>"""


def generic(expr):
    return f"""%r = linalg.generic {{iterator_types = ["parallel"],
      indexing_maps = [affine_map<(i) -> ({expr})>, affine_map<(i) -> (i)>]}}
      ins(%s : {T}) outs(%t : {T}) {{
      ^bb0(%x: index, %y: index): linalg.yield %x : index }} -> {T}"""


def small_division(name):
    return f"""%lowest = arith.constant -128 : i8
      %minus = arith.constant -1 : i8
      %nought = arith.constant 0 : i8
      %is_b = arith.cmpi eq, %b, %one : index
      %x = arith.select %is_a, %lowest, %minus : i8
      %y = arith.select %is_b, %minus, %nought : i8
      %r = arith.{name} %x, %y : i8"""


def loop(body):
    return f"scf.for %i = %a to %b step %one {{ {body} }}"


MAY_TRAP = [
    f"%r = tensor.empty(%a) : {T}",
    f"%r = tensor.empty(%maybe) : {T}",
    f"%r = tensor.splat %b[%a] : {T}",
    f"%r = tensor.generate %a {YIELD} : {T}",
    f"%r = bufferization.alloc_tensor(%a) : {T}",
    f"%r = tensor.dim %s, %a : {T}",
    f"%r = tensor.cast %s : {T} to tensor<2xindex>",
    f"%r = tensor.extract %s[%a] : {T}",
    f"%r = tensor.extract %s[%maybe] : {T}",
    f"%r = tensor.insert %b into %s[%a] : {T}",
    f"%r = tensor.extract_slice %t[%a] [%b] [1] : {T} to {T}",
    f"%r = tensor.extract_slice %t[1] [%b] [%a] : {T} to {T}",
    f"%r = tensor.extract_slice %t[%a] [%b] [2] : {T} to {T}",
    f"%r = tensor.insert_slice %s into %t[1] [%a] [1] : {T} into {T}",
    f"%r = tensor.pad %s low[%a] high[%c] {YIELD} : {T} to {T}",
    f"%r = tensor.pad %s low[0] high[%a] {YIELD} : {T} to tensor<2xindex>",
    f"""%r = tensor.pad %s low[0] high[%c] {{ ^bb0(%i: index):
      %q = arith.divsi %a, %i : index
      tensor.yield %q : index }} : {T} to {T}""",
    f"%r = tensor.concat dim(0) %s, %t : ({T}, {T}) -> tensor<2xindex>",
    f"""%x = tensor.empty(%a, %b) : {TT}
      %y = tensor.empty(%a, %c) : {TT}
      %r = tensor.concat dim(0) %x, %y : ({TT}, {TT}) -> {TT}""",
    f"%r = tensor.expand_shape %t [[0, 1]] output_shape [%a, %b] : {T} into {TT}",
    f"""%shape = tensor.from_elements %a, %b : tensor<2xindex>
      %r = tensor.reshape %t(%shape) : ({T}, tensor<2xindex>) -> {TT}""",
    f"""%shape = tensor.from_elements %maybe, %b : tensor<2xindex>
      %r = tensor.reshape %t(%shape) : ({T}, tensor<2xindex>) -> tensor<1x2xindex>""",
    pack(""),
    pack("padding_value(%c : index)"),
    f"""%size = arith.maxsi %a, %zero : index
      %d = tensor.empty(%b, %size) : {TT}
      %r = linalg.unpack %d inner_dims_pos = [0] inner_tiles = [%a] into %t : {TT} -> {T}""",
    """%x = tensor.empty(%a) : tensor<?xf32>
      %y = tensor.empty(%b) : tensor<?xf32>
      %r = linalg.softmax dimension(0) ins(%x : tensor<?xf32>) outs(%y : tensor<?xf32>)
        -> tensor<?xf32>""",
    generic("i"),
    generic("i * 2 + 1"),
    generic("1 - i"),
    f"%r = arith.addi %s, %t : {T}",
    *(f"%r = arith.{name} %b, %a : index" for name in ("divsi", "remui", "ceildivsi")),
    "%r = index.divu %b, %maybe",
    *map(small_division, ["divsi", "floordivsi", "ceildivsi", "remsi", "divui"]),
    *(
        f"%r = affine.apply affine_map<()[x, y] -> (x {name} y)>()[%b, %a]"
        for name in ("floordiv", "ceildiv", "mod")
    ),
    "%r:2 = affine.delinearize_index %c into (%a, %b) : index, index",
    "scf.for %i = %b to %c step %a {}",
    """%low = arith.constant 125 : i8
      %high = arith.constant 127 : i8
      %two = arith.constant 2 : i8
      %three = arith.constant 3 : i8
      %step = arith.select %is_a, %three, %two : i8
      scf.for %i = %low to %high step %step : i8 {}""",
    "%r = math.ipowi %a, %b : index",
    """%m = memref.alloca() : memref<2xindex>
      memref.dealloc %m : memref<2xindex>""",
    "scf.for %i = %b to %maybe step %one {}",
    "scf.forall (%i, %j) = (0, 0) to (%b, %c) step (1, %a) {}",
    f"""%r = scf.forall (%i) in (%a) shared_outs(%o = %t) -> {T} {{
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %s into %o[%i] [%one] [1] : {T} into {T} }} }}""",
    loop(f"%r = tensor.extract %t[%i] : {T}"),
    f"affine.for %i = %a to %b step 2 {{ %r = tensor.extract %t[%i] : {T} }}",
    f"scf.if %is_a {{ %r = tensor.empty(%b) : {T} }} else {{ %r = tensor.empty(%c) : {T} }}",
    "%x = arith.cmpi eq, %maybe, %b : index\nscf.if %x {}",
    'cf.assert %is_a, "no"',
    """%true = arith.constant true
      %neither = ub.poison : i1
      %x = arith.select %is_a, %neither, %true : i1
      cf.assert %x, "no\"""",
    f"""%r = tensor.generate %b {{ ^bb0(%i: index):
      %x = arith.cmpi eq, %maybe, %i : index
      scf.if %x {{}}
      tensor.yield %i : index }} : {T}""",
    f"""scf.index_switch %a case 1 {{ %r = tensor.empty(%b) : {T}
      scf.yield }} default {{ %r = tensor.empty(%c) : {T} }}""",
    f"%r = bufferization.materialize_in_destination %s in %t : ({T}, {T}) -> {T}",
    """%m = memref.alloc(%c) : memref<?xindex>
      %r = memref.subview %m[%a] [%b] [1]
        : memref<?xindex> to memref<?xindex, strided<[1], offset: ?>>""",
    """%m = memref.alloc(%a) : memref<?xindex>
      %r = bufferization.to_tensor %m : memref<?xindex> to tensor<?xindex>""",
]
POINTS = list(itertools.product(range(-1, 3), range(-1, 3), range(-1, 4)))

_CHECKS = re.compile(
    r"Trap|FailedAssertion|_?require_(?!fixed_vectors)\w+|defined_data|_positive|loop_range"
)
# The functions of the interpreter whose checks no case can make fail.
REFUSED_BY_THE_PROVER = "the prover refuses such a program; see test_op_assumptions.py"
NEVER_FAILS = {
    "_unreachable": "the prover refuses the op",
    "_convert": "the verifier makes the two types of to_tensor agree",
    "_affine_for": "the verifier makes its step positive",
    **dict.fromkeys(
        ["require_live", "with_storage_rules", "_cast_buffer", "_refuse_overlap"],
        REFUSED_BY_THE_PROVER,
    ),
    "_attention": "the prover refuses the op",
    "_scan": "the prover refuses the op",
    "observe": "a result that is poison is no obligation, but differs from one that is not",
}


@cache
def traps_of(ops):
    """For each point, the lines of the interpreter that led to a trap; none if there was none."""
    function, traps = main_of(FUNCTION.format(ops)), {}
    for a, b, c in POINTS:
        traps[a, b, c] = set()
        try:
            run_function(function, a, b, c, np.ones(abs(b), int), np.ones(abs(c), int))
        except Trap as trap:
            frames = traceback.extract_tb(trap.__traceback__)
            traps[a, b, c] = {(Path(frame.filename), frame.lineno) for frame in frames}
    return traps


@pytest.mark.parametrize("ops", MAY_TRAP, ids=range(len(MAY_TRAP)))
def test_the_obligations_fail_exactly_where_the_interpreter_traps(ops):
    with term_scope():
        solver = Solver(budget=10**9)
        numbers = [parameter(n) for n in range(5)]
        tensors = [Tensor((size,), elements.integer(1)) for size in numbers[3:]]
        run = Execution(solver, Constants())
        run.call(main_of(FUNCTION.format(ops)), [*map(elements.integer, numbers[:3]), *tensors])
        is_defined = integers.all_of(obligation.formula for obligation in run.obligations)
        for (a, b, c), lines in traps_of(ops).items():
            values = zip(numbers, [a, b, c, abs(b), abs(c)], strict=True)
            point = integers.all_of(integers.equal(name, value) for name, value in values)
            assert solver.proves(point, is_defined) == (not lines), (a, b, c)


@pytest.mark.parametrize("ops", MAY_TRAP, ids=range(len(MAY_TRAP)))
def test_an_op_that_may_trap_can_be_dropped_but_not_added(ops):
    assert any(traps_of(ops).values())
    assert not is_proved(FUNCTION.format(""), FUNCTION.format(ops))
    is_dropped = is_proved(FUNCTION.format(ops), FUNCTION.format(""))
    if "cf.assert" in ops and "%neither" not in ops:
        assert not is_dropped  # An assertion that fails is not undefined behaviour, and must stay.
    else:
        assert is_dropped or all(traps_of(ops).values())


def checks_of_the_interpreter():
    """The file, the line and the outermost function of each call that may raise a Trap."""
    for path in sorted(Path(padopt.interpreter.__file__).parent.rglob("*.py")):
        if path.parent.name == "vectors":
            continue  # The prover refuses every op on a vector.
        for outer in ast.parse(path.read_text()).body:
            for call in (node for node in ast.walk(outer) if isinstance(node, ast.Call)):
                if _CHECKS.fullmatch(getattr(call.func, "id", getattr(call.func, "attr", ""))):
                    yield path, call.lineno, getattr(outer, "name", "")


def test_the_cases_make_every_check_of_the_interpreter_fail():
    reached = {line for ops in MAY_TRAP for lines in traps_of(ops).values() for line in lines}
    missed = [
        f"{path.name}:{line} in {name}"
        for path, line, name in checks_of_the_interpreter()
        if (path, line) not in reached and name not in NEVER_FAILS
    ]
    assert not missed, "teach the prover each new trap, and add a case for it to MAY_TRAP"


def test_the_prover_knows_no_op_that_the_interpreter_does_not():
    assert MEANINGS.keys() <= IMPLEMENTATIONS.keys()
