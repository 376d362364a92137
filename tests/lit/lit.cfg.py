# ruff: noqa: F821, E402 (lit defines `config` and `lit_config`)
import os
import shlex
import sys
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parents[2]
if str(root) not in sys.path:
    sys.path.insert(0, str(root))

from tests.support import llvm, path_with_scripts

config.name = "padopt"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params.get("output", str(root / "build" / "lit"))
config.environment["PATH"] = path_with_scripts()

mode = "update" if "update" in lit_config.params else "check"
expect = shlex.join([sys.executable, "-IS", str(root / "tests/support/expect.py"), mode])
config.substitutions += [
    ("%expect", f'{expect} "%s"'),
    ("%examples", shlex.quote(str(root / "docs" / "examples"))),
    (r"(?<![\w/.-])FileCheck(?![\w/.-])", "filecheck"),
]

if not llvm.MISSING:
    config.available_features.add("llvm")
elif llvm.REQUIRED:
    lit_config.fatal(f"CI may not skip the tests that use LLVM: {llvm.MISSING}")
