"""Lists the ops that work on whole tensors, and tells which tensors can be made at any size."""

from collections.abc import Iterable, Iterator

from padopt.dialects.linalg import FillOp, LinalgOp
from padopt.dialects.tensor import EmptyOp, GenerateOp, PadOp, SplatOp
from padopt.ir import DenseElementsAttr, Operation, Value, constant_of
from padopt.ir.dominance import immediate_dominators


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


def is_uninitialised(tensor: Value) -> bool:
    """Whether the tensor has a shape, but no elements yet."""
    return isinstance(tensor.op, EmptyOp)


def is_uniform(tensor: Value) -> bool:
    """Whether the tensor is uninitialised, or holds one scalar throughout."""
    constant = constant_of(tensor)
    if isinstance(constant, DenseElementsAttr):
        return constant.splat_value is not None
    return isinstance(tensor.op, EmptyOp | FillOp | SplatOp)
