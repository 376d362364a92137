"""Resolves an op's name: to an op of ours, to an older spelling, or to a likely typo."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from padopt.ir import Attribute, DictionaryAttr, Operation, find_op
from padopt.ir.registry import REGISTRY, dialect_names, op_names
from padopt.ir.verifier import verify_regions_and_successors
from padopt.memo import memoized

if TYPE_CHECKING:
    from padopt.syntax.parsing.operation_state import OperationState
    from padopt.syntax.parsing.reader import Reader


class OtherSpelling(Operation, register=False):
    """A class that reads an op as another version than LLVM 22 writes it."""

    @classmethod
    def revise(cls, state: "OperationState", reader: "Reader", index: int) -> None:
        """May change what was read, before the op is built. `index` is that of its name."""


class OldOp(OtherSpelling, register=False):
    """An op as an older LLVM spelt it. Declare one like any op, with `register=False`.

    It is tried when today's op of that name is missing, or does not read or verify. Once the whole
    file has been read it is replaced, inner ops first.
    """

    needs_terminator: ClassVar[bool] = False

    def verify_regions(self) -> None:
        verify_regions_and_successors(self)

    def upgrade(self) -> Sequence[Operation]:
        """Detached ops to stand in its place; the last has its results. May raise `Invalid`."""
        raise NotImplementedError


def current_op(name: str, default_dialect: str) -> type[Operation] | None:
    if "." in name:
        return find_op(name)
    return find_op(f"{default_dialect or 'builtin'}.{name}") or find_op(f"builtin.{name}")


def is_renamed(word: str, op: Operation, holder: Operation) -> bool:
    """Whether the token that named a known op is a name that it no longer has."""
    if word[0] == '"':
        return word[1:-1] != op.mlir_name
    return op.mlir_name not in (word, f"{holder.default_dialect}.{word}", f"builtin.{word}")


def unknown_properties(op: Operation, properties: Attribute | None) -> list[str]:
    """The keys in the `<{...}>` of a known op's generic form that its class does not declare.

    Such a property may change what the op means, so the op is read as an unknown one, which no
    fold, pattern or pass touches. A symbol or a terminator stays known, since other ops need it.
    """
    is_needed = op.is_terminator or "sym_name" in op.schema.inherent
    if is_needed or not isinstance(properties, DictionaryAttr):
        return []
    others = op.discardable_attributes
    return [key for key, _ in properties.entries if key in others]


def newer_ops(name: str) -> Sequence[type[Operation]]:
    """The meanings that versions after LLVM 22 give to an op's full name."""
    if REGISTRY.find(name) is None:
        return ()
    from padopt.syntax.versions import newer_classes

    return newer_classes(name)


def opaque_since(name: str, tokens: Sequence[str]) -> int | None:
    """The newer LLVM that an op's tokens are from, if padopt has no meaning for that form."""
    if REGISTRY.find(name) is None:
        return None
    from padopt.syntax import versions

    return versions.opaque_since(name, " ".join(tokens))


@memoized
def old_ops(name: str) -> Sequence[type[Operation]]:
    """The older meanings of a name as it was written. Each is an OldOp, or an op of today."""
    return [kind for upgrader in REGISTRY.upgraders for kind in upgrader.meanings(name)]


def is_in_whole_dialect(name: str) -> bool:
    """Whether LLVM 22 has an op of this name only if padopt has."""
    prefix, dot, _ = name.partition(".")
    return bool(dot) and prefix != "transform" and prefix in ("std", *dialect_names())


def _is_one_slip_from(first: str, second: str) -> bool:
    """Whether the words differ by one letter added, dropped or changed, or by one swap."""
    same = next((n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)
    if same is None:
        return abs(len(first) - len(second)) == 1
    a, b = first[same:], second[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


@memoized
def near_miss(name: str) -> str | None:
    """The op of ours that an unknown name was probably meant to be."""
    prefix = name.partition(".")[0]
    for dialect in dialect_names():
        # Other projects name their dialects after upstream's, as in `linalgx`.
        if prefix == dialect or (dialect not in prefix and _is_one_slip_from(prefix, dialect)):
            for known in op_names(dialect):
                if _is_one_slip_from(name, known):
                    return known
    return None
