"""Goes through a function in order, and carries each new layout as far as the ops can follow it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from padopt.affine.permutation import apply, invert
from padopt.analysis.effects import is_effect_free
from padopt.dialects.linalg import LinalgOp, TransposeOp
from padopt.dialects.linalg.structured import MEMOIZED_MAPS, shape_of
from padopt.dialects.tensor import CollapseShapeOp, DimOp, EmptyOp, ExpandShapeOp, ExtractOp
from padopt.ir import Operation, TensorType, UnrankedTensorType, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.layout.channels_last import structured, tensor_ops
from padopt.transforms.layout.channels_last.tensor_ops import Permutation
from padopt.transforms.layout.channels_last.windowed import Form, form_of
from padopt.transforms.utils.destinations import overwrites
from padopt.transforms.utils.slicing import stated_sizes


class Moved(NamedTuple):
    """A tensor in its new layout."""

    tensor: Value
    order: Permutation
    """The transpose that leads there from the old layout."""


def move_channels_last(
    ops: Iterable[Operation],
    rewriter: Rewriter,
    report: Callable[[Operation, str | Declined], None],
) -> list[Operation]:
    """Rewrite the ops, which are in order. `report` gets each convolution and pool with its new
    name. Returns the ops that still need a tensor in its old layout, which costs a transpose."""
    layouts = _Layouts(rewriter)
    for op in ops:
        if (form := form_of(op)) is None:
            layouts.follow(op)
        elif reason := _check_operands(op):
            report(op, reason)
        else:
            report(op, form.kind.name)
            layouts.convert(form)
    return layouts.finish()


def _check_operands(op: Operation) -> Declined | None:
    if isinstance(op, LinalgOp) and not op.on_tensors:
        message = f"layout not changed: {op.name} works on memrefs"
        return Declined("not-on-tensors", message, hint="choose the layout before bufferization")
    for value in (*op.operands, *op.results):
        if isinstance(value.type, TensorType) and value.type.encoding is not None:
            message = f"layout not changed: {value} has an encoding, which may name its dims"
            return Declined("has-encoding", message, value, hint="set the encoding afterwards")
    return None


def _can_rebuild(op: Operation) -> bool:
    types = (*op.operand_types, *op.result_types)
    is_ranked = not any(isinstance(type_, UnrankedTensorType) for type_ in types)
    return is_ranked and _check_operands(op) is None and is_effect_free(op)


def _is_identity(order: Permutation) -> bool:
    return list(order) == sorted(order)


class _Layouts:
    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self._moved: dict[Value, Moved] = {}
        """For each result that was transposed back to its old layout, where it came from."""
        self._made: dict[tuple[Value, Permutation], Value] = {}
        self._released: list[Value] = []
        """The values that may be unused at the end."""

    def convert(self, form: Form) -> None:
        orders = form.permutations
        operands = list(map(self._transposed, form.op.operands, orders))
        self._replace(form.op, form.build(operands), orders[-1:])

    def follow(self, op: Operation) -> None:
        """Rebuild the op in the new layout of one of its operands, if it has one and can."""
        moved = [(n, self._moved[v]) for n, v in enumerate(op.operands) if v in self._moved]
        if not moved or not _can_rebuild(op):
            return
        # The largest operand decides. A smaller one may lack the dims that move.
        position, (tensor, order) = max(moved, key=lambda pair: _rank_of_use(op, pair[0]))
        if isinstance(op, DimOp):
            if (dim := op.constant_index) is not None and dim in order:
                index = self._rewriter.before(op).materialize(order.index(dim))
                self._released += op.operands
                self._rewriter.set_operands(op, [tensor, index])
        elif isinstance(op, ExtractOp):
            self._released += op.operands
            self._rewriter.set_operands(op, [tensor, *apply(order, op.indices)])
        elif isinstance(op, TransposeOp) and _is_plain_transpose(op):
            self._released += op.operands
            self._rewriter.replace(op, [self._transposed(op.input, tuple(op.permutation))])
        elif isinstance(op, LinalgOp):
            if structured.can_reorder(op):
                new, orders = self._reordered(op, structured.loop_order(op, position, order))
                self._replace(op, new, orders)
        elif own := tensor_ops.result_permutation(op, order):
            rebuilt = tensor_ops.transposed_op(op, own, self._transposed)
            assert rebuilt is not None
            self._replace(op, rebuilt, [own])

    def finish(self) -> list[Operation]:
        self._rewriter.erase_dead(self._released)
        copies = [value for value in self._moved if isinstance(value.op, TransposeOp)]
        return list(dict.fromkeys(user for value in copies for user in value.users))

    def _replace(self, op: Operation, new: Operation, orders: Sequence[Permutation]) -> None:
        builder = self._rewriter.before(op)
        _insert_like(op, new, builder)
        restored = []
        for result, order in zip(new.results, orders, strict=True):
            restored.append(old := _transpose(builder, result, invert(order)))
            if old is not result:
                self._moved[old] = Moved(result, order)
        self._released += [*op.operands, *restored]
        self._rewriter.replace(op, restored)

    def _reordered(self, op: LinalgOp, loops: Permutation) -> tuple[LinalgOp, list[Permutation]]:
        """The op with its loops in that order, and the transposes that its results then are."""
        operands, orders = [], []
        for n, (operand, map_) in enumerate(zip(op.operands, op.maps, strict=True)):
            order = structured.operand_order(map_, loops)
            if n < op.input_count and operand in self._moved:
                # The map can read any layout, so no transpose is needed.
                operand, order = self._moved[operand]
            elif n >= op.input_count and overwrites(op, n) and not isinstance(operand.op, EmptyOp):
                operand = _empty_like(self._rewriter.before(op), operand, order)
            else:
                if n < op.input_count:
                    order = structured.input_order(operand, map_, loops)
                operand = self._transposed(operand, order)
            operands.append(operand)
            orders.append(order)
        return structured.reordered_op(op, loops, operands, orders), orders[op.input_count :]

    def _transposed(self, tensor: Value, order: Permutation) -> Value:
        """A transpose of the tensor, which is available wherever the tensor is."""
        given = Moved(tensor, order)
        if tensor in self._moved:
            tensor, first = self._moved[tensor]
            order = tuple(apply(order, invert(first)))
        while isinstance(op := tensor.op, TransposeOp) and _is_plain_transpose(op):
            tensor, order = op.input, tuple(apply(order, op.permutation))
        if _is_identity(order):
            if tensor is not given.tensor and not _is_identity(given.order):
                # The program transposed it itself. Its later readers can skip that too.
                self._moved.setdefault(given.tensor, Moved(tensor, given.order))
            return tensor
        if (tensor, order) not in self._made:
            self._made[tensor, order] = self._produce(tensor, order)
        return self._made[tensor, order]

    def _produce(self, tensor: Value, order: Permutation) -> Value:
        """Have the tensor's producer give the transpose if that is free, or else build one."""
        op = tensor.op
        if op is None:
            assert tensor.block is not None
            return _transpose(self._rewriter.at_start(tensor.block, tensor.location), tensor, order)
        new: Operation | None = None
        if len(op.results) == 1 and _can_rebuild(op):
            if isinstance(op, LinalgOp):
                if _only_spreads(op):
                    new, _ = self._reordered(op, structured.loop_order(op, op.input_count, order))
            elif isinstance(op, EmptyOp) or tensor.use_count == 1:
                new = tensor_ops.transposed_op(op, order, self._transposed)
        if new is None:
            return _transpose(self._rewriter.after(op), tensor, order)
        return _insert_like(op, new, self._rewriter.before(op)).result


def _rank_of_use(op: Operation, position: int) -> int:
    """How many dims of an operand the op goes through."""
    if isinstance(op, LinalgOp):
        return len(op.maps[position].used_dims())
    return len(shape_of(op.operands[position].type))


def _is_plain_transpose(op: TransposeOp) -> bool:
    return _can_rebuild(op) and op.input.tensor_type.element is op.init.tensor_type.element


def _only_spreads(op: LinalgOp) -> bool:
    """Whether the op is like a fill or the broadcast of a bias, which any layout suits."""
    is_small = all(len(map_.used_dims()) <= 1 for map_ in op.maps[: op.input_count])
    is_parallel = "reduction" not in op.iterators and structured.can_reorder(op)
    return is_small and is_parallel and overwrites(op, op.input_count)


def _insert_like(old: Operation, new: Operation, builder: Builder) -> Operation:
    """Insert an op that takes over the names and the attributes that the user gave another."""
    kept = {k: v for k, v in old.discardable_attributes.items() if k != MEMOIZED_MAPS}
    new.attributes = kept | new.attributes
    for result, origin in zip(new.results, old.results, strict=True):
        if origin.name:
            name_after(result, origin, "last")
    return builder.insert(new)


def _empty_like(builder: Builder, tensor: Value, order: Permutation) -> Value:
    sizes = apply(order, stated_sizes(builder, tensor))
    return builder.insert(EmptyOp.build(sizes, tensor.tensor_type.element)).result


def _transpose(builder: Builder, tensor: Value, order: Permutation) -> Value:
    """Build a transpose. If only dims of size 1 move, that is a reshape, which copies nothing."""
    if _is_identity(order):
        return tensor
    type_ = tensor.tensor_type
    if type_.is_static and _is_identity(tuple(n for n in order if type_.shape[n] != 1)):
        shape = apply(order, type_.shape)
        if tuple(shape) == type_.shape:
            return tensor
        dense = builder.insert(CollapseShapeOp.build(tensor, _unit_groups(type_.shape))).result
        return builder.insert(ExpandShapeOp.build(dense, _unit_groups(shape), shape)).result
    return builder.insert(
        TransposeOp.build(tensor, _empty_like(builder, tensor, order), order)
    ).result


def _unit_groups(shape: Sequence[int]) -> list[list[int]]:
    """The reassociation that drops the dims of size 1. There must be one of another size."""
    ends = [n + 1 for n, size in enumerate(shape) if size != 1][:-1]
    return [list(range(*pair)) for pair in zip([0, *ends], [*ends, len(shape)], strict=True)]
