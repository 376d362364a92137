"""The transform dialect: the ops of scripts. `padopt.script` runs them."""

from padopt.dialects.transform import cleanup, control, inspection, navigation, rewrites

__all__ = ["cleanup", "control", "inspection", "navigation", "rewrites"]
