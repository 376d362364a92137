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
from padopt.interpreter.ops.attributes import attribute, groups, mixed, numbers
from padopt.interpreter.ops.constants import decoded
from padopt.interpreter.ops.in_place import may_be_private, share
from padopt.interpreter.ops.slices import writer
from padopt.interpreter.traps import Trap, Unsupported
from padopt.interpreter.values import Array, Data, RuntimeValue, as_array
from padopt.ir import ContainerType, Operation, SymbolRefAttr, to_signed


def _range(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise Trap(f"has the step {step}, which is not positive", step - 1)
    return range(lower, upper, step)


def _product(ranges: Sequence[range]) -> Iterator[tuple[int, ...]]:
    """Unlike `itertools.product`, this takes no memory for a range that is past the budget."""
    if not ranges:
        yield ()
    elif all(ranges):
        for first in ranges[0]:
            for rest in _product(ranges[1:]):
                yield (first, *rest)


def _trip_count(loop: range) -> int:
    """Unlike `len`, this works past 63 bits."""
    return max(0, -((loop.start - loop.stop) // loop.step))


def points(ranges: Sequence[range], machine: Machine) -> Iterator[tuple[int, ...]]:
    """The iterations of a nest of loops, in order."""
    return machine.iterate(_product(ranges), math.prod(map(_trip_count, ranges)))


@implements("scf.for")
def _for(op: Operation, machine: Machine) -> Evaluator:
    body, width = machine.region(op.regions[0]), format_of(op.operands[0].type).width
    is_unsigned = "unsignedCmp" in op.attributes
    shared_inside, shared_after = (
        [n for n, value in enumerate(values) if not may_be_private(value)]
        for values in (op.regions[0].block.arguments[1:], op.results)
    )

    def run(*operands: RuntimeValue) -> Any:
        bounds, carried = integers(operands[:3]), list(operands[3:])
        loop = _range(*([n % (1 << width) for n in bounds] if is_unsigned else bounds))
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
        for (position,) in points([_range(start, end, attribute(op, "step"))], machine):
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


@implements("scf.forall")
def _forall(op: Operation, machine: Machine) -> Evaluator:
    *bounds, shared = groups(op)
    keys = ("staticLowerBound", "staticUpperBound", "staticStep")
    readers = [mixed(op, key, group) for key, group in zip(keys, bounds, strict=True)]
    block = op.regions[0].block
    body, rank = machine.block(block), len(numbers(op, "staticStep"))
    inserts = block.terminator.regions[0].block.ops
    for insert in inserts:
        if insert.name != "tensor.parallel_insert_slice":
            raise Unsupported(f"it ends in {insert.name}")
    writers = [(insert, writer(insert, machine)) for insert in inserts]

    def run(*operands: RuntimeValue) -> Any:
        ranges = list(map(_range, *[read(operands) for read in readers]))
        # Every iteration sees the outputs as they came in, so one that needs another's shows up.
        results = [as_array(output).copy() for output in operands[shared]]
        for result in results:
            machine.allocate(result.shape)
        for point in points(ranges, machine):
            body([*point, *operands[shared]])
            for insert, write in writers:
                source, _, *rest = [machine.frame[value] for value in insert.operands]
                try:
                    write(source, results[insert.operands[1].index - rank], *rest)
                except Trap as trap:
                    trap.op = insert
                    raise
        return results_of(op, [result.trimmed() for result in results])

    return run


@implements("scf.parallel")
def _parallel(op: Operation, machine: Machine) -> Evaluator:
    *bounds, initial = groups(op)
    block = op.regions[0].block
    body, combiners = machine.block(block), list(map(machine.region, block.terminator.regions))

    def run(*operands: RuntimeValue) -> Any:
        totals = list(operands[initial])
        ranges = list(map(_range, *[integers(operands[part]) for part in bounds]))
        for point in points(ranges, machine):
            steps = zip(combiners, totals, body(point), strict=True)
            totals = [combine([total, term])[0] for combine, total, term in steps]
        return results_of(op, totals)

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


@implements("affine.if", "scf.index_switch", "scf.execute_region", "memref.alloca_scope")
def _one_region_of_several(op: Operation, machine: Machine) -> Evaluator:
    regions = [machine.region(region) if region.blocks else None for region in op.regions]
    choose = _chooser(op)

    def run(*operands: RuntimeValue) -> Any:
        region = regions[choose(integers(operands))]
        return results_of(op, region(()) if region else ())

    return run


def _chooser(op: Operation) -> Evaluator:
    """From an op's operands to the number of the region that runs."""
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
            raise Trap(f"fails: {op.attributes['msg']}")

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
