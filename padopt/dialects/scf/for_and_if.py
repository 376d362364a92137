"""scf.for and scf.if."""

from collections.abc import Sequence
from typing import Self

from padopt.dialects.scf.flow import (
    Branching,
    SequentialLoop,
    YieldOp,
    read_assignments,
    typed_arguments,
    verify_types,
    write_assignments,
)
from padopt.ir import (
    I1,
    INDEX,
    Block,
    BlockArgument,
    Body,
    Fact,
    Formula,
    Invalid,
    LoopRange,
    Operand,
    Operands,
    Region,
    Results,
    Type,
    Value,
    integer_of,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import SIGNLESS_OR_INDEX
from padopt.syntax import Argument, Draft, Printer, Reader


class ForOp(SequentialLoop):
    name = "scf.for"
    lower_bound = Operand(SIGNLESS_OR_INDEX)
    upper_bound = Operand(like="lower_bound")
    step = Operand(like="lower_bound")
    init_args = Operands()
    unsigned_cmp = prop.flag().stored_as("unsignedCmp")
    outputs = Results()
    body = Body("scf.yield", implicit=True)
    format = (
        "{unsigned_cmp? unsigned} {@variable} = {lower_bound} to {upper_bound} step {step}"
        "{@rest}{attrs}"
    )

    inits_field = "init_args"

    @classmethod
    def build(
        cls, lower_bound: Value, upper_bound: Value, step: Value, init_args: Sequence[Value] = ()
    ) -> Self:
        """A loop whose body yields its `iter_args` unchanged."""
        types = [value.type for value in init_args]
        block = Block([lower_bound.type, *types])
        block.insert(YieldOp.create(values=block.arguments[1:]))
        return cls([lower_bound, upper_bound, step, *init_args], types, regions=[Region(block)])

    @property
    def induction_variable(self) -> BlockArgument:
        return self.body.block.arguments[0]

    @property
    def loop_ranges(self) -> Sequence[LoopRange]:
        return [LoopRange([self.lower_bound], [self.upper_bound], self.step)]

    @property
    def is_unsigned(self) -> bool:
        return self.unsigned_cmp

    @classmethod
    def read_variable(cls, reader: Reader, draft: Draft) -> None:
        draft.notes["variable"] = reader.use()

    def write_variable(self, printer: Printer) -> str:
        return printer.value(self.induction_variable)

    @classmethod
    def read_rest(cls, reader: Reader, draft: Draft) -> None:
        carried: list[Argument] = []
        if reader.accept("iter_args"):
            names, draft.uses["init_args"] = read_assignments(reader)
            if reader.peek() != "->":
                raise reader.expected("'->' and the types of the loop-carried values")
            draft.types["init_args"] = draft.types["outputs"] = types = reader.arrow_types()
            carried = typed_arguments(reader, names, types)
        type_ = reader.type() if reader.accept(":") else INDEX
        draft.types["lower_bound"] = [type_]
        draft.regions["body"] = reader.region([Argument(draft.notes["variable"], type_), *carried])

    def write_rest(self, printer: Printer) -> str:
        text = ""
        if self.results:
            pairs = write_assignments(printer, self.iter_args, self.init_args)
            text = f" iter_args{pairs} -> ({printer.types(self.result_types)})"
        if self.step.type is not INDEX:
            text += f"  : {printer.term(self.step.type)}"
        return f"{text} {printer.region(self.body, arguments=False, terminator=bool(self.results))}"

    def verify_signature(self) -> None:
        verify_types("its iter_args", self.init_args, self.result_types)

    def verify_structure(self) -> None:
        types = self.result_types
        verify_types("the body's arguments", self.body.block.arguments, [self.step.type, *types])
        verify_types("the yielded values", self.yielded, types)

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if value.type is not INDEX:
            return ()
        if value is self.induction_variable:
            lower, upper, step = map(Formula.of, self.operands[:3])
            # Signed and unsigned order agree only on numbers that are not negative.
            given = [lower, upper, step - 1] if self.unsigned_cmp else []
            return [Fact("induction", [lower, upper, step], given)]
        initial, argument, yielded = self._carried(value)
        if self._is_kept(initial, argument, yielded):
            return [Fact("equal", [Formula.of(initial)])]
        if value.op is self or self.is_outside(yielded):
            return [Fact("one-of", [Formula.of(initial), Formula.of(yielded)])]
        return ()

    def preconditions(self) -> Sequence[Formula] | None:
        if self.step.type is not INDEX and integer_of(self.step) is None:
            return None
        return [Formula.of(self.step) - 1]


class IfOp(Branching):
    name = "scf.if"
    condition = Operand(I1)
    outputs = Results()
    then_region = Body("scf.yield", implicit=True)
    else_region = Body("scf.yield", implicit=True, blocks="optional")
    format = " {condition}{@branches}{attrs}"

    @classmethod
    def build(cls, condition: Value, types: Sequence[Type] = ()) -> Self:
        """An scf.if whose branches are empty blocks, which the caller ends with a yield."""
        return cls([condition], types, regions=[Region(Block()), Region(Block())])

    @classmethod
    def read_branches(cls, reader: Reader, draft: Draft) -> None:
        draft.types["outputs"] = reader.arrow_types()
        draft.regions["then_region"] = reader.region()
        if reader.accept("else"):
            draft.regions["else_region"] = reader.region()

    def write_branches(self, printer: Printer) -> str:
        types = f" -> ({printer.types(self.result_types)})" if self.results else ""
        branches = [
            printer.region(region, terminator=bool(self.results))
            for region in self.regions
            if region.blocks
        ]
        return f"{types} {' else '.join(branches)}"

    def verify_structure(self) -> None:
        if self.results and not self.else_region.blocks:
            raise Invalid("must have an else block if defining values")
        if any(block.arguments for region in self.regions for block in region.blocks):
            raise Invalid("regions should have no arguments")
        super().verify_structure()
