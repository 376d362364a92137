"""Compares two folds, however each is tiled, peeled or padded.

Each side is flattened to the steps that it takes. The two agree if they start alike, if a map from
the new steps to the old ones pairs equal steps and keeps their order, and if every step without a
partner changes nothing. So no law of associativity is needed, unless the order really differs.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple, Protocol

from padopt.checking.proof import integers, laws, layouts, matching
from padopt.checking.proof.elements import carried
from padopt.checking.proof.execution import Counter
from padopt.checking.proof.integers import FALSE, TRUE, any_of, both, negation
from padopt.checking.proof.padding import Padding
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tensors import substitute, unfolded, update_of
from padopt.checking.proof.terms import Term, number

_MOST_PEELED_PARTS = 6


class Elements(Protocol):
    """The part of `Refinement` that the comparisons of folds and loops use."""

    solver: Solver
    padding: Padding
    assumed: set[str]

    def fresh(self, kind: str = "variable") -> Term: ...

    def refines(self, old: Term, new: Term, known: Term) -> bool: ...

    def shows(self, known: Term, claim: Term) -> bool: ...

    def suspect(self, condition: Term) -> None: ...


class _Step(NamedTuple):
    """An update that is made for each value of `counters` for which `guard` holds."""

    counters: tuple[Term, ...]
    guard: Term
    update: Term
    time: tuple[Term, ...]
    """The steps of a fold are taken in the lexicographic order of this."""


class _Pairing(NamedTuple):
    """A guess that some iterations of a new step do the work of iterations of an old one."""

    old: _Step
    new: _Step
    to_old: dict[Term, Term]
    to_new: dict[Term, Term]

    @property
    def holds(self) -> Term:
        """The condition that an iteration of the new step has a partner in the old one."""
        # The padding of a tile may overlap the next tile. Only the next tile gets the partner.
        is_inverse = _undoes(self.to_new, self.to_old)
        return both(self.new.guard, substitute(self.old.guard, self.to_old), is_inverse)

    @property
    def covers(self) -> Term:
        """The condition that an iteration of the old step has a partner in the new one."""
        return both(substitute(self.holds, self.to_new), _undoes(self.to_old, self.to_new))


def _undoes(back: dict[Term, Term], forth: dict[Term, Term]) -> Term:
    """The condition that `back` is the inverse of `forth` at the current counters."""
    return integers.all_equal([substitute(value, forth) for value in back.values()], list(back))


class FoldComparison:
    """The comparison of two elements, of which at least one is a fold."""

    def __init__(self, elements: Elements) -> None:
        self.elements, self.solver = elements, elements.solver
        self.state = elements.fresh("state")
        self.so_far = carried(self.state)
        self._trips: dict[Term, Term] = {}

    def refines(self, old: Term, new: Term, known: Term) -> bool:
        return self._continues(*self._split(old, known, 0), *self._split(new, known, 0), known, 1)

    def _split(self, term: Term, known: Term, part: int) -> tuple[Term, list[_Step]]:
        """Splits a fold into its initial value and its steps. Any other term has no steps."""
        if term.kind != "fold":
            return term, []
        outset = _Step((), TRUE, term, (number(-part),))
        return term.args[1], self._iterations(outset, known)

    def _continues(
        self,
        old_start: Term,
        old: list[_Step],
        new_start: Term,
        new: list[_Step],
        known: Term,
        part: int,
    ) -> bool:
        """Compares two folds that are split into initial values and steps.

        If the initial values differ, the new one may be the result of an earlier part of a peeled
        loop. Its steps are then put in front of the others.
        """
        if self.elements.refines(old_start, new_start, known) and self._agree(old, new, known):
            return True
        if not old or part > _MOST_PEELED_PARTS:
            return False
        if new_start.kind == "if":
            cases = self.solver.cases(known, new_start)
            return all(self._continues(old_start, old, x, new, there, part) for there, x in cases)
        if new_start.kind == "element":
            return self._continues(old_start, old, unfolded(new_start), new, known, part + 1)
        start, earlier = self._split(new_start, known, part)
        return start is not new_start and self._continues(
            old_start, old, start, earlier + new, known, part + 1
        )

    def _iterations(self, step: _Step, known: Term) -> list[_Step]:
        """The steps of the fold that is `step.update`, without its start."""
        counter, fold = self.elements.fresh(), step.update
        self._trips[counter] = fold.args[0]
        guard = both(step.guard, integers.in_range(counter, fold.args[0]))
        update = update_of(fold, counter, self.so_far)
        inner = _Step((*step.counters, counter), guard, update, (*step.time, counter))
        return self._flattened(inner, known)

    def _flattened(self, step: _Step, known: Term) -> list[_Step]:
        """Flattens the loops and branches inside a step into a sequence of guarded steps."""
        update = step.update

        def nth(n: int, part: Term, guard: Term = TRUE) -> _Step:
            return _Step(step.counters, both(step.guard, guard), part, (*step.time, number(n)))

        if update is self.so_far:
            return []
        if update.kind == "if":
            cases = self.solver.cases(both(known, step.guard), update)
            guards = [TRUE] if len(cases) == 1 else [update.args[0], negation(update.args[0])]
            sides = [nth(n, cases[n][1], guard) for n, guard in enumerate(guards)]
            return [inner for side in sides for inner in self._flattened(side, known)]
        if update.kind == "fold" and self.state not in update.args[0].free | update.args[2].free:
            start = self._flattened(nth(0, update.args[1]), known)
            return start + self._iterations(nth(1, update), known)
        return [step]

    def _agree(self, old: list[_Step], new: list[_Step], known: Term) -> bool:
        for ours, theirs in chain(self._in_digits(old, new, known), [(old, new)]):
            if any(self._check(ours, theirs, x, known) for x in self._guesses(ours, theirs)):
                return True
        return False

    def _in_digits(
        self, old: list[_Step], new: list[_Step], known: Term
    ) -> Iterator[tuple[list[_Step], list[_Step]]]:
        """Yields the same steps with a counter split into digits, where padding lies inside it."""
        if len(old) != 1 or len(new) != 1 or len(old[0].counters) != len(new[0].counters):
            return
        a, b = old[0], new[0]
        for ours, theirs in zip(a.counters, b.counters, strict=True):
            for layout in layouts.masked_layouts(b.update, theirs):
                before = self._split_counter(a, ours, [x.old for x in layout], known)
                after = self._split_counter(b, theirs, [x.new for x in layout], known)
                if before and after:
                    yield [before], [after]

    def _split_counter(
        self, step: _Step, counter: Term, factors: Sequence[Term], known: Term
    ) -> _Step | None:
        """Rewrites a step to count in digits, which keeps its iterations and their order."""
        digits = [self.elements.fresh() for _ in range(len(factors) + 1)]
        loop, guard = Counter(counter, self._trips[counter]), both(known, step.guard)
        if (found := layouts.counted_in_digits(self.solver, guard, loop, digits, factors)) is None:
            return None

        def spread(terms: Sequence[Term]) -> tuple[Term, ...]:
            return tuple(x for term in terms for x in (digits if term is counter else [term]))

        guard, value = found
        update = substitute(step.update, value)
        return _Step(spread(step.counters), guard, update, spread(step.time))

    def _guesses(self, old: list[_Step], new: list[_Step]) -> Iterator[list[_Pairing]]:
        by_position = None
        if [len(step.counters) for step in old] == [len(step.counters) for step in new]:
            by_position = [
                _Pairing(a, b, _renaming(a.counters, b.counters), _renaming(b.counters, a.counters))
                for a, b in zip(old, new, strict=True)
            ]
            yield by_position
        by_indices = []
        for a, b in product(old, new):
            found = matching.equations(a.update, b.update, frozenset(a.counters + b.counters))
            to_old = matching.solved(found, a.counters, b.counters)
            by_indices.append(
                _Pairing(a, b, to_old, matching.solved(found, b.counters, a.counters))
            )
        if by_indices != by_position:
            yield by_indices

    def _check(
        self, old: list[_Step], new: list[_Step], pairs: Sequence[_Pairing], known: Term
    ) -> bool:
        for pair in pairs:
            update = substitute(pair.old.update, pair.to_old)
            if not self.elements.refines(update, pair.new.update, both(known, pair.holds)):
                return False
        alone = [(step, [x.holds for x in pairs if x.new is step]) for step in new]
        alone += [(step, [x.covers for x in pairs if x.old is step]) for step in old]
        for step, paired in alone:
            there = both(known, step.guard, negation(any_of(paired)))
            if not self.elements.padding.leaves_unchanged(step.update, self.so_far, there):
                self.elements.suspect(there)
                return False
        return self._is_one_to_one(pairs, known)

    def _is_one_to_one(self, pairs: Sequence[_Pairing], known: Term) -> bool:
        """Whether each step has one partner, in the same order or where the order is free."""
        in_order: list[tuple[Term, Term]] = []
        distinct: list[tuple[Term, Term]] = []
        for first, second in product(pairs, repeat=2):
            others = {counter: self.elements.fresh() for counter in second.new.counters}
            are_paired = both(first.holds, substitute(second.holds, others))
            new_times = first.new.time, [substitute(x, others) for x in second.new.time]
            old_times = (
                [substitute(x, first.to_old) for x in first.old.time],
                [substitute(substitute(x, second.to_old), others) for x in second.old.time],
            )
            for claims, relation in (in_order, _is_before), (distinct, _is_same):
                is_alike = integers.either_case(
                    relation(*new_times), relation(*old_times), negation(relation(*old_times))
                )
                claims.append((both(known, are_paired), is_alike))
        if all(self.solver.proves(*claim) for claim in in_order):
            return True
        names = {self._combiner(pair.old.update) for pair in pairs}
        is_sum = names == {"addf"}
        if not is_sum and not (len(names) == 1 and names <= laws.EXACTLY_ASSOCIATIVE):
            self.elements.suspect(any_of(both(there, negation(x)) for there, x in in_order))
            return False
        if not all(self.elements.shows(*claim) for claim in distinct):
            return False
        if is_sum:
            self.elements.assumed.add(laws.REORDERED_SUM)
        return True

    def _combiner(self, update: Term) -> str | None:
        """The name of the op, if the update is `so_far op term`."""
        if update.kind != "apply" or update.payload.properties:
            return None
        if update.payload.may_give_poison(update.args):
            return None
        orders = update.payload.orders(update.args)
        is_reduction = any(x is self.so_far and self.state not in y.free for x, y in orders)
        return str(update.payload.name) if is_reduction else None


def _renaming(old: Sequence[Term], new: Sequence[Term]) -> dict[Term, Term]:
    return dict(zip(old, new, strict=True))


def _is_before(first: Sequence[Term], second: Sequence[Term]) -> Term:
    # The times of two different steps differ in a number before the shorter one ends.
    result = FALSE
    for a, b in reversed(list(zip(first, second, strict=False))):
        result = any_of([integers.less(a, b), both(integers.equal(a, b), result)])
    return result


def _is_same(first: Sequence[Term], second: Sequence[Term]) -> Term:
    return integers.all_equal(first, second) if len(first) == len(second) else FALSE
