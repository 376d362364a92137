"""Collects the constants of two programs, since behaviour tends to change near them."""

from collections.abc import Iterator, Sequence

from padopt.affine import AffineExpr
from padopt.checking.sampling.reachability import constant_of
from padopt.ir import (
    INDEX,
    AffineMapAttr,
    DenseArrayAttr,
    FloatAttr,
    FloatType,
    IntegerAttr,
    IntegerSetAttr,
    IntegerType,
    Operation,
    ShapedType,
)

_LARGEST_TILE = 4096
_LARGEST_THRESHOLD = 2**32
_NARROWING = ("index_cast", "index_castui", "casts", "castu", "trunci", "sitofp", "uitofp")
_ROOTS = ("sqrt", "rsqrt", "log", "log2", "log10", "powf")


class Constants:
    """The constants of some functions, grouped by how the search uses them."""

    def __init__(self, functions: Sequence[Operation]) -> None:
        ops = [op for function in functions for op in function.walk()]
        elements: dict[tuple[type, float], None] = {}
        sizes: set[int] = set()
        compared: set[int] = set()
        divisors = {n for op in ops for n in _divisors(op)}
        integers = {limit for op in ops for limit in _width_limits(op)}
        for op in ops:
            for key, found in op.attributes.items():
                if isinstance(found, FloatAttr):
                    elements[float, found.value] = None
                elif isinstance(found, IntegerAttr) and key == "value":
                    elements[int, found.signed] = None
                    integers.add(found.signed)
                    sizes.update([found.signed] * (found.type is INDEX))
                    if any(".cmp" in user.name for user in op.result.users):
                        compared.add(found.signed)
                elif isinstance(found, DenseArrayAttr) and key != "operandSegmentSizes":
                    (compared if key == "cases" else sizes).update(found.values)
                elif isinstance(found, AffineMapAttr):
                    numbers = [n for expr in found.value.results for n in _numbers_in(expr)]
                    sizes.update(map(abs, numbers))
                    integers.update(numbers)
                elif isinstance(found, IntegerSetAttr):
                    compared.update(abs(n) for e in found.value.constraints for n in _numbers_in(e))
        integers |= sizes | compared
        sizes.update(
            n for op in ops for t in op.result_types if isinstance(t, ShapedType) for n in t.shape
        )
        self.elements = [number for _, number in elements]
        """The scalar constants, which serve as data."""
        self.sizes = sorted(size for size in sizes if 1 < size <= _LARGEST_TILE)
        """The numbers that may be the size of a tile."""
        self.compared = sorted(n for n in compared if abs(n) < 2**31)
        self.divisors = sorted(n for n in divisors if 1 < n <= _LARGEST_TILE)
        """The numbers by which the programs may test a size for divisibility."""
        self.thresholds = sorted(n for n in integers if 1 < abs(n) <= _LARGEST_THRESHOLD)
        """The numbers that each size and scalar must go past."""
        self.has_roots = any(op.name.partition(".")[2] in _ROOTS for op in ops)


def _numbers_in(expr: AffineExpr) -> list[int]:
    if expr.depth > 1:
        return _numbers_in(expr.lhs) + _numbers_in(expr.rhs)
    return [expr.value] if expr.kind == "constant" else []


def _divisors(op: Operation) -> Iterator[int]:
    name = op.name.partition(".")[2]
    if name.startswith(("rem", "div", "and")) and op.operands:
        number = constant_of(op.operands[-1]) or 0
        yield number + name.startswith("and")
    for found in op.attributes.values():
        if isinstance(found, IntegerSetAttr):
            yield from (abs(n) for expr in found.value.constraints for n in _numbers_in(expr))
        elif isinstance(found, AffineMapAttr) and any(
            ".cmp" in x.name for r in op.results for x in r.users
        ):
            yield from (abs(n) for expr in found.value.results for n in _numbers_in(expr))


def _width_limits(op: Operation) -> Iterator[int]:
    """Yields the limits beyond which an integer conversion wraps or rounds."""
    if op.name.partition(".")[2] in _NARROWING:
        type_ = op.result.type
        if isinstance(type_, IntegerType):
            yield from (-(2 ** (type_.width - 1)), 2 ** (type_.width - 1), 2**type_.width)
        elif isinstance(type_, FloatType):
            yield 2 ** (type_.format.fraction_bits + 1)
