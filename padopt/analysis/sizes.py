"""Traces each dynamic size back to the arguments and index values that it comes from."""

from collections.abc import Callable

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analysis
from padopt.dialects.common.dims import DimLike
from padopt.ir import Extent, Formula, Quantity
from padopt.ir.sizes import Atom


def shape_rule(atom: Atom) -> Formula | None:
    """One step back: a size in terms of its producer's operands, or the size that a `dim` reads."""
    if isinstance(atom, Extent):
        return atom.value.owner.size_of(atom.value, atom.dim)
    if isinstance(atom.op, DimLike) and (dim := atom.op.constant_index) is not None:
        return Formula.extent(atom.op.source, dim)
    return None


class Sizes(Analysis):
    """Follows the ops' shape rules to the end of a chain of any length, once for each size.

    A traced size mentions only tensors that have no shape rule, so it keeps its meaning when the
    ops on the way are replaced.
    """

    def __init__(
        self, rule: Callable[[Atom], Formula | None] = shape_rule, max_nodes: int = 32
    ) -> None:
        """Another `rule` can end the trace earlier; the cached analysis has the default one.

        A formula of more than `max_nodes` is dropped, so a chain of concats takes linear time.
        """
        self._rule, self._max_nodes = rule, max_nodes
        self._traced: dict[Atom, Formula] = {}

    def of(self, quantity: Quantity) -> Formula:
        """The quantity in terms of sizes that no rule explains further."""
        formula = Formula.of(quantity)
        pending: list[tuple[Atom, Formula | None]] = [(atom, None) for atom in formula.atoms]
        while pending:
            atom, rule = pending.pop()
            if rule is not None:
                traced = self._substituted(rule)
                fits = traced.expr.size <= self._max_nodes
                self._traced[atom] = traced if fits else self._stand_in(atom, traced)
            elif atom not in self._traced:
                # Until its rule is traced an atom stands for itself, which also ends a cycle.
                self._traced[atom] = Formula.of(atom)
                if (rule := self._rule(atom)) is not None:
                    pending += [(atom, rule), *((each, None) for each in rule.atoms)]
        return self._substituted(formula)

    def _stand_in(self, atom: Atom, too_large: Formula) -> Formula:
        """What later formulas use in place of one that has too many nodes."""
        return Formula.of(atom)

    def _substituted(self, formula: Formula) -> Formula:
        return formula.substituted([self._traced[atom] for atom in formula.atoms])

    def are_equal(self, first: Quantity, second: Quantity, bounds: Bounds | None = None) -> bool:
        """Whether two sizes trace to the same formula, or `bounds` proves them equal."""
        left, right = self.of(first), self.of(second)
        if (left.expr, left.atoms) == (right.expr, right.atoms):
            return True
        return bounds is not None and bounds.proves(left, "==", right)

    def is_multiple(self, size: Quantity, factor: int, bounds: Bounds) -> bool:
        """Whether the size is proven to be a multiple of the factor."""
        traced = self.of(size)
        if traced.constant is not None:
            return traced.constant % factor == 0
        return factor == 1 or bounds.is_multiple(traced, factor)
