"""Chooses the length of a buffer's rows, and allocates the longer buffer."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.dialects.common.memory import memref_type
from padopt.dialects.memref.buffers import AllocaOp, AllocOp
from padopt.dialects.memref.views import SubViewOp
from padopt.ir import (
    DYNAMIC,
    I1,
    FloatType,
    Formula,
    IntegerType,
    MemRefType,
    Quantity,
    Size,
    Slice,
    Type,
    Value,
    VectorType,
    join_sizes,
    split_sizes,
)
from padopt.ir.elements import element_bytes
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.layout.strides.legality import Dims, Uses, find_uses
from padopt.transforms.layout.strides.retyping import Retyping
from padopt.transforms.utils import slicing

Allocation = AllocOp | AllocaOp

NOT_WHOLE_ELEMENTS = "not-whole-elements"
MAX_ALIGNMENT = 4096
"""No buffer is aligned to more than a page, whatever its rows are a multiple of."""


class Options(NamedTuple):
    """Both are in bytes. A `multiple_of` of 0 rounds nothing."""

    multiple_of: int = 0
    skew: int = 0

    def padded_row(self, row: Quantity, element_size: int) -> Formula:
        """The number of elements that a row of `row` elements grows to."""
        multiple = self.multiple_of // element_size or 1
        return Formula.of(row).ceildiv(multiple) * multiple + self.skew // element_size

    @property
    def alignment(self) -> int:
        """The alignment that the buffer needs if its rows are to start on multiples; else 1."""
        if not self.multiple_of or self.skew % self.multiple_of:
            return 1
        return min(self.multiple_of & -self.multiple_of, MAX_ALIGNMENT)


class Plan(NamedTuple):
    op: Allocation
    row: Formula
    """The new size of the last dim."""
    alignment: int | None
    uses: Uses


def plan(op: Allocation, options: Options, bounds: Bounds) -> Plan | Declined | None:
    """None if the buffer has no rows, or they need no padding."""
    type_ = memref_type(op.memref)
    if type_.rank < 2 or 0 in type_.shape:
        return None
    if type_.layout is not None:
        message = "rows not padded: the buffer has a layout of its own"
        return Declined("has-layout", message, hint="allocate it with the identity layout")
    if (size := _size_in_memory(type_.element)) is None:
        message = f"rows not padded: the size of {type_.element} in memory depends on the target"
        return Declined("unknown-size", message, hint="convert the elements first")
    for key, amount in (("multiple-of", options.multiple_of), ("skew", options.skew)):
        if amount % size:
            message = f"{key}={amount} is no whole number of {type_.element}, of {size} bytes each"
            return Declined(NOT_WHOLE_ELEMENTS, message, hint=f"give a multiple of {size}")
    old = sizes_of(op)[-1]
    if any(bounds.proves(options.padded_row(n, size), "==", old) for n in (old, *_used_row(op))):
        return None
    row = options.padded_row(old, size)
    if prod(n for n in (*type_.shape[:-1], row.constant or 1, size) if n != DYNAMIC) >= 2**63:
        message = "rows not padded: the buffer's size would not fit in an index"
        return Declined("size-too-large", message, hint="add fewer bytes")
    uses = find_uses(op.memref, (row - old) * size, bounds)
    if isinstance(uses, Declined):
        return uses
    is_raised = options.alignment > max(op.alignment or 1, size)
    return Plan(op, row, options.alignment if is_raised else op.alignment, uses)


def sizes_of(op: Allocation) -> list[Size]:
    return join_sizes(op.memref.shaped_type.shape, op.dynamic_sizes)


def _size_in_memory(element: Type) -> int | None:
    """The bytes from one element to the next, unless a target may pack them or round them up."""
    lane = element.element if isinstance(element, VectorType) else element
    is_narrow = isinstance(lane, IntegerType | FloatType) and lane.width < 8 and element is not I1
    is_scalable = isinstance(element, VectorType) and element.scalable
    size = element_bytes(element)
    return size if size and size.bit_count() == 1 and not (is_narrow or is_scalable) else None


def _used_row(op: Allocation) -> Sequence[Size]:
    """The row of a subview through which all uses go, as they do once the rows are padded."""
    users = [user for user in op.memref.users if user.name != "memref.dealloc"]
    view = users[0] if len(users) == 1 else None
    if isinstance(view, SubViewOp) and view.has_zero_offsets and view.has_unit_strides:
        return view.mixed_sizes[-1:]
    return ()


def apply(plans: Sequence[Plan], rewriter: Rewriter) -> None:
    """Pad these buffers together, so that a loop which swaps two of them keeps static strides."""
    outer_dims: dict[Value, Dims] = {}
    for each in plans:
        for value, dims in each.uses.outer_dims.items():
            if value is not each.op.memref:
                outer_dims[value] = dims | outer_dims.get(value, dims)
    retyping = Retyping(outer_dims)
    for each in plans:
        _reallocate(each, rewriter)
    retyping.apply(rewriter)


def _reallocate(plan: Plan, rewriter: Rewriter) -> None:
    op, old, sizes = plan.op, memref_type(plan.op.memref), sizes_of(plan.op)
    builder = rewriter.before(op)
    shape, dynamic = split_sizes([*sizes[:-1], builder.compute(plan.row)])
    type_ = MemRefType(shape, old.element, None, old.space)
    whole = builder.clone(op, {})
    rewriter.update(whole, dynamic_sizes=dynamic, alignment=plan.alignment)
    rewriter.set_type(whole.memref, type_)
    name_after(whole.memref, op.memref, "padded")
    rewriter.replace(op, [slicing.subview(builder, whole.memref, Slice.from_origin(sizes))])
    for dealloc in plan.uses.deallocs:
        rewriter.set_operands(dealloc, [whole.memref])
