"""Comparisons, and the choice between two values."""

import math
import operator
from collections.abc import Sequence

from padopt.dialects.common.elementwise import (
    BOOLS,
    FASTMATH,
    FLOATS,
    INTEGERS,
    ElementwiseOp,
    bools_like,
    constant_scalar,
    fold_elements,
    fold_to_integer,
    operands_of,
)
from padopt.dialects.common.integers import PREDICATES, compare, holds_for_equals
from padopt.ir import (
    FALSE,
    I1,
    INDEX,
    TRUE,
    Extent,
    Fact,
    FloatAttr,
    Folded,
    Formula,
    IntegerAttr,
    Invalid,
    Operand,
    Result,
    Value,
    element_of,
)
from padopt.ir import properties as prop
from padopt.ir.algebra import Algebra
from padopt.ir.constraints import MEMREF
from padopt.syntax import Draft, Printer, Reader

_RELATIONS = ("eq", "gt", "ge", "lt", "le", "ne")


class CmpIOp(ElementwiseOp):
    name = "arith.cmpi"
    algebra = Algebra("compare")
    predicate = prop.keyword(*PREDICATES)
    lhs = Operand(INTEGERS)
    rhs = Operand(INTEGERS, like="lhs")
    result = Result(BOOLS, like="lhs", via=bools_like)
    format = " {predicate}, {lhs}, {rhs}{attrs} : {type(lhs)}"

    def fold(self) -> Folded:
        lhs, rhs = self.operands
        predicate, type_ = self.predicate, self.result.type
        if lhs is rhs:
            return fold_to_integer(holds_for_equals(predicate), type_)
        known = constant_scalar(rhs)
        if predicate == "ne" and known is not None and known.value == 0:
            for narrow in (*operands_of(lhs, "arith.extui"), *operands_of(lhs, "arith.extsi")):
                if narrow.type is type_:
                    return [narrow]
        if (predicate, known) in (("ne", FALSE), ("eq", TRUE)):
            return [lhs]
        return fold_elements(self.operands, type_, lambda a, b: compare(predicate, a, b))


class CmpFOp(ElementwiseOp):
    name = "arith.cmpf"
    algebra = Algebra("compare")
    predicate = prop.keyword(
        "false",
        *("o" + relation for relation in _RELATIONS),
        "ord",
        *("u" + relation for relation in _RELATIONS),
        "uno",
        "true",
    )
    lhs = Operand(FLOATS)
    rhs = Operand(FLOATS, like="lhs")
    fastmath = FASTMATH.default("none")
    result = Result(BOOLS, like="lhs", via=bools_like)
    format = " {predicate}, {lhs}, {rhs}{fastmath? fastmath{fastmath}}{attrs} : {type(lhs)}"

    def _holds(self, a: float, b: float) -> bool:
        predicate = self.predicate
        if math.isnan(a) or math.isnan(b):
            return predicate[0] in "ut"
        if predicate[1:] in _RELATIONS:
            return bool(getattr(operator, predicate[1:])(a, b))
        return predicate in ("ord", "true")

    def _compute(self, a: FloatAttr, b: FloatAttr) -> IntegerAttr | None:
        return IntegerAttr(self._holds(a.value, b.value), I1) if a.type.width <= 64 else None

    def fold(self) -> Folded:
        if any(known and math.isnan(known.value) for known in map(constant_scalar, self.operands)):
            return fold_to_integer(self._holds(math.nan, math.nan), self.result.type)
        return fold_elements(self.operands, self.result.type, self._compute)


class SelectOp(ElementwiseOp):
    name = "arith.select"
    algebra = Algebra("select")
    condition = Operand(BOOLS)
    true_value = Operand(like="result")
    false_value = Operand(like="result")
    result = Result(like="true_value")
    format = " {condition}, {true_value}, {false_value}{attrs} : {@types}"

    @classmethod
    def read_types(cls, reader: Reader, draft: Draft) -> None:
        first = reader.type()
        condition, result = (first, reader.type()) if reader.accept(",") else (I1, first)
        draft.types.update(condition=[condition], result=[result])

    def write_types(self, printer: Printer) -> str:
        types = [self.condition.type, self.result.type]
        return printer.types(types[types[0] is I1 :])

    def verify_signature(self) -> None:
        condition, type_ = self.condition.type, self.result.type
        if condition is not I1 and (condition is not bools_like(type_) or MEMREF.accepts(type_)):
            raise Invalid(f"cannot choose the elements of {type_} by a {condition}")

    def _tensor_operands(self) -> list[Value]:
        # One i1 picks a whole tensor, so the two choices may differ in size.
        return [] if self.condition.type is I1 else super()._tensor_operands()

    def _comparison(self) -> CmpIOp | None:
        """The op that gives the condition, if it compares the two values to choose between."""
        test, choices = self.condition.op, self.operands[1:]
        if isinstance(test, CmpIOp) and test.operands in (choices, choices[::-1]):
            return test
        return None

    def fold(self) -> Folded:
        condition, chosen, other = self.operands
        known = constant_scalar(condition)
        if chosen is other or known is not None:
            return [other if known is FALSE else chosen]
        if (constant_scalar(chosen), constant_scalar(other)) == (
            TRUE,
            FALSE,
        ) and chosen.type is condition.type:
            return [condition]
        test = self._comparison()
        if test is not None and test.predicate in ("eq", "ne"):
            return [other if test.predicate == "eq" else chosen]
        if not (INTEGERS.accepts(chosen.type) or FLOATS.accepts(chosen.type)):
            return None
        return fold_elements(self.operands, chosen.type, lambda c, a, b: a if c.value else b)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        is_elementwise = element_of(self.condition.type) is not self.condition.type
        return Formula.of(Extent(self.true_value, dim)) if is_elementwise else None

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if value.type is not INDEX:
            return ()
        choices = [Formula.of(self.true_value), Formula.of(self.false_value)]
        test = self._comparison()
        if test is None or test.predicate[0] != "s":
            return [Fact("one-of", choices)]
        picks_less = (test.predicate[1] == "l") == (test.lhs is self.true_value)
        return [Fact("min" if picks_less else "max", choices)]
