"""Older spellings of ops, which the parser turns into today's on the way in.

An older meaning is tried only where today's op of that name is missing, or does not read or verify.
repairs.py has the exceptions: ops that read as today's, but meant something else.
llvm24/ holds the newer spellings, which are written as well as read.

| To add an upgrade that changes | Edit |
|---|---|
| only the name | a row of `RENAMED` in names.py |
| attributes in the generic form | old_attributes.py |
| syntax or operands | a class with `@spelt("old.name")`, whose `upgrade` returns today's ops |
| the meaning of what reads as today's op | repairs.py |
| a type or an attribute | a rule in terms.py |

A `@spelt` class is declared like any op, and its module is listed below, under its dialect. Add the
op to the sample of its version in tests/lit/upgrades/. Where Debian's mlir-13-tools, -14, -16 or
-19 is installed, a test also upgrades that tool's generic form of the sample.
"""

from collections.abc import Callable, Collection, Sequence

from padopt.diagnostics import Diagnostic
from padopt.ir import Operation, find_op, op_class
from padopt.ir.registry import REGISTRY, Dialect

# The standard dialect is gone, so it has nothing but spellings. Most were written with no prefix.
STANDARD = REGISTRY.add(Dialect("std"))
STANDARD.spellings.defer(__name__, standard="*", buffers="*")
REGISTRY["affine"].spellings.defer(__name__, loops="*")
REGISTRY["bufferization"].spellings.defer(__name__, buffers="*")
REGISTRY["linalg"].spellings.defer(
    __name__, padding="*", reshapes="*", structured="*", named="*", loops="*"
)
REGISTRY["memref"].spellings.defer(__name__, buffers="*", reshapes="*")
REGISTRY["scf"].spellings.defer(__name__, loops="*")
REGISTRY["tensor"].spellings.defer(__name__, standard="*", reshapes="*")
REGISTRY["vector"].spellings.defer(__name__, vector="*")
for _name in ("arith", "builtin", "cf", "func", "math"):
    REGISTRY[_name].spellings.defer(__name__, names="*")


def dialect_of(old_name: str) -> Dialect | None:
    """The dialect that holds the spellings of this name."""
    return REGISTRY.find(old_name) if "." in old_name else STANDARD


class OlderVersions:
    """The upgrader for LLVM 12 to 21. It imports late, so that today's syntax pays nothing."""

    lookalikes: Collection[str] = frozenset(
        ("linalg.map", "scf.parallel", "affine.parallel", "memref.atomic_rmw")
    )

    def meanings(self, name: str) -> Sequence[type[Operation]]:
        name = name.removeprefix("std.")
        if name.startswith("transform."):
            from padopt.upgrades import transform

            return transform.old_ops(name)
        dialect = dialect_of(name)
        if dialect is None or not dialect.spellings.load(name):
            return ()
        from padopt.upgrades.names import RENAMED
        from padopt.upgrades.old_attributes import with_old_attributes

        declared = dialect.spellings.get(name) or ()
        renamed = [op_class(new) for new in RENAMED.get(name, "").split()]
        current = [kind] if "." in name and (kind := find_op(name)) else []
        return [*renamed, *declared, *map(with_old_attributes, current + renamed)]

    def respell(self, text: str) -> str:
        from padopt.upgrades.terms import respell

        return respell(text)

    def repair(
        self, root: Operation, names: Collection[str], warn: Callable[[Diagnostic], None] | None
    ) -> None:
        from padopt.upgrades.repairs import repair

        repair(root, names, warn)


REGISTRY.upgraders.append(OlderVersions())
REGISTRY.newer_versions[24] = f"{__name__}.llvm24"
