"""Runs scalar expressions on many operands at once, and finds those at which they change course.

A *boundary* is a pair of neighbouring operands between which a comparison flips or a rounding steps
to its next result. Random data almost never lands on one, so they are found by bisection. Each set
of operands is a *lane*, and a set of lanes is held as one column for each leaf.
"""

from collections.abc import Collection, Hashable, Sequence
from functools import cache

import numpy as np

from padopt.checking.sampling.data import edge_values
from padopt.checking.sampling.expressions import Expression, Step
from padopt.interpreter.formats import FloatFormat, Format, format_of
from padopt.interpreter.machine import Machine
from padopt.interpreter.ops import kernels
from padopt.interpreter.ops.attributes import flags
from padopt.interpreter.rounding import Rounding
from padopt.interpreter.values import Array, Data, assembled, either
from padopt.ir import INDEX

Lanes = list[Data]

_RANDOM_LANES = 1024
_STARTS_PER_BOUNDARY = 96
_MOST_STARTS = 4096
_LARGEST_INDEX = 2**31
"""Index math is taken not to overflow, and a product of two such indices does not."""
_LARGEST_SIZE = 2**14
_LARGEST_FLOAT = 2.0**128
"""A wide run has no room above f64, so it could not measure the rounding of larger numbers."""
_COMPARING = ("cmp", "max", "min")
_STEPPING = (
    *("round", "roundeven", "floor", "ceil", "trunc", "truncf", "fptosi", "fptoui"),
    *("sitofp", "uitofp", "shrsi", "shrui", *kernels.DIVISIONS),
)


def deciding_steps(expression: Expression) -> list[int]:
    """The positions of the comparisons and roundings of an expression."""
    return [
        n
        for n, step in enumerate(expression.steps)
        if step.name.startswith(_COMPARING) or step.name in _STEPPING
    ]


class LaneRunner:
    """Chooses lanes and runs expressions on them. With `is_finite`, no leaf is infinite or NaN."""

    def __init__(self, *, is_finite: bool) -> None:
        self.machine = Machine()
        self._is_finite = is_finite
        self._random = np.random.default_rng(0)
        self._evaluator = cache(self.machine.evaluator)

    def run(
        self,
        expression: Expression,
        lanes: Lanes,
        known: dict[int, Array] | None = None,
        *,
        is_wide: bool = False,
    ) -> list[Array]:
        """Returns the value of each step. Those in `known` are taken as given."""
        self.machine.rounding = Rounding(is_wide=is_wide)
        columns, values = iter(lanes), list[Array]()
        with np.errstate(all="ignore"):
            for n, step in enumerate(expression.steps):
                if step.source is not None:
                    values.append(Array(next(columns)))
                elif step.constant is not None:
                    values.append(Array(np.broadcast_to(step.constant, lanes[0].shape)))
                elif known and n in known:
                    values.append(known[n])
                else:
                    values.append(self._apply(step, [values[at] for at in step.operands]))
        return values

    def _apply(self, step: Step, operands: list[Array]) -> Array:
        assert step.op is not None
        if step.name == "select":
            condition, a, b = operands
            marks = np.where(condition.data, _is_poison(a), _is_poison(b)) | _is_poison(condition)
            return assembled(np.where(condition.data, a.data, b.data), marks)
        traps = None
        if kernels.INDEX_OPS.get(step.name, step.name) in kernels.DIVISIONS:
            # One lane must not stop the others, so a division that would trap gives poison.
            a, b = operands
            traps = (b.data == 0) | _is_poison(b)
            if kernels.INDEX_OPS.get(step.name, step.name) in kernels.SIGNED_DIVISIONS:
                traps |= (a.data == format_of(step.type).lowest) & (b.data == -1)
            operands = [
                Array(np.where(traps, 0, a.data), a.poison),
                Array(np.where(traps, 1, b.data)),
            ]
        result: Array = self._evaluator(step.op)(*operands)
        return assembled(result.data, either(result.poison, traps))

    def ordinary_lanes(self, expression: Expression, count: int) -> Lanes:
        """Draws lanes of small numbers, such as programs usually see."""
        lanes = []
        for leaf in expression.leaves:
            format_ = format_of(leaf.type)
            spread = 2 if isinstance(format_, FloatFormat) else 12
            numbers = self._random.standard_normal(count) * spread
            lanes.append(self._fitted(abs(numbers) if _is_size(leaf) else numbers, leaf))
        return lanes

    def telling_lanes(self, expression: Expression) -> Lanes:
        """Returns lanes of edge values, of the whole range, and on both sides of each boundary."""
        pool = self._random_lanes(expression, _RANDOM_LANES)
        return joined(pool, self._boundary_lanes(expression))

    def dense_lanes(self, expression: Expression) -> Lanes:
        """For a single leaf, returns all values of a narrow type, or all integers near zero."""
        leaves = expression.leaves
        format_ = format_of(leaves[0].type)
        if len(leaves) > 1 or (isinstance(format_, FloatFormat) and format_.width > 16):
            return self.ordinary_lanes(expression, _RANDOM_LANES)
        half = 2 ** (min(format_.width, 16) - 1)
        with np.errstate(all="ignore"):
            return [self._fitted(_from_rank(np.arange(-half, half), format_), leaves[0])]

    def _fitted(self, numbers: Data, leaf: Step) -> Data:
        """Rounds or wraps numbers to the values that a leaf can have."""
        format_ = format_of(leaf.type)
        with np.errstate(all="ignore"):
            data = format_.fit(numbers.astype(format_.dtype))
        if isinstance(format_, FloatFormat):
            is_allowed = np.where(
                np.isfinite(data), abs(data) < _LARGEST_FLOAT, not self._is_finite
            )
            return np.where(is_allowed, data, 1.0)
        if _is_size(leaf):
            return np.clip(data, 0, _LARGEST_SIZE)
        return np.clip(data, -_LARGEST_INDEX, _LARGEST_INDEX) if leaf.type is INDEX else data

    def _random_lanes(self, expression: Expression, count: int) -> Lanes:
        random, leaves = self._random, expression.leaves
        constants = [step.constant for step in expression.steps if step.constant is not None]
        lanes = self.ordinary_lanes(expression, count)
        for n, leaf in enumerate(leaves):
            format_ = format_of(leaf.type)
            edges = np.array(edge_values(format_), format_.dtype)
            near = [x + step for x in constants if x.dtype == edges.dtype for step in (0, 0, 1, -1)]
            sources = [
                lanes[n],
                random.choice(edges, count),
                random.choice(np.concatenate(near) if near else edges, count),
                _whole_range(format_, count, random),
            ]
            column = np.choose(random.integers(len(sources), size=count), sources)
            if twins := [lanes[at] for at in range(n) if leaves[at].type is leaf.type]:
                column = np.where(random.random(count) < 0.2, twins[-1], column)
            lanes[n] = self._fitted(column, leaf)
        return lanes

    def _boundary_lanes(self, expression: Expression) -> Lanes:
        """Finds boundaries. Each lane bisects one leaf, and watches one deciding step."""
        leaves, deciding = expression.leaves, deciding_steps(expression)
        count = min(_STARTS_PER_BOUNDARY * len(deciding) * len(leaves), _MOST_STARTS)
        if not count:
            return self.ordinary_lanes(expression, 1)
        formats = [format_of(leaf.type) for leaf in leaves]
        watched = self._random.integers(len(deciding), size=count)
        moving = self._random.integers(len(leaves), size=count)
        half = count // 2
        starts = joined(
            self.ordinary_lanes(expression, half), self._random_lanes(expression, count - half)
        )

        def ranks(lanes: Lanes) -> Data:
            return np.array(list(map(_to_rank, lanes, formats)))[moving, np.arange(count)]

        def lanes_at(rank: Data) -> Lanes:
            return [
                np.where(moving == n, _from_rank(rank, format_), start)
                for n, (format_, start) in enumerate(zip(formats, starts, strict=True))
            ]

        def outcome(rank: Data) -> Data:
            values = self.run(expression, lanes_at(rank))
            outcomes = [_outcome(expression.steps[n], values[n], values) for n in deciding]
            return np.array(outcomes, np.float64)[watched, np.arange(count)]

        with np.errstate(all="ignore"):
            near, far = ranks(starts), ranks(self._random_lanes(expression, count))
            at_start = outcome(near)
            has_boundary = outcome(far) != at_start
            for _ in range(64):
                middle = (near >> 1) + (far >> 1) + (near & far & 1)
                if not np.any(has_boundary & (middle != near) & (middle != far)):
                    break
                is_before = outcome(middle) == at_start
                near, far = np.where(is_before, middle, near), np.where(is_before, far, middle)
            sides = [lanes_at(rank) for rank in (near, far, 2 * near - far, 2 * far - near)]
        found = joined(*([column[has_boundary] for column in side] for side in sides))
        return list(map(self._fitted, found, leaves))

    def compare(
        self, old: Expression, new: Expression, lanes: Lanes, order: Sequence[int]
    ) -> tuple[Data, Data]:
        """Marks the lanes on which `old` is defined, and those of them on which `new` is wrong.

        Leaf `n` of `new` stands for leaf `order[n]` of `old`. The sign of a zero is not compared.
        """
        both = (old, lanes), (new, [lanes[n] for n in order])
        values = [self.run(*side) for side in both]
        a, b = (side[-1].data for side in values)
        is_defined = ~_is_poison(values[0][-1])
        shared = _shared_steps(old, new, order)
        with np.errstate(all="ignore"):
            is_wrong = _distance(a, b) > 0
            for expression, side in zip((old, new), values, strict=True):
                is_wrong &= ~_adds_signed_zeros(expression, side)
            if is_wrong.any() and _may_round_differently((old, new), shared):
                # The steps that both have round alike, so only the others run wide.
                wide_a, wide_b = (
                    self.run(*side, {n: typed[n] for n in same}, is_wide=True)[-1].data
                    for side, typed, same in zip(both, values, shared, strict=True)
                )
                noise = _distance(a, wide_a) + _distance(b, wide_b)
                if isinstance(format_ := format_of(old.steps[-1].type), FloatFormat):
                    size = np.nan_to_num(abs(wide_a), posinf=0)
                    noise += np.maximum(size * format_.epsilon, format_.smallest)
                is_wrong &= np.minimum(_distance(a, b), _distance(wide_a, wide_b)) > 4 * noise
        return is_defined, is_defined & (is_wrong | _is_poison(values[1][-1]))


def joined(*parts: Lanes) -> Lanes:
    return [np.concatenate(columns) for columns in zip(*parts, strict=True)]


def _is_poison(array: Array) -> Data:
    return np.zeros(array.shape, np.bool_) if array.poison is None else array.poison


def _adds_signed_zeros(expression: Expression, values: Sequence[Array]) -> Data:
    """Marks the lanes with a sum of zeros, whose sign is open, with all that follows from it."""
    marks = np.zeros(values[-1].shape, np.bool_)
    for step in expression.steps:
        if step.name in ("addf", "subf"):
            a, b = (values[n].data for n in step.operands)
            marks |= (a == 0) & (b == 0) & (np.signbit(a) | np.signbit(b))
    return marks


def _is_size(leaf: Step) -> bool:
    return leaf.source is not None and leaf.source.owner.name.endswith(".dim")


def _distance(a: Data, b: Data) -> Data:
    if a.dtype.kind != "f":
        return np.asarray(a != b, np.float64)
    is_same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(is_same, 0.0, np.nan_to_num(abs(a - b), nan=np.inf, posinf=np.inf))


def _whole_range(format_: Format, count: int, random: np.random.Generator) -> Data:
    """Numbers whose magnitudes are spread evenly over the exponents of a type."""
    bits = random.integers(-(2**63), 2**63 - 1, count)
    if not isinstance(format_, FloatFormat):
        return bits >> random.integers(64 - format_.width, 64, count)
    lowest = np.where(random.random(count) < 0.5, -30, -150)
    return np.ldexp(bits / 2.0**63, random.integers(lowest, np.minimum(-lowest, 128)))


def _to_rank(data: Data, format_: Format) -> Data:
    """Numbers the values of a type in order, so that neighbours differ by 1."""
    if not isinstance(format_, FloatFormat):
        return data
    magnitude = format_.to_bits(abs(np.nan_to_num(data, posinf=np.inf, neginf=-np.inf)))
    return np.where(data < 0, -1, 1) * magnitude.astype(np.int64)


def _from_rank(rank: Data, format_: Format) -> Data:
    if not isinstance(format_, FloatFormat):
        return rank
    return np.where(rank < 0, -1.0, 1.0) * format_.from_bits(abs(rank))


def _outcome(step: Step, result: Array, values: Sequence[Array]) -> Data:
    """What changes at a boundary: the order of two operands, or else the rounded result."""
    if step.name in _STEPPING:
        return np.nan_to_num(result.data)
    a, b = (values[n].data for n in step.operands)
    # The result of a comparison adds the boundaries of the unsigned order.
    flips = 4 * result.data if step.name.startswith("cmp") else 0
    return np.asarray((a > b).astype(np.int64) - (a < b) + flips)


def _shared_steps(old: Expression, new: Expression, order: Sequence[int]) -> list[set[int]]:
    """For each of two expressions, the positions of the steps that the other computes too."""
    numbers: dict[Hashable, int] = {}
    sides = []
    for expression, leaves in (old, iter(range(len(order)))), (new, iter(order)):
        side: list[int] = []
        for step in expression.steps:
            inputs = next(leaves) if step.source else tuple(side[n] for n in step.operands)
            side.append(numbers.setdefault((step.label, step.type, inputs), len(numbers)))
        sides.append(side)
    common = set(sides[0]) & set(sides[1])
    return [{n for n, number in enumerate(side) if number in common} for side in sides]


def _may_round_differently(pair: Sequence[Expression], shared: Sequence[Collection[int]]) -> bool:
    """Whether the steps that differ hold a sum to reorder, an inexact op or a `fastmath` flag."""
    own = [
        [step for n, step in enumerate(expression.steps) if n not in same]
        for expression, same in zip(pair, shared, strict=True)
    ]
    return all(sum(step.name in ("addf", "subf") for step in side) > 1 for side in own) or any(
        step.name in kernels.INEXACT or (step.op and flags(step.op, "fastmath"))
        for side in own
        for step in side
    )
