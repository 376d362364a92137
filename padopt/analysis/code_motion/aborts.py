"""Ops that may end the program, and so may protect the ops after them from undefined operands."""

from padopt.dialects.func import CallOp, FuncOp
from padopt.ir import Operation, SymbolTables


class Stops:
    """Remembers its answers. They hold as long as only ops without effects come and go."""

    def __init__(self) -> None:
        self._symbols = SymbolTables()
        self._first: dict[Operation, Operation | None] = {}
        self._callees: dict[Operation | None, bool] = {}

    def first_in(self, op: Operation) -> Operation | None:
        """The op itself, or the first one nested in it, that may stop the program."""
        if self._call_may_stop(op) if isinstance(op, CallOp) else _may_stop(op):
            return op
        if op.regions and op not in self._first:
            nested = (inner for r in op.regions for block in r.blocks for inner in block.ops)
            self._first[op] = next(filter(None, map(self.first_in, nested)), None)
        return self._first.get(op)

    def _call_may_stop(self, call: CallOp) -> bool:
        callee = self._symbols.lookup(call, call.callee)
        if callee not in self._callees:
            self._callees[callee] = self._reaches_a_stop(callee)
        return self._callees[callee]

    def _reaches_a_stop(self, start: Operation | None) -> bool:
        seen, pending = {start}, [start]
        while pending:
            function = pending.pop()
            if not isinstance(function, FuncOp) or not function.body.blocks:
                return True
            for op in function.walk():
                if not isinstance(op, CallOp):
                    if op is not function and _may_stop(op):
                        return True
                elif (callee := self._symbols.lookup(op, op.callee)) not in seen:
                    seen.add(callee)
                    pending.append(callee)
        return False


def _may_stop(op: Operation) -> bool:
    return op.is_unknown or "unknown" in op.own_effects()
