"""Products and reductions of vectors."""

from collections.abc import Sequence

from padopt.dialects.common.elementwise import FASTMATH
from padopt.dialects.vector import FLOAT_KINDS, INTEGER_KINDS, ITERATOR_TYPE, KIND
from padopt.dialects.vector.common import (
    RANKED_VECTOR,
    Computation,
    Dim,
    Maskable,
    check_lanes,
    check_type,
    dims_of,
    lane_type,
    vector_of,
    vector_or_scalar,
    vector_type,
)
from padopt.ir import (
    I1,
    ArrayAttr,
    FloatType,
    IndexType,
    IntegerType,
    Invalid,
    Operand,
    OptionalOperand,
    Result,
    StringAttr,
    Type,
    VectorType,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import VECTOR, Constraint
from padopt.syntax import Draft, Printer, Reader


def _check_kind(kind: str, type_: Type) -> None:
    lane = lane_type(type_)
    is_float, is_integer = isinstance(lane, FloatType), isinstance(lane, IntegerType | IndexType)
    if not ((is_float and kind not in INTEGER_KINDS) or (is_integer and kind not in FLOAT_KINDS)):
        raise Invalid(f"cannot combine values of type {lane} with '{kind}'")


class _Combination(Maskable):
    is_total = True


class FMAOp(Computation):
    name = "vector.fma"
    lhs = Operand(
        Constraint(
            "a vector of floats",
            lambda t: isinstance(t, VectorType) and isinstance(t.element, FloatType),
        )
    )
    rhs = Operand(like="lhs")
    acc = Operand(like="lhs")
    result = Result(like="lhs")
    format = " {lhs}, {rhs}, {acc}{attrs} : {type(lhs)}"


class ReductionOp(_Combination):
    name = "vector.reduction"
    kind = prop.enum(KIND)
    vector = Operand(VECTOR)
    acc = OptionalOperand(like="dest")
    fastmath = FASTMATH.default("none")
    dest = Result(like="vector", via=lane_type)
    format = (
        " {kind}, {vector}{acc?, {acc}}{fastmath? fastmath{fastmath}}{attrs}"
        " : {type(vector)} into {type(dest)}"
    )

    def verify_signature(self) -> None:
        if self.vector.shaped_type.rank > 1:
            raise Invalid(f"needs a vector of rank 0 or 1, not {self.vector.type}")
        _check_kind(self.kind, self.dest.type)

    def mask_type(self) -> VectorType:
        return vector_type(self.vector).with_element(I1)


class MultiDimReductionOp(_Combination):
    name = "vector.multi_reduction"
    kind = prop.enum(KIND)
    source = Operand(RANKED_VECTOR)
    acc = Operand(like="dest")
    reduction_dims = prop.dense_integers()
    dest = Result()
    format = " {kind}, {source}, {acc}{attrs} {reduction_dims} : {type(source)} to {type(dest)}"

    def verify_signature(self) -> None:
        dims = dims_of(self.source.type)
        kept = [dim for at, dim in enumerate(dims) if at not in self.reduction_dims]
        check_type("result", self.dest, vector_or_scalar(kept, lane_type(self.source.type)))

    def mask_type(self) -> VectorType:
        return vector_type(self.source).with_element(I1)


class ScanOp(Computation):
    name = "vector.scan"
    kind = prop.enum(KIND)
    source = Operand(RANKED_VECTOR)
    initial_value = Operand(VECTOR)
    reduction_dim = prop.integer()
    inclusive = prop.boolean()
    dest = Result(like="source")
    accumulated_value = Result(like="initial_value")
    format = " {kind}, {source}, {initial_value}{attrs} : {type(source)}, {type(initial_value)}"

    def result_hints(self) -> Sequence[str | None]:
        return ("dest", "accumulated_value")

    def verify_signature(self) -> None:
        shape, at = self.source.shaped_type.shape, self.reduction_dim
        if not 0 <= at < len(shape):
            raise Invalid(f"needs a reduction_dim from 0 to {len(shape) - 1}, not {at}")
        if self.initial_value.shaped_type.shape != shape[:at] + shape[at + 1 :]:
            raise Invalid(f"needs an initial value shaped like {self.source.type} without dim {at}")
        _check_kind(self.kind, self.source.type)


def _outer_product(lhs: Type, rhs: Type) -> VectorType:
    return vector_of(dims_of(lhs)[:1] + dims_of(rhs)[:1], lane_type(lhs))


class OuterProductOp(_Combination):
    name = "vector.outerproduct"
    lhs = Operand(RANKED_VECTOR)
    rhs = Operand()
    acc = OptionalOperand(like="result")
    kind = prop.enum(KIND).default("add")
    result = Result(RANKED_VECTOR)
    format = " {lhs}, {rhs}{acc?, {acc}}{@rest}"

    @classmethod
    def read_rest(cls, reader: Reader, draft: Draft) -> None:
        reader.attributes(draft)
        reader.expect(":")
        lhs = reader.type()
        reader.expect(",")
        rhs = reader.type()
        draft.types.update(lhs=[lhs], rhs=[rhs], result=[_outer_product(lhs, rhs)])

    def write_rest(self, printer: Printer) -> str:
        # With nothing to add to, the kind means nothing.
        shown = self.attributes if self.acc else self.discardable_attributes
        attributes = printer.dictionary(sorted(shown.items()))
        return f"{attributes} : {printer.types([self.lhs.type, self.rhs.type])}"

    def verify_signature(self) -> None:
        check_lanes(self.lhs, self.rhs, self.result)
        rows, columns = dims_of(self.lhs.type), dims_of(self.rhs.type)
        if len(rows) != 1 or len(columns) != isinstance(self.rhs.type, VectorType):
            raise Invalid("needs a 1-D vector, and then a 1-D vector or a scalar")
        if columns and rows[0].is_scalable and not columns[0].is_scalable:
            raise Invalid("can have a scalable first operand only with a scalable second one")
        check_type("result", self.result, _outer_product(self.lhs.type, self.rhs.type))
        _check_kind(self.kind, self.result.type)

    def mask_type(self) -> VectorType:
        return vector_type(self.result).with_element(I1)


class ContractionOp(_Combination):
    name = "vector.contract"
    lhs = Operand(RANKED_VECTOR)
    rhs = Operand(RANKED_VECTOR)
    acc = Operand(like="result")
    indexing_maps = prop.array_of(prop.affine_map())
    iterator_types = prop.array_of(prop.enum(ITERATOR_TYPE))
    kind = prop.enum(KIND).default("add")
    result = Result()
    format = (
        "{@traits} {lhs}, {rhs}, {acc}{attrs} : {type(lhs)}, {type(rhs)}{@more_types}"
        " into {type(result)}"
    )
    elided = ("indexing_maps", "iterator_types", "kind")

    @classmethod
    def read_traits(cls, reader: Reader, draft: Draft) -> None:
        start = reader.position
        entries = dict(getattr(reader.attribute(), "entries", ()))
        words = getattr(entries.get("iterator_types"), "items", [None])
        if not all(isinstance(w, StringAttr) and w.value in ITERATOR_TYPE.cases for w in words):
            message = 'expected a dictionary with iterator_types, each "parallel" or "reduction"'
            raise reader.error(message, start)
        draft.attributes |= entries
        draft.set(iterator_types=[word.value for word in words])

    def write_traits(self, printer: Printer) -> str:
        traits = {key: self.attributes[key] for key in self.elided}
        traits["iterator_types"] = ArrayAttr(tuple(map(StringAttr, self.iterator_types)))
        return printer.dictionary(traits.items())

    @classmethod
    def read_more_types(cls, reader: Reader, draft: Draft) -> None:
        """Skip any further types, such as the accumulator's. mlir-opt ignores them too."""
        while reader.accept(","):
            reader.type()

    def write_more_types(self, printer: Printer) -> str:
        return ""

    def _loops(self) -> dict[int, Dim]:
        """The extent of each iterator."""
        loops: dict[int, Dim] = {}
        for operand, map_ in zip((self.lhs, self.rhs), self.indexing_maps, strict=False):
            for result, dim in zip(map_.results, dims_of(operand.type), strict=True):
                if loops.setdefault(result.value, dim).size != dim.size:
                    raise Invalid(f"has operands that disagree on the size of {result}")
        return loops

    def verify_signature(self) -> None:
        check_lanes(self.lhs, self.rhs)
        maps, count = self.indexing_maps, len(self.iterator_types)
        if len(maps) != 3:
            raise Invalid(f"needs 3 indexing maps, but has {len(maps)}")
        for operand, map_ in zip(self.operands, maps, strict=True):
            rank = len(dims_of(operand.type))
            if (map_.num_dims, len(map_.results)) != (count, rank):
                raise Invalid(f"needs a map from {count} dims to {rank}, not {map_}")
            if not map_.is_projected_permutation:
                raise Invalid(f"needs distinct dims and no symbols in the map {map_}")
        if getattr(lane_type(self.lhs.type), "sign", ""):
            raise Invalid("needs integers that are signless")
        loops = self._loops()
        if len(loops) != count:
            raise Invalid("needs every iterator to be a dim of one of the two factors")
        shared = set(maps[0].used_dims()) & set(maps[1].used_dims())
        reduced = [at for at in sorted(shared) if self.iterator_types[at] == "reduction"]
        if not reduced:
            raise Invalid("needs a reduction over a dim that both factors have")
        dims, lane = [loops[result.value] for result in maps[2].results], lane_type(self.acc.type)
        scalable = getattr(self.acc.type, "scalable", ())
        wanted = VectorType(tuple(dim.size for dim in dims), lane, scalable)
        check_type("result", self.result, lane if len(reduced) == count else wanted)
        _check_kind(self.kind, lane)

    def mask_type(self) -> VectorType:
        return vector_of((dim for _, dim in sorted(self._loops().items())), I1)
