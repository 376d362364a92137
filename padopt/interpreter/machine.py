"""Turns each op into a Python function once, and runs blocks of them within a budget."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import index
from typing import Any, TypeVar

import numpy as np

from padopt.interpreter.rounding import Rounding
from padopt.interpreter.storage import with_storage_rules
from padopt.interpreter.traps import OutOfWork, OverBudget, Stop, Unsupported
from padopt.interpreter.values import Array, Data, RuntimeValue, Storage
from padopt.ir import (
    Attribute,
    Block,
    DenseResourceAttr,
    Operation,
    Region,
    SymbolTables,
    TensorType,
    Value,
    VectorType,
)

MAX_ELEMENTS = 1 << 25
MAX_LIVE_ELEMENTS = 1 << 28
MAX_CALL_DEPTH = 100
_WORK_PER_OP = 2
_WORK_BETWEEN_REPORTS = 100_000
_WORK_BEFORE_A_FORECAST = 20_000
_LARGE_ARRAY = 1 << 22

Item = TypeVar("Item")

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
    """Runs functions. Work is counted rather than timed, in units of about a microsecond.

    `report` is told the work of the run now and then. `stand_in` gives data for a resource that
    the file does not hold; without it, such a constant cannot run.
    """

    def __init__(
        self,
        report: Callable[[int], None] = lambda work: None,
        stand_in: Callable[[DenseResourceAttr], Data] | None = None,
    ) -> None:
        self.symbols = SymbolTables()
        self.stand_in = stand_in
        self.constants: dict[Attribute, RuntimeValue] = {}
        """Each constant is decoded once, though two versions of a function hold it."""
        self.rounding = Rounding()
        self.stepwise: Collection[int] = ()
        """The precisions in which each addition rounds; see `rounding`. Set it before `prepare`."""
        self.allows_unsigned = False
        """Whether an `arith.fptosi` whose result fits only as an unsigned number gives those bits,
        as processors do, and not poison. torch-mlir converts to uint8 in this way."""
        self.unsigned_conversion: Operation | None = None
        """The first `arith.fptosi` of this run that had such a result."""
        self.frame: dict[Value | Block, Any] = {}
        """The values of the running function; under a linalg body, its loop indices."""
        self.globals: dict[Operation, Array] = {}
        """The buffers of the globals that this run has used. Each run starts them afresh."""
        self.mutable_global: Operation | None = None
        """An op of a prepared function that takes a mutable global. Runs cover only a first call
        then, and do not compare what it leaves there: they can show a difference, but no more."""
        self.stack: list[Storage] = []
        """The live stack buffers, oldest first."""
        self.entered: set[Block] = set()
        self.has_reduced = False
        """Whether a linalg op has combined several elements into one in this run."""
        self.steps = 0
        """How many ops have finished in this run."""
        self.work = 0.0
        self._report = report
        self._limit = self._next_look = math.inf
        self._depth = 0
        self._functions: dict[Operation, Runner | None] = {}

    def run(
        self,
        function: Operation,
        arguments: Sequence[RuntimeValue],
        budget: float,
        *,
        is_wide: bool = False,
    ) -> list[RuntimeValue]:
        """The results of a call. Raises a `Stop`. `rounding` explains what a wide run is."""
        self.prepare(function)
        self.rounding = Rounding(is_wide=is_wide, stepwise=self.stepwise)
        self.entered, self.has_reduced, self.steps, self.work, self._depth = set(), False, 0, 0.0, 0
        self.globals, self.stack, self.unsigned_conversion = {}, [], None
        self._limit, self._next_look = budget, min(budget, _WORK_BETWEEN_REPORTS)
        try:
            with np.errstate(all="ignore"):
                return self.call(function, arguments)
        finally:
            self.frame = {}

    def prepare(self, function: Operation) -> None:
        """Raises Unsupported for any op that cannot run, whether or not it would be reached."""
        if function not in self._functions:
            self._functions[function] = None  # It may call itself.
            try:
                with np.errstate(all="ignore"):
                    self._functions[function] = self.region(function.regions[0])
            except Stop:
                self._functions.clear()
                raise

    def call(self, function: Operation, arguments: Sequence[RuntimeValue]) -> list[RuntimeValue]:
        if self._depth == MAX_CALL_DEPTH:
            raise OverBudget(f"calls nest more than {MAX_CALL_DEPTH} deep")
        body = self._functions[function]
        assert body is not None
        caller, self.frame = self.frame, {}
        self._depth += 1
        with self.allocation_scope():
            results = body(arguments)
        self._depth -= 1
        self.frame = caller
        return results

    @contextmanager
    def allocation_scope(self) -> Iterator[None]:
        """Ends the life of the stack buffers that are allocated inside."""
        count = len(self.stack)
        yield
        while len(self.stack) > count:
            self.stack.pop().end = "on the stack after the end of its scope"

    def copy(self, array: Array) -> Array:
        """A tensor with the elements that an array has now."""
        self.allocate(array.shape, passes=3)
        return array.copy().trimmed()

    def charge(self, work: float) -> None:
        """Pays for work before it is done."""
        self.work += work
        if self.work > self._next_look:
            if self.work > self._limit:
                self.work -= work
                raise OutOfWork
            self._report(int(self.work))
            self._next_look = min(self._limit, self.work + _WORK_BETWEEN_REPORTS)

    def iterate(self, items: Iterable[Item], count: int) -> Iterator[Item]:
        """The iterations of a loop. Stops early if at their pace they are far past the budget."""
        start = self.work
        for done, item in enumerate(items):
            spent = self.work - start
            # The first few iterations may be unlike the others, so they must show more.
            is_measured = done and spent > _WORK_BEFORE_A_FORECAST * (1 if done >= 4 else 25)
            if is_measured and spent / done * count > 3 * (self._limit - start):
                raise OutOfWork
            yield item

    def allocate(self, shape: Sequence[int], passes: int = 1) -> None:
        """Pays for making an array in so many passes over its elements, before it is made."""
        count = math.prod(shape)
        if (count or math.prod(filter(None, shape))) > MAX_ELEMENTS:
            raise OverBudget(f"a value has more than {MAX_ELEMENTS:,} elements")
        if count >= _LARGE_ARRAY and count + self._live_elements() > MAX_LIVE_ELEMENTS:
            raise OverBudget(f"the values in use have more than {MAX_LIVE_ELEMENTS:,} elements")
        self.charge(passes * (2 + count / 700))

    def _live_elements(self) -> int:
        arrays = (value.data for value in self.frame.values() if isinstance(value, Array))
        stores = (data.base if isinstance(data.base, np.ndarray) else data for data in arrays)
        return sum({id(data): data.size for data in stores if 0 not in data.strides}.values())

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
        """Compiles a block, leaving out the ops `without`, to give `gives` or what it yields.

        A block that ends in a branch gives the next block and its arguments.
        """
        *ops, last = block.ops
        dying = _dying_tensors(block)
        steps = [
            (
                self.evaluator(op),
                op.operands,
                op.results[0] if len(op.results) == 1 else None,
                op,
                dying.get(op, ()),
            )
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
                for evaluate, operands, result, op, dead in steps:
                    outcome = evaluate(*[frame[value] for value in operands])
                    if result is not None:
                        frame[result] = outcome
                    elif op.results:
                        frame.update(zip(op.results, outcome, strict=True))
                    for value in dead:
                        del frame[value]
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
            _require_fixed_vectors(op)
            # Each linalg op has a name of its own, and they all mean the same.
            found = IMPLEMENTATIONS.get(op.name) or IMPLEMENTATIONS.get(
                op.name.partition(".")[0] + ".*"
            )
            if found is None:
                raise Unsupported("the interpreter does not implement it")
            return with_storage_rules(op, found(op, self), self.copy)
        except Stop as stop:
            stop.op = stop.op or op
            raise


def _require_fixed_vectors(op: Operation) -> None:
    for value in (*op.operands, *op.results):
        if isinstance(type_ := value.type, VectorType):
            if type_.scalable:
                raise Unsupported(f"the size of {type_} is not known")
            if type_.element_count > MAX_ELEMENTS:
                raise Unsupported(f"{type_} has more than {MAX_ELEMENTS:,} elements")


def last_user(value: Value) -> Operation | None:
    """The last op in the value's own block that uses it or holds a use. None if there is none,
    or if another block of the region uses it."""
    block, last = value.block, None
    for user in value.users:
        outer = next((op for op in (user, *user.ancestors()) if op.parent is block), None)
        if outer is None:
            return None
        if last is None or last.is_before(outer):
            last = outer
    return last


def _dying_tensors(block: Block) -> dict[Operation, list[Value]]:
    """The tensors whose memory can be freed after each op."""
    dying: dict[Operation, list[Value]] = {}
    for op in block.ops:
        for value in op.results:
            if isinstance(value.type, TensorType) and (last := last_user(value)):
                dying.setdefault(last, []).append(value)
    return dying


def results_of(op: Operation, values: Sequence[RuntimeValue]) -> Any:
    """What the evaluator of an op with any number of results returns."""
    return values[0] if len(op.results) == 1 else values


def integers(values: Sequence[RuntimeValue]) -> list[int]:
    return list(map(index, values))
