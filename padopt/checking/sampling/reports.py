"""Formats search results as diagnostics."""

from collections.abc import Iterable, Sequence

import numpy as np

from padopt.checking.sampling.input_space import InputSpace, Planted, TestInput
from padopt.checking.sampling.search import Search
from padopt.checking.sampling.trials import Finding, LostAssertion
from padopt.diagnostics import Note
from padopt.interpreter.formats import format_of
from padopt.interpreter.traps import OverBudget, Trap
from padopt.interpreter.values import Data, format_shape
from padopt.ir import ShapedType, Type

_MOST_ELEMENTS_SHOWN = 24
_MOST_ARGUMENTS_SHOWN = 8


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def as_flag(space: InputSpace, input_: TestInput) -> str:
    """Spells the `--inputs` flag that reproduces the sizes and scalars of a test input."""
    try:
        pairs = zip(space.parameters, space.arguments(input_)[0], strict=True)
    except OverBudget:
        return "its arguments"
    words = [
        format_shape(data.shape) if data.shape else format_of(value.type).spell(data.item())
        for value, data in pairs
    ]
    return f"--inputs='{' '.join(words)}'"


def finding_notes(finding: Finding) -> list[Note]:
    """Says how the new function differs from the original."""
    if isinstance(finding, str):
        return [Note(finding)]
    if not isinstance(finding, LostAssertion):
        return [_trap_note("", finding)]
    instead = Note("the new function returns")
    if finding.instead:
        instead = _trap_note("the new function reaches no assertion before ", finding.instead)
    return [_trap_note("the original's ", finding.failure), instead]


def _trap_note(prefix: str, trap: Trap) -> Note:
    assert trap.op is not None
    return Note(f"{prefix}'{trap.op.name}' {trap}", trap.op.location)


def contents(space: InputSpace, input_: TestInput) -> list[Note]:
    """The elements of each small argument, and the kind of data in the others."""
    notes: list[Note] = []
    by_kind: dict[str, list[str]] = {}
    for n, data in enumerate(space.arguments(input_)[0]):
        value = space.parameters[n]
        if not isinstance(value.type, ShapedType) or not data.shape or not data.size:
            continue
        if data.size <= _MOST_ELEMENTS_SHOWN and len(notes) < _MOST_ARGUMENTS_SHOWN:
            spelt = np.vectorize(format_of(value.type).spell, otypes=[object])(data).tolist()
            notes.append(Note(f"{value!r} is {spelt}".replace("'", "")))
        elif planted := [x for x in input_.planted if x.argument == n]:
            notes.append(Note(f"{value!r} {_planted_words(planted[-1], data, value.type, input_)}"))
        elif n in space.filled:
            by_kind.setdefault(input_.kinds[n], []).append(repr(value))
    for kind, names in by_kind.items():
        verb = "holds" if len(names) == 1 else "hold"
        notes.append(Note(f"{_listed(names)} {verb} data of the kind '{kind}'"))
    return notes


def _planted_words(planted: Planted, data: Data, type_: Type, input_: TestInput) -> str:
    spelt = [format_of(type_).spell(number) for number in planted.numbers[:_MOST_ELEMENTS_SHOWN]]
    if planted.position is None:
        return f"repeats {_listed(spelt)}"
    place = [int(n) for n in np.unravel_index(planted.position % data.size, data.shape)]
    return f"holds data of the kind '{input_.kinds[planted.argument]}', with {spelt[0]} at {place}"


def dropped_notes(search: Search) -> list[Note]:
    """Why the first useless test input was dropped, and what would help."""
    notes = []
    if search.dropped:
        input_, stop = search.dropped
        flag = as_flag(search.space, input_)
        if isinstance(stop, Trap) and stop.op:
            notes.append(
                Note(f"on {flag}, the original's '{stop.op.name}' {stop}", stop.op.location)
            )
        elif isinstance(stop, OverBudget):
            notes.append(Note(f"on {flag}, {stop}"))
        else:
            notes.append(Note(f"on {flag}, they differ by no more than rounding could explain"))
    if search.space.variables:
        notes.append(Note("hint: give shapes and scalars with --inputs"))
    elif search.space.filled:
        notes.append(Note("hint: give real data with --inputs, as .npy files"))
    return notes


def what_was_tried(searches: Sequence[Search]) -> list[Note]:
    """Summarises the sizes and kinds of data on which the functions agreed."""
    sizes = dict.fromkeys(text for search in searches for text in _sizes(search))
    kinds = dict.fromkeys(
        input_.kinds[n] for s in searches for input_ in s.agreed for n in s.space.filled
    )
    notes = [Note(f"sizes and scalars: {_listed(sizes, '; ')}")] if sizes else []
    notes += [Note(f"data: {', '.join(kinds)}")] if kinds else []
    if unseen := sum(len(search.blind) + len(search.noisy) for search in searches):
        notes.append(
            Note(f"not counted: {counted(unseen, 'input')} that could not have shown a fault")
        )
    return notes


def _sizes(search: Search) -> list[str]:
    space = search.space
    if not space.variables:
        return [as_flag(space, input_) for input_ in list(search.agreed)[:1] if space.parameters]
    texts = []
    for n, variable in enumerate(space.variables):
        numbers = [input_.numbers[n] for input_ in search.agreed]
        goals = [ladder[-1] for ladder in space.ladders(variable)]
        missed = [str(goal) for goal in goals if not search.has_reached(n, goal)]
        shortfall = f" (not as far as {' or '.join(missed)})" if missed else ""
        texts.append(f"{variable.name} from {min(numbers)} to {max(numbers)}{shortfall}")
    return texts


def _listed(items: Iterable[str], separator: str = ", ") -> str:
    all_ = list(items)
    shown, more = all_[:_MOST_ARGUMENTS_SHOWN], len(all_) - _MOST_ARGUMENTS_SHOWN
    return separator.join(shown) + f" and {more} more" * (more > 0)
