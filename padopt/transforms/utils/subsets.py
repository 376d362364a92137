"""The ops that read or write a box of a tensor, as in MLIR's `SubsetOpInterface`."""

from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp
from padopt.dialects.vector.common import dims_of
from padopt.dialects.vector.transfers import TransferReadOp, TransferWriteOp
from padopt.ir import Formula, Operation, Slice, Value

Transfer = TransferReadOp | TransferWriteOp


class Subset(NamedTuple):
    """An op's access to a box of a tensor. It may leave out some elements, but touches no other."""

    op: Operation
    tensor: Value
    box: Slice
    part: Value
    """The tensor or vector that is read from the box, or written to it."""

    @property
    def writes(self) -> bool:
        return isinstance(self.op, InsertSliceOp | TransferWriteOp)

    def is_disjoint_from(self, other: "Subset", bounds: Bounds) -> bool:
        """Whether the boxes are proven to share no element."""
        if not (self.box.has_unit_strides and other.box.has_unit_strides):
            return False
        return any(
            bounds.proves(Formula.of(start) + size, "<=", later)
            for first, second in ((self.box, other.box), (other.box, self.box))
            for start, size, later in zip(first.offsets, first.sizes, second.offsets, strict=True)
        )


def subset_of(op: Operation) -> Subset | None:
    if isinstance(op, ExtractSliceOp | InsertSliceOp):
        return Subset(op, op.whole, op.slice, op.part)
    if isinstance(op, Transfer) and op.on_tensors and (box := box_of_transfer(op)):
        part = op.vector if isinstance(op, TransferReadOp) else op.value_to_store
        return Subset(op, op.base, box, part)
    return None


def box_of_transfer(op: Transfer) -> Slice | None:
    """The box that the vector spans; None if it is scalable, or if the elements are vectors."""
    dims = dims_of(op.vector_type)
    if op.base.shaped_type.element is not op.vector_type.element:
        return None
    if any(dim.is_scalable for dim in dims):
        return None
    sizes = dict(zip(op.permutation_map.dim_positions(), (dim.size for dim in dims), strict=True))
    return Slice.of(op.indices, (sizes.get(n, 1) for n in range(len(op.indices))))


def is_unmasked_inside(op: Transfer) -> bool:
    """Whether the transfer moves every lane: it is marked as in bounds, and has no mask."""
    is_in_mask = op.parent_op is not None and op.parent_op.name == "vector.mask"
    return all(op.in_bounds) and op.mask is None and not is_in_mask
