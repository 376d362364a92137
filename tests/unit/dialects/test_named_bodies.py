import pytest

import padopt
from tests.support import ROOT

MATMUL = (ROOT / "docs/examples/plain-matmul.mlir").read_text()
GENERIC = padopt.to_text(padopt.parse(MATMUL.replace("linalg.matmul", "linalg.mul")), generic=True)


@pytest.mark.parametrize(
    ("old", "new", "printed"),
    [
        ('"arith.mulf"(%arg3, %arg4)', '"arith.mulf"(%arg4, %arg3)', "linalg.mul"),
        ('"arith.mulf"(%arg3, %arg4)', '"arith.mulf"(%arg3, %arg3)', "arith.mulf %in, %in :"),
        ("arith.mulf", "arith.maximumf", "arith.maximumf"),
    ],
)
def test_the_custom_form_says_what_the_given_body_did(old, new, printed):
    assert old in GENERIC
    assert printed in padopt.to_text(padopt.parse(GENERIC.replace(old, new)))
