"""Finds the functions of a module, and what they call. Nothing here needs NumPy."""

from collections.abc import Sequence

from padopt.ir import MemRefType, Operation, SymbolRefAttr, SymbolTables, UnrankedMemRefType, Value
from padopt.ir.symbols import symbol_of

Path = tuple[str, ...]


def functions_of(root: Operation) -> dict[Path, Operation]:
    """The functions that have a body, each by its path of symbol names."""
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


def may_pass_one_buffer_twice(symbols: Sequence[Operation]) -> bool:
    """Whether a call in these functions may get two memrefs that are views of one buffer."""
    for call in (op for symbol in symbols for op in symbol.walk() if op.name == "func.call"):
        origins = [x for operand in _memrefs(call.operands) for x in _origins(operand)]
        if len(set(origins)) < len(origins) or (None in origins and len(origins) > 1):
            return True
    return False


def _memrefs(values: Sequence[Value]) -> list[Value]:
    return [x for x in values if isinstance(x.type, MemRefType | UnrankedMemRefType)]


def _origins(buffer: Value) -> set[object]:
    """The allocations, globals and arguments that a memref may be a view of. None is any."""
    op = buffer.op
    if op is None:
        owner = buffer.block.parent_op
        is_argument = owner and owner.name == "func.func" and buffer.block is owner.regions[0].block
        return {buffer if is_argument else None}
    if op.name == "memref.get_global":
        return {op.attributes["name"]}
    if op.name in ("memref.alloc", "memref.alloca", "bufferization.clone"):
        return {buffer}
    if op.name == "bufferization.to_buffer":
        return {op.operands[0]}
    sources = _memrefs(op.operands) if op.name.startswith(("memref.", "arith.")) else []
    return set().union(*map(_origins, sources)) or {None}
