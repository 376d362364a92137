"""Cumulative sums, from which exported decoders compute their positions."""

import numpy as np
import pytest

import padopt
from padopt.interpreter.calling import run_function
from tests.support import iree
from tests.support.equivalence import assert_equivalent, assert_same_or_stopped, said
from tests.support.scripts import run_text
from tests.support.snippets import Function

BUCKET = "--bucket=4,8 otherwise=assert"


def scan(f, source, dim, others, body="arith.subi", dialect="iree_linalg_ext", inclusive="true"):
    """Adds a scan, whose results are %scan#0 and %scan#1."""
    type_, accumulator = f.types[source], f.fill(others)
    element, types = type_[-4:-1], f"{type_}, {f.types[accumulator]}"
    sizes = "{operandSegmentSizes = array<i32: 1, 2>} " * (dialect == "iree_linalg_ext")
    f.line(
        f"%scan:2 = {dialect}.scan {sizes}dimension({dim}) inclusive({inclusive})"
        f" ins({source} : {type_}) outs({source}, {accumulator} : {types}) {{\n"
        f"^bb0(%before: {element}, %x: {element}):\n%y = {body} %before, %x : {element}\n"
        f"{dialect}.yield %y : {element}\n}} -> {types}"
    )
    f.types |= {"%scan#0": type_, "%scan#1": f.types[accumulator]}
    return "%scan#0"


def positions(**how):
    f = Function("2x?xi32")
    return f, scan(f, f.op("arith.addi %a0, %a0 : $T", "2x?xi32"), 1, "2xi32", **how)


def test_a_scan_combines_the_element_before_with_the_input():
    f, result = positions()
    main = next(op for op in padopt.parse(f.text(result)).walk() if op.is_function)
    (got,) = run_function(main, np.array([[5, 1, 2], [0, 3, 1]]))
    assert got.tolist() == [[10, 8, 4], [0, -6, -8]]


@pytest.mark.parametrize("dialect", ["iree_linalg_ext", "tm_tensor"])
def test_a_scan_is_static_in_a_bucket(dialect):
    f, result = positions(dialect=dialect)
    inputs = [[(2, n)] for n in (0, 1, 4, 5)]
    after = assert_same_or_stopped(f.text(result), [BUCKET, "--require-static"], inputs)
    assert after.count(f"{dialect}.scan dimension(1) inclusive(true)") == 2


@iree.needs_runtime
def test_iree_runs_the_bucketed_scan(tmp_path):
    f = Function("2x?xi32")
    result = scan(f, "%a0", 1, "2xi32", "arith.addi")
    data = np.arange(10, dtype=np.int32).reshape(2, 5)
    after = run_text(f.text(result), BUCKET, "--llvm=24").text
    assert (iree.run(after, [data], tmp_path) == data.cumsum(1)).all()


@pytest.mark.parametrize(
    ("how", "result", "reason"),
    [
        ({"body": "arith.divsi"}, "%scan#0", "could trap"),
        ({}, "%scan#1", "accumulator is used"),
        ({"inclusive": "false"}, "%scan#0", "iree_linalg_ext.scan computes on a dynamic shape"),
    ],
)
def test_other_scans_stay_dynamic(how, result, reason):
    f, _ = positions(**how)
    outcome = run_text(f.text(result), BUCKET, "--remarks", "--require-static")
    assert outcome.status == 1 and reason in said(outcome)


def test_a_scan_does_not_run_over_the_padding_inside_a_merged_dim():
    f = Function("4x4", "4x6", "4x3x4")
    merged = f.op(f"math.cos {f.matmul('%a0', '%a1', '4x6')} : $T", "4x6")
    heads = f.matmul(f.expand(merged, [[0], [1, 2]], "4x2x3"), "%a2", "4x2x4")
    text = f.text(heads, scan(f, merged, 1, "4", "arith.addf"))
    assert "4x2x4xf32>" in assert_equivalent(text, "--align=n=4 k=4", inputs=["4x4 4x6 4x3x4"])
