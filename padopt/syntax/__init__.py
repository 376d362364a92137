"""Text to IR and back, through the grammars."""

from padopt.syntax.op_names import OldOp
from padopt.syntax.parser import parse
from padopt.syntax.printer import Printer, PrintOptions
from padopt.syntax.printing import print_op, print_pieces
from padopt.syntax.reader import Argument, Draft, Reader, Use

__all__ = [
    "Argument",
    "Draft",
    "OldOp",
    "PrintOptions",
    "Printer",
    "Reader",
    "Use",
    "parse",
    "print_op",
    "print_pieces",
]
