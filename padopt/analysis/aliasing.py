"""Alias analysis: whether two memrefs may share an element.

A memref is followed back through views, casts and selects to its origins. Distinct arguments of a
function overlap only if a call in the module passes memrefs that may. A memref of any other unknown
origin, such as the result of a call or an iter_arg, may overlap everything but an allocation that
it cannot have seen.
"""

from collections.abc import Iterator
from itertools import product

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.callers import Callers
from padopt.analysis.effects import only_reads
from padopt.dialects.common.memory import find_layout
from padopt.dialects.memref.storage import DistinctObjectsOp, GetGlobalOp, GlobalOp
from padopt.dialects.memref.views import ReinterpretCastOp, SubViewOp
from padopt.ir import (
    DYNAMIC,
    Formula,
    IndexType,
    IntegerType,
    MemRefType,
    Operation,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    Value,
    element_of,
    is_available,
)
from padopt.ir.symbols import SymbolTables

_MEMREF = MemRefType | UnrankedMemRefType
_STORAGE = _MEMREF | TensorType | UnrankedTensorType


def is_memref(value: Value) -> bool:
    return isinstance(value.type, _MEMREF)


def may_overlap(written: Value, other: Value, analyses: Analyses) -> bool:
    """Whether a write to the first memref may change an element of the second."""
    pending, seen = [(written, other)], {(written, other)}
    for pair in pending:
        views = product(*map(_enclosing_subviews, pair))
        if any(_are_disjoint(first, second, analyses) for first, second in views):
            continue
        for first, second in product(*map(_origins, pair)):
            if first is second or not all(map(_is_function_argument, (first, second))):
                if _may_be_one_buffer(first, second):
                    return True
                continue
            for passed in analyses.get(Callers).arguments_of(first.owner):
                if (given := (passed[first.index], passed[second.index])) not in seen:
                    seen.add(given)
                    pending.append(given)
    return False


def allocation_of(memref: Value) -> Value | None:
    """The allocation that the memref is a view of, if it can be of no other buffer."""
    first, *others = _origins(memref)
    return first if not others and _is_allocation(first.op) else None


def may_be_written_unseen(memref: Value) -> bool:
    """Whether a call or an unknown op may write to the memref, by an operand or in another way."""
    return not all(
        _is_constant(origin.op) or (_is_allocation(origin.op) and not _escapes(origin))
        for origin in _origins(memref)
    )


def is_same_view(first: Value, second: Value) -> bool:
    """Whether equal indices into the two memrefs are proven to name the same element."""
    while first is not second:
        left, right = first.op, second.op
        if not (isinstance(left, SubViewOp) and isinstance(right, SubViewOp)):
            return False
        if first.type is not second.type or not left.slice.is_same(right.slice):
            return False
        first, second = left.source, right.source
    return True


def may_overlap_itself(memref: Value, analyses: Analyses) -> bool:
    """Whether two indices may name one element, as they do under a stride of 0."""
    views = _sources(memref)
    for view in views:
        if _is_function_argument(view):
            for passed in analyses.get(Callers).arguments_of(view.owner):
                views += [source for source in _sources(passed[view.index]) if source not in views]
        layout = find_layout(view.type) if isinstance(view.type, MemRefType) else None
        if layout is None:
            continue
        pairs = zip(layout.strides, view.shaped_type.shape, strict=True)
        dims = [(stride, size) for stride, size in pairs if size not in (0, 1)]
        if isinstance(view.op, ReinterpretCastOp) and any(s == DYNAMIC for s, _ in dims):
            return True
        span = 1
        for stride, size in sorted((abs(s), size) for s, size in dims if s != DYNAMIC):
            if stride < span:
                return True
            span += stride * (1 if size == DYNAMIC else size - 1)
    return False


def _enclosing_subviews(memref: Value) -> Iterator[SubViewOp]:
    while (view := memref.op) is not None and view.name in ("memref.subview", "memref.cast"):
        if isinstance(view, SubViewOp):
            yield view
        memref = view.operands[0]


def _are_disjoint(first: SubViewOp, second: SubViewOp, analyses: Analyses) -> bool:
    """Whether, in some dim of their common source, one subview ends before the other starts."""
    bounds = analyses.get(Bounds)

    def precedes(low: SubViewOp, high: SubViewOp) -> bool:
        dims = zip(*low.slice, high.slice.offsets, high.slice.strides, strict=True)
        return any(
            bounds.proves(stride, ">", 0)
            and bounds.proves(other_stride, ">", 0)
            and bounds.proves((Formula.of(size) - 1) * stride + offset, "<", other_offset)
            for offset, size, stride, other_offset, other_stride in dims
        )

    if not is_same_view(first.source, second.source) or may_overlap_itself(first.source, analyses):
        return False
    return precedes(first, second) or precedes(second, first)


def _viewed_by(op: Operation | None) -> list[Value]:
    """The values whose storage the op's results share; none if it is not such an op."""
    if op is None or op.regions or isinstance(op, DistinctObjectsOp):
        return []
    if not (only_reads(op) or op.name == "bufferization.to_buffer"):
        return []
    viewed = [v for v in op.operands if not isinstance(v.type, IndexType | IntegerType)]
    # What is loaded from a memref of memrefs is no view of it.
    is_plain = all(
        isinstance(v.type, _STORAGE) and not isinstance(element_of(v.type), _STORAGE)
        for v in viewed
    )
    return viewed if is_plain else []


def _sources(memref: Value) -> list[Value]:
    """The memref, and each value that it may be a view of."""
    found = [memref]
    for value in found:
        found += [source for source in _viewed_by(value.op) if source not in found]
    return found


def _origins(memref: Value) -> list[Value]:
    return [value for value in _sources(memref) if not _viewed_by(value.op)]


def _may_be_one_buffer(first: Value, second: Value) -> bool:
    if first is second:
        return True
    left, right = first.op, second.op
    if _is_constant(left) or _is_constant(right):
        return False
    if isinstance(left, GetGlobalOp) and isinstance(right, GetGlobalOp):
        return left.symbol == right.symbol
    if isinstance(left, DistinctObjectsOp) and left is right:
        return False
    return not (_is_hidden_from(first, second) or _is_hidden_from(second, first))


def _is_constant(op: Operation | None) -> bool:
    """Whether the op gives a buffer that no defined program writes to."""
    if isinstance(op, GetGlobalOp):
        definition = SymbolTables().lookup(op, op.symbol)
        return isinstance(definition, GlobalOp) and definition.constant
    return op is not None and op.constant_value() is not None


def _is_function_argument(value: Value) -> bool:
    if value.op is not None or value.block.parent is None:
        return False
    return value.owner.is_function and value.block is value.block.parent.blocks[0]


def _is_allocation(op: Operation | None) -> bool:
    return op is not None and not op.is_unknown and op.own_effects() == ("allocate",)


def _is_hidden_from(buffer: Value, other: Value) -> bool:
    """Whether `buffer` is an allocation, and `other` an origin that cannot be a view of it."""
    if not _is_allocation(buffer.op):
        return False
    if _is_allocation(other.op) or isinstance(other.op, GetGlobalOp):
        return True
    return is_available(other, buffer.owner) or not _escapes(buffer)


def _escapes(buffer: Value) -> bool:
    """Whether a view of the buffer reaches an op that may hand it on."""
    views = [buffer]
    for view in views:
        for user in view.users:
            results = [r for r in user.results if isinstance(r.type, _STORAGE)]
            if _viewed_by(user):
                views += [result for result in results if result not in views]
            elif results or user.is_terminator or _may_keep_operands(user):
                return True
    return False


def _may_keep_operands(op: Operation) -> bool:
    """Whether the op is opaque, or may store a memref in a memref of memrefs."""
    if op.is_unknown or "unknown" in op.own_effects():
        return True
    return any(isinstance(element_of(operand.type), _STORAGE) for operand in op.operands)
