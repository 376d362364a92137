"""Packs the operands of a linalg op into tiles, and has the op work on the tiles.

    %r = linalg.matmul ins(%a, %b) outs(%c)                     // 7x9, 9x13 and 7x13

becomes, with tiles of 4, 8 and 2 for its three loops,

    %a_packed = linalg.pack %a padding_value(0.0) inner_tiles = [4, 2]     // 2x5x4x2
    %b_packed = linalg.pack %b padding_value(0.0) inner_tiles = [8, 2]     // 5x2x8x2
    %c_packed = linalg.pack %c padding_value(0.0) inner_tiles = [4, 8]     // 2x2x4x8
    %r_packed = linalg.generic ins(%a_packed, %b_packed) outs(%c_packed)   // six loops
    %r = linalg.unpack %r_packed inner_tiles = [4, 8] into %c

Each tiled loop becomes an outer loop over tiles, and an inner one that comes after all outer loops.
This is legal if a tiled loop indexes at most one dim of each operand, and does so alone; if the
terms of each reduction keep their order or may be reordered; and if the iterations that partial
tiles add are harmless and neutral. As for padding, `padopt.analysis.neutral` finds values for which
that is proven, and where there are none the body is masked.

| Module | Its job |
|---|---|
| `layout` | the order of a packed tensor's dims, and the ops that lead into and out of it |
| `planning`, `building` | the rewrite above |
| `contractions` | the options that pack a contraction, and the name `linalg.mmt4d` |
| `cancelling` | removes the packs that a packed op's operands do not need |
| `reshapes` | moves a pack above an expand or a collapse |
| `folds` | folds pads, slices and transposes into packs and unpacks |
| `transposing` | changes the layout of one operand of a packed op |
| `decomposing` | lowers a pack or an unpack that has one tile |
"""

from padopt.transforms.layout.pack.building import Packed, apply
from padopt.transforms.layout.pack.planning import Options, Plan, plan

__all__ = ["Options", "Packed", "Plan", "apply", "plan"]
