"""Erases the private symbols that nothing refers to.

    func.func private @unused() { ... }
    func.func private @helper() { ... }     =>    func.func private @helper() { ... }
    func.func @main() { call @helper() }          func.func @main() { call @helper() }

Public symbols are live, and so is each symbol that a live op names. An unknown op is never erased,
and neither is a symbol that holds one.
"""

from collections.abc import Callable

from padopt.analysis.effects import holds_unknown_op
from padopt.analysis.symbol_uses import SymbolMentions
from padopt.ir import (
    Operation,
    StringAttr,
)
from padopt.ir.symbols import symbol_of
from padopt.rewrite.declined import Declined

_VISIBLE_TO_ALL = (None, StringAttr("public"))


def plan(
    root: Operation, selected: Callable[[Operation], bool]
) -> list[tuple[Operation, Declined | None]]:
    """The unreferenced symbols inside `root`, each with the reason why it must stay, if any."""
    top = [root, *root.ancestors()][-1]
    private = [op for op in top.walk() if _is_private_symbol(op)]
    candidates = [op for op in private if op is not root and root.contains(op) and selected(op)]
    liveness = _Liveness(top, candidates)
    liveness.mark(top)
    held = [op for op in candidates if op in liveness.unnamed and holds_unknown_op(op)]
    for op in held:
        liveness.mark(op)
    dead = [op for op in candidates if op in liveness.unnamed]
    outermost = [op for op in dead if liveness.unnamed.isdisjoint(op.ancestors())]
    return [*((op, _why_it_stays(op)) for op in held), *((op, None) for op in outermost)]


def _is_private_symbol(op: Operation) -> bool:
    holder = op.parent_op
    if op.is_unknown or symbol_of(op) is None or holder is None or not holder.is_symbol_table:
        return False
    return op.attributes.get("sym_visibility") not in _VISIBLE_TO_ALL and not op.is_used


def _why_it_stays(symbol: Operation) -> Declined:
    return Declined(
        "holds-unknown-op",
        f"nothing names @{symbol_of(symbol)}, but it holds an op that padopt does not know",
        next(op for op in symbol.walk() if op.is_unknown),
        hint="run the --symbol-dce of the tool that knows the op",
    )


class _Liveness:
    """Finds the dead symbols, by removing from the candidates those that live ops refer to."""

    def __init__(self, top: Operation, candidates: list[Operation]) -> None:
        self.unnamed = set(candidates)
        self._mentions = SymbolMentions(top)
        self._by_name: dict[str | None, list[Operation]] = {}
        for op in candidates:
            self._by_name.setdefault(symbol_of(op), []).append(op)

    def mark(self, start: Operation) -> None:
        """Marks an op as live, with every symbol that it contains or refers to, directly or not."""
        self.unnamed.discard(start)
        pending = [start]
        while pending and self.unnamed:
            op = pending.pop()
            blocks = [block for region in op.regions for block in region.blocks]
            pending += [inner for b in blocks for inner in b.ops if inner not in self.unnamed]
            symbols, names = self._mentions.of(op)
            symbols += [symbol for name in names for symbol in self._by_name.pop(name, ())]
            pending += self.unnamed.intersection(symbols)
            self.unnamed.difference_update(symbols)
