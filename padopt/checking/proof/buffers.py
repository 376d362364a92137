"""The symbolic value of a memref: a view of an allocation, which holds a tensor."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from padopt.checking.proof.tensors import Tensor
from padopt.interpreter.traps import Unsupported


@dataclass(eq=False)
class _Allocation:
    contents: Tensor
    place: Hashable | None
    """The loops and branches in which it was made; None once it may no longer be written."""


class Buffer(NamedTuple):
    """`extract` gives the view's part of the allocation, and `insert` puts a new part into it."""

    storage: _Allocation
    extract: Callable[[Tensor], Tensor]
    insert: Callable[[Tensor, Tensor], Tensor]

    @classmethod
    def holding(cls, contents: Tensor, place: Hashable) -> "Buffer":
        return cls(_Allocation(contents, place), lambda whole: whole, lambda part, whole: part)

    def view(
        self, extract: Callable[[Tensor], Tensor], insert: Callable[[Tensor, Tensor], Tensor]
    ) -> "Buffer":
        return Buffer(
            self.storage,
            lambda whole: extract(self.extract(whole)),
            lambda part, whole: self.insert(insert(part, self.extract(whole)), whole),
        )

    def read(self) -> Tensor:
        return self.extract(self.storage.contents)

    def write(self, contents: Tensor, place: Hashable) -> None:
        if self.storage.place is None:
            raise Unsupported("it writes to a buffer that has become a tensor, or has been freed")
        if self.storage.place != place:
            raise Unsupported("it writes to a buffer from outside its loop or branch")
        self.storage.contents = self.insert(contents, self.storage.contents)

    def freeze(self) -> None:
        self.storage.place = None
