"""The functions of a module, and whether they changed. Nothing here needs NumPy."""

from collections.abc import Iterator

from padopt.ir import Operation, SymbolRefAttr, SymbolTables
from padopt.ir.symbols import symbol_of
from padopt.syntax import PrintOptions, print_op

Path = tuple[str, ...]

_PLAIN = PrintOptions(local_scope=True)
_NOT_RUN = ("func.func", "memref.global")
_SCRIPT_DIALECTS = ("transform", "pdl")


def functions_of(root: Operation) -> dict[Path, Operation]:
    """Those with a body, by the names of the symbols around them and their own."""
    found: dict[Path, Operation] = {}
    for op in root.walk():
        if op.name == "func.func" and op.regions[0].blocks:
            path = tuple(filter(None, map(symbol_of, [op, *op.ancestors()][-2::-1] or [op])))
            while path in found:  # Modules need no names.
                path = ("", *path)
            found[path] = op
    return found


def with_callees(function: Operation, symbols: SymbolTables) -> list[Operation]:
    """The function, and every symbol that it needs."""
    needed = [function]
    for holder in needed:
        for op in holder.walk():
            for name in op.attributes.values():
                target = isinstance(name, SymbolRefAttr) and symbols.lookup(op, name.path)
                if target and target not in needed:
                    needed.append(target)
    return needed


class Texts:
    """Printed ops, for telling whether they changed."""

    def __init__(self) -> None:
        self.symbols = SymbolTables()
        self._texts: dict[Operation, str] = {}

    def of(self, function: Operation) -> Iterator[str]:
        for op in with_callees(function, self.symbols):
            if op not in self._texts:
                # A detached copy is printed without naming the values of the whole module.
                self._texts[op] = print_op(op.clone(), _PLAIN)
            yield self._texts[op]


def outside_functions(root: Operation) -> tuple[str, Operation | None]:
    """The text of the code that is in no function and no script, and its first op."""
    if root.name in _NOT_RUN:
        return "", None
    rest = root.clone()
    for op in reversed(list(rest.walk())[1:]):
        is_module = op.name == "builtin.module"
        is_script = op.name.partition(".")[0] in _SCRIPT_DIALECTS
        if op.name in _NOT_RUN or is_script or (is_module and not op.regions[0].block.first):
            op.erase()
    ops = [op for op in rest.walk() if op.name != "builtin.module"]
    if not ops:
        return "", None
    if rest.name == "builtin.module":
        rest.attributes.clear()
    return print_op(rest, _PLAIN), ops[0]
