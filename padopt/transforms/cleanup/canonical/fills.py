"""Patterns for ops that read the result of a linalg.fill, whose elements are all the same."""

from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import EmptyOp, InsertSliceOp, PadOp
from padopt.ir import DYNAMIC, Operation, Slice, Value, element_of, split_sizes
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.pads import SUM_OF_TWO, is_foldable_pad, is_same_scalar
from padopt.transforms.cleanup.canonical.refine_types import defining_op, update_if_valid
from padopt.transforms.utils.slicing import padded_sizes, stated_sizes

PATTERNS = Patterns()

_MAX_INSERTIONS = 16
"""How many earlier insertions are looked past, so that the cost does not grow with their number."""


def _fill_value_of(tensor: Value) -> Value | None:
    fill = defining_op(tensor, "linalg.fill")
    return fill.operands[0] if fill else None


def _replace_by_fill(op: Operation, fill_value: Value, output: Value, rewriter: Rewriter) -> bool:
    if fill_value.type is not element_of(output.type):
        return False
    fill = rewriter.before(op).create("linalg.fill", inputs=[fill_value], outputs=[output])
    rewriter.replace(op, fill.results)
    return True


@PATTERNS.on("tensor.extract")
def extract_from_fill(op: Operation, rewriter: Rewriter) -> bool:
    """Replace an element of a filled tensor by the fill value.

    tensor.extract (linalg.fill ins(%v) outs(%t))[%i]  =>  %v
    """
    if (fill_value := _fill_value_of(op.operands[0])) is not None:
        rewriter.replace(op, [fill_value])
    return fill_value is not None


@PATTERNS.on("linalg.copy", "linalg.transpose", "linalg.pack")
def fill_the_destination(op: Operation, rewriter: Rewriter) -> bool:
    """Fill the destination instead of copying, transposing or packing a filled tensor into it.

        linalg.copy ins(linalg.fill ins(%v)) outs(%d)  =>  linalg.fill ins(%v) outs(%d)

    The destination's elements must have the type of %v, and a pack may pad only with %v.
    """
    fill_value, padding = _fill_value_of(op.operands[0]), getattr(op, "padding_value", None)
    if fill_value is None or (padding is not None and not is_same_scalar(fill_value, padding)):
        return False
    return _replace_by_fill(op, fill_value, op.operands[1], rewriter)


@PATTERNS.on("linalg.copy")
def skip_overwritten_fill(op: Operation, rewriter: Rewriter) -> bool:
    """Bypass a fill whose every element a copy overwrites.

    linalg.copy ins(%a) outs(linalg.fill outs(%d))  =>  linalg.copy ins(%a) outs(%d)
    """
    if (fill := defining_op(op.operands[1], "linalg.fill")) is not None:
        rewriter.set_operands(op, [op.operands[0], fill.operands[1]])
    return fill is not None


@PATTERNS.on("tensor.collapse_shape", "tensor.expand_shape")
def fill_after_reshape(op: Operation, rewriter: Rewriter) -> bool:
    """Reshape a fill's destination instead of its result.

    tensor.collapse_shape (linalg.fill ins(%v) outs(%d))
    =>  linalg.fill ins(%v) outs(tensor.collapse_shape %d)
    """
    if (fill := defining_op(op.operands[0], "linalg.fill")) is None:
        return False
    fill_value, output = fill.operands
    reshaped = rewriter.before(op).clone(op, {fill.result: output}).result
    reshaped.name = None
    return _replace_by_fill(op, fill_value, reshaped, rewriter)


@PATTERNS.on("tensor.pad")
def fill_instead_of_padding(pad: PadOp, rewriter: Rewriter) -> bool:
    """Fill a larger tensor instead of padding a filled one.

        tensor.pad (linalg.fill ins(%v)) { tensor.yield %v }
        =>  linalg.fill ins(%v) outs(tensor.empty(padded sizes))

    The pad must be foldable, and its padding value must be the fill value.
    """
    fill_value = _fill_value_of(pad.source)
    if (
        fill_value is None
        or not is_foldable_pad(pad)
        or not is_same_scalar(fill_value, pad.padding_value)
    ):
        return False
    builder, type_ = rewriter.before(pad), pad.result.tensor_type
    empty = builder.insert(EmptyOp.build(padded_sizes(builder, pad), type_.element, type_.encoding))
    return _replace_by_fill(pad, fill_value, empty.result, rewriter)


def _are_apart(first: Slice, second: Slice) -> bool:
    """Whether the static offsets and sizes of two slices show that they are disjoint."""
    if not (first.has_unit_strides and second.has_unit_strides):
        return False
    lists = (
        split_sizes(each)[0] for each in (first.offsets, first.sizes, second.offsets, second.sizes)
    )
    return any(
        DYNAMIC not in (a, m, b, n) and (a + m <= b or b + n <= a)
        for a, m, b, n in zip(*lists, strict=True)
    )


@PATTERNS.on("tensor.insert_slice")
def insert_without_padding(op: InsertSliceOp, rewriter: Rewriter) -> bool:
    """Insert a pad's source, where the destination already holds the padding value.

        %p = tensor.pad %t low[1] high[2] { tensor.yield %v } : tensor<4xf32> to tensor<7xf32>
        %d = linalg.fill ins(%v)
        tensor.insert_slice %p into %d[8] [7] [1]  =>  tensor.insert_slice %t into %d[9] [4] [1]

    The pad must be foldable, and the slice must have unit strides and drop no dim. Other insertions
    may stand between the fill and this one if they are statically apart from it.
    """
    if not is_foldable_pad(pad := op.source.op) or op.dropped_dims or not op.has_unit_strides:
        return False
    background = op.dest
    for _ in range(_MAX_INSERTIONS):
        if isinstance(earlier := background.op, InsertSliceOp) and _are_apart(
            op.slice, earlier.slice
        ):
            background = earlier.dest
    if not is_same_scalar(_fill_value_of(background), pad.padding_value):
        return False
    builder = rewriter.before(op)
    pairs = zip(pad.mixed_low, op.mixed_offsets, strict=True)
    offsets = [builder.apply(SUM_OF_TWO, pair) for pair in pairs]
    sizes = stated_sizes(builder, pad.source)
    if update_if_valid(
        op, rewriter, source=pad.source, **mixed_fields(offsets=offsets, sizes=sizes)
    ):
        return True
    rewriter.erase_dead(size for size in offsets + sizes if isinstance(size, Value))
    return False
