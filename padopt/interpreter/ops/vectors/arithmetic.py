"""Products and reductions of vectors.

LLVM may fuse their multiplications with their additions, and add in any order. So each of them is
one sum in the sense of `rounding`, whose noise a wide run measures.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from padopt.interpreter.formats import FloatFormat, Format, format_of, uninitialised
from padopt.interpreter.fused import multiply_add
from padopt.interpreter.machine import Evaluator, Machine, implements
from padopt.interpreter.ops.attributes import flags, numbers
from padopt.interpreter.ops.elementwise import select
from padopt.interpreter.ops.reductions import Axes, Contraction, neutral_term, reduce_axes
from padopt.interpreter.ops.vectors.masks import enclosing_mask
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import (
    Array,
    Data,
    RuntimeValue,
    as_array,
    as_scalar,
    assembled,
    either,
)
from padopt.ir import Operation, VectorType


class _Combiner:
    """The `kind` of an op, applied in the type of its result."""

    def __init__(self, op: Operation, machine: Machine) -> None:
        self.machine, self.format = machine, format_of(op.result.type)
        kind = str(op.attributes.get("kind", "<add>")).rpartition("<")[2].removesuffix(">")
        if kind in ("add", "mul", "and", "or", "xor"):
            kind += "f" if isinstance(self.format, FloatFormat) else "i"
        self.name = kind
        """The op of arith that it stands for."""
        neutral = neutral_term(kind, self.format)
        self.neutral = Array(np.asarray(self.format.fit(np.array(neutral, self.format.dtype))))
        self.is_stepwise = kind == "addf" and _precision(self.format) in machine.stepwise
        """Whether the sum must round after each term."""

    def reduce(self, start: Array, terms: Array, axes: Axes, mask: Data | None) -> Array:
        """Combines `start`, which has size 1 along `axes`, with the terms that `mask` enables."""
        machine, count = self.machine, math.prod([terms.shape[axis] for axis in axes])
        machine.allocate(terms.shape, passes=40 if machine.rounding.is_wide else 8)
        machine.has_reduced |= count > 1
        if mask is not None:
            terms = select(Array(mask), terms, self.neutral)
        if not self.is_stepwise:
            return reduce_axes(self.name, start, terms, axes, self.format, machine.rounding)
        machine.charge(8 * count)
        front = range(len(axes))
        rows = terms.map_layers(lambda x: np.moveaxis(x, axes, front).reshape(count, *start.shape))
        total = start.data
        for row in rows.data:
            total = self.format.fit(np.asarray(total + row))
        return assembled(total, either(start.poison, _any(rows.poison)))

    def product(self, x: Array, y: Array) -> Array:
        data = np.asarray(x.data * y.data)
        if not isinstance(self.format, FloatFormat):
            data = self.format.fit(data)
        elif self.name != "addf" or self.is_stepwise:
            data = self.machine.rounding.determined(data, self.format)
        return assembled(data, either(x.poison, y.poison))

    def accumulate(self, start: Array, x: Array, y: Array) -> Array:
        """Combines each lane of `start` with that of `x * y`. A float sum is rounded once."""
        format_, rounding = self.format, self.machine.rounding
        if self.name != "addf":
            return self.reduce(start, self.product(x, y), (), None)
        assert isinstance(format_, FloatFormat)
        self.machine.allocate(start.shape, passes=16 if format_.width < 64 else 50)
        if rounding.is_wide and not self.is_stepwise:
            data = rounding.sum(start.data, [x.data, y.data], np.multiply, format_)
        else:
            data = format_.fit(multiply_add(x.data, y.data, start.data, format_.width))
        return assembled(data, either(start.poison, either(x.poison, y.poison)))


def _precision(format_: Format) -> int | None:
    return format_.precision if isinstance(format_, FloatFormat) else None


def _any(poison: Data | None) -> Any:
    return None if poison is None else poison.any(0)


def _as_result(op: Operation) -> Callable[[Array], RuntimeValue]:
    """Makes a function that gives an array of the right lanes the form of the op's result."""
    type_ = op.result.type
    if isinstance(type_, VectorType):
        return lambda lanes: lanes.reshaped(type_.shape)
    return lambda lanes: as_scalar(lanes.reshaped(()))


@implements("vector.fma")
def _fma(op: Operation, machine: Machine) -> Evaluator:
    combiner = _Combiner(op, machine)
    return lambda x, y, start: combiner.accumulate(start, x, y)


@implements("vector.outerproduct")
def _outer_product(op: Operation, machine: Machine) -> Evaluator:
    combiner, mask_of = _Combiner(op, machine), enclosing_mask(op, machine)
    shape, format_ = op.result.shaped_type.shape, combiner.format

    def run(lhs: Array, rhs: RuntimeValue, start: Array | None = None) -> Array:
        x, y = lhs.reshaped((-1, 1)) if len(shape) == 2 else lhs, as_array(rhs)
        if start is not None:
            result = combiner.accumulate(start, x, y)
        else:
            machine.allocate(shape, passes=4)
            result, start = combiner.product(x, y), uninitialised(shape, format_)
            if isinstance(format_, FloatFormat):
                result.data = machine.rounding.determined(result.data, format_)
        mask = mask_of()
        return result if mask is None else select(Array(mask), result, start)

    return run


@implements("vector.reduction", "vector.multi_reduction")
def _reduction(op: Operation, machine: Machine) -> Evaluator:
    combiner, mask_of, finish = _Combiner(op, machine), enclosing_mask(op, machine), _as_result(op)
    shape = op.operands[0].shaped_type.shape or (1,)
    axes = (0,) if op.name == "vector.reduction" else tuple(sorted(numbers(op, "reduction_dims")))
    if not set(axes) <= set(range(len(shape))) or len(set(axes)) != len(axes):
        raise Unsupported("its reduction_dims are not distinct dims of its source")
    kept = tuple(1 if dim in axes else size for dim, size in enumerate(shape))
    fastmath = {*flags(op, "fastmath")}
    ruled_out = [
        test for flag, test in (("nnan", np.isnan), ("ninf", np.isinf)) if {flag, "fast"} & fastmath
    ]

    def run(source: Array, acc: RuntimeValue | None = None) -> RuntimeValue:
        start = combiner.neutral if acc is None else as_array(acc)
        terms = _without(source.reshaped(shape), ruled_out)
        start = start if acc is None else _without(start, ruled_out)
        result = combiner.reduce(start.reshaped(kept), terms, axes, mask_of())
        if fastmath and isinstance(combiner.format, FloatFormat):
            result.data = machine.rounding.relaxed(result.data, fastmath, combiner.format)
        return finish(_without(result, ruled_out))

    return run


def _without(lanes: Array, ruled_out: Sequence[Callable[[Data], Any]]) -> Array:
    """Makes poison of the lanes that a `fastmath` flag rules out."""
    for test in ruled_out:
        lanes = assembled(lanes.data, either(lanes.poison, test(lanes.data)))
    return lanes


def _along_loops(loops: Sequence[int], sizes: Sequence[int]) -> Callable[[Array], Array]:
    """Makes a function that gives a vector, whose dims are these loops, a dim for every loop."""
    order = sorted(range(len(loops)), key=loops.__getitem__)
    shape = [size if loop in loops else 1 for loop, size in enumerate(sizes)]
    return lambda vector: vector.map_layers(lambda data: data.transpose(order).reshape(shape))


@implements("vector.contract")
def _contract(op: Operation, machine: Machine) -> Evaluator:
    combiner, mask_of, finish = _Combiner(op, machine), enclosing_mask(op, machine), _as_result(op)
    factor, format_ = format_of(op.operands[0].type), combiner.format
    if factor is not format_ and (
        type(factor) is not type(format_) or factor.width > format_.width
    ):
        raise Unsupported("its accumulator cannot hold its factors")
    maps: Any = op.attributes["indexing_maps"]
    left, right, kept = loops = [[dim.value for dim in x.value.results] for x in maps.items]
    extents = [*op.operands[0].shaped_type.shape, *op.operands[1].shaped_type.shape]
    sizes = tuple(size for _, size in sorted(set(zip(left + right, extents, strict=True))))
    summed = tuple(loop for loop in range(len(sizes)) if loop not in kept)
    spreads = [_along_loops(each, sizes) for each in loops]
    contraction = Contraction(len(sizes), left, right, summed)
    is_plain_sum = combiner.name in ("addf", "addi") and not combiner.is_stepwise
    is_long = any(sizes[loop] > 1 for loop in summed)

    def run(*operands: RuntimeValue) -> RuntimeValue:
        x, y, start = [spread(as_array(v)) for spread, v in zip(spreads, operands, strict=True)]
        mask = mask_of()
        machine.has_reduced |= is_long
        if is_plain_sum and mask is None:
            machine.charge((3 if machine.rounding.is_wide else 1) * (30 + math.prod(sizes) / 2000))
            result = contraction.run(start, x, y, sizes, format_, machine.rounding)
        else:
            machine.allocate(sizes, passes=4)
            result = combiner.reduce(start, combiner.product(x, y), summed, mask)
        return finish(result.map_layers(lambda data: data.transpose([*kept, *summed])))

    return run
