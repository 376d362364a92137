"""Builds the ops that pad a tensor, unpad it, and reset its padding.

Padding inside a merged dim is added to, or taken from, the dim's factors:

    %heads = tensor.expand_shape %w [[0, 1]] output_shape [2, 12]
    %wide = tensor.pad %heads low[0, 0] high[0, 4]
    %w_padded = tensor.collapse_shape %wide [[0, 1]] : tensor<2x16xf32> into tensor<32xf32>
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.dialects.common.reshapes import collapsed_shape
from padopt.dialects.linalg import FillOp, GenericOp, IndexOp
from padopt.dialects.tensor import CollapseShapeOp, EmptyOp, ExpandShapeOp, ExtractSliceOp, PadOp
from padopt.ir import DYNAMIC, Formula, Size, Slice, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.padding.core import masks
from padopt.transforms.utils.slicing import (
    cast_to,
    extract,
    fit_sizes,
    insert,
    pad_toward,
    stated_sizes,
)

Compute = Callable[[Formula], Size]


class Axis(NamedTuple):
    """A dim, or a factor of one, whose size changes."""

    before: Formula
    after: Formula
    is_static: bool
    """Whether its new size stands in the type."""


Axes = Sequence[Sequence[Axis]]
"""For each dim, its factors; none if it stays as it is."""


def padded(
    tensor: Value, axes: Axes, scalar: Callable[[], Value], compute: Compute, builder: Builder
) -> tuple[Value, PadOp]:
    """The tensor with each axis grown at its end, and the pad that does it."""
    source, groups = _expanded(tensor, axes, compute, builder)
    shape, high = list(source.tensor_type.shape), list[Size]([0] * source.tensor_type.rank)
    for group, own in zip(groups, axes, strict=True):
        for dim, (before, after, is_static) in zip(group, own, strict=False):
            if (added := after - before).constant != 0 or is_static:
                shape[dim] = (after.constant or 0) if is_static else DYNAMIC
                high[dim] = compute(added) if is_static else builder.materialize(compute(added))
    type_ = source.tensor_type.with_shape(shape)
    pad = builder.insert(pad_toward(source, [0] * len(shape), high, scalar(), type_))
    return _collapsed(pad.result, groups, builder), pad


def unpadded(tensor: Value, axes: Axes, compute: Compute, builder: Builder) -> Value:
    """The tensor with each axis shortened at its end."""
    source, groups = _expanded(tensor, axes, compute, builder)
    sizes: list[Size] = []
    for group, own in zip(groups, axes, strict=True):
        sizes += [compute(axis.after) for axis in own] or [builder.dim(source, group[0])]
    shape = list(source.tensor_type.shape)
    for group, own in zip(groups, axes, strict=True):
        for dim, axis in zip(group, own, strict=False):
            shape[dim] = (axis.after.constant or 0) if axis.is_static else DYNAMIC
    # The program may unpad other dims itself, as a bucket does, and then one slice does both.
    if isinstance(op := source.op, ExtractSliceOp) and not op.dropped_dims:
        source = op.source if op.has_zero_offsets and op.has_unit_strides else source
    corner = extract(builder, source, Slice.from_origin(fit_sizes(builder, sizes, tuple(shape))))
    return _collapsed(corner.result, groups, builder)


def _expanded(
    tensor: Value, axes: Axes, compute: Compute, builder: Builder
) -> tuple[Value, list[list[int]]]:
    """The tensor with a dim for each factor, and the reassociation."""
    groups: list[list[int]] = []
    for own in axes:
        start = groups[-1][-1] + 1 if groups else 0
        groups.append(list(range(start, start + max(len(own), 1))))
    if all(len(own) < 2 for own in axes):
        return tensor, groups
    sizes: list[Size] = []
    for dim, (own, static) in enumerate(zip(axes, tensor.tensor_type.shape, strict=True)):
        if len(own) > 1:
            sizes += [compute(axis.before) for axis in own]
        else:
            sizes += fit_sizes(builder, [builder.dim(tensor, dim)], (static,))
    shape = tuple(size if isinstance(size, int) else DYNAMIC for size in sizes)
    source = cast_to(builder, tensor, tensor.tensor_type.with_shape(collapsed_shape(shape, groups)))
    return builder.insert(ExpandShapeOp.build(source, groups, sizes)).result, groups


def _collapsed(tensor: Value, groups: list[list[int]], builder: Builder) -> Value:
    if len(groups) == tensor.tensor_type.rank:
        return tensor
    return builder.insert(CollapseShapeOp.build(tensor, groups)).result


def filled(sizes: Sequence[Size], scalar: Value, builder: Builder) -> Value:
    """A new tensor that holds the scalar throughout."""
    empty = builder.insert(EmptyOp.build(sizes, scalar.type)).result
    return builder.insert(FillOp.build(scalar, empty)).result


def with_border(
    tensor: Value, dim: int, start: Size, size: Size, scalar: Value, builder: Builder
) -> Value:
    """The tensor with the scalar in `size` slices along a dim, from `start` on."""
    sizes = stated_sizes(builder, tensor)
    offsets: list[Size] = [0] * len(sizes)
    offsets[dim], sizes[dim] = start, size
    return insert(builder, filled(sizes, scalar, builder), tensor, Slice.of(offsets, sizes)).result


def copy_into(
    output: Value, inputs: Sequence[tuple[Value, AffineMap]], builder: Builder
) -> GenericOp:
    """A generic that copies its first input, for a mask to choose among its other operands."""
    values, maps = zip(*inputs, strict=True)
    element, rank = output.tensor_type.element, output.tensor_type.rank
    body = builder.region([element] * (len(values) + 1), "linalg.yield", lambda _, own: own[:1])
    all_maps = [*maps, AffineMap.identity(rank)]
    return builder.insert(GenericOp.build(values, [output], all_maps, ["parallel"] * rank, body))


def with_selected(
    tensor: Value, limits: masks.Limits, other: Value, builder: Builder, rewriter: Rewriter
) -> Value:
    """A copy of the tensor that holds `other` past the limits: a scalar, or a tensor's elements."""
    rank, element = tensor.tensor_type.rank, tensor.tensor_type.element
    output = other
    if other.type is element:
        output = builder.insert(EmptyOp.build(stated_sizes(builder, tensor), element)).result
    copy = copy_into(output, [(tensor, AffineMap.identity(rank))], builder)
    scalar = copy.region.block.arguments[1] if output is other else other
    masks.select_padding_value(copy, 0, limits, scalar, rewriter)
    return copy.result


def regrouped(
    tensor: Value,
    sizes: Sequence[Size],
    factors: Mapping[int, Sequence[Sequence[masks.Digit]]],
    builder: Builder,
    rewriter: Rewriter,
) -> Value:
    """A copy of the tensor in which some static dims have their padding in other places.

    `factors` has those of each such dim before and after, or none for padding at the end. The copy
    is a gather, and so has a static shape. Its padding holds any elements of the tensor.
    """
    element, rank = tensor.tensor_type.element, len(sizes)

    def divisor(size: Size) -> Size:
        # The gather also runs where a factor is empty.
        return size if isinstance(size, int) else builder.maximum(size, 1)

    old = {n: [d._replace(real=divisor(d.real)) for d in pair[0]] for n, pair in factors.items()}

    def pick(at: Builder, _: Sequence[Value]) -> list[Value]:
        indices = [at.insert(IndexOp.create(dim=dim)).result for dim in range(rank)]
        for dim, digits in old.items():
            position = padded_position(indices[dim], digits, at) if digits else indices[dim]
            last = at.materialize(tensor.tensor_type.shape[dim] - 1)
            indices[dim] = at.value("arith.minui", lhs=position, rhs=last)
        return [at.value("tensor.extract", tensor=tensor, indices=indices)]

    output = builder.insert(EmptyOp.build(sizes, element)).result
    body = builder.region([element], "linalg.yield", pick)
    maps = [AffineMap.identity(rank)]
    copy = builder.insert(GenericOp.build([], [output], maps, ["parallel"] * rank, body))
    masks.renumber_indices(copy, {n: new for n, (_, new) in factors.items() if new}, rewriter)
    return copy.result


def padded_position(real: Value, factors: Sequence[masks.Digit], builder: Builder) -> Value:
    """Where an element of a merged dim lies once its factors are padded."""

    def combine(name: str, lhs: Size, rhs: Size) -> Value:
        return builder.value(name, lhs=builder.materialize(lhs), rhs=builder.materialize(rhs))

    position: Size = 0
    for factor in reversed(factors[1:]):
        steps = combine("arith.muli", combine("arith.remui", real, factor.real), factor.stride)
        position = combine("arith.addi", position, steps)
        real = combine("arith.divui", real, factor.real)
    return combine("arith.addi", position, combine("arith.muli", real, factors[0].stride))
