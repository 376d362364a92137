import json
import math
import re

import pytest

from tests.support.hoisting import USE, nest, pad, tile
from tests.support.programs import exports

MATMUL = """
func.func @f(%a: tensor<7x9xf32>, %b: tensor<9x13xf32>, %c: tensor<7x13xf32>) -> tensor<7x13xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<7x9xf32>, tensor<9x13xf32>)
    outs(%c : tensor<7x13xf32>) -> tensor<7x13xf32>
  return %r : tensor<7x13xf32>
}
"""
PADDED = ("--tile=2,3,4", "--pad")


def report(padopt, *flags, text=MATMUL):
    ran = padopt(*flags, "--report=json", text=text)
    assert ran.status == 0, ran.err
    return json.loads(ran.err)["pads"]


def counts(pads):
    return [(row["runs_before"], row["runs_after"], row["packed_bytes"]) for row in pads]


def test_runs_bytes_and_shares_of_a_hoisted_matmul(padopt):
    pads = report(padopt, *PADDED, "--hoist-padding")
    assert counts(pads) == [(60, 12, 96), (60, 15, 720), (60, 20, 0)]
    assert [row["outcome"] for row in pads] == ["packed", "packed", "carried"]
    assert [loop["role"] for loop in pads[1]["loops"]] == ["reuse", "packing", "packing"]
    assert pads[0]["padding_share"] == 1 - (7 * 9) / (8 * 12)


def test_a_declined_pad_has_a_row(padopt):
    last = report(padopt, *PADDED, "--hoist-padding=2")[-1]
    assert (last["outcome"], counts([last])) == ("loop-carried", [(60, 60, 0)])


def test_a_pad_that_a_script_declines_has_a_row(padopt):
    script = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
        transform.sequence %root : !transform.any_op failures(suppress) {
        ^bb0(%all: !transform.any_op):
          %pads = transform.structured.match ops{["tensor.pad"]} in %all
            : (!transform.any_op) -> !transform.any_op
          transform.structured.hoist_pad %pads by 1 loops : (!transform.any_op) -> !transform.any_op
        }
        transform.yield
      }
    }"""
    flags = "--tile=2,3,0", "--pad", "--transform-interpreter"
    pads = report(padopt, *flags, text=MATMUL + script)
    assert [row["outcome"] for row in pads] == ["moved", "packed", "not-an-accumulator"]


def test_without_hoisting_the_pads_of_the_output_are_listed(padopt):
    assert counts(report(padopt, *PADDED)) == [(60, 60, 0)] * 3
    assert report(padopt) == []


def test_ranges_that_depend_on_outer_loops_are_counted_exactly(padopt):
    text = nest(f"{tile('%c10')}\n{pad()}\n{USE}", k="%j to %c10 step %c4")
    assert counts(report(padopt, "--hoist-padding=2", text=text)) == [(8, 8, 144)]


def test_dynamic_sizes_give_formulas(padopt):
    (row,) = report(padopt, "--hoist-padding", text=nest())
    assert counts([row]) == [("3 * (%n ceildiv 4)", "%n ceildiv 4", "16 * (%n ceildiv 4)")]
    assert row["padding_share"] == "1 - %len / 4"


def test_chunks_share_one_report(padopt):
    text = f"{MATMUL}// -----\n{MATMUL}"
    assert len(report(padopt, *PADDED, "--split-input-file", text=text)) == 6


def test_the_table_takes_no_word_and_shows_names_as_they_are(padopt, tmp_path):
    (tmp_path / "[red]a.mlir").write_text(MATMUL)
    ran = padopt(*PADDED, "--hoist-padding", "--report", "[red]a.mlir")
    assert ran.out == padopt(*PADDED, "--hoist-padding", "[red]a.mlir").out
    assert all(text in ran.err for text in ("[red]a.mlir:3:", "34.4%", "720 bytes"))


def test_an_unknown_form_is_refused(padopt):
    assert padopt("--report=xml").status == 2


ENCODER = exports.encoder(0, ["reshapes"]).text
BUCKETS = "--bucket=8,12 dim=0:1", "--bucket=1,4 dim=0:0"


def test_a_dynamic_model_is_written_in_two_symbols(padopt, tmp_path):
    path = tmp_path / f"{'a-long-name-' * 4}.mlir"
    path.write_text(ENCODER)
    table = padopt(str(path), "--align=16 max-work=100", "--report").err
    assert max(map(len, table.splitlines())) <= 120
    assert "m=S n=S k=6 " in table and "m=S_16 n=S_16 k=16 " in table and "dim(" not in table
    assert "Multiply-adds: 816 * B * S + 24 * B * S * S before" in table
    assert re.search(r"\nB is dim 0 of (%\w+)\.\nS is dim 1 of \1\.\nS_16 is S rounded up", table)


def test_each_bucket_is_one_case(padopt):
    table = padopt(*BUCKETS, "--report", text=ENCODER).err
    assert f"{816 * 8 + 24 * 64} * [case 1] + " in table
    assert "[case 2] is [S <= 8 and B <= 4] * [not (S <= 8 and B <= 1)].\n" in table
    assert "[case 5] is" in table and "[case 6]" not in table


@pytest.mark.parametrize(
    ("batch", "length", "run"), [(1, 3, (1, 8)), (2, 8, (4, 8)), (1, 9, (1, 12)), (5, 2, (5, 2))]
)
def test_the_formula_in_json_gives_the_work_of_the_bucket_that_runs(padopt, batch, length, run):
    totals = json.loads(padopt(*BUCKETS, "--report=json", text=ENCODER).err)["totals"]
    formula = re.sub(
        r"dim\(%\w+, (\d)\)",
        lambda m: str((batch, length)[int(m[1])]),
        totals["multiply_adds_after"],
    )
    work = eval(formula.replace("[", "(").replace("]", ")"))
    assert work == math.prod(run) * (816 + 24 * run[1])


def test_a_cache_that_grows_by_one_is_a_sum(padopt):
    table = padopt("--report", text=exports.decode_step(0, []).text).err
    assert "n=S + 1 " in table and "S is dim 2 of" in table
