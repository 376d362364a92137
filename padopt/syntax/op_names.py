"""An earlier import path of `OldOp`."""

from padopt.syntax.parsing.op_names import OldOp

__all__ = ["OldOp"]
