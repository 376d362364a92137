"""Wrong rewrites are found, right ones pass, and what did not run is not called equal."""

import re

import numpy as np
import pytest

import padopt
from padopt.checking import outcomes
from padopt.checking.equivalence import check
from padopt.checking.sampling import search
from padopt.checking.sampling.trials import Trials
from padopt.checking.snapshots import snapshot
from padopt.driver import Status
from padopt.interpreter.functions import functions_of
from padopt.interpreter.traps import OutOfWork
from tests.support.equivalence import assert_same, run_checked, said
from tests.support.programs import linalg_op, tensor_chain, tiled_nest


def function(arguments, body, type_):
    return f"func.func @f({arguments}) -> {type_} {{\n{body}\nreturn %r : {type_}\n}}\n"


def verdict(before, after, status, **options):
    outcome = run_checked(before, other=after, **options)
    assert outcome.status is status, said(outcome)
    assert not outcome.text or status is Status.DONE
    return said(outcome)


def reduction(combiner, element="f32", padding=None, tile=4):
    """Over a vector: at once, or else in padded tiles."""
    vector, scalar = f"tensor<?x{element}>", f"tensor<{element}>"
    arguments = f"%t: {vector}, %start: {scalar}"

    def reduce(source, start):
        return (
            f"linalg.reduce {{ arith.{combiner} }} ins({source} : {vector}) "
            f"outs({start} : {scalar}) dimensions = [0]"
        )

    if padding is None:
        return function(arguments, f"%r = {reduce('%t', '%start')}", scalar)
    body = f"""%c0 = arith.constant 0 : index
    %tile = arith.constant {tile} : index
    %padding = arith.constant {padding} : {element}
    %n = tensor.dim %t, %c0 : {vector}
    %r = scf.for %i = %c0 to %n step %tile iter_args(%so_far = %start) -> {scalar} {{
      %size = affine.min affine_map<(i)[n] -> ({tile}, n - i)>(%i)[%n]
      %gap = arith.subi %tile, %size : index
      %part = tensor.extract_slice %t[%i] [%size] [1] : {vector} to {vector}
      %box = tensor.pad %part low[0] high[%gap] {{
      ^bb0(%j: index):
        tensor.yield %padding : {element}
      }} : {vector} to {vector}
      %next = {reduce("%box", "%so_far")}
      scf.yield %next : {scalar}
    }}"""
    return function(arguments, body, scalar)


@pytest.mark.parametrize(
    ("combiner", "element", "right", "wrong"),
    [
        ("addf", "f32", "0.0", "1.0e-20"),
        ("addf", "bf16", "-0.0", "1.0e-3"),
        ("addf", "f64", "0.0", "1.0e-200"),
        ("mulf", "f16", "1.0", "-1.0"),
        ("maximumf", "f32", "0xFF800000", "-3.40282347E+38"),
        ("minnumf", "f32", "0x7FC00000", "0x7F800000"),
        ("maxsi", "i8", "-128", "-127"),
        ("minui", "i32", "-1", "2147483647"),
        ("andi", "i16", "-1", "32767"),
    ],
)
def test_only_a_neutral_padding_passes(combiner, element, right, wrong):
    whole = reduction(combiner, element)
    assert_same(whole, reduction(combiner, element, right))
    verdict(whole, reduction(combiner, element, wrong), Status.DIFFERENT)


def test_the_smallest_input_is_reported_and_can_be_given_again():
    pair = reduction("addi", "i32"), reduction("addi", "i32", "1")
    message = verdict(*pair, Status.DIFFERENT)
    got, wanted = map(int, re.search(r"result 0 is (\S+), but should be (\S+)", message).groups())
    words = re.search(r"--inputs='(1 .*)'", message)[1]
    assert got == wanted + 3
    verdict(*pair, Status.DIFFERENT, inputs=[words])
    verdict(*pair, Status.DONE, inputs=["8 ?"])


def test_a_fault_in_the_second_of_large_tiles_is_found():
    wrong = reduction("addi", "i32", "0", tile=512).replace("%t[%i]", "%t[0]")
    assert "--inputs='513 " in verdict(reduction("addi", "i32"), wrong, Status.DIFFERENT)


SAME = "%r = arith.addi %n, %c0 : index"


def on_index(body):
    return function("%n: index, %b: i1", f"%c0 = arith.constant 0 : index\n{body}", "index")


@pytest.mark.parametrize(
    "wrong",
    [
        "%r = arith.maxsi %n, %c0 : index",
        "%r = arith.select %b, %n, %c0 : index",
        "%q = arith.divsi %n, %n : index\n" + SAME,
        """%k = arith.constant 123456 : index
        %is = arith.cmpi eq, %n, %k : index
        %r = arith.select %is, %c0, %n : index""",
    ],
)
def test_a_fault_at_one_scalar_is_found(wrong):
    verdict(on_index(SAME), on_index(wrong), Status.DIFFERENT)


def test_inputs_on_which_the_original_traps_are_dropped():
    assert_same(on_index("%q = arith.divsi %n, %n : index\n" + SAME), on_index(SAME))


def on_floats(body):
    return function("%x: f32, %y: f32, %z: f32", f"%zero = arith.constant 0.0 : f32\n{body}", "f32")


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (
            "%s = arith.addf %x, %y : f32\n%r = arith.addf %s, %z : f32",
            "%s = arith.addf %z, %y : f32\n%r = arith.addf %s, %x : f32",
            Status.DONE,
        ),
        (
            "%s = arith.addf %x, %zero : f32\n%r = arith.divf %y, %s : f32",
            "%r = arith.divf %y, %x : f32",
            Status.DONE,
        ),
        ("%r = arith.subf %x, %x : f32", "%r = math.absf %zero : f32", Status.DIFFERENT),
        ("%r = arith.negf %zero : f32", "%r = math.absf %zero : f32", Status.DIFFERENT),
        (
            "%r = arith.addf %x, %y : f32",
            "%h = arith.truncf %x : f32 to f16\n%w = arith.extf %h : f16 to f32\n"
            "%r = arith.addf %w, %y : f32",
            Status.DIFFERENT,
        ),
    ],
)
def test_only_sums_have_a_tolerance(before, after, status):
    verdict(on_floats(before), on_floats(after), status)


def test_sizes_are_made_to_fit_together():
    image, window, out = "tensor<?x?x?xf32>", "tensor<?x?x?xf32>", "tensor<?x?x?xf32>"
    body = f"""%i = tensor.cast %image : {image} to tensor<?x37x?xf32>
    %r = linalg.conv_1d_nwc_wcf {{strides = dense<3> : tensor<1xi64>}}
      ins(%i, %window : tensor<?x37x?xf32>, {window}) outs(%out : {out}) -> {out}"""
    text = function(f"%image: {image}, %window: {window}, %out: {out}", body, out)
    assert_same(text, text)
    verdict(text, text.replace("dense<3>", "dense<2>"), Status.DIFFERENT)


def test_what_is_left_in_a_memref_is_compared():
    text = (
        "func.func @f(%m: memref<2xi8>, %x: i8) {\naffine.store %x, %m[0] : memref<2xi8>\nreturn}"
    )
    assert "what is left in %m" in verdict(text, text.replace("[0]", "[1]"), Status.DIFFERENT)


@pytest.mark.parametrize("seed", [2, 4])
@pytest.mark.parametrize("generator", [linalg_op, tiled_nest, tensor_chain])
def test_valid_inputs_are_found_for_generated_programs(generator, seed):
    text = generator(seed).text
    assert_same(text, text)


def on_huge(name):
    huge = "tensor<99999x99999xi8>"
    return function(f"%t: {huge}", f"%r = arith.{name} %t, %t : {huge}", huge)


RARELY = """%k = arith.constant 654321 : index
%hash = affine.apply affine_map<(n) -> (n * 7919 mod 1000003)>(%n)
%is = arith.cmpi eq, %hash, %k : index
%r = scf.if %is -> index {
  %v = arith.addi %n, %n : index
  scf.yield %v : index
} else { scf.yield %n : index }"""


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        (on_index('%r = "some.op"() : () -> index'), None, "'some.op' cannot be run"),
        (on_index("%r = arith.divsi %n, %c0 : index"), None, "divides by zero"),
        (on_index("%r = ub.poison : index"), None, "poison"),
        (function("%r: complex<f32>", "", "complex<f32>"), None, "no type complex<f32>"),
        (on_huge("addi"), on_huge("muli"), "elements"),
        (on_index(SAME), on_floats("%r = arith.negf %x : f32"), "its type is"),
        (on_index(SAME), on_index(SAME).replace("@f", "@g"), "no body in other.mlir"),
        (on_index(RARELY), on_index(RARELY.replace("addi", "subi")), "this never ran"),
        ('"some.op"() : () -> ()', '"other.op"() : () -> ()', "outside any func.func"),
        ("", "", "no function in common"),
    ],
)
def test_what_did_not_run_is_not_called_equal(before, after, says):
    assert says in verdict(before, before if after is None else after, Status.UNDECIDED)


def test_large_numbers_that_only_the_new_function_cannot_afford_are_passed_over():
    hungry = """%k = arith.constant 100000000 : index
    %unused = arith.cmpi eq, %n, %k : index
    %t = arith.maxsi %n, %c0 : index
    %e = tensor.empty(%t) : tensor<?xi8>
    """
    assert_same(on_index(SAME), on_index(hungry + SAME))


def test_code_that_never_runs_is_no_obstacle_if_it_is_unchanged():
    assert_same(on_index(RARELY), on_index(RARELY))


def test_a_loop_without_end_is_past_the_budget(monkeypatch):
    monkeypatch.setattr(outcomes, "BUDGET", 20_000)
    forever = on_index("cf.br ^again\n^again:\ncf.br ^again\n^never(%r: index):")
    assert "past the budget" in verdict(on_index(SAME), forever, Status.UNDECIDED)


def elementwise(line, type_):
    return function(f"%a: {type_}, %b: {type_}", f"%r = {line} : {type_}", type_)


@pytest.mark.parametrize("type_", ["f32", "tensor<700x700xf32>"])
@pytest.mark.parametrize(
    ("before", "after"),
    [("math.round %a", "math.roundeven %a"), ("arith.maximumf %a, %b", "arith.maxnumf %a, %b")],
)
def test_halves_and_nans_are_always_tried(monkeypatch, type_, before, after):
    monkeypatch.setattr(search.Search, "_further_inputs", lambda *arguments: iter(()))
    verdict(elementwise(before, type_), elementwise(after, type_), Status.DIFFERENT)


@pytest.mark.parametrize("narrow", ["i8", "i16", "i32"])
def test_an_index_goes_past_each_width(narrow):
    narrowed = f"""%small = arith.index_cast %n : index to {narrow}
    %r = arith.index_cast %small : {narrow} to index"""
    verdict(on_index(SAME), on_index(narrowed), Status.DIFFERENT)


def test_a_size_goes_past_each_constant():
    whole = reduction("addi", "i32", "0", tile=1000)
    capped = whole.replace("%r = scf.for %i = %c0 to %n", "%r = scf.for %i = %c0 to %most").replace(
        "%r = scf.for", "%most = affine.min affine_map<(n) -> (n, 9000)>(%n)\n%r = scf.for"
    )
    verdict(whole, capped, Status.DIFFERENT)


def test_the_remark_says_what_was_tried():
    whole, tiled = reduction("addf"), reduction("addf", padding="0.0", tile=100)
    message = said(run_checked(whole, "--remarks", other=tiled))
    assert int(re.search(r"dim 0 of %t from 0 to (\d+)", message)[1]) > 100
    assert re.search(r"data: fractions, .*halves", message)


def test_a_select_on_one_bit_takes_a_tensor_of_any_shape():
    type_ = "tensor<?xi32>"
    arguments = f"%a: {type_}, %b: {type_}, %c: i1"
    branches = f"{{ scf.yield %a : {type_} }} else {{ scf.yield %b : {type_} }}"
    before = function(arguments, f"%r = scf.if %c -> {type_} {branches}", type_)
    after = function(arguments, f"%r = arith.select %c, %a, %b : {type_}", type_)
    assert_same(before, after)
    verdict(before, after.replace("%a, %b :", "%b, %a :"), Status.DIFFERENT)


THIRD = "%three = arith.constant 3.0 : f32\n%third = arith.constant 0.333333343 : f32\n"


@pytest.mark.parametrize(
    ("before", "flags", "after"),
    [
        ("%r = arith.mulf %x, %zero {} : f32", "nnan,nsz", "%r = math.absf %zero : f32"),
        ("%r = arith.divf %x, %three {} : f32", "arcp", "%r = arith.mulf %x, %third : f32"),
        ("%r = arith.subf %x, %x {} : f32", "fast", "%r = math.absf %zero : f32"),
    ],
)
def test_a_fold_passes_only_with_the_flags_that_allow_it(before, flags, after):
    folded = on_floats(THIRD + after)
    assert_same(on_floats(THIRD + before.format(f"fastmath<{flags}>")), folded)
    verdict(on_floats(THIRD + before.format("")), folded, Status.DIFFERENT)


def test_rounding_that_the_program_is_built_on_is_not_excused():
    rounding = """%big = arith.constant 12582912.0 : f32
    %s = arith.addf %x, %big : f32
    %r = arith.subf %s, %big : f32"""
    assert "rounding" in verdict(
        on_floats(rounding), on_floats("%r = arith.addf %x, %zero : f32"), Status.UNDECIDED
    )


def test_an_assertion_may_refuse_inputs_only_if_it_is_assumed():
    guard = """%c8 = arith.constant 8 : index
    %fits = arith.cmpi sle, %n, %c8 : index
    cf.assert %fits, "too large"
    """
    old, new = (snapshot(padopt.parse(on_index(body))) for body in (SAME, guard + SAME))
    for assumptions, code in ((), "not-equivalent"), (["too large"], "equivalent"):
        options = outcomes.CheckOptions(assumptions=assumptions)
        [found] = check(old, [("after", new)], options, only_changed=True)
        assert found.code == code


def test_a_loop_that_is_far_past_the_budget_is_given_up_early():
    long = """%end = arith.constant 1000000000 : index
    %c1 = arith.constant 1 : index
    %r = scf.for %i = %c0 to %end step %c1 iter_args(%x = %n) -> index { scf.yield %x : index }"""
    [function_] = functions_of(padopt.parse(on_index(long))).values()
    trials = Trials(function_, outcomes.BUDGET)
    with pytest.raises(OutOfWork):
        trials.run_original([np.array(1), np.array(0)], outcomes.BUDGET)
    assert trials.work < outcomes.BUDGET / 100


@pytest.mark.parametrize(("scale", "status"), [("0.5", 3), ("3.3e-4", 0)])
def test_another_way_to_round_halves_is_approved_only_if_no_operand_gives_a_half(scale, status):
    text = f"""func.func @requantize(%sum: i16) -> f32 {{
      %scale = arith.constant {scale} : f32
      %real = arith.sitofp %sum : i16 to f32
      %scaled = arith.mulf %real, %scale : f32
      %whole = math.roundeven %scaled : f32
      return %whole : f32
    }}"""
    assert run_checked(text, other=text.replace("roundeven", "round")).status == status


def test_another_way_to_round_is_found_where_later_ops_hide_nearly_all_halves():
    t, one = "tensor<4xf32>", "tensor<f32>"
    text = f"""func.func @f(%x: {t}, %start: {one}) -> {one} {{
      %whole = math.roundeven %x : {t}
      %large = arith.constant dense<77776.75> : {t}
      %is_large = arith.cmpf ogt, %whole, %large : {t}
      %kept = arith.select %is_large, %large, %x : tensor<4xi1>, {t}
      %r = linalg.reduce {{ arith.addf }} ins(%kept : {t}) outs(%start : {one}) dimensions = [0]
      return %r : {one}
    }}"""
    assert run_checked(text, other=text.replace("roundeven", "round")).status == 3


def test_another_way_to_round_is_approved_if_halves_have_shown_it_to_be_harmless():
    text = """func.func @f(%x: f32) -> i1 {
      %whole = math.roundeven %x : f32
      %is_nan = arith.cmpf uno, %whole, %whole : f32
      return %is_nan : i1
    }"""
    assert run_checked(text, other=text.replace("roundeven", "round")).status == 0
