"""Division, comparisons and conditions on symbolic integers, which never overflow.

The constructors simplify as they go: `(4 * k + 3) floordiv 4` is `k`, and a remainder is written as
`a - b * (a floordiv b)`, so that splitting an index and joining it again gives the same term.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from padopt.checking.proof.terms import (
    ZERO,
    Polynomial,
    Term,
    as_term,
    from_polynomial,
    in_order,
    make,
    number,
    polynomial,
    total,
)

TRUE = make("and")
FALSE = make("not", None, [TRUE])


def floordiv(a: Term, b: Term | int) -> Term:
    """The quotient, rounded down. It is arbitrary where `b` is 0, so callers must exclude that."""
    b = as_term(b)
    if b.kind == "number" and b.payload:
        return _by_number(a, b.payload) if b.payload > 0 else _by_number(-a, -b.payload)
    if b is ZERO:
        return ZERO
    # (q * b + r) floordiv b is q + r floordiv b, for any q. Solvers are slow to see that.
    leading, scale = max(polynomial(b).items(), key=lambda item: len(item[0]))
    multiples: Polynomial = {
        tuple((Counter(monomial) - Counter(leading)).elements()): factor // scale
        for monomial, factor in polynomial(a).items()
        if Counter(leading) <= Counter(monomial) and factor % scale == 0
    }
    quotient = from_polynomial(multiples)
    rest = a - quotient * b
    if len(polynomial(rest)) > len(polynomial(a)):
        quotient, rest = ZERO, a
    return quotient if rest is ZERO else quotient + make("floordiv", None, [rest, b])


def _by_number(a: Term, b: int) -> Term:
    terms = polynomial(a)
    whole = {m: factor // b for m, factor in terms.items() if not m or factor % b == 0}
    rest = {m: factor for m, factor in terms.items() if m and factor % b}
    if not rest:
        return from_polynomial(whole)
    common = math.gcd(b, *rest.values())
    rest = {m: factor // common for m, factor in {**rest, (): terms.get((), 0) % b}.items()}
    quotient = make("floordiv", None, [from_polynomial(rest), number(b // common)])
    return from_polynomial(whole) + quotient


def ceildiv(a: Term, b: Term | int) -> Term:
    b = as_term(b)
    if b.kind == "number" and b.payload > 0:
        return floordiv(a + b - 1, b)
    return -floordiv(-a, b)


def mod(a: Term, b: Term | int) -> Term:
    return a - floordiv(a, b) * b


def at_most(a: Term | int, b: Term | int) -> Term:
    return not_negative(as_term(b) - a)


def less(a: Term | int, b: Term | int) -> Term:
    return not_negative(as_term(b) - a - 1)


def not_negative(term: Term) -> Term:
    if term.kind == "number":
        return TRUE if term.payload >= 0 else FALSE
    if (decided := _on_two_numbers(term, "not_negative")) is not None:
        return decided
    terms = polynomial(term)
    common = math.gcd(*[factor for monomial, factor in terms.items() if monomial])
    if common > 1:
        term = from_polynomial({monomial: factor // common for monomial, factor in terms.items()})
    return make("not_negative", None, [term])


def equal(a: Term, b: Term | int) -> Term:
    return is_zero(a - b)


def is_zero(term: Term) -> Term:
    if term.kind == "number":
        return FALSE if term.payload else TRUE
    if (decided := _on_two_numbers(term, "is_zero")) is not None:
        return decided
    first = next(factor for monomial, factor in polynomial(term).items() if monomial)
    return make("is_zero", None, [term if first > 0 else -term])


def _on_two_numbers(term: Term, kind: str) -> Term | None:
    """Simplifies a test of `a * if_else(c, 1, 2) + b`, such as of an i1, to a test of `c`."""
    terms = polynomial(term)
    constant = terms.pop((), 0)
    (monomial, factor), *others = terms.items()
    if others or len(monomial) > 1 or monomial[0].kind != "if":
        return None
    condition, *sides = monomial[0].args
    if any(side.kind != "number" for side in sides):
        return None
    test = is_zero if kind == "is_zero" else not_negative
    return either_case(condition, *[test(side * factor + constant) for side in sides])


def negation(condition: Term) -> Term:
    if condition.kind == "not":
        return condition.args[0]
    if condition.kind == "not_negative":
        return not_negative(-condition.args[0] - 1)
    return make("not", None, [condition])


def conjuncts(condition: Term) -> tuple[Term, ...]:
    return condition.args if condition.kind == "and" else (condition,)


def all_of(conditions: Iterable[Term]) -> Term:
    parts = {part for condition in conditions for part in conjuncts(condition)}
    if any(part.kind == "not" and parts.issuperset(conjuncts(part.args[0])) for part in parts):
        return FALSE
    return parts.pop() if len(parts) == 1 else make("and", None, in_order(parts))


def both(*conditions: Term) -> Term:
    return all_of(conditions)


def any_of(conditions: Iterable[Term]) -> Term:
    return negation(all_of(map(negation, conditions)))


def implies(premise: Term, conclusion: Term) -> Term:
    return negation(both(premise, negation(conclusion)))


def either_case(condition: Term, then: Term, otherwise: Term) -> Term:
    """The condition `then` where `condition` holds, and `otherwise` where it does not."""
    if then is otherwise:
        return then
    if then is TRUE:
        return any_of([condition, otherwise])
    if otherwise is TRUE:
        return implies(condition, then)
    return any_of([both(condition, then), both(negation(condition), otherwise)])


def if_else(condition: Term, then: Term, otherwise: Term) -> Term:
    """Selects one of two integers, or one of two elements, by a condition."""
    if condition is TRUE or then is otherwise:
        return then
    if condition is FALSE:
        return otherwise
    if then.kind == "if" and then.args[2] is otherwise:
        return if_else(both(condition, then.args[0]), then.args[1], otherwise)
    return make("if", None, [condition, then, otherwise])


def minimum(a: Term, b: Term) -> Term:
    a, b = in_order([a, b])
    return if_else(at_most(a, b), a, b)


def maximum(a: Term, b: Term) -> Term:
    a, b = in_order([a, b])
    return if_else(at_most(a, b), b, a)


def in_range(index: Term, size: Term) -> Term:
    return both(not_negative(index), less(index, size))


def inside(indices: Sequence[Term], shape: Sequence[Term]) -> Term:
    return all_of(in_range(index, size) for index, size in zip(indices, shape, strict=True))


def all_equal(first: Sequence[Term], second: Sequence[Term]) -> Term:
    return all_of(equal(a, b) for a, b in zip(first, second, strict=True))


def linearized(indices: Sequence[Term], shape: Sequence[Term]) -> Term:
    """The position of an element in row-major order. The first size plays no part."""
    position = ZERO
    for index, size in zip(indices, shape, strict=True):
        position = total([position * size, index])
    return position


def delinearized(position: Term, shape: Sequence[Term]) -> list[Term]:
    """The indices of the element at a position in row-major order."""
    indices = []
    for size in reversed(shape[1:]):
        indices.append(mod(position, size))
        position = floordiv(position, size)
    return [position, *reversed(indices)] if shape else []
