"""`--inline`."""

from collections import Counter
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
_OPS_COPIED_ON_TRIAL = 5_000
"""Until this many are copied, no forecast refuses a call: simplifying may yet shrink the copies."""


@dataclass(frozen=True)
class Inline(Pass):
    """Replace calls by their callees' bodies.

    Private functions that are left unused are erased. See docs/passes/cleanup.md.

    Group: Clean up
    Example: padopt docs/examples/calls.mlir --inline
    """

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
        groups = inlining.bottom_up(functions, inliner.symbols)
        if self.inlining_threshold is None:
            inliner.copies = inlining.count_copies(groups, inliner.wanted_callee)
        for group in groups:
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
        self.copies: Counter[FuncOp] = Counter()
        """How often each function would be copied, directly and as a part of its callers."""
        self._past_the_limit: set[FuncOp] = set()
        """The functions that keep a call because of the limit. Copying them would multiply it."""

    def wanted_callee(self, op: Operation) -> FuncOp | None:
        """The function that the op calls, unless `--lines` or `no_inline` keeps the call."""
        callee = inlining.callee_of(op, self.symbols)
        if callee is None or callee.no_inline or "no_inline" in op.attributes:
            return None
        return callee if self._context.selected(op) else None

    def inline_into(self, caller: FuncOp) -> None:
        """Simplifying may turn an indirect call into a known one, so the two take turns."""
        refusals: dict[Operation, Declined] = {}
        self._simplify(caller)
        for _ in range(self._options.max_iterations):
            calls = [op for op in caller.walk() if isinstance(op, inlining.Call)]
            size, accepted = _size(caller), 0
            splitting: list[tuple[inlining.Call, FuncOp]] = []
            for call in calls:
                callee = self._accept(call, caller, size, refusals)
                accepted += callee is not None
                if callee is not None and inlining.needs_branches(callee):
                    splitting.append((call, callee))
                elif callee is not None:
                    inlining.apply(call, callee, self._context.rewriter)
            # Splitting a block moves the ops after the call. Last call first, each moves once.
            for call, callee in reversed(splitting):
                inlining.apply(call, callee, self._context.rewriter)
            if not accepted:
                break
            self._simplify(caller)
        for refused, refusal in refusals.items():
            if caller.contains(refused):
                self._context.declined(refused, refusal)

    def _simplify(self, function: FuncOp) -> None:
        for pass_ in self._pipeline:
            pass_.run(function, self._context)
            self._context.rewriter.analyses.clear()

    def _accept(
        self,
        call: inlining.Call,
        caller: FuncOp,
        caller_size: int,
        refusals: dict[Operation, Declined],
    ) -> FuncOp | None:
        """The callee, if the call is to be inlined. Its ops are then counted as copied."""
        if (callee := self.wanted_callee(call)) is None:
            return None
        name, size, threshold = callee.sym_name, _size(callee), self._options.inlining_threshold
        if threshold is not None and size * 100 // caller_size > threshold:
            return None
        refusal: Declined | None
        if callee in self.recursive:
            refusal = Declined("recursive", f"@{name} is not inlined: it is recursive")
        elif self._passes_the_limit(callee, size):
            message = f"@{name} is not inlined: that would copy over {MAX_COPIED_OPS:,} ops in all"
            refusal = Declined("too-large", message)
            self._past_the_limit.add(caller)
        else:
            refusal = inlining.plan(call, callee)
        if refusal is not None:
            refusals[call] = refusal
            return None
        self._context.applied(call, "inlined", f"inlined @{name}")
        self._copied_ops += size
        return callee

    def _passes_the_limit(self, callee: FuncOp, size: int) -> bool:
        copied = self._copied_ops + size
        forecast = size * self.copies[callee] if copied > _OPS_COPIED_ON_TRIAL else 0
        return max(copied, forecast) > MAX_COPIED_OPS or callee in self._past_the_limit


def _size(function: FuncOp) -> int:
    return len(list(function.body.walk()))
