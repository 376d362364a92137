"""Proves one function: first against its last version, and if that fails, pass by pass."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import padopt.checking.proof.ops  # noqa: F401 (declares what each op means)
from padopt.checking.changes import structure
from padopt.checking.outcomes import CheckOptions, Versions
from padopt.checking.proof import assertions, elements, integers, laws, sizes
from padopt.checking.proof.definedness import Definedness
from padopt.checking.proof.execution import WORK_PER_OP, Execution, Symbolic, require_modelled
from padopt.checking.proof.integers import TRUE, both, negation
from padopt.checking.proof.refinement import Refinement
from padopt.checking.proof.solver import OutOfEffort, OutOfTime, Solver
from padopt.checking.proof.tables import Constants
from padopt.checking.proof.tensors import Tensor
from padopt.checking.proof.terms import Term, number, parameter, term_scope
from padopt.checking.proof.vacuity import why_vacuous
from padopt.interpreter.calling import parameters
from padopt.interpreter.formats import IntegerFormat, format_of
from padopt.interpreter.functions import with_callees
from padopt.interpreter.traps import Stop
from padopt.ir import DYNAMIC, Operation, SymbolRefAttr, SymbolTables, TensorType, Value

BUDGET = 1_500_000
"""The most work for the proof of a kernel, in units of z3's `rlimit`."""
_BUDGET_PER_OP = 5_000
_BUDGET_FOR_WITNESSES = 300_000
_BUDGET_FOR_VACUITY = 500_000
_MOST_SUSPICIONS = 6

Witness = list[tuple[int, ...]]
"""For each argument: the shape of a tensor, the value of an integer, or nothing for a float."""
_Steps = Sequence[tuple[str, Operation]]
"""Versions of a function, each with its label."""


class Proved(NamedTuple):
    assumptions: list[str]


class Unproved(NamedTuple):
    reason: str
    op: Operation | None = None
    """The op at which the proof stopped."""
    witnesses: Sequence[Witness] = ()
    """Small inputs on which the functions may differ. Only a run can tell if they do."""


class _Stuck(Exception):
    def __init__(self, reason: str, op: Operation | None) -> None:
        self.reason, self.op = reason, op


class _Version(NamedTuple):
    function: Operation
    run: Execution
    results: list[Tensor]


def prove(
    versions: Versions, options: CheckOptions, *, with_witnesses: bool = True
) -> Proved | Unproved:
    """Proves that wherever `versions.old` is defined, `versions.new` is too, and gives the same.

    Wherever `versions.old` stops at an assertion, `versions.new` must stop at one too.
    """
    with term_scope():
        proof = _Proof(versions, options)
        try:
            outcome = proof.solver.interruptibly(proof.outcome)
        except OutOfTime:
            return Unproved("the proof is past its time limit", getattr(proof.latest, "op", None))
        if with_witnesses and isinstance(outcome, Unproved):
            with suppress(OutOfTime):
                return outcome._replace(witnesses=proof.solver.interruptibly(proof.witnesses))
        return outcome


class _Proof:
    def __init__(self, versions: Versions, options: CheckOptions) -> None:
        self.versions = versions
        self.steps = _changes(versions)
        size = sum(1 for _, function in self.steps for _ in function.walk())
        needed = with_callees(versions.old, SymbolTables())
        self.has_assertions = any(op.name == "cf.assert" for x in needed for op in x.walk())
        # Assertions are compared in a run of their own.
        budget = (BUDGET + _BUDGET_PER_OP * size) * (1 + self.has_assertions)
        report = options.progress or (lambda name, share: None)
        self.solver = Solver(budget, lambda share: report(versions.name, share))
        self.assumed: set[str] = set()
        self.definedness = Definedness(self.solver, options.assumptions)
        self.refinement = Refinement(self.solver, self.assumed, is_finite=options.finite)
        self.arguments: list[Symbolic] = []
        self.original_results: list[Tensor] = []
        self.latest: Execution | None = None

    def outcome(self) -> Proved | Unproved:
        try:
            self._prove()
        except _Stuck as stuck:
            return Unproved(stuck.reason, stuck.op)
        except Stop as stop:
            subject = f"'{stop.op.name}'" if stop.op else "its arguments"
            return Unproved(f"the proof stops at {subject}, since {stop}", stop.op)
        except (OutOfEffort, RecursionError):
            op = getattr(self.latest, "op", None)
            return Unproved("the proof is past its budget", op)
        asserted = [f'the assertion "{text}" holds' for text in self.definedness.asserted]
        return Proved([laws.NO_OVERFLOW, *sorted(self.assumed), *dict.fromkeys(asserted)])

    def _prove(self) -> None:
        if _inlined_size(self.versions.old, SymbolTables(), {}) * WORK_PER_OP > self.solver.budget:
            raise _Stuck("with its calls inlined, it is too large for the proof's budget", None)
        self.arguments = [self._argument(value) for value in parameters(self.versions.old)]
        if self.has_assertions:
            # This comes first, since the other comparison assumes that the assertions hold.
            self._at_once_or_by_pass(self._compare_assertions)
        self._at_once_or_by_pass(self._compare_results)
        if self.solver.is_impossible(TRUE):
            raise _Stuck("there is no input on which the original is defined", None)
        tensors = [x for x in self.arguments if isinstance(x, Tensor)]
        self.solver.budget = self.solver.work + _BUDGET_FOR_VACUITY
        # The proof itself is complete. Running the function afterwards is a second guard.
        with suppress(OutOfEffort, RecursionError):
            if reason := why_vacuous(self.solver, tensors, self.original_results):
                raise _Stuck(reason, None)

    def _at_once_or_by_pass(self, compare: Callable[[_Steps], None]) -> None:
        """Compares the original with the last version, and if that fails, each with the next."""
        if len(self.steps) > 1:
            # One comparison is less work than one for each pass, but a harder one.
            solver, budget = self.solver, self.solver.budget
            solver.budget = solver.work + (budget - solver.work) // 3
            try:
                with suppress(_Stuck, Stop, OutOfEffort):
                    return compare(self.steps[-1:])
            finally:
                solver.budget = budget
        return compare(self.steps)

    def _argument(self, value: Value) -> Symbolic:
        n, type_ = value.index, value.type
        require_modelled(type_)
        if isinstance(type_, TensorType):
            dims = enumerate(type_.shape)
            shape = [parameter(n, dim) if size == DYNAMIC else number(size) for dim, size in dims]
            self.solver.assume(integers.all_of(map(integers.not_negative, shape)))
            return Tensor.of(shape, lambda indices: elements.unknown(n, *indices))
        if not isinstance(format_ := format_of(type_), IntegerFormat):
            return elements.unknown(n)
        self.solver.assume(integers.at_most(format_.lowest, parameter(n)))
        self.solver.assume(integers.at_most(parameter(n), format_.highest))
        return elements.integer(parameter(n))

    def _compare_assertions(self, steps: _Steps) -> None:
        """Shows that each version stops at an assertion wherever the one before it does."""
        constants = Constants()
        old = self._run(self.versions.old, constants, self.arguments).run.obligations
        for label, function in steps:
            new = self._run(function, constants, self.arguments).run.obligations
            with self.solver.scope():
                lost = assertions.first_lost(self.solver, old, new)
            if lost is not None:
                before = [x.formula for x in old[: old.index(lost)] if not x.formula.free]
                self.refinement.suspect(both(*before, lost.path, negation(lost.condition)))
                reason = f"it was not shown to stop {label} wherever an assertion failed before"
                raise _Stuck(reason, lost.op)
            old = new

    def _compare_results(self, steps: _Steps) -> None:
        """Shows that each version refines the one before it."""
        constants = Constants()
        old = self._run(self.versions.old, constants, self.arguments)
        self.original_results = old.results
        arguments = self._with_independent_sizes(old.run.facts)
        if arguments != self.arguments or self.has_assertions:
            # What the original requires at its end simplifies its start too.
            self.solver.assume(old.run.facts)
            old = self._run(self.versions.old, constants, arguments)
        self.definedness.assume(old.run.obligations)
        for label, function in steps:
            new = self._run(function, constants, arguments)
            if (open_ := self.definedness.first_unproved(new.run.obligations)) is not None:
                self.refinement.suspect(both(open_.path, negation(open_.condition)))
                reason = f"for '{open_.op.name}' {label}, it was not shown that {open_.what}"
                raise _Stuck(reason, open_.op)
            for n in range(len(old.results)):
                self._compare(old, new, n, label)
            old = new

    def _with_independent_sizes(self, facts: Term) -> list[Symbolic]:
        """The arguments, with one parameter for all the sizes that the facts make equal."""
        solved = sizes.dependent_sizes(integers.conjuncts(facts))
        return [
            x._replace(shape=tuple(solved.get(size, size) for size in x.shape))
            if isinstance(x, Tensor)
            else x
            for x in self.arguments
        ]

    def _run(
        self, function: Operation, constants: Constants, arguments: Sequence[Symbolic]
    ) -> _Version:
        self.latest = run = Execution(self.solver, constants)
        results = run.call(function, arguments)
        constants.remember(run.computed)
        return _Version(
            function, run, [x if isinstance(x, Tensor) else Tensor((), x) for x in results]
        )

    def _compare(self, old: _Version, new: _Version, n: int, label: str) -> None:
        a, b, refinement = old.results[n], new.results[n], self.refinement
        op = new.function.regions[0].block.terminator.operands[n].op
        if not refinement.shows(TRUE, integers.all_equal(a.shape, b.shape)):
            raise _Stuck(f"result {n} was not shown to keep its shape {label}", op)
        if a.body is elements.POISON and not self.solver.is_impossible(_has_elements(a)):
            raise _Stuck(f"result {n} of the original is uninitialised", None)
        if refinement.tensor_refines(a, b):
            return
        # Lemmas are settled from the arguments on, so the first that failed is nearest the cause.
        shown = {lemma.new for lemma, holds in refinement.lemmas.items() if holds}
        tried = [lemma.new for lemma in refinement.lemmas]
        failed = [x for x in tried if x not in shown and x in new.run.origins]
        op = new.run.origins[failed[0]] if failed else op
        subject = f"'{op.name}'" if op else f"result {n}"
        raise _Stuck(f"{subject} {label} was not shown to give what the original does", op)

    def witnesses(self) -> list[Witness]:
        """The smallest inputs under which the first few and the last few comparisons failed."""
        parts = [x.shape if isinstance(x, Tensor) else x.args for x in self.arguments]
        unknowns = [term for part in parts for term in part]
        suspicions = list(dict.fromkeys(self.refinement.suspicions))
        del suspicions[_MOST_SUSPICIONS // 2 : -_MOST_SUSPICIONS // 2]
        self.solver.budget = self.solver.work + _BUDGET_FOR_WITNESSES
        found: list[Witness] = []
        with suppress(OutOfEffort):
            for suspicion in suspicions:
                if (values := self.solver.smallest(suspicion, unknowns)) is not None:
                    value_of = dict(zip(unknowns, values, strict=True))
                    witness = [tuple(value_of[term] for term in part) for part in parts]
                    found += [witness] * (witness not in found)
        return found


def _has_elements(tensor: Tensor) -> Term:
    return integers.all_of(integers.less(0, size) for size in tensor.shape)


def _inlined_size(function: Operation, symbols: SymbolTables, sizes: dict[Operation, int]) -> int:
    """Counts the ops of a function, and those of each callee once for each call."""
    if function not in sizes:
        sizes[function] = size = 0  # This ends a recursion.
        for op in function.walk():
            name = op.attributes.get("callee")
            callee = symbols.lookup(op, name.path) if isinstance(name, SymbolRefAttr) else None
            size += 1 + (_inlined_size(callee, symbols, sizes) if callee else 0)
        sizes[function] = size
    return sizes[function]


def _changes(versions: Versions) -> list[tuple[str, Operation]]:
    """The versions that differ from the one before. The last has the code of `versions.new`."""
    symbols, steps = SymbolTables(), []
    signature = versions.old.attributes["function_type"]
    before = [structure(op) for op in with_callees(versions.old, symbols)]
    for label, function in versions.later:
        if function is not None and function.attributes["function_type"] is signature:
            after = [structure(op) for op in with_callees(function, symbols)]
            if after != before:
                steps.append((label, function))
            before = after
    return steps or [(versions.later[-1][0], versions.new)]
