"""The registry: one `Dialect` for each prefix of op names, whose parts are imported on first use.

This module names no dialect. Each package that has something to add to one (`dialects`, `upgrades`,
the canonical patterns, the script adapters) says which of its own modules declares what.

A module is imported when one of its ops is first met, so no package names one that comes after it.

| Part of a `Dialect` | Holds | Listed in the `__init__.py` of |
|---|---|---|
| `ops`, `enums` | op classes, and attributes such as `#arith.fastmath` | `dialects/NAME` |
| `spellings` | classes that read an op as another LLVM wrote it | `upgrades` |
| `patterns` | an op's canonicalization patterns | `transforms/cleanup/canonical` |
| `adapters` | the functions that run script ops | (in `script/adapters.py`) |

A dialect in one file needs no list. tests/unit/ir/test_registry.py fails if a list and its modules
disagree. A second dialect, op, enum or adapter of one name raises `DuplicateDefinition`, a
`ValueError`; for an op that holds whether or not ours has been loaded yet.

Where today's syntax does not read, the parser asks each `Upgrader` in `REGISTRY.upgraders` for
other meanings of an op's name, and other spellings of a type or an attribute.
"""

from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

if TYPE_CHECKING:
    from padopt.diagnostics import Diagnostic
    from padopt.ir.enums import DialectEnum
    from padopt.ir.operation import Operation

T = TypeVar("T")

BASE_LLVM = 22
"""The version of LLVM whose ops the dialects declare."""


class DuplicateDefinition(ValueError):
    """A dialect, an op or another entry was declared under a name that is taken."""


class ModuleIndex:
    """For each op name of one dialect, the modules to import when that op is met."""

    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self.modules: dict[str, list[str]] = {}
        """The op names of each module, without the dialect's prefix. `*` stands for any name."""

    def defer(self, package: str, /, **modules: str) -> None:
        """List modules of `package` with their ops, as in `slices="extract_slice insert_slice"`."""
        for module, names in modules.items():
            self.modules.setdefault(f"{package}.{module}", []).extend(names.split())

    def load(self, name: str) -> list[ModuleType]:
        """Import and return the modules for this op, in the order in which they were listed."""
        return [import_module(module) for module in self._modules_for(name, "*")]

    def _modules_for(self, *names: str) -> list[str]:
        wanted = {name.removeprefix(f"{self._dialect}.") for name in names}
        return [module for module, own in self.modules.items() if not wanted.isdisjoint(own)]


class Catalog(ModuleIndex, Generic[T]):
    """At most one entry for each name of a dialect. Importing a listed module adds its entries."""

    def __init__(self, dialect: str, noun: str) -> None:
        super().__init__(dialect)
        self._noun = noun
        self._entries: dict[str, T] = {}
        self._declarers: dict[str, Callable[[], object]] = {}

    def __contains__(self, name: str) -> bool:
        """Whether the name has an entry or is listed. Nothing is imported."""
        return name in self._entries or name in self._declarers or bool(self._modules_for(name))

    def get(self, name: str) -> T | None:
        """The entry of that name. A module that is listed for `*` is only the last resort."""
        if name not in self._entries and name not in self._declarers:
            for module in self._modules_for(name) or self._modules_for("*"):
                import_module(module)
        if name in self._declarers:
            self._declarers.pop(name)()
        return self._entries.get(name)

    def add(self, name: str, entry: T) -> T:
        """Add an entry. Raises DuplicateDefinition if the name has one, loaded yet or not."""
        if self.get(name) is not None:
            raise DuplicateDefinition(f"the {self._noun} '{name}' is already defined")
        self._entries[name] = entry
        return entry

    def setdefault(self, name: str, entry: T) -> T:
        """The entry of that name so far, or else `entry`, which is added. Nothing is imported."""
        return self._entries.setdefault(name, entry)

    def add_later(self, name: str, declare: Callable[[], object]) -> None:
        """Reserve a name. `declare` must add its entry, and is called when that is first wanted."""
        if name in self._entries or name in self._declarers:
            raise DuplicateDefinition(f"the {self._noun} '{name}' is already defined")
        self._declarers[name] = declare

    def names(self) -> list[str]:
        """Every name that has an entry or is listed, sorted."""
        self.load("*")
        listed = {f"{self._dialect}.{n}" for own in self.modules.values() for n in own if n != "*"}
        return sorted({*self._entries, *self._declarers, *listed})


class Dialect:
    """All that padopt has for the ops with one prefix."""

    def __init__(self, name: str, module: str | None = None) -> None:
        """`module` declares the ops and enums, or lists the modules that do."""
        self.name = name
        self.module = module
        self._is_loaded = module is None
        self._ops: Catalog[type[Operation]] = Catalog(name, "op")
        self.enums: Catalog[DialectEnum] = Catalog(name, "enum")
        self.patterns = ModuleIndex(name)
        """The modules whose `PATTERNS` canonicalize each op."""
        self.spellings: Catalog[list[type[Operation]]] = Catalog(name, "spelling")
        """For a name as another version of LLVM wrote it, the classes that read it."""
        self.adapters: Catalog[Any] = Catalog(name, "script adapter")
        """The functions that run the dialect's ops in a script."""

    def load(self) -> None:
        """Import the dialect's module, unless that has been done."""
        if not self._is_loaded and self.module is not None:
            import_module(self.module)
            self._is_loaded = True

    @property
    def ops(self) -> "Catalog[type[Operation]]":
        """The op classes. Asking for them loads the dialect."""
        self.load()
        return self._ops

    def find_class(self, class_name: str) -> Any:
        """The op class of that name in a deferred module. Serves as a package's `__getattr__`."""
        # The module that lists `extract_slice` is the likeliest to hold `ExtractSliceOp`.
        guess = class_name.removesuffix("Op").lower()
        modules = self.ops.modules if class_name.endswith("Op") else {}
        likely = [m for m, own in modules.items() if guess in (n.replace("_", "") for n in own)]
        for module in (*likely, *modules):
            if (found := getattr(import_module(module), class_name, None)) is not None:
                return found
        raise AttributeError(f"module {self.module!r} has no attribute {class_name!r}")


class Upgrader(Protocol):
    """Teaches the parser what other versions of LLVM wrote. It asks only where today's fails."""

    lookalikes: Collection[str]
    """The ops whose other form reads as today's, so that a file with one needs `repair`."""

    def meanings(self, name: str) -> "Sequence[type[Operation]]":
        """The classes that may read an op of this name: each an `OldOp`, or an op of today."""

    def respell(self, text: str) -> str:
        """The text with today's spellings of types and attributes."""

    def repair(
        self, root: "Operation", names: Collection[str], warn: "Callable[[Diagnostic], None] | None"
    ) -> None:
        """Mend the ops of a file that has been read. `names` are the spellings it upgraded."""


class Registry:
    """The dialects by name, and the upgraders in the order in which they are asked."""

    def __init__(self) -> None:
        self.dialects: dict[str, Dialect] = {}
        self.upgraders: list[Upgrader] = []
        self.borrowed: dict[str, str] = {}
        """For another project's dialect, the module whose `forms` read a few of its ops."""
        self.newer_versions: dict[int, str] = {}
        """For each LLVM after the base version, the module with its table of `DIFFERENCES`."""

    def add(self, dialect: Dialect) -> Dialect:
        """Add a dialect. Raises DuplicateDefinition if its name is taken."""
        if self.dialects.setdefault(dialect.name, dialect) is not dialect:
            raise DuplicateDefinition(f"the dialect '{dialect.name}' is already defined")
        return dialect

    def __getitem__(self, name: str) -> Dialect:
        return self.dialects[name]

    def find(self, name: str) -> Dialect | None:
        """The dialect that the prefix of an op's or an attribute's name stands for."""
        return self.dialects.get(name.partition(".")[0])

    def find_or_add(self, name: str) -> Dialect:
        """Like `find`, but a prefix that is new gets an empty dialect."""
        return self.find(name) or self.add(Dialect(name.partition(".")[0]))


REGISTRY = Registry()

# Rewrites ask for the same few ops again and again.
_FOUND: "dict[str, type[Operation]]" = {}


def find_op(name: str) -> "type[Operation] | None":
    """The class of the op with this full name, or None if padopt does not know the op."""
    found = _FOUND.get(name)
    if found is None and (dialect := REGISTRY.find(name)) and (found := dialect.ops.get(name)):
        _FOUND[name] = found
    return found


def op_class(name: str) -> "type[Operation]":
    """The class of an op that is sure to exist."""
    found = find_op(name)
    assert found is not None, name
    return found


def find_enum(name: str) -> "DialectEnum | None":
    """The enum whose attributes are spelt `#name<...>`, if there is one."""
    if (dialect := REGISTRY.find(name)) is None:
        return None
    dialect.load()
    return dialect.enums.get(name)


def dialect_names() -> list[str]:
    """The dialects that come with padopt, as opposed to those that a user's ops have started."""
    return [name for name, dialect in REGISTRY.dialects.items() if dialect.module is not None]


def op_names(dialect: str) -> list[str]:
    """The full names of a dialect's ops, sorted."""
    return REGISTRY[dialect].ops.names()
