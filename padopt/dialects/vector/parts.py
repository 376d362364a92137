"""Taking lanes and slices out of vectors, and putting them in."""

from collections.abc import Sequence

from padopt.dialects.common.slices import verify_mixed, within
from padopt.dialects.vector.common import (
    FIXED_VECTOR,
    RANKED_VECTOR,
    Computation,
    Dim,
    check_lanes,
    check_type,
    dims_of,
    lane_type,
    vector_of,
    vector_or_scalar,
    vector_type,
)
from padopt.dialects.vector.shapes import BroadcastOp, splat_of
from padopt.ir import (
    DYNAMIC,
    INDEX,
    Folded,
    Formula,
    Invalid,
    Operand,
    Operands,
    Result,
    Results,
    Size,
    Type,
    Value,
    VectorType,
    join_sizes,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import VECTOR, Constraint
from padopt.syntax import Draft, Printer, Reader

_POISON = -1
_MOST_RESULTS = 1 << 20
_POSITION = "{mixed(dynamic_position, static_position)}"
_FLAT = Constraint("a 1-D vector", lambda type_: len(dims_of(type_)) == 1)
_SCALABLE = Constraint(
    "a scalable 1-D vector", lambda type_: [dim.is_scalable for dim in dims_of(type_)] == [True]
)


class _Positioned(Computation):
    static_position = prop.dense_integers()

    dynamic_position: Operands

    @property
    def mixed_position(self) -> list[Size]:
        return join_sizes(self.static_position, self.dynamic_position)

    @property
    def whole(self) -> Value:
        raise NotImplementedError

    def check_position(self, part: Value) -> Type:
        """Check a position in a vector, and return the type of what stands there."""
        whole, position = vector_type(self.whole), self.static_position
        verify_mixed("position", position, self.dynamic_position, len(position))
        check_lanes(part, self.whole)
        if len(position) > whole.rank:
            raise Invalid(f"has {len(position)} positions, more than the dims of {whole}")
        if isinstance(part.type, VectorType) and not part.type.rank:
            raise Invalid("needs a scalar in place of a 0-D vector")
        for index, size in zip(position, whole.shape, strict=False):
            if index != DYNAMIC and not _POISON <= index < size:
                raise Invalid(f"has the position {index}, which is not from -1 to {size - 1}")
        return vector_or_scalar(dims_of(whole)[len(position) :], whole.element)

    def preconditions(self) -> Sequence[Formula] | None:
        pairs = zip(self.mixed_position, self.whole.shaped_type.shape, strict=False)
        return [c for index, size in pairs for c in within(Formula.of(index), Formula.of(size))]


class ExtractOp(_Positioned):
    name = "vector.extract"
    source = Operand(VECTOR)
    dynamic_position = Operands(INDEX)
    result = Result()
    format = " {source}" + _POSITION + "{attrs} : {type(result)} from {type(source)}"

    @property
    def whole(self) -> Value:
        return self.source

    def verify_signature(self) -> None:
        wanted = self.check_position(self.result)
        # A scalar and a vector of one lane may stand for each other.
        sizes = [[dim.size for dim in dims_of(type_)] for type_ in (wanted, self.result.type)]
        if sorted(sizes) != [[], [1]]:
            check_type("result", self.result, wanted)

    def fold(self) -> Folded:
        if self.source.type is self.result.type and not self.static_position:
            return [self.source]
        inner = self.source.op
        if isinstance(inner, BroadcastOp) and inner.source.type is self.result.type:
            return [inner.source]
        if isinstance(inner, InsertOp) and inner.mixed_position == self.mixed_position:
            stored = inner.value_to_store
            return [stored] if stored.type is self.result.type else None
        splat = splat_of(self.source)
        return [splat] if splat is not None and splat.type is self.result.type else None


class InsertOp(_Positioned):
    name = "vector.insert"
    value_to_store = Operand()
    dest = Operand(VECTOR)
    dynamic_position = Operands(INDEX)
    result = Result(like="dest")
    format = (
        " {value_to_store}, {dest} "
        + _POSITION
        + "{attrs} : {type(value_to_store)} into {type(dest)}"
    )

    @property
    def whole(self) -> Value:
        return self.dest

    def verify_signature(self) -> None:
        wanted = self.check_position(self.value_to_store)
        if len(dims_of(wanted)) != len(dims_of(self.value_to_store.type)):
            check_type("value", self.value_to_store, wanted)


class _Strided(Computation):
    offsets = prop.array_of(prop.integer())
    strides = prop.array_of(prop.integer())

    def check_window(self, whole: Sequence[Dim], window: Sequence[Dim]) -> None:
        if set(self.strides) - {1}:
            raise Invalid("can have only strides of 1")
        for at, (offset, dim, part) in enumerate(zip(self.offsets, whole, window, strict=False)):
            if offset < 0 or part.size < 1 or offset + part.size > dim.size:
                raise Invalid(f"has a slice that is empty or out of bounds in dim {at}")


class ExtractStridedSliceOp(_Strided):
    name = "vector.extract_strided_slice"
    source = Operand(RANKED_VECTOR)
    sizes = prop.array_of(prop.integer())
    result = Result(RANKED_VECTOR)
    format = " {source}{attrs} : {type(source)} to {type(result)}"

    def verify_signature(self) -> None:
        whole, count = dims_of(self.source.type), len(self.sizes)
        if not len(self.offsets) == len(self.strides) == count <= len(whole):
            raise Invalid(f"needs as many offsets and strides as sizes, at most {len(whole)}")
        window = [dim._replace(size=size) for dim, size in zip(whole, self.sizes, strict=False)]
        self.check_window(whole, window)
        if any(part.is_scalable and part != dim for part, dim in zip(window, whole, strict=False)):
            raise Invalid("must take the whole of a scalable dim")
        wanted = vector_of(window + whole[count:], lane_type(self.source.type))
        check_type("result", self.result, wanted)

    def fold(self) -> Folded:
        return [self.source] if self.source.type is self.result.type else None


class InsertStridedSliceOp(_Strided):
    name = "vector.insert_strided_slice"
    value_to_store = Operand(RANKED_VECTOR)
    dest = Operand(RANKED_VECTOR)
    result = Result(like="dest")
    format = " {value_to_store}, {dest}{attrs} : {type(value_to_store)} into {type(dest)}"

    def verify_signature(self) -> None:
        check_lanes(self.value_to_store, self.dest)
        part, whole = dims_of(self.value_to_store.type), dims_of(self.dest.type)
        if not len(self.strides) == len(part) <= len(whole) == len(self.offsets):
            raise Invalid(
                "needs a stride for each dim of the value, an offset for each dim of the"
                " destination, and no more strides than offsets"
            )
        self.check_window(whole, [Dim(1)] * (len(whole) - len(part)) + part)
        for inner, outer in zip(reversed(part), reversed(whole), strict=False):
            if (inner.is_scalable or outer.is_scalable) and inner != outer:
                raise Invalid("must fill the whole of a scalable dim")

    def fold(self) -> Folded:
        return [self.value_to_store] if self.value_to_store.type is self.dest.type else None


class _Scalable(Computation):
    pos = prop.integer()

    # Whether the position is inside depends on the machine.
    is_total = False

    def check_part(self, part: Value, whole: Value) -> None:
        check_lanes(part, whole)
        if self.pos % (1 << 64) % part.shaped_type.element_count:
            raise Invalid(f"needs a position that is a multiple of the length of {part.type}")


class ScalableExtractOp(_Scalable):
    name = "vector.scalable.extract"
    source = Operand(_SCALABLE)
    result = Result(_FLAT)
    format = " {source}[{pos}]{attrs} : {type(result)} from {type(source)}"

    def verify_signature(self) -> None:
        self.check_part(self.result, self.source)


class ScalableInsertOp(_Scalable):
    name = "vector.scalable.insert"
    value_to_store = Operand(_FLAT)
    dest = Operand(_SCALABLE)
    result = Result(like="dest")
    format = " {value_to_store}, {dest}[{pos}]{attrs} : {type(value_to_store)} into {type(dest)}"

    def verify_signature(self) -> None:
        self.check_part(self.value_to_store, self.dest)


def _check_elements(elements: Sequence[Value], vector: Value) -> None:
    type_ = vector_type(vector)
    if len(elements) != type_.element_count or any(e.type is not type_.element for e in elements):
        raise Invalid(f"needs {type_.element_count} elements of type {type_.element}")


class FromElementsOp(Computation):
    name = "vector.from_elements"
    elements = Operands(like="dest", via=lane_type)
    dest = Result(FIXED_VECTOR)
    format = " {elements}{attrs} : {type(dest)}"

    def verify_signature(self) -> None:
        _check_elements(self.elements, self.dest)


class ToElementsOp(Computation):
    name = "vector.to_elements"
    source = Operand(VECTOR)
    elements = Results()
    format = " {source}{attrs} : {@type}"

    @classmethod
    def read_type(cls, reader: Reader, draft: Draft) -> None:
        start = reader.position
        type_ = reader.type()
        if not isinstance(type_, VectorType) or type_.element_count > _MOST_RESULTS:
            raise reader.error(f"expected a vector of at most {_MOST_RESULTS} elements", start)
        draft.types.update(source=[type_], elements=[type_.element] * type_.element_count)

    def write_type(self, printer: Printer) -> str:
        return printer.term(self.source.type)

    def verify_signature(self) -> None:
        _check_elements(self.elements, self.source)

    def fold(self) -> Folded:
        inner = self.source.op
        return inner.elements if isinstance(inner, FromElementsOp) else None
