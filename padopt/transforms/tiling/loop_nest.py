"""Builds the loops that go over the tiles of an iteration domain."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padopt.ir import LoopLike, Size, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after


class LoopNest(NamedTuple):
    """Perfectly nested loops, whose innermost body is yet to be filled."""

    loops: list[LoopLike]
    """Outermost first."""
    offsets: dict[int, Value]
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
        """Have the innermost loop pass these values on to the next tile."""
        rewriter.set_operands(self.loops[-1].loop_body.terminator, values)


def build_for_nest(
    ranges: Mapping[int, tuple[Size, Size, Size]],
    inits: Sequence[Value],
    builder: Builder,
    rewriter: Rewriter,
) -> LoopNest:
    """One `scf.for` for each dim's lower bound, upper bound and step, all carrying `inits`."""
    nest, carried = LoopNest([], {}, builder), inits
    for dim, bounds in ranges.items():
        loop, body = nest.body.for_loop(*bounds, carried)
        assert isinstance(loop, LoopLike)
        if nest.loops:
            nest.set_yielded(loop.results, rewriter)
            for result, init in zip(loop.results, inits, strict=True):
                name_after(result, init, "next")
        (offset,) = loop.induction_variables
        offset.name = f"i{dim}"
        pairs = zip(loop.iter_args, inits, strict=True)
        carried = [name_after(iter_arg, init, "acc") for iter_arg, init in pairs]
        nest = LoopNest([*nest.loops, loop], nest.offsets | {dim: offset}, body)
    return nest
