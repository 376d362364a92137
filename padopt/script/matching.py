"""Adapters for the script ops that test ops, and for those that run matchers."""

import operator
from collections.abc import Sequence

from padopt.diagnostics import Diagnostic, Note
from padopt.dialects.transform import matching as ops
from padopt.dialects.transform.control import NamedSequenceOp
from padopt.ir import IntegerAttr, Operation
from padopt.script.adapters import adapter
from padopt.script.control import gather, run_block
from padopt.script.failures import Payloads, Silenceable, definite, silenceable
from padopt.script.navigation import inner_first
from padopt.script.state import State

_COMPARISONS = {
    "eq": "equal to",
    "ne": "not equal to",
    "lt": "less than",
    "le": "less than or equal to",
    "gt": "greater than",
    "ge": "greater than or equal to",
}


@adapter(ops.MatchOperationNameOp)
def match_operation_name(op: ops.MatchOperationNameOp, state: State) -> Payloads:
    targets = state.ops(op.target)
    if len(targets) != 1:
        message = f"requires the operand handle to point to a single payload op, not {len(targets)}"
        raise definite(op, "handle-size", message)
    if targets[0].name not in op.op_names:
        raise silenceable(op, "not-matched", f"wrong operation name: {targets[0].name}")
    return []


@adapter(ops.MatchOperationEmptyOp)
def match_operation_empty(op: ops.MatchOperationEmptyOp, state: State) -> Payloads:
    if state.ops(op.target):
        raise silenceable(op, "not-matched", "operation is not empty")
    return []


@adapter(ops.MatchParamCmpIOp)
def match_param_cmpi(op: ops.MatchParamCmpIOp, state: State) -> Payloads:
    params, references = state.handles[op.param], state.handles[op.reference]
    if len(params) != len(references):
        message = f"parameters have different payload lengths ({len(params)} vs {len(references)})"
        raise silenceable(op, "handle-size", message)
    if not all(isinstance(item, IntegerAttr) for item in (*params, *references)):
        raise definite(op, "handle-type", "non-integer parameter value not expected")
    for param, reference in zip(params, references, strict=True):
        if not getattr(operator, op.predicate)(param.signed, reference.signed):
            wanted = f"{_COMPARISONS[op.predicate]} {reference.signed}"
            message = f"expected parameter to be {wanted}, got {param.signed}"
            raise silenceable(op, "not-matched", message)
    return []


def _try_matcher(
    matcher: NamedSequenceOp, arguments: Payloads, state: State, since: int | None = None
) -> Payloads | None:
    """What the matcher yields, or None if it does not match."""
    try:
        return run_block(matcher.body.block, arguments, "propagate", state, since)
    except Silenceable:
        return None


@adapter(ops.CollectMatchingOp)
def collect_matching(op: ops.CollectMatchingOp, state: State) -> Payloads:
    (matcher,), rows = state.callees[op], []
    for found in (inner for root in state.ops(op.target) for inner in inner_first(root)):
        if (yielded := _try_matcher(matcher, [[found]], state)) is None:
            continue
        for position, items in enumerate(yielded):
            if len(items) != 1:
                count = f"{len(items)} payload objects, expected 1"
                raise silenceable(op, "handle-size", f"result #{position}, associated with {count}")
        rows.append(yielded)
    return gather(rows, len(op.results))


@adapter(ops.ForeachMatchOp)
def foreach_match(op: ops.ForeachMatchOp, state: State) -> Payloads:
    roots, *forwarded = (state.handles[handle] for handle in op.operands)
    start, sequences, count = state.handles.now(), state.callees[op], len(op.matchers)
    pairs = list(zip(sequences[:count], sequences[count:], strict=True))
    rows: list[Payloads] = []
    notes: list[Note] = []
    for root in roots:
        for found in inner_first(root)[: None if op.restrict_root else -1]:
            # An earlier action may have erased the op. Its replacement is not visited.
            if not state.root.contains(found):
                continue
            arguments = [[found], *(state.current(items, start) for items in forwarded)]
            for matcher, action in pairs:
                if (matched := _try_matcher(matcher, arguments, state)) is not None:
                    rows.append(_act(op, action, found, matched, notes, state))
                    break
    results = [state.current(items, start) for items in (roots, *gather(rows, len(op.results) - 1))]
    if notes:
        failure = Diagnostic("error", "action-failed", "actions failed", op.location, tuple(notes))
        raise Silenceable(failure, results=results)
    return results


def _act(
    op: ops.ForeachMatchOp,
    action: NamedSequenceOp,
    found: Operation,
    arguments: Payloads,
    notes: list[Note],
    state: State,
) -> Payloads:
    """Run an action to its end, and add the reason for each of its failures to `notes`."""

    def note_failure(diagnostics: Sequence[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            notes.append(Note(f"failed action: {diagnostic.message}", action.location))
            notes.append(Note("when applied to this matching payload", found.location))

    yielded = run_block(action.body.block, arguments, note_failure, state)
    if not op.flatten_results and any(len(items) > 1 for items in yielded):
        message = (
            f"action @{action.sym_name} has results associated with multiple payload entities,"
            " but flattening was not requested"
        )
        raise definite(op, "handle-size", message)
    return yielded
