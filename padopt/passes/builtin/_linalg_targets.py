"""Which linalg ops `--tile` and `--pad` are meant for."""

from collections.abc import Callable, Mapping

from padopt.diagnostics import Note
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Operation
from padopt.passes import Context
from padopt.passes.usage import did_you_mean

MAX_NOTES = 4


def find_targets(
    root: Operation,
    context: Context,
    flag: str,
    name: str | None,
    needs: Mapping[str, Callable[[LinalgOp], bool]],
) -> list[LinalgOp]:
    """The ops of that name that meet all `needs`, each described as in "3 loops"."""
    ops = list(context.ops(root, LinalgOp))
    targets = [op for op in ops if _is_target(op, name, needs)]
    if targets or not (name or needs):
        # Rewriting an op copies its body, so the ops in there come first.
        return sorted(targets, key=lambda op: -sum(isinstance(a, LinalgOp) for a in op.ancestors()))
    # In a nested pipeline, the op that is meant may be in another function.
    top = [root, *root.ancestors()][-1]
    ops = list(context.ops(top, LinalgOp))
    if any(_is_target(op, name, needs) for op in ops):
        return []
    names = list(dict.fromkeys(op.name for op in ops))
    notes: list[Note] = []
    if name and name not in names:
        fault = f"there is no structured op named '{name}'{did_you_mean(name, names)}"
    else:
        fault = f"no {name or 'linalg op'} has {' and '.join(needs)}"
        kinds = (op for op in ops if name in (None, op.name))
        notes = [Note(text) for text in dict.fromkeys(map(_describe, kinds))][:MAX_NOTES]
    context.unmatched("matches-no-op", f"{flag} matches no op: {fault}", *notes)
    return []


def _describe(op: LinalgOp) -> str:
    return f"{op.name} has loops: {len(op.iterators)}, operands: {len(op.operands)}"


def _is_target(
    op: LinalgOp, name: str | None, needs: Mapping[str, Callable[[LinalgOp], bool]]
) -> bool:
    return name in (None, op.name) and all(is_met(op) for is_met in needs.values())
