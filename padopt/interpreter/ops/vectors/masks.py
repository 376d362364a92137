"""Making masks, and running an op under one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from padopt.interpreter.machine import Evaluator, Machine, implements, integers, results_of
from padopt.interpreter.ops.attributes import numbers
from padopt.interpreter.ops.elementwise import select
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Array, Data, Shape
from padopt.ir import Operation


def is_masked(op: Operation) -> bool:
    return op.parent_op is not None and op.parent_op.name == "vector.mask"


def enclosing_mask(op: Operation, machine: Machine) -> Callable[[], Data | None]:
    """Makes a function that gives the lanes which a `vector.mask` around the op enables, if any."""
    holder = op.parent_op
    if holder is None or not is_masked(op):
        return lambda: None
    return lambda: enabled(machine.frame[holder.operands[0]])


def enabled(mask: Array) -> Data:
    """A mask as booleans. Traps on poison."""
    return np.asarray(mask.defined_data() != 0)


def _corner(shape: Shape, sizes: Sequence[int]) -> Array:
    """The mask of the lanes that lie below `sizes` in every dim."""
    data = np.zeros(shape or (1,), np.int64)
    data[tuple([slice(max(size, 0)) for size in sizes])] = -1
    return Array(data.reshape(shape))


@implements("vector.create_mask")
def _create_mask(op: Operation, machine: Machine) -> Evaluator:
    shape = op.result.shaped_type.shape

    def run(*sizes: Any) -> Array:
        machine.allocate(shape, passes=2)
        return _corner(shape, integers(sizes))

    return run


@implements("vector.constant_mask")
def _constant_mask(op: Operation, machine: Machine) -> Evaluator:
    mask = _corner(op.result.shaped_type.shape, numbers(op, "mask_dim_sizes"))
    return lambda: mask


@implements("vector.mask")
def _mask(op: Operation, machine: Machine) -> Evaluator:
    """Runs the masked op, which applies the mask itself; see `enclosing_mask`."""
    body = machine.region(op.regions[0])
    held = op.regions[0].block.ops[0]
    if len(op.operands) > 1 and held.name != "vector.gather":
        raise Unsupported("LLVM 22 passes a value through no masked op but a gather")

    def run(mask: Array, passthru: Array | None = None) -> Any:
        values = body(())
        return results_of(op, values) if passthru is None else select(mask, values[0], passthru)

    return run
