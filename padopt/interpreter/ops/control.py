"""Loops, branches and calls."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import index
from typing import Any

import numpy as np

from padopt.interpreter.formats import format_of
from padopt.interpreter.machine import Evaluator, Machine, Runner, implements, integers, results_of
from padopt.interpreter.ops.affine import compile_expr, compile_map
from padopt.interpreter.ops.attributes import attribute, groups, numbers
from padopt.interpreter.ops.constants import decoded
from padopt.interpreter.ops.in_place import may_be_private, share
from padopt.interpreter.traps import FailedAssertion, Trap, Unsupported
from padopt.interpreter.values import Array, Data, RuntimeValue, as_array
from padopt.ir import INDEX, ContainerType, Operation, SymbolRefAttr, to_signed


def loop_range(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise Trap(f"has the step {step}, which is not positive", step - 1)
    return range(lower, upper, step)


def _product(ranges: Sequence[range]) -> Iterator[tuple[int, ...]]:
    """Every combination of the ranges. Unlike `itertools.product`, it does not store them."""
    if not ranges:
        yield ()
    elif all(ranges):
        for first in ranges[0]:
            for rest in _product(ranges[1:]):
                yield (first, *rest)


def _trip_count(loop: range) -> int:
    """The length of a range. Unlike `len`, it works past 63 bits."""
    return max(0, -((loop.start - loop.stop) // loop.step))


def points(ranges: Sequence[range], machine: Machine) -> Iterator[tuple[int, ...]]:
    """The iterations of a nest of loops, in order."""
    return machine.iterate(_product(ranges), math.prod(map(_trip_count, ranges)))


@implements("scf.for")
def _for(op: Operation, machine: Machine) -> Evaluator:
    body, width = machine.region(op.regions[0]), format_of(op.operands[0].type).width
    is_unsigned = "unsignedCmp" in op.attributes
    # Index arithmetic is assumed not to overflow.
    highest = math.inf if op.operands[0].type is INDEX else 2 ** (width - (not is_unsigned)) - 1
    shared_inside, shared_after = (
        [n for n, value in enumerate(values) if not may_be_private(value)]
        for values in (op.regions[0].block.arguments[1:], op.results)
    )

    def run(*operands: RuntimeValue) -> Any:
        bounds, carried = integers(operands[:3]), list(operands[3:])
        loop = loop_range(*([n % (1 << width) for n in bounds] if is_unsigned else bounds))
        if (end := loop.start + _trip_count(loop) * loop.step) > highest:
            raise Trap(f"overflows: its counter would reach {end}", int(end - highest), 1)
        for position in machine.iterate(loop, _trip_count(loop)):
            share(carried, shared_inside)
            carried = body([to_signed(position, width) if is_unsigned else position, *carried])
        share(carried, shared_after)
        return results_of(op, carried)

    return run


@implements("affine.for")
def _affine_for(op: Operation, machine: Machine) -> Evaluator:
    body, (lower, upper, initial) = machine.region(op.regions[0]), groups(op)
    lowers, uppers = (compile_map(attribute(op, f"{side}BoundMap")) for side in ("lower", "upper"))

    def run(*operands: RuntimeValue) -> Any:
        start = max(bound(integers(operands[lower])) for bound in lowers)
        end = min(bound(integers(operands[upper])) for bound in uppers)
        carried = list(operands[initial])
        for (position,) in points([loop_range(start, end, attribute(op, "step"))], machine):
            carried = body([position, *carried])
        return results_of(op, carried)

    return run


@implements("scf.while")
def _while(op: Operation, machine: Machine) -> Evaluator:
    before, after = map(machine.region, op.regions)

    def run(*operands: RuntimeValue) -> Any:
        goes_on, *values = before(operands)
        while index(goes_on):
            goes_on, *values = before(after(values))
        return results_of(op, values)

    return run


@implements("scf.if", vectorizable=True)
def _if(op: Operation, machine: Machine) -> Evaluator:
    branches = [machine.region(region) if region.blocks else None for region in op.regions]
    on_lanes = cache(lambda: _masked_if(op, machine, branches))

    def run(condition: RuntimeValue) -> Any:
        if isinstance(condition, Array) and condition.shape:
            return results_of(op, on_lanes()(condition.defined_data() != 0))
        branch = branches[0 if index(condition) else 1]
        return results_of(op, branch(()) if branch else ())

    return run


def _masked_if(
    op: Operation, machine: Machine, branches: Sequence[Runner | None]
) -> Callable[[Data], list[Array]]:
    """Runs each branch on only the lanes that take it, since it may trap on the others."""
    scalars = [x for x in op.captured_values() if not isinstance(x.type, ContainerType)]
    dtypes = [format_of(type_).dtype for type_ in op.result_types]

    def run(truth: Data) -> list[Array]:
        frame = machine.frame
        lanes = {x: frame[x] for x in scalars if isinstance(frame[x], Array) and frame[x].shape}
        shape = np.broadcast_shapes(truth.shape, *[x.shape for x in lanes.values()])
        machine.allocate(shape, passes=8 * (len(lanes) + len(dtypes)))
        results = [Array(np.zeros(shape, dtype)) for dtype in dtypes]
        for branch, taken in zip(branches, (truth, ~truth), strict=True):
            if branch and (mask := np.broadcast_to(taken, shape)).any():
                frame.update({x: array.broadcast_to(shape).at(mask) for x, array in lanes.items()})
                for result, value in zip(results, branch(()), strict=True):
                    result.write(mask, as_array(value))
        frame.update(lanes.items())
        return results

    return run


@implements("affine.if", "scf.index_switch", "scf.execute_region")
def _one_region_of_several(op: Operation, machine: Machine) -> Evaluator:
    regions = [machine.region(region) if region.blocks else None for region in op.regions]
    choose = _chooser(op)

    def run(*operands: RuntimeValue) -> Any:
        region = regions[choose(integers(operands))]
        return results_of(op, region(()) if region else ())

    return run


def _chooser(op: Operation) -> Evaluator:
    """Makes a function that picks, from the op's operands, the region that runs."""
    if op.name == "scf.index_switch":
        cases = {case: n for n, case in enumerate(numbers(op, "cases"), 1)}
        return lambda operands: cases.get(operands[0], 0)
    if op.name == "affine.if":
        set_ = attribute(op, "condition")
        tests = [
            (compile_expr(expr, set_.num_dims), is_equality)
            for expr, is_equality in zip(set_.constraints, set_.equalities, strict=True)
        ]
        return lambda x: int(
            any(f(x) != 0 if is_equality else f(x) < 0 for f, is_equality in tests)
        )
    return lambda operands: 0


@implements("cf.br")
def _branch(op: Operation, machine: Machine) -> Evaluator:
    return lambda *operands: (op.successors[0], operands)


@implements("cf.cond_br")
def _conditional_branch(op: Operation, machine: Machine) -> Evaluator:
    parts = groups(op)[1:]

    def run(*operands: RuntimeValue) -> Any:
        taken = 0 if index(operands[0]) else 1
        return op.successors[taken], operands[parts[taken]]

    return run


@implements("cf.switch")
def _switch(op: Operation, machine: Machine) -> Evaluator:
    values = op.attributes.get("case_values")
    cases = [] if values is None else as_array(decoded(values)).data.tolist()

    def run(flag: RuntimeValue, *operands: RuntimeValue) -> Any:
        taken = cases.index(index(flag)) + 1 if index(flag) in cases else 0
        start = sum(len(block.arguments) for block in op.successors[:taken])
        target = op.successors[taken]
        return target, operands[start : start + len(target.arguments)]

    return run


@implements("cf.assert", vectorizable=True)
def _assert(op: Operation, machine: Machine) -> Evaluator:
    def run(condition: RuntimeValue) -> None:
        if not (condition.defined_data().all() if isinstance(condition, Array) else condition):
            raise FailedAssertion(f"fails: {op.attributes['msg']}")

    return run


@implements("ub.unreachable")
def _unreachable(op: Operation, machine: Machine) -> Evaluator:
    def run() -> None:
        raise Trap("is reached")

    return run


@implements("func.call")
def _call(op: Operation, machine: Machine) -> Evaluator:
    name = op.attributes["callee"]
    assert isinstance(name, SymbolRefAttr)
    callee = machine.symbols.lookup(op, name.path)
    if callee is None or callee.name != "func.func" or not callee.regions[0].blocks:
        raise Unsupported(f"{name} has no body here")
    machine.prepare(callee)

    def run(*operands: int | Array) -> Any:
        return results_of(op, machine.call(callee, operands))

    return run
