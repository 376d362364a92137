"""Folds the copy nests of equal layers without running each of them.

No element decides where another goes, so a nest moves any weights in the same way. When a nest
comes a second time, it is run on the numbers of its elements instead, and is then one gather.
"""

import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from padopt.analysis.used_values import used_values
from padopt.ir import LoopLike, Operation, TensorType, Type, Value
from padopt.transforms.cleanup.cse import signature_of, structure_of
from padopt.transforms.constants.evaluation import Evaluator, Tensor, is_splat

_MOST_ELEMENTS = 1 << 24
"""The numbers of a larger tensor's elements would take too much memory."""


class _Gather(NamedTuple):
    numbers: Tensor
    """For each element of the result, its place among the inputs' elements and then `own`."""
    own: list[Tensor]
    """The elements that the nest brings itself, such as its padding value."""


SeenNests = dict[Hashable, _Gather | None]


class NestEvaluator(Evaluator):
    """An evaluator that shares `seen` with those of the other constants."""

    def __init__(
        self, read: Callable[[Operation], Tensor], max_bytes: int, seen: SeenNests
    ) -> None:
        super().__init__(read, max_bytes)
        self._seen, self._is_in_nest = seen, False

    def _loop(self, loop: LoopLike) -> list[Any]:
        if self._is_in_nest:
            return super()._loop(loop)
        given = {value: self._values[value] for value in used_values(loop)}
        key = _key(loop, given, self._max_bytes)
        if key not in self._seen:
            self._is_in_nest = True
            results = super()._loop(loop)
            self._is_in_nest = False
            if _can_be_numbered(loop, [*given.values(), *results]) and not is_splat(results[0]):
                self._seen[key] = None
            return results
        gather = self._seen[key] = self._seen[key] or _Numbering(self._read).of(loop, given)
        inputs = [_distinct(each) for each in given.values() if isinstance(each, np.ndarray)]
        return [np.concatenate([*inputs, *gather.own])[gather.numbers]]


def _key(loop: LoopLike, given: dict[Value, Any], max_bytes: int) -> Hashable:
    """All that decides where a nest puts each element."""
    used = list(given)
    known = [
        (each.shape, is_splat(each)) if isinstance(each, np.ndarray) else each
        for each in given.values()
    ]
    operands = map(used.index, loop.operands)
    return signature_of(loop), structure_of([loop.loop_body], used), *operands, *known, max_bytes


def _can_be_numbered(loop: LoopLike, values: Sequence[Any]) -> bool:
    types = [type_ for op in loop.walk() for type_ in (*op.operand_types, *op.result_types)]
    elements = {type_.element for type_ in types if isinstance(type_, TensorType)}
    has_one_tensor = [isinstance(type_, TensorType) for type_ in loop.result_types] == [True]
    sizes = [each.size for each in values if isinstance(each, np.ndarray)]
    return has_one_tensor and len(elements) == 1 and max(sizes) <= _MOST_ELEMENTS


def _distinct(tensor: Tensor) -> Tensor:
    """The elements in a row, and for a splat only one."""
    return tensor.flat[:1] if is_splat(tensor) else tensor.reshape(-1)


class _Numbering(Evaluator):
    """Runs a nest with a number in the place of each element."""

    def __init__(self, read: Callable[[Operation], Tensor]) -> None:
        super().__init__(lambda op: self._own(op, lambda: read(op)), sys.maxsize)
        self._rows: list[Tensor] = []
        self._numbered: dict[Hashable, Tensor] = {}

    def of(self, loop: LoopLike, given: dict[Value, Any]) -> _Gather:
        for value, each in given.items():
            self._values[value] = self._number(each) if isinstance(each, np.ndarray) else each
        inputs = len(self._rows)
        (numbers,) = self._loop(loop)
        return _Gather(numbers, self._rows[inputs:])

    def _number(self, tensor: Tensor) -> Tensor:
        first = sum(map(len, self._rows))
        self._rows.append(row := _distinct(tensor))
        numbers = np.arange(first, first + len(row), dtype=np.uint32)
        shape = tensor.shape if len(row) == tensor.size else ()
        return np.broadcast_to(numbers.reshape(shape), tensor.shape)

    def _own(self, key: Hashable, make: Callable[[], Tensor]) -> Tensor:
        if key not in self._numbered:
            self._numbered[key] = self._number(make())
        return self._numbered[key]

    def _element(self, value: Value) -> Tensor:
        element = super()._element(value)
        return self._own(element.tobytes(), lambda: element)

    def _zero(self, type_: Type) -> Tensor:
        zero = super()._zero(type_)
        return self._own(zero.tobytes(), lambda: zero)
