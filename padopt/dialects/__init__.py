"""One module or folder for each dialect. Each is registered here, and imported on first use."""

import os

from padopt.ir.registry import REGISTRY, Dialect

for _entry in sorted(os.listdir(__path__[0])):
    if (_name := _entry.removesuffix(".py")).isalpha() and _name != "common":
        REGISTRY.add(Dialect(_name, f"{__name__}.{_name}"))

REGISTRY.borrowed["iree_linalg_ext"] = f"{__name__}.iree_linalg_ext"
REGISTRY.borrowed["tm_tensor"] = f"{__name__}.common.scans"
