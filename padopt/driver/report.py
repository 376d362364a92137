"""`--report`: what each pad, matmul and convolution costs, as a table or as JSON."""

import io
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padopt.analysis.counting import Count, Sum
from padopt.analysis.workload import Product, Workload, measure
from padopt.diagnostics import Location
from padopt.diagnostics.render import printable
from padopt.dialects.tensor import PadOp
from padopt.ir import Operation
from padopt.passes import Context
from padopt.transforms.hoisting.pads.costs import PadCost, cost_of

_WIDEST_TABLE = 10_000
_MOST_PAD_ROWS = 20
_TOTALS = (
    "multiply_adds_before",
    "multiply_adds_after",
    "bytes_copied_before",
    "bytes_copied",
    "extra_bytes",
)


class OpCost(NamedTuple):
    """A matmul or a convolution of the input, and the ops that it was rewritten into."""

    before: Product
    after: list[Product]

    @property
    def multiply_adds_after(self) -> Sum:
        return sum((each.multiply_adds for each in self.after), Sum())


class Report:
    """Gathers the costs of each chunk of a file."""

    def __init__(self) -> None:
        self._before = Workload([], Sum(), Sum(), Sum())
        self._pads: list[PadCost] = []
        self._ops: list[OpCost] = []
        self._totals = dict.fromkeys(_TOTALS, Sum())
        self._have_memrefs_changed = False

    def note_input(self, root: Operation) -> None:
        """Measure a chunk before the passes run."""
        self._before = measure(root)

    def add_output(self, root: Operation, context: Context) -> None:
        """Add the chunk that was noted last, given the IR that the passes left."""
        # Report the pads that hoisting looked at, or, if there are none, the pads in the output.
        self._pads += context.records or [cost_of(pad) for pad in context.ops(root, PadOp)]
        before, after = self._before, measure(root)
        # A rewrite gives each op that it makes the location of the op that it replaces.
        made_from: dict[Location, list[Product]] = {}
        for product in after.products:
            made_from.setdefault(product.location, []).append(product)
        self._ops += [OpCost(each, made_from.pop(each.location, [])) for each in before.products]
        in_memrefs = after.memref_bytes - before.memref_bytes
        self._have_memrefs_changed |= in_memrefs.count != 0
        amounts = (
            *(sum((each.multiply_adds for each in w.products), Sum()) for w in (before, after)),
            before.bytes_copied,
            after.bytes_copied,
            after.bytes_allocated - before.bytes_allocated + in_memrefs,
        )
        for key, amount in zip(_TOTALS, amounts, strict=True):
            self._totals[key] += amount

    def render(self, *, as_json: bool) -> str:
        totals = {key: amount.count for key, amount in self._totals.items()}
        if as_json:
            pads, ops = list(map(_fields, self._pads)), list(map(_op_fields, self._ops))
            return json.dumps({"pads": pads, "ops": ops, "totals": totals}) + "\n"
        text = _pad_table(self._pads[:_MOST_PAD_ROWS]) if self._pads else "There are no pads.\n"
        if (more := len(self._pads) - _MOST_PAD_ROWS) > 0:
            text += f"... and {more} more pads, which --report=json lists.\n"
        if self._ops:
            return text + _op_table(self._ops) + _totals(totals)
        return text + _extra_bytes(totals["extra_bytes"]) if self._have_memrefs_changed else text


def _place(location: Location) -> dict[str, object]:
    return {"file": location.source.name, "line": location.line, "column": location.column}


def _op_fields(cost: OpCost) -> dict[str, object]:
    return _place(cost.before.location) | {
        "op": cost.before.op,
        "name": cost.before.name,
        "sizes_before": cost.before.sizes,
        "sizes_after": [each.sizes for each in cost.after],
        "multiply_adds_before": cost.before.multiply_adds.count,
        "multiply_adds_after": cost.multiply_adds_after.count,
    }


def _fields(cost: PadCost) -> dict[str, object]:
    fields = (
        _place(cost.location) | cost._asdict() | {"loops": [loop._asdict() for loop in cost.loops]}
    )
    del fields["location"]
    return fields


def _pad_table(costs: Sequence[PadCost]) -> str:
    titles = ("Pad", "Shapes", "Padding", "Loops crossed", "Runs before", "Runs after", "Tiles")
    rows = []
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
        rows.append(cells)
    return _table(titles, rows, has_lines=True)


def _op_table(costs: Sequence[OpCost]) -> str:
    def sizes(product: Product) -> str:
        return " ".join(f"{role}={size}" for role, size in product.sizes.items())

    rows = []
    for cost in costs:
        before, after = cost.before.multiply_adds.count, cost.multiply_adds_after.count
        cells: tuple[Sequence[str | None], ...] = (
            [" ".join(filter(None, [str(cost.before.location.line), cost.before.name]))],
            [cost.before.op.removeprefix("linalg.")],
            [sizes(cost.before)],
            list(dict.fromkeys(map(sizes, cost.after))),
            [_number(before)],
            [_number(after) + _factor(before, after)],
        )
        rows.append(cells)
    titles = ("Line", "Op", "Sizes before", "Sizes after", "Multiply-adds before", "After")
    return _table(titles, rows, has_lines=False)


def _totals(totals: Mapping[str, Count]) -> str:
    before, after, copied_before, copied, extra = totals.values()
    lines = [
        f"Multiply-adds: {_number(before)} before, {_number(after)} after{_factor(before, after)}",
        f"Bytes copied: {_number(copied_before)} before, {_number(copied)} after",
    ]
    return "".join(f"{printable(line)}\n" for line in lines) + _extra_bytes(extra)


def _extra_bytes(count: Count) -> str:
    return f"Extra bytes: {printable(_number(count))}\n"


def _number(count: Count) -> str:
    return f"{count:,}" if isinstance(count, int) else count


def _factor(before: Count, after: Count) -> str:
    is_known = isinstance(before, int) and isinstance(after, int) and before
    return f" ({int(after) / int(before):.2f}x)" if is_known else ""


def _table(
    titles: Sequence[str], rows: Sequence[Sequence[Sequence[str | None]]], *, has_lines: bool
) -> str:
    """A table in which each cell has some lines of plain text."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*titles, box=box.ASCII2, show_lines=has_lines)
    for cells in rows:
        table.add_row(*(Text("\n".join(printable(s) for s in lines if s)) for lines in cells))
    text = io.StringIO()
    # The width is fixed so that the same input gives the same bytes on any terminal.
    Console(file=text, width=_WIDEST_TABLE, color_system=None).print(table)
    return text.getvalue()
