"""Makes loops carry a padded tile, and puts the tile back in its place after them."""

from padopt.dialects.tensor import CastOp, EmptyOp, ExtractSliceOp, InsertSliceOp, PadOp
from padopt.ir import Value, static_if_constant
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.hoist_padding.accumulators import Accumulator
from padopt.transforms.hoist_padding.backward_slice import Level, initial_value, measured_by
from padopt.transforms.hoist_padding.packing import PackingNest
from padopt.transforms.hoist_padding.planning import Plan
from padopt.transforms.hoist_padding.slice_cloner import Mirror, size_from_rules, sizes_from_rules
from padopt.transforms.slicing import cast_to, extract


def carry(plan: Plan, nest: PackingNest, rewriter: Rewriter) -> list[Value]:
    """Returns the values that may be dead now."""
    pad, accumulator = plan.pad, plan.accumulator
    assert accumulator is not None
    iter_args = [value for value in accumulator.way_in if value.op is None]
    outermost = iter_args[-1]
    result = outermost.owner.results[outermost.index - 1]
    users = set(result.users)
    result.type = pad.result.type
    restored = _Restorer(plan, accumulator, result, None if plan.is_guarded else nest.mirror).build(
        rewriter.after(outermost.owner, pad), plan.levels
    )
    if restored is not result:
        rewriter.replace_uses(result, restored, users.__contains__)
        restored.name = result.name
        name_after(result, restored, "padded")

    return _carry_from(nest.packed, plan.pad, accumulator, rewriter)


def carry_from_start(pad: PadOp, accumulator: Accumulator, rewriter: Rewriter) -> list[Value]:
    """Like `carry`, for an accumulator that has a `start`, and so needs no pad."""
    outermost, start = accumulator.way_in[-1], accumulator.start
    assert start is not None
    loop, init, type_ = outermost.owner, initial_value(outermost), pad.result.tensor_type
    before, after = rewriter.before(loop, pad), rewriter.after(loop, pad)
    if start.type is not type_:
        empty = before.insert(EmptyOp.build(type_.shape, type_.element, type_.encoding)).result
        start = before.create("linalg.fill", inputs=[start], outputs=[empty]).result
        name_after(empty, name_after(start, init, "padded"), "empty")
    result = loop.results[outermost.index - 1]
    users = set(result.users)
    result.type = type_
    sizes = sizes_from_rules(
        after, init, lambda value: value.op is not None and value.block is init.block
    )
    cut = extract(
        after, result, [*map(static_if_constant, pad.mixed_low)], sizes, init.tensor_type
    ).result
    rewriter.replace_uses(result, cut, users.__contains__)
    cut.name = result.name
    name_after(result, cut, "padded")
    return _carry_from(start, pad, accumulator, rewriter)


def _carry_from(
    start: Value, pad: PadOp, accumulator: Accumulator, rewriter: Rewriter
) -> list[Value]:
    iter_args = [value for value in accumulator.way_in if value.op is None]
    unused = _forward_sizes(accumulator, iter_args, rewriter)
    yielded = accumulator.padded
    for iter_arg, init in zip(iter_args, [*iter_args[1:], start], strict=True):
        loop, position = iter_arg.owner, iter_arg.index - 1
        terminator = iter_arg.block.terminator
        unused += [terminator.operands[position], initial_value(iter_arg)]
        terminator.set_operand(position, yielded)
        loop.set_operand(len(loop.operands) - len(loop.results) + position, init)
        yielded = loop.results[position]
        iter_arg.type = yielded.type = pad.result.type
        rewriter.modified(terminator)
        rewriter.modified(loop)
    # The ops on the old way back have operands of the wrong type now, so they must all go.
    rewriter.replace_uses(pad.result, iter_args[0])
    return unused


def _forward_sizes(
    accumulator: Accumulator, iter_args: list[Value], rewriter: Rewriter
) -> list[Value]:
    """Takes each `tensor.dim` off the values on the way in, which keep their first sizes."""
    initial = {iter_arg: initial_value(iter_arg) for iter_arg in iter_args}
    unused: list[Value] = []
    for value in accumulator.way_in:
        for user in list(value.users):
            if extent := measured_by(user):
                formula = size_from_rules(extent, accumulator.way_in.__contains__, initial)
                builder = rewriter.before(user)
                unused += user.operands
                rewriter.replace(user, [builder.materialize(builder.compute(formula))])
    return unused


class _Restorer:
    """Cuts the padding off the loops' result, and undoes each slice on the way in."""

    def __init__(
        self, plan: Plan, accumulator: Accumulator, padded: Value, mirror: Mirror | None
    ) -> None:
        """`mirror` has the copies from before the loops, if no guard hides them."""
        self._pad = plan.pad
        self._accumulator = accumulator
        self._padded = padded
        self._has_copies = mirror is not None
        self._mirror = mirror or Mirror()

    def build(self, builder: Builder, levels: list[Level]) -> Value:
        if self._has_copies or not levels:
            return self._restore(builder)
        return self._mirror.inside(
            builder,
            levels[0],
            lambda inner: self.build(inner, levels[1:]),
            lambda _: initial_value(self._accumulator.way_in[-1]),
        )

    def _restore(self, builder: Builder) -> Value:
        pad, mirror = self._pad, self._mirror
        source = mirror[pad.source]
        lows = [low if isinstance(low, int) else mirror[low] for low in pad.mixed_low]
        sizes = sizes_from_rules(builder, source, lambda value: value is source)
        cut = extract(builder, self._padded, lows, sizes, source.tensor_type)
        tile = self._padded if cut.is_identity else name_after(cut.result, pad.result, "cut")
        if (copy := self._accumulator.copy_back) is not None:
            tile = builder.clone(copy, {copy.operands[0]: tile, pad.source: source}).result
        for value in self._accumulator.way_in:
            op = mirror[value].op if value.op else None
            if isinstance(op, ExtractSliceOp):
                window = op.mixed_offsets, op.mixed_sizes, op.mixed_strides
                tile = builder.insert(InsertSliceOp.build(tile, op.source, *window)).result
                name_after(tile, op.source, "updated")
            elif isinstance(op, CastOp):
                tile = cast_to(builder, tile, op.source.tensor_type)
        return tile


def carry_slice(plan: Plan, nest: PackingNest, rewriter: Rewriter) -> None:
    """Gives the loop one more iter_arg for the slice that is padded, in the plainest case.

    The loop is not made to use the padded tile. This is what mlir-opt leaves after it has built a
    packing nest for an accumulator, and scripts go on from there.
    """
    accumulator, level = plan.accumulator, plan.levels[0]
    assert accumulator is not None
    if len(plan.levels) > 1 or plan.is_guarded or len(accumulator.way_in) != 2:
        return
    (part, whole), loop, terminator = accumulator.way_in, level.op, level.block.terminator
    position = whole.index - 1
    insert, taken = terminator.operands[position].op, nest.mirror[part].op
    if not isinstance(insert, InsertSliceOp) or not isinstance(taken, ExtractSliceOp):
        return
    if insert.source.type is not part.type:
        return
    carried = level.block.add_argument(part.type)
    last = Value(part.type, loop, len(loop.results))
    loop.results.append(last)
    rewriter.set_operands(loop, [*loop.operands, taken.result])
    yielded = [*terminator.operands, insert.source]
    yielded[position] = whole
    rewriter.set_operands(terminator, yielded)
    rewriter.erase(insert)
    rewriter.replace(part.owner, [carried])
    result = loop.results[position]
    window = taken.mixed_offsets, taken.mixed_sizes, taken.mixed_strides
    put_back = rewriter.after(loop).insert(InsertSliceOp.build(last, result, *window))
    rewriter.replace_uses(result, put_back.result, lambda user: user is not put_back)
