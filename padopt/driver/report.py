"""`--report`: what each pad costs, as a table or as JSON."""

import io
import json
from collections.abc import Sequence

from padopt.diagnostics.render import printable
from padopt.dialects.tensor import PadOp
from padopt.ir import Operation
from padopt.passes import Context
from padopt.transforms.hoist_padding.costs import PadCost, cost_of

_WIDEST_TABLE = 10_000


def costs_of_run(root: Operation, context: Context) -> list[PadCost]:
    """The costs of the pads that hoisting met, or else of those in the output."""
    return context.records or [cost_of(pad) for pad in context.ops(root, PadOp)]


def render(costs: Sequence[PadCost], form: str) -> str:
    if form == "json":
        return json.dumps({"pads": [_fields(cost) for cost in costs]}) + "\n"
    return _table(costs) if costs else "There are no pads.\n"


def _fields(cost: PadCost) -> dict[str, object]:
    place = cost.location
    fields = {"file": place.source.name, "line": place.line, "column": place.column}
    fields |= cost._asdict() | {"loops": [loop._asdict() for loop in cost.loops]}
    del fields["location"]
    return fields


def _table(costs: Sequence[PadCost]) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    titles = ("Pad", "Shapes", "Padding", "Loops crossed", "Runs before", "Runs after", "Packed")
    table = Table(*titles, box=box.ASCII2, show_lines=True)
    for cost in costs:
        share = cost.padding_share
        loops = [" ".join(filter(None, loop)) for loop in cost.loops]
        cells: tuple[Sequence[str | None], ...] = (
            [str(cost.location), cost.name],
            [cost.source_type, f"to {cost.padded_type}"],
            [share if isinstance(share, str) else f"{share:.1%}"],
            loops or ["none", cost.outcome and f"({cost.outcome})"],
            [str(cost.runs_before)],
            [str(cost.runs_after)],
            [f"{cost.packed_bytes} bytes", cost.packed_type],
        )
        table.add_row(*(Text("\n".join(printable(s) for s in lines if s)) for lines in cells))
    text = io.StringIO()
    # The width is fixed so that the same input gives the same bytes on any terminal.
    Console(file=text, width=_WIDEST_TABLE, color_system=None).print(table)
    return text.getvalue()
