"""The ops of linalg that have indexing maps and a body.

A body runs on whole arrays. Only the loops that carry a value from one iteration to the next run
one by one, and not even those where the body is a sum, a product, a maximum or the like.
"""

import math
from collections.abc import Iterator, Sequence
from operator import index
from typing import Any, NamedTuple

import numpy as np

from padopt.interpreter.formats import format_of
from padopt.interpreter.machine import Evaluator, Machine, implements, results_of
from padopt.interpreter.ops import reductions
from padopt.interpreter.ops.attributes import attribute, flags, is_vectorizable
from padopt.interpreter.ops.control import points
from padopt.interpreter.ops.indexing import (
    Access,
    Box,
    lanes_of,
    loop_extents,
    require_accesses_inside,
)
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Array, RuntimeValue, as_array, as_scalar
from padopt.ir import ContainerType, Operation, ShapedType, Value

_MOST_LANES = 1 << 18
_FEWEST_POINTS_FOR_MATRIX_PRODUCTS = 1 << 15


class _Reduction(NamedTuple):
    combiner: Operation
    term: Value

    @property
    def name(self) -> str:
        return self.combiner.name.removeprefix("arith.")


def _has_flags(op: Operation) -> bool:
    return bool(flags(op, "fastmath") or flags(op, "overflowFlags"))


def _reduction(so_far: Value | None, yielded: Value) -> _Reduction | None:
    """Matches `yield combiner(so_far, term)`, where nothing else looks at the running value."""
    combiner = yielded.op
    if so_far is None or combiner is None or so_far not in combiner.operands:
        return None
    if so_far.use_count != 1 or yielded.use_count != 1 or _has_flags(combiner):
        return None
    if combiner.name.removeprefix("arith.") not in reductions.COMBINERS:
        return None
    return _Reduction(combiner, combiner.operands[combiner.operands[0] is so_far])


class _Structured:
    def __init__(self, op: Any, machine: Machine) -> None:
        self.op, self.machine = op, machine
        self.block = block = op.regions[0].block
        if any(isinstance(value.type, ContainerType) for value in block.arguments):
            raise Unsupported("its body works on more than scalars")
        self.accesses = [Access(map_) for map_ in op.maps]
        self.loop_count = len(op.iterators)
        self.first_output = len(op.inputs)
        self.outputs = self.accesses[self.first_output :]
        self.is_shaped = [isinstance(type_, ShapedType) for type_ in op.operand_types]
        self.is_read = [bool(argument.users) for argument in block.arguments]
        self.uses_indices = any(inner.name == "linalg.index" for inner in op.walk())
        self.body = machine.block(block)
        self.on_lanes = is_vectorizable(block)
        # Iterations that differ in one of the other loops write different elements.
        self.carrying = tuple(
            loop
            for loop in range(self.loop_count)
            if any(loop not in output.bare for output in self.outputs)
        )
        self.are_projections = all(output.is_projection for output in self.outputs)
        self.reductions = self._find_reductions()
        combiners = [found.combiner for found in self.reductions]
        self.terms = machine.block(block, combiners, [found.term for found in self.reductions])
        self.factors = self._find_factors()

    def _find_reductions(self) -> list[_Reduction]:
        kept = self.loop_count - len(self.carrying)
        if not (self.carrying and self.on_lanes and self.are_projections):
            return []
        if any(len(output.bare) != kept for output in self.outputs):
            return []
        running = self.block.arguments[self.first_output :] or [None] * len(self.outputs)
        found = list(map(_reduction, running, self.block.terminator.operands))
        return [] if None in found else [reduction for reduction in found if reduction]

    def _find_factors(self) -> Evaluator | None:
        """For a sum of products of two operands, perhaps cast: the body up to the two factors."""
        if len(self.reductions) != 1 or self.uses_indices:
            return None
        [total] = self.reductions
        product = total.term.op
        names = (total.name, product and product.name)
        if product is None or names not in (("addf", "arith.mulf"), ("addi", "arith.muli")):
            return None
        last = [product, total.combiner]
        if product not in self.block.ops or total.term.use_count != 1 or _has_flags(product):
            return None
        if any(len(op.operands) > 1 for op in self.block.ops[:-1] if op not in last):
            return None
        return self.machine.block(self.block, last, product.operands)

    def run(self, *operands: Any) -> Any:
        shapes = [x.shape if has else () for x, has in zip(operands, self.is_shaped, strict=True)]
        box = list(map(range, loop_extents(self.accesses, shapes, self.loop_count)))
        outputs = list(operands[self.first_output :])
        self.machine.charge(15 + 5 * len(operands))
        if all(box):
            require_accesses_inside(self.accesses, shapes, box)
            outputs = self._compute(list(operands), box)
        return results_of(self.op, outputs)

    def _compute(self, operands: list[Any], box: Box) -> list[Array]:
        first, on_tensors = self.first_output, bool(self.op.results)
        by_points = not self.on_lanes or (not on_tensors and self._overlap(operands))
        if not by_points and self.are_projections and (self.reductions or not self.carrying):
            count = math.prod(map(len, box))
            lanes = None
            if count >= _FEWEST_POINTS_FOR_MATRIX_PRODUCTS:
                lanes = self._contract(operands, box)
            if lanes is None and count <= _MOST_LANES:
                lanes = self._run_box(operands, box)
            if lanes is not None and on_tensors:
                return [o.in_dim_order(x, box) for o, x in zip(self.outputs, lanes, strict=True)]
            if lanes is not None:
                return self._write(operands, box, lanes)
        if on_tensors:
            for output in operands[first:]:
                self.machine.allocate(output.shape)
            operands[first:] = [output.copy() for output in operands[first:]]
        if by_points:
            for point in points(box):
                self._run_point(operands, point)
        else:
            for part in self._parts(box):
                self._write(operands, part, self._run_box(operands, part))
        return [output.trimmed() for output in operands[first:]]

    def _overlap(self, operands: Sequence[Any]) -> bool:
        """Whether an iteration may read memory that another one writes."""
        maps = self.op.maps
        return any(
            self.is_shaped[other]
            and np.may_share_memory(operands[other].data, operands[n].data)
            and (operands[other] is not operands[n] or maps[other] != maps[n] or self.carrying)
            for n in range(self.first_output, len(operands))
            for other in range(n)
        )

    def _parts(self, box: Box) -> Iterator[Box]:
        """Boxes of bounded size that cover `box`, in an order that keeps what loops carry."""
        is_serial = [n in self.carrying and not self.reductions for n in range(len(box))]
        steps = [1 if serial else len(loop) for serial, loop in zip(is_serial, box, strict=True)]
        while math.prod(steps) > _MOST_LANES:
            longest = steps.index(max(steps))
            steps[longest] = (steps[longest] + 1) // 2
        for corner in points([loop[::step] for loop, step in zip(box, steps, strict=True)]):
            yield [loop[at : at + n] for loop, at, n in zip(box, corner, steps, strict=True)]

    def _arguments(self, operands: Sequence[Any], box: Box) -> list[Any]:
        if self.uses_indices:
            self.machine.frame[self.block] = [Array(lane) for lane in lanes_of(box)]
        arguments = list(operands[: len(self.is_read)])
        for n, is_read in enumerate(self.is_read):
            if is_read and self.is_shaped[n]:
                if not self.accesses[n].is_projection:
                    self.machine.charge(30)
                arguments[n] = self.accesses[n].read(operands[n], box).trimmed()
                self.machine.allocate(arguments[n].shape)
        return arguments

    def _run_box(self, operands: Sequence[Any], box: Box) -> list[Array]:
        arguments = self._arguments(operands, box)
        if not self.reductions:
            return list(map(as_array, self.body(arguments)))
        shape = tuple(map(len, box))
        self.machine.allocate(shape, passes=10 * len(self.reductions))
        starts = arguments[self.first_output :]
        return [
            reductions.fold(
                found.name,
                start,
                as_array(term).broadcast_to(shape),
                self.carrying,
                format_of(found.term.type),
            )
            for found, start, term in zip(
                self.reductions, starts, self.terms(arguments), strict=True
            )
        ]

    def _contract(self, operands: Sequence[Any], box: Box) -> list[Array] | None:
        if self.factors is None or not all(self.is_shaped):
            return None
        lanes = lanes_of(box)
        for access in self.accesses:
            shape = np.broadcast_shapes(*map(np.shape, access.positions(lanes)))
            if math.prod(shape) > 64 * _MOST_LANES:
                return None
        arguments = self._arguments(operands, box)
        x, y = map(as_array, self.factors(arguments))
        if x.data.ndim == 0 or any(x.shape[loop] != len(box[loop]) for loop in self.carrying):
            return None
        per_unit = 5000 if x.data.dtype.kind == "f" else 400
        self.machine.charge(math.prod(map(len, box)) / per_unit + (x.data.size + y.data.size) / 50)
        format_ = format_of(self.reductions[0].term.type)
        total = reductions.contract(arguments[-1], x, y, self.carrying, format_)
        return None if total is None else [total]

    def _write(self, operands: Sequence[Any], box: Box, lanes: list[Array]) -> list[Array]:
        outputs = list(operands[self.first_output :])
        # One output's new value may be a view of another's old one.
        lanes = [value.copy() for value in lanes] if len(lanes) > 1 else lanes
        for access, output, value in zip(self.outputs, outputs, lanes, strict=True):
            self.machine.allocate(value.shape, passes=4)
            access.write(output, box, value)
        return outputs

    def _run_point(self, operands: Sequence[Any], point: tuple[int, ...]) -> None:
        self.machine.charge(6 * len(operands))
        self.machine.frame[self.block] = point
        places = [access.positions(point) for access in self.accesses]
        arguments = [
            as_scalar(operand.at(place)) if is_shaped else operand
            for operand, place, is_shaped in zip(operands, places, self.is_shaped, strict=True)
        ]
        for n, value in enumerate(self.body(arguments), self.first_output):
            operands[n].write(places[n], as_array(value))


@implements("linalg.*")
def _structured(op: Operation, machine: Machine) -> Evaluator:
    if not hasattr(op, "maps"):
        raise Unsupported("the interpreter does not implement it")
    return _Structured(op, machine).run


@implements("linalg.index", vectorizable=True)
def _index(op: Operation, machine: Machine) -> Evaluator:
    block = next(outer for outer in op.ancestors() if hasattr(outer, "maps")).regions[0].block
    loop = index(attribute(op, "dim"))

    def run() -> RuntimeValue:
        position: RuntimeValue = machine.frame[block][loop]
        return position

    return run
