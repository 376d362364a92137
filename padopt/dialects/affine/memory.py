"""Accesses to a memref through an affine map."""

from collections.abc import Sequence
from typing import ClassVar

from padopt.affine import AffineMap
from padopt.dialects.affine.maps import verify_input_count
from padopt.dialects.affine.scopes import verify_dims_and_symbols
from padopt.dialects.common.memory import check_index_count
from padopt.dialects.common.prefetching import PrefetchHints
from padopt.ir import INDEX, Invalid, Operand, Operands, Operation, Result, Value, element_of
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_MEMREF, VECTOR
from padopt.syntax import Draft, Printer, Reader


def verify_subscripts(memref: Value, map_: AffineMap, indices: Sequence[Value]) -> None:
    check_index_count(memref, map_.results)
    verify_input_count(map_, indices)


class _Access(Operation):
    memref = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    map = prop.affine_map()
    elided: ClassVar[tuple[str, ...]] = ("map",)

    @classmethod
    def read_subscripts(cls, reader: Reader, draft: Draft) -> None:
        map_, draft.uses["indices"] = reader.subscripts()
        draft.set(map=map_)

    def write_subscripts(self, printer: Printer) -> str:
        return f"[{printer.subscripts(self.map, self.indices)}]"

    def verify_signature(self) -> None:
        verify_subscripts(self.memref, self.map, self.indices)

    def verify_structure(self) -> None:
        verify_dims_and_symbols(self, self.indices, self.map.num_dims)

    def _verify_vector(self, vector: Value) -> None:
        type_ = vector.shaped_type
        if not type_.rank or type_.element is not element_of(self.memref.type):
            raise Invalid(f"cannot access {self.memref.type} as {type_}")


class LoadOp(_Access):
    name = "affine.load"
    result = Result(like="memref", via=element_of)
    format = " {memref}{@subscripts}{attrs} : {type(memref)}"

    effects = ("read",)


class VectorLoadOp(_Access):
    name = "affine.vector_load"
    result = Result(VECTOR)
    format = " {memref}{@subscripts}{attrs} : {type(memref)}, {type(result)}"

    effects = ("read",)

    def verify_signature(self) -> None:
        super().verify_signature()
        self._verify_vector(self.result)


class _StoredValue:
    """Declares the stored value. As the last base class, it makes that the first operand."""

    value = Operand(like="memref", via=element_of)


class StoreOp(_Access, _StoredValue):
    name = "affine.store"
    format = " {value}, {memref}{@subscripts}{attrs} : {type(memref)}"

    effects = ("write",)


class VectorStoreOp(_Access, _StoredValue):
    name = "affine.vector_store"
    value = Operand(VECTOR)
    format = " {value}, {memref}{@subscripts}{attrs} : {type(memref)}, {type(value)}"

    effects = ("write",)

    def verify_signature(self) -> None:
        super().verify_signature()
        self._verify_vector(self.value)


class PrefetchOp(PrefetchHints, _Access):
    name = "affine.prefetch"
    format = " {memref}{@subscripts}, {@hints}{attrs} : {type(memref)}"
    elided = ("map", *PrefetchHints.elided)

    def verify_structure(self) -> None:
        verify_dims_and_symbols(self, self.indices, len(self.indices))
