"""All passes, in random orders and with the checker's own choice of inputs."""

import random

import pytest

from tests.support.equivalence import assert_equivalent
from tests.support.programs import layers, linalg_op, lowerable, tensor_chain, tiled_nest
from tests.support.rewrites import flags_that_rewrite, program_rewritten_by

# Each pass, with a generator of programs that it rewrites.
GENERATORS = {
    "--tile=2,3": linalg_op,
    "--pad=4": linalg_op,
    "--hoist-padding=auto": tiled_nest,
    "--make-loop-independent=1": lowerable.pad_in_loops,
    "--swap-slice-of-pad": lowerable.slice_of_pad,
    "--lower-pack": lowerable.relayout,
    "--decompose-pad": lowerable.pads,
    "--resolve-dims": tensor_chain,
    "--canonicalize": tensor_chain,
    "--cse": tiled_nest,
    "--loop-invariant-code-motion": tiled_nest,
    "--pack=m=2 n=2 k=2": layers.network,
    "--fuse-pad": layers.padded_layers,
    "--bufferize-pad": lowerable.pads,
}


@pytest.mark.parametrize(("case", "first"), list(enumerate(GENERATORS)))
def test_each_pass_is_followed_by_the_others_in_any_order(case, first):
    text = program_rewritten_by(GENERATORS[first], case, first).text
    others = [flag for flag in GENERATORS if flag != first]
    random.Random(first).shuffle(others)
    assert len(flags_that_rewrite(text, first, *others)) > 1
    assert_equivalent(text, first, *others)
