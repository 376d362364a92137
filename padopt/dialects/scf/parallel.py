"""The loops whose iterations may run in any order: scf.forall and scf.parallel."""

from collections.abc import Sequence
from typing import Any, Self

from padopt.dialects.common.slices import verify_mixed
from padopt.dialects.scf.flow import (
    ControlFlow,
    read_assignments,
    typed_arguments,
    verify_types,
    write_assignments,
)
from padopt.ir import (
    INDEX,
    PURE,
    AnyLoop,
    ArrayAttr,
    Block,
    Body,
    DialectAttr,
    Fact,
    Formula,
    Invalid,
    LoopLike,
    LoopRange,
    Operand,
    Operands,
    Operation,
    Region,
    Results,
    Size,
    Value,
    integer_of,
    join_sizes,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR
from padopt.syntax import Argument, Draft, Printer, Reader


class _ParallelLoop(ControlFlow, AnyLoop):
    @property
    def ranges(self) -> list[tuple[Size, Size, Size]]:
        """The lower bound, upper bound and step of each induction variable."""
        raise NotImplementedError

    @property
    def loop_ranges(self) -> Sequence[LoopRange]:
        return [LoopRange([lower], [upper], step) for lower, upper, step in self.ranges]

    @property
    def induction_variables(self) -> Sequence[Value]:
        return self.regions[0].block.arguments[: len(self.ranges)]

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if value not in self.induction_variables:
            return ()
        return [Fact("induction", [Formula.of(size) for size in self.ranges[value.index]])]

    def preconditions(self) -> Sequence[Formula] | None:
        return [Formula.of(step) - 1 for _, _, step in self.ranges]


def _read_variables(reader: Reader) -> list[Argument]:
    return [Argument(name, INDEX) for name in reader.delimited("()", reader.use)]


class ForallOp(_ParallelLoop, LoopLike):
    name = "scf.forall"
    dynamic_lower_bound = Operands(INDEX)
    dynamic_upper_bound = Operands(INDEX)
    dynamic_step = Operands(INDEX)
    static_lower_bound = prop.dense_integers().stored_as("staticLowerBound")
    static_upper_bound = prop.dense_integers().stored_as("staticUpperBound")
    static_step = prop.dense_integers().stored_as("staticStep")
    outputs = Operands(RANKED_TENSOR)
    """The initial values of the shared tensors."""
    mapping = prop.attribute(ArrayAttr, "an array").optional()
    result_tensors = Results()
    body = Body("scf.forall.in_parallel", implicit=True)
    format = " {@loop}{attrs}"
    elided = ("staticLowerBound", "staticUpperBound", "staticStep")

    inits_field = "outputs"
    is_parallel = True

    @property
    def mixed_lower_bound(self) -> list[Size]:
        return join_sizes(self.static_lower_bound, self.dynamic_lower_bound)

    @property
    def mixed_upper_bound(self) -> list[Size]:
        return join_sizes(self.static_upper_bound, self.dynamic_upper_bound)

    @property
    def mixed_step(self) -> list[Size]:
        return join_sizes(self.static_step, self.dynamic_step)

    @property
    def ranges(self) -> list[tuple[Size, Size, Size]]:
        lists = self.mixed_lower_bound, self.mixed_upper_bound, self.mixed_step
        return list(zip(*lists, strict=True))

    @classmethod
    def read_loop(cls, reader: Reader, draft: Draft) -> None:
        def read_sizes(word: str, name: str) -> None:
            reader.expect(word)
            static, draft.uses["dynamic_" + name] = reader.mixed("()")
            draft.set(**{"static_" + name: static})

        arguments = _read_variables(reader)
        if reader.peek() == "in":
            read_sizes("in", "upper_bound")
            draft.set(static_lower_bound=[0] * len(arguments), static_step=[1] * len(arguments))
        else:
            read_sizes("=", "lower_bound")
            read_sizes("to", "upper_bound")
            read_sizes("step", "step")
        if reader.accept("shared_outs"):
            names, draft.uses["outputs"] = read_assignments(reader)
            draft.types["outputs"] = draft.types["result_tensors"] = types = reader.arrow_types()
            arguments += typed_arguments(reader, names, types)
        draft.regions["body"] = reader.region(arguments)

    def write_loop(self, printer: Printer) -> str:
        upper = f"({printer.sizes(self.mixed_upper_bound)})"
        text = f"({printer.values(self.induction_variables)}) "
        if all(integer_of(lower) == 0 and integer_of(step) == 1 for lower, _, step in self.ranges):
            text += f"in {upper}"
        else:
            lower, step = printer.sizes(self.mixed_lower_bound), printer.sizes(self.mixed_step)
            text += f"= ({lower}) to {upper} step ({step})"
        if self.results:
            pairs = write_assignments(printer, self.iter_args, self.outputs)
            text += f" shared_outs{pairs} -> ({printer.types(self.result_types)})"
        return f"{text} {printer.region(self.body, arguments=False, terminator=bool(self.results))}"

    def verify_signature(self) -> None:
        rank = len(self.static_lower_bound)
        verify_mixed("lower bound", self.static_lower_bound, self.dynamic_lower_bound, rank)
        verify_mixed("upper bound", self.static_upper_bound, self.dynamic_upper_bound, rank)
        verify_mixed("step", self.static_step, self.dynamic_step, rank)
        verify_types("its shared outputs", self.outputs, self.result_types)
        items = self.mapping.items if self.mapping else ()
        names = [item.name for item in items if isinstance(item, DialectAttr)]
        if len(names) != len(items):
            raise Invalid("attribute 'mapping' must hold device mappings, such as #gpu.thread<x>")
        if names and len(names) - names.count("gpu.mask") != rank:
            raise Invalid("mapping attribute size must match op rank")

    def verify_structure(self) -> None:
        types = [*[INDEX] * len(self.static_step), *self.result_types]
        verify_types("the body's arguments", self.body.block.arguments, types)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        position = value.index - (0 if value.op else len(self.static_step))
        return Formula.extent(self.outputs[position], dim)


class InParallelOp(Operation):
    name = "scf.forall.in_parallel"
    region = Body()
    format = " {region}{attrs}"

    is_terminator = True
    parents = ("scf.forall",)
    has_graph_regions = True
    needs_terminator = False
    effects = PURE
    is_total = True

    @classmethod
    def create(cls, **fields: Any) -> Self:
        return super().create(**{"region": Region(Block()), **fields})

    def verify_structure(self) -> None:
        loop = self.parent_op
        assert isinstance(loop, ForallOp)
        if self.region.block.arguments:
            raise Invalid("region should have no arguments")
        for op in self.region.block.ops:
            if not (op.feeds_parent or op.is_unknown):
                raise Invalid(f"may hold only tensor.parallel_insert_slice, not {op.name}")
            if op.feeds_parent and op.operands[1] not in loop.iter_args:
                raise Invalid(f"may only insert into a shared output, not into {op.operands[1]}")


class ParallelOp(_ParallelLoop):
    name = "scf.parallel"
    lower_bound = Operands(INDEX)
    upper_bound = Operands(INDEX)
    step = Operands(INDEX)
    init_vals = Operands(like="outputs")
    outputs = Results()
    body = Body("scf.reduce", implicit=True)
    format = (
        " {@variables} = ({lower_bound}) to ({upper_bound}) step ({step})"
        "{init_vals? init ({init_vals})}{arrow(outputs)} {@body}{attrs}"
    )

    @property
    def ranges(self) -> list[tuple[Size, Size, Size]]:
        return list(zip(self.lower_bound, self.upper_bound, self.step, strict=True))

    @classmethod
    def read_variables(cls, reader: Reader, draft: Draft) -> None:
        draft.notes["variables"] = _read_variables(reader)

    def write_variables(self, printer: Printer) -> str:
        return f"({printer.values(self.induction_variables)})"

    @classmethod
    def read_body(cls, reader: Reader, draft: Draft) -> None:
        draft.types.setdefault("outputs", [])
        draft.regions["body"] = reader.region(draft.notes["variables"])

    def write_body(self, printer: Printer) -> str:
        return printer.region(self.body, arguments=False, terminator=True)

    def verify_signature(self) -> None:
        if not len(self.lower_bound) == len(self.upper_bound) == len(self.step) > 0:
            raise Invalid("needs as many lower bounds, upper bounds and steps, and at least one")
        verify_types("its initial values", self.init_vals, self.result_types)

    def verify_structure(self) -> None:
        if any(step is not None and step <= 0 for step in map(integer_of, self.step)):
            raise Invalid("constant step operand must be positive")
        verify_types("the body's arguments", self.body.block.arguments, [INDEX] * len(self.step))
        verify_types("the reduced values", self.body.block.terminator.operands, self.result_types)


class ReduceOp(Operation):
    """The terminator of scf.parallel. For each operand, a region combines two such values."""

    name = "scf.reduce"
    values = Operands()
    more_regions = True
    format = "{values?({values} : {type(values)})} {@reductions}{attrs}"

    is_terminator = True
    parents = ("scf.parallel",)
    effects = PURE
    is_total = True

    @classmethod
    def read_reductions(cls, reader: Reader, draft: Draft) -> None:
        if draft.uses.get("values"):
            draft.more_regions = reader.separated(reader.region)

    def write_reductions(self, printer: Printer) -> str:
        return ", ".join([printer.region(region) for region in self.regions])

    def verify_structure(self) -> None:
        if len(self.regions) != len(self.values):
            raise Invalid(f"needs {len(self.values)} regions, but has {len(self.regions)}")
        for value, region in zip(self.values, self.regions, strict=True):
            if len(region.blocks) != 1 or not isinstance(region.block.last, ReduceReturnOp):
                raise Invalid("needs each region to be one block that ends with scf.reduce.return")
            verify_types("a reduction's arguments", region.block.arguments, [value.type] * 2)
            verify_types("a reduction's result", region.block.last.operands, [value.type])


class ReduceReturnOp(Operation):
    name = "scf.reduce.return"
    value = Operand()
    format = " {value}{attrs} : {type(value)}"

    is_terminator = True
    parents = ("scf.reduce",)
    effects = PURE
    is_total = True
