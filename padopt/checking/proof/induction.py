"""Compares two loops in lockstep, where an element depends on others of the iteration before.

The invariant is that each new tensor holds the old one in its low corner. If it is larger, its
padding may be known to hold a constant too: that is guessed from its start, and kept only if an
iteration preserves it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.checking.proof import integers
from padopt.checking.proof.elements import carried
from padopt.checking.proof.integers import both, if_else, inside, negation
from padopt.checking.proof.reductions import Elements
from padopt.checking.proof.tensors import Carried, Tensor, axes, substitute, values_of
from padopt.checking.proof.terms import ZERO, Term


class _Border(NamedTuple):
    """A guess that a new tensor holds `value` wherever `region`, a condition on `axes`, holds."""

    owner: Carried
    region: Term
    value: Term


def loop_refines(elements: Elements, old: Term, new: Term, known: Term) -> bool:
    """Whether an element of a new `loop` term is that of an old one."""
    ranks = old.payload[1]
    if ranks != new.payload[1]:
        return False
    counter = elements.fresh()
    olds, news = (
        values_of(term, counter, [elements.fresh("state") for _ in ranks]) for term in (old, new)
    )
    pairs = list(zip(olds, news, strict=True))
    trips, indices = old.args[0], old.args[1 : 1 + ranks[0]]
    sizes = [x for a, b in pairs for x in zip(a.start.shape, b.start.shape, strict=True)]
    is_alike = both(
        integers.equal(*[integers.maximum(term.args[0], ZERO) for term in (old, new)]),
        integers.all_equal(indices, new.args[1 : 1 + ranks[0]]),
        inside(indices, olds[0].start.shape),
        integers.all_of(integers.at_most(a, b) for a, b in sizes),
    )
    if not elements.shows(known, is_alike):
        return False
    running = both(known, integers.in_range(counter, trips))
    invariant = _invariant(elements, pairs, known, running)
    for a, b in pairs:
        at = _anywhere(elements, a)
        is_real = substitute(inside(axes(a.start.rank), a.start.shape), at)
        starts = (substitute(value.start.body, at) for value in (a, b))
        updates = (substitute(x, at) for x in (a.update, substitute(b.update, invariant)))
        if not elements.refines(next(starts), next(starts), both(known, is_real)):
            return False
        if not elements.refines(next(updates), next(updates), both(running, is_real)):
            return False
    return True


def _anywhere(elements: Elements, value: Carried) -> dict[Term, Term]:
    return {axis: elements.fresh() for axis in axes(value.start.rank)}


def _invariant(
    elements: Elements, pairs: Sequence[tuple[Carried, Carried]], known: Term, running: Term
) -> dict[Term, Tensor]:
    """Finds the loop invariant: the contents of each new state, in terms of the old states."""

    def values_in(owner: Carried, region: Term, term: Term, there: Term) -> list[Term] | None:
        at = _anywhere(elements, owner)
        return elements.padding.values(substitute(term, at), both(there, substitute(region, at)))

    borders = [
        _Border(new, region, values[0])
        for old, new in pairs
        for region in _padded_regions(old.start.shape, new.start.shape)
        if len(values := values_in(new, region, new.start.body, known) or []) == 1
    ]
    while True:
        invariant = {new.state: _holding(old, new, borders) for old, new in pairs}
        kept = [
            border
            for border in borders
            if [border.value]
            == values_in(*border[:2], substitute(border.owner.update, invariant), running)
        ]
        if kept == borders:
            return invariant
        borders = kept


def _padded_regions(old: Sequence[Term], new: Sequence[Term]) -> list[Term]:
    """Conditions on `axes` for all of the padding, and for the border of each padded dim."""
    indices = axes(len(old))
    padded = [dim for dim in range(len(old)) if old[dim] is not new[dim]]
    is_padding = negation(inside(indices, old))
    shapes = [[*old[:dim], new[dim], *old[dim + 1 :]] for dim in padded]
    return [both(inside(indices, shape), is_padding) for shape in [new, *shapes] if padded]


def _holding(old: Carried, new: Carried, borders: Sequence[_Border]) -> Tensor:
    indices = axes(old.start.rank)
    real, element = carried(old.state, indices), carried(new.state, indices)
    if old.start.shape == new.start.shape:
        return Tensor(new.start.shape, real)
    for border in borders:
        if border.owner is new:
            element = if_else(border.region, border.value, element)
    return Tensor(new.start.shape, if_else(inside(indices, old.start.shape), real, element))
