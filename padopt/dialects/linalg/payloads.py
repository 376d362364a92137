"""linalg.map and linalg.reduce. A body of one op has the short form `{ arith.addf }`."""

from collections.abc import Sequence
from typing import TypeVar

from padopt.affine import AffineMap
from padopt.dialects.linalg.dimensions import without
from padopt.dialects.linalg.structured import (
    TENSOR_OR_MEMREF,
    LinalgOp,
    YieldOp,
    scalar_of,
    shape_of,
    tensors_among,
)
from padopt.ir import Block, Invalid, Operands, Operation, Region, UnknownOp, Value, find_op
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.preserving.trivia import is_foreign

T = TypeVar("T")


class _PayloadOp(LinalgOp):
    values = Operands(TENSOR_OR_MEMREF)

    @staticmethod
    def payload_operands(arguments: Sequence[T]) -> list[T]:
        """The arguments of the body that the op of the short form takes."""
        raise NotImplementedError

    @staticmethod
    def check_counts(inputs: int, outputs: int) -> None:
        raise NotImplementedError

    @property
    def payload(self) -> Operation | None:
        """The body's one op, if the short form can stand for the body."""
        block = self.region.block
        op, last = block.first, block.terminator
        if op is None or op.next is not last or op.regions or not op.operands:
            return None
        if isinstance(op, UnknownOp) and (op.properties or is_foreign(op)):
            return None
        is_plain = list(op.operands) == self.payload_operands(block.arguments)
        return op if is_plain and len(op.results) == 1 and [*last.operands] == op.results else None

    def argument_hints(self, block: Block) -> Sequence[str | None]:
        return ["in"] * len(self.inputs) + ["init"] * len(self.outputs)

    @classmethod
    def read_head(cls, reader: Reader, draft: Draft) -> None:
        name, attributes = "", {}
        if reader.accept("{"):
            name = reader.string() if reader.kind() == Kind.STRING else reader.keyword()
            attributes = reader.dictionary()
            reader.expect("}")
        cls.read_operands(reader, draft)
        inputs, outputs = draft.types["inputs"], draft.types["outputs"]
        if len(draft.uses["inputs"]) != len(inputs):
            raise Invalid("needs a type for each input")
        cls.check_counts(len(inputs), len(outputs))
        draft.uses["values"] = draft.uses["inputs"] + draft.uses["outputs"]
        draft.types |= {"values": inputs + outputs, "result_tensors": tensors_among(outputs)}
        if name:
            kind = find_op(name)
            if kind is None or attributes.keys() - kind.schema.inherent:
                kind = reader.newer_short_form(name, attributes) or kind
            if kind is None and ("." not in name or name.startswith(("arith.", "math."))):
                raise Invalid(f"cannot apply the unknown operation '{name}'")
            block = Block(map(scalar_of, inputs + outputs))
            operands: Sequence[Value] = cls.payload_operands(block.arguments)
            op = (kind or UnknownOp)(operands, [block.arguments[-1].type], attributes)
            if kind is None:
                op.name = name
            block.insert(op)
            block.insert(YieldOp(op.results))
            draft.regions["region"] = Region(block)
            reader.is_repeatable = False

    def write_head(self, printer: Printer) -> str:
        text = ""
        if (op := self.payload) is not None:
            usual = op.schema.usual.get("fastmath")
            entries = sorted((k, v) for k, v in op.attributes.items() if v is not usual)
            text = f" {{ {op.mlir_name}{printer.dictionary(entries)} }}"
        return text + self.write_operands(printer)

    @classmethod
    def read_body(cls, reader: Reader, draft: Draft) -> None:
        if not draft.regions:
            draft.regions["region"] = reader.region(reader.delimited("()", reader.argument))

    def write_body(self, printer: Printer) -> str:
        if self.payload is not None:
            return ""
        outer = printer.indent
        # Kept text has its regions indented from the op's first line.
        printer.indent += "" if printer.options.keep_names else "  "
        arguments = ", ".join(map(printer.argument, self.region.block.arguments))
        text = f"\n{outer}  ({arguments}) {printer.region(self.region, arguments=False)}"
        printer.indent = outer
        return text

    def verify_kind(self) -> None:
        self.check_counts(len(self.inputs), len(self.outputs))


def _require_one_shape(values: Sequence[Value], noun: str) -> None:
    if len({shape_of(value.type) for value in values}) > 1:
        raise Invalid(f"its {noun} must have one shape, but are {[v.type for v in values]}")


class MapOp(_PayloadOp):
    name = "linalg.map"
    format = "{@head}{attrs}{@body}"
    result_hint = "mapped"

    @staticmethod
    def payload_operands(arguments: Sequence[T]) -> list[T]:
        return list(arguments[:-1])

    @staticmethod
    def check_counts(inputs: int, outputs: int) -> None:
        if outputs != 1:
            raise Invalid(f"takes 1 output, but has {outputs}")

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return (AffineMap.identity(len(self.iterators)),) * len(self.operands)

    def verify_kind(self) -> None:
        super().verify_kind()
        _require_one_shape(self.operands, "operands")


class ReduceOp(_PayloadOp):
    name = "linalg.reduce"
    dimensions = prop.dense_integers()
    format = "{@head} dimensions = {dimensions} {attrs}{@body}"
    result_hint = "reduced"

    @staticmethod
    def payload_operands(arguments: Sequence[T]) -> list[T]:
        return [arguments[-1], *arguments[:-1]]

    @staticmethod
    def check_counts(inputs: int, outputs: int) -> None:
        if inputs != outputs or not inputs:
            raise Invalid(f"takes as many outputs as inputs, but has {outputs} and {inputs}")

    @property
    def input_count(self) -> int:
        return len(self.operands) // 2

    @property
    def iterators(self) -> tuple[str, ...]:
        loops = range(len(shape_of(self.operands[0].type)))
        return tuple("reduction" if loop in self.dimensions else "parallel" for loop in loops)

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        rank, count = len(self.iterators), self.input_count
        kept = AffineMap.projection(rank, without(self.dimensions, rank))
        return (AffineMap.identity(rank),) * count + (kept,) * count

    def verify_kind(self) -> None:
        super().verify_kind()
        _require_one_shape(self.inputs, "inputs")
        _require_one_shape(self.outputs, "outputs")
        if list(self.dimensions) != sorted(self.dimensions):
            raise Invalid("'dimensions' must be in increasing order")
        source, output = self.operands[0].type, self.operands[-1].type
        shape = shape_of(source)
        if tuple(shape[dim] for dim in without(self.dimensions, len(shape))) != shape_of(output):
            raise Invalid(f"cannot reduce dims {list(self.dimensions)} of {source} to {output}")
