import random

import pytest

from tests.support.equivalence import assert_equivalent
from tests.support.programs import linalg_op, tiled_nest


@pytest.mark.parametrize("seed", range(10))
def test_hoisting_out_of_a_random_nest(seed):
    program = tiled_nest(seed)
    loops = random.Random(seed).choice(["auto", "1", "2", "3"])
    assert_equivalent(program.text, f"--hoist-padding={loops}", inputs=program.inputs)


@pytest.mark.parametrize("seed", range(10))
def test_hoisting_after_tiling_and_padding(seed):
    program, pick = linalg_op(seed), random.Random(seed)
    sizes = ",".join(pick.choice("0234") for _ in range(program.loops))
    flags = f"--tile={sizes}", "--pad", "--hoist-padding=9 outputs=true"
    assert_equivalent(program.text, *flags, inputs=program.inputs)
