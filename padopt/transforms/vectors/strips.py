"""Runs an op that writes many rows as a loop over strips, each of a few rows.

    %r = linalg.exp ins(%x : tensor<100x8xf32>) outs(%y)

becomes

    %most = scf.for %i = 0 to 96 step 8 iter_args(%t = %y) {
      scf.yield (insert_slice (rows %i to %i + 7) into %t[%i, 0])
    }
    %r = insert_slice (rows 96 to 99) into %most[96, 0]

So many rows would not fit the registers. And the time that LLVM 22 takes to bufferize a chain of
writes grows with the fourth power of its length: 128 take seconds, and 256 take minutes.

This is legal since only loops that index every output are cut, and those may run in any order.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from padopt.ir import Formula, Size, Slice, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.loop_nest import build_for_nest
from padopt.transforms.utils import slicing
from padopt.transforms.vectors.planning import Loop, Plan


class Strip(NamedTuple):
    """A box of an op's iterations."""

    builder: Builder
    plan: Plan
    """The op's plan, with the loops of the box."""
    offsets: Mapping[int, Size]
    """Where the box starts, in each loop that is cut."""


Compute = Callable[[Strip, Sequence[Value]], Sequence[Value]]
"""From a strip, and its slice of each destination, to its slice of each result."""


def build(
    plan: Plan, dests: Sequence[Value], compute: Compute, builder: Builder, rewriter: Rewriter
) -> Sequence[Value]:
    """The results for the plan's outputs, computed strip by strip; at once if it cuts no loop."""

    def fill(strip: Strip, sizes: Mapping[int, Size], wholes: Sequence[Value]) -> Sequence[Value]:
        at, boxes = strip.builder, []
        for whole, loops in zip(wholes, plan.output_loops, strict=True):
            extents = slicing.stated_sizes(at, whole)
            offsets = [0 if n is None else strip.offsets.get(n, 0) for n in loops]
            pairs = zip(loops, extents, strict=True)
            boxes.append(Slice.of(offsets, [e if n is None else sizes.get(n, e) for n, e in pairs]))
        places = list(zip(wholes, boxes, strict=True))
        parts = compute(strip, [slicing.extract(at, *place).result for place in places])
        return [
            slicing.insert(at, p, *place).result for p, place in zip(parts, places, strict=True)
        ]

    def cut(strip: Strip, sizes: Mapping[int, Size], wholes: Sequence[Value]) -> Sequence[Value]:
        """Cut the first loop that is yet to be cut."""
        if len(sizes) == len(plan.steps):
            return fill(strip, sizes, wholes)
        n, step = plan.steps[len(sizes)]

        def part(at: Builder, offset: Size, size: Size, into: Sequence[Value]) -> Sequence[Value]:
            loops = list(strip.plan.loops)
            loops[n] = Loop(size, size) if isinstance(size, int) else Loop(1, step)
            inner = Strip(at, plan._replace(loops=tuple(loops)), {**strip.offsets, n: offset})
            return cut(inner, {**sizes, n: size}, into)

        loop = plan.loops[n]
        rest = 0 if loop.is_masked else loop.most % step
        end: Size = loop.most - rest
        if loop.is_masked:
            end = strip.builder.dim(dests[0], plan.output_loops[0].index(n))
        nest = build_for_nest({n: (0, end, step)}, wholes, strip.builder, rewriter)
        size: Size = step
        if loop.is_masked and step > 1:
            size = nest.body.minimum(step, Formula.of(end) - nest.offsets[n])
        nest.set_yielded(part(nest.body, nest.offsets[n], size, nest.iter_args), rewriter)
        return part(strip.builder, end, rest, nest.results) if rest else nest.results

    whole = Strip(builder, plan, {})
    return cut(whole, {}, dests) if plan.steps else compute(whole, dests)
