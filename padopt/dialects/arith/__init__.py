"""The arith dialect. Ops without a class here are made through `op_class("arith.addi")`."""

from typing import TYPE_CHECKING

from padopt.dialects.arith.constant import ConstantOp
from padopt.ir.registry import REGISTRY

DIALECT = REGISTRY["arith"]
DIALECT.ops.defer(
    __name__,
    comparisons="cmpi cmpf select",
    integers="addi subi muli divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori"
    " shli shrsi shrui minsi maxsi minui maxui",
    floats="negf addf subf mulf divf remf minimumf maximumf minnumf maxnumf",
    casts="extui extsi trunci extf truncf uitofp sitofp fptoui fptosi index_cast index_castui"
    " bitcast scaling_extf scaling_truncf",
    extended="addui_extended mulsi_extended mului_extended",
)

if TYPE_CHECKING:
    from padopt.dialects.arith.casts import CastOp
    from padopt.dialects.arith.comparisons import CmpFOp, CmpIOp, SelectOp
else:
    __getattr__ = DIALECT.find_class

__all__ = ["CastOp", "CmpFOp", "CmpIOp", "ConstantOp", "SelectOp"]
