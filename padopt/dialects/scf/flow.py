"""How values enter and leave regions: scf.yield, and the syntax and rules that the ops share."""

from collections.abc import Iterator, Sequence

from padopt.ir import (
    INDEX,
    PURE,
    Extent,
    Fact,
    Formula,
    Invalid,
    LoopLike,
    Operands,
    Operation,
    Quantity,
    Region,
    Type,
    Value,
)
from padopt.ir.sizes import Atom
from padopt.syntax import Argument, Printer, Reader, Use

# How many producers a proof follows, so that its cost does not grow with the function.
MAX_STEPS_INSIDE = 256
MAX_STEPS_OUTSIDE = 16


class YieldOp(Operation):
    name = "scf.yield"
    values = Operands()
    format = "{attrs}{values? {values} : {type(values)}}"

    is_terminator = True
    parents = ("scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while")
    effects = PURE
    is_total = True


def read_assignments(reader: Reader) -> tuple[list[Use], list[Use]]:
    """`(%a = %x, %b = %y)` as the names on the left and the values on the right."""

    def read() -> tuple[Use, Use]:
        name = reader.use()
        reader.expect("=")
        return name, reader.use()

    pairs = reader.delimited("()", read)
    return [name for name, _ in pairs], [use for _, use in pairs]


def write_assignments(printer: Printer, names: Sequence[Value], values: Sequence[Value]) -> str:
    pairs = zip(names, values, strict=True)
    return f"({', '.join(f'{printer.value(a)} = {printer.value(b)}' for a, b in pairs)})"


def typed_arguments(reader: Reader, names: Sequence[Use], types: Sequence[Type]) -> list[Argument]:
    if len(names) != len(types):
        message = f"there are {len(names)} loop-carried values, but {len(types)} types for them"
        raise reader.error(message, reader.position - 1)
    return list(map(Argument, names, types))


def verify_types(what: str, values: Sequence[Value], wanted: Sequence[Type]) -> None:
    types = [value.type for value in values]
    if types != list(wanted):
        raise Invalid(f"expects {what} to have the types {list(wanted)}, not {types}")


def yielded_by(region: Region) -> Sequence[Value]:
    return region.block.terminator.operands


class ControlFlow(Operation):
    effects = PURE

    def is_outside(self, item: Atom | int) -> bool:
        if isinstance(item, int):
            return True
        value = item.value if isinstance(item, Extent) else item
        is_detached = value.op is not None and value.op.parent is None
        return is_detached or not self.defines(value)

    def equal_to(self, start: Quantity) -> Iterator[Atom | int]:
        """`start`, then each number, value or extent that the producers' rules equate it with.

        Control flow outside this op is not asked: it would ask that before it, and so on.
        """
        formula: Formula | None = Formula.of(start)
        steps_outside = 0
        for _ in range(MAX_STEPS_INSIDE):
            if formula is not None and formula.constant is not None:
                yield formula.constant
            if formula is None or formula.expr.kind != "symbol":
                return
            atom = formula.atoms[formula.expr.value]
            yield atom
            producer = (atom.value if isinstance(atom, Extent) else atom).op
            if producer is None:
                return
            if steps_outside or self.is_outside(atom):
                steps_outside += 1
                if isinstance(producer, ControlFlow) or steps_outside > MAX_STEPS_OUTSIDE:
                    return
            formula = _definition(producer, atom)


class SequentialLoop(ControlFlow, LoopLike):
    """A loop over one induction variable that yields its iter_args: scf.for or affine.for."""

    def _carried(self, value: Value) -> tuple[Value, Value, Value]:
        """The initial value, the argument and the yielded value for a result or an argument."""
        position = value.index - (value.op is None)
        argument = self.loop_body.arguments[1 + position]
        return self.initial_values[position], argument, self.yielded[position]

    def _is_kept(self, initial: Atom, argument: Atom, yielded: Atom) -> bool:
        """Whether a carried size is fixed: each iteration yields its own or the initial one."""
        passed: set[Atom | int] = set()
        for item in self.equal_to(yielded):
            if item == argument:
                return True
            passed.add(item)
        return not passed.isdisjoint(self.equal_to(initial))

    def size_of(self, value: Value, dim: int) -> Formula | None:
        initial, argument, yielded = (Extent(v, dim) for v in self._carried(value))
        return Formula.of(initial) if self._is_kept(initial, argument, yielded) else None


def _definition(producer: Operation, atom: Atom) -> Formula | None:
    if isinstance(atom, Extent):
        return producer.size_of(atom.value, atom.dim)
    facts = producer.facts_about(atom)
    return next((f.formulas[0] for f in facts if f.relation == "equal" and not f.given), None)


class Branching(ControlFlow):
    """An op that runs exactly one of its regions, and gives what that region yields."""

    is_total = True

    def _choices(self, result: Value) -> list[Value]:
        return [yielded_by(region)[result.index] for region in self.regions]

    def size_of(self, value: Value, dim: int) -> Formula | None:
        if value.op is not self:
            return None
        first, *others = [list(self.equal_to(Extent(v, dim))) for v in self._choices(value)]
        shared = set(first).intersection(*others)
        return next((Formula.of(x) for x in first if x in shared and self.is_outside(x)), None)

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if value.op is not self or value.type is not INDEX:
            return ()
        return [Fact("one-of", [Formula.of(choice) for choice in self._choices(value)])]

    def verify_structure(self) -> None:
        for region in self.regions:
            if region.blocks:
                verify_types("the yielded values", yielded_by(region), self.result_types)
