"""Files as people save them: UTF-8, with or without a byte order mark, with any line ends."""

import re

from padopt.diagnostics.location import Location, Source
from padopt.diagnostics.message import Note, error

_BYTE_ORDER_MARK = "\ufeff"
_BYTECODE_MAGIC = b"ML\xefR"


class SavedText:
    """`original` is the text as saved; `source` has no byte order mark, and only LF line ends."""

    def __init__(self, name: str, original: str) -> None:
        self.original = original
        text = original.removeprefix(_BYTE_ORDER_MARK)
        self._line_end = "\n"
        self.has_mixed_line_ends = False
        if "\r" in text:
            pairs = text.count("\r\n")
            counts = {"\r\n": pairs, "\n": text.count("\n") - pairs, "\r": text.count("\r") - pairs}
            self._line_end = max(counts, key=counts.__getitem__)
            self.has_mixed_line_ends = sum(map(bool, counts.values())) > 1
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.source = Source(name, text)

    def saved_alike(self, text: str) -> str:
        """New text with this file's byte order mark and its most common line end."""
        mark = _BYTE_ORDER_MARK if self.original.startswith(_BYTE_ORDER_MARK) else ""
        return mark + text.replace("\n", self._line_end)


def decode(name: str, data: bytes) -> SavedText:
    try:
        return SavedText(name, data.decode())
    except UnicodeDecodeError as fault:
        if data.startswith(_BYTECODE_MAGIC):
            advice = Note(_bytecode_advice(data))
            start = Location(Source(name, ""), 0)
            raise error("bytecode", "this is MLIR bytecode, not text", start, advice) from None
        before = SavedText(name, data[: fault.start].decode()).source
        message = f"the file is not UTF-8: byte 0x{data[fault.start]:02X} cannot stand here"
        place = Location(before, len(before.text))
        raise error("not-utf-8", message, place, Note("save the file as UTF-8")) from None


def _bytecode_advice(data: bytes) -> str:
    """How to turn bytecode into text. Only the tool that wrote it is sure to read it.

    After the magic number and the version, the header has the producer's name, which ends in NUL.
    """
    found = re.match(rb"(?s).{5}([ -~]{1,80})\0", data)
    producer = found[1].decode() if found else ""
    written = f"it was written by '{producer}'; " if producer else ""
    if producer.startswith("StableHLO"):
        return f"{written}turn it into text with: stablehlo-translate --deserialize FILE"
    advice = f"{written}turn it into text with the tool that wrote it"
    if release := re.fullmatch(r"MLIR([0-9]+)[0-9.]*", producer):
        return f"{advice}, such as: mlir-opt-{release[1]} FILE -o FILE.mlir"
    # IREE and torch-mlir are built on LLVM's main branch, and give only its version.
    return f"{advice}, such as iree-opt, torch-mlir-opt or mlir-opt: TOOL FILE -o FILE.mlir"


def read_file(path: str) -> SavedText:
    """Raises InputError."""
    try:
        with open(path, "rb") as file:
            return decode(path, file.read())
    except OSError as fault:
        raise error("cannot-read", f"cannot read {path}: {fault.strerror}", None) from None
