"""Moves a pad out of loops: into a tensor of tiles, or around a loop that accumulates.

docs/hoisting-algorithm.md walks through the modules.
"""

from padopt.transforms.hoisting.pads.planning import Options, Plan, plan
from padopt.transforms.hoisting.pads.rewriting import apply

__all__ = ["Options", "Plan", "apply", "plan"]
