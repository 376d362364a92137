"""Describes test inputs: a number for each dynamic size or index, and a kind of data each."""

import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from padopt.checking.input_spec import ArgumentSpec
from padopt.checking.sampling import data
from padopt.checking.sampling.constants import Constants
from padopt.checking.sampling.reachability import constant_of
from padopt.checking.sampling.tables import indexed_extents
from padopt.checking.sampling.weights import fan_in
from padopt.interpreter.calling import as_elements, parameters
from padopt.interpreter.formats import IntegerFormat, format_of
from padopt.interpreter.machine import MAX_ELEMENTS, MAX_LIVE_ELEMENTS
from padopt.interpreter.traps import OverBudget, Unsupported
from padopt.interpreter.values import Data
from padopt.ir import (
    DYNAMIC,
    I1,
    INDEX,
    ContainerType,
    IntegerType,
    Operation,
    ShapedType,
    SymbolTables,
    Value,
)

_MOST_ELEMENTS_IN_ALL = MAX_LIVE_ELEMENTS // 2
_USUAL = {
    "size": (2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13),
    "lower bound": (0, 0, 1, 2, 3),
    "upper bound": (5, 6, 7, 8, 9, 11, 12),
    "step": (1, 2, 3, 4, 5),
    "number": (1, 2, 3, 4, 5, 6, 7, 9),
    "truth": (0, 1),
}
_UNUSUAL = (0, 0, 0, 1, 1, 1, 2, 3, 4, 16, 17, 23)


class Planted(NamedTuple):
    """Chosen numbers that overwrite the random data of an argument."""

    argument: int
    numbers: Sequence[float]
    position: int | None = None
    """The one element that gets the first number, counted in row-major order and modulo the size.
    With None, the numbers repeat throughout the argument."""


class TestInput(NamedTuple):
    """One input of a function."""

    numbers: tuple[int, ...]
    """The value of each variable."""
    kinds: tuple[str, ...]
    """The kind of data in each argument."""
    seed: int = 0
    planted: tuple[Planted, ...] = ()

    def with_number(self, variable: int, number: int) -> "TestInput":
        numbers = self.numbers
        return self._replace(numbers=(*numbers[:variable], number, *numbers[variable + 1 :]))

    def with_kind(self, kind: str) -> "TestInput":
        return self._replace(kinds=(kind,) * len(self.kinds))

    def with_kind_of(self, argument: int, kind: str) -> "TestInput":
        return self._replace(kinds=(*self.kinds[:argument], kind, *self.kinds[argument + 1 :]))


class Variable(NamedTuple):
    """An open size of an argument, or a scalar argument that steers the function."""

    name: str
    argument: int
    role: str
    lowest: int
    highest: int
    compared: tuple[int, ...] = ()
    """The constants that the function compares this very number with."""
    dim: int | None = None


def _compared_with(values: Sequence[Value]) -> tuple[int, ...]:
    users = (user for value in values for user in value.users if ".cmp" in user.name)
    numbers = {constant_of(operand) for user in users for operand in user.operands}
    return tuple(sorted(number for number in numbers if number is not None))


def _size_variable(argument: int, value: Value, dim: int) -> Variable:
    queries = (user for user in value.users if user.name in ("tensor.dim", "memref.dim"))
    sizes = [query.result for query in queries if constant_of(query.operands[1]) == dim]
    name = f"dim {dim} of {value!r}"
    return Variable(name, argument, "size", 0, MAX_ELEMENTS, _compared_with(sizes), dim)


def _role(value: Value) -> str | None:
    """How a scalar argument steers the program; None if it is mere data."""
    if value.type is I1:
        return "truth"
    for user in value.users:
        if user.name == "scf.for" and value in user.operands[:3]:
            return ("lower bound", "upper bound", "step")[user.operands.index(value)]
    if value.type is INDEX:
        return "number"
    pending = [value] if isinstance(value.type, IntegerType) else []
    seen = set(pending)
    while pending:
        for user in pending.pop().users:
            if user.regions or user.successors:
                if not user.name.startswith("linalg."):
                    return "number"
            elif INDEX in user.result_types or user.name in ("arith.cmpi", "func.call"):
                return "number"
            elif user.name.startswith("arith.") and user.result not in seen:
                seen.add(user.result)
                pending.append(user.result)
    return None


def _table_rows(value: Value, symbols: SymbolTables) -> int:
    """The length of the longest static dim that an integer argument indexes, or 0."""
    is_integer = isinstance(format_of(value.type), IntegerFormat)
    return max([0, *indexed_extents(value, symbols)]) if is_integer else 0


class InputSpace:
    """The inputs that the type of a function and `--inputs` leave open."""

    def __init__(
        self, function: Operation, given: Sequence[ArgumentSpec], constants: Constants, finite: bool
    ) -> None:
        self.parameters = parameters(function)
        self.given = given or [ArgumentSpec()] * len(self.parameters)
        self.constants = constants
        self.is_finite = finite
        self.variables: list[Variable] = []
        self.shapes: list[tuple[int, ...]] = []
        self.filled: list[int] = []
        """The positions of the arguments that are filled with generated data."""
        self._made: dict[int, tuple[object, Data]] = {}
        for n, value in enumerate(self.parameters):
            self._add(n, value, self.given[n])
        symbols = SymbolTables()
        self._fillings = [
            data.Filling(
                format_of(value.type),
                fan_in(value, symbols) or 1,
                constants.elements,
                finite,
                constants.has_roots,
                _table_rows(value, symbols),
            )
            for value in self.parameters
        ]
        self.integer_data = [
            n for n in self.filled if isinstance(self._fillings[n].format, IntegerFormat)
        ]
        self.float_data = [n for n in self.filled if n not in self.integer_data]
        self.has_ids = any(self._fillings[n].rows for n in self.integer_data)

    def _add(self, argument: int, value: Value, given: ArgumentSpec) -> None:
        type_, format_ = value.type, format_of(value.type)
        if isinstance(type_, ContainerType) and not isinstance(type_, ShapedType):
            raise Unsupported(f"{value!r} has no rank")
        shape = type_.shape if isinstance(type_, ShapedType) else ()
        shape = tuple(map(max, shape, given.shape or shape))
        self.shapes.append(shape)
        self.variables += [
            _size_variable(argument, value, dim)
            for dim, size in enumerate(shape)
            if size == DYNAMIC
        ]
        if given.data is not None:
            return
        role = None if isinstance(type_, ShapedType) else _role(value)
        if role is None or not isinstance(format_, IntegerFormat):
            self.filled.append(argument)
        else:
            limits = (0, 1) if role == "truth" else (format_.lowest, format_.highest)
            self.variables.append(
                Variable(repr(value), argument, role, *limits, _compared_with([value]))
            )

    def holds(self, input_: TestInput) -> bool:
        pairs = zip(self.variables, input_.numbers, strict=True)
        return all(variable.lowest <= number <= variable.highest for variable, number in pairs)

    def allows(self, argument: int, number: float) -> bool:
        """Whether a test input may put a number into an argument."""
        return math.isfinite(number) or (argument in self.float_data and not self.is_finite)

    def shape(self, input_: TestInput, argument: int) -> tuple[int, ...]:
        pairs = zip(self.variables, input_.numbers, strict=True)
        sizes = {v.dim: number for v, number in pairs if v.argument == argument}
        return tuple(sizes.get(dim, size) for dim, size in enumerate(self.shapes[argument]))

    def with_data(self, input_: TestInput, argument: int, numbers: Sequence[float]) -> TestInput:
        """Returns `input_` with `numbers` throughout an argument, unless `--inputs` fixes it."""
        if argument in self.filled:
            return input_._replace(planted=(*input_.planted, Planted(argument, numbers)))
        for n, variable in enumerate(self.variables):
            if (variable.argument, variable.dim) == (argument, None):
                number = int(numbers[0])
                return input_.with_number(n, number & 1 if variable.role == "truth" else number)
        return input_

    def with_ids(self, input_: TestInput) -> TestInput:
        """Returns `input_` with indices from the whole of each table, and bits in the masks."""
        kinds = (data.IDS if n in self.integer_data else x for n, x in enumerate(input_.kinds))
        return input_._replace(kinds=tuple(kinds))

    def arguments(self, input_: TestInput) -> tuple[list[Data], float]:
        """The arrays for a test input, and the work that it took to make them."""
        numbers, arrays, work = iter(input_.numbers), [], 0.0
        for n, value in enumerate(self.parameters):
            shape = tuple(next(numbers) if size == DYNAMIC else size for size in self.shapes[n])
            fixed = self.given[n].data
            if n not in self.filled:
                arrays.append(as_elements(next(numbers), value.type) if fixed is None else fixed)
                continue
            if math.prod(filter(None, shape)) > MAX_ELEMENTS:
                raise OverBudget(f"{value!r} has more than {MAX_ELEMENTS:,} elements")
            if sum(array.size for array in arrays) + math.prod(shape) > _MOST_ELEMENTS_IN_ALL:
                raise OverBudget(f"the arguments have more than {_MOST_ELEMENTS_IN_ALL:,} elements")
            key = (shape, input_.kinds[n], input_.seed)
            if n not in self._made or self._made[n][0] != key:
                made = data.fill(key[1], shape, self._fillings[n], (input_.seed, n))
                made.flags.writeable = False
                self._made[n] = key, made
                work += 60 + made.size / 60
            arrays.append(self._made[n][1])
        for argument, planted, position in input_.planted:
            array = arrays[argument].copy()
            elements = as_elements(planted, self.parameters[argument].type)
            if position is None:
                array = np.resize(elements, array.shape)
            elif array.size:
                array.put(position % array.size, elements[0])
            arrays[argument] = array
            work += 20 + array.size / 300
        return arrays, work

    def element_count(self, input_: TestInput) -> int:
        numbers = (
            n for n, v in zip(input_.numbers, self.variables, strict=True) if v.role == "size"
        )
        shapes = [[next(numbers) if n == DYNAMIC else n for n in shape] for shape in self.shapes]
        return sum(map(math.prod, shapes))

    def draw(self, variable: Variable, random: Random, odd: float) -> int:
        """Draws a typical value for a variable, or with probability `odd` an edge value."""
        if variable.role == "truth" or random.random() >= odd:
            return random.choice(_USUAL[variable.role])
        choice, constants = random.random(), self.constants
        number = random.choice(_UNUSUAL)
        if choice < 0.25 and variable.role != "size":
            number = -random.choice((1, 1, 2, 3, 5, 9, 17))
        elif choice > 0.85 and constants.compared:
            number = random.choice(constants.compared) + random.choice((-1, 0, 0, 1))
        elif choice > 0.55 and constants.sizes:
            tiles = random.choice((1, 1, 2, 3)) * random.choice(constants.sizes)
            number = tiles + random.choice((-1, 0, 0, 1))
        return min(max(number, variable.lowest), variable.highest)

    def aimed(self, input_: TestInput, random: Random) -> TestInput:
        """Moves most variables to a constant that they are compared with, to pass an `andi`."""
        for n, variable in enumerate(self.variables):
            if variable.compared and random.random() < 0.8:
                number = random.choice(variable.compared) + random.choice((-1, 0, 0, 0, 0, 1))
                input_ = input_.with_number(n, min(max(number, variable.lowest), variable.highest))
        return input_

    def edges(self, variable: Variable) -> Iterator[int]:
        """The numbers that each variable is given at least once, the more telling ones first."""
        tiles = self.constants.sizes[:-3:-1]
        numbers = [0, 1, -9, *(2 * size + 1 for size in tiles), *tiles, -1]
        numbers += [n + step for step in (0, 1, -1) for n in self.constants.compared[-6:]]
        return (n for n in dict.fromkeys(numbers) if variable.lowest <= n <= variable.highest)

    def ladders(self, variable: Variable) -> list[list[int]]:
        """Returns a rising and a falling series of values, each ending past every threshold.

        Each is at least twice the one before, so the last costs about as much as all the others.
        """
        ladders = []
        for sign in (1, -1):
            rungs: list[int] = []
            for number in sorted((n * sign + 1 for n in self.constants.thresholds), reverse=True):
                fits = variable.lowest <= sign * number <= variable.highest
                if number > 1 and fits and (not rungs or 2 * number <= abs(rungs[0]) + 1):
                    rungs.insert(0, sign * number)
            ladders += [rungs] if rungs else []
        return ladders

    def with_required_data(self, base: TestInput) -> list[TestInput]:
        """Returns `base` with each of the kinds of data that are always tried."""
        kinds = [*data.PLAIN * bool(self.filled), *["wide"] * bool(self.integer_data)]
        inputs = [base.with_kind(kind) for kind in kinds]
        if self.has_ids:
            ids = self.with_ids(base)
            inputs += [ids._replace(seed=base.seed + n) for n in (0, 1, 2)]
        if floats := self.float_data:
            inputs += [base.with_kind("halves"), base.with_kind("one-nan")]
            inputs.append(
                base.with_kind("positive-fractions").with_kind_of(floats[0], "one-infinity")
            )
        # A scalar holds one half at a time, and its NaN must meet numbers in the other arguments.
        scalars = [n for n in floats if self.shapes[n].count(1) == len(self.shapes[n])]
        inputs += [base.with_kind_of(n, "one-nan") for n in scalars[:8]]
        halves = base.with_kind("halves")
        return inputs + [halves._replace(seed=base.seed + n) for n in (1, 2, 3) if scalars]

    def with_further_data(self, base: TestInput) -> list[TestInput]:
        """Returns `base` with the optional kinds of data, and with one NaN or infinity."""
        inputs = [base.with_kind(kind) for kind in data.FURTHER if self.filled]
        for n in self.float_data:
            inputs.append(base.with_kind_of(n, "one-nan"))
            inputs.append(base.with_kind("positive-fractions").with_kind_of(n, "one-infinity"))
        return inputs
