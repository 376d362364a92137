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

Expands and collapses that leave the padded dims whole may stand between the producer and the pad.
The padded tensor then takes the producer's shape until the insertion: see `reshaped_interior`.
"""

from collections.abc import Sequence
from math import inf, prod
from typing import NamedTuple

from padopt.analysis.effects import first_with_effects, is_effect_free
from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.linalg import FillOp, LinalgOp
from padopt.dialects.tensor import DimOp, PadOp
from padopt.ir import DYNAMIC, Block, Formula, Operation, Size, Slice, Value, integer_of
from padopt.ir.dominance import is_available
from padopt.rewrite.builder import Builder
from padopt.rewrite.capture_barriers import WriteBarrier
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.buffers.destination_style import fill_by_position
from padopt.transforms.padding import reshaped_interior
from padopt.transforms.padding.lowering import decompose_pad
from padopt.transforms.padding.reshaped_interior import Reshape
from padopt.transforms.utils import slicing
from padopt.transforms.utils.buffer_writes import crosses_a_write
from padopt.transforms.utils.destinations import destination_position, is_uninitialised, overwrites
from padopt.transforms.utils.pads import effect_in_region, has_encoding, unfit_for_lowering

MIN_SKIPPED_RUN = 16
"""A fill saves nothing by skipping fewer adjacent elements than this: one cache line of f32."""


class Writer(NamedTuple):
    """An op that is to write into the interior, or a reshape after the last such op."""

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
    def reshapes(self) -> list[Reshape]:
        """The reshapes between the producer and the pad, in the order in which they run."""
        return [op for writer in self.writers if isinstance(op := writer.result.op, Reshape)]

    @property
    def remark(self) -> tuple[str, str]:
        """The code and the message of the remark for this plan."""
        filled = "only the border is" if self.fills_border_only else "all of it is"
        producer = self.writers[-1 - len(self.reshapes)].result.owner.name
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
    writers = _find_reshapes(pad)
    if isinstance(writers, Declined):
        return writers
    source = writers[-1].dest if writers else pad.source
    producer, position = source.op, destination_position(source)
    if isinstance(producer, WriteBarrier):
        return crosses_a_write(producer)[1]
    if producer is None or position is None:
        return _no_producer(f"{source} is not computed into a destination", source)
    if producer.parent is not pad.parent:
        message = f"not fused: {producer.name} is in another block than the pad"
        return Declined("producer-elsewhere", message, producer, hint="hoist the pad first")
    if (culprit := first_with_effects(producer)) is not None:
        message = f"not fused: the producer would move, and {culprit.name} may have an effect"
        return Declined("producer-has-effects", message, culprit, hint="use --bufferize-pad")
    last = (
        _earlier_writer(source, writers[-1].result.owner) if writers else Writer(source, position)
    )
    if last is None:
        return _no_producer(f"{producer.name} does not compute for the reshape alone", producer)
    writers.append(last)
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


def _find_reshapes(pad: PadOp) -> list[Writer] | Declined:
    """The reshapes that lead to the pad's source, the last one first."""
    found: list[Writer] = []
    tensor, padded = pad.source, _padded_dims(pad)
    while isinstance(op := tensor.op, Reshape):
        dims = [reshaped_interior.source_dim(op, dim, padded) for dim in padded]
        if None in dims:
            return _no_producer(f"{op.name} splits or merges a dim that is padded", op)
        if not reshaped_interior.can_be_undone(op):
            return _no_producer(f"{op.name} merges several dynamic dims", op)
        # Its sizes will be taken from another tensor, whose dims are numbered differently.
        measures = [user for user in tensor.users if isinstance(user, DimOp)]
        if any(user.constant_index is None for user in measures):
            return _no_producer(f"a tensor.dim of {tensor} does not name a constant dim", op)
        if found and len(tensor.users) - len(measures) > 1:
            return _no_producer(f"{tensor} has other uses than the next reshape", op)
        if op.src.tensor_type.encoding is not None:
            return _no_producer(f"{op.name} drops an encoding", op)
        found.append(Writer(tensor, 0))
        tensor, padded = op.src, [dim for dim in dims if dim is not None]
    return found


def _padded_dims(pad: PadOp) -> list[int]:
    amounts = enumerate(zip(pad.mixed_low, pad.mixed_high, strict=True))
    return [dim for dim, (low, high) in amounts if (integer_of(low), integer_of(high)) != (0, 0)]


def _no_producer(reason: str, culprit: Operation | Value) -> Declined:
    hint = "use --bufferize-pad, which copies"
    return Declined("no-producer", f"not fused: {reason}", culprit, hint=hint)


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
    pad, like, reshapes = plan.pad, plan.writers[0].dest, plan.reshapes
    for reshape in reshapes:
        for user in list(reshape.result.users):
            if isinstance(user, DimOp) and (dim := user.constant_index) is not None:
                builder = rewriter.before(user)
                size = reshaped_interior.size(builder, reshape.result, dim, reshapes, like)
                rewriter.replace(user, [builder.materialize(size)])
    for writer in plan.writers:
        if not writer.is_shared:
            rewriter.replace_uses(writer.result, like, lambda user: isinstance(user, DimOp))
    for value in (*pad.operands[1:], *pad.captured_values()):
        if not is_available(value, plan.start):
            rewriter.move(value.owner, before=plan.start)
    builder = rewriter.before(plan.start, pad)
    interior = Slice.of(pad.mixed_low, reshaped_interior.sizes(builder, pad.source, reshapes, like))
    background, outer_sizes = _build_background(plan, builder, interior), []
    padded = _padded_dims(pad)
    for reshape in reversed(reshapes):
        outer_sizes.append(slicing.stated_sizes(builder, background))
        sizes = reshaped_interior.sizes(builder, reshape.src, reshapes, like)
        dims = {reshaped_interior.source_dim(reshape, dim, padded): dim for dim in padded}
        totals = [outer_sizes[-1][dims[n]] if n in dims else size for n, size in enumerate(sizes)]
        lows = [interior.offsets[dims[n]] if n in dims else 0 for n in range(len(sizes))]
        background = reshaped_interior.undo(builder, reshape, background, totals)
        interior, padded = Slice.of(lows, sizes), [n for n in range(len(sizes)) if n in dims]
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
    builder, computed = rewriter.before(plan.end, pad), reshapes[0].src if reshapes else tensor
    result = slicing.insert(builder, computed, background, interior).result
    for reshape, sizes in zip(reshapes, reversed(outer_sizes), strict=True):
        result = reshaped_interior.redo(builder, reshape, result, sizes)
    released = [like, *pad.captured_values(), *(writer.result for writer in plan.writers)]
    released += [size for sizes in outer_sizes for size in sizes if isinstance(size, Value)]
    rewriter.replace(pad, [result])
    rewriter.erase_dead(released)
    return result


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
