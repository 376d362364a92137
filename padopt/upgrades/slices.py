"""Repairs of slices, views and packs whose types older verifiers let pass; see repairs.py.

    %r = subtensor %t[1] [2] [1] : tensor<4x6xf32> to tensor<2x6xf32>

becomes

    %r = tensor.extract_slice %t[1, 0] [2, 6] [1, 1] : tensor<4x6xf32> to tensor<2x6xf32>
"""

from collections.abc import Callable, Sequence
from typing import Any

from padopt.dialects.common.memory import layout_of, memref_type
from padopt.dialects.common.slices import dropped_dims, mixed_fields, verify_mixed
from padopt.dialects.linalg import FillOp
from padopt.dialects.linalg.relayout import PackOp, RelayoutOp, packed_shape
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp
from padopt.ir import (
    DYNAMIC,
    Invalid,
    MemRefType,
    Operation,
    Size,
    StridedLayoutAttr,
    Type,
    Value,
    shapes_agree,
)
from padopt.upgrades.declaring import OpSequence


def _completed(op: Any, whole: Value, built: OpSequence) -> Any:
    """A copy of a slice that the verifier can accept.

    Up to LLVM 13, the last dims could be left out, and were taken whole. Up to LLVM 20, static
    bounds were not checked; an offset that is a value hides them, and means the same.
    """
    shape = whole.shaped_type.shape
    for noun in ("offset", "size", "stride"):
        static = getattr(op, f"static_{noun}s")
        verify_mixed(noun, static, getattr(op, f"{noun}s"), min(len(static), len(shape)))
    offsets: list[Size] = op.mixed_offsets + [0] * (len(shape) - len(op.static_offsets))
    strides: list[Size] = op.mixed_strides + [1] * (len(shape) - len(op.static_strides))
    rest = range(len(op.static_sizes), len(shape))
    sizes: list[Size] = op.mixed_sizes + [built.size(whole, dim) for dim in rest]
    for dim, (extent, offset, size, stride) in enumerate(
        zip(shape, offsets, sizes, strides, strict=True)
    ):
        if extent != DYNAMIC and isinstance(offset, int):
            reach = (size - 1) * stride if isinstance(size, int) and isinstance(stride, int) else 0
            if offset + max(reach, 0) >= extent:
                offsets[dim] = built.constant(offset)
    new = op.clone()
    new.update(**mixed_fields(offsets=offsets, sizes=sizes, strides=strides))
    return new


def _tensor_slice(op: Any, is_old: bool) -> Sequence[Operation]:
    if not is_old:
        return ()
    new = _completed(op, op.whole, built := OpSequence())
    if "insert" in op.name and dropped_dims(new.static_sizes, op.source.type.shape) is None:
        # Up to LLVM 13, the type of what was inserted could say more or less than the sizes.
        spare, shape = len(new.static_sizes) - op.source.type.rank, []
        for size in new.static_sizes:
            is_dropped = spare > 0 and size == 1
            spare -= is_dropped
            shape += [size] * (not is_dropped)
        new.set_operand(0, _cast(built, op.source, op.source.type.with_shape(shape)))
    return [*built, new]


def _with_result(built: OpSequence, new: Operation, type_: Type) -> Sequence[Operation]:
    """Give the view its right type, and cast that to the type that its users expect."""
    claimed, new.result.type, new.result.name = new.result.type, type_, None
    built.append(new)
    if claimed is not type_:
        built.emit("memref.cast", source=new.result, dest=claimed)
    return built


def _subview(op: Any, is_old: bool) -> Sequence[Operation]:
    """Retype a subview: strides were hardly checked if dims were dropped, and 0 * `?` was `?`."""
    if not is_old:
        op.verify_lists(op.source.type.rank)
        op.verify_in_bounds(op.source.type.shape)
        offset = layout_of(op.result).offset
        if offset == op.full_type().layout.offset:
            was_valid = op.result.type.rank < op.source.type.rank
        else:
            was_valid = offset == DYNAMIC and DYNAMIC in layout_of(op.source).strides
        if not was_valid:
            return ()
    new = _completed(op, op.source, built := OpSequence())
    full, claimed = new.full_type(), memref_type(op.result)
    dropped = dropped_dims(full.shape, claimed.shape)
    if dropped is None:
        raise Invalid("has sizes that do not fit its result")
    strides = tuple(s for dim, s in enumerate(full.layout.strides) if dim not in dropped)
    layout = StridedLayoutAttr(strides, full.layout.offset)
    return _with_result(built, new, MemRefType(claimed.shape, full.element, layout, full.space))


def _reshaped_view(op: Any, is_old: bool) -> Sequence[Operation]:
    """Retype a memref reshape, whose layout was an affine map, and at times a vaguer one."""
    if not is_old:
        return ()
    shapes = [op.src.type.shape, op.result.type.shape]
    op.verify_groups(*(shapes if "collapse" in op.name else reversed(shapes)))
    return _with_result(OpSequence(), op.clone(), op.inferred_type())


def _reinterpreted(op: Any, is_old: bool) -> Sequence[Operation]:
    """Retype a reinterpret_cast, whose type could have a number where the op had a value."""
    claimed = memref_type(op.result)
    if not is_old:
        return ()
    op.verify_lists(claimed.rank, offset_count=1)
    layout = StridedLayoutAttr(op.static_strides, op.static_offsets[0])
    exact = MemRefType(op.static_sizes, claimed.element, layout, claimed.space)
    return _with_result(OpSequence(), op.clone(), exact)


def _cast(built: OpSequence, value: Value, type_: Type) -> Value:
    return value if value.type is type_ else built.emit("tensor.cast", source=value, result=type_)


def _relayout(op: RelayoutOp, is_old: bool) -> Sequence[Operation]:
    """The packed type could have spare tiles, and could know more or less than the tile sizes."""
    unpacked, packed = op.unpacked.tensor_type, op.packed.tensor_type
    if not is_old:
        return ()
    op.verify_tiling()
    tiles = op.static_inner_tiles
    wanted = packed_shape(unpacked.shape, op.inner_dims_pos, tiles, op.outer_dims_perm)
    if len(wanted) != packed.rank or not shapes_agree(tiles, packed.shape[unpacked.rank :]):
        return ()
    outer = list(zip(wanted, packed.shape[: unpacked.rank], strict=False))
    if any(DYNAMIC != has < needs for needs, has in outer):
        return ()
    spare = {d: needs for d, (needs, has) in enumerate(outer) if DYNAMIC != needs < has}
    built, is_pack, whole = OpSequence(), isinstance(op, PackOp), op.packed
    part, origin = whole, [0] * packed.rank
    if spare:
        sizes = [spare[d] if d in spare else built.size(whole, d) for d in range(packed.rank)]
        if isinstance(op, PackOp) and op.padding_value is not None:
            whole = built.add(FillOp.build(op.padding_value, whole))
        part = built.add(ExtractSliceOp.build(whole, origin, sizes))
    exact = packed.with_shape(part.tensor_type.shape[: unpacked.rank] + tiles)
    operands = list(op.operands)
    operands[is_pack] = _cast(built, part, exact)
    result = built.add(type(op)(operands, [operands[1].type], dict(op.attributes)))
    if is_pack:
        result = _cast(built, result, part.type)
        if spare:
            built.add(InsertSliceOp.build(result, whole, origin, sizes))
    return built


REPAIRS: dict[str, Callable[[Any, bool], Sequence[Operation]]] = {
    "tensor.extract_slice": _tensor_slice,
    "tensor.insert_slice": _tensor_slice,
    "tensor.parallel_insert_slice": _tensor_slice,
    "memref.reinterpret_cast": _reinterpreted,
    "memref.subview": _subview,
    "memref.expand_shape": _reshaped_view,
    "memref.collapse_shape": _reshaped_view,
    "linalg.pack": _relayout,
    "linalg.unpack": _relayout,
}
