"""The scf dialect: structured control flow."""

from typing import TYPE_CHECKING

from padopt.dialects._deferred import Deferred
from padopt.dialects.scf.flow import YieldOp
from padopt.dialects.scf.for_and_if import ForOp, IfOp

_DEFERRED = Deferred(
    __name__,
    parallel="forall forall.in_parallel parallel reduce reduce.return",
    general="condition execute_region index_switch while",
)
load_op, deferred_ops = _DEFERRED.load_op, _DEFERRED.op_names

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
    __getattr__ = _DEFERRED.find_class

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
