"""LLVM 24's linalg.elementwise, and its linalg.pack and linalg.unpack on memrefs."""

from typing import Any

from padopt.dialects.linalg.attributes import ARITY, ELEMENTWISE_KIND
from padopt.dialects.linalg.named import MAPS
from padopt.dialects.linalg.structured import MEMOIZED_MAPS
from padopt.ir import (
    INDEX,
    Block,
    MemRefType,
    Operand,
    Operands,
    Operation,
    OptionalOperand,
    TensorType,
    Type,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_MEMREF
from padopt.ir.fields import SEGMENT_SIZES
from padopt.ir.verifier import verify_signature
from padopt.syntax.parsing.operation_state import OperationState
from padopt.syntax.versions import Attributes, NewerOp, view_of

_KIND = prop.enum(ELEMENTWISE_KIND)


class Elementwise(NewerOp, register=False):
    """`linalg.elementwise <exp>`, which also stands in for `linalg.exp` and its kin."""

    kind = _KIND
    format = " {kind}{@maps}{@whole}"

    @classmethod
    def novelty(cls, op: Operation | OperationState) -> str | None:
        kind = op.attributes.get("kind")
        is_new = _KIND.accepts(kind) and _KIND.decode(kind) not in ARITY
        return f" of the kind '{_KIND.decode(kind)}'" if is_new else None

    @classmethod
    def stand_in(cls, op: Any) -> Operation:
        view = view_of(op, cls)
        if op.name != cls.name:
            function = op.name.removeprefix("linalg.")
            view.attributes.pop(MEMOIZED_MAPS, None)
            view.attributes["kind"] = _KIND.encode(
                function if function in ARITY else f"{function}_signed"
            )
            view.attributes["indexing_maps"] = MAPS.encode(op.maps)
        return view

    def is_respelt(self, text: str) -> bool:
        return not text.startswith(f'"{self.name}"')


def _as_tensor(type_: Type) -> Type:
    return TensorType(type_.shape, type_.element) if isinstance(type_, MemRefType) else type_


class _BufferRelayout(NewerOp, register=False):
    """A pack or unpack that reads one memref and writes another.

    Its `name` is `linalg.pack<memref>` or the like, and it is no `RelayoutOp`, since the rewrites
    of those assume tensors.
    """

    source = Operand(RANKED_MEMREF)
    dest = Operand(RANKED_MEMREF)
    outer_dims_perm = prop.dense_integers().implied(())
    inner_dims_pos = prop.dense_integers()
    static_inner_tiles = prop.dense_integers()

    effects = ("read", "write")
    extends_plain = False

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.name += "<memref>"

    @classmethod
    def novelty(cls, op: Operation | OperationState) -> str | None:
        return " on memrefs" if any(isinstance(t, MemRefType) for t in op.operand_types) else None

    def verify_signature(self) -> None:
        """Check the shapes as those of the same op on tensors."""
        assert self.plain is not None
        operands = Block(map(_as_tensor, self.operand_types)).arguments
        twin = self.plain(operands, [operands[1].type], dict(self.attributes))
        verify_signature(twin)
        twin.verify_structure()


_TILING = (
    "{outer_dims_perm? outer_dims_perm = {outer_dims_perm}} inner_dims_pos = {inner_dims_pos}"
    " inner_tiles = {mixed(inner_tiles, static_inner_tiles)} into {dest}{attrs}"
    " : {type(source)} -> {type(dest)}"
)


class BufferPack(_BufferRelayout, register=False):
    padding_value = OptionalOperand()
    inner_tiles = Operands(INDEX)
    format = (
        " {source}{padding_value? padding_value({padding_value} : {type(padding_value)})}" + _TILING
    )


class BufferUnPack(_BufferRelayout, register=False):
    inner_tiles = Operands(INDEX)
    format = " {source}" + _TILING

    @classmethod
    def decode(cls, attributes: Attributes) -> None:
        # LLVM 24's parser leaves this on every unpack, which has no use for it.
        attributes.pop(SEGMENT_SIZES, None)
