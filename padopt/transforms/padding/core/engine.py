"""Replaces the ops of a plan by the same ops on padded tensors.

    %h = linalg.matmul ins(%x, %u)            %x_padded = tensor.pad %x ...
    %r = linalg.generic {relu} ins(%h)   =>   %h = linalg.matmul ins(%x_padded, %u_padded)
    %y = linalg.matmul ins(%r, %v)            %r = linalg.generic {relu; 0 in the padding} ins(%h)
    return %y                                 %y_padded = linalg.matmul ins(%r, %v_padded)
                                              %y = tensor.extract_slice %y_padded ...

The real elements of each new tensor are the old one's. That holds if no added iteration can trap,
and each that a real result sums over is neutral. Each op's model checks both against what its
operands' padding is known to hold. The old ops stay until the end, when each user that is left gets
its operands unpadded.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from padopt.analysis import iree
from padopt.analysis.neutral import PaddingValue
from padopt.analysis.padding_contents import Demand, PaddingContents
from padopt.analysis.tensor_ops import is_constant, is_uniform
from padopt.ir import Operation, Value
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.padding.core.demands import Demands
from padopt.transforms.padding.core.growth import Growths, Padded, Plan
from padopt.transforms.padding.core.model import model_of
from padopt.transforms.padding.core.tensors import Tensors, usable_padding


class Outcome(NamedTuple):
    """The copies that the padded program makes."""

    pads: dict[Operation, Value]
    """Each new pad, with the tensor of the original that it pads."""
    unpadded: set[Value]
    """The tensors that were unpadded for a user that was not replaced."""
    barriers: dict[Operation, str]
    """The ops before which a tensor is unpadded, or after which it is padded, and the cause."""
    callers_pads: Collection[Operation] = ()
    """The pads that a caller may do instead, with any value."""


def apply(plan: Plan, rewriter: Rewriter) -> Outcome:
    """Carry out a plan. This cannot fail."""
    return Engine(plan, rewriter).run()


class Engine:
    """Carries out one plan. A model builds its op with the public members."""

    def __init__(self, plan: Plan, rewriter: Rewriter) -> None:
        self.plan, self.rewriter = plan, rewriter
        self._models = {op: model_of(op) for op in plan.ops if op in plan.links or op in plan.pads}
        self.tensors = Tensors(plan, rewriter)
        # This changes the bodies of ops, so it comes before their models analyse them.
        for op, growths in plan.gathers.items():
            source = op.operands[0]
            model_of(op).read_padded(source, self.tensors.get(source, growths, None, op), self)
        self.demands = Demands(plan, self._models)
        self._replaced: dict[Operation, None] = {}

    def run(self) -> Outcome:
        plan, tensors = self.plan, self.tensors
        earlier = self.rewriter.analyses.get(PaddingContents)
        for unpad, growths in plan.unpads.items():
            contents = earlier.outside(unpad.operands[0], unpad.result)
            tensors.produced[unpad.result] = Padded(unpad.operands[0], growths, contents)
            tensors.unused.append(unpad.result)
        for op in plan.ops:
            if op.is_terminator and op.parent_op in self._models:
                self._models[op.parent_op].end_region(op, self)
            elif op in self._models:
                self._models[op].build(self)
        return self._finish()

    def operand(
        self,
        op: Operation,
        position: int,
        growths: Growths | None = None,
        reset_to: Demand | None = None,
    ) -> Padded:
        """An operand with these growths, or the planned ones. Its padding meets `reset_to`."""
        value, tensors = op.operands[position], self.tensors
        growths = self.plan.of_operand(op, position) if growths is None else growths
        if not growths:
            return Padded(value, ())
        if op in self._models and self._models[op].overwrites(position):
            held = tensors.produced.get(value)
            if any(growths) and not is_uniform(value) and not (held and held.growths == growths):
                return tensors.empty(value, growths, self.rewriter.before(op))
        demand = self.demands.of_operand.get((op, position)) or self.demands.of_value.get(value)
        padded = tensors.get(value, growths, demand, op)
        return tensors.reset(value, padded, reset_to, op) if reset_to else padded

    def padding_for(self, result: Value, op: Operation) -> PaddingValue:
        """What an op that makes a result's padding should put there."""
        return usable_padding(result, self.demands.of_value.get(result), op)

    def replace(self, op: Operation, results: Sequence[Padded], *, names: bool = True) -> None:
        """Have padded tensors stand for the op's results. The op is erased at the end."""
        for old, new in zip(op.results, results, strict=True):
            self.tensors.produced[old] = new
            if names:
                name_after(new.value, old, "padded")
        self._replaced[op] = None

    def _finish(self) -> Outcome:
        """Give each remaining user of an old tensor its real elements, and erase the old ops."""
        tensors, rewriter = self.tensors, self.rewriter
        doomed = {inner for op in self._replaced for inner in op.walk()}
        unpadded = [
            real
            for old, padded in tensors.produced.items()
            if old.op not in self.plan.unpads and (real := self._restore(old, padded, doomed))
        ]
        makers = [
            value.op for value in tensors.pads.values() if value.op and not is_constant(value)
        ]
        barriers = self._causes([*tensors.copied_for, *makers])
        for op in reversed(self._replaced):
            tensors.unused += [value for value in op.operands if is_uniform(value)]
            rewriter.erase(op)
        for op, model in self._models.items():
            if op not in self._replaced:
                model.finish(self)
        rewriter.erase_dead([*tensors.unused, *unpadded])
        unpadded = [real for real in unpadded if real.users]
        barriers |= self._causes(user for real in unpadded for user in real.users)
        return Outcome(tensors.pads, set(unpadded), barriers, tensors.callers_pads)

    def _causes(self, ops: Iterable[Operation]) -> dict[Operation, str]:
        """Why padding stops at each of the ops that is not a function's boundary."""
        return {
            op: model.obstacle() or self.plan.stop_reasons.get(op) or model.stop_reason
            for op in ops
            if op.next is not None and (op.operands or op.is_unknown) and not iree.is_boundary(op)
            for model in [model_of(op)]
        }

    def _restore(self, old: Value, padded: Padded, doomed: set[Operation]) -> Value | None:
        """Redirect the users of an old tensor. Returns it unpadded, if one of them needs that."""
        rewriter = self.rewriter
        for user in [user for user in old.users if user not in doomed]:
            model_of(user).read_padded(old, padded, self)
        if all(user in doomed for user in old.users):
            return None
        if old.op is None:
            builder = rewriter.at_start(old.block, old.location)
        else:
            builder = rewriter.before(old.op) if old.op in doomed else rewriter.after(old.op)
        real = self.tensors.unpad(old, padded, (None,) * len(padded.growths), builder).value
        real.name = old.name
        rewriter.replace_uses(old, real, lambda user: user not in doomed)
        return real if any(padded.growths) else None
