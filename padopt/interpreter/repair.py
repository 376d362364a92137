"""Moves a point on which a function traps to a nearby one on which it does not.

No shape rule is needed: each trap says how far off a number was, and a move is kept if the run
then gets further. Moves that got past a check are tried first when it fails again.
"""

from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from padopt.interpreter.data import HARMLESS
from padopt.interpreter.space import Point, Space
from padopt.ir import Operation

_ALL = -1


class Failure(NamedTuple):
    site: tuple[Operation | None, int]
    """The op that trapped, and which of its checks failed."""
    gap: int
    steps: int


class Move(NamedTuple):
    how: str
    """`gap`, `one`, `equals`, `draw`, or a kind of data."""
    target: int
    """A variable; for a kind of data, an argument or all of them."""
    factor: int = 1


class Repairer:
    def __init__(self, function: Operation, space: Space, random: Random) -> None:
        self.space = space
        self.random = random
        self.order: dict[Operation | None, int] = {op: n for n, op in enumerate(function.walk())}
        self.learnt: dict[tuple[Operation | None, int], list[Move]] = {}

    def repair(
        self, point: Point, attempt: Callable[[Point], Failure | bool], keep: int | None = None
    ) -> Point | None:
        """The valid point, which was the last to be attempted. The variable `keep` stays as it is.

        `attempt` gives True for a valid point, and False for one that shows nothing.
        """
        failure = attempt(point)
        tried, last = {point}, None
        most = 30 + 20 * len(self.space.variables)
        while isinstance(failure, Failure):
            nearer = None
            for move in self._moves(failure, last):
                if move is None:
                    if nearer:
                        break
                    continue
                moved = self._apply(move, point, failure.gap)
                is_kept = keep is None or moved.numbers[keep] == point.numbers[keep]
                if moved in tried or not is_kept or not self.space.holds(moved):
                    continue
                if len(tried) > most:
                    return None
                tried.add(moved)
                outcome = attempt(moved)
                if outcome is True or (outcome and self._is_past(outcome, failure)):
                    known = self.learnt.setdefault(failure.site, [])
                    known += [move] * (move not in known)
                    nearer = (moved, outcome, None)
                    break
                if outcome and outcome.site == failure.site:
                    is_closer = outcome.gap < failure.gap
                    if is_closer or (outcome.steps > failure.steps and not nearer):
                        nearer = (moved, outcome, move)
                        if is_closer or move == last:
                            break
            if nearer is None:
                return None
            point, failure, last = nearer
        return point if failure else None

    def _is_past(self, new: Failure, old: Failure) -> bool:
        places = [(self.order.get(f.site[0], 0), f.site[1]) for f in (new, old)]
        return new.site != old.site and (places[0] > places[1] or new.steps > old.steps)

    def _moves(self, failure: Failure, last: Move | None) -> Iterator[Move | None]:
        """In rounds, each ended by None, from the likeliest to the least likely."""
        random, count = self.random, len(self.space.variables)
        variables = random.sample(range(count), count)
        known = self.learnt.get(failure.site, [])
        yield from [last] if last else []
        # Now and then another way is looked for, lest all points be mended alike.
        yield from random.sample(known, len(known)) if random.random() < 0.9 else []
        integers = self.space.integer_data()
        yield from (Move("gap", n, sign) for sign in (1, -1) for n in variables)
        yield from (Move(kind, _ALL) for kind in HARMLESS if integers)
        yield None
        yield from (Move(kind, n) for kind in HARMLESS for n in integers)
        yield from (Move("equals", n, sign) for sign in (1, -1) for n in variables)
        yield None
        yield from (Move("one", n, sign) for sign in (1, -1) for n in variables)
        yield from (Move("gap", n, factor) for factor in (4, -4, 16, -16) for n in variables)
        yield from (Move("draw", n) for n in variables * 2)

    def _apply(self, move: Move, point: Point, gap: int) -> Point:
        if move.how in HARMLESS:
            changed = self.space.integer_data() if move.target == _ALL else [move.target]
            kinds = (move.how if n in changed else kind for n, kind in enumerate(point.kinds))
            return point._replace(kinds=tuple(kinds))
        old = point.numbers[move.target]
        if move.how == "draw":
            new = self.space.draw(self.space.variables[move.target], self.random, 0.5)
        else:
            new = old + move.factor * (1 if move.how == "one" else gap or 1)
        if move.how == "equals":
            return point._replace(numbers=tuple(new if n == old else n for n in point.numbers))
        return point.with_number(move.target, new)
