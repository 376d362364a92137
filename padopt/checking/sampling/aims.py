"""Test inputs that are aimed at the faults which random data misses.

Each method of `Aims` starts from a valid test input, and yields variations of it with the most
telling first. The search takes as many as it can afford.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, product, zip_longest
from typing import NamedTuple

from padopt.checking.sampling.changed_expressions import Probe
from padopt.checking.sampling.data import edge_values
from padopt.checking.sampling.expressions import origin_of
from padopt.checking.sampling.input_space import InputSpace, Planted, TestInput
from padopt.checking.sampling.reachability import constant_of
from padopt.interpreter.calling import parameters
from padopt.interpreter.formats import FloatFormat, format_of
from padopt.ir import INDEX, Operation, ShapedType, Value

_LONE_FLOAT = 1024.0
_LONG_SUM = 4099
_MOST_ARGUMENTS = 6
_GOLDEN_RATIO = 0.6180339887
_SELECTING = ("max", "min", "andi", "ori", "cmp", "select")


class Attempt(NamedTuple):
    """A test input to try."""

    input: TestInput
    keep: int | None = None
    """The variable that must keep its number if the test input needs repair."""
    limit: float | None = None
    """The most work for one run, if not the usual."""
    repairs: bool = True
    """Whether to look for a valid test input nearby if the original traps on this one."""
    is_near_miss: bool = False
    """Whether an expression is known to be wrong on it, which explains a doubtful difference."""


def _as_is(input_: TestInput) -> Attempt:
    return Attempt(input_, repairs=False)


def selecting_ops(functions: Sequence[Operation]) -> set[str]:
    """The names of the ops that pick one of many elements, as the body of a maximum does."""
    return {
        op.name
        for function in functions
        for op in function.walk()
        if op.name.startswith("arith.")
        and op.name.removeprefix("arith.").startswith(_SELECTING)
        and any(map(_is_running_value, op.operands))
    }


def _is_running_value(value: Value) -> bool:
    """Whether a value may be the result so far of a reduction or a loop."""
    owner = value.owner
    if value.type is INDEX:
        return False
    if value.op is not None:
        return owner.name.endswith(".load")
    if hasattr(owner, "maps"):
        is_output = value.index >= len(getattr(owner, "inputs", ()))
        return is_output and "reduction" in getattr(owner, "iterators", ())
    return owner.name.startswith(("scf.", "affine."))


class Aims:
    """Makes the aimed test inputs of one function."""

    def __init__(self, space: InputSpace, new: Operation) -> None:
        self.space = space
        self._parameters = {*space.parameters, *parameters(new)}
        self._formats = [format_of(value.type) for value in space.parameters]

    def lone_extremes(self, bases: Sequence[TestInput], ops: set[str]) -> Iterator[Attempt]:
        """Plants one element that decides a maximum or the like: at the corners, then elsewhere.

        On random data, a maximum that skips a few elements still gives the right result.
        """
        for base, position, sign in product(bases, (-1, 0), (1, -1)):
            yield from self._lone(base, position, sign)
        base = max(bases, key=self.space.element_count)
        tensors = self._tensors(base)
        for n, position, sign in product(tensors[:_MOST_ARGUMENTS], (-1, 0), (1, -1)):
            yield from self._lone(base, position, sign, [n])
        for number, position in product((0, math.nan, math.inf), (-1, 0)):
            yield from self._lone(base, position, 1, number=number)
        signs = [1] * any("min" not in name and "and" not in name for name in ops)
        signs += [-1] * any("max" not in name and ".or" not in name for name in ops)
        count = max((math.prod(self.space.shape(base, n)) for n in tensors), default=0)
        for position in _scattered(count):
            for sign in signs:
                yield from self._lone(base, position, sign)

    def _tensors(self, base: TestInput) -> list[int]:
        """The arguments with several elements, but for those that must hold valid indices."""
        space = self.space
        several = [n for n in space.filled if math.prod(space.shape(base, n)) > 1]
        return [n for n in several if base.kinds[n] not in ("ids", "indices", "bits", "zero")]

    def _lone(
        self,
        base: TestInput,
        position: int,
        sign: int,
        arguments: Sequence[int] = (),
        number: float | None = None,
    ) -> Iterator[Attempt]:
        planted = []
        for n in arguments or self._tensors(base):
            format_ = self._formats[n]
            if isinstance(format_, FloatFormat):
                extreme = sign * _LONE_FLOAT
            else:
                # A quarter of the range leaves room for arithmetic before the reduction.
                extreme = -(sign > 0) if format_.width == 1 else sign * (format_.highest // 4 + 1)
            if number is None or self.space.allows(n, number):
                planted.append(Planted(n, (extreme if number is None else number,), position))
        background = "positive" if sign > 0 else "negative"
        kinds = tuple(x if x in ("ids", "indices", "bits") else background for x in base.kinds)
        if planted:
            yield _as_is(base._replace(kinds=kinds, planted=tuple(planted)))

    def table_rows(
        self, base: TestInput, extents: dict[int, int], suspects: Sequence[int]
    ) -> Iterator[Attempt]:
        """Sets indices to both ends of each table, to the `suspects`, and then to every row.

        `extents` has the number of rows for each argument that holds indices.
        """

        def at(rows: dict[int, Sequence[int]]) -> Attempt:
            input_ = base
            for n, numbers in rows.items():
                input_ = self.space.with_data(input_, n, numbers)
            return _as_is(input_)

        counts = {n: max(math.prod(self.space.shape(base, n)), 1) for n in extents}
        yield at({n: range(end - 1, -1, -max(end // counts[n], 1)) for n, end in extents.items()})
        yield at({n: (end - 1,) for n, end in extents.items()})
        for row in (*suspects, 0):
            yield at({n: (min(row, end - 1),) for n, end in extents.items()})
        # A negative index counts from the end in many front ends, and others clamp an index.
        for n, end in extents.items():
            yield from (at({n: (row,)}) for row in (-1, end, -end, -end - 1))
        for turn in _scattered(max(-(-end // counts[n]) for n, end in extents.items())):
            starts = {n: turn * counts[n] % end for n, end in extents.items()}
            yield at({n: range(starts[n], end)[: counts[n]] for n, end in extents.items()})

    def extreme_numbers(self, base: TestInput, *, in_tensors: bool) -> Iterator[Attempt]:
        """Puts the edge values of a type into one argument, and then into two at once.

        Scalars always get them, and integer tensors with `in_tensors`.
        """
        space = self.space
        # An index is taken not to overflow, and neither is a number that may become one.
        steering = {
            v.argument
            for v in space.variables
            if v.role != "size"
            and (v.role != "number" or _becomes_an_index(space.parameters[v.argument]))
        }
        free = [v.argument for v in space.variables if v.role != "size"] + space.filled
        edges = {
            n: [x for x in edge_values(self._formats[n]) if space.allows(n, x)]
            for n, value in enumerate(space.parameters)
            if n in free and n not in steering and self._formats[n].width > 1
            if not isinstance(value.type, ShapedType) or (in_tensors and n in space.integer_data)
        }
        some = list(edges)[:_MOST_ARGUMENTS]
        singles = [[space.with_data(base, n, (x,)) for x in edges[n]] for n in edges]
        yield from (_as_is(x) for round_ in zip_longest(*singles) for x in round_ if x)
        for x, y in product(range(4), repeat=2):
            for a, b in combinations(some, 2):
                first = space.with_data(base, a, (edges[a][x],))
                yield _as_is(space.with_data(first, b, (edges[b][y],)))

    def common_sizes(self, base: TestInput) -> Iterator[Attempt]:
        """Sets all sizes to a multiple of one of the divisors, to enter aligned fast paths."""
        space, constants = self.space, self.space.constants
        divisors = constants.divisors if space.variables else []
        multiples = [math.lcm(*divisors), *(2 * n for n in divisors)]
        for number in (
            *divisors,
            *(n for n in multiples if 1 < n <= 2 * max(divisors, default=0) ** 2),
        ):
            for roles in ("size",), ("size", "number", "upper bound"):
                pairs = zip(space.variables, base.numbers, strict=True)
                common = tuple(number if v.role in roles else old for v, old in pairs)
                if space.holds(input_ := base._replace(numbers=common)):
                    yield Attempt(input_, 0)

    def long_sums(self, base: TestInput) -> Iterator[Attempt]:
        """Yields full-precision data and long sums, on which a narrower type loses digits."""
        yield Attempt(base.with_kind("wide"))
        for n, variable in enumerate(self.space.variables):
            if variable.role in ("size", "upper bound"):
                yield Attempt(base.with_kind("wide").with_number(n, _LONG_SUM), n)
        for seed in range(1, 40):
            yield Attempt(base.with_kind("wide")._replace(seed=base.seed + seed))

    def probed(self, base: TestInput, probe: Probe, *, is_thorough: bool) -> Iterator[Attempt]:
        """Gives the leaves of an expression the values of a probe, as far as arguments can.

        With `is_thorough`, a leaf that is computed is also sought through each argument in turn.
        """
        space, keep, indirect = self.space, None, []
        for leaf, number in zip(probe.leaves, probe.numbers, strict=True):
            assert leaf.source is not None
            source = origin_of(leaf.source)
            if source in self._parameters:
                base = space.with_data(base, source.index, (number,))
            elif (variable := self._size_variable(source)) is not None:
                base, keep = base.with_number(variable, int(number)), variable
            else:
                indirect.append((format_of(leaf.type), number))
        if not space.holds(base):
            return
        if not indirect or base.planted or keep is not None:
            yield Attempt(base, keep, repairs=keep is not None)
        for format_, number in indirect[:1] if is_thorough else ():
            # If all else is zero, the result of a layer is its bias or its initial value.
            for n in space.filled[::-1][:_MOST_ARGUMENTS]:
                if (
                    self._formats[n].dtype == format_.dtype
                    and self._formats[n].width == format_.width
                ):
                    yield _as_is(space.with_data(base.with_kind("zero"), n, (number,)))

    def _size_variable(self, value: Value) -> int | None:
        op, space = value.owner, self.space
        if not op.name.endswith(".dim") or op.operands[0] not in self._parameters:
            return None
        place = op.operands[0].index, constant_of(op.operands[1])
        return next(
            (n for n, v in enumerate(space.variables) if (v.argument, v.dim) == place), None
        )

    def malformed(self, base: TestInput, extents: dict[int, int]) -> Iterator[Attempt]:
        """Yields inputs that an assertion may refuse: one mismatched size, or one bad index."""
        space = self.space
        sizes = [
            [
                base.with_number(n, number)
                for number in chain(
                    (base.numbers[n] + 1, base.numbers[n] - 1, 1, 0, -1),
                    (x + step for x in space.constants.compared[-6:] for step in (1, 0, -1)),
                )
            ]
            for n in range(len(space.variables))
        ]
        indices = [
            [
                base._replace(planted=(Planted(n, (number,), position),))
                for number in (end, -1, -end - 1, self._formats[n].highest)
                for position in (-1, 0)
            ]
            for n, end in extents.items()
            if n in space.filled
        ]
        for round_ in zip_longest(*sizes, *indices):
            yield from (_as_is(input_) for input_ in round_ if input_ and space.holds(input_))


def _scattered(count: int) -> Iterator[int]:
    """Yields every number below `count`, in an order whose every prefix is spread evenly."""
    stride = max(round(count * _GOLDEN_RATIO), 1)
    while math.gcd(stride, count) > 1 and count:
        stride += 1
    return (n * stride % count for n in range(count))


def _becomes_an_index(value: Value) -> bool:
    """Whether a scalar is an index, or is as wide as one and may be cast to one."""
    if format_of(value.type).width < 64:
        return False
    pending, seen = [value], {value}
    for current in pending:
        following = [x for user in current.users for x in user.results if x not in seen]
        pending += following
        seen.update(following)
    return any(x.type is INDEX or isinstance(x.type, ShapedType) for x in seen)
