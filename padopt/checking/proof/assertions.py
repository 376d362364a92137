"""Shows that wherever the original stops at a `cf.assert`, the new function stops at one too.

The new function may stop earlier, or at another assertion, but must not reach undefined behaviour
first. The obligations of both are walked in program order, on an input on which the original is
defined or stops at an assertion. The invariant is that the new function has stopped at an
assertion, or else all obligations so far hold:

| Next obligation | Of the original | Of the new function |
|---|---|---|
| an assertion | must be proved | is assumed, since a failure would stop the function |
| any other | is assumed | must be proved |

Once the original's last assertion is proved, the original cannot stop where the new one goes on.
"""

from collections import deque
from collections.abc import Sequence
from itertools import groupby

from padopt.checking.proof import elements, integers
from padopt.checking.proof.definedness import Definedness
from padopt.checking.proof.execution import Obligation
from padopt.checking.proof.solver import Solver

_Group = list[Obligation]
"""One obligation outside all loops, or all those of one loop nest, whose iterations interleave."""


def first_lost(
    solver: Solver, old: Sequence[Obligation], new: Sequence[Obligation]
) -> Obligation | None:
    """The first assertion of `old` that was not shown to be kept. This adds facts to the solver."""
    known = Definedness(solver, ())
    olds, news = _groups(old), _groups(new)
    while olds and not _has_assertion(olds[-1]):
        olds.pop()
    for group in olds:
        while (lost := _first_unproved(known, group, assertions=True)) is not None:
            if not _advance(known, news, group):
                return lost
        known.assume(group)
    return None


def _advance(known: Definedness, news: deque[_Group], blocked: _Group) -> bool:
    """Walks the new function past its next assertion. False if it has none, or may trap before."""
    while news:
        group = news.popleft()
        # Two loop nests with the same obligations, in the same order, fail in the same way.
        is_same = _outline(group) == _outline(blocked)
        if not is_same and _first_unproved(known, group, assertions=False) is not None:
            return False
        known.assume(group)
        if _has_assertion(group):
            return True
    return False


def _first_unproved(known: Definedness, group: _Group, *, assertions: bool) -> Obligation | None:
    """The first assertion of a group that may be the first to fail, or else the first other trap.

    A later iteration may never run, so of the group's own obligations only the earlier ones of the
    same iteration are used.
    """
    earlier = integers.TRUE
    for obligation in group:
        if obligation.is_assertion == assertions and not known.proves(obligation, earlier):
            return obligation
        if not elements.depends_on_state(obligation.formula):
            earlier = integers.both(earlier, obligation.formula)
    return None


def _groups(obligations: Sequence[Obligation]) -> deque[_Group]:
    groups: deque[_Group] = deque()
    for nest, run in groupby(obligations, key=lambda obligation: obligation.nest):
        members = list(run)
        groups += [members] if nest else [[member] for member in members]
    return groups


def _has_assertion(group: _Group) -> bool:
    return any(obligation.is_assertion for obligation in group)


def _outline(group: _Group) -> list[object]:
    """A key that is equal for groups that fail alike. Each loop gives a state its own meaning."""
    return [
        object() if elements.depends_on_state(x.formula) else (x.formula, x.is_assertion)
        for x in group
    ]
