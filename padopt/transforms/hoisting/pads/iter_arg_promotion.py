"""Makes loops carry an accumulator in padded form, and puts the tile back in its place after them.

    %r = scf.for iter_args(%acc = %c)       %first = tensor.pad (tensor.extract_slice %c)
      %s = tensor.extract_slice %acc        %last = scf.for iter_args(%t = %first)
      %t = tensor.pad %s                =>    yield f(%t)
      %u = tensor.extract_slice f(%t)       %u = tensor.extract_slice %last
      yield insert_slice %u into %acc       %r = tensor.insert_slice %u into %c

This is legal if every iteration takes the same slice and puts it back, nothing else reads the
iter_arg (`accumulators`), and the padding either cannot escape (`padding_escape`) or comes out of
each iteration with the pad's value (`analysis.padding_contents`).
"""

from collections.abc import Callable

from padopt.dialects.tensor import CastOp, EmptyOp, ExtractSliceOp, InsertSliceOp, PadOp
from padopt.ir import Slice, Value, static_if_constant
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.hoisting.pads.accumulators import Accumulator
from padopt.transforms.hoisting.pads.copy_nest import CopyNest
from padopt.transforms.hoisting.pads.nest import Level, initial_value, loop_of, measured_by
from padopt.transforms.hoisting.pads.planning import Plan
from padopt.transforms.hoisting.pads.slice_cloner import (
    SliceCloner,
    size_from_rules,
    sizes_from_rules,
)
from padopt.transforms.utils.slicing import cast_to, extract


def carry(plan: Plan, nest: CopyNest, rewriter: Rewriter) -> list[Value]:
    """Makes the hoisted pad the loops' initial value. Returns the values that may now be dead."""
    accumulator = plan.accumulator
    assert accumulator is not None

    def restore(builder: Builder, padded: Value) -> Value:
        cloner = None if plan.is_guarded else nest.cloner
        return _Restorer(plan.pad, accumulator, padded, cloner).build(builder, plan.levels)

    return _promote(plan.pad, accumulator, nest.tiles, restore, rewriter)


def carry_from_start(pad: PadOp, accumulator: Accumulator, rewriter: Rewriter) -> list[Value]:
    """Like `carry`, for an accumulator that has a `start`, and so needs no pad."""
    outermost, start = accumulator.chain[-1], accumulator.start
    assert start is not None
    init, type_ = initial_value(outermost), pad.result.tensor_type
    if start.type is not type_:
        builder = rewriter.before(outermost.owner, pad)
        empty = builder.insert(EmptyOp.build(type_.shape, type_.element, type_.encoding)).result
        start = builder.create("linalg.fill", inputs=[start], outputs=[empty]).result
        name_after(empty, name_after(start, init, "padded"), "empty")

    def restore(builder: Builder, padded: Value) -> Value:
        sizes = sizes_from_rules(builder, init, lambda v: bool(v.op) and v.block is init.block)
        lows = [static_if_constant(low) for low in pad.mixed_low]
        return extract(builder, padded, Slice.of(lows, sizes), init.tensor_type).result

    return _promote(pad, accumulator, start, restore, rewriter)


def _promote(
    pad: PadOp,
    accumulator: Accumulator,
    start: Value,
    restore: Callable[[Builder, Value], Value],
    rewriter: Rewriter,
) -> list[Value]:
    """Retypes the iter_args. `restore` builds the loops' old result from their padded one."""
    iter_args = [value for value in accumulator.chain if value.op is None]
    outermost = loop_of(iter_args[-1])
    result = outermost.result_of(iter_args[-1])
    users = set(result.users)
    rewriter.set_type(result, start.type)
    restored = restore(rewriter.after(outermost, pad), result)
    if restored is not result:
        rewriter.replace_uses(result, restored, users.__contains__)
        restored.name = result.name
        name_after(result, restored, "padded")

    unused = _forward_sizes(accumulator, iter_args, rewriter)
    yielded = accumulator.padded
    for iter_arg, init in zip(iter_args, [*iter_args[1:], start], strict=True):
        loop = loop_of(iter_arg)
        position = loop.position_of(iter_arg)
        unused += [loop.yielded[position], loop.initial_values[position]]
        rewriter.set_operand(loop.loop_body.terminator, position, yielded)
        rewriter.set_type(init, start.type)
        rewriter.set_initial_value(loop, position, init)
        yielded = loop.results[position]
    # The ops on the old way back have operands of the wrong type now, so they must all go.
    rewriter.replace_uses(pad.result, iter_args[0])
    return unused


def _forward_sizes(
    accumulator: Accumulator, iter_args: list[Value], rewriter: Rewriter
) -> list[Value]:
    """Replaces each `tensor.dim` of a value in the chain by the size of the initial value."""
    initial = {iter_arg: initial_value(iter_arg) for iter_arg in iter_args}
    unused: list[Value] = []
    for value in accumulator.chain:
        for user in list(value.users):
            if extent := measured_by(user):
                formula = size_from_rules(extent, accumulator.chain.__contains__, initial)
                builder = rewriter.before(user)
                unused += user.operands
                rewriter.replace(user, [builder.materialize(builder.compute(formula))])
    return unused


class _Restorer:
    """Unpads the loops' result, and inserts it back through each slice of the chain."""

    def __init__(
        self, pad: PadOp, accumulator: Accumulator, padded: Value, cloner: SliceCloner | None
    ) -> None:
        """`cloner` holds the clones before the loops; it is None if they are under a guard."""
        self._pad = pad
        self._accumulator = accumulator
        self._padded = padded
        self._has_clones = cloner is not None
        self._cloner = cloner or SliceCloner()

    def build(self, builder: Builder, levels: list[Level]) -> Value:
        if self._has_clones or not levels:
            return self._restore(builder)
        return self._cloner.inside(
            builder,
            levels[0],
            lambda inner: self.build(inner, levels[1:]),
            lambda _: initial_value(self._accumulator.chain[-1]),
        )

    def _restore(self, builder: Builder) -> Value:
        pad, cloner = self._pad, self._cloner
        source = cloner[pad.source]
        lows = [low if isinstance(low, int) else cloner[low] for low in pad.mixed_low]
        sizes = sizes_from_rules(builder, source, lambda value: value is source)
        unpad = extract(builder, self._padded, Slice.of(lows, sizes), source.tensor_type)
        tile = self._padded if unpad.is_identity else name_after(unpad.result, pad.result, "cut")
        if (copy := self._accumulator.copy_back) is not None:
            tile = builder.clone(copy, {copy.operands[0]: tile, pad.source: source}).result
        for value in self._accumulator.chain:
            op = cloner[value].op if value.op else None
            if isinstance(op, ExtractSliceOp):
                tile = builder.insert(InsertSliceOp.build(tile, op.source, *op.slice)).result
                name_after(tile, op.source, "updated")
            elif isinstance(op, CastOp):
                tile = cast_to(builder, tile, op.source.tensor_type)
        return tile


def carry_slice(plan: Plan, nest: CopyNest, rewriter: Rewriter) -> None:
    """Adds an iter_arg for the slice that is padded, if the chain is that one slice.

    The loop is not made to use the padded tile. This is what mlir-opt leaves after it has built a
    copy nest for an accumulator, and scripts go on from there.
    """
    accumulator, level = plan.accumulator, plan.levels[0]
    assert accumulator is not None
    if len(plan.levels) > 1 or plan.is_guarded or len(accumulator.chain) != 2:
        return
    (part, whole), terminator = accumulator.chain, level.block.terminator
    loop = loop_of(whole)
    position = loop.position_of(whole)
    insert, taken = terminator.operands[position].op, nest.cloner[part].op
    if not isinstance(insert, InsertSliceOp) or not isinstance(taken, ExtractSliceOp):
        return
    if insert.source.type is not part.type:
        return
    (carried,) = rewriter.add_iter_args(loop, [taken.result])
    yielded = [*loop.yielded[:-1], insert.source]
    yielded[position] = whole
    rewriter.set_operands(terminator, yielded)
    rewriter.erase(insert)
    rewriter.replace(part.owner, [carried])
    result = loop.results[position]
    put_back = rewriter.after(loop).insert(
        InsertSliceOp.build(loop.results[-1], result, *taken.slice)
    )
    rewriter.replace_uses(result, put_back.result, lambda user: user is not put_back)
