"""Gives the tiles of an operand a pad that adds nothing, so that hoisting stores them.

    %t = tensor.extract_slice %w[%k, %n] [4, 16]     %t = tensor.extract_slice %w[%k, %n] [4, 16]
    linalg.matmul ins(%a, %t)                   =>   %p = tensor.pad %t nofold low[0, 0] high[0, 0]
                                                     linalg.matmul ins(%a, %p)

A cache block stays in the cache only if it is contiguous: rows that are a power of two apart
compete for a few cache sets. `--pad` gives each partial tile a pad, but none to tiles that divide
the sizes. The pad is a copy, so this is always legal.
"""

from padopt.analysis.code_motion import constant_trips
from padopt.analysis.loop_roles import roles_of
from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.scf import ForOp
from padopt.dialects.tensor import EmptyOp, ExtractSliceOp, PadOp
from padopt.ir import Operation, TensorType, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.listener import Listener
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.hoisting.pads.constants import is_made_of_constants
from padopt.transforms.padding.copied_source import copy_of
from padopt.transforms.utils.control_flow import has_placeholder, placeholder


class NewTiles(Listener):
    """Collects the ops that tiling makes. Peeling makes several tiles of each op."""

    def __init__(self) -> None:
        self._ops: dict[Operation, None] = {}

    def inserted(self, op: Operation) -> None:
        self._ops |= dict.fromkeys(op.walk())

    def erasing(self, op: Operation) -> None:
        for inner in op.walk():
            self._ops.pop(inner, None)

    def elementwise(self) -> list[LinalgOp]:
        structured = (op for op in self._ops if isinstance(op, LinalgOp))
        return [op for op in structured if "reduction" not in op.iterators]

    def products(self) -> list[LinalgOp]:
        """The contractions and the convolutions."""
        return [op for op in self._ops if isinstance(op, LinalgOp) and roles_of(op)]

    def own_destinations(self, rewriter: Rewriter) -> None:
        """Replace by a `bufferization.alloc_tensor` each `tensor.empty` that a lone tile goes into.

        A loop that runs once is inlined. CSE would then merge its slice of the empty tensor with
        that of another op, and bufferization would copy the slice, one element at a time.
        """
        for loop in [op for op in self._ops if isinstance(op, ForOp) and constant_trips(op) == 1]:
            for position, operand in enumerate(loop.operands):
                if isinstance(empty := operand.op, EmptyOp) and not operand.tensor_type.encoding:
                    own = AllocTensorOp.build(empty.mixed_sizes, operand.tensor_type.element)
                    rewriter.set_operand(loop, position, rewriter.before(loop).insert(own).result)
                    rewriter.erase_dead([operand])

    def pad_operand(self, position: int, rewriter: Rewriter) -> None:
        """Copy the tile that each contraction or convolution reads."""
        for op in self.products():
            if (copy := _copy(op.operands[position], rewriter.before(op))) is not None:
                rewriter.set_operand(op, position, copy)

    def pad_blocks(self, position: int, rewriter: Rewriter) -> None:
        """Copy the outermost slice that each such tile is taken from, unless that is computed.

        Weights get a pad, which hoisting and folding turn into a constant. Anything else gets a
        `linalg.copy`, which is tiled like any other op.
        """
        tiles = [op.operands[position] for op in self.products()]
        for block in dict.fromkeys(filter(None, map(self._block_of, tiles))):
            users, build = set(block.users), _copy if is_made_of_constants(block) else copy_of
            if (copy := build(block, rewriter.after(block.owner))) is not None:
                rewriter.replace_uses(block, copy, users.__contains__)

    def _block_of(self, tile: Value) -> Value | None:
        block = None
        while isinstance(op := tile.op, ExtractSliceOp) and op in self._ops:
            block, tile = tile, op.source
        return None if tile.op in self._ops else block


def _copy(tile: Value, builder: Builder) -> Value | None:
    """A `nofold` pad of the tile, or None if its type does not allow one that can be stored."""
    type_ = tile.type
    if not isinstance(type_, TensorType) or not type_.is_static or type_.encoding:
        return None
    if not has_placeholder(type_.element):
        return None
    nothing, unused = [0] * type_.rank, placeholder(builder, type_.element)
    pad = builder.insert(PadOp.build(tile, nothing, nothing, unused, nofold=True))
    return name_after(pad.result, tile, "copy")
