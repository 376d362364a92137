"""What `memref.prefetch` and `affine.prefetch` share."""

from typing import ClassVar

from padopt.ir import I32, Invalid, Operation
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader


class PrefetchHints(Operation):
    is_write = prop.boolean().stored_as("isWrite")
    locality_hint = prop.integer(I32).stored_as("localityHint")
    is_data_cache = prop.boolean().stored_as("isDataCache")
    elided: ClassVar[tuple[str, ...]] = ("isWrite", "localityHint", "isDataCache")

    @classmethod
    def read_hints(cls, reader: Reader, draft: Draft) -> None:
        draft.set(is_write=reader.keyword(("read", "write")) == "write")
        reader.expect(",", "locality")
        locality = reader.angles().strip()
        if locality not in ("0", "1", "2", "3"):
            raise reader.error("expected a locality from 0 to 3", reader.position - 1)
        reader.expect(",")
        is_data = reader.keyword(("data", "instr")) == "data"
        draft.set(locality_hint=int(locality), is_data_cache=is_data)

    def write_hints(self, printer: Printer) -> str:
        access = "write" if self.is_write else "read"
        cache = "data" if self.is_data_cache else "instr"
        return f"{access}, locality<{self.locality_hint}>, {cache}"

    def verify_signature(self) -> None:
        super().verify_signature()
        if not 0 <= self.locality_hint <= 3:
            raise Invalid(f"needs a locality from 0 to 3, not {self.locality_hint}")
