"""Decides conditions on integers with z3. It counts work, not time, so verdicts are repeatable."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from threading import Thread
from typing import Any, TypeVar

import z3

from padopt.checking.proof import integers
from padopt.checking.proof.integers import FALSE, TRUE, both, conjuncts, negation
from padopt.checking.proof.terms import Term, in_order, no_new_terms

_WORK_PER_QUERY = 200_000
"""In units of z3's `rlimit`."""
_OVERHEAD_OF_A_QUERY = 1000
_WORK_BETWEEN_REPORTS = 20_000
_SECONDS_BETWEEN_LOOKS = 0.05
_LOOKS_AT_AN_ENDING_TASK = 100
_LARGEST_WITNESS = 1 << 24
_SECONDS_WITHOUT_WORK = 15.0
_SECONDS_PER_UNIT = 1e-5
"""Of CPU time. A unit of work usually takes 1 to 3 microseconds."""

Result = TypeVar("Result")


class OutOfEffort(Exception):
    """The proof has used up its budget."""


class OutOfTime(Exception):
    """The proof has taken far longer than its work accounts for, and was ended."""


class Solver:
    """Decides conditions under the facts that it has been given.

    An element inside a condition, such as a divisor, is a term of an uninterpreted sort.
    """

    def __init__(self, budget: int, report: Callable[[float], None] = lambda share: None) -> None:
        self.budget = budget
        self.work = 0
        self._report = report
        self._context = z3.Context()
        self._solver = z3.SimpleSolver(ctx=self._context)
        self._solver.set(rlimit=_WORK_PER_QUERY, ctrl_c=False)
        self._int, self._bool = z3.IntSort(self._context), z3.BoolSort(self._context)
        self._element = z3.DeclareSort("Element", self._context)
        self._translated: dict[tuple[Term, bool], Any] = {}
        self._functions: dict[Hashable, Any] = {}
        self._facts: set[Term] = set()
        self._impossible: dict[Term, bool] = {}
        self._counted = 0
        self._is_interrupted = False

    def interruptibly(self, task: Callable[[], Result]) -> Result:
        """Runs a task that uses this solver so that it can be ended at once, even in a query.

        Ctrl-C ends it. So does OutOfTime, where its time is out of all proportion to the work that
        it counts: z3 counts little of its arithmetic on long numbers.

        The task gets a thread of its own. z3's own handler loses a signal that comes late in a
        query, and Python ignores one that comes while a z3 object is being freed.
        """
        running: Future[Result] = Future()

        def run() -> None:
            try:
                running.set_result(task())
            except BaseException as error:
                running.set_exception(error)

        start, work = time.process_time(), self.work
        try:
            Thread(target=run, daemon=True).start()
            # A wait without a timeout misses the signal once z3 has put Python's handler back.
            while not wait([running], timeout=_SECONDS_BETWEEN_LOOKS).done:
                allowed = _SECONDS_WITHOUT_WORK + (self.work - work) * _SECONDS_PER_UNIT
                if time.process_time() - start > allowed:
                    raise OutOfTime
        except (KeyboardInterrupt, OutOfTime):
            self._end(running)
            raise
        return running.result()

    def _end(self, running: Future[Any]) -> None:
        """Ends a task. If z3 does not return, the task is left behind, and ends when it does."""
        self._is_interrupted = True
        with no_new_terms():
            for _ in range(_LOOKS_AT_AN_ENDING_TASK):
                # z3 forgets an interrupt that comes just before a query starts.
                self._context.interrupt()
                if wait([running], timeout=_SECONDS_BETWEEN_LOOKS).done:
                    return

    def charge(self, work: int) -> None:
        before, self.work = self.work, self.work + work
        if self._is_interrupted:
            raise CancelledError
        if self.work > self.budget:
            raise OutOfEffort
        if before // _WORK_BETWEEN_REPORTS < self.work // _WORK_BETWEEN_REPORTS:
            self._report(self.work / self.budget)

    def assume(self, fact: Term) -> None:
        for part in conjuncts(fact):
            if part not in self._facts:
                self._facts.add(part)
                self._solver.add(self._translate(part))
                self._impossible = {key: True for key, found in self._impossible.items() if found}

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forgets, on leaving, the facts that were assumed inside."""
        outer = set(self._facts), dict(self._impossible)
        with self._holding(TRUE):
            try:
                yield
            finally:
                self._facts, self._impossible = outer

    def is_impossible(self, condition: Term) -> bool:
        """Whether the condition has been shown never to hold."""
        if condition is FALSE:
            return True
        if condition not in self._impossible:
            with self._holding(condition):
                self._impossible[condition] = self._check() == z3.unsat
        return self._impossible[condition]

    def proves(self, premise: Term, claim: Term) -> bool:
        known = conjuncts(premise)
        rest = [x for x in conjuncts(claim) if x not in known and x not in self._facts]
        return self.is_impossible(both(premise, negation(integers.all_of(rest))))

    def proves_with(self, premise: Term, claim: Term, universal: Sequence[Term]) -> bool:
        """Like `proves`, with further facts that hold for all values of their variables."""
        with self._holding(both(premise, negation(claim))):
            for fact in universal:
                names = [self._translate(name) for name in in_order(fact.free)]
                body = self._translate(fact)
                self._solver.add(z3.ForAll(names, body) if names else body)
            return bool(self._check() == z3.unsat)

    def cases(self, premise: Term, choice: Term) -> list[tuple[Term, Term]]:
        """Splits an `if` term into its feasible branches, each with its path condition."""
        condition, then, otherwise = choice.args
        if self.proves(premise, condition):
            return [(premise, then)]
        if self.proves(premise, negation(condition)):
            return [(premise, otherwise)]
        return [(both(premise, condition), then), (both(premise, negation(condition)), otherwise)]

    def only_value(self, premise: Term, term: Term) -> int | None:
        """The value of an integer term, if the premise allows only one."""
        found = self._model(premise, [term])
        return found[0] if found and self.proves(premise, integers.equal(term, found[0])) else None

    def smallest(self, condition: Term, unknowns: Sequence[Term]) -> list[int] | None:
        """Solves a condition for the unknowns, and moves each in turn as close to 0 as it can."""
        condition = both(condition, *[_within(x, _LARGEST_WITNESS) for x in unknowns])
        values = self._model(condition, unknowns)
        for n, unknown in enumerate(unknowns):
            if values is None:
                return None
            lowest = 0
            while lowest < abs(values[n]):
                # Most faults show at small sizes, so those are tried first.
                bound = min(2 * lowest + 1, (lowest + abs(values[n])) // 2)
                if found := self._model(both(condition, _within(unknown, bound)), unknowns):
                    values = found
                else:
                    lowest = bound + 1
            condition = both(condition, integers.equal(unknown, values[n]))
        return values

    def _model(self, condition: Term, unknowns: Sequence[Term]) -> list[int] | None:
        with self._holding(condition):
            if self._check() != z3.sat:
                return None
            model = self._solver.model()
            return [model.eval(self._translate(x), True).as_long() for x in unknowns]

    @contextmanager
    def _holding(self, condition: Term) -> Iterator[None]:
        self._solver.push()
        try:
            if condition is not TRUE:
                self._solver.add(self._translate(condition))
            yield
        finally:
            self._solver.pop()

    def _check(self) -> Any:
        answer = self._solver.check()
        counted = self._solver.statistics().get_key_value("rlimit count")
        spent, self._counted = counted - self._counted, counted
        self.charge(_OVERHEAD_OF_A_QUERY + spent)
        return answer

    def _translate(self, term: Term, *, is_element: bool = False) -> Any:
        key = term, is_element
        if key not in self._translated:
            self._translated[key] = self._of_element(term) if is_element else self._of_integer(term)
        return self._translated[key]

    def _of_integer(self, term: Term) -> Any:
        kind, context = term.kind, self._context
        if kind == "number":
            return z3.IntVal(term.payload, context)
        if kind in ("variable", "parameter"):
            return self._call(term, [], self._int)
        if kind in ("integer_of", "is_defined"):
            sort = self._int if kind == "integer_of" else self._bool
            return self._call(kind, [self._translate(term.args[0], is_element=True)], sort)
        args = [self._translate(arg) for arg in term.args]
        match kind:
            case "sum":
                parts = [x if n == 1 else n * x for n, x in zip(term.payload, args, strict=True)]
                return sum(parts[1:], parts[0])
            case "product":
                return args[0] if len(args) == 1 else z3.Product(args or [z3.IntVal(1, context)])
            case "floordiv" if term.args[1].kind == "number":
                return args[0] / args[1]
            case "floordiv":
                # z3 rounds so that the remainder is not negative.
                return z3.If(args[1] > 0, args[0] / args[1], (-args[0]) / (-args[1]))
            case "not_negative":
                return args[0] >= 0
            case "is_zero":
                return args[0] == 0
            case "and":
                return z3.And(*args, context)
            case "not":
                return z3.Not(args[0])
            case "if":
                return z3.If(*args)
        raise AssertionError(f"{kind} is no integer or condition")

    def _of_element(self, term: Term) -> Any:
        kind = term.kind
        if kind == "if":
            sides = [self._translate(side, is_element=True) for side in term.args[1:]]
            return z3.If(self._translate(term.args[0]), *sides)
        if kind in ("apply", "select"):
            args = [self._translate(arg, is_element=True) for arg in term.args]
            return self._call((kind, term.payload), args, self._element)
        if kind in ("int", "argument", "table", "element"):
            args = [self._translate(arg) for arg in term.args]
            return self._call((kind, term.payload), args, self._element)
        # Of any other element, it is only known that it is a function of its variables.
        names = [self._translate(x) for x in in_order(term.free) if x.kind == "variable"]
        return self._call(term, names, self._element)

    def _call(self, name: Hashable, args: Sequence[Any], result: Any) -> Any:
        if name not in self._functions:
            sorts = [arg.sort() for arg in args]
            self._functions[name] = z3.Function(f"f{len(self._functions)}", *sorts, result)
        return self._functions[name](*args)


def _within(value: Term, bound: int) -> Term:
    return both(integers.at_most(-bound, value), integers.at_most(value, bound))
