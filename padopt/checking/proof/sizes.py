"""Simplifies arithmetic on sizes by what the ops that have already run require of them.

An exported network computes its shapes in i64, with selects for the cases that it has ruled out:

    cf.assert %n > 0
    %size = select %n < 0, (%n * 24) / 24, %n        is just %n

An op only runs if the obligations before it held, so they may be used on its result.
"""

from collections.abc import Iterable

from padopt.checking.proof import integers
from padopt.checking.proof.integers import FALSE, TRUE, conjuncts, negation
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tensors import replaced, rewritten
from padopt.checking.proof.terms import ZERO, Term, is_size, polynomial, subterms

_COMPARISONS = ("not_negative", "is_zero")


def is_about_sizes(term: Term) -> bool:
    """Whether an integer or a condition is the same throughout a call, whatever the data."""
    return not term.free and not is_about_data(term)


def is_about_data(term: Term) -> bool:
    return any(part.kind in ("integer_of", "is_defined") for part in subterms(term))


def decided(solver: Solver, value: Term, facts: Term, path: Term) -> Term:
    """Folds the comparisons in a value that follow from `facts`, or are part of the `path`."""
    reached = set(conjuncts(path))

    def decide(term: Term) -> Term:
        if term.kind not in _COMPARISONS:
            return term
        if term.free:
            return TRUE if term in reached else term
        if is_about_data(term):
            return term
        if solver.proves(facts, term):
            return TRUE
        return FALSE if solver.proves(facts, negation(term)) else term

    return rewritten(value, decide)


def without_carries(solver: Solver, term: Term, known: Term) -> Term:
    """Drops each quotient that is 0 where `known` holds.

    Joining two indices and splitting them again leaves one: `(i * n + j) floordiv n` is built as
    `i + j floordiv n`.
    """

    def drop(part: Term) -> Term:
        is_quotient = part.kind == "floordiv" and part.free
        return ZERO if is_quotient and solver.proves(known, integers.in_range(*part.args)) else part

    return rewritten(term, drop)


def is_nonlinear(term: Term) -> bool:
    """Whether a term divides by something other than a number."""
    return any(x.kind == "floordiv" and x.args[1].kind != "number" for x in subterms(term))


def dependent_sizes(facts: Iterable[Term]) -> dict[Term, Term]:
    """Solves the equations among `facts` for as many sizes of arguments as it can."""
    solved: dict[Term, Term] = {}
    for fact in facts:
        if fact.kind == "is_zero" and (found := _solved_for_a_size(replaced(fact.args[0], solved))):
            solved = {size: replaced(value, found) for size, value in solved.items()} | found
    return solved


def _solved_for_a_size(zero: Term) -> dict[Term, Term]:
    """Solves `zero = 0` for one size, as a sum of products of others, if there is such a size."""
    terms = polynomial(zero)
    factors = [factor for monomial in terms for factor in monomial]
    if len(set(factors)) < 2 or not all(map(is_size, factors)):
        return {}
    for size in sorted(factors, key=lambda factor: factor.payload, reverse=True):
        if terms.get((size,)) in (1, -1) and factors.count(size) == 1:
            value = size - zero * terms[size,]
            if all(factor > 0 for factor in polynomial(value).values()):
                return {size: value}
    return {}
