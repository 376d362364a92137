"""The script ops and the sets of patterns that pack tensors into tiles."""

from padopt.diagnostics import Note
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.linalg.relayout import PackOp, UnPackOp
from padopt.dialects.transform import layouts as ops
from padopt.ir import Operation, static_if_constant
from padopt.rewrite.declined import Declined
from padopt.rewrite.greedy import Patterns
from padopt.script.adapters import adapter, pattern_set
from padopt.script.failures import Payloads, declined, silenceable
from padopt.script.state import Made, State
from padopt.transforms.layout import pack as packing
from padopt.transforms.layout.pack import decomposing, folds, transposing
from padopt.transforms.layout.pack.contractions import greedy_options


@pattern_set("tensor.fold_into_pack_and_unpack")
def fold_into_pack_and_unpack(op: Operation) -> Patterns:
    return folds.PATTERNS


@pattern_set("linalg.decompose_pack_unpack")
def decompose_pack_and_unpack(op: Operation) -> Patterns:
    return decomposing.PATTERNS


@adapter(ops.PackOp)
def pack(op: ops.PackOp, state: State) -> Payloads:
    targets = state.ops(op.target)
    if targets and not (len(targets) == 1 and isinstance(targets[0], LinalgOp)):
        message = f"requires target to map to exactly 1 LinalgOp (got {len(targets)})"
        raise silenceable(op, "wrong-op-kind" if len(targets) == 1 else "handle-size", message)
    sizes = state.sizes(op, op.static_packed_sizes, op.packed_sizes) if targets else {}

    def rewrite(target: LinalgOp) -> Made:
        given = [static_if_constant(size) for size in sizes[target]]
        if len(given) != len(target.iterators):
            counts = f"{len(given)} vs {len(target.iterators)}"
            message = f"requires number of packed sizes match the number of loops ({counts})"
            raise silenceable(op, "wrong-count", message)
        tiles = {loop: size for loop, size in enumerate(given) if size != 0}
        return [_pack(op, target, packing.Options(tiles), state)]

    return state.each(op, LinalgOp, rewrite)


@adapter(ops.PackGreedilyOp)
def pack_greedily(op: ops.PackGreedilyOp, state: State) -> Payloads:
    if not state.ops(op.target):
        return [[]]
    sizes = state.sizes(op, op.static_matmul_packed_sizes, op.matmul_packed_sizes)
    multiples, order = op.matmul_padded_sizes_next_multiple_of, op.matmul_inner_dims_order

    def rewrite(target: Operation) -> Made:
        if not isinstance(target, LinalgOp):
            return [None]
        options = greedy_options(target, sizes[target], multiples, order)
        return [target if options is None else _pack(op, target, options, state)]

    return state.each(op, Operation, rewrite)


def _pack(op: Operation, target: LinalgOp, options: packing.Options, state: State) -> Operation:
    plan = packing.plan(target, options, state.rewriter.analyses)
    if isinstance(plan, Declined):
        raise declined(op, target, plan, "data tiling failed")
    state.context.applied(target, "packed", plan.summary())
    return packing.apply(plan, state.rewriter).op


@adapter(ops.PackTransposeOp)
def pack_transpose(op: ops.PackTransposeOp, state: State) -> Payloads:
    targets, computing = state.ops(op.target), state.ops(op.compute_op)
    if not targets:
        return [[], [], []]
    if (len(targets), len(computing)) != (1, 1):
        counts = f"got {len(targets)} and {len(computing)}"
        message = f"requires target to map to exactly 1 packing op and 1 packed op ({counts})"
        raise silenceable(op, "handle-size", message)
    [target], [packed] = targets, computing
    if not isinstance(target, PackOp | UnPackOp):
        message = "requires target to map to a linalg.pack or linalg.unpack"
        raise silenceable(op, "wrong-op-kind", message)
    if not isinstance(packed, LinalgOp):
        raise silenceable(op, "wrong-op-kind", "requires a LinalgOp target")
    if not state.context.selected(packed):
        return [[], [], []]
    plan = transposing.plan(_pack_of(op, target, packed), packed, op.outer_perm, op.inner_perm)
    if isinstance(plan, Declined):
        notes = Note("target op", target.location), *plan.notes
        raise silenceable(op, plan.code, plan.message, *notes)
    state.context.applied(target, "transposed", "changed the layout of one packed operand")
    generic, new_pack, unpacks = transposing.apply(plan, state.rewriter)
    return [[generic], [new_pack], unpacks]


def _pack_of(op: Operation, target: PackOp | UnPackOp, packed: LinalgOp) -> PackOp:
    """The pack whose only user is `packed`: the target itself, or for an unpack, the pack of the
    matching init."""
    if isinstance(target, PackOp):
        if target.result.users != {packed: 1}:
            raise silenceable(op, "wrong-target", "not a single use by the LinalgOp target")
        return target
    if target.source.op is not packed:
        raise silenceable(op, "wrong-target", "not produced by the LinalgOp target")
    found = packed.outputs[target.source.index].op
    if not isinstance(found, PackOp) or found.result.use_count > 1:
        raise silenceable(op, "wrong-target", "could not find matching pack op")
    return found
