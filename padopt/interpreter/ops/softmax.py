"""The meaning of linalg.softmax."""

import numpy as np

from padopt.interpreter.formats import FloatFormat, format_of
from padopt.interpreter.machine import Evaluator, Machine, implements
from padopt.interpreter.ops.attributes import attribute
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Array, RuntimeValue, assembled, require_shape
from padopt.ir import Operation


@implements("linalg.softmax")
def _softmax(op: Operation, machine: Machine) -> Evaluator:
    axis, format_ = attribute(op, "dimension"), format_of(op.operands[1].type)
    if not isinstance(format_, FloatFormat):
        raise Unsupported("its elements are not floats")

    def run(source: Array, dest: Array) -> RuntimeValue:
        require_shape(source.shape, dest.shape, "has an input of {} and an output of {}")
        machine.allocate(source.shape, passes=20)
        powers = np.exp(source.data - source.data.max(axis, keepdims=True, initial=-np.inf))
        data = machine.rounding.approximate(powers / powers.sum(axis, keepdims=True), format_)
        machine.has_reduced = True
        poison = (
            None if source.poison is None else np.asarray(source.poison.any(axis, keepdims=True))
        )
        result = assembled(data, poison)
        if not op.results:
            dest.write(..., result)
        return result

    return run
