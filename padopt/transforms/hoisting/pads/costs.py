"""What a pad costs before and after hoisting: the rows of `--report`."""

from typing import NamedTuple

from padopt.analysis.counting import Count, Counter, product
from padopt.analysis.shapes.arguments import ArgumentSizes
from padopt.diagnostics import Location
from padopt.dialects.tensor import PadOp
from padopt.ir import Formula, TensorType
from padopt.ir.elements import element_bytes
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.pads.planning import Plan
from padopt.transforms.hoisting.pads.remarks import describe
from padopt.transforms.hoisting.pads.tiles_shape import TilesDim


class CrossedLoop(NamedTuple):
    variable: str | None
    role: str
    """As the JSON report spells it: `packing` for an indexing loop, or `reuse`."""


class PadCost(NamedTuple):
    location: Location
    name: str | None
    source_type: str
    padded_type: str
    padding_share: float | str
    runs_before: Count
    runs_after: Count
    outcome: str | None = None
    """The code of the remark; None if no pass tried to hoist the pad."""
    loops: tuple[CrossedLoop, ...] = ()
    packed_type: str | None = None
    packed_bytes: Count = 0

    def once_hoisted(self, pad: PadOp | None) -> "PadCost":
        return self._replace(runs_after=Counter(pad).runs() if pad else 0)


def cost_of(
    pad: PadOp, decision: Plan | Declined | None = None, sizes: ArgumentSizes | None = None
) -> PadCost:
    """The pad's row of the report before hoisting. `once_hoisted` completes it afterwards."""
    counter = Counter(pad, sizes)
    runs = counter.runs()
    types = str(pad.source.type), str(pad.result.type)
    name = repr(pad.result) if pad.result.name else None
    cost = PadCost(pad.location, name, *types, _padding_share(pad, counter), runs, runs)
    if not isinstance(decision, Plan):
        return cost._replace(outcome=decision.code if decision else None)
    variables = [(level.dim.variable, level.role) for level in decision.levels if level.dim]
    loops = tuple(
        CrossedLoop(repr(iv) if iv.name else None, "packing" if role == "index" else "reuse")
        for iv, role in variables
    )
    cost = cost._replace(outcome=describe(decision)[0], loops=loops)
    if (tiles_shape := decision.tiles_shape) is None:
        return cost
    each = element_bytes(tiles_shape.element) or f"sizeof({tiles_shape.element})"
    return cost._replace(
        packed_type=str(TensorType(tiles_shape.shape, tiles_shape.element)),
        packed_bytes=product([each, *(_size(dim, counter) for dim in tiles_shape.dims)]),
    )


def _padding_share(pad: PadOp, counter: Counter) -> float | str:
    dims = range(pad.result.tensor_type.rank)
    padded_dims = [n for n in dims if (pad.static_low[n], pad.static_high[n]) != (0, 0)]
    real, whole = ([Formula.extent(v, n) for n in padded_dims] for v in (pad.source, pad.result))
    if (ratio := counter.ratio(real, whole)) is not None:
        return round(1 - ratio, 6)
    above, below = (product(counter.factors(sizes)) for sizes in (real, whole))
    return f"1 - {above} / {below if isinstance(below, int) else f'({below})'}"


def _size(dim: TilesDim, counter: Counter) -> Count:
    counts = [counter.number_or_formula(span.ceildiv(dim.step)) for span in dim.span.formulas]
    if len(counts) == 1:
        return max(counts[0], 0) if isinstance(counts[0], int) else counts[0]
    return f"{dim.span.combine}({', '.join(map(str, counts))})"
