"""The four cleanup passes on generated programs, and on long or self-feeding ones."""

import pytest

import padopt
from padopt.ir import verify
from padopt.passes import Context
from padopt.rewrite import greedy
from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.programs import linalg_op, tensor_chain, tiled_nest

CLEANUPS = ["--loop-invariant-code-motion", "--resolve-dims", "--canonicalize", "--cse"]
JOBS = [
    (tensor_chain, ["--lower-pack", "--swap-slice-of-pad"]),
    (tiled_nest, ["--make-loop-independent=2"]),
    (linalg_op, ["--tile=2,3", "--pad", "--hoist-padding=auto"]),
]


def cleaned(text, *names, context=None):
    module = padopt.parse(text)
    for name in names:
        (context or Context()).run_pass(module, name)
    verify(module)
    return padopt.to_text(module)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("generate", "flags"), JOBS)
def test_results_are_kept_and_nothing_is_left_to_do(generate, flags, seed):
    program = generate(seed)
    text = assert_equivalent(program.text, *flags, *CLEANUPS, inputs=program.inputs)
    settled = cleaned(text, "canonicalize")
    assert cleaned(settled, "canonicalize") == settled


@llvm.needs_llvm
@pytest.mark.parametrize(("generate", "flags"), JOBS)
def test_llvm_computes_the_same(generate, flags):
    program = generate(11)
    text = assert_equivalent(program.text, *flags, *CLEANUPS, inputs=program.inputs[:1])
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
    assert cleaned(chain(step, 30), "canonicalize").count("\n") < 2000


def test_ops_that_feed_themselves_do_no_harm():
    text = """
      %c1 = arith.constant 1 : index
      %a = arith.addi %a, %c1 : index
      %m = affine.min affine_map<(d0) -> (d0, 4)>(%m)
      %t = tensor.insert %a into %t[%m] : tensor<?xindex>
      %d = tensor.dim %t, %c1 : tensor<?xindex>
      my.use %d"""
    assert "my.use" in cleaned(text, "resolve-dims", "canonicalize", "cse")


def test_reaching_the_cap_is_reported(monkeypatch):
    monkeypatch.setattr(greedy, "MAX_SWEEPS", 1)
    context = Context(strict=True)
    cleaned("%unused = arith.constant 1 : index", "canonicalize", context=context)
    assert [message.code for message in context.messages] == ["not-settled"]


@pytest.mark.parametrize("name", ["canonicalize", "cse"])
def test_only_selected_lines_change(name):
    text = "%kept = arith.constant 1 : index\n%gone = arith.constant 2 : index"
    result = cleaned(text, name, context=Context(lines=range(2, 3)))
    assert "constant 1" in result
    assert "constant 2" not in result
