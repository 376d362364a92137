"""Finds upper bounds in terms of chosen atoms, by replacing each other variable with a bound."""

from collections.abc import Callable
from math import gcd

from padopt.affine import constant
from padopt.analysis.bounds import polynomials as poly
from padopt.analysis.bounds.polynomials import Polynomial
from padopt.analysis.bounds.terms import Expansion, Relation, Term
from padopt.ir import Formula

MAX_STEPS = 100
MAX_ALTERNATIVES = 8

Estimate = list[list[Polynomial]]
"""An upper bound: the max, over the groups, of each group's min."""


class Substitution:
    def __init__(self, expansion: Expansion, is_nonnegative: Callable[[Formula], bool]) -> None:
        self._expansion = expansion
        self._is_nonnegative = is_nonnegative
        self._steps_left = MAX_STEPS

    def upper(self, value: Polynomial) -> Estimate | None:
        """An upper bound on the value that uses only the chosen atoms; None if none is found."""
        unwanted = self._unwanted(value)
        if not unwanted:
            return [[value]]
        self._steps_left -= 1
        # The latest variable goes first, as its bounds may cancel against earlier ones.
        variable = max(unwanted)
        factor, rest = poly.divide(value, {(variable,): 1})
        if self._steps_left < 0 or variable in poly.variables(factor):
            return None
        sign = next((s for s in (1, -1) if self._holds(poly.scale(factor, s))), None)
        if sign is None:
            return None
        best: Estimate | None = None
        for relation in self._expansion.variables[variable].relations:
            if not all(self._holds(condition.value) for condition in relation.given):
                continue
            if relation.kind == "quotient":
                options = self._without_quotient(relation, factor, rest, sign)
            else:
                options = [
                    [poly.add(rest, poly.multiply(factor, limit)) for limit in limits]
                    for limits in _limits(relation, sign)
                ]
            for option in options:
                best = _lesser(best, self._upper_of_all(option))
        return best

    def formula(self, value: Polynomial) -> Formula | None:
        """The polynomial as a formula; None if one of its variables stands for no atom."""
        total = Formula(constant(0))
        for monomial in sorted(value, key=lambda each: (not each, value[each] < 0, each)):
            product = Formula(constant(1))
            for variable in monomial:
                factor = self._variable_formula(variable)
                if factor is None:
                    return None
                product *= factor
            total += product * value[monomial]
        return total

    def _variable_formula(self, variable: int) -> Formula | None:
        if variable in self._expansion.atom_of:
            return Formula.of(self._expansion.atom_of[variable])
        fraction = self._fraction(variable)
        if fraction is None:
            return None
        dividend, divisor = fraction
        amount = poly.as_number(divisor)
        if amount is None and dividend[max(dividend)] < 0:
            sign, rounds_up, dividend = -1, True, poly.scale(dividend, -1)
        else:
            sign, rounds_up = 1, amount is not None and dividend.get((), 0) == amount - 1
            dividend = {m: c for m, c in dividend.items() if m or not rounds_up}
        top, bottom = self.formula(dividend), self.formula(divisor)
        if top is None or bottom is None:
            return None
        return top.ceildiv(bottom) * sign if rounds_up else top // bottom

    def _fraction(self, variable: int) -> list[Polynomial] | None:
        relations = self._expansion.variables[variable].relations
        is_quotient = relations and relations[0].kind == "quotient"
        return [operand.value for operand in relations[0].operands] if is_quotient else None

    def _unwanted(self, value: Polynomial) -> set[int]:
        """The variables of `value` that are neither chosen atoms nor quotients of such."""
        return {
            variable
            for variable in poly.variables(value) - self._expansion.stopped
            if (fraction := self._fraction(variable)) is None or any(map(self._unwanted, fraction))
        }

    def _holds(self, row: Polynomial) -> bool:
        if (known := poly.as_number(row)) is not None:
            return known >= 0
        formula = self.formula(row)
        return formula is not None and self._is_nonnegative(formula)

    def _upper_of_all(self, values: list[Polynomial]) -> Estimate | None:
        groups: Estimate = []
        for value in values:
            estimate = self.upper(value)
            if estimate is None:
                return None
            groups += [group for group in estimate if group not in groups]
        return groups if len(groups) <= MAX_ALTERNATIVES else None

    def _without_quotient(
        self, relation: Relation, factor: Polynomial, rest: Polynomial, sign: int
    ) -> list[list[Polynomial]]:
        """Upper bounds on `factor * quotient + rest`. Each list bounds it by its maximum."""
        dividend, divisor = (operand.value for operand in relation.operands)
        if not self._holds(poly.shift(divisor, -1)):
            return []
        times, remainder = poly.divide(factor, divisor)
        if not remainder and (self._unwanted(divisor) or self._unwanted(rest)):
            # As in a `mod`, the dividend may cancel against the rest.
            rounded = dividend if sign > 0 else poly.shift(poly.subtract(dividend, divisor), 1)
            return [[poly.add(rest, poly.multiply(times, rounded))]]
        if self._unwanted(divisor):
            limit = dividend if sign > 0 else {}
            return [[poly.add(rest, poly.multiply(factor, limit))]] if self._holds(dividend) else []
        estimate = self.upper(poly.scale(dividend, sign))
        if estimate is None:
            return []

        def at(limit: Polynomial) -> Polynomial:
            quotient = self._expansion.quotient(Term(poly.scale(limit, sign)), Term(divisor))
            return poly.add(rest, poly.multiply(factor, quotient.value))

        if len(estimate) == 1:
            return [[at(limit)] for limit in estimate[0]]
        return [[at(group[0]) for group in estimate]]


def _limits(relation: Relation, sign: int) -> list[list[Polynomial]]:
    """The bounds that a relation gives: the max of each list if `sign` is 1, and else the min."""
    kind, operands = relation.kind, [operand.value for operand in relation.operands]
    if kind == "induction":
        return [[_last_iteration(*operands) if sign > 0 else operands[0]]]
    if kind in (("equal", "at-most", "min") if sign > 0 else ("equal", "at-least", "max")):
        return [[operand] for operand in operands]
    return [operands] if kind in ("min", "max", "one-of") else []


def _last_iteration(lower: Polynomial, upper: Polynomial, step: Polynomial) -> Polynomial:
    """A bound on an induction variable: `upper - 1`, or less if the step divides the range."""
    span = poly.subtract(upper, lower)
    common = gcd(*step.values(), *(c for monomial, c in span.items() if monomial)) or 1
    return poly.shift(upper, -1 - (span.get((), 0) - 1) % common)


def _lesser(first: Estimate | None, second: Estimate | None) -> Estimate | None:
    if first is None or second is None:
        return first or second
    if len(first) * len(second) > MAX_ALTERNATIVES:
        return min(first, second, key=len)
    return [
        (left + [limit for limit in right if limit not in left])[:MAX_ALTERNATIVES]
        for left in first
        for right in second
    ]
