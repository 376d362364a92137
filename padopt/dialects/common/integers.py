"""Integer operators by their names in arith, which the index dialect shares."""

import operator
from collections.abc import Callable, Sequence
from typing import ClassVar, Literal

from padopt.dialects.common.elementwise import (
    ElementwiseOp,
    constant_scalar,
    fold_elements,
    fold_to_integer,
    operands_of,
)
from padopt.ir import I1, INDEX, Fact, Folded, Formula, IntegerAttr, Value
from padopt.ir.algebra import Algebra, Special

PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
SHIFTS = ("shli", "shrsi", "shrui")

_ZERO, _ONE, _ALL_ONES = Special.ZERO, Special.ONE, Special.ALL_ONES
_ALGEBRA = {
    "addi": Algebra("add", _ZERO, is_combiner=True),
    "subi": Algebra("subtract", _ZERO, accumulates=("arith.addi", 0), cancels_itself=True),
    "muli": Algebra("multiply", _ONE, absorbing=_ZERO, is_combiner=True),
    "andi": Algebra(neutral=_ALL_ONES, absorbing=_ZERO, is_combiner=True),
    "ori": Algebra(neutral=_ZERO, absorbing=_ALL_ONES, is_combiner=True),
    "xori": Algebra(neutral=_ZERO, is_combiner=True, cancels_itself=True),
    "minsi": Algebra(neutral=Special.HIGHEST, absorbing=Special.LOWEST, is_combiner=True),
    "maxsi": Algebra(neutral=Special.LOWEST, absorbing=Special.HIGHEST, is_combiner=True),
    "minui": Algebra(neutral=_ALL_ONES, absorbing=_ZERO, is_combiner=True),
    "maxui": Algebra(neutral=_ZERO, absorbing=_ALL_ONES, is_combiner=True),
    "divsi": Algebra("divide", _ONE, integer_division="signed"),
    "divui": Algebra("divide", _ONE, integer_division="unsigned"),
    "ceildivsi": Algebra(neutral=_ONE, integer_division="signed"),
    "ceildivui": Algebra(neutral=_ONE, integer_division="unsigned"),
    "floordivsi": Algebra(neutral=_ONE, integer_division="signed"),
    "remsi": Algebra(integer_division="signed"),
    "remui": Algebra(integer_division="unsigned"),
    **dict.fromkeys(SHIFTS, Algebra(neutral=_ZERO, may_poison=True)),
}
COMMUTATIVE = tuple(kind for kind, algebra in _ALGEBRA.items() if algebra.is_combiner)
DIVISIONS = tuple(kind for kind, algebra in _ALGEBRA.items() if algebra.integer_division)


def _truncated(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


# Keyed without the "i", "si" or "ui" that says how operands are read.
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "min": min,
    "max": max,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "div": _truncated,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "rem": lambda a, b: a - b * _truncated(a, b),
}


def _stem(kind: str) -> str:
    return kind[:-2] if kind.endswith(("si", "ui")) else kind[:-1]


def compute(kind: str, lhs: IntegerAttr, rhs: IntegerAttr) -> IntegerAttr | None:
    """The result of the operator on two constants, or None if it is undefined or poison."""
    a, b = (lhs.unsigned, rhs.unsigned) if kind.endswith("ui") else (lhs.signed, rhs.signed)
    if kind in DIVISIONS and (b == 0 or (b == -1 and Special.LOWEST.matches(lhs))):
        return None
    if kind in SHIFTS and rhs.unsigned >= lhs.type.width:
        return None
    return IntegerAttr(_ARITHMETIC[_stem(kind)](a, b), lhs.type)


def compare(predicate: str, lhs: IntegerAttr, rhs: IntegerAttr) -> IntegerAttr:
    a, b = (lhs.unsigned, rhs.unsigned) if predicate[0] == "u" else (lhs.signed, rhs.signed)
    return IntegerAttr(getattr(operator, predicate[-2:])(a, b), I1)


def holds_for_equals(predicate: str) -> bool:
    return predicate[-2:] in ("eq", "le", "ge")


def _fact(
    relation: Literal["equal", "at-least", "at-most", "min", "max"],
    formulas: Sequence[Formula],
    *given: Formula,
) -> list[Fact]:
    """A fact that holds under conditions. Those that are constants are decided at once."""
    if any((condition.constant or 0) < 0 for condition in given):
        return []
    return [Fact(relation, formulas, [each for each in given if each.constant is None])]


def _division_facts(kind: str, a: Formula, b: Formula) -> list[Fact]:
    largest = b - 1
    given = (largest,) if kind in ("floordivsi", "ceildivsi") else (largest, a)
    if kind == "divsi":
        return [
            *_fact("equal", [a // b], *given),
            *_fact("at-least", [a // b], largest),
            *_fact("at-most", [a.ceildiv(b)], largest),
        ]
    if not kind.startswith("rem"):
        return _fact("equal", [a.ceildiv(b) if kind.startswith("ceil") else a // b], *given)
    least = Formula.of(0) if kind == "remui" else -largest
    return [
        *_fact("equal", [a % b], *given),
        *_fact("at-least", [least], largest),
        *_fact("at-most", [largest], largest),
    ]


def _index_facts(kind: str, a: Formula, b: Formula) -> list[Fact]:
    if kind in ("addi", "subi", "muli"):
        return [Fact("equal", [a + b if kind == "addi" else a - b if kind == "subi" else a * b])]
    if kind in DIVISIONS:
        return _division_facts(kind, a, b)
    if kind in SHIFTS and b.constant is not None and 0 <= b.constant < 63:
        scaling = {"shli": "muli", "shrsi": "floordivsi", "shrui": "divui"}[kind]
        return _index_facts(scaling, a, Formula.of(1 << b.constant))
    facts = []
    if kind.startswith(("min", "max")):
        given = (a, b) if kind.endswith("ui") else ()
        facts += _fact("min" if kind.startswith("min") else "max", [a, b], *given)
    if kind in ("minui", "andi"):
        for limit in (a, b):
            facts += _fact("at-least", [Formula.of(0)], limit) + _fact("at-most", [limit], limit)
    return facts


class IntegerOperator(ElementwiseOp):
    """The rules of an op with two integer operands."""

    kind: ClassVar[str]

    @staticmethod
    def row(kind: str) -> dict[str, object]:
        """The class attributes of the op that does what `arith.<kind>` does."""
        return {
            "kind": kind,
            "algebra": _ALGEBRA[kind],
            "is_commutative": kind in COMMUTATIVE,
            "is_total": kind not in DIVISIONS,
        }

    def compute(self, lhs: IntegerAttr, rhs: IntegerAttr) -> IntegerAttr | None:
        return compute(self.kind, lhs, rhs)

    def fold(self) -> Folded:
        lhs, rhs = self.operands
        return (
            fold_elements(self.operands, lhs.type, self.compute)
            or self._fold_identity(lhs, rhs)
            or (self._fold_identity(rhs, lhs) if self.is_commutative else None)
        )

    def _fold_identity(self, lhs: Value, rhs: Value) -> Folded:
        kind, known = self.kind, constant_scalar(rhs)
        if isinstance(known, IntegerAttr):
            neutral, absorbing = self.algebra.neutral, self.algebra.absorbing
            if neutral and neutral.matches(known):
                return [lhs]
            if absorbing and absorbing.matches(known):
                return [rhs]
            if kind.startswith("rem") and known.unsigned == 1:
                return fold_to_integer(0, lhs.type)
        if lhs is rhs and self.algebra.cancels_itself:
            return fold_to_integer(0, lhs.type)
        if lhs is rhs and _stem(kind) in ("and", "or", "min", "max"):
            return [lhs]
        return self._fold_through_producer(lhs, rhs)

    def _fold_through_producer(self, lhs: Value, rhs: Value) -> Folded:
        kind = self.kind
        if kind == "addi":
            terms = operands_of(lhs, "arith.subi")
            return [terms[0]] if terms and terms[1] is rhs else None
        if kind == "subi" and (terms := operands_of(rhs, "arith.subi")) and terms[0] is lhs:
            return [terms[1]]
        if kind in ("subi", "xori"):
            return _other(operands_of(lhs, "arith.addi" if kind == "subi" else self.name), rhs)
        if kind in ("divsi", "divui") and (factors := operands_of(lhs, "arith.muli")):
            never_wraps = f"n{kind[-2]}w" in lhs.owner.poison_flags()
            return _other(factors, rhs) if never_wraps else None
        if kind in ("andi", "ori"):
            if rhs in operands_of(lhs, self.name):
                return [lhs]
            flipped = operands_of(lhs, "arith.xori")
            mask = constant_scalar(flipped[1]) if flipped and flipped[0] is rhs else None
            if isinstance(mask, IntegerAttr) and mask.signed == -1:
                return fold_to_integer(-(kind == "ori"), lhs.type)
        return None

    def element_conditions(self) -> Sequence[Formula] | None:
        if self.is_total:
            return ()
        divisor = self.operands[1]
        known = constant_scalar(divisor)
        if isinstance(known, IntegerAttr):
            may_overflow = known.signed == -1 and self.kind.endswith("si")
            return None if known.value == 0 or may_overflow else ()
        return [Formula.of(divisor) - 1] if divisor.type is INDEX else None

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if value.type is not INDEX:
            return ()
        return _index_facts(self.kind, *map(Formula.of, self.operands))


def _other(pair: Sequence[Value], one: Value) -> Folded:
    return [pair[pair[0] is one]] if one in pair else None
