"""Chooses the tile sizes and the loop order of a contraction or a convolution, for `--tile=auto`.

The model is analytical. A *register tile* of the result stays in vector registers for a whole
reduction. Around it, a *cache block* of the operand that is loaded as vectors stays in L2, while
each row of tiles reads it:

    for kb, nb:            the cache blocks; the right operand's block is packed here
      for m, n:            the register tiles
        for k:             rows x width multiply-adds for each step

docs/passes/tile-auto.md has the reasoning.
"""

from padopt.transforms.tiling.sizes.choice import Choice, choose
from padopt.transforms.tiling.sizes.panels import choose_panels
from padopt.transforms.tiling.sizes.storing_pads import NewTiles
from padopt.transforms.tiling.sizes.targets import TARGETS, Target, native_target
from padopt.transforms.tiling.sizes.vector_tiles import choose_vector_tiles

__all__ = [
    "TARGETS",
    "Choice",
    "NewTiles",
    "Target",
    "choose",
    "choose_panels",
    "choose_vector_tiles",
    "native_target",
]
