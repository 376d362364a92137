"""Relates the indices of a tensor to those of its copy with padding inside a merged dim.

Two heads of 12 that grow to 16 put element `12 * h + d` at `16 * h + d`. Both indices are written
in the same *digits*, here `h` and `d`, so that the solver sees no division. Layouts are guessed
here, and nothing is trusted: `refinement` and `reductions` check each guess.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from padopt.checking.proof import integers
from padopt.checking.proof.execution import Counter
from padopt.checking.proof.integers import both, conjuncts, floordiv, in_range, negation
from padopt.checking.proof.sizes import without_carries
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tensors import substitute, unfolded
from padopt.checking.proof.terms import (
    ONE,
    ZERO,
    Monomial,
    Term,
    from_polynomial,
    polynomial,
    subterms,
)

_MOST_FACTORS = 3
_MOST_MASKED_TENSORS = 40


class Factor(NamedTuple):
    """An inner part of a merged dim, with its size before and after padding."""

    old: Term
    new: Term


Layout = tuple[Factor, ...]
"""The inner factors of one dim, outermost first. Without any, the padding is at the dim's end."""


def indices(layout: Layout, digits: Sequence[Term]) -> tuple[Term, Term]:
    """The old and the new index with these digits, of which there is one more than factors."""
    old, new = ([ONE, *[factor[side] for factor in layout]] for side in (0, 1))
    return integers.linearized(digits, old), integers.linearized(digits, new)


def are_digits(digits: Sequence[Term], factors: Sequence[Term], size: Term) -> Term:
    """The condition that the digits are those of an index below `size`, for these inner factors."""
    inner = integers.inside(digits[1:], factors)
    count = size
    for factor in factors:
        if (quotient := floordiv(count, factor)) * factor is not count:
            return both(inner, in_range(integers.linearized(digits, [ONE, *factors]), size))
        count = quotient
    return both(inner, in_range(digits[0], count))


def counted_in_digits(
    solver: Solver, guard: Term, counter: Counter, digits: Sequence[Term], factors: Sequence[Term]
) -> tuple[Term, dict[Term, Term]] | None:
    """Restates the iterations in which `guard` holds in the digits of one of their counters.

    Gives the new guard and the counter's value. The iterations and their order stay the same.
    """
    own_range = in_range(counter.name, counter.trips)
    are_positive = integers.all_of(integers.less(0, factor) for factor in factors)
    if not solver.proves(guard, both(own_range, are_positive)):
        return None
    value = {counter.name: integers.linearized(digits, [ONE, *factors])}
    rest = integers.all_of(x for x in conjuncts(guard) if x not in conjuncts(own_range))
    ranges = are_digits(digits, factors, counter.trips)
    return both(ranges, without_carries(solver, substitute(rest, value), ranges)), value


class Guesses:
    """Guesses layouts, and remembers their factors, since a network has only a few."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._seen: dict[Factor, None] = {}

    def of_elements(
        self, old: Sequence[Term], new: Sequence[Term], known: Term, wanted: Sequence[Layout] | None
    ) -> tuple[tuple[Layout, ...], list[list[Term]]] | None:
        """For each dim, a layout in which the indices have the same digits, and those digits.

        With `wanted`, the digits of the old indices in those layouts.
        """
        if wanted is not None:
            pairs = zip(old, wanted, strict=True)
            return tuple(wanted), [self._digits(index, layout, known) for index, layout in pairs]
        found = []
        for a, b in zip(old, new, strict=True):
            if (layout := self._layout(a, b, known, _MOST_FACTORS)) is None:
                return None
            found.append(layout)
        return self.of_elements(old, new, known, found)

    def _digits(self, index: Term, layout: Layout, known: Term) -> list[Term]:
        if not layout:
            return [index]
        outer = without_carries(self._solver, floordiv(index, layout[-1].old), known)
        return [*self._digits(outer, layout[:-1], known), index - outer * layout[-1].old]

    def _layout(self, old: Term, new: Term, known: Term, depth: int) -> Layout | None:
        is_same = integers.equal(old, new)
        strides = _strides(old, new)
        if not strides and self._solver.proves(known, is_same):
            return ()
        for factor in dict.fromkeys([*strides, *self._seen, *_offsets(old, new)] if depth else []):
            outer, inner = self._digits(old, (factor,), known)
            new_outer = floordiv(new - inner, factor.new)
            if new_outer * factor.new + inner is new:
                layout = self._layout(outer, new_outer, known, depth - 1)
            else:
                fits = self._solver.proves(known, integers.equal(outer * factor.new + inner, new))
                layout = () if fits else None
            if layout is not None:
                self._seen[factor] = None
                return (*layout, factor)
        return () if self._solver.proves(known, is_same) else None


def _by_variable_part(index: Term) -> dict[Monomial, Term]:
    """The coefficient of each product of the factors that vary within a call."""
    found: dict[Monomial, Term] = {}
    for monomial, coefficient in polynomial(index).items():
        varying = tuple(factor for factor in monomial if factor.free)
        fixed = tuple(factor for factor in monomial if not factor.free)
        found[varying] = found.get(varying, ZERO) + from_polynomial({fixed: coefficient})
    return found


def _strides(old: Term, new: Term) -> list[Factor]:
    """The factors that show in how far the two indices move with the same variable."""
    before, after, found = _by_variable_part(old), _by_variable_part(new), []
    for part in filter(None, before | after):
        a, b = before.get(part, ZERO), after.get(part, ZERO)
        if a is not b and len(part) == 1 and part[0].kind == "floordiv":
            # The quotient by n is taken out n times, and put back with the new stride.
            divisor = part[0].args[1]
            found.append(Factor(divisor, divisor + b - a))
        if a is not b:
            found.append(Factor(a, b))
    return [x for x in found if _is_plausible(x)]


def _offsets(old: Term, new: Term) -> list[Factor]:
    """The factor that shows in where two slices start, as the second half of a rotation does."""
    factor = Factor(*[_by_variable_part(index).get((), ZERO) for index in (old, new)])
    return [factor] if _is_plausible(factor) else []


def _is_plausible(factor: Factor) -> bool:
    is_growth = integers.less(*factor) is not integers.FALSE
    return is_growth and all(x.kind != "number" or x.payload > 0 for x in factor)


def masked_layouts(update: Term, counter: Term) -> Iterator[Layout]:
    """Guesses the layout of a reduction's dim from the masks and pads that its step reads.

    They test `counter mod 16 < 12`, or the same of a quotient of the counter.
    """
    tests: dict[Term, None] = {}
    bodies = [update]
    for body in bodies:
        for term in subterms(body):
            if counter not in term.free:
                continue
            if term.kind == "not_negative":
                tests |= dict.fromkeys([term, negation(term)])
            elif term.kind == "element" and len(bodies) < _MOST_MASKED_TENSORS:
                bodies += {unfolded(term)} - set(bodies)
    yield from _layouts_tested(list(tests), counter, _MOST_FACTORS)


def _layouts_tested(tests: Sequence[Term], index: Term, depth: int) -> Iterator[Layout]:
    factors: dict[Factor, None] = {}
    for test in tests:
        for part in subterms(test):
            if part.kind == "floordiv" and not (divisor := part.args[1]).free:
                real = test.args[0] + integers.mod(index, divisor) + 1
                if not real.free and _is_plausible(Factor(real, divisor)):
                    factors[Factor(real, divisor)] = None
    for factor in factors if depth else ():
        for outer in _layouts_tested(tests, floordiv(index, factor.new), depth - 1):
            yield (*outer, factor)
        yield (factor,)
