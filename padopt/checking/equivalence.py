"""Compares two modules function by function. NumPy is imported only once a function has to run."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import TYPE_CHECKING

from padopt.checking import outcomes
from padopt.checking.changes import outside_functions, public_globals, structure
from padopt.checking.outcomes import (
    DIFFERENT,
    EQUAL,
    CheckOptions,
    Versions,
    WrongInputs,
    equivalent,
    is_private,
    undecided,
)
from padopt.diagnostics import Diagnostic, Note
from padopt.interpreter.functions import Path, functions_of, may_pass_one_buffer_twice, with_callees
from padopt.ir import Operation, SymbolTables
from padopt.ir.symbols import symbol_of

if TYPE_CHECKING:
    from padopt.checking.call_sites import Callers
    from padopt.checking.input_spec import ArgumentSpec
    from padopt.checking.sampling.verdicts import FunctionCheck

_WORK_ON_CALLERS = 3_000_000
"""After this much work on unchanged functions, those that have a caller get a minor run."""
_LESS_FOR_A_MINOR_RUN = 16


def check(
    original: Operation,
    later: Sequence[tuple[str, Operation]],
    options: CheckOptions,
    *,
    only_changed: bool,
    finite: Collection[Path] = (),
) -> list[Diagnostic]:
    """Gives a verdict for each function of `original`, against the last module of `later`.

    Each module is a `snapshots.snapshot`. The other modules of `later` serve to name the step at
    which a difference first shows. The functions in `finite` are checked on finite data only.
    Raises WrongInputs or InputError for `options.inputs`.
    """
    found = _check_the_rest(original, *later[-1])
    found += _ModuleCheck(original, later, options, finite).verdicts(only_changed=only_changed)
    if not found and not only_changed:
        found.append(undecided(original, "the two files have no function in common"))
    return found


class _ModuleCheck:
    """The verdicts on the functions of one module, which may depend on each other."""

    def __init__(
        self,
        original: Operation,
        later: Sequence[tuple[str, Operation]],
        options: CheckOptions,
        finite: Collection[Path],
    ) -> None:
        self._original, self._options = original, options
        functions = functions_of(original)
        stages = [(label, functions_of(root)) for label, root in later]
        self._versions = {
            old: Versions(old, [(label, found.get(path)) for label, found in stages])
            for path, old in functions.items()
        }
        self._finite = {old for path, old in functions.items() if options.finite or path in finite}
        self._given = _assign(options.inputs, list(self._versions))
        self._symbols, self._structure = SymbolTables(), cache(structure)
        self._needs = {old: with_callees(old, self._symbols) for old in self._versions}
        self._verdicts: dict[Operation, Diagnostic] = {}
        self._budget = outcomes.BUDGET
        self._work_on_callers = 0.0

    def verdicts(self, *, only_changed: bool) -> list[Diagnostic]:
        verdicts = self._verdicts
        # Callees come first, since a caller that is too large to run may pass by their verdicts.
        for old in sorted(self._versions, key=lambda function: len(self._needs[function])):
            if verdict := self._verdict(old, only_changed=only_changed):
                verdicts[old] = verdict
        failed = [old for old, x in verdicts.items() if x.code != EQUAL and is_private(old)]
        if failed:
            from padopt.checking.call_sites import Callers

            callers = Callers(self._original)
            verdicts |= {old: self._verdict_as_called(old, callers) for old in failed}
        return [verdicts[old] for old in self._versions if old in verdicts]

    def _verdict(self, old: Operation, *, only_changed: bool) -> Diagnostic | None:
        """The verdict on a function for all inputs, or None if it needs none."""
        label, new = self._versions[old].later[-1]
        if new is None:
            # A private function may have been inlined, and is then checked as part of its callers.
            return None if is_private(old) else undecided(old, f"it has no body {label}")
        if not self._keeps_its_type(old):
            return undecided(old, f"its type is {new.attributes['function_type']} {label}")
        if is_private(new) and not is_private(old):
            return undecided(old, f"it is private {label}")
        needs = self._needs[old]
        kept = set(map(self._structure, with_callees(new, self._symbols)))
        changed = [op for op in needs if self._structure(op) not in kept]
        if only_changed and not changed and len(kept) == len(needs):
            return None
        is_by_callees = self._callees_have_passed(needs, changed)
        budget = self._budget_of(old, is_unchanged=old not in changed)
        sampling = self._sampling(old, self._given.get(old, ()), budget)
        if self._options.prove:
            from padopt.checking.proof.proving import proof_verdict

            verdict = proof_verdict(sampling.versions, sampling.options, sampling)
        elif is_by_callees:
            verdict = sampling.verdict_by_callees()
        else:
            verdict = sampling.verdict()
        self._work_on_callers += sampling.work if is_by_callees else 0
        if sampling.is_over_budget:
            self._budget = outcomes.BUDGET // 10  # The run has failed, and should end soon.
        return verdict

    def _budget_of(self, old: Operation, *, is_unchanged: bool) -> int:
        """The budget for a function, which is lower for a caller whose runs would add little."""
        callees = [self._verdicts[op] for op in self._needs[old] if op in self._verdicts]
        if not is_unchanged or not callees or old in self._given:
            return self._budget
        if all(verdict.code == EQUAL for verdict in callees):
            # The function is run again, with the whole budget, as part of its outermost caller.
            is_called = any(old in needs[1:] for needs in self._needs.values())
            is_minor = is_called and self._work_on_callers > _WORK_ON_CALLERS
        else:
            # A public function has failed, and so has the run, which should end soon.
            failed = (op for op in self._needs[old] if op in self._verdicts and not is_private(op))
            is_minor = any(self._verdicts[op].code != EQUAL for op in failed)
        return self._budget // _LESS_FOR_A_MINOR_RUN if is_minor else self._budget

    def _keeps_its_type(self, old: Operation) -> bool:
        new = self._versions[old].new
        return new.attributes["function_type"] is old.attributes["function_type"]

    def _callees_have_passed(self, needs: list[Operation], changed: list[Operation]) -> bool:
        verdicts = self._verdicts
        return (
            any(op in verdicts for op in needs)
            and all(op in verdicts for op in changed)
            and all(verdicts[op].code == EQUAL for op in needs if op in verdicts)
            # A callee is checked on memrefs that do not overlap.
            and not may_pass_one_buffer_twice(needs)
        )

    def _sampling(
        self, old: Operation, inputs: "Sequence[Sequence[ArgumentSpec]]", budget: int
    ) -> "FunctionCheck":
        from padopt.checking.sampling.verdicts import FunctionCheck

        options = self._options._replace(finite=old in self._finite)
        return FunctionCheck(self._versions[old], inputs, options, budget)

    def _verdict_as_called(self, old: Operation, callers: "Callers") -> Diagnostic:
        """Judges again a private function that has failed, on the inputs that its callers give.

        The first verdict stays unless every entry point that reaches the function has passed. Those
        were run or proved with the function's body, since a callee of theirs had failed.
        """
        verdict = self._verdicts[old]
        entries = [x for x in callers.entry_points(old) if x in self._verdicts]
        if (
            not entries
            or old in self._given
            or any(self._verdicts[entry].code != EQUAL for entry in entries)
            or (old not in self._finite and not self._finite.isdisjoint(entries))
        ):
            return verdict
        names = ", ".join(f"@{symbol_of(entry)}" for entry in entries)
        if self._options.prove or not self._keeps_its_type(old):
            return equivalent(old, f"is private, and was checked as part of {names}")
        # The runs of the callers may have missed what the runs of the function alone have found.
        for site in callers.call_sites(old):
            at_site = verdict
            if any(argument.shape is not None for argument in site.arguments):
                at_site = self._sampling(old, [site.arguments], self._budget).verdict()
            if at_site.code == DIFFERENT and not site.gives_any_input:
                reason = f"it differs on an input that no run of {names} gave it, but one might"
                hint = Note("hint: --prove judges a private function as part of its callers")
                return undecided(old, reason, *at_site.notes, hint)
            if at_site.code != EQUAL:
                return at_site
        return equivalent(old, "is private, and gave the same results on what its callers pass")


def _check_the_rest(old: Operation, label: str, new: Operation) -> list[Diagnostic]:
    """Reports changes outside the functions. They cannot be run, so each is `cannot-tell`."""
    kept = set(map(structure, public_globals(new)))
    found = [
        undecided(op, f"the public global @{symbol_of(op)} differs or is missing {label}")
        for op in public_globals(old)
        if structure(op) not in kept
    ]
    (old_code, old_op), (new_code, new_op) = outside_functions(old), outside_functions(new)
    if (op := old_op or new_op) and old_code != new_code:
        reason = f"code outside any func.func differs, and '{op.name}' cannot be run"
        found.append(undecided(op, reason))
    return found


def _assign(
    inputs: Sequence[str], functions: Sequence[Operation]
) -> "dict[Operation, list[list[ArgumentSpec]]]":
    """Assigns each value of `--inputs` to the function that it names, or to all that it fits."""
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
