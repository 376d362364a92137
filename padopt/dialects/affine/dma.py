"""affine.dma_start and affine.dma_wait, whose operands are divided up by their maps."""

from collections.abc import Sequence
from typing import ClassVar

from padopt.affine import AffineMap
from padopt.dialects.affine.maps import verify_input_count
from padopt.dialects.affine.scopes import verify_dims_and_symbols
from padopt.ir import INDEX, AffineMapAttr, Invalid, MemRefType, Operands, Operation, Value
from padopt.syntax import Draft, Printer, Reader

_Access = tuple[Value, AffineMap, Sequence[Value]]


class _Dma(Operation):
    map_keys: ClassVar[tuple[str, ...]]
    """One attribute for each memref. MLIR does not hold them as properties."""
    size_counts: ClassVar[tuple[int, ...]]
    """How many operands may follow the memrefs and their indices."""

    inputs = Operands()
    format = " {@inputs}"

    def _divide(self) -> tuple[list[_Access], Sequence[Value]]:
        accesses: list[_Access] = []
        rest = self.operands
        for key in self.map_keys:
            map_ = self.attributes.get(key)
            if not isinstance(map_, AffineMapAttr):
                raise Invalid(f"requires the affine map '{key}'")
            if not rest or not isinstance(rest[0].type, MemRefType):
                raise Invalid(f"needs a ranked memref for '{key}'")
            end = 1 + map_.value.num_inputs
            accesses.append((rest[0], map_.value, rest[1:end]))
            rest = rest[end:]
        return accesses, rest

    @classmethod
    def read_inputs(cls, reader: Reader, draft: Draft) -> None:
        groups = []
        for key in cls.map_keys:
            memref = reader.use()
            map_, indices = reader.subscripts()
            reader.expect(",")
            draft.attributes[key] = AffineMapAttr(map_)
            groups.append([memref, *indices])
        sizes = reader.separated(reader.use)
        reader.expect(":")
        types = reader.separated(reader.type)
        if len(types) != len(groups):
            raise reader.error(f"expected {len(groups)} memref types", reader.position - 1)
        draft.uses["inputs"], draft.types["inputs"] = [], []
        for group, type_ in (*zip(groups, types, strict=True), (sizes, INDEX)):
            draft.uses["inputs"] += group
            draft.types["inputs"] += [type_, *[INDEX] * (len(group) - 1)]

    def write_inputs(self, printer: Printer) -> str:
        accesses, sizes = self._divide()
        text = "".join(
            f"{printer.value(memref)}[{printer.subscripts(map_, indices)}], "
            for memref, map_, indices in accesses
        )
        return f"{text}{printer.values(sizes)} : {printer.types(a[0].type for a in accesses)}"

    def verify_signature(self) -> None:
        accesses, sizes = self._divide()
        for _, map_, indices in accesses:
            verify_input_count(map_, indices)
        if len(sizes) not in self.size_counts:
            wanted = " or ".join(map(str, self.size_counts))
            raise Invalid(f"needs {wanted} operands after its memrefs, but has {len(sizes)}")

    def verify_structure(self) -> None:
        for _, _, indices in self._divide()[0]:
            verify_dims_and_symbols(self, indices, len(indices))


class DmaStartOp(_Dma):
    name = "affine.dma_start"
    map_keys = ("src_map", "dst_map", "tag_map")
    size_counts = (1, 3)


class DmaWaitOp(_Dma):
    name = "affine.dma_wait"
    map_keys = ("tag_map",)
    size_counts = (1,)
