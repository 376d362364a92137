"""Lets a dialect's package import a module only when one of its ops or classes is asked for."""

from importlib import import_module
from typing import Any


class OnDemand:
    """Each keyword is a module, with the op names (no prefix) and classes that it defines.

    A module with a table `ROWS` declares just the row that is asked for, in `declare(name)`.
    """

    def __init__(self, package: str, **contents: str) -> None:
        self._package = package
        self._prefix = package.rpartition(".")[2] + "."
        self._homes = {name: module for module, text in contents.items() for name in text.split()}

    def _module_of(self, name: str) -> Any:
        return import_module(f"{self._package}.{self._homes[name]}")

    def load_op(self, name: str) -> None:
        short = name.removeprefix(self._prefix)
        if short in self._homes and short.islower():
            module = self._module_of(short)
            if short in getattr(module, "ROWS", ()):
                module.declare(short)

    def deferred_ops(self) -> list[str]:
        return [self._prefix + name for name in self._homes if name.islower()]

    def find_class(self, name: str) -> Any:
        if name not in self._homes or name.islower():
            raise AttributeError(f"module '{self._package}' has no attribute '{name}'")
        return getattr(self._module_of(name), name)
