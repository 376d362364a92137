"""An earlier import path of the names that hand-written directives print with."""

from padopt.syntax.printing.printer import Printer, PrintOptions

__all__ = ["PrintOptions", "Printer"]
