"""Finds the interior of a padded tensor in the shape that its source had before some reshapes.

    %groups = tensor.expand_shape %y [[0, 1], [2]] : tensor<6x4xf32> into tensor<2x3x4xf32>
    %p = tensor.pad %groups low[0, 0, 1] high[0, 0, 1]

With `%p` collapsed to 6x6, `%y` is the slice `[0, 1] [6, 4]` of it. That is so if the reshape
leaves each padded dim whole: the other dims of its group have size 1, and are not padded.

It is the padded tensor that is reshaped. If the interior were, a dynamic stride would make
bufferization copy it onto itself.
"""

from collections.abc import Collection, Sequence

from padopt.dialects.common.reshapes import collapsed_shape, product
from padopt.dialects.tensor import CollapseShapeOp, ExpandShapeOp
from padopt.ir import DYNAMIC, Size, Value, split_sizes
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import name_after
from padopt.transforms.utils import slicing

Reshape = CollapseShapeOp | ExpandShapeOp


def source_dim(reshape: Reshape, dim: int, padded: Collection[int]) -> int | None:
    """The dim of the source that this `padded` dim of the result is, if it is left whole."""
    if isinstance(reshape, CollapseShapeOp):
        shape, group = reshape.src.tensor_type.shape, reshape.reassociation[dim]
        large = [part for part in group if shape[part] != 1]
        return None if len(large) > 1 else (large or group)[0]
    shape = reshape.result.tensor_type.shape
    for position, group in enumerate(reshape.reassociation):
        if dim in group and all(n == dim or (shape[n] == 1 and n not in padded) for n in group):
            return position
    return None


def size(
    builder: Builder, tensor: Value, dim: int, reshapes: Sequence[Reshape], like: Value
) -> Size:
    """A size of a tensor before, between or after the reshapes, which uses none of their results.

    `like` has the shape of the first one's source.
    """
    op = tensor.op
    if not isinstance(op, Reshape) or op not in reshapes:
        return builder.dim(like, dim)
    if isinstance(op, ExpandShapeOp):
        return op.mixed_output_shape[dim]
    parts = [size(builder, op.src, part, reshapes, like) for part in op.reassociation[dim]]
    return builder.compute(product(parts))


def sizes(builder: Builder, tensor: Value, reshapes: Sequence[Reshape], like: Value) -> list[Size]:
    """Each `size` of the tensor: a number where its type is static, and else a value."""
    shape = tensor.tensor_type.shape
    found = [size(builder, tensor, dim, reshapes, like) for dim in range(len(shape))]
    return slicing.fit_sizes(builder, found, shape)


def can_be_undone(reshape: Reshape) -> bool:
    """Whether LLVM 22 can lower the inverse: it crashes on an expand into two dynamic dims."""
    shape = reshape.src.tensor_type.shape
    groups = reshape.reassociation if isinstance(reshape, CollapseShapeOp) else ()
    return all(sum(shape[dim] == DYNAMIC for dim in group) < 2 for group in groups)


def undo(builder: Builder, reshape: Reshape, padded: Value, wanted: Sequence[Size]) -> Value:
    """Build the inverse of a reshape on a padded tensor. The result has the `wanted` sizes."""
    if isinstance(reshape, ExpandShapeOp):
        collapse = builder.insert(CollapseShapeOp.build(padded, reshape.reassociation))
        return name_after(collapse.result, padded, "collapsed")
    shape = collapsed_shape(split_sizes(wanted)[0], reshape.reassociation)
    cast = slicing.cast_to(builder, padded, padded.tensor_type.with_shape(shape))
    expansion = builder.insert(ExpandShapeOp.build(cast, reshape.reassociation, wanted))
    return name_after(expansion.result, padded, "expanded")


def redo(builder: Builder, reshape: Reshape, padded: Value, wanted: Sequence[Size]) -> Value:
    """Build the reshape on what `undo` gave. The result has the `wanted` sizes."""
    if isinstance(reshape, ExpandShapeOp):
        return builder.insert(ExpandShapeOp.build(padded, reshape.reassociation, wanted)).result
    collapsed = builder.insert(CollapseShapeOp.build(padded, reshape.reassociation)).result
    return slicing.cast_to(
        builder, collapsed, padded.tensor_type.with_shape(split_sizes(wanted)[0])
    )
