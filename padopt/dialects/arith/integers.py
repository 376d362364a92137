"""Arithmetic on two integers."""

from collections.abc import Sequence

from padopt.dialects.common.elementwise import INTEGERS, OVERFLOW
from padopt.dialects.common.integers import COMMUTATIVE, DIVISIONS, SHIFTS, IntegerOperator
from padopt.ir import INDEX, Operand, Result, integer_of
from padopt.ir import properties as prop
from padopt.ir.operation import add_row


class _Plain(IntegerOperator):
    lhs = Operand(INTEGERS, like="result")
    rhs = Operand(INTEGERS, like="result")
    result = Result(INTEGERS, like="lhs")
    format = " {lhs}, {rhs}{attrs} : {type(result)}"


class _MayOverflow(_Plain):
    overflow_flags = OVERFLOW.stored_as("overflowFlags").default("none")
    format = " {lhs}, {rhs}{overflow_flags? overflow{overflow_flags}}{attrs} : {type(result)}"


class _MayBeExact(_Plain):
    is_exact = prop.flag().stored_as("isExact")
    format = " {lhs}, {rhs}{is_exact? exact}{attrs} : {type(result)}"


def _name_scalable_size(op: _Plain) -> Sequence[str]:
    for factor, scale in (op.operands, op.operands[::-1]):
        if scale.op is not None and scale.op.name == "vector.vscale" and scale.type is INDEX:
            count = integer_of(factor)
            return () if count is None else (f"c{count}_vscale",)
    return ()


_ROWS: dict[str, type[_Plain]] = {
    **dict.fromkeys((*COMMUTATIVE, *DIVISIONS, *SHIFTS), _Plain),
    **dict.fromkeys(("addi", "subi", "muli", "shli"), _MayOverflow),
    **dict.fromkeys(("divsi", "divui", "shrsi", "shrui"), _MayBeExact),
}


for kind in _ROWS:
    naming = {"result_hints": _name_scalable_size} if kind == "muli" else {}
    add_row(_ROWS[kind], f"arith.{kind}", **IntegerOperator.row(kind), **naming)
