"""The linalg dialect. Only the ops of a tiled matmul are declared before they are met."""

from typing import TYPE_CHECKING

from padopt.dialects.linalg.generic import GenericOp
from padopt.dialects.linalg.matmul import BatchMatmulOp, BatchReduceMatmulOp, ContractOp, MatmulOp
from padopt.dialects.linalg.named import CopyOp, FillOp, NamedOp
from padopt.dialects.linalg.structured import IndexOp, LinalgOp, YieldOp
from padopt.ir.registry import REGISTRY

DIALECT = REGISTRY["linalg"]
DIALECT.ops.defer(
    __name__,
    dimensions="broadcast transpose",
    payloads="map reduce",
    elementwise="elementwise",
    relayout="pack unpack",
    aggregates="softmax winograd_filter_transform winograd_input_transform"
    " winograd_output_transform",
    table="*",
)

if TYPE_CHECKING:
    from padopt.dialects.linalg.aggregates import SoftmaxOp
    from padopt.dialects.linalg.dimensions import BroadcastOp, TransposeOp
    from padopt.dialects.linalg.elementwise import ElementwiseOp
    from padopt.dialects.linalg.payloads import MapOp, ReduceOp
    from padopt.dialects.linalg.relayout import PackOp, UnPackOp
else:
    __getattr__ = DIALECT.find_class

__all__ = [
    "BatchMatmulOp",
    "BatchReduceMatmulOp",
    "BroadcastOp",
    "ContractOp",
    "CopyOp",
    "ElementwiseOp",
    "FillOp",
    "GenericOp",
    "IndexOp",
    "LinalgOp",
    "MapOp",
    "MatmulOp",
    "NamedOp",
    "PackOp",
    "ReduceOp",
    "SoftmaxOp",
    "TransposeOp",
    "UnPackOp",
    "YieldOp",
]
