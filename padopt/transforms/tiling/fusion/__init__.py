"""Computes an op's producers and elementwise consumers on its tiles, inside its loops.

    %z = linalg.fill outs(%e)                %r = scf.for %i iter_args(%acc = %y) {
    %p = linalg.matmul ins(%a, %b) outs(%z)    %z = linalg.fill outs(a small tensor.empty)
    %r = linalg.tanh ins(%p) outs(%y)     =>   %p = linalg.matmul ins(%a[%i], %b) outs(%z)
                                               %t = linalg.tanh ins(%p) outs(%acc[%i])
                                               scf.yield (%t inserted into %acc[%i])
                                             }

All these ops must work on tensors and have no effects. Consumers, and the producer of an output's
initial value, are fused only into independent loops, where each tile is visited once and is then
complete. A result that other ops use too is carried out of the loops.

| Module | Its job |
|---|---|
| `driver` | tiles and fuses, for `--tile` and for `structured.fuse` |
| `consumers`, `tiled_dims` | choose the consumers, and follow a tile down through reshapes |
| `producer_chain`, `bubbling` | pull in the producers, and move a slice up through reshapes |
| `containing`, `partition` | fuse into a loop that exists already, whose tiles need a proof |

Every producer is fused by `plan` and `apply` of `tiling.producers`.
"""

from padopt.transforms.tiling.fusion.driver import tile_and_fuse
from padopt.transforms.tiling.fusion.rules import Fusion

__all__ = ["Fusion", "tile_and_fuse"]
