"""Compares each scalar expression that a rewrite has changed with its original, in isolation.

    %z = math.roundeven %y                    %h = math.copysign %half, %y
                                              %s = arith.addf %y, %h
                                              %z = math.trunc %s

These two agree on nearly all data, so a run of the whole function seldom tells them apart. Two
expressions that agree on ordinary numbers but differ at a boundary or an edge are a *near miss*.
Its operands are then given to the whole function. If that shows no difference, the fault may still
be there, hidden by a later layer or out of reach of the arguments.

Expressions that differ on ordinary numbers are not paired. Either they do not correspond, or a run
of the whole function shows the difference.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from padopt.checking.sampling.boundaries import LaneRunner, Lanes, deciding_steps, joined
from padopt.checking.sampling.expressions import Expression, Step, expressions_of
from padopt.interpreter.formats import format_of
from padopt.interpreter.traps import Stop
from padopt.ir import I1, INDEX, Operation

_LEAST_AGREEMENT = 0.8
"""The share of ordinary lanes on which two expressions must agree to be paired."""
_ORDINARY_LANES = 128
_MOST_PAIRINGS = 120
_MOST_PARTNERS = 4
_MOST_PROBES = 6
_EFFORT = 1_500_000


class Probe(NamedTuple):
    """Values for the leaves of an expression, which the whole function should be run on."""

    leaves: Sequence[Step]
    numbers: tuple[float, ...]


class NearMiss(NamedTuple):
    """A changed expression that differs from its original on a few operands."""

    op: Operation
    """The last op of the changed expression."""
    probes: Sequence[Probe]
    description: str


class _Changes(NamedTuple):
    """How the expressions of two versions of a function differ."""

    old: list[Expression]
    lost: list[Expression]
    """Those that the new version has fewer of."""
    gained: list[Expression]
    is_complete: bool
    """Whether no expression was too large to be included."""


class ChangedExpressions:
    """The near misses between two versions of a function, each given with its callees."""

    def __init__(
        self, old: Sequence[Operation], new: Sequence[Operation], *, is_finite: bool
    ) -> None:
        self.near_misses: list[NearMiss] = []
        self.probes: list[Probe] = []
        """Operands at the boundaries of the changed expressions that have no counterpart."""
        self._runner = LaneRunner(is_finite=is_finite)
        self._probed: set[Hashable] = set()
        local = [list(expressions_of(side, across_ops=False)) for side in (old, new)]
        changes = _changes(*local)
        if not changes.lost and not changes.gained:
            return
        self._labels = [
            Counter(_label(step) for found in side if found for step in found.steps)
            for side in local
        ]
        # Across ops, the operands are closer to the arguments, and more is known of their range.
        across = _changes(*(list(expressions_of(side, across_ops=True)) for side in (old, new)))
        if not self._compare(across) or not across.is_complete:
            self._compare(changes)

    @property
    def work(self) -> float:
        return self._runner.machine.work

    def _compare(self, changes: _Changes) -> bool:
        """Records near misses and probes. Returns whether every gained expression is harmless."""
        old_keys = {expression.key for expression in changes.old}
        explained: set[Hashable] = set()
        for new in changes.gained:
            # A copy of an old expression may stem from peeling, or have replaced another one.
            candidates = changes.lost if new.key in old_keys else changes.old
            if original := self._equal_original(new, candidates):
                explained |= {new.key, original.key}
            elif new.key in old_keys and not changes.lost:
                explained.add(new.key)
        for expression in (*changes.gained, *changes.lost):
            if expression.key not in explained:
                self._probe(expression)
        return all(new.key in explained for new in changes.gained)

    def _equal_original(
        self, new: Expression, candidates: Sequence[Expression]
    ) -> Expression | None:
        """Returns a candidate that equals `new`. Failing that, records the nearest miss."""
        runner, nearest = self._runner, None
        if self.work > _EFFORT:
            return None
        try:
            for old, order in self._partners(new, candidates):
                of_new = runner.telling_lanes(new)
                lanes = joined(
                    runner.telling_lanes(old),
                    [of_new[order.index(n)] for n in range(len(order))],
                    runner.dense_lanes(old),
                )
                is_wrong = runner.compare(old, new, lanes, order)[1]
                if not is_wrong.any():
                    return old
                nearest = nearest or (old, order, [column[is_wrong] for column in lanes])
        except Stop:
            return None  # Runs of the whole function still cover an op that lanes do not suit.
        if nearest:
            self._record(new, *nearest)
        return None

    def _partners(
        self, new: Expression, candidates: Sequence[Expression]
    ) -> list[tuple[Expression, tuple[int, ...]]]:
        """The candidates that agree with `new` on ordinary numbers, with the order of leaves."""
        found: list[tuple[float, int, int, Expression, tuple[int, ...]]] = []
        for _, (old, order) in zip(range(_MOST_PAIRINGS), _pairings(new, candidates), strict=False):
            lanes = self._runner.ordinary_lanes(old, _ORDINARY_LANES)
            defined, wrong = map(np.count_nonzero, self._runner.compare(old, new, lanes, order))
            if defined > _ORDINARY_LANES / 16 and wrong <= (1 - _LEAST_AGREEMENT) * defined:
                found.append((wrong / defined, -_likeness(old, new), len(found), old, order))
        return [(old, order) for *_, old, order in sorted(found)[:_MOST_PARTNERS]]

    def _record(self, new: Expression, old: Expression, order: Sequence[int], lanes: Lanes) -> None:
        probes = [Probe(old.leaves, row) for row in _plainest(lanes, _MOST_PROBES)]
        if not self._is_rewritten(old, new) or any(leaf.type is INDEX for leaf in old.leaves):
            # The pair may be two unrelated expressions, or a guard that relies on other guards.
            self.probes[:0] = probes
            return
        lane = [np.array([number]) for number in probes[0].numbers]
        results = (
            self._runner.run(old, lane)[-1],
            self._runner.run(new, [lane[n] for n in order])[-1],
        )
        spell = format_of(old.steps[-1].type).spell
        wanted, got = (spell(x.data[0]) if x.poison is None else "poison" for x in results)
        pairs = zip(old.leaves, probes[0].numbers, strict=True)
        operands = ", ".join(format_of(leaf.type).spell(number) for leaf, number in pairs)
        op = new.steps[-1].op
        assert op is not None
        text = f"on {operands}, this gives {got}, but the original gives {wanted}"
        self.near_misses.append(NearMiss(op, probes, text))

    def _is_rewritten(self, old: Expression, new: Expression) -> bool:
        """Whether an op or a constant in which two expressions differ really came or went.

        Fusion and tiling only regroup ops. They can give an expression that resembles an old one,
        as `min(max(x, 0), 6)` resembles `max(x, 0)`, but does not replace it.
        """
        before, after = self._labels
        of_old, of_new = ({_label(step) for step in side.steps} for side in (old, new))
        lost, gained = of_old - of_new, of_new - of_old
        is_swap = any(after[x] < before[x] for x in lost) and any(
            after[x] > before[x] for x in gained
        )
        return is_swap or any(not after[x] for x in lost) or any(not before[x] for x in gained)

    def _probe(self, expression: Expression) -> None:
        """Records operands on each side of each boundary of an expression."""
        deciding = deciding_steps(expression)
        if not deciding or expression.key in self._probed or self.work > _EFFORT:
            return
        self._probed.add(expression.key)
        try:
            lanes = self._runner.telling_lanes(expression)
            values = self._runner.run(expression, lanes)
        except Stop:
            return
        groups = []
        if expression.steps[-1].type is I1:
            groups += [values[-1].data != 0, values[-1].data == 0]
        for step in (
            expression.steps[n] for n in deciding if len(expression.steps[n].operands) == 2
        ):
            a, b = (values[n].data for n in step.operands)
            groups += [a == b, a > b, a < b]
        rows = [row for group in groups for row in _plainest([x[group] for x in lanes], 1)]
        self.probes += [Probe(expression.leaves, row) for row in dict.fromkeys(rows)]


def _label(step: Step) -> Hashable:
    return step.label, step.type


def _likeness(old: Expression, new: Expression) -> int:
    of_old, of_new = ({_label(step) for step in side.steps} for side in (old, new))
    return len(of_old & of_new) - len(of_old ^ of_new)


def _changes(old: Sequence[Expression | None], new: Sequence[Expression | None]) -> _Changes:
    sides = [[found for found in side if found and found.leaves] for side in (old, new)]
    before, after = (Counter(found.key for found in side) for side in sides)
    olds, news = ({found.key: found for found in side} for side in sides)
    lost, gained = [olds[key] for key in before - after], [news[key] for key in after - before]
    return _Changes(list(olds.values()), lost, gained, all(old) and all(new))


def _pairings(
    new: Expression, candidates: Sequence[Expression]
) -> Iterator[tuple[Expression, tuple[int, ...]]]:
    """Yields each way to match the leaves of `new` with those of a candidate, by their types."""
    types = [leaf.type for leaf in new.leaves]
    for old in sorted(candidates, key=lambda old: -_likeness(old, new)):
        leaves = old.leaves
        if old.steps[-1].type is new.steps[-1].type and len(leaves) == len(types):
            for order in permutations(range(len(leaves))):
                if [leaves[n].type for n in order] == types:
                    yield old, order


def _plainest(lanes: Lanes, count: int) -> list[tuple[float, ...]]:
    """Picks up to `count` lanes, from the one whose numbers are nearest to 4 to the oddest."""
    with np.errstate(all="ignore"):
        oddity = np.sum([abs(np.log2(abs(x.astype(np.float64)) + 2.0**-8) - 2) for x in lanes], 0)
    order = np.argsort(oddity, kind="stable")
    places = (np.linspace(0, 1, count) ** 2 * (len(order) - 1)).astype(int) if len(order) else ()
    return list(dict.fromkeys(tuple(x[order[n]].item() for x in lanes) for n in places))
