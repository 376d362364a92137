"""What the passes make of whole networks is proved, at a cost that is linear in their length."""

import shlex

import pytest

from padopt.checking.proof import prover
from padopt.driver import Status
from tests.support.equivalence import said
from tests.support.programs import layers, lowerable, network
from tests.support.programs.networks import LAYERS
from tests.support.proofs import is_proved, proof_of
from tests.support.rewrites import program_rewritten_by
from tests.support.scripts import run_text


def assert_proved(text, flags):
    outcome = run_text(text, *flags, "--prove", "--remarks")
    assert outcome.status is Status.DONE, said(outcome)
    assert "is proved" in said(outcome)


@pytest.mark.parametrize("layer", LAYERS)
def test_each_kind_of_layer_is_proved_once_aligned(layer):
    text = network(1, [layer, "relu"]).text
    assert "tensor.pad" in run_text(text, "--align=4").text
    assert_proved(text, ["--align=4", "--canonicalize", "--cse"])


@pytest.mark.parametrize("case", range(2))
@pytest.mark.parametrize(
    ("generate", "flags"),
    [
        (layers.network, "--pack='m=4 n=4 k=2'"),
        (layers.network, "--tile='m=2 n=3 fuse=true parallel=true' --tile='k=2 peel=true'"),
        (layers.padded_layers, "--fuse-pad"),
        (lowerable.pads, "--bufferize-pad"),
        (lowerable.relayout, "--lower-pack"),
        (lambda seed: network(seed, ["dense", "softmax"], dynamic=True), "--bucket=4,8"),
    ],
)
def test_schedules_and_layouts_are_proved(generate, flags, case):
    words = shlex.split(flags)
    assert_proved(program_rewritten_by(generate, case, *words).text, [*words, "--canonicalize"])


def test_a_network_whose_padding_is_not_mended_stops_the_proof_at_the_op_that_reads_it():
    text = network(1, ["exponential", "dense"], dynamic=False).text
    aligned = run_text(text, "--align=16").text
    assert "arith.cmpi slt" in aligned
    unmended = proof_of(text, aligned.replace("arith.cmpi slt", "arith.cmpi sle"))
    assert isinstance(unmended, prover.Unproved)
    assert unmended.op.name.startswith("linalg.")


def test_the_work_grows_linearly_with_the_layers(monkeypatch):
    monkeypatch.setattr(prover, "_BUDGET_PER_OP", 0)

    def work(count):
        text = network(3, ["dense", "bias", "exponential"] * count, dynamic=False).text
        shares = []
        aligned = run_text(text, "--align=16").text
        assert is_proved(text, aligned, progress=lambda name, share: shares.append(share))
        return shares[-1]

    assert work(32) < 6 * work(8)


def test_a_product_with_padded_ones_is_proved():
    text = """func.func @f(%x: tensor<3xf32>) -> tensor<3xf32> {
      %ones = arith.constant dense<1.0> : tensor<3xf32>
      %r = arith.mulf %ones, %x : tensor<3xf32>
      return %r : tensor<3xf32>
    }"""
    padded = """func.func @f(%x: tensor<3xf32>) -> tensor<3xf32> {
      %one = arith.constant 1.0 : f32
      %zero = arith.constant 0.0 : f32
      %c3 = arith.constant 3 : index
      %ones = tensor.generate { ^bb0(%i: index):
        %is_real = arith.cmpi slt, %i, %c3 : index
        %e = arith.select %is_real, %one, %zero : f32
        tensor.yield %e : f32
      } : tensor<3xf32>
      %r = arith.mulf %ones, %x : tensor<3xf32>
      return %r : tensor<3xf32>
    }"""
    assert is_proved(text, padded)
    assert not is_proved(text, padded.replace("constant 3", "constant 2"))


def test_folded_weights_are_proved_only_if_every_element_is_right():
    text = """func.func @f() -> tensor<2x3xf32> {
      %half = arith.constant 0.5 : f32
      %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
      %p = tensor.pad %w low[0, 1] high[0, 0] {
      ^bb0(%i: index, %j: index):
        tensor.yield %half : f32
      } : tensor<2x2xf32> to tensor<2x3xf32>
      return %p : tensor<2x3xf32>
    }"""
    folded = run_text(text, "--fold-constants", "--canonicalize").text
    assert "tensor.pad" not in folded
    assert is_proved(text, folded)
    assert not is_proved(text, folded.replace("4.000000e+00", "4.500000e+00"))


def test_a_buffer_that_a_loop_writes_is_not_followed():
    text = """func.func @f(%x: f32, %y: f32, %n: index) -> tensor<4xf32> {
      %m = memref.alloc() : memref<4xf32>
      linalg.fill ins(%x : f32) outs(%m : memref<4xf32>)
      affine.for %i = 0 to %n { linalg.fill ins(%y : f32) outs(%m : memref<4xf32>) }
      %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
      return %t : tensor<4xf32>
    }"""
    assert "outside its loop" in proof_of(text, text).reason


def test_a_lookup_of_padded_token_ids_is_proved_only_if_the_padding_is_a_row():
    text = """#id = affine_map<(i) -> (i)>
    #map = {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
    func.func @main(%ids: tensor<5xi64>, %table: tensor<9xf32>, %w: tensor<5x3xf32>,
                    %x0: tensor<5xf32>, %y0: tensor<3xf32>) -> tensor<3xf32> {
      %zero = arith.constant 0 : i64
      %count = arith.constant 9 : i64
      %rows = linalg.generic #map ins(%ids : tensor<5xi64>) outs(%ids : tensor<5xi64>) {
      ^bb0(%id: i64, %out: i64):
        %is_negative = arith.cmpi slt, %id, %zero : i64
        %from_end = arith.addi %id, %count : i64
        %row = arith.select %is_negative, %from_end, %id : i64
        linalg.yield %row : i64
      } -> tensor<5xi64>
      %x = linalg.generic #map ins(%rows : tensor<5xi64>) outs(%x0 : tensor<5xf32>) {
      ^bb0(%row: i64, %out: f32):
        %i = arith.index_cast %row : i64 to index
        %e = tensor.extract %table[%i] : tensor<9xf32>
        linalg.yield %e : f32
      } -> tensor<5xf32>
      %y = linalg.vecmat ins(%x, %w : tensor<5xf32>, tensor<5x3xf32>)
                         outs(%y0 : tensor<3xf32>) -> tensor<3xf32>
      return %y : tensor<3xf32>
    }"""
    aligned = run_text(text, "--align=4").text
    assert "tensor<8xi64>" in aligned and "scf.if" not in aligned
    assert is_proved(text, aligned)
    assert not is_proved(text, aligned.replace("constant 0 : i64", "constant 9 : i64", 1))
