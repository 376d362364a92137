import json
import re

import pytest

from tests.support import ROOT, llvm
from tests.support.equivalence import assert_equivalent, run_checked, said
from tests.support.programs import network
from tests.support.scripts import run_text

MLP = (ROOT / "docs/examples/mlp.mlir").read_text()
DYNAMIC = network(0, ["relu"], dynamic=True).text


def matmul(rows=3, element="f32", name="func.func @main", ending="return"):
    a, b, c = (f"tensor<{shape}x{element}>" for shape in (f"{rows}x5", "5x6", f"{rows}x6"))
    return f"""{name}(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      {ending} %r : {c}
    }}\n"""


def codes(text, *flags):
    return [message.code for message in run_text(text, *flags, "--remarks").messages]


def copies(text):
    return re.findall(r"= tensor\.(pad|extract_slice|insert_slice) (%[a-z]*)", text)


def test_a_network_is_padded_at_its_entry_and_cut_at_its_exit():
    aligned = assert_equivalent(MLP, "--align=16")
    assert copies(aligned) == [("pad", "%arg")] * 4 + [("extract_slice", "%")]


def test_only_the_border_between_two_matmuls_is_filled_unless_the_data_is_finite():
    text = network(1, ["dense"], dynamic=False).text
    assert "tensor.insert_slice" in run_text(text, "--align=16").text
    zeros = text.replace("1.0 : f32", "0.0 : f32")
    assert "tensor.insert_slice" not in assert_equivalent(zeros, "--align=16 finite-math=true")


def test_max_work_leaves_a_costly_dim_alone():
    assert "tensor<3x8xf32>, tensor<8x8xf32>" in run_text(matmul(), "--align=8 max-work=2").text
    assert codes(matmul(), "--align=8 max-work=2") == ["aligned", "too-costly", "more-work"]


def test_a_batch_of_one_does_not_grow_the_convolutions_before_a_matmul():
    seed = next(s for s in range(99) if "tensor<1x3x5x3xf32>" in network(s).text)
    aligned = run_text(network(seed).text, "--align=4", "--require-aligned=4").text
    assert set(re.findall(r"conv_2d_nhwc_hwcf.*? : tensor<(\d+)x", aligned)) == {"1"}


def test_an_unknown_op_gets_its_real_tensor_and_a_remark():
    text = re.sub(r"(?s)%h = linalg.generic.*?\} ->", "%h = my.relu %xu :", MLP)
    outcome = run_text(text, "--align=16", "--require-aligned=16", "--remarks")
    assert re.search(r"my.relu %extracted_slice : tensor<13x70xf32>", outcome.text)
    assert "padding stops at my.relu: padopt does not know it" in said(outcome)
    assert "padding-stops" in [message.code for message in outcome.messages]


def test_another_projects_function_is_aligned_but_keeps_its_signature():
    text = matmul(name="util.func public @main", ending="util.return")
    assert "tensor<4x8xf32>, tensor<8x8xf32>" in assert_equivalent(text, "--align=4")
    assert "signature-fixed" in codes(text, "--align=4 boundary=padded")


@llvm.needs_llvm
def test_a_padded_boundary_changes_the_signature_and_the_calls():
    types = "tensor<3x5xf32>, tensor<5x6xf32>, tensor<3x6xf32>"
    call = f"func.call @layer(%a, %b, %c) : ({types})"
    text = matmul(name="func.func private @layer") + re.sub(r"linalg.*(?= ->)", call, matmul())
    text = text.replace("func.func @main", "func.func public @main")
    padded = run_text(text, "--align=4 boundary=padded").text
    layer = padded[: padded.index("@main")]
    assert (
        "tensor<4x8xf32> {padopt.padding = 0.000000e+00 : f32, padopt.shape = array<i64: 3, 5>}"
        in layer
    )
    assert not copies(layer)
    llvm.assert_same_results(text, padded, [(3, 5), (5, 6), (3, 6)])


def test_a_signature_stays_if_more_than_calls_name_it_or_its_size_is_dynamic():
    named = matmul() + '"my.export"() {target = @main} : () -> ()'
    assert "signature-fixed" in codes(named, "--align=4 boundary=padded")
    assert "boundary-kept" in codes(matmul("?"), "--align=4 boundary=padded")


def test_what_cannot_be_padded_is_declined():
    on_buffers = matmul().replace("tensor", "memref").replace("%r = ", "")
    on_buffers = re.sub(r" -> memref<3x6xf32>|%r : memref<3x6xf32>", "", on_buffers)
    assert codes(on_buffers, "--align=4") == ["cannot-pad"]
    assert codes(matmul(), f"--align=m={2**62 + 1}") == ["size-too-large"]


def test_require_aligned_names_the_role_and_changes_nothing():
    outcome = run_text(matmul("?"), "--require-aligned=m=4 n=3")
    assert outcome.status == 1
    assert "m = ? is not proven to be a multiple of 4" in said(outcome)
    assert [message.code for message in outcome.messages] == ["not-aligned"]
    assert run_text(matmul(), "--require-aligned=m=3").text == run_text(matmul()).text


def test_the_programs_own_slices_and_pads_are_not_propagated():
    text = network(2, ["sliced", "relu", "spatial_pad"], dynamic=False).text
    assert run_text(text, "--propagate-padding").text == run_text(text).text
    assert "propagated" in codes(text, "--pad=16", "--propagate-padding")


def test_pad_takes_roles_lists_and_softmax_and_warns_of_windows():
    text = network(1, ["softmax"], dynamic=False).text
    padded = assert_equivalent(text, "--pad=8 op=linalg.soft*,linalg.vecmat")
    assert re.search(r"linalg.softmax.* : tensor<8x8xf32>", padded)
    assert "tensor<3x8xf32>, tensor<8x6xf32>" in assert_equivalent(matmul(), "--pad=k=8")
    convolving = next(text for s in range(99) if "conv" in (text := network(s).text))
    assert "window-grows" in codes(convolving, "--pad=8")
    assert "window-grows" not in codes(convolving, "--pad=n=8 k=8")


def test_the_checker_respects_the_assertion_of_the_last_bucket():
    bucketed = assert_equivalent(DYNAMIC, "--bucket=4 otherwise=assert")
    assert "cf.assert" in bucketed and not re.search(r"linalg\..*\?", bucketed)
    assert run_checked(DYNAMIC, other=bucketed).status == 3


def exp(name):
    type_ = "tensor<?xf32>"
    return f"%{name}2 = linalg.exp ins(%{name} : {type_}) outs(%{name} : {type_}) -> {type_}\n"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (exp("a") + exp("b"), "several-dims"),
        ("", "nothing-to-bucket"),
        (exp("a") + "my.op\n" + exp("a2"), "unknown-op"),
        (exp("a") + "cf.br ^next\n^next:\n", "several-blocks"),
        ("%s = tensor.cast %a : tensor<?xf32> to tensor<3xf32>\n", "dim-is-static"),
        (exp("a") + "my.op\n", "bucketed"),
    ],
)
def test_bucket_says_why_it_declines(body, code):
    text = f"func.func @f(%a: tensor<?xf32>, %b: tensor<?xf32>) {{\n{body}return\n}}"
    assert codes(text, "--bucket=8") == [code]


def test_a_size_that_only_a_branch_ties_to_the_bucket_stays_dynamic():
    text = f"""func.func @main(%a: tensor<?xf32>, %b: tensor<?xf32>, %c: i1)
        -> (tensor<?xf32>, tensor<?xf32>) {{
      {exp("a")}{exp("b")}
      %r = scf.if %c -> tensor<?xf32> {{
        %sum = arith.addf %a2, %b2 : tensor<?xf32>
        scf.yield %sum : tensor<?xf32>
      }} else {{
        scf.yield %a2 : tensor<?xf32>
      }}
      return %r, %b2 : tensor<?xf32>, tensor<?xf32>
    }}"""
    inputs = ["2 9 false", "2 2 true", "0 0 true"]
    assert "tensor<4xf32>" in assert_equivalent(text, "--bucket=4 dim=0:0", inputs=inputs)


@pytest.mark.parametrize(
    "flag",
    ["--align", "--align=4 max-work=0.5", "--bucket=8,8", "--bucket=8 dim=0", "--pad=k=4 dims=0"],
)
def test_wrong_options_are_refused(padopt, flag):
    assert padopt(flag).status == 2


def test_the_report_has_a_row_for_each_op_and_totals():
    (printed,) = run_text(MLP, "--align=16", "--report=json").messages
    report = json.loads(printed)
    assert report["ops"][0]["sizes_after"] == [{"m": 16, "n": 80, "k": 64}]
    assert report["totals"] == {
        "multiply_adds_before": 13 * 50 * 70 + 13 * 70 * 10,
        "multiply_adds_after": 16 * 64 * 80 + 16 * 80 * 16,
        "bytes_copied_before": 0,
        "bytes_copied": 4 * (16 * 64 + 64 * 80 + 80 + 80 * 16 + 13 * 10),
        "extra_bytes": 4
        * (16 * 64 + 64 * 80 + 80 + 80 * 16 + 2 * (16 * 80 - 13 * 70) + 16 * 16 - 130),
    }


def test_the_report_gathers_like_terms_of_a_dynamic_batch():
    (printed,) = run_text(
        MLP.replace("13x", "?x")
        .replace("empty()", "empty(%n)")
        .replace(
            "%zero =",
            "%c0 = arith.constant 0 : index\n%n = tensor.dim %x, %c0 : tensor<?x50xf32>\n%zero =",
        ),
        "--align=16",
        "--report=json",
    ).messages
    totals = json.loads(printed)["totals"]
    assert totals["multiply_adds_before"] == "4200 * dim(%x, 0)"
    assert totals["multiply_adds_after"] == "6400 * ((dim(%x, 0) ceildiv 16) * 16)"


def test_blocks_are_aligned_in_the_order_in_which_they_run():
    t = "tensor<3x3xf32>"
    text = f"""func.func @main(%a: {t}) -> {t} {{
      cf.br ^first
    ^second:
      %y = linalg.matmul ins(%x, %a : {t}, {t}) outs(%a : {t}) -> {t}
      return %y : {t}
    ^first:
      %x = linalg.matmul ins(%a, %a : {t}, {t}) outs(%a : {t}) -> {t}
      cf.br ^second
    }}"""
    assert assert_equivalent(text, "--align=4").count("-> tensor<4x4xf32>") == 2


def test_bucket_follows_a_buffer_view_into_its_import():
    text = f"""util.func public @main(%view: !hal.buffer_view) -> tensor<?xf32> {{
      %n = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index
      %a = hal.tensor.import %view : !hal.buffer_view -> tensor<?xf32>{{%n}}
      {exp("a")}
      util.return %a2 : tensor<?xf32>
    }}"""
    assert re.search(r"linalg.exp .* -> tensor<8xf32>", run_text(text, "--bucket=8 dim=0:0").text)


def test_a_cut_reads_its_size_from_the_branch_that_replaces_the_old_one():
    t, w = "tensor<?x3xf32>", "tensor<3x3xf32>"
    text = f"""func.func @main(%a: {t}, %b: {t}, %w: {w}, %c: i1) -> {t} {{
      %x = scf.if %c -> {t} {{
        %p = linalg.matmul ins(%a, %w : {t}, {w}) outs(%a : {t}) -> {t}
        scf.yield %p : {t}
      }} else {{
        scf.yield %b : {t}
      }}
      %z = tensor.concat dim(0) %x, %b : ({t}, {t}) -> {t}
      %y = linalg.matmul ins(%z, %w : {t}, {w}) outs(%z : {t}) -> {t}
      return %y : {t}
    }}"""
    assert "scf.if %arg3 -> (tensor<?x4xf32>)" in assert_equivalent(text, "--align=4")


def test_a_batch_of_one_stays_padded_where_a_reduction_keeps_its_dim():
    row, one, kept = "tensor<1x5xf32>", "tensor<1xf32>", "tensor<1x1xf32>"
    text = f"""func.func @main(%x: {row}, %w: tensor<5x5xf32>, %s: {one}, %k: {kept}) -> {kept} {{
      %y = linalg.matmul ins(%x, %w : {row}, tensor<5x5xf32>) outs(%x : {row}) -> {row}
      %sum = linalg.reduce {{ arith.addf }} ins(%y : {row}) outs(%s : {one}) dimensions = [1]
      %wide = tensor.expand_shape %sum [[0, 1]] output_shape [1, 1] : {one} into {kept}
      %r = linalg.add ins(%wide, %k : {kept}, {kept}) outs(%k : {kept}) -> {kept}
      return %r : {kept}
    }}"""
    assert "tensor<4xf32> into tensor<4x1xf32>" in assert_equivalent(text, "--align=4")


def test_the_peeled_tiles_of_parallel_loops_are_aligned():
    text = (ROOT / "docs/examples/plain-matmul.mlir").read_text()
    tiled = run_text(text, "--tile=auto parallel=true peel=true").text
    assert "tensor.pad" in assert_equivalent(tiled, "--align=m=4", inputs=["7x5 5x17 7x17"])


def test_a_nest_of_peeled_reductions_is_cut_to_the_size_that_it_started_with():
    a, c = "tensor<?x?x?xi32>", "tensor<?x?xi32>"
    text = f"""func.func @main(%a: {a}, %b: {a}, %c: {c}) -> {c} {{
      %r = linalg.batch_reduce_matmul ins(%a, %b : {a}, {a}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""
    tiled = run_text(text, "--tile=auto parallel=true peel=true").text
    assert "tensor.pad" in assert_equivalent(tiled, "--align=2", inputs=["2x7x5 2x5x17 7x17"])


@pytest.mark.parametrize("count", [3, 24])
def test_a_size_that_is_a_long_sum_is_aligned(count):
    t, w = "tensor<?x3xf32>", "tensor<3x3xf32>"
    arguments = ", ".join(f"%a{n}: {t}" for n in range(count))
    lines = [f"func.func @main(%x0: {t}, %w: {w}, {arguments}) -> {t} {{"]
    for n in range(count):
        lines.append(f"%j{n} = tensor.concat dim(0) %x{n}, %a{n} : ({t}, {t}) -> {t}")
        lines.append(
            f"%x{n + 1} = linalg.matmul ins(%j{n}, %w : {t}, {w}) outs(%j{n} : {t}) -> {t}"
        )
    text = "\n".join([*lines, f"return %x{count} : {t}", "}"])
    inputs = [" ".join(["2x3", "3x3", *["1x3"] * count])]
    assert "tensor<4x4xf32>" in assert_equivalent(text, "--align=4", inputs=inputs)
