"""Runs a function on symbolic values, each loop body and branch once, and records its traps."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from padopt.checking.proof import elements, integers, sizes
from padopt.checking.proof.integers import TRUE, both
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tables import Constants
from padopt.checking.proof.tensors import Tensor, axes, named, spelt_out, substitute
from padopt.checking.proof.terms import Term, number, variable
from padopt.interpreter.formats import format_of
from padopt.interpreter.machine import Machine
from padopt.interpreter.ops.attributes import numbers
from padopt.interpreter.traps import Stop, Unsupported
from padopt.ir import DYNAMIC, Block, ContainerType, MemRefType, Operation, TensorType, Type, Value

WORK_PER_OP = 300

Symbolic = Term | Tensor
Meaning = Callable[..., Any]
"""Takes the execution, an op and its operands, and returns its result or a list of results."""

MEANINGS: dict[str, Meaning] = {}
_ON_BUFFERS: set[str] = set()


def means(*names: str, on_buffers: bool = False) -> Callable[[Meaning], Meaning]:
    """Registers the meaning of some ops. With `on_buffers`, they may take or give a memref."""

    def declare(function: Meaning) -> Meaning:
        MEANINGS.update(dict.fromkeys(names, function))
        _ON_BUFFERS.update(names if on_buffers else ())
        return function

    return declare


class Counter(NamedTuple):
    """The variable that counts the iterations of a loop, from 0 up to `trips`."""

    name: Term
    trips: Term


class Obligation(NamedTuple):
    """An op traps unless `condition` holds in each iteration in which `path` does."""

    op: Operation
    counters: tuple[Counter, ...]
    path: Term
    condition: Term
    what: str
    """The condition in words, to follow "it was not shown that"."""
    nest: int = 0
    """A number that the obligations of one outermost loop share, or 0 outside all loops."""
    is_assertion: bool = False
    """Whether a failure stops the program, and is not undefined behaviour."""

    @property
    def formula(self) -> Term:
        return integers.implies(self.path, self.condition)


def require_modelled(type_: Type, *, may_be_buffer: bool = False) -> None:
    containers = (TensorType, MemRefType) if may_be_buffer else TensorType
    if isinstance(type_, ContainerType) and not isinstance(type_, containers):
        raise Unsupported(f"the prover does not follow a {type_} there")
    if getattr(type_, "encoding", None) is not None:
        raise Unsupported("the prover does not know what the encoding of a tensor means")
    format_of(type_)


class Execution:
    """One symbolic run of a function. It raises Unsupported at an op without an exact meaning."""

    def __init__(self, solver: Solver, constants: Constants) -> None:
        self.solver, self.constants = solver, constants
        self.machine = Machine()
        """The interpreter, which does the arithmetic on constants."""
        self.obligations: list[Obligation] = []
        self.origins: dict[Tensor, Operation] = {}
        """The op that computes each named tensor."""
        self.computed: list[tuple[Type, Tensor]] = []
        """The tensors that depend on no loop, each with its element type."""
        self.frame: dict[Value | Block, Any] = {}
        """The value of each SSA value, and for the body of a linalg op its loop indices."""
        self.counters: tuple[Counter, ...] = ()
        self.path = TRUE
        """The path condition, which holds whenever the running op is reached."""
        self.facts = TRUE
        """What the path and the obligations so far say about the sizes and integer arguments."""
        self.callers: list[Operation] = []
        self.op: Operation
        self._nests = 0

    @property
    def place(self) -> Hashable:
        """The loops and the branches that the running op is in."""
        return self.counters, self.path

    def call(self, function: Operation, arguments: Sequence[Symbolic]) -> list[Any]:
        if function in self.callers:
            raise Unsupported("it is recursive")
        self.callers.append(function)
        caller, self.frame = self.frame, {}
        results = self.region(function, 0, arguments)
        self.frame = caller
        self.callers.pop()
        return results

    def region(self, op: Operation, n: int, arguments: Sequence[Symbolic] = ()) -> list[Any]:
        """Runs the nth region of an op, and returns what it yields. An empty one yields nothing."""
        blocks = op.regions[n].blocks
        if not blocks:
            return []
        self.frame.update(zip(blocks[0].arguments, arguments, strict=False))
        *body, last = blocks[0].ops
        for inner in body:
            self._run(inner)
        if last.name not in _TERMINATORS:
            stop = Unsupported("the prover does not follow it")
            stop.op = last
            raise stop
        for type_ in last.operand_types:
            require_modelled(type_)
        self.op = op
        return [self.frame[value] for value in last.operands]

    def _run(self, op: Operation) -> None:
        self.op = op
        self.solver.charge(WORK_PER_OP)
        try:
            # Each linalg op has a name of its own, and they all mean the same.
            is_structured = op.name.startswith("linalg.") and hasattr(op, "maps")
            name = "linalg.*" if is_structured else op.name
            meaning = MEANINGS.get(name)
            if meaning is None or op.is_unknown:
                raise Unsupported("the prover does not know what it means")
            for type_ in (*op.operand_types, *op.result_types):
                require_modelled(type_, may_be_buffer=name in _ON_BUFFERS)
            count = len(self.obligations)
            outcome = meaning(self, op, *[self.frame[value] for value in op.operands])
            self._learn(x.condition for x in self.obligations[count:] if x.path is self.path)
            results = outcome if isinstance(outcome, list) else [outcome]
            for value, result in zip(op.results, results, strict=True):
                self.frame[value] = self._finished(op, value, result)
        except Stop as stop:
            stop.op = stop.op or op
            raise

    def _learn(self, conditions: Iterable[Term]) -> None:
        if not self.counters:
            parts = (part for condition in conditions for part in integers.conjuncts(condition))
            self.facts = both(self.facts, *filter(sizes.is_about_sizes, parts))

    def _finished(self, op: Operation, value: Value, result: Any) -> Any:
        if isinstance(result, Term) and result.kind == "int":
            return sizes.decided(self.solver, result, self.facts, self.path)
        return self._named(op, value, result) if isinstance(result, Tensor) else result

    def _named(self, op: Operation, value: Value, tensor: Tensor) -> Tensor:
        if not tensor.is_closed:
            return tensor
        # A reshape is named too, or a network in another layout would have no tensor in common.
        if not tensor.is_view or (op.name in _REGROUPING and tensor.body.kind == "element"):
            self.origins.setdefault(tensor, op)
            tensor = named(tensor)
        self.computed.append((value.shaped_type.element, tensor))
        return tensor

    def require(self, condition: Term, what: str, *, is_assertion: bool = False) -> None:
        """Records that the running op traps unless the condition holds."""
        nest = self._nests if self.counters else 0
        for part in integers.conjuncts(condition):
            self.obligations.append(
                Obligation(self.op, self.counters, self.path, part, what, nest, is_assertion)
            )

    def require_sizes(self, shape: Sequence[Term]) -> None:
        self.require(integers.all_of(map(integers.not_negative, shape)), "no size is negative")

    def require_shape(self, shape: Sequence[Term], wanted: Sequence[Term]) -> None:
        if len(shape) != len(wanted):
            raise Unsupported("the ranks of its operands differ")
        self.require(integers.all_equal(shape, wanted), "its shapes fit together")

    def typed(self, shape: Sequence[Term], type_: Type) -> tuple[Term, ...]:
        """Requires a shape to fit a type, and returns it with the type's static sizes."""
        assert isinstance(type_, TensorType)
        pairs = zip(shape, type_.shape, strict=True)
        wanted = tuple(size if static == DYNAMIC else number(static) for size, static in pairs)
        self.require_shape(shape, wanted)
        return wanted

    def index(self, value: Term) -> Term:
        """Converts an index, a size or a condition to an integer, and requires it to be defined."""
        if elements.depends_on_state(value):
            raise Unsupported("one of its indices depends on what a loop carries")
        value = spelt_out(value)
        self.require(elements.is_defined(value), "its indices are initialised and not poison")
        return elements.integer_of(value)

    def indices(self, values: Sequence[Term]) -> list[Term]:
        return [self.index(value) for value in values]

    def mixed(self, static: Sequence[int] | str, dynamic: Sequence[Term]) -> list[Term]:
        """Merges static entries, or the attribute that holds them, with the dynamic operands."""
        entries = numbers(self.op, static) if isinstance(static, str) else static
        values = iter(dynamic)
        return [self.index(next(values)) if n == DYNAMIC else number(n) for n in entries]

    @contextmanager
    def where(self, condition: Term) -> Iterator[None]:
        """Runs code that is only reached if the condition holds."""
        outer = self.path, self.facts
        self.path = both(self.path, condition)
        self._learn([condition])
        yield
        self.path, self.facts = outer

    @contextmanager
    def iteration(self, trips: Term) -> Iterator[Term]:
        """Enters an arbitrary iteration of a loop of `trips` iterations, and yields its counter."""
        counter = variable("counter", len(self.counters))
        self._nests += not self.counters
        outer, self.counters = self.counters, (*self.counters, Counter(counter, trips))
        with self.where(integers.in_range(counter, trips)):
            yield counter
        self.counters = outer

    def generate(self, shape: Sequence[Term], element: Callable[[list[Term]], Term]) -> Tensor:
        """Builds a tensor from code that runs once for each element, and may trap."""
        with ExitStack() as nest:
            counters = [nest.enter_context(self.iteration(size)) for size in shape]
            body = element(counters)
        renaming = dict(zip(counters, axes(len(shape)), strict=True))
        return Tensor(tuple(shape), substitute(body, renaming))

    def new_state(self, n: int) -> Term:
        """Makes the variable for the nth value that the innermost loop carries."""
        return variable(len(self.counters), n, kind="state")


_TERMINATORS = (
    "func.return",
    "scf.yield",
    "scf.forall.in_parallel",
    "affine.yield",
    "linalg.yield",
    "tensor.yield",
)
_REGROUPING = ("linalg.unpack", "tensor.collapse_shape", "tensor.expand_shape")
