"""Fourier-Motzkin elimination with integer rounding. A row is a polynomial that is >= 0.

Every derived row follows from the given ones, so stopping early loses precision and nothing else.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement, product
from math import gcd

from padopt.analysis.bounds import polynomials as poly
from padopt.analysis.bounds.polynomials import Monomial, Polynomial
from padopt.memo import memoized

MAX_WORK = 20_000
"""The most rows that one query may handle."""
MAX_NEW_ROWS = 100
_MOST_ROWS_REMEMBERED = 24

_Range = tuple[int | None, int | None]
_Direction = frozenset[tuple[Monomial, int]]
_Rows = dict[_Direction, Polynomial]
"""For each direction, the strongest row."""


class Contradiction(Exception):
    """Raised when no integers satisfy the rows."""


class Budget:
    def __init__(self) -> None:
        self.left = MAX_WORK


def value_range(rows: Sequence[Polynomial], unknown: Monomial, budget: Budget) -> _Range:
    """Closed bounds on one monomial; each of the others counts as an unknown of its own."""
    if len(rows) > _MOST_ROWS_REMEMBERED:
        return _solve(rows, unknown, budget)
    # Each query numbers its own variables, so loop nests of one shape ask the same questions.
    found, work = _solved(tuple([tuple(row.items()) for row in rows]), unknown)
    if work >= budget.left:
        return _solve(rows, unknown, budget)
    budget.left -= work
    if found is None:
        raise Contradiction
    return found


@memoized
def _solved(
    rows: tuple[tuple[tuple[Monomial, int], ...], ...], unknown: Monomial
) -> tuple[_Range | None, int]:
    """The unknown's range, or None for a contradiction, and the work it took on a full budget."""
    budget = Budget()
    try:
        found = _solve(map(dict, rows), unknown, budget)
    except Contradiction:
        found = None
    return found, MAX_WORK - budget.left


def _solve(rows: Iterable[Polynomial], unknown: Monomial, budget: Budget) -> _Range:
    system = _Elimination(rows, unknown)
    table = system.table
    while budget.left > 0 and (chosen := system.cheapest()):
        budget.left -= len(table)
        system.eliminate(chosen, budget)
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


def _insert(table: _Rows, row: Polynomial) -> _Direction | None:
    """Keeps the row if it is the strongest in its direction. Returns the direction if it is new."""
    offset = row.get((), 0)
    direction = [item for item in row.items() if item[0]]
    if not direction:
        if offset < 0:
            raise Contradiction
        return None
    common = gcd(*[coefficient for _, coefficient in direction])
    if common > 1:
        direction = [(monomial, coefficient // common) for monomial, coefficient in direction]
        offset //= common
        row = poly.shift(dict(direction), offset)
    key = frozenset(direction)
    known = table.get(key)
    if known is None or offset < known.get((), 0):
        table[key] = row
    return key if known is None else None


class _Elimination:
    """The rows, indexed by their unknowns, so that a step costs only what it touches."""

    def __init__(self, rows: Iterable[Polynomial], kept: Monomial) -> None:
        self.table: _Rows = {}
        self._kept = kept
        # For each unknown, the size of its coefficient in the rows below it and in those above.
        self._uses: dict[Monomial, tuple[dict[_Direction, int], dict[_Direction, int]]] = {}
        self._costs: dict[Monomial, tuple[int, int, int]] = {}
        self._touched: set[Monomial] = set()
        for row in rows:
            self._add(row)

    def _add(self, row: Polynomial) -> None:
        direction, uses = _insert(self.table, row), self._uses
        if direction is not None:
            for monomial, coefficient in direction:
                if monomial not in uses:
                    uses[monomial] = {}, {}
                uses[monomial][coefficient < 0][direction] = abs(coefficient)
            self._touched.update(row)

    def _remove(self, direction: _Direction) -> Polynomial:
        for monomial, coefficient in direction:
            del self._uses[monomial][coefficient < 0][direction]
        row = self.table.pop(direction)
        self._touched.update(row)
        return row

    def cheapest(self) -> Monomial | None:
        """The unknown to eliminate next: an exact elimination first, then the fewest new rows.

        Of equals, the one that the rows name first is taken.
        """
        costs = self._costs
        for monomial in self._touched.difference([(), self._kept]):
            below, above = self._uses[monomial]
            if below and above:
                low, high, pairs = max(below.values()), max(above.values()), len(below) * len(above)
                costs[monomial] = (low, high, pairs) if low < high else (high, low, pairs)
            elif below or above:
                costs[monomial] = 0, 0, 0
            else:
                costs.pop(monomial, None)
        self._touched.clear()
        if not costs:
            return None
        least = min(costs.values())
        return next(m for row in self.table.values() for m in row if costs.get(m) == least)

    def eliminate(self, unknown: Monomial, budget: Budget) -> None:
        below, above = self._uses[unknown]
        lowers, uppers = list(map(self._remove, [*below])), list(map(self._remove, [*above]))
        pairs = list(product(lowers, uppers))
        budget.left -= len(pairs)
        if len(pairs) > MAX_NEW_ROWS:
            pairs = sorted(pairs, key=lambda pair: len(pair[0]) + len(pair[1]))[:MAX_NEW_ROWS]
        for lower, upper in pairs:
            scaled = lower if upper[unknown] == -1 else poly.scale(lower, -upper[unknown])
            self._add(poly.add(scaled, upper, lower[unknown]))
