"""Makes dynamic dims static, with a body for each combination of a few sizes.

    %y = linalg.matmul ins(%x : tensor<?x50xf32>, ...)

becomes

    %fits = arith.cmpi sle, %rows, %c8
    %y = scf.if %fits { pad %x to 8 rows; a static body; unpad } else { the original }

The ops from the first that touches a dim that depends on the chosen ones to the last are copied, so
padopt must know them all. Those that only prepare constants stay outside, and so all bodies share
their weights.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from padopt.analysis import iree
from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import is_speculatable
from padopt.analysis.shapes import Shapes
from padopt.analysis.shapes.arguments import dynamic_dims
from padopt.analysis.sizes import Sizes
from padopt.analysis.tensor_ops import (
    dynamic_extents,
    gives_tensor,
    is_constant,
    is_uniform,
    tensor_ops,
)
from padopt.analysis.used_values import used_values
from padopt.dialects.common.dims import DimLike
from padopt.dialects.func import CallOp
from padopt.dialects.tensor import ExtractOp
from padopt.ir import INDEX, Extent, Operation, SymbolTables, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup import resolve_shapes
from padopt.transforms.padding.core import engine
from padopt.transforms.padding.function import dispatch
from padopt.transforms.padding.function.dispatch import Choice
from padopt.transforms.padding.function.static_sizes import StaticSizes

_TAKE_ANY_INDEX = tuple(f"affine.{name}" for name in ("apply", "min", "max", "yield"))


class Bucketing(NamedTuple):
    shapes: Shapes
    dims: list[Extent]
    """The independent dims that become static."""

    @property
    def symbols(self) -> list[int]:
        return [self.shapes.of(dim).lone_symbol or 0 for dim in self.dims]


class Body(NamedTuple):
    """The static copy of the ops for one combination of sizes."""

    sizes: tuple[int, ...]
    ops: list[Operation]
    outcome: engine.Outcome


class Built(NamedTuple):
    bodies: list[Body]
    original: list[Operation]
    """The copy of the ops for the inputs that no bucket takes, if there is one."""


def plan(function: Operation, chosen: Sequence[Extent]) -> Bucketing | Declined:
    """Check that the chosen dims can be made static. With none, the only independent one is."""
    if len(function.regions[0].blocks) > 1:
        message = "not bucketed: the function has several blocks"
        return Declined("several-blocks", message, hint="use scf for its control flow")
    spelled = {dim: f"{argument}:{n}" for dim, (argument, n) in dynamic_dims(function).items()}
    shapes, independent = Shapes(function, chosen), dict[int, Extent]()
    for dim in chosen or spelled:
        size, symbol = shapes.of(dim), shapes.independent_symbol(dim)
        if size.constant is not None and chosen:
            message = f"not bucketed: dim {spelled[dim]} can only have size {size.constant}"
            return Declined("dim-is-static", message, dim.value, hint="make its type static")
        if chosen and (symbol is None or symbol in independent):
            message = f"not bucketed: dim {spelled[dim]} follows from the other dims that are given"
            return Declined("dependent-dim", message, dim.value, hint="leave its flag out")
        if symbol is not None and _body(shapes, [symbol]):
            independent.setdefault(symbol, dim)
    if len(independent) < max(len(chosen), 1):
        first = next(dim for dim in chosen or spelled if dim not in independent.values())
        if not chosen and shapes.of(first).constant is not None:
            return plan(function, [first])
        message = f"not bucketed: no op that padding can cross uses dim {spelled[first]}"
        return Declined("nothing-to-bucket", message, first.value)
    if len(independent) > max(len(chosen), 1):
        choices = " or ".join(f"dim={spelled[dim]}" for dim in independent.values())
        message = f"not bucketed: there are {len(independent)} independent dynamic dims"
        return Declined(
            "several-dims", message, hint=f"choose one with {choices}; give the flag once for each"
        )
    body = _body(shapes, list(independent))
    inner = (op for outer in body for op in outer.walk())
    if unknown := next((op for op in inner if _cannot_be_copied(op)), None):
        message = f"not bucketed: {unknown.name}, which padopt does not know, would be copied"
        return Declined("unknown-op", message, unknown, hint="move it above the first layer")
    if not shapes.covers(body[0]):
        message = f"not bucketed: {shapes.entry.previous or body[0]} may not return"
        return Declined("unknown-op", message, shapes.entry, hint="move it above the first layer")
    if user := _needs_top_level_symbol(body, shapes):
        message = f"not bucketed: an operand of {user.name} would no longer be an affine symbol"
        return Declined("affine-symbol", message, user, hint="compute it above the first layer")
    return Bucketing(shapes, list(independent.values()))


def outgrown_callees(dims: Mapping[Operation, Sequence[Extent]], largest: int) -> set[Operation]:
    """Of some functions, those to whose `dims` another may pass more than it was given itself.

    An assertion on their sizes would stop a request that fits the largest bucket.
    """
    tables, shapes_of = SymbolTables(), cache(Shapes)
    calls = [
        (caller, op, callee)
        for caller in dims
        for op in tensor_ops([caller])
        if isinstance(op, CallOp) and (callee := tables.lookup(op, op.callee)) and callee in dims
    ]

    def fits(caller: Operation, call: Operation, dim: Extent) -> bool:
        shapes = shapes_of(caller, tuple(dims[caller]))
        symbols = (shapes.of(own).lone_symbol for own in dims[caller] if caller not in found)
        highest = {symbol: largest for symbol in symbols if symbol is not None}
        if dim.value.op is not None or not shapes.covers(call):
            return False
        size = shapes.of(Extent(call.operands[dim.value.index], dim.dim))
        return shapes.symbols.range(size, highest)[1] <= largest

    found: set[Operation] = set()
    while more := {
        callee
        for caller, call, callee in calls
        if callee not in found and not all(fits(caller, call, dim) for dim in dims[callee])
    }:
        found |= more
    return found


def _cannot_be_copied(op: Operation) -> bool:
    return op.is_unknown and not iree.is_constant_load(op)


def _body(shapes: Shapes, symbols: Sequence[int]) -> list[Operation]:
    """The ops from the first that computes a tensor with or from such a dim to the last."""

    def touches(op: Operation) -> bool:
        if op.is_unknown or not (gives_tensor(op) or isinstance(op, ExtractOp)):
            return False
        extents = dynamic_extents([*op.operands, *op.results])
        return any(shapes.depends(extent, symbols) for extent in extents)

    ops = shapes.function.regions[0].block.ops[:-1]
    positions = [n for n, op in enumerate(ops) if any(map(touches, op.walk()))]
    return ops[positions[0] : positions[-1] + 1] if positions else []


def _widened(body: list[Operation], shapes: Shapes) -> list[Operation]:
    """The body with the tensor ops before and after it, as far as they can be copied."""

    def reach(start: Operation, step: Callable[[Operation], Operation | None]) -> Operation:
        last, op = start, step(start)
        while op and op.next and shapes.covers(op) and not any(map(_cannot_be_copied, op.walk())):
            last = op if gives_tensor(op) else last
            op = step(op)
        return last

    first, last = reach(body[0], lambda op: op.previous), reach(body[-1], lambda op: op.next)
    ops = shapes.function.regions[0].block.ops
    wider = ops[ops.index(first) : ops.index(last) + 1]
    return body if _needs_top_level_symbol(wider, shapes) else wider


def _needs_top_level_symbol(body: Sequence[Operation], shapes: Shapes) -> Operation | None:
    """An affine op with a bound or a subscript that is valid only outside a branch."""
    computed = {value for op in body if op.constant_value() is None for value in op.results}
    for op in (inner for outer in body for inner in outer.walk()):
        if isinstance(op, DimLike) and shapes.is_known_at_entry(shapes.of(op.result)):
            computed.discard(op.result)  # It is computed at the entry.
        elif any(v in computed for v in op.operands if v.type is INDEX or isinstance(op, DimLike)):
            if op.name.startswith("affine.") and op.name not in _TAKE_ANY_INDEX:
                return op
            computed.update(op.results)
    return None


def apply(
    plan: Bucketing, choices: Sequence[Choice], rewriter: Rewriter, *, to_outline: bool = False
) -> Built:
    """Build a body for each combination of sizes. `choices` has an item for each dim.

    A body that is `to_outline` takes in the static ops around it too, so that it is the whole
    model, and it does not rely on what the padding of its arguments holds.
    """
    resolve_shapes.apply(plan.shapes, rewriter)
    with resolve_shapes.keeping_entry(plan.shapes, rewriter):
        return _build(plan, choices, rewriter, to_outline)


def _build(
    plan: Bucketing, choices: Sequence[Choice], rewriter: Rewriter, to_outline: bool
) -> Built:
    shapes = plan.shapes
    body = _body(shapes, plan.symbols)
    if not body:
        return Built([], [])
    body = _widened(body, shapes) if to_outline else body
    shared = _constant_ops(body, rewriter.analyses.get(Bounds))
    copied = [op for op in body if op not in shared]
    inside = {inner for op in copied for inner in op.walk()}
    inside |= {inner for op in shared for inner in op.walk()}
    results = [r for op in copied for r in op.results if not inside.issuperset(r.users)]
    growth = StaticSizes(shapes, plan.dims, plan.symbols, rewriter.analyses)
    needs_elements = any(map(growth.may_overrun, tensor_ops(copied)))
    copies: dict[tuple[int, ...] | None, list[Operation]] = {}

    def copy(sizes: tuple[int, ...] | None, at: Builder) -> list[Value]:
        mapping: dict[Value, Value] = {}
        clones = [at.clone(op, mapping) for op in copied]
        if sizes is not None:
            shapes.add_copies(mapping)
        copies[sizes] = clones
        return [mapping[result] for result in results]

    builder = rewriter.after(body[-1], body[0])
    actual = [builder.materialize(builder.dim(*dim)) for dim in plan.dims]
    chosen = dispatch.build(actual, choices, copy, builder, keeps_empty=needs_elements)
    for old, new in zip(results, chosen, strict=True):
        new.name = old.name
        rewriter.replace_uses(old, new, lambda user: user not in inside)
    unused = [value for op in inside for value in op.operands if is_uniform(value)]
    for op in reversed(copied):
        if not op.is_used:  # An empty tensor may be the destination of a shared op too.
            rewriter.erase(op)
    bodies = []
    for sizes in product(*(choice.sizes for choice in choices)):
        ops = copies[sizes]
        block, before, after = ops[0].parent, ops[0].previous, ops[-1].next
        static = growth.plan(ops, sizes, rewriter.analyses.get(Sizes))
        static.trusts_callers = not to_outline
        outcome = engine.apply(static, rewriter)
        assert block is not None
        built = [
            op
            for op in block.ops
            if not before or before.is_before(op)
            if after and op.is_before(after)
        ]
        bodies.append(Body(sizes, built, outcome))
    rewriter.erase_dead(unused)
    return Built(bodies, copies.get(None, []))


def _constant_ops(body: Sequence[Operation], bounds: Bounds) -> set[Operation]:
    """The ops that load or rearrange constants, and can run before the choice of a bucket."""
    found: set[Operation] = set()

    def is_fixed(value: Value) -> bool:
        if is_constant(value) or value.op in found:
            return True
        return is_uniform(value) and all(map(is_fixed, value.owner.operands))

    for op in body:
        if not op.results or any(map(is_uniform, op.results)):
            continue
        if is_constant(op.results[0]) or (
            all(map(is_fixed, used_values(op))) and is_speculatable(op, bounds)
        ):
            found.add(op)
    return found
