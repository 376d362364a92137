"""Values at run time.

A defined integer scalar is a Python int; everything else is an `Array`. Integers of every width
are held sign-extended in int64 (so true is -1), and floats of every format in float64.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from padopt.interpreter.traps import RoundingDependent, Trap, Unsupported
from padopt.ir import DYNAMIC, ShapedType, Type

Data = NDArray[Any]
Shape = tuple[int, ...]


class Array:
    """A tensor, a memref, a scalar, or a scalar of a body for many iterations at once.

    `poison` marks elements that are uninitialised or poison. `slack` bounds how far each element
    is from what it would be had no sum been rounded. None stands for all zeros. Only a memref
    changes; it has all three layers, which its views share.
    """

    __slots__ = ("data", "poison", "slack")

    def __init__(self, data: Data, poison: Data | None = None, slack: Data | None = None) -> None:
        self.data = data
        self.poison = poison
        self.slack = slack

    @property
    def shape(self) -> Shape:
        return self.data.shape

    def map_layers(self, move: Callable[[Data], Data]) -> "Array":
        """The elements rearranged by `move`."""
        poison, slack = self.poison, self.slack
        return Array(
            move(self.data),
            None if poison is None else move(poison),
            None if slack is None else move(slack),
        )

    def copy(self) -> "Array":
        return self.map_layers(np.ndarray.copy)

    def broadcast_to(self, shape: Shape) -> "Array":
        return self if self.shape == shape else self.map_layers(lambda d: np.broadcast_to(d, shape))

    def reshaped(self, shape: Sequence[int]) -> "Array":
        return self.map_layers(lambda data: data.reshape(shape))

    def at(self, where: Any) -> "Array":
        return self.map_layers(lambda data: np.asarray(data[where]))

    def write(self, where: Any, part: "Array") -> None:
        """Only for a memref, or a copy that nothing else sees yet."""
        self.data[where] = part.data
        if self.poison is None and part.poison is not None:
            self.poison = np.zeros(self.shape, np.bool_)
        if self.slack is None and part.slack is not None:
            self.slack = np.zeros(self.shape)
        if self.poison is not None:
            self.poison[where] = False if part.poison is None else part.poison
        if self.slack is not None:
            self.slack[where] = 0 if part.slack is None else part.slack

    def trimmed(self) -> "Array":
        """Without the layers that mark nothing, which would slow every later op."""
        if self.poison is None and self.slack is None:
            return self
        return Array(self.data, if_any(self.poison), if_any(self.slack))

    def as_buffer(self) -> "Array":
        buffer = Array(self.data.copy(), np.zeros(self.shape, np.bool_), np.zeros(self.shape))
        buffer.write(..., self)
        return buffer

    def defined_data(self) -> Data:
        """The elements, for use as indices, sizes or conditions."""
        if self.poison is not None and self.poison.any():
            raise Trap("depends on an uninitialised or poison value")
        if self.slack is not None and self.slack.any():
            raise RoundingDependent
        return self.data

    def __index__(self) -> int:
        if self.defined_data().size != 1:
            raise Unsupported("it has an operand that changes from element to element")
        return int(self.data.item())


RuntimeValue = int | Array


def if_any(layer: Data | None) -> Data | None:
    return layer if layer is not None and np.count_nonzero(layer) else None


def as_array(value: RuntimeValue) -> Array:
    return value if isinstance(value, Array) else Array(np.array(value, np.int64))


def as_scalar(value: Array) -> RuntimeValue:
    """A value of scalar type in its usual form."""
    if value.data.ndim == 0:
        value = value.trimmed()
        if value.poison is None and value.slack is None and value.data.dtype.kind == "i":
            return int(value.data)
    return value


def assembled(data: Data, poison: Data | None, slack: Data | None) -> Array:
    """An array from layers that need only broadcast to the shape of `data`."""
    data = np.asarray(data)
    if poison is None and slack is None:
        return Array(data)
    layers = [if_any(poison), if_any(slack)]
    return Array(data, *[x if x is None else np.broadcast_to(x, data.shape) for x in layers])


def either(first: Data | None, second: Data | None) -> Data | None:
    return first if second is None else second if first is None else first | second


def format_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "()"


def require_shape(shape: Sequence[int], wanted: Sequence[int], what: str, stage: int = 0) -> None:
    """Trap unless the shapes agree. `what` has a place for each, and DYNAMIC fits any size."""
    if shape == wanted:
        return
    gaps = [0 if b == DYNAMIC else a - b for a, b in zip(shape, wanted, strict=False)]
    if len(shape) != len(wanted) or any(gaps):
        dim = next((n for n, gap in enumerate(gaps) if gap), None)
        message = what.format(format_shape(shape), format_shape(wanted).replace(str(DYNAMIC), "?"))
        raise Trap(message) if dim is None else Trap(message, gaps[dim], stage + dim)


def require_type(shape: Sequence[int], type_: Type) -> None:
    if isinstance(type_, ShapedType):
        require_shape(shape, type_.shape, "gives the shape {}, but its type says {}", stage=1000)


def require_sizes(sizes: Sequence[int], what: str = "size") -> None:
    for dim, size in enumerate(sizes):
        if size < 0:
            raise Trap(f"has the negative {what} {size}", size, dim)


def require_inside(positions: Sequence[int | Data], shape: Shape, stage: int = 0) -> None:
    for dim, (position, size) in enumerate(zip(positions, shape, strict=True)):
        if isinstance(position, int):
            low = high = position
        else:
            low, high = int(position.min()), int(position.max())
        if low < 0 or high >= size:
            wrong, gap = (low, low) if low < 0 else (high, high - size + 1)
            message = f"is out of bounds: index {wrong} in dim {dim} of {format_shape(shape)}"
            raise Trap(message, gap, stage + dim)
