"""The ops of linalg that have indexing maps and a body.

A body runs on whole arrays. Only the loops that carry a value from one iteration to the next run
one by one, and not even those where the body is a sum, a product, a maximum or the like,
with or without a mask. A sum of products, such as a matmul or a convolution, goes to BLAS.
"""

import math
from collections.abc import Sequence
from operator import index
from typing import Any, NamedTuple

import numpy as np

from padopt.interpreter.formats import FloatFormat, format_of
from padopt.interpreter.machine import Evaluator, Machine, Runner, implements, results_of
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

_MOST_LANES = 1 << 21
"""A larger op is run in parts, which bounds the memory that its body takes."""
_PRODUCTS_PER_UNIT_OF_WORK = 8000


class _Reduction(NamedTuple):
    """An output that the body combines with a term, as in `%sum = arith.addf %out, %term`."""

    combiner: Operation
    term: Value
    mask: Operation | None = None
    """An `arith.select %counts, %sum, %out`, which leaves some terms out."""

    @property
    def name(self) -> str:
        return self.combiner.name.removeprefix("arith.")


def _may_give_poison(op: Operation) -> bool:
    return bool(
        {"nnan", "ninf", "fast", "nsw", "nuw"}
        & {*flags(op, "fastmath"), *flags(op, "overflowFlags")}
    )


def _reduction(so_far: Value | None, yielded: Value) -> _Reduction | None:
    """Matches `yield combiner(so_far, term)`, where only a mask also looks at the running value."""
    mask = yielded.op if yielded.op and yielded.op.name == "arith.select" else None
    if mask is not None:
        if mask.operands[2] is not so_far or yielded.use_count != 1:
            return None
        yielded = mask.operands[1]
    combiner = yielded.op
    if so_far is None or combiner is None or so_far not in combiner.operands:
        return None
    if so_far.use_count != 1 + bool(mask) or yielded.use_count != 1 or _may_give_poison(combiner):
        return None
    if combiner.name.removeprefix("arith.") not in reductions.COMBINERS:
        return None
    return _Reduction(combiner, combiner.operands[combiner.operands[0] is so_far], mask)


class _Structured:
    """One op, with the fastest way of running it that its maps and its body allow."""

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
        masks = [found.mask for found in self.reductions if found.mask]
        wanted = [found.term for found in self.reductions] + [mask.operands[0] for mask in masks]
        self.terms = machine.block(block, combiners + masks, wanted)
        """The body up to the term of each reduction, followed by the condition of each mask."""
        self.contraction = self._find_contraction()
        """For a sum of products: the body up to the two factors, and what is done with them."""
        self.footprints: Sequence[Sequence[int]] = [range(self.loop_count)]
        """For each of the largest arrays that are made, the loops along which it has a size."""
        if self.contraction:
            self.footprints = self.contraction[1].loops

    def _find_reductions(self) -> list[_Reduction]:
        kept = self.loop_count - len(self.carrying)
        if not (self.carrying and self.on_lanes and self.are_projections):
            return []
        if any(len(output.bare) != kept for output in self.outputs):
            return []
        running = self.block.arguments[self.first_output :] or [None] * len(self.outputs)
        found = list(map(_reduction, running, self.block.terminator.operands))
        matched = [
            reduction for reduction in found if reduction and not self._is_stepwise(reduction)
        ]
        return matched if len(matched) == len(found) else []

    def _is_stepwise(self, reduction: _Reduction) -> bool:
        """Whether this is a sum that must round after each term, and so runs term by term."""
        format_ = format_of(reduction.term.type)
        if reduction.name != "addf" or not isinstance(format_, FloatFormat):
            return False
        return format_.precision in self.machine.stepwise

    def _find_contraction(self) -> tuple[Runner, reductions.Contraction] | None:
        if len(self.reductions) != 1 or self.reductions[0].mask:
            return None
        [total] = self.reductions
        product = total.term.op
        names = (total.name, product and product.name)
        if product is None or names not in (("addf", "arith.mulf"), ("addi", "arith.muli")):
            return None
        if product not in self.block.ops or total.term.use_count != 1 or _may_give_poison(product):
            return None
        pairs = zip(self.block.arguments, self.accesses, strict=True)
        used: dict[Value, set[int]] = {value: access.used_loops for value, access in pairs}
        for op in self.block.ops[:-1]:
            if op.regions or not op.is_used:
                return None  # Its arrays might be larger than either factor.
            own = {index(attribute(op, "dim"))} if op.name == "linalg.index" else set()
            used[op.result] = own.union(*[used.get(value, ()) for value in op.operands])
        left, right = (used.get(factor, set()) for factor in product.operands)
        factors = self.machine.block(self.block, [product, total.combiner], product.operands)
        return factors, reductions.Contraction(self.loop_count, left, right, self.carrying)

    def run(self, *operands: Any) -> Any:
        shapes = [x.shape if has else () for x, has in zip(operands, self.is_shaped, strict=True)]
        box = list(map(range, loop_extents(self.accesses, shapes, self.loop_count)))
        outputs = list(operands[self.first_output :])
        self.machine.charge(15 + 5 * len(operands))
        if all(box):
            if any(len(box[loop]) > 1 for loop in self.carrying):
                self.machine.has_reduced = True
            require_accesses_inside(self.accesses, shapes, box)
            outputs = self._compute(list(operands), box)
        return results_of(self.op, outputs)

    def _compute(self, operands: list[Any], box: Box) -> list[Array]:
        first, on_tensors = self.first_output, bool(self.op.results)
        by_points = not self.on_lanes or (not on_tensors and self._overlap(operands))
        steps = self._part_sizes(box)
        is_one_part = steps == list(map(len, box))
        if on_tensors and is_one_part and not by_points and self._covers(operands[first:]):
            parts = zip(self.outputs, self._run_box(operands, box), operands[first:], strict=True)
            return [a.in_dim_order(lanes, box).reshaped(old.shape) for a, lanes, old in parts]
        if on_tensors:
            for output in operands[first:]:
                self.machine.allocate(output.shape)
            operands[first:] = [output.copy() for output in operands[first:]]
        if by_points:
            for point in points(box, self.machine):
                self._run_point(operands, point)
        else:
            corners = [loop[::step] for loop, step in zip(box, steps, strict=True)]
            for corner in points(corners, self.machine):
                part = [loop[at : at + n] for loop, at, n in zip(box, corner, steps, strict=True)]
                self._write(operands, part, self._run_box(operands, part))
        return [output.trimmed() for output in operands[first:]]

    def _overlap(self, operands: Sequence[Any]) -> bool:
        """Whether an iteration may read memory that another one writes."""
        maps = self.op.maps
        for data in (output.data for output in operands[self.first_output :]):
            if any(
                size > 1 and not step for size, step in zip(data.shape, data.strides, strict=True)
            ):
                return True
        return any(
            self.is_shaped[other]
            and np.may_share_memory(operands[other].data, operands[n].data)
            and (operands[other] is not operands[n] or maps[other] != maps[n] or self.carrying)
            for n in range(self.first_output, len(operands))
            for other in range(n)
        )

    def _covers(self, outputs: Sequence[Array]) -> bool:
        """Whether the op writes every element of its outputs."""
        return self.are_projections and all(
            loop is not None or size == 1
            for access, output in zip(self.outputs, outputs, strict=True)
            for loop, size in zip(access.loops, output.shape, strict=True)
        )

    def _part_sizes(self, box: Box) -> list[int]:
        """How many iterations of each loop can run at once."""
        is_serial = not self.reductions
        sizes = [1 if is_serial and n in self.carrying else len(r) for n, r in enumerate(box)]
        for loops in self.footprints:
            while math.prod([sizes[loop] for loop in loops]) > _MOST_LANES:
                # A sum is split last, since each part of it is rounded.
                longest = max(
                    loops, key=lambda n: (sizes[n] > 8 and n not in self.carrying, sizes[n])
                )
                sizes[longest] = (sizes[longest] + 1) // 2
        return sizes

    def _arguments(self, operands: Sequence[Any], box: Box) -> list[Any]:
        if self.uses_indices:
            self.machine.frame[self.block] = [Array(lane) for lane in lanes_of(box)]
        arguments = list(operands[: len(self.is_read)])
        for n, is_read in enumerate(self.is_read):
            if is_read and self.is_shaped[n]:
                access = self.accesses[n]
                arguments[n] = access.read(operands[n], box).trimmed()
                self.machine.charge(3 if access.is_projection else 30)
                if not access.is_view:
                    self.machine.allocate(arguments[n].shape, passes=6)
        return arguments

    def _run_box(self, operands: Sequence[Any], box: Box) -> list[Array]:
        arguments = self._arguments(operands, box)
        if not self.reductions:
            return list(map(as_array, self.body(arguments)))
        shape, machine = tuple(map(len, box)), self.machine
        starts = arguments[self.first_output :]
        effort = 4 if machine.rounding.is_wide else 1
        if self.contraction:
            factors, contraction = self.contraction
            moved = sum([math.prod([shape[n] for n in loops]) for loops in self.footprints])
            machine.charge(
                effort * (25 + math.prod(shape) / _PRODUCTS_PER_UNIT_OF_WORK + moved / 200)
            )
            x, y = map(as_array, factors(arguments))
            format_ = format_of(self.reductions[0].term.type)
            return [contraction.run(starts[0], x, y, shape, format_, machine.rounding)]
        machine.allocate(shape, passes=6 * effort * len(self.reductions))
        computed = list(map(as_array, self.terms(arguments)))
        conditions, results = iter(computed[len(self.reductions) :]), []
        for found, start, terms in zip(self.reductions, starts, computed, strict=False):
            name, format_ = found.name, format_of(found.term.type)
            terms = terms.broadcast_to(shape)
            if found.mask:
                terms = reductions.masked(name, terms, next(conditions), format_)
            results.append(
                reductions.reduce_axes(name, start, terms, self.carrying, format_, machine.rounding)
            )
        return results

    def _write(self, operands: Sequence[Any], box: Box, lanes: list[Array]) -> None:
        outputs = operands[self.first_output :]
        # One output's new value may be a view of another's old one.
        lanes = [value.copy() for value in lanes] if len(lanes) > 1 else lanes
        for access, output, value in zip(self.outputs, outputs, lanes, strict=True):
            self.machine.allocate(value.shape, passes=4)
            access.write(output, box, value)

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
