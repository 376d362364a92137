"""`--bufferize-pad=alloc=stack` lets no buffer outlive its block, and no loop grow the stack."""

import pytest

from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import codes, diagnostics, match, run_text

FLAG = "--bufferize-pad=alloc=stack"
PAD = """%p = tensor.pad %x low[1] high[1] {
  ^bb0(%k: index):
    tensor.yield %v : f32
  } : tensor<4xf32> to !t
"""


def main(body):
    text = f"""func.func @main(%x: tensor<4xf32>, %d: !t, %v: f32, %n: index) -> !t {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %big = tensor.splat %v : !u
      {body}
      return %r : !t
    }}"""
    return text.replace("!t", "tensor<6xf32>").replace("!u", "tensor<8xf32>")


FOLD_TO_THE_PAD = {
    "whole insertion": "%r = tensor.insert_slice %p into %d[0] [6] [1] : !t into !t",
    "copy": "%r = linalg.copy ins(%p : !t) outs(%d : !t) -> !t",
    "transpose": "%r = linalg.transpose ins(%p : !t) outs(%d : !t) permutation = [0]",
    "concat of one": "%r = tensor.concat dim(0) %p : (!t) -> !t",
    "slice of an insertion": """%i = tensor.insert_slice %p into %big[1] [6] [1] : !t into !u
        %r = tensor.extract_slice %i[1] [6] [1] : !u to !t""",
    "write of a read": """%w = vector.transfer_read %p[%c0], %v {in_bounds = [true]}
            : !t, vector<6xf32>
        %r = vector.transfer_write %w, %d[%c0] {in_bounds = [true]} : vector<6xf32>, !t""",
    "parallel insertion": """%r = scf.forall (%i) in (1) shared_outs(%o = %d) -> !t {
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %p into %o[%i] [6] [1] : !t into !t
          }
        }""",
}


@pytest.mark.parametrize("name", FOLD_TO_THE_PAD)
def test_what_may_fold_to_the_buffer_is_copied_before_it_is_returned(name):
    assert "alloc_tensor() copy(" in run_text(main(PAD + FOLD_TO_THE_PAD[name]), FLAG).text


@llvm.needs_llvm
@pytest.mark.parametrize("name", ["whole insertion", "copy", "slice of an insertion"])
def test_the_result_survives_canonicalization(name):
    text = main(PAD + FOLD_TO_THE_PAD[name])
    after = llvm.mlir_opt(run_text(text, FLAG).text, "--canonicalize")
    assert "memref.alloca" in after
    llvm.assert_same_results(text, after, [(4,), (6,), 9.0, 0], data="mixed")


def test_a_tile_that_is_inserted_is_not_copied():
    body = f"""%all = scf.for %i = %c0 to %n step %c1 iter_args(%t = %big) -> !u {{
      {PAD}
      %next = tensor.insert_slice %p into %t[%i] [6] [1] : !t into !u
      scf.yield %next : !u
    }}
    %r = tensor.extract_slice %all[1] [6] [1] : !u to !t"""
    after = assert_equivalent(main(body), FLAG, inputs=["4 6 9 2"])
    assert "alloc_tensor" not in after and after.index("memref.alloca") < after.index("scf.for")


def in_a_forall(mapping=""):
    return main(f"""%r = scf.forall (%i) in (6) shared_outs(%o = %d) -> !t {{
      {PAD}
      %one = tensor.extract_slice %p[%i] [1] [1] : !t to tensor<1xf32>
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %one into %o[%i] [1] [1] : tensor<1xf32> into !t
      }}
    }} {mapping}""")


def test_parallel_iterations_get_their_buffers_from_the_heap():
    assert "memref.alloc()" in assert_equivalent(in_a_forall(), FLAG, inputs=["4 6 9 0"])
    [warning] = diagnostics(run_text(in_a_forall(), FLAG), "warning")
    assert warning.code == "stack-grows"


def test_each_thread_has_a_stack_of_its_own():
    outcome = run_text(in_a_forall("{mapping = [#gpu.thread<x>]}"), FLAG)
    assert outcome.text.index("scf.forall") < outcome.text.index("memref.alloca")
    assert not outcome.messages


LOOP_OF_BRANCHES = main(f"""cf.br ^loop(%c0, %d : index, !t)
    ^loop(%i: index, %t: !t):
      {PAD}
      %element = tensor.extract %p[%i] : !t
      %r = tensor.insert %element into %t[%i] : !t
      %next = arith.addi %i, %c1 : index
      %again = arith.cmpi slt, %next, %n : index
      cf.cond_br %again, ^loop(%next, %r : index, !t), ^end
    ^end:""")


def test_a_buffer_leaves_a_loop_of_branches():
    after = assert_equivalent(LOOP_OF_BRANCHES, FLAG, inputs=["4 6 9 5"])
    assert after.index("memref.alloca") < after.index("cf.br")


def test_a_dynamic_buffer_in_a_loop_of_branches_is_on_the_heap():
    text = LOOP_OF_BRANCHES.replace("high[1]", "high[%i]").replace(
        "to tensor<6xf32>", "to tensor<?xf32>"
    )
    after = run_text(text.replace("%p[%i] : tensor<6", "%p[%i] : tensor<?"), FLAG).text
    assert "memref.alloc(" in after and "memref.alloca" not in after


def test_there_is_no_stack_outside_a_function():
    text = '%x, %v = "my.source"() : () -> (tensor<4xf32>, f32)\n'
    text += PAD.replace("!t", "tensor<6xf32>")
    assert "memref.alloc()" in run_text(text, FLAG).text
    script = match("%pad", "tensor.pad")
    script += """%b, %new = transform.structured.bufferize_to_allocation %pad
        {alloc_op = "memref.alloca"} : !op"""
    assert codes(script, text) == ["unsupported-op"]
