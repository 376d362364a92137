import pytest

from padopt.analysis import effects
from padopt.analysis.slices import backward_slice
from padopt.ir import INDEX, Block, UnknownOp


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    ("own", "free", "reads", "dead"),
    [
        ((), True, True, True),
        (("read",), False, True, True),
        (("allocate",), False, False, True),
        (("read", "write"), False, False, False),
        (("free",), False, False, False),
        (("unknown",), False, False, False),
    ],
)
def test_effects(p, nested, own, free, reads, dead):
    op = p.loop(0, 4, 1).atoms[0].owner if nested else None
    inner = p.op(effects=own)
    op = op or inner
    assert effects.is_effect_free(op) == effects.may_be_merged(op) == free
    assert effects.find_hazard(op) == (None if free else (inner, None))
    assert (effects.only_reads(op), effects.is_trivially_dead(op)) == (reads, dead)


def test_used_ops_terminators_and_unknown_ops_stay(p):
    used = p.op()
    assert not effects.is_trivially_dead(p.op(used.result, is_terminator=True))
    assert not effects.is_trivially_dead(used)
    loop = p.loop(0, 4, 1).atoms[0].owner
    p.block.insert(unknown := UnknownOp((), [INDEX]))
    for op in (unknown, loop):
        assert not (effects.is_trivially_dead(op) or effects.may_be_merged(op))
        assert effects.find_hazard(op).op is unknown


def test_speculation_needs_every_precondition(p):
    n = p.argument()
    iv = p.loop(0, n, 4)
    loop, size = iv.atoms[0].owner, p.min(4, n - iv)
    p.op(conditions=[size, n - iv - size])
    assert effects.is_speculatable(loop)
    # This holds in the loop, but the op does not depend on the loop and so could leave it.
    invariant = p.op(conditions=[n - 1])
    assert effects.find_hazard(loop) == (invariant, invariant.conditions[0])
    assert not effects.is_speculatable(invariant)
    assert not effects.is_speculatable(p.op(conditions=None))


def test_slice_is_in_program_order_and_follows_captures(p):
    outside = p.op().result
    i = p.loop(0, 4, 1).atoms[0]
    captured, _unused, first = p.op(i), p.op(i), p.op(outside)
    j = p.loop(0, 4, 1).atoms[0]
    second = p.op(j, first.result)
    home, body = p.block, Block([INDEX])
    holder, p.block = p.op(body=body), body
    p.op(captured.result, body.arguments[0])
    p.block = home
    root = p.op(second.result, holder.result)
    assert backward_slice(root, i.owner) == ([captured, first, second, holder], [i, j], [outside])
    assert backward_slice(root, j.owner) == ([second, holder], [j], [first.result, captured.result])
    stopped = backward_slice(root, i.owner, lambda value: value is second.result)
    assert stopped == ([captured, holder], [i], [second.result])


def test_slice_of_a_long_chain(p):
    chain = [p.op()]
    for _ in range(5000):
        chain.append(p.op(chain[-1].result, chain[-1].result))
    assert backward_slice(chain[-1], p.function).ops == chain[:-1]
