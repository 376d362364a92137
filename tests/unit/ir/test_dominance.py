import random

import pytest

import padopt
from padopt.ir.dominance import immediate_dominators


def reached(entry, avoided):
    seen, pending = set(), [entry]
    while pending:
        if (block := pending.pop()) is not avoided and block not in seen:
            seen.add(block)
            pending += block.last.successors
    return seen


@pytest.mark.parametrize("seed", range(30))
def test_a_block_dominates_those_that_cannot_be_reached_without_it(seed):
    pick = random.Random(seed).randrange
    blocks = [f"^b{n}: cf.cond_br %c, ^b{pick(9)}, ^b{pick(9)}\n" for n in range(9)]
    module = padopt.parse(f"func.func @f(%c: i1) {{\ncf.br ^b0\n{''.join(blocks)}}}")
    region = module.regions[0].block.first.regions[0]
    dominators = immediate_dominators(region)
    assert set(dominators) == reached(region.block, None)
    for block in dominators:
        chain = [block]
        while chain[-1] is not region.block:
            chain.append(dominators[chain[-1]])
        assert set(chain) == {b for b in dominators if block not in reached(region.block, b)}
