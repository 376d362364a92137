"""The terminator of the borrowed ops whose region gives one value: attention and scans."""

from padopt.ir import PURE, Operand, Operation


class YieldOp(Operation, register=False):
    """The op in the generic form."""

    name = "iree_linalg_ext.yield"
    yielded = Operand()

    is_borrowed = True
    is_terminator = True
    effects = PURE
    is_total = True


class CustomYield(YieldOp, register=False):
    """`iree_linalg_ext.yield %x : f32`"""

    format = "{attrs} {yielded} : {type(yielded)}"
