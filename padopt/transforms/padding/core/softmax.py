"""Pads `linalg.softmax` as one op.

    %y = linalg.softmax dimension(1) ins(%x : tensor<3x6xf32>) ...

becomes

    %p = tensor.pad %x low[0, 0] high[1, 2] {-inf}
    %s = linalg.softmax dimension(1) ins(%p : tensor<4x8xf32>) ...
    %y = tensor.extract_slice %s[0, 0] [3, 6] [1, 1]

The exponential of -inf adds nothing to a row's sum, so the elements must be able to hold it.
"""

from collections.abc import Mapping

from padopt.analysis.bounds import Bounds
from padopt.analysis.dim_classes import DimClasses, obstacle
from padopt.analysis.sizes import Sizes
from padopt.ir import Extent, Operation
from padopt.rewrite.declined import Declined
from padopt.transforms.padding.core.growth import Growth, Plan
from padopt.transforms.padding.one_op.options import Options
from padopt.transforms.padding.one_op.shapes import plan_loop


def plan(op: Operation, multiples: Mapping[int, int | None], bounds: Bounds) -> Plan | Declined:
    """A plan for `alignment.engine` that grows these dims, as `--pad` grows a linalg op's loops."""
    if reason := obstacle(op):
        return Declined("cannot-pad", f"not padded: {reason}", hint="decompose the softmax first")
    sizes = Sizes()
    classes, growths = DimClasses([op], sizes, lambda op, link: True), {}
    for dim in multiples:
        extents = [Extent(operand, dim) for operand in op.operands]
        loop = plan_loop(dim, extents, Options(multiples), bounds)
        if isinstance(loop, Declined):
            return loop
        if loop.grows:
            growths[classes.find(classes.links[op][dim])] = Growth(loop.size, loop.multiple)
    return Plan([op], classes, sizes, growths.get)
