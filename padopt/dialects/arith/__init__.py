"""The arith dialect. Ops without a class here are made through `op_class("arith.addi")`."""

from typing import TYPE_CHECKING

from padopt.dialects._deferred import Deferred
from padopt.dialects._rows import load_row
from padopt.dialects.arith.constant import ConstantOp

_REST = Deferred(
    __name__,
    comparisons="cmpi cmpf select",
    integers="addi subi muli divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori"
    " shli shrsi shrui minsi maxsi minui maxui",
    floats="negf addf subf mulf divf remf minimumf maximumf minnumf maxnumf",
    casts="extui extsi trunci extf truncf uitofp sitofp fptoui fptosi index_cast index_castui"
    " bitcast scaling_extf scaling_truncf",
    extended="addui_extended mulsi_extended mului_extended",
)
deferred_ops = _REST.op_names


def load_op(name: str) -> None:
    _REST.load_op(name)
    load_row(name)


if TYPE_CHECKING:
    from padopt.dialects.arith.casts import CastOp
    from padopt.dialects.arith.comparisons import CmpFOp, CmpIOp, SelectOp
else:
    __getattr__ = _REST.find_class

__all__ = ["CastOp", "CmpFOp", "CmpIOp", "ConstantOp", "SelectOp"]
