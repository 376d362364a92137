import random

import numpy as np
import pytest

import padopt
from padopt.ir.floats import FLOAT_FORMATS
from tests.support import llvm


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("f32", np.float32)])
def test_rounding_agrees_with_numpy(name, dtype):
    pick, format_ = random.Random(0), FLOAT_FORMATS[name]
    for _ in range(2000):
        value = pick.uniform(-2, 2) * 2.0 ** pick.randint(-format_.bias - 25, format_.bias + 1)
        with np.errstate(over="ignore"):
            assert format_.decode(format_.encode(value)) == float(dtype(value))


@llvm.needs_llvm
def test_every_format_is_spelt_as_llvm_does():
    pick = random.Random(0)
    lines = []
    for name, format_ in FLOAT_FORMATS.items():
        literals = [f"{pick.uniform(-6, 6):.{pick.randint(1, 9)}f}" for _ in range(40)]
        if name == "f8E8M0FNU":
            literals = ["0.25", "1.0", "4.0"]
        if name != "f80":
            literals += [f"0x{pick.getrandbits(format_.width):X}" for _ in range(60)]
        lines += [f'"a.b"() {{x = {literal} : {name}}} : () -> ()' for literal in literals]
    text = "\n".join(lines)
    assert (
        padopt.to_text(padopt.parse(text)).splitlines()
        == llvm.mlir_opt(text, "--allow-unregistered-dialect").splitlines()
    )
