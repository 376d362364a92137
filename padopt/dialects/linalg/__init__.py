"""The linalg dialect. Only the ops of a tiled matmul are declared before they are met."""

from importlib import import_module
from typing import TYPE_CHECKING

from padopt.dialects.linalg.generic import GenericOp
from padopt.dialects.linalg.matmul import BatchMatmulOp, BatchReduceMatmulOp, ContractOp, MatmulOp
from padopt.dialects.linalg.named import CopyOp, FillOp, NamedOp
from padopt.dialects.linalg.structured import IndexOp, LinalgOp, YieldOp

_MODULE_OF_OP = {
    "broadcast": "dimensions",
    "transpose": "dimensions",
    "map": "payloads",
    "reduce": "payloads",
    "elementwise": "elementwise",
    "pack": "relayout",
    "unpack": "relayout",
    "softmax": "aggregates",
    "winograd_filter_transform": "aggregates",
    "winograd_input_transform": "aggregates",
    "winograd_output_transform": "aggregates",
}


def load_op(name: str) -> None:
    short = name.removeprefix("linalg.")
    if short in _MODULE_OF_OP:
        import_module(f"{__name__}.{_MODULE_OF_OP[short]}")
    else:
        import_module(f"{__name__}.table").declare(short)


def deferred_ops() -> list[str]:
    return [f"linalg.{n}" for n in (*_MODULE_OF_OP, *import_module(f"{__name__}.table").NAMES)]


if TYPE_CHECKING:
    from padopt.dialects.linalg.aggregates import SoftmaxOp
    from padopt.dialects.linalg.dimensions import BroadcastOp, TransposeOp
    from padopt.dialects.linalg.elementwise import ElementwiseOp
    from padopt.dialects.linalg.payloads import MapOp, ReduceOp
    from padopt.dialects.linalg.relayout import PackOp, UnPackOp
else:

    def __getattr__(name):
        module = _MODULE_OF_OP.get(name.removesuffix("Op").lower()) if name in __all__ else None
        if module is None:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{module}"), name)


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
