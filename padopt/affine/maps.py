"""Affine maps and integer sets."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from padopt.affine.expr import AffineExpr, constant, dim
from padopt.affine.flatten import simplify


def _inputs_text(num_dims: int, num_symbols: int) -> str:
    dims = ", ".join(f"d{n}" for n in range(num_dims))
    symbols = ", ".join(f"s{n}" for n in range(num_symbols))
    return f"({dims})[{symbols}]" if symbols else f"({dims})"


class AffineMap(NamedTuple):
    num_dims: int
    num_symbols: int
    results: tuple[AffineExpr, ...]

    @staticmethod
    def identity(rank: int) -> "AffineMap":
        return AffineMap.projection(rank, range(rank))

    @staticmethod
    def permutation(positions: Sequence[int]) -> "AffineMap":
        return AffineMap.projection(len(positions), positions)

    @staticmethod
    def projection(num_dims: int, positions: Iterable[int]) -> "AffineMap":
        """The map whose results are the dims at `positions`."""
        return AffineMap(num_dims, 0, tuple(map(dim, positions)))

    @staticmethod
    def minor_identity(num_dims: int, num_results: int) -> "AffineMap":
        """The map onto the last dims."""
        return AffineMap.projection(num_dims, range(num_dims - num_results, num_dims))

    @staticmethod
    def of_constants(values: Iterable[int]) -> "AffineMap":
        return AffineMap(0, 0, tuple(map(constant, values)))

    def __str__(self) -> str:
        results = ", ".join(map(str, self.results))
        return f"{_inputs_text(self.num_dims, self.num_symbols)} -> ({results})"

    @property
    def num_inputs(self) -> int:
        return self.num_dims + self.num_symbols

    @property
    def is_identity(self) -> bool:
        """Whether the results are the dims in order, whatever symbols the map declares."""
        return len(self.results) == self.num_dims and self.is_minor_identity

    @property
    def is_minor_identity(self) -> bool:
        first = self.num_dims - len(self.results)
        return all(
            result.kind == "dim" and result.value == position
            for position, result in enumerate(self.results, first)
        )

    @property
    def is_permutation(self) -> bool:
        return len(self.results) == self.num_dims and self.is_projected_permutation

    @property
    def is_projected_permutation(self) -> bool:
        """Whether the map has no symbols, and its results are distinct dims."""
        dims = {result for result in self.results if result.kind == "dim"}
        return self.num_symbols == 0 and len(dims) == len(self.results)

    @property
    def is_well_formed(self) -> bool:
        return all(result.is_well_formed for result in self.results)

    def dim_positions(self) -> list[int | None]:
        """The position of each result that is a bare dim, and None for any other result."""
        return [result.value if result.kind == "dim" else None for result in self.results]

    def used_dims(self) -> list[int]:
        return sorted({n for result in self.results for n in result.used_dims()})

    def used_symbols(self) -> list[int]:
        return sorted({n for result in self.results for n in result.used_symbols()})

    def with_results(self, results: Iterable[AffineExpr]) -> "AffineMap":
        return AffineMap(self.num_dims, self.num_symbols, tuple(results))

    def replace(
        self,
        dims: Sequence[AffineExpr],
        symbols: Sequence[AffineExpr],
        num_dims: int,
        num_symbols: int,
    ) -> "AffineMap":
        """Substitute in each result. The counts are those of the new map."""
        results = tuple([result.replace(dims, symbols) for result in self.results])
        return AffineMap(num_dims, num_symbols, results)

    def simplified(self) -> "AffineMap":
        return self.with_results(
            simplify(result, self.num_dims, self.num_symbols) for result in self.results
        )

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> tuple[int, ...]:
        return tuple(result.evaluate(dims, symbols) for result in self.results)


class IntegerSet(NamedTuple):
    """The points where each constraint is == 0 (if its flag in `equalities` is set) or >= 0."""

    num_dims: int
    num_symbols: int
    constraints: tuple[AffineExpr, ...]
    equalities: tuple[bool, ...]

    def __str__(self) -> str:
        constraints = ", ".join(
            f"{expr} {'==' if is_equality else '>='} 0"
            for expr, is_equality in zip(self.constraints, self.equalities, strict=True)
        )
        return f"{_inputs_text(self.num_dims, self.num_symbols)} : ({constraints})"

    @property
    def num_inputs(self) -> int:
        return self.num_dims + self.num_symbols

    def contains(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> bool:
        values = (expr.evaluate(dims, symbols) for expr in self.constraints)
        return all(
            value == 0 if is_equality else value >= 0
            for value, is_equality in zip(values, self.equalities, strict=True)
        )
