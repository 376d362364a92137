"""The affine dialect. `scopes` tells which values are valid dims and symbols."""

from typing import TYPE_CHECKING

from padopt.dialects._deferred import Deferred
from padopt.dialects.affine.maps import OPERAND_RULES, ApplyOp, MapOp, MaxOp, MinOp

_REST = Deferred(
    __name__,
    control="for if yield",
    parallel="parallel",
    memory="load store vector_load vector_store prefetch",
    dma="dma_start dma_wait",
    indices="delinearize_index linearize_index",
)
load_op, deferred_ops = _REST.load_op, _REST.op_names

if TYPE_CHECKING:
    from padopt.dialects.affine.control import ForOp, IfOp, YieldOp
    from padopt.dialects.affine.indices import DelinearizeIndexOp, LinearizeIndexOp
    from padopt.dialects.affine.memory import LoadOp, StoreOp
    from padopt.dialects.affine.parallel import ParallelOp
else:
    __getattr__ = _REST.find_class

__all__ = [
    "OPERAND_RULES",
    "ApplyOp",
    "DelinearizeIndexOp",
    "ForOp",
    "IfOp",
    "LinearizeIndexOp",
    "LoadOp",
    "MapOp",
    "MaxOp",
    "MinOp",
    "ParallelOp",
    "StoreOp",
    "YieldOp",
]
