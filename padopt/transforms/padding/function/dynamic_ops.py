"""Finds the ops that compute on a dynamic shape, for `--bucket` and `--require-static`.

A function with a dynamic signature must pad its arguments and unpad its results, so those ops do
not count, and neither do the views, branches and calls that lead to or from them.
"""

from padopt.analysis import iree
from padopt.analysis.tensor_ops import VIEWS, tensor_ops
from padopt.dialects.common.dims import DimLike
from padopt.dialects.func import CallOp
from padopt.dialects.scf import IfOp, IndexSwitchOp
from padopt.dialects.tensor import CastOp, ExtractSliceOp, PadOp
from padopt.ir import MemRefType, Operation, SymbolTables, TensorType, Value
from padopt.ir.types import UnrankedMemRefType, UnrankedTensorType
from padopt.rewrite.capture_barriers import is_barrier


def is_dynamic(value: Value) -> bool:
    """Whether the value is a tensor or a memref whose type does not give all its sizes."""
    if isinstance(value.type, TensorType | MemRefType):
        return not value.type.is_static
    return isinstance(value.type, UnrankedTensorType | UnrankedMemRefType)


def dynamic_ops(root: Operation) -> list[Operation]:
    """The ops inside `root` that have a dynamic operand or result, and are not at a boundary."""
    ops, tables = list(tensor_ops([root])), SymbolTables()
    arguments = {v for op in ops for v in op.operands if is_dynamic(v) and iree.argument_behind(v)}
    returning = {op for op in ops if _returns(op)}
    for op in reversed(ops):
        readers = (user for user in _readers(op) if not isinstance(user, DimLike))
        if _only_passes_on(op) and returning.issuperset(readers):
            returning.add(op)
    at_boundary = set()
    for op in ops:
        if not (op.operands and op.operands[0] in arguments):
            continue
        if isinstance(op, ExtractSliceOp):
            returning.discard(op)  # An argument has no padding to remove.
        elif isinstance(op, VIEWS) or (isinstance(op, PadOp) and _only_pads(op, returning)):
            at_boundary.add(op)
            arguments.update(filter(is_dynamic, op.results))
    return [
        op
        for op in root.walk()
        if any(map(is_dynamic, (*op.operands, *op.results)))
        if not (op in at_boundary or op in returning or _computes_nothing(op, tables))
    ]


def _only_pads(op: PadOp, returning: set[Operation]) -> bool:
    """Whether the pad adds one value, and may be on the way to a static shape."""
    is_result = is_dynamic(op.result) and not returning.isdisjoint(op.result.users)
    return op.padding_value is not None and not is_result


def _returns(op: Operation) -> bool:
    is_last = op.next is None and op.parent_op is not None and op.parent_op.is_function
    return (is_last and not op.results and not op.successors) or iree.is_boundary(op)


def _only_passes_on(op: Operation) -> bool:
    """Whether the op is a view, an unpad, or the yield of a branch."""
    if isinstance(op, ExtractSliceOp):
        return op.has_zero_offsets and op.has_unit_strides
    return isinstance(op, VIEWS) or (
        op.is_terminator and isinstance(op.parent_op, IfOp | IndexSwitchOp)
    )


def _readers(op: Operation) -> list[Operation]:
    """The users of the op's results, or for a yield of the dynamic results of its branch."""
    branch = op.parent_op if op.is_terminator else None
    results = filter(is_dynamic, branch.results) if branch else op.results
    return [user for result in results for user in result.users]


def _computes_nothing(op: Operation, tables: SymbolTables) -> bool:
    """Whether the op asks for or states a size, or leaves its work to ops that are judged."""
    if isinstance(op, CallOp):
        callee = tables.lookup(op, op.callee)
        return callee is not None and bool(callee.regions[0].blocks)
    return (
        isinstance(op, CastOp | DimLike | IfOp | IndexSwitchOp)
        or op.is_terminator
        or is_barrier(op)
    )
