"""An earlier import path of the names that hand-written directives read with."""

from padopt.syntax.parsing.reader import Argument, Draft, Reader, Use

__all__ = ["Argument", "Draft", "Reader", "Use"]
