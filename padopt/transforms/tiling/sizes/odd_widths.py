"""Pads the columns of a register tile to a power of two, if they span several registers.

    %t = tensor.extract_slice %w[%k, 0] [4, 20]       %p = tensor.pad %w high[0, 12]
    linalg.matmul ins(%a, %t) outs(%c)           =>   %t = tensor.extract_slice %p[%k, 0] [4, 32]
                                                      linalg.matmul ins(%a, %t) outs(%c_padded)

From one step of the reduction to the next, LLVM holds a sum of 20 lanes in 20 scalars. The op is
padded as by `--pad`. An input's pad then moves above each slice that takes the whole padded dim.
"""

from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Slice, Value, constant_of
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.padding import one_op
from padopt.transforms.utils import slicing
from padopt.transforms.utils.iteration_space import static_size


def widen(op: LinalgOp, loop: int, lanes: int, rewriter: Rewriter) -> None:
    """Pad that loop of the op, if its size is static, above `lanes`, and no power of two."""
    width = static_size(op.iteration_domain()[loop])
    if width is None or width <= lanes or width.bit_count() == 1:
        return
    wider, unpadded = 1 << width.bit_length(), op.inputs
    plan = one_op.plan(op, one_op.Options({loop: wider}), rewriter.analyses)
    if isinstance(plan, Declined):
        return
    padded = one_op.apply(plan, rewriter).op
    assert isinstance(padded, LinalgOp)
    for tile, before, map_ in zip(padded.inputs, unpadded, padded.maps, strict=False):
        if isinstance(pad := tile.op, PadOp) and pad.source is before and tile is not before:
            _move_up(pad, map_.dim_positions().index(loop), rewriter)


def _move_up(pad: PadOp, dim: int, rewriter: Rewriter) -> None:
    """Exchange a pad of the end of one dim with the slices that it is taken from."""
    width, wider = (each.tensor_type.shape[dim] for each in (pad.source, pad.result))
    while (
        isinstance(part := pad.source.op, ExtractSliceOp)
        and part.has_unit_strides
        and not part.dropped_dims
        and part.source.tensor_type.shape[dim] == width
        and (number := constant_of(pad.yielded)) is not None
    ):
        whole: Value = part.source
        builder = rewriter.after(whole.op) if whole.op else rewriter.at_start(whole.block, pad.location)
        low = [0] * whole.tensor_type.rank
        high = [wider - width if each == dim else 0 for each in range(len(low))]
        higher = builder.insert(PadOp.build(whole, low, high, builder.materialize(number)))
        sizes = [wider if each == dim else size for each, size in enumerate(part.mixed_sizes)]
        box, builder = Slice.of(part.mixed_offsets, sizes), rewriter.before(pad)
        tile = slicing.extract(builder, name_after(higher.result, whole, "padded"), box).result
        released = pad.operands
        rewriter.replace(pad, [slicing.cast_to(builder, tile, pad.result.tensor_type)])
        rewriter.erase_dead(released)
        pad = higher
