"""What a pass is made of. docs/python-api.md shows how to write one."""

from padopt.passes.base import Pass
from padopt.passes.context import Context
from padopt.passes.options import option
from padopt.passes.usage import UsageError

__all__ = ["Context", "Pass", "UsageError", "option"]
