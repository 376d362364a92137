"""Folds, removes dead ops and applies patterns until nothing changes, or a cap is reached."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple, TypeVar

from padopt.analysis.effects import holds_unknown_op, is_removable
from padopt.ir import Attribute, Block, Operation, Value, constant_of
from padopt.rewrite.listener import Listener
from padopt.rewrite.rewriter import Rewriter

Pattern = Callable[[Any, Rewriter], bool]
"""A rewrite of one op. It returns whether it changed the IR."""
P = TypeVar("P", bound=Pattern)

MAX_SWEEPS = 10
MAX_REWRITES_PER_OP = 50


class GreedyOptions(NamedTuple):
    """How the driver goes through the ops. None means no limit but `MAX_REWRITES_PER_OP`."""

    max_sweeps: int | None = MAX_SWEEPS
    max_rewrites_per_sweep: int | None = None
    top_down: bool = True
    after_sweep: Callable[[Operation, Rewriter, Callable[[Operation], bool]], bool] | None = None
    """A rewrite of the whole root, which returns whether it changed anything."""


class Patterns:
    """A set of patterns, indexed by the name of their root op; `linalg.*` matches a dialect."""

    def __init__(self, *sets: "Patterns") -> None:
        self._by_name: dict[str, list[Pattern]] = {}
        self._included = sets

    def on(self, *names: str) -> Callable[[P], P]:
        def register(pattern: P) -> P:
            for name in names:
                self._by_name.setdefault(name, []).append(pattern)
            return pattern

        return register

    def for_op(self, name: str) -> Sequence[Pattern]:
        dialect = name.partition(".")[0]
        included = [pattern for other in self._included for pattern in other.for_op(name)]
        return [*included, *self._by_name.get(name, ()), *self._by_name.get(f"{dialect}.*", ())]


def apply_greedily(
    root: Operation,
    patterns: Patterns,
    rewriter: Rewriter,
    selected: Callable[[Operation], bool] = lambda op: True,
    options: GreedyOptions = GreedyOptions(),  # noqa: B008
) -> bool:
    """Rewrites the selected ops inside `root`. Returns whether a fixed point was reached."""
    driver = _Driver(root, patterns, rewriter, selected)
    for _ in count() if options.max_sweeps is None else range(options.max_sweeps):
        has_changed = driver.sweep(options)
        if options.after_sweep is not None:
            has_changed |= options.after_sweep(root, rewriter, selected)
        if not has_changed:
            return driver.has_finished
    return False


class _Driver(Listener):
    def __init__(
        self,
        root: Operation,
        patterns: Patterns,
        rewriter: Rewriter,
        selected: Callable[[Operation], bool],
    ) -> None:
        self._root = root
        self._patterns = patterns
        self._patterns_by_kind: dict[type[Operation], Sequence[Pattern]] = {}
        self._inert: set[type[Operation]] = set()
        """The kinds of terminator that no fold and no pattern can change."""
        self._rewriter = rewriter.with_listener(self)
        self._selected = selected
        # A stack and a set in one.
        self._worklist: dict[Operation, None] = {}
        self._inside: dict[Operation, set[Operation]] = {}
        """The ops that may be rewritten, each with its function's entry in `_settled`."""
        self._settled: dict[Operation, set[Operation]] = {}
        """For each function, and for the root, the ops that were visited since its last change."""
        self._changes_seen = 0
        self.budget = MAX_REWRITES_PER_OP * len(list(root.walk()))
        """The rewrites that are left for all sweeps together, whatever the patterns add."""

    def inserted(self, op: Operation) -> None:
        ops = _rewritable(op)
        holder = op.parent_op
        if holder is not None and holder in self._inside:
            self._inside.update(dict.fromkeys(ops, self._inside[holder]))
        self._worklist.update(dict.fromkeys(ops))

    def modified(self, op: Operation) -> None:
        self._worklist[op] = None
        if op.is_terminator and op.parent_op is not None:
            self._worklist[op.parent_op] = None

    def erasing(self, op: Operation) -> None:
        for inner in op.walk():
            self._inside.pop(inner, None)
            self._revisit_producers(inner.operands)

    def _revisit_producers(self, released: Sequence[Value]) -> None:
        for value in released:
            # With its last or last but one use gone, the producer may be dead or may match.
            if value.op is not None and len(value.users) <= 2:
                self._worklist[value.op] = None

    @property
    def has_finished(self) -> bool:
        return self.budget != 0 and not self._worklist

    def sweep(self, options: GreedyOptions) -> bool:
        """Visits every op that has not settled. Returns whether anything changed."""
        self._inside, analyses = self._group_by_function(), self._rewriter.analyses
        ops = list(self._inside)[1:]
        self._gather_constants(ops)
        if analyses.changes != self._changes_seen:
            for settled in self._settled.values():
                settled.clear()
        self._worklist = dict.fromkeys(reversed(ops) if options.top_down else ops)
        allowed, most = self.budget, options.max_rewrites_per_sweep
        floor = 0 if most is None else max(allowed - most, 0)
        worklist, inside, inert = self._worklist, self._inside, self._inert
        while worklist and self.budget > floor:
            op = worklist.popitem()[0]
            if type(op) in inert or op not in inside or op in (settled := inside[op]):
                continue
            operands = op.operands
            if (
                op is not self._root
                and not op.is_unknown
                and self._selected(op)
                and self._visit(op)
            ):
                self.budget -= 1
                settled.clear()
                inside[self._root].clear()
                self._revisit_producers([v for v in operands if op not in v.users])
            else:
                settled.add(op)
        self._changes_seen = analyses.changes
        return self.budget < allowed

    def _group_by_function(self) -> dict[Operation, set[Operation]]:
        """No pattern looks out of a function, so a change unsettles only the ops of its own."""
        outside = self._settled.setdefault(self._root, set())
        groups, pending = {}, [self._root]
        while pending:
            op = pending.pop()
            if op.is_symbol_table:
                groups[op] = outside
                inner = [each for r in op.regions for block in r.blocks for each in block.ops]
                pending += reversed(inner)
            else:
                settled = self._settled.setdefault(op, set()) if op.is_isolated else outside
                groups.update(dict.fromkeys(_rewritable(op), settled))
        return groups

    def _gather_constants(self, ops: Sequence[Operation]) -> None:
        """Keep one of each constant, at the start of its function."""
        kept: dict[tuple[Block, str, Attribute], Operation] = {}
        in_place: set[Operation | None] = {None}
        for op in [op for op in ops if not op.operands]:
            value = op.constant_value()
            if value is None or len(op.attributes) > 1 or not self._selected(op):
                continue
            home = self._home_of(op)
            first = kept.setdefault((home, op.name, value), op)
            if first is not op and first.result.type is op.result.type:
                self._rewriter.replace(op, first.results)
                continue
            if op.parent is not home or op.previous not in in_place:
                op.detach()
                home.insert(op, before=home.first)
                self._rewriter.analyses.invalidate(op)
            in_place.add(op)

    def _home_of(self, op: Operation) -> Block:
        while (holder := op.parent_op) is not None:
            if holder.is_isolated or holder.is_unknown or holder is self._root:
                break
            op = holder
        assert op.parent is not None and op.parent.parent is not None
        return op.parent.parent.block

    def _visit(self, op: Operation) -> bool:
        rewriter = self._rewriter
        if not op.is_used and is_removable(op):
            rewriter.erase(op)
            return True
        if op.is_commutative and _is_constant(op.operands[0]) and not _is_constant(op.operands[1]):
            rewriter.set_operands(op, op.operands[::-1])
            return True
        folded = op.fold()
        if folded and op.regions and holds_unknown_op(op):
            folded = None
        if folded and not any(isinstance(each, Value) and each.op is op for each in folded):
            builder = rewriter.before(op)
            if builder.may_use(folded):
                rewriter.replace(op, [builder.materialize(each) for each in folded])
                return True
        kind = type(op)
        patterns = self._patterns_by_kind.get(kind)
        if patterns is None:
            patterns = self._patterns_by_kind[kind] = self._patterns.for_op(op.name)
            if op.is_terminator and not patterns and kind.fold is Operation.fold:
                self._inert.add(kind)
        for pattern in patterns:  # noqa: SIM110 (a generator would cost as much as most patterns)
            if pattern(op, rewriter):
                return True
        return False


def _rewritable(root: Operation) -> list[Operation]:
    """The op and those inside it, except in implied bodies, where a fold would cost a name."""
    ops = list(root.walk())
    implied = {op.regions[0].block for op in ops if op.has_implied_body}
    return [op for op in ops if op.parent not in implied] if implied else ops


def _is_constant(value: Value) -> bool:
    return constant_of(value) is not None
