"""Reduces a test input that shows a difference to a small and plain one."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from padopt.checking.sampling.aims import Attempt
from padopt.checking.sampling.input_space import TestInput
from padopt.checking.sampling.trials import Finding, Trials
from padopt.interpreter.traps import OverBudget

_EFFORT = 500_000
_PLAIN = ("mixed", "negative", "positive")


class Difference(NamedTuple):
    """A test input on which two functions differ, and how they do."""

    input: TestInput
    finding: Finding


def shrunk(
    found: Difference, attempt: Callable[[Attempt], Difference | None], trials: Trials
) -> Difference:
    """Returns a difference on smaller numbers and plainer data than `found`, or else `found`."""
    enough = trials.work + _EFFORT
    tried = {found.input}
    pending = _smaller(found.input)
    while trials.work < enough and (candidate := next(pending, None)):
        if candidate.input in tried:
            continue
        tried.add(candidate.input)
        try:
            other = attempt(candidate)
        except OverBudget:
            break
        if other and _weight(other.input) < _weight(found.input):
            found, pending = other, _smaller(other.input)
    return found


def _weight(input_: TestInput) -> tuple[int, int]:
    oddity = sum((kind != "mixed") + (kind not in _PLAIN) for kind in input_.kinds)
    return sum(map(abs, input_.numbers)), oddity


def _smaller(input_: TestInput) -> Iterator[Attempt]:
    for n, number in enumerate(input_.numbers):
        sign = 1 if number > 0 else -1
        steps = [abs(number) >> shift for shift in range(1, number.bit_length())]
        for less in dict.fromkeys([0, 1, 2, *(abs(number) - step for step in steps)]):
            if 0 <= less < abs(number):
                alike = tuple(sign * less if x == number else x for x in input_.numbers)
                yield Attempt(input_._replace(numbers=alike), n, _EFFORT)
                yield Attempt(input_.with_number(n, sign * less), n, _EFFORT)
    yield from (Attempt(input_.with_kind(kind), None, _EFFORT) for kind in _PLAIN)
