"""Works out what each tensor's padding should hold, from the ops that read it back to its producer.

A demand only steers where padding is mended, so that it costs no copy. Whether an op may read what
it gets is checked again when the op is built.
"""

from collections.abc import Collection
from typing import NamedTuple

from padopt.analysis.dim_classes import Link
from padopt.analysis.neutral import PaddingValue
from padopt.analysis.padding_contents import Contents, PaddedIterations, borders, scalar_of
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.linalg import LinalgOp, SoftmaxOp
from padopt.dialects.tensor import PadOp
from padopt.ir import LoopLike, Operation, Value, constant_of, number_attr
from padopt.ir.algebra import Number, Special
from padopt.transforms.padding.core.growth import Plan, grown_dims


class Demand(NamedTuple):
    """The elements that lie past the real size along only some of `dims` should be `value`."""

    dims: frozenset[int]
    value: PaddingValue
    is_exact: bool = False
    """A zero of the other sign will not do."""

    def is_met(self, contents: Contents, grown: Collection[int]) -> bool:
        wanted = scalar_of(self.value)
        return all(
            held.is_same(wanted) or (held.is_zero and wanted.is_zero and not self.is_exact)
            for held in map(contents.at, borders(self.dims.intersection(grown)))
        )


def padding_of(pad: PadOp) -> PaddingValue:
    """A pad's value, as a number if it is a constant."""
    constant = constant_of(pad.yielded)
    return constant if isinstance(constant, Number) else pad.yielded


class Demands:
    """The demand on each operand of the ops in a plan, and on each value."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.of_operand: dict[tuple[Operation, int], Demand] = {}
        self.of_value: dict[Value, Demand] = {}
        """Of the demands that ask for different values, the last user's counts."""
        self.iterations: dict[Operation, PaddedIterations] = {}
        for op in reversed(plan.ops):
            if op in plan.links or op in plan.pads:
                self._add_own(op)
        # What a loop's body asks of an iter_arg goes on to the yield, which was visited before.
        for _ in range(2 if any(isinstance(op, LoopLike) for op in plan.links) else 1):
            for op in reversed(plan.ops):
                self._pass_back(op, plan.links.get(op, []))

    def _add(self, op: Operation, position: int, demand: Demand) -> None:
        if demand.dims:
            operand = op.operands[position]
            self.of_operand[op, position] = _merged(self.of_operand.get((op, position)), demand)
            self.of_value[operand] = _merged(self.of_value.get(operand), demand)

    def _add_own(self, op: Operation) -> None:
        if isinstance(op, PadOp) and op in self._plan.pads:
            dims = frozenset(grown_dims(self._plan.pads[op]))
            self._add(op, 0, Demand(dims, padding_of(op), is_exact=True))
        elif isinstance(op, SoftmaxOp) and self._plan.of_operand(op, 0)[op.dimension]:
            element = op.input.tensor_type.element
            lowest = number_attr(Special.LOWEST.value_in(element), element)
            self._add(op, 0, Demand(frozenset([op.dimension]), lowest))
        elif isinstance(op, LinalgOp):
            self._add_structured(op)

    def _add_structured(self, op: LinalgOp) -> None:
        links = self._plan.links[op]
        iterations = self.iterations[op] = PaddedIterations(
            op,
            [link.loop for link in links if link.loop is not None],
            original_runs=self._plan.has_first_iteration(op),
            finite_math=self._plan.finite_math,
        )
        anything = [Contents()] * len(op.operands)
        if iterations.accept(anything):
            return
        added = iterations.added
        if (values := added.search({}) or added.search({}, masked=True)) is None:
            return
        if iterations.accept(anything, masked=True):
            # Nothing can trap, so only the loops that some output sums over matter.
            links = [link for link in links if len(link.defined) < len(op.results)]
            if not added.accept(values):
                return
        for position, value in enumerate(values):
            if value is not None and op.argument_of(position).users:
                dims = (use.dim for link in links for use in link.uses if use.position == position)
                if position < len(op.inputs) or op.maps[position].is_permutation:
                    self._add(op, position, Demand(frozenset(dims), value))

    def _pass_back(self, op: Operation, links: list[Link]) -> None:
        """Hand the demand on a result to the operands whose elements the op only moves."""
        for value in dict.fromkeys(extent.value for link in links for extent in link.defined):
            demand = self.of_value.get(value)
            if demand is None or isinstance(op, ElementwiseOp | SoftmaxOp):
                continue
            if isinstance(op, PadOp) and padding_of(op) is not demand.value:
                continue
            if op.regions and isinstance(demand.value, Value) and not isinstance(op, LinalgOp):
                continue  # It need not be defined before the loop or the branch.
            dims: dict[tuple[Operation, int], set[int]] = {}
            for link in links:
                if any(
                    extent.value is value and extent.dim in demand.dims for extent in link.defined
                ):
                    for user, position, dim in link.uses:
                        dims.setdefault((user, position), set()).add(dim)
            for (user, position), moved in dims.items():
                if not isinstance(op, LinalgOp) or _copies(op, position, value):
                    self._add(user, position, demand._replace(dims=frozenset(moved)))


def _copies(op: LinalgOp, position: int, result: Value) -> bool:
    return op.region.block.terminator.operands[result.index] is op.argument_of(position)


def _merged(first: Demand | None, second: Demand) -> Demand:
    if first is None or first.value is not second.value:
        return first or second
    return Demand(first.dims | second.dims, first.value, first.is_exact or second.is_exact)
