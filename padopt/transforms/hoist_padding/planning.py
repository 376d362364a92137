"""Decides how far a pad goes. Nothing here changes the IR."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.aborts import Stops
from padopt.dialects.scf import ForOp
from padopt.dialects.tensor import PadOp
from padopt.ir import Block, Value
from padopt.rewrite.declined import Declined
from padopt.transforms.control_flow import LOOPS, constant_trips
from padopt.transforms.hoist_padding.backward_slice import (
    Ascent,
    Level,
    blocks_around,
    describe_loop,
)
from padopt.transforms.hoist_padding.packed_shape import Layout, lay_out
from padopt.transforms.hoist_padding.runtime_guards import Checks, find_checks, stop_before
from padopt.transforms.pads import negative_amount

if TYPE_CHECKING:
    from padopt.transforms.hoist_padding.accumulators import Accumulator

AUTO_MAX_BYTES = 256 << 20


class Options(NamedTuple):
    loops: int | Literal["auto"] = "auto"
    transpose: tuple[int, ...] = ()
    outputs: bool = False
    max_bytes: int | None = None
    may_drop_pad: bool = False
    """An accumulator whose initial value exists in padded form needs no pad at all."""


class NothingToHoist(Declined):
    """A decline that `--strict` accepts: no rewrite could make the pad run less often."""


class Plan(NamedTuple):
    pad: PadOp
    levels: list[Level]
    """Outermost first. That one is a loop."""
    checks: Checks
    transpose: tuple[int, ...] = ()
    layout: Layout | None = None
    """None if no loop packs, so that there is only one tile."""
    accumulator: "Accumulator | None" = None
    obstacle: Declined | None = None
    """Why the pad goes no further, if the options would have let it."""

    @property
    def loops(self) -> list[Level]:
        return [level for level in self.levels if isinstance(level.op, ForOp)]

    @property
    def is_guarded(self) -> bool:
        if self.accumulator is not None and self.accumulator.start is not None:
            return False
        return bool(self.checks) or any(level.role == "guard" for level in self.levels)


def plan(pad: PadOp, options: Options, stops: Stops | None = None) -> Plan | Declined:
    """Share `stops` between pads, so that the loops around them are searched only once."""
    blocks = _blocks_to_leave(pad, options.loops)
    if not blocks:
        return _no_loop(pad, options)
    if refusal := negative_amount(pad) or _unfit_transpose(pad, options.transpose):
        return refusal
    bounds, stops = Bounds(), stops or Stops()
    ascent = Ascent(pad, bounds)
    levels: list[Level] = []
    obstacle = None
    for block in blocks:
        level = ascent.leave(block)
        if isinstance(level, Declined):
            obstacle = level
            break
        levels.insert(0, level)
    if obstacle and obstacle.code == "loop-carried" and not any(map(_is_loop, levels)):
        from padopt.transforms.hoist_padding.accumulators import find_accumulator, is_tiled_output

        iter_arg = obstacle.culprit
        assert isinstance(iter_arg, Value)
        found: Accumulator | Declined = obstacle
        if options.outputs and not levels:
            found = find_accumulator(pad, blocks, bounds) or obstacle._replace(hint="")
        if isinstance(found, Declined):
            return _as_output_tile(found, iter_arg) if is_tiled_output(iter_arg, bounds) else found
        if options.may_drop_pad:
            from padopt.transforms.hoist_padding.padded_start import find_padded_start

            if start := find_padded_start(pad, found, bounds):
                return Plan(pad, found.levels, {}, accumulator=found._replace(start=start))
        checks = find_checks(pad, found.levels, bounds, stops)
        if isinstance(checks, Declined):
            return checks
        return Plan(pad, found.levels, checks, accumulator=found)
    for nest in _candidates(levels, options):
        if isinstance(checks := find_checks(pad, nest, bounds, stops), Declined):
            obstacle = checks
        elif isinstance(
            layout := _layout_within_budget(pad, nest, options, bounds, stops), Declined
        ):
            obstacle = layout
        else:
            return Plan(pad, nest, checks, options.transpose, layout, None, obstacle)
    return obstacle or Declined(
        "no-reuse",
        "each iteration of the loops pads another tile, so packing would only add a copy",
        hint="give a number of loops to pack it anyway",
    )


def _as_output_tile(reason: Declined, iter_arg: Value) -> NothingToHoist:
    loop = describe_loop(iter_arg.owner)
    message = f"each iteration of {loop} writes another tile of {iter_arg}, so none can be carried"
    return NothingToHoist(reason.code, message)


def plan_above(pad: PadOp, loop: ForOp, transpose: tuple[int, ...]) -> Plan | Declined:
    """Out of that very loop, or not at all."""
    loops = [op for op in pad.ancestors() if isinstance(op, ForOp)]
    if loop not in loops:
        return Declined("no-loop", "the pad is not in that loop")
    found = plan(pad, Options(loops.index(loop) + 1, transpose, outputs=True))
    if isinstance(found, Declined) or found.levels[0].op is loop:
        return found
    last = describe_loop(found.levels[0].op)
    return found.obstacle or Declined("enclosing-op", f"the pad goes no further than {last}")


def _is_loop(level: Level) -> bool:
    return isinstance(level.op, ForOp)


def _blocks_to_leave(pad: PadOp, loops: int | Literal["auto"]) -> list[Block]:
    blocks = blocks_around(pad)
    ends = [n + 1 for n, block in enumerate(blocks) if isinstance(block.parent_op, ForOp)]
    if loops != "auto":
        ends = ends[:loops]
    return blocks[: max(ends, default=0)]


def _candidates(levels: list[Level], options: Options) -> Iterator[list[Level]]:
    """The nests that the pad may leave, the deepest first."""
    for n, level in enumerate(levels):
        if isinstance(level.op, ForOp):
            reuses = level.role != "pack" and constant_trips(level.op) not in (0, 1)
            if reuses or options.loops != "auto":
                yield levels[n:]


def _layout_within_budget(
    pad: PadOp, levels: list[Level], options: Options, bounds: Bounds, stops: Stops
) -> Layout | Declined | None:
    if not any(level.role == "pack" for level in levels):
        return None
    layout = lay_out(
        pad, levels, options.transpose, bounds, stop_before(pad, levels, stops) is not None
    )
    if isinstance(layout, Declined):
        return layout
    if options.max_bytes is not None:
        budget, size = options.max_bytes, layout.bytes_for([d.limit(bounds) for d in layout.dims])
    elif options.loops == "auto" and layout.static_bytes is not None:
        budget, size = AUTO_MAX_BYTES, layout.static_bytes
    else:
        return layout
    if size is not None and size <= budget:
        return layout
    if size is None:
        message = f"the size of the packed tensor is not proven to be within {budget} bytes"
    else:
        message = f"the packed tensor would take {size} bytes, and the limit is {budget}"
    hint = "leave out max-bytes" if size is None else "raise max-bytes"
    return Declined("over-budget", message, levels[0].op, "it would be made before this loop", hint)


def _no_loop(pad: PadOp, options: Options) -> Declined:
    if options.loops == 0:
        return NothingToHoist("no-loop", "the number of loops to leave is 0")
    blocks = blocks_around(pad)
    wall = (blocks[-1].parent_op or pad).parent_op if blocks else pad.parent_op
    is_in_a_loop = any(op.name in LOOPS for op in pad.ancestors())
    if wall is None or wall.is_isolated or not is_in_a_loop:
        return NothingToHoist("no-loop", "the pad is in no scf.for")
    return Declined(
        "enclosing-op",
        f"a pad is not moved out of {wall.name}",
        wall,
        hint="only scf.for and scf.if are crossed; tile inside this op to get such loops",
    )


def _unfit_transpose(pad: PadOp, transpose: tuple[int, ...]) -> Declined | None:
    tile = pad.result.tensor_type
    if transpose and (len(transpose) != tile.rank or tile.encoding is not None):
        return Declined(
            "transpose-mismatch",
            f"{tile} cannot be transposed by {list(transpose)}",
            hint="give one position for each dim, and choose the pad with operand=",
        )
    return None
