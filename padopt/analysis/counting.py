"""How often an op runs: a number where the loops' ranges are known, and else a formula."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import prod
from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.analysis.bounds import FactCache
from padopt.analysis.shapes.arguments import ArgumentSizes, grouped
from padopt.ir import Extent, Formula, Operation, Quantity, Value
from padopt.ir.sizes import Atom

MAX_POINTS = 20_000
"""The most iterations to enumerate, where a range or a size depends on an outer loop."""
_MAX_DEPTH = 40
_MAX_SPELLED_DEPTH = 4

Count = int | str


class Range(NamedTuple):
    variable: Value
    lower: Formula
    upper: Formula
    step: Formula


class _UnknownError(Exception):
    """The number depends on the program's inputs, or takes too long to find."""


def product(factors: Sequence[Count]) -> Count:
    number = prod(factor for factor in factors if isinstance(factor, int))
    texts = [factor for factor in factors if isinstance(factor, str)]
    if not texts or number == 0:
        return number
    if len(texts) == 1 and number == 1:
        return texts[0]
    return " * ".join([str(number)] * (number != 1) + [grouped(text) for text in texts])


def _condition(inside: Operation, branch: Operation, sizes: ArgumentSizes | None) -> str:
    """The factor, such as `[%c]`, that stands for whether the region around `inside` runs."""
    region = next(n for n, each in enumerate(branch.regions) if inside.parent in each.blocks)
    if branch.name == "scf.if" and sizes and (test := sizes.condition(branch.operands[0], branch)):
        return f"[not ({test})]" if region else f"[{test}]"
    if branch.name == "scf.if" and branch.operands[0].name:
        return f"[{'not ' * region}{branch.operands[0]}]"
    return f"[region {region} of the {branch.name} on line {branch.location.line}]"


class Sum:
    """A sum of products of sizes, in which like terms are gathered."""

    def __init__(self, terms: Mapping[tuple[str, ...], int] = {}) -> None:
        self._terms = {factors: number for factors, number in terms.items() if number}

    @classmethod
    def of(cls, factors: Sequence[Count]) -> "Sum":
        texts = tuple(sorted(factor for factor in factors if isinstance(factor, str)))
        return cls({texts: prod(factor for factor in factors if isinstance(factor, int))})

    def __add__(self, other: "Sum") -> "Sum":
        added = {key: self._terms.get(key, 0) + number for key, number in other._terms.items()}
        return Sum(self._terms | added)

    def __sub__(self, other: "Sum") -> "Sum":
        return self + Sum({factors: -number for factors, number in other._terms.items()})

    @property
    def count(self) -> Count:
        """The sum as a number, or else as a formula with its constant last."""
        if not any(self._terms):
            return self._terms.get((), 0)
        terms = sorted(self._terms.items(), key=lambda term: (term[1] < 0, not term[0]))
        signed = (
            f"{'-' if n < 0 else '+'} {product([abs(n), *map(grouped, f)])}" for f, n in terms
        )
        return " ".join(signed).removeprefix("+ ")


class Counter:
    """Counts the runs of one op in one call of its function. The IR must not change meanwhile."""

    def __init__(self, op: Operation, sizes: ArgumentSizes | None = None) -> None:
        """With `sizes`, formulas name the dims of the arguments wherever they can."""
        self._op, self._sizes = op, sizes
        self._facts = FactCache()
        self._variables: dict[Atom, frozenset[Value]] = {}
        self._points_left = 0
        self._ranges: list[Range] = []
        self._opaque: list[Count] = []
        self._conditions: list[str] = []
        """For each branch around the op, a factor that is 1 if it is taken and else 0."""
        for child, parent in pairwise([op, *op.ancestors()]):
            if parent.is_isolated or parent.is_function:
                break
            ranges = self._ranges_of(parent)
            self._ranges[:0] = ranges
            if parent.name in ("scf.if", "affine.if", "scf.index_switch"):
                self._conditions.append(_condition(child, parent, sizes))
            elif not ranges:
                self._opaque.append(f"runs({parent.name})")

    def _ranges_of(self, op: Operation) -> list[Range]:
        if op.name == "scf.for":
            # The bounds rule covers only loops over index values.
            return [Range(op.regions[0].block.arguments[0], *map(Formula.of, op.operands[:3]))]
        return [
            Range(argument, *fact.formulas)
            for region in op.regions
            for block in region.blocks
            for argument in block.arguments
            for fact in self._facts[argument]
            if fact.relation == "induction"
        ]

    def runs(self) -> Count:
        groups = self._independent_groups([])
        count = product([*self._opaque, *(self._trips(ranges) for ranges, _ in groups)])
        return f"at most {count}" if self._conditions and count else count

    def total(self, factors: Sequence[Formula]) -> Sum:
        """A product of sizes, summed over all runs. A formula takes each size as it is spelled."""
        parts: list[Count] = [*self._opaque, *self._conditions]
        for ranges, group in self._independent_groups(list(factors)):
            try:
                parts.append(self._sum(ranges, group))
            except _UnknownError:
                parts += self.factors(group)
                parts += [self._trips(ranges)] if ranges else []
        return Sum.of(parts)

    def once(self, factors: Sequence[Formula]) -> Sum:
        """The product of the sizes in one run of the op."""
        return Sum.of([*self._conditions, *self.factors(factors)])

    def _trips(self, ranges: list[Range]) -> Count:
        try:
            return self._sum(ranges, [])
        except _UnknownError:
            *outer, last = ranges
            text = self.spell((last.upper - last.lower).ceildiv(last.step))
            names = ", ".join(self.spell(each.variable) for each in outer)
            return f"sum over {names} of {grouped(text)}" if outer else text

    def ratio(self, part: Sequence[Formula], whole: Sequence[Formula]) -> float | None:
        """The ratio of two products of sizes, each summed over all runs; None if it is unknown."""
        ratio = 1.0
        try:
            for ranges, factors in self._independent_groups([*part, *whole]):
                if factors:
                    above = self._sum(ranges, [f for f in factors if f in part])
                    below = self._sum(ranges, [f for f in factors if f in whole])
                    ratio *= above / below if below else 1
        except _UnknownError:
            return None
        return ratio

    def _independent_groups(
        self, factors: list[Formula]
    ) -> list[tuple[list[Range], list[Formula]]]:
        """Splits the ranges and the factors into groups that share no loop."""
        groups: list[tuple[frozenset[Value], list[Formula]]] = []
        entries: list[tuple[frozenset[Value], list[Formula]]] = [
            (self._variables_in(each[1:]) | {each.variable}, []) for each in self._ranges
        ]
        for variables, members in entries + [(self._variables_in([f]), [f]) for f in factors]:
            touched = [g for g in groups if g[0] & variables or not (g[0] or variables)]
            groups = [group for group in groups if group not in touched]
            members = [member for group in touched for member in group[1]] + members
            groups.append((variables.union(*(group[0] for group in touched)), members))
        return [([r for r in self._ranges if r.variable in loops], fs) for loops, fs in groups]

    def _definition(self, atom: Atom) -> tuple[str, Sequence[Formula]]:
        for relation, formulas, given in self._facts[atom]:
            if relation in ("equal", "min", "max") and not given:
                return relation, formulas
        return "", ()

    def _variables_in(self, formulas: Sequence[Formula], depth: int = 0) -> frozenset[Value]:
        atoms = [atom for formula in formulas for atom in formula.atoms if depth < _MAX_DEPTH]
        for atom in atoms:
            if atom not in self._variables:
                own = {each.variable for each in self._ranges if each.variable is atom}
                inner = self._variables_in(self._definition(atom)[1], depth + 1)
                self._variables[atom] = inner | own
        return frozenset().union(*(self._variables[atom] for atom in atoms))

    def _sum(self, ranges: list[Range], factors: list[Formula]) -> int:
        self._points_left = MAX_POINTS
        return self._sum_at({}, ranges, factors)

    def _sum_at(self, point: dict[Atom, int], ranges: list[Range], factors: list[Formula]) -> int:
        known = dict(point)
        if not ranges:
            return prod(self._evaluate(factor, known) for factor in factors)
        first, rest = ranges[0], ranges[1:]
        lower, upper, step = (self._evaluate(formula, known) for formula in first[1:])
        if step <= 0:
            raise _UnknownError
        trips = max(0, -((lower - upper) // step))
        if not rest and not factors:
            return trips
        self._points_left -= trips
        if self._points_left < 0:
            raise _UnknownError
        points = ({**point, first.variable: n} for n in range(lower, upper, step))
        return sum(self._sum_at(each, rest, factors) for each in points)

    def _evaluate(self, formula: Formula, known: dict[Atom, int], depth: int = 0) -> int:
        for atom in formula.atoms:
            if atom not in known:
                relation, formulas = self._definition(atom)
                if not relation or depth >= _MAX_DEPTH:
                    raise _UnknownError
                values = [self._evaluate(each, known, depth + 1) for each in formulas]
                known[atom] = max(values) if relation == "max" else min(values)
        try:
            return formula.expr.evaluate((), [known[atom] for atom in formula.atoms])
        except ZeroDivisionError:
            raise _UnknownError from None

    def number_or_formula(self, quantity: Quantity) -> Count:
        return product(self.factors([quantity]))

    def factors(self, quantities: Sequence[Quantity]) -> list[Count]:
        """Numbers and formulas whose product is that of the quantities."""
        found: list[Count] = []
        for quantity in quantities:
            try:
                found.append(self._evaluate(Formula.of(quantity), {}))
            except _UnknownError:
                found += self._in_arguments(quantity) or [self.spell(quantity)]
        return found

    def _in_arguments(self, quantity: Quantity) -> list[Count] | None:
        return self._sizes.factors(quantity, self._op) if self._sizes else None

    def spell(self, quantity: Quantity, depth: int = 0) -> str:
        """The quantity as text, with the names that its values have in the source."""
        formula = self._simplified(Formula.of(quantity), depth)

        def name(position: int) -> str:
            text = self._spell_atom(formula.atoms[position], depth)
            return text if formula.expr.kind == "symbol" else grouped(text)

        return formula.expr.format(name, name)

    def _simplified(self, formula: Formula, depth: int) -> Formula:
        """The formula with unnamed sizes expanded, so that a pad's amount cancels its source."""
        atoms: list[Atom] = []
        parts = []
        for atom in formula.atoms:
            relation, formulas = self._definition(atom)
            is_named = isinstance(atom, Value) and atom.name
            is_put_in = relation == "equal" and not is_named and depth < _MAX_SPELLED_DEPTH
            part = self._simplified(formulas[0], depth + 1) if is_put_in else Formula.of(atom)
            parts.append(part.over(atoms))
        map_ = AffineMap(0, len(atoms), (formula.expr.replace((), parts),))
        return Formula(map_.simplified().results[0], tuple(atoms))

    def _spell_atom(self, atom: Atom, depth: int) -> str:
        if factors := self._in_arguments(atom):
            return str(product(factors))
        if isinstance(atom, Value) and atom.name:
            return repr(atom)
        relation, formulas = self._definition(atom)
        if relation and depth < _MAX_SPELLED_DEPTH:
            text = ", ".join(self.spell(formula, depth + 1) for formula in formulas)
            return text if len(formulas) == 1 else f"{relation}({text})"
        if isinstance(atom, Extent):
            return f"dim({atom.value}, {atom.dim})"
        loops = [n for n, each in enumerate(self._ranges) if each.variable is atom]
        return f"iv{loops[0]}" if loops else f"<{atom}>"
