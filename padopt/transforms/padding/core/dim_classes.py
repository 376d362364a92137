"""Dim classes: the tensor dims that must grow together if one of them is padded.

Each op that padding can cross links some dims of its operands and results. A dim that is in no link
is pinned: the op needs it at its real size. The classes are what the links join.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property

from padopt.analysis.sizes import Sizes
from padopt.analysis.tensor_ops import is_uniform
from padopt.ir import Extent, Operation
from padopt.transforms.padding.core.links import Link, Relation
from padopt.transforms.padding.core.model import model_of


class DimClasses:
    """The links of some ops that `may_link` allows, and the classes that they form."""

    def __init__(
        self, ops: Iterable[Operation], sizes: Sizes, may_link: Callable[[Operation, Link], bool]
    ) -> None:
        self._parents: dict[Hashable, Hashable] = {}
        self.links: dict[Operation, list[Link]] = {}
        self.relations: list[Relation] = []
        """What the ops need of merged dims. A relation joins no classes."""
        for op in ops:
            is_made_to_size = len(op.results) == 1 and is_uniform(op.result)
            if not (op.results and op.operands) or is_made_to_size:
                continue
            if not (model := model_of(op)).obstacle():
                self.links[op] = []
                for link in model.links(sizes):
                    if may_link(op, link):
                        self.add(op, link)
                self.relations += model.relations()
        for link in (link for relation in self.relations for link in relation.links):
            self._join(link)

    @cached_property
    def members(self) -> dict[Hashable, list[tuple[Operation, Link]]]:
        """The links in each class, those of relations too. Ask once all links are added."""
        members: dict[Hashable, list[tuple[Operation, Link]]] = {}
        for op, links in (*self.links.items(), *((r.op, r.links) for r in self.relations)):
            for link in links:
                members.setdefault(self.find(link), []).append((op, link))
        return members

    def add_likeliest_pairings(self, may_link: Callable[[Operation, Link], bool]) -> None:
        """Tie the unit dims that an op leaves open in the way that is most often meant."""
        for op in self.links:
            for likeliest, *_ in model_of(op).unit_pairings():
                for link in likeliest:
                    if may_link(op, link):
                        self.add(op, link)

    def add(self, op: Operation, link: Link) -> None:
        """Join the classes of the dims that the op links."""
        self.links[op].append(link)
        self._join(link)

    def _join(self, link: Link) -> None:
        # An empty or a fill that CSE has shared must not tie its users together.
        for extent in link.extents:
            if not is_uniform(extent.value):
                self._parents[self.find(link)] = self.find(extent)

    def find(self, member: Link | Extent) -> Hashable:
        """The class of a link or a dim, as an object that is equal only for the same class."""
        node: Hashable = member
        while (parent := self._parents.get(node, node)) != node:
            self._parents[node] = self._parents.get(parent, parent)
            node = self._parents[node]
        return node
