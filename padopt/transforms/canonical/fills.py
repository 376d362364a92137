"""Ops that read the result of a linalg.fill, whose elements are all the same."""

from padopt.dialects._slices import mixed_fields
from padopt.dialects.tensor import EmptyOp, InsertSliceOp, PadOp
from padopt.ir import DYNAMIC, Operation, Value, element_of
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.canonical.pads import SUM_OF_TWO, is_same_scalar, may_vanish
from padopt.transforms.canonical.revising import made_by, revise
from padopt.transforms.slicing import padded_sizes, stated_sizes

PATTERNS = Patterns()

_MAX_INSERTIONS = 16
"""How many earlier insertions are looked past, so that the cost does not grow with their number."""


def _filler_of(tensor: Value) -> Value | None:
    fill = made_by(tensor, "linalg.fill")
    return fill.operands[0] if fill else None


def _replace_by_fill(op: Operation, filler: Value, output: Value, rewriter: Rewriter) -> bool:
    if filler.type is not element_of(output.type):
        return False
    fill = rewriter.before(op).create("linalg.fill", inputs=[filler], outputs=[output])
    rewriter.replace(op, fill.results)
    return True


@PATTERNS.on("tensor.extract")
def extract_from_fill(op: Operation, rewriter: Rewriter) -> bool:
    if (filler := _filler_of(op.operands[0])) is not None:
        rewriter.replace(op, [filler])
    return filler is not None


@PATTERNS.on("linalg.copy", "linalg.transpose", "linalg.pack")
def fill_the_destination(op: Operation, rewriter: Rewriter) -> bool:
    filler, padding = _filler_of(op.operands[0]), getattr(op, "padding_value", None)
    if filler is None or (padding is not None and not is_same_scalar(filler, padding)):
        return False
    return _replace_by_fill(op, filler, op.operands[1], rewriter)


@PATTERNS.on("linalg.copy")
def skip_overwritten_fill(op: Operation, rewriter: Rewriter) -> bool:
    if (fill := made_by(op.operands[1], "linalg.fill")) is not None:
        rewriter.set_operands(op, [op.operands[0], fill.operands[1]])
    return fill is not None


@PATTERNS.on("tensor.collapse_shape", "tensor.expand_shape")
def fill_after_reshape(op: Operation, rewriter: Rewriter) -> bool:
    if (fill := made_by(op.operands[0], "linalg.fill")) is None:
        return False
    filler, output = fill.operands
    reshaped = rewriter.before(op).clone(op, {fill.result: output}).result
    reshaped.name = None
    return _replace_by_fill(op, filler, reshaped, rewriter)


@PATTERNS.on("tensor.pad")
def fill_instead_of_padding(pad: PadOp, rewriter: Rewriter) -> bool:
    filler = _filler_of(pad.source)
    if filler is None or not may_vanish(pad) or not is_same_scalar(filler, pad.padding_value):
        return False
    builder, type_ = rewriter.before(pad), pad.result.tensor_type
    empty = builder.insert(EmptyOp.build(padded_sizes(builder, pad), type_.element, type_.encoding))
    return _replace_by_fill(pad, filler, empty.result, rewriter)


def _are_apart(first: InsertSliceOp, second: InsertSliceOp) -> bool:
    """Whether their static offsets and sizes show that no element is in both."""
    if not (first.has_unit_strides and second.has_unit_strides):
        return False
    lists = first.static_offsets, first.static_sizes, second.static_offsets, second.static_sizes
    return any(
        DYNAMIC not in (a, m, b, n) and (a + m <= b or b + n <= a)
        for a, m, b, n in zip(*lists, strict=True)
    )


@PATTERNS.on("tensor.insert_slice")
def insert_without_padding(op: InsertSliceOp, rewriter: Rewriter) -> bool:
    """The destination holds the padding value already."""
    if not may_vanish(pad := op.source.op) or op.dropped_dims or not op.has_unit_strides:
        return False
    background = op.dest
    for _ in range(_MAX_INSERTIONS):
        if isinstance(earlier := background.op, InsertSliceOp) and _are_apart(op, earlier):
            background = earlier.dest
    if not is_same_scalar(_filler_of(background), pad.padding_value):
        return False
    builder = rewriter.before(op)
    pairs = zip(pad.mixed_low, op.mixed_offsets, strict=True)
    offsets = [builder.apply(SUM_OF_TWO, pair) for pair in pairs]
    sizes = stated_sizes(builder, pad.source)
    if revise(op, rewriter, source=pad.source, **mixed_fields(offsets=offsets, sizes=sizes)):
        return True
    rewriter.erase_dead(size for size in offsets + sizes if isinstance(size, Value))
    return False
