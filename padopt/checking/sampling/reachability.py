"""Proves that a branch or a loop body runs on no input, so that no input need reach it.

The rewrites have their own bounds analysis. It is not used here: a fault in it would both delete a
live branch and excuse the deletion.
"""

from collections.abc import Sequence

from padopt.affine import AffineExpr, AffineMap
from padopt.interpreter.ops.attributes import attribute
from padopt.interpreter.ops.kernels import FIRST_UNSIGNED_PREDICATE, INTEGER_PREDICATES
from padopt.ir import DYNAMIC, INDEX, Block, IntegerAttr, Operation, ShapedType, Value

Linear = dict[Value | None, int]
"""A linear expression: a coefficient for each index value, and the constant under None."""
Limits = list[list[Linear]]
"""Alternative lists of candidate bounds. At least one candidate in each list is a bound."""

_MOST_STEPS = 200
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}


def constant_of(value: Value) -> int | None:
    found = value.owner.attributes.get("value") if value.owner.name.endswith(".constant") else None
    return found.signed if isinstance(found, IntegerAttr) else None


def _number(number: int) -> Linear:
    return {None: number}


def _sum(first: Linear, second: Linear, factor: int = 1) -> Linear:
    total = {key: first.get(key, 0) + factor * second.get(key, 0) for key in first | second}
    return {key: number for key, number in total.items() if number}


def _product(first: Linear, second: Linear) -> Linear | None:
    for number, other in (first, second), (second, first):
        if number.keys() <= {None}:
            return _sum({}, other, number.get(None, 0))
    return None


def _gaps(predicate: str, difference: Linear) -> list[Linear]:
    """Returns the expressions that are non-negative when `difference <predicate> 0` holds."""
    negated, one = _sum({}, difference, -1), _number(1)
    strict = {"gt": [_sum(difference, one, -1)], "lt": [_sum(negated, one, -1)], "ne": []}
    return (strict | {"ge": [difference], "le": [negated], "eq": [difference, negated]})[predicate]


class Reachability:
    """Decides guards from sums, minima, maxima, sizes and loop ranges, assuming no overflow."""

    def __init__(self, function: Operation) -> None:
        self._order = {op: n for n, op in enumerate(function.walk())}
        self._sizes: dict[tuple[Value, int], Value] = {}
        self._facts: list[Linear] = []
        self._taken: dict[Value, bool] = {}
        self._steps = 0

    def never_runs(self, block: Block) -> bool:
        op = block.parent_op
        if op is None or op.name not in ("scf.if", "scf.for"):
            return False
        self._steps, self._facts, self._taken = 0, [], {}
        for inner in reversed([op, *op.ancestors()]):
            around = inner.parent
            if around and (outer := around.parent_op) and outer.name == "scf.if":
                self._assume(outer.operands[0], around is outer.regions[0].block)
        if op.name == "scf.if":
            return self._is(op.operands[0], block is not op.regions[0].block)
        start, end = op.operands[:2]
        return _counts_plainly(op) and self._holds(_sum({start: 1}, {end: 1}, -1))

    def _assume(self, condition: Value, truth: bool) -> None:
        self._taken[condition] = truth
        if compared := self._comparison(condition, truth):
            self._facts += _gaps(*compared)

    def _comparison(self, condition: Value, truth: bool) -> tuple[str, Linear] | None:
        op = condition.owner
        if op.name != "arith.cmpi" or op.operands[0].type is not INDEX:
            return None
        number = attribute(op, "predicate")
        if number >= FIRST_UNSIGNED_PREDICATE and not all(self._holds({x: 1}) for x in op.operands):
            return None
        name, (lhs, rhs) = INTEGER_PREDICATES[number], op.operands
        return name if truth else _OPPOSITE[name], _sum({lhs: 1}, {rhs: 1}, -1)

    def _is(self, condition: Value, truth: bool) -> bool:
        self._steps += 1
        op, number = condition.owner, constant_of(condition)
        if condition in self._taken or number is not None:
            return self._taken.get(condition, bool(number)) == truth
        if op.name in ("arith.andi", "arith.ori") and self._steps < _MOST_STEPS:
            combine = all if (op.name == "arith.andi") == truth else any
            return combine(self._is(part, truth) for part in op.operands)
        if not (compared := self._comparison(condition, truth)):
            return False
        name, difference = compared
        if name == "ne":
            return any(self._holds(*_gaps(side, difference)) for side in ("lt", "gt"))
        return all(map(self._holds, _gaps(name, difference)))

    def _holds(self, form: Linear) -> bool:
        """Whether `form` is non-negative, on its own or given one of the enclosing guards."""
        forms = [form, *(_sum(form, fact, -1) for fact in reversed(self._facts))]
        return any(map(self._is_nonnegative, forms))

    def _is_nonnegative(self, form: Linear) -> bool:
        """Replaces the last-defined value in `form` by its bounds, until a constant remains."""
        self._steps += 1
        values = [value for value in form if value is not None]
        if not values or self._steps > _MOST_STEPS:
            return not values and form.get(None, 0) >= 0
        value = max(values, key=self._rank)
        factor = form[value]
        rest = _sum(form, {value: factor}, -1)
        for bounds in self._limits(value, is_lower=factor > 0):
            for bound in bounds:
                if not self._is_nonnegative(_sum(rest, bound, factor)):
                    break
            else:
                return True
        return False

    def _rank(self, value: Value) -> int:
        """Orders values for substitution. Sizes are substituted last, since they may cancel."""
        return -1 if value in self._sizes.values() else self._order[value.owner]

    def _limits(self, value: Value, is_lower: bool) -> Limits:
        op = value.owner
        parts: list[Linear] = [{x: 1} for x in op.operands]
        if value.op is None:
            if op.name != "scf.for" or value.index or not _counts_plainly(op):
                return []
            return [[parts[0] if is_lower else _sum(parts[1], {None: -1})]]
        dialect, _, name = op.name.partition(".")
        if (number := constant_of(value)) is not None:
            return [[{None: number}]]
        if op.name in ("tensor.dim", "memref.dim"):
            return self._size_limits(op, is_lower)
        if op.name in ("arith.addi", "arith.subi"):
            return [[_sum(parts[0], parts[1], 1 if name == "addi" else -1)]]
        if op.name == "arith.muli":
            numbers = zip(map(constant_of, op.operands), parts, strict=True)
            a, b = (part if n is None else _number(n) for n, part in numbers)
            return [] if (product := _product(a, b)) is None else [[product]]
        if dialect == "affine" and name in ("apply", "min", "max"):
            map_ = attribute(op, "map")
            choices = [_linear(result, map_, parts) for result in map_.results]
        elif op.name in ("arith.minsi", "arith.maxsi"):
            choices = list(parts)
        else:
            return []
        known = [choice for choice in choices if choice is not None]
        if name.startswith("max") == is_lower:
            return [[choice] for choice in known]
        return [known] if len(known) == len(choices) else []

    def _size_limits(self, op: Operation, is_lower: bool) -> Limits:
        source, dim = op.operands[0], constant_of(op.operands[1])
        shape = source.type.shape if isinstance(source.type, ShapedType) else ()
        if dim is not None and 0 <= dim < len(shape):
            if shape[dim] != DYNAMIC:
                return [[{None: shape[dim]}]]
            if (source, dim) not in self._sizes:
                self._sizes[source, dim] = op.result
                return [[{op.result: 1}]]  # Its rank has changed.
            if self._sizes[source, dim] is not op.result:
                return [[{self._sizes[source, dim]: 1}]]
        return [[{}]] if is_lower else []


def _counts_plainly(loop: Operation) -> bool:
    return loop.operands[0].type is INDEX and "unsignedCmp" not in loop.attributes


def _linear(expr: AffineExpr, map_: AffineMap, inputs: Sequence[Linear]) -> Linear | None:
    if expr.kind == "constant":
        return {None: expr.value}
    if expr.kind in ("dim", "symbol"):
        return inputs[expr.value + map_.num_dims * (expr.kind == "symbol")]
    lhs, rhs = (_linear(side, map_, inputs) for side in (expr.lhs, expr.rhs))
    if lhs is None or rhs is None or expr.kind not in ("+", "*"):
        return None
    return _sum(lhs, rhs) if expr.kind == "+" else _product(lhs, rhs)
