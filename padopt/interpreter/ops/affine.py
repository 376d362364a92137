"""Affine expressions, and the ops of the affine dialect that compute indices."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from padopt.affine import AffineExpr, AffineMap
from padopt.interpreter.machine import Evaluator, Machine, implements, results_of
from padopt.interpreter.ops.attributes import attribute, groups, mixed_values, numbers
from padopt.interpreter.traps import Trap
from padopt.interpreter.values import Array, RuntimeValue, as_array, as_scalar, assembled, either
from padopt.ir import Operation, to_signed

CompiledExpr = Callable[[Sequence[Any]], Any]
"""From dims and then symbols, each an int or an array, to the value of an expression."""

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}


def compile_expr(expr: AffineExpr, num_dims: int) -> CompiledExpr:
    if expr.kind == "constant":
        return lambda inputs: expr.value
    if expr.kind in ("dim", "symbol"):
        return operator.itemgetter(expr.value + num_dims * (expr.kind == "symbol"))
    combine, lhs = _OPERATORS[expr.kind], compile_expr(expr.lhs, num_dims)
    divides = expr.kind not in "+*"
    if expr.rhs.kind == "constant" and (expr.rhs.value > 0 or not divides):
        number = expr.rhs.value
        return lambda inputs: combine(lhs(inputs), number)
    rhs = compile_expr(expr.rhs, num_dims)

    def evaluate(inputs: Sequence[Any]) -> Any:
        right = rhs(inputs)
        if divides and np.any(right <= 0):
            lowest, role = int(np.min(right)), "modulus" if expr.kind == "mod" else "divisor"
            raise Trap(f"has a negative {role}" if lowest else "divides by zero", lowest - 1)
        return combine(lhs(inputs), right)

    return evaluate


def compile_map(map_: AffineMap) -> list[CompiledExpr]:
    return [compile_expr(result, map_.num_dims) for result in map_.results]


def _on_indices(op: Operation, machine: Machine, compute: CompiledExpr) -> Evaluator:
    """Runs `compute`, which gives a list of results, on ints or on lanes."""

    def run(*operands: Any) -> Any:
        if Array not in map(type, operands):
            return results_of(op, [to_signed(int(n), 64) for n in compute(operands)])
        arrays = list(map(as_array, operands))
        poison = reduce(either, [array.poison for array in arrays])
        inputs = np.broadcast_arrays(*[array.data for array in arrays])
        shape = inputs[0].shape
        machine.allocate(shape, passes=4)
        results = [assembled(np.broadcast_to(n, shape), poison) for n in compute(inputs)]
        return results_of(op, list(map(as_scalar, results)))

    return run


@implements("affine.apply", "affine.min", "affine.max", vectorizable=True)
def _apply(op: Operation, machine: Machine) -> Evaluator:
    results = compile_map(attribute(op, "map"))
    of_ints, of_lanes = (min, np.minimum) if op.name == "affine.min" else (max, np.maximum)
    in_general = _on_indices(op, machine, lambda x: [reduce(of_lanes, [f(x) for f in results])])

    def run(*operands: RuntimeValue) -> Any:
        if Array in map(type, operands):
            return in_general(*operands)
        number = of_ints([result(operands) for result in results])
        return number if -(2**63) <= number < 2**63 else to_signed(number, 64)

    return run


def _positive(basis: list[int]) -> list[int]:
    if (lowest := min(basis, default=1)) <= 0:
        raise Trap(f"has {lowest} in its basis", lowest - 1)
    return basis


@implements("affine.delinearize_index")
def _delinearize(op: Operation, machine: Machine) -> Evaluator:
    basis_of = mixed_values(numbers(op, "static_basis"), 1)

    def compute(operands: Sequence[Any]) -> list[Any]:
        basis = _positive(basis_of(operands))
        rest, digits = operands[0], []
        for size in basis[::-1][: len(op.results) - 1]:
            rest, digit = divmod(rest, size)
            digits.append(digit)
        return [rest, *reversed(digits)]

    return _on_indices(op, machine, compute)


@implements("affine.linearize_index")
def _linearize(op: Operation, machine: Machine) -> Evaluator:
    count = groups(op)[0].stop
    basis_of = mixed_values(numbers(op, "static_basis"), count)

    def compute(operands: Sequence[Any]) -> list[Any]:
        basis = basis_of(operands)
        inner = basis[len(basis) - count + 1 :]
        return [sum(operands[n] * math.prod(inner[n:]) for n in range(count))]

    linearize = _on_indices(op, machine, compute)

    def if_disjoint(*operands: RuntimeValue) -> RuntimeValue:
        """`disjoint` promises that the indices fit the basis, though the first may be negative."""
        result = as_array(linearize(*operands))
        digits = [as_array(digit).data for digit in operands[:count]]
        pairs = zip(digits[::-1], basis_of(operands)[::-1], strict=False)
        marks = [digit >= size for digit, size in pairs] + [digit < 0 for digit in digits[1:]]
        return as_scalar(assembled(result.data, reduce(either, marks, result.poison)))

    return if_disjoint if getattr(op, "disjoint", False) else linearize
