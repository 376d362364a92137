"""Pads the loops of a linalg op on tensors, with values or masks that keep its results."""

from padopt.transforms.padding.building import Padded, apply
from padopt.transforms.padding.options import CopyBack, Options
from padopt.transforms.padding.planning import Plan, plan

__all__ = ["CopyBack", "Options", "Padded", "Plan", "apply", "plan"]
