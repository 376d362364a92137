"""How passes on linalg ops choose their ops, by `op=`, and their loops, by role."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from padopt.analysis.loop_roles import Role, roles_of
from padopt.diagnostics import Note
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Operation, Tileable
from padopt.passes import Context, option
from padopt.passes.usage import did_you_mean

Op = TypeVar("Op", bound=Operation)
Needs = Mapping[str, Callable[[Op], bool]]
"""Tests that an op must pass, each under the words that complete "no op has ..."."""

MAX_NOTES = 4


@dataclass(frozen=True, kw_only=True)
class RoleOptions:
    """The options of a pass that takes a number for each loop role. List it before `Pass`."""

    m: int | None = option(None, "For rows; in a convolution, the innermost image dim.", minimum=1)
    n: int | None = option(None, "For columns; in a convolution, output channels.", minimum=1)
    k: int | None = option(None, "For the reduction; in a convolution, input channels.", minimum=1)
    batch: int | None = option(None, "For each other parallel loop.", minimum=1)

    @property
    def by_role(self) -> dict[Role, int]:
        """The numbers that were given."""
        given: dict[Role, int | None] = {"m": self.m, "n": self.n, "k": self.k, "batch": self.batch}
        return {role: number for role, number in given.items() if number is not None}

    def role_needs(self) -> Needs[Operation]:
        """Selects the ops that have a loop in one of the given roles; all ops, if none is given."""

        def has_role(op: Operation) -> bool:
            return (roles := roles_of(op)) is not None and bool(roles.by_loop(self.by_role))

        return {f"a loop in the role {' or '.join(self.by_role)}": has_role} if self.by_role else {}


def find_targets(
    root: Operation,
    context: Context,
    flag: str,
    names: str | Sequence[str] | None,
    needs: Needs[Op],
    kind: type[Op] = LinalgOp,  # type: ignore[assignment]
) -> list[Op]:
    """The ops of that kind that meet all `needs` and match one of the `names`, if there are any.

    `names` may be one text with commas, and a name may hold `*`. If they match nothing, the user
    is told.
    """
    patterns = names.split(",") if isinstance(names, str) else names or ()

    def is_target(op: Op) -> bool:
        return is_named(op.name, patterns) and all(is_met(op) for is_met in needs.values())

    targets = list(filter(is_target, context.ops(root, kind)))
    if patterns or (needs and not targets):
        # In a nested pipeline, the op that is meant may be in another function.
        ops = list(context.ops([root, *root.ancestors()][-1], kind))
        if fault := _find_fault(ops, patterns, needs, any(map(is_target, ops))):
            named = (op for op in ops if is_named(op.name, patterns))
            notes = [Note(text) for text in dict.fromkeys(map(_describe, named))][:MAX_NOTES]
            context.unmatched("matches-no-op", f"{flag} matches no op: {fault}", *notes)
    # Rewriting an op copies its body, so the ops in there come first.
    return sorted(targets, key=lambda op: -sum(isinstance(a, LinalgOp) for a in op.ancestors()))


def _find_fault(
    ops: Sequence[Op], patterns: Sequence[str], needs: Needs[Op], any_matches: bool
) -> str | None:
    if any_matches:
        return None
    listed = " or ".join(patterns)
    if patterns and not any(is_named(op.name, patterns) for op in ops):
        hint = did_you_mean(patterns[0], dict.fromkeys(op.name for op in ops))
        return f"there is no structured op named '{listed}'{hint}"
    return f"no {listed or 'linalg op'} has {' and '.join(needs)}"


def is_named(name: str, patterns: str | Sequence[str]) -> bool:
    """Whether a name fits one of the patterns, which may hold `*`; true if there are none."""
    patterns = patterns.split(",") if isinstance(patterns, str) else patterns
    if not patterns or name in patterns:
        return True
    from fnmatch import fnmatchcase

    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _describe(op: Operation) -> str:
    loops = len(op.iterators) if isinstance(op, Tileable) else 0
    return f"{op.name} has loops: {loops}, operands: {len(op.operands)}"
