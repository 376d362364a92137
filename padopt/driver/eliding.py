"""Leaves large constants and resources out of printed text.

It works on the text, so that it also reaches unknown ops and what `--keep-names` keeps.
"""

import re
from math import prod

from padopt.diagnostics import Source
from padopt.syntax.parsing.terms import STRING, Terms
from padopt.syntax.printing.resources import resource_pieces

_SKIPPED = rf"{STRING}|//.*"
_ELEMENTS = (
    rf"(?<![\w$.#!@%^])(?P<kind>dense|sparse)\s*<(?P<body>(?>{STRING}|[^>\"]++)*+)>"
    r"(?=\s*:\s*(?P<type>![\w$-]+|\w+\s*<[\dx\[\]\s]*))"
)
_SECTION = rf"\{{-#(?P<entries>(?>{_SKIPPED}|[^\"/#]++|#(?!-\}}))*+)#-\}}"


def elide_elements(text: str, most: int) -> str:
    """Replace each constant of more than `most` elements, but for splats, as mlir-opt does."""
    type_aliases = dict(re.findall(r"(?m)^\s*(![\w$-]+)\s*=\s*(\w+\s*<[\dx\[\]\s]*)", text))

    def elided(found: re.Match[str]) -> str:
        if found["kind"] is None:
            return found[0]
        body = found["body"].lstrip()
        if found["kind"] == "sparse":
            indices = re.match(r"\[(?>[^][]|\[[^][]*\])*+\]|", body)
            count = len(re.findall(r"\d+", indices[0])) if indices else 0
        else:
            shape = type_aliases.get(found["type"]) or found["type"]
            sizes = map(int, re.findall(r"(\d{1,19})[\]\s]*x", shape.partition("<")[2]))
            count = prod(sizes) if body.startswith(("[", '"0x')) else 0
        return "dense_resource<__elided__>" if count > most else found[0]

    return re.sub(f"{_SKIPPED}|{_ELEMENTS}", elided, text)


def elide_resources(text: str, longest: int) -> str:
    """Drop each resource whose spelling, quotes included, has more than `longest` characters."""

    def elided(found: re.Match[str]) -> str:
        if (entries := found["entries"]) is None:
            return found[0]
        sections = Terms(Source("", entries)).parse(entries, 0, "resources")
        groups = [group for section in sections.values() for group in section.values()]
        long = [(group, key) for group in groups for key in group if len(group[key]) > longest]
        if not long:
            return found[0]
        for group, key in long:
            del group[key]
        return "".join(resource_pieces(sections, text)).strip() or "{-#\n\n#-}"

    return re.sub(f"{_SKIPPED}|{_SECTION}", elided, text) if "{-#" in text else text
