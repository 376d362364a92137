"""Moves a pad out of loops: into a tensor of tiles, or around a loop that accumulates.

    scf.for %j = 0 to %rounds                  %tiles = scf.if 0 < %rounds
      scf.for %k = 0 to %n step 4                scf.for %k = 0 to %n step 4
        %len = affine.min(4, %n - %k)              %len, %part and %box, as before
        %part = extract_slice %v[%k] [%len] =>     insert_slice %box into the tiles, at %k / 4
        %box = tensor.pad %part                scf.for %j, scf.for %k
        use(%box)                                use(extract_slice %tiles[%k / 4])

`plan` takes steps 1 to 4 and changes nothing; `apply` takes step 5 and cannot fail.

1. Find the nest (`nest`). `blocks_around` lists the loop bodies and `scf.if` branches around the
   pad. `is_crossed` decides which loops count: each `LoopLike` op, but a parallel one only with
   `forall=true`. A loop may have several induction variables (`scf.forall`), and each of those
   several lower and upper bounds (`affine.for`).

2. Take the backward slice (`backward_slice`): the pad's *dependencies*, here %len and %part.
   `BackwardSlice.leave` takes one block at a time, from the inside out. A `tensor.dim` is replaced
   by the shape rule of its tensor, so that a tensor that is only measured need not move. The slice
   ends at an op with effects, or at an iter_arg that changes. Each induction variable and each
   branch becomes a *level* with a role:

   - `index`, if the slice uses the induction variable, as it does %k. The bounds join the slice.
   - `unguarded`, if it does not, and the block always runs or the whole slice is harmless.
   - `guard` otherwise, as for %j: %rounds may be 0, and %n may exceed %v. The bounds or the
     condition join the slice.

   `analysis.code_motion` answers "always runs", "may abort" and "speculatable", for loop-invariant
   code motion too. Among the levels of one `scf.forall` the indexing ones come last, so that no
   guard stands between them.

3. Choose how far to go (`planning`). The candidates are the nests that end at each loop, the
   deepest first. Under `auto` the outermost loop must reuse the tile, unless the pad can leave all
   loops and its data are constants (`constants`). The first candidate that passes step 4 and fits
   the budget wins, and the reason that the last one failed becomes the plan's `obstacle`.

4. Find the guards and the shape (`runtime_guards`, `tiles_shape`). If an op in the nest may abort
   before a tile is made, each dependency that is not proven harmless gets a *run-time guard* on its
   own preconditions. Each size of the tensor of tiles must be known before the first indexing loop,
   so one that depends on such a loop is replaced by an upper bound. A range with several bounds is
   no longer than any upper bound less any lower one. If the tensor is allocated where the program
   might make no tile, a constant or an existing tensor must bound each size.

5. Rewrite (`copy_nest`, `slice_cloner`, `rewriting`). `CopyNest` goes through the levels from the
   outside in. It builds an `scf.if` for a guard and a loop for an indexing level, and has
   `SliceCloner` clone that level's part of the slice. Where the loop does not run, a guard yields a
   *placeholder* that nothing reads. The pad becomes a slice of the tensor of tiles, and what only
   the pad needed is erased.

Sharing (`sharing`). `SharedTiles` gives each new copy nest a value number, which covers its ops and
the index math that it takes from above. If an earlier nest has that number and dominates the loops,
the pad reads that one, and the new nest is erased as dead. `carrier_of` finds a *rider*: a pad that
is only padded again, by a pad with the same indexing loops, whose backward slice takes it along. If
the rider is still in use afterwards, it is hoisted on its own.

Accumulators. If the slice ends at an iter_arg of the innermost loop, the loops may carry the padded
tile instead.

| Module | Its question or job |
|---|---|
| `accumulators` | Does the new tile come back along the chain, to the place that it came from? |
| `padding_escape` | Can the padding, which is no longer renewed, affect a result? |
| `padded_start` | Does the initial value exist in padded form, so that no pad is needed? |
| `iter_arg_promotion` | Retypes the iter_args, and unpads and inserts the tile after the loops. |
"""

from padopt.transforms.hoisting.pads.planning import Options, Plan, plan
from padopt.transforms.hoisting.pads.rewriting import apply

__all__ = ["Options", "Plan", "apply", "plan"]
