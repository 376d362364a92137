"""Ops that give another view of the same memory."""

from collections.abc import Sequence
from typing import Self

from padopt.dialects.common.memory import (
    STRIDED,
    StridedLayout,
    check_dynamic_sizes,
    check_plain_layout,
    check_same,
    find_layout,
    has_identity_layout,
    layout_of,
    memref_type,
    plus,
    times,
)
from padopt.dialects.common.reshapes import CollapseLike, ExpandLike
from padopt.dialects.common.slices import SLICE_FORMAT, SliceLike, mixed_fields
from padopt.dialects.memref.buffers import check_shapes_agree
from padopt.ir import (
    DYNAMIC,
    I8,
    INDEX,
    PURE,
    AffineMapAttr,
    Folded,
    Formula,
    Invalid,
    MemRefType,
    Operand,
    Operands,
    Operation,
    Result,
    Size,
    StridedLayoutAttr,
    Value,
    join_sizes,
    shapes_agree,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import MEMREF, RANKED_MEMREF, SIGNLESS_OR_INDEX, Constraint
from padopt.syntax import Draft, Printer, Reader

_TYPES = "{attrs} : {type(source)} to {type(result)}"


def _check_same_memory(source: Value, result: Value) -> None:
    check_same("element", source.type, result.type)
    check_same("space", source.type, result.type)


def _check_result_type(result: Value, wanted: MemRefType) -> None:
    if result.type is not wanted:
        raise Invalid(f"must have the result type {wanted}, not {result.type}")


class _Cast(Operation):
    source = Operand(MEMREF)
    dest = Result(MEMREF)
    format = " {source}{attrs} : {type(source)} to {type(dest)}"

    effects = PURE

    def size_of(self, value: Value, dim: int) -> Formula | None:
        is_ranked = isinstance(self.source.type, MemRefType)
        return Formula.extent(self.source, dim) if is_ranked else None

    def fold(self) -> Folded:
        return [self.source] if self.source.type is self.dest.type else None


class CastOp(_Cast):
    name = "memref.cast"
    result_hint = "cast"

    def verify_signature(self) -> None:
        source, dest = self.source.type, self.dest.type
        _check_same_memory(self.source, self.dest)
        check_shapes_agree(source, dest)
        if not isinstance(source, MemRefType) and not isinstance(dest, MemRefType):
            raise Invalid("cannot cast from one unranked memref to another")
        if not (isinstance(source, MemRefType) and isinstance(dest, MemRefType)):
            return
        if source.layout is dest.layout:
            return
        old, new = layout_of(self.source), layout_of(self.dest)
        # No stride is ever applied in a dim of size 1.
        dims = [d for d in range(source.rank) if 1 not in (source.shape[d], dest.shape[d])]
        if not shapes_agree(*([it.offset, *(it.strides[d] for d in dims)] for it in (old, new))):
            raise Invalid(f"has incompatible layouts in {source} and {dest}")

    def preconditions(self) -> Sequence[Formula] | None:
        """A cast that only forgets cannot fail."""
        source, dest = self.source.type, self.dest.type
        if not isinstance(dest, MemRefType):
            return ()
        if not isinstance(source, MemRefType):
            return None
        pairs = list(zip(source.shape, dest.shape, strict=True))
        if source.layout is not dest.layout:
            old, new = layout_of(self.source), layout_of(self.dest)
            is_stated = DYNAMIC not in new.strides or isinstance(dest.layout, StridedLayoutAttr)
            if not is_stated:
                return None
            pairs += [*zip(old.strides, new.strides, strict=True), (old.offset, new.offset)]
        return () if all(new in (old, DYNAMIC) for old, new in pairs) else None


class MemorySpaceCastOp(_Cast):
    name = "memref.memory_space_cast"
    result_hint = "memspacecast"

    def verify_signature(self) -> None:
        source, dest = self.source.type, self.dest.type
        if {**vars(source), "space": None} != {**vars(dest), "space": None}:
            raise Invalid(f"may change only the memory space, but casts {source} to {dest}")


class _Subject(Operation):
    source = Operand(MEMREF)

    effects = PURE


class SubViewOp(SliceLike, _Subject):
    name = "memref.subview"
    source = Operand(STRIDED)
    result = Result(STRIDED)
    format = " {source}" + SLICE_FORMAT + _TYPES

    result_hint = "subview"

    @classmethod
    def build(cls, source: Value, offsets: Sequence[Size], sizes: Sequence[Size]) -> Self:
        """A subview with unit strides that drops no dim."""
        fields = mixed_fields(offsets=offsets, sizes=sizes, strides=[1] * len(sizes))
        op = cls.create(source=source, result=source.type, **fields)
        op.result.type = op.full_type()
        return op

    def full_layout(self) -> StridedLayout:
        """The layout that the result would have if no dim were dropped."""
        strides, offset = layout_of(self.source)
        for start, stride in zip(self.static_offsets, strides, strict=True):
            offset = plus(offset, times(start, stride))
        return StridedLayout(tuple(map(times, strides, self.static_strides)), offset)

    @property
    def source_dims(self) -> list[int]:
        """For each dim of the result, that of the source. Strides tell unit dims apart."""
        full = self.full_layout()
        shape = self.result.shaped_type.shape
        wanted = list(zip(shape, layout_of(self.result).strides, strict=True))
        kept: list[int] = []
        for dim, pair in enumerate(zip(self.static_sizes, full.strides, strict=True)):
            if len(kept) < len(wanted) and pair == wanted[len(kept)]:
                kept.append(dim)
            elif pair[0] != 1:
                raise self._mismatch()
        return kept

    def full_type(self) -> MemRefType:
        source, layout = memref_type(self.source), StridedLayoutAttr(*self.full_layout())
        return MemRefType(self.static_sizes, source.element, layout, source.space)

    def _mismatch(self) -> Invalid:
        full = self.full_type()
        return Invalid(f"must have the result type {full}, or that without some dims of size 1")

    def verify_signature(self) -> None:
        source = memref_type(self.source)
        self.verify_lists(source.rank)
        _check_same_memory(self.source, self.result)
        is_matched = len(self.source_dims) == self.result.shaped_type.rank
        if not is_matched or layout_of(self.result).offset != self.full_layout().offset:
            raise self._mismatch()
        self.verify_in_bounds(source.shape)

    def preconditions(self) -> Sequence[Formula] | None:
        return self.in_bounds_conditions(self.source)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.of(self.mixed_sizes[self.source_dims[dim]])

    def fold(self) -> Folded:
        is_alike = self.source.type is self.result.type and self.result.shaped_type.is_static
        is_whole = is_alike and self.has_zero_offsets and self.has_unit_strides
        return [self.source] if is_whole else None


class ReinterpretCastOp(SliceLike, _Subject):
    name = "memref.reinterpret_cast"
    result = Result(STRIDED)
    format = (
        " {source} to offset: {mixed(offsets, static_offsets)},"
        " sizes: {mixed(sizes, static_sizes)}, strides: {mixed(strides, static_strides)}" + _TYPES
    )

    result_hint = "reinterpret_cast"

    def verify_signature(self) -> None:
        result, layout = memref_type(self.result), layout_of(self.result)
        self.verify_lists(result.rank, offset_count=1)
        _check_same_memory(self.source, self.result)
        for noun, given, typed in (
            ("size", self.static_sizes, result.shape),
            ("offset", self.static_offsets, [layout.offset]),
            ("stride", self.static_strides, layout.strides),
        ):
            for number, claimed in zip(given, typed, strict=True):
                if claimed not in (number, DYNAMIC):
                    text = "a value" if number == DYNAMIC else number
                    raise Invalid(f"has {text} as its {noun}, but {claimed} in {result}")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.of(self.mixed_sizes[dim])


def _reshaped(op: Operation, strides: Sequence[int]) -> MemRefType:
    source = memref_type(op.operands[0])
    layout = source.layout and StridedLayoutAttr(tuple(strides), layout_of(op.operands[0]).offset)
    # mlir-opt refuses a strided result here, but earlier releases of padopt demanded one.
    if has_identity_layout(source) and memref_type(op.result).layout is not layout:
        layout = None
    return MemRefType(op.result.shaped_type.shape, source.element, layout, source.space)


class ExpandShapeOp(ExpandLike):
    name = "memref.expand_shape"
    src = Operand(STRIDED)
    result = Result(STRIDED)

    result_hint = "expand_shape"

    def inferred_strides(self) -> tuple[int, ...]:
        shape = self.result.shaped_type.shape
        strides = [1] * len(shape)
        for group, stride in zip(self.reassociation, layout_of(self.src).strides, strict=True):
            for dim in reversed(group):
                strides[dim] = stride
                stride = times(stride, shape[dim])
        return tuple(strides)

    def inferred_type(self) -> MemRefType:
        return _reshaped(self, self.inferred_strides())

    def verify_signature(self) -> None:
        super().verify_signature()
        _check_result_type(self.result, self.inferred_type())
        for dim, size in enumerate(self.result.shaped_type.shape):
            if size not in (DYNAMIC, self.static_output_shape[dim]):
                raise Invalid(f"needs {size} in dim {dim} of its output_shape")


class CollapseShapeOp(CollapseLike):
    name = "memref.collapse_shape"
    src = Operand(STRIDED)
    result = Result(STRIDED)

    result_hint = "collapse_shape"

    def _stride_of(self, group: Sequence[int]) -> int:
        source, strides = memref_type(self.src), layout_of(self.src).strides
        last = next((dim for dim in reversed(group) if source.shape[dim] != 1), group[0])
        may_be_unit = source.shape[last] == DYNAMIC and last != group[0]
        collapsed = stride = DYNAMIC if may_be_unit else strides[last]
        for dim in reversed(group[1:]):
            stride = times(stride, source.shape[dim])
            is_gap = not shapes_agree([stride], [strides[dim - 1]])
            if is_gap and source.shape[dim - 1] != 1:
                raise Invalid(f"cannot collapse dims {dim - 1} and {dim}: they are not contiguous")
        return collapsed

    def inferred_strides(self) -> tuple[int, ...]:
        return tuple(map(self._stride_of, self.reassociation))

    def inferred_type(self) -> MemRefType:
        return _reshaped(self, self.inferred_strides() if memref_type(self.src).layout else ())

    def verify_signature(self) -> None:
        super().verify_signature()
        _check_result_type(self.result, self.inferred_type())

    def preconditions(self) -> Sequence[Formula] | None:
        """Dims that turn out not to be contiguous cannot be collapsed."""
        source = memref_type(self.src)
        is_checked = source.is_static and DYNAMIC not in layout_of(self.src).strides
        return () if source.layout is None or is_checked else None


class ReshapeOp(Operation):
    name = "memref.reshape"
    source = Operand(MEMREF)
    shape = Operand(
        Constraint(
            "a 1-D memref of signless integers or indices",
            lambda t: (
                isinstance(t, MemRefType) and t.rank == 1 and SIGNLESS_OR_INDEX.accepts(t.element)
            ),
        )
    )
    result = Result(MEMREF)
    format = " {source}({shape}){attrs} : {signature(operands, result)}"

    result_hint = "reshape"
    effects = ("read",)

    def verify_signature(self) -> None:
        result = self.result.type
        check_same("element", self.source.type, result)
        check_plain_layout(self.source, self.result)
        if isinstance(result, MemRefType) and self.shape.shaped_type.shape != (result.rank,):
            raise Invalid(f"needs a shape of {result.rank} elements for {result}")


class TransposeOp(Operation):
    name = "memref.transpose"
    source = Operand(STRIDED)
    permutation = prop.affine_map()
    result = Result(STRIDED)
    format = " {source} {@permutation}" + _TYPES
    elided = ("permutation",)

    result_hint = "transpose"
    effects = PURE
    is_total = True

    @classmethod
    def read_permutation(cls, reader: Reader, draft: Draft) -> None:
        start, prefix = reader.position, "affine_map<"
        for opening in ("(", "[", "->", "("):
            if reader.peek() == opening:
                is_arrow = opening == "->"
                reader.position = 1 + (
                    reader.position if is_arrow else reader.tokens.closer(reader.position)
                )
            elif opening != "[":
                raise reader.expected(f"'{opening}' in a map such as (i, j) -> (j, i)")
        text = f"{prefix}{reader.tokens.span(start, reader.position)}>"
        found = reader.terms.attribute(text, reader.tokens.offsets[start] - len(prefix))
        assert isinstance(found, AffineMapAttr)
        draft.set(permutation=found.value)

    def write_permutation(self, printer: Printer) -> str:
        return str(self.permutation)

    @property
    def source_dims(self) -> list[int]:
        return [result.value for result in self.permutation.results]

    def verify_signature(self) -> None:
        source, result = memref_type(self.source), memref_type(self.result)
        if not self.permutation.is_permutation or self.permutation.num_dims != source.rank:
            raise Invalid(f"needs a permutation of {source.rank} dims, not {self.permutation}")
        _check_same_memory(self.source, self.result)
        strides, offset = layout_of(self.source)
        layout = StridedLayout(tuple(strides[dim] for dim in self.source_dims), offset)
        shape = tuple(source.shape[dim] for dim in self.source_dims)
        if (result.shape, find_layout(result)) != (shape, layout):
            wanted = MemRefType(shape, source.element, StridedLayoutAttr(*layout), source.space)
            _check_result_type(self.result, wanted)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.source, self.source_dims[dim])


class ViewOp(Operation):
    name = "memref.view"
    source = Operand(
        Constraint(
            "a 1-D memref of i8",
            lambda type_: isinstance(type_, MemRefType) and (type_.rank, type_.element) == (1, I8),
        )
    )
    byte_shift = Operand(INDEX)
    sizes = Operands(INDEX)
    result = Result(RANKED_MEMREF)
    format = " {source}[{byte_shift}][{sizes}]" + _TYPES

    result_hint = "view"
    effects = PURE

    def verify_signature(self) -> None:
        check_plain_layout(self.source, self.result)
        check_same("space", self.source.type, self.result.type)
        check_dynamic_sizes(self.result, self.sizes)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.of(join_sizes(value.shaped_type.shape, self.sizes)[dim])
