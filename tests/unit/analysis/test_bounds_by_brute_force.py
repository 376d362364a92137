"""Seeded random loop nests, run in full. `pytest -s` prints how often the bounds are exact."""

import itertools
import random

import pytest

from padopt.analysis.bounds import Bounds
from padopt.ir import Extent, Formula

NESTS = 120


def defined_outside(loop):
    return lambda atom: not loop.defines(atom.value if isinstance(atom, Extent) else atom)


def evaluate(formula, state):
    return formula.expr.evaluate((), [state[atom] for atom in formula.atoms])


def run(block, states):
    """Every state in which the end of the innermost loop is reached."""
    for op in block.ops:
        following = []
        for state in states:
            if op.extent is not None:
                size = evaluate(op.extent, state)
                following += [state | {Extent(op.result, 0): size}] * (size >= 0)
                continue
            (fact,) = op.facts
            numbers = [evaluate(formula, state) for formula in fact.formulas]
            if fact.relation == "induction":
                iv = op.regions[0].block.arguments[0]
                following += [state | {iv: n} for n in range(*numbers)] if numbers[2] > 0 else []
            else:
                taken = {"min": [min(numbers)], "max": [max(numbers)]}.get(fact.relation, numbers)
                following += [state | {op.result: n} for n in taken]
        states = following
        if op.regions:
            return run(op.regions[0].block, states)
    return states


def tiled_nest(p, rng):
    n, known, ivs = p.argument(), [], []
    upper = rng.choice([n, n, n * 2, Formula.of(rng.randint(5, 40))])
    for steps in ([4, 6, 8, 16], [2, 3, 4])[: rng.randint(1, 2)]:
        step = rng.choice(steps)
        iv = p.loop(rng.choice([0, 0, 1]), upper, step)
        size = p.slice(p.min(step, upper - iv))
        ivs.append(iv)
        known += [size, -size + step, upper - iv - size, (size - 1) * 2 + known[0] if known else iv]
        known += [size.ceildiv(2), iv % 4, p.max(0, size - 2)]
        upper = rng.choice([size, size, iv + 1])
    return ivs, known, [range(-1, 50)]


def wild_nest(p, rng):
    known, ivs = [p.argument(), p.argument()], []

    def pick():
        a, b = rng.choice(known), rng.choice([*known, rng.randint(-3, 6)])
        c = rng.choice([2, 3, 4, -2])
        choices = [a, a, a + b, a - b, a * c + b, a // c, a.ceildiv(c), a % abs(c), a * b]
        return rng.choice(choices)

    for _ in range(rng.randint(1, 2)):
        lower, step = rng.choice([0, known[1]]), rng.choice([1, 2, 3, known[1]])
        ivs.append(p.loop(lower, p.min(pick(), 7), step))
        known.append(ivs[-1])
        for _ in range(2):
            kind = rng.choice(["min", "max", "one-of", "slice", "divide"])
            if kind == "divide":
                divisor = p.max(1, rng.choice(known))
                made = rng.choice([pick() // divisor, pick() % divisor, pick().ceildiv(divisor)])
                known.append(p.value("equal", made))
            else:
                known.append(p.slice(pick()) if kind == "slice" else p.value(kind, pick(), pick()))
    return ivs, [pick() for _ in range(4)] + known[-2:], [range(-2, 7), range(-2, 4)]


@pytest.mark.parametrize(("build", "least_exact"), [(tiled_nest, 0.95), (wild_nest, 0.7)])
def test_bounds_are_sound_and_mostly_exact(new_program, build, least_exact):
    exact = given = 0
    for seed in range(NESTS):
        p, rng = new_program(), random.Random(seed)
        ivs, quantities, ranges = build(p, rng)
        entry = p.function.regions[0].block
        inputs = [dict(zip(entry.arguments, x, strict=True)) for x in itertools.product(*ranges)]
        states = run(entry, inputs)
        if not states:
            continue
        states = states if len(states) < 2000 else rng.sample(states, 2000)
        bounds, allowed = Bounds().where_defined(*ivs), defined_outside(ivs[0].atoms[0].owner)
        for quantity in rng.sample(quantities, 4):
            values = [evaluate(quantity, state) for state in states]
            low, high = min(values), max(values)
            assert not bounds.proves(quantity, "<", high), seed
            assert not bounds.proves(quantity, ">", low), seed
            assert not bounds.is_multiple(quantity, 2) or all(v % 2 == 0 for v in values), seed
            for found, truth, sign in (
                (bounds.upper(quantity), high, 1),
                (bounds.lower(quantity), low, -1),
            ):
                if found is not None:
                    assert sign * found >= sign * truth, seed
                    exact, given = exact + (found == truth), given + 1
                else:
                    # In a tiled nest, only what grows with the input has no constant bound.
                    assert build is wild_nest or sign * truth > 16, seed
            for sign in (1, -1):
                if (bound := bounds.upper_in_terms_of(quantity * sign, allowed)) is None:
                    assert build is wild_nest, seed
                    continue
                assert all(allowed(atom) for formula in bound.formulas for atom in formula.atoms)
                combine = {"min": min, "max": max}[bound.combine]
                for state, value in zip(states, values, strict=True):
                    limit = combine(evaluate(formula, state) for formula in bound.formulas)
                    assert limit >= sign * value, seed
    print(f"{build.__name__}: {exact} of {given} constant bounds are exact")
    assert exact >= least_exact * given > NESTS
