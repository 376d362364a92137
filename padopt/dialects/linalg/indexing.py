"""How a structured op's indexing maps must fit its operands. Real IR has few distinct maps."""

from collections.abc import Sequence

from padopt.affine import AffineMap
from padopt.ir import DYNAMIC, Invalid, Shape
from padopt.memo import memoized


@memoized
def loop_sources(maps: tuple[AffineMap, ...]) -> Sequence[tuple[int, int]]:
    """For each loop, the first operand and dim that it indexes alone."""
    found: dict[int, tuple[int, int]] = {}
    for n, map_ in enumerate(maps):
        for dim, index in enumerate(map_.results):
            if index.kind == "dim":
                found.setdefault(index.value, (n, dim))
    return [found[loop] for loop in sorted(found)]


@memoized
def verify_maps(maps: tuple[AffineMap, ...], loops: int, ranks: tuple[int, ...]) -> None:
    if len(maps) != len(ranks):
        raise Invalid(f"has {len(maps)} indexing maps for {len(ranks)} operands")
    for n, (map_, rank) in enumerate(zip(maps, ranks, strict=True)):
        if map_.num_symbols:
            raise Invalid(f"indexing map #{n} must have no symbols")
        if map_.num_dims != loops:
            raise Invalid(f"indexing map #{n} has {map_.num_dims} dims for {loops} loops")
        if rank != len(map_.results):
            raise Invalid(f"operand #{n} has rank {rank}, but its indexing map is {map_}")
    if len(loop_sources(maps)) != loops:
        raise Invalid("has a loop whose size no operand gives: it is never an index by itself")


def verify_static_shapes(maps: tuple[AffineMap, ...], shapes: Sequence[Shape]) -> None:
    sizes = [shapes[n][dim] for n, dim in loop_sources(maps)]
    if DYNAMIC in sizes:
        return
    corners = [0] * len(sizes), [size - 1 for size in sizes]
    for n, (map_, shape) in enumerate(zip(maps, shapes, strict=True)):
        for dim, (index, size) in enumerate(zip(map_.results, shape, strict=True)):
            if size in (DYNAMIC, 0) or (index.kind == "dim" and size == sizes[index.value]):
                continue
            try:
                least, most = sorted(index.evaluate(corner) for corner in corners)
            except ArithmeticError:
                raise Invalid(f"indexing map #{n} divides by zero") from None
            if least < 0:
                raise Invalid(f"indexing map #{n} gives a negative index in dim {dim}")
            if most >= size or index.kind == "dim":
                wanted = f"{'' if index.kind == 'dim' else 'at least '}{most + 1}"
                raise Invalid(f"dim {dim} of operand #{n} must be {wanted}, but is {size}")
