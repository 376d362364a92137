"""Turns each op into a Python function once, and runs blocks of them within a budget."""

import math
from collections.abc import Callable, Sequence
from operator import index
from typing import Any

import numpy as np

from padopt.interpreter.traps import OverBudget, Stop, Unsupported
from padopt.interpreter.values import RuntimeValue
from padopt.ir import Block, Operation, Region, SymbolTables, Value

MAX_ELEMENTS = 1 << 25
MAX_CALL_DEPTH = 100
_WORK_PER_OP = 2
_WORK_BETWEEN_REPORTS = 100_000

Evaluator = Callable[..., Any]
"""From an op's operands to its one result, or else to a sequence of its results."""
Implementation = Callable[[Operation, "Machine"], Evaluator]
Runner = Callable[[Sequence[Any]], list[Any]]
"""From the arguments of a region to the operands of the terminator that leaves it."""

IMPLEMENTATIONS: dict[str, Implementation] = {}
VECTORIZABLE: set[str] = set()
"""The ops that accept, in place of a scalar, its values for many iterations at once."""


def implements(
    *names: str, vectorizable: bool = False
) -> Callable[[Implementation], Implementation]:
    """Declares how ops run."""

    def declare(function: Implementation) -> Implementation:
        IMPLEMENTATIONS.update(dict.fromkeys(names, function))
        if vectorizable:
            VECTORIZABLE.update(names)
        return function

    return declare


class Machine:
    """Work is counted rather than timed, so that verdicts repeat. A unit is about a microsecond."""

    def __init__(self, report: Callable[[int], None] = lambda work: None) -> None:
        self.symbols = SymbolTables()
        self.frame: dict[Value | Block, Any] = {}
        """The values of the running function; under a linalg body, its loop indices."""
        self.entered: set[Block] = set()
        self.steps = 0
        """How many ops have finished in this run."""
        self.work = 0.0
        self._report = report
        self._limit = self._next_look = 0.0
        self._depth = 0
        self._functions: dict[Operation, Runner | None] = {}

    def run(
        self, function: Operation, arguments: Sequence[RuntimeValue], budget: float
    ) -> list[RuntimeValue]:
        """Raises a `Stop`."""
        self.prepare(function)
        self.entered, self.steps, self.work, self._depth = set(), 0, 0.0, 0
        self._limit, self._next_look = budget, min(budget, _WORK_BETWEEN_REPORTS)
        with np.errstate(all="ignore"):
            return self.call(function, arguments)

    def prepare(self, function: Operation) -> None:
        """Raises Unsupported for any op that cannot run, whether or not it would be reached."""
        if function not in self._functions:
            self._functions[function] = None  # It may call itself.
            with np.errstate(all="ignore"):
                self._functions[function] = self.region(function.regions[0])

    def call(self, function: Operation, arguments: Sequence[RuntimeValue]) -> list[RuntimeValue]:
        if self._depth == MAX_CALL_DEPTH:
            raise OverBudget(f"calls nest more than {MAX_CALL_DEPTH} deep")
        body = self._functions[function]
        assert body is not None
        caller, self.frame = self.frame, {}
        self._depth += 1
        results = body(arguments)
        self._depth -= 1
        self.frame = caller
        return results

    def charge(self, work: float) -> None:
        self.work += work
        if self.work > self._next_look:
            if self.work > self._limit:
                raise OverBudget("the work is past the budget")
            self._report(int(self.work))
            self._next_look = min(self._limit, self.work + _WORK_BETWEEN_REPORTS)

    def allocate(self, shape: Sequence[int], passes: int = 1) -> None:
        """Pay for making an array in so many passes over its elements, before it is made."""
        count = math.prod(shape)
        if (count or math.prod(filter(None, shape))) > MAX_ELEMENTS:
            raise OverBudget(f"a value has more than {MAX_ELEMENTS:,} elements")
        self.charge(passes * (4 + count / 700))

    def region(self, region: Region) -> Runner:
        blocks = {block: self.block(block) for block in region.blocks}
        if not region.block.terminator.successors:
            return blocks[region.block]

        def run(arguments: Sequence[Any]) -> list[Any]:
            block = region.block
            while True:
                values = blocks[block](arguments)
                if not block.terminator.successors:
                    return values
                block, arguments = values

        return run

    def block(
        self, block: Block, without: Sequence[Operation] = (), gives: Sequence[Value] | None = None
    ) -> Runner:
        """A block that ends in a branch gives the next block and its arguments."""
        *ops, last = block.ops
        steps = [
            (self.evaluator(op), op.operands, op.results[0] if len(op.results) == 1 else None, op)
            for op in ops
            if op not in without
        ]
        leaves = self.evaluator(last) if last.successors or last.name in IMPLEMENTATIONS else None
        if last.is_unknown:
            self.evaluator(last)
        given = last.operands if gives is None else gives
        cost = _WORK_PER_OP * (len(steps) + 1)

        def run(arguments: Sequence[Any]) -> list[Any]:
            self.entered.add(block)
            self.charge(cost)
            frame = self.frame
            frame.update(zip(block.arguments, arguments, strict=False))
            try:
                for action, operands, result, op in steps:
                    outcome = action(*[frame[value] for value in operands])
                    if result is not None:
                        frame[result] = outcome
                    elif op.results:
                        frame.update(zip(op.results, outcome, strict=True))
                    self.steps += 1
                op = last
                values = [frame[value] for value in given]
                return values if leaves is None else list(leaves(*values))
            except Stop as stop:
                stop.op = stop.op or op
                raise

        return run

    def evaluator(self, op: Operation) -> Evaluator:
        try:
            if op.is_unknown:
                raise Unsupported("padopt does not know it")
            # Each linalg op has a name of its own, and they all mean the same.
            found = IMPLEMENTATIONS.get(op.name) or IMPLEMENTATIONS.get(
                op.name.partition(".")[0] + ".*"
            )
            if found is None:
                raise Unsupported("the interpreter does not implement it")
            return found(op, self)
        except Stop as stop:
            stop.op = stop.op or op
            raise


def results_of(op: Operation, values: Sequence[RuntimeValue]) -> Any:
    """What the action of an op with any number of results returns."""
    return values[0] if len(op.results) == 1 else values


def integers(values: Sequence[RuntimeValue]) -> list[int]:
    return list(map(index, values))
