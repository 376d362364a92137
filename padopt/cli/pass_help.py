"""Help on the passes, made from their docstrings and fields.

A docstring's first paragraph is the pass's line in `--help`, and the others follow in its own help.
A line that starts with `Group:` or `Example:` gives that, up to the next such line or a blank one.
"""

import re
import textwrap
from dataclasses import MISSING
from typing import NamedTuple

from click import HelpFormatter

from padopt.passes import UsageError
from padopt.passes.lookup import find_pass, pass_names
from padopt.passes.options import Option, options_of

GROUPS = (
    "Pad",
    "Schedule",
    "Change layouts and buffers",
    "Lower",
    "Gate in CI",
    "Clean up",
    "Run scripts",
)
"""The groups of the built-in passes, in the order shown. Those that plugins add follow."""
_NO_GROUP = "Plugins"


class PassHelp(NamedTuple):
    name: str
    summary: str
    paragraphs: tuple[str, ...] = ()
    group: str = _NO_GROUP
    example: str = ""
    options: tuple[Option, ...] = ()


def help_on(name: str) -> PassHelp:
    """What a pass says of itself. Raises UsageError if it cannot be loaded."""
    found = find_pass(name)
    parts = re.split(r"\n\s*\n|\n\s*(?=(?:Group|Example):)", (found.__doc__ or "").strip())
    summary, *rest = (" ".join(part.split()) for part in parts)
    paragraphs, labelled = [], {}
    for part in rest:
        if label := re.fullmatch(r"(Group|Example): (.+)", part):
            labelled[label[1].lower()] = label[2]
        else:
            paragraphs.append(part)
    options = sorted(options_of(found).values(), key=lambda option: not option.main)
    return PassHelp(name, summary, tuple(paragraphs), options=tuple(options), **labelled)


def pass_list() -> str:
    """A line for each pass, as `--list-passes` prints it."""
    passes = all_passes()
    width = max(len(found.name) for found in passes)
    return "".join(f"{found.name:{width}}  {found.summary}\n" for found in passes)


def write_groups(formatter: HelpFormatter) -> None:
    """Write a section for each group, with a line for each of its passes."""
    groups: dict[str, list[tuple[str, str]]] = {group: [] for group in GROUPS}
    for found in all_passes():
        groups.setdefault(found.group, []).append((f"--{found.name}", found.summary))
    for group, rows in groups.items():
        with formatter.section(group):
            formatter.write_dl(rows)


def write_pass(formatter: HelpFormatter, found: PassHelp) -> None:
    """Write all that one pass says of itself."""
    formatter.write_paragraph()
    value = "[='OPTION ...']" if found.options else ""
    formatter.write(f"Usage: padopt [FILE ...] --{found.name}{value}\n")
    for paragraph in (found.summary, *found.paragraphs):
        # click would break a flag or a path at a hyphen.
        lines = textwrap.wrap(paragraph, formatter.width - 2, break_on_hyphens=False)
        formatter.write("\n" + "".join(f"  {line}\n" for line in lines))
    if found.options:
        with formatter.section("Options"):
            formatter.write_dl([_option_row(option) for option in found.options])
    if found.example:
        # It stays on one line, so that it can be pasted.
        formatter.write(f"\nExample:\n  {found.example}\n")


def all_passes() -> list[PassHelp]:
    """The help of each pass. One that cannot be loaded has the reason as its summary."""
    passes = []
    for name in pass_names():
        try:
            passes.append(help_on(name))
        except UsageError as fault:
            passes.append(PassHelp(name, f"({fault})"))
    return passes


def _option_row(option: Option) -> tuple[str, str]:
    key = f"[{option.key}=]" if option.main else f"{option.key}="
    return f"{key}{option.placeholder}", f"{option.help}{_default(option)}"


def _default(option: Option) -> str:
    if option.default in (None, (), "", MISSING):
        return ""
    items = option.default if isinstance(option.default, tuple) else (option.default,)
    words = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
    return f" [default: {','.join(words)}]"
