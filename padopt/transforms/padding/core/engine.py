"""Replaces the ops of a plan by the same ops on padded tensors.

    %h = linalg.matmul ins(%x, %u)            %x_padded = tensor.pad %x ...
    %r = linalg.generic {relu} ins(%h)   =>   %h = linalg.matmul ins(%x_padded, %u_padded)
    %y = linalg.matmul ins(%r, %v)            %r = linalg.generic {relu; 0 in the padding} ins(%h)
    return %y                                 %y_padded = linalg.matmul ins(%r, %v_padded)
                                              %y = tensor.extract_slice %y_padded ...

The leading corner of each new tensor is the old one. That holds if no added iteration can trap, and
each that a real result sums over is neutral. Both are checked, op by op, against what the operands'
padding is known to hold. The old ops stay until the end, when each user that is left gets a cut.
"""

from typing import NamedTuple

from padopt.analysis.dim_classes import is_uniform
from padopt.analysis.neutral import AbstractScalar, evaluate
from padopt.analysis.padding_contents import Border, Contents, PaddingContents, join, scalar_of
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.linalg import LinalgOp, SoftmaxOp
from padopt.dialects.scf import IfOp
from padopt.dialects.tensor import (
    DimOp,
    ExpandShapeOp,
    ExtractOp,
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
)
from padopt.ir import DYNAMIC, Extent, LoopLike, Operation, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.padding.core.demands import Demand, Demands, padding_of
from padopt.transforms.padding.core.growth import Growths, Plan, grown_dims, grown_type
from padopt.transforms.padding.core.structured import build_structured
from padopt.transforms.padding.core.tensors import Padded, Tensors
from padopt.transforms.utils.slicing import cast_to


class Outcome(NamedTuple):
    """The copies that the padded program makes."""

    pads: dict[PadOp, Value]
    """Each new pad, with the tensor of the original that it pads."""
    cuts: list[Value]
    """The tensors that were cut back for a user that was not replaced."""
    barriers: list[Operation]
    """The ops before which padding is cut off, or after which it is added."""


def apply(plan: Plan, rewriter: Rewriter) -> Outcome:
    """Carry out a plan. This cannot fail."""
    return _Engine(plan, rewriter).run()


class _Engine:
    def __init__(self, plan: Plan, rewriter: Rewriter) -> None:
        self._plan, self._rewriter = plan, rewriter
        self._demands = Demands(plan)
        self._tensors = Tensors(plan, rewriter)
        self._replaced: list[Operation] = []
        self._carried: dict[Operation, list[int]] = {}
        """For each loop or branch, the positions of the results that have a padded twin."""
        self._yielded: dict[Value, list[Contents]] = {}

    def run(self) -> Outcome:
        plan, tensors = self._plan, self._tensors
        earlier = self._rewriter.analyses.get(PaddingContents)
        for cut, growths in plan.cuts.items():
            contents = earlier.outside(cut.operands[0], cut.result)
            tensors.produced[cut.result] = Padded(cut.operands[0], growths, contents)
            tensors.unused.append(cut.result)
        for op in plan.ops:
            if op.is_terminator and op.parent_op in self._carried:
                self._yield_padded(op)
            elif isinstance(op, PadOp) and op in plan.pads:
                self._absorb(op)
            elif op in plan.links:
                self._grow(op)
        return self._finish()

    def _operand(self, op: Operation, position: int, growths: Growths | None = None) -> Padded:
        value, demands = op.operands[position], self._demands
        growths = self._plan.of_operand(op, position) if growths is None else growths
        if not growths:
            return Padded(value, ())
        if isinstance(op, LinalgOp | SoftmaxOp) and _is_overwritten(op, position):
            held = self._tensors.produced.get(value)
            if any(growths) and not is_uniform(value) and not (held and held.growths == growths):
                return self._tensors.empty(value, growths, self._rewriter.before(op))
        demand = demands.of_operand.get((op, position)) or demands.of_value.get(value)
        return self._tensors.get(value, growths, demand, op)

    def _mended(self, op: Operation, position: int, demand: Demand | None) -> Padded:
        """An operand whose padding meets the demand."""
        padded = self._operand(op, position, self._plan.pads.get(op))
        return self._tensors.mended(op.operands[position], padded, demand, op) if demand else padded

    def _absorb(self, pad: PadOp) -> None:
        """Use the padded source in place of a pad."""
        padded = self._mended(pad, 0, self._demands.of_operand[pad, 0])
        tensor = cast_to(self._rewriter.before(pad), padded.value, pad.result.tensor_type)
        self._tensors.produced[pad.result] = Padded(tensor, (None,) * len(padded.growths))
        self._replaced.append(pad)

    def _grow(self, op: Operation) -> None:
        if isinstance(op, LoopLike | IfOp):
            self._carry_padded(op)
            return
        if isinstance(op, LinalgOp):
            operands = [self._operand(op, n) for n in range(len(op.operands))]
            tools = self._plan, self._demands, self._tensors, self._rewriter
            results = build_structured(op, operands, *tools)
        else:
            results = self._build_plain(op)
        for old, new in zip(op.results, results, strict=True):
            self._tensors.produced[old] = new
            name_after(new.value, old, "padded")
        self._replaced.append(op)

    def _build_plain(self, op: Operation) -> list[Padded]:
        """Build an op that has no body: a reshape, a slice, a pad, a concat, arith or softmax."""
        if isinstance(op, SoftmaxOp):
            operands = [
                self._mended(op, 0, self._demands.of_operand.get((op, 0))),
                self._operand(op, 1),
            ]
        elif isinstance(op, ExtractSliceOp):
            # The slice lies in the corner, so the source's other dims may keep their padding.
            held, wanted = self._tensors.produced.get(op.source), self._plan.of_operand(op, 0)
            if held and _keeps_static_bounds(op.source, held):
                wanted = tuple(
                    own or other for own, other in zip(wanted, held.growths, strict=True)
                )
            operands = [self._operand(op, 0, wanted), *(Padded(v, ()) for v in op.operands[1:])]
        else:
            operands = [self._operand(op, n) for n in range(len(op.operands))]
        builder = self._rewriter.before(op)
        growths = [self._plan.of_value(result) for result in op.results]
        built = type(op)(
            [operand.value for operand in operands],
            list(map(grown_type, op.results, growths)),
            dict(op.attributes),
            [region.clone({}) for region in op.regions],
        )
        self._restate_sizes(op, built, builder)
        builder.insert(built)
        contents = Contents.tabulate(grown_dims(growths[0]), lambda b: self._held(op, operands, b))
        return [Padded(new, own, contents) for new, own in zip(built.results, growths, strict=True)]

    def _restate_sizes(self, op: Operation, built: Operation, builder: Builder) -> None:
        """Put the padded sizes into the detached twin of an op that spells out its sizes."""
        if isinstance(op, ExpandShapeOp):
            field, sizes = "output_shape", op.mixed_output_shape
        elif isinstance(op, ExtractSliceOp | InsertSliceOp):
            field, sizes = "sizes", op.mixed_sizes
        else:
            return
        for link in self._plan.links[op]:
            # The sizes must fit the type of the slice, which for an insertion is its source.
            use, defined = link.uses[0], link.defined[0]
            if isinstance(op, InsertSliceOp):
                extent, growth = use.extent, self._plan.of_operand(op, 0)[use.dim]
            else:
                extent, growth = defined, self._plan.of_value(op.result)[defined.dim]
            if growth:
                size = self._tensors.size(extent, growth, builder)
                position = use.dim if isinstance(op, ExtractSliceOp) else defined.dim
                sizes[position] = builder.materialize(size) if growth.size is None else size
        built.update(**mixed_fields(**{field: sizes}))

    def _held(self, op: Operation, operands: list[Padded], border: Border) -> AbstractScalar:
        """What a border of an op's result holds, given the op's padded operands."""
        dims: dict[int, list[int]] = {}
        for link in self._plan.links[op]:
            for use in link.uses if link.defined[0].dim in border else ():
                dims.setdefault(use.position, []).append(use.dim)
        # A dynamic dim may count as grown where the static one that it equals does not.
        held = {
            n: operands[n].contents.at(own)
            if all(operands[n].growths[d] for d in own)
            else AbstractScalar()
            for n, own in dims.items()
        }
        if isinstance(op, SoftmaxOp):
            return AbstractScalar()
        if isinstance(op, ElementwiseOp):
            scalars = [held.get(n) or scalar_of(value) for n, value in enumerate(op.operands)]
            return evaluate(op, scalars) if len(op.results) == 1 else AbstractScalar()
        return join(*held.values(), *([scalar_of(padding_of(op))] if isinstance(op, PadOp) else []))

    def _carry_padded(self, op: LoopLike | IfOp) -> None:
        """Give a loop or a branch a padded twin of each result that grows."""
        results = [result for result in op.results if any(self._plan.of_value(result))]
        self._carried[op] = [result.index for result in results]
        types = [grown_type(result, self._plan.of_value(result)) for result in results]
        if isinstance(op, IfOp):
            twins = self._rewriter.add_results(op, types)
        else:
            first = len(op.operands) - len(op.results)
            inits = [self._mended(op, first + r.index, self._invariant(op, r)) for r in results]
            old = [op.iter_args[result.index] for result in results]
            added = self._rewriter.add_iter_args(op, [init.value for init in inits])
            twins = [op.result_of(iter_arg) for iter_arg in added]
            for result, iter_arg, twin in zip(results, old, added, strict=True):
                growths, contents = self._plan.of_value(result), Contents()
                if demand := self._invariant(op, result):
                    held = scalar_of(demand.value)
                    contents = contents.overwritten(grown_dims(growths), demand.dims, held)
                self._tensors.produced[iter_arg] = Padded(twin, growths, contents)
                self._yielded[result] = [contents]
                name_after(twin, iter_arg, "padded")
        for result, twin in zip(results, twins, strict=True):
            self._tensors.produced[result] = Padded(twin, self._plan.of_value(result))
            name_after(twin, result, "padded")

    def _invariant(self, op: Operation, result: Value) -> Demand | None:
        """What a carried tensor's padding holds at the start of each iteration, and at the end."""
        if not isinstance(op, LoopLike):
            return None
        demand = self._demands.of_value.get(op.iter_args[result.index])
        return (
            demand._replace(is_exact=True)
            if demand and not isinstance(demand.value, Value)
            else None
        )

    def _yield_padded(self, ending: Operation) -> None:
        op = ending.parent_op
        assert op is not None
        results = [op.results[n] for n in self._carried[op]]
        yielded = [self._mended(ending, r.index, self._invariant(op, r)) for r in results]
        kept = ending.operands[: len(op.results) - len(results)]
        self._rewriter.set_operands(ending, [*kept, *(padded.value for padded in yielded)])
        for result, padded in zip(results, yielded, strict=True):
            ways = self._yielded.setdefault(result, [])
            ways.append(padded.contents)
            if len(ways) == 2:
                twin = self._tensors.produced[result]
                contents = ways[0].joined(ways[1], grown_dims(twin.growths))
                self._tensors.produced[result] = twin._replace(contents=contents)

    def _finish(self) -> Outcome:
        """Give each remaining user of an old tensor its real elements, and erase the old ops."""
        tensors, rewriter = self._tensors, self._rewriter
        doomed = {inner for op in self._replaced for inner in op.walk()}
        cuts = [
            cut
            for old, padded in tensors.produced.items()
            if old.op not in self._plan.cuts and (cut := self._restore(old, padded, doomed))
        ]
        barriers = [*tensors.cut_for, *(v.op for v in tensors.pads.values() if v.op)]
        for op in reversed(self._replaced):
            tensors.unused += [value for value in op.operands if is_uniform(value)]
            rewriter.erase(op)
        for op, positions in self._carried.items():
            if isinstance(op, LoopLike):
                tensors.unused += op.initial_values
                rewriter.drop_iter_args(op, positions)
            else:
                rewriter.drop_results(op, positions)
        rewriter.erase_dead([*tensors.unused, *cuts])
        cuts = [cut for cut in cuts if cut.users]
        barriers += [user for cut in cuts for user in cut.users]
        return Outcome(tensors.pads, cuts, list(dict.fromkeys(barriers)))

    def _restore(self, old: Value, padded: Padded, doomed: set[Operation]) -> Value | None:
        """Redirect the users of an old tensor. Returns the cut, if one of them needs it."""
        rewriter = self._rewriter
        for user in [user for user in old.users if user not in doomed]:
            if isinstance(user, DimOp) and (dim := user.constant_index) is not None:
                if not padded.growths[dim]:
                    rewriter.set_operand(user, 0, padded.value)
                    continue
                builder = rewriter.before(user)
                real = builder.materialize(self._tensors.size(Extent(old, dim), None, builder))
                rewriter.replace_uses(user.result, real)
                rewriter.set_operand(user, 0, padded.value)
                self._tensors.unused.append(user.result)
            elif _reads_corner_only(user, old, padded):
                rewriter.set_operand(user, 0, padded.value)
        if all(user in doomed for user in old.users):
            return None
        if old.op is None:
            builder = rewriter.at_start(old.block, old.location)
        else:
            builder = rewriter.before(old.op) if old.op in doomed else rewriter.after(old.op)
        cut = self._tensors.cut(old, padded, (None,) * len(padded.growths), builder).value
        cut.name = old.name
        rewriter.replace_uses(old, cut, lambda user: user not in doomed)
        return cut if any(padded.growths) else None


def _is_overwritten(op: LinalgOp | SoftmaxOp, position: int) -> bool:
    """Whether the operand is an output of which the op uses only the shape."""
    if position < len(op.inputs):
        return False
    if isinstance(op, SoftmaxOp):
        return True
    return op.maps[position].is_permutation and not op.argument_of(position).users


def _reads_corner_only(user: Operation, old: Value, padded: Padded) -> bool:
    """Whether the op picks elements by their position, and so may read the padded tensor."""
    if isinstance(user, ExtractSliceOp):
        return _keeps_static_bounds(old, padded)
    return isinstance(user, ExtractOp)


def _keeps_static_bounds(old: Value, padded: Padded) -> bool:
    """Whether no dynamic dim has become static, so that any slice that verified still does."""
    shapes = zip(old.tensor_type.shape, padded.value.tensor_type.shape, strict=True)
    return all(before != DYNAMIC or after == DYNAMIC for before, after in shapes)
