"""The symbols of one function's polynomials, and what is known about each."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from padopt.analysis.shapes.polynomial import Poly
from padopt.ir import Extent, Formula
from padopt.ir.sizes import Atom

Range = tuple[float, float]
"""Closed bounds. Each is an integer or an infinity."""

LARGEST = 2**63 - 1
"""The largest i64, with which ONNX spells a slice that runs to the end."""


class Derived(NamedTuple):
    """A symbol that stands for an operation that no polynomial can spell."""

    kind: Literal["min", "max", "floordiv"]
    lhs: Poly
    rhs: Poly
    """A divisor is a positive constant."""


class Symbols:
    """Numbers the symbols in the order in which they are met."""

    def __init__(self) -> None:
        self.meanings: list[Atom | Derived] = []
        self._numbers: dict[Atom | Derived, int] = {}
        self._solved: dict[int, Poly] = {}
        self._ranges: dict[int, Range] = {}

    def symbol(self, meaning: Atom | Derived) -> Poly:
        if meaning not in self._numbers:
            self._numbers[meaning] = len(self.meanings)
            self.meanings.append(meaning)
        return self.normal(Poly.symbol(self._numbers[meaning]))

    def normal(self, poly: Poly) -> Poly:
        """The polynomial without the symbols that have been solved."""
        if self._solved.keys().isdisjoint(poly.symbols):
            return poly
        return poly.replaced(lambda n: self._solved.get(n) or Poly.symbol(n))

    def atoms(self, poly: Poly) -> set[Atom]:
        """The dims and values that the polynomial is computed from."""
        found: set[Atom] = set()
        for meaning in (self.meanings[n] for n in poly.symbols):
            if isinstance(meaning, Derived):
                found |= self.atoms(meaning.lhs) | self.atoms(meaning.rhs)
            else:
                found.add(meaning)
        return found

    def mentions(self, poly: Poly, symbol: int) -> bool:
        """Whether the symbol occurs in the polynomial, or in an operand of one of its symbols."""
        derived = (self.meanings[n] for n in poly.symbols)
        pairs = ((d.lhs, d.rhs) for d in derived if isinstance(d, Derived))
        # An operand may hold a symbol that was solved after the derived one was made.
        operands = (self.normal(each) for pair in pairs for each in pair)
        return symbol in poly.symbols or any(self.mentions(each, symbol) for each in operands)

    def formula(self, poly: Poly, given: Mapping[int, Formula] = {}) -> Formula | None:
        """The polynomial as a formula; None if it has a min or a max that is not `given`."""
        total = Formula.of(0)
        for monomial, coefficient in poly:
            term = Formula.of(1)
            for symbol in monomial:
                if (factor := given.get(symbol) or self._formula_of(symbol, given)) is None:
                    return None
                term = factor if term.constant == 1 else term * factor
            total = term * coefficient if total.constant == 0 else total + term * coefficient
        return total

    def _formula_of(self, symbol: int, given: Mapping[int, Formula]) -> Formula | None:
        meaning = self.meanings[symbol]
        if not isinstance(meaning, Derived):
            return Formula.of(meaning)
        dividend = self.formula(meaning.lhs, given) if meaning.kind == "floordiv" else None
        return dividend and dividend // (meaning.rhs.constant or 1)

    # Ranges

    def range(self, poly: Poly, highest: Mapping[int, int] = {}) -> Range:
        """Bounds on the polynomial, where some symbols are also known to be at most `highest`."""
        low: float = 0
        high: float = 0
        for monomial, coefficient in self.normal(poly):
            ends: Range = coefficient, coefficient
            for symbol in monomial:
                factors = self._range_of(symbol, highest)
                products = [a * b if a and b else 0 for a in ends for b in factors]
                ends = min(products), max(products)
            low, high = low + ends[0], high + ends[1]
        return low, high

    def _range_of(self, symbol: int, highest: Mapping[int, int]) -> Range:
        meaning = self.meanings[symbol]
        own: Range = 0 if isinstance(meaning, Extent) else -math.inf, math.inf
        if isinstance(meaning, Derived):
            (a, b), (c, d) = self.range(meaning.lhs, highest), self.range(meaning.rhs, highest)
            if meaning.kind == "floordiv":
                own = a if math.isinf(a) else a // c, b if math.isinf(b) else b // c
            else:
                own = (min(a, c), min(b, d)) if meaning.kind == "min" else (max(a, c), max(b, d))
        low, high = self._ranges.get(symbol, own)
        return max(low, own[0]), min(high, own[1], highest.get(symbol, math.inf))

    def is_nonnegative(self, poly: Poly) -> bool:
        return self.range(poly)[0] >= 0

    # Operations that may make a symbol

    def minimum(self, lhs: Poly, rhs: Poly) -> Poly:
        if LARGEST in (lhs.constant, rhs.constant):
            return rhs if lhs.constant == LARGEST else lhs
        if self.is_nonnegative(rhs - lhs) or self.is_nonnegative(lhs - rhs):
            return lhs if self.is_nonnegative(rhs - lhs) else rhs
        return self.symbol(Derived("min", lhs, rhs))

    def maximum(self, lhs: Poly, rhs: Poly) -> Poly:
        if self.is_nonnegative(rhs - lhs) or self.is_nonnegative(lhs - rhs):
            return rhs if self.is_nonnegative(rhs - lhs) else lhs
        return self.symbol(Derived("max", lhs, rhs))

    def floordiv(self, dividend: Poly, divisor: Poly) -> Poly | None:
        """The quotient, if the division is exact or by a positive constant."""
        if (exact := dividend.divided_by(divisor)) is not None:
            return exact
        if (number := divisor.constant) is None or number < 1:
            return None
        whole = Poly(
            {m: c // number for m, c in dividend if c // number and (not m or c % number == 0)}
        )
        rest = dividend - whole * number
        return (
            whole
            if rest.constant is not None
            else whole + self.symbol(Derived("floordiv", rest, divisor))
        )

    # Facts

    def solve(self, symbol: int, value: Poly) -> None:
        """Record that the symbol equals a polynomial that does not mention it."""
        low, high = self._range_of(symbol, {})
        self._solved[symbol] = value
        self._solved = {n: self.normal(poly) for n, poly in self._solved.items()}
        for bound, sign in (low, 1), (high, -1):
            if not math.isinf(bound):
                self.narrow((value - int(bound)) * sign)

    def narrow(self, nonnegative: Poly) -> bool:
        """Record that a polynomial is >= 0, if that bounds one symbol. Returns whether it does."""
        monomials = [monomial for monomial, _ in nonnegative if monomial]
        if len(monomials) != 1 or len(monomials[0]) != 1:
            return False
        (symbol,) = monomials[0]
        slope, offset = nonnegative.terms[symbol,], nonnegative.terms.get((), 0)
        low, high = self._range_of(symbol, {})
        if slope > 0:
            self._ranges[symbol] = max(low, -(offset // slope)), high
        else:
            self._ranges[symbol] = low, min(high, offset // -slope)
        return True
