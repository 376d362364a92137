"""Lets a dialect's package import each of its modules only when one of its ops is wanted."""

from importlib import import_module
from typing import Any


class Deferred:
    """`modules` gives, for each module, the names of its ops without the dialect's prefix."""

    def __init__(self, package: str, **modules: str) -> None:
        dialect = package.rpartition(".")[2]
        self._package = package
        self._homes = {
            f"{dialect}.{op}": f"{package}.{module}"
            for module, ops in modules.items()
            for op in ops.split()
        }

    def load_op(self, name: str) -> None:
        if name in self._homes:
            import_module(self._homes[name])

    def op_names(self) -> list[str]:
        return list(self._homes)

    def find_class(self, name: str) -> Any:
        """Serves as the package's `__getattr__`."""
        for home in dict.fromkeys(self._homes.values()) if name.endswith("Op") else ():
            if (found := getattr(import_module(home), name, None)) is not None:
                return found
        raise AttributeError(f"module {self._package!r} has no attribute {name!r}")
