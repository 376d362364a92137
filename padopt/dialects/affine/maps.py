"""affine.apply, affine.min and affine.max, and what every op that applies a map shares."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from padopt.affine import AffineMap, IntegerSet
from padopt.affine.operands import OperandRules
from padopt.dialects.affine.scopes import is_only_a_dim, is_valid_dim, is_valid_symbol
from padopt.ir import (
    INDEX,
    PURE,
    Fact,
    Folded,
    Formula,
    IntegerAttr,
    Invalid,
    Operands,
    Operation,
    Result,
    Size,
    Value,
    integer_of,
)
from padopt.ir import properties as prop
from padopt.memo import memoized
from padopt.syntax import Draft, Printer, Reader
from padopt.syntax.parsing.reader import Use


def read_dims_and_symbols(reader: Reader, takes: AffineMap | IntegerSet | None) -> list[Use]:
    """Read `(%i, %j)[%n]`. With `takes`, the lists must have as many dims and symbols as that."""
    start = reader.position
    dims = reader.delimited("()", reader.use)
    symbols = reader.delimited("[]", reader.use) if reader.peek() == "[" else []
    if takes is not None and (len(dims), len(symbols)) != (takes.num_dims, takes.num_symbols):
        raise reader.error(
            f"expected {takes.num_dims} dims and {takes.num_symbols} symbols,"
            f" found {len(dims)} and {len(symbols)}",
            start,
        )
    return dims + symbols


def write_dims_and_symbols(printer: Printer, operands: Sequence[Value], num_dims: int) -> str:
    dims, symbols = printer.values(operands[:num_dims]), printer.values(operands[num_dims:])
    return f"({dims})[{symbols}]" if symbols else f"({dims})"


def verify_input_count(takes: AffineMap | IntegerSet, operands: Sequence[Value]) -> None:
    if len(operands) != takes.num_inputs:
        raise Invalid(f"needs {takes.num_inputs} operands for {takes}, but has {len(operands)}")


@memoized
def _doubtful_divisors(map_: AffineMap) -> AffineMap:
    divisors = {
        part.rhs: None
        for result in map_.results
        for part in result.walk()
        if part.kind in ("floordiv", "ceildiv", "mod")
        and not (part.rhs.kind == "constant" and part.rhs.value > 0)
    }
    return map_.with_results(divisors)


def positive_conditions(quantities: Sequence[Formula]) -> Sequence[Formula]:
    """The preconditions that each quantity is at least 1."""
    return tuple(each - 1 for each in quantities if (each.constant or 0) < 1)


def division_conditions(map_: AffineMap, operands: Sequence[Value]) -> Sequence[Formula]:
    """The preconditions of a map: each of its divisors is positive."""
    divisors = _doubtful_divisors(map_)
    return positive_conditions(Formula.of_map(divisors, operands)) if divisors.results else ()


def fold_formula(formula: Formula) -> Value | IntegerAttr | None:
    """The constant or the single value that the formula is."""
    if formula.constant is not None:
        return IntegerAttr(formula.constant, INDEX)
    atom = formula.atoms[formula.expr.value] if formula.expr.kind == "symbol" else None
    return atom if isinstance(atom, Value) else None


class MapOp(Operation):
    """An op that computes one index from the results of an affine map."""

    relation: ClassVar[Literal["equal", "min", "max"]]
    map = prop.affine_map()
    inputs = Operands(INDEX)
    result = Result(INDEX)
    format = " {map}{@inputs}{attrs}"

    effects = PURE

    @classmethod
    def read_inputs(cls, reader: Reader, draft: Draft) -> None:
        # For min and max, mlir-opt checks only the number of all operands.
        map_ = cls.schema.properties["map"].decode(draft.attributes["map"])
        takes = map_ if cls.relation == "equal" else None
        draft.uses["inputs"] = read_dims_and_symbols(reader, takes)

    def write_inputs(self, printer: Printer) -> str:
        return write_dims_and_symbols(printer, self.operands, self.map.num_dims)

    @property
    def formulas(self) -> list[Formula]:
        """The map's results in terms of the operands."""
        return Formula.of_map(self.map, self.operands)

    def verify_signature(self) -> None:
        verify_input_count(self.map, self.operands)
        if not self.map.results:
            raise Invalid("needs a map with a result")

    def preconditions(self) -> Sequence[Formula]:
        return division_conditions(self.map, self.operands)

    def fold(self) -> Folded:
        first, *rest = formulas = self.formulas
        if all(formula.constant is not None for formula in formulas):
            pick = max if self.relation == "max" else min
            return [IntegerAttr(pick(formula.expr.value for formula in formulas), INDEX)]
        folded = fold_formula(first)
        return [folded] if folded and all(other.expr is first.expr for other in rest) else None

    def facts_about(self, value: Value) -> Sequence[Fact]:
        return [Fact(self.relation, self.formulas)]


class ApplyOp(MapOp):
    name = "affine.apply"
    relation = "equal"

    def verify_signature(self) -> None:
        super().verify_signature()
        if len(self.map.results) > 1:
            raise Invalid(f"needs a map with one result, not {len(self.map.results)}")

    def verify_structure(self) -> None:
        for operand in self.operands[self.map.num_dims :]:
            if is_only_a_dim(operand, self):
                raise Invalid(f"cannot use {operand} as a symbol: it varies in an affine loop")


class MinOp(MapOp):
    name = "affine.min"
    relation = "min"


class MaxOp(MapOp):
    name = "affine.max"
    relation = "max"


def _applied_map(size: Size) -> tuple[AffineMap, Sequence[Size]] | None:
    op = None if isinstance(size, int) else size.op
    return (op.map, op.operands) if isinstance(op, ApplyOp) else None


OPERAND_RULES: OperandRules[Size] = OperandRules(
    constant_of=integer_of,
    is_valid_symbol=lambda size: isinstance(size, int) or is_valid_symbol(size),
    is_valid_dim=lambda size: isinstance(size, int) or is_valid_dim(size),
    producer_of=_applied_map,
)
