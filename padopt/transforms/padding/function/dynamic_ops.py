"""Finds the ops that compute on a dynamic shape, for `--bucket` and `--require-static`.

A function with a dynamic signature must pad its arguments and unpad its results, so those ops do
not count, and neither do the views, branches and calls that lead to or from them.
"""

from padopt.analysis import iree
from padopt.analysis.tensor_ops import tensor_ops
from padopt.dialects.common.dims import DimLike
from padopt.dialects.func import CallOp
from padopt.dialects.scf import IfOp, IndexSwitchOp
from padopt.dialects.tensor import (
    CastOp,
    CollapseShapeOp,
    ExpandShapeOp,
    ExtractSliceOp,
    PadOp,
    ReshapeOp,
)
from padopt.ir import MemRefType, Operation, SymbolTables, TensorType, Value
from padopt.ir.types import UnrankedMemRefType, UnrankedTensorType
from padopt.rewrite.capture_barriers import is_barrier

VIEWS = (CastOp, CollapseShapeOp, ExpandShapeOp, ReshapeOp)


def is_dynamic(value: Value) -> bool:
    """Whether the value is a tensor or a memref whose type does not give all its sizes."""
    if isinstance(value.type, TensorType | MemRefType):
        return not value.type.is_static
    return isinstance(value.type, UnrankedTensorType | UnrankedMemRefType)


def dynamic_ops(root: Operation) -> list[Operation]:
    """The ops inside `root` that have a dynamic operand or result, and are not at a boundary."""
    ops, tables = list(tensor_ops([root])), SymbolTables()
    arguments = {value for op in ops for value in op.operands if iree.argument_behind(value)}
    at_boundary = set()
    for op in ops:
        if isinstance(op, (*VIEWS, PadOp)) and op.operands[0] in arguments:
            at_boundary.add(op)
            arguments.add(op.result)
    returning = {op for op in ops if _returns(op)}
    for op in reversed(ops):
        if _only_passes_on(op) and returning.issuperset(
            u for u in _readers(op) if not isinstance(u, DimLike)
        ):
            returning.add(op)
    return [
        op
        for op in root.walk()
        if any(map(is_dynamic, (*op.operands, *op.results)))
        if not (op in at_boundary or op in returning or _computes_nothing(op, tables))
    ]


def _returns(op: Operation) -> bool:
    is_last = op.next is None and op.parent_op is not None and op.parent_op.is_function
    return (is_last and not op.results and not op.successors) or iree.is_boundary(op)


def _only_passes_on(op: Operation) -> bool:
    """Whether the op is a view, an unpad of a static tensor, or the yield of a branch."""
    if isinstance(op, ExtractSliceOp):
        return op.has_zero_offsets and op.has_unit_strides
    return isinstance(op, VIEWS) or (
        op.is_terminator and isinstance(op.parent_op, IfOp | IndexSwitchOp)
    )


def _readers(op: Operation) -> list[Operation]:
    """The users of the op's dynamic results, or for a yield of those of its branch."""
    holder = op.parent_op if op.is_terminator and op.parent_op else op
    return [user for result in holder.results if is_dynamic(result) for user in result.users]


def _computes_nothing(op: Operation, tables: SymbolTables) -> bool:
    """Whether the op asks for a size, or leaves its work to ops that are judged themselves."""
    if isinstance(op, CallOp):
        callee = tables.lookup(op, op.callee)
        return callee is not None and bool(callee.regions[0].blocks)
    return isinstance(op, DimLike | IfOp | IndexSwitchOp) or op.is_terminator or is_barrier(op)
