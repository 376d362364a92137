"""Decides how `--align` grows the factors of merged dims, and where a copy is cheaper.

    %q = linalg.matmul ... -> 13x24            %q = linalg.matmul ... -> 16x32
    expand_shape %q into 13x2x12        =>     expand_shape %q into 16x2x16

A factor that some role asks for gets its multiple. A merged dim that is still unaligned then grows
the factor that costs least. Classes that relations connect are solved together, and are left
apart, with a copy between them, if a matmul would grow by more than `max-inner-work` times what
its own alignment asks.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from typing import NamedTuple

from padopt.analysis import iree
from padopt.analysis.loop_roles import roles_of
from padopt.analysis.tensor_ops import gives_tensor, is_constant, is_uniform
from padopt.ir import Extent, Operation
from padopt.transforms.padding.core.dim_classes import DimClasses
from padopt.transforms.padding.core.factors import Factor, Factoring, ShapesOf
from padopt.transforms.padding.core.growth import Growth
from padopt.transforms.padding.core.links import Blocks, Link, Product, Relation, Use


class Request(NamedTuple):
    """What the roles ask of the dim classes."""

    multiples: Mapping[Hashable, int]
    growing: Collection[Hashable]
    """The classes that do not have their multiple yet, and may grow."""
    frozen: Collection[Hashable]
    """The classes that may not grow."""
    max_work: float | None
    max_inner_work: float
    keeps_signatures_plain: bool
    """Arguments and results may be padded only at their ends."""


class Solution(NamedTuple):
    growths: dict[Hashable, Growth | None]
    relations: list[Relation]
    stop_reasons: dict[Operation, str]


def solve(classes: DimClasses, request: Request, shapes_of: ShapesOf) -> Solution:
    """The growth of each class that a relation touches, and the relations that are kept."""
    relations, reasons = classes.relations, dict[Operation, str]()
    while True:
        factoring = Factoring(classes, relations, shapes_of)
        solver = _Solver(classes, factoring, request)
        dropped = solver.needless() or solver.solve()
        if not dropped:
            growths = {c: factoring.growth(c, solver.growth_of) for c in factoring.leaves}
            return Solution(growths, factoring.relations, reasons)
        reasons |= {relation.op: reason for relation, reason in dropped.items() if reason}
        relations = [relation for relation in factoring.relations if relation not in dropped]


class _Solver:
    def __init__(self, classes: DimClasses, factoring: Factoring, request: Request) -> None:
        self._classes, self._request = classes, request
        self._leaves, self._relations = factoring.leaves, factoring.relations
        self._multiples: dict[Factor, int] = {}
        links = [*(link for own in classes.links.values() for link in own)]
        links += [link for relation in self._relations for link in relation.links]
        self._linked = {member for link in links for member in (*link.uses, *link.defined)}
        self._frozen = {f for c in request.frozen for f in self._leaves.get(c, ())}
        self._spared = {
            leaf
            for class_, leaves in self._leaves.items()
            if class_ not in request.multiples
            and (self._is_pinned(class_) or self._has_role(class_))
            for leaf in leaves
        }
        """The factors that no merged dim grows for its own sake: that would add work or a copy."""

    def _extents(self, class_: Hashable) -> Iterator[Extent]:
        extents = (e for _, link in self._classes.members[class_] for e in link.extents)
        return (e for e in extents if not (is_uniform(e.value) or is_constant(e.value)))

    def _is_pinned(self, class_: Hashable) -> bool:
        """Whether some op makes or takes a tensor of the class at its real size."""
        for value, dim in self._extents(class_):
            if (
                value.op
                and not iree.is_boundary(value.op)
                and Extent(value, dim) not in self._linked
            ):
                return True
            for user in value.users:
                if gives_tensor(user) and not iree.is_boundary(user):
                    uses = (Use(user, n, dim) for n, v in enumerate(user.operands) if v is value)
                    if not self._linked.issuperset(uses):
                        return True
        return False

    def _has_role(self, class_: Hashable) -> bool:
        return any(roles_of(op) for op, _ in self._classes.members[class_])

    def needless(self) -> dict[Relation, str]:
        """The relations that would only move a copy, to a merged dim that nothing needs padded."""
        find, multiples = self._classes.find, self._request.multiples
        counts = Counter(find(link) for relation in self._relations for link in relation.links)
        return {
            relation: ""
            for relation in self._relations
            for whole in [
                find(
                    max(relation.links, key=self._elements)
                    if isinstance(relation, Blocks)
                    else relation.whole
                )
            ]
            if counts[whole] == 1 and whole not in multiples and self._is_pinned(whole)
        }

    def _elements(self, link: Link) -> int:
        return math.prod(leaf.size.constant or 1 for leaf in self._leaves[self._classes.find(link)])

    def growth_of(self, leaf: Factor) -> Growth | None:
        multiple, size = self._multiples.get(leaf, 1), leaf.size.constant
        if leaf.size.known_divisor % multiple == 0:
            return None
        return Growth(multiple=multiple) if size is None else Growth(_round_up(size, multiple))

    def _divisor(self, leaf: Factor) -> int:
        """The largest number that the factor's padded size is known to be a multiple of."""
        growth = self.growth_of(leaf)
        return (growth.size or growth.multiple) if growth else leaf.size.known_divisor

    def solve(self) -> dict[Relation, str]:
        """Choose the multiple of each factor. Returns the relations to leave out, if any."""
        request, faults = self._request, dict[Hashable, str]()
        asked = sorted(
            (c for c in self._leaves if c in request.multiples), key=lambda c: len(self._leaves[c])
        )
        # A dim that was aligned must stay so, once others have made its factors grow.
        for class_ in asked * 2:
            if self._is_touched(class_):
                self._align(class_)
        for class_, leaves in self._leaves.items():
            is_aligned = (
                math.prod(map(self._divisor, leaves)) % request.multiples.get(class_, 1) == 0
            )
            grows = any(map(self.growth_of, leaves))
            if (self._is_touched(class_) and not is_aligned) or (grows and self._is_barred(class_)):
                faults[class_] = ""
        return self._to_drop(faults or self._too_costly())

    def _is_touched(self, class_: Hashable) -> bool:
        return class_ in self._request.growing or any(map(self.growth_of, self._leaves[class_]))

    def _is_barred(self, class_: Hashable) -> bool:
        """Whether a class that would grow may not grow in that way."""
        request, leaves = self._request, self._leaves[class_]
        if request.max_work and self._ratio(leaves) > request.max_work:
            return True
        if not request.keeps_signatures_plain or not any(map(self.growth_of, leaves[1:])):
            return False
        values = [extent.value for extent in self._extents(class_)]
        return any(v.op is None or any(user.next is None for user in v.users) for v in values)

    def _align(self, class_: Hashable) -> None:
        leaves, multiple = self._leaves[class_], self._request.multiples[class_]
        if math.prod(map(self._divisor, leaves)) % multiple:
            options = [
                option for n in range(len(leaves)) if (option := self._option(leaves, n, multiple))
            ]
            if options:
                _, position, own = min(options)
                self._multiples[leaves[position]] = own
        # Whatever grows later keeps the divisors that this class counts on.
        for leaf in leaves:
            needed = math.gcd(multiple, self._divisor(leaf))
            self._multiples[leaf] = math.lcm(self._multiples.get(leaf, 1), needed)

    def _option(
        self, leaves: list[Factor], position: int, multiple: int
    ) -> tuple[float, int, int] | None:
        """What it costs to align a dim by one factor alone, and the multiple that it needs."""
        leaf, others = leaves[position], leaves[:position] + leaves[position + 1 :]
        if leaf.is_count or leaf in self._frozen or (others and leaf in self._spared):
            return None
        rest = math.prod(map(self._divisor, others))
        own = math.lcm(self._multiples.get(leaf, 1), multiple // math.gcd(multiple, rest))
        if leaf.size.constant is not None:
            return _round_up(leaf.size.constant, own) / self._divisor(leaf), position, own
        # A dynamic size may be small, so it grows only if that gives what the dim itself asks.
        is_free = all(other.size.constant for other in others) and multiple % rest == 0
        return (1, position, own) if is_free else None

    def _ratio(self, leaves: list[Factor]) -> float:
        """How many times larger the static factors become."""
        return math.prod(self._divisor(f) / f.size.constant for f in leaves if f.size.constant)

    def _excess(self, class_: Hashable) -> float:
        """How many times larger a class becomes than its own alignment asks."""
        leaves, multiple = self._leaves[class_], self._request.multiples.get(class_, 1)
        real = math.prod(leaf.size.constant or 0 for leaf in leaves)
        is_rounded = real and class_ in self._request.growing
        return self._ratio(leaves) * (real / _round_up(real, multiple) if is_rounded else 1)

    def _too_costly(self) -> dict[Hashable, str]:
        limit, faults = self._request.max_inner_work, {}
        excesses = {class_: self._excess(class_) for class_ in self._leaves}
        for op, links in self._classes.links.items():
            own = [class_ for class_ in map(self._classes.find, links) if class_ in excesses]
            total = math.prod(excesses[class_] for class_ in own)
            if total > limit * (1 + 1e-9) and roles_of(op):
                faults[max(own, key=excesses.__getitem__)] = (
                    f"{op.name} would do {total:.1f} times the work that its own alignment asks,"
                    f" and max-inner-work={limit:g}"
                )
        return faults

    def _to_drop(self, faults: Mapping[Hashable, str]) -> dict[Relation, str]:
        """The relations that share factors with a faulty class. Those of slices go first."""
        touching: dict[Factor, list[Relation]] = {}
        for relation in self._relations if faults else ():
            for leaf in self._leaves_of(relation):
                touching.setdefault(leaf, []).append(relation)
        dropped: dict[Relation, str] = {}
        seen: set[Factor] = set()
        for class_, reason in faults.items():
            connected = _connected(self._leaves[class_], seen, touching, self._leaves_of)
            blocks = [relation for relation in connected if not isinstance(relation, Product)]
            dropped |= dict.fromkeys(blocks or connected, reason)
        return dropped

    def _leaves_of(self, relation: Relation) -> list[Factor]:
        return [leaf for link in relation.links for leaf in self._leaves[self._classes.find(link)]]


def _connected(
    start: list[Factor],
    seen: set[Factor],
    touching: Mapping[Factor, list[Relation]],
    leaves_of: Callable[[Relation], list[Factor]],
) -> list[Relation]:
    """The relations that some factors reach, skipping and extending those in `seen`."""
    found: dict[Relation, None] = {}
    pending = list(start)
    while pending:
        if (leaf := pending.pop()) not in seen:
            seen.add(leaf)
            for relation in touching[leaf]:
                pending += [] if relation in found else leaves_of(relation)
                found[relation] = None
    return list(found)


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
