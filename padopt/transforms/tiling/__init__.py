"""Tiles an op into a nest of loops around the same op on slices.

    %r = linalg.exp ins(%x) outs(%y)

becomes, with a tile size of 8,

    %r = scf.for %i = 0 to %n step 8 iter_args(%acc = %y) {
      %size = affine.min (%n - %i, 8)
      %x_tile = tensor.extract_slice %x[%i] [%size] [1]
      %y_tile = tensor.extract_slice %acc[%i] [%size] [1]
      %r_tile = linalg.exp ins(%x_tile) outs(%y_tile)
      %next = tensor.insert_slice %r_tile into %acc[%i] [%size] [1]
      scf.yield %next
    }

This is legal if every tile reads a box of each operand, and if iterations that depend on each other
keep their order or belong to a reduction that may be reordered. The op's `TilingModel` judges both.

`plan` and `apply` do the whole rewrite. `build_loops`, `build_tile` and `LoopNest.yield_tiles` are
its steps, for rewrites that put more into the loops.
"""

from padopt.transforms.tiling.engine import Options, Plan, Tiled, apply, build_loops, plan
from padopt.transforms.tiling.loop_nest import LoopNest, build_for_nest, build_forall_nest
from padopt.transforms.tiling.model import TilingModel, model_of
from padopt.transforms.tiling.pad import PadModel
from padopt.transforms.tiling.relayout import PackModel, UnPackModel
from padopt.transforms.tiling.softmax import SoftmaxModel
from padopt.transforms.tiling.structured import StructuredModel
from padopt.transforms.tiling.tile import Tile, build_tile, insert_results, tile_at

__all__ = [
    "LoopNest",
    "Options",
    "PackModel",
    "PadModel",
    "Plan",
    "SoftmaxModel",
    "StructuredModel",
    "Tile",
    "Tiled",
    "TilingModel",
    "UnPackModel",
    "apply",
    "build_for_nest",
    "build_forall_nest",
    "build_loops",
    "build_tile",
    "insert_results",
    "model_of",
    "plan",
    "tile_at",
]
