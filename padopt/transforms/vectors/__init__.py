"""Vectorization: small linalg ops and pads on tensors become straight-line code on 1-D vectors.

    %r = linalg.matmul ins(%a, %b : tensor<2x1xf32>, tensor<1x8xf32>) outs(%c : tensor<2x8xf32>)

becomes, for each row %i,

    %x = vector.broadcast (tensor.extract %a[%i, 0])
    %y = vector.fma %x, (vector.transfer_read %b[0, 0]), (vector.transfer_read %c[%i, 0])
    %r = vector.transfer_write %y, %c[%i, 0]

One loop of the op runs along the lanes, and the others are unrolled. So there is no vector of
higher rank, which LLVM would lower through shuffles and the stack.

planning  which ops are legal, and which loop runs along the lanes
emitter   builds scalars and vectors at one place, each once
access    reads and writes rows of a tensor whose size may be known only at run time
body      unrolls the body of a linalg op
strips    makes a loop of an op that writes many rows
tiles     tensors whose elements are at hand in vectors
loops     has loops carry those vectors
driver    puts these together
"""

from padopt.transforms.vectors.driver import apply
from padopt.transforms.vectors.planning import (
    MAX_ELEMENTS,
    Plan,
    is_copy,
    pads_read_by,
    plan,
    sizes_of,
)

__all__ = ["MAX_ELEMENTS", "Plan", "apply", "is_copy", "pads_read_by", "plan", "sizes_of"]
