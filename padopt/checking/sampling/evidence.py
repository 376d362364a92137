"""Decides whether the test inputs on which two functions agreed could have shown a fault.

Two networks that both give NaNs agree, and so do two whose last layer is saturated, whatever
either computes before that. Such an input is *blind*.
"""

from collections.abc import Collection, Sequence

import numpy as np

from padopt.checking.sampling.input_space import InputSpace, TestInput
from padopt.interpreter.calling import observables
from padopt.interpreter.values import Array, Data
from padopt.ir import MemRefType, Operation, Value

_LEAST_CHANGE = 2.0**-12
"""The share of its size by which an element must change with the data, to count as changing."""


class Evidence:
    """What the agreeing inputs have shown of each result."""

    def __init__(self, old: Operation, new: Operation, space: InputSpace) -> None:
        self._names = [name for name, _ in observables(old)]
        self._is_computed = [_results_from_data(f, space.filled) for f in (old, new)]
        self._hidden: set[int] = set()
        """The results that some input gave as NaNs."""
        self._shown: set[int] = set()
        self._samples: dict[int, dict[tuple[int, ...], Data]] = {}
        """The first value of each result, by input sizes, until other data has changed it."""
        self._changed: set[int] = set()

    def add(self, input_: TestInput, results: Sequence[Array], *, has_reduced: bool) -> bool:
        """Records an input, and tells whether it is blind."""
        hidden, shown = set(), set()
        for n, result in enumerate(results):
            in_old, in_new = (flags[n] for flags in self._is_computed)
            if not result.data.size:
                continue
            if _is_hidden(result.data, has_reduced) and (has_reduced or in_new):
                hidden.add(n)
                continue
            shown.add(n)
            # A result that only a planted extreme can move is still saturated on ordinary data.
            if has_reduced and in_old and n not in self._changed and not input_.planted:
                first = self._samples.setdefault(n, {}).setdefault(input_.numbers, result.data)
                if first is not result.data and _has_changed(first, result.data):
                    self._changed.add(n)
                    del self._samples[n]
        self._hidden |= hidden
        self._shown |= shown
        return bool(hidden) and not shown

    def blindness(self) -> str | None:
        """Why the inputs so far could have missed a fault in a result; None if they could not."""
        if hidden := self._hidden - self._shown:
            return f"{self._names[min(hidden)]} is NaN or infinite on every input that was tried"
        if self._samples:
            return f"{self._names[min(self._samples)]} is the same on all data that was tried"
        return None


def _is_hidden(data: Data, has_reduced: bool) -> bool:
    """Whether NaNs or infinities cover a result. After a reduction, half of it is enough."""
    if data.dtype.kind != "f":
        return False
    nans = np.count_nonzero(np.isnan(data))
    if has_reduced:
        return bool(2 * nans > data.size or not np.isfinite(data).any())
    return bool(nans == data.size)


def _has_changed(first: Data, second: Data) -> bool:
    if first.shape != second.shape or first.dtype.kind != "f":
        return not np.array_equal(first, second)
    with np.errstate(all="ignore"):
        return bool(
            np.any(np.isfinite(second) & (abs(first - second) > _LEAST_CHANGE * abs(first)))
        )


def _results_from_data(function: Operation, filled: Collection[int]) -> list[bool]:
    """Tells for each observable whether it may depend on the data of the `filled` arguments."""
    region, count = function.regions[0], len(observables(function))
    sources: set[Value] = {region.block.arguments[n] for n in filled}
    is_traceable = len(region.blocks) == 1 and not any(
        isinstance(value.type, MemRefType) for op in function.walk() for value in op.operands
    )
    if not is_traceable:
        return [bool(sources)] * count
    for op in region.block.ops:
        if not sources.isdisjoint(_data_operands(op)):
            sources.update(op.results)
    flags = [value in sources for value in region.block.terminator.operands]
    return flags + [False] * (count - len(flags))


def _data_operands(op: Operation) -> list[Value]:
    """The values whose elements an op may read."""
    if op.name == "tensor.dim":
        return []
    operands = list(op.operands)
    if hasattr(op, "maps"):
        pairs = zip(operands, op.regions[0].block.arguments, strict=False)
        operands = [operand for operand, argument in pairs if argument.users]
    return operands + op.captured_values()
