"""A `PaddingModel` for each kind of op. Importing this package registers them."""

from padopt.transforms.padding.models import (  # noqa: F401
    attention,
    borders,
    control_flow,
    elementwise,
    reshapes,
    scans,
    slices,
    softmax,
    structured,
)
