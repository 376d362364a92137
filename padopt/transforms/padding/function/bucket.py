"""Makes a dynamic dim static, with a body for each of a few sizes.

    %y = linalg.matmul ins(%x : tensor<?x50xf32>, ...)

becomes

    %fits = arith.cmpi sle, %rows, %c8
    %y = scf.if %fits { pad %x to 8 rows; a static body; unpad } else { the original }

The dim is followed through the ops that always run, since only those prove two sizes equal. The ops
from the first that touches it to the last are copied, so padopt must know them all.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.effects import holds_unknown_op
from padopt.analysis.sizes import Sizes
from padopt.analysis.tensor_ops import is_uniform, tensor_ops
from padopt.dialects.linalg import LinalgOp
from padopt.ir import DYNAMIC, INDEX, Extent, Formula, Operation, TensorType, Value, is_available
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.padding.core import engine
from padopt.transforms.padding.core.dim_classes import DimClasses
from padopt.transforms.padding.core.growth import Growth, Plan
from padopt.transforms.padding.core.links import Link
from padopt.transforms.utils.iteration_space import may_overrun, subscripts_of

_DIM_OPS = ("tensor.dim", "memref.dim")
_TAKE_ANY_INDEX = tuple(f"affine.{name}" for name in ("apply", "min", "max", "yield"))


class Bucketing(NamedTuple):
    dim: Extent
    body: list[Operation]
    """The ops that get a copy for each size."""
    sizes: list[Formula]
    """The dim's size, and those that the body needs to be equal to it."""
    needs_elements: bool
    """A window may not fit its image if the dim is empty, so size 0 takes the original."""


class _FollowedDim:
    """The dim classes of some ops, and those among them that have the size of a given dim."""

    def __init__(self, body: Sequence[Operation], sizes: Sizes) -> None:
        self.ops, self.sizes = list(tensor_ops(body)), sizes
        always_run = set(body)

        def may_link(op: Operation, link: Link) -> bool:
            first, *others = link.extents
            return not link.windows and (
                op in always_run or all(sizes.are_equal(first, e) for e in others)
            )

        self.classes = DimClasses(self.ops, self.sizes, may_link)
        self._members: dict[Hashable, dict[Hashable, Formula]] = {}
        for link in (link for links in self.classes.links.values() for link in links):
            members = self._members.setdefault(self.classes.find(link), {})
            members |= {_key(size): size for size in map(self.sizes.of, link.extents)}

    def follow(self, dim: Extent) -> tuple[set[Hashable], dict[Hashable, Formula]]:
        """The classes that have the dim's size, and the traced sizes that equal it."""
        start = self.sizes.of(dim)
        found: set[Hashable] = set()
        equal = {_key(start): start}
        while more := [
            c for c, m in self._members.items() if c not in found and m.keys() & equal.keys()
        ]:
            found.update(more)
            for class_ in more:
                equal |= self._members[class_]
        return found, equal


def _key(size: Formula) -> Hashable:
    return size.expr, size.atoms


def dynamic_dims(function: Operation) -> dict[Extent, tuple[int, int]]:
    """The dynamic dims of the function's arguments, each with its argument and dim as numbers."""
    return {
        Extent(tensor, n): (argument.index, n)
        for argument in function.regions[0].block.arguments
        for tensor in _tensors_passed_as(argument)
        if isinstance(tensor.type, TensorType)
        for n, size in enumerate(tensor.type.shape)
        if size == DYNAMIC
    }


def _tensors_passed_as(argument: Value) -> list[Value]:
    """The argument, or what is imported from it: IREE's entry points take buffer views."""
    if isinstance(argument.type, TensorType):
        return [argument]
    imports = [op for op in argument.users if op.name == "hal.tensor.import"]
    return [result for op in imports if op.parent is argument.block for result in op.results]


def plan(
    function: Operation, candidates: Mapping[Extent, tuple[int, int]], analyses: Analyses
) -> Bucketing | Declined:
    """Find the ops that depend on the dim, which is the only independent one of `candidates`."""
    if len(function.regions[0].blocks) > 1:
        message = "not bucketed: the function has several blocks"
        return Declined("several-blocks", message, hint="use scf for its control flow")
    ops = function.regions[0].block.ops[:-1]
    followed, bounds = _FollowedDim(ops, analyses.get(Sizes)), analyses.get(Bounds)
    spelled = {dim: f"{argument}:{n}" for dim, (argument, n) in candidates.items()}
    independent: dict[frozenset[Hashable], Extent] = {}
    for dim in candidates:
        if classes := followed.follow(dim)[0]:
            independent.setdefault(frozenset(classes), dim)
    if not independent:
        first = next(iter(candidates))
        message = f"not bucketed: no op that padding can cross uses dim {spelled[first]}"
        return Declined("nothing-to-bucket", message, first.value)
    if len(independent) > 1:
        choices = " or ".join(f"dim={spelled[dim]}" for dim in independent.values())
        message = f"not bucketed: there are {len(independent)} independent dynamic dims"
        return Declined("several-dims", message, hint=f"choose one with {choices}")
    (dim,) = independent.values()
    classes, equal = followed.follow(dim)
    if static := [size.constant for size in equal.values() if size.constant is not None]:
        message = f"not bucketed: dim {spelled[dim]} can only have size {static[0]}"
        return Declined("dim-is-static", message, dim.value, hint="make its type static")
    touching = {
        op
        for op, links in followed.classes.links.items()
        if any(followed.classes.find(link) in classes for link in links)
    }
    positions = [n for n, op in enumerate(ops) if not touching.isdisjoint(op.walk())]
    body = ops[positions[0] : positions[-1] + 1]
    if holder := next(filter(holds_unknown_op, body), None):
        unknown = next(op for op in holder.walk() if op.is_unknown)
        message = f"not bucketed: {unknown.name}, which padopt does not know, would be copied"
        return Declined("unknown-op", message, unknown, hint="move it above the first layer")
    if user := _needs_top_level_symbol(body):
        message = f"not bucketed: an operand of {user.name} would no longer be an affine symbol"
        return Declined("affine-symbol", message, user, hint="compute it above the first layer")
    known = [
        size
        for size in equal.values()
        if all(is_available(a.value if isinstance(a, Extent) else a, body[0]) for a in size.atoms)
    ]
    needs_elements = any(
        may_overrun(op, *pair, bounds)
        for op in touching
        if isinstance(op, LinalgOp)
        for pair in subscripts_of(op)
    )
    return Bucketing(dim, body, known, needs_elements)


def _needs_top_level_symbol(body: Sequence[Operation]) -> Operation | None:
    """An affine op with a bound or a subscript that is valid only outside an `scf.if`."""
    computed = {value for op in body if op.constant_value() is None for value in op.results}
    for op in (inner for outer in body for inner in outer.walk()):
        indices = [value for value in op.operands if value.type is INDEX or op.name in _DIM_OPS]
        if not computed.isdisjoint(indices):
            if op.name.startswith("affine.") and op.name not in _TAKE_ANY_INDEX:
                return op
            computed.update(op.results)
    return None


def apply(
    plan: Bucketing, sizes: Sequence[int], assertion: str | None, rewriter: Rewriter
) -> list[engine.Outcome]:
    """Build a body for each size. Larger inputs stop at the assertion, or take the original."""
    inside = {inner for op in plan.body for inner in op.walk()}
    results = [r for op in plan.body for r in op.results if not inside.issuperset(r.users)]
    builder = rewriter.before(plan.body[0])
    actual = builder.materialize(builder.maximum(*plan.sizes))
    copies: list[tuple[list[Operation], int | None]] = []

    def fits(at: Builder, size: int) -> Value:
        test = at.create("arith.cmpi", predicate="sle", lhs=actual, rhs=at.materialize(size))
        test.result.name = f"fits_{size}"
        return test.result

    def copy(size: int | None, at: Builder) -> list[Value]:
        mapping: dict[Value, Value] = {}
        copies.append(([at.clone(op, mapping) for op in plan.body], size))
        return [mapping[result] for result in results]

    def dispatch(remaining: Sequence[int], at: Builder) -> list[Value]:
        if not remaining:
            return copy(None, at)
        size = remaining[0]
        if assertion and len(remaining) == 1:
            at.create("cf.assert", arg=fits(at, size), msg=assertion)
            return copy(size, at)
        return at.if_else(
            fits(at, size), partial(copy, size), partial(dispatch, remaining[1:])
        ).results

    if plan.needs_elements:
        zero = builder.materialize(0)
        is_empty = builder.value("arith.cmpi", predicate="eq", lhs=actual, rhs=zero)
        chosen = builder.if_else(is_empty, partial(copy, None), partial(dispatch, sizes)).results
    else:
        chosen = dispatch(sizes, builder)
    for old, new in zip(results, chosen, strict=True):
        new.name = old.name
        rewriter.replace_uses(old, new, lambda user: user not in inside)
    shared = [value for op in inside for value in op.operands if is_uniform(value)]
    for op in reversed(plan.body):
        rewriter.erase(op)
    outcomes = [_make_static(body, plan.dim, size, rewriter) for body, size in copies if size]
    rewriter.erase_dead(shared)
    return outcomes


def _make_static(
    body: list[Operation], dim: Extent, size: int, rewriter: Rewriter
) -> engine.Outcome:
    followed = _FollowedDim(body, rewriter.analyses.get(Sizes))
    growths = dict.fromkeys(followed.follow(dim)[0], Growth(size))
    return engine.apply(Plan(followed.ops, followed.classes, followed.sizes, growths.get), rewriter)
