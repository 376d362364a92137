"""Index arithmetic in symbolic form: the language of shape rules and bounds rules."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from padopt.affine import AffineExpr, AffineMap, constant, symbol
from padopt.ir.types import DYNAMIC, ShapedType
from padopt.ir.values import Value, integer_of
from padopt.memo import memoized

Size = int | Value
"""An offset, size, stride or pad amount: a number, or a value of type index."""


def join_sizes(static: Sequence[int], dynamic: Iterable[Value]) -> list[Size]:
    """Fill each DYNAMIC of `static` with the next value."""
    values = iter(dynamic)
    return [next(values) if size == DYNAMIC else size for size in static]


def split_sizes(sizes: Sequence[Size]) -> tuple[tuple[int, ...], list[Value]]:
    """The inverse of `join_sizes`."""
    static = tuple(size if isinstance(size, int) else DYNAMIC for size in sizes)
    return static, [size for size in sizes if not isinstance(size, int)]


def static_if_constant(size: Size) -> Size:
    known = integer_of(size)
    return size if known is None else known


class Extent(NamedTuple):
    """The run-time size of one dim of a tensor or memref."""

    value: Value
    dim: int


Atom = Value | Extent


class Formula:
    """An affine expression in which symbol n stands for `atoms[n]`."""

    __slots__ = ("atoms", "expr")

    def __init__(self, expr: AffineExpr, atoms: tuple[Atom, ...] = ()) -> None:
        self.expr = expr
        self.atoms = atoms

    @staticmethod
    def of(term: "Quantity") -> "Formula":
        """The formula for a quantity, in which constants and static extents are numbers."""
        if isinstance(term, Formula):
            return term
        if isinstance(term, Extent):
            type_ = term.value.type
            size = type_.shape[term.dim] if isinstance(type_, ShapedType) else DYNAMIC
            return Formula(symbol(0), (term,)) if size == DYNAMIC else Formula(constant(size))
        if isinstance(term, int):
            return Formula(constant(term))
        known = integer_of(term)
        return Formula(symbol(0), (term,)) if known is None else Formula(constant(known))

    @staticmethod
    def extent(value: Value, dim: int) -> "Formula":
        return Formula.of(Extent(value, dim))

    @staticmethod
    def of_map(map_: AffineMap, operands: "Sequence[Quantity]") -> "list[Formula]":
        """The map's results, applied to operands for its dims and then its symbols."""
        atoms: list[Atom] = []
        inputs = tuple([Formula.of(operand).over(atoms) for operand in operands])
        shared = tuple(atoms)
        return [Formula(result, shared) for result in _applied(map_, inputs)]

    @property
    def constant(self) -> int | None:
        return self.expr.value if self.expr.kind == "constant" else None

    def over(self, atoms: list[Atom]) -> AffineExpr:
        """The expression with symbols that index `atoms`, which grows as needed."""
        if not self.atoms:
            return self.expr
        symbols = []
        for atom in self.atoms:
            if atom not in atoms:
                atoms.append(atom)
            symbols.append(symbol(atoms.index(atom)))
        if self.expr.kind == "symbol":
            return symbols[self.expr.value]
        return self.expr.replace((), symbols)

    def substituted(self, replacements: "Sequence[Quantity]") -> "Formula":
        """The formula with a quantity in place of each of its atoms."""
        atoms: list[Atom] = []
        parts = [Formula.of(each).over(atoms) for each in replacements]
        return Formula(self.expr.replace((), parts), tuple(atoms)) if parts else self

    def _beside(self, other: "Quantity") -> tuple[AffineExpr, tuple[Atom, ...]]:
        atoms = list(self.atoms)
        return Formula.of(other).over(atoms), tuple(atoms)

    def __add__(self, other: "Quantity") -> "Formula":
        right, atoms = self._beside(other)
        return Formula(self.expr + right, atoms)

    def __sub__(self, other: "Quantity") -> "Formula":
        right, atoms = self._beside(other)
        return Formula(self.expr - right, atoms)

    def __mul__(self, other: "Quantity") -> "Formula":
        right, atoms = self._beside(other)
        return Formula(self.expr * right, atoms)

    def __floordiv__(self, other: "Quantity") -> "Formula":
        right, atoms = self._beside(other)
        return Formula(self.expr // right, atoms)

    def __mod__(self, other: "Quantity") -> "Formula":
        right, atoms = self._beside(other)
        return Formula(self.expr % right, atoms)

    def ceildiv(self, other: "Quantity") -> "Formula":
        right, atoms = self._beside(other)
        return Formula(self.expr.ceildiv(right), atoms)

    def __neg__(self) -> "Formula":
        return Formula(-self.expr, self.atoms)

    def __repr__(self) -> str:
        def name(position: int) -> str:
            atom = self.atoms[position]
            return f"dim({atom.value}, {atom.dim})" if isinstance(atom, Extent) else repr(atom)

        return self.expr.format(name, name)


@memoized
def _applied(map_: AffineMap, inputs: tuple[AffineExpr, ...]) -> list[AffineExpr]:
    dims, symbols = inputs[: map_.num_dims], inputs[map_.num_dims :]
    return [result.replace(dims, symbols) for result in map_.results]


Quantity = int | Value | Extent | Formula


class Fact(NamedTuple):
    """How an index value relates to some formulas.

    equal, at-least, at-most: to the one formula. min, max, one-of: of all the formulas.
    induction: the formulas are lower bound, upper bound and a positive step; the value is
    lower + n * step for some n >= 0, and is below upper.
    multiple: the value is a multiple of the one formula, which is a positive number.
    The fact holds only where every formula in `given` is >= 0.
    """

    relation: Literal[
        "equal", "at-least", "at-most", "min", "max", "one-of", "induction", "multiple"
    ]
    formulas: Sequence[Formula]
    given: Sequence[Formula] = ()
