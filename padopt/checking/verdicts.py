"""Checks one function against its rewritten form, and words the outcome."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from padopt.checking.coverage import Coverage
from padopt.checking.input_space import Constants, InputSpace, Point
from padopt.checking.input_spec import ArgumentSpec
from padopt.checking.outcomes import DIFFERENT, EQUAL, Versions, undecided
from padopt.checking.search import Difference, Search
from padopt.diagnostics import Diagnostic, Note
from padopt.interpreter import calling
from padopt.interpreter.formats import format_of
from padopt.interpreter.functions import with_callees
from padopt.interpreter.traps import OverBudget, Trap, Unsupported
from padopt.interpreter.values import format_shape
from padopt.ir import Block, ShapedType, SymbolTables

_MOST_ELEMENTS_SHOWN = 24
_TOO_ROUGH = "the rounding of its sums could explain any difference"


def check_function(
    versions: Versions,
    inputs: Sequence[Sequence[ArgumentSpec]],
    finite: bool,
    report: Callable[[float], None],
) -> Diagnostic:
    """`inputs` are the user's. Without any, the search is free."""
    old, new, symbols = versions.old, versions.new, SymbolTables()
    olds, news = with_callees(old, symbols), with_callees(new, symbols)
    # A callee is checked on its own too, on inputs that its callers may never give it.
    constants, coverage = Constants(olds + news), Coverage(old, new)
    agreed = 0
    try:
        for given in inputs or [()]:
            search = Search(old, new, InputSpace(old, given, constants, finite), report)
            found = search.run(lambda s=search: bool(inputs) or coverage.is_whole(s.covered))  # type: ignore[misc]
            if found:
                return _different(versions, search, found)
            missed = None if inputs else coverage.unchecked(search.covered)
            if doubt := _doubt(search, missed):
                return undecided(old, *doubt)
            agreed += len(search.agreed)
    except Unsupported as stop:
        if stop.op is None:
            return undecided(old, str(stop))
        note = Note(f"this {stop.op.name}", stop.op.location)
        return undecided(old, f"'{stop.op.name}' cannot be run, since {stop}", note)
    except OverBudget as stop:
        notes = [Note("the run had come this far", stop.op.location)] if stop.op else []
        notes.append(Note(f"the budget is {calling.BUDGET:,} units of work for each function"))
        return undecided(old, str(stop), *notes)
    message = f"{versions.name} gave the same results on {agreed} input{'s' * (agreed != 1)}"
    return Diagnostic("remark", EQUAL, message, old.location)


def _doubt(search: Search, missed: Block | None) -> tuple[Any, ...] | None:
    """Why the runs that agreed are not enough: a reason, and then notes."""
    notes = []
    if search.dropped:
        point, stop = search.dropped
        words = _words(search, point)
        if isinstance(stop, Trap) and stop.op:
            said = f"on {words}, the original's '{stop.op.name}' {stop}"
            notes.append(Note(said, stop.op.location))
        else:
            notes.append(
                Note(f"on {words}, {stop if isinstance(stop, OverBudget) else _TOO_ROUGH}")
            )
    if search.space.variables:
        notes.append(Note("hint: give shapes and scalars with --inputs"))
    if not search.agreed:
        return "no input was found on which the original is defined and steady", *notes
    if search.dropped and search.space.variables and not search.elements_compared:
        types = [type_ for _, type_ in calling.observables(search.old)]
        if any(0 not in getattr(type_, "shape", ()) for type_ in types):
            return "every valid input that was found gives empty results", *notes
    if search.dropped and all(map(_is_degenerate(search), search.agreed)):
        return "the original is defined and steady only on data that hides differences", *notes
    if missed and missed.first:
        place = Note("this never ran", missed.first.location)
        return "no valid input that was found reaches all of the code that changed", place, *notes
    return None


def _is_degenerate(search: Search) -> Callable[[Point], bool]:
    floats = [n for n in search.space.filled if n not in search.space.integer_data()]
    flat = ("lowest", "highest", "nan", "zero")
    return lambda point: any(point.kinds[n] in flat for n in floats)


def _different(versions: Versions, search: Search, found: Difference) -> Diagnostic:
    culprit, finding = versions.later[-1][0], found.finding
    for label, function in versions.later[:-1]:
        if function and (earlier := search.finding_in(function, found.point)):
            culprit, finding = label, earlier
            break
    if isinstance(finding, Trap):
        assert finding.op is not None
        message = f"{versions.name} is undefined {culprit} on an input on which it was defined"
        notes = [Note(f"'{finding.op.name}' {finding}", finding.op.location)]
    else:
        message, notes = f"{versions.name} computes something else {culprit}", [Note(finding)]
    if search.space.parameters:
        notes.append(Note(f"the smallest input found is {_words(search, found.point)}"))
        notes += _contents(search, found.point)
    return Diagnostic("error", DIFFERENT, message, versions.old.location, tuple(notes))


def _words(search: Search, point: Point) -> str:
    """A point as the flag that asks for it."""
    try:
        pairs = zip(search.space.parameters, search.arguments(point), strict=True)
    except OverBudget:
        return "its arguments"
    words = [
        format_shape(data.shape) if data.shape else format_of(value.type).spell(data.item())
        for value, data in pairs
    ]
    return f"--inputs='{' '.join(words)}'"


def _contents(search: Search, point: Point) -> list[Note]:
    notes = []
    for n, data in enumerate(search.arguments(point)):
        value = search.space.parameters[n]
        if not isinstance(value.type, ShapedType) or not data.shape or not data.size:
            continue
        if data.size <= _MOST_ELEMENTS_SHOWN:
            spelt = np.vectorize(format_of(value.type).spell, otypes=[object])(data).tolist()
            notes.append(Note(f"{value!r} is {spelt}".replace("'", "")))
        elif n in search.space.filled:
            notes.append(Note(f"{value!r} holds data of the kind '{point.kinds[n]}'"))
    return notes
