"""A standalone mlir-opt for padding. docs/python-api.md describes the names below."""

import gc
from importlib import import_module
from typing import TYPE_CHECKING

# The registry is below `dialects` and `upgrades`, which fill it, so they are imported here. No
# dialect is loaded yet. Collecting garbage meanwhile would find none, and slow every run's start.
_collects = gc.isenabled()
gc.disable()
try:
    from padopt import dialects, upgrades  # noqa: F401
finally:
    if _collects:
        gc.enable()

if TYPE_CHECKING:
    from padopt.diagnostics import Diagnostic, InputError
    from padopt.driver.api import parse, run, to_text
    from padopt.passes import Context, Pass, UsageError, option
    from padopt.rewrite.declined import Declined
    from padopt.transforms.padding.core.model import PaddingModel

__all__ = [
    "Context",
    "Declined",
    "Diagnostic",
    "InputError",
    "PaddingModel",
    "Pass",
    "UsageError",
    "option",
    "parse",
    "run",
    "to_text",
]

_HOMES = (
    "diagnostics",
    "passes",
    "rewrite.declined",
    "driver.api",
    "transforms.padding.core.model",
)


def __getattr__(name: str) -> object:
    """Loads a public name on first use, so that importing one part does not import them all."""
    if name not in __all__:
        raise AttributeError(f"module 'padopt' has no attribute '{name}'")
    homes = (vars(import_module(f"padopt.{home}")) for home in _HOMES)
    return next(members[name] for members in homes if name in members)
