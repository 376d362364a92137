"""Pads an inclusive scan, whose real elements depend on nothing that comes after them.

    scan dimension(1) ins(%x : tensor<1x?xi64>)     =>     ... ins(%x_padded : tensor<1x16xi64>)

That is legal if the body cannot trap on the padding, and nothing uses the last accumulator.
"""

from collections.abc import Iterable

from padopt.analysis.effects import is_effect_free
from padopt.analysis.sizes import Sizes
from padopt.dialects.common.scans import ScanOp
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.model import PaddingModel


class ScanModel(PaddingModel[ScanOp], op=ScanOp):
    stop_reason = "it would scan over the padding inside a merged dim"

    def obstacle(self) -> str | None:
        op = self.op
        if op.last.users:
            return "its accumulator is used, which would take in the padding"
        is_harmless = op.combines_elements and all(
            each.preconditions() == () and is_effect_free(each) and not each.regions
            for each in op.region.block.ops
        )
        return super().obstacle() if is_harmless else "its body could trap on the padding"

    def links(self, sizes: Sizes) -> Iterable[Link]:
        scanned = self.op.dimension
        for dim in range(self.op.scanned.tensor_type.rank):
            if dim == scanned:
                yield self.tie({0: dim, 1: dim}, {0: dim})._replace(at_end=True)
            else:
                other = dim - (dim > scanned)
                yield self.tie({0: dim, 1: dim, 2: other}, {0: dim, 1: other})

    def overwrites(self, position: int) -> bool:
        return position > 0
