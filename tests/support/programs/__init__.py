"""Seeded generators of valid programs, each with inputs on which it is defined."""

from tests.support.programs.chains import tensor_chain
from tests.support.programs.nests import tiled_nest
from tests.support.programs.networks import LAYERS, network
from tests.support.programs.structured import LINALG_KINDS, linalg_op
from tests.support.programs.writer import Program

__all__ = [
    "LAYERS",
    "LINALG_KINDS",
    "Program",
    "linalg_op",
    "network",
    "tensor_chain",
    "tiled_nest",
]
