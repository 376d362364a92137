"""The tensor dialect."""

from typing import TYPE_CHECKING

from padopt.dialects.tensor.basics import CastOp, DimOp, EmptyOp
from padopt.dialects.tensor.padding import GenerateOp, PadOp, YieldOp
from padopt.dialects.tensor.slices import ExtractSliceOp, InsertSliceOp, ParallelInsertSliceOp
from padopt.ir.registry import REGISTRY

DIALECT = REGISTRY["tensor"]
DIALECT.ops.defer(
    __name__,
    elements="bitcast extract from_elements insert splat",
    reshapes="collapse_shape concat expand_shape rank reshape",
    gathering="gather scatter",
)

if TYPE_CHECKING:
    from padopt.dialects.tensor.elements import (
        BitcastOp,
        ExtractOp,
        FromElementsOp,
        InsertOp,
        SplatOp,
    )
    from padopt.dialects.tensor.gathering import GatherOp, ScatterOp
    from padopt.dialects.tensor.reshapes import (
        CollapseShapeOp,
        ConcatOp,
        ExpandShapeOp,
        RankOp,
        ReshapeOp,
    )
else:
    __getattr__ = DIALECT.find_class

__all__ = [
    "BitcastOp",
    "CastOp",
    "CollapseShapeOp",
    "ConcatOp",
    "DimOp",
    "EmptyOp",
    "ExpandShapeOp",
    "ExtractOp",
    "ExtractSliceOp",
    "FromElementsOp",
    "GatherOp",
    "GenerateOp",
    "InsertOp",
    "InsertSliceOp",
    "PadOp",
    "ParallelInsertSliceOp",
    "RankOp",
    "ReshapeOp",
    "ScatterOp",
    "SplatOp",
    "YieldOp",
]
