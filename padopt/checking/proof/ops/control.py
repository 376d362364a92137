"""Loops, branches and calls."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from padopt.checking.proof import elements, integers
from padopt.checking.proof.elements import carried, integer
from padopt.checking.proof.execution import Execution, Symbolic, means
from padopt.checking.proof.integers import FALSE, TRUE, less, negation
from padopt.checking.proof.ops.scalars import choice, evaluate, evaluate_map
from padopt.checking.proof.ops.slices import Window, insert
from padopt.checking.proof.summaries import Loop
from padopt.checking.proof.tensors import Carried, Tensor, axes, spelt_out
from padopt.checking.proof.terms import ONE, Term, number
from padopt.interpreter.formats import format_of
from padopt.interpreter.ops.attributes import attribute, groups, numbers
from padopt.interpreter.traps import Unsupported
from padopt.ir import INDEX, Operation, SymbolRefAttr, Value

_Body = Callable[[Term, list[Any]], list[Any]]
"""From the induction variable and the carried values to those of the next iteration."""


class _Range(NamedTuple):
    lower: Term
    upper: Term
    step: Term


def _require_steps(run: Execution, ranges: Sequence[_Range]) -> None:
    run.require(integers.all_of(less(0, step) for _, _, step in ranges), "its step is positive")


def _iterate(
    run: Execution, range_: _Range, starts: Sequence[Any], body: _Body, *, is_parallel: bool = False
) -> list[Any]:
    """Runs a loop's body once on symbolic state, and gives the carried values after the loop."""
    lower, upper, step = range_
    trips = integers.ceildiv(upper - lower, step)
    if trips.kind == "number" and trips.payload <= 1:
        return body(integer(lower), list(starts)) if trips is ONE else list(starts)
    firsts = [_as_tensor(start) for start in starts]
    with run.iteration(trips) as counter:
        position = lower + counter * step
        # This follows from the counter's range, but only by nonlinear reasoning.
        is_below = integers.both(less(0, step), less(position, upper))
        with run.where(TRUE if step.kind == "number" else is_below):
            states = [run.new_state(n) for n in range(len(starts))]
            held = [_holding(state, start) for state, start in zip(states, starts, strict=True)]
            updates = [_as_tensor(value) for value in body(integer(position), held)]
            for first, update in zip(firsts, updates, strict=True):
                _require_fixed_shape(run, first, update)
            loop = Loop(run.solver, counter, trips, run.path, is_parallel=is_parallel)
    bodies = [update.body for update in updates]
    results = loop.results([Carried(*parts) for parts in zip(states, firsts, bodies, strict=True)])
    pairs = zip(results, starts, strict=True)
    return [result if isinstance(start, Tensor) else result.body for result, start in pairs]


def _as_tensor(value: Symbolic) -> Tensor:
    return value if isinstance(value, Tensor) else Tensor((), value)


def _holding(state: Term, start: Symbolic) -> Symbolic:
    if isinstance(start, Tensor):
        return Tensor.of(start.shape, lambda indices: carried(state, indices))
    return carried(state)


def _require_fixed_shape(run: Execution, first: Tensor, update: Tensor) -> None:
    """Raises Unsupported unless each iteration keeps the shape of a carried tensor."""
    is_kept = integers.all_equal(first.shape, update.shape)
    if is_kept is TRUE:
        return
    passed = [x.formula for x in run.obligations if not elements.depends_on_state(x.formula)]
    if not run.solver.proves(integers.both(run.path, *passed), is_kept):
        raise Unsupported("the shape of a tensor that it carries may change")


@means("scf.for")
def _for(run: Execution, op: Operation, *operands: Any) -> list[Any]:
    if "unsignedCmp" in op.attributes:
        raise Unsupported("its bounds are unsigned")
    range_ = _Range(*run.indices(operands[:3]))
    _require_steps(run, [range_])
    lower, upper, step = range_
    # Index arithmetic is assumed not to overflow, and a step of 1 stops at the upper bound.
    if op.operands[0].type is not INDEX and step is not ONE:
        end = lower + integers.ceildiv(upper - lower, step) * step
        fits = integers.at_most(end, int(format_of(op.operands[0].type).highest))
        run.require(integers.implies(less(lower, upper), fits), "its counter does not overflow")
    return _iterate(run, range_, operands[3:], lambda at, held: run.region(op, 0, [at, *held]))


@means("affine.for")
def _affine_for(run: Execution, op: Operation, *operands: Any) -> list[Any]:
    lower, upper, starts = (operands[group] for group in groups(op))
    lowers = evaluate_map(run, attribute(op, "lowerBoundMap"), run.indices(lower))
    uppers = evaluate_map(run, attribute(op, "upperBoundMap"), run.indices(upper))
    step = number(attribute(op, "step"))
    range_ = _Range(reduce(integers.maximum, lowers), reduce(integers.minimum, uppers), step)
    _require_steps(run, [range_])
    return _iterate(run, range_, starts, lambda at, held: run.region(op, 0, [at, *held]))


@means("scf.forall")
def _forall(run: Execution, op: Operation, *operands: Any) -> list[Any]:
    *bounds, shared = (operands[group] for group in groups(op))
    keys = ("staticLowerBound", "staticUpperBound", "staticStep")
    columns = [run.mixed(key, dynamic) for key, dynamic in zip(keys, bounds, strict=True)]
    ranges = [_Range(*row) for row in zip(*columns, strict=True)]
    _require_steps(run, ranges)
    block = op.regions[0].block
    outputs = block.arguments[len(ranges) :]

    def nest(point: list[Term], held: list[Any]) -> list[Any]:
        if len(point) < len(ranges):
            inner: _Body = lambda at, held: nest([*point, at], held)  # noqa: E731
            return _iterate(run, ranges[len(point)], held, inner, is_parallel=True)
        # An iteration sees the outputs as they came in, provided that it is in no race.
        run.region(op, 0, [*point, *shared])
        for write in block.terminator.regions[0].block.ops:
            if write.name != "tensor.parallel_insert_slice" or write.operands[1] not in outputs:
                raise Unsupported(f"it ends in {write.name}")
            source, _, *rest = [run.frame[value] for value in write.operands]
            run.op, n = write, outputs.index(write.operands[1])
            held[n] = insert(run, write, source, held[n], *rest)
        run.op = op
        is_alone = integers.all_of(integers.at_most(x.upper, x.lower + x.step) for x in ranges)
        for output in outputs:
            if not run.solver.proves(run.path, _reads_own_elements(run, output, is_alone)):
                raise Unsupported("an iteration may read an element that another one writes")
        return held

    return nest([], list(shared))


def _reads_own_elements(run: Execution, output: Value, is_alone: Term) -> Term:
    """The condition that the iteration which has just run reads a shared output only where it
    also writes it, or is the only one. `Loop` shows that no other iteration writes there."""
    whole: Tensor = run.frame[output]
    element, count = axes(whole.rank), len(run.obligations)
    reads, writes = [], []
    for user in output.users:
        if user.name == "tensor.dim" or any(value not in run.frame for value in user.operands):
            continue  # It reads no element, or is in a branch that never runs.
        operands = [run.frame[value] for value in user.operands]
        outer, run.op = run.op, user
        if user.name == "tensor.extract_slice":
            reads.append(Window(run, user, operands, user.result, whole).covers(element))
        elif user.name == "tensor.parallel_insert_slice" and user.operands[0] is not output:
            writes.append(Window(run, user, operands, user.operands[0], whole).covers(element))
        else:
            reads.append(TRUE)
        run.op = outer
    del run.obligations[count:]  # Each op has recorded its own, under its own path.
    if set(reads) <= set(writes):
        return TRUE
    is_read = integers.both(integers.inside(element, whole.shape), integers.any_of(reads))
    return integers.implies(is_read, integers.any_of([is_alone, *writes]))


def _branches(run: Execution, op: Operation, cases: Sequence[tuple[Term, int]]) -> list[list[Any]]:
    """Runs each region under its condition, and gives the values that each yields."""
    results = []
    for condition, region in cases:
        with run.where(condition):
            results.append(run.region(op, region))
    return results


def _one_of(run: Execution, op: Operation, cases: Sequence[tuple[Term, int]]) -> list[Any]:
    """The results of an op that runs one region. The conditions exclude each other."""
    cases = [case for case in cases if case[0] is not FALSE]
    *others, results = _branches(run, op, cases)
    for (condition, _), values in zip(cases, others, strict=False):
        results = [choice(condition, *sides) for sides in zip(values, results, strict=True)]
    return results


@means("scf.if")
def _if(run: Execution, op: Operation, condition: Term) -> list[Any]:
    holds = elements.is_true(condition)
    cases = [(holds, 0), (negation(holds), 1)]
    on_tensors = any(hasattr(type_, "shape") for type_ in op.result_types)
    if on_tensors or elements.exact_integer(condition) is not None:
        run.index(condition)
        return _one_of(run, op, cases)
    # On data, this is written as a select, which it may become or have been.
    run.require(elements.is_defined(condition), "its condition is initialised and not poison")
    sides = zip(*_branches(run, op, cases), strict=True)
    return [elements.select(condition, then, otherwise) for then, otherwise in sides]


@means("affine.if")
def _affine_if(run: Execution, op: Operation, *operands: Term) -> list[Any]:
    set_, inputs = attribute(op, "condition"), run.indices(operands)
    tests: list[Term] = []
    for expr, is_equality in zip(set_.constraints, set_.equalities, strict=True):
        # The interpreter stops at the first constraint that fails.
        with run.where(integers.all_of(tests)):
            value = evaluate(run, expr, set_.num_dims, inputs)
        tests.append(integers.is_zero(value) if is_equality else integers.not_negative(value))
    holds = integers.all_of(tests)
    return _one_of(run, op, [(holds, 0), (negation(holds), 1)])


@means("scf.index_switch")
def _switch(run: Execution, op: Operation, selector: Term) -> list[Any]:
    value = run.index(selector)
    cases = [(integers.equal(value, case), n) for n, case in enumerate(numbers(op, "cases"), 1)]
    return _one_of(run, op, [*cases, (negation(integers.any_of(x for x, _ in cases)), 0)])


@means("scf.execute_region")
def _execute_region(run: Execution, op: Operation) -> list[Any]:
    return run.region(op, 0)


@means("cf.assert")
def _assert(run: Execution, op: Operation, condition: Term) -> list[Any]:
    condition = spelt_out(condition)
    run.require(elements.is_defined(condition), "its condition is initialised and not poison")
    run.require(elements.is_true(condition), "it holds", is_assertion=True)
    return []


@means("func.call")
def _call(run: Execution, op: Operation, *operands: Symbolic) -> list[Any]:
    name = op.attributes["callee"]
    assert isinstance(name, SymbolRefAttr)
    callee = run.machine.symbols.lookup(op, name.path)
    if callee is None or callee.name != "func.func" or not callee.regions[0].blocks:
        raise Unsupported(f"{name} has no body here")
    return run.call(callee, operands)
