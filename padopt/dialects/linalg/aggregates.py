"""Ops that stand for several structured ops: softmax and the Winograd transforms."""

from collections.abc import Sequence

from padopt.dialects.linalg.structured import (
    TENSOR_OR_MEMREF,
    DestinationStyleOp,
    equal,
    scalar_of,
    shape_of,
    undecided,
)
from padopt.ir import (
    DYNAMIC,
    I32,
    Extent,
    Formula,
    Invalid,
    Operand,
    Result,
    Results,
    Shape,
    TensorType,
    Tileable,
    shapes_agree,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR, Constraint


class _Aggregate(DestinationStyleOp):
    def output_shape(self, source: Shape, output: Shape) -> Shape:
        """The shape that the output must agree with. May raise Invalid."""
        return source

    def verify_signature(self) -> None:
        super().verify_signature()
        source, output = self.operand_types
        if scalar_of(source) is not scalar_of(output):
            raise Invalid(f"{source} and {output} must have the same element type")
        wanted = self.output_shape(shape_of(source), shape_of(output))
        if not shapes_agree(wanted, shape_of(output)):
            fitting = self.operands[1].shaped_type.with_shape(wanted)
            raise Invalid(f"the output must fit {fitting}, but is {output}")


class SoftmaxOp(_Aggregate, Tileable):
    name = "linalg.softmax"
    input = Operand(TENSOR_OR_MEMREF)
    output = Operand(TENSOR_OR_MEMREF)
    dimension = prop.integer()
    result_tensors = Results(RANKED_TENSOR)
    format = (
        "{attrs} dimension({dimension}) ins({input} : {type(input)})"
        " outs({output} : {type(output)}){result_tensors? -> {type(result_tensors)}}"
    )

    def verify_signature(self) -> None:
        super().verify_signature()
        if not 0 <= self.dimension < self.input.shaped_type.rank:
            raise Invalid(f"{self.input.type} has no dim {self.dimension}")

    @property
    def iterators(self) -> tuple[str, ...]:
        dims = range(self.input.shaped_type.rank)
        return tuple("reduction" if dim == self.dimension else "parallel" for dim in dims)

    def iteration_domain(self) -> Sequence[Extent]:
        return [Extent(self.input, dim) for dim in range(self.input.shaped_type.rank)]

    def preconditions(self) -> Sequence[Formula] | None:
        needed: list[Formula] = []
        for dim in range(self.input.shaped_type.rank):
            needed += equal(Formula.extent(self.input, dim), Formula.extent(self.output, dim))
        return undecided(needed)


def _of_rank(rank: int) -> Constraint:
    return Constraint(
        f"a tensor of rank {rank}", lambda t: isinstance(t, TensorType) and t.rank == rank
    )


def _format(source: str) -> str:
    return (
        f"{{attrs}} fmr({{fmr}}) ins({{{source}}} : {{type({source})}})"
        " outs({output} : {type(output)}) -> {type(result)}"
    )


class _Winograd(_Aggregate):
    """`F_m_r` computes tiles of m outputs with a filter of size r, from m + r - 1 inputs."""

    fmr = prop.keyword("F_2_3", "F_4_3", "F_2_5", type_=I32)
    result = Result(RANKED_TENSOR)

    @property
    def tile_sizes(self) -> tuple[int, int, int]:
        """The tile sizes of the output, the filter and the input."""
        outputs, taps = map(int, self.fmr.split("_")[1:])
        return outputs, taps, outputs + taps - 1


class WinogradFilterTransformOp(_Winograd):
    name = "linalg.winograd_filter_transform"
    filter = Operand(_of_rank(4))
    output = Operand(_of_rank(4))
    format = _format("filter")

    def output_shape(self, source: Shape, output: Shape) -> Shape:
        filters, *window, channels = source
        _, taps, inputs = self.tile_sizes
        if taps not in window or not set(window) <= {1, taps}:
            raise Invalid(f"the filter must be {taps}x{taps}, {taps}x1 or 1x{taps}")
        return (*(inputs if size == taps else 1 for size in window), channels, filters)


class WinogradInputTransformOp(_Winograd):
    name = "linalg.winograd_input_transform"
    input = Operand(_of_rank(4))
    output = Operand(_of_rank(6))
    format = _format("input")

    def output_shape(self, source: Shape, output: Shape) -> Shape:
        batch, *image, channels = source
        outputs, taps, inputs = self.tile_sizes

        def tiles(size: int, given: int) -> tuple[int, int]:
            if size == DYNAMIC:
                return inputs, DYNAMIC
            return (1, size) if given == 1 else (inputs, max(size - taps + 1, 0) // outputs)

        sizes, counts = zip(*map(tiles, image, output), strict=True)
        return (*sizes, *counts, batch, channels)


class WinogradOutputTransformOp(_Winograd):
    name = "linalg.winograd_output_transform"
    value = Operand(_of_rank(6))
    output = Operand(_of_rank(4))
    format = _format("value")

    def output_shape(self, source: Shape, output: Shape) -> Shape:
        outputs, _, inputs = self.tile_sizes

        def extent(size: int, count: int) -> int:
            if DYNAMIC in (size, count):
                return DYNAMIC
            if size not in (1, inputs):
                raise Invalid(f"a tile must have size 1 or {inputs}, not {size}")
            return count if size == 1 else count * outputs

        return (source[4], *map(extent, source[:2], source[2:4]), source[5])
