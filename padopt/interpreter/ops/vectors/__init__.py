"""The vector dialect, on vectors of fixed size. A vector is an `Array` that never changes."""

from padopt.interpreter.ops.vectors import arithmetic, loads, masks, shapes, transfers  # noqa: F401
