"""Declines that only a script reaches."""

from padopt.script import applying
from tests.support.scripts import diagnostics, match, run_script

UNBOUNDED = """
func.func @main(%v: tensor<4xf32>, %ends: tensor<3xindex>, %n: index, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    %end = tensor.extract %ends[%j] : tensor<3xindex>
    scf.for %k = %c0 to %end step %c1 {
      %size = affine.min affine_map<(k)[n] -> (k, n)>(%k)[%n]
      %one = tensor.extract_slice %v[%k] [1] [1] : tensor<4xf32> to tensor<1xf32>
      %box = tensor.pad %one low[0] high[1] {
      ^bb0(%i: index):
        tensor.yield %zero : f32
      } : tensor<1xf32> to tensor<2xf32>
      "my.use"(%box, %size) : (tensor<2xf32>, index) -> ()
    }
  }
  return
}
"""


def codes(script, **payload):
    return [found.code for found in diagnostics(run_script(script, **payload), "error")]


def test_a_nest_with_no_bound_on_a_trip_count():
    script = (
        match("%pad", "tensor.pad")
        + '%outer = transform.get_parent_op %pad {op_name = "scf.for", nth_parent = 2}'
        + " : (!op) -> !op\n"
        + "transform.structured.hoist_pad.build_packing_loop_nest %pad above %outer"
        + " : (!op, !op) -> !op"
    )
    assert codes(script, payload=UNBOUNDED) == ["unbounded-loop"]


def test_a_minimum_that_needs_all_its_results():
    script = match("%min", "affine.min") + "transform.affine.simplify_min_max_affine_ops %min : !op"
    assert codes(script, payload=UNBOUNDED) == ["all-results-needed"]


def test_patterns_that_do_not_settle(monkeypatch):
    script = match("%f", "func.func") + "transform.apply_patterns to %f {} : !op"
    assert codes(script) == []
    monkeypatch.setattr(applying, "apply_greedily", lambda *_: False)
    assert codes(script) == ["no-fixed-point"]
