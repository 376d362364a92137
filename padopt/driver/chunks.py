"""Files that hold several inputs, with `// -----` lines between them."""

import re
from collections.abc import Iterator

from padopt.diagnostics import Source, error

MARKER = "// -----\n"
# A comment may follow, as in the headings of `--mlir-print-ir-after-all`.
_MARKER_LINE = r"(?m)^[ \t]*// -----[ \t]*(?://.*)?$\n?"


def split(source: Source) -> Iterator[tuple[str, Source]]:
    """Each chunk, with the marker line before it as written; the first has none."""
    marker, start, line = "", 0, source.first_line
    for found in re.finditer(_MARKER_LINE, source.text):
        text = source.text[start : found.start()]
        yield marker, Source(source.name, text, line)
        marker, start, line = found[0], found.end(), line + text.count("\n") + 1
    yield marker, Source(source.name, source.text[start:], line)


def counterparts(other: Source | None, count: int, is_split: bool) -> list[Source | None]:
    """What each of `count` chunks is compared with. Raises InputError."""
    if other is None or not is_split:
        return [other] * count
    chunks: list[Source | None] = [chunk for _, chunk in split(other)]
    if len(chunks) != count:
        message = f"{other.name} has {len(chunks)} chunk(s), but the input has {count}"
        raise error("chunks-differ", message, None)
    return chunks
