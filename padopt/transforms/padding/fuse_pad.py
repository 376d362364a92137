"""Has the producer of a pad's source write straight into the interior of the padded tensor.

    %sum = linalg.add ins(%a, %b) outs(%empty)
    %p = tensor.pad %sum low[1] high[2] { tensor.yield %v } : tensor<4xf32> to tensor<7xf32>
    =>
    %buffer = bufferization.alloc_tensor() : tensor<7xf32>
    %background = linalg.fill ins(%v) outs(%buffer)
    %interior = tensor.extract_slice %background[1] [4] [1]
    %sum = linalg.add ins(%a, %b) outs(%interior)
    %p = tensor.insert_slice %sum into %background[1] [4] [1]

One-shot bufferization turns that into one buffer and no copy. The buffer is no `tensor.empty`,
since CSE would merge those of two pads, and the second would be copied again.

The producer must have a destination and no effects, and be in the pad's block. If it reads its
destination, as a matmul does, the ops that made that write into the interior too, back to one that
reads nothing. Any other use of the source must only read it, and do so before the pad is used.

A `tensor.collapse_shape` that only drops dims of size 1 may stand between the producer and the pad.
The padded tensor is then expanded, and collapsed after the insertion. If the interior were expanded
instead, a dynamic stride would make bufferization copy it onto itself.
"""

from collections.abc import Sequence
from math import inf, prod
from typing import NamedTuple

from padopt.analysis.effects import first_with_effects, is_effect_free
from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.linalg import FillOp, LinalgOp
from padopt.dialects.tensor import CollapseShapeOp, DimOp, ExpandShapeOp, PadOp
from padopt.ir import DYNAMIC, Block, Formula, Operation, Size, Slice, Value, integer_of
from padopt.ir.dominance import is_available
from padopt.rewrite.builder import Builder
from padopt.rewrite.capture_barriers import WriteBarrier
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.buffers.destination_style import fill_by_position
from padopt.transforms.padding.lowering import decompose_pad
from padopt.transforms.utils import slicing
from padopt.transforms.utils.buffer_writes import crosses_a_write
from padopt.transforms.utils.destinations import destination_position, is_uninitialised, overwrites
from padopt.transforms.utils.pads import effect_in_region, has_encoding, unfit_for_lowering

MIN_SKIPPED_RUN = 16
"""A fill saves nothing by skipping fewer adjacent elements than this: one cache line of f32."""


class Writer(NamedTuple):
    """An op that is to write into the interior, or the collapse after the last such op."""

    result: Value
    position: int
    """That of its destination among its operands."""
    is_shared: bool = False
    """Other ops use the result too, so the interior gets a copy of the op."""

    @property
    def dest(self) -> Value:
        return self.result.owner.operands[self.position]


class Plan(NamedTuple):
    pad: PadOp
    writers: Sequence[Writer]
    """In the order in which they run. The last one gives the pad's source."""
    start: Operation
    """The padded tensor is made and the writers run just before this op."""
    end: Operation
    """The source is inserted just before this op."""
    fills_border_only: bool

    @property
    def collapse(self) -> CollapseShapeOp | None:
        op = self.pad.source.op
        return op if isinstance(op, CollapseShapeOp) else None

    @property
    def remark(self) -> tuple[str, str]:
        """The code and the message of the remark for this plan."""
        filled = "only the border is" if self.fills_border_only else "all of it is"
        producer = self.writers[-2 if self.collapse else -1].result.owner.name
        return "fused", f"{producer} now writes into the padded tensor, and {filled} filled first"


def plan(pad: PadOp) -> Plan | Declined:
    if refusal := unfit_for_lowering(pad) or has_encoding(pad) or effect_in_region(pad):
        return refusal
    writers = _find_writers(pad)
    if isinstance(writers, Declined):
        return writers
    places = _find_places(pad)
    if isinstance(places, Declined):
        return places
    return Plan(pad, writers, *places, pad.padding_value is None or _is_border_cheaper(pad))


def _find_writers(pad: PadOp) -> list[Writer] | Declined:
    source, producer = pad.source, pad.source.op
    if isinstance(producer, WriteBarrier):
        return crosses_a_write(producer)[1]
    position = 0 if _drops_unit_dims_of_a_writer(producer) else destination_position(source)
    if producer is None or position is None:
        message = f"not fused: {source} is not computed into a destination"
        return Declined("no-producer", message, source, hint="use --bufferize-pad, which copies")
    if producer.parent is not pad.parent:
        message = f"not fused: {producer.name} is in another block than the pad"
        return Declined("producer-elsewhere", message, producer, hint="hoist the pad first")
    if (culprit := first_with_effects(producer)) is not None:
        message = f"not fused: the producer would move, and {culprit.name} may have an effect"
        return Declined("producer-has-effects", message, culprit, hint="use --bufferize-pad")
    writers = [Writer(source, position)]
    while not overwrites(op := writers[-1].result.owner, writers[-1].position):
        if is_uninitialised(dest := writers[-1].dest):
            break
        if (earlier := _earlier_writer(dest, op)) is None:
            return Declined(
                "reads-destination",
                f"not fused: {op.name} updates {dest}, which would have to be copied instead",
                dest,
                hint="start it from a linalg.fill, or from a result that nothing else uses",
            )
        writers.append(earlier)
    return writers[::-1]


def _drops_unit_dims_of_a_writer(op: Operation | None) -> bool:
    if not isinstance(op, CollapseShapeOp) or _earlier_writer(op.src, op) is None:
        return False
    # Its sizes will be taken from another tensor, whose dims are numbered differently.
    if any(isinstance(user, DimOp) and user.constant_index is None for user in op.result.users):
        return False
    shape = op.src.tensor_type.shape
    return all(sum(shape[dim] != 1 for dim in group) <= 1 for group in op.reassociation)


def _kept_dims(collapse: CollapseShapeOp) -> list[int]:
    """For each dim of the result, the dim of the source that has its size."""
    shape = collapse.src.tensor_type.shape
    return [max(group, key=lambda dim: shape[dim] != 1) for group in collapse.reassociation]


def _earlier_writer(dest: Value, user: Operation) -> Writer | None:
    op, position = dest.op, destination_position(dest)
    if op is None or position is None or len(op.results) > 1 or not is_effect_free(op):
        return None
    uses = sum(count for other, count in dest.users.items() if not isinstance(other, DimOp))
    if uses == 1 and op.parent is user.parent:
        return Writer(dest, position)
    # A fill or a broadcast costs no more to repeat than to copy.
    only_copies = isinstance(op, FillOp) or (
        isinstance(op, LinalgOp) and len(op.region.block.ops) == 1
    )
    return Writer(dest, position, True) if only_copies and overwrites(op, position) else None


def _find_places(pad: PadOp) -> tuple[Operation, Operation] | Declined:
    """The `start` and the `end` of a plan."""
    source, block = pad.source, pad.parent
    assert block is not None
    first_use = _first(block, [*pad.result.users, block.last])
    end: Operation = pad
    for user in source.users:
        if user is pad or isinstance(user, DimOp):
            continue
        place = _holder_in(block, user)
        if not _only_reads(user, source) or place is None or place is pad:
            return _other_use(source, user, "needs a buffer of its own")
        if not place.is_before(first_use):
            return _other_use(source, user, "reads it once the padded tensor is in use")
        if pad.is_before(place):
            end = first_use
    results = source.owner.results
    start = _first(block, [u for r in results for u in r.users if not _measures(u, source)])
    for value in (*pad.operands[1:], *pad.captured_values()):
        if not is_available(value, start) and not (value.op and _is_constant(value.op)):
            return _other_use(source, start, f"needs its producer before {value} is known")
    return start, end


def _is_constant(op: Operation) -> bool:
    return op.constant_value() is not None


def _measures(user: Operation, tensor: Value) -> bool:
    return isinstance(user, DimOp) and user.source is tensor


def _other_use(source: Value, user: Operation, reason: str) -> Declined:
    return Declined(
        "other-uses",
        f"not fused: {source} would be copied all the same, since {user.name} {reason}",
        user,
        hint="have it read a slice of the padded tensor instead",
    )


def _only_reads(user: Operation, tensor: Value) -> bool:
    if isinstance(user, LinalgOp):
        return tensor not in user.outputs
    return user.name in ("tensor.extract", "vector.transfer_read")


def _holder_in(block: Block, op: Operation) -> Operation | None:
    """The op itself, or the one around it, that is directly in the block."""
    return next((each for each in (op, *op.ancestors()) if each.parent is block), None)


def _first(block: Block, ops: Sequence[Operation | None]) -> Operation:
    """The first op of the block that is or holds one of these."""
    first, *others = (holder for op in ops if op and (holder := _holder_in(block, op)))
    for other in others:
        if other.is_before(first):
            first = other
    return first


def _is_border_cheaper(pad: PadOp) -> bool:
    """Whether the interior is most of the tensor, in runs that are worth skipping.

    A dynamic size counts as large, and a dynamic amount as small beside it.
    """
    sizes = [inf if size == DYNAMIC else size for size in pad.source.tensor_type.shape]
    share, run = 1.0, 0
    for dim, amounts in enumerate(zip(pad.mixed_low, pad.mixed_high, strict=True)):
        numbers = [integer_of(amount) for amount in amounts]
        if numbers != [0, 0]:
            added = sum(1 if number is None else number for number in numbers)
            share *= 1 - added / (sizes[dim] + added)
            run = dim
    return share > 0.5 and prod(sizes[run:]) >= MIN_SKIPPED_RUN


def apply(plan: Plan, rewriter: Rewriter) -> Value:
    """Rewrite the pad, and return the value that replaced it."""
    pad, like, collapse = plan.pad, plan.writers[0].dest, plan.collapse
    kept = _kept_dims(collapse) if collapse else range(like.tensor_type.rank)
    for user in list(collapse.result.users) if collapse else ():
        if isinstance(user, DimOp) and (dim := user.constant_index) is not None:
            index = rewriter.before(user).materialize(kept[dim])
            rewriter.set_operands(user, [like, index])
    for writer in plan.writers:
        if not writer.is_shared:
            rewriter.replace_uses(writer.result, like, lambda user: isinstance(user, DimOp))
    for value in (*pad.operands[1:], *pad.captured_values()):
        if not is_available(value, plan.start):
            rewriter.move(value.owner, before=plan.start)
    builder = rewriter.before(plan.start, pad)
    sizes = slicing.stated_sizes(builder, like)
    interior = Slice.of(pad.mixed_low, [sizes[dim] for dim in kept])
    background = _build_background(plan, builder, interior)
    if collapse:
        background = _with_unit_dims(builder, background, collapse)
        lows = dict(zip(kept, pad.mixed_low, strict=True))
        interior = Slice.of((lows.get(dim, 0) for dim in range(len(sizes))), sizes)
    tensor = slicing.extract(builder, background, interior, like.tensor_type).result
    name_after(tensor, pad.result, "interior")
    for writer in plan.writers:
        op = writer.result.owner
        if writer.is_shared:
            op = rewriter.before(plan.start).clone(op, {})
        else:
            rewriter.move(op, before=plan.start)
        rewriter.set_operand(op, writer.position, tensor)
        tensor = op.results[writer.result.index]
    builder, computed = rewriter.before(plan.end, pad), collapse.src if collapse else tensor
    result = slicing.insert(builder, computed, background, interior).result
    if collapse:
        result = builder.insert(CollapseShapeOp.build(result, collapse.reassociation)).result
    released = [like, *pad.captured_values(), *(writer.result for writer in plan.writers)]
    rewriter.replace(pad, [result])
    rewriter.erase_dead(released)
    return result


def _with_unit_dims(builder: Builder, tensor: Value, collapse: CollapseShapeOp) -> Value:
    """Build the expansion of a tensor that has the dims of size 1 which `collapse` drops."""
    kept = dict(zip(_kept_dims(collapse), slicing.stated_sizes(builder, tensor), strict=True))
    sizes = [kept.get(dim, 1) for dim in range(collapse.src.tensor_type.rank)]
    expansion = builder.insert(ExpandShapeOp.build(tensor, collapse.reassociation, sizes))
    return name_after(expansion.result, tensor, "expanded")


def _build_background(plan: Plan, builder: Builder, interior: Slice) -> Value:
    pad, type_ = plan.pad, plan.pad.result.tensor_type
    parts = list(zip(pad.mixed_low, interior.sizes, pad.mixed_high, strict=True))
    totals = [builder.compute(Formula.of(low) + size + high) for low, size, high in parts]
    sizes = slicing.fit_sizes(builder, totals, type_.shape)
    tensor = builder.insert(AllocTensorOp.build(sizes, type_.element)).result
    name_after(tensor, pad.result, "buffer")
    if not plan.fills_border_only:
        return name_after(_fill(builder, pad, tensor, ()), pad.result, "background")
    # The two sides of a dim span the interior in the dims before it, and all of those after it.
    for dim, (low, size, high) in enumerate(parts):
        for offset, thickness in ((Formula.of(0), low), (Formula.of(low) + size, high)):
            if integer_of(thickness) == 0:
                continue
            after = sizes[dim + 1 :]
            offsets = [*interior.offsets[:dim], builder.compute(offset), *[0] * len(after)]
            side = Slice.of(offsets, [*interior.sizes[:dim], thickness, *after])
            part = name_after(slicing.extract(builder, tensor, side).result, pad.result, "side")
            filled = name_after(_fill(builder, pad, part, offsets), pad.result, "border")
            tensor = slicing.insert(builder, filled, tensor, side).result
            name_after(tensor, pad.result, "background")
    return tensor


def _fill(builder: Builder, pad: PadOp, part: Value, offsets: Sequence[Size]) -> Value:
    """Fill a part of the padded tensor, which starts at `offsets`, with what the pad yields."""
    if pad.padding_value is None:
        return fill_by_position(builder, part, pad.region.clone({}), offsets).result
    value = decompose_pad.build_padding_value(builder, pad)
    return builder.insert(FillOp.build(value, part)).result
