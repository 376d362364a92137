"""The scf dialect: structured control flow."""

from typing import TYPE_CHECKING

from padopt.dialects.scf.flow import YieldOp
from padopt.dialects.scf.for_and_if import ForOp, IfOp
from padopt.ir.registry import REGISTRY

DIALECT = REGISTRY["scf"]
DIALECT.ops.defer(
    __name__,
    parallel="forall forall.in_parallel parallel reduce reduce.return",
    general="condition execute_region index_switch while",
)

if TYPE_CHECKING:
    from padopt.dialects.scf.general import ConditionOp, ExecuteRegionOp, IndexSwitchOp, WhileOp
    from padopt.dialects.scf.parallel import (
        ForallOp,
        InParallelOp,
        ParallelOp,
        ReduceOp,
        ReduceReturnOp,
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
