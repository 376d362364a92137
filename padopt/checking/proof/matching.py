"""Guesses which iteration of one reduction does the work of an iteration of another.

The steps `x + a[i, k]` and `x + a[i, 4 * p + q]` read the same element if k = 4 * p + q, and so if
p = k floordiv 4 and q = k mod 4. Nothing here is trusted: `reductions` checks each guess.
"""

from collections.abc import Sequence
from itertools import combinations

from padopt.checking.proof import integers
from padopt.checking.proof.elements import POISON
from padopt.checking.proof.tensors import axes, replaced, substitute, unfolded, update_of
from padopt.checking.proof.terms import ZERO, Term, linear_in, polynomial, variable

_MOST_PAIRS = 400
_READS = ("argument", "table", "element", "carried", "int")


def equations(first: Term, second: Term, counters: frozenset[Term]) -> list[Term]:
    """Finds terms that are 0 when the two steps read the same elements: differences of indices."""
    inner = variable("inner")
    found: dict[Term, None] = {}
    pairs = [(first, second)]
    for a, b in pairs:
        if len(pairs) > _MOST_PAIRS:
            break
        if counters.isdisjoint(a.free) and counters.isdisjoint(b.free):
            continue
        if a.kind in _READS and _may_be_same_read(a, b):
            indices = zip(a.args, b.args, strict=True)
            found |= {x - y: None for x, y in indices if x.kind != "state"}
        else:
            pairs += [pair for pair in _parts(a, b, inner) if pair not in pairs]
    return [difference for difference in found if inner not in difference.free]


def _may_be_same_read(a: Term, b: Term) -> bool:
    if a.kind != b.kind or len(a.args) != len(b.args):
        return False
    is_alike = a.kind == "element" and a.payload.is_view == b.payload.is_view
    return bool(is_alike or a.payload == b.payload)


def _parts(a: Term, b: Term, inner: Term) -> list[tuple[Term, Term]]:
    if b.kind == "if":
        return [(a, side) for side in b.args[1:]]
    if a.kind == "if":
        return [(side, b) for side in a.args[1:]]
    if b.kind == "element" and (a.kind != "element" or b.payload.is_view):
        return [(a, unfolded(b))]
    if a.kind == "element":
        return [(unfolded(a), b)]
    if a.kind == b.kind == "fold":
        return [(a.args[1], b.args[1]), (update_of(a, inner, POISON), update_of(b, inner, POISON))]
    if a.kind == b.kind and a.kind in ("apply", "select") and len(a.args) == len(b.args):
        pairs = list(zip(a.args, b.args, strict=True))
        # A commutative op may have its operands the other way round.
        is_swapped = len(pairs) == 2 and any(_is_running(x) != _is_running(y) for x, y in pairs)
        return list(zip(a.args, b.args[::-1], strict=True)) if is_swapped else pairs
    return []


def _is_running(term: Term) -> bool:
    return term.kind == "carried" and len(term.args) == 1


def packed_layout(
    plain: Sequence[Term], packed: Sequence[Term], shape: Sequence[Term]
) -> list[Term] | None:
    """Guesses the plain indices of any element of a packed tensor, in terms of its `axes`.

    `plain` and `packed` are the indices of one element in both layouts. Each plain index is taken
    to be `outer * tile + inner` for two dims of the packed `shape`, or else one packed index.
    """
    names, unused, layout = axes(len(packed)), list(range(len(packed))), []
    for index in plain:
        splits = [
            (outer, inner)
            for outer, inner in combinations(unused, 2)
            if index is packed[outer] * shape[inner] + packed[inner]
        ]
        dims = next(iter([*splits, *[(dim,) for dim in unused if index is packed[dim]]]), None)
        if dims is None:
            return None
        layout.append(integers.linearized([names[d] for d in dims], [shape[d] for d in dims]))
        unused = [dim for dim in unused if dim not in dims]
    return layout


def joined(differences: Sequence[Term], unknowns: Sequence[Term]) -> list[Term]:
    """Makes `k = n * i + j` of the equations `k floordiv n = i` and `k mod n = j`."""
    for difference in differences:
        for monomial, factor in polynomial(difference).items():
            is_quotient = len(monomial) == 1 and monomial[0].kind == "floordiv"
            if is_quotient and abs(factor) == 1 and not monomial[0].free.isdisjoint(unknowns):
                value = monomial[0] - difference * factor
                if value.free.isdisjoint(unknowns):
                    known = {monomial[0]: value}
                    rest = (x for x in differences if x is not difference)
                    return joined([replaced(x, known) for x in rest], unknowns)
    return list(differences)


def solved(
    differences: Sequence[Term], unknowns: Sequence[Term], others: Sequence[Term]
) -> dict[Term, Term]:
    """Solves `equations` for one nest's counters, outermost first, in terms of another nest's."""
    solution: dict[Term, Term] = {}
    remaining = list(differences)
    while solutions := [x for x in (_digits(d, unknowns) for d in remaining) if x]:
        # A tile's offset alone says less than the whole index of an element.
        longest = max(solutions, key=len)
        solution.update(longest)
        remaining = [substitute(difference, solution) for difference in remaining]
    used = frozenset().union(*[value.free for value in solution.values()])
    spare = [counter for counter in others if counter not in used]
    for unknown in unknowns:
        if unknown not in solution:
            solution[unknown] = spare.pop(0) if spare else ZERO
    return solution


def _digits(difference: Term, unknowns: Sequence[Term]) -> dict[Term, Term]:
    """Solves `4 * p + q - k = 0` for `p` and `q` as if they were digits of `k`."""
    weights = {}
    for unknown in unknowns:
        if unknown in difference.free:
            if (line := linear_in(difference, unknown)) is None or line[0].free:
                return {}
            weights[unknown], difference = line
    digits, rest = {}, -difference
    if any(
        factor < 0
        for weight in list(weights.values())[:1]
        for factor in polynomial(weight).values()
    ):
        weights, rest = {name: -weight for name, weight in weights.items()}, difference
    for unknown, weight in weights.items():
        digits[unknown], rest = integers.floordiv(rest, weight), integers.mod(rest, weight)
    return digits
