"""Decides how many loops a pad leaves, and how. Nothing here changes the IR."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.code_motion import MayAbort
from padopt.dialects.tensor import PadOp
from padopt.ir import AnyLoop, Block, LoopLike, Value
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.pads.backward_slice import BackwardSlice
from padopt.transforms.hoisting.pads.constants import is_made_of_constants
from padopt.transforms.hoisting.pads.nest import (
    Level,
    blocks_around,
    describe_loop,
    indexing_dims,
    is_crossed,
)
from padopt.transforms.hoisting.pads.runtime_guards import (
    RuntimeGuards,
    abort_before_a_tile,
    find_runtime_guards,
)
from padopt.transforms.hoisting.pads.tiles_shape import TilesShape, find_tiles_shape
from padopt.transforms.utils.pads import negative_amount

if TYPE_CHECKING:
    from padopt.transforms.hoisting.pads.accumulators import Accumulator

AUTO_MAX_BYTES = 256 << 20


class Options(NamedTuple):
    loops: int | Literal["auto"] = "auto"
    transpose: tuple[int, ...] = ()
    outputs: bool = False
    max_bytes: int | None = None
    may_drop_pad: bool = False
    """Whether to drop the pad of an accumulator whose initial value exists in padded form."""
    forall: bool = False
    """Whether the pad may leave parallel loops too."""


class NothingToHoist(Declined):
    """A decline that `--strict` accepts: no rewrite could make the pad run less often."""


class Plan(NamedTuple):
    pad: PadOp
    levels: list[Level]
    """The levels that the pad leaves, outermost first. The first belongs to a loop."""
    guards: RuntimeGuards
    transpose: tuple[int, ...] = ()
    tiles_shape: TilesShape | None = None
    """None if there is no indexing loop, so that there is only one tile."""
    accumulator: "Accumulator | None" = None
    obstacle: Declined | None = None
    """Why the pad goes no further, if the options would have let it."""

    @property
    def loops(self) -> list[Level]:
        return [level for level in self.levels if level.dim is not None]

    @property
    def is_parallel(self) -> bool:
        """Whether the pad leaves a parallel loop, so that its copy nest should be parallel."""
        return any(level.is_parallel for level in self.levels)

    @property
    def is_guarded(self) -> bool:
        if self.accumulator is not None and self.accumulator.start is not None:
            return False
        return bool(self.guards) or any(level.role == "guard" for level in self.levels)


def plan(pad: PadOp, options: Options, analyses: Analyses) -> Plan | Declined:
    """The plan that leaves the most loops that the options allow, or why the pad stays."""
    blocks = _blocks_to_leave(pad, options)
    if not blocks:
        return _no_loop(pad, options)
    if refusal := negative_amount(pad) or _unfit_transpose(pad, options.transpose):
        return refusal
    bounds, aborts = analyses.get(Bounds), analyses.get(MayAbort)
    backward_slice = BackwardSlice(pad, bounds)
    levels: list[Level] = []
    obstacle = None
    for block in blocks:
        if isinstance(outer := backward_slice.leave(block), Declined):
            obstacle = outer
            break
        levels = outer + levels
    if obstacle and obstacle.code == "loop-carried" and not any(level.dim for level in levels):
        # Accumulators need the linalg dialect, which other pads should not have to load.
        from padopt.transforms.hoisting.pads.accumulators import is_tiled_output

        iter_arg = obstacle.culprit
        assert isinstance(iter_arg, Value)
        found: Plan | Declined = obstacle
        if options.outputs and not levels:
            found = _plan_accumulator(pad, blocks, options, analyses) or obstacle._replace(hint="")
        if isinstance(found, Declined) and is_tiled_output(iter_arg, bounds):
            return _as_output_tile(found, iter_arg)
        return found
    for nest in _candidates(levels):
        is_wanted = options.loops != "auto" or _outermost_reuses(nest)
        # Outside all loops, the tiles of a constant can be made at compile time.
        if not is_wanted and not (nest[0].block is blocks[-1] and is_made_of_constants(pad.source)):
            continue
        guards = find_runtime_guards(pad, nest, bounds, aborts)
        if isinstance(guards, Declined):
            obstacle = guards if is_wanted else obstacle
            continue
        shape = _shape_within_budget(pad, nest, options, bounds, aborts)
        if isinstance(shape, Declined):
            obstacle = shape if is_wanted else obstacle
        elif is_wanted or shape is None or shape.static_bytes is not None:
            return Plan(pad, nest, guards, options.transpose, shape, None, obstacle)
    return obstacle or Declined(
        "no-reuse",
        "each iteration of the loops pads another tile, so storing the tiles would only add a copy",
        hint="give a number of loops to hoist it anyway",
    )


def _plan_accumulator(
    pad: PadOp, blocks: list[Block], options: Options, analyses: Analyses
) -> Plan | Declined | None:
    from padopt.transforms.hoisting.pads.accumulators import find_accumulator
    from padopt.transforms.hoisting.pads.padded_start import find_padded_start

    bounds = analyses.get(Bounds)
    found = find_accumulator(pad, blocks, analyses)
    if found is None or isinstance(found, Declined):
        return found
    if options.may_drop_pad and (start := find_padded_start(pad, found, bounds)):
        return Plan(pad, found.levels, {}, accumulator=found._replace(start=start))
    guards = find_runtime_guards(pad, found.levels, bounds, analyses.get(MayAbort))
    if isinstance(guards, Declined):
        return guards
    return Plan(pad, found.levels, guards, accumulator=found)


def _as_output_tile(reason: Declined, iter_arg: Value) -> NothingToHoist:
    loop = describe_loop(iter_arg.owner)
    message = f"each iteration of {loop} writes another tile of {iter_arg}, so none can be carried"
    return NothingToHoist(reason.code, message)


def plan_above(
    pad: PadOp, loop: LoopLike, transpose: tuple[int, ...], analyses: Analyses
) -> Plan | Declined:
    """The plan that takes the pad out of exactly this loop, or why there is none."""
    loops = [op for op in pad.ancestors() if is_crossed(op)]
    if loop not in loops:
        return Declined("no-loop", "the pad is not in that loop")
    found = plan(pad, Options(loops.index(loop) + 1, transpose, outputs=True), analyses)
    if isinstance(found, Declined) or found.levels[0].op is loop:
        return found
    last = describe_loop(found.levels[0].op)
    return found.obstacle or Declined("enclosing-op", f"the pad goes no further than {last}")


def _blocks_to_leave(pad: PadOp, options: Options) -> list[Block]:
    blocks = blocks_around(pad, options.forall)
    ends = [n + 1 for n, block in enumerate(blocks) if isinstance(block.parent_op, LoopLike)]
    if options.loops != "auto":
        ends = ends[: options.loops]
    return blocks[: max(ends, default=0)]


def _candidates(levels: list[Level]) -> Iterator[list[Level]]:
    """The nests that the pad may leave, the deepest first. Each starts with a whole loop."""
    for n, level in enumerate(levels):
        if level.dim is not None and (n == 0 or levels[n - 1].op is not level.op):
            yield levels[n:]


def _outermost_reuses(levels: list[Level]) -> bool:
    dims = [each.dim for each in levels if each.op is levels[0].op and each.role != "index"]
    return any(dim and dim.constant_trips() not in (0, 1) for dim in dims)


def _shape_within_budget(
    pad: PadOp, levels: list[Level], options: Options, bounds: Bounds, aborts: MayAbort
) -> TilesShape | Declined | None:
    if not indexing_dims(levels):
        return None
    tiles_shape = find_tiles_shape(
        pad, levels, options.transpose, bounds, abort_before_a_tile(pad, levels, aborts) is not None
    )
    if isinstance(tiles_shape, Declined):
        return tiles_shape
    if options.max_bytes is not None:
        budget, size = (
            options.max_bytes,
            tiles_shape.bytes_for([d.limit(bounds) for d in tiles_shape.dims]),
        )
    elif options.loops == "auto" and tiles_shape.static_bytes is not None:
        budget, size = AUTO_MAX_BYTES, tiles_shape.static_bytes
    else:
        return tiles_shape
    if size is not None and size <= budget:
        return tiles_shape
    if size is None:
        message = f"the size of the tensor of tiles is not proven to be within {budget} bytes"
    else:
        message = f"the tensor of tiles would take {size} bytes, and the limit is {budget}"
    hint = "leave out max-bytes" if size is None else "raise max-bytes"
    return Declined("over-budget", message, levels[0].op, "it would be made before this loop", hint)


def _no_loop(pad: PadOp, options: Options) -> Declined:
    if options.loops == 0:
        return NothingToHoist("no-loop", "the number of loops to leave is 0")
    blocks = blocks_around(pad, options.forall)
    wall = (blocks[-1].parent_op or pad).parent_op if blocks else pad.parent_op
    is_in_a_loop = any(isinstance(op, AnyLoop) for op in pad.ancestors())
    if wall is None or wall.is_isolated or not is_in_a_loop:
        return NothingToHoist("no-loop", "the pad is in no scf.for")
    hint = "only scf.for, affine.for and scf.if are crossed; tile inside this op to get such loops"
    if isinstance(wall, LoopLike):
        hint = "forall=true stores the tiles above it, for all of its threads"
    return Declined("enclosing-op", f"a pad is not moved out of {wall.name}", wall, hint=hint)


def _unfit_transpose(pad: PadOp, transpose: tuple[int, ...]) -> Declined | None:
    tile = pad.result.tensor_type
    if transpose and (len(transpose) != tile.rank or tile.encoding is not None):
        return Declined(
            "transpose-mismatch",
            f"{tile} cannot be transposed by {list(transpose)}",
            hint="give one position for each dim, and choose the pad with operand=",
        )
    return None
