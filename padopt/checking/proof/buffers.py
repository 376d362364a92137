"""The symbolic value of a memref: a view of an allocation, which holds a tensor."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from padopt.checking.proof.elements import POISON
from padopt.checking.proof.tensors import Tensor
from padopt.interpreter.traps import Unsupported


@dataclass(eq=False)
class _Allocation:
    contents: Tensor
    place: Hashable | None
    """The loops and branches in which it was made; None once it may no longer be written."""
    is_on_stack: bool
    is_readable: bool = True
    """False once it is freed, or once ops on tensors may write to it in place."""


class Buffer(NamedTuple):
    """A view of an allocation. `extract` reads its part, and `insert` replaces that part."""

    storage: _Allocation
    extract: Callable[[Tensor], Tensor]
    insert: Callable[[Tensor, Tensor], Tensor]

    @classmethod
    def holding(cls, contents: Tensor, place: Hashable, *, is_on_stack: bool) -> "Buffer":
        return cls(
            _Allocation(contents, place, is_on_stack), lambda whole: whole, lambda part, whole: part
        )

    def view(
        self, extract: Callable[[Tensor], Tensor], insert: Callable[[Tensor, Tensor], Tensor]
    ) -> "Buffer":
        return Buffer(
            self.storage,
            lambda whole: extract(self.extract(whole)),
            lambda part, whole: self.insert(insert(part, self.extract(whole)), whole),
        )

    @property
    def outline(self) -> Tensor:
        """A tensor of the view's shape, for an op that reads no element."""
        return Tensor(self.extract(self.storage.contents).shape, POISON)

    def read(self) -> Tensor:
        if not self.storage.is_readable:
            raise Unsupported("it reads a buffer that has been freed, or is a writable tensor")
        return self.extract(self.storage.contents)

    def write(self, contents: Tensor, place: Hashable) -> None:
        if self.storage.place is None:
            raise Unsupported("it writes to a buffer that has become a tensor, or has been freed")
        if self.storage.place != place:
            raise Unsupported("it writes to a buffer from outside its loop or branch")
        self.storage.contents = self.insert(contents, self.storage.contents)

    def freeze(self, *, stays_readable: bool) -> None:
        """Forbids later writes, and perhaps later reads."""
        self.storage.place, self.storage.is_readable = None, stays_readable
