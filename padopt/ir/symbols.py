"""Symbol lookup."""

from collections.abc import Sequence

from padopt.ir.attributes import StringAttr
from padopt.ir.operation import Operation


def symbol_of(op: Operation) -> str | None:
    name = op.attributes.get("sym_name")
    return name.value if isinstance(name, StringAttr) else None


class SymbolTables:
    """Looks up symbols. It caches each table, so it is valid only while no symbol changes."""

    def __init__(self) -> None:
        self._tables: dict[Operation, dict[str, Operation]] = {}

    def table(self, holder: Operation) -> dict[str, Operation]:
        """The symbols directly inside `holder`; of two with one name, the first."""
        if holder not in self._tables:
            ops = [op for region in holder.regions for block in region.blocks for op in block.ops]
            named = ((symbol_of(op), op) for op in reversed(ops))
            self._tables[holder] = {name: op for name, op in named if name is not None}
        return self._tables[holder]

    def lookup(self, user: Operation, path: Sequence[str]) -> Operation | None:
        """The op that `@a::@b` names, seen from `user`."""
        found = next((op for op in user.ancestors() if op.is_symbol_table), None)
        for name in path:
            found = found and self.table(found).get(name)
        return found

    def may_be_hidden(self, user: Operation) -> bool:
        """Whether an unknown op might define a symbol that `lookup` cannot find."""
        for holder in user.ancestors():
            if holder.is_unknown:
                return True
            if holder.is_symbol_table:
                return any(op.is_unknown for op in holder.regions[0].block.ops)
        return True
