"""A rewrite's answer when it does not apply."""

from typing import NamedTuple

from padopt.ir import Operation, Value


class Declined(NamedTuple):
    code: str
    """Stable, in kebab case, and listed in docs/remarks.md."""
    message: str
    culprit: Operation | Value | None = None
    """The op or value in the way."""
    note: str = ""
    """What to say at the culprit's location."""
    hint: str = ""
    """What would help."""
