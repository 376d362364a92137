"""IREE's attention op: read and printed as written, run, judged, and padded through its mask."""

import re

import numpy as np
import pytest

from padopt.driver import Status
from tests.support import iree, llvm
from tests.support.equivalence import assert_equivalent, assert_same, run_checked, said
from tests.support.scripts import run_text

SIZES = {"b": 2, "m": 5, "n": 7, "f": 3, "k": 6}
"""Batch, queries, the head size of values and that of keys, and keys."""


CAPPED = "%changed = math.tanh %score : f32"


def attention(
    mask="i1",
    along="bmk",
    value="bkn",
    sizes=SIZES,
    body="",
    head="<{}>",
    before="",
    query="bmf",
    key="bkf",
):
    """Operands are spelled by their loops. An op in `before` that defines %q2 replaces %q."""

    def type_of(loops, element="f32"):
        return f"tensor<{''.join(f'{sizes[loop]}x' for loop in loops)}{element}>"

    output = query.replace("f", "n")
    maps = [query, key, value, "", *[along] * bool(mask), output]
    spelled = (f"affine_map<({', '.join(sizes)}) -> ({', '.join(each)})>" for each in maps)
    given = {"%q": type_of(query), "%k": type_of(key), "%v": type_of(value), "%scale": "f32"}
    given |= {"%mask": type_of(along, mask)} if mask else {}
    arguments = ", ".join(f"{name}: {type_}" for name, type_ in given.items() if name != "%scale")
    names = ", ".join(name + "2" * (f"{name}2 =" in before) for name in given)
    result, is_dynamic = type_of(output), sizes["m"] == "?"
    return f"""func.func @main({arguments}) -> {result} {{
      %scale = arith.constant 0.5 : f32
      %c1 = arith.constant 1 : index
      %rows = tensor.dim %q, %c1 : {given["%q"]}
      %empty = tensor.empty({"%rows" * is_dynamic}) : {result}
      {before}
      %r = iree_linalg_ext.attention {head.format(f"indexing_maps = [{', '.join(spelled)}]")}
          ins({names} : {", ".join(given.values())}) outs(%empty : {result}) {{
      ^bb0(%score: f32):
        {body}
        iree_linalg_ext.yield {"%changed" if body else "%score"} : f32
      }} -> {result}
      return %r : {result}
    }}"""


def operand_shapes(text):
    operands = re.findall(r"iree_linalg_ext\.attention .* ins\((.*)\) outs", text)
    return [re.findall(r"tensor<([^>]*)x\w+>", each) for each in operands]


@pytest.mark.parametrize("head", ["<{}>", "{{{}}}"])
def test_it_is_printed_as_written_and_a_copy_keeps_the_spelling(head):
    printed = run_text(attention(head=head)).text
    assert f"attention {head[0]}indexing_maps = [affine_map<(b, m, n, f, k)" in printed
    assert run_text(printed).text == printed
    assert f"attention {head[0]}indexing_maps = [#map" in run_text(printed, "--align=4").text


def test_the_generic_form_is_aligned_and_stays_generic():
    generic = run_text(attention(), "--mlir-print-op-generic").text
    text = assert_equivalent(generic, "--align=4", "--require-aligned=4")
    assert '"iree_linalg_ext.attention"(' in text and '"iree_linalg_ext.yield"(' in text


@pytest.mark.parametrize(
    "text",
    [
        attention(head="<{}, is_causal = true>"),
        attention(head="{{{}, is_causal}}"),
        attention(along="bmf"),
        attention(value="bmn"),
    ],
)
def test_a_form_with_another_meaning_stays_unknown(text):
    assert run_text(text, "--require-aligned=4").status is Status.UNDECIDED


@pytest.mark.parametrize(
    ("mask", "along", "padded"),
    [
        ("i1", "bmk", "2x8x8"),
        ("i8", "km", "8x8"),
        ("f32", "bmk", "2x8x8"),
        ("f16", "k", "8"),
        ("f32", "mb", "8x2x8"),
        (None, "", "8"),
    ],
)
def test_every_dim_is_aligned_through_the_mask(mask, along, padded):
    text = assert_equivalent(attention(mask, along), "--align=4", "--require-aligned=4")
    assert operand_shapes(text) == [["2x8x4", "2x8x4", "2x8x8", padded]]


@pytest.mark.parametrize("mask", ["i1", None])
def test_heads_that_share_their_keys_are_not_padded(mask):
    text = attention(mask, query="bgmf", sizes={"g": 3} | SIZES)
    text = assert_equivalent(text, "--align=4", "--require-aligned=4")
    assert operand_shapes(text)[0][:3] == ["2x3x8x4", "2x8x4", "2x8x8"]


@pytest.mark.parametrize(("mask", "padded"), [("f32", "3x8x8"), (None, "8")])
def test_keys_in_pages_grow_within_each_page(mask, padded):
    text = attention(mask, "pm", "bpkn", SIZES | {"p": 3}, key="bpkf")
    text = text.replace("(b, m, n, f, k, p)", "(b, m, n, f, p, k)")
    text = assert_equivalent(text, "--align=4", "--require-aligned=4")
    assert operand_shapes(text) == [["2x8x4", "2x3x8x4", "2x3x8x8", padded]]


@pytest.mark.parametrize(
    ("body", "before"),
    [
        (CAPPED, ""),
        # A key of zeros would get the score +inf, which the mask turns into NaN.
        ("%changed = arith.divf %scale, %score : f32", ""),
        # The cap makes the real scores finite, but a key of zeros would get NaN.
        (
            CAPPED,
            """%big = arith.constant dense<[[[0.0, 0.0, 0x7F800000]]]> : tensor<1x1x3xf32>
            %q2 = tensor.insert_slice %big into %q[0, 0, 0] [1, 1, 3] [1, 1, 1]
                : tensor<1x1x3xf32> into tensor<2x5x3xf32>""",
        ),
    ],
)
def test_a_region_that_changes_the_scores_sees_only_real_keys(body, before):
    text = attention(None, body=body, before=before)
    text = assert_equivalent(text, "--align=4", "--require-aligned=4")
    assert operand_shapes(text) == [["2x8x4", "2x8x4", "2x8x8", "8"]]


def test_the_added_rows_are_not_taken_for_finite():
    """All their keys are hidden, so they are NaN, which a zero factor does not cancel."""
    text = attention().replace(") -> tensor<2x5x7xf32> {", ", %w: tensor<2x4x5xf32>) -> !sums {")
    text = "!sums = tensor<2x4x7xf32>\n" + text.replace(
        "return %r : tensor<2x5x7xf32>",
        """%zeros = arith.constant dense<0.0> : !sums
        %sums = linalg.batch_matmul ins(%w, %r : tensor<2x4x5xf32>, tensor<2x5x7xf32>)
            outs(%zeros : !sums) -> !sums
        return %sums : !sums""",
    )
    assert_equivalent(text, "--align=4 finite-math=true", "--require-aligned=4")


def test_the_report_counts_both_products():
    report = said(run_text(attention(), "--align=4", "--report"))
    assert "m=5 n=7 k=3 keys=6" in report
    assert re.search(rf"Multiply-adds\D+{2 * 5 * 6 * (3 + 7)}\D+{2 * 8 * 8 * (4 + 8):,}", report)


def test_no_mask_is_added_where_the_keys_do_not_grow():
    text = assert_equivalent(attention(None, value="bnk"), "--align=m=4 batch=3")
    assert operand_shapes(text) == [["3x8x3", "3x6x3", "3x7x6"]]


def test_the_keys_meet_the_multiples_of_both_products():
    text = run_text(attention(), "--align=n=4 k=5").text
    assert operand_shapes(text) == [["2x5x5", "2x20x5", "2x20x8", "2x5x20"]]


@pytest.mark.parametrize(("mask", "body"), [("i1", ""), (None, CAPPED)])
def test_dynamic_lengths_are_aligned_and_bucketed(mask, body):
    text = attention(mask, body=body, sizes=SIZES | {"m": "?", "k": "?"})
    assert_equivalent(text, "--align=4", "--require-aligned=4")
    bucketed = assert_equivalent(text, "--bucket=4,8 dim=1:1")
    assert [shapes[1] for shapes in operand_shapes(bucketed)] == ["2x4x3", "2x8x3", "2x?x3"]


@pytest.mark.parametrize("operand", ["q", "k", "v", "mask"])
def test_padding_that_an_earlier_op_has_changed_is_reset(operand):
    text = attention("f32")
    type_ = re.search(rf"%{operand}: (tensor<\w+>)", text)[1]
    # The quotient of two paddings of zeros is NaN.
    before = f"%{operand}2 = arith.divf %{operand}, %{operand} : {type_}"
    text = assert_equivalent(attention("f32", before=before), "--align=4", "--require-aligned=4")
    assert f"{type_}\n" not in re.search(r"arith\.divf.*\n", text)[0]


@pytest.mark.parametrize("flag", ["--pad=4", "--pack=m=4"])
def test_a_pass_on_single_ops_says_that_it_leaves_it_alone(flag):
    assert "left an op alone" in said(run_text(attention(), flag))


def test_the_gate_names_the_loops():
    outcome = run_text(attention(), "--require-aligned=7")
    assert outcome.status is Status.BAD_INPUT
    assert "m = 5 is not" in said(outcome) and "keys = 6 is not" in said(outcome)
    assert "n = 7" not in said(outcome)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            attention(body=f"%row = iree_linalg_ext.index 1 : index\n{CAPPED}"),
            "its region does more than arithmetic",
        ),
        (
            attention(
                body=f'%ok = arith.cmpf one, %score, %scale : f32\ncf.assert %ok, ""\n{CAPPED}'
            ),
            "its region does more than arithmetic",
        ),
        (
            attention(
                body="""%whole = arith.fptosi %score : f32 to i32
                %one = arith.divsi %whole, %whole : i32
                %changed = arith.sitofp %one : i32 to f32"""
            ),
            "its region does more than arithmetic",
        ),
        (
            attention(
                body=f"""%b = bufferization.to_buffer %q : tensor<2x5x3xf32> to memref<2x5x3xf32>
                {CAPPED}"""
            ),
            "its region does more than arithmetic",
        ),
        (
            attention(
                body=f"%ok = arith.cmpf one, %score, %scale : f32\nscf.if %ok {{}}\n{CAPPED}"
            ),
            "its region does more than arithmetic",
        ),
        (attention().replace("^bb0(%score: f32", "^bb0(%score: f32, %more: f32"), "does more than"),
        # These scales overflow f16 in base 2: in the type of the query, and in their own.
        (
            attention(body=CAPPED).replace("0.5", "6.0e4").replace("x3xf32", "x3xf16"),
            "its scale may be infinite",
        ),
        (
            attention(body=CAPPED).replace("0.5 : f32", "6.0e4 : f16").replace(" f32, ", " f16, "),
            "its scale may be infinite",
        ),
        (
            attention(
                body=CAPPED, before="%scale2 = tensor.extract %q[%c1, %c1, %c1] : tensor<2x5x3xf32>"
            ),
            "its scale may be infinite",
        ),
        (attention("f8E4M3FN"), "its mask cannot hold -inf"),
    ],
)
def test_it_says_why_it_is_not_aligned(text, reason):
    outcome = run_text(text, "--align=4", "--remarks")
    assert reason in said(outcome) and "tensor.pad" not in outcome.text


def test_a_row_that_lowers_all_its_keys_gives_no_weight_to_the_added_ones():
    lowered = "%mask2 = arith.addf %mask, %low : tensor<6xf32>"
    before = attention(
        "f32", "k", before=f"%low = arith.constant dense<-99.0> : tensor<6xf32>\n{lowered}"
    )
    after = assert_equivalent(before, "--align=4")
    finite = after.replace("0xFF800000", "-99.0")
    assert run_checked(before, other=finite).status is Status.DIFFERENT


@llvm.needs_iree
@pytest.mark.parametrize(
    ("mask", "value", "body"), [("i1", "bkn", ""), ("f32", "bnk", CAPPED), (None, "bkn", "")]
)
def test_the_interpreter_agrees_with_the_decomposition_by_iree(mask, value, body):
    passes = (
        "iree-linalg-ext-convert-attention-to-online-attention,iree-linalg-ext-decompose-attention"
    )
    text = attention(mask, value=value, body=body)
    decomposed = llvm.iree_opt(text, f"--pass-pipeline=builtin.module(func.func({passes}))")
    assert "iree_linalg_ext" not in decomposed
    assert_same(text, decomposed)


@iree.needs_runtime
@pytest.mark.parametrize(("mask", "body"), [("i1", ""), ("f32", ""), (None, CAPPED)])
def test_iree_gives_the_same_even_for_rows_that_hide_every_key(mask, body, tmp_path):
    random = np.random.default_rng(0)
    arguments = [random.normal(size=s).astype("f4") for s in [(2, 5, 3), (2, 6, 3), (2, 6, 7)]]
    if mask == "i1":
        arguments.append(random.random((2, 5, 6)) < 0.7)
        arguments[-1][0, 0] = False
    elif mask:
        arguments.append(random.normal(size=(2, 5, 6)).astype("f4"))
        arguments[-1][0, :3] = [[-np.inf], [np.finfo("f4").min], [-1e9]]
    before = attention(mask, body=body)
    after = run_text(before, "--align=16", "--canonicalize").text
    assert operand_shapes(after)[0][:3] == ["2x16x16"] * 3
    wanted, found = (iree.run(text, arguments, tmp_path) for text in (before, after))
    np.testing.assert_allclose(found, wanted, atol=1e-5, equal_nan=True)
