"""Pads the ops that expand and collapse dims.

    tensor.expand_shape %x : 13x50 into 1x13x50     =>     ... %x_padded : 16x64 into 1x16x64

A dim stays padded if the reshape groups it with nothing but unit dims. Unit dims that follow each
other can be paired in any way that keeps their order, and the reassociation is made to fit.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, groupby, islice, pairwise

from padopt.analysis.sizes import Sizes
from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import CollapseShapeOp, ExpandShapeOp
from padopt.ir import Operation, Shape
from padopt.rewrite.builder import Builder
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.model import PaddingModel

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

    def restate_sizes(self, twin: Operation, engine: Engine, builder: Builder) -> None:
        grown, groups = set(engine.plan.links[self.op]), self.op.reassociation
        paired: _Pairing = {}
        has_moved = False
        for pairings in self._pairings():
            pairs = {
                pair for each in pairings for pair in each.items() if self._link(*pair) in grown
            }
            paired |= next(each for each in pairings if pairs.issubset(each.items()))
            has_moved |= any(expanded not in groups[collapsed] for collapsed, expanded in pairs)
        if has_moved:
            starts = [
                large[0] if large else paired[n] for n, large in enumerate(self._large_dims())
            ]
            bounds = [0, *starts[1:], len(self._expanded)]
            twin.update(reassociation=[list(range(*pair)) for pair in pairwise(bounds)])


class CollapseModel(_ReshapeModel, op=CollapseShapeOp):
    stop_reason = "it joins a padded dim with another"


class ExpandModel(_ReshapeModel, op=ExpandShapeOp):
    stop_reason = "it splits a padded dim, or makes a new one"

    def restate_sizes(self, twin: Operation, engine: Engine, builder: Builder) -> None:
        assert isinstance(self.op, ExpandShapeOp)
        super().restate_sizes(twin, engine, builder)
        sizes, growths = self.op.mixed_output_shape, engine.plan.of_value(self.op.result)
        for link in engine.plan.links[self.op]:
            if growth := growths[(extent := link.defined[0]).dim]:
                sizes[extent.dim] = engine.tensors.stated_size(extent, growth, builder)
        twin.update(**mixed_fields(output_shape=sizes))
