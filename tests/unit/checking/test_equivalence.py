"""Wrong rewrites are found, right ones pass, and what did not run is not called equal."""

import re

import pytest

from padopt.checking import outcomes
from padopt.driver import Status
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


RARELY = """%k = arith.constant 1522756 : index
%square = arith.muli %n, %n : index
%is = arith.cmpi eq, %square, %k : index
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
