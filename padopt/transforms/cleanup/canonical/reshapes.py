"""Patterns for tensor.collapse_shape, tensor.expand_shape and tensor.concat."""

from itertools import accumulate, pairwise

from padopt.dialects.common.reshapes import Reassociation, collapsed_shape
from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import CollapseShapeOp, ConcatOp, ExpandShapeOp
from padopt.ir import DYNAMIC, Shape, split_sizes
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import (
    planned_cast,
    refined,
    replace_by_cast,
    replace_if_valid,
    static_where_valid,
    uncast,
    update_if_valid,
)

PATTERNS = Patterns()

Reshape = CollapseShapeOp | ExpandShapeOp


@PATTERNS.on("tensor.collapse_shape", "tensor.expand_shape")
def join_reshapes_of_one_kind(op: Reshape, rewriter: Rewriter) -> bool:
    """Merge two collapses, or two expansions.

    tensor.collapse_shape (tensor.collapse_shape %t [[0, 1], [2]]) [[0, 1]]
    =>  tensor.collapse_shape %t [[0, 1, 2]]
    """
    if not isinstance(inner := op.src.op, type(op)):
        return False
    coarse, fine = op.reassociation, inner.reassociation
    if isinstance(op, ExpandShapeOp):
        coarse, fine = fine, coarse
    groups = [[dim for part in group for dim in fine[part]] for group in coarse]
    return update_if_valid(op, rewriter, src=inner.src, reassociation=groups)


@PATTERNS.on("tensor.collapse_shape")
def collapse_before_cast(op: CollapseShapeOp, rewriter: Rewriter) -> bool:
    """Collapse the source of a cast that only forgets sizes.

    tensor.collapse_shape (tensor.cast %t)  =>  tensor.cast (tensor.collapse_shape %t)
    """
    if (source := uncast(op.src)) is op.src:
        return False
    shape = collapsed_shape(source.tensor_type.shape, op.reassociation)
    return update_if_valid(op, rewriter, [shape], src=source)


@PATTERNS.on("tensor.expand_shape")
def expand_before_cast(op: ExpandShapeOp, rewriter: Rewriter) -> bool:
    """Make the constant output sizes static, if the source is a cast that only forgets sizes.

    tensor.expand_shape (tensor.cast %t : tensor<8xf32>) output_shape [%c2, 4]
    =>  tensor.cast (tensor.expand_shape %t output_shape [2, 4])
    """
    if uncast(op.src) is op.src:
        return False
    sizes = static_where_valid(op.mixed_output_shape)
    shape = refined(op.result.tensor_type.shape, split_sizes(sizes)[0])
    source = planned_cast(op.src, collapsed_shape(shape, op.reassociation))
    return update_if_valid(op, rewriter, [shape], src=source, **mixed_fields(output_shape=sizes))


def _ends(groups: Reassociation) -> list[int]:
    return [0, *accumulate(map(len, groups))]


def _regrouped(fine: Reassociation, coarse: Reassociation) -> Reassociation | None:
    """Which groups of `fine` make up each group of `coarse`, if both split the same dims."""
    ends = _ends(fine)
    if not set(_ends(coarse)) <= set(ends):
        return None
    return [list(range(ends.index(a), ends.index(b))) for a, b in pairwise(_ends(coarse))]


def _grouped_by_size(fine: Shape, coarse: Shape) -> Reassociation | None:
    """Groups the static sizes of `fine` so that their products are `coarse`.

    Trailing sizes of 1 join the last group.
    """
    if DYNAMIC in fine + coarse or 0 in fine or not coarse:
        return None
    groups: list[list[int]] = [[]]
    product = 1
    for dim, size in enumerate(fine):
        if groups[-1] and product == coarse[len(groups) - 1] and len(groups) < len(coarse):
            groups.append([])
            product = 1
        groups[-1].append(dim)
        product *= size
    return groups if collapsed_shape(fine, groups) == coarse else None


@PATTERNS.on("tensor.collapse_shape", "tensor.expand_shape")
def join_opposite_reshapes(op: Reshape, rewriter: Rewriter) -> bool:
    """Merge a collapse of an expansion, or an expansion of a collapse, into one reshape.

        tensor.collapse_shape (tensor.expand_shape %t : 4x6 into 4x2x3) : 4x2x3 into 24
        =>  tensor.collapse_shape %t : 4x6 into 24

    The ranks at the two ends must differ, and the dims of one end must be whole groups of the
    other's. An expansion is made only to a static type.
    """
    inner = op.src.op
    if not isinstance(inner, Reshape) or inner.name == op.name:
        return False
    source, type_ = inner.src, op.result.tensor_type
    before, after = source.tensor_type.shape, type_.shape
    shrinks = len(before) > len(after)
    if len(before) == len(after) or source.tensor_type.encoding is not type_.encoding:
        return False
    if isinstance(op, CollapseShapeOp):
        both = inner.reassociation, op.reassociation
        groups = _regrouped(*both) if shrinks else _regrouped(*reversed(both))
    else:
        groups = _grouped_by_size(before, after) if shrinks else _grouped_by_size(after, before)
    if groups is None or not (shrinks or type_.is_static):
        return False
    if shrinks:
        made: Reshape = CollapseShapeOp.create(src=source, reassociation=groups, result=type_)
    else:
        made = ExpandShapeOp.build(source, groups, after, type_)
    return replace_if_valid(op, rewriter, made)


@PATTERNS.on("tensor.concat")
def share_static_sizes(op: ConcatOp, rewriter: Rewriter) -> bool:
    """Spread static sizes among the inputs and the result of a concat, or drop a concat of one.

    tensor.concat dim(0) %a, %b : (2x?, 3x8) -> ?x?
    =>  tensor.cast (tensor.concat dim(0) (tensor.cast %a), %b : (2x8, 3x8) -> 5x8)
    """
    if len(op.inputs) == 1:
        return replace_by_cast(op, op.inputs, rewriter)
    shapes = [part.tensor_type.shape for part in op.inputs]
    lengths = [shape[op.dim] for shape in shapes]
    common = op.result.tensor_type.shape
    for shape in shapes:
        common = refined(common, shape)

    def with_length(length: int) -> Shape:
        return (*common[: op.dim], length, *common[op.dim + 1 :])

    parts = [planned_cast(part, with_length(n)) for part, n in zip(op.inputs, lengths, strict=True)]
    total = DYNAMIC if DYNAMIC in lengths else sum(lengths)
    return update_if_valid(
        op, rewriter, [refined(op.result.tensor_type.shape, with_length(total))], parts
    )
