"""`transform.structured.tile_using_for`."""

from padopt.diagnostics import Note
from padopt.dialects.transform.tiling import TileUsingForOp
from padopt.ir import Operation, Tileable
from padopt.rewrite.declined import Declined
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads, silenceable
from padopt.script.state import Made, State
from padopt.transforms import tiling


@adapter(TileUsingForOp)
def tile_using_for(op: TileUsingForOp, state: State) -> Payloads:
    sizes = state.sizes(op, op.static_sizes, op.dynamic_sizes)
    scalable = [loop for loop, flag in enumerate(op.scalable_sizes) if flag]

    def tile(target: Operation) -> Made | Declined:
        if not isinstance(target, Tileable):
            message = f"only structured linalg ops are supported, not {target.name}"
            raise silenceable(op, "wrong-op-kind", message, Note("target op", target.location))
        options = tiling.Options(sizes[target], op.interchange, scalable)
        plan = tiling.plan(target, options, state.rewriter.analyses)
        if isinstance(plan, Declined):
            return plan
        if len(plan.sizes) != len(op.loops):
            return Declined("bad-tile-size", "not tiled: a size that has a loop result is 0")
        state.context.applied(target, "tiled", f"tiled {target.name}")
        tiled = tiling.apply(plan, state.rewriter)
        return [tiled.op, *tiled.loops]

    return state.each(op, Operation, tile)
