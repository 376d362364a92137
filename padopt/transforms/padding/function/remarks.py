"""The words for what alignment did, and for why padding stops where it does."""

from collections.abc import Sequence

from padopt.analysis.dim_classes import obstacle
from padopt.analysis.loop_roles import roles_of
from padopt.dialects.func import CallOp
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import (
    CollapseShapeOp,
    ConcatOp,
    ExpandShapeOp,
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
)
from padopt.ir import AnyLoop, Operation
from padopt.transforms.padding.core.engine import Outcome
from padopt.transforms.utils.iteration_space import static_size

_REASONS = {
    CallOp: "the callee takes and gives tensors of their real size",
    CollapseShapeOp: "it joins a padded dim with another",
    ExpandShapeOp: "it splits a padded dim, or makes a new one",
    ConcatOp: "padding along its dim would land between the parts",
    PadOp: "it pads the same dim itself",
    ExtractSliceOp: "it takes only a part of a padded dim",
    InsertSliceOp: "it writes only a part of a padded dim",
    LinalgOp: "it reads the dim through a window, or is too large to repeat for a dim of size 1",
    AnyLoop: "it is a parallel loop, or a size may change from one iteration to the next",
}


def barriers(outcome: Outcome) -> list[tuple[Operation, str]]:
    """A remark for each op inside a function that padding does not cross."""
    return [
        (op, f"padding stops at {op.name}: {obstacle(op) or _reason(op)}")
        for op in outcome.barriers
        if op.next is not None or op.parent is None
        if op.operands or op.is_unknown
    ]


def describe_loops(op: LinalgOp, loops: Sequence[int]) -> str:
    """Some loops by their roles and sizes, as in "m = 13, k = ?"."""
    roles, sizes = roles_of(op), [static_size(extent) for extent in op.iteration_domain()]
    names = {n: (roles and roles.of_loop[n]) or f"loop {n}" for n in loops}
    return ", ".join(
        f"{name} = {'?' if sizes[n] is None else sizes[n]}" for n, name in names.items()
    )


def _reason(op: Operation) -> str:
    found = (reason for kind, reason in _REASONS.items() if isinstance(op, kind))
    return next(found, "padopt has no rule for padding it")
