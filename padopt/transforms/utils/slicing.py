"""Builds slices, pads and casts whose types are given in advance, so that they always verify."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf

from padopt.affine import AffineMap, dim
from padopt.analysis.effects import is_trivially_dead
from padopt.analysis.tensor_ops import gives_tensor
from padopt.dialects.tensor import CastOp, ExtractSliceOp, InsertSliceOp, PadOp
from padopt.ir import (
    DYNAMIC,
    Attribute,
    Operation,
    Region,
    Shape,
    Size,
    Slice,
    TensorType,
    Value,
    static_if_constant,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter

_SUM_OF_THREE = AffineMap(3, 0, (dim(0) + dim(1) + dim(2),))


def fit_sizes(builder: Builder, sizes: Sequence[Size], shape: Shape) -> list[Size]:
    """The sizes as numbers where `shape` is static, and as values where it is dynamic."""
    return [
        builder.materialize(size) if static == DYNAMIC else static
        for size, static in zip(sizes, shape, strict=True)
    ]


def stated_sizes(builder: Builder, tensor: Value) -> list[Size]:
    """A tensor's sizes: numbers where its type is static, and values where it is dynamic."""
    return fit_sizes(builder, builder.sizes(tensor), tensor.tensor_type.shape)


def padded_sizes(builder: Builder, pad: PadOp) -> list[Size]:
    """The sizes of a pad's result, from its operands."""
    shape = pad.result.tensor_type.shape
    sizes = [
        builder.apply(_SUM_OF_THREE, [builder.dim(pad.source, n), low, high])
        if static == DYNAMIC
        else static
        for n, (static, low, high) in enumerate(
            zip(shape, pad.mixed_low, pad.mixed_high, strict=True)
        )
    ]
    return fit_sizes(builder, sizes, shape)


def pad_toward(
    source: Value,
    low: Sequence[Size],
    high: Sequence[Size],
    value: Value | Region,
    wanted: TensorType,
    nofold: bool = False,
) -> PadOp:
    """A detached pad of the wanted type, but with each static size that its operands imply."""
    inferred = PadOp.infer_type(source.tensor_type, low, high).shape
    pairs = zip(inferred, wanted.shape, strict=True)
    type_ = wanted.with_shape(stated if size == DYNAMIC else size for size, stated in pairs)
    return PadOp.build(source, low, high, value, nofold, type_)


def cast_to(builder: Builder, tensor: Value, type_: TensorType) -> Value:
    if tensor.type is type_:
        return tensor
    return builder.insert(CastOp.create(source=tensor, result=type_)).result


def extract(
    builder: Builder, whole: Value, slice_: Slice, type_: TensorType | None = None
) -> ExtractSliceOp:
    return builder.insert(ExtractSliceOp.build(whole, *_verifiable(builder, whole, slice_), type_))


def insert(builder: Builder, part: Value, whole: Value, slice_: Slice) -> InsertSliceOp:
    return builder.insert(InsertSliceOp.build(part, whole, *_verifiable(builder, whole, slice_)))


def subview(builder: Builder, whole: Value, slice_: Slice) -> Value:
    """Build a view of a memref that drops no dim. The slice must have unit strides."""
    from padopt.dialects.memref.views import SubViewOp

    offsets, sizes, _ = _verifiable(builder, whole, slice_)
    return builder.insert(SubViewOp.build(whole, offsets, sizes)).result


def _verifiable(builder: Builder, whole: Value, slice_: Slice) -> Slice:
    """The slice, with a value for each offset that the verifier would reject as a number.

    An empty slice may start at the end of a tensor, but not at a static offset.
    """
    offsets: list[Size] = []
    dims = zip(slice_.offsets, slice_.sizes, whole.shaped_type.shape, strict=True)
    for offset, size, extent in dims:
        start = static_if_constant(offset)
        length = max(size, 1) if isinstance(size, int) else 1
        room = inf if extent == DYNAMIC else extent - length
        fits = isinstance(start, int) and 0 <= start <= room
        offsets.append(start if fits else builder.materialize(offset))
    return slice_._replace(offsets=offsets)


@contextmanager
def replacing(op: Operation, rewriter: Rewriter) -> Iterator[Builder]:
    """A context manager that gives a builder before `op`, which the caller must replace.

    Afterwards unused index math is gone from the new ops, and each constant stands once, first.
    """
    block, previous, following = op.parent, op.previous, op.next
    assert block is not None
    yield rewriter.before(op)
    made: list[Operation] = []
    last = following.previous if following else block.last
    while last is not None and last is not previous:
        new, last = last, last.previous
        is_scalar = not gives_tensor(new)
        if is_scalar and is_trivially_dead(new):
            rewriter.erase(new)
        else:
            made.append(new)
    constants: dict[Attribute, Operation] = {}
    first_other = None
    for new in reversed(made):
        if (value := new.constant_value()) is None:
            first_other = first_other or new
        elif constants.setdefault(value, new) is not new:
            rewriter.replace(new, constants[value].results)
        elif first_other is not None:
            rewriter.move(new, before=first_other)
