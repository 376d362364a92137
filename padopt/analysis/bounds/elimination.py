"""Fourier-Motzkin elimination with integer rounding. A row is a polynomial that is >= 0.

Every derived row follows from the given ones, so stopping early loses precision and nothing else.
"""

from collections.abc import Iterable
from itertools import combinations_with_replacement
from math import gcd

from padopt.analysis.bounds import polynomials as poly
from padopt.analysis.bounds.polynomials import Monomial, Polynomial

MAX_WORK = 20_000
"""Rows that one query may handle."""
MAX_NEW_ROWS = 100

_Rows = dict[frozenset[tuple[Monomial, int]], Polynomial]
"""For each direction, the strongest row."""


class Contradiction(Exception):
    """No integers satisfy the rows."""


class Budget:
    def __init__(self) -> None:
        self.left = MAX_WORK


def value_range(
    rows: Iterable[Polynomial], unknown: Monomial, budget: Budget
) -> tuple[int | None, int | None]:
    """Closed bounds on one monomial; each of the others counts as an unknown of its own."""
    table: _Rows = {}
    for row in rows:
        _insert(table, row)
    while budget.left > 0 and (chosen := _cheapest(table, unknown)):
        budget.left -= len(table)
        table = _eliminate(table, chosen, budget)
    below, above = (table.get(frozenset([(unknown, sign)])) for sign in (1, -1))
    lowest = None if below is None else -below.get((), 0)
    highest = None if above is None else above.get((), 0)
    if lowest is not None and highest is not None and lowest > highest:
        raise Contradiction
    return lowest, highest


def with_products(rows: list[Polynomial], budget: Budget) -> list[Polynomial]:
    """Add the products of two rows that say something about the nonlinear monomials present."""
    nonlinear = {monomial for row in rows for monomial in row if len(monomial) > 1}
    if not nonlinear:
        return rows
    factors = {(variable,) for monomial in nonlinear for variable in monomial}
    known = nonlinear | factors | {()}
    table: _Rows = {}
    for row in rows:
        if row.keys() <= known:
            _insert(table, row)
    for factor in sorted(factors):
        lowest, highest = value_range(rows, factor, budget)
        if lowest is not None:
            _insert(table, poly.shift({factor: 1}, -lowest))
        if highest is not None:
            _insert(table, poly.shift({factor: -1}, highest))
    products = []
    for first, second in combinations_with_replacement(table.values(), 2):
        budget.left -= 1
        if budget.left <= 0:
            break
        if all(tuple(sorted(a + b)) in known for a in first for b in second):
            products.append(poly.multiply(first, second))
    return rows + products


def _insert(table: _Rows, row: Polynomial) -> None:
    offset = row.get((), 0)
    direction = [item for item in row.items() if item[0]]
    if not direction:
        if offset < 0:
            raise Contradiction
        return
    common = gcd(*[coefficient for _, coefficient in direction])
    if common > 1:
        direction = [(monomial, coefficient // common) for monomial, coefficient in direction]
        offset //= common
        row = poly.shift(dict(direction), offset)
    key = frozenset(direction)
    if key not in table or offset < table[key].get((), 0):
        table[key] = row


def _cheapest(table: _Rows, kept: Monomial) -> Monomial | None:
    """Prefer an unknown whose elimination is exact over the integers, then one that adds least."""
    uses: dict[Monomial, tuple[list[int], list[int]]] = {}
    for row in table.values():
        for monomial, coefficient in row.items():
            if monomial and monomial != kept:
                if monomial not in uses:
                    uses[monomial] = [], []
                uses[monomial][coefficient < 0].append(abs(coefficient))

    def cost(monomial: Monomial) -> tuple[int, int, int]:
        below, above = uses[monomial]
        if not below or not above:
            return 0, 0, 0
        smaller, larger = sorted((max(below), max(above)))
        return smaller, larger, len(below) * len(above)

    return min(uses, key=cost, default=None)


def _eliminate(table: _Rows, unknown: Monomial, budget: Budget) -> _Rows:
    below = [row for row in table.values() if row.get(unknown, 0) > 0]
    above = [row for row in table.values() if row.get(unknown, 0) < 0]
    remaining = {key: row for key, row in table.items() if unknown not in row}
    pairs = [(lower, upper) for lower in below for upper in above]
    budget.left -= len(pairs)
    if len(pairs) > MAX_NEW_ROWS:
        pairs = sorted(pairs, key=lambda pair: len(pair[0]) + len(pair[1]))[:MAX_NEW_ROWS]
    for lower, upper in pairs:
        _insert(remaining, poly.add(poly.scale(lower, -upper[unknown]), upper, lower[unknown]))
    return remaining
