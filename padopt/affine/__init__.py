"""Affine expressions, maps and sets: canonical form, composition, simplification."""

from padopt.affine.expr import AffineExpr, LinearForm, binary, constant, dim, symbol
from padopt.affine.flatten import simplify
from padopt.affine.maps import AffineMap, IntegerSet

__all__ = [
    "AffineExpr",
    "AffineMap",
    "IntegerSet",
    "LinearForm",
    "binary",
    "constant",
    "dim",
    "simplify",
    "symbol",
]
