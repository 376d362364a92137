"""Moves a test input on which a function traps to a nearby one on which it does not.

No shape rule is needed: each trap says how far off a number was, and a move is kept if the run
then gets further. Moves that got past a check are tried first when it fails again.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from random import Random
from typing import NamedTuple

from padopt.checking.sampling.data import HARMLESS, IDS
from padopt.checking.sampling.input_space import InputSpace, TestInput
from padopt.ir import MemRefType, Operation

_ALL = -1
_MOST_POISON = 256
Site = tuple[Operation | None, int]
"""An op that trapped, and which of its checks failed."""


class Failure(NamedTuple):
    """A trap: where it was, how far off a number was, and how many ops had run."""

    site: Site
    gap: int
    steps: int


class Move(NamedTuple):
    """One change to a test input."""

    how: str
    """The change to a variable: add the trap's `gap`, add `one`, add the gap to it and all its
    `equals`, `copy` another, or `draw` anew. Or else `tie` for all variables at once (see
    `Repairer.ties`), or the name of a kind of data."""
    target: int
    """A variable; for a kind of data, an argument or all of them."""
    by: int = 1
    """A factor of the step, or the variable to copy."""


def _alike_sizes(space: InputSpace) -> list[list[int]]:
    """Groups the dynamic sizes that stand at the same dim of arguments of the same rank."""
    found: dict[tuple[int, int], list[int]] = {}
    for n, variable in enumerate(space.variables):
        if variable.dim is not None:
            found.setdefault((len(space.shapes[variable.argument]), variable.dim), []).append(n)
    return [group for group in found.values() if len(group) > 1]


class Repairer:
    """Repairs the test inputs of one function, and remembers the moves that helped."""

    def __init__(self, function: Operation, space: InputSpace, random: Random) -> None:
        self.space = space
        self.random = random
        self.order: dict[Operation | None, int] = {op: n for n, op in enumerate(function.walk())}
        self.learnt: dict[Site, list[Move]] = {}
        self.has_branches = len(function.regions[0].blocks) > 1
        has_assertions = any(op is not None and op.name == "cf.assert" for op in self.order)
        self.ties = _alike_sizes(space) if has_assertions else []
        """Groups of sizes that may have to be equal, since they were in each valid test input.

        An exported network has many, and would take dozens of moves to fix one by one.
        """
        self._known_distances: dict[Operation | None, dict[int, int]] = {}

    def repair(
        self,
        input_: TestInput,
        attempt: Callable[[TestInput], Failure | bool],
        keep: int | None = None,
    ) -> TestInput | None:
        """Returns a nearby test input on which the function is defined, or None.

        The result is the last one attempted. The variable `keep` is never changed.
        `attempt` gives True for a valid test input, and False for one that shows nothing.
        """
        failure = attempt(input_)
        tried = {input_}
        visits: Counter[Site] = Counter()
        most = 0
        last: list[Move] = []
        while isinstance(failure, Failure):
            if not visits[failure.site]:
                suspects = len(self._distances(failure.site[0]))
                most = len(tried) + (10 + 6 * suspects) * (3 if keep is None else 1)
            visits[failure.site] += not last
            for move, moved in self._candidates(input_, failure, last, keep):
                is_kept = keep is None or moved.numbers[keep] == input_.numbers[keep]
                if moved in tried or not is_kept or not self.space.holds(moved):
                    continue
                if len(tried) > most:
                    return None
                tried.add(moved)
                outcome = attempt(moved)
                if outcome is False and move.how == "tie":
                    return None  # It may well be valid, but costs too much.
                if outcome is True or (outcome and self._is_past(outcome, failure, visits)):
                    known = self.learnt.setdefault(failure.site, [])
                    known += [move] * (move not in known and move.how != "tie")
                    last = []
                    break
                if outcome and outcome.site == failure.site and outcome.gap < failure.gap:
                    last = [move]
                    break
            else:
                return None
            input_, failure = moved, outcome
        if not failure:
            return None
        parts = (
            [n for n in tie if input_.numbers[n] == number]
            for tie in self.ties
            for number in dict.fromkeys(input_.numbers[n] for n in tie)
        )
        self.ties = [part for part in parts if len(part) > 1]
        return input_

    def _is_past(self, new: Failure, old: Failure, visits: Counter[Site]) -> bool:
        """Whether a run got further than `old`. Each failing check has a limit on its retries."""
        if new.site == old.site or visits[new.site] >= 3:
            return False
        places = [(self.order.get(f.site[0], 0), f.site[1]) for f in (new, old)]
        return new.steps > old.steps or (places[0] > places[1] and not visits[new.site])

    def _distances(self, op: Operation | None) -> dict[int, int]:
        """The variables that can matter to an op, and how many ops lie between."""
        if op not in self._known_distances:
            layer = [
                value for outer in ([op, *op.ancestors()] if op else []) for value in outer.operands
            ]
            found = dict.fromkeys(layer, 0)
            for value in layer:
                owner = value.owner
                inner = owner.captured_values() if value.op else []
                for other in (*owner.operands, *inner):
                    if other not in found:
                        found[other] = found[value] + 1
                        layer.append(other)
            # Through memory and branches, anything can reach anything.
            is_open = (
                any(isinstance(value.type, MemRefType) for value in layer) or self.has_branches
            )
            arguments = [self.space.parameters[v.argument] for v in self.space.variables]
            self._known_distances[op] = {
                n: found.get(value, len(found))
                for n, value in enumerate(arguments)
                if value in found or is_open or op not in self.order
            }
        return self._known_distances[op]

    def _candidates(
        self, input_: TestInput, failure: Failure, last: list[Move], keep: int | None
    ) -> Iterator[tuple[Move, TestInput]]:
        """Yields moves to try. Sizes of 0 or 1 are last: they avoid traps, but test little."""
        sizes = [n for n, variable in enumerate(self.space.variables) if variable.role == "size"]
        floor = min([2, *(input_.numbers[n] for n in sizes)])
        op, later = failure.site[0], []
        # At a return, the gap counts poison elements. Thousands of them say nothing of a size.
        gap = 1 if op and op.is_terminator and failure.gap > _MOST_POISON else failure.gap
        tie = [Move("tie", _ALL if keep is None else keep)] * bool(self.ties)
        for move in chain(last, tie, self._likeliest_first(input_, failure)):
            moved = self._apply(move, input_, gap)
            if any(moved.numbers[n] < floor for n in sizes):
                later.append((move, moved))
            else:
                yield move, moved
        yield from later

    def _likeliest_first(self, input_: TestInput, failure: Failure) -> Iterator[Move]:
        random, numbers = self.random, input_.numbers
        distances = self._distances(failure.site[0])
        variables = sorted(distances, key=lambda n: distances[n] + 2 * random.random())
        known = self.learnt.get(failure.site, [])
        # Now and then another way is looked for, so that not all test inputs are repaired alike.
        yield from random.sample(known, len(known)) if random.random() < 0.9 else []
        yield from [Move(IDS, _ALL)] * self.space.has_ids
        pairs = [(n, other) for n in variables for other in variables]
        exact = [(n, other) for n, other in pairs if numbers[other] - numbers[n] == failure.gap]
        yield from (Move("copy", n, other) for n, other in exact)
        yield from (Move("gap", n, 1) for n in variables)
        integers = self.space.integer_data
        yield from (Move(kind, _ALL) for kind in HARMLESS if integers)
        yield from (Move("copy", other, n) for n, other in exact)
        yield from (Move("copy", n, max(variables, key=numbers.__getitem__)) for n in variables)
        yield from (Move("gap", n, -1) for n in variables)
        yield from (Move(kind, n) for n in integers for kind in HARMLESS)
        yield from (Move("equals", n, sign) for sign in (1, -1) for n in variables)
        yield from (Move("one", n, sign) for sign in (1, -1) for n in variables)
        yield from (Move("gap", n, factor) for factor in (4, -4, 16) for n in variables)
        yield from (Move("draw", n) for n in variables * 2)

    def _apply(self, move: Move, input_: TestInput, gap: int) -> TestInput:
        if move.how == "tie":
            for tie in self.ties:
                number = input_.numbers[move.target if move.target in tie else tie[0]]
                for n in tie:
                    input_ = input_.with_number(n, number)
            return input_
        if move.how == IDS:
            return self.space.with_ids(input_)
        if move.how in HARMLESS:
            changed = self.space.integer_data if move.target == _ALL else [move.target]
            kinds = (move.how if n in changed else kind for n, kind in enumerate(input_.kinds))
            return input_._replace(kinds=tuple(kinds))
        old = input_.numbers[move.target]
        if move.how == "draw":
            new = self.space.draw(self.space.variables[move.target], self.random, 0.5)
        elif move.how == "copy":
            new = input_.numbers[move.by]
        else:
            new = old + move.by * (1 if move.how == "one" else gap or 1)
        if move.how == "equals":
            return input_._replace(numbers=tuple(new if n == old else n for n in input_.numbers))
        return input_.with_number(move.target, new)
