"""--decompose-pad, --swap-slice-of-pad, --lower-pack and --make-loop-independent."""

import pytest

import padopt
from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.programs import lowerable, tensor_chain, tiled_nest
from tests.support.rewrites import program_rewritten_by

# For each pass: a generator, the remark that it must often give, and the ops that it must remove.
REWRITES = {
    "decompose-pad": (lowerable.pads, "decomposed", ["tensor.pad"]),
    "swap-slice-of-pad": (lowerable.slice_of_pad, "swapped", []),
    "lower-pack": (lowerable.relayout, "lowered", ["linalg.pack", "linalg.unpack"]),
    "make-loop-independent{loops=1}": (lowerable.pad_in_loops, "made-independent", []),
    "make-loop-independent{loops=2}": (lowerable.pad_in_loops, "made-independent", []),
}


def rewrite(text, pipeline):
    module = padopt.parse(text)
    remarks = padopt.run(module, pipeline)
    return padopt.to_text(module), remarks


@pytest.mark.parametrize("pipeline", REWRITES)
def test_random_programs_compute_the_same(pipeline):
    generate, code, removed = REWRITES[pipeline]
    applied = 0
    for program in map(generate, range(40)):
        after = assert_equivalent(
            program.text, f"--pass-pipeline={pipeline}", inputs=program.inputs
        )
        assert not [name for name in removed if name in after]
        applied += any(remark.code == code for remark in rewrite(program.text, pipeline)[1])
    assert applied >= 15


@llvm.needs_llvm
@pytest.mark.parametrize("case", [1, 2])
@pytest.mark.parametrize("pipeline", REWRITES)
def test_llvm_agrees(pipeline, case):
    program = program_rewritten_by(
        REWRITES[pipeline][0], case, f"--pass-pipeline={pipeline}", for_llvm=True
    )
    after, _ = rewrite(program.text, pipeline)
    llvm.assert_same_results(program.text, after, *program.inputs, data="mixed")


@pytest.mark.parametrize("generate", [tensor_chain, tiled_nest])
def test_the_passes_work_on_what_the_others_leave(generate):
    flags = ["--lower-pack", "--make-loop-independent=2", "--swap-slice-of-pad", "--decompose-pad"]
    for program in map(generate, range(6)):
        assert "tensor.pad" not in assert_equivalent(program.text, *flags, inputs=program.inputs)


def in_a_loop(low=0, high="%i", region="", value="%edge", stride=1):
    return f"""
    func.func @main(%t: tensor<4xindex>, %n: index, %edge: index, %table: memref<?xindex>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %minus = arith.constant -2 : index
      scf.for %i = %c0 to %n step %c1 {{
        %loaded = memref.load %table[%i] : memref<?xindex>
        %fixed = arith.divui %n, %edge : index
        %wide = tensor.pad %t low[{low}] high[{high}] {{
        ^bb0(%x: index):
          {region}
          tensor.yield {value} : index
        }} : tensor<4xindex> to tensor<?xindex>
        %part = tensor.extract_slice %wide[0] [2] [{stride}] : tensor<?xindex> to tensor<2xindex>
        "my.use"(%part) : (tensor<2xindex>) -> ()
      }}
      return
    }}"""


UNKNOWN = {"region": '"my.count"() : () -> ()'}
READS = {"region": "%v = memref.load %table[%x] : memref<?xindex>", "value": "%v"}
DIVIDES = {"region": "%v = arith.divui %n, %x : index", "value": "%v"}


@pytest.mark.parametrize(
    ("name", "changes", "code"),
    [
        ("decompose-pad", {"low": "%minus"}, "negative-amount"),
        ("swap-slice-of-pad", {"low": -1}, "negative-amount"),
        ("swap-slice-of-pad", {"stride": 2}, "strided-slice"),
        ("swap-slice-of-pad", {"stride": "%n"}, "strided-slice"),
        ("swap-slice-of-pad", UNKNOWN, "region-has-effects"),
        ("swap-slice-of-pad", READS, "region-has-effects"),
        ("make-loop-independent", {"low": "%minus"}, "negative-amount"),
        ("make-loop-independent", {"high": "%loaded"}, "no-bound"),
        ("make-loop-independent", {"low": "%i", "value": "%x"}, "value-by-position"),
        ("make-loop-independent", DIVIDES, "value-by-position"),
        ("make-loop-independent", UNKNOWN, "region-has-effects"),
        ("make-loop-independent", {"high": "%n"}, "already-independent"),
        ("make-loop-independent", {"high": "%fixed"}, "already-independent"),
    ],
)
def test_what_is_left_alone_says_why(name, changes, code):
    text = in_a_loop(**changes)
    after, remarks = rewrite(text, name)
    assert [remark.code for remark in remarks] == [code]
    assert after == padopt.to_text(padopt.parse(text))


def test_a_pack_that_changes_the_element_type_is_declined():
    text = """func.func @f(%t: tensor<8xf32>, %d: tensor<2x4xi32>) -> tensor<2x4xi32> {
      %p = linalg.pack %t inner_dims_pos = [0] inner_tiles = [4] into %d
        : tensor<8xf32> -> tensor<2x4xi32>
      return %p : tensor<2x4xi32>
    }"""
    assert [remark.code for remark in rewrite(text, "lower-pack")[1]] == ["mixed-elements"]


def test_a_slice_goes_through_at_most_eight_stacked_pads():
    pads = "".join(
        f"""%t{n + 1} = tensor.pad %t{n} low[1] high[0] {{
          ^bb0(%x: index):
            tensor.yield %x : index
        }} : tensor<?xindex> to tensor<?xindex>
        """
        for n in range(10)
    )
    text = f"""func.func @main(%t0: tensor<?xindex>, %at: index) -> tensor<2xindex> {{
      {pads}
      %part = tensor.extract_slice %t10[%at] [2] [1] : tensor<?xindex> to tensor<2xindex>
      return %part : tensor<2xindex>
    }}"""
    _, remarks = rewrite(text, "swap-slice-of-pad")
    assert [remark.code for remark in remarks] == ["swapped"] * 8 + ["too-many-pads"]
    assert_equivalent(text, "--swap-slice-of-pad", inputs=["3 0", "3 7", "3 9", "3 11"])


def test_making_independent_twice_changes_nothing_more():
    once, _ = rewrite(in_a_loop(low="%i"), "make-loop-independent")
    twice, remarks = rewrite(once, "make-loop-independent")
    assert (twice, [remark.code for remark in remarks]) == (once, ["already-independent"])


def test_new_values_are_named_after_the_old():
    module = padopt.parse(in_a_loop(), keep_names=True)
    padopt.run(module, "decompose-pad")
    text = padopt.to_text(module, keep_names=True)
    assert "%wide_empty = tensor.empty" in text
    assert "%wide = tensor.insert_slice %t into %wide_background" in text
