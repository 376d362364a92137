"""Moves a slice above the slice, cast or reshape that it is taken from.

    %e = tensor.expand_shape %x [[0, 1]] output_shape [6, 10]
    %s = tensor.extract_slice %e[%i, %j] [1, 5] [1, 1]
    =>
    %k = affine.linearize_index disjoint [%i, %j] by (6, 10)
    %t = tensor.extract_slice %x[%k] [5] [1]
    %s = tensor.expand_shape %t [[0, 1]] output_shape [1, 5]

Above a reshape, the slice must have unit strides, drop no dim, and be a box on both sides.
"""

from collections.abc import Sequence
from math import prod

from padopt.analysis.bounds import Bounds
from padopt.dialects.common.reshapes import product
from padopt.dialects.tensor import CollapseShapeOp, ExpandShapeOp, ExtractSliceOp
from padopt.ir import DYNAMIC, Formula, Size, Slice, Value, integer_of, split_sizes
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.slices import slice_before_cast
from padopt.transforms.utils import slicing


def bubble_up(slice_: ExtractSliceOp, rewriter: Rewriter) -> ExtractSliceOp | None:
    """The slice one step higher up, or None if it stays."""
    above = slice_.source.op
    if isinstance(above, ExtractSliceOp):
        return _merge(slice_, above, rewriter)
    is_plain = slice_.has_unit_strides and not slice_.dropped_dims
    if isinstance(above, ExpandShapeOp) and is_plain and above.reassociation:
        return _above_expansion(slice_, above, rewriter)
    if isinstance(above, CollapseShapeOp) and is_plain and above.reassociation:
        return _above_collapse(slice_, above, rewriter)
    return slice_ if slice_before_cast(slice_, rewriter) else None


def _merge(
    slice_: ExtractSliceOp, above: ExtractSliceOp, rewriter: Rewriter
) -> ExtractSliceOp | None:
    if not above.has_unit_strides:
        return None
    builder, dropped = rewriter.before(slice_), above.dropped_dims
    offsets, sizes, strides = map(list, above.slice)
    kept = (dim for dim in range(len(offsets)) if dim not in dropped)
    for dim, offset, size, stride in zip(kept, *slice_.slice, strict=True):
        offsets[dim] = builder.compute(Formula.of(offsets[dim]) + offset)
        sizes[dim], strides[dim] = size, stride
    box = Slice(offsets, sizes, strides)
    merged = slicing.extract(builder, above.source, box, slice_.result.tensor_type)
    rewriter.replace(slice_, merged.results)
    return merged


def _above_expansion(
    slice_: ExtractSliceOp, expansion: ExpandShapeOp, rewriter: Rewriter
) -> ExtractSliceOp | None:
    (offsets, sizes, _), shape = slice_.slice, expansion.mixed_output_shape
    bounds, builder = rewriter.analyses.get(Bounds), rewriter.before(slice_)
    for group in expansion.reassociation:
        # A run of elements has sizes of 1, then one size that is free, then whole dims.
        first = next((dim for dim in group if integer_of(sizes[dim]) != 1), group[-1])
        if not all(bounds.proves(sizes[d], "==", shape[d]) for d in group if d > first):
            return None
    starts, lengths = [], []
    for group in expansion.reassociation:
        is_filled = all(bounds.proves(sizes[dim], ">", 0) for dim in group)
        place = [offsets[dim] for dim in group]
        starts.append(_linearize(place, [shape[dim] for dim in group], is_filled, builder))
        length = builder.compute(product(sizes[dim] for dim in group))
        is_static = all(isinstance(sizes[dim], int) for dim in group)
        lengths.append(length if is_static else builder.materialize(length))
    higher = slicing.extract(builder, expansion.src, Slice.of(starts, lengths))
    part = builder.insert(ExpandShapeOp.build(higher.result, expansion.reassociation, sizes))
    rewriter.replace(slice_, part.results)
    return higher


def _linearize(place: list[Size], basis: list[Size], is_inside: bool, builder: Builder) -> Size:
    if len(place) == 1:
        return place[0]
    static, dynamic = split_sizes(basis)
    return builder.value(
        "affine.linearize_index",
        multi_index=[builder.materialize(index) for index in place],
        static_basis=static,
        dynamic_basis=dynamic,
        disjoint=is_inside,
    )


def _above_collapse(
    slice_: ExtractSliceOp, collapse: CollapseShapeOp, rewriter: Rewriter
) -> ExtractSliceOp | None:
    shape, ranges = collapse.src.tensor_type.shape, list[tuple[Size, Size]]()
    for group, offset, size, _ in zip(collapse.reassociation, *slice_.slice, strict=True):
        if (found := _as_box([shape[dim] for dim in group], offset, size)) is None:
            return None
        ranges += found
    builder = rewriter.before(slice_)
    box = Slice.of((offset for offset, _ in ranges), (size for _, size in ranges))
    higher = slicing.extract(builder, collapse.src, box)
    part: Value = builder.insert(
        CollapseShapeOp.build(higher.result, collapse.reassociation)
    ).result
    rewriter.replace(slice_, [slicing.cast_to(builder, part, slice_.result.tensor_type)])
    return higher


def _as_box(shape: Sequence[int], offset: Size, size: Size) -> list[tuple[Size, Size]] | None:
    """The offset and size in each dim of a run of elements, if that run is a box."""
    wide = [dim for dim, extent in enumerate(shape) if extent != 1] or [0]
    if len(wide) == 1:
        return [(offset, size) if dim in wide else (0, 1) for dim in range(len(shape))]
    start, count = integer_of(offset), integer_of(size)
    if start is None or count is None or count < 1 or DYNAMIC in shape or 0 in shape:
        return None
    strides = [prod(shape[dim + 1 :]) for dim in range(len(shape))]
    first, last = (
        [index // stride % extent for stride, extent in zip(strides, shape, strict=True)]
        for index in (start, start + count - 1)
    )
    sizes = [end - begin + 1 for begin, end in zip(first, last, strict=True)]
    return list(zip(first, sizes, strict=True)) if min(sizes) > 0 and prod(sizes) == count else None
