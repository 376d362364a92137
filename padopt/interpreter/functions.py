"""Finds the functions of a module, and what they call. Nothing here needs NumPy."""

from padopt.ir import Operation, SymbolRefAttr, SymbolTables
from padopt.ir.symbols import symbol_of

Path = tuple[str, ...]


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
