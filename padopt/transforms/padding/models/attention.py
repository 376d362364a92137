"""Pads `iree_linalg_ext.attention` as one op, and hides the added keys with its mask.

    %r = iree_linalg_ext.attention ins(%q, %k, %v, %scale, %mask : 10x12, 10x12, 10x12, f32, 10x10)

becomes

    %q_padded = tensor.pad %q ... {0.0}          and likewise %k and %v
    %mask_padded = tensor.pad %mask ... {false}  or -inf, for a mask of floats
    %r = iree_linalg_ext.attention ins(... : 16x16, 16x16, 16x16, f32, 16x16)

An op that has no mask, or one that is the same for all keys, gets a mask that tells keys apart.

An added key has the score -inf, and so a weight of exactly 0. No finite score would do: it would
share in a row whose mask lowers all real keys alike. The mask is added to the score, and the weight
is multiplied with the value, so the added keys and values must be zeros and not just anything.

An infinite query gives a key of zeros the score NaN. That is harmless if the region leaves the
scores as they are: the real scores are not finite either, so the row was NaN before. Another
region, such as a cap by tanh, may make them finite, or may make NaN of 0. There each added key is a
copy of the first real one. Such a region must be free of traps and of `iree_linalg_ext.index`, and
the scale must be finite, since it multiplies the added features too.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from padopt.affine import AffineMap
from padopt.analysis.effects import is_effect_free
from padopt.analysis.sizes import Sizes
from padopt.dialects.iree_linalg_ext import KEY, MASK, QUERY, SCALE, VALUE, AttentionOp
from padopt.dialects.linalg import GenericOp
from padopt.dialects.linalg.structured import shape_of
from padopt.dialects.tensor import EmptyOp
from padopt.ir import (
    I1,
    FloatAttr,
    FloatType,
    Operation,
    Size,
    Type,
    Value,
    constant_of,
    element_of,
    number_attr,
)
from padopt.rewrite.builder import Builder
from padopt.transforms.padding.core.conversions import copy_into
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.links import Link, Use
from padopt.transforms.padding.core.masks import Digit, Limits, select_padding_value
from padopt.transforms.padding.core.model import PaddingModel


class AttentionModel(PaddingModel[AttentionOp], op=AttentionOp):
    def obstacle(self) -> str | None:
        if reason := super().obstacle():
            return reason
        if not self.op.keeps_scores:
            inside = [inner for inner in self.op.walk() if inner is not self.op]
            if not self.op.maps_scores or not all(map(_is_arithmetic, inside)):
                return "its region does more than arithmetic on the score"
            if not self._has_finite_scale:
                return "its region changes the scores, and its scale may be infinite"
        element = self._mask_element
        if isinstance(element, FloatType) and not math.isinf(number_attr(-math.inf, element).value):
            return "its mask cannot hold -inf"
        return None

    def links(self, sizes: Sizes) -> Iterable[Link]:
        for loop in range(len(self.op.iterators)):
            dims = {n: dim for n in range(len(self.op.operands)) for dim in self._dims(n, [loop])}
            in_result = {0: dims[self._output]} if self._output in dims else {}
            yield self.tie(dims, in_result)._replace(loop=loop)

    def needs(self) -> Mapping[int, tuple[Collection[int], float]]:
        loops = self.op.loops
        zeros = {QUERY: loops.features, KEY: loops.features + loops.keys, VALUE: loops.keys}
        needs = {n: (self._dims(n, own), 0.0) for n, own in zeros.items()}
        if self.op.mask is not None:
            needs[MASK] = self._dims(MASK, loops.keys), self._hidden
        return needs

    def overwrites(self, position: int) -> bool:
        return position == self._output

    def restate_sizes(self, twin: Operation, engine: Engine, builder: Builder) -> None:
        """Give the twin the keys and the mask with which the added keys have no weight."""
        assert isinstance(twin, AttentionOp)
        op, keys = self.op, self.op.loops.keys
        grown = {
            link.loop: link.uses[0]
            for link in engine.plan.links[op]
            if link.loop is not None and link.loop in keys
        }

        def limit(use: Use) -> Value | list[Digit]:
            growth = engine.plan.of_operand(op, use.position)[use.dim]
            return engine.tensors.limit(use.extent, growth, builder)

        def limits(loops: Sequence[int], among: Collection[int]) -> Limits:
            """The real sizes of some key loops, by their position in `loops`."""
            return {loops.index(n): limit(grown[n]) for n in among}

        if grown and not op.keeps_scores:
            own = limits(_loops_of(op.maps[KEY]), grown)
            repeated = _repeat_first(twin.inputs[KEY], self._dims(KEY, keys), own, engine, builder)
            twin.update(inputs=[twin.inputs[QUERY], repeated, *twin.inputs[VALUE:]])
        masked = _loops_of(op.maps[MASK]) if op.mask is not None else []
        if unmasked := [loop for loop in grown if loop not in masked]:
            loops = [*masked, *unmasked]
            mask = self._mask_along(loops, limits(loops, unmasked), twin, engine, builder)
            map_ = AffineMap.projection(len(op.iterators), loops)
            twin.update(
                inputs=[*twin.inputs[:MASK], mask],
                indexing_maps=(*op.maps[:MASK], map_, op.maps[-1]),
            )

    def _mask_along(
        self,
        loops: Sequence[int],
        limits: Limits,
        twin: AttentionOp,
        engine: Engine,
        builder: Builder,
    ) -> Value:
        """The twin's mask, repeated along the loops that it lacks, hiding all past `limits`."""
        element, domain = self._mask_element, twin.iteration_domain()
        sizes = [builder.dim(*domain[loop]) for loop in loops]
        hidden = builder.materialize(number_attr(self._hidden, element))
        if (source := twin.mask) is None:
            source = builder.materialize(number_attr(1, I1))
        own = AffineMap.projection(len(loops), range(len(shape_of(source.type))))
        made = _copy([(source, own)], sizes, builder)
        select_padding_value(made, 0, limits, hidden, engine.rewriter)
        made.result.name = "key_mask"
        return made.result

    @property
    def _has_finite_scale(self) -> bool:
        """Whether the scale is a constant that stays finite in base 2 and in the query's type."""
        scale = constant_of(self.op.inputs[SCALE])
        return isinstance(scale, FloatAttr) and all(
            math.isfinite(number_attr(2 * scale.value, element_of(self.op.inputs[n].type)).value)
            for n in (QUERY, SCALE)
        )

    @property
    def _output(self) -> int:
        return len(self.op.operands) - 1

    @property
    def _mask_element(self) -> Type:
        return I1 if self.op.mask is None else element_of(self.op.mask.type)

    @property
    def _hidden(self) -> float:
        """The element of the mask that hides a key."""
        return -math.inf if isinstance(self._mask_element, FloatType) else 0

    def _dims(self, position: int, loops: Collection[int]) -> list[int]:
        """The dims of an operand that some loops index."""
        return [n for n, loop in enumerate(self.op.maps[position].dim_positions()) if loop in loops]


def _is_arithmetic(op: Operation) -> bool:
    return op.is_total and is_effect_free(op) and not op.regions


def _loops_of(map_: AffineMap) -> list[int]:
    return [loop for loop in map_.dim_positions() if loop is not None]


def _repeat_first(
    tensor: Value, dims: Collection[int], limits: Limits, engine: Engine, builder: Builder
) -> Value:
    """The tensor, but past `limits` with the elements that it has where `dims` are all 0."""
    rank = tensor.tensor_type.rank
    whole = AffineMap.identity(rank)
    first = AffineMap(
        rank, 0, tuple(0 * e if n in dims else e for n, e in enumerate(whole.results))
    )
    sizes = [builder.dim(tensor, dim) for dim in range(rank)]
    made = _copy([(tensor, whole), (tensor, first)], sizes, builder)
    select_padding_value(made, 0, limits, made.region.block.arguments[1], engine.rewriter)
    return made.result


def _copy(
    inputs: Sequence[tuple[Value, AffineMap]], sizes: Sequence[Size], builder: Builder
) -> GenericOp:
    """A generic that copies its first input into a new tensor."""
    empty = builder.insert(EmptyOp.build(sizes, element_of(inputs[0][0].type))).result
    return copy_into(empty, inputs, builder)
