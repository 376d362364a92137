"""Parallel loops. An element whose value depends on the order of the iterations is poison."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from padopt.interpreter.machine import Evaluator, Machine, implements, integers, results_of
from padopt.interpreter.ops.attributes import groups, mixed, numbers
from padopt.interpreter.ops.control import loop_range, points
from padopt.interpreter.ops.slices import SLICE_KEYS, window, writer
from padopt.interpreter.traps import Trap, Unsupported
from padopt.interpreter.values import Array, Data, RuntimeValue
from padopt.ir import MemRefType, Operation, UnrankedMemRefType, Value

_Sweep = Callable[[Iterator[tuple[int, ...]]], list[Any]]
"""Runs the iterations in the given order, and gives the results of the loop."""


def _differences(a: Array, b: Array) -> Data:
    """Where two arrays have other bits, or either is poison. Any NaN equals any other."""
    differs = np.asarray(a.data.view(np.int64) != b.data.view(np.int64))
    differs &= (a.data == a.data) | (b.data == b.data)
    for layer in (a.poison, b.poison):
        differs |= False if layer is None else layer
    return differs


def _captured_buffers(op: Operation) -> list[Value]:
    return [x for x in op.captured_values() if isinstance(x.type, MemRefType | UnrankedMemRefType)]


def _in_both_orders(
    sweep: _Sweep, ranges: Sequence[range], buffers: Sequence[Array], machine: Machine
) -> tuple[list[Any], list[Any]]:
    """Runs a loop backwards and forwards, and poisons the buffers where the two runs disagree."""
    before = [machine.copy(buffer) for buffer in buffers]
    backward = sweep(points([loop[::-1] for loop in ranges], machine))
    after = [machine.copy(buffer) for buffer in buffers]
    for buffer, contents in zip(buffers, before, strict=True):
        buffer.write(..., contents)
    forward = sweep(points(ranges, machine))
    for buffer, contents in zip(buffers, after, strict=True):
        buffer.write(..., Array(buffer.data, _differences(buffer, contents)))
    return forward, backward


def _reads_only_what_it_writes(output: Value) -> bool:
    """Whether each read of a shared output is spelt as a slice that the iteration also inserts."""

    def spelling(op: Operation) -> object:
        return op.operands[groups(op)[-3].start :], [numbers(op, key) for key in SLICE_KEYS]

    users = [user for user in output.users if user.name != "tensor.dim"]
    inserts = [user for user in users if user.name == "tensor.parallel_insert_slice"]
    written = [spelling(insert) for insert in inserts if insert.operands[0] is not output]
    return all(
        user.name in ("tensor.extract_slice", "tensor.parallel_insert_slice")
        and spelling(user) in written
        for user in users
    )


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
    writers = [(x, writer(x, machine), window(x, x.operands[0])) for x in inserts]
    buffers = _captured_buffers(op)
    # If an iteration reads only what it writes, then one order shows every race.
    needs_both_orders = buffers or not all(map(_reads_only_what_it_writes, block.arguments[rank:]))

    def sweep(outputs: Sequence[Array], order: Iterator[tuple[int, ...]]) -> list[Array]:
        results = [machine.copy(output) for output in outputs]
        # An iteration sees the outputs as they came in, with poison where another has written.
        seen = [Array(output.data, output.as_buffer().poison) for output in outputs]
        taken = [Array(np.zeros(output.shape, np.bool_)) for output in outputs]
        for point in order:
            body([*point, *seen])
            written = []
            for insert, write, locate in writers:
                source, _, *rest = operands = [machine.frame[value] for value in insert.operands]
                n = insert.operands[1].index - rank
                try:
                    place = locate(operands, results[n].shape)
                    clashes = place.of(taken[n]).data
                    earlier = place.of(results[n]).copy() if clashes.any() else None
                    write(source, results[n], *rest)
                except Trap as trap:
                    trap.op = insert
                    raise
                if earlier is not None:
                    races = clashes & _differences(earlier, source)
                    races |= False if source.poison is None else source.poison
                    write(Array(source.data, races), results[n], *rest)
                written.append((n, place))
            for n, place in written:
                taken[n].data[place.where] = True
                seen[n].mark_poison(place.where)
        return results

    def run(*operands: Any) -> Any:
        ranges = list(map(loop_range, *[read(operands) for read in readers]))
        outputs = operands[shared]
        if not needs_both_orders:
            results = sweep(outputs, points(ranges, machine))
        else:
            live = [machine.frame[value] for value in buffers]
            orders = _in_both_orders(lambda order: sweep(outputs, order), ranges, live, machine)
            results = [Array(a.data, _differences(a, b)) for a, b in zip(*orders, strict=True)]
        return results_of(op, [result.trimmed() for result in results])

    return run


@implements("scf.parallel")
def _parallel(op: Operation, machine: Machine) -> Evaluator:
    *bounds, initial = groups(op)
    block = op.regions[0].block
    body, combiners = machine.block(block), list(map(machine.region, block.terminator.regions))
    buffers = _captured_buffers(op)

    def run(*operands: RuntimeValue) -> Any:
        def sweep(order: Iterator[tuple[int, ...]]) -> list[Any]:
            totals = list(operands[initial])
            for point in order:
                steps = zip(combiners, totals, body(point), strict=True)
                totals = [combine([total, term])[0] for combine, total, term in steps]
            return totals

        ranges = list(map(loop_range, *[integers(operands[part]) for part in bounds]))
        if not buffers:
            return results_of(op, sweep(points(ranges, machine)))
        live = [machine.frame[value] for value in buffers]
        return results_of(op, _in_both_orders(sweep, ranges, live, machine)[0])

    return run
