"""What each op means on symbolic values. The modules follow those of the interpreter."""

from padopt.checking.proof.ops import control, memory, scalars, shapes, slices, structured

__all__ = ["control", "memory", "scalars", "shapes", "slices", "structured"]
