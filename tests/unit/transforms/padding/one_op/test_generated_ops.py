"""Random ops, tiled and padded in random ways, compute what they did."""

import random

import pytest

import padopt
from tests.support import llvm
from tests.support.equivalence import assert_same
from tests.support.programs import linalg_op

TRIES = 8


def listed(numbers):
    return ",".join(map(str, numbers))


def tile(pick, loops):
    sizes, order = pick.choices(range(5), k=loops), pick.sample(range(loops), loops)
    return f"tile{{sizes={listed(sizes)} interchange={listed(order)}}}"


def pad(pick, loops):
    dims = pick.sample(range(loops), pick.randint(1, loops))
    multiples = pick.choices(range(1, 6), k=len(dims))
    return pick.choice(["pad", "pad{4}", f"pad{{dims={listed(dims)} {listed(multiples)}}}"])


EVIDENCE = {tile: "scf.for ", pad: "tensor.pad "}


def rewrite(program, seed):
    """Each step draws options until they apply, since some leave an op as it is."""
    pick = random.Random(seed)
    steps = pick.choice([[pad], [tile, pad], [tile, tile, pad], [pad, tile], [pad, pad]])
    module, text = padopt.parse(program.text), program.text
    for step in steps:
        before = text.count(EVIDENCE[step])
        for _ in range(TRIES):
            padopt.run(module, step(pick, program.loops))
            text = padopt.to_text(module)
            if text.count(EVIDENCE[step]) > before:
                break
        else:
            pytest.fail(f"no {step.__name__} applied to:\n{text}")
    return text


@pytest.mark.parametrize("seed", range(20))
def test_by_the_checker(seed):
    program = linalg_op(seed)
    assert_same(program.text, rewrite(program, seed), program.inputs)


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(100, 106))
def test_by_llvm(seed):
    program = linalg_op(seed)
    llvm.assert_same_results(program.text, rewrite(program, seed), *program.inputs)
