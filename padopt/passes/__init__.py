"""The classes and functions for writing a pass. docs/python-api.md shows how to use them."""

from padopt.passes.base import Pass
from padopt.passes.context import Context
from padopt.passes.options import option
from padopt.passes.usage import UsageError

__all__ = ["Context", "Pass", "UsageError", "option"]
