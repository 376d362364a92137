"""Helpers shared by the tests; docs/testing.md shows how to use them."""

import os
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))


def path_with_scripts():
    """A PATH on which this environment's `padopt`, `lit` and `filecheck` come first."""
    return os.pathsep.join([str(SCRIPTS), os.environ["PATH"]])
