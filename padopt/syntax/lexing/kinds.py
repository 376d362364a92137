"""The kinds of tokens.

A kind is one character, so the kinds of a whole file are one string, in which a regex finds the
ops far sooner than a loop over the tokens would.
"""

import re
from typing import Final


class Kind:
    """The kinds of tokens. Each of `, : = ( ) [ ] { } < > -` is also its own kind."""

    VALUE: Final = "v"
    """`%name`, or `%name#1`."""
    BLOCK: Final = "^"
    """`^name`."""
    SYMBOL: Final = "@"
    """`@name`, or `@"name"`."""
    HASH_NAME: Final = "h"
    """`#name`: an attribute of a dialect, or an alias."""
    BANG_NAME: Final = "t"
    """`!name`: a type of a dialect, or an alias."""
    DOTTED_NAME: Final = "D"
    """`tensor.pad`."""
    OP_KEYWORD: Final = "k"
    """A name without a dot that always starts an op, such as `return`."""
    NAME: Final = "w"
    """Any other name without a dot."""
    NUMBER: Final = "n"
    STRING: Final = "s"
    ANGLES: Final = "a"
    """A whole `<...>` that holds no value."""
    ARROW: Final = "R"
    RESOURCES: Final = "M"
    """A whole `{-# ... #-}`."""
    END: Final = "$"
    """The end of the file, or of the op that is being read."""
    OTHER: Final = "?"


NAMES: Final = (Kind.NAME, Kind.OP_KEYWORD, Kind.DOTTED_NAME)
"""The kinds of the names that have no sigil."""


def kind_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a regex over kinds, such as `VALUE (?: , VALUE)*`. Spaces in it mean nothing."""
    spelt = re.sub(r"[A-Z_]+", lambda name: re.escape(getattr(Kind, name[0])), pattern)
    return re.compile(spelt.replace(" ", ""))
