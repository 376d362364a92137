"""The affine dialect. `scopes` tells which values are valid dims and symbols."""

from typing import TYPE_CHECKING

from padopt.dialects._on_demand import OnDemand
from padopt.dialects.affine.maps import ApplyOp, MapOp, MaxOp, MinOp

_REST = OnDemand(
    __name__,
    control="for if yield ForOp IfOp YieldOp",
    parallel="parallel ParallelOp",
    memory="load store vector_load vector_store prefetch dma_start dma_wait LoadOp StoreOp",
    indices="delinearize_index linearize_index DelinearizeIndexOp LinearizeIndexOp",
)
load_op, deferred_ops = _REST.load_op, _REST.deferred_ops

if TYPE_CHECKING:
    from padopt.dialects.affine.control import ForOp, IfOp, YieldOp
    from padopt.dialects.affine.indices import DelinearizeIndexOp, LinearizeIndexOp
    from padopt.dialects.affine.memory import LoadOp, StoreOp
    from padopt.dialects.affine.parallel import ParallelOp
else:
    __getattr__ = _REST.find_class

__all__ = [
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
