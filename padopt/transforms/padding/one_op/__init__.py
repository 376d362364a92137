"""Pads the loops of a linalg op on tensors, with values or masks that keep its results.

    %r = linalg.matmul ins(%a, %b) outs(%c)            // 5x7, 7x8 and 5x8

becomes, with each loop rounded up to a multiple of 4,

    %a_padded = tensor.pad %a high[3, 1] { yield 0.0 }
    %b_padded = tensor.pad %b high[1, 0] { yield 0.0 }
    %c_padded = tensor.pad %c high[3, 0] { yield 0.0 }
    %r_padded = linalg.matmul ins(%a_padded, %b_padded) outs(%c_padded)
    %r = tensor.extract_slice %r_padded[0, 0] [5, 8] [1, 1]

This is legal if each growing loop indexes the operands alone or in a window, and if no added
iteration traps or changes a real element of a result. `padopt.analysis.neutral` finds values for
which that is proven. Where there are none, the body is masked.
"""

from padopt.transforms.padding.one_op.building import Padded, apply
from padopt.transforms.padding.one_op.options import CopyBack, Options
from padopt.transforms.padding.one_op.planning import Plan, plan

__all__ = ["CopyBack", "Options", "Padded", "Plan", "apply", "plan"]
