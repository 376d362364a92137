"""Buckets in which no op has a dynamic shape, and an input for each way to get that wrong."""

import re

import numpy as np
import pytest

import padopt
from tests.support import llvm
from tests.support.equivalence import assert_equivalent, assert_same, assert_same_or_stopped, said
from tests.support.scripts import run_text
from tests.support.snippets import Function

ADD = "%y = arith.addf %x0, %out : f32"
MULTIPLY_ADD = "%p = arith.mulf %x0, %x1 : f32\n%y = arith.addf %out, %p : f32"
BUCKET = "--bucket=4,8 otherwise=assert"
GATE = "--canonicalize", "--cse", "--require-static", "--strict"
LENGTHS = 0, 1, 3, 4, 5, 8


def static(text, pattern, *flags, lengths=LENGTHS):
    """The bucketed text, which is static and right for each length in place of S in `pattern`."""
    inputs = [
        [tuple(map(int, re.findall(r"\d+", word))) for word in pattern.replace("S", str(n)).split()]
        for n in lengths
    ]
    return assert_same_or_stopped(text, [*(flags or [BUCKET]), *GATE], inputs)


def two_dims():
    """Each row of a batch is scaled by the sum of all rows, which are flattened for a matmul."""
    f = Function("?x?x3", "3x3")
    rows = f.collapse("%a0", [[0, 1], [2]], "?x3")
    product = f.op(f"math.cos {f.matmul(rows, '%a1', '?x3', f.dim(rows, 0))} : $T", "?x3")
    sums = f.generic("i, j: i, j; j", [product], f.fill("3"), ADD)
    scale = "%y = arith.mulf %x0, %x1 : f32"
    return f.text(f.generic("b, s, j: b, s, j; j; b, s, j", ["%a0", sums], "%a0", scale), product)


TWO_FLAGS = "--bucket=2,4 dim=0:1 otherwise=assert", "--bucket=1,3 dim=0:0 otherwise=assert"


@pytest.mark.llvm
@pytest.mark.parametrize("more", ["", " outline=true"])
def test_a_flag_for_each_dim_makes_every_combination(more):
    flags = [flag + more for flag in TWO_FLAGS]
    after = static(two_dims(), "2xSx3 3x3", *flags, lengths=range(5))
    assert re.findall(r"linalg.matmul ins\(.* : tensor<(\d+)x3", after) == ["2", "6", "4", "12"]
    inputs = [[(batch, length, 3), (3, 3)] for batch in (1, 2, 3) for length in (1, 3)]
    llvm.assert_same_results(two_dims(), after, *inputs)


def test_larger_inputs_take_the_original_in_each_dim():
    flags = "--bucket=2 dim=0:1", "--bucket=2 dim=0:0"
    inputs = [f"{batch}x{length}x3 3x3" for batch in (1, 3) for length in (2, 3)]
    assert assert_equivalent(two_dims(), *flags, inputs=inputs).count("linalg.matmul") == 2


def test_the_number_of_bodies_is_limited():
    with pytest.raises(padopt.UsageError, match="36 bodies, but 32"):
        run_text(two_dims(), "--bucket=1,2,3,4,5,6 dim=0:0", "--bucket=1,2,3,4,5,6 dim=0:1")


def test_what_stays_dynamic_is_a_warning_or_under_strict_an_error():
    outcome = run_text(two_dims(), TWO_FLAGS[0])
    assert outcome.status == 0 and "still computes on a dynamic shape" in said(outcome)
    assert run_text(two_dims(), TWO_FLAGS[0], "--strict").status == 1


def test_the_warning_names_the_dims_that_have_no_bucket():
    assert "none has dim=0:0" in said(run_text(two_dims(), TWO_FLAGS[0]))


def test_the_original_is_kept_once_for_empty_and_for_large_inputs():
    f = Function("?", "?")
    text = f.text(f.generic("i, k: i + k; k; i", ["%a0", "%a1"], f.fill("3"), MULTIPLY_ADD))
    inputs = [[(9,), (taps,)] for taps in (0, 1, 2, 3, 4, 5, 7)]
    after = assert_same_or_stopped(text, ["--bucket=2,4 dim=1:0"], inputs)
    assert "arith.ori" in after and after.count("linalg.generic") == 3


def test_a_dim_that_follows_from_another_is_declined():
    f = Function("?", "?")
    text = f.text(f.named("add", ["%a0", "%a1"], "%a0"))
    outcome = run_text(text, "--bucket=4 dim=0:0", "--bucket=4 dim=1:0", "--remarks")
    assert [message.code for message in outcome.messages] == ["dependent-dim"]


def test_a_malformed_request_still_stops():
    f = Function("?", "?")
    same = f.op(f"arith.cmpi eq, {f.dim('%a0', 0)}, {f.dim('%a1', 0)} : index", "i1")
    f.line(f'cf.assert {same}, "mismatched size"')
    text = f.text(f.total(f.named("add", ["%a0", "%a1"], "%a0")))
    assert "mismatched size" in static(text, "3 S")


@pytest.mark.parametrize(
    "order", [(0, 1), (1, 0), (0, 0), (0, 1, 0), (1, 0, 1)], ids=lambda order: str(order)
)
def test_a_concat_inserts_each_part_at_the_real_length(order):
    f = Function("?x2", "1x2")
    joined = f.concat(0, [f"%a{n}" for n in order], "?x2")
    weights = f.softmax(joined, 0, f.dim(joined, 0))
    assert "tensor.concat" not in static(f.text(joined, weights, f.total(joined)), "Sx2 1x2")


def test_a_concat_of_computed_parts_hides_their_padding():
    f = Function("?x2", "2x2")
    parts = [f.op(f"math.cos {name} : $T", f.types[name]) for name in f.arguments]
    joined = f.concat(0, parts, "?x2")
    scores = f.generic("i, j, k: k, i; k, j; i, j", [joined] * 2, f.fill("2x2"), MULTIPLY_ADD)
    static(f.text(scores), "Sx2 2x2")


@pytest.mark.parametrize(("offset", "stride"), [(0, 1), (3, 1), (0, 2), (1, 3)])
@pytest.mark.parametrize("rows", [6, 30])
def test_a_slice_of_a_position_table_is_not_read_past_its_end(offset, stride, rows):
    f = Function("?x2", f"{rows}x2")
    positions = f.slice("%a1", [offset, 0], [f.dim("%a0", 0), 2], "?x2", [stride, 1])
    text = f.text(f.total(f.named("add", ["%a0", positions], "%a0")))
    lengths = [n for n in range(9) if offset + (n - 1) * stride < rows]
    static(text, f"Sx2 {rows}x2", lengths=lengths)


def test_a_slice_at_a_dynamic_offset_reads_real_elements():
    f = Function("?x2", "9x2")
    length = f.dim("%a0", 0)
    start = f.op(f"affine.apply affine_map<()[n] -> (9 - n)>()[{length}]", "index")
    tail = f.slice("%a1", [start, 0], [length, 2], "?x2")
    static(f.text(f.named("mul", ["%a0", tail], "%a0")), "Sx2 9x2", lengths=LENGTHS[1:])


def test_the_last_row_is_the_last_real_one():
    f = Function("?x2")
    last = f.op(f"affine.apply affine_map<()[n] -> (n - 1)>()[{f.dim('%a0', 0)}]", "index")
    rows = f.op("math.cos %a0 : $T", "?x2")
    text = f.text(f.slice(rows, [last, 0], [1, 2], "1x2"), f.slice(rows, [0, 0], [last, 2], "?x2"))
    static(text, "Sx2", lengths=LENGTHS[1:])


def test_a_size_that_falls_as_the_dim_rises_gets_its_largest():
    f = Function("?")
    rest = f.op(f"affine.apply affine_map<()[n] -> (10 - n)>()[{f.dim('%a0', 0)}]", "index")
    ones = f.op(f"math.cos {f.fill('?', rest)} : $T", "?")
    assert "tensor<10xf32>" in static(f.text(f.total(ones), f.total("%a0")), "S")


def test_a_gather_that_asserts_runs_only_for_real_tokens():
    f = Function("?xi64", "5x2")
    body = """%one = arith.constant 1 : i64
        %valid = arith.cmpi sge, %x0, %one : i64
        cf.assert %valid, "token 0 is reserved"
        %row = arith.index_cast %x0 : i64 to index
        %j = linalg.index 1 : index
        %y = tensor.extract %a1[%row, %j] : tensor<5x2xf32>"""
    text = f.text(f.generic("i, j: i; i, j", ["%a0"], f.empty("?x2", f.dim("%a0", 0)), body))
    inputs = [[np.array(tokens), (5, 2)] for tokens in ([4], [1, 2, 3, 4, 1], [2, 0, 2])]
    assert "token 0 is reserved" in assert_same_or_stopped(text, [BUCKET, *GATE], inputs)


@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize("more", ["", " outline=true"])
def test_a_gather_from_a_dynamic_tensor_reads_a_static_one(computed, more):
    f = Function("?")
    length, source = f.dim("%a0", 0), f.op("math.cos %a0 : $T", "?") if computed else "%a0"
    body = f"""%i = linalg.index 0 : index
        %j = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[{length}]
        %y = tensor.extract {source}[%j] : tensor<?xf32>"""
    after = static(f.text(f.generic("i: i", [], f.empty("?", length), body)), "S", BUCKET + more)
    assert not re.search(r"tensor.extract .*\?", after)


def test_a_gather_from_flattened_rows_finds_each_element():
    f = Function("?x?")
    batch, length = f.dim("%a0", 0), f.dim("%a0", 1)
    flat = f.collapse(f.op("math.cos %a0 : $T", "?x?"), [[0, 1]], "?")
    body = f"""%b = linalg.index 0 : index
        %s = linalg.index 1 : index
        %row = arith.muli %b, {length} : index
        %at = arith.addi %row, %s : index
        %y = tensor.extract {flat}[%at] : tensor<?xf32>"""
    text = f.text(f.generic("b, s: b, s", [], f.empty("?x?", batch, length), body))
    assert not re.search(r"tensor.extract .*\?", static(text, "2xS", *TWO_FLAGS, lengths=range(5)))


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("pool", [False, True])
def test_a_window_along_the_axis_sees_the_original_s_border(stride, pool):
    f = Function("?", "3")
    rows = f.pad(f.op("math.cos %a0 : $T", "?"), [1], [1], "?", value=-2.0)
    count = f"affine_map<()[n] -> ((n - 1) floordiv {stride} + 1)>()[{f.dim('%a0', 0)}]"
    output = f.fill("?", f.op(f"affine.apply {count}", "index"), value=-9)
    body = "%y = arith.maximumf %x0, %out : f32" if pool else MULTIPLY_ADD
    windows = f.generic(f"i, w: {stride} * i + w; w; i", [rows, "%a1"], output, body)
    static(f.text(windows, f.total(windows)), "S 3")


@pytest.mark.parametrize("offset", ["0", "2", "%a2"])
@pytest.mark.parametrize("rows", [6, 12])
def test_rows_that_are_written_into_a_cache_leave_the_others_alone(offset, rows):
    f = Function("?x2", f"{rows}x2", "index")
    box = f"[{offset}, 0] [{f.dim('%a0', 0)}, 2] [1, 1] : $(%a0) into $T"
    keys = f.op("math.cos %a0 : $T", "?x2")
    text = f.text(f.op(f"tensor.insert_slice {keys} into %a1{box}", f"{rows}x2"))
    inputs = [[(n, 2), (rows, 2), 2] for n in LENGTHS if n + 2 <= rows]
    assert_same_or_stopped(text, [BUCKET, *GATE], inputs)


@pytest.mark.parametrize("stride", [2, 3])
def test_elements_are_spread_out_as_for_a_transposed_convolution(stride):
    f = Function("?")
    length = f.dim("%a0", 0)
    spread = f.op(f"affine.apply affine_map<()[n] -> (n * {stride} + 2)>()[{length}]", "index")
    box = f"[2] [{length}] [{stride}] : $(%a0) into $T"
    whole = f.op(f"tensor.insert_slice %a0 into {f.fill('?', spread, value=7)}{box}", "?")
    static(f.text(whole, f.total(whole)), "S", lengths=LENGTHS[1:])


@pytest.mark.parametrize("stride", [-1, "%a2"])
@pytest.mark.parametrize("inserts", [False, True])
def test_a_slice_that_may_run_backwards_is_not_made_longer(stride, inserts):
    f = Function("?", "6", "index")
    length = f.dim("%a0", 0)
    if inserts:
        box = f"[5] [{length}] [{stride}] : $(%a0) into $T"
        result = f.op(f"tensor.insert_slice %a0 into %a1{box}", "6")
    else:
        result = f.named("add", ["%a0", f.slice("%a1", [5], [length], "?", [stride])], "%a0")
    inputs = [[(n,), (6,), -1] for n in (1, 5, 6)]
    assert "tensor<8xf32>" in assert_same_or_stopped(
        f.text(result, f.total("%a0")), [BUCKET], inputs
    )


def test_an_insertion_that_a_small_bucket_cannot_hold_still_verifies():
    f = Function("?", "3")
    written = f.op("tensor.insert_slice %a1 into %a0[3] [3] [1] : $(%a1) into $T", "?")
    static(f.text(written, f.total(written)), "S 3", lengths=[6, 8])


def test_a_concat_that_is_spelled_as_insertions_is_static():
    f = Function("?")
    length = f.dim("%a0", 0)
    twice = f.op(f"arith.addi {length}, {length} : index", "index")
    whole = f.empty("?", twice)
    for start, part in (length, "%a0"), (0, f.op("math.cos %a0 : $T", "?")):
        box = f"[{start}] [{length}] [1] : $(%a0) into $T"
        whole = f.op(f"tensor.insert_slice {part} into {whole}{box}", "?")
    static(f.text(whole, f.total(whole)), "S")


def test_single_elements_are_read_and_written_in_the_padded_tensor():
    f = Function("?")
    last = f.op(f"affine.apply affine_map<()[n] -> (n - 1)>()[{f.dim('%a0', 0)}]", "index")
    element = f.op(f"tensor.extract %a0[{last}] : $(%a0)", "f32")
    written = f.op(f"tensor.insert {element} into %a0[{f.constant(0, 'index')}] : $T", "?")
    static(f.text(written, f.total(written)), "S", lengths=LENGTHS[1:])


def test_a_mean_divides_by_the_real_length():
    f = Function("?")
    values = f.op("math.cos %a0 : $T", "?")
    body = f"""%zero = arith.constant 0 : index
        %n = tensor.dim {values}, %zero : tensor<?xf32>
        %i = arith.index_cast %n : index to i32
        %f = arith.sitofp %i : i32 to f32
        %q = arith.divf %x0, %f : f32
        %y = arith.addf %q, %out : f32"""
    static(f.text(f.generic("i: i;", [values], f.fill(""), body)), "S")


def checked(text, *flags):
    """As `static`, by the checker, which also loads the resources that outlining makes."""
    return assert_equivalent(text, *flags, *GATE, inputs=["3x20", "5x20"])


def weighted():
    f = Function("?x20")
    weights = f.constant(f"dense<{(np.arange(400).reshape(20, 20) % 7.0).tolist()}>", "20x20")
    product = f.matmul("%a0", f.transpose(weights, [1, 0], "20x20"), "?x20", f.dim("%a0", 0))
    return f.text(product, f.generic("i, j: i, j; j", ["%a0"], f.fill("20"), ADD))


@pytest.mark.parametrize("more", ["", " outline=true"])
def test_all_bodies_share_their_weights(more):
    after = checked(weighted(), BUCKET + more, "--align=8", "--fold-constants")
    assert len(re.findall(r'"0x[0-9A-F]{1000,}"', after)) == 1


@pytest.mark.llvm
def test_an_outlined_body_takes_padding_that_holds_anything():
    after = checked(weighted(), BUCKET + " outline=true")
    assert "@main_4(%arg0: tensor<4x20xf32>, %arg1: index) -> (tensor<4x20xf32>, " in after
    rows = np.arange(80, dtype=np.float32).reshape(4, 20)
    rows[3] = np.nan
    (want,) = llvm.run(weighted(), [rows[:3]], data="mixed")
    (got,) = llvm.run(after, [rows, 3], data="mixed", function="main_4")
    assert (got.results[0][:3] == want.results[0]).all()
    assert (got.results[1] == want.results[1]).all()


def test_an_outlined_body_is_the_whole_model():
    f = Function("?x2", "2")
    scaled = f.generic(
        "i, j: i, j; j; j", ["%a0", f.op("math.sin %a1 : $T", "2")], "%a1", MULTIPLY_ADD
    )
    after = static(f.text(f.op(f"math.cos {scaled} : $T", "2")), "Sx2 2", BUCKET + " outline=true")
    assert "math." not in after.partition("func.func @main_4")[0]
    assert (
        "@main_4(%arg0: tensor<4x2xf32>, %arg1: tensor<2xf32>, %arg2: index) -> tensor<2x" in after
    )


def test_an_outlined_body_gives_its_results_in_the_original_s_order():
    f = Function("?")
    first = f.op("math.cos %a0 : $T", "?")
    after = static(f.text(f.total(first), first), "S", BUCKET + " outline=true")
    assert "index) -> (tensor<f32>, tensor<4xf32>)" in after


def test_an_outlined_body_gets_a_name_that_is_free():
    text = weighted() + "func.func private @main_4()"
    assert "call @main_4_1(" in checked(text, BUCKET + " outline=true")


def test_an_outlined_body_does_not_take_the_name_of_an_unknown_op():
    text = weighted() + "util.global private @main_4 = 1 : i32"
    assert "call @main_4_1(" in run_text(text, BUCKET + " outline=true").text


def test_writes_to_a_buffer_keep_their_order_in_an_outlined_body():
    f = Function("?", "memref<f32>")
    stored = f.op(f"tensor.extract {f.total('%a0')}[] : tensor<f32>", "f32")
    f.line(f"memref.store {stored}, %a1[] : $(%a1)")
    total = f.op("memref.load %a1[] : $(%a1)", "f32")
    scaled = f.generic("i: i; i", ["%a0"], "%a0", f"%y = arith.mulf %x0, {total} : f32")
    assert_equivalent(f.text(scaled), BUCKET + " outline=true", *GATE, inputs=["3 ?", "5 ?"])


def test_a_constant_op_that_could_trap_stays_in_its_place():
    f = Function("?xi32")
    first = f.op("arith.addi %a0, %a0 : $T", "?xi32")
    f.line(f'cf.assert {f.op("arith.constant false", "i1")}, "never"')
    table = f.constant("dense<[1, 0]>", "2xi32")
    quotient = f.op(f"arith.divsi {table}, {table} : $T", "2xi32")
    text = f.text(quotient, f.op(f"arith.muli {first}, {first} : $T", "?xi32"))
    after = run_text(text, "--bucket=4 otherwise=assert").text
    assert after.index('"never"') < after.index("arith.divsi")


def test_parts_that_would_not_fit_once_padded_are_joined_in_a_longer_tensor():
    f = Function("?")
    rest = f.op(f"affine.apply affine_map<()[n] -> (10 - n)>()[{f.dim('%a0', 0)}]", "index")
    ones = f.op(f"math.cos {f.fill('?', rest)} : $T", "?")
    wholes = f.concat(0, ["%a0", "%a0", ones], "?"), f.concat(0, [ones, "%a0"], "10")
    static(f.text(*wholes, *map(f.total, wholes)), "S")


def test_a_pad_with_a_negative_amount_is_not_made_longer():
    f = Function("?")
    text = f.text(f.total(f.pad(f.op("math.cos %a0 : $T", "?"), [-1], [2], "?")))
    assert "padding stops at tensor.pad" in said(run_text(text, BUCKET, "--remarks"))


def apply(f, expression, size):
    return f.op(f"affine.apply affine_map<()[n] -> ({expression})>()[{size}]", "index")


def cosine(f, tensor):
    return f.op(f"math.cos {tensor} : $T", f.types[tensor])


def flattened():
    """A function, and a tensor in it whose padding lies inside its one dim."""
    f = Function("?x?")
    return f, f.collapse(cosine(f, "%a0"), [[0, 1]], "?")


@pytest.mark.parametrize("user", ["concat", "pad", "slice", "window"])
def test_padding_inside_a_merged_dim_moves_to_its_end_and_back(user):
    f, flat = flattened()
    length = f.dim(flat, 0)
    longer = f.pad(flat, [1], [0], "?", value=2.0)
    if user == "concat":
        longer = f.concat(0, [f.fill("1", value=2), flat], "?")
    shifted = f.slice(longer, [0], [length], "?")
    if user == "window":
        taps = [longer, f.fill("2", value=3)]
        shifted = f.generic("i, w: i + w; w; i", taps, f.fill("?", length), MULTIPLY_ADD)
    elif user == "slice":
        longer = f.slice(flat, [0], [apply(f, "n floordiv 2", length)], "?", [2])
    text = f.text(longer, f.total(longer), f.named("add", [shifted, flat], flat))
    inputs = [[shape] for shape in ((0, 2), (2, 0), (1, 1), (2, 3), (3, 1), (3, 4))]
    assert_same_or_stopped(text, [*TWO_FLAGS, *GATE], inputs)


def test_a_dim_that_can_have_only_one_size_becomes_static_too():
    f = Function("?x?")
    is_two = f.op(f"arith.cmpi eq, {f.dim('%a0', 0)}, {f.constant(2, 'index')} : index", "i1")
    f.line(f'cf.assert {is_two}, "two rows"')
    text = f.text(f.total(cosine(f, "%a0")))
    assert_same_or_stopped(text, [BUCKET, *GATE], [[(2, 3)], [(2, 8)], [(3, 3)], [(1, 3)]])


def test_a_mask_of_half_the_length_is_no_independent_dim():
    f = Function("?", "?")
    half = f.slice("%a0", [0], [apply(f, "n floordiv 2", f.dim("%a0", 0))], "?", [2])
    text = f.text(f.total(f.named("add", [half, "%a1"], half)))
    assert_same_or_stopped(text, [BUCKET, *GATE], [[(n,), (n // 2,)] for n in LENGTHS])


def test_a_slice_to_the_largest_integer_takes_the_whole_dim():
    f = Function("?x?")
    end = f.op(f"arith.minsi {f.constant(2**63 - 1, 'index')}, {f.dim('%a0', 1)} : index", "index")
    rows = f.slice(cosine(f, "%a0"), [0, 0], [f.dim("%a0", 0), end], "?x?")
    static(f.text(f.total(f.collapse(rows, [[0, 1]], "?"))), "2xS", *TWO_FLAGS, lengths=range(5))


def test_a_dynamic_op_outside_the_bodies_is_a_warning_too():
    f = Function("?", "?")
    outcome = run_text(f.text(f.total("%a0"), f.total("%a1")), BUCKET + " dim=0:0")
    assert [message.code for message in outcome.messages] == ["stays-dynamic"]


def with_callee(passed, sums=False):
    """A function that passes `passed(f)` to another, and returns its result or the sum of that."""
    f, callee = Function("?"), Function("?")
    result = f.op(f"func.call @callee({passed(f)}) : ($T) -> $T", "?")
    text = f.text(f.total(result) if sums else result)
    return text + callee.text(cosine(callee, "%a0")).replace("@main", "private @callee")


def test_a_callee_does_not_stop_a_request_that_fits():
    text = with_callee(lambda f: f.concat(0, ["%a0", "%a0"], "?"))
    assert_same_or_stopped(text, [BUCKET], [[(n,)] for n in LENGTHS])
    assert "run --inline first" in said(run_text(text, BUCKET))


def test_a_callee_that_gets_the_caller_s_size_is_static():
    assert "largest bucket" in static(with_callee(lambda f: "%a0"), "S")


def test_a_function_that_is_declined_beside_one_that_is_not_is_a_warning():
    outcome = run_text(with_callee(lambda f: "%a0", sums=True), BUCKET)
    assert [message.code for message in outcome.messages] == ["stays-dynamic"]


def called_directly(text, pattern, *flags):
    """The signature of the smallest body. Each body must ignore the NaNs that pad its arguments."""
    after = run_text(text, *(flags or [BUCKET + " outline=true"]), "--require-static").text
    entry, opening, bodies = after.partition("func.func @main_4")
    nan = "%nan = arith.constant 0x7FC00000 : f32\ntensor.yield %nan"
    entry, count = re.subn(r"tensor.yield %\w+", nan, entry)
    assert count
    inputs = [pattern.replace("S", str(n)) for n in (1, 3, 4)]
    assert_same(text, entry + opening + bodies, inputs)
    return re.search(r"\(.*?\)", re.sub(r"%\w+: ", "", bodies))[0]


@pytest.mark.parametrize("side", ["low", "high"])
def test_the_program_s_own_pad_of_an_argument_is_in_the_outlined_body(side):
    f = Function("?")
    rest = [apply(f, "6 - n", f.dim("%a0", 0))]
    padded = f.pad("%a0", *([rest, [0]] if side == "low" else [[0], rest]), "6", value=3.0)
    text = f.text(cosine(f, padded))
    assert called_directly(text, "S") == "(tensor<4xf32>, index)"
    static(text, "S", lengths=range(7))


def test_a_pad_with_a_value_that_the_body_computes_stays_in_it():
    f = Function("?")
    value = f.op(f"tensor.extract {f.total('%a0')}[] : tensor<f32>", "f32")
    region = f"{{\n^bb0(%i: index):\ntensor.yield {value} : f32\n}}"
    padded = f.op(f"tensor.pad %a0 low[1] high[2] {region} : $T to $T", "?")
    called_directly(f.text(padded), "S")


def test_an_argument_that_is_reshaped_before_it_is_padded_is_not_trusted():
    f = Function("?x6")
    rows = f.op(f"arith.index_cast {f.dim('%a0', 0)} : index to i32", "i32")
    sizes = f"{rows}, {f.constant(2, 'i32')}, {f.constant(3, 'i32')}"
    shape = f.op(f"tensor.from_elements {sizes} : $T", "3xi32")
    heads = f.op(f"tensor.reshape %a0({shape}) : ($(%a0), $({shape})) -> $T", "?x2x3")
    called_directly(f.text(f.total(heads)), "Sx6")


def test_an_argument_that_is_padded_in_several_ways_is_passed_once():
    f = Function("?")
    largest = f.generic("i: i;", ["%a0"], f.fill("", value=-9), ADD.replace("addf", "maximumf"))
    text = f.text(largest, f.total("%a0"), f.total(f.concat(0, ["%a0", f.fill("1")], "?")))
    assert called_directly(text, "S") == "(tensor<5xf32>, index)"


def test_an_outlined_body_flattens_its_argument_itself():
    f = Function("?x?")
    text = f.text(f.total(f.collapse("%a0", [[0, 1]], "?")))
    flags = (
        "--bucket=4 dim=0:1 otherwise=assert outline=true",
        "--bucket=3 dim=0:0 otherwise=assert",
    )
    assert called_directly(text, "2xS", *flags) == "(tensor<3x4xf32>, index, index)"


def stacked_frames(shape):
    f = Function("?")
    halves = f.expand(cosine(f, "%a0"), [[0, 1]], shape, apply(f, "n floordiv 2", f.dim("%a0", 0)))
    return f.text(cosine(f, halves), f.total(halves))


def test_frames_are_stacked_in_pairs_with_their_padding():
    static(stacked_frames("?x2"), "S", lengths=(0, 2, 4, 6, 8))


@pytest.mark.parametrize(("shape", "flag"), [("2x?", "--bucket=8"), ("?x2", "--bucket=7")])
def test_a_split_that_would_misplace_the_padding_gets_the_real_size(shape, flag):
    assert_same_or_stopped(stacked_frames(shape), [flag], [[(n,)] for n in (2, 6)])
    assert "still computes" in said(run_text(stacked_frames(shape), flag))


def test_a_remark_names_sizes_that_the_analysis_cannot_equate():
    f = Function("?")
    even = f.fill("?", apply(f, "(n floordiv 2) * 2", f.dim("%a0", 0)))
    text = f.text(f.named("add", [cosine(f, "%a0"), cosine(f, even)], "%a0"))
    assert "not known to be equal" in said(run_text(text, BUCKET, "--remarks"))


def test_the_producer_of_a_class_token_is_not_called_a_barrier():
    f = Function("?", "1")
    text = f.text(f.concat(0, [f.op("math.cos %a1 : $T", "1"), "%a0"], "?"))
    assert [each.code for each in run_text(text, BUCKET, "--remarks").messages] == ["bucketed"]
