import random

import pytest

from tests.support.equivalence import assert_equivalent
from tests.support.hoisting import hoist
from tests.support.programs import linalg_op, tiled_nest

HOISTED = {"packed", "moved", "carried"}


def assert_hoisted(text, options, inputs):
    hoisted = hoist(text, options)
    assert HOISTED.intersection(hoisted.codes), hoisted.codes
    checked = assert_equivalent(text, f"--hoist-padding={options}", inputs=inputs)
    assert checked == hoisted.text != hoist(text, "loops=0").text


@pytest.mark.parametrize("seed", range(10))
def test_hoisting_out_of_a_random_nest(seed):
    program = tiled_nest(seed)
    assert_hoisted(program.text, f"loops={seed % 3 + 1}", program.inputs)


@pytest.mark.parametrize("seed", range(10))
def test_hoisting_after_tiling_and_padding(seed):
    program, pick = linalg_op(seed), random.Random(seed)
    sizes = ",".join(pick.choice("234") for _ in range(program.loops))
    padded = assert_equivalent(program.text, f"--tile={sizes}", "--pad", inputs=program.inputs)
    assert_hoisted(padded, "loops=9 outputs=true", program.inputs)


def test_auto_hoists_out_of_most_random_nests():
    programs = [tiled_nest(seed) for seed in range(10, 18)]
    reused = [each for each in programs if HOISTED.intersection(hoist(each.text).codes)]
    assert len(reused) > len(programs) / 2
    for program in reused:
        assert_hoisted(program.text, "loops=auto", program.inputs)
