"""Gives the tiles of an operand a pad that adds nothing, so that hoisting stores them.

    %t = tensor.extract_slice %w[%k, %n] [4, 16]     %t = tensor.extract_slice %w[%k, %n] [4, 16]
    linalg.matmul ins(%a, %t)                   =>   %p = tensor.pad %t nofold low[0, 0] high[0, 0]
                                                     linalg.matmul ins(%a, %p)

A cache block stays in the cache only if it is contiguous: rows that are a power of two apart
compete for a few cache sets. `--pad` gives each partial tile a pad, but none to tiles that divide
the sizes. The pad is a copy, so this is always legal.
"""

from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import PadOp
from padopt.ir import Operation, TensorType
from padopt.rewrite.listener import Listener
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.utils.control_flow import has_placeholder, placeholder


class NewTiles(Listener):
    """Collects the structured ops that tiling makes. Peeling makes several of each."""

    def __init__(self) -> None:
        self._ops: dict[LinalgOp, None] = {}

    def inserted(self, op: Operation) -> None:
        self._ops |= dict.fromkeys(each for each in op.walk() if isinstance(each, LinalgOp))

    def erasing(self, op: Operation) -> None:
        for inner in op.walk():
            if isinstance(inner, LinalgOp):
                self._ops.pop(inner, None)

    def elementwise(self) -> list[LinalgOp]:
        return [op for op in self._ops if "reduction" not in op.iterators]

    def pad_operand(self, position: int, rewriter: Rewriter) -> None:
        for op in list(filter(roles_of, self._ops)):
            tile = op.operands[position]
            type_ = tile.type
            if not isinstance(type_, TensorType) or not type_.is_static or type_.encoding:
                continue
            if has_placeholder(type_.element):
                builder, nothing = rewriter.before(op), [0] * type_.rank
                unused = placeholder(builder, type_.element)
                pad = builder.insert(PadOp.build(tile, nothing, nothing, unused, nofold=True))
                rewriter.set_operand(op, position, name_after(pad.result, tile, "copy"))
