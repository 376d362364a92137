"""Works out what padding holds, and whether a step of a reduction over it changes anything."""

import math
from itertools import product

from padopt.checking.proof import elements, integers, laws
from padopt.checking.proof.elements import POISON, floating, integer, value_of
from padopt.checking.proof.integers import TRUE, both, in_range
from padopt.checking.proof.operators import Operator
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tensors import Tensor, unfolded, update_of, values_of
from padopt.checking.proof.terms import Term, variable

_MOST_VALUES = 6
_DEEPEST_UNFOLDING = 24
_WORK_PER_STEP = 100

Values = list[Term] | None
"""The values that an element can have, none of which depends on an index; None if unknown."""


class Padding:
    """Finds the possible values of elements. `known` is a condition on their indices."""

    def __init__(self, solver: Solver, assumed: set[str], *, is_finite: bool) -> None:
        self.solver, self.assumed, self.is_finite = solver, assumed, is_finite
        self._depth = self._folds = 0
        self._values: dict[tuple[Term, Term], Values] = {}
        self._all_defined: dict[Tensor, bool] = {}

    def leaves_unchanged(self, update: Term, so_far: Term, known: Term) -> bool:
        """Whether a step of a reduction leaves the accumulator, `so_far`, as it is."""
        if update is so_far or self.solver.is_impossible(known):
            return True
        match update.kind:
            case "if":
                cases = self.solver.cases(known, update)
                return all(self.leaves_unchanged(side, so_far, there) for there, side in cases)
            case "select":
                sides = self._sides(update, known)
                return bool(sides) and all(self.leaves_unchanged(x, so_far, known) for x in sides)
            case "fold":
                counter, inside = self._in_fold(update, known)
                step = update_of(update, counter, so_far)
                return self.leaves_unchanged(
                    update.args[1], so_far, known
                ) and self.leaves_unchanged(step, so_far, inside)
            case "apply":
                return any(
                    so_far.free <= running.free
                    and self.leaves_unchanged(running, so_far, known)
                    and self._is_neutral(update.payload, term, known)
                    for running, term in update.payload.orders(update.args)
                )
        return False

    def _is_neutral(self, operator: Operator, term: Term, known: Term) -> bool:
        # No neutral value makes an integer op overflow. `nnan` and `ninf` also test the other side.
        if operator.properties or operator.flags & {"nnan", "ninf", "fast"}:
            return False
        if (values := self.values(term, known)) is None:
            return False
        neutral = laws.neutral_value(operator.name, operator.width)
        rest = [x for x in map(value_of, values) if not laws.is_same_number(neutral, x)]
        but_for_sign = laws.NEUTRAL_BUT_FOR_SIGN.get(operator.name)
        if not all(laws.is_same_number(but_for_sign, value) for value in rest):
            return False
        if rest or "nsz" in operator.flags:
            self.assumed.add(laws.SIGN_OF_ZERO)
        return True

    def without_neutral(self, term: Term, known: Term) -> Term:
        """Simplifies `x op c` to `x`, if `c` is exactly neutral wherever `known` holds."""
        if term.kind != "apply" or not term.payload.is_plain:
            return term
        neutral = laws.neutral_value(term.payload.name, term.payload.width)
        for other, operand in term.payload.orders(term.args) if neutral is not None else []:
            values = self.values(operand, known) or [POISON]
            if all(laws.is_same_number(neutral, value_of(value)) for value in values):
                kept: Term = other
                return kept
        return term

    def values(self, term: Term, known: Term) -> Values:
        if (term, known) not in self._values:
            self.solver.charge(_WORK_PER_STEP)
            found = self._find_values(term, known)
            found = None if found is None else list(dict.fromkeys(found))
            self._values[term, known] = found if found and len(found) <= _MOST_VALUES else None
        return self._values[term, known]

    def _find_values(self, term: Term, known: Term) -> Values:
        match term.kind:
            case "int" if term.args[0].kind == "if":
                cases = self.solver.cases(known, term.args[0])
                return self._union([(there, integer(side)) for there, side in cases])
            case "int" | "float" | "poison" | "argument" if not term.free:
                return [term]
            case "int":
                number = self.solver.only_value(known, term.args[0])
                return None if number is None else [integer(number)]
            case "if":
                return self._union(self.solver.cases(known, term))
            case "select":
                return self._union([(known, side) for side in self._sides(term, known)])
            case "apply":
                return self._results(term.payload, term.args, known)
            case "fold":
                return self._reachable(term, known)
            case "loop":
                return self._first_or_last(term, known)
            case "element" if self._depth < _DEEPEST_UNFOLDING:
                self._depth += 1
                found = self.values(unfolded(term), known)
                self._depth -= 1
                return found
        return None

    def _union(self, cases: list[tuple[Term, Term]]) -> Values:
        found = []
        for known, term in cases:
            if (values := self.values(term, known)) is None:
                return None
            found += values
        return found

    def _sides(self, choice: Term, known: Term) -> list[Term]:
        """The operands that a select may choose, or none if its condition may be poison."""
        condition, then, otherwise = choice.args
        truths = [value_of(value) for value in self.values(condition, known) or [POISON]]
        if None not in truths:
            return [then if truth else otherwise for truth in truths]
        return [then, otherwise] if self.is_defined(condition, known) else []

    def _results(self, operator: Operator, operands: tuple[Term, ...], known: Term) -> Values:
        if operator.is_plain and (absorbed := self._absorbed(operator, operands, known)):
            return absorbed
        columns = []
        for operand in operands:
            if (values := self.values(operand, known)) is None:
                return None
            columns.append(values)
        cancels = operator.is_plain and operator.name in laws.SELF_CANCELLING
        return [
            integer(0)
            if cancels and row[0] is row[1] and elements.is_defined(row[0]) is TRUE
            else operator(*row)
            for row in product(*columns)
        ]

    def _absorbed(self, operator: Operator, operands: tuple[Term, ...], known: Term) -> Values:
        """The values of an op that has an absorbing operand, such as the 0 of `x * 0`."""
        absorbing = laws.ABSORBING.get(operator.name)
        may_be_zero = self.is_finite and operator.name == laws.ZERO_IF_FINITE
        if absorbing is None and not may_be_zero:
            return None
        for other, term in operator.orders(operands):
            numbers = {value_of(value) for value in self.values(term, known) or [POISON]}
            if absorbing is not None and numbers == {absorbing} and self.is_defined(other, known):
                return [integer(absorbing)]
            if may_be_zero and numbers == {0.0} and self._is_finite(other, known):
                self.assumed.add(laws.FINITE_DATA)
                return [floating(0.0), floating(-0.0)]
        return None

    def _is_finite(self, term: Term, known: Term) -> bool:
        if term.kind == "if":
            return all(self._is_finite(x, there) for there, x in self.solver.cases(known, term))
        if term.kind == "argument" and isinstance(term.payload, int):
            return True
        numbers = [value_of(value) for value in self.values(term, known) or [POISON]]
        return all(number is not None and math.isfinite(number) for number in numbers)

    def _reachable(self, fold: Term, known: Term) -> Values:
        """The values that a fold can have after any number of steps."""
        if (starts := self.values(fold.args[1], known)) is None:
            return None
        counter, inside = self._in_fold(fold, known)
        reached = list(starts)
        for value in reached:
            following = self.values(update_of(fold, counter, value), inside)
            if following is None or len(reached) > _MOST_VALUES:
                return None
            reached += [x for x in following if x not in reached]
        return reached

    def _first_or_last(self, loop: Term, known: Term) -> Values:
        """The values of a loop's result: its initial value, or what any iteration may yield."""
        counter, inside = self._in_fold(loop, known)
        ranks = loop.payload[1]
        states = [variable("padding", self._folds, n, kind="state") for n in range(len(ranks))]
        _, start, update = values_of(loop, counter, states)[0]
        indices = loop.args[1 : 1 + start.rank]
        last = Tensor(start.shape, update)
        return self._union([(known, start.at(indices)), (inside, last.at(indices))])

    def _in_fold(self, fold: Term, known: Term) -> tuple[Term, Term]:
        """Makes a counter for a fold or a loop, and adds its range to `known`."""
        self._folds += 1
        counter = variable("padding", self._folds)
        return counter, both(known, in_range(counter, fold.args[0]))

    def is_defined(self, term: Term, known: Term) -> bool:
        """Whether an element cannot be poison."""
        self.solver.charge(_WORK_PER_STEP)
        if elements.is_defined(term) is TRUE:
            return True
        match term.kind:
            case "if":
                return all(self.is_defined(x, there) for there, x in self.solver.cases(known, term))
            case "select":
                return all(self.is_defined(arg, known) for arg in term.args)
            case "apply" if not term.payload.may_give_poison(term.args):
                return all(self.is_defined(arg, known) for arg in term.args)
            case "fold":
                counter, inside = self._in_fold(term, known)
                anything = elements.unknown("so far", counter)
                return self.is_defined(term.args[1], known) and self.is_defined(
                    update_of(term, counter, anything), inside
                )
            case "element" if self._depth < _DEEPEST_UNFOLDING:
                self._depth += 1
                is_defined = self._is_in_defined_tensor(term, known)
                is_defined = is_defined or self.is_defined(unfolded(term), known)
                self._depth -= 1
                return is_defined
        numbers = [value_of(value) for value in self.values(term, known) or [POISON]]
        return None not in numbers

    def _is_in_defined_tensor(self, element: Term, known: Term) -> bool:
        tensor: Tensor = element.payload
        if tensor not in self._all_defined:
            indices = [variable("any", dim) for dim in range(tensor.rank)]
            inside = integers.inside(indices, tensor.shape)
            self._all_defined[tensor] = self.is_defined(tensor.at(indices), inside)
        inside = integers.inside(element.args, tensor.shape)
        return self._all_defined[tensor] and self.solver.proves(known, inside)
