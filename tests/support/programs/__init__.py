"""Seeded generators of valid programs, each with inputs on which it is defined.

A program has its `.text` (one function, @main), the `.types` of its arguments, those `.inputs`, and
its number of `.loops`.

| Generator | Program |
|---|---|
| `linalg_op` | one op: `matmul`, `batch`, `conv`, `pooling`, `quantized` or `generic` |
| `network` | dense, convolution, softmax, attention, reshape, gather, loop and other layers |
| `tiled_nest` | loops that pad tiles; run-time, empty, two-level and triangular ranges |
| `layers.network`, `layers.padded_layers` | matmuls and elementwise ops, without or with pads |
| `tensor_chain` | pads, slices, casts, reshapes, concats, packs, unpacks and dims |
"""

from tests.support.programs.chains import tensor_chain
from tests.support.programs.nests import tiled_nest
from tests.support.programs.networks import LAYERS, network
from tests.support.programs.structured import LINALG_KINDS, linalg_op
from tests.support.programs.writer import Program

__all__ = [
    "LAYERS",
    "LINALG_KINDS",
    "Program",
    "linalg_op",
    "network",
    "tensor_chain",
    "tiled_nest",
]
