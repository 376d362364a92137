"""Runs blocks of script ops, and the ops that hold or call blocks."""

from collections.abc import Callable, Sequence

from padopt.diagnostics import Diagnostic, Note
from padopt.dialects.transform.control import ForeachOp, IncludeOp, SequenceOp, WithPdlPatternsOp
from padopt.dialects.transform.handles import ScriptOp
from padopt.ir import Block, Operation, Value
from padopt.script.adapters import adapter, implementation
from padopt.script.failures import Payloads, Silenceable, silenceable
from padopt.script.handles import Payload
from padopt.script.state import State

Failures = str | Callable[[Sequence[Diagnostic]], None]
"""How to handle a silenceable failure: "propagate", "suppress", or a callback that gets its
diagnostics, after which it is suppressed."""


def run_block(
    block: Block, arguments: Payloads, failures: Failures, state: State, since: int | None = None
) -> Payloads:
    """Run a block, and return what it yields."""
    for argument, items in zip(block.arguments, arguments, strict=True):
        state.bind(argument, items, since)
    *ops, terminator = block.ops
    for op in ops:
        try:
            _run_op(op, state)
        except Silenceable as failure:
            if failures == "propagate":
                raise Silenceable(*failure.diagnostics) from None
            if callable(failures):
                failures(failure.diagnostics)
                continue
            for diagnostic in failure.diagnostics if state.context.remarks else ():
                state.context.emit(diagnostic._replace(severity="remark"))
    _check_operands(terminator, state)
    return [state.handles[value] for value in terminator.operands]


def _run_op(op: Operation, state: State) -> None:
    assert isinstance(op, ScriptOp)
    _check_operands(op, state)
    try:
        # For an op with a body, the ops in that body consume the handles.
        for handle in () if op.regions else op.consumed_handles():
            _consume(op, handle, state)
        results = implementation(op)(op, state)
    except Silenceable as failure:
        _bind_results(op, failure.results or [()] * len(op.results), state)
        raise
    _bind_results(op, results, state)


def _bind_results(op: Operation, results: Payloads, state: State) -> None:
    for result, items in zip(op.results, results, strict=True):
        state.bind(result, items)


def _check_operands(op: Operation, state: State) -> None:
    for handle in dict.fromkeys(op.operands):
        state.handles.check_use(op, handle)
        if lost := state.handles.lost_ops(handle):
            message = f"{handle} has lost an op: no {lost[0].name} took its place in a rewrite"
            state.context.warn(op, "lost-op", message, Note("replaced op", lost[0].location))


def _consume(op: ScriptOp, handle: Value, state: State) -> None:
    position = op.operands.index(handle)
    seen: set[Operation] = set()
    for target in state.ops(handle):
        if target in seen and not op.allows_repeated_targets:
            message = (
                f"a handle passed as operand #{position} and consumed by this operation"
                " points to a payload entity more than once"
            )
            note = Note("repeated target op", target.location)
            raise silenceable(op, "repeated-target", message, note)
        seen.add(target)
    state.handles.consume(op, position)


def _payloads(handles: Sequence[Value], state: State) -> list[list[Payload]]:
    return [state.handles[handle] for handle in handles]


@adapter(SequenceOp)
def sequence(op: SequenceOp, state: State) -> Payloads:
    arguments = _payloads(op.operands, state) or [[state.root]]
    return run_block(op.body.block, arguments, op.failure_propagation_mode, state)


@adapter(WithPdlPatternsOp)
def with_pdl_patterns(op: WithPdlPatternsOp, state: State) -> Payloads:
    run_entry(op, state.ops(op.root) if op.root else [state.root], state)
    return []


def run_entry(entry: Operation, roots: Sequence[Operation], state: State) -> None:
    """Run an op that a script may start with, on these payload ops. Raises Silenceable."""
    block = entry.regions[0].block
    if isinstance(entry, WithPdlPatternsOp):
        state.bind(block.arguments[0], roots)
        _run_op(entry.steps[0], state)
    else:
        run_block(block, [roots], getattr(entry, "failure_propagation_mode", "propagate"), state)


@adapter(IncludeOp)
def include(op: IncludeOp, state: State) -> Payloads:
    (callee,), arguments = state.callees[op], _payloads(op.operands, state)
    for position in range(len(arguments)):
        if callee.is_marked(position, "consumed"):
            state.handles.consume(op, position)
    return run_block(callee.body.block, arguments, op.failure_propagation_mode, state)


@adapter(ForeachOp)
def foreach(op: ForeachOp, state: State) -> Payloads:
    columns, start = _payloads(op.targets, state), state.handles.now()
    for handle, column in zip(op.targets, columns, strict=True):
        if len(column) != len(columns[0]) and not op.with_zip_shortest:
            message = (
                f"prior targets' payload size ({len(columns[0])}) differs from payload size"
                f" ({len(column)}) of target {handle}"
            )
            raise silenceable(op, "handle-size", message)
    rows = [
        run_block(op.body.block, [[item] for item in row], "propagate", state, start)
        for row in zip(*columns, strict=False)
    ]
    # A later iteration may have replaced the ops that an earlier one yielded.
    return [state.current(items, start) for items in gather(rows, len(op.results))]


def gather(rows: Sequence[Payloads], count: int) -> Payloads:
    """Concatenate what several runs of a block yielded, separately for each of `count` results."""
    return [[item for row in rows for item in row[position]] for position in range(count)]
