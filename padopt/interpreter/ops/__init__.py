"""What each op means. Importing this package declares them all to the machine."""

from padopt.interpreter.ops import (  # noqa: F401
    affine,
    attention,
    constants,
    control,
    elementwise,
    memory,
    parallel,
    relayout,
    scans,
    slices,
    softmax,
    structured,
    tensors,
    vectors,
)
