"""Reshapes from before an expansion named the sizes of its result.

    %r = tensor.expand_shape %t [[0, 1]] : tensor<6xf32> into tensor<2x3xf32>

becomes

    %r = tensor.expand_shape %t [[0, 1]] output_shape [2, 3] : tensor<6xf32> into tensor<2x3xf32>
"""

import math
from collections.abc import Sequence
from typing import Any

from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.linalg.structured import TENSOR_OR_MEMREF
from padopt.ir import DYNAMIC, ArrayAttr, Invalid, Operand, Operation, Result, Size, TensorType
from padopt.ir import properties as prop
from padopt.upgrades.declaring import Old, OpSequence, spelt

_GROUPS = prop.array_of(prop.array_of(prop.integer()))
_MAPS = prop.array_of(prop.affine_map())


@spelt(
    *("linalg.reshape", "linalg.expand_shape", "linalg.collapse_shape"),
    *("linalg.tensor_reshape", "linalg.tensor_expand_shape", "linalg.tensor_collapse_shape"),
    *("tensor.expand_shape", "memref.expand_shape"),
)
class Reshape(Old):
    src = Operand(TENSOR_OR_MEMREF)
    reassociation = prop.attribute(ArrayAttr, "an array")
    """Up to LLVM 12, each group was an affine map."""
    result = Result(TENSOR_OR_MEMREF)
    format = " {src} {reassociation}{attrs} : {type(src)} into {type(result)}"

    @property
    def groups(self) -> Sequence[Sequence[Any]]:
        if _GROUPS.accepts(self.reassociation):
            return _GROUPS.decode(self.reassociation)
        if _MAPS.accepts(self.reassociation):
            return [map_.dim_positions() for map_ in _MAPS.decode(self.reassociation)]
        raise Invalid("needs groups of dims as its reassociation")

    @property
    def expands(self) -> bool:
        grows = self.src.shaped_type.rank < self.result.shaped_type.rank
        return grows if self.name.endswith("reshape") else "expand" in self.name

    @property
    def dialect(self) -> str:
        return "tensor" if isinstance(self.src.type, TensorType) else "memref"

    def verify_signature(self) -> None:
        if "static_output_shape" in self.attributes:
            raise Invalid("cannot have an output shape")
        if not self.name.startswith(("linalg", self.dialect)):
            raise Invalid(f"cannot reshape a {self.dialect}")
        narrow, wide = self.src.shaped_type, self.result.shaped_type
        if not self.expands:
            narrow, wide = wide, narrow
        dims = [dim for group in self.groups for dim in group]
        if len(self.groups) != narrow.rank or (self.groups and dims != [*range(wide.rank)]):
            raise Invalid(f"needs {narrow.rank} groups that cover dims 0 to {wide.rank - 1}")
        for group in self.groups if self.expands else [[]]:
            sizes = [wide.shape[dim] for dim in group]
            if sizes.count(DYNAMIC) > (0 not in sizes):
                raise Invalid(f"needs an output_shape, since the sizes of dims {[*group]} are open")

    def upgrade(self) -> Sequence[Operation]:
        fields = {"src": self.src, "reassociation": self.groups, "result": self.result.type}
        if not self.expands:
            return [self.become(f"{self.dialect}.collapse_shape", **fields)]
        built, shape = OpSequence(), self.result.shaped_type.shape
        sizes: list[Size] = [*shape] if self.groups else [1] * len(shape)
        for source_dim, group in enumerate(self.groups):
            others = math.prod(shape[dim] for dim in group if shape[dim] != DYNAMIC)
            for dim in (dim for dim in group if shape[dim] == DYNAMIC):
                whole = built.size(self.src, source_dim)
                if isinstance(whole, int):
                    sizes[dim] = whole // others
                elif others == 1:
                    sizes[dim] = whole
                else:
                    sizes[dim] = built.emit("arith.divui", lhs=whole, rhs=built.constant(others))
        fields |= mixed_fields(output_shape=sizes)
        return [*built, self.become(f"{self.dialect}.expand_shape", **fields)]
