"""Where each op of a file is written, and where each name is defined and used.

`parse_with_source_map` makes one for an editor. It describes the IR as it was read: passes do not
update it.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from padopt.diagnostics import Location
from padopt.ir import Block, Operation, Value
from padopt.ir.interning import Term

Target = Value | Block | Operation | Term
"""What a name stands for. A symbol stands for its op, and an alias for its type or attribute."""


@dataclass(eq=False)
class Name:
    """One definition and its uses, which are all that a rename must change.

    Each location covers the name with its sigil, but not the `#1` of `%group#1`. A symbol that the
    generic form defines, as in `sym_name = "main"`, has its quotes in place of a sigil.
    """

    kind: Literal["value", "block", "symbol", "alias"]
    definition: Location
    uses: list[Location] = field(default_factory=list)


class Occurrence(NamedTuple):
    """A definition or a use. Its location covers a result number too."""

    location: Location
    name: Name
    target: Target


class SourceMap:
    def __init__(
        self,
        ranges: Mapping[Operation, Location],
        operands: Mapping[Operation, Sequence[Location]],
    ) -> None:
        self._ranges = ranges
        self._operands = operands
        self._ops = sorted(ranges, key=lambda op: ranges[op].offset)
        self._names: dict[Target, Name] = {}
        self.occurrences: list[Occurrence] = []
        """All definitions and uses of names, in the order of the text."""

    def add(self, occurrences: Iterable[Occurrence], names: Mapping[Target, Name]) -> None:
        self.occurrences += occurrences
        self.occurrences.sort(key=lambda each: each.location.offset)
        self._names.update(names)

    def range_of(self, op: Operation) -> Location | None:
        """The op's text, from its first result to its last token; None if the op is implicit."""
        return self._ranges.get(op)

    def op_at(self, offset: int) -> Operation | None:
        """The innermost op whose range holds the character at `offset`."""
        ranges = self._ranges
        before = bisect_right(self._ops, offset, key=lambda op: ranges[op].offset)
        if not before:
            return None
        candidates = self._ops[before - 1], *self._ops[before - 1].ancestors()
        return next((op for op in candidates if op in ranges and offset < ranges[op].end), None)

    def occurrence_at(self, offset: int) -> Occurrence | None:
        """The name that a cursor at `offset` is in, or is just after."""
        before = bisect_right(self.occurrences, offset, key=lambda each: each.location.offset)
        found = self.occurrences[before - 1] if before else None
        return found if found and offset <= found.location.end else None

    def name_of(self, target: Target) -> Name | None:
        """The name of a target, or None if the text gives none.

        Of two aliases for a term, it is the first.
        """
        return self._names.get(target)

    def operand_location(self, op: Operation, position: int) -> Location | None:
        """Where the op names that operand; None if the text does not, or an upgrade made the op."""
        locations = self._operands.get(op, ())
        return locations[position] if position < len(locations) else None
