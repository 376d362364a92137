"""All passes, in random orders and with the checker's own choice of inputs."""

import random

import pytest

from tests.support.equivalence import assert_equivalent
from tests.support.programs import linalg_op, lowerable, tensor_chain, tiled_nest

REWRITES = [
    *("--tile=2,3", "--pad=4", "--hoist-padding=auto", "--make-loop-independent=1"),
    *("--swap-slice-of-pad", "--lower-pack", "--decompose-pad", "--resolve-dims"),
    *("--canonicalize", "--cse", "--loop-invariant-code-motion"),
]
GENERATORS = [linalg_op, tensor_chain, tiled_nest, lowerable.slice_of_pad, lowerable.relayout]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("generate", GENERATORS)
def test_every_pass_in_any_order(generate, seed):
    flags = random.Random(f"{generate.__name__} {seed}").sample(REWRITES, len(REWRITES))
    assert_equivalent(generate(seed).text, *flags)
