"""Ops that may end the program, and so may protect later ops from operands that they cannot take.

These are `cf.assert`, unknown ops, and calls that may reach one. A loop that never ends is not.
"""

from padopt.analysis.cache import Analysis
from padopt.dialects.func import CallOp, FuncOp
from padopt.ir import AnyLoop, Operation, SymbolTables


class MayAbort(Analysis):
    """Finds the ops that may abort, and searches each region and each callee only once."""

    def __init__(self) -> None:
        self._symbols = SymbolTables()
        self._first: dict[Operation, Operation | None] = {}
        self._callees: dict[Operation | None, bool] = {}

    def survives(self, changed: Operation) -> bool:
        return self.first_in(changed) is None

    def first_before(self, op: Operation, loop: Operation) -> Operation | None:
        """The first op in the loop that may abort before the loop's first run of `op`."""
        abort = self.first_in(loop)
        return abort if abort is not None and _may_run_before(abort, op) else None

    def first_in(self, op: Operation) -> Operation | None:
        """The op itself, or the first one nested in it, that may abort."""
        if self._call_may_abort(op) if isinstance(op, CallOp) else _may_abort(op):
            return op
        if op.regions and op not in self._first:
            nested = (inner for r in op.regions for block in r.blocks for inner in block.ops)
            self._first[op] = next(filter(None, map(self.first_in, nested)), None)
        return self._first.get(op)

    def _call_may_abort(self, call: CallOp) -> bool:
        callee = self._symbols.lookup(call, call.callee)
        if callee not in self._callees:
            self._callees[callee] = self._reaches_an_abort(callee)
        return self._callees[callee]

    def _reaches_an_abort(self, start: Operation | None) -> bool:
        seen, pending = {start}, [start]
        while pending:
            function = pending.pop()
            if not isinstance(function, FuncOp) or not function.body.blocks:
                return True
            for op in function.walk():
                if not isinstance(op, CallOp):
                    if op is not function and _may_abort(op):
                        return True
                elif (callee := self._symbols.lookup(op, op.callee)) not in seen:
                    seen.add(callee)
                    pending.append(callee)
        return False


def _may_run_before(first: Operation, second: Operation) -> bool:
    around_second = {op.parent_op: op for op in (second, *second.ancestors())}
    mine = next(op for op in (first, *first.ancestors()) if op.parent_op in around_second)
    theirs, holder = around_second[mine.parent_op], mine.parent_op
    if mine.parent is theirs.parent:
        return mine is theirs or mine.is_before(theirs)
    # The regions of a loop run in their order.
    return not isinstance(holder, AnyLoop) or mine.parent is holder.regions[0].block


def _may_abort(op: Operation) -> bool:
    return op.is_unknown or "unknown" in op.own_effects()
