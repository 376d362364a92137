"""The tiles and layouts that suit a contraction, and the named ops for the result."""

from collections.abc import Mapping, Sequence

from padopt.analysis.loop_roles import LoopRoles, Role
from padopt.dialects.linalg import GenericOp, LinalgOp, NamedOp
from padopt.ir import Block, Formula, Invalid, Quantity, Value, op_class
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.layout.pack.building import copy_attributes
from padopt.transforms.layout.pack.planning import Options, default_layout
from padopt.transforms.utils.iteration_space import static_size

_ROLE_ORDER = ("batch", "m", "n", None, "k")
_MAX_BODY_OPS = 4
"""The longest body of a `linalg.mmt4d`: two casts, a product and a sum."""


def options_by_role(op: LinalgOp, roles: LoopRoles, sizes: Mapping[Role, int]) -> Options:
    """Options that order loops, tiles and outer dims as `linalg.batch_mmt4d` does.

    A convolution keeps the order of its loops and dims, and its image dims stay whole.
    """
    by_loop = roles.by_loop(sizes)
    order = sorted(range(len(op.iterators)), key=lambda n: _ROLE_ORDER.index(roles.of_loop[n]))
    if roles.kind == "convolution":
        image = op.maps[roles.factors[0]]
        sliding = set(image.used_dims()) - set(image.dim_positions())
        return Options({n: by_loop[n] for n in order if n in by_loop and n not in sliding})
    tiles = {loop: by_loop[loop] for loop in order if loop in by_loop}
    layouts = {}
    for n, map_ in enumerate(op.maps):
        ranks = [-1 if loop is None else order.index(loop) for loop in map_.dim_positions()]
        outer = sorted(range(len(ranks)), key=ranks.__getitem__)
        layouts[n] = default_layout(map_, tiles)._replace(outer=tuple(outer))
    return Options(tiles, order, layouts)


def greedy_options(
    op: LinalgOp, sizes: Sequence[Quantity], multiples: Sequence[int], inner_order: Sequence[int]
) -> Options | None:
    """The options of `pack_greedily`, or None if the op's maps hold no matmul.

    Each list has an item for m, n and k. A loop with a multiple becomes one tile, rounded up to
    that. The three loops go last, each at the place that `inner_order` gives it.
    """
    if (loops := _matmul_loops(op)) is None:
        return None
    roles = sorted(range(3), key=inner_order.__getitem__)
    tiles: dict[int, Quantity] = {}
    for role in roles:
        if multiples and (multiple := multiples[role]):
            extent = Formula.of(op.iteration_domain()[loops[role]])
            tiles[loops[role]] = (
                multiple if extent.constant == 0 else extent.ceildiv(multiple) * multiple
            )
        elif static_size(sizes[role]) != 0:
            tiles[loops[role]] = sizes[role]
    others = [loop for loop in range(len(op.iterators)) if loop not in loops]
    return Options(tiles, [*others, *(loops[role] for role in roles)])


def _matmul_loops(op: LinalgOp) -> list[int] | None:
    """The last loops that could be m, n and k. Unlike `roles_of`, this does not read the body."""
    if (len(op.inputs), len(op.outputs)) != (2, 1):
        return None

    def plain_loops(operand: int, iterator: str) -> set[int]:
        map_ = op.maps[operand]
        uses = [n for each in map_.results for n in map_.with_results([each]).used_dims()]
        plain = (n for n in map_.dim_positions() if n is not None and uses.count(n) == 1)
        return {n for n in plain if op.iterators[n] == iterator}

    left, right, result = (plain_loops(n, "parallel") for n in range(3))
    summed = plain_loops(0, "reduction") & plain_loops(1, "reduction")
    candidates = [(left & result) - right, (right & result) - left, summed]
    return [max(each) for each in candidates] if all(candidates) else None


def name_as_mmt4d(generic: GenericOp, rewriter: Rewriter) -> LinalgOp:
    """Replace a generic by the `linalg.mmt4d` or `batch_mmt4d` that computes the same, if any."""
    name = {6: "linalg.mmt4d", 7: "linalg.batch_mmt4d"}.get(len(generic.iterators))
    body = generic.region.block
    if name is None or len(generic.operands) != 3 or len(body.ops) > _MAX_BODY_OPS + 1:
        return generic
    try:
        named = op_class(name).create(inputs=generic.inputs, outputs=generic.outputs)
    except Invalid:
        # No such op has these element types.
        return generic
    assert isinstance(named, NamedOp)
    same_loops = (named.maps, named.iterators) == (generic.maps, generic.iterators)
    if not same_loops or _yielded_term(named.region.block) != _yielded_term(body):
        named.erase()
        return generic
    copy_attributes(generic, named)
    rewriter.replace(generic, rewriter.before(generic).insert(named).results)
    return named


def _yielded_term(body: Block) -> object:
    """What a body yields, as a tree that is equal for two bodies if they only commute operands."""

    def term(value: Value) -> object:
        if value.block is not body:
            return value
        if (op := value.op) is None:
            return value.index
        operands = (frozenset if op.is_commutative else tuple)(map(term, op.operands))
        return op.name, value.type, frozenset(op.attributes.items()), operands

    return term(body.terminator.operands[0])
