"""`--inline`."""

from dataclasses import dataclass
from typing import Literal

from padopt.dialects.func import FuncOp
from padopt.ir import Operation, SymbolTables
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin.symbol_dce import erase_dead_symbols
from padopt.passes.lookup import names_builtin_pass
from padopt.passes.pipeline import parse_pipeline
from padopt.rewrite.declined import Declined
from padopt.transforms.cleanup import inlining

MAX_COPIED_OPS = 200_000
"""Calls that double at each level would otherwise fill the memory."""


@dataclass(frozen=True)
class Inline(Pass):
    """Replace calls by the bodies of their functions, and erase private ones left unused."""

    default_pipeline: str | Literal[""] = option(
        "canonicalize", "The passes that simplify each function; '' for none."
    )
    max_iterations: int = option(4, "The most rounds of inlining and simplifying a function.")
    inlining_threshold: int | None = option(
        None, "Leave a callee with more ops than this percentage of its caller's."
    )

    def check(self) -> None:
        for pass_, anchors in parse_pipeline(self.default_pipeline):
            if anchors or not names_builtin_pass(pass_.name, "") or isinstance(pass_, Inline):
                raise UsageError("default-pipeline takes a list of other built-in passes, as 'cse'")

    def run(self, root: Operation, context: Context) -> None:
        top = [root, *root.ancestors()][-1]
        inliner = _Inliner(self, context)
        functions = [op for op in top.walk() if isinstance(op, FuncOp) and op.body.blocks]
        for group in inlining.bottom_up(functions, inliner.symbols):
            callees = [inlining.callee_of(op, inliner.symbols) for op in group[0].walk()]
            if len(group) > 1 or group[0] in callees:
                inliner.recursive.update(group)
            for function in filter(root.contains, group):
                inliner.inline_into(function)
        defined = set(functions)
        erase_dead_symbols(root, context, lambda op: op in defined, explains=False)


class _Inliner:
    def __init__(self, options: Inline, context: Context) -> None:
        self._options = options
        self._context = context
        self._pipeline = [anchored.pass_ for anchored in parse_pipeline(options.default_pipeline)]
        self._copied_ops = 0
        self.symbols = SymbolTables()
        self.recursive: set[FuncOp] = set()

    def inline_into(self, caller: FuncOp) -> None:
        """Simplifying may turn an indirect call into a known one, so the two take turns."""
        refusals: dict[Operation, Declined] = {}
        self._simplify(caller)
        for _ in range(self._options.max_iterations):
            calls = [op for op in caller.walk() if isinstance(op, inlining.Call)]
            size = _size(caller)
            if not sum(self._inline(call, size, refusals) for call in calls):
                break
            self._simplify(caller)
        for call, refusal in refusals.items():
            if caller.contains(call):
                self._context.declined(call, refusal)

    def _simplify(self, function: FuncOp) -> None:
        for pass_ in self._pipeline:
            pass_.run(function, self._context)
            self._context.rewriter.analyses.clear()

    def _inline(
        self, call: inlining.Call, caller_size: int, refusals: dict[Operation, Declined]
    ) -> bool:
        callee, context = inlining.callee_of(call, self.symbols), self._context
        if callee is None or not context.selected(call):
            return False
        name, size, threshold = callee.sym_name, _size(callee), self._options.inlining_threshold
        is_too_long = threshold is not None and size * 100 // caller_size > threshold
        if is_too_long or callee.no_inline or "no_inline" in call.attributes:
            return False
        refusal: Declined | None
        if callee in self.recursive:
            refusal = Declined("recursive", f"@{name} is not inlined: it is recursive")
        elif self._copied_ops + size > MAX_COPIED_OPS:
            message = f"@{name} is not inlined: that would copy over {MAX_COPIED_OPS:,} ops in all"
            refusal = Declined("too-large", message)
        else:
            refusal = inlining.plan(call, callee)
        if refusal is not None:
            refusals[call] = refusal
            return False
        context.applied(call, "inlined", f"inlined @{name}")
        inlining.apply(call, callee, context.rewriter)
        self._copied_ops += size
        return True


def _size(function: FuncOp) -> int:
    return len(list(function.body.walk()))
