"""Checks one function against its rewritten form: whole if it can, and otherwise in pieces."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from padopt.checking.changes import structure
from padopt.checking.input_spec import ArgumentSpec
from padopt.checking.outcomes import DIFFERENT, EQUAL, CheckOptions, Versions, undecided
from padopt.checking.sampling import reports
from padopt.checking.sampling.constants import Constants
from padopt.checking.sampling.input_space import InputSpace
from padopt.checking.sampling.pieces import Alignment, Piece, can_be_split
from padopt.checking.sampling.search import Search
from padopt.checking.sampling.shrinking import Difference
from padopt.checking.sampling.tables import changed_entries, is_looked_up
from padopt.checking.sampling.trials import LostAssertion, OutsideAssumptions, Trials
from padopt.diagnostics import Diagnostic, Note
from padopt.interpreter.calling import observables, parameters
from padopt.interpreter.functions import with_callees
from padopt.interpreter.ops.attributes import attribute
from padopt.interpreter.traps import OutOfWork, OverBudget, Stop, Trap, Unsupported
from padopt.ir import Operation, SymbolTables

_SHARE_FOR_A_SMALL_FUNCTION = 0.25
"""A function whose check needs more of the budget than this is large."""
_SHARE_FOR_CONFIRMING = 0.3
_SHARE_AFTER_A_PROOF = 0.1
_MOST_IN_A_PIECE = 0.75


class _Agreement(NamedTuple):
    searches: list[Search]


class _Disagreement(NamedTuple):
    search: Search
    difference: Difference


class _Doubt(NamedTuple):
    reason: str
    notes: Sequence[Note] = ()
    stop: Stop | None = None
    is_blind: bool = False
    """Whether the functions ran, but their results could not have shown a fault."""
    is_never_defined: bool = False
    """Whether the original trapped on every test input."""
    overflow: Operation | None = None
    """An `arith.fptosi` that may be the cause of that, since its result is unsigned."""


_TOO_LARGE_TO_RUN = Note("hint: try smaller --inputs, or --prove, whose cost is not that of a run")
_UNSIGNED_RESULT = (
    "the original was undefined on every input, since this result fits only as an unsigned number;"
    " both functions were run as if that were allowed"
)
_Outcome = _Agreement | _Disagreement | _Doubt
_Inputs = Sequence[Sequence[ArgumentSpec]]


class FunctionCheck:
    """The check of one function. `inputs` come from `--inputs`, and may be empty."""

    def __init__(
        self, versions: Versions, inputs: _Inputs, options: CheckOptions, budget: int
    ) -> None:
        self.versions, self.inputs, self.options, self.budget = versions, inputs, options, budget
        self.work = 0.0
        self.is_over_budget = False
        self._overflow: Operation | None = None
        """Set once the original is known to need `Machine.allows_unsigned`."""
        self._progress = (0.0, 1.0)
        """The share of the check that is done, and the share that the running search stands for."""

    def verdict(self) -> Diagnostic:
        verdict = self._verdict()
        if self._overflow is None:
            return verdict
        note = Note(_UNSIGNED_RESULT, self._overflow.location)
        severity = "warning" if verdict.code == EQUAL else verdict.severity
        return verdict._replace(severity=severity, notes=(note, *verdict.notes))

    def _verdict(self) -> Diagnostic:
        # The user's inputs are worth the whole budget, since pieces would not be run on them.
        outcome = self._check_whole(1 if self.inputs else _SHARE_FOR_A_SMALL_FUNCTION)
        if isinstance(outcome, _Doubt) and outcome.overflow and self._overflow is None:
            self._overflow = outcome.overflow
            return self._verdict()
        if not isinstance(outcome, _Doubt) or isinstance(outcome.stop, Unsupported):
            return self._word(outcome)
        is_large = isinstance(outcome.stop, OverBudget)
        may_retry = isinstance(outcome.stop, OutOfWork) and not self.inputs
        if (is_large or outcome.is_blind) and (found := self._in_pieces(must_be_smaller=may_retry)):
            return found
        if may_retry:
            outcome = self._check_whole(1)
        return self._word(outcome)

    def verdict_by_callees(self) -> Diagnostic:
        """The verdict on a function in which only callees changed, all of which passed.

        It is still run if that is cheap, since it may call them on inputs that were not tried.
        """
        outcome = self._check_whole(_SHARE_FOR_A_SMALL_FUNCTION / 2)
        if not isinstance(outcome, _Doubt):
            return self._word(outcome)
        return self._remark("is unchanged, and each function that it calls computes the same")

    def objection_to_a_proof(self) -> Diagnostic | None:
        """Runs the test inputs that are always tried, on a function that has been proved.

        Gives an error if the functions differ, or if the original traps on every test input, so
        that the proof may be vacuous. A function that is too large to run raises no objection.
        """
        old, new = self.versions.old, self.versions.new
        share = _SHARE_AFTER_A_PROOF
        outcome = self._check(old, new, self.inputs, share=share, effort=0, must_finish=False)
        if isinstance(outcome, _Disagreement) or (
            isinstance(outcome, _Doubt) and outcome.is_never_defined
        ):
            return self._word(outcome)
        return None

    def _check_whole(self, share: float, *, must_finish: bool = True) -> _Outcome:
        old, new = self.versions.old, self.versions.new
        return self._check(old, new, self.inputs, share=share, must_finish=must_finish)

    def _check(
        self,
        old: Operation,
        new: Operation,
        inputs: _Inputs = (),
        *,
        share: float = 1,
        effort: float = 1,
        must_finish: bool = True,
        refusals: Sequence[str] | None = None,
    ) -> _Outcome:
        """Searches for a difference between two functions, and weighs the result.

        With `refusals`, `new` need not stop at an assertion where `old` does, and may stop at those
        with these messages.
        """
        symbols, searches = SymbolTables(), []
        constants = Constants(with_callees(old, symbols) + with_callees(new, symbols))

        def report(work: float) -> None:
            if self.options.progress:
                done, part = self._progress
                share_done = done + part * min(work / search.planned_work, 1)
                self.options.progress(self.versions.name, share_done)

        def is_covered() -> bool:
            # The user's inputs need not reach all of the code.
            return bool(inputs) or search.coverage.is_whole(search.covered)

        for given in inputs or [()]:
            budget = min(share * self.budget, self.budget - self.work)
            trials = Trials(old, budget, [*self.options.assumptions, *(refusals or ())], report)
            trials.machine.allows_unsigned = self._overflow is not None
            try:
                space = InputSpace(old, given, constants, self.options.finite)
                search = Search(trials, new, space, effort)
                search.checks_assertions = refusals is None
                difference = search.run(is_covered, must_finish=must_finish)
            except (Unsupported, OverBudget) as stop:
                return self._stopped(stop.with_traceback(None))
            finally:
                self.work += trials.work
            report(trials.work)
            if difference:
                return _Disagreement(search, difference)
            if op := trials.machine.mutable_global:
                reason = "it uses a mutable global, and the runs cover only its first call"
                return _Doubt(reason, [Note("here", op.location)], Unsupported())
            if doubt := _doubt(search) or (None if inputs else _unchecked_change(search)):
                return doubt
            searches.append(search)
        return _Agreement(searches)

    def _stopped(self, stop: Unsupported | OverBudget) -> _Doubt:
        if isinstance(stop, OverBudget):
            notes = [Note("the run had come this far", stop.op.location)] if stop.op else []
            notes.append(Note(f"the budget is {self.budget:,} units of work for this function"))
            return _Doubt(str(stop), notes, stop)
        if stop.op is None:
            return _Doubt(str(stop), (), stop)
        note = Note(f"this {stop.op.name}", stop.op.location)
        return _Doubt(f"'{stop.op.name}' cannot be run, since {stop}", [note], stop)

    def _in_pieces(self, *, must_be_smaller: bool) -> Diagnostic | None:
        """The verdict that the changed pieces lead to; None if they leave it open."""
        old, new = self.versions.old, self.versions.new
        is_static = all(getattr(value.type, "is_static", False) for value in parameters(old))
        # Pieces would be run on sizes of their own, and not on those that the user asked for.
        if not (can_be_split(old) and can_be_split(new)) or (self.inputs and not is_static):
            return None
        alignment = Alignment(old, new)
        pieces = [alignment.piece(pair, with_weights=False) for pair in alignment.pairs]
        sizes = [len(piece.old.regions[0].block.ops) for piece in pieces]
        is_one_piece = max(sizes, default=0) > _MOST_IN_A_PIECE * len(old.regions[0].block.ops)
        if must_be_smaller and is_one_piece and not is_static:
            return None  # It would cost what the whole does, and lose the ties between its sizes.
        assertions = alignment.assertions()
        pieces += filter(None, [assertions, alignment.rest()])
        # That piece answers for where the two functions stop, so the others may stop anywhere.
        refusals = _assertion_messages(new) if assertions else []
        # A network repeats its layers, and one check serves for all that are alike.
        distinct: dict[Hashable, list[int]] = {}
        for n, piece in enumerate(pieces):
            key = structure(piece.old), structure(piece.new), piece.checks_assertions
            distinct.setdefault(key, []).append(n)
        effort, searches = min(1, 4 / max(len(distinct), 1)), []
        for done, alike in enumerate(distinct.values()):
            self._progress = done / len(distinct), 1 / len(distinct)
            piece = pieces[alike[0]]
            outcome = self._check_piece(piece, effort, refusals)
            if isinstance(outcome, _Disagreement) and alike[-1] < len(alignment.pairs):
                # The rewrite may rely on what the weights are.
                for n in alike:
                    piece = alignment.piece(alignment.pairs[n], with_weights=True)
                    outcome = self._check_piece(piece, effort, refusals)
                    if not isinstance(outcome, _Agreement):
                        break
            if isinstance(outcome, _Disagreement):
                return self._confirmed(piece, outcome)
            if isinstance(outcome, _Doubt):
                return None
            searches += outcome.searches
        count = reports.counted(len(pieces), "piece")
        return self._remark(f"changed in {count}, which gave the same results", searches)

    def _check_piece(self, piece: Piece, effort: float, refusals: Sequence[str]) -> _Outcome:
        # Beside the functions that they come from, the two find their callees.
        for function, origin in (piece.old, self.versions.old), (piece.new, self.versions.new):
            if origin.parent is not None:
                origin.parent.insert(function)
        try:
            return self._check(
                piece.old,
                piece.new,
                effort=effort,
                refusals=None if piece.checks_assertions else refusals,
            )
        finally:
            piece.old.detach()
            piece.new.detach()

    def _confirmed(self, piece: Piece, suspicion: _Disagreement) -> Diagnostic:
        """Runs the whole function, since a piece may differ on data that it never gets."""
        self._progress = (0.0, 1.0)
        outcome = self._check_whole(_SHARE_FOR_CONFIRMING, must_finish=False)
        if isinstance(outcome, _Disagreement):
            return self._word(outcome)
        space, (input_, finding) = suspicion.search.space, suspicion.difference
        names = ", ".join(map(repr, space.parameters))
        notes = [Note("the piece ends here", piece.location), *reports.finding_notes(finding)]
        if names:
            notes.append(Note(f"it takes {names}, and was run on {reports.as_flag(space, input_)}"))
        reason = "a piece of it differs, but no run of the whole function confirmed that"
        return undecided(self.versions.old, reason, *notes, *reports.contents(space, input_))

    def _word(self, outcome: _Outcome) -> Diagnostic:
        if isinstance(outcome, _Doubt):
            self.is_over_budget = isinstance(outcome.stop, OutOfWork)
            hints = [_TOO_LARGE_TO_RUN] if self.is_over_budget else []
            return undecided(self.versions.old, outcome.reason, *outcome.notes, *hints)
        if isinstance(outcome, _Disagreement):
            return self._different(*outcome)
        return self._remark("gave the same results", outcome.searches)

    def _remark(self, text: str, searches: Sequence[Search] = ()) -> Diagnostic:
        if searches:
            count = sum(len(search.agreed) - len(search.blind) for search in searches)
            text += f" on {reports.counted(count, 'input')}"
        notes = tuple(reports.what_was_tried(searches))
        message = f"{self.versions.name} {text}"
        return Diagnostic("remark", EQUAL, message, self.versions.old.location, notes)

    def _different(self, search: Search, difference: Difference) -> Diagnostic:
        """Names the first version in which the difference shows."""
        versions, space, (input_, finding) = self.versions, search.space, difference
        culprit, trials = versions.later[-1][0], search.trials
        trials.budget = trials.work + _SHARE_FOR_CONFIRMING * self.budget
        for label, function in versions.later[:-1]:
            try:
                if function and (earlier := trials.replay(function, space.arguments(input_)[0])):
                    culprit, finding = label, earlier
                    break
            except (Stop, OutsideAssumptions):
                continue
        message = f"{versions.name} computes something else {culprit}"
        if isinstance(finding, Trap):
            message = f"{versions.name} is undefined {culprit} on an input on which it was defined"
        elif isinstance(finding, LostAssertion):
            message = f"{versions.name} has lost an assertion {culprit}"
        notes = reports.finding_notes(finding)
        if space.parameters:
            notes.append(Note(f"the smallest input found is {reports.as_flag(space, input_)}"))
            notes += reports.contents(space, input_)
        return Diagnostic("error", DIFFERENT, message, versions.old.location, tuple(notes))


def _assertion_messages(function: Operation) -> list[str]:
    ops = (op for holder in with_callees(function, SymbolTables()) for op in holder.walk())
    return [attribute(op, "msg") for op in ops if op.name == "cf.assert"]


def _doubt(search: Search) -> _Doubt | None:
    """Explains why the runs that agreed are not enough, or returns None if they are."""
    notes, space = reports.dropped_notes(search), search.space
    if not search.agreed:
        reason = "no input was found on which the original is defined and rounding hides no fault"
        if overflow := search.overflow:
            notes.append(Note("this result fits only as an unsigned number", overflow.location))
        is_never_defined = search.has_only_trapped or search.always_overflows
        return _Doubt(reason, notes, is_never_defined=is_never_defined, overflow=overflow)
    if search.dropped and space.variables and not search.elements_compared:
        types = [type_ for _, type_ in observables(search.trials.old)]
        if any(0 not in getattr(type_, "shape", ()) for type_ in types):
            return _Doubt("every valid input that was found gives empty results", notes)
    noisy, steady = (
        sum("fractions" in x.kinds and not x.planted for x in inputs)
        for inputs in (search.noisy, search.agreed)
    )
    if noisy and noisy >= steady:
        return _Doubt(
            "on fractions, its rounding is large enough to hide a fault", notes, is_blind=True
        )
    if blindness := search.evidence.blindness():
        return _Doubt(f"{blindness}, which would hide a fault", notes, is_blind=True)
    flat = ("lowest", "highest", "nan", "zero")
    if search.dropped and all(
        any(p.kinds[n] in flat for n in space.float_data) for p in search.agreed
    ):
        return _Doubt("the original could be compared only on data that hides faults", notes)
    return None


def _unchecked_change(search: Search) -> _Doubt | None:
    """Names a change that may be a fault, though no run has shown one."""
    trials, symbols = search.trials, SymbolTables()
    for miss in search.aimed.near_misses:
        reason = "a scalar expression differs from the original's, but no whole run showed that"
        return _Doubt(reason, [Note(miss.description, miss.op.location)])
    if trials.machine.stepwise and trials.has_differed:
        return _Doubt("it adds in another float type, which changes the last digits of a result")
    for entry in changed_entries(*(with_callees(x, symbols) for x in (trials.old, search.new))):
        if is_looked_up(entry.op):
            place = Note(f"element {list(entry.position)} of this has changed", entry.op.location)
            return _Doubt("an entry of a table differs, but no run showed that", [place])
    if (missed := search.coverage.unchecked(search.covered)) and missed.first:
        notes = [Note("this never ran", missed.first.location), *reports.dropped_notes(search)]
        reason = "no valid input that was found reaches all of the code that changed"
        return _Doubt(reason, notes, OutOfWork() if search.runs_over_budget else None)
    return None
