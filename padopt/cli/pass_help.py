"""Help on the passes, made from their docstrings and fields."""

from collections.abc import Iterator
from dataclasses import MISSING

from padopt.passes import UsageError
from padopt.passes.lookup import find_pass, pass_names
from padopt.passes.options import Option, options_of


def pass_list() -> str:
    """A line for each pass."""
    rows = [(name, summary) for name, summary, _ in _passes()]
    width = max((len(name) for name, _ in rows), default=0)
    return "".join(f"{name:{width}}  {summary}\n" for name, summary in rows)


def pass_rows() -> Iterator[tuple[str, str]]:
    """A term and its description for each pass and each option."""
    for name, summary, options in _passes():
        yield f"--{name}", summary
        for option in options:
            key = f"[{option.key}=]" if option.main else f"{option.key}="
            yield f"    {key}{option.placeholder}", f"{option.help}{_default(option)}"


def _passes() -> Iterator[tuple[str, str, list[Option]]]:
    for name in pass_names():
        try:
            found = find_pass(name)
        except UsageError as fault:
            yield name, f"({fault})", []
            continue
        summary = " ".join((found.__doc__ or "").strip().split("\n\n")[0].split())
        yield name, summary, sorted(options_of(found).values(), key=lambda option: not option.main)


def _default(option: Option) -> str:
    if option.default in (None, (), "", MISSING):
        return ""
    items = option.default if isinstance(option.default, tuple) else (option.default,)
    words = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
    return f" [default: {','.join(words)}]"
