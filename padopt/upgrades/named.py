"""Named linalg ops that were removed.

    %r = linalg.elemwise_unary {fun = #linalg.unary_fn<exp>} ins(...) outs(...)

becomes

    %r = linalg.exp ins(...) outs(...)
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

from padopt.affine import AffineMap
from padopt.dialects.linalg import bodies, table
from padopt.dialects.linalg.attributes import BINARY_FUNCTIONS, UNARY_FUNCTIONS
from padopt.dialects.linalg.matmul import parse_maps
from padopt.dialects.linalg.named import CAST, PlainNamedOp, PointwiseOp
from padopt.dialects.linalg.structured import MEMOIZED_MAPS, scalar_of
from padopt.ir import (
    F64,
    Attribute,
    DialectAttr,
    FloatType,
    Invalid,
    Operand,
    Operation,
    Result,
    op_class,
)
from padopt.ir import properties as prop
from padopt.syntax import Reader
from padopt.syntax.parsing.operation_state import OperationState
from padopt.upgrades.declaring import Old, spelt
from padopt.upgrades.structured import POOLING_BODIES

# In the notation of padopt/dialects/linalg/table.py.
_MATMULS = {
    "matmul_unsigned": "mnk: mk kn mn",
    "matmul_transpose_a": "mnk: km kn mn",
    "matmul_transpose_b": "mnk: mk nk mn",
    "batch_matmul_transpose_a": "bmnk: bkm bkn bmn",
    "batch_matmul_transpose_b": "bmnk: bmk bnk bmn",
}
_GENERALIZED = {
    "matmul_column_major": "nmk: km nk nm",
    "conv_1d_nwc": "nwfWc: nwc fWc nwf",
    "conv_1d_input_ncw_filter_wcf": "nfwWc: ncw Wcf nfw",
    "conv_2d_input_nchw_filter_hwcf": "nfhwHWc: nchw HWcf nfhw",
    "conv_3d_ndhwc": "ndhwfDHWc: ndhwc fDHWc ndhwf",
    "conv_3d_input_ncdhw_filter_dhwcf": "nfdhwDHWc: ncdhw DHWcf nfdhw",
    **{
        f"pooling_nhwc_{kind}": "nhwcHW: nhwc HW nhwc"
        for kind in ("i8_max", "i16_max", "i32_max", "sum_poly", "max_poly", "min_poly")
    },
}


class _Named(Old, PlainNamedOp):
    """A named op that was removed, and that becomes a linalg.generic."""

    @classmethod
    def revise(cls, state: OperationState, reader: Reader, index: int) -> None:
        super().revise(state, reader, index)
        state.attributes.pop(MEMOIZED_MAPS, None)

    def upgrade(self) -> Sequence[Operation]:

        return [self.generalized()]


class _Matmul(_Named):
    cast = CAST
    arity = 2
    body_builder = staticmethod(bodies.multiply_add)
    row: ClassVar[str]

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return parse_maps(self.row)

    @property
    def iterators(self) -> tuple[str, ...]:
        return ("parallel",) * (self.maps[0].num_dims - 1) + ("reduction",)

    def upgrade(self) -> Sequence[Operation]:
        name = "linalg.batch_matmul" if "batch" in self.name else "linalg.matmul"
        is_unsigned = self.is_unsigned or self.cast == "cast_unsigned"
        fields = {"inputs": self.inputs, "outputs": self.outputs, "indexing_maps": self.maps}
        return [self.become(name, cast="cast_unsigned" if is_unsigned else None, **fields)]


def _declare_rows() -> None:
    for name, row in _MATMULS.items():
        members: dict[str, Any] = {"row": row, "is_unsigned": name.endswith("unsigned")}
        spelt(f"linalg.{name}")(type(name, (_Matmul,), members))
    for name, row in _GENERALIZED.items():
        pooled = [body for kind, body in POOLING_BODIES.items() if f"_{kind}" in name]
        body = pooled[0] if pooled else bodies.multiply_add
        members = {"row": row, "arity": 2, "body_builder": staticmethod(body)}
        windows = sum(map(str.isupper, row.split()[0]))
        members["strides"] = members["dilations"] = table.strides_property(windows)
        spelt(f"linalg.{name}")(type(name, (_Named, table.WindowedOp), members))


def _declare_unsigned_poolings() -> None:
    """Declare the unsigned poolings on floats, where "unsigned" only chose the conversion."""
    for layout in ("nwc", "nhwc"):
        for function in ("max", "min"):
            name = f"linalg.pooling_{layout}_{function}_unsigned"
            body = staticmethod(bodies.pooled(f"{function}_signed"))
            spelt(name)(type(name, (_FloatPooling, op_class(name)), {"body_builder": body}))


class _FloatPooling(_Named):
    def verify_signature(self) -> None:
        super().verify_signature()
        if not isinstance(scalar_of(self.outputs[0].type), FloatType):
            raise Invalid("needs an output of floats or of integers")


_declare_rows()
_declare_unsigned_poolings()


def _soft_plus(
    body: bodies.ImpliedBody, value: bodies.BodyValue, out: bodies.BodyValue
) -> bodies.BodyValue:
    one = body.cast(body.constant(1, F64), out.type)
    return body.apply("log", body.apply("add", one, body.apply("exp", body.cast(value, out.type))))


@spelt("linalg.soft_plus_2d")
class SoftPlus(_Named, PointwiseOp):
    body_builder = staticmethod(_soft_plus)


@cache
def _after_casts(function: str) -> bodies.BodyBuilder:
    def body(implied: bodies.ImpliedBody, *scalars: bodies.BodyValue) -> bodies.BodyValue:
        type_, name = scalars[-1].type, function
        if isinstance(type_, FloatType) and name in ("max_unsigned", "min_unsigned"):
            name = name.replace("unsigned", "signed")
        return implied.apply(name, *(implied.cast(scalar, type_) for scalar in scalars[:-1]))

    return body


@spelt("linalg.elemwise_unary", "linalg.elemwise_binary")
class Elemwise(_Named, PointwiseOp):
    """linalg.elemwise_*, which converted its inputs to the output's type, unlike today's ops."""

    fun = prop.attribute(DialectAttr, "a function").optional()
    cast = CAST

    @classmethod
    def function(cls, attributes: Mapping[str, Attribute]) -> str:
        is_unary = cls.name.endswith("unary")
        if (given := attributes.get("fun")) is None:
            return "exp" if is_unary else "add"
        name = getattr(given, "body", "")[1:-1]
        if name not in (UNARY_FUNCTIONS if is_unary else BINARY_FUNCTIONS):
            raise Invalid(f"cannot apply {given}")
        return name

    @classmethod
    def definition(cls, attributes: Mapping[str, Attribute]) -> tuple[int, bodies.BodyBuilder]:
        return 1 if cls.name.endswith("unary") else 2, _after_casts(cls.function(attributes))

    def upgrade(self) -> Sequence[Operation]:
        name = self.function(self.attributes).removesuffix("_signed")
        elements = {argument.type for argument in self.region.block.arguments}
        if len(elements) > 1 or name not in table.NAMES:
            return super().upgrade()
        return [self.become(f"linalg.{name}", inputs=self.inputs, outputs=self.outputs)]


@spelt(*(f"linalg.winograd_{part}_transform" for part in ("filter", "input", "output")))
class Winograd(Old):
    m = prop.integer()
    r = prop.integer()
    source = Operand()
    output = Operand()
    result = Result()
    format = (
        "{attrs} m({m}) r({r}) ins({source} : {type(source)}) outs({output} : {type(output)})"
        " -> {type(result)}"
    )

    def upgrade(self) -> Sequence[Operation]:
        kind, case = op_class(self.name), f"F_{self.m}_{self.r}"
        fmr = kind.schema.properties["fmr"]
        if case not in fmr.cases:
            raise Invalid(f"has m({self.m}) r({self.r}), for which there is no transform")
        return [self.hand_over(kind(self.operands, self.result_types, {"fmr": fmr.encode(case)}))]
