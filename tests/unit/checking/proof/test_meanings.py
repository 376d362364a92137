"""On concrete sizes and data, the terms of a symbolic run have the interpreter's values."""

import itertools
from random import Random

import numpy as np
import pytest

from padopt.checking.proof import elements
from padopt.checking.proof.execution import Execution
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tables import Constants, Table
from padopt.checking.proof.tensors import Tensor, substitute, unfolded, update_of
from padopt.checking.proof.terms import number, term_scope, variable
from padopt.interpreter.calling import as_elements, parameters, run_function
from padopt.interpreter.traps import Trap
from padopt.ir import TensorType
from tests.support.data import make_arguments
from tests.support.programs import linalg_op, tensor_chain
from tests.support.proofs import main_of
from tests.support.scripts import run_text


def evaluated(term):
    """A term without variables as a constant. Its constructors fold all but loops and names."""
    if term.kind == "element":
        return evaluated(unfolded(term))
    if term.kind == "fold":
        value = evaluated(term.args[1])
        for n in range(term.args[0].payload):
            value = evaluated(update_of(term, number(n), value))
        return value
    if term.kind in ("apply", "select"):
        make = term.payload if term.kind == "apply" else elements.select
        return make(*map(evaluated, term.args))
    return term


def symbolic(data, type_):
    data = as_elements(data, type_)
    if isinstance(type_, TensorType):
        return Tensor.of([number(size) for size in data.shape], lambda at: Table(data)(*at))
    return elements.constant(data.item())


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("generate", "flags"),
    [
        (tensor_chain, ""),
        (linalg_op, ""),
        (linalg_op, "--tile=2,3,2 --pad --hoist-padding=3"),
    ],
)
def test_a_symbolic_run_gives_the_interpreters_elements(generate, flags, seed):
    program = generate(seed)
    function = main_of(run_text(program.text, *flags.split()).text)
    arguments = make_arguments(program.types, program.inputs[0], "mixed")
    with term_scope():
        types = [value.type for value in parameters(function)]
        run = Execution(Solver(budget=10**9), Constants())
        results = run.call(function, list(map(symbolic, arguments, types)))
        for result, expected in zip(results, run_function(function, *arguments), strict=True):
            tensor = result if isinstance(result, Tensor) else Tensor((), result)
            assert tuple(size.payload for size in tensor.shape) == expected.shape
            places = list(np.ndindex(expected.shape))
            for place in Random(seed).sample(places, min(6, len(places))):
                value = elements.value_of(evaluated(tensor.at([number(n) for n in place])))
                assert value == pytest.approx(expected[place], rel=1e-3, nan_ok=True)


BINARY = ["addi", "subi", "muli", "divsi", "remsi", "floordivsi", "ceildivsi"]
BINARY += ["minsi", "maxsi", "minui", "maxui"]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
EXACT = [
    *(f"%r = arith.{name} %a, %b : index" for name in BINARY),
    *(f"%r = arith.{name} %a, %three : index" for name in ("shli", "shrsi", "divsi", "remsi")),
    *(f"%r = arith.{name} %size, %three : index" for name in ("divui", "remui", "ceildivui")),
    *(
        f"%c = arith.cmpi {name}, %a, %b : index\n%r = arith.index_castui %c : i1 to index"
        for name in PREDICATES
    ),
    *(
        f"""%x = arith.cmpi slt, %a, %b : index
        %y = arith.cmpi slt, %a, %three : index
        %c = arith.{name} %x, %y : i1
        %r = arith.index_cast %c : i1 to index"""
        for name in ("andi", "ori", "xori")
    ),
    *(
        f"%r = affine.apply affine_map<()[a, b] -> ({expr})>()[%a, %b]"
        for expr in (
            "(6 * a + 4 * b - 3) floordiv 4",
            "(6 * a - 9 * b + 1) ceildiv 6",
            "(a * b + a) floordiv b",
            "(a * b + a + 1) ceildiv (b + 1)",
            "(2 * a) mod b",
            "(-a) floordiv 2",
        )
    ),
    "%q, %r = affine.delinearize_index %a into (%size, 3) : index, index",
    "%r = affine.linearize_index [%a, %b, %three] by (%size, 4) : index",
]


@pytest.mark.parametrize("ops", EXACT, ids=range(len(EXACT)))
def test_index_arithmetic_is_exact(ops):
    function = main_of(f"""func.func @f(%a: index, %b: index) -> index {{
      %zero = arith.constant 0 : index
      %three = arith.constant 3 : index
      %size = arith.maxsi %a, %zero : index
      {ops}
      return %r : index
    }}""")
    compared = 0
    with term_scope():
        names = [variable("a"), variable("b")]
        run = Execution(Solver(budget=10**9), Constants())
        [result] = run.call(function, [elements.integer(name) for name in names])
        for point in itertools.product(range(-7, 8), range(-4, 5)):
            try:
                [expected] = run_function(function, *point)
            except Trap:
                continue
            found = substitute(result, dict(zip(names, map(number, point), strict=True)))
            assert elements.value_of(found) == expected, point
            compared += 1
    assert compared > 30
