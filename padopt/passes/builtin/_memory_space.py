"""The value of a `memory-space=` option."""

from padopt.diagnostics import InputError, Source
from padopt.ir import Attribute, DialectAttr, IntegerAttr, StringAttr
from padopt.passes import UsageError
from padopt.syntax.parsing.terms import Terms


def read_memory_space(given: int | str | None) -> Attribute | None:
    """The attribute that the option spells, or None if it is not given. Raises UsageError."""
    if given is None:
        return None
    text = str(given)
    try:
        space = Terms(Source("memory-space", text)).attribute(text, 0)
    except InputError:
        space = None
    if not isinstance(space, IntegerAttr | DialectAttr | StringAttr):
        example = "a number or an attribute such as #gpu.address_space<workgroup>"
        raise UsageError(f"'memory-space' must be {example}, not '{text}'")
    return space
