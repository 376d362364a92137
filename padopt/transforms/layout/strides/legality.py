"""Follows a buffer to each of its uses, and declines if one depends on where its rows lie."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.dialects.common.memory import layout_of
from padopt.dialects.linalg.structured import DestinationStyleOp
from padopt.dialects.memref.views import CollapseShapeOp, ExpandShapeOp, SubViewOp, TransposeOp
from padopt.ir import DYNAMIC, Formula, MemRefType, Operation, TensorType, Value, VectorType
from padopt.ir.dominance import is_available
from padopt.rewrite.capture_barriers import Barrier, WriteBarrier
from padopt.rewrite.declined import Declined
from padopt.transforms.layout.strides import forwarding

Dims = frozenset[int]
"""The outer dims of a view: those that step from row to row, and so get a new stride."""

VIEWS = tuple(
    f"memref.{name}"
    for name in (
        *("subview", "expand_shape", "collapse_shape", "transpose"),
        *("cast", "memory_space_cast", "assume_alignment"),
    )
)
_BY_INDEX = (
    *("memref.load", "memref.store", "memref.copy", "memref.dim", "memref.rank", "memref.prefetch"),
    *("memref.atomic_rmw", "memref.generic_atomic_rmw"),
    *("affine.load", "affine.store", "affine.prefetch"),
    "bufferization.materialize_in_destination",
)
_TRANSFERS = ("vector.transfer_read", "vector.transfer_write")
_CONTIGUOUS = (
    *("vector.load", "vector.maskedload", "vector.expandload", "affine.vector_load"),
    *("vector.store", "vector.maskedstore", "vector.compressstore", "affine.vector_store"),
)
_TENSOR_RESHAPES = ("tensor.collapse_shape", "tensor.reshape")
_TENSOR_VIEWS = (*_TENSOR_RESHAPES, "tensor.expand_shape", "tensor.extract_slice", "tensor.cast")

_COPY = "give that op a copy of the buffer"
_REASONS = {
    "collapses-rows": ("merges the padded dim with another", "index the dims apart"),
    "reinterprets": ("reinterprets its memory", "use memref.subview or memref.expand_shape"),
    "raw-pointer": ("exposes its address or its strides", _COPY),
    "escapes": ("hands it to code that expects the old layout", "--inline first, or pass a copy"),
    "unknown-op": ("may depend on its layout", _COPY),
    "spans-rows": ("may run from one row into the next", "use a vector.transfer op"),
    "stated-alignment": (
        "states an alignment that the new rows may not have",
        "add a multiple of that alignment",
    ),
    "freed-indirectly": (
        "frees it through a loop, a branch or a select",
        "free the result of the allocation itself",
    ),
}
_CODES = {
    name: code
    for code, names in {
        "reinterprets": "memref.reinterpret_cast memref.reshape memref.view vector.type_cast",
        "raw-pointer": "memref.extract_aligned_pointer_as_index memref.extract_strided_metadata",
        "escapes": "func.call func.call_indirect func.return",
        "spans-rows": "vector.gather vector.scatter",
    }.items()
    for name in names.split()
}


class Uses(NamedTuple):
    outer_dims: dict[Value, Dims]
    """The buffer, and each value that may be a view of it."""
    deallocs: list[Operation]


def find_uses(buffer: Value, added_bytes: Formula, bounds: Bounds) -> Uses | Declined:
    """What must change if each row of the buffer grows by `added_bytes`."""
    uses = Uses({}, [])
    pending = [(buffer, frozenset(range(buffer.shaped_type.rank - 1)))]
    seen = set(pending)
    for view, outer in pending:
        uses.outer_dims[view] = outer | uses.outer_dims.get(view, outer)
        for op in view.users:
            if code := _obstacle(op, view, outer, bounds):
                return _declined(code, op)
            if _breaks_alignment(op, view, added_bytes, bounds):
                return _declined("stated-alignment", op)
            if op.name == "memref.dealloc":
                if not (is_available(buffer, op) and _is_only_origin(buffer, view)):
                    return _declined("freed-indirectly", op)
                uses.deallocs.append(op)
            found = [each for each in _aliases(op, view, outer) if each not in seen]
            seen.update(found)
            pending += found
    return uses


def _declined(code: str, op: Operation) -> Declined:
    if isinstance(op, Barrier) and op.parent_op is not None:
        op = op.parent_op  # The buffer is captured by that op's region.
    reason, hint = _REASONS[code]
    return Declined(code, f"rows not padded: {op.mlir_name} {reason}", op, hint=hint)


def _passed_to(op: Operation, view: Value) -> list[Value]:
    positions = (n for n, operand in enumerate(op.operands) if operand is view)
    return [target for n in positions for target in forwarding.targets(op, n)]


def _aliases(op: Operation, view: Value, outer: Dims) -> Iterator[tuple[Value, Dims]]:
    """The values that the op makes of a view, each with its outer dims."""
    if isinstance(op, SubViewOp | TransposeOp):
        yield op.result, frozenset(n for n, dim in enumerate(op.source_dims) if dim in outer)
    elif isinstance(op, ExpandShapeOp):
        yield op.result, frozenset(part for dim in outer for part in op.reassociation[dim])
    elif isinstance(op, CollapseShapeOp):
        yield op.result, frozenset(n for n, dims in enumerate(_merged(op)) if dims & outer)
    else:
        for value in op.results if op.name in VIEWS else _passed_to(op, view):
            yield value, outer


def _merged(op: CollapseShapeOp) -> list[Dims]:
    """For each dim of the result, the dims of the source that decide its stride."""
    shape = op.src.shaped_type.shape
    return [
        frozenset([d for d in group if shape[d] != 1] or group[:1]) for group in op.reassociation
    ]


def _obstacle(op: Operation, view: Value, outer: Dims, bounds: Bounds) -> str | None:
    """The code of the reason why the op needs the view's present layout, if it does."""
    if isinstance(op, CollapseShapeOp):
        return None if _can_collapse(op, outer) else "collapses-rows"
    if op.name in VIEWS:
        return None if isinstance(op.results[0].type, MemRefType) else "escapes"
    if op.name in ("memref.store", "affine.store") and op.operands[0] is view:
        return "escapes"
    if op.name in _CONTIGUOUS:
        return None if _stays_in_a_row(op, view, outer, bounds) else "spans-rows"
    if op.name in _TRANSFERS:
        return "spans-rows" if _transfer_overruns(op, view, bounds) else None
    if op.name == "bufferization.to_tensor":
        if DYNAMIC in view.shaped_type.shape[1:] and _may_leave_the_function(op.result):
            return "escapes"
        return _obstacle_on_tensors(op.result)
    if op.name in (*_BY_INDEX, "memref.dealloc") or isinstance(op, DestinationStyleOp):
        return None
    if targets := _passed_to(op, view):
        return "unknown-op" if any(map(_has_unknown_predecessor, targets)) else None
    return _CODES.get(op.name, "unknown-op")


def _can_collapse(op: CollapseShapeOp, outer: Dims) -> bool:
    """Outer dims may be merged, since their strides grow by one factor. So may those of a row."""
    for dims, group in zip(_merged(op), op.reassociation, strict=True):
        # The type of such a merge of a strided memref would no longer state a row's stride of 1.
        is_stride_lost = max(dims) != group[0] and op.src.shaped_type.shape[max(dims)] == DYNAMIC
        if dims - outer and (dims & outer or is_stride_lost):
            return False
    return True


def _has_unknown_predecessor(value: Value) -> bool:
    endings = forwarding.terminators_in(value.owner)
    if value.op is not None:
        return any(end.is_unknown and not end.successors for end in endings)
    return any(end.is_unknown and value.block in end.successors for end in endings)


def _stays_in_a_row(op: Any, view: Value, outer: Dims, bounds: Bounds) -> bool:
    """Whether a load or a store of adjacent elements is proven to end within the last dim."""
    stored = op.operands[0] if op.operands[0] is not view else op.operands[-1]
    vector, last = (op.results[0] if op.results else stored).type, view.shaped_type.rank - 1
    assert isinstance(vector, VectorType)
    if vector.element_count == 1 and not vector.scalable:
        return True
    if last in outer:
        return False
    if last < 0 or vector is view.shaped_type.element:
        return vector is view.shaped_type.element
    is_affine = op.name.startswith("affine.")
    start = Formula.of_map(op.map, op.indices)[-1] if is_affine else Formula.of(op.indices[-1])
    lengths: list[int | Value] = [] if vector.scalable else [vector.shape[-1]]
    if (mask := getattr(op, "mask", None)) and mask.op and mask.op.name == "vector.create_mask":
        lengths.append(mask.op.operands[-1])
    return any(bounds.proves(start + n, "<=", Formula.extent(view, last)) for n in lengths)


def _transfer_overruns(op: Any, view: Value, bounds: Bounds) -> bool:
    """Whether a transfer counts in other elements than the view's, or is surely not `in_bounds`."""
    if op.vector_type.element is not view.shaped_type.element:
        return True
    is_masked = op.mask is not None or op.parent_op.name == "vector.mask"
    return not is_masked and any(bounds.proves(room, "<", 0) for room in op.preconditions() or ())


def _obstacle_on_tensors(tensor: Value) -> str | None:
    """Bufferization copies a tensor whose layout does not fit, and a copy misses later writes."""
    views = [(tensor, False)]
    for view, may_be_copy in views:
        for op in view.users:
            if op.name == "bufferization.to_buffer":
                return "escapes"
            if _CODES.get(op.name) == "spans-rows" and op.operands[0] is view:
                return "spans-rows"  # LLVM adds its offsets to an address in the buffer.
            if isinstance(op, WriteBarrier) and may_be_copy:
                return "collapses-rows"
            if isinstance(op, Barrier) or op.name in _TENSOR_VIEWS:
                views.append((op.result, may_be_copy or op.name in _TENSOR_RESHAPES))
    return None


def _may_leave_the_function(tensor: Value) -> bool:
    """Whether a call or a return may get the tensor's buffer once it is bufferized.

    With identity layouts at function boundaries, LLVM 22 copies there only if a static stride
    differs. It takes dynamic strides for contiguous ones.
    """
    aliases = [tensor]
    for alias in aliases:
        for op in alias.users:
            if _CODES.get(op.name) == "escapes":
                return True
            if isinstance(op, DestinationStyleOp) and alias not in op.outputs:
                continue
            owner = op.parent_op if op.next is None and op.parent_op else op
            arguments = (a for r in owner.regions for block in r.blocks for a in block.arguments)
            found = (*owner.results, *arguments)
            aliases += [v for v in found if isinstance(v.type, TensorType) and v not in aliases]
    return False


def _breaks_alignment(op: Operation, view: Value, added_bytes: Formula, bounds: Bounds) -> bool:
    alignment = getattr(op, "alignment", None)
    if alignment is None or (op.name in VIEWS and layout_of(view).offset == 0):
        return False
    return not bounds.is_multiple(added_bytes, alignment)


def _is_only_origin(buffer: Value, view: Value) -> bool:
    """Whether the view can be of no other allocation, on any path."""
    sources = [view]
    for value in sources:
        if value.op is not None and value.op.name in VIEWS:
            earlier = [value.op.operands[0]]
        else:
            earlier = [op.operands[n] for op, n in forwarding.edges_into(value)]
        if not earlier and value is not buffer:
            return False
        sources += [each for each in earlier if each not in sources]
    return True
