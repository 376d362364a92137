"""Files as people save them: UTF-8, with or without a byte order mark, with any line ends."""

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
        if "\r" in text:
            pairs = text.count("\r\n")
            counts = {"\r\n": pairs, "\n": text.count("\n") - pairs, "\r": text.count("\r") - pairs}
            self._line_end = max(counts, key=counts.__getitem__)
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
            advice = Note("turn it into text with: mlir-opt FILE -o FILE.mlir")
            start = Location(Source(name, ""), 0)
            raise error("bytecode", "this is MLIR bytecode, not text", start, advice) from None
        before = SavedText(name, data[: fault.start].decode()).source
        message = f"the file is not UTF-8: byte 0x{data[fault.start]:02X} cannot stand here"
        place = Location(before, len(before.text))
        raise error("not-utf-8", message, place, Note("save the file as UTF-8")) from None


def read_file(path: str) -> SavedText:
    """Raises InputError."""
    try:
        with open(path, "rb") as file:
            return decode(path, file.read())
    except OSError as fault:
        raise error("cannot-read", f"cannot read {path}: {fault.strerror}", None) from None
