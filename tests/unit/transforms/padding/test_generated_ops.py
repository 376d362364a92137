"""Random ops, tiled and padded in random ways, compute what they did."""

import random

import pytest

import padopt
from tests.support import llvm
from tests.support.equivalence import assert_same
from tests.support.programs import linalg_op


def listed(numbers):
    return ",".join(map(str, numbers))


def tile(pick, loops):
    sizes, order = pick.choices(range(5), k=loops), pick.sample(range(loops), loops)
    return f"tile{{sizes={listed(sizes)} interchange={listed(order)}}}"


def pad(pick, loops):
    dims = pick.sample(range(loops), pick.randint(1, loops))
    multiples = pick.choices(range(1, 5), k=len(dims))
    return pick.choice(["pad", "pad{4}", f"pad{{dims={listed(dims)} {listed(multiples)}}}"])


def rewrite(program, seed):
    pick = random.Random(seed)
    steps = pick.choice([[pad], [tile, pad], [tile, tile, pad], [pad, tile], [pad, pad]])
    module = padopt.parse(program.text)
    padopt.run(module, *(step(pick, program.loops) for step in steps))
    return padopt.to_text(module)


@pytest.mark.parametrize("seed", range(20))
def test_by_the_checker(seed):
    program = linalg_op(seed)
    assert_same(program.text, rewrite(program, seed), program.inputs)


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(100, 106))
def test_by_llvm(seed):
    program = linalg_op(seed)
    llvm.assert_same_results(program.text, rewrite(program, seed), *program.inputs)
