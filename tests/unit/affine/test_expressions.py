import random
import re

import pytest

from padopt.affine import AffineMap, binary, constant, dim, simplify, symbol
from padopt.affine.operands import (
    MAX_COMPOSED_SIZE,
    OperandRules,
    canonicalize_operands,
    compose_operands,
)
from tests.support.llvm import mlir_opt, needs_llvm

d0, d1, s0, s1 = dim(0), dim(1), symbol(0), symbol(1)
INT64_MAX = 2**63 - 1
SMALL = [-4, -2, -1, 0, 1, 2, 2, 3, 4, 4, 6, 8]
PYTHON = {"+": "{} + {}", "-": "{} - {}", "*": "{} * {}", "floordiv": "{} // {}"}
PYTHON |= {"mod": "{} % {}", "ceildiv": "-(-{} // {})"}


def generate(rng, depth, *, semi=True, numbers=SMALL, dims=True):
    """A random expression: as built, as MLIR text, and as Python text."""
    if depth == 0 or rng.random() < 0.15:
        leaf = rng.choice([d0, d1] * dims + [s0, s1, constant(rng.choice(numbers))])
        return leaf, f"({leaf})", f"({leaf})"
    kind = rng.choice(["+", "+", "+", "-", "*", "*", "floordiv", "ceildiv", "mod"])
    options = {"semi": semi, "numbers": numbers}
    lhs = generate(rng, depth - 1, dims=dims, **options)
    if kind in "+-":
        rhs = generate(rng, depth - 1, dims=dims, **options)
    elif semi and rng.random() < 0.4:
        rhs = generate(rng, rng.choice([0, 0, 1]), dims=False, **options)
    else:
        number = rng.choice([n for n in numbers if n > 0 or kind == "*" or rng.random() < 0.1])
        rhs = constant(number), f"({number})", f"({number})"
    if kind == "*" and rng.random() < 0.3:
        lhs, rhs = rhs, lhs
    built = lhs[0] - rhs[0] if kind == "-" else binary(kind, lhs[0], rhs[0])
    return built, f"({lhs[1]} {kind} {rhs[1]})", f"({PYTHON[kind].format(lhs[2], rhs[2])})"


def samples(count, **options):
    rng = random.Random(1)
    return [generate(rng, rng.randint(1, 5), **options) for _ in range(count)]


def printed_by_llvm(texts, *flags):
    ops = "\n".join(
        f'"t.op"() {{m = affine_map<(d0, d1)[s0, s1] -> ({t})>}} : () -> ()' for t in texts
    )
    module = f"func.func @f() {{\n{ops}\nreturn\n}}"
    output = mlir_opt(module, "--allow-unregistered-dialect", "--mlir-print-local-scope", *flags)
    return re.findall(r"s1\] -> \((.*)\)>", output)


def overflows_in_divisor(expr):
    products = (e for e in expr.walk() if e.kind == "*")
    return any(
        e.lhs.largest_known_divisor * e.rhs.largest_known_divisor > INT64_MAX for e in products
    )


def has_positive_divisors(expr, dims, symbols):
    divisions = [e for e in expr.walk() if e.kind in ("floordiv", "ceildiv", "mod")]
    try:
        return all(division.rhs.evaluate(dims, symbols) > 0 for division in divisions)
    except ZeroDivisionError:
        return False


@needs_llvm
@pytest.mark.parametrize("numbers", [SMALL, [-1, 2, 3, 2**62, INT64_MAX, -INT64_MAX]])
def test_construction_prints_as_llvm(numbers):
    # LLVM wraps the known divisor of a product that overflows, and then folds a `mod` wrongly.
    cases = [case for case in samples(3000, numbers=numbers) if not overflows_in_divisor(case[0])]
    assert [str(case[0]) for case in cases] == printed_by_llvm([case[1] for case in cases])


@needs_llvm
@pytest.mark.parametrize("semi", [False, True])
def test_simplification_prints_as_llvm(semi):
    cases = samples(3000, semi=semi)
    expected = printed_by_llvm([case[1] for case in cases], "--affine-simplify-structures")
    differing = [
        (str(case[0]), text)
        for case, text in zip(cases, expected, strict=True)
        if str(simplify(case[0], 2, 2)) != text
    ]
    # Here LLVM loses one of two terms that are made of the same dim and symbol.
    lost = "d0 floordiv s1 + (d0 mod s1) * 2 + s0 + s0", "(d0 floordiv s1) * 2 + s0 * 2"
    assert differing == [lost] * semi


def test_construction_and_simplification_keep_the_value():
    rng, checked = random.Random(2), 0
    for built, _, python in samples(2000):
        for _ in range(3):
            dims, symbols = rng.choices(range(-9, 20), k=2), rng.choices(range(-2, 9), k=2)
            if has_positive_divisors(built, dims, symbols):
                names = dict(zip(["d0", "d1", "s0", "s1"], dims + symbols, strict=True))
                try:
                    expected = eval(python, names)
                except ZeroDivisionError:
                    continue
                assert built.evaluate(dims, symbols) == expected, python
                assert simplify(built, 2, 2).evaluate(dims, symbols) == expected, python
                checked += 1
    assert checked > 3000


@pytest.mark.parametrize(
    "expr",
    [
        d0 * s0 + d0 // s0,
        (s1 - s1 % s0) // s0,
        ((s0 * 3) // 2 + (s0 * s1) // 2) // s0,
        (((s0 * 3) // 2) * s1) // s0,
    ],
    ids=str,
)
def test_tempting_semi_affine_simplifications_keep_the_value(expr):
    for symbols in [(2, 5), (3, 7), (4, 9)]:
        assert simplify(expr, 1, 2).evaluate([11], symbols) == expr.evaluate([11], symbols)


def test_overflow_and_division_by_zero_are_not_folded():
    assert str(constant(INT64_MAX) + 1) == f"{INT64_MAX} + 1"
    assert (constant(-INT64_MAX - 1) // -1).kind == "floordiv"
    for undefined in (constant(1) // 0, constant(1).ceildiv(0), constant(1) % 0, d0 % -2):
        assert simplify(undefined, 1, 0) is undefined
        with pytest.raises(ZeroDivisionError):
            undefined.evaluate([1])


def test_queries():
    expr = (d1 * 4 + s0 * 6 - 2) * 3
    assert expr is (4 * d1 + 6 * s0 - 2) * 3
    form = expr.linear_form()
    assert (form.dims, form[s0], form.constant) == ({1: 12}, 18, -6)
    assert (expr.used_dims(), expr.used_symbols()) == ([1], [0])
    assert (expr.largest_known_divisor, expr.size, expr.depth) == (6, 11, 5)
    assert expr.is_pure_affine and not expr.is_symbolic
    assert (d0 // 2).linear_form() is None and not (d0 * s0).is_pure_affine
    assert not (d0 * d1).is_well_formed and not (s0 % d0).is_well_formed
    assert (d0 - s0).format("%i{}".format, "symbol(%n{})".format) == "%i0 - symbol(%n0)"


def rules_for(producers):
    """An operand is a constant (an int), a symbol ("%s..."), or else a dim."""

    def is_symbol(operand):
        if operand in producers:
            return all(map(is_symbol, producers[operand][1]))
        return isinstance(operand, int) or operand.startswith("%s")

    def constant_of(operand):
        return operand if isinstance(operand, int) else None

    return OperandRules(constant_of, is_symbol, lambda _: True, producers.get)


def test_canonical_operands():
    map_ = AffineMap(4, 2, (d0 + d1 + dim(2) * 2 + s0 + s1 * 5,))
    result, operands = canonicalize_operands(map_, ["%s", "%i", 3, "%j", "%t", "%s"], rules_for({}))
    assert str(result) == "(d0, d1)[s0] -> (d0 + s0 + d1 + s0 * 5 + 6)"
    assert operands == ["%i", "%t", "%s"]


def test_composition_never_makes_an_unreadable_map():
    rules = rules_for({"%a": (AffineMap(1, 0, (d0 + 1,)), ["%j"])})
    result, operands = compose_operands(AffineMap(1, 1, (d0 // s0,)), ["%i", "%a"], rules)
    assert (str(result), operands) == ("(d0)[s0] -> (d0 floordiv s0)", ["%i", "%a"])


def test_composition_stops_before_a_map_explodes():
    doubling = AffineMap(2, 0, (d0 // 3 + d1 // 5,))
    producers = {f"%{n + 1}": (doubling, [f"%{n}"] * 2) for n in range(100)}
    result, operands = compose_operands(AffineMap.identity(1), ["%100"], rules_for(producers))
    assert result.results[0].size <= MAX_COMPOSED_SIZE and operands[0] in producers


@needs_llvm
def test_composition_gives_the_maps_and_operands_of_llvm():
    rng, lines, composed = random.Random(3), [], []
    names = {"%s0": "%arg0", "%s1": "%arg1", "%s2": "%arg2", "%i": "%arg5", "%j": "%arg6"}
    for case in range(400):
        producers, written = {}, {}
        rules = rules_for(producers)
        for step in range(3):
            expr = constant(0)
            # The canonicalizer also uses the range of a `mod`, which composition does not.
            while expr.size < 3 or " mod " in str(expr):
                expr = generate(rng, 2, semi=False, numbers=[2, 3, 5])[0]
            pool = [*names, 7, *producers, *producers]
            operands = rng.choices(pool, k=2)
            operands += rng.choices(list(filter(rules_for(written).is_valid_symbol, pool)), k=2)
            map_, name = AffineMap(2, 2, (expr,)), f"%v{case}_{step}"
            spelled = ["%c7" if operand == 7 else operand for operand in operands]
            lines.append(
                f"{name} = affine.apply affine_map<{map_}>" + "({}, {})[{}, {}]".format(*spelled)
            )
            # The canonicalizer goes top down, and repeats until nothing changes.
            state, previous = (map_, operands), None
            while state != previous:
                state, previous = compose_operands(*state, rules), state
            producers[name], written[name] = state, (map_, operands)
        lines.append(f'"t.use"({name}) : (index) -> ()')
        composed.append(state)
    module = "func.func @f(%s0: index, %s1: index, %s2: index, %lb: index, %ub: index) {\n"
    module += "%c7 = arith.constant 7 : index\n"
    module += "affine.for %i = %lb to %ub { affine.for %j = %lb to %ub {\n"
    module += "\n".join(lines) + "}}\nreturn\n}"
    flags = "--allow-unregistered-dialect", "--mlir-print-local-scope", "--canonicalize"
    output = mlir_opt(module, *flags)
    applies = dict(re.findall(r"(%\d+) = affine.apply (.*)", output))
    found, expected = [], []
    for (map_, operands), used in zip(
        composed, re.findall(r't.use"\((.*?)\)', output), strict=True
    ):
        if map_.results[0].depth > 1:
            text = re.fullmatch(r"affine_map<(.*)>(.*)", applies[used])
            expected.append((text[1], re.findall(r"%\w+", text[2])))
            found.append((str(map_), [names[operand] for operand in operands]))
    assert found == expected and len(found) > 300
