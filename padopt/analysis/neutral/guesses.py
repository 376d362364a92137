"""Pulls the numbers that a body's ops want back to its arguments. These are guesses, not proofs."""

import math
from collections.abc import Callable, Iterator

from padopt.analysis.neutral.combiners import NEUTRAL, RIGHT_NEUTRAL
from padopt.analysis.neutral.scalars import DIVISIONS, Number
from padopt.ir import Block, FloatType, Operation, Value, constant_of

MAX_GUESSES = 4
"""For each value of the body."""

Inverse = Callable[[float, float], float]
"""From a wanted result and the constant operand to the other operand."""

_INVERSES: dict[str, tuple[Inverse, Inverse]] = {
    "add": (lambda wanted, rhs: wanted - rhs, lambda wanted, lhs: wanted - lhs),
    "sub": (lambda wanted, rhs: wanted + rhs, lambda wanted, lhs: lhs - wanted),
    "mul": (lambda wanted, rhs: wanted / rhs, lambda wanted, lhs: wanted / lhs),
    "div": (lambda wanted, rhs: wanted * rhs, lambda wanted, lhs: lhs / wanted),
}


def pull_back(body: Block) -> dict[Value, list[float]]:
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
    if op.name == "tensor.extract":
        return [0]
    if op.name.partition(".")[2] in DIVISIONS:
        return [position]
    role = NEUTRAL.get(op.name) or RIGHT_NEUTRAL.get(op.name)
    if role in ("lowest", "highest") and not isinstance(op.result.type, FloatType):
        half = 1 << getattr(op.result.type, "width", 1) >> 1
        return [-half if role == "lowest" else half - 1]
    numbers = {"zero": 0, "one": 1, "all ones": -1}
    return [numbers[role]] if role in numbers else []


def _inverted(op: Operation, position: int, results: list[float]) -> Iterator[float]:
    kind = op.name.partition(".")[2]
    if len(op.operands) == 1:
        yield from (-number if kind == "negf" else number for number in results)
    elif len(op.operands) == 2 and kind[:3] in _INVERSES:
        if not isinstance(other := constant_of(op.operands[1 - position]), Number):
            return
        for number in results:
            try:
                guess = _INVERSES[kind[:3]][position](number, other.value)
            except ZeroDivisionError:
                continue
            if math.isfinite(guess):
                yield guess
