"""Ops that rearrange the lanes of whole vectors, and those that number them."""

from collections.abc import Sequence

from padopt.dialects.vector.common import (
    FIXED_VECTOR,
    RANKED_VECTOR,
    Computation,
    Dim,
    bit_width,
    check_lanes,
    check_type,
    dims_of,
    lane_type,
    vector_of,
    vector_type,
)
from padopt.ir import (
    INDEX,
    DenseElementsAttr,
    Fact,
    FloatAttr,
    Folded,
    Formula,
    IntegerAttr,
    Invalid,
    Operand,
    Result,
    Type,
    Value,
    constant_of,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import VECTOR, Constraint
from padopt.syntax import Draft, Printer, Reader


def splat_of(value: Value) -> IntegerAttr | FloatAttr | None:
    """The constant that a scalar is, or that every lane of a vector is."""
    known = constant_of(value)
    if isinstance(known, DenseElementsAttr):
        return known.splat_value
    return known if isinstance(known, IntegerAttr | FloatAttr) else None


def _keep_splat(source: Value, result: Value) -> Folded:
    splat = splat_of(source)
    return None if splat is None else [DenseElementsAttr.of(vector_type(result), [splat])]


class BroadcastOp(Computation):
    name = "vector.broadcast"
    source = Operand()
    vector = Result(VECTOR)
    format = " {source}{attrs} : {type(source)} to {type(vector)}"

    def verify_signature(self) -> None:
        check_lanes(self.source, self.vector)
        old, new = dims_of(self.source.type), dims_of(self.vector.type)
        pairs = zip(reversed(old), reversed(new), strict=False)
        if len(old) > len(new) or any(before not in (after, Dim(1)) for before, after in pairs):
            raise Invalid(f"cannot broadcast {self.source.type} to {self.vector.type}")

    def fold(self) -> Folded:
        if self.source.type is self.vector.type:
            return [self.source]
        return _keep_splat(self.source, self.vector)


class _Cast(Computation):
    source = Operand(VECTOR)
    result = Result(VECTOR)
    format = " {source}{attrs} : {type(source)} to {type(result)}"

    def fold(self) -> Folded:
        inner = self.source.op
        if self.source.type is self.result.type:
            return [self.source]
        if isinstance(inner, type(self)) and inner.source.type is self.result.type:
            return [inner.source]
        return None


class ShapeCastOp(_Cast):
    name = "vector.shape_cast"

    def verify_signature(self) -> None:
        check_lanes(self.source, self.result)
        old, new = vector_type(self.source), vector_type(self.result)
        if (old.element_count, len(old.scalable)) != (new.element_count, len(new.scalable)):
            raise Invalid(f"needs as many elements and scalable dims in {new} as in {old}")

    def fold(self) -> Folded:
        return super().fold() or _keep_splat(self.source, self.result)


class BitCastOp(_Cast):
    name = "vector.bitcast"

    def verify_signature(self) -> None:
        old, new = vector_type(self.source), vector_type(self.result)
        if (old.rank, old.shape[:-1]) != (new.rank, new.shape[:-1]):
            raise Invalid(f"may change only the last dim, but casts {old} to {new}")
        if len({bit_width(t.element) * t.element_count for t in (old, new)}) > 1:
            raise Invalid(f"needs as many bits in {new} as in {old}")


class TransposeOp(Computation):
    name = "vector.transpose"
    vector = Operand(VECTOR)
    permutation = prop.dense_integers()
    result = Result(VECTOR)
    format = " {vector}, {permutation}{attrs} : {type(vector)} to {type(result)}"

    def verify_signature(self) -> None:
        check_lanes(self.vector, self.result)
        shape = self.vector.shaped_type.shape
        if sorted(self.permutation) != list(range(len(shape))):
            raise Invalid(f"needs a permutation of {len(shape)} dims, not {[*self.permutation]}")
        if self.result.shaped_type.shape != tuple(shape[at] for at in self.permutation):
            raise Invalid(f"does not turn {self.vector.type} into {self.result.type}")

    def fold(self) -> Folded:
        is_identity = list(self.permutation) == sorted(self.permutation)
        if is_identity and self.vector.type is self.result.type:
            return [self.vector]
        return _keep_splat(self.vector, self.result)


def _shuffled(source: Type, count: int) -> Type:
    return vector_of([Dim(count), *dims_of(source)[1:]], lane_type(source))


class ShuffleOp(Computation):
    name = "vector.shuffle"
    v1 = Operand(FIXED_VECTOR)
    v2 = Operand(FIXED_VECTOR)
    mask = prop.dense_integers()
    vector = Result(RANKED_VECTOR)
    format = " {v1}, {v2} {mask}{attrs} : {type(v1)}, {type(v2)}{@result}"

    @classmethod
    def read_result(cls, reader: Reader, draft: Draft) -> None:
        count = len(getattr(draft.attributes["mask"], "values", ()))
        draft.types["vector"] = [_shuffled(draft.types["v1"][0], count)]

    def write_result(self, printer: Printer) -> str:
        return ""

    def verify_signature(self) -> None:
        check_lanes(self.v1, self.v2)
        first, second = self.v1.shaped_type, self.v2.shaped_type
        if (first.rank, first.shape[1:]) != (second.rank, second.shape[1:]):
            raise Invalid(f"needs {first} and {second} to differ only in their first dim")
        count = first.shape[0] + second.shape[0] if first.rank else 2
        if not self.mask or not all(-1 <= index < count for index in self.mask):
            raise Invalid(f"needs one or more positions, each from -1 to {count - 1}")
        check_type("result", self.vector, _shuffled(first, len(self.mask)))


def _doubled(type_: Type) -> Type:
    *outer, last = dims_of(type_) or [Dim(1)]
    return vector_of([*outer, last._replace(size=last.size * 2)], lane_type(type_))


class InterleaveOp(Computation):
    name = "vector.interleave"
    lhs = Operand(VECTOR)
    rhs = Operand(like="lhs")
    result = Result(like="lhs", via=_doubled)
    format = " {lhs}, {rhs}{attrs} : {type(lhs)} -> {type(result)}"


class DeinterleaveOp(Computation):
    name = "vector.deinterleave"
    source = Operand(like="res1", via=_doubled)
    res1 = Result(RANKED_VECTOR)
    res2 = Result(like="res1")
    format = " {source}{attrs} : {type(source)} -> {type(res1)}"

    def result_hints(self) -> Sequence[str | None]:
        return ("res1", "res2")


class StepOp(Computation):
    name = "vector.step"
    result = Result(
        Constraint(
            "a 1-D vector of indices", lambda t: len(dims_of(t)) == 1 and lane_type(t) is INDEX
        )
    )
    format = "{attrs} : {type(result)}"


class VectorScaleOp(Computation):
    name = "vector.vscale"
    res = Result(INDEX)
    format = "{attrs}"

    result_hint = "vscale"

    def facts_about(self, value: Value) -> Sequence[Fact]:
        return [Fact("at-least", [Formula.of(1)])]
