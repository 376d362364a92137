"""Lists the ops that work on whole tensors, and tells which tensors can be made at any size."""

from collections.abc import Iterable, Iterator

from padopt.analysis import iree
from padopt.dialects.linalg import FillOp, LinalgOp
from padopt.dialects.tensor import (
    CastOp,
    CollapseShapeOp,
    EmptyOp,
    ExpandShapeOp,
    GenerateOp,
    PadOp,
    ReshapeOp,
    SplatOp,
)
from padopt.ir import DYNAMIC, DenseElementsAttr, Extent, Operation, TensorType, Value, constant_of
from padopt.ir.dominance import immediate_dominators

VIEWS = (CastOp, CollapseShapeOp, ExpandShapeOp, ReshapeOp)
"""The ops that give the elements of their first operand, in the same order."""


def tensor_ops(ops: Iterable[Operation]) -> Iterator[Operation]:
    """The ops and those nested in them, each definition before its uses.

    Ops that compute single elements are left out, and so are blocks that no branch reaches.
    """
    for op in ops:
        yield op
        if op.regions and not isinstance(op, LinalgOp | PadOp | GenerateOp):
            for region in op.regions:
                blocks = immediate_dominators(region) if len(region.blocks) > 1 else region.blocks
                yield from tensor_ops(inner for block in blocks for inner in block.ops)


def dynamic_extents(values: Iterable[Value]) -> Iterator[Extent]:
    """The dynamic dims of the ranked tensors among the values."""
    for value in values:
        shape = value.type.shape if isinstance(value.type, TensorType) else ()
        yield from (Extent(value, dim) for dim, size in enumerate(shape) if size == DYNAMIC)


def gives_tensor(op: Operation) -> bool:
    """Whether one of the op's results is a ranked tensor."""
    return any(isinstance(type_, TensorType) for type_ in op.result_types)


def is_constant(value: Value) -> bool:
    """Whether the value is a constant, or a load of a global that never changes."""
    op = value.op
    return op is not None and (op.constant_value() is not None or iree.is_constant_load(op))


def is_uninitialised(tensor: Value) -> bool:
    """Whether the tensor has a shape, but no elements yet."""
    return isinstance(tensor.op, EmptyOp)


def is_uniform(tensor: Value) -> bool:
    """Whether the tensor is uninitialised, or holds one scalar throughout."""
    constant = constant_of(tensor)
    if isinstance(constant, DenseElementsAttr):
        return constant.splat_value is not None
    return isinstance(tensor.op, EmptyOp | FillOp | SplatOp)
