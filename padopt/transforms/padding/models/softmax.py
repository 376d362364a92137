"""Pads `linalg.softmax` as one op.

    %y = linalg.softmax dimension(1) ins(%x : tensor<3x6xf32>) ...

becomes

    %p = tensor.pad %x low[0, 0] high[1, 2] {-inf}
    %s = linalg.softmax dimension(1) ins(%p : tensor<4x8xf32>) ...
    %y = tensor.extract_slice %s[0, 0] [3, 6] [1, 1]

The exponential of -inf adds nothing to a row's sum, so the elements must be able to hold it.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from padopt.affine import AffineMap
from padopt.analysis.neutral import AbstractScalar, PaddingValue, zero_of
from padopt.analysis.padding_contents import scalar_of
from padopt.analysis.sizes import Sizes
from padopt.dialects.linalg import SoftmaxOp
from padopt.ir import Extent, FloatType, Operation, Value, element_of, number_attr
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.masks import Limits, Masking, Remedy
from padopt.transforms.padding.core.model import LoopNestModel


class SoftmaxModel(LoopNestModel[SoftmaxOp], op=SoftmaxOp):
    def obstacle(self) -> str | None:
        if reason := super().obstacle():
            return reason
        if not self.op.on_tensors:
            return "it works on memrefs"
        element = self.op.input.tensor_type.element
        if not (
            isinstance(element, FloatType) and math.isinf(number_attr(-math.inf, element).value)
        ):
            return "its elements cannot hold -inf"
        return None

    def links(self, sizes: Sizes) -> Iterable[Link]:
        return self.tie_alike(range(len(self.op.iterators)))

    def needs(self) -> Mapping[int, tuple[Collection[int], float]]:
        return {0: ([self.op.dimension], -math.inf)}

    def overwrites(self, position: int) -> bool:
        return position == 1

    @property
    def maps(self) -> Sequence[AffineMap]:
        return [AffineMap.identity(len(self.op.iterators))] * 2

    def extents_by_loop(self) -> list[list[Extent]]:
        loops = range(len(self.op.iterators))
        return [[Extent(operand, loop) for operand in self.op.operands] for loop in loops]

    def check(self) -> Declined | None:
        if reason := self.obstacle():
            hint = "decompose the softmax first"
            return Declined("cannot-pad", f"not padded: {reason}", hint=hint)
        return None

    def remedy(
        self,
        grown: Sequence[int],
        given: Mapping[int, PaddingValue],
        *,
        original_runs: bool,
        finite_math: bool,
    ) -> Remedy:
        values = [zero_of(element_of(operand.type)) for operand in self.op.operands]
        is_read = self.op.dimension in grown
        if is_read:
            values[0] = number_attr(-math.inf, element_of(self.op.input.type))

        def accepts(contents: Sequence[PaddingValue | AbstractScalar]) -> bool:
            held = (
                contents[0] if isinstance(contents[0], AbstractScalar) else scalar_of(contents[0])
            )
            return not is_read or held.is_same(scalar_of(values[0]))

        return Remedy(values, "none", accepts)

    def rebuild(
        self, operands: Sequence[Value], masking: Masking, limits: Limits, rewriter: Rewriter
    ) -> Operation:
        twin = SoftmaxOp(operands, [operands[1].type], dict(self.op.attributes))
        return rewriter.before(self.op).insert(twin)
