"""The affine dialect. `scopes` tells which values are valid dims and symbols."""

from typing import TYPE_CHECKING

from padopt.dialects.affine.maps import OPERAND_RULES, ApplyOp, MapOp, MaxOp, MinOp
from padopt.ir.registry import REGISTRY

DIALECT = REGISTRY["affine"]
DIALECT.ops.defer(
    __name__,
    control="for if yield",
    parallel="parallel",
    memory="load store vector_load vector_store prefetch",
    dma="dma_start dma_wait",
    indices="delinearize_index linearize_index",
)

if TYPE_CHECKING:
    from padopt.dialects.affine.control import ForOp, IfOp, YieldOp
    from padopt.dialects.affine.indices import DelinearizeIndexOp, LinearizeIndexOp
    from padopt.dialects.affine.memory import LoadOp, StoreOp
    from padopt.dialects.affine.parallel import ParallelOp
else:
    __getattr__ = DIALECT.find_class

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
