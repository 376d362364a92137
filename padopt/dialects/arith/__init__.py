"""The arith dialect. Ops without a class here are made through `op_class("arith.addi")`."""

from typing import TYPE_CHECKING

from padopt.dialects._on_demand import OnDemand
from padopt.dialects.arith.constant import ConstantOp

_REST = OnDemand(
    __name__,
    integers="addi subi muli divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori"
    " shli shrsi shrui minsi maxsi minui maxui",
    floats="negf addf subf mulf divf remf minimumf maximumf minnumf maxnumf",
    comparisons="cmpi cmpf select CmpIOp CmpFOp SelectOp",
    casts="extui extsi trunci extf truncf uitofp sitofp fptoui fptosi index_cast index_castui"
    " bitcast scaling_extf scaling_truncf CastOp",
    extended="addui_extended mulsi_extended mului_extended",
)
load_op, deferred_ops = _REST.load_op, _REST.deferred_ops

if TYPE_CHECKING:
    from padopt.dialects.arith.casts import CastOp
    from padopt.dialects.arith.comparisons import CmpFOp, CmpIOp, SelectOp
else:
    __getattr__ = _REST.find_class

__all__ = ["CastOp", "CmpFOp", "CmpIOp", "ConstantOp", "SelectOp"]
