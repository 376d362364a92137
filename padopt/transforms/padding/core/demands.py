"""Works out what each tensor's padding should hold, from the ops that read it back to its producer.

A demand only steers where padding is reset, so that it costs no copy. Whether an op may read what
it gets is checked again when the op is built.
"""

from collections.abc import Mapping
from typing import Any

from padopt.analysis.padding_contents import Demand
from padopt.ir import LoopLike, Operation, Value
from padopt.transforms.padding.core.growth import Plan
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.model import PaddingModel


class Demands:
    """The demand on each operand of the ops in a plan, and on each value."""

    def __init__(self, plan: Plan, models: Mapping[Operation, PaddingModel[Any]]) -> None:
        """`models` has the ops that are replaced, in program order."""
        self.of_operand: dict[tuple[Operation, int], Demand] = {}
        self.of_value: dict[Value, Demand] = {}
        """Of the demands that ask for different values, the last user's counts."""
        for op, model in reversed(list(models.items())):
            for position, demand in model.demands(plan).items():
                self._add(op, position, demand)
        # What a loop's body asks of an iter_arg goes on to the yield, which was visited before.
        for _ in range(2 if any(isinstance(op, LoopLike) for op in models) else 1):
            for model in reversed(list(models.values())):
                self._pass_back(model, model.flows(plan))

    def _add(self, op: Operation, position: int, demand: Demand) -> None:
        if demand.dims:
            operand = op.operands[position]
            self.of_operand[op, position] = _merged(self.of_operand.get((op, position)), demand)
            self.of_value[operand] = _merged(self.of_value.get(operand), demand)

    def _pass_back(self, model: PaddingModel[Any], links: list[Link]) -> None:
        """Hand the demand on a result to the operands whose elements the op only moves."""
        for value in dict.fromkeys(extent.value for link in links for extent in link.defined):
            if (demand := self.of_value.get(value)) is None:
                continue
            dims: dict[tuple[Operation, int], set[int]] = {}
            for link in links:
                if any(each.value is value and each.dim in demand.dims for each in link.defined):
                    for use in link.uses:
                        if model.forwards(use, value, demand.value):
                            dims.setdefault((use.op, use.position), set()).add(use.dim)
            for (user, position), moved in dims.items():
                self._add(user, position, demand._replace(dims=frozenset(moved)))


def _merged(first: Demand | None, second: Demand) -> Demand:
    if first is None or first.value is not second.value:
        return first or second
    return Demand(first.dims | second.dims, first.value, first.is_exact or second.is_exact)
