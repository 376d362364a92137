"""Pads arith and math ops on whole tensors, and casts.

    %y = math.exp %x : tensor<13xf32>     =>     %y_padded = math.exp %x_padded : tensor<16xf32>

Such an op has no body to mask, so it must be defined for whatever the padding holds.
"""

from collections.abc import Iterable, Mapping

from padopt.analysis.neutral import AbstractScalar, evaluate
from padopt.analysis.padding_contents import Border, scalar_of
from padopt.analysis.sizes import Sizes
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.tensor import CastOp
from padopt.ir import TensorType
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.model import PaddingModel


class ElementwiseModel(PaddingModel[ElementwiseOp], op=ElementwiseOp):
    def obstacle(self) -> str | None:
        if reason := super().obstacle():
            return reason
        if self.op.element_conditions() != ():
            return "it could trap on the padding"
        tensors = [type_ for type_ in self.op.operand_types if isinstance(type_, TensorType)]
        if 0 < len(tensors) < len(self.op.operands) and not tensors[0].is_static:
            return "it chooses between tensors whose sizes may differ"
        return None

    def links(self, sizes: Sizes) -> Iterable[Link]:
        type_ = self.op.results[0].type
        return self.tie_alike(range(type_.rank if isinstance(type_, TensorType) else 0))

    def holds(
        self, border: Border, operands: Mapping[int, AbstractScalar]
    ) -> AbstractScalar | None:
        scalars = [operands.get(n) or scalar_of(value) for n, value in enumerate(self.op.operands)]
        return evaluate(self.op, scalars) if len(self.op.results) == 1 else None


class CastModel(PaddingModel[CastOp], op=CastOp):
    moves_elements = True

    def links(self, sizes: Sizes) -> Iterable[Link]:
        source, result = self.op.source.type, self.op.result.type
        if isinstance(source, TensorType) and isinstance(result, TensorType):
            return self.tie_alike(range(result.rank))
        return ()
