"""Decides inequalities between terms, by elimination and case splits on min, max and select."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from padopt.analysis.bounds import polynomials as poly
from padopt.analysis.bounds.elimination import Budget, Contradiction, value_range, with_products
from padopt.analysis.bounds.polynomials import Polynomial
from padopt.analysis.bounds.terms import Relation, Term

MAX_SPLITS = 16
"""The deepest nesting of case splits."""

_OBJECTIVE = (-1,)


class _Case(NamedTuple):
    rows: list[Polynomial]
    terms: Sequence[Term] = ()
    """The terms that are defined only in this case, such as a value that one branch yields."""


class System:
    """The inequalities that hold wherever some terms are all defined, from their producers."""

    def __init__(self, terms: Iterable[Term], rows: Iterable[Polynomial], budget: Budget) -> None:
        self._budget = budget
        self._rows = list(rows)
        self._choices: list[list[_Case]] = []
        self._seen: set[Term] = set()
        self._splits = 0
        self._include(terms)

    def proves(self, goal: Polynomial) -> bool:
        """Whether `goal >= 0` is proven."""
        return self._excludes(poly.shift(poly.scale(goal, -1), -1))

    def maximum(self, objective: Polynomial, reached: float = -inf) -> float:
        """An upper bound on the objective, no less than `reached`.

        It is inf if no bound is found, and -inf if the system has no solution.
        """
        link = poly.subtract(objective, {_OBJECTIVE: 1})
        rows = [link] if reached == -inf else [link, poly.shift({_OBJECTIVE: 1}, -int(reached) - 1)]
        try:
            highest = self._highest(rows)
        except Contradiction:
            return reached
        if not self._can_split():
            return max(highest, reached)
        for case in self._cases():
            reached = case.maximum(objective, reached)
            if reached >= highest:
                return highest
        return reached

    def _highest(self, more: list[Polynomial]) -> float:
        rows = with_products(self._rows + more, self._budget)
        highest = value_range(rows, _OBJECTIVE, self._budget)[1]
        return inf if highest is None else highest

    def _excludes(self, row: Polynomial) -> bool:
        try:
            self._highest([row])
        except Contradiction:
            return True
        return self._can_split() and all(case._excludes(row) for case in self._cases())

    def _can_split(self) -> bool:
        return bool(self._choices) and self._budget.left > 0 and self._splits < MAX_SPLITS

    def _cases(self) -> "Iterator[System]":
        for case in self._choices[0]:
            system = System((), self._rows + case.rows, self._budget)
            system._choices, system._seen = self._choices[1:], set(self._seen)
            system._splits = self._splits + 1
            system._include(case.terms)
            yield system

    def _include(self, terms: Iterable[Term]) -> None:
        """Adds the facts of the terms, breadth first, to split the nearest choices first."""
        pending = deque(terms)
        conditional: list[tuple[Polynomial, Relation, list[Polynomial]]] = []
        while pending:
            term = pending.popleft()
            if term in self._seen:
                continue
            self._seen.add(term)
            pending += term.parts
            for relation in term.relations:
                pending += relation.given
                if relation.kind != "one-of":
                    pending += relation.operands
                if conditions := _conditions(relation):
                    conditional.append((term.value, relation, conditions))
                else:
                    self._state(term.value, relation)
        # Producers have lower variables, and what they say may prove their users' conditions.
        conditional.sort(key=lambda entry: max(poly.variables(entry[0]), default=-1))
        for value, relation, conditions in conditional:
            if self._budget.left > 0 and all(map(self.proves, conditions)):
                self._state(value, relation)

    def _state(self, value: Polynomial, relation: Relation) -> None:
        kind, operands = relation.kind, [operand.value for operand in relation.operands]
        over = [poly.subtract(value, operand) for operand in operands]
        under = [poly.scale(row, -1) for row in over]
        if kind in ("equal", "at-least", "max"):
            self._rows += over
        if kind in ("equal", "at-most", "min"):
            self._rows += under
        if kind in ("min", "max"):
            self._choices.append([_Case([row]) for row in (over if kind == "min" else under)])
        elif kind == "one-of":
            cases = zip(over, under, relation.operands, strict=True)
            self._choices.append([_Case([up, down], (term,)) for up, down, term in cases])
        elif kind == "induction":
            self._rows += (over[0], poly.shift(under[1], -1), poly.shift(operands[2], -1))
        elif kind == "quotient":
            dividend, divisor = operands
            remainder = poly.subtract(dividend, poly.multiply(value, divisor))
            self._rows += (remainder, poly.shift(poly.subtract(divisor, remainder), -1))


def _conditions(relation: Relation) -> list[Polynomial]:
    """The polynomials that must be >= 0 for the relation to hold, without the obvious ones."""
    rows = [term.value for term in relation.given]
    if relation.kind == "quotient":
        rows.append(poly.shift(relation.operands[1].value, -1))
    return [row for row in rows if any(row) or row.get((), 0) < 0]
