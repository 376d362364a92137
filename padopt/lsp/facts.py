"""What the analyses know about a value or an op, in words. The IR must be valid."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.counting import Counter
from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import PadOp
from padopt.ir import Operation, Quantity, Value
from padopt.rewrite.capture_barriers import capture_barriers
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting import pads as hoist_padding
from padopt.transforms.hoisting.pads.costs import PadCost, cost_of
from padopt.transforms.hoisting.pads.remarks import describe


def as_passes_see(op: Operation) -> AbstractContextManager[None]:
    """A context in which the unknown ops around `op` have capture barriers, as they do in a
    pass."""
    unknown = []
    for holder in op.ancestors():
        if holder.is_isolated:
            break
        unknown += [holder] if holder.is_unknown else []
    return capture_barriers(unknown[-1]) if unknown else nullcontext()


def hoisting_of(pads: Sequence[PadOp]) -> Iterator[hoist_padding.Plan | Declined]:
    """What a plain `--hoist-padding` would do with each pad, if it were the only one."""
    for pad in pads:
        with as_passes_see(pad):
            decision = _plan_hoisting(pad)
        yield decision


def _plan_hoisting(pad: PadOp) -> hoist_padding.Plan | Declined:
    options = hoist_padding.Options(outputs=True, may_drop_pad=True)
    return hoist_padding.plan(pad, options, Analyses())


def constant_bounds(quantity: Quantity, bounds: Bounds) -> str:
    """The proven bounds, both included, as in `1 to 4`; empty if there are none."""
    lower, upper = bounds.lower(quantity), bounds.upper(quantity)
    if upper is None:
        return "" if lower is None else f"at least {lower}"
    if lower is None:
        return f"at most {upper}"
    return str(lower) if lower == upper else f"{lower} to {upper}"


def index_facts(value: Value) -> list[str]:
    bounds = Bounds()
    known = [constant_bounds(value, bounds)]
    if bounds.upper(value) is None:
        limit = bounds.upper_in_terms_of(
            value, lambda atom: atom is not value and isinstance(atom, Value) and bool(atom.name)
        )
        if limit is not None:
            text = ", ".join(map(Counter(value.owner).spell, limit.formulas))
            known.append(
                f"at most {limit.combine}({text})" if limit.formulas[1:] else f"at most {text}"
            )
    return [
        f"Proven bounds: {', '.join(filter(None, known))}."
        if any(known)
        else "No bounds are proven."
    ]


def _size(quantity: Quantity, bounds: Bounds) -> str:
    """The size of a loop: `4`, `≤4` or `?`."""
    upper = bounds.upper(quantity)
    return "?" if upper is None else f"{'' if bounds.lower(quantity) == upper else '≤'}{upper}"


def loop_summary(op: LinalgOp, bounds: Bounds) -> str:
    """Each loop's role, or else its dim, with its size: `m=2 n=≤3 k=?`."""
    roles = found.of_loop if (found := roles_of(op)) else [None] * len(op.iterators)
    sizes = [_size(extent, bounds) for extent in op.iteration_domain()]
    return " ".join(
        f"{role or f'd{n}'}{'' if size[0] == '≤' else '='}{size}"
        for n, (role, size) in enumerate(zip(roles, sizes, strict=True))
    )


def loop_facts(op: LinalgOp) -> list[str]:
    bounds, roles = Bounds(), roles_of(op)
    lines = [f"A {roles.kind} with these loops:" if roles else "Its loops:"]
    for n, (iterator, extent) in enumerate(zip(op.iterators, op.iteration_domain(), strict=True)):
        role = roles and ("window" if n in roles.windows else roles.of_loop[n])
        size = "dynamic" if bounds.upper(extent) is None else constant_bounds(extent, bounds)
        lines.append(f"  d{n}: {f'{role}, ' if role else ''}{iterator}, size {size}")
    return lines if op.iterators else ["It has no loops."]


def pad_summary(pad: PadOp) -> str:
    """A pad's share of padding and how often it runs, where those are constants."""
    cost = cost_of(pad)
    known = [] if isinstance(cost.padding_share, str) else [f"{cost.padding_share:.1%} padding"]
    if isinstance(cost.runs_before, int) and cost.runs_before != 1:
        known.append(f"runs {cost.runs_before} times")
    return ", ".join(known)


def pad_facts(pad: PadOp) -> list[str]:
    with as_passes_see(pad):
        decision = _plan_hoisting(pad)
        cost = cost_of(pad, decision)
        hoisting = list(_hoisting_facts(decision, cost))
    share = cost.padding_share
    return [
        f"Share of padding: {share if isinstance(share, str) else f'{share:.1%}'}.",
        f"Runs in one call: {cost.runs_before}.",
        *hoisting,
    ]


def _hoisting_facts(decision: hoist_padding.Plan | Declined, cost: PadCost) -> Iterator[str]:
    if isinstance(decision, Declined):
        yield f"It cannot be hoisted: {decision.message} [{decision.code}]."
        yield from (f"  {note.message}" for note in decision.notes)
        return
    yield f"If hoisted: {describe(decision)[1]}."
    if cost.packed_type:
        yield f"Bytes in the tensor of tiles: {cost.packed_bytes}."
