"""Text to IR and back, through the grammars."""

from padopt.syntax.parsing.op_names import OldOp
from padopt.syntax.parsing.parser import parse
from padopt.syntax.parsing.reader import Argument, Draft, Reader, Use
from padopt.syntax.printing.file_printer import print_op, print_pieces
from padopt.syntax.printing.printer import Printer, PrintOptions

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
