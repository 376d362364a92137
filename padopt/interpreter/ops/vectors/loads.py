"""Loads and stores of adjacent elements of a memref.

What a lane outside the memref's shape does depends on the target: LLVM goes on into the next row.
Such a run is no trap, since the program may count on that, so it is one that cannot be judged.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from padopt.interpreter.machine import Evaluator, Machine, implements, integers
from padopt.interpreter.ops.vectors.masks import enabled, is_masked
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Array, Data
from padopt.ir import Operation


def _places(base: Array, indices: Sequence[Any], lanes: Data) -> tuple[Data, ...]:
    """The NumPy index, in the memref, of the lanes that are on."""
    box = lanes.reshape((1,) * (len(base.shape) - lanes.ndim) + lanes.shape)
    where = tuple(n + start for n, start in zip(np.nonzero(box), integers(indices), strict=True))
    if any(((n < 0) | (n >= size)).any() for n, size in zip(where, base.shape, strict=True)):
        raise Unsupported("it has a lane outside the shape of its memref")
    return where


@implements("vector.load", "vector.store", "vector.maskedload", "vector.maskedstore")
def _access(op: Operation, machine: Machine) -> Evaluator:
    has_mask, is_load, first = "masked" in op.name, bool(op.results), int(op.name == "vector.store")
    vector = op.result if is_load else op.operands[-1 if has_mask else 0]
    shape, rank = vector.shaped_type.shape, op.operands[first].shaped_type.rank
    if not 0 < len(shape) <= rank or is_masked(op):
        raise Unsupported("its vector has no dim, more dims than its memref, or an outer mask")

    def run(*operands: Any) -> Array | None:
        machine.allocate(shape, passes=6 + 2 * rank)
        base: Array = operands[first]
        lanes = enabled(operands[-2]) if has_mask else np.ones(shape, np.bool_)
        where = _places(base, operands[first + 1 : first + 1 + rank], lanes)
        if not is_load:
            base.write(where, operands[-1 if has_mask else 0].at(lanes))
            return None
        if not has_mask:
            return base.at(where).reshaped(shape).trimmed()
        result: Array = operands[-1].copy()
        result.write(lanes, base.at(where))
        return result.trimmed()

    return run
