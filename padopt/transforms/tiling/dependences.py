"""Checks whether tiling may run the iterations of a linalg op in another order."""

from padopt.analysis.cache import Analyses
from padopt.analysis.effects import is_effect_free, only_reads
from padopt.analysis.neutral import is_reorderable
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Value, integer_of
from padopt.rewrite.declined import Declined
from padopt.transforms.tiling.model import TileSizes
from padopt.transforms.utils.iteration_space import static_size


def check_order(op: LinalgOp, sizes: TileSizes, analyses: Analyses) -> Declined | None:
    """Decline if tiling would reorder iterations that access one element, and change the result."""
    body, first_output, extents = op.region.block, len(op.inputs), op.iteration_domain()
    overlap = None if op.on_tensors else _find_overlap(op, analyses)
    has_effects = overlap is not None or not all(map(only_reads, body.ops[:-1]))
    outputs = [map_.dim_positions() for map_ in op.maps[first_output:]]
    ordered = [
        loop
        for loop, extent in enumerate(extents)
        if static_size(extent) != 1 and (has_effects or any(loop not in own for own in outputs))
    ]
    split = [
        loop
        for loop, size in sizes.items()
        if loop in ordered and not 0 < (static_size(extents[loop]) or 0) <= (integer_of(size) or 0)
    ]
    if split == ordered[: len(split)] and all(sizes[loop] == 1 for loop in split[:-1]):
        return None
    if not has_effects and is_reorderable(body, body.arguments[first_output:]):
        return None
    hint = f"of dims {', '.join(map(str, ordered))}, tile only the first"
    if overlap is not None:
        output, other = overlap
        return Declined(
            "operands-overlap",
            f"not tiled: the iterations would run in another order, and {output} may overlap"
            f" {'itself' if other is None else other}",
            other or output,
            hint=f"write to a buffer of its own; or, {hint}",
        )
    return Declined(
        "order-matters",
        "not tiled: the iterations would run in another order, and the body may depend on it",
        hint=hint,
    )


def is_independent(op: LinalgOp, loop: int, analyses: Analyses) -> bool:
    """Whether iterations that differ in this loop write different elements, and have no effects."""
    if op.iterators[loop] != "parallel" or not all(map(only_reads, op.region.block.ops[:-1])):
        return False
    for map_ in op.maps[len(op.inputs) :]:
        subscripts = [subscript for subscript in map_.results if loop in subscript.used_dims()]
        if [subscript.kind for subscript in subscripts] != ["dim"]:
            return False
    return op.on_tensors or _find_overlap(op, analyses) is None


def _find_overlap(op: LinalgOp, analyses: Analyses) -> tuple[Value, Value | None] | None:
    """An output, and a memref through which another iteration may reach one of its elements.

    The second is None if the output's own layout allows that.
    """
    from padopt.analysis import aliasing

    in_body = [
        value for inner in op.region.walk() if not is_effect_free(inner) for value in inner.operands
    ]
    for n, output in enumerate(op.outputs, len(op.inputs)):
        if aliasing.may_overlap_itself(output, analyses):
            return output, None
        is_written_once = set(range(len(op.iterators))) <= set(op.maps[n].dim_positions())
        for m, other in enumerate([*op.operands, *in_body]):
            if m == n or not aliasing.is_memref(other):
                continue
            has_same_map = m < len(op.maps) and op.maps[m] == op.maps[n]
            is_in_place = is_written_once and has_same_map and aliasing.is_same_view(output, other)
            if not is_in_place and aliasing.may_overlap(output, other, analyses):
                return output, other
    return None
