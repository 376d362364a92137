"""`--report`: what each pad, matmul and convolution costs, as a table or as JSON."""

import io
import json
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from padopt.analysis.counting import Count, Sum
from padopt.analysis.shapes.arguments import ModuleSizes
from padopt.analysis.workload import Product, Workload, measure
from padopt.diagnostics import Location
from padopt.diagnostics.render import printable
from padopt.dialects.tensor import PadOp
from padopt.driver.size_symbols import SizeSymbols
from padopt.ir import Operation
from padopt.passes import Context
from padopt.transforms.hoisting.pads.costs import PadCost, cost_of

_WIDTH = 120
_LONGEST_PLACE = 23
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
        self._symbols = SizeSymbols()
        self._pads: list[PadCost] = []
        self._ops: list[OpCost] = []
        self._totals = dict.fromkeys(_TOTALS, Sum())
        self._have_memrefs_changed = False

    def note_input(self, root: Operation) -> None:
        """Measure a chunk before the passes run."""
        self._before = measure(root, ModuleSizes())
        self._symbols.add_arguments(root)

    def add_output(self, root: Operation, context: Context) -> None:
        """Add the chunk that was noted last, given the IR that the passes left."""
        # Report the pads that hoisting looked at, or, if there are none, the pads in the output.
        names, pads = ModuleSizes(), context.ops(root, PadOp)
        self._pads += context.records or [cost_of(pad, None, names.around(pad)) for pad in pads]
        before, after = self._before, measure(root, names)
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
        symbols, shown = self._symbols, self._pads[:_MOST_PAD_ROWS]
        text = _pad_table(shown, symbols) if shown else "There are no pads.\n"
        if (more := len(self._pads) - _MOST_PAD_ROWS) > 0:
            text += f"... and {more} more pads, which --report=json lists.\n"
        lines = _totals(totals) if self._ops else []
        if self._ops:
            text += _op_table(self._ops, symbols)
        if self._ops or self._have_memrefs_changed:
            lines.append(f"Extra bytes: {_number(totals['extra_bytes'])}")
        lines = [symbols.shorten(printable(line)) for line in lines]
        return text + "".join(map(_wrapped, lines + symbols.legend()))


def _place(location: Location) -> dict[str, object]:
    return {"file": location.source.name, "line": location.line, "column": location.column}


def _short_place(location: Location) -> str:
    """The place, in two words that a narrow column can break if it is long."""
    if len(str(location)) <= _LONGEST_PLACE:
        return str(location)
    return f"{PurePath(location.source.name).name} {location.line}:{location.column}"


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


def _pad_table(costs: Sequence[PadCost], symbols: SizeSymbols) -> str:
    titles = ("Pad", "Shapes", "Padding", "Loops crossed", "Runs before", "Runs after", "Tiles")
    rows = []
    for cost in costs:
        share = cost.padding_share
        loops = [" ".join(filter(None, loop)) for loop in cost.loops]
        cells: tuple[Sequence[str | None], ...] = (
            [_short_place(cost.location), cost.name],
            [cost.source_type, f"to {cost.padded_type}"],
            [share if isinstance(share, str) else f"{share:.1%}"],
            loops or ["none", cost.outcome and f"({cost.outcome})"],
            [str(cost.runs_before)],
            [str(cost.runs_after)],
            [f"{cost.packed_bytes} bytes", cost.packed_type],
        )
        rows.append(cells)
    return _table(titles, rows, symbols, has_lines=True)


def _op_table(costs: Sequence[OpCost], symbols: SizeSymbols) -> str:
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
    return _table(titles, rows, symbols, has_lines=False)


def _totals(totals: Mapping[str, Count]) -> list[str]:
    before, after, copied_before, copied, _ = totals.values()
    return [
        f"Multiply-adds: {_number(before)} before, {_number(after)} after{_factor(before, after)}",
        f"Bytes copied: {_number(copied_before)} before, {_number(copied)} after",
    ]


def _wrapped(line: str) -> str:
    return textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False) + "\n"


def _number(count: Count) -> str:
    return f"{count:,}" if isinstance(count, int) else count


def _factor(before: Count, after: Count) -> str:
    is_known = isinstance(before, int) and isinstance(after, int) and before
    return f" ({int(after) / int(before):.2f}x)" if is_known else ""


def _table(
    titles: Sequence[str],
    rows: Sequence[Sequence[Sequence[str | None]]],
    symbols: SizeSymbols,
    *,
    has_lines: bool,
) -> str:
    """A table in which each cell has some lines of plain text."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(title, overflow="fold") for title in titles), box=box.ASCII2, show_lines=has_lines
    )
    for cells in rows:
        texts = ("\n".join(printable(line) for line in lines if line) for lines in cells)
        table.add_row(*(Text(symbols.shorten(text)) for text in texts))
    text = io.StringIO()
    # The width is fixed so that the same input gives the same bytes on any terminal.
    Console(file=text, width=_WIDTH, color_system=None).print(table)
    return text.getvalue()
