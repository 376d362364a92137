"""The equivalence check of two modules. NumPy is imported once a function has to run."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from padopt.checking import outcomes
from padopt.checking.changes import outside_functions, structure
from padopt.checking.outcomes import EQUAL, CheckOptions, Versions, WrongInputs, undecided
from padopt.diagnostics import Diagnostic
from padopt.interpreter.functions import functions_of, may_pass_one_buffer_twice, with_callees
from padopt.ir import Operation, StringAttr, SymbolTables
from padopt.ir.symbols import symbol_of

if TYPE_CHECKING:
    from padopt.checking.input_spec import ArgumentSpec


def check(
    original: Operation,
    later: Sequence[tuple[str, Operation]],
    options: CheckOptions,
    *,
    only_changed: bool,
) -> list[Diagnostic]:
    """A verdict for each function of `original`, against the last of `later`.

    Each module is a `snapshots.snapshot`. The other modules of `later` serve to name the step at
    which a difference first shows. Raises WrongInputs or InputError for `options.inputs`.
    """
    functions = functions_of(original)
    stages = [(label, functions_of(root)) for label, root in later]
    given = _assign(options.inputs, list(functions.values()))
    symbols, structure_of = SymbolTables(), cache(structure)
    needs = {old: with_callees(old, symbols) for old in functions.values()}
    verdicts: dict[Operation, Diagnostic] = {}
    budget = outcomes.BUDGET
    # Callees come first, since their verdicts may speak for their callers.
    for path, old in sorted(functions.items(), key=lambda item: len(needs[item[1]])):
        label, new = stages[-1][0], stages[-1][1].get(path)
        if new is None:
            # A private function may have been inlined, and then its callers speak for it.
            if old.attributes.get("sym_visibility") is not StringAttr("private"):
                verdicts[old] = undecided(old, f"it has no body {label}")
            continue
        if (type_ := new.attributes["function_type"]) is not old.attributes["function_type"]:
            verdicts[old] = undecided(old, f"its type is {type_} {label}")
            continue
        kept = set(map(structure_of, with_callees(new, symbols)))
        changed = [op for op in needs[old] if structure_of(op) not in kept]
        if only_changed and not changed and len(kept) == len(needs[old]):
            continue
        from padopt.checking.sampling.verdicts import FunctionCheck

        versions = Versions(old, [(label, found.get(path)) for label, found in stages])
        function_check = FunctionCheck(versions, given.get(old, ()), options, budget)
        if options.prove:
            from padopt.checking.proof.proving import proof_verdict

            verdicts[old] = proof_verdict(versions, options, function_check)
        elif (
            changed
            and all(op in verdicts and verdicts[op].code == EQUAL for op in changed)
            # A callee is checked on memrefs that do not overlap.
            and not may_pass_one_buffer_twice(needs[old])
        ):
            verdicts[old] = function_check.verdict_by_callees()
        else:
            verdicts[old] = function_check.verdict()
        if function_check.is_over_budget:
            budget = outcomes.BUDGET // 10  # The run has failed, and should end soon.
    found = _check_the_rest(original, later[-1][1])
    found += [verdicts[old] for old in functions.values() if old in verdicts]
    if not found and not only_changed:
        found.append(undecided(original, "the two files have no function in common"))
    return found


def _check_the_rest(old: Operation, new: Operation) -> list[Diagnostic]:
    (old_code, old_op), (new_code, new_op) = outside_functions(old), outside_functions(new)
    op = old_op or new_op
    if op is None or old_code == new_code:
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
