"""The meaning of the inclusive scans of IREE and torch-mlir."""

import numpy as np

from padopt.dialects.common.scans import ScanOp
from padopt.interpreter.machine import Evaluator, Machine, implements
from padopt.interpreter.ops.attributes import is_vectorizable
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Array, as_array, require_shape
from padopt.ir import Operation


@implements("iree_linalg_ext.scan", "tm_tensor.scan")
def _scan(op: Operation, machine: Machine) -> Evaluator:
    assert isinstance(op, ScanOp)
    if not op.combines_elements or not is_vectorizable(op.region.block):
        raise Unsupported("its region does more than arithmetic on two elements")
    if op.last.users:
        raise Unsupported("its accumulator is used, whose value padopt does not know")
    combine, dim = machine.block(op.region.block), op.dimension

    def run(source: Array, output: Array, accumulator: Array) -> tuple[Array, Array]:
        require_shape(output.shape, source.shape, "has an output of {} for an input of {}")
        scanned = machine.copy(source)
        for n in machine.iterate(range(1, source.shape[dim]), source.shape[dim]):
            before, here = (np.index_exp[:] * dim + np.index_exp[k : k + 1] for k in (n - 1, n))
            scanned.write(here, as_array(combine([scanned.at(before), source.at(here)])[0]))
        return scanned, accumulator

    return run
