"""Whether an op may run earlier than the program runs it, or where it does not run it at all.

An op without effects may move above a loop if either of these holds:

- The program would have run it anyway: the loop always runs (`trips`), and nothing before the op
  may abort (`aborts`).
- It is speculatable (`speculation`, `poison`).

Otherwise it needs a guard, which `transforms.utils.control_flow` builds from the loop's dims.
No op may cross a write to a buffer that one of its tensors stands for (`buffer_reads`).
"""

from padopt.analysis.code_motion.aborts import MayAbort
from padopt.analysis.code_motion.poison import may_be_poison
from padopt.analysis.code_motion.speculation import (
    LARGEST_HARMLESS_SIZE,
    has_bounded_results,
    is_bounded,
    is_speculatable,
    is_steered_by_poison,
)
from padopt.analysis.code_motion.trips import LoopDim, always_runs, constant_trips, dims_of

__all__ = [
    "LARGEST_HARMLESS_SIZE",
    "LoopDim",
    "MayAbort",
    "always_runs",
    "constant_trips",
    "dims_of",
    "has_bounded_results",
    "is_bounded",
    "is_speculatable",
    "is_steered_by_poison",
    "may_be_poison",
]
