"""The ops with which padding was first written, in the linalg dialect.

    %e = linalg.init_tensor [%n, 4] : tensor<?x4xf32>

becomes

    %e = tensor.empty(%n) : tensor<?x4xf32>
"""

from collections.abc import Sequence

from padopt.dialects.common.slices import verify_mixed
from padopt.dialects.tensor import EmptyOp, PadOp, YieldOp
from padopt.ir import (
    DYNAMIC,
    INDEX,
    Body,
    Invalid,
    Operand,
    Operands,
    Operation,
    OptionalOperand,
    Result,
    Size,
    join_sizes,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR
from padopt.syntax.parsing.finalize_op import replace
from padopt.upgrades.declaring import Old, OpSequence, spelt


@spelt("linalg.init_tensor")
class InitTensor(Old):
    sizes = Operands(INDEX)
    static_sizes = prop.dense_integers()
    result = Result(RANKED_TENSOR)
    format = " {mixed(sizes, static_sizes)}{attrs} : {type(result)}"

    def verify_signature(self) -> None:
        type_ = self.result.tensor_type
        verify_mixed("size", self.static_sizes, self.sizes, type_.rank)
        if type_.shape != self.static_sizes:
            raise Invalid("must have the sizes of its result type, with a value for each '?'")

    def upgrade(self) -> Sequence[Operation]:
        return [self.hand_over(EmptyOp.create(dynamic_sizes=self.sizes, result=self.result.type))]


@spelt("linalg.pad_tensor")
class PadTensor(Old):
    source = Operand(RANKED_TENSOR)
    low = Operands(INDEX)
    high = Operands(INDEX)
    output = OptionalOperand(like="result")
    """Only a hint for where to put the result, since every element is written."""
    static_low = prop.dense_integers()
    static_high = prop.dense_integers()
    nofold = prop.flag()
    packing = prop.flag()
    """The first name of `nofold`."""
    region = Body("linalg.yield")
    result = Result(RANKED_TENSOR)
    format = (
        " {source}{nofold? nofold}{packing? packing} low{mixed(low, static_low)}"
        " high{mixed(high, static_high)}{output? into {output}} {region}{attrs}"
        " : {type(source)} to {type(result)}"
    )

    def verify_signature(self) -> None:
        verify_mixed("low", self.static_low, self.low, self.source.tensor_type.rank)
        verify_mixed("high", self.static_high, self.high, self.source.tensor_type.rank)

    def upgrade(self) -> Sequence[Operation]:
        last = self.region.block.terminator
        if len(last.operands) != 1:
            raise Invalid(f"must yield one value, not {len(last.operands)}")
        replace(last, [YieldOp(last.operands, (), dict(last.attributes))])
        low, high = join_sizes(self.static_low, self.low), join_sizes(self.static_high, self.high)
        nofold = self.nofold or self.packing
        pad = PadOp.build(self.source, low, high, self.region.take(), nofold, self.result.type)
        return [self.hand_over(pad)]


@spelt("linalg.simple_pad")
class SimplePad(Old):
    """linalg.simple_pad, which padded at the high end up to the static shape of its result."""

    source = Operand(RANKED_TENSOR)
    padding = Operand()
    result = Result(RANKED_TENSOR)
    format = " {source} pad {padding}{attrs} : {type(source)} to {type(result)} pad {type(padding)}"

    def verify_signature(self) -> None:
        source, result = self.source.tensor_type, self.result.tensor_type
        if not result.is_static or source.rank != result.rank:
            raise Invalid(f"needs a result of rank {source.rank} and of static shape")
        if not source.element is result.element is self.padding.type:
            raise Invalid("needs one element type for its source, its padding and its result")
        if any(DYNAMIC != a > b for a, b in zip(source.shape, result.shape, strict=True)):
            raise Invalid(f"cannot pad {source} to the smaller {result}")

    def upgrade(self) -> Sequence[Operation]:
        built, type_ = OpSequence(), self.result.tensor_type
        high: list[Size] = []
        for dim, total in enumerate(type_.shape):
            size = built.size(self.source, dim)
            if isinstance(size, int):
                high.append(total - size)
            else:
                high.append(built.emit("arith.subi", lhs=built.constant(total), rhs=size))
        pad = PadOp.build(self.source, [0] * type_.rank, high, self.padding, type_=type_)
        return [*built, self.hand_over(pad)]
