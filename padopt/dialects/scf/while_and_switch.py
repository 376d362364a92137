"""Control flow with no trip count: scf.while, scf.execute_region and scf.index_switch."""

from padopt.dialects.scf.flow import (
    Branching,
    ControlFlow,
    YieldOp,
    read_assignments,
    typed_arguments,
    verify_types,
    write_assignments,
    yielded_by,
)
from padopt.ir import (
    I1,
    INDEX,
    PURE,
    AnyLoop,
    Body,
    Extent,
    Formula,
    FunctionType,
    Invalid,
    Operand,
    Operands,
    Operation,
    Results,
    Value,
)
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader


class WhileOp(ControlFlow, AnyLoop):
    name = "scf.while"
    inits = Operands()
    outputs = Results()
    before = Body("scf.condition")
    after = Body("scf.yield")
    format = "{@before} do {after}{attrs(keyword)}"

    @classmethod
    def read_before(cls, reader: Reader, draft: Draft) -> None:
        names, draft.uses["inits"] = read_assignments(reader) if reader.peek() == "(" else ([], [])
        reader.expect(":")
        type_ = reader.function_type()
        draft.types.update(inits=[*type_.inputs], outputs=[*type_.outputs])
        draft.regions["before"] = reader.region(typed_arguments(reader, names, type_.inputs))

    def write_before(self, printer: Printer) -> str:
        pairs = write_assignments(printer, self.before.block.arguments, self.inits)
        type_ = printer.term(FunctionType(tuple(self.operand_types), tuple(self.result_types)))
        region = printer.region(self.before, arguments=False)
        return f"{' ' + pairs if self.inits else ''} : {type_} {region}"

    def verify_structure(self) -> None:
        carried, results = self.operand_types, self.result_types
        verify_types("the arguments of 'before'", self.before.block.arguments, carried)
        verify_types("the values after the condition", yielded_by(self.before)[1:], results)
        verify_types("the arguments of 'after'", self.after.block.arguments, results)
        verify_types("the yielded values", yielded_by(self.after), carried)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        """By induction: the size goes from `before` to `after`, and back to where it came from."""
        position: int | None = value.index
        if value.block is not self.before.block:
            position = self._origin(yielded_by(self.before)[1 + value.index], dim)
        if position is None:
            return None
        passed = self._origin(yielded_by(self.after)[position], dim)
        if passed is None or self._origin(yielded_by(self.before)[1 + passed], dim) != position:
            return None
        return Formula.extent(self.inits[position], dim)

    def _origin(self, tensor: Value, dim: int) -> int | None:
        """Which argument of the tensor's block has the same size, in the same dim."""
        for item in self.equal_to(Extent(tensor, dim)):
            if isinstance(item, Extent) and item.value.op is None and item.value.owner is self:
                return item.value.index if item.dim == dim else None
        return None


class ConditionOp(Operation):
    name = "scf.condition"
    condition = Operand(I1)
    args = Operands()
    format = "({condition}){attrs}{args? {args} : {type(args)}}"

    is_terminator = True
    parents = ("scf.while",)
    effects = PURE
    is_total = True


class ExecuteRegionOp(ControlFlow):
    name = "scf.execute_region"
    no_inline = prop.flag()
    outputs = Results()
    region = Body(blocks="any")
    format = "{arrow(outputs)}{no_inline? no_inline} {region}{attrs}"

    def verify_structure(self) -> None:
        if not self.region.blocks:
            raise Invalid("region needs to have at least one block")
        if self.region.block.arguments:
            raise Invalid("region cannot have any arguments")
        for block in self.region.blocks:
            if isinstance(block.last, YieldOp):
                verify_types("the yielded values", block.last.values, self.result_types)


class IndexSwitchOp(Branching):
    """A switch on an index. The default region comes first, and then one for each case."""

    name = "scf.index_switch"
    arg = Operand(INDEX)
    cases = prop.dense_integers()
    outputs = Results()
    default_region = Body("scf.yield", implicit=True)
    more_regions = True
    format = " {arg}{attrs}{outputs? -> {type(outputs)}} {@cases}default {default_region}"
    elided = ("cases",)

    @classmethod
    def read_cases(cls, reader: Reader, draft: Draft) -> None:
        cases = []
        while reader.accept("case"):
            cases.append(reader.integer())
            draft.more_regions.append(reader.region())
        draft.set(cases=cases)

    def write_cases(self, printer: Printer) -> str:
        pairs = zip(self.cases, self.regions[1:], strict=True)
        lines = [f"case {n} {printer.region(region, terminator=True)}" for n, region in pairs]
        return f"\n{printer.indent}".join(["", *lines, ""])

    def verify_structure(self) -> None:
        if len(self.regions) - 1 != len(self.cases):
            raise Invalid(f"has {len(self.regions) - 1} case regions but {len(self.cases)} cases")
        if len(set(self.cases)) != len(self.cases):
            raise Invalid("has a duplicate case value")
        for region in self.regions:
            if len(region.blocks) != 1 or not isinstance(region.block.last, YieldOp):
                raise Invalid("needs each case to be one block that ends with scf.yield")
        super().verify_structure()
