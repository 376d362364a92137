"""Names values and blocks as mlir-opt does."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from padopt.ir import Block, Operation, Region, Value
from padopt.syntax.preserving.trivia import WrittenOp


class Respelling(NamedTuple):
    """What it takes to print ops for the chosen version of LLVM."""

    stand_ins: dict[Operation, Operation]
    """The op to print in the place of each op that this version writes differently."""
    outdated: set[Operation]
    """The ops whose source text is in another version's spelling."""
    packs_bits: bool = True
    """Whether hexadecimal i1 elements take a bit each, and not a byte."""


class Names:
    """The printed name of every value and block under one op."""

    def __init__(self, respelling: Respelling | None = None) -> None:
        self.respelling = respelling or Respelling({}, set())
        """A stand-in may have other results than its op, so names depend on the version too."""
        self._stand_ins = self.respelling.stand_ins
        self.values: dict[Value, str] = {}
        self.blocks: dict[Block, str] = {}

    def name_group(self, values: Sequence[Value], name: str) -> None:
        if len(values) == 1:
            self.values[values[0]] = name
        else:
            self.values.update((value, f"{name}#{n}") for n, value in enumerate(values))

    def name_twins(self, region: Region) -> None:
        """Give an unknown op's argument that may just be its operand the name of that operand."""
        op = region.parent
        if op is not None and isinstance(op.written, WrittenOp):
            for (position, argument), operand in op.written.twins.items():
                if op.regions[position] is region:
                    self.values[region.block.arguments[argument]] = self.values[
                        op.operands[operand]
                    ]

    def results(self, op: Operation) -> str:
        """The op's result list, which stands before `=`."""
        groups: dict[str, int] = {}
        for result in self._stand_ins.get(op, op).results:
            name = self.values[result].partition("#")[0]
            groups[name] = groups.get(name, 0) + 1
        return ", ".join(name if n == 1 else f"{name}:{n}" for name, n in groups.items())


def sanitize(hint: str) -> str:
    name = re.sub(
        r"[^\w$.-]", lambda m: m[0].encode().hex().upper(), hint.replace(" ", "_"), flags=re.A
    )
    return "_" + name if name[0].isdigit() else name


class CanonicalNames(Names):
    """The names that mlir-opt gives.

    A region is numbered whole before the regions in it, which each go on from its end.
    In generic form there are no hints, and no number is used twice.
    """

    def __init__(
        self, root: Operation, generic: bool, respelling: Respelling | None = None
    ) -> None:
        super().__init__(respelling)
        self._generic = generic
        self._number = self._argument = self._conflict = 0
        self._taken: dict[str, None] = {}
        if root.results:
            self._name_results(root)
        self._name_regions(root.regions)

    def _name_regions(self, regions: Sequence[Region]) -> None:
        counters, taken = (self._number, self._argument, self._conflict), len(self._taken)
        for region in reversed(regions):
            self._name_region(region)
            while len(self._taken) > taken:
                self._taken.popitem()
            if not self._generic:
                self._number, self._argument, self._conflict = counters

    def _name_region(self, region: Region) -> None:
        inner: list[Region] = []
        values, holder = self.values, region.parent
        assert holder is not None
        if holder.is_unknown:
            self.name_twins(region)
        for position, block in enumerate(region.blocks):
            self.blocks[block] = f"^bb{position}"
            if block.arguments and not position and not self._generic:
                for argument, hint in zip(
                    block.arguments, holder.argument_hints(block), strict=False
                ):
                    if hint:
                        values[argument] = self._unique(hint)
            for argument in block.arguments:
                if argument in values:
                    continue
                if position:
                    values[argument] = self._next_number()
                else:
                    values[argument] = self._unique(f"arg{self._argument}")
                    self._argument += 1
            op = block.first
            while op is not None:
                if op.results:
                    self._name_results(op)
                inner += op.regions
                op = op.next
        if inner:
            self._name_regions(inner)

    def _name_results(self, op: Operation) -> None:
        op = self._stand_ins.get(op, op)
        results = op.results
        hints = () if self._generic else op.result_hints()
        if len(results) == 1:
            hint = hints[0] if hints else None
            self.values[results[0]] = self._unique(hint) if hint else self._next_number()
            return
        names = {n: self._unique(hint) for n, hint in enumerate(hints[: len(results)]) if hint}
        if 0 not in names:
            names = {0: self._next_number(), **names}
        for start, end in zip(names, [*list(names)[1:], len(results)], strict=True):
            self.name_group(results[start:end], names[start])

    def _next_number(self) -> str:
        self._number += 1
        return f"%{self._number - 1}"

    def _unique(self, hint: str) -> str:
        base = name = "%" + (hint if hint.isascii() and hint.isidentifier() else sanitize(hint))
        while name in self._taken:
            name = f"{base}_{self._conflict}"
            self._conflict += 1
        self._taken[name] = None
        return name
