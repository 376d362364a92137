"""Extracts the scalar expressions of a function, so that they can be compared on their own.

    %d = linalg.sub ins(%t, %offset)         // %offset is a splat of 128
    %r = linalg.generic ins(%d) { ^bb0(%x, %o):
      %c = arith.cmpi sgt, %x, %c1000
      ...

Within the second body, the expression is `cmpi sgt (x, 1000)`. Followed *across ops*, it is
`cmpi sgt (subi (t, 128), 1000)`. Tiling keeps the first form, and elementwise fusion the second.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from padopt.interpreter.ops.constants import decoded
from padopt.interpreter.ops.elementwise import ELEMENTWISE_OPS
from padopt.interpreter.values import Data, as_array
from padopt.ir import (
    INDEX,
    ContainerType,
    DenseElementsAttr,
    FloatAttr,
    IntegerAttr,
    Operation,
    Type,
    Value,
    element_of,
)

_MOST_STEPS = 80
_MOST_LEAVES = 6
_MOST_DEPTH = 150
_ELEMENTWISE = frozenset(ELEMENTWISE_OPS)
_MOVES = (
    *("tensor.extract_slice", "tensor.collapse_shape", "tensor.expand_shape", "tensor.cast"),
    "tensor.extract",
)
_READS = (*_MOVES, "tensor.pad", "memref.load", "affine.load", "memref.subview")

Route = tuple[Hashable, ...]
"""The indexing maps and reshapes through which a tensor is read. It tells `x` from `x` shifted."""


class Step(NamedTuple):
    """One node of an expression: an op, a constant or a leaf."""

    label: Hashable
    """Equal for steps that compute the same from the same operands."""
    type: Type
    operands: tuple[int, ...] = ()
    """The positions of earlier steps."""
    op: Operation | None = None
    constant: Data | None = None
    source: Value | None = None
    """For a leaf, the scalar or the tensor whose elements it stands for."""

    @property
    def name(self) -> str:
        """The op's name without its dialect. An `scf.if` counts as a select."""
        name = self.op.name.partition(".")[2] if self.op else ""
        return "select" if name == "if" else name


class Expression(NamedTuple):
    """A scalar computation in topological order. The last step gives its result."""

    steps: Sequence[Step]

    @property
    def leaves(self) -> list[Step]:
        return [step for step in self.steps if step.source is not None]

    @property
    def key(self) -> Hashable:
        """Equal for expressions of the same ops, wired alike, on the same constants."""
        return tuple((step.label, step.type, step.operands) for step in self.steps)


class _TooLarge(Exception):
    """An expression has too many steps or leaves to be compared."""


def expressions_of(
    functions: Sequence[Operation], *, across_ops: bool
) -> Iterator[Expression | None]:
    """Yields each outermost expression of some functions, and None for one that is too large."""
    for op in (op for function in functions for op in function.walk()):
        for value in op.results if _is_scalar_op(op) else ():
            if not all(_absorbs(user, value, across_ops) for user in value.users):
                builder = _Builder(across_ops)
                try:
                    builder.add(value, (), 0)
                except _TooLarge:
                    yield None
                    continue
                if builder.steps[-1].op:
                    yield Expression(builder.steps)


def origin_of(value: Value) -> Value:
    """The value that `value` is a slice, a reshape, a padded copy or an element of."""
    while value.op is not None and value.op.name in _READS:
        value = value.op.operands[0]
    return value


def is_elementwise_linalg(op: Any) -> bool:
    return hasattr(op, "maps") and bool(op.results) and "reduction" not in op.iterators


def _is_scalar_op(op: Operation) -> bool:
    if op.name == "scf.if":
        return not any(isinstance(type_, ContainerType) for type_ in op.result_types)
    return op.name in _ELEMENTWISE


def _absorbs(user: Operation, value: Value, across_ops: bool) -> bool:
    """Whether the expression of `value` is only a part of the expression that `user` is in."""
    if user.name in _ELEMENTWISE:
        return True
    if not across_ops:
        return False
    if user.name == "linalg.yield" and (owner := user.parent_op) and is_elementwise_linalg(owner):
        results = owner.results
    elif user.name in _MOVES and user.operands[0] is value:
        results = user.results
    else:
        is_tensor = isinstance(value.type, ContainerType)
        return is_tensor and (user.name == "tensor.dim" or is_elementwise_linalg(user))
    return all(_absorbs(other, result, True) for result in results for other in result.users)


def _uniform_constant(value: Value) -> Data | None:
    """The number in a scalar constant, in a splat, or in a tensor that is filled with either."""
    op = value.op
    if op is not None and op.name in ("linalg.fill", "tensor.splat", *_MOVES):
        is_converted = element_of(op.operands[0].type) is not element_of(value.type)
        return None if is_converted else _uniform_constant(op.operands[0])
    found = op.attributes.get("value") if op and op.name.endswith(".constant") else None
    is_splat = isinstance(found, DenseElementsAttr) and found.is_splat
    if found is None or not (is_splat or isinstance(found, IntegerAttr | FloatAttr)):
        return None
    data = as_array(decoded(found)).data
    return data.flat[:1].copy() if data.size else None


def _is_computed_from_arguments(index: Value, depth: int = 8) -> bool:
    """Whether an index follows from arguments and their sizes alone, and not from a loop."""
    op = index.op
    if op is None:
        return index.owner.name == "func.func"
    if op.name.endswith(".dim"):
        return _is_computed_from_arguments(op.operands[0], 0)
    if not depth or not (op.name in _ELEMENTWISE or op.name.endswith(".constant")):
        return False
    return all(
        x.type is not INDEX or _is_computed_from_arguments(x, depth - 1) for x in op.operands
    )


class _Builder:
    """Collects the steps of one expression."""

    def __init__(self, across_ops: bool) -> None:
        self.across_ops = across_ops
        self.steps: list[Step] = []
        self._positions: dict[Hashable, int] = {}

    def add(self, value: Value, route: Route, depth: int) -> int:
        """Returns the position of the step that gives the elements of `value`."""
        if depth > _MOST_DEPTH:
            raise _TooLarge
        if (value, route) not in self._positions:
            self._positions[value, route] = self._resolve(value, route, depth + 1)
        return self._positions[value, route]

    def _resolve(self, value: Value, route: Route, depth: int) -> int:
        op: Any = value.owner
        type_ = element_of(value.type)
        if (number := _uniform_constant(value)) is not None:
            return self._append(Step(number.tobytes(), type_, constant=number))
        if value.op is None and hasattr(op, "maps"):
            operand = op.operands[value.index]
            route = _extended(route, op.maps[value.index], "in")
            is_accumulator = value.index >= len(op.inputs) and not is_elementwise_linalg(op)
            is_followed = self.across_ops and is_elementwise_linalg(op)
            if is_followed or (not is_accumulator and _uniform_constant(operand) is not None):
                return self.add(operand, route, depth)
            return self._append(Step("leaf", type_, source=operand), value)
        if value.op is not None and _is_scalar_op(op):
            operands = list(op.operands)
            operands += [region.block.terminator.operands[value.index] for region in op.regions]
            # The range of a loop's index is unknown here, so what follows from it is a leaf.
            if all(x.type is not INDEX or _is_computed_from_arguments(x) for x in operands):
                positions = tuple(self.add(operand, route, depth) for operand in operands)
                label = op.name, frozenset(op.attributes.items())
                return self._append(Step(label, type_, positions, op))
        elif value.op is not None and self.across_ops:
            if op.name in _MOVES:
                return self.add(op.operands[0], (*route, op), depth)
            if is_elementwise_linalg(op):
                route = _extended(route, op.maps[len(op.inputs) + value.index], "out")
                return self.add(op.regions[0].block.terminator.operands[value.index], route, depth)
        return self._append(Step("leaf", type_, source=value), (value, route))

    def _append(self, step: Step, identity: Hashable = None) -> int:
        """Equal steps are merged, so that CSE does not change an expression."""
        key = step.label, step.type, step.operands, identity
        if key not in self._positions:
            self._positions[key] = len(self.steps)
            self.steps.append(step)
            if len(self.steps) > _MOST_STEPS or len(Expression(self.steps).leaves) > _MOST_LEAVES:
                raise _TooLarge
        return self._positions[key]


def _extended(route: Route, map_: Any, direction: str) -> Route:
    loops = [result.value if result.kind == "dim" else None for result in map_.results]
    return route if loops == list(range(map_.num_dims)) else (*route, (map_, direction))
