"""Gives hexadecimal one-bit elements in printed text the layout of the chosen version of LLVM.

    dense<"0x05"> : tensor<4xi1>   =>   dense<[true, false, true, false]> : tensor<4xi1>

LLVM 22 gives each element a bit, and LLVM 24 a byte. Data in the wrong layout is printed anew.
It works on the text, so that it reaches unknown ops, other dialects' attributes and all that
`--keep-names` keeps. The length of the data tells its layout, except for one byte and up to eight
elements. That is read as LLVM 22 reads it, and the parser refuses it in a file from LLVM 24.
"""

import re

from padopt.ir import I1, DenseElementsAttr, TensorType
from padopt.ir.elements import unpack_bits
from padopt.syntax.parsing.hex_bits import hex_bit_literals


def lay_out_bits(pieces: list[str], *, packs_bits: bool) -> list[str]:
    """The text with a bit, or else a byte, for each such element."""
    if not any("i1" in piece and re.search(r"i1\b", piece) for piece in pieces):
        return pieces
    text, done, pieces = "".join(pieces), 0, []
    for start, digits, shape in hex_bit_literals(text):
        if literal := _respelt(bytes.fromhex(digits), TensorType(shape, I1), packs_bits):
            pieces += (text[done:start], literal)
            done = start + len(digits) + len('"0x"')
    return [*pieces, text[done:]]


def _respelt(data: bytes, type_: TensorType, packs_bits: bool) -> str | None:
    """The literal for the elements, unless the version reads the data rightly, or none does."""
    count = type_.element_count
    is_packed = len(data) == (count + 7) // 8
    if data in (b"\x00", b"\xff") or is_packed == packs_bits:
        return None
    if is_packed:
        data = unpack_bits(data, count)
    elif len(data) not in (1, count):
        return None
    elements = DenseElementsAttr.of_bits(type_, [byte != 0 for byte in data])
    return elements.literal(packs_bits=packs_bits)
