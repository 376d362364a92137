"""The named ops that are rows of a table. Each is declared when it is first met.

A row names the loops in order, and then the indices of each input and of the output; `-` is a
scalar. A loop that does not index the output is a reduction. A capital letter is a window that
slides along the loop with the same small letter: there, the first input's index is
`h * stride + H * dilation`.
"""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any, ClassVar

from padopt.affine import AffineExpr, AffineMap, dim
from padopt.dialects.linalg import bodies
from padopt.dialects.linalg.attributes import ARITY
from padopt.dialects.linalg.matmul import ContractionOp, iterators_for
from padopt.dialects.linalg.named import MAPS, PlainNamedOp, PointwiseOp
from padopt.dialects.linalg.structured import MEMOIZED_MAPS
from padopt.ir import I64, Attribute, DenseElementsAttr, IntegerAttr, Invalid, TensorType, define_op
from padopt.ir.properties import Property
from padopt.ir.registry import REGISTRY
from padopt.memo import memoized

_CONTRACTIONS = {
    "dot": "k: k k -",
    "matvec": "mk: mk k m",
    "vecmat": "nk: k kn n",
    "batch_matvec": "bmk: bmk bk bm",
    "batch_vecmat": "bnk: bk bkn bn",
    "mmt4d": "mnkxyz: mkxz nkyz mnxy",
    "batch_mmt4d": "bmnkxyz: bmkxz bnkyz bmnxy",
}
_QUANTIZED_CONTRACTIONS = {
    "quantized_matmul": "mnk: mk kn - - mn",
    "quantized_batch_matmul": "bmnk: bmk bkn - - bmn",
}
_UNSTRIDED_CONVOLUTIONS = {
    "conv_1d": "wW: w W w",
    "conv_2d": "hwHW: hw HW hw",
    "conv_3d": "dhwDHW: dhw DHW dhw",
}
_CONVOLUTIONS = {
    "conv_1d_nwc_wcf": "nwfWc: nwc Wcf nwf",
    "conv_1d_ncw_fcw": "nfwcW: ncw fcW nfw",
    "conv_2d_nhwc_hwcf": "nhwfHWc: nhwc HWcf nhwf",
    "conv_2d_nhwc_hwcf_q": "nhwfHWc: nhwc HWcf - - nhwf",
    "conv_2d_nhwc_fhwc": "nhwfHWc: nhwc fHWc nhwf",
    "conv_2d_nhwc_fhwc_q": "nhwfHWc: nhwc fHWc - - nhwf",
    "conv_2d_nchw_fchw": "nfhwcHW: nchw fcHW nfhw",
    "conv_2d_nchw_fchw_q": "nfhwcHW: nchw fcHW - - nfhw",
    "conv_2d_ngchw_fgchw": "ngfhwcHW: ngchw fgcHW ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwcHW: ngchw gfcHW ngfhw",
    "conv_2d_ngchw_gfchw_q": "ngfhwcHW: ngchw gfcHW - - ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgfHWc: nhwgc gfHWc nhwgf",
    "conv_2d_nhwgc_gfhwc_q": "nhwgfHWc: nhwgc gfHWc - - nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwfDHWc: ndhwc DHWcf ndhwf",
    "conv_3d_ndhwc_dhwcf_q": "ndhwfDHWc: ndhwc DHWcf - - ndhwf",
    "conv_3d_ncdhw_fcdhw": "nfdhwcDHW: ncdhw fcDHW nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwcW: nwc Wc nwc",
    "depthwise_conv_1d_ncw_cw": "nwcW: ncw cW ncw",
    "depthwise_conv_1d_nwc_wcm": "nwcmW: nwc Wcm nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwcHW: nhwc HWc nhwc",
    "depthwise_conv_2d_nhwc_hwc_q": "nhwcHW: nhwc HWc - - nhwc",
    "depthwise_conv_2d_nchw_chw": "nhwcHW: nchw cHW nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmHW: nhwc HWcm nhwcm",
    "depthwise_conv_2d_nhwc_hwcm_q": "nhwcmHW: nhwc HWcm - - nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwDHWc: ndhwc DHWc ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwDHWc: ncdhw cDHW ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmDHWc: ndhwc DHWcm ndhwcm",
}
_POOLING_LAYOUTS = {
    "nwc": ("nwcW: nwc W nwc", "sum max min max_unsigned min_unsigned"),
    "ncw": ("ncwW: ncw W ncw", "sum max"),
    "nhwc": ("nhwcHW: nhwc HW nhwc", "sum max min max_unsigned min_unsigned"),
    "nchw": ("nchwHW: nchw HW nchw", "sum max"),
    "ndhwc": ("ndhwcDHW: ndhwc DHW ndhwc", "sum max min"),
}
_POOLINGS = {
    f"pooling_{layout}_{function}": row
    for layout, (row, functions) in _POOLING_LAYOUTS.items()
    for function in functions.split()
}
_ROWS = (
    _CONTRACTIONS
    | _QUANTIZED_CONTRACTIONS
    | _UNSTRIDED_CONVOLUTIONS
    | _CONVOLUTIONS
    | _POOLINGS
    | {"fill_rng_2d": "mn: - - - mn"}
)
_FUNCTIONS = {"sum": "add", "max": "max_signed", "min": "min_signed"}
_POINTWISE = [f.removesuffix("_signed") for f in ARITY if f not in ("max_unsigned", "min_unsigned")]
NAMES = (*_ROWS, *_POINTWISE)


@memoized
def maps_of_row(
    row: str, strides: tuple[int, ...], dilations: tuple[int, ...]
) -> tuple[AffineMap, ...]:
    loops, *operands = row.replace(":", "").split()
    plain: dict[str, AffineExpr] = {letter: dim(n) for n, letter in enumerate(loops)}
    sliding = dict(plain)
    for n, window in enumerate(filter(str.isupper, loops)):
        stride, dilation = (strides[n], dilations[n]) if strides else (1, 1)
        sliding[window.lower()] = plain[window.lower()] * stride + plain[window] * dilation
    return tuple(
        AffineMap(len(loops), 0, tuple((plain if n else sliding)[c] for c in word.strip("-")))
        for n, word in enumerate(operands)
    )


class TabledOp(PlainNamedOp):
    """A named op that a row describes. Its generic form records its maps in an attribute."""

    row: ClassVar[str]

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return maps_of_row(self.row, (), ())

    @property
    def iterators(self) -> tuple[str, ...]:
        return iterators_for(maps_of_row(self.row, (), ())[-1])

    def derived_attributes(self) -> Mapping[str, Attribute]:
        return {MEMOIZED_MAPS: MAPS.encode(self.maps)}

    def verify_kind(self) -> None:
        super().verify_kind()
        # The custom form cannot spell other maps, so it would silently mean something else.
        own = MAPS.encode(self.maps)
        if self.attributes.get(MEMOIZED_MAPS, own) is not own:
            raise Invalid(f"attribute '{MEMOIZED_MAPS}' must be {own}")


class _TabledContraction(TabledOp, ContractionOp):
    pass


@cache
def strides_property(count: int) -> Property[Any]:
    """The property that holds the strides or the dilations of `count` window dims."""
    steps = Property(
        f"dense i64 elements of shape [{count}]",
        lambda a: (
            isinstance(a, DenseElementsAttr) and (a.type.shape, a.type.element) == ((count,), I64)
        ),
        memoized(lambda a: tuple(scalar.value for scalar in a.scalars() * count)[:count]),
        lambda steps: DenseElementsAttr.of(TensorType((count,), I64), [*map(IntegerAttr, steps)]),
    )
    return steps.optional().changed(absent=(1,) * count)


class WindowedOp(TabledOp):
    """A convolution or a pooling with strides and dilations."""

    strides: tuple[int, ...]
    dilations: tuple[int, ...]

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return maps_of_row(self.row, self.strides, self.dilations)

    def verify_kind(self) -> None:
        super().verify_kind()
        if 0 in self.strides + self.dilations:
            raise Invalid("cannot have a stride or a dilation of 0")


def _declare_pointwise(name: str) -> None:
    function = _FUNCTIONS.get(name, name)
    body_builder = staticmethod(bodies.applied(function))
    define_op(PointwiseOp, f"linalg.{name}", arity=ARITY[function], body_builder=body_builder)


def _declare_row(name: str) -> None:
    row = _ROWS[name]
    loops, *inputs, _ = row.split()
    base: type[TabledOp] = _TabledContraction if name in _CONTRACTIONS else TabledOp
    members: dict[str, Any] = {"row": row, "arity": len(inputs)}
    if name in _CONVOLUTIONS or name in _POOLINGS:
        base = WindowedOp
        members["strides"] = members["dilations"] = strides_property(sum(map(str.isupper, loops)))
    if name in _POOLINGS:
        function = name.split("_", 2)[2]
        body = bodies.pooled(_FUNCTIONS.get(function, function))
        members["is_unsigned"] = function.endswith("unsigned")
    else:
        by_arity: dict[int, bodies.BodyBuilder]
        by_arity = {2: bodies.multiply_add, 3: bodies.random, 4: bodies.quantized_multiply_add}
        body = by_arity[len(inputs)]
    define_op(base, f"linalg.{name}", body_builder=staticmethod(body), **members)


for _name in NAMES:
    _declare = _declare_row if _name in _ROWS else _declare_pointwise
    REGISTRY["linalg"].ops.add_later(f"linalg.{_name}", partial(_declare, _name))
