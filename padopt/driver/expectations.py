"""`--verify-diagnostics`: checks diagnostics against the `expected-error {{...}}` comments."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from padopt.diagnostics import Diagnostic, InputError, Location, Source, error
from padopt.passes.context import ALL_DECLINED

_DIRECTIVE = re.compile(
    r"expected-(?P<kind>error|warning|remark|note)(?P<regex>-re)? *"
    r"(?:@(?P<place>[-+]\d{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}"
)


class _Expectation(NamedTuple):
    kind: str
    line: int | None
    text: str
    pattern: re.Pattern[str]
    written_at: Location


def mismatches(
    source: Source, diagnostics: Iterable[Diagnostic], *, only_expected: bool = False
) -> list[Diagnostic]:
    """An error for each unmet expectation and, unless `only_expected`, each other diagnostic."""
    try:
        expectations = list(_expectations(source))
    except InputError as fault:
        return list(fault.diagnostics)
    by_place: dict[tuple[str, int | None], list[_Expectation]] = {}
    for expectation in expectations:
        by_place.setdefault((expectation.kind, expectation.line), []).append(expectation)
    met: set[_Expectation] = set()

    def meet(kind: str, message: str, location: Location | None) -> bool:
        line = location.line if location and location.source is source else None
        fitting = [e for e in by_place.get((kind, line), []) if e.pattern.search(message)]
        met.update([e for e in fitting if e not in met][:1])
        return bool(fitting)

    errors = []
    for found in diagnostics:
        is_met = meet(found.severity, f"{found.message} [{found.code}]", found.location)
        # A test of a decline need not expect the reminder that --remarks exists.
        if not (is_met or only_expected) and found.code != ALL_DECLINED:
            message = f"unexpected {found.severity}: {found.message}"
            errors.append(found._replace(severity="error", message=message))
        for note in found.notes:
            meet("note", note.message, note.location or found.location)
    for expectation in expectations:
        if expectation not in met:
            message = f'expected {expectation.kind} "{expectation.text}" was not produced'
            errors.append(Diagnostic("error", "unmet-expectation", message, expectation.written_at))
    return errors


def _expectations(source: Source) -> Iterator[_Expectation]:
    directives = [(m, Location(source, m.start())) for m in _DIRECTIVE.finditer(source.text)]
    taken = {location.line for _, location in directives}
    for directive, location in directives:
        place, line = directive["place"] or "+0", location.line
        if place in ("above", "below"):
            while line in taken:
                line += 1 if place == "below" else -1
        elif place != "unknown":
            line += int(place)
        text = directive["text"]
        pattern = _pattern(text, location) if directive["regex"] else re.compile(re.escape(text))
        target = None if place == "unknown" else line
        yield _Expectation(directive["kind"], target, text, pattern, location)


def _pattern(text: str, location: Location) -> re.Pattern[str]:
    """The pattern of an `-re` expectation, in which only `{{...}}` holds regular expressions."""
    parts = re.split(r"\{\{(.*?\}*)\}\}", text)
    try:
        return re.compile("".join(f"({p})" if n % 2 else re.escape(p) for n, p in enumerate(parts)))
    except re.error as fault:
        raise error("bad-expectation", f"bad regular expression: {fault.msg}", location) from None
