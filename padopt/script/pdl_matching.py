"""`transform.pdl_match`: finds the ops that a `pdl.pattern` describes."""

from collections.abc import Sequence
from typing import Any

from padopt.dialects import pdl
from padopt.dialects.transform.matching import PdlMatchOp
from padopt.ir import Operation, SymbolTables, Value
from padopt.rewrite.capture_barriers import seen_through
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads, definite
from padopt.script.navigation import inner_first
from padopt.script.state import State


@adapter(PdlMatchOp)
def pdl_match(op: PdlMatchOp, state: State) -> Payloads:
    pattern = SymbolTables().lookup(op, op.pattern_name)
    if not isinstance(pattern, pdl.PatternOp):
        raise definite(op, "no-definition", f"could not find pattern '@{op.pattern_name[-1]}'")
    root = _root_of(pattern)
    inside = (found for target in state.ops(op.target) for found in inner_first(target))
    return [[found for found in inside if _Matcher().binds(root, found)]]


def _root_of(pattern: pdl.PatternOp) -> Value:
    """The pattern's root op.

    Raises InputError if a part of the pattern cannot be reached from it.
    """
    *ops, end = pattern.body.block.ops
    assert isinstance(end, pdl.RewriteOp)
    root, reached = end.root, {end.root}
    for op in reversed(ops):
        parts = op.operands if isinstance(op, pdl.OperationOp) else ()
        has_two_ranges = any(sum(v.type is t for v in parts) > 1 for t in (pdl.VALUES, pdl.TYPES))
        is_group = isinstance(op, pdl.ResultsOp) and op.index is not None
        if not op.results or op.results[0] not in reached or has_two_ranges or is_group:
            message = (
                f"padopt matches only a root op and its producers, which this {op.name} is not"
            )
            raise definite(op, "unsupported-op", message)
        if op.is_unknown or isinstance(op, pdl.ApplyNativeConstraintOp | pdl.RangeOp):
            raise definite(op, "unsupported-op", f"padopt does not implement '{op.name}'")
        reached.update(op.operands)
    if root is None:
        raise definite(end, "unsupported-op", "the pattern must name its root: rewrite %op with")
    return root


class _Matcher:
    """Binds each value of a pattern to one op, value, type or attribute, or to a tuple of them."""

    def __init__(self) -> None:
        self._bound: dict[Value, Any] = {}

    def binds(self, variable: Value, item: Any) -> bool:
        if variable in self._bound:
            return bool(self._bound[variable] == item)
        self._bound[variable] = item
        op = variable.owner
        if isinstance(op, pdl.OperationOp):
            return self._is_like(op, item)
        if isinstance(op, pdl.ResultOp):
            return item.op is not None and item.index == op.index and self.binds(op.source, item.op)
        if isinstance(op, pdl.ResultsOp):
            producer = item[0].op if item else None
            is_all = producer is not None and item == tuple(producer.results)
            return is_all and self.binds(op.source, producer)
        if getattr(op, "constant", None) not in (None, item):
            return False
        if not op.operands:
            return True
        if isinstance(item, tuple):
            return self.binds(op.operands[0], tuple(value.type for value in item))
        return hasattr(item, "type") and self.binds(op.operands[0], item.type)

    def _is_like(self, pattern: pdl.OperationOp, op: Operation) -> bool:
        attributes = {**op.attributes, **op.derived_attributes()}
        named = zip(pattern.attribute_names, pattern.attribute_values, strict=True)
        return (
            pattern.op_name in (None, op.name)
            and all(
                key in attributes and self.binds(value, attributes[key]) for key, value in named
            )
            and self._binds_all(pattern.operand_values, [seen_through(v) for v in op.operands])
            and self._binds_all(pattern.type_values, op.result_types)
        )

    def _binds_all(self, variables: Sequence[Value], items: Sequence[Any]) -> bool:
        """Bind the variables to the items in order.

        A range variable takes the items that are left over.
        """
        shares: list[Any] = list(items)
        for start, variable in enumerate(variables):
            if variable.type in (pdl.VALUES, pdl.TYPES) and len(items) + 1 >= len(variables):
                stop = start + len(items) + 1 - len(variables)
                shares[start:stop] = [tuple(items[start:stop])]
        return len(shares) == len(variables) and all(map(self.binds, variables, shares))
