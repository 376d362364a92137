"""The error for a wrong command line or pipeline, and hints for misspelt words."""

from collections.abc import Iterable


class UsageError(Exception):
    """A flag, a pipeline or a pass's option is wrong."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message that offers the closest known word, or nothing if none is close."""
    from difflib import get_close_matches

    known = list(known)
    close = get_close_matches(word, known, n=1, cutoff=0.7)
    close = close or [name for name in known if len(word) > 3 and name.startswith(word)]
    return f"; did you mean '{close[0]}'?" if close else ""
