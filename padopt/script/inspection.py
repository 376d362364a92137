"""Adapters for the script ops that show or mark what a handle holds."""

from collections.abc import Sequence

from padopt.diagnostics import Diagnostic, InputError, Location, Note
from padopt.dialects.transform import inspection as ops
from padopt.ir import UNIT, Operation, Value, verify
from padopt.rewrite.capture_barriers import remove_barriers
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads, definite, silenceable
from padopt.script.state import State
from padopt.syntax import PrintOptions, print_op


def _copies_without_barriers(targets: Sequence[Operation], root: Operation) -> list[Operation]:
    """Copies of the targets without capture barriers.

    The whole IR is cloned, so that values print with their usual numbers.
    """
    top = [root, *root.ancestors()][-1]
    copy = top.clone()
    twins = dict(zip(top.walk(), copy.walk(), strict=True))
    copy.written = top.written
    remove_barriers(copy)
    return [twins[target] for target in targets]


@adapter(ops.PrintOp)
def print_(op: ops.PrintOp, state: State) -> Payloads:
    label = f"{op.label} " if op.label is not None else ""
    pieces = [f"[[[ IR printer: {label}{'' if op.target else 'top-level '}]]]\n"]
    targets = state.ops(op.target) if op.target else [state.root]
    for target in _copies_without_barriers(targets, state.root):
        text = print_op(target, PrintOptions(local_scope=op.use_local_scope))
        pieces.append(_without_regions(text) if op.skip_regions else text)
    state.context.write("".join(pieces), stdout=True)
    return []


def _without_regions(text: str) -> str:
    """An op's printed text with `...` for its regions, whose lines are the indented ones."""
    lines = [line for line in text.splitlines() if line and line[0] not in " ^#!"]
    return "...".join(lines) + "\n"


def _remark(state: State, message: str, location: Location, *notes: Note) -> None:
    state.context.emit(Diagnostic("remark", "script", message, location, notes))


@adapter(ops.EmitRemarkAtOp)
def emit_remark_at(op: ops.EmitRemarkAtOp, state: State) -> Payloads:
    for item in state.handles[op.at]:
        notes = []
        if isinstance(item, Value):
            what = "an op result" if item.op else "a block argument"
            notes.append(Note(f"value handle points to {what} #{item.index}"))
        _remark(state, op.message, item.location, *notes)
    return []


@adapter(ops.EmitParamAsRemarkOp)
def emit_param_as_remark(op: ops.EmitParamAsRemarkOp, state: State) -> Payloads:
    listed = ", ".join(map(str, state.handles[op.param]))
    message = listed if op.message is None else f"{op.message} {listed}"
    for anchor in state.ops(op.anchor) if op.anchor else [op]:
        _remark(state, message, anchor.location)
    return []


@adapter(ops.AnnotateOp)
def annotate(op: ops.AnnotateOp, state: State) -> Payloads:
    targets = state.ops(op.target)
    marks = state.handles[op.param] if op.param else [UNIT]
    if len(marks) not in (1, len(targets)):
        message = (
            f"parameter and target have different payload lengths ({len(marks)} vs {len(targets)})"
        )
        raise silenceable(op, "handle-size", message)
    for target in targets:
        if op.key in target.schema.inherent or (target.is_unknown and target.written):
            message = f"cannot set '{op.key}' on {target.name}"
            raise silenceable(op, "cannot-annotate", message, Note("target op", target.location))
    for position, target in enumerate(targets):
        target.attributes[op.key] = marks[position % len(marks)]
        state.rewriter.modified(target)
    return []


@adapter(ops.VerifyOp)
def verify_(op: ops.VerifyOp, state: State) -> Payloads:
    try:
        verify(*_copies_without_barriers([state.root], state.root))
    except InputError as fault:
        notes = [Note(found.message, found.location) for found in fault.diagnostics]
        raise definite(op, "invalid-op", "failed to verify payload op", *notes) from None
    return []
