"""Names values and blocks as the source did, and new ones after their origin."""

import re
from collections.abc import Sequence
from itertools import count, islice

from padopt.ir import INDEX, Operation, Region, Value, static_if_constant
from padopt.syntax.preserving.trivia import is_foreign
from padopt.syntax.printing.names import Names, Respelling, sanitize

_VALID = re.compile(r"[0-9]+|[a-zA-Z_$.-][\w$.-]*", re.ASCII)
_ROLES = {
    "offsets": "offset",
    "sizes": "size",
    "dynamic_sizes": "size",
    "low": "low",
    "high": "high",
    "upper_bound": "end",
}


def _is_original(value: Value) -> bool:
    return value.name is not None and (value.op or value.block).written is not None


def _base(value: Value) -> str:
    return (value.name or "").partition("#")[0]


def _source_names(region: Region) -> set[str]:
    """The names of the source's values that are defined anywhere in the region."""
    ops = list(region.walk())
    blocks = [*region.blocks, *(b for op in ops for inner in op.regions for b in inner.blocks)]
    values = [
        *(a for block in blocks for a in block.arguments),
        *(r for o in ops for r in o.results),
    ]
    return {_base(value) for value in values if _is_original(value)}


def _groups(op: Operation) -> list[list[Value]]:
    """The op's results in groups: `a#0` and `a#1` stay one, as do results with no name."""
    groups: list[list[Value]] = []
    for result in op.results:
        name = result.name
        if groups and (name is None or name == f"{_base(groups[-1][0])}#{len(groups[-1])}"):
            groups[-1].append(result)
        else:
            groups.append([result])
    return groups


def _purpose(op: Operation) -> str | None:
    """A name for a new index value, from its source or its use, such as `A_dim0` or `box_high`."""
    if op.name in ("tensor.dim", "memref.dim"):
        source, index = op.operands
        position = static_if_constant(index)
        number = position if isinstance(position, int) else ""
        return source.name and f"{source.name.replace('#', '_')}_dim{number}"
    user = next(iter(op.result.users), None)
    if not op.operands or user is None or not user.results or not user.results[0].name:
        return None
    for field in user.schema.operands:
        if field.name in _ROLES and op.result in field.values(user):
            return f"{_base(user.results[0])}_{_ROLES[field.name]}"
    return None


class KeptNames(Names):
    """The names for `--keep-names`. A source name changes only if a rewrite made it ambiguous."""

    def __init__(self, root: Operation, respelling: Respelling | None = None) -> None:
        super().__init__(respelling)
        self._visible: dict[str, None] = {}
        self._used_ahead: set[str] = set()
        """The names of the values that have been used, but whose definitions are further down."""
        self._reserved: dict[Region, set[str]] = {}
        self._suffixes: dict[tuple[Region | None, str], count[int]] = {}
        self._name_op(root, None)

    def _name_op(self, op: Operation, home: Region | None) -> None:
        for value in op.operands:
            if value not in self.values:
                self._name_ahead(value)
        outer = self._visible
        if is_foreign(op) and op.regions:
            # An unknown op's regions may reuse any outer name that they do not refer to.
            named = (self.values.get(value, "%") for value in op.captured_values())
            self._visible = dict.fromkeys(name[1:].partition("#")[0] for name in named)
        for region in op.regions:
            self._name_region(region)
        self._visible = outer
        self._name_results(op, home)

    def _name_ahead(self, value: Value) -> None:
        """Name a value that is used before its definition.

        No value in between may have the same name.
        """
        if value.op is None:
            self._name([value], "arg", value.block.parent, is_ahead=True)
        else:
            self._name_results(value.op, value.block.parent, is_ahead=True)

    def _name_results(self, op: Operation, home: Region | None, *, is_ahead: bool = False) -> None:
        op = self._stand_ins.get(op, op)
        hint = (*op.result_hints(), None)[0] or op.name.rpartition(".")[2]
        if len(op.results) == 1 and op.result.name is None and op.result.type is INDEX:
            hint = _purpose(op) or hint
        for group in _groups(op):
            self._name(group, hint, home, is_ahead=is_ahead)

    def _name_region(self, region: Region) -> None:
        visible = len(self._visible)
        named = len(self.values)
        self.name_twins(region)
        twins = set(islice(reversed(self.values), len(self.values) - named))
        labels = {block.name for block in region.blocks}
        fresh = (f"bb{n}" for n in count() if f"bb{n}" not in labels)
        for block in region.blocks:
            self.blocks[block] = f"^{block.name or next(fresh)}"
            for argument in block.arguments:
                if argument not in twins:
                    self._name([argument], "arg", region)
            for op in block.ops:
                self._name_op(op, region)
        while len(self._visible) > visible:
            self._visible.popitem()

    def _name(
        self, group: Sequence[Value], hint: str, home: Region | None, *, is_ahead: bool = False
    ) -> None:
        first = group[0]
        if first in self.values:
            name = self.values[first][1:].partition("#")[0]
            self._used_ahead.discard(name)
        else:
            name = _base(first)
            if not (_is_original(first) and _VALID.fullmatch(name)) or self._is_taken(name):
                wish = name if len(group) > 1 else (first.name or "").replace("#", "_")
                name = self._fresh(wish or hint, home)
            self.name_group(group, "%" + name)
        if is_ahead:
            self._used_ahead.add(name)
        else:
            self._visible[name] = None

    def _is_taken(self, name: str) -> bool:
        return name in self._visible or name in self._used_ahead

    def _fresh(self, wish: str, home: Region | None) -> str:
        if home is not None and home not in self._reserved:
            self._reserved[home] = _source_names(home)
        reserved = self._reserved[home] if home else set()
        base = sanitize("v" + wish if wish[0].isdigit() else wish)
        name = wish if _VALID.fullmatch(wish) else base
        while self._is_taken(name) or name in reserved:
            name = f"{base}_{next(self._suffixes.setdefault((home, base), count(1)))}"
        return name
