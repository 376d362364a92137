"""A named linalg op is never printed with a body other than the one that its name implies."""

from dataclasses import dataclass

import pytest

import padopt
from tests.support import ROOT
from tests.support.equivalence import assert_same

MATMUL = (ROOT / "docs/examples/plain-matmul.mlir").read_text()
GENERIC = padopt.to_text(padopt.parse(MATMUL.replace("linalg.matmul", "linalg.mul")), generic=True)
COPY = """func.func @f(%a: tensor<4xf32>, %b: tensor<4xf16>, %ok: i1) -> tensor<4xf16> {
  %r = "linalg.copy"(%a, %b) <{operandSegmentSizes = array<i32: 1, 1>}> ({
  ^bb0(%x: f32, %y: f16):
    BODY : f32 to f16
    linalg.yield %z : f16
  }) : (tensor<4xf32>, tensor<4xf16>) -> tensor<4xf16>
  return %r : tensor<4xf16>
}"""
RANDOM = """func.func @f(%o: tensor<4x1xf32>, %seed: i32) -> tensor<4x1xf32> {
  %lo = arith.constant 0.0 : f64
  %hi = arith.constant 100.0 : f64
  %r = linalg.fill_rng_2d ins(%lo, %hi, %seed : f64, f64, i32) outs(%o : tensor<4x1xf32>)
      -> tensor<4x1xf32>
  return %r : tensor<4x1xf32>
}"""


def rewritten(text, *passes):
    module = padopt.parse(text)
    padopt.run(module, *passes)
    return padopt.to_text(module)


@pytest.mark.parametrize(
    ("old", "new", "printed"),
    [
        ('"arith.mulf"(%arg3, %arg4)', '"arith.mulf"(%arg4, %arg3)', "linalg.mul"),
        ('"arith.mulf"(%arg3, %arg4)', '"arith.mulf"(%arg3, %arg3)', "arith.mulf %in, %in :"),
        ("arith.mulf", "arith.maximumf", "arith.maximumf"),
        ("fastmath<none>", "fastmath<nnan>", "fastmath<nnan>"),
    ],
)
def test_the_custom_form_says_what_the_given_body_did(old, new, printed):
    assert old in GENERIC
    assert printed in rewritten(GENERIC.replace(old, new))


@pytest.mark.parametrize(
    ("body", "printed"),
    [
        ("%z = arith.truncf %x", "linalg.copy"),
        ("%unused = arith.negf %x : f32\n%z = arith.truncf %x", "linalg.copy"),
        ("%z = arith.truncf %x toward_zero", "toward_zero"),
        ('cf.assert %ok, "no"\n%z = arith.truncf %x', "cf.assert"),
        ('"my.log"(%x) : (f32) -> ()\n%z = arith.truncf %x', "my.log"),
        ('scf.if %ok { cf.assert %ok, "no" }\n%z = arith.truncf %x', "cf.assert"),
        ("%one = arith.constant 1.0 : f32\n%z = arith.truncf %one", "1.0"),
    ],
)
def test_attributes_and_effects_in_a_given_body_are_kept(body, printed):
    assert printed in rewritten(COPY.replace("BODY", body))


def test_a_tile_that_reads_its_index_shows_its_offset():
    tiled = rewritten(RANDOM, "tile{sizes=2,1}")
    assert "scf.for" in tiled and "linalg.index" in tiled
    assert_same(RANDOM, tiled, inputs=["4x1 7"])


def test_cleanups_leave_an_implied_body_alone():
    assert rewritten(RANDOM, "canonicalize,cse") == rewritten(RANDOM)


def relax_additions(root):
    for op in root.walk():
        if op.name == "arith.addf":
            op.update(fastmath="reassoc")


@dataclass(frozen=True)
class Relax(padopt.Pass):
    """Let every addition be reassociated."""

    def run(self, root, context):
        relax_additions(root)


def test_a_body_that_a_pass_edits_is_printed():
    text = rewritten(MATMUL, Relax())
    assert "linalg.generic" in text and "fastmath<reassoc>" in text


@pytest.mark.parametrize("keep_names", [False, True])
def test_the_printer_refuses_to_drop_an_edit(keep_names):
    module = padopt.parse(MATMUL, keep_names=keep_names)
    relax_additions(module)
    with pytest.raises(padopt.InputError, match="a body that its name does not imply"):
        padopt.to_text(module, keep_names=keep_names)
