"""affine.for, affine.if and affine.yield."""

from collections.abc import Sequence

from padopt.affine import AffineMap, IntegerSet, symbol
from padopt.dialects.affine.maps import (
    division_conditions,
    read_dims_and_symbols,
    verify_input_count,
    write_dims_and_symbols,
)
from padopt.dialects.affine.scopes import verify_dims_and_symbols
from padopt.dialects.scf.flow import SequentialLoop
from padopt.ir import (
    INDEX,
    PURE,
    AffineMapAttr,
    AnyLoop,
    Body,
    Fact,
    Formula,
    IntegerSetAttr,
    Invalid,
    LoopRange,
    Operands,
    Operation,
    Results,
    Value,
)
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.parsing.reader import Argument, Use

_ONE_SYMBOL = AffineMap(0, 1, (symbol(0),))


class YieldOp(Operation):
    name = "affine.yield"
    values = Operands()
    format = "{attrs}{values? {values} : {type(values)}}"

    is_terminator = True
    parents = ("affine.for", "affine.if", "affine.parallel")
    effects = PURE
    is_total = True

    def verify_structure(self) -> None:
        holder = self.parent_op
        assert holder is not None
        if self.operand_types != holder.result_types:
            raise Invalid(
                f"yields {self.operand_types}, but its parent gives {holder.result_types}"
            )


def _read_bound(reader: Reader, word: str) -> tuple[AffineMap, list[Use]]:
    has_word = reader.accept(word)
    if reader.at_value():
        return _ONE_SYMBOL, [reader.use()]
    if reader.kind() in (Kind.NUMBER, "-"):
        return AffineMap.of_constants([reader.integer()]), []
    start = reader.position
    found = reader.attribute()
    if not isinstance(found, AffineMapAttr):
        raise reader.error("expected a number, a value or an affine map as a loop bound", start)
    if len(found.value.results) > 1 and not has_word:
        raise reader.error(f"a bound with several results needs '{word}' before it", start)
    return found.value, read_dims_and_symbols(reader, found.value)


def _write_bound(printer: Printer, word: str, map_: AffineMap, operands: Sequence[Value]) -> str:
    if map_ == _ONE_SYMBOL:
        return printer.value(operands[0])
    if len(map_.results) == 1 and not operands and map_.results[0].kind == "constant":
        return str(map_.results[0].value)
    text = printer.term(AffineMapAttr(map_))
    text += write_dims_and_symbols(printer, operands, map_.num_dims)
    return text if len(map_.results) == 1 else f"{word} {text}"


def induction_facts(lower: Sequence[Formula], upper: Sequence[Formula], step: int) -> list[Fact]:
    """The facts about an induction variable from the largest `lower` to the smallest `upper`."""
    if step < 1:
        return []
    if len(lower) == 1:
        facts, upper = [Fact("induction", [lower[0], upper[0], Formula.of(step)])], upper[1:]
    else:
        facts = [Fact("at-least", [bound]) for bound in lower]
    return facts + [Fact("at-most", [bound - 1]) for bound in upper]


class AffineLoop(AnyLoop):
    effects = PURE

    def bounds(self) -> Sequence[tuple[AffineMap, Sequence[Value]]]:
        """The lower and the upper map, each with its operands."""
        raise NotImplementedError

    def bound_conditions(self) -> Sequence[Formula]:
        return tuple(each for bound in self.bounds() for each in division_conditions(*bound))

    def verify_signature(self) -> None:
        for bound in self.bounds():
            verify_input_count(*bound)

    def verify_structure(self) -> None:
        for map_, operands in self.bounds():
            verify_dims_and_symbols(self, operands, map_.num_dims)


class ForOp(AffineLoop, SequentialLoop):
    name = "affine.for"
    lower_bound_operands = Operands(INDEX)
    upper_bound_operands = Operands(INDEX)
    inits = Operands()
    lower_bound_map = prop.affine_map().stored_as("lowerBoundMap")
    upper_bound_map = prop.affine_map().stored_as("upperBoundMap")
    step = prop.integer(INDEX)
    outputs = Results()
    body = Body("affine.yield", implicit=True)
    format = " {@loop}{attrs}"
    elided = ("lowerBoundMap", "upperBoundMap", "step")

    inits_field = "inits"

    @property
    def induction_variable(self) -> Value:
        return self.body.block.arguments[0]

    @property
    def loop_ranges(self) -> Sequence[LoopRange]:
        lower, upper = (Formula.of_map(*bound) for bound in self.bounds())
        return [LoopRange(lower, upper, self.step)]

    def bounds(self) -> Sequence[tuple[AffineMap, Sequence[Value]]]:
        return (
            (self.lower_bound_map, self.lower_bound_operands),
            (self.upper_bound_map, self.upper_bound_operands),
        )

    @classmethod
    def read_loop(cls, reader: Reader, draft: Draft) -> None:
        name = reader.use()
        arguments = [Argument(name, INDEX, reader.location(name))]
        reader.expect("=")
        lower, draft.uses["lower_bound_operands"] = _read_bound(reader, "max")
        reader.expect("to")
        upper, draft.uses["upper_bound_operands"] = _read_bound(reader, "min")
        step = reader.integer() if reader.accept("step") else 1
        if step < 0:
            raise reader.error("the step must be positive", reader.position - 1)
        draft.set(lower_bound_map=lower, upper_bound_map=upper, step=step)

        def read_pair() -> tuple[Use, Use]:
            argument = reader.use()
            reader.expect("=")
            return argument, reader.use()

        pairs = reader.delimited("()", read_pair) if reader.accept("iter_args") else []
        types = reader.arrow_types() if pairs else []
        draft.uses["inits"] = [init for _, init in pairs]
        draft.types.update(inits=types, outputs=types)
        arguments += [Argument(pair[0], type_) for pair, type_ in zip(pairs, types, strict=False)]
        draft.regions["body"] = reader.region(arguments)

    def write_loop(self, printer: Printer) -> str:
        lower, upper = self.bounds()
        text = f"{printer.value(self.induction_variable)} = {_write_bound(printer, 'max', *lower)}"
        text += f" to {_write_bound(printer, 'min', *upper)}"
        if self.step != 1:
            text += f" step {self.step}"
        if self.inits:
            pairs = zip(self.iter_args, self.inits, strict=True)
            listed = ", ".join(f"{printer.value(a)} = {printer.value(init)}" for a, init in pairs)
            text += f" iter_args({listed}) -> ({printer.types(self.result_types)})"
        return f"{text} {printer.region(self.body, arguments=False)}"

    def verify_signature(self) -> None:
        super().verify_signature()
        if not (self.lower_bound_map.results and self.upper_bound_map.results):
            raise Invalid("needs a result in the map of each bound")
        if self.step < 0:
            raise Invalid("needs a positive step")
        if [init.type for init in self.inits] != self.result_types:
            raise Invalid(f"needs initial values of the types {self.result_types}")

    def verify_structure(self) -> None:
        wanted = [INDEX, *self.result_types]
        if [argument.type for argument in self.body.block.arguments] != wanted:
            raise Invalid(f"needs a body that takes {wanted}")
        super().verify_structure()

    def preconditions(self) -> Sequence[Formula] | None:
        return self.bound_conditions() if self.step > 0 else None

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if value is not self.induction_variable:
            return ()
        lower, upper = (Formula.of_map(*bound) for bound in self.bounds())
        return induction_facts(lower, upper, self.step)


class IfOp(Operation):
    name = "affine.if"
    inputs = Operands(INDEX)
    condition: prop.Property[IntegerSet] = prop.Property(
        "an affine set", lambda a: isinstance(a, IntegerSetAttr), lambda a: a.value, IntegerSetAttr
    )
    outputs = Results()
    then_region = Body("affine.yield", implicit=True)
    else_region = Body("affine.yield", implicit=True, blocks="optional")
    format = (
        " {condition}{@inputs}{arrow(outputs)} {then_region}"
        "{else_region? else {else_region}}{attrs}"
    )

    effects = PURE

    @classmethod
    def read_inputs(cls, reader: Reader, draft: Draft) -> None:
        condition = cls.schema.properties["condition"].decode(draft.attributes["condition"])
        draft.uses["inputs"] = read_dims_and_symbols(reader, condition)

    def write_inputs(self, printer: Printer) -> str:
        return write_dims_and_symbols(printer, self.operands, self.condition.num_dims)

    def verify_signature(self) -> None:
        verify_input_count(self.condition, self.operands)

    def verify_structure(self) -> None:
        if any(block.arguments for region in self.regions for block in region.blocks):
            raise Invalid("needs regions without arguments")
        if self.results and not self.else_region.blocks:
            raise Invalid("has results, so it needs an else region")
        verify_dims_and_symbols(self, self.operands, self.condition.num_dims)

    def preconditions(self) -> Sequence[Formula]:
        num_dims, num_symbols, constraints, _ = self.condition
        return division_conditions(AffineMap(num_dims, num_symbols, constraints), self.operands)
