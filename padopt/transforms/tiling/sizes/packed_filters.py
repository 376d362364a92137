"""Has the tiles of a convolution read a packed copy of its filter, for `--fold-constants` to make.

    %t = tensor.extract_slice %w[%h, %c, %f] [1, 4, 32]
    =>
    %p = linalg.pack %w outer_dims_perm = [2, 0, 1] inner_dims_pos = [2] inner_tiles = [32]
    %t = tensor.extract_slice %p[%f floordiv 32, %h, %c, 0] [1, 1, 4, 32]

All that one register tile reads is then contiguous. One pack folds much faster than a copy nest
with an iteration for each step of the reduction. This is legal if each tile starts at a multiple of
the width and is no wider, as tiling by that width makes it.
"""

from collections.abc import Iterable
from math import prod

from padopt.dialects.tensor import CastOp, ExtractSliceOp
from padopt.ir import DenseElementsAttr, DenseResourceAttr, Formula, Operation, Slice, Value
from padopt.ir.elements import element_bytes
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.syntax.preserving.blobs import Blobs
from padopt.transforms.constants import DEFAULT_MAX_BYTES
from padopt.transforms.layout.pack.layout import Layout, build_pack, build_packed_empty
from padopt.transforms.utils import slicing
from padopt.transforms.utils.control_flow import has_placeholder, placeholder


def would_fold(whole: Value, width: int) -> bool:
    """Whether `--fold-constants` computes that pack of the tensor, and it is no mere splat."""
    constant = whole.op.constant_value() if whole.op else None
    if isinstance(constant, DenseResourceAttr):
        is_held = Blobs(whole.owner).holds(constant)
    else:
        is_held = isinstance(constant, DenseElementsAttr) and not constant.is_splat
    *others, columns = whole.tensor_type.shape
    size = prod(others) * (columns + width) * (element_bytes(whole.tensor_type.element) or 8)
    return is_held and size <= DEFAULT_MAX_BYTES


def read_packed(
    tiles: Iterable[Operation], position: int, whole: Value, width: int, rewriter: Rewriter
) -> None:
    """Pack the last dim of `whole`, of which each tile has a slice at that position."""
    type_ = whole.tensor_type
    if type_.encoding or not has_placeholder(type_.element):
        return
    builder, last = rewriter.after(whole.owner), type_.rank - 1
    layout = Layout((last, *range(last)), (last,))
    unused = placeholder(builder, type_.element) if type_.shape[last] % width else None
    empty = build_packed_empty(builder, whole, layout, [width])
    packed = build_pack(builder, whole, empty, layout, [width], unused).result
    released = [packed]
    for op in tiles:
        old = op.operands[position]
        if (starts := _offsets_in(whole, old)) is None:
            continue
        builder = rewriter.before(op)
        offsets = [builder.compute(each) for each in (starts[last] // width, *starts[:last])]
        box = Slice.of([*offsets, 0], [1, *slicing.stated_sizes(builder, old)])
        new = slicing.extract(builder, packed, box, old.tensor_type).result
        rewriter.set_operand(op, position, name_after(new, whole, "tile"))
        released.append(old)
    rewriter.erase_dead(released)


def _offsets_in(whole: Value, part: Value) -> list[Formula] | None:
    """Where a part starts, if it is a slice of slices of `whole` with no strides."""
    offsets = [Formula.of(0)] * part.tensor_type.rank
    while part is not whole:
        op = part.op
        if isinstance(op, ExtractSliceOp) and op.has_unit_strides and not op.dropped_dims:
            offsets = [a + b for a, b in zip(offsets, op.slice.offsets, strict=True)]
        elif not isinstance(op, CastOp):
            return None
        part = op.source
    return offsets
