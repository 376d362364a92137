"""Guesses padding values by solving a body backwards: a product of `x + 3` suggests `x = -2`.

A guess is only a candidate, which `AddedIterations` goes on to prove or reject.
"""

import math
from collections.abc import Callable, Iterator

from padopt.ir import Block, Operation, Value, constant_of
from padopt.ir.algebra import Number, Operator

MAX_GUESSES = 4
"""The most guesses to keep for each value of the body."""

Inverse = Callable[[float, float], float]
"""Computes one operand from the wanted result and the other operand, which is a constant."""

_INVERSES: dict[Operator | None, tuple[Inverse, Inverse]] = {
    "add": (lambda wanted, rhs: wanted - rhs, lambda wanted, lhs: wanted - lhs),
    "subtract": (lambda wanted, rhs: wanted + rhs, lambda wanted, lhs: lhs - wanted),
    "multiply": (lambda wanted, rhs: wanted / rhs, lambda wanted, lhs: wanted / lhs),
    "divide": (lambda wanted, rhs: wanted * rhs, lambda wanted, lhs: lhs / wanted),
}


def guess_values(body: Block) -> dict[Value, list[float]]:
    """For each value, numbers that may make a later op neutral or harmless."""
    wanted: dict[Value, list[float]] = {}
    for op in reversed(body.ops[:-1]):
        results = wanted.get(op.results[0], []) if op.results else []
        for position, operand in enumerate(op.operands):
            numbers = [*wanted.get(operand, ()), *_inverted(op, position, results)]
            numbers += _wanted_by(op, position)
            wanted[operand] = list(dict.fromkeys(numbers))[:MAX_GUESSES]
    return wanted


def _wanted_by(op: Operation, position: int) -> list[float]:
    """The values of an operand that make the op harmless or neutral."""
    algebra = op.algebra
    if algebra.operator == "look-up":
        return [0]
    if algebra.integer_division:
        return [1 if position else 0]
    number = algebra.neutral.value_in(op.result.type) if algebra.neutral else math.nan
    return [int(number)] if abs(number) < math.inf else []


def _inverted(op: Operation, position: int, results: list[float]) -> Iterator[float]:
    """The values of one operand for which the op would give these results."""
    operator = op.algebra.operator
    if len(op.operands) == 1:
        yield from (-number if operator == "negate" else number for number in results)
    elif operator in _INVERSES:
        if not isinstance(other := constant_of(op.operands[1 - position]), Number):
            return
        for number in results:
            try:
                guess = _INVERSES[operator][position](number, other.value)
            except ZeroDivisionError:
                continue
            if math.isfinite(guess):
                yield guess
