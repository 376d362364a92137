"""What tensor.dim and memref.dim share."""

from collections.abc import Sequence

from padopt.dialects.common.slices import within
from padopt.ir import (
    DYNAMIC,
    INDEX,
    PURE,
    Fact,
    Folded,
    Formula,
    IntegerAttr,
    Invalid,
    Operand,
    Operation,
    Result,
    ShapedType,
    Value,
    integer_of,
)


class DimLike(Operation):
    """The base of tensor.dim and memref.dim. A subclass redeclares `source` with its own types."""

    source = Operand()
    index = Operand(INDEX)
    result = Result(INDEX)
    format = "{attrs} {source}, {index} : {type(source)}"

    result_hint = "dim"
    effects = PURE

    @property
    def constant_index(self) -> int | None:
        """The dim that is asked for, if it is a constant and the source is known to have it."""
        dim, type_ = integer_of(self.index), self.source.type
        rank = type_.rank if isinstance(type_, ShapedType) else 0
        return dim if dim is not None and 0 <= dim < rank else None

    def verify_signature(self) -> None:
        if isinstance(self.source.type, ShapedType) and not self.source.type.rank:
            raise Invalid(f"needs a source that has at least one dim, not {self.source.type}")

    def folds_through(self, producer: Operation) -> bool:
        return True

    def fold(self) -> Folded:
        if (dim := self.constant_index) is None:
            return None
        if self.source.op is None and self.source.shaped_type.shape[dim] == DYNAMIC:
            return None
        size, producer = Formula.extent(self.source, dim), self.source.op
        if size.constant is None and producer is not None and self.folds_through(producer):
            size = producer.size_of(self.source, dim) or size
        if size.constant is not None:
            return [IntegerAttr(size.constant, INDEX)]
        atom = size.atoms[size.expr.value] if size.expr.kind == "symbol" else None
        return [atom] if isinstance(atom, Value) else None

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if (dim := self.constant_index) is None:
            return [Fact("at-least", [Formula.of(0)])]
        return [Fact("equal", [Formula.extent(self.source, dim)])]

    def preconditions(self) -> Sequence[Formula] | None:
        if not isinstance(self.source.type, ShapedType):
            return None
        return within(Formula.of(self.index), Formula.of(self.source.type.rank))
