"""The channels-last form of each named convolution and pool, from the rows that define them."""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.dialects.linalg import GenericOp, LinalgOp
from padopt.dialects.linalg.matmul import iterators_for
from padopt.dialects.linalg.table import WindowedOp, maps_of_row
from padopt.ir import Operation, Value, op_class

_NAMED_FORMS = {
    "conv_1d_ncw_fcw": "conv_1d_nwc_wcf",
    "conv_2d_nchw_fchw": "conv_2d_nhwc_hwcf",
    "conv_2d_nchw_fchw_q": "conv_2d_nhwc_hwcf_q",
    "conv_2d_nhwc_fhwc": "conv_2d_nhwc_hwcf",
    "conv_2d_nhwc_fhwc_q": "conv_2d_nhwc_hwcf_q",
    "conv_3d_ncdhw_fcdhw": "conv_3d_ndhwc_dhwcf",
    "depthwise_conv_1d_ncw_cw": "depthwise_conv_1d_nwc_wc",
    "depthwise_conv_2d_nchw_chw": "depthwise_conv_2d_nhwc_hwc",
    "depthwise_conv_3d_ncdhw_cdhw": "depthwise_conv_3d_ndhwc_dhwc",
    "pooling_ncw_sum": "pooling_nwc_sum",
    "pooling_ncw_max": "pooling_nwc_max",
    "pooling_nchw_sum": "pooling_nhwc_sum",
    "pooling_nchw_max": "pooling_nhwc_max",
}
_GROUPED = "nhwgfHWc: nhwgc gHWcf nhwgf"
_QUANTIZED_GROUPED = "nhwgfHWc: nhwgc gHWcf - - nhwgf"
_GENERIC_FORMS = {
    "conv_2d_ngchw_fgchw": _GROUPED,
    "conv_2d_ngchw_gfchw": _GROUPED,
    "conv_2d_nhwgc_gfhwc": _GROUPED,
    "conv_2d_ngchw_gfchw_q": _QUANTIZED_GROUPED,
    "conv_2d_nhwgc_gfhwc_q": _QUANTIZED_GROUPED,
}
"""linalg names no grouped convolution whose filter ends in the output channels."""


class Form(NamedTuple):
    """How one convolution or pool is computed with its channels last."""

    op: WindowedOp
    kind: type[LinalgOp]
    row: str

    @property
    def permutations(self) -> list[tuple[int, ...]]:
        """The transpose that each operand needs."""
        pairs = zip(self.op.row.split()[1:], self.row.split()[1:], strict=True)
        return [tuple(map(old.index, new.strip("-"))) for old, new in pairs]

    def build(self, operands: Sequence[Value]) -> LinalgOp:
        """The detached op, on operands that are transposed already."""
        op, inputs, outputs = self.op, operands[:-1], operands[-1:]
        if self.kind is GenericOp:
            maps = maps_of_row(self.row, op.strides, op.dilations)
            body = op.region.clone({})
            return GenericOp.build(inputs, outputs, maps, iterators_for(maps[-1]), body)
        return self.kind.create(
            inputs=inputs,
            outputs=outputs,
            strides=op.strides,
            dilations=op.dilations,
            region=op.region.clone({}),
        )


def form_of(op: Operation) -> Form | None:
    """None unless the op is a convolution or a pool that has another layout now."""
    if not isinstance(op, WindowedOp):
        return None
    name = op.name.removeprefix("linalg.")
    if name in _NAMED_FORMS:
        kind = op_class(f"linalg.{_NAMED_FORMS[name]}")
        assert issubclass(kind, WindowedOp)
        return Form(op, kind, kind.row)
    return Form(op, GenericOp, _GENERIC_FORMS[name]) if name in _GENERIC_FORMS else None
