"""What all structured ops share: a loop nest, a map into each operand, and a scalar body."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from padopt.affine import AffineExpr, AffineMap
from padopt.dialects.linalg.indexing import loop_sources, verify_maps, verify_static_shapes
from padopt.ir import (
    INDEX,
    PURE,
    BlockArgument,
    Body,
    Effect,
    Extent,
    Fact,
    Folded,
    Formula,
    IntegerAttr,
    Invalid,
    MemRefType,
    Operands,
    Operation,
    Result,
    Results,
    Shape,
    TensorType,
    Tileable,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    Value,
    op_class,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import MEMREF, RANKED_TENSOR, instance_of
from padopt.ir.fields import SEGMENT_SIZES, segment_sizes
from padopt.syntax import Draft, Printer, Reader

if TYPE_CHECKING:
    from padopt.dialects.linalg.generic import GenericOp

TENSOR_OR_MEMREF = instance_of("a ranked tensor or memref", TensorType, MemRefType)
MEMOIZED_MAPS = "linalg.memoized_indexing_maps"


def shape_of(type_: Type) -> Shape:
    """The shape of an operand, where a scalar or a vector counts as a single element."""
    return type_.shape if isinstance(type_, TensorType | MemRefType) else ()


def scalar_of(type_: Type) -> Type:
    return type_.element if isinstance(type_, TensorType | MemRefType) else type_


def tensors_among(types: Sequence[Type]) -> list[Type]:
    return [type_ for type_ in types if isinstance(type_, TensorType)]


def equal(first: Formula, second: Formula) -> list[Formula]:
    """Formulas that are all >= 0 where the two are equal."""
    return [first - second, second - first]


def undecided(formulas: Sequence[Formula]) -> list[Formula]:
    """The formulas, without those that are constants and >= 0."""
    return [f for f in formulas if f.constant is None or f.constant < 0]


class DestinationStyleOp(Operation):
    """An op that has a result for each output tensor, and writes into each output memref."""

    effects = PURE

    @property
    def input_count(self) -> int:
        return len(self.operands) - 1

    @property
    def inputs(self) -> Sequence[Value]:
        return self.operands[: self.input_count]

    @property
    def outputs(self) -> Sequence[Value]:
        return self.operands[self.input_count :]

    @property
    def on_tensors(self) -> bool:
        return not any(MEMREF.accepts(value.type) for value in self.operands)

    def own_effects(self) -> tuple[Effect, ...]:
        return PURE if self.on_tensors else ("read", "write")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.outputs[value.index], dim) if value.op is self else None

    def verify_signature(self) -> None:
        types = [value.type for value in self.outputs]
        for type_ in types:
            if not TENSOR_OR_MEMREF.accepts(type_):
                raise Invalid(f"an output must be a ranked tensor or memref, but one is {type_}")
        if self.result_types != tensors_among(types):
            raise Invalid(
                f"must have a result of the type of each output tensor, {tensors_among(types)},"
                f" but has {self.result_types}"
            )


class IndexedOp(DestinationStyleOp):
    """An op whose loops reach each operand through an indexing map."""

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        """Each operand's indexing map, from the indices of the loops to those of its element."""
        raise NotImplementedError

    @property
    def iterators(self) -> tuple[str, ...]:
        """For each loop, "parallel" or "reduction"."""
        return ("parallel",) * len(shape_of(self.operands[-1].type))

    def loop_extents(self) -> list[Extent]:
        """For each loop, the first operand dim that it indexes alone."""
        return [Extent(self.operands[n], dim) for n, dim in loop_sources(self.maps)]

    def extents_by_loop(self) -> list[list[Extent]]:
        """For each loop, all operand dims that it indexes alone, static ones first."""
        extents: list[list[Extent]] = [[] for _ in self.iterators]
        for operand, map_ in zip(self.operands, self.maps, strict=True):
            for position, loop in enumerate(map_.dim_positions()):
                if loop is not None:
                    extents[loop].append(Extent(operand, position))
        return [sorted(group, key=lambda e: Formula.of(e).constant is None) for group in extents]

    def iteration_domain(self) -> Sequence[Extent]:
        return [extents[0] for extents in self.extents_by_loop()]

    @property
    def static_loop_sizes(self) -> Shape:
        return tuple(shape_of(value.type)[dim] for value, dim in self.loop_extents())

    def preconditions(self) -> Sequence[Formula] | None:
        """Operands agree on the size of each loop, and every compound index is in bounds."""
        sizes = [Formula.of(extent) for extent in self.loop_extents()]
        needed: list[Formula] = []
        for value, map_ in zip(self.operands, self.maps, strict=True):
            for dim, index in enumerate(map_.results):
                extent = Formula.extent(value, dim)
                if index.kind == "dim":
                    size = sizes[index.value]
                    if (size.expr, size.atoms) != (extent.expr, extent.atoms):
                        needed += equal(extent, size)
                elif (ends := _index_range(index, sizes)) is not None:
                    needed += [ends[0], extent - ends[1] - 1]
                else:
                    return None
        return undecided(needed)


class LinalgOp(IndexedOp, Tileable):
    """A structured op. Its body takes an element of each operand, and yields one of each output."""

    result_tensors = Results(RANKED_TENSOR)
    region = Body("linalg.yield")

    @classmethod
    def create(cls, **fields: Any) -> Self:
        """A detached op. Every kind takes `inputs` and `outputs`, and infers its results."""
        if "outputs" in cls.schema.fields or "outputs" not in fields:
            op = super().create(**fields)
        else:
            operands = [*fields.pop("inputs", ()), *fields.pop("outputs")]
            op = super().create(**fields)
            op.set_operands(operands)
        if not op.results:
            types = tensors_among([value.type for value in op.outputs])
            op.results = [Value(type_, op, n) for n, type_ in enumerate(types)]
        return op

    def argument_of(self, position: int) -> BlockArgument:
        return self.region.block.arguments[position]

    def copied_operand(self, output: int = 0) -> int | None:
        """The position of the operand whose elements the op only copies to that output.

        It is None unless the body is a lone yield. The indexing maps may still permute or repeat
        the elements, and the operand may be an output.
        """
        body = self.region.block
        yielded = body.terminator.operands[output]
        return yielded.index if body.first is body.last and yielded in body.arguments else None

    def with_operands(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> Self:
        """A detached copy for other operands of the same element types."""
        attributes = dict(self.attributes)
        if self.schema.has_segments:
            attributes[SEGMENT_SIZES] = segment_sizes((inputs, outputs))
        results = tensors_among([value.type for value in outputs])
        regions = [self.region.clone({})]
        return type(self)([*inputs, *outputs], results, attributes, regions, self.location)

    def generalized(self) -> "GenericOp":
        """A detached linalg.generic that computes the same."""
        generic: GenericOp = op_class("linalg.generic").build(  # type: ignore[attr-defined]
            self.inputs, self.outputs, self.maps, self.iterators, self.region.clone({})
        )
        kept = {k: v for k, v in self.discardable_attributes.items() if k != MEMOIZED_MAPS}
        generic.attributes = kept | generic.attributes
        generic.location = self.location
        return generic

    def verify_kind(self) -> None:
        """The rules of one kind of op. Once they hold, `maps` and `iterators` can be asked for."""

    def verify_signature(self) -> None:
        super().verify_signature()
        types = self.operand_types
        kinds = set(map(type, types))
        if kinds & {UnrankedTensorType, UnrankedMemRefType}:
            raise Invalid(f"needs operands of known rank, but has {types}")
        if types and (TensorType in kinds) == (MemRefType in kinds):
            raise Invalid("must work either on tensors or on memrefs")
        self.verify_kind()
        shapes = [shape_of(type_) for type_ in types]
        verify_maps(self.maps, len(self.iterators), tuple(map(len, shapes)))
        verify_static_shapes(self.maps, shapes)

    def verify_structure(self) -> None:
        actual = [argument.type for argument in self.regions[0].blocks[0].arguments]
        wanted = [scalar_of(value.type) for value in self.operands]
        if actual != wanted:
            raise Invalid(f"its body must take an element of each operand, {wanted}, not {actual}")

    # ` ins(%a : type) outs(%b : type)`, where an empty list is left out.

    @classmethod
    def read_operands(cls, reader: Reader, draft: Draft) -> None:
        for word, field in (("ins", "inputs"), ("outs", "outputs")):
            draft.uses[field], draft.types[field] = [], []
            if reader.accept(word):
                reader.expect("(")
                if reader.at_value():
                    draft.uses[field], draft.types[field] = reader.typed_uses()
                reader.expect(")")

    def write_operands(self, printer: Printer) -> str:
        inputs, outputs = self.inputs, self.outputs
        text = f" ins({printer.typed_values(inputs)})" if inputs else ""
        return f"{text} outs({printer.typed_values(outputs)})" if outputs else text


class SegmentedOp(LinalgOp):
    """A structured op that records how many of its operands are inputs."""

    inputs = Operands()
    outputs = Operands()

    @property
    def input_count(self) -> int:
        return len(self.inputs)


def _index_range(index: AffineExpr, sizes: Sequence[Formula]) -> tuple[Formula, Formula] | None:
    """The least and greatest value of a linear index, over loops of those sizes."""
    form = index.linear_form()
    if form is None:
        return None
    ends = [Formula.of(form.constant)] * 2
    for loop, factor in form.dims.items():
        ends[factor > 0] += (sizes[loop] - 1) * factor
    return ends[0], ends[1]


def _enclosing(op: Operation) -> LinalgOp | None:
    """The structured op around `op`, or None inside an unknown op, which has rules of its own."""
    parent = op.parent_op
    if parent is not None and parent.is_unknown:
        return None
    if not isinstance(parent, LinalgOp):
        raise Invalid("expects its parent op to be a structured linalg op")
    return parent


class YieldOp(Operation):
    name = "linalg.yield"
    values = Operands()
    format = "{values? {values}}{attrs}{values? : {type(values)}}"

    is_terminator = True
    effects = PURE
    is_total = True

    def verify_structure(self) -> None:
        if (parent := _enclosing(self)) is not None:
            wanted = [scalar_of(value.type) for value in parent.outputs]
            if self.operand_types != wanted:
                raise Invalid(
                    f"must yield an element of each output, {wanted}, not {self.operand_types}"
                )


class IndexOp(Operation):
    name = "linalg.index"
    dim = prop.integer()
    result = Result(INDEX)
    format = " {dim}{attrs} : {type(result)}"

    effects = PURE
    is_total = True

    def own_effects(self) -> tuple[Effect, ...]:
        # In nested structured ops, two of these look alike but count different loops.
        is_nested = sum(isinstance(op, LinalgOp) for op in self.ancestors()) > 1
        return ("unknown",) if is_nested else PURE

    def verify_signature(self) -> None:
        if self.dim < 0:
            raise Invalid("'dim' must not be negative")

    def verify_structure(self) -> None:
        parent = _enclosing(self)
        if parent is not None and self.dim >= (loops := len(parent.iterators)):
            raise Invalid(f"names loop {self.dim}, but {parent.name} has {loops} loops")

    def fold(self) -> Folded:
        parent = self.parent_op
        if isinstance(parent, LinalgOp) and parent.static_loop_sizes[self.dim] == 1:
            return [IntegerAttr(0, INDEX)]
        return None

    def facts_about(self, value: Value) -> Sequence[Fact]:
        parent = self.parent_op
        if not isinstance(parent, LinalgOp):
            return ()
        last = Formula.of(parent.loop_extents()[self.dim]) - 1
        return [Fact("at-least", [Formula.of(0)]), Fact("at-most", [last])]
