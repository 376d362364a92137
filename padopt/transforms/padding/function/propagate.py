"""Chooses the growth that removes the round trips from IR that was padded op by op.

    %c = tensor.extract_slice %big[0, 0] [13, 70]       %r = linalg.generic {relu; 0 in the padding}
    %r = linalg.generic {relu} ins(%c)            =>         ins(%big)
    %p = tensor.pad %r low[0, 0] high[3, 10] {0}        linalg.matmul ins(%r, ...)
    linalg.matmul ins(%p, ...)

A pad is replaced only by a tensor that holds the same in every element, so nothing need be known
about its users. Slices and pads that belong to the program itself are told from those of padding
by their dim classes: padding is added to a class at one end, and removed at the other.
"""

from collections.abc import Callable, Hashable, Iterator

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.sizes import Sizes
from padopt.analysis.tensor_ops import is_uniform, tensor_ops
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Extent, Formula, Operation, Value, integer_of
from padopt.transforms.padding.core.dim_classes import DimClasses
from padopt.transforms.padding.core.growth import Growth, Growths, Plan, grown_dims
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.model import model_of


def plan(
    root: Operation, analyses: Analyses, finite_math: bool, selected: Callable[[Operation], bool]
) -> Plan:
    """Decide which of the selected pads and unpads go, and how the dims between them grow."""
    ops, sizes, bounds = list(tensor_ops([root]))[1:], analyses.get(Sizes), analyses.get(Bounds)
    pads: dict[Operation, Growths] = {}
    unpads: dict[Operation, Growths] = {}
    for op in filter(selected, ops):
        if isinstance(op, PadOp) and _only_appends(op):
            pads[op] = _growths(op.source, op.result, sizes, bounds)
        elif isinstance(op, ExtractSliceOp) and _takes_corner(op):
            unpads[op] = _growths(op.result, op.source, sizes, bounds)
    pads = {op: own for op, own in pads.items() if any(own)}
    unpads = {op: own for op, own in unpads.items() if any(own)}

    def may_link(op: Operation, link: Link) -> bool:
        # A static size is known to be enough only for the very size that was padded to it.
        first, *others = link.extents
        is_crossed = not (link.windows or link.at_end or op in pads or op in unpads)
        return is_crossed and all(sizes.are_equal(first, e) for e in others)

    classes = DimClasses(ops, sizes, may_link)
    classes.add_likeliest_pairings(may_link)

    def ends(found: dict[Operation, Growths], of_result: bool) -> set[Hashable]:
        values = ((op.result if of_result else op.operands[0], g) for op, g in found.items())
        return {classes.find(Extent(v, dim)) for v, g in values for dim in grown_dims(g)}

    padded, removed = ends(pads, of_result=True), ends(unpads, of_result=False)
    was_unpadded = ends(unpads, of_result=True)
    growths: dict[Hashable, Growth] = {}

    def request(extent: Extent, growth: Growth | None) -> None:
        found = classes.find(extent)
        if growth and not is_uniform(extent.value):
            growths[found] = max(growths.get(found, growth), growth, key=lambda g: g.size or 0)

    for pad, own in list(pads.items()):
        dims = grown_dims(own)
        if any(
            classes.find(Extent(pad.result, dim)) in removed
            or classes.find(Extent(pad.operands[0], dim)) in was_unpadded
            for dim in dims
        ):
            for dim in dims:
                request(Extent(pad.operands[0], dim), own[dim])
        else:
            del pads[pad]
    for unpad, own in unpads.items():
        for dim in grown_dims(own):
            real = Extent(unpad.result, dim)
            if classes.find(Extent(unpad.operands[0], dim)) in padded:
                request(real, own[dim])

    result = Plan(ops, classes, sizes, growths.get, finite_math=finite_math)
    result.unpads = unpads
    # A pad of an argument, or of what padding cannot cross, is where it must be already.
    result.pads = {
        pad: own
        for pad, own in pads.items()
        if is_uniform(pad.operands[0])
        or pad.operands[0].op in unpads
        or any(result.of_value(pad.operands[0]))
    }
    return result


def _only_appends(pad: PadOp) -> bool:
    is_plain = not (pad.nofold or pad.has_negative_amount or model_of(pad).obstacle())
    return is_plain and all(integer_of(low) == 0 for low in pad.mixed_low)


def _takes_corner(op: ExtractSliceOp) -> bool:
    return (
        op.has_zero_offsets
        and op.has_unit_strides
        and not op.dropped_dims
        and not model_of(op).obstacle()
    )


def _growths(real: Value, padded: Value, sizes: Sizes, bounds: Bounds) -> Growths:
    """How the one tensor's dims grow to the other's; nothing at all if one cannot be told."""
    growths: list[Growth | None] = []
    for dim, (before, after) in enumerate(
        zip(real.tensor_type.shape, padded.tensor_type.shape, strict=True)
    ):
        small, large = sizes.of(Extent(real, dim)), sizes.of(Extent(padded, dim))
        if before == after and sizes.are_equal(small, large, bounds):
            growths.append(None)
        elif after >= 0:
            if not bounds.proves(small, "<=", after):
                return ()
            growths.append(Growth(after))
        else:
            candidates = (Growth(multiple=number) for number in _divisors(large))
            growth = next((g for g in candidates if bounds.proves(g.of(small), "==", large)), None)
            if growth is None or before >= 0:
                return ()
            growths.append(growth)
    return tuple(growths)


def _divisors(size: Formula) -> Iterator[int]:
    """The numbers that the affine maps behind a size divide by: what it may be a multiple of."""
    formulas = [size]
    for atom in size.atoms:
        if isinstance(atom, Value):
            formulas += [f for fact in atom.owner.facts_about(atom) for f in fact.formulas]
    pending = [formula.expr for formula in formulas]
    while pending:
        expr = pending.pop()
        if expr.kind in ("ceildiv", "floordiv", "mod") and expr.rhs.kind == "constant":
            yield from [expr.rhs.value] * (expr.rhs.value > 1)
        if expr.kind not in ("constant", "dim", "symbol"):
            pending += [expr.lhs, expr.rhs]
