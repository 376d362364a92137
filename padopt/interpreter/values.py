"""Values at run time.

A defined integer scalar is a Python int; everything else is an `Array`. Integers of every width
are held sign-extended in int64 (so true is -1), and floats of every format in float64.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from padopt.interpreter.traps import Trap, Unsupported
from padopt.ir import DYNAMIC, ShapedType, Type

Data = NDArray[Any]
Shape = tuple[int, ...]


@dataclass(eq=False)
class Storage:
    """The allocation behind a memref, which all of its views share."""

    kind: Literal["heap", "stack", "global"] = "heap"
    is_read_only: bool = False
    end: str | None = None
    """How its life has ended, in words that follow "uses a buffer". None while it is live."""
    has_true_strides: bool = False
    """Whether NumPy's strides are the program's, as in a buffer allocated without a layout."""


class Array:
    """A tensor, a memref, a scalar, or a scalar of a body for many iterations (lanes) at once.

    `poison` marks the elements that are uninitialised or poison; None stands for no element. Only
    a memref and a private array (see `ops.in_place`) change. A memref always has both layers,
    which its views share, and a `storage`. So does a tensor that is backed by a buffer.
    """

    __slots__ = ("data", "is_private", "poison", "storage")

    def __init__(self, data: Data, poison: Data | None = None) -> None:
        self.data = data
        self.poison = poison
        self.is_private = False
        self.storage: Storage | None = None

    @property
    def shape(self) -> Shape:
        return self.data.shape

    def map_layers(self, move: Callable[[Data], Data]) -> "Array":
        """The array with its elements, and their marks, rearranged by `move`."""
        return Array(move(self.data), None if self.poison is None else move(self.poison))

    def copy(self) -> "Array":
        return self.map_layers(np.ndarray.copy)

    def broadcast_to(self, shape: Shape) -> "Array":
        return self if self.shape == shape else self.map_layers(lambda d: np.broadcast_to(d, shape))

    def reshaped(self, shape: Sequence[int]) -> "Array":
        return self.map_layers(lambda data: data.reshape(shape))

    def at(self, where: Any) -> "Array":
        return self.map_layers(lambda data: np.asarray(data[where]))

    def write(self, where: Any, part: "Array") -> None:
        """Overwrites elements of a memref, or of an array that nothing else sees."""
        self.data[where] = part.data
        if self.poison is None and part.poison is not None:
            self.poison = np.zeros(self.shape, np.bool_)
        if self.poison is not None:
            self.poison[where] = False if part.poison is None else part.poison

    def mark_poison(self, where: Any) -> None:
        """Poisons elements of an array that has a poison layer of its own."""
        assert self.poison is not None
        self.poison[where] = True

    def trimmed(self) -> "Array":
        """The array, without its poison layer if that is empty. A layer slows every later op."""
        return self if self.poison is None or self.poison.any() else Array(self.data)

    def as_buffer(self, storage: Storage | None = None) -> "Array":
        """A copy that can serve as a memref."""
        buffer = self.copy()
        if buffer.poison is None:
            buffer.poison = np.zeros(self.shape, np.bool_)
        buffer.storage = storage or Storage()
        return buffer

    def defined_data(self) -> Data:
        """The elements, for use as indices, sizes or conditions. Traps on poison."""
        if self.poison is not None and self.poison.any():
            raise Trap("depends on an uninitialised or poison value")
        return self.data

    def __index__(self) -> int:
        if self.defined_data().size != 1:
            raise Unsupported("it has an operand that changes from element to element")
        return int(self.data.item())


RuntimeValue = int | Array


def as_array(value: RuntimeValue) -> Array:
    return value if isinstance(value, Array) else Array(np.array(value, np.int64))


def as_scalar(value: Array) -> RuntimeValue:
    """A value of scalar type in its usual form: a defined integer becomes an int."""
    if value.data.ndim == 0:
        value = value.trimmed()
        if value.poison is None and value.data.dtype.kind == "i":
            return int(value.data)
    return value


def assembled(data: Data, poison: Data | None) -> Array:
    """Makes an array from its data and a poison mask, which is broadcast to the data's shape."""
    data = np.asarray(data)
    if poison is None or not poison.any():
        return Array(data)
    return Array(data, np.broadcast_to(poison, data.shape))


def either(first: Data | None, second: Data | None) -> Data | None:
    return first if second is None else second if first is None else first | second


def format_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "()"


def require_shape(shape: Sequence[int], wanted: Sequence[int], what: str, stage: int = 0) -> None:
    """Traps unless the shapes agree; DYNAMIC fits any size. `what` formats the two shapes."""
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
