"""Tiles an op together with the elementwise ops before and after it.

    %z = linalg.fill outs(%e)                %r = scf.for %i iter_args(%acc = %y) {
    %p = linalg.matmul ins(%a, %b) outs(%z)    %z = linalg.fill outs(a small tensor.empty)
    %r = linalg.tanh ins(%p) outs(%y)     =>   %p = linalg.matmul ins(%a[%i], %b) outs(%z)
                                               %t = linalg.tanh ins(%p) outs(%acc[%i])
                                               scf.yield (%t inserted into %acc[%i])
                                             }

All these ops must work on tensors and have no effects. Consumers, and the producer of an output's
initial value, are fused only into independent loops, where each tile is visited once and is then
complete. A result that other ops use too is carried out of the loops.

`consumers` chooses the consumers, `rewriting` builds the loops, and `producer_chain` pulls the
producers into them.
"""

from padopt.transforms.tiling.fusion.rewriting import tile_and_fuse
from padopt.transforms.tiling.fusion.rules import Fusion

__all__ = ["Fusion", "tile_and_fuse"]
