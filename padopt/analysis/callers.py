"""The calls that a module makes of each of its functions."""

from collections.abc import Sequence

from padopt.analysis.cache import Analysis
from padopt.dialects.func import CallIndirectOp, CallOp, ConstantOp
from padopt.ir import Operation, SymbolTables, Value


class Callers(Analysis):
    """Searches the module once, and again after a call has changed."""

    def __init__(self) -> None:
        self._calls: dict[Operation, dict[Operation | None, list[Sequence[Value]]]] = {}

    def survives(self, changed: Operation) -> bool:
        return not any(isinstance(op, CallOp | CallIndirectOp) for op in changed.walk())

    def arguments_of(self, function: Operation) -> list[Sequence[Value]]:
        """The arguments of each call that may be of the function."""
        module = [function, *function.ancestors()][-1]
        if module not in self._calls:
            self._calls[module] = _calls_in(module)
        return self._calls[module].get(function, [])


def _calls_in(module: Operation) -> dict[Operation | None, list[Sequence[Value]]]:
    symbols, ops = SymbolTables(), list(module.walk())
    pointers = [op for op in ops if isinstance(op, ConstantOp)]
    calls: dict[Operation | None, list[Sequence[Value]]] = {}
    for op in ops:
        if isinstance(op, CallOp):
            calls.setdefault(symbols.lookup(op, op.callee), []).append(op.arguments)
        elif isinstance(op, CallIndirectOp):
            known = [each for each in pointers if each.result is op.callee]
            for each in known or (p for p in pointers if p.result.type is op.callee.type):
                calls.setdefault(symbols.lookup(each, each.value), []).append(op.arguments)
    return calls
