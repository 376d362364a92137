"""Conversions between a linear index and one index for each dim."""

from collections.abc import Sequence

from padopt.dialects.affine.maps import fold_formula, positive_conditions
from padopt.ir import (
    DYNAMIC,
    FALSE,
    INDEX,
    PURE,
    TRUE,
    UNIT,
    Fact,
    Folded,
    Formula,
    Invalid,
    Operand,
    Operands,
    Operation,
    Result,
    Results,
    Size,
    Value,
    join_sizes,
)
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader

_MOST_DIMS_IN_A_FORMULA = 32


class _WithBasis(Operation):
    """An op with a basis, which gives the size of each dim but may leave out the first."""

    dynamic_basis = Operands(INDEX)
    static_basis = prop.dense_integers()
    elided = ("static_basis", "disjoint")

    effects = PURE

    @property
    def mixed_basis(self) -> list[Size]:
        return join_sizes(self.static_basis, self.dynamic_basis)

    @property
    def rank(self) -> int:
        raise NotImplementedError

    @property
    def inner_basis(self) -> list[Size]:
        """The sizes of all dims but the first."""
        return self.mixed_basis[len(self.static_basis) == self.rank :]

    @classmethod
    def read_basis(cls, reader: Reader, draft: Draft) -> None:
        static, draft.uses["dynamic_basis"] = reader.mixed("()")
        draft.set(static_basis=static)

    def write_basis(self, printer: Printer) -> str:
        return f"({printer.sizes(self.mixed_basis)})"

    def verify_signature(self) -> None:
        if self.rank - len(self.static_basis) not in (0, 1):
            raise Invalid("needs a basis element for each index, or for each but the first")
        if self.static_basis.count(DYNAMIC) != len(self.dynamic_basis):
            raise Invalid("needs one operand for each dynamic element of its basis")

    def _formulas(self) -> list[Formula]:
        raise NotImplementedError

    def fold(self) -> Folded:
        if not 0 < self.rank <= _MOST_DIMS_IN_A_FORMULA:
            return None
        folded = [each for each in map(fold_formula, self._formulas()) if each is not None]
        return folded if len(folded) == len(self.results) else None

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if not 0 < self.rank <= _MOST_DIMS_IN_A_FORMULA:
            return ()
        return [Fact("equal", [self._formulas()[value.index]])]


class _LinearIndex:
    """Declares the linear index. As the last base class, it makes that the first operand."""

    linear_index = Operand(INDEX)


class DelinearizeIndexOp(_WithBasis, _LinearIndex):
    name = "affine.delinearize_index"
    multi_index = Results(INDEX)
    format = " {linear_index} into {@basis}{attrs} : {type(multi_index)}"

    @property
    def rank(self) -> int:
        return len(self.results)

    def verify_signature(self) -> None:
        super().verify_signature()
        if any(DYNAMIC < size < 1 for size in self.static_basis):
            raise Invalid("needs a positive basis")

    def preconditions(self) -> Sequence[Formula]:
        return positive_conditions([Formula.of(size) for size in self.inner_basis])

    def _formulas(self) -> list[Formula]:
        rest, indices = Formula.of(self.linear_index), []
        for size in reversed(self.inner_basis):
            indices.append(rest % size)
            rest //= size
        return [rest, *reversed(indices)]


class _MultiIndex:
    multi_index = Operands(INDEX)


class LinearizeIndexOp(_WithBasis, _MultiIndex):
    name = "affine.linearize_index"
    disjoint: prop.Property[bool] = prop.Property(
        "a unit attribute or a boolean",
        lambda a: a in (UNIT, TRUE, FALSE),
        lambda a: a is not FALSE,
        lambda is_set: UNIT if is_set else FALSE,
        "flag",
    ).default(False)
    result = Result(INDEX)
    format = "{disjoint? disjoint} [{multi_index}] by {@basis}{attrs} : {type(result)}"

    is_total = True

    @property
    def rank(self) -> int:
        return len(self.multi_index)

    def _formulas(self) -> list[Formula]:
        total = Formula.of(self.multi_index[0])
        for index, size in zip(self.multi_index[1:], self.inner_basis, strict=True):
            total = total * size + index
        return [total]

    def fold(self) -> Folded:
        source = self.multi_index[0].op if self.rank else None
        if (
            isinstance(source, DelinearizeIndexOp)
            and source.results == list(self.multi_index)
            and source.inner_basis == self.inner_basis
        ):
            return [source.linear_index]
        return super().fold()
