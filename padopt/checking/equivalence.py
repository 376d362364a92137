"""The equivalence check of two modules. NumPy is imported once a function has to run."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from padopt.checking.changes import outside_functions, structure
from padopt.checking.outcomes import Progress, Versions, WrongInputs, undecided
from padopt.diagnostics import Diagnostic
from padopt.interpreter.functions import functions_of, with_callees
from padopt.ir import Operation, StringAttr, SymbolTables
from padopt.ir.symbols import symbol_of

if TYPE_CHECKING:
    from padopt.checking.input_spec import ArgumentSpec


def check(
    original: Operation,
    later: Sequence[tuple[str, Operation]],
    *,
    only_changed: bool,
    inputs: Sequence[str] = (),
    finite: bool = False,
    progress: Progress | None = None,
) -> list[Diagnostic]:
    """A verdict for each function of `original`, against the last of `later`.

    The other modules of `later` serve to name the step at which a difference first shows.
    Raises WrongInputs or InputError for `inputs`, each of which is a value of `--inputs`.
    """
    functions = functions_of(original)
    stages = [(label, functions_of(root)) for label, root in later]
    given = _assign(inputs, list(functions.values()))
    symbols, structure_of = SymbolTables(), cache(structure)

    def needs(function: Operation) -> list[object]:
        return list(map(structure_of, with_callees(function, symbols)))

    verdicts = _check_the_rest(original, later[-1][1])
    for path, old in functions.items():
        label, new = stages[-1][0], stages[-1][1].get(path)
        if new is None:
            # A private function may have been inlined, and then its callers speak for it.
            if old.attributes.get("sym_visibility") is not StringAttr("private"):
                verdicts.append(undecided(old, f"it has no body {label}"))
        elif (type_ := new.attributes["function_type"]) is not old.attributes["function_type"]:
            verdicts.append(undecided(old, f"its type is {type_} {label}"))
        elif not only_changed or needs(old) != needs(new):
            from padopt.checking.verdicts import check_function

            versions = Versions(old, [(label, found.get(path)) for label, found in stages])
            report = partial(progress, versions.name) if progress else lambda share: None
            verdicts.append(check_function(versions, given.get(old, ()), finite, report))
    if not verdicts and not only_changed:
        verdicts.append(undecided(original, "the two files have no function in common"))
    return verdicts


def _check_the_rest(old: Operation, new: Operation) -> list[Diagnostic]:
    (old_text, old_op), (new_text, new_op) = outside_functions(old), outside_functions(new)
    op = old_op or new_op
    if op is None or old_text == new_text:
        return []
    return [undecided(op, f"code outside any func.func differs, and '{op.name}' cannot be run")]


def _assign(
    inputs: Sequence[str], functions: Sequence[Operation]
) -> "dict[Operation, list[list[ArgumentSpec]]]":
    """Each value of `--inputs` goes to the function that it names, or else to all that it fits."""
    given: dict[Operation, list[list[ArgumentSpec]]] = {}
    for text in inputs:
        from padopt.checking.input_spec import read_inputs, split_inputs
        from padopt.interpreter.traps import Unsupported

        name, words = split_inputs(text)
        candidates = [function for function in functions if name in (None, symbol_of(function))]
        faults = []
        for function in candidates:
            try:
                fixed = read_inputs(words, function)
                given.setdefault(function, []).append(fixed)
            except (WrongInputs, Unsupported) as fault:
                faults.append(str(fault))
        if len(faults) == len(candidates):
            raise WrongInputs(faults[0] if faults else f"there is no function @{name or '...'}")
    return given
