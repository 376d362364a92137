"""`--symbol-dce`."""

from collections.abc import Callable
from dataclasses import dataclass

from padopt.ir import Operation
from padopt.ir.symbols import symbol_of
from padopt.passes import Context, Pass
from padopt.transforms.cleanup.symbol_dce import plan


@dataclass(frozen=True)
class SymbolDce(Pass):
    """Erase unused private functions and globals.

    See docs/passes/cleanup.md.

    Group: Clean up
    Example: padopt docs/examples/calls.mlir --symbol-dce
    """

    def run(self, root: Operation, context: Context) -> None:
        erase_dead_symbols(root, context, lambda op: True, explains=True)


def erase_dead_symbols(
    root: Operation, context: Context, may_go: Callable[[Operation], bool], *, explains: bool
) -> None:
    for symbol, refusal in plan(root, lambda op: may_go(op) and context.selected(op)):
        if refusal is None:
            context.applied(symbol, "erased-symbol", f"erased the unused @{symbol_of(symbol)}")
            context.rewriter.erase(symbol)
        elif explains:
            context.declined(symbol, refusal)
