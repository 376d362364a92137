"""Numbers and strings as the source spells them."""

import re
from typing import NamedTuple

from padopt.ir.interning import Type
from padopt.ir.types import FloatType, IndexType, IntegerType
from padopt.syntax.limits import MAX_NUMBER_LENGTH, TOO_LONG

_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


class BadTerm(Exception):
    """A fault at an offset within the spelling of one type or attribute."""

    def __init__(self, message: str, offset: int = 0, code: str = "syntax") -> None:
        super().__init__(message)
        self.offset = offset
        self.code = code


def unquote(literal: str, offset: int = 0) -> str:
    """The value of a string literal; a bare name is its own value."""
    if literal[0] != '"':
        return literal
    if "\\" not in literal:
        return literal[1:-1]

    def unescape(found: re.Match[bytes]) -> bytes:
        if len(found[1]) == 2:
            return bytes([int(found[1], 16)])
        if found[1] not in _ESCAPED:
            raise BadTerm("unknown escape in string literal", offset)
        return _ESCAPED[found[1]]

    return _ESCAPE.sub(unescape, literal[1:-1].encode()).decode(errors="surrogateescape")


def whole_number(digits: str, offset: int = 0) -> int:
    if len(digits) > MAX_NUMBER_LENGTH:
        raise BadTerm(TOO_LONG, offset, "limit")
    return int(digits, 16) if digits.startswith("0x") else int(digits)


def size(digits: str, offset: int) -> int:
    """A number that must fit in 63 bits."""
    value = whole_number(digits, offset)
    if value >> 63:
        raise BadTerm("this number does not fit in 64 bits", offset)
    return value


class Number(NamedTuple):
    """A literal, whose value depends on the type that it is given."""

    negative: bool
    digits: str
    offset: int

    @property
    def is_float(self) -> bool:
        return "." in self.digits

    def bits(self, type_: Type) -> int:
        if isinstance(type_, FloatType):
            return self._float_bits(type_)
        if not isinstance(type_, IntegerType | IndexType) or self.is_float:
            kind = "a floating-point" if self.is_float else "an integer"
            raise BadTerm(f"{kind} literal is not valid for the type {type_}", self.offset)
        # Hex is read in linear time, so only the type limits its length.
        is_hex = self.digits.startswith("0x")
        magnitude = int(self.digits, 16) if is_hex else whole_number(self.digits, self.offset)
        sign = type_.sign if isinstance(type_, IntegerType) else "s"
        if self.negative:
            fits = sign != "u" and 0 < magnitude <= 1 << type_.width >> 1
        else:
            fits = magnitude.bit_length() <= type_.width - (sign == "s")
        if not fits:
            raise BadTerm(f"integer constant out of range for {type_}", self.offset)
        return -magnitude % (1 << type_.width) if self.negative else magnitude

    def _float_bits(self, type_: FloatType) -> int:
        if len(self.digits) > MAX_NUMBER_LENGTH:
            raise BadTerm(TOO_LONG, self.offset, "limit")
        if self.is_float:
            return type_.format.encode(-float(self.digits) if self.negative else float(self.digits))
        if not self.digits.startswith("0x"):
            message = f"an {type_} literal needs a decimal point, as in 1.0"
            raise BadTerm(message, self.offset, "whole-number-as-float")
        bits = int(self.digits, 16)
        if self.negative or bits >> type_.width:
            raise BadTerm(f"this is not the hexadecimal form of an {type_}", self.offset)
        return bits
