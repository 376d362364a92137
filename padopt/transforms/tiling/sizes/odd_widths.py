"""Pads the columns of register tiles to whole registers.

    %t = tensor.extract_slice %w[%k, 0] [4, 28]       %p = tensor.pad %w high[0, 4]
    linalg.matmul ins(%a, %t) outs(%c)           =>   %t = tensor.extract_slice %p[%k, 0] [4, 32]
                                                      linalg.matmul ins(%a, %t) outs(%c_padded)

A row of 28 columns would be vectors of 16, 8 and 4, and their sums would not fit the registers. The
op is padded as by `--pad`. An input's pad then moves above each slice that takes the whole dim.
"""

from collections.abc import Iterable

from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Attribute, Slice, Value, constant_of
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.hoisting.pads.constants import is_made_of_constants
from padopt.transforms.padding import fuse_pad, one_op
from padopt.transforms.padding.copied_source import copy_source
from padopt.transforms.tiling.sizes.model import tiles_in
from padopt.transforms.utils import slicing
from padopt.transforms.utils.iteration_space import static_size

WIDEST_ODD_ROW = 8
"""Up to this width, a row that fits in a register is one vector, whatever its length."""


def widen(tiles: Iterable[LinalgOp], loop: int, lanes: int, rewriter: Rewriter) -> None:
    """Pad that loop of each tile to a multiple of `lanes`, where its size is static."""
    widener = _Widener(rewriter)
    for op in tiles:
        width = static_size(op.iteration_domain()[loop]) or 0
        if width > min(lanes, WIDEST_ODD_ROW) and width % lanes:
            widener.widen(op, loop, min(tiles_in(width, lanes) * lanes, 1 << width.bit_length()))


class _Widener:
    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self._made: dict[tuple[Value, Attribute], Value] = {}
        """The padded form of each tensor, which the tiles of peeled rows share."""

    def widen(self, op: LinalgOp, loop: int, width: int) -> None:
        rewriter, unpadded = self._rewriter, op.inputs
        plan = one_op.plan(op, one_op.Options({loop: width}), rewriter.analyses)
        if isinstance(plan, Declined):
            return
        padded = one_op.apply(plan, rewriter).op
        assert isinstance(padded, LinalgOp)
        for tile, before, map_ in zip(padded.inputs, unpadded, padded.maps, strict=False):
            if not (isinstance(pad := tile.op, PadOp) and pad.source is before):
                continue
            dim, value = map_.dim_positions().index(loop), constant_of(pad.yielded)
            if value is not None and _whole_in(before, dim):
                wide = self._padded(before, dim, width, value)
                rewriter.replace(
                    pad, [slicing.cast_to(rewriter.before(pad), wide, tile.tensor_type)]
                )
                rewriter.erase_dead([before])

    def _padded(self, tensor: Value, dim: int, width: int, value: Attribute) -> Value:
        """The tensor, padded in one dim: a slice of its padded source if that is possible."""
        if (tensor, value) not in self._made:
            if part := _whole_in(tensor, dim):
                whole = self._padded(part.source, dim, width, value)
                sizes = [width if n == dim else size for n, size in enumerate(part.mixed_sizes)]
                box = Slice.of(part.mixed_offsets, sizes)
                made = slicing.extract(self._after(tensor), whole, box).result
            else:
                made = self._pad(tensor, dim, width, value)
            self._made[tensor, value] = name_after(made, tensor, "padded")
        return self._made[tensor, value]

    def _pad(self, tensor: Value, dim: int, width: int, value: Attribute) -> Value:
        builder, shape = self._after(tensor), tensor.tensor_type.shape
        high = [width - size if n == dim else 0 for n, size in enumerate(shape)]
        pad = builder.insert(
            PadOp.build(tensor, [0] * len(shape), high, builder.materialize(value))
        )
        if is_made_of_constants(tensor):
            return pad.result
        # A pad that stays would be unrolled whole, and a copy is tiled like any other op.
        copy_source(pad, self._rewriter)
        plan = fuse_pad.plan(pad)
        return pad.result if isinstance(plan, Declined) else fuse_pad.apply(plan, self._rewriter)

    def _after(self, value: Value) -> Builder:
        if value.op is not None:
            return self._rewriter.after(value.op)
        return self._rewriter.at_start(value.block, value.owner.location)


def _whole_in(tensor: Value, dim: int) -> ExtractSliceOp | None:
    """The plain slice that makes the tensor, if it takes all of that static dim."""
    op = tensor.op
    if not (isinstance(op, ExtractSliceOp) and op.has_unit_strides and not op.dropped_dims):
        return None
    return op if op.source.tensor_type.shape[dim] == tensor.tensor_type.shape[dim] else None
