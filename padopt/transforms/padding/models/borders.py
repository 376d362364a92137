"""Pads the ops that put other elements beside a tensor: the program's own pads, and concats.

    tensor.concat dim(0) %a, %b : 2x50, 3x50     =>     ... %a_padded, %b_padded : 2x64, 3x64

A dim stays padded if the op adds nothing along it.
"""

from collections.abc import Iterable, Mapping

from padopt.analysis.neutral import AbstractScalar, PaddingValue
from padopt.analysis.padding_contents import Border, Demand, join, scalar_of
from padopt.analysis.sizes import Sizes
from padopt.dialects.tensor import ConcatOp, PadOp
from padopt.ir import Value, constant_of, integer_of
from padopt.ir.algebra import Number
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.growth import Padded, Plan, grown_dims
from padopt.transforms.padding.core.links import Link, Use
from padopt.transforms.padding.core.model import PaddingModel
from padopt.transforms.utils.slicing import cast_to


class ConcatModel(PaddingModel[ConcatOp], op=ConcatOp):
    stop_reason = "padding along its dim would land between the parts"
    moves_elements = True

    def links(self, sizes: Sizes) -> Iterable[Link]:
        dims = range(self.op.result.tensor_type.rank)
        return self.tie_alike(dim for dim in dims if dim != self.op.dim)


class PadModel(PaddingModel[PadOp], op=PadOp):
    """A pad in `Plan.pads` is not crossed: its source is computed with that padding instead."""

    stop_reason = "it pads the same dim itself"

    @property
    def _value(self) -> PaddingValue:
        constant = constant_of(self.op.yielded)
        return constant if isinstance(constant, Number) else self.op.yielded

    def obstacle(self) -> str | None:
        is_fixed = self.op.padding_value is not None
        return super().obstacle() or (
            None if is_fixed else "its padding value depends on the position"
        )

    def links(self, sizes: Sizes) -> Iterable[Link]:
        amounts = enumerate(zip(self.op.mixed_low, self.op.mixed_high, strict=True))
        return self.tie_alike(n for n, pair in amounts if set(map(integer_of, pair)) == {0})

    def demands(self, plan: Plan) -> Mapping[int, Demand]:
        if self.op not in plan.pads:
            return {}
        return {0: Demand(frozenset(grown_dims(plan.pads[self.op])), self._value, is_exact=True)}

    def forwards(self, use: Use, defined: Value, padding: PaddingValue) -> bool:
        return padding is self._value and not isinstance(padding, Value)

    def holds(self, border: Border, operands: Mapping[int, AbstractScalar]) -> AbstractScalar:
        return join(*operands.values(), scalar_of(self._value))

    def build(self, engine: Engine) -> None:
        op, plan = self.op, engine.plan
        if op not in plan.pads:
            super().build(engine)
            return
        padded = engine.operand(op, 0, plan.pads[op], engine.demands.of_operand[op, 0])
        tensor = cast_to(engine.rewriter.before(op), padded.value, op.result.tensor_type)
        engine.replace(op, [Padded(tensor, (None,) * len(padded.growths))], names=False)
