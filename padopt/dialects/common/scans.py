"""The inclusive scans of IREE and torch-mlir, which a cumulative sum becomes.

    %sums:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%x : ...) outs(%init, %acc : ...) {
    ^bb0(%before: i64, %element: i64):
      %sum = arith.addi %before, %element : i64
      tm_tensor.yield %sum : i64
    } -> tensor<1x?xi64>, tensor<1xi64>

Along the dimension, the first element is the input's, and each later one is the region's result for
the one before it and the input's. The elements of the output operands are not read. The classes are
borrowed, as those of `iree_linalg_ext` are; a scan in any other form stays an unknown op.
"""

from collections.abc import Sequence

from padopt.dialects.common.yields import CustomYield, YieldOp
from padopt.ir import PURE, Body, Formula, Invalid, Operands, Operation, Result, Value
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR


class ScanOp(Operation, register=False):
    name = "iree_linalg_ext.scan"
    inputs = Operands(RANKED_TENSOR)
    outputs = Operands(RANKED_TENSOR)
    scanned = Result(RANKED_TENSOR)
    last = Result(RANKED_TENSOR)
    region = Body(blocks="any")
    dimension = prop.integer()
    inclusive = prop.boolean()
    format = (
        "{attrs} dimension({dimension}) inclusive({inclusive}) ins({inputs} : {type(inputs)})"
        " outs({outputs} : {type(outputs)}) {region} -> {type(scanned)}, {type(last)}"
    )

    is_borrowed = True
    effects = PURE

    def verify_signature(self) -> None:
        if (len(self.inputs), len(self.outputs)) != (1, 2):
            raise Invalid("takes one input, an output and an accumulator")
        type_, dim = self.scanned.tensor_type, self.dimension
        if not (self.inclusive and 0 <= dim < type_.rank):
            raise Invalid("is not an inclusive scan along one of its input's dims")
        others = type_.with_shape(type_.shape[:dim] + type_.shape[dim + 1 :])
        if [*self.operand_types, self.last.type] != [type_, type_, others, others]:
            raise Invalid("has outputs that do not fit its input")

    @property
    def combines_elements(self) -> bool:
        """Whether the region is one block from two elements to one."""
        blocks = self.region.blocks
        if len(blocks) != 1 or not isinstance(ending := blocks[0].last, YieldOp):
            return False
        types = [value.type for value in (*blocks[0].arguments, ending.yielded)]
        return types == [self.scanned.tensor_type.element] * 3

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.operands[1 + value.index], dim) if value.op else None


class _TorchScan(ScanOp, register=False):
    name = "tm_tensor.scan"


class _TorchYield(CustomYield, register=False):
    name = "tm_tensor.yield"


def forms(name: str, is_generic: bool, holder: Operation) -> Sequence[type[Operation]]:
    """The classes that may read a scan or its terminator, which stands directly in `holder`."""
    kinds: list[type[Operation]] = [] if is_generic else [ScanOp, _TorchScan]
    kinds += [CustomYield, _TorchYield] if isinstance(holder, ScanOp) else []
    return [kind for kind in kinds if kind.name == name]
