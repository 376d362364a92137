"""Files that hold several inputs, with `// -----` lines between them."""

import re
from collections.abc import Iterator

from padopt.diagnostics import Source, error

USUAL_MARKER = "// -----"
MARKER = f"{USUAL_MARKER}\n"
# Matches code that has no comment and no unclosed string.
_CODE = r'(?>[^"/]++|"(?>[^"\\]++|\\.)*+"|/(?!/))*+'


def split(source: Source, marker: str = USUAL_MARKER) -> Iterator[tuple[str, Source]]:
    """Each chunk, with the marker before it as written, to its line's end; the first has none."""
    text, written, start, line = source.text, "", 0, source.first_line
    # A comment may follow, as in the headings of `--mlir-print-ir-after-all`.
    for found in re.finditer(rf"(?m){re.escape(marker)}[ \t]*(?://.*)?$\n?", text):
        line_start = text.rfind("\n", 0, found.start()) + 1
        code = text[line_start : found.start()].rstrip(" \t")
        if re.fullmatch(_CODE, code):
            end = line_start + len(code)
            yield written, Source(source.name, text[start:end], line)
            line += text.count("\n", start, end) + 1
            written, start = text[end : found.end()], found.end()
    yield written, Source(source.name, text[start:], line)


def counterparts(other: Source | None, count: int, marker: str | None) -> list[Source | None]:
    """What each of `count` chunks is compared with. Raises InputError."""
    if other is None or marker is None:
        return [other] * count
    chunks: list[Source | None] = [chunk for _, chunk in split(other, marker)]
    if len(chunks) == 1:
        # The other file may be padopt's output, which has the usual marker whatever the input had.
        chunks = [chunk for _, chunk in split(other)]
    if len(chunks) != count:
        message = f"{other.name} has {len(chunks)} chunk(s), but the input has {count}"
        raise error("chunks-differ", message, None)
    return chunks
