"""Structured ops whose body follows from their name and their element types."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from padopt.affine import AffineMap
from padopt.diagnostics import error
from padopt.dialects.linalg import bodies
from padopt.dialects.linalg.attributes import TYPE_FN
from padopt.dialects.linalg.structured import (
    MEMOIZED_MAPS,
    LinalgOp,
    SegmentedOp,
    scalar_of,
    shape_of,
)
from padopt.ir import Attribute, Invalid, Operation, Type, Value
from padopt.ir import properties as prop
from padopt.memo import memoized
from padopt.syntax import Draft, Printer, Reader
from padopt.syntax.lexing.kinds import Kind

CAST = prop.enum(TYPE_FN).optional().changed(absent="cast_signed")
MAPS = prop.array_of(prop.affine_map())
_UNSIGNED = TYPE_FN.attribute("cast_unsigned")


class NamedOp(LinalgOp):
    """A structured op whose name implies its body. With another body, it is generalized."""

    has_implied_body = True

    arity: ClassVar[int] = 1
    """The number of inputs. There is one output."""
    body_builder: ClassVar[bodies.BodyBuilder]
    is_unsigned: ClassVar[bool] = False

    @classmethod
    def create(cls, **fields: Any) -> Self:
        op = super().create(**fields)
        if not op.region.blocks:
            op.after_reading()
        return op

    @classmethod
    def definition(cls, attributes: Mapping[str, Attribute]) -> tuple[int, bodies.BodyBuilder]:
        """The arity and the body, for ops with those attributes."""
        return cls.arity, cls.body_builder

    @classmethod
    def implied_body(
        cls, types: Sequence[Type], attributes: Mapping[str, Attribute]
    ) -> bodies.ImpliedBody:
        is_unsigned = cls.is_unsigned or (
            "cast" in cls.schema.inherent and attributes.get("cast") is _UNSIGNED
        )
        body_builder = cls.definition(attributes)[1]
        return bodies.implied_body(body_builder, tuple(map(scalar_of, types)), is_unsigned)

    @classmethod
    def check_counts(cls, inputs: int, outputs: int, attributes: Mapping[str, Attribute]) -> None:
        arity = cls.definition(attributes)[0]
        if (inputs, outputs) != (arity, 1):
            raise Invalid(
                f"takes {arity} input{'s' * (arity != 1)} and 1 output,"
                f" but has {inputs} and {outputs}"
            )

    def after_reading(self) -> None:
        implied = self.implied_body(self.operand_types, self.attributes)
        self.regions[0].append(implied.instantiate(self.location))

    def keeps_implied_body(self) -> bool:
        """Whether the body is still the one that the op's name stands for."""
        try:
            return self.implied_body(self.operand_types, self.attributes).matches(self.region.block)
        except Invalid:
            return False

    def faithful_form(self) -> Operation | None:
        return None if self.keeps_implied_body() else self.generalized()

    def write_operands(self, printer: Printer) -> str:
        # The custom form of every named op passes through here.
        if not self.keeps_implied_body():
            message = (
                f"'{self.name}' op has a body that its name does not imply, and that its custom"
                " form would lose; replace it with its generalized() form"
            )
            raise error("invalid-op", message, self.location)
        return super().write_operands(printer)

    def verify_kind(self) -> None:
        self.check_counts(len(self.inputs), len(self.outputs), self.attributes)


class PlainNamedOp(NamedOp, SegmentedOp):
    """The named ops that are written `{attributes} ins(...) outs(...) -> type`."""

    format = "{@whole}"

    @classmethod
    def read_whole(cls, reader: Reader, draft: Draft) -> None:
        if reader.kind() == Kind.ANGLES:
            given = reader.angled_attribute()
            draft.attributes |= getattr(given, "entries", ())
        reader.attributes(draft)
        cls.read_operands(reader, draft)
        reader.attributes(draft)
        draft.types["result_tensors"] = reader.arrow_types()
        inputs, outputs = draft.types["inputs"], draft.types["outputs"]
        cls.check_counts(len(inputs), len(outputs), draft.attributes)
        # Element types that have no body are refused here, where the error has a place.
        cls.implied_body(inputs + outputs, draft.attributes)

    def write_whole(self, printer: Printer) -> str:
        attributes = printer.attributes(self, ("operandSegmentSizes", MEMOIZED_MAPS, *self.elided))
        return attributes + self.write_operands(printer) + printer.arrow_types(self.result_types)


@memoized
def _pointwise_maps(ranks: tuple[int, ...]) -> tuple[AffineMap, ...]:
    loops = ranks[-1]
    return tuple(AffineMap.projection(loops, range(loops if rank else 0)) for rank in ranks)


class PointwiseOp(PlainNamedOp):
    """A named op of any rank, whose inputs have the output's shape or are single elements."""

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return _pointwise_maps(tuple([len(shape_of(value.type)) for value in self.operands]))


class CopyOp(PointwiseOp):
    name = "linalg.copy"
    cast = CAST
    body_builder = staticmethod(bodies.converted)

    @classmethod
    def build(cls, source: Value, output: Value) -> Self:
        return cls.create(inputs=[source], outputs=[output])


class FillOp(PointwiseOp):
    name = "linalg.fill"
    body_builder = staticmethod(bodies.unchanged)

    @classmethod
    def build(cls, value: Value, output: Value) -> Self:
        return cls.create(inputs=[value], outputs=[output])

    @property
    def value(self) -> Value:
        return self.operands[0]

    def verify_kind(self) -> None:
        super().verify_kind()
        element = scalar_of(self.operands[1].type)
        if self.value.type is not element:
            raise Invalid(f"fills elements of type {element} with a value of {self.value.type}")
