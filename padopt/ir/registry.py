"""Finds definitions by name. Dialect `foo` is the module `padopt.dialects.foo`, loaded on use."""

import os
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from padopt.ir.enums import DEFINED_ENUMS, DialectEnum
from padopt.ir.operation import DEFINED_OPS, Operation

if TYPE_CHECKING:
    from types import ModuleType


@cache
def dialect_names() -> tuple[str, ...]:
    entries = os.listdir(import_module("padopt.dialects").__path__[0])
    return tuple(sorted(entry.removesuffix(".py") for entry in entries if entry[0] != "_"))


def _load_dialect_of(name: str) -> "ModuleType | None":
    dialect = name.partition(".")[0]
    return import_module(f"padopt.dialects.{dialect}") if dialect in dialect_names() else None


def find_op(name: str) -> type[Operation] | None:
    """A dialect may define `load_op(name)` to declare its rarer ops only when they are met."""
    if name not in DEFINED_OPS:
        dialect = _load_dialect_of(name)
        if name not in DEFINED_OPS and hasattr(dialect, "load_op"):
            dialect.load_op(name)  # type: ignore[union-attr]
    return DEFINED_OPS.get(name)


def op_class(name: str) -> type[Operation]:
    found = find_op(name)
    assert found is not None, name
    return found


def find_enum(name: str) -> DialectEnum | None:
    _load_dialect_of(name)
    return DEFINED_ENUMS.get(name)


def op_names(dialect: str) -> list[str]:
    """A dialect with `load_op` lists the ops that it defers in `deferred_ops()`."""
    deferred: list[str] = getattr(_load_dialect_of(dialect), "deferred_ops", list)()
    return sorted({*deferred, *(name for name in DEFINED_OPS if name.startswith(dialect + "."))})
