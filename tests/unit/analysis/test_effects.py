import pytest

from padopt.analysis import effects
from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.speculation import is_speculatable
from padopt.analysis.used_values import used_values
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
    assert effects.is_effect_free(op) == free
    assert effects.first_with_effects(op) is (None if free else inner)
    assert (effects.only_reads(op), effects.is_trivially_dead(op)) == (reads, dead)


def test_used_ops_terminators_and_unknown_ops_stay(p):
    used = p.op()
    assert not effects.is_trivially_dead(p.op(used.result, is_terminator=True))
    assert not effects.is_trivially_dead(used)
    loop = p.loop(0, 4, 1).atoms[0].owner
    p.block.insert(unknown := UnknownOp((), [INDEX]))
    for op in (unknown, loop):
        assert not (effects.is_trivially_dead(op) or effects.is_effect_free(op))
        assert effects.first_with_effects(op) is unknown


def test_speculation_needs_every_precondition(p):
    n = p.argument()
    iv = p.loop(0, n, 4)
    loop, size = iv.atoms[0].owner, p.min(4, n - iv)
    p.op(conditions=[size, n - iv - size])
    assert is_speculatable(loop, Bounds())
    # This holds in the loop, but the op does not depend on the loop and so could leave it.
    invariant = p.op(conditions=[n - 1])
    assert not is_speculatable(loop, Bounds())
    assert not is_speculatable(invariant, Bounds())
    assert not is_speculatable(p.op(conditions=None), Bounds())


def test_used_values_are_the_operands_and_then_the_captures(p):
    captured, operand = p.op().result, p.op().result
    body = Block([INDEX])
    holder, p.block = p.op(operand, body=body), body
    p.op(captured, body.arguments[0])
    assert used_values(holder) == [operand, captured]
