"""Has loops and branches carry padded tensors.

    scf.for ... iter_args(%h = %x) -> tensor<13xf32>
    =>
    scf.for ... iter_args(%h = %x_padded) -> tensor<16xf32>

A dim stays padded if its size is known before the op runs. What the body needs a carried tensor's
padding to hold becomes a loop invariant: it is reset before the loop, and before each yield.
"""

from collections.abc import Iterable, Sequence

from padopt.analysis.neutral import PaddingValue
from padopt.analysis.padding_contents import Contents, Demand
from padopt.analysis.sizes import Sizes
from padopt.dialects.func import CallOp
from padopt.dialects.scf import IfOp
from padopt.ir import DYNAMIC, Extent, LoopLike, Operation, Value
from padopt.rewrite.rewriter import name_after
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.growth import Padded, grown_dims, grown_type
from padopt.transforms.padding.core.links import Link, Use
from padopt.transforms.padding.core.model import Op, PaddingModel, can_be_padded


class _RegionModel(PaddingModel[Op]):
    """Gives each result that grows a padded twin. The old result is dropped at the end."""

    def __init__(self, op: Op) -> None:
        super().__init__(op)
        self._grown: list[Value] = []
        self._reaching: dict[Value, list[Contents]] = {}
        """For each result, the contents of the two tensors that it may be."""

    def obstacle(self) -> str | None:
        return None

    def _fixed_dims(self, result: Value) -> list[int]:
        """The dims of a result whose sizes are known before the op runs."""
        shape = result.tensor_type.shape if can_be_padded(result) else ()
        return [n for n, size in enumerate(shape) if size != DYNAMIC or self.op.size_of(result, n)]

    def forwards(self, use: Use, defined: Value, padding: PaddingValue) -> bool:
        # A scalar from inside a region need not be defined before the op.
        return not isinstance(padding, Value)

    def build(self, engine: Engine) -> None:
        self._grown = [result for result in self.op.results if any(engine.plan.of_value(result))]
        for result, twin in zip(self._grown, self._add_twins(engine), strict=True):
            engine.tensors.produced[result] = Padded(twin, engine.plan.of_value(result))
            name_after(twin, result, "padded")

    def _add_twins(self, engine: Engine) -> Sequence[Value]:
        raise NotImplementedError

    def _invariant(self, result: Value, engine: Engine) -> Demand | None:
        """What the padding must hold of each tensor that is yielded for the result."""
        return None

    def end_region(self, terminator: Operation, engine: Engine) -> None:
        yielded = [
            engine.operand(terminator, result.index, reset_to=self._invariant(result, engine))
            for result in self._grown
        ]
        kept = terminator.operands[: len(self.op.results) - len(yielded)]
        engine.rewriter.set_operands(terminator, [*kept, *(padded.value for padded in yielded)])
        for result, padded in zip(self._grown, yielded, strict=True):
            reaching = self._reaching.setdefault(result, [])
            reaching.append(padded.contents)
            if len(reaching) == 2:
                twin = engine.tensors.produced[result]
                contents = reaching[0].joined(reaching[1], grown_dims(twin.growths))
                engine.tensors.produced[result] = twin._replace(contents=contents)


class BranchModel(_RegionModel[IfOp], op=IfOp):
    def links(self, sizes: Sizes) -> Iterable[Link]:
        for n, result in enumerate(self.op.results):
            for dim in self._fixed_dims(result):
                uses = tuple(Use(region.block.terminator, n, dim) for region in self.op.regions)
                yield Link(uses, (Extent(result, dim),))

    def _add_twins(self, engine: Engine) -> Sequence[Value]:
        types = [grown_type(result, engine.plan.of_value(result)) for result in self._grown]
        return engine.rewriter.add_results(self.op, types)

    def finish(self, engine: Engine) -> None:
        engine.rewriter.drop_results(self.op, [result.index for result in self._grown])


class LoopModel(_RegionModel[LoopLike], op=LoopLike):
    stop_reason = "a size may change from one iteration to the next"

    def obstacle(self) -> str | None:
        return "it is a parallel loop" if self.op.is_parallel else None

    def links(self, sizes: Sizes) -> Iterable[Link]:
        loop = self.op
        first_init, ending = len(loop.operands) - len(loop.results), loop.loop_body.terminator
        for n, result in enumerate(loop.results):
            for dim in self._fixed_dims(result):
                uses = Use(loop, first_init + n, dim), Use(ending, n, dim)
                yield Link(uses, (Extent(loop.iter_args[n], dim), Extent(result, dim)))

    def _invariant(self, result: Value, engine: Engine) -> Demand | None:
        demand = engine.demands.of_value.get(self.op.iter_args[result.index])
        if demand is None or isinstance(demand.value, Value):
            return None
        return demand._replace(is_exact=True)

    def _add_twins(self, engine: Engine) -> Sequence[Value]:
        loop, first = self.op, len(self.op.operands) - len(self.op.results)
        inits = [
            engine.operand(loop, first + result.index, reset_to=self._invariant(result, engine))
            for result in self._grown
        ]
        old = [loop.iter_args[result.index] for result in self._grown]
        added = engine.rewriter.add_iter_args(loop, [init.value for init in inits])
        for result, iter_arg, twin in zip(self._grown, old, added, strict=True):
            growths, contents = engine.plan.of_value(result), Contents()
            if demand := self._invariant(result, engine):
                contents = demand.contents(grown_dims(growths))
            engine.tensors.produced[iter_arg] = Padded(twin, growths, contents)
            self._reaching[result] = [contents]
            name_after(twin, iter_arg, "padded")
        return [loop.result_of(twin) for twin in added]

    def finish(self, engine: Engine) -> None:
        engine.tensors.unused += self.op.initial_values
        engine.rewriter.drop_iter_args(self.op, [result.index for result in self._grown])


class CallModel(PaddingModel[CallOp], op=CallOp):
    stop_reason = "the callee takes and gives tensors of their real size"
