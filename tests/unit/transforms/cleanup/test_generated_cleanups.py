"""The four cleanup passes on generated programs, and on long or self-feeding ones."""

import pytest

import padopt
from padopt.rewrite import greedy
from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.programs import linalg_op, lowerable, tensor_chain, tiled_nest
from tests.support.rewrites import program_rewritten_by
from tests.support.scripts import run_text

CLEANUPS = ["--loop-invariant-code-motion", "--resolve-dims", "--canonicalize", "--cse"]
# A generator, and the flags that must each rewrite its program before the cleanups run.
JOBS = [
    (tensor_chain, ["--lower-pack", "--resolve-dims"]),
    (lowerable.slice_of_pad, ["--swap-slice-of-pad"]),
    (lowerable.pad_in_loops, ["--make-loop-independent=2"]),
    (tiled_nest, ["--loop-invariant-code-motion", "--cse"]),
    (linalg_op, ["--tile=2,3,2", "--pad", "--hoist-padding=auto"]),
]


def cleaned(text, *names):
    module = padopt.parse(text)
    padopt.run(module, *names)
    return padopt.to_text(module)


@pytest.mark.parametrize("case", range(5))
@pytest.mark.parametrize(("generate", "flags"), JOBS)
def test_results_are_kept_and_nothing_is_left_to_do(generate, flags, case):
    program = program_rewritten_by(generate, case, *flags, "--canonicalize")
    text = assert_equivalent(program.text, *flags, *CLEANUPS, inputs=program.inputs)
    settled = cleaned(text, "canonicalize")
    assert cleaned(settled, "canonicalize") == settled


@llvm.needs_llvm
@pytest.mark.parametrize(("generate", "flags"), JOBS)
def test_llvm_computes_the_same(generate, flags):
    program = program_rewritten_by(generate, 11, *flags, "--canonicalize", for_llvm=True)
    text = run_text(program.text, *flags, *CLEANUPS).text
    llvm.assert_same_results(program.text, text, *program.inputs)


def chain(step, length):
    """A function that applies `step` to a tensor again and again, and gives the last size."""
    body = "\n".join(step.format(last=f"%t{n}", new=f"%t{n + 1}") for n in range(length))
    return f"""func.func @main(%t0: tensor<?xindex>, %n: index) -> index {{
      %c0 = arith.constant 0 : index
      {body}
      %size = tensor.dim %t{length}, %c0 : tensor<?xindex>
      %first = tensor.extract %t{length}[%size] : tensor<?xindex>
      return %first : index
    }}"""


def test_a_size_is_resolved_through_a_chain_of_any_length():
    step = """{new}_by = arith.muli %n, %n : index
      {new} = tensor.pad {last} low[1] high[{new}_by] {{
      ^bb0(%i: index):
        tensor.yield %n : index
      }} : tensor<?xindex> to tensor<?xindex>"""
    text = cleaned(chain(step, 1100), "resolve-dims")
    assert text.count("tensor.dim") == text.count("tensor.dim %arg0") == 1


def test_generators_that_read_each_other_twice_do_not_double():
    step = """{new} = tensor.generate %n {{
      ^bb0(%i: index):
        %j = arith.muli %i, %i : index
        %a = tensor.extract {last}[%i] : tensor<?xindex>
        %b = tensor.extract {last}[%j] : tensor<?xindex>
        %sum = arith.addi %a, %b : index
        tensor.yield %sum : index
      }} : tensor<?xindex>"""
    text = cleaned(chain(step, 30), "canonicalize")
    assert text.count("tensor.generate") < 30
    assert text.count("\n") < 2000


def test_ops_that_feed_themselves_do_no_harm():
    text = """
      %c1 = arith.constant 1 : index
      %a = arith.addi %a, %c1 : index
      %m = affine.min affine_map<(d0) -> (d0, 4)>(%m)
      %t = tensor.insert %a into %t[%m] : tensor<?xindex>
      %d = tensor.dim %t, %c1 : tensor<?xindex>
      %unused = arith.constant 77 : index
      my.use %d"""
    result = cleaned(text, "resolve-dims", "canonicalize", "cse")
    assert "my.use" in result
    assert "77" not in result


def test_reaching_the_cap_is_reported(monkeypatch):
    monkeypatch.setattr(greedy, "MAX_REWRITES_PER_OP", 0)
    outcome = run_text("%unused = arith.constant 1 : index", "--canonicalize", "--strict")
    assert [message.code for message in outcome.messages] == ["not-settled"]


@pytest.mark.parametrize("name", ["canonicalize", "cse"])
def test_only_selected_lines_change(name):
    text = "%kept = arith.constant 1 : index\n%gone = arith.constant 2 : index"
    result = run_text(text, f"--{name}", "--lines=2").text
    assert "constant 1" in result
    assert "constant 2" not in result
