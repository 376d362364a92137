import pytest

from padopt.analysis.bounds import Answer, Bounds
from padopt.analysis.bounds.terms import MAX_ATOMS
from padopt.ir import INDEX, Block, Extent, Fact, Formula


def limits(quantity):
    return Bounds().lower(quantity), Bounds().upper(quantity)


def outside(iv):
    loop = iv.atoms[0].owner
    return lambda atom: not loop.defines(atom.value if isinstance(atom, Extent) else atom)


def text(bound):
    return f"{bound.combine}({', '.join(map(repr, bound.formulas))})"


def named(p, *names):
    formulas = [p.argument() for _ in names]
    for formula, name in zip(formulas, names, strict=True):
        formula.atoms[0].name = name
    return formulas


def test_three_answers(p):
    iv, bounds = p.loop(0, 10, 1), Bounds()
    assert bounds.compare(iv, "<", 10) is Answer.YES
    assert bounds.compare(iv, "==", 10) is Answer.NO
    assert bounds.compare(iv, "<", 9) is Answer.UNKNOWN
    assert Answer.YES and not Answer.NO and not Answer.UNKNOWN


@pytest.mark.parametrize(("upper", "expected"), [(12, (4, 4)), (13, (1, 4)), (3, (3, 3))])
def test_tile_of_a_static_loop(p, upper, expected):
    size = p.min(4, -p.loop(0, upper, 4) + upper)
    assert limits(p.slice(size)) == expected
    assert Bounds().constant(size) == (None if upper == 13 else expected[0])


def test_two_levels_of_tiling(p):
    n = p.tensor_argument()
    i = p.loop(0, n, 16)
    outer = p.slice(p.min(16, n - i))
    j = p.loop(0, outer, 4)
    inner = p.min(4, outer - j)
    assert limits(inner) == (1, 4) and limits(j) == (0, 12)
    assert Bounds().proves(i + j + inner, "<=", n)
    assert not Bounds().proves(i + j + 4, "<=", n)
    assert limits(outer.ceildiv(4)) == (1, 4)


def test_divisibility(p):
    n = p.argument() * 8
    i = p.loop(0, n, 16)
    outer = p.min(16, n - i)
    inner = p.min(4, outer - p.loop(0, outer, 4))
    assert Bounds().constant(inner) == 4
    assert Bounds().is_multiple(outer, 8) and not Bounds().is_multiple(outer, 16)


def test_symbolic_step(p):
    lower, upper, step = named(p, "lb", "ub", "step")
    iv = p.loop(lower, upper, step)
    size, bounds = p.min(step, upper - iv), Bounds()
    assert bounds.is_nonnegative(step - size) and bounds.proves(iv + size, "<=", upper)
    assert limits(size) == (1, None)
    index, trips = (iv - lower).ceildiv(step), (upper - lower).ceildiv(step)
    assert bounds.is_nonnegative(index) and bounds.proves(index, "<", trips)
    assert not bounds.proves(index + 1, "<", trips)
    assert bounds.is_multiple(iv - lower, step) and not bounds.is_multiple(iv, step)
    assert text(bounds.upper_in_terms_of(size, outside(iv))) == "min(%step, %ub - %lb)"


def test_strided_window_and_product(p):
    n, k = p.argument(), p.argument()
    rows, taps = p.min(4, n - p.loop(0, n, 4)), p.min(3, k - p.loop(0, k, 3))
    assert limits((rows - 1) * 2 + taps) == (1, 9)
    assert limits(rows * taps) == (1, 12)


def test_a_loop_runs_only_for_questions_about_its_induction_variable(p):
    lower, upper, step = named(p, "lb", "ub", "step")
    iv, bounds = p.loop(lower, upper, step), Bounds()
    assert bounds.proves(iv, "<", upper)
    assert bounds.compare(lower, "<", upper) is bounds.compare(step, ">", 0) is Answer.UNKNOWN
    assert bounds.lower(iv * 0 + upper - lower) is None
    assert bounds.where_defined(iv).proves(lower, "<", upper)
    (span,) = bounds.upper_in_terms_of(upper - iv, outside(iv)).formulas
    assert not bounds.is_nonnegative(span)


def test_facts_from_a_branch_stay_in_it(p):
    n = p.argument()
    outer, p.block = p.block, Block()
    branch, size, hidden = p.block, p.slice(n), Formula.of(p.op().result)
    p.block = outer
    op = p.op(body=branch, facts=[Fact("one-of", [size, Formula.of(5)])])
    assert Bounds().is_nonnegative(op.result)
    assert not Bounds().where_defined(op.result).is_nonnegative(n)
    op.facts = [Fact("one-of", [hidden, n])]
    assert Bounds().upper_in_terms_of(op.result, lambda atom: atom is not op.result) is None


def test_a_carried_value_is_not_bounded_by_the_same_iteration(p):
    iv = p.loop(0, 10, 1)
    iv.atoms[0].owner.facts = [Fact("equal", [p.value("equal", iv + 1)])]
    assert limits(iv) == (None, None)


def test_conditions_and_assumptions(p):
    n, m = named(p, "n", "m")
    half = p.value("equal", n // 2, given=[n])
    assert not Bounds().proves(half * 2, "<=", n)
    assert Bounds([n]).proves(half * 2, "<=", n)
    assert limits(n % m) == (None, None)
    assert Bounds().assuming(m - 1).proves(n % m, "<", m)
    assert Bounds().assuming(n - 3, -n + 3).constant(n) == 3


def test_symbolic_bounds(p):
    lower, upper = named(p, "lb", "ub")
    i = p.loop(lower, upper, 4)
    j = p.loop(0, i, 2)
    bounds, allowed = Bounds(), outside(i)
    assert text(bounds.upper_in_terms_of(j, allowed)) == "min(%ub - 2)"
    assert text(bounds.upper_in_terms_of(i - upper, allowed)) == "min(-1)"
    assert text(bounds.upper_in_terms_of(p.min(4, upper - i), allowed)) == "min(4, %ub - %lb)"
    assert text(bounds.upper_in_terms_of(p.max(0, i), allowed)) == "max(0, %ub - 1)"
    assert text(bounds.upper_in_terms_of((i + 1).ceildiv(3), allowed)) == "min(%ub ceildiv 3)"
    assert bounds.upper_in_terms_of(p.op().result, allowed) is None


def test_code_that_never_runs_has_bounds_but_no_constant(p):
    size = p.min(4, -p.loop(8, 8, 4) + 8)
    assert limits(size) == (0, 0) and Bounds().constant(size) is None


def test_extreme_constants_do_not_wrap(p):
    clamped = p.max(p.argument(), -(2**63))
    assert Bounds().compare(clamped, "<", -(2**63)) is Answer.NO
    assert Bounds().upper(p.min(p.argument(), 2**62) * 4) is None


@pytest.mark.parametrize("grow", ["sum", "min", "square", "select"])
def test_a_long_chain_is_read_only_in_part(p, grow, monkeypatch):
    value = other = p.tensor_argument()
    for _ in range(3000):
        if grow in ("min", "select"):
            made = p.value("min" if grow == "min" else "one-of", value + 1, other * 2)
        else:
            made = p.value("equal", value + other if grow == "sum" else value * value)
        value, other = made, value
    asked = []
    monkeypatch.setattr(type(p.function), "facts_about", lambda op, v: asked.append(v) or op.facts)
    bounds = Bounds()
    assert bounds.upper(value) is None and not bounds.proves(value, "<", 0)
    assert bounds.upper_in_terms_of(value, lambda atom: False) is None
    assert 0 < len(asked) <= MAX_ATOMS


def test_a_detached_argument_is_unknown():
    assert limits(Block([INDEX]).arguments[0]) == (None, None)
