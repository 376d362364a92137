"""Rebuilds pads, slices, reshapes and the like so that they give a transpose of their result.

    transpose(tensor.pad %x low[0, 0, 1, 1])   =>   tensor.pad transpose(%x) low[0, 1, 1, 0]

A reshape can do so only if the transpose keeps the dims of each group together and in order.
"""

from collections.abc import Callable, Sequence

from padopt.affine.permutation import apply, invert
from padopt.dialects.tensor import (
    CastOp,
    CollapseShapeOp,
    ConcatOp,
    EmptyOp,
    ExpandShapeOp,
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
)
from padopt.ir import INDEX, Block, Operation, Region, Value

Permutation = tuple[int, ...]
Transposer = Callable[[Value, Permutation], Value]
Groups = Sequence[Sequence[int]]


def result_permutation(op: Operation, operand: Permutation) -> Permutation | None:
    """The transpose of the result that goes with that of a tensor operand, if there is one."""
    if isinstance(op, ExpandShapeOp):
        return _of_parts(op.reassociation, operand)
    if isinstance(op, CollapseShapeOp):
        return _of_groups(op.reassociation, operand)
    if isinstance(op, ExtractSliceOp | InsertSliceOp):
        return None if op.dropped_dims else operand
    return operand if isinstance(op, PadOp | ConcatOp | CastOp) else None


def transposed_op(op: Operation, order: Permutation, transposed: Transposer) -> Operation | None:
    """A detached op that gives that transpose of the op's result, or None if none can."""
    type_ = op.result.tensor_type
    type_ = type_.with_shape(apply(order, type_.shape))
    if isinstance(op, EmptyOp):
        return EmptyOp.build(apply(order, op.mixed_sizes), type_.element)
    if isinstance(op, CastOp):
        return CastOp.create(source=transposed(op.source, order), result=type_)
    if isinstance(op, PadOp):
        low, high = apply(order, op.mixed_low), apply(order, op.mixed_high)
        source = transposed(op.source, order)
        return PadOp.build(source, low, high, _pad_region(op, order), op.nofold, type_)
    if isinstance(op, ConcatOp):
        parts = [transposed(part, order) for part in op.inputs]
        return ConcatOp.create(dim=order.index(op.dim), inputs=parts, result=type_)
    if isinstance(op, ExtractSliceOp | InsertSliceOp) and not op.dropped_dims:
        source = transposed(op.source, order)
        offsets, sizes, strides = (apply(order, each) for each in op.slice)
        if isinstance(op, ExtractSliceOp):
            return ExtractSliceOp.build(source, offsets, sizes, strides, type_)
        return InsertSliceOp.build(source, transposed(op.dest, order), offsets, sizes, strides)
    if isinstance(op, CollapseShapeOp) and (own := _of_parts(op.reassociation, order)):
        groups = _renumbered(apply(order, op.reassociation), own)
        return CollapseShapeOp.create(
            src=transposed(op.src, own), reassociation=groups, result=type_
        )
    if isinstance(op, ExpandShapeOp) and (own := _of_groups(op.reassociation, order)):
        groups = _renumbered(apply(own, op.reassociation), order)
        sizes = apply(order, op.mixed_output_shape)
        return ExpandShapeOp.build(transposed(op.src, own), groups, sizes, type_)
    return None


def _of_parts(groups: Groups, order: Permutation) -> Permutation | None:
    """The permutation of a reshape's higher rank that moves whole groups into that order."""
    return tuple(dim for group in apply(order, groups) for dim in group) or None


def _of_groups(groups: Groups, order: Permutation) -> Permutation | None:
    """The reverse of `_of_parts`."""
    own = tuple(sorted(range(len(groups)), key=lambda n: order.index(groups[n][0])))
    return own if _of_parts(groups, own) == order else None


def _renumbered(groups: Groups, order: Permutation) -> list[list[int]]:
    return [[order.index(dim) for dim in group] for group in groups]


def _pad_region(pad: PadOp, order: Permutation) -> Region:
    """A copy of the pad's region that takes its indices in the new order."""
    old, region = pad.region.block, Region(Block([INDEX] * len(order)))
    mapping: dict[Value, Value] = dict(
        zip(old.arguments, apply(invert(order), region.block.arguments), strict=True)
    )
    for op in old.ops:
        region.block.insert(op.clone(mapping))
    return region
