"""Computes the results of a whole loop from the effect of one symbolic iteration.

    scf.for %i = 0 to %n step 4 iter_args(%t = %start) {
      tensor.insert_slice %tile into %t[%i] [%size] [1]
    }

Element e can only be written by iteration e floordiv 4, so the result is that iteration's element,
with no loop left. An element that many iterations update from its own last value becomes a `fold`.
Anything else stays a `loop`, which can only be compared with a like one.
"""

from collections.abc import Callable, Iterator, Sequence

from padopt.checking.proof import integers, tensors
from padopt.checking.proof.elements import carried
from padopt.checking.proof.integers import FALSE, TRUE, both, if_else, in_range, negation
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tensors import Carried, Tensor, axes, substitute
from padopt.checking.proof.terms import Term, linear_in, subterms, variable
from padopt.interpreter.traps import Unsupported

_Summary = Callable[[Term], Tensor]
"""Takes a number of iterations, and returns the carried value after that many."""


class Loop:
    """One loop, whose `counter` runs from 0 to `trips`. `known` holds in every iteration."""

    def __init__(
        self, solver: Solver, counter: Term, trips: Term, known: Term, *, is_parallel: bool = False
    ) -> None:
        self.solver, self.counter, self.trips, self.known = solver, counter, trips, known
        self.is_parallel = is_parallel

    def results(self, values: Sequence[Carried]) -> list[Tensor]:
        """The carried values after the last iteration."""
        summaries: dict[Term, _Summary] = {}
        pending = {value.state: value for value in values}
        while ready := [x for x in pending.values() if len(_needed_by(x, pending)) == 1]:
            value = pending.pop(ready[0].state)
            summaries[value.state] = self._summary(value)
            if any(value.state in other.update.free for other in pending.values()):
                so_far = {value.state: summaries[value.state](self.counter)}
                for other in list(pending.values()):
                    pending[other.state] = other._replace(update=substitute(other.update, so_far))
        return [
            summaries[value.state](self.trips)
            if value.state in summaries
            else tensors.loop(self.trips, self.counter, _needed_by(pending[value.state], pending))
            for value in values
        ]

    def _summary(self, value: Carried) -> _Summary:
        state, start, update = value
        counter, shape = self.counter, start.shape
        known = both(self.known, integers.inside(axes(start.rank), shape))
        if not self._reads_only_itself(update, state, axes(start.rank), known):
            return lambda trips: tensors.loop(trips, counter, [value])
        update = substitute(update, {state: Tensor(shape, carried(state))})
        may_change = _may_change(update, carried(state))
        for writer in _guesses(may_change, counter):
            if self.solver.proves(both(known, may_change), integers.equal(counter, writer)):
                written = substitute(update, {counter: writer, state: Tensor((), start.body)})
                return lambda trips, writer=writer: Tensor(  # type: ignore[misc]
                    shape, if_else(in_range(writer, trips), written, start.body)
                )
        if self.is_parallel and not self.solver.proves(
            both(known, may_change), integers.is_zero(counter)
        ):
            raise Unsupported("it was not shown that its iterations write different elements")
        # The loops around this one need to see which elements it leaves alone.
        guard = _in_some_iteration(may_change, counter)
        return lambda trips: Tensor(
            shape,
            if_else(guard, tensors.fold(trips, start.body, update, counter, state), start.body),
        )

    def _reads_only_itself(
        self, update: Term, state: Term, indices: Sequence[Term], known: Term
    ) -> bool:
        """Whether an element's update needs no other element of the state."""
        own = carried(state, indices)
        reads = (x for x in subterms(update) if x.kind == "carried" and x.args[0] is state)
        if all(read is own for read in reads):
            return True
        args = update.args
        match update.kind:
            case "carried":
                return self.solver.proves(known, integers.all_equal(args[1:], indices))
            case "if":
                parts = self.solver.cases(known, update)
            case "apply" | "select":
                parts = [(known, arg) for arg in args]
            case "fold":
                inner = variable("inner", update.serial)
                step = tensors.update_of(update, inner, own)
                parts = [(known, args[1]), (both(known, in_range(inner, args[0])), step)]
            case _:
                return False
        return all(self._reads_only_itself(part, state, indices, there) for there, part in parts)


def _needed_by(value: Carried, values: dict[Term, Carried]) -> list[Carried]:
    """Lists a carried value, and those of `values` on which its update depends."""
    needed = {value.state: value}
    queue = [value]
    for user in queue:
        for state, other in values.items():
            if state in user.update.free and state not in needed:
                needed[state] = other
                queue.append(other)
    return queue


def _may_change(update: Term, so_far: Term) -> Term:
    """A condition that holds wherever the update may change an element."""
    if update is so_far:
        return FALSE
    if update.kind != "if":
        return TRUE
    condition, *sides = update.args
    return integers.either_case(condition, *[_may_change(side, so_far) for side in sides])


def _guesses(may_change: Term, counter: Term) -> Iterator[Term]:
    """Guesses, from the offsets of slices, the one iteration that writes an element."""
    for term in subterms(may_change):
        line = (
            linear_in(term.args[0], counter) if term.kind in ("not_negative", "is_zero") else None
        )
        if line is None or not any(name.payload[1] == "axis" for name in line[1].free):
            continue
        slope, rest = line
        if slope.kind == "number" and slope.payload > 0:
            yield integers.ceildiv(-rest, slope)
        else:
            yield integers.floordiv(rest, -slope)


def _in_some_iteration(condition: Term, counter: Term, *, is_negated: bool = False) -> Term:
    """A condition without the counter, which holds if `condition` does for some value of it."""
    if counter not in condition.free:
        return negation(condition) if is_negated else condition
    if condition.kind == "not":
        return _in_some_iteration(condition.args[0], counter, is_negated=not is_negated)
    if condition.kind != "and":
        return TRUE
    parts = [_in_some_iteration(x, counter, is_negated=is_negated) for x in condition.args]
    return integers.any_of(parts) if is_negated else integers.all_of(parts)
