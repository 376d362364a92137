"""Formats the remarks on what was aligned, and on why padding stops where it does."""

from collections.abc import Sequence

from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg.structured import IndexedOp
from padopt.ir import Operation
from padopt.transforms.padding.core.engine import Outcome
from padopt.transforms.utils.iteration_space import static_size


def barriers(outcome: Outcome) -> list[tuple[Operation, str]]:
    """A remark for each op inside a function that padding does not cross."""
    return [(op, f"padding stops at {op.name}: {cause}") for op, cause in outcome.barriers.items()]


def describe_loops(op: IndexedOp, loops: Sequence[int]) -> str:
    """Some loops by their roles and sizes, as in "m = 13, k = ?"."""
    roles, sizes = roles_of(op), [static_size(extent) for extent in op.iteration_domain()]
    names = {n: (roles and roles.of_loop[n]) or f"loop {n}" for n in loops}
    return ", ".join(
        f"{name} = {'?' if sizes[n] is None else sizes[n]}" for n, name in names.items()
    )
