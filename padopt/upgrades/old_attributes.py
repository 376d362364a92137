"""Today's ops with the attributes of older versions, as the generic form shows them.

    {operand_segment_sizes = dense<[1, 0, 0, 0]> : vector<4xi32>, static_sizes = [4], ...}

becomes

    <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_sizes = array<i64: 4>, ...}>
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from padopt.ir import (
    DYNAMIC,
    I32,
    I64,
    AffineMapAttr,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DenseElementsAttr,
    DictionaryAttr,
    IntegerAttr,
    IntegerType,
    Operation,
    StringAttr,
    TensorType,
)
from padopt.ir.fields import SEGMENT_SIZES
from padopt.syntax import OldOp, Reader
from padopt.syntax.parsing.operation_state import OperationState

_MOST_NUMBERS = 1 << 16
_RENAMED = {
    "type": "function_type",
    "lower_bound": "lowerBoundMap",
    "upper_bound": "upperBoundMap",
    "position": "static_position",
    "transp": "permutation",
}
# In these, up to LLVM 15, -1 stood for an operand. Offsets and strides always had today's mark.
_SIZES = ("static_sizes", "static_low", "static_high")


def _numbers(attribute: Attribute | None) -> list[int] | None:
    if isinstance(attribute, DenseArrayAttr):
        return list(attribute.values)
    if isinstance(attribute, DenseElementsAttr):
        type_ = attribute.type
        fits = isinstance(type_.element, IntegerType) and type_.element_count <= _MOST_NUMBERS
        return attribute.integers() if fits else None
    items: Any = attribute.items if isinstance(attribute, ArrayAttr) else [None]
    return [i.value for i in items] if all(isinstance(i, IntegerAttr) for i in items) else None


def _set_segments(state: OperationState, *sizes: int) -> None:
    state.attributes.setdefault(SEGMENT_SIZES, DenseArrayAttr(I32, sizes))


def modernize(state: OperationState) -> None:
    """Give the attributes the names and kinds that the op declares."""
    schema, attributes = state.kind.schema, state.attributes
    for old, new in _RENAMED.items():
        if old in attributes and new in schema.inherent and new not in attributes:
            attributes[new] = attributes.pop(old)
    for key in ("operand_segment_sizes", SEGMENT_SIZES):
        if (sizes := _numbers(attributes.get(key))) is not None and schema.has_segments:
            del attributes[key]
            # Operands were only ever added at the end, or taken from there.
            count = len(schema.operands)
            _set_segments(state, *(sizes + [0] * count)[:count])
    for declared in schema.properties.values():
        given = attributes.get(declared.key)
        if given is None or declared.accepts(given):
            continue
        is_dense = isinstance(given, DenseArrayAttr)
        if (
            declared.style == "integers"
            and not is_dense
            and (old_list := _numbers(given)) is not None
        ):
            marks = {-1: DYNAMIC} if declared.key in _SIZES else {}
            declared.store(attributes, [marks.get(number, number) for number in old_list])
        elif declared.key == "iterator_types" and isinstance(given, ArrayAttr):
            cases = [iterator_case(item) for item in given.items]
            if None not in cases:
                declared.store(attributes, cases)


def iterator_case(item: Attribute) -> str | None:
    """Today's name for an iterator type. A "window" added to one element, as a reduction does."""
    cases = {"parallel": "parallel", "reduction": "reduction", "window": "reduction"}
    return cases.get(item.value) if isinstance(item, StringAttr) else None


def _function(state: OperationState) -> None:
    """Up to LLVM 12, each argument and result had an attribute of its own."""
    type_ = getattr(state.attributes.get("function_type"), "value", None)
    for prefix, key, side in (("arg", "arg_attrs", "inputs"), ("result", "res_attrs", "outputs")):
        names = [f"{prefix}{n}" for n in range(len(getattr(type_, side, ())))]
        if key not in state.attributes and any(name in state.attributes for name in names):
            items = (state.attributes.pop(name, DictionaryAttr(())) for name in names)
            state.attributes[key] = ArrayAttr(tuple(items))


def _switch(state: OperationState) -> None:
    starts = _numbers(state.attributes.pop("case_operand_offsets", None))
    sizes = _numbers(state.attributes.get(SEGMENT_SIZES))
    if sizes:
        counts = tuple(end - start for start, end in pairwise([*(starts or ()), sizes[-1]]))
        state.attributes.setdefault("case_operand_segments", DenseArrayAttr(I32, counts))


def _affine_for(state: OperationState) -> None:
    maps = [state.attributes.get(key) for key in ("lowerBoundMap", "upperBoundMap")]
    counts = [map_.value.num_inputs for map_ in maps if isinstance(map_, AffineMapAttr)]
    _set_segments(state, *counts, len(state.result_types))


def _affine_parallel(state: OperationState) -> None:
    """Up to LLVM 12, each loop had one lower and one upper bound."""
    count = len(_numbers(state.attributes.get("steps")) or ())
    ones = DenseElementsAttr.of(TensorType((count,), I32), [IntegerAttr(1, I32)] * count)
    for key in ("lowerBoundsGroups", "upperBoundsGroups"):
        state.attributes.setdefault(key, ones)


def _delinearize(state: OperationState) -> None:
    basis = DenseArrayAttr(I64, (DYNAMIC,) * (len(state.uses) - 1))
    state.attributes.setdefault("static_basis", basis)


def _forget_maps(state: OperationState) -> None:
    """Drop a named op's cached maps, since some versions had its loops in another order."""
    state.attributes.pop("linalg.memoized_indexing_maps", None)


FIXES: dict[str, Callable[[OperationState], None]] = {
    "func.func": _function,
    "linalg.conv_3d_ncdhw_fcdhw": _forget_maps,
    "cf.switch": _switch,
    "affine.for": _affine_for,
    "affine.parallel": _affine_parallel,
    "affine.delinearize_index": _delinearize,
}


class WithOldAttributes(OldOp):
    """A mixin that reads today's op with older attributes. It is verified after the upgrade."""

    current: type[Operation]

    @classmethod
    def fix(cls, state: OperationState, reader: Reader, index: int) -> None:
        if cls.name in FIXES:
            FIXES[cls.name](state)

    @classmethod
    def revise(cls, state: OperationState, reader: Reader, index: int) -> None:
        before = dict(state.attributes), list(state.operand_types)
        modernize(state)
        cls.fix(state, reader, index)
        if before == (state.attributes, list(state.operand_types)):
            raise reader.error(f"this is no older form of '{cls.name}'", index)
        _forget_maps(state)

    def verify_signature(self) -> None:
        pass

    def verify_regions(self) -> None:
        pass

    def upgrade(self) -> Sequence[Operation]:
        return [as_other(self, self.current)]


def as_other(op: Operation, kind: type[Operation]) -> Operation:
    """A detached op of another kind, which takes over all that this one has."""
    regions = [region.take() for region in op.regions]
    new = kind(op.operands, op.result_types, dict(op.attributes), regions)
    new.successors = op.successors
    return new


def with_old_attributes(
    kind: type[Operation], base: type[WithOldAttributes] = WithOldAttributes
) -> type[WithOldAttributes]:
    return type(kind.name, (base, kind), {"current": kind}, register=False)
