"""Chooses the tile sizes and the loop order of a contraction or a convolution, for `--tile=auto`.

The model is analytical. A *register tile* of the result stays in vector registers for a whole
reduction. Around it, a *cache block* of the operand that is loaded as vectors stays in L2, while
each row of tiles reads it:

    for kb, nb:            the cache blocks; the right operand's block is packed here
      for m, n:            the register tiles
        for k:             rows x width multiply-adds for each step

Vectors lie along whichever of the roles m and n comes later in the result. That loop is the
*columns*, and the other the *rows*. One operand is *loaded* as vectors; the other is broadcast.

- A tile is a power of two wide, and at most two vectors. Its sums take at most 3/4 of the
  registers, since the operands need the rest. Among such tiles, the one with the fewest cycles for
  each real element wins. Padding counts as work, so 45 rows get tiles of 5 rather than 6.
- Its k is 4, or 1 if that would add more than 1/8 of padding. Batches and outer reductions are
  tiled by 1 and a window of up to 7 stays whole, so every tile has a static bound.
- Each block costs a pass over the other operand, so there is one only if the loaded operand is
  reused and does not fit in half of L2. The rows that one tile reads of a block fill at most half
  of L1, and the block has room for four tiles side by side. Blocks are as even as the tile allows.
- With fusion or threads k has no blocks, and then a dynamic k means no block at all. The
  `scf.forall` goes over the blocks, with the rows cut too if there would be fewer than 16.
- If at most 16 rows of tiles read the loaded operand, waiting for a block is much of the work.
  Where L3 is slow, as on Intel's servers, a block is then one tile wide, which spreads the wait; if
  the result fits in half of L2, its k is cut until it fills a third of L1. Where L3 is fast,
  constant weights get blocks of up to 8 times L2, and are one stream that the processor prefetches.

| Module | Its job |
|---|---|
| `targets`, `model`, `choice` | the processor, the costs, and the choice above |
| `panels`, `dots`, `windows`, `vector_tiles` | the choices for a network's ops, with `all=true` |
| `storing_pads`, `odd_widths`, `packed_filters` | lay out the operands of the new tiles |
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
