"""Pads the ops that expand and collapse dims.

    tensor.expand_shape %x : 13x50 into 1x13x50     =>     ... %x_padded : 16x64 into 1x16x64

A merged dim has the padding of its factors inside it. Unit dims that follow each other can be
paired in any way that keeps their order, and the reassociation is made to fit.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, groupby, islice, pairwise, product

from padopt.analysis.neutral import AbstractScalar
from padopt.analysis.padding_contents import Border, Contents, borders, join
from padopt.analysis.sizes import Sizes
from padopt.dialects.common.reshapes import Reassociation, collapsed_shape
from padopt.dialects.tensor import CollapseShapeOp, ExpandShapeOp, ReshapeOp
from padopt.ir import Extent, Operation, Shape, Value
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.growth import Padded, Plan, grown_dims, grown_type
from padopt.transforms.padding.core.links import Link, Product, Relation
from padopt.transforms.padding.core.model import PaddingModel
from padopt.transforms.utils.slicing import cast_to

MAX_PAIRINGS = 64
"""How many ways to pair one run of unit dims are considered."""

_Pairing = dict[int, int]
"""For each of some collapsed dims, the expanded dim that it stands for."""


class _ReshapeModel(PaddingModel[CollapseShapeOp | ExpandShapeOp]):
    moves_elements = True

    @property
    def _expanded(self) -> Shape:
        op = self.op
        return (op.src if isinstance(op, CollapseShapeOp) else op.result).tensor_type.shape

    def _link(self, collapsed: int, expanded: int) -> Link:
        if isinstance(self.op, CollapseShapeOp):
            return self.tie({0: expanded}, {0: collapsed})
        return self.tie({0: collapsed}, {0: expanded})

    def _large_dims(self) -> list[list[int]]:
        """For each collapsed dim, the dims of its group that are not unit dims."""
        shape = self._expanded
        return [[dim for dim in group if shape[dim] != 1] for group in self.op.reassociation]

    def links(self, sizes: Sizes) -> Iterable[Link]:
        groups = enumerate(self._large_dims())
        return [self._link(collapsed, large[0]) for collapsed, large in groups if len(large) == 1]

    def relations(self) -> Iterable[Relation]:
        op, is_collapse = self.op, isinstance(self.op, CollapseShapeOp)
        for collapsed, large in enumerate(self._large_dims()):
            if len(large) > 1:
                whole = (
                    self.tie({}, {0: collapsed}) if is_collapse else self.tie({0: collapsed}, {})
                )
                parts = (
                    self.tie({0: n}, {}) if is_collapse else self.tie({}, {0: n}) for n in large
                )
                yield Product(op, whole, tuple(parts))

    def contents(self, result: Value, operands: Sequence[Padded], plan: Plan) -> Contents:
        source, flows = operands[0], self.flows(plan)

        def held(border: Border) -> AbstractScalar:
            # An element is past the end of a merged dim if it is past the end of any factor.
            choices = [
                list(borders([use.dim for use in link.uses if source.growths[use.dim]]))
                for link in flows
                if any(extent.dim in border for extent in link.defined)
            ]
            ways = [frozenset[int]().union(*way) for way in product(*choices)]
            return join(*map(source.at, ways)) if ways else AbstractScalar()

        return Contents.tabulate(grown_dims(plan.of_value(result)), held)

    def _pairings(self) -> Iterator[list[_Pairing]]:
        shape, groups = self._expanded, self.op.reassociation
        for is_unit, dims in groupby(range(len(shape)), lambda dim: shape[dim] == 1):
            run = list(dims)
            # Among unit dims alone, the real one is first if a reduction has kept the others.
            likeliest = {
                collapsed: group[0 if group[-1] == len(shape) - 1 else -1]
                for collapsed, group in enumerate(groups)
                if is_unit and set(run).issuperset(group)
            }
            if likeliest:
                choices = islice(combinations(run, len(likeliest)), MAX_PAIRINGS)
                yield [likeliest, *(dict(zip(likeliest, each, strict=True)) for each in choices)]

    def unit_pairings(self) -> Iterable[Sequence[Sequence[Link]]]:
        for pairings in self._pairings():
            yield [[self._link(*pair) for pair in pairing.items()] for pairing in pairings]

    def _groups(self, plan: Plan) -> Reassociation:
        """The reassociation, with each unit dim that grows in the group of its partner."""
        grown, groups = set(plan.links[self.op]), self.op.reassociation
        paired: _Pairing = {}
        has_moved = False
        for pairings in self._pairings():
            pairs = {
                pair for each in pairings for pair in each.items() if self._link(*pair) in grown
            }
            paired |= next(each for each in pairings if pairs.issubset(each.items()))
            has_moved |= any(expanded not in groups[collapsed] for collapsed, expanded in pairs)
        if not has_moved:
            return groups
        starts = [large[0] if large else paired[n] for n, large in enumerate(self._large_dims())]
        return [list(range(*pair)) for pair in pairwise([0, *starts[1:], len(self._expanded)])]

    def build(self, engine: Engine) -> None:
        op, plan, builder = self.op, engine.plan, engine.rewriter.before(self.op)
        source, growths, groups = (
            engine.operand(op, 0),
            plan.of_value(op.result),
            self._groups(plan),
        )
        type_ = grown_type(op.result, growths)
        twin: Operation
        # The two sides may differ in which of two equal sizes their types state.
        if isinstance(op, CollapseShapeOp):
            twin = CollapseShapeOp.build(source.value, groups)
        else:
            sizes = [
                engine.tensors.stated_size(Extent(op.result, dim), growth, builder)
                if growth
                else size
                for dim, (size, growth) in enumerate(
                    zip(op.mixed_output_shape, growths, strict=True)
                )
            ]
            merged = type_.with_shape(collapsed_shape(type_.shape, groups))
            twin = ExpandShapeOp.build(cast_to(builder, source.value, merged), groups, sizes, type_)
        twin.attributes |= op.discardable_attributes
        tensor = cast_to(builder, builder.insert(twin).result, type_)
        engine.replace(op, [Padded(tensor, growths, self.contents(op.result, [source], plan))])


class CollapseModel(_ReshapeModel, op=CollapseShapeOp):
    stop_reason = "it joins a padded dim with another"


class ExpandModel(_ReshapeModel, op=ExpandShapeOp):
    stop_reason = "it splits a padded dim, or makes a new one"


class GeneralReshapeModel(PaddingModel[ReshapeOp], op=ReshapeOp):
    stop_reason = "its sizes do not follow from those of the function's arguments"
