"""Decides how an op is packed: each operand's layout and padding value, and any mask."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.effects import first_with_effects
from padopt.analysis.neutral import (
    AbstractScalar,
    AddedIterations,
    PaddingValue,
    is_reorderable,
)
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Formula, Quantity, Value
from padopt.ir.dominance import is_available
from padopt.rewrite.declined import Declined
from padopt.transforms.layout.pack.layout import Layout
from padopt.transforms.padding.core.masks import Masking, choose_remedy, masked_loops
from padopt.transforms.utils.iteration_space import find_obstacle, static_size


class Options(NamedTuple):
    tiles: Mapping[int, Quantity]
    """The positive tile size of each loop to pack, in the order of the new inner loops."""
    loop_order: Sequence[int] = ()
    """The op's loops in the order of the new outer loops. Empty keeps their order."""
    layouts: Mapping[int, Layout] = {}
    """By operand. Any other keeps the order of its dims, and has its tiles in that of `tiles`."""


class Plan(NamedTuple):
    op: LinalgOp
    maps: Sequence[AffineMap]
    """The op's indexing maps, which can still be read once it is erased."""
    tiles: Mapping[int, Quantity]
    loop_order: Sequence[int]
    layouts: Sequence[Layout]
    """For each operand. One with no inner dims is not packed."""
    grown: Sequence[int]
    """The tiled loops whose last tile may be partial."""
    values: Sequence[PaddingValue]
    masking: Masking
    unread: Sequence[int]
    """The grown loops past whose end the operands may hold anything, poison included."""

    def dims_along(self, loops: Sequence[int], operand: int) -> frozenset[int]:
        """The dims of an operand that these loops index."""
        positions = self.maps[operand].dim_positions()
        return frozenset(dim for dim, loop in enumerate(positions) if loop in loops)

    def summary(self) -> str:
        sizes = (static_size(self.tiles[loop]) or "?" for loop in self.tiles)
        text = f"packed {self.op.name} into tiles of {'x'.join(map(str, sizes)) or 1}"
        masked = ", and masked the added iterations, since no padding value is right for them"
        return text + masked * (self.masking != "none")


def plan(op: LinalgOp, options: Options, analyses: Analyses) -> Plan | Declined:
    if not op.on_tensors:
        message = "not packed: the op works on memrefs"
        return Declined("not-on-tensors", message, hint="pack before bufferization")
    if 0 in op.static_loop_sizes:
        # LLVM cannot lower the pack of a tensor with a static size of 0.
        return Declined("empty-op", "not packed: the op has no iterations", hint="remove the op")
    tiles, loop_order = options.tiles, options.loop_order or range(len(op.iterators))
    refusal = (
        find_obstacle(op, "packed")
        or _check_maps(op, tiles)
        or _check_tiles(op, tiles)
        or _check_order(op, tiles, loop_order)
    )
    if refusal:
        return refusal
    layouts = [
        options.layouts.get(n) or default_layout(map_, tiles) for n, map_ in enumerate(op.maps)
    ]
    bounds, extents = analyses.get(Bounds), op.iteration_domain()
    grown = [loop for loop, tile in tiles.items() if not bounds.is_multiple(extents[loop], tile)]

    # An empty loop has no tiles, so the packed op runs only if the original does.
    added = AddedIterations(op, grown, original_runs=True, finite_math=False)
    values, masking, _ = choose_remedy(op, added, {})
    unread = []
    if masking == "branch" or added.accept([AbstractScalar()] * len(values), masked=True):
        summed = masked_loops(op.maps[len(op.inputs) :], grown, "select")
        unread = [n for n in grown if masking != "none" or n not in summed]
    return Plan(op, op.maps, tiles, loop_order, layouts, grown, values, masking, unread)


def default_layout(map_: AffineMap, tiles: Mapping[int, Quantity]) -> Layout:
    """The layout that keeps the order of an operand's dims."""
    loops = map_.dim_positions()
    inner = (loops.index(loop) for loop in tiles if loop in loops)
    return Layout(tuple(range(len(loops))), tuple(inner))


def _check_maps(op: LinalgOp, tiles: Mapping[int, Quantity]) -> Declined | None:
    for operand, map_ in zip(op.operands, op.maps, strict=True):
        for loop in tiles:
            subscripts = [s for s in map_.results if loop in map_.with_results([s]).used_dims()]
            if len(subscripts) > 1 or any(subscript.kind != "dim" for subscript in subscripts):
                listed = " and ".join(map(str, subscripts))
                message = f"not packed: {operand} is indexed by {listed}, not by d{loop} alone"
                return Declined("unsupported-map", message, operand, hint=f"leave dim {loop} whole")
    return None


def _check_tiles(op: LinalgOp, tiles: Mapping[int, Quantity]) -> Declined | None:
    for loop, tile in tiles.items():
        if (size := static_size(tile)) is not None and size < 1:
            message = f"not packed: the tile size of dim {loop} is {size}"
            return Declined("bad-size", message, hint="give a positive size")
        for atom in Formula.of(tile).atoms:
            if isinstance(atom, Value) and not is_available(atom, op):
                message = f"not packed: the tile size of dim {loop} is not defined before the op"
                return Declined("bad-size", message, atom, hint="compute it earlier")
    return None


def _check_order(
    op: LinalgOp, tiles: Mapping[int, Quantity], loop_order: Sequence[int]
) -> Declined | None:
    """Decline if iterations that meet in one element would change places, and that may matter."""
    if (culprit := first_with_effects(op)) is not None:
        message = f"not packed: the body holds {culprit.name}, which may have an effect"
        return Declined("region-has-effects", message, culprit, hint="move it out of the body")
    body, first_output, extents = op.region.block, len(op.inputs), op.iteration_domain()
    outputs = [map_.dim_positions() for map_ in op.maps[first_output:]]
    ordered = [
        loop
        for loop in loop_order
        if static_size(extents[loop]) != 1 and any(loop not in own for own in outputs)
    ]
    # The inner loop of the last one comes right after its outer loop, as far as these go.
    if ordered == sorted(ordered) and not any(loop in tiles for loop in ordered[:-1]):
        return None
    if is_reorderable(body, body.arguments[first_output:]):
        return None
    return Declined(
        "order-matters",
        "not packed: the iterations would run in another order, and the body may depend on it",
        hint=f"of dims {', '.join(map(str, sorted(ordered)))}, pack only the last",
    )
