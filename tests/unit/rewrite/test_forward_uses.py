"""Every pass copes with a use that comes before its definition."""

import random

import pytest

import padopt
from padopt.ir import Block, TensorType, op_class
from tests.support.equivalence import assert_equivalent
from tests.support.programs import layers, linalg_op, lowerable, tensor_chain, tiled_nest
from tests.support.rewrites import flags_that_rewrite, program_rewritten_by
from tests.support.scripts import match, rewritten, run_text

GENERATORS = {
    "--align=4": layers.network,
    "--pack=m=2 n=2 k=2": layers.network,
    "--tile=2,3": linalg_op,
    "--tile=m=2 fuse=true": layers.network,
    "--pad=4": layers.network,
    "--hoist-padding=auto": tiled_nest,
    "--make-loop-independent=1": lowerable.pad_in_loops,
    "--swap-slice-of-pad": lowerable.slice_of_pad,
    "--lower-pack": lowerable.relayout,
    "--decompose-pad": lowerable.pads,
    "--resolve-dims": tensor_chain,
    "--canonicalize": tensor_chain,
    "--cse": tiled_nest,
    "--loop-invariant-code-motion": tiled_nest,
    "--fuse-pad": layers.padded_layers,
    "--bufferize-pad": lowerable.pads,
}
FOLLOWERS = ["--propagate-padding", "--fold-constants", "--inline", "--symbol-dce"]


def disordered(text, place, seed):
    """The function's ops, shuffled and tied into cycles, in a module or in a dead block."""
    choice = random.Random(seed)
    module = padopt.parse(text)
    function = next(op for op in module.walk() if op.is_function)
    entry = function.regions[0].block
    *ops, end = entry.ops
    tensors = [v for op in ops for v in op.results if isinstance(v.type, TensorType)]
    for op in ops:
        for position, operand in enumerate(op.operands):
            others = [value for value in tensors if value.type is operand.type]
            if others and choice.random() < 0.2:
                op.set_operand(position, choice.choice(others))
    # Constants stay first, since verifiers look for them.
    ops.sort(key=lambda op: choice.random() * bool(op.operands))
    cast = op_class("builtin.unrealized_conversion_cast")
    if place == "module":
        block = module.regions[0].block
        for argument in entry.arguments:
            block.insert(source := cast([], [argument.type]))
            argument.replace_uses(source.results[0])
        last = padopt.parse('"test.use"() : () -> ()').regions[0].block.first.clone()
        last.set_operands(end.operands)
        ops.append(last)
    else:
        function.regions[0].append(block := Block())
        entry.insert(op_class("ub.unreachable")())
        ops.append(end)
    for op in ops:
        op.detach()
        block.insert(op)
    if place == "module":
        function.erase()
    return padopt.to_text(module)


@pytest.mark.parametrize("place", ["module", "dead block"])
@pytest.mark.parametrize(("case", "flag"), list(enumerate(GENERATORS)))
def test_each_pass_leaves_valid_ir(case, flag, place):
    text = disordered(program_rewritten_by(GENERATORS[flag], case, flag).text, place, case)
    for follower in [flag, *FOLLOWERS]:
        outcome = run_text(text, follower)
        assert outcome.text and "definition" not in outcome.text, outcome.messages
        padopt.parse(text := outcome.text)


CYCLE = """
%x = "test.source"() : () -> tensor<3x3xf32>
%b = linalg.exp ins(%a : tensor<3x3xf32>) outs(%x : tensor<3x3xf32>) -> tensor<3x3xf32>
%a = linalg.matmul ins(%b, %x : tensor<3x3xf32>, tensor<3x3xf32>)
    outs(%x : tensor<3x3xf32>) -> tensor<3x3xf32>
"""


@pytest.mark.parametrize("flag", ["--align=4", "--pad=4", "--pack=m=2 n=2 k=2", "--tile=2,2,2"])
def test_an_early_use_follows_the_rewritten_definition(flag):
    assert flags_that_rewrite(CYCLE, flag) == [flag]
    ops = padopt.parse(run_text(CYCLE, flag).text).regions[0].block.ops
    uses = [(op, value.op) for op in ops for value in (*op.operands, *op.captured_values())]
    (late,) = {producer for op, producer in uses if op.is_before(producer)}
    assert late.name in ("tensor.extract_slice", "linalg.unpack", "scf.for")


def test_a_cycle_that_folds_away_still_has_a_definition():
    text = """
    %c0 = arith.constant 0 : i32
    %a = arith.addi %b, %c0 : i32
    %b = arith.addi %a, %c0 : i32
    "test.use"(%a) : (i32) -> ()"""
    folded = run_text(text, "--canonicalize").text
    assert "%0 = unrealized_conversion_cast %0 : i32 to i32" in folded
    assert '"test.use"(%0)' in folded


def test_a_dead_block_with_a_cycle_is_still_erased():
    text = """func.func @f(%x: i32) -> i32 {
      return %x : i32
    ^first:
      %a = arith.muli %b, %x : i32
      return %a : i32
    ^second:
      %b = arith.muli %a, %x : i32
      return %b : i32
    }"""
    assert "muli" not in run_text(text, "--canonicalize=region-simplify=normal").text


def test_a_script_sees_the_real_producer_and_consumer():
    body = (
        match("%exp", "linalg.exp")
        + """%p = transform.get_producer_of_operand %exp[0] : (!op) -> !op
        %c = transform.get_consumers_of_result %p[0] : (!op) -> !op
        transform.annotate %p "producer" : !op
        transform.annotate %c "consumer" : !op"""
    )
    text = rewritten(body, CYCLE)
    assert "linalg.matmul {producer}" in text and "linalg.exp {consumer}" in text


def with_blocks_in_reverse(text):
    """The function with its ops in a chain of blocks, each written before its predecessor."""
    module = padopt.parse(text)
    body = next(op for op in module.walk() if op.is_function).regions[0]
    entry = previous = body.block
    ops = entry.ops
    for op in ops:
        op.detach()
    for start in range(0, len(ops), 3):
        body.append(block := Block(ops=ops[start : start + 3]))
        previous.insert(branch := op_class("cf.br")())
        branch.successors, previous = (block,), block
    body.blocks[1:] = reversed(body.blocks[1:])
    return padopt.to_text(module)


@pytest.mark.parametrize(("case", "flag"), list(enumerate(GENERATORS)))
def test_a_block_may_be_written_before_the_one_that_dominates_it(case, flag):
    program = program_rewritten_by(GENERATORS[flag], case, flag)
    text = with_blocks_in_reverse(program.text)
    assert_equivalent(
        text, flag, "--propagate-padding", "--fold-constants", inputs=program.inputs[:1]
    )
