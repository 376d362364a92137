"""Builds the loops that go over the tiles of an iteration domain."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padopt.affine import AffineMap, dim, symbol
from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import InsertSliceOp, ParallelInsertSliceOp
from padopt.ir import INDEX, Attribute, Block, LoopLike, Region, Size, Slice, Value, op_class
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after, name_size

_PRODUCT = AffineMap(1, 1, (dim(0) * symbol(0),))


class LoopNest(NamedTuple):
    """Perfectly nested loops, whose innermost body is yet to be filled."""

    loops: list[LoopLike]
    """Outermost first."""
    offsets: Mapping[int, Size]
    """For each tiled dim of the domain, where the current tile starts."""
    body: Builder
    """Inserts into the innermost loop."""

    @property
    def iter_args(self) -> Sequence[Value]:
        return self.loops[-1].iter_args

    @property
    def results(self) -> Sequence[Value]:
        return self.loops[0].results

    def set_yielded(self, values: Sequence[Value], rewriter: Rewriter) -> None:
        """Have the innermost `scf.for` pass these values on to the next tile."""
        rewriter.set_operands(self.loops[-1].loop_body.terminator, values)

    def yield_tiles(
        self, parts: Sequence[Value], slices: Sequence[Slice], rewriter: Rewriter
    ) -> None:
        """End the body by putting each part into its slice of the tensor that the nest carries."""
        places = list(zip(parts, self.iter_args, slices, strict=True))
        if self.loops[-1].is_parallel:
            inside = self.body.at_end_of(self.loops[-1].loop_body.terminator.regions[0].block)
            for part, whole, slice_ in places:
                inside.insert(ParallelInsertSliceOp.build(part, whole, *slice_))
            return
        updated = [
            self.body.insert(InsertSliceOp.build(part, whole, *slice_)).result
            for part, whole, slice_ in places
        ]
        for value, init in zip(updated, self.loops[0].initial_values, strict=True):
            name_after(value, init, "next")
        self.set_yielded(updated, rewriter)


def build_for_nest(
    ranges: Mapping[int, tuple[Size, Size, Size]],
    inits: Sequence[Value],
    builder: Builder,
    rewriter: Rewriter,
) -> LoopNest:
    """One `scf.for` for each dim's lower bound, upper bound and step, all carrying `inits`."""
    nest, carried = LoopNest([], {}, builder), inits
    for position, bounds in ranges.items():
        loop, body = nest.body.for_loop(*bounds, carried)
        assert isinstance(loop, LoopLike)
        if nest.loops:
            nest.set_yielded(loop.results, rewriter)
            for result, init in zip(loop.results, inits, strict=True):
                name_after(result, init, "next")
        (offset,) = loop.induction_variables
        offset.name = f"i{position}"
        pairs = zip(loop.iter_args, inits, strict=True)
        carried = [name_after(iter_arg, init, "acc") for iter_arg, init in pairs]
        nest = LoopNest([*nest.loops, loop], {**nest.offsets, position: offset}, body)
    return nest


def build_forall_nest(
    counts: Mapping[int, Size],
    sizes: Mapping[int, Size],
    inits: Sequence[Value],
    builder: Builder,
    rewriter: Rewriter,
    mapping: Attribute | None = None,
) -> LoopNest:
    """Build one normalized `scf.forall`, given the number and the size of the tiles in each dim."""
    rank, types = len(counts), [init.type for init in inits]
    end = op_class("scf.forall.in_parallel").create()
    block = Block([*[INDEX] * rank, *types], [end])
    ranges = mixed_fields(lower_bound=[0] * rank, upper_bound=[*counts.values()], step=[1] * rank)
    loop = builder.create(
        "scf.forall",
        outputs=inits,
        result_tensors=types,
        body=Region(block),
        mapping=mapping,
        **{name if "static" in name else f"dynamic_{name}": v for name, v in ranges.items()},
    )
    assert isinstance(loop, LoopLike)
    for iter_arg, init in zip(loop.iter_args, inits, strict=True):
        name_after(iter_arg, init, "acc")
    body, offsets = rewriter.before(end), {}
    for position, variable in zip(counts, loop.induction_variables, strict=True):
        variable.name = f"i{position}"
        offset = body.apply(_PRODUCT, [variable, sizes[position]])
        offsets[position] = name_size(offset, variable, "offset")
    return LoopNest([loop], offsets, body)
