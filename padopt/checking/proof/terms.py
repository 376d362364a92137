"""Symbolic terms. Equal terms are one object, and integer ones are kept as polynomials.

A term is an integer or a condition (see `integers`), or the value of a scalar (see `elements`).
"""

from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from threading import Event, Lock
from typing import Any

Monomial = tuple["Term", ...]
Polynomial = dict[Monomial, int]
"""The coefficient of each product of factors. The empty product stands for the constant."""


class Term:
    """A node of a term. Only `make` creates one."""

    __slots__ = ("args", "free", "height", "kind", "payload", "serial")

    def __init__(self, kind: str, payload: Any, args: tuple["Term", ...], serial: int) -> None:
        self.kind, self.payload, self.args = kind, payload, args
        self.serial = serial
        """The order of creation. Operands are sorted by it, so that verdicts are repeatable."""
        self.free: frozenset[Term] = frozenset().union(*[arg.free for arg in args])
        """The variables that the term depends on."""
        self.height: int = max([arg.height for arg in args], default=0)
        """The highest level of a bound variable in the term; see `tensors`."""

    def __add__(self, other: "Term | int") -> "Term":
        return total([self, as_term(other)])

    def __sub__(self, other: "Term | int") -> "Term":
        return total([self, -as_term(other)])

    def __neg__(self) -> "Term":
        return self * -1

    def __mul__(self, other: "Term | int") -> "Term":
        result: Polynomial = {}
        for left, a in polynomial(self).items():
            for right, b in polynomial(as_term(other)).items():
                monomial = tuple(in_order(left + right))
                result[monomial] = result.get(monomial, 0) + a * b
        return from_polynomial(result)

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value; compare it with `is`")

    def __repr__(self) -> str:
        parts = [*([] if self.payload is None else [self.payload]), *self.args]
        return f"{self.kind}({', '.join(map(str, parts))})"


_TERMS: dict[Hashable, Term] = {}
_IN_USE = Lock()
_CANCELLED = Event()


def make(kind: str, payload: Hashable = None, args: Iterable[Term] = ()) -> Term:
    """Returns the interned term with these parts, without simplifying it."""
    if _CANCELLED.is_set():
        raise CancelledError
    key = (kind, payload, tuple(args))
    if (term := _TERMS.get(key)) is None:
        term = _TERMS[key] = Term(*key, serial=len(_TERMS))
    return term


@contextmanager
def term_scope() -> Iterator[None]:
    """Forgets the terms that are made inside, so that one proof has no bearing on the next."""
    with _IN_USE:
        count = len(_TERMS)
        try:
            yield
        finally:
            while len(_TERMS) > count:
                _TERMS.popitem()


@contextmanager
def no_new_terms() -> Iterator[None]:
    """Ends the thread that is working on terms: every long computation keeps making them."""
    _CANCELLED.set()
    try:
        yield
    finally:
        _CANCELLED.clear()


def in_order(terms: Iterable[Term]) -> list[Term]:
    return sorted(terms, key=lambda term: term.serial)


def subterms(root: Term) -> Iterator[Term]:
    """Yields each distinct term in `root`, parents first."""
    seen, stack = set(), [root]
    while stack:
        if (term := stack.pop()) not in seen:
            seen.add(term)
            yield term
            stack += reversed(term.args)


def variable(*name: Hashable, kind: str = "variable", level: int = 0) -> Term:
    """An integer variable or, if `kind` is "state", a name for what a loop carries."""
    term = make(kind, (level, *name))
    term.free, term.height = frozenset([term]), level
    return term


def parameter(*name: Hashable) -> Term:
    """An integer that is fixed for a whole call: an argument, or a size of one."""
    return make("parameter", name)


def is_size(term: Term) -> bool:
    """Whether a term is the parameter for a dim of an argument."""
    return term.kind == "parameter" and len(term.payload) == 2


def number(value: int) -> Term:
    return make("number", int(value))


def as_term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else number(value)


ZERO, ONE = number(0), number(1)


def polynomial(term: Term) -> Polynomial:
    if term.kind == "number":
        return {(): term.payload} if term.payload else {}
    if term.kind == "sum":
        return dict(zip([part.args for part in term.args], term.payload, strict=True))
    return {term.args if term.kind == "product" else (term,): 1}


def from_polynomial(terms: Polynomial) -> Term:
    terms = {monomial: factor for monomial, factor in terms.items() if factor}
    if terms.keys() <= {()}:
        return number(terms.get((), 0))
    if list(terms.values()) == [1] and len(only := next(iter(terms))) == 1:
        return only[0]
    products = in_order(make("product", None, monomial) for monomial in terms)
    return make("sum", tuple(terms[part.args] for part in products), products)


def total(terms: Iterable[Term]) -> Term:
    result: Polynomial = {}
    for term in terms:
        for monomial, factor in polynomial(term).items():
            result[monomial] = result.get(monomial, 0) + factor
    return from_polynomial(result)


def product(terms: Iterable[Term]) -> Term:
    result = ONE
    for term in terms:
        result = term if result is ONE else result * term
    return result


def linear_in(term: Term, unknown: Term) -> tuple[Term, Term] | None:
    """The `a` and `b` of `a * unknown + b`, if the term has that form and `a` is not 0."""
    slope: Polynomial = {}
    rest: Polynomial = {}
    for monomial, factor in polynomial(term).items():
        others = tuple(part for part in monomial if part is not unknown)
        if len(monomial) - len(others) > 1 or any(unknown in part.free for part in others):
            return None
        (rest if others == monomial else slope)[others] = factor
    return (from_polynomial(slope), from_polynomial(rest)) if slope else None
