"""Vector ops that were removed or have changed.

    %x = vector.extractelement %v[%i : index] : vector<4xf32>

becomes

    %x = vector.extract %v[%i] : f32 from vector<4xf32>
"""

from collections.abc import Sequence, Sized

from padopt.affine import AffineMap
from padopt.dialects.vector import KIND
from padopt.ir import (
    DYNAMIC,
    I1,
    INDEX,
    DenseElementsAttr,
    FloatType,
    IntegerType,
    Invalid,
    Operand,
    Operation,
    OptionalOperand,
    Result,
    StringAttr,
    Type,
    Value,
    VectorType,
    element_of,
    find_op,
    number_attr,
    op_class,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import SIGNLESS_OR_INDEX, VECTOR
from padopt.ir.fields import SEGMENT_SIZES, segment_sizes
from padopt.syntax import Draft, Reader
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.parsing.operation_state import OperationState
from padopt.upgrades.declaring import Old, OpSequence, add_spelling, spelt
from padopt.upgrades.old_attributes import WithOldAttributes, with_old_attributes
from padopt.upgrades.standard import Splat

spelt("vector.splat")(Splat)


@spelt("vector.extract")
class Extract(Old):
    """Up to LLVM 17, the type of the result was not written."""

    source = Operand(VECTOR)
    static_position = prop.dense_integers()
    result = Result()
    format = " {source}{@position}{attrs} : {@type}"

    @classmethod
    def read_position(cls, reader: Reader, draft: Draft) -> None:
        def read_number() -> int:
            number = reader.integer()
            if reader.accept(":"):
                reader.type()
            return number

        draft.set(static_position=(position := reader.delimited("[]", read_number)))
        draft.notes["depth"] = len(position)

    @classmethod
    def read_type(cls, reader: Reader, draft: Draft) -> None:
        type_, depth = reader.type(), draft.notes["depth"]
        if not isinstance(type_, VectorType):
            raise reader.error(f"expected a vector, found {type_}", reader.position - 1)
        scalable = tuple(dim - depth for dim in type_.scalable if dim >= depth)
        part = VectorType(type_.shape[depth:], type_.element, scalable)
        draft.types |= {"source": [type_], "result": [part if part.rank else part.element]}

    def upgrade(self) -> Sequence[Operation]:
        fields = {"static_position": self.static_position, "result": self.result.type}
        return [self.become("vector.extract", source=self.source, **fields)]


@spelt("vector.insert")
class Insert(Extract):
    """vector.insert from when its positions could be written with their types."""

    source = Operand()
    dest = Operand(VECTOR)
    result = Result(like="dest")
    format = " {source}, {dest}{@position}{attrs} : {type(source)} into {type(dest)}"

    def upgrade(self) -> Sequence[Operation]:
        fields = {"dest": self.dest, "static_position": self.static_position}
        return [self.become("vector.insert", value_to_store=self.source, **fields)]


def _at_position(built: OpSequence, position: Value | None) -> dict[str, object]:
    """The fields for one position of any integer type, or for none in a vector of rank 0."""
    if position is None:
        return {"static_position": []}
    if position.type is not INDEX:
        position = built.emit("arith.index_cast", operand=position, result=INDEX)
    return {"static_position": [DYNAMIC], "dynamic_position": [position]}


@spelt("vector.extractelement")
class ExtractElement(Old):
    source = Operand(VECTOR)
    position = OptionalOperand(SIGNLESS_OR_INDEX)
    result = Result(like="source", via=element_of)
    format = " {source}[{position?{position} : {type(position)}}]{attrs} : {type(source)}"

    def upgrade(self) -> Sequence[Operation]:
        fields = _at_position(built := OpSequence(), self.position)
        op = self.become("vector.extract", source=self.source, result=self.result.type, **fields)
        return [*built, op]


@spelt("vector.insertelement")
class InsertElement(Old):
    source = Operand(like="result", via=element_of)
    dest = Operand(like="result")
    position = OptionalOperand(SIGNLESS_OR_INDEX)
    result = Result(VECTOR)
    format = " {source}, {dest}[{position?{position} : {type(position)}}]{attrs} : {type(result)}"

    def upgrade(self) -> Sequence[Operation]:
        fields = _at_position(built := OpSequence(), self.position)
        op = self.become("vector.insert", value_to_store=self.source, dest=self.dest, **fields)
        return [*built, op]


def _modernize_kind(state: OperationState, reader: Reader, index: int) -> None:
    """A kind that is gone has been read as a string; see terms.py."""
    given = state.attributes.get("kind")
    if not isinstance(given, StringAttr) or not state.result_types:
        return
    kind, element = given.value, element_of(state.result_types[0])
    if kind in ("min", "max") and not isinstance(element, FloatType):
        is_unsigned = isinstance(element, IntegerType) and element.sign == "u"
        kind += "ui" if is_unsigned else "si"
    elif kind in ("min", "max", "minf", "maxf"):
        # LLVM lowered a plain reduction to a NaN-skipping intrinsic, and the rest to arith.maxf.
        skips, spreads = f"{kind[:3]}numf", f"{kind[:3]}imumf"
        kind, other = (
            (skips, spreads) if state.kind.name == "vector.reduction" else (spreads, skips)
        )
        message = (
            f"versions of LLVM differ on what '{given.value}' does with a NaN; it is read as"
            f" '{kind}', so write '{other}' if that is meant"
        )
        reader.warn("ambiguous-upgrade", message, index)
    if kind in KIND.cases:
        state.attributes["kind"] = KIND.attribute(kind)


class _Reducing(Old):
    kind = prop.enum(KIND)
    source = Operand(VECTOR)
    acc = OptionalOperand(like="result")
    result = Result()

    @classmethod
    def read_kind(cls, reader: Reader, draft: Draft) -> None:
        reader.accept("#vector.kind")
        word = reader.string() if reader.kind() == Kind.STRING else reader.angles().strip()
        draft.attributes["kind"] = StringAttr(word)

    @classmethod
    def revise(cls, state: OperationState, reader: Reader, index: int) -> None:
        super().revise(state, reader, index)
        _modernize_kind(state, reader, index)


@spelt("vector.reduction")
class Reduction(_Reducing):
    format = " {@kind}, {source}{acc?, {acc}}{attrs} : {type(source)} into {type(result)}"

    def upgrade(self) -> Sequence[Operation]:
        fields = {"vector": self.source, "acc": self.acc, "dest": self.result.type}
        return [self.become("vector.reduction", kind=self.kind, **fields)]


def _neutral(kind: str, element: Type) -> float:
    """The neutral operand of the arith op that a combining kind stands for."""
    suffix = "f" if isinstance(element, FloatType) else "i"
    combiner = find_op(f"arith.{kind}") or find_op(f"arith.{kind}{suffix}")
    # A kind that does not suit the type is left for the verifier to report.
    if combiner is None or not (combiner.name.endswith(suffix) and combiner.algebra.neutral):
        return 0
    return combiner.algebra.neutral.value_in(element)


@spelt("vector.multi_reduction")
class MultiReduction(_Reducing):
    """vector.multi_reduction up to LLVM 14, when it had no accumulator."""

    reduction_dims = prop.dense_integers()
    format = (
        " {@kind}, {source}{acc?, {acc}}{attrs} {reduction_dims} : {type(source)} to {type(result)}"
    )

    def verify_signature(self) -> None:
        element = element_of(self.result.type)
        if not (isinstance(element, FloatType) or SIGNLESS_OR_INDEX.accepts(element)):
            raise Invalid(f"cannot reduce to elements of type {element}")

    def upgrade(self) -> Sequence[Operation]:
        built, type_, acc = OpSequence(), self.result.type, self.acc
        if acc is None:
            start = number_attr(_neutral(self.kind, element_of(type_)), element_of(type_))
            splat = isinstance(type_, VectorType) and DenseElementsAttr.of(type_, [start])
            acc = built.emit("arith.constant", value=splat or start)
        fields = {"source": self.source, "acc": acc, "reduction_dims": self.reduction_dims}
        return [*built, self.become("vector.multi_reduction", kind=self.kind, dest=type_, **fields)]


class _WithKind(WithOldAttributes):
    @classmethod
    def fix(cls, state: OperationState, reader: Reader, index: int) -> None:
        _modernize_kind(state, reader, index)


class _Transfer(WithOldAttributes):
    @classmethod
    def fix(cls, state: OperationState, reader: Reader, index: int) -> None:
        attributes, types = state.attributes, state.operand_types
        map_ = getattr(attributes.get("permutation_map"), "value", None)
        if not isinstance(map_, AffineMap) or not types:
            return
        flags = cls.schema.properties["in_bounds"]
        if flags.accepts(masked := attributes.get("masked")):
            flags.store(attributes, [not flag for flag in flags.decode(masked)])
            del attributes["masked"]
        attributes.setdefault("in_bounds", flags.encode([False] * len(map_.results)))
        is_read, indices = cls.name.endswith("read"), range(map_.num_dims)
        groups: Sequence[Sized]
        groups = ([0], indices, [0], []) if is_read else ([0], [0], indices, [])
        attributes.setdefault(SEGMENT_SIZES, segment_sizes(groups))
        # Up to LLVM 15, a mask had its dims in the vector's order; repairs.py transposes it.
        vector = (state.result_types if is_read else types)[:1]
        is_custom = reader.tokens.kinds[index] != Kind.STRING
        if is_custom and len(types) == map_.num_dims + 3 and isinstance(vector[0], VectorType):
            pairs = zip(vector[0].shape, map_.dim_positions(), strict=False)
            assert isinstance(types, list)
            types[-1] = VectorType(tuple(size for size, at in pairs if at is not None), I1)


for _base, _names in (
    (_WithKind, ("vector.contract", "vector.outerproduct", "vector.scan")),
    (_Transfer, ("vector.transfer_read", "vector.transfer_write")),
):
    for _name in _names:
        add_spelling(_name, with_old_attributes(op_class(_name), _base))
