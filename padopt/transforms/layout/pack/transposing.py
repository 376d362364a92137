"""Changes the layout of one operand of a packed op.

    %p = linalg.pack %t inner_dims_pos = [0, 1] inner_tiles = [4, 2]       // 2x5x4x2
    linalg.generic ins(%p) maps = [(m, k, m0, k0)]
    =>
    %p = linalg.pack %t outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 4]
    linalg.generic ins(%p) maps = [(k, m, k0, m0)]                          // 5x2x2x4

The op must be the pack's only use. If the operand is an output, its result changes too, so all of
that result's uses must be unpacks, which get the same permutations.
"""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.affine import permutation
from padopt.dialects.linalg import GenericOp, LinalgOp
from padopt.dialects.linalg.relayout import PackOp, RelayoutOp, UnPackOp
from padopt.ir import Size
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.layout.pack.building import copy_attributes
from padopt.transforms.layout.pack.layout import Layout, build_packed_empty
from padopt.transforms.utils import slicing


class Plan(NamedTuple):
    pack: PackOp
    op: LinalgOp
    unpacks: Sequence[UnPackOp]
    outer: Sequence[int]
    inner: Sequence[int]
    """For each new outer or inner dim, the old one."""


def plan(pack: PackOp, op: LinalgOp, outer: Sequence[int], inner: Sequence[int]) -> Plan | Declined:
    """`op` is the pack's only use. An empty permutation is the identity."""
    layout = Layout.of(pack)
    for name, order, dims in (("outer", outer, layout.outer), ("inner", inner, layout.inner)):
        if order and len(order) != len(dims):
            message = f"invalid {name}_perm: {list(order)} does not permute {len(dims)} dims"
            return Declined("wrong-count", message, pack, hint=f"list each {name} dim once")
    unpacks = []
    if (output := op.operands.index(pack.result) - len(op.inputs)) >= 0:
        for user in (result := op.results[output]).users:
            is_alike = isinstance(user, UnPackOp) and len(user.outer_order) == len(layout.outer)
            if not isinstance(user, UnPackOp) or not is_alike or user.dest is result:
                message = f"{user.name} uses {result}, whose layout would change"
                return Declined("other-uses", message, user, hint="have it use the unpacked result")
            unpacks.append(user)
    outer, inner = outer or range(len(layout.outer)), inner or range(len(layout.inner))
    return Plan(pack, op, unpacks, outer, inner)


def apply(plan: Plan, rewriter: Rewriter) -> tuple[GenericOp, PackOp, list[UnPackOp]]:
    """Returns the ops that have replaced those of the plan."""
    old, op, builder = plan.pack, plan.op, rewriter.before(plan.pack)
    order = [*plan.outer, *(len(plan.outer) + dim for dim in plan.inner)]
    layout, tiles = _permuted(old, plan)
    dest = build_packed_empty(builder, old.source, layout, tiles)
    pack = PackOp.build(
        old.source, dest, layout.inner, tiles, layout.outer, padding_value=old.padding_value
    )
    builder.insert(pack).result.name = old.result.name

    position, inputs = op.operands.index(old.result), len(op.inputs)
    operands, maps = list(op.operands), list(op.maps)
    type_ = old.result.tensor_type.with_shape(permutation.apply(order, old.dest.tensor_type.shape))
    operands[position] = slicing.cast_to(builder, pack.result, type_)
    maps[position] = maps[position].with_results(permutation.apply(order, maps[position].results))
    generic = GenericOp.build(
        operands[:inputs], operands[inputs:], maps, op.iterators, op.region.clone({})
    )
    copy_attributes(op, generic)
    rewriter.before(op).insert(generic)

    unpacks = []
    for unpack in plan.unpacks:
        layout, tiles = _permuted(unpack, plan)
        source = generic.results[position - inputs]
        unpacks.append(UnPackOp.build(source, unpack.dest, layout.inner, tiles, layout.outer))
        rewriter.replace(unpack, rewriter.before(unpack).insert(unpacks[-1]).results)
    rewriter.replace(op, generic.results)
    old_dest = old.dest
    rewriter.replace(old, pack.results)
    rewriter.erase_dead([old_dest])
    return generic, pack, unpacks


def _permuted(op: RelayoutOp, plan: Plan) -> tuple[Layout, list[Size]]:
    outer, inner = map(permutation.apply, (plan.outer, plan.inner), Layout.of(op))
    return Layout(tuple(outer), tuple(inner)), permutation.apply(plan.inner, op.mixed_tiles)
