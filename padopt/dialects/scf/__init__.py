"""The scf dialect: structured control flow."""

from typing import TYPE_CHECKING

from padopt.dialects.scf.flow import YieldOp
from padopt.dialects.scf.for_and_if import ForOp, IfOp
from padopt.ir.registry import REGISTRY

DIALECT = REGISTRY["scf"]
DIALECT.ops.defer(
    __name__,
    parallel="forall forall.in_parallel parallel reduce reduce.return",
    while_and_switch="condition execute_region index_switch while",
)

if TYPE_CHECKING:
    from padopt.dialects.scf.parallel import (
        ForallOp,
        InParallelOp,
        ParallelOp,
        ReduceOp,
        ReduceReturnOp,
    )
    from padopt.dialects.scf.while_and_switch import (
        ConditionOp,
        ExecuteRegionOp,
        IndexSwitchOp,
        WhileOp,
    )
else:
    __getattr__ = DIALECT.find_class

__all__ = [
    "ConditionOp",
    "ExecuteRegionOp",
    "ForOp",
    "ForallOp",
    "IfOp",
    "InParallelOp",
    "IndexSwitchOp",
    "ParallelOp",
    "ReduceOp",
    "ReduceReturnOp",
    "WhileOp",
    "YieldOp",
]
