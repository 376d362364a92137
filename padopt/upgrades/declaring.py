"""The decorator and the base classes with which old ops are declared."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from padopt.dialects.linalg import bodies
from padopt.ir import DYNAMIC, MemRefType, Operation, Size, Type, Value, op_class
from padopt.ir.attributes import number_attr
from padopt.ir.types import INDEX
from padopt.syntax import OldOp, Reader
from padopt.syntax.parsing.operation_state import OperationState
from padopt.upgrades import dialect_of
from padopt.upgrades.old_attributes import modernize

K = TypeVar("K", bound=type[OldOp])
Op = TypeVar("Op", bound=Operation)


def add_spelling(name: str, kind: type[OldOp]) -> None:
    """Add one meaning of an old name. A name's meanings are tried in the order of declaration."""
    dialect = dialect_of(name)
    assert dialect is not None, name
    dialect.spellings.setdefault(name, []).append(kind)


def spelt(*names: str) -> Callable[[K], K]:
    """Declares a class as one meaning of each name. The standard dialect's have no prefix."""

    def declare(kind: K) -> K:
        for name in names:
            add_spelling(name, type(name, (kind,), {"name": name}, register=False))
        return kind

    return declare


class Old(OldOp):
    """An old op whose properties are declared as today's, and are also read in older encodings."""

    @classmethod
    def revise(cls, state: OperationState, reader: Reader, index: int) -> None:
        modernize(state)

    def hand_over(self, new: Op) -> Op:
        """Give the op that takes its place the attributes that were not its own properties."""
        new.attributes = self.discardable_attributes | new.attributes
        return new

    def become(self, name: str, /, **fields: Any) -> Operation:
        return self.hand_over(op_class(name).create(**fields))


class OpSequence(list[Operation]):
    """Detached ops, in the order in which they are to run."""

    def add(self, op: Operation) -> Value:
        self.append(op)
        return op.result

    def emit(self, name: str, /, **fields: Any) -> Value:
        return self.add(op_class(name).create(**fields))

    def constant(self, number: float, type_: Type = INDEX) -> Value:
        return self.emit("arith.constant", value=number_attr(number, type_))

    def size(self, value: Value, dim: int) -> Size:
        """The size of one dim of a ranked tensor or memref."""
        if (static := value.shaped_type.shape[dim]) != DYNAMIC:
            return static
        name = "memref.dim" if isinstance(value.type, MemRefType) else "tensor.dim"
        return self.emit(name, source=value, index=self.constant(dim))

    def converted(self, scalar: Value, type_: Type) -> Value:
        """The scalar converted to `type_`, as a named linalg op converts an element."""
        implied = bodies.implied_body(bodies.converted, (scalar.type, type_), False)
        block = implied.instantiate(scalar.location)
        block.arguments[0].replace_uses(scalar)
        *ops, last = block.ops
        (result,) = last.operands
        last.erase()
        for op in ops:
            op.detach()
        self.extend(ops)
        return result


@contextmanager
def reading_as(reader: Reader, words: Mapping[str, str], end: int) -> Iterator[None]:
    """Within this block, the reader sees the old `words` up to `end` as today's words."""
    texts = reader.tokens.texts
    old = {index: texts[index] for index in range(reader.position, end) if texts[index] in words}
    try:
        for index, word in old.items():
            texts[index] = words[word]
        yield
    finally:
        for index, word in old.items():
            texts[index] = word
