"""The polynomials of `analysis.bounds` as immutable values, with operators."""

import math
from collections.abc import Callable, Iterator

from padopt.analysis.bounds import polynomials
from padopt.analysis.bounds.polynomials import Monomial, Polynomial


class Poly:
    """An integer polynomial over numbered symbols. Equal ones compare and hash equal."""

    __slots__ = ("terms",)

    def __init__(self, terms: Polynomial) -> None:
        self.terms = terms

    @staticmethod
    def of(value: "Poly | int") -> "Poly":
        return value if isinstance(value, Poly) else Poly(polynomials.number(value))

    @staticmethod
    def symbol(number: int) -> "Poly":
        return Poly({(number,): 1})

    @property
    def constant(self) -> int | None:
        return polynomials.as_number(self.terms)

    @property
    def symbols(self) -> set[int]:
        return polynomials.variables(self.terms)

    @property
    def lone_symbol(self) -> int | None:
        """The symbol that the polynomial is, if it is nothing more."""
        symbols = self.symbols
        return next((n for n in symbols if self.terms == {(n,): 1}), None)

    @property
    def known_divisor(self) -> int:
        """The largest number that divides it whatever the symbols are."""
        return math.gcd(*self.terms.values())

    def __iter__(self) -> Iterator[tuple[Monomial, int]]:
        """Each monomial with its coefficient, the constant last."""
        return iter(sorted(self.terms.items(), key=lambda term: (-len(term[0]), term[0])))

    def __add__(self, other: "Poly | int") -> "Poly":
        return Poly(polynomials.add(self.terms, Poly.of(other).terms))

    def __sub__(self, other: "Poly | int") -> "Poly":
        return Poly(polynomials.subtract(self.terms, Poly.of(other).terms))

    def __mul__(self, other: "Poly | int") -> "Poly":
        return Poly(polynomials.multiply(self.terms, Poly.of(other).terms))

    def __neg__(self) -> "Poly":
        return self * -1

    def divided_by(self, divisor: "Poly") -> "Poly | None":
        """The quotient, if the division is exact."""
        if not divisor.terms:
            return None
        quotient, rest = polynomials.divide(self.terms, divisor.terms)
        return None if rest else Poly(quotient)

    def replaced(self, symbol: Callable[[int], "Poly"]) -> "Poly":
        """The polynomial with another one in place of each symbol."""
        total = Poly.of(0)
        for monomial, coefficient in self.terms.items():
            total += math.prod(map(symbol, monomial), start=Poly.of(coefficient))
        return total

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __repr__(self) -> str:
        return f"Poly({self.terms})"
