"""Decides which dims of size 1 a reshape ties, so that only those that a role asks for grow.

    %x = tensor.collapse_shape %h [[0], [1, 2]] : tensor<1x1x32xf32> into tensor<1x32xf32>

The row of `%x` may be either unit dim of `%h`, whatever the reassociation says. If `%h` also feeds
a batch matmul, the first is its batch and must stay 1, and the second is its row. So classes that
must grow are followed through the reshapes, first wherever only one pairing is left.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

from padopt.ir import Extent, Operation
from padopt.transforms.padding.core.dim_classes import DimClasses
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.model import model_of

Pairing = Sequence[Link]


def tie_unit_dims(
    classes: DimClasses,
    asked: Iterable[Link],
    fixed: Iterable[Extent],
    may_link: Callable[[Operation, Link], bool],
) -> None:
    """Add the links that carry the classes of `asked` through reshapes, clear of `fixed` dims."""
    growing = {classes.find(link) for link in asked}
    staying = {classes.find(extent) for extent in fixed} - growing
    choices: list[tuple[Operation, Sequence[Pairing]]] = [
        (op, pairings) for op in classes.links for pairings in model_of(op).unit_pairings()
    ]

    def ends(link: Link) -> list[Hashable]:
        return [classes.find(extent) for extent in link.extents]

    def useful(op: Operation, pairing: Pairing) -> tuple[Link, ...]:
        return tuple(
            link
            for link in pairing
            if not growing.isdisjoint(ends(link)) and staying.isdisjoint(ends(link))
            if may_link(op, link)
        )

    def score(links: Pairing) -> int:
        return sum(end in growing for link in links for end in ends(link))

    def sweep(*, guesses: bool) -> bool:
        """Add the links of each best pairing that has no rival, or that is the likeliest."""
        has_added = False
        for op, pairings in choices:
            made = classes.links[op]
            taken = {link for pairing in pairings for link in pairing if link in made}
            options = dict.fromkeys(useful(op, each) for each in pairings if taken.issubset(each))
            highest = max(map(score, options))
            best = [links for links in options if score(links) == highest]
            for link in best[0] if guesses or len(best) == 1 else ():
                if link not in made:
                    classes.add(op, link)
                    growing.add(classes.find(link))
                    has_added = True
        # A class travels against program order as fast as with it.
        choices.reverse()
        return has_added

    while sweep(guesses=False) or sweep(guesses=True):
        pass
