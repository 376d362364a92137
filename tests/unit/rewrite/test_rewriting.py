import pytest

import padopt
from padopt.analysis.bounds import Bounds
from padopt.ir import Formula, constant_of, verify
from padopt.rewrite.capture_barriers import capture_barriers
from padopt.rewrite.greedy import Patterns, apply_greedily
from padopt.rewrite.listener import Listener
from padopt.rewrite.rewriter import Rewriter


def function(body):
    module = padopt.parse(f"func.func @f(%n: index, %t: tensor<4x?xf32>) {{\n{body}\nreturn\n}}")
    return module, module.regions[0].block.first.body.block


def names(block):
    return [op.name for op in block.ops[:-1]]


def test_index_math_that_folds_leaves_no_op():
    _, block = function("")
    n, tensor = block.arguments
    builder = Rewriter().before(block.last)
    assert builder.compute(Formula.of(n) + 3 - n) == 3
    assert builder.compute(Formula.of(n) * 2 - n) is n
    assert builder.minimum(5, Formula.extent(tensor, 0)) == 4
    assert builder.dim(tensor, 0) == 4
    assert names(block) == []


def test_index_math_is_composed_with_its_producers():
    module, block = function("")
    builder = Rewriter().before(block.last)
    twice = builder.compute(Formula.of(block.arguments[0]) * 2)
    builder.maximum(Formula.of(twice) + 1, 0, -3)
    verify(module)
    assert "affine_map<()[s0] -> (s0 * 2 + 1, 0)>" in padopt.to_text(module)


def test_a_size_is_folded_through_its_producer():
    _, block = function(
        "%s = tensor.extract_slice %t[0, 0] [2, %n] [1, 1] : tensor<4x?xf32> to tensor<2x?xf32>"
    )
    builder = Rewriter().before(block.last)
    assert builder.sizes(block.first.result) == [2, block.arguments[0]]
    assert builder.dim(block.arguments[1], 1).op.name == "tensor.dim"


def test_the_driver_folds_and_keeps_one_of_each_constant():
    module, block = function("""
        scf.for %i = %n to %n step %n {
          %two = arith.constant 2 : index
          %four = arith.addi %two, %two : index
          %again = arith.constant 4 : index
          my.use %four, %again
        }
    """)
    assert apply_greedily(module, Patterns(), Rewriter())
    assert names(block) == ["arith.constant", "scf.for"]
    assert block.ops[1].body.block.first.operands == (block.first.result,) * 2


def test_nothing_leaves_an_unknown_region():
    module, block = function("my.region { %c = arith.constant 1 : index my.use %c }")
    apply_greedily(module, Patterns(), Rewriter())
    assert names(block) == ["my.region"]


def test_a_pattern_that_never_ends_is_stopped():
    module, _ = function("%m = arith.muli %n, %n : index\nmy.use %m")
    patterns = Patterns()

    @patterns.on("arith.muli")
    def copy(op, rewriter):
        rewriter.replace(op, rewriter.before(op).clone(op, {}).results)
        return True

    assert not apply_greedily(module, patterns, Rewriter())
    verify(module)


def test_an_unknown_region_captures_nothing_new():
    module, block = function("""
        %zero = arith.constant 0 : index
        %s = tensor.extract_slice %t[0, 0] [%n, 1] [1, 1] : tensor<4x?xf32> to tensor<?x1xf32>
        my.region {
          %d = tensor.dim %s, %zero : tensor<?x1xf32>
          my.use %d
        }
    """)
    before, holder = padopt.to_text(module), block.ops[2]
    with capture_barriers(module):
        index = next(op for op in holder.walk() if op.name == "tensor.dim").index
        assert constant_of(index).value == 0
        apply_greedily(module, Patterns(), Rewriter())
    assert padopt.to_text(module) == before
    apply_greedily(module, Patterns(), Rewriter())
    assert block.arguments[0] not in holder.captured_values()


def test_a_builder_does_not_fold_to_a_value_that_its_region_may_not_capture():
    _, block = function("""
        %s = tensor.extract_slice %t[0, 0] [%n, 1] [1, 1] : tensor<4x?xf32> to tensor<?x1xf32>
        %m = affine.apply affine_map<()[s0] -> (s0 * 2)>()[%n]
        my.region { my.use %s, %m }
    """)
    tile, twice, holder = block.ops[:3]
    inside, outside = Rewriter().before(holder.regions[0].block.first), Rewriter().before(holder)
    assert outside.dim(tile.result, 0) is block.arguments[0]
    assert inside.dim(tile.result, 0).op.name == "tensor.dim"
    inside.compute(Formula.of(twice.result) + 1)
    assert set(holder.captured_values()) == {tile.result, twice.result}


LOOPS = [
    "scf.for %i = %n to %n step %n { my.use %i }",
    "affine.for %i = 0 to %n { my.use %i }",
    "scf.forall (%i, %j) in (%n, 4) { my.use %i }",
]


@pytest.mark.parametrize("text", LOOPS)
def test_every_loop_gains_retypes_and_loses_an_iter_arg(text):
    module, block = function("%e = tensor.empty() : tensor<3xf32>\n" + text)
    before, loop, rewriter = padopt.to_text(module), block.ops[1], Rewriter()
    (carried,) = rewriter.add_iter_args(loop, [block.arguments[1]])
    verify(module)
    assert loop.initial_value_of(carried) is block.arguments[1]
    assert len(loop.induction_variables) == len(loop.loop_ranges)
    rewriter.set_initial_value(loop, 0, block.first.result)
    verify(module)
    assert str(loop.result_of(carried).type) == "tensor<3xf32>"
    rewriter.drop_iter_args(loop, {0})
    assert padopt.to_text(module) == before


def test_a_change_through_any_view_of_the_rewriter_drops_the_analyses():
    _, block = function("%c = arith.constant 3 : index\n%m = arith.minsi %n, %c : index")
    rewriter, least = Rewriter(), block.ops[1]
    bounds = rewriter.analyses.get(Bounds)
    assert bounds.upper(least.result) == 3 and rewriter.analyses.get(Bounds) is bounds
    rewriter.with_listener(Listener()).set_operand(least, 1, block.arguments[0])
    assert rewriter.analyses.get(Bounds).upper(least.result) is None
