"""Finds passes by name: built-in ones by their file, others by their entry point."""

import os
import re
from dataclasses import is_dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from padopt.passes import builtin
from padopt.passes.base import Pass
from padopt.passes.usage import UsageError, did_you_mean

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

MLIR_OPT_SPELLINGS = {
    "resolve-ranked-shaped-type-result-dims": "resolve-dims",
    "resolve-shaped-type-result-dims": "resolve-dims",
    "test-linalg-transform-patterns=test-decompose-pad-tensor": "decompose-pad",
    "test-linalg-transform-patterns=test-swap-subtensor-padtensor": "swap-slice-of-pad",
    "test-transform-dialect-erase-schedule": "erase-schedule",
    "test-transform-dialect-interpreter": "transform-interpreter",
}
_OLD_HOISTING = r"test-linalg-transform-patterns=test-hoist-padding(?:=(.*)|-(2)-level)"


@cache
def _builtin_modules() -> dict[str, str]:
    files = [file for file in os.listdir(builtin.__path__[0]) if not file.startswith(("_", "."))]
    stems = [file.removesuffix(".py") for file in sorted(files) if file.endswith(".py")]
    return {stem.replace("_", "-"): f"{builtin.__name__}.{stem}" for stem in stems}


def _entry_points() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group="padopt.passes")


def pass_names() -> list[str]:
    """The built-in passes, then the installed ones. Scans package metadata, which is slow."""
    return [*_builtin_modules(), *sorted(_entry_points().names - _builtin_modules().keys())]


def names_builtin_pass(name: str, options: str) -> bool:
    return usual_spelling(name, options)[0] in _builtin_modules()


def find_pass(name: str) -> type[Pass]:
    if name in _builtin_modules():
        members = vars(import_module(_builtin_modules()[name])).values()
        passes: list[type[Pass]] = [member for member in members if _is_pass(member)]
        return next(kind for kind in passes if getattr(kind, "name", None) == name)
    installed = _entry_points()
    if name not in installed.names:
        from padopt.passes.mlir_opt_flags import advice, is_mlir_opt_flag

        if is_mlir_opt_flag(name):
            raise UsageError(advice(name, ""))
        raise UsageError(f"unknown pass '{name}'{did_you_mean(name, pass_names())}")
    entry = installed[name]
    try:
        found: type[Pass] = entry.load()
    except Exception as fault:
        raise UsageError(f"cannot load the pass '{name}' from {entry.value}: {fault}") from fault
    if not _is_pass(found):
        raise UsageError(f"the pass '{name}' ({entry.value}) is not a dataclass and a padopt.Pass")
    return found


def create_pass(name: str, options: str = "") -> Pass:
    """The pass that `--name=options` asks for. Raises UsageError."""
    name, options = usual_spelling(name, options)
    return find_pass(name).from_options(options)


def usual_spelling(name: str, options: str) -> tuple[str, str]:
    """padopt's name and options for a pass that may be spelt as in mlir-opt."""
    if hoisting := re.fullmatch(_OLD_HOISTING, f"{name}={options}"):
        return "hoist-padding", f"loops={hoisting[2] or hoisting[1]}"
    if usual := MLIR_OPT_SPELLINGS.get(f"{name}={options}"):
        return usual, ""
    return MLIR_OPT_SPELLINGS.get(name, name), options


def _is_pass(candidate: object) -> bool:
    return isinstance(candidate, type) and is_dataclass(candidate) and issubclass(candidate, Pass)
