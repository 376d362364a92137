"""The transform dialect: the ops of scripts. `padopt.script` runs them."""

from padopt.dialects.transform import (
    cleanup,
    control,
    inspection,
    layouts,
    matching,
    navigation,
    rewrites,
    tiling,
)

__all__ = [
    "cleanup",
    "control",
    "inspection",
    "layouts",
    "matching",
    "navigation",
    "rewrites",
    "tiling",
]
