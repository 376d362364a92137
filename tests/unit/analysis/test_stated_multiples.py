"""Value bounds read `util.assume.int`, in its custom and its generic form."""

import pytest

import padopt
from padopt.analysis.bounds import Bounds
from tests.support.scripts import run_text

LARGEST = 2**64 - 1


def custom(cases):
    listed = cases[0] if len(cases) == 1 else f"[{', '.join(cases)}]"
    return f"%k, %m = util.assume.int %n<udiv = 5>,\n %rows{listed} : index, index"


def generic(cases):
    listed = ", ".join(f"#util.int.assumption{case}" for case in cases)
    lists = f"[[#util.int.assumption<udiv = 5>], [{listed}]]"
    types = "(index, index) -> (index, index)"
    return f'%k, %m = "util.assume.int"(%n, %rows) <{{assumptions = {lists}}}> : {types}'


def stated(line):
    """The value `%m`, and the argument `%rows`."""
    text = f"func.func @f(%n: index, %rows: index) -> index {{\n{line}\nreturn %m : index\n}}"
    [end] = [op for op in padopt.parse(text).walk() if op.name == "func.return"]
    return end.operands[0], end.parent.arguments[1]


@pytest.mark.parametrize("form", [custom, generic])
@pytest.mark.parametrize(
    ("cases", "divisor", "limits"),
    [
        (["<udiv = 12>"], 12, (None, None)),
        (["<umin = 1, umax = 100, udiv = 0x10>"], 16, (16, 96)),
        (["<udiv = 8>", "<udiv = 12>"], 4, (None, None)),
        (["<udiv = 8, umax = 8>", "<>"], 1, (None, None)),
        (["<umin = 3, umax = 5>", "<umin = 7, umax = 9>"], 1, (3, 9)),
        (["<umax = 0>", "<umax = 16, udiv = 8>"], 8, (0, 16)),
        (["<udiv = 0>", "<udiv = 8>"], 1, (None, None)),
        (["<umin = 4>"], 1, (None, None)),
        ([f"<umin = 4, umax = {LARGEST}>"], 1, (None, None)),
        (["<umin = 9, umax = 3>"], 1, (None, None)),
        (["<udiv = 8>", "<udiv = 8, unless = 1>"], 1, (None, None)),
    ],
)
def test_only_what_every_case_states_is_known(form, cases, divisor, limits):
    value, _ = stated(form(cases))
    bounds = Bounds()
    assert max(n for n in range(1, 25) if bounds.is_multiple(value, n)) == divisor
    assert (bounds.lower(value), bounds.upper(value)) == limits


def test_the_result_is_the_operand_but_says_nothing_about_it_elsewhere():
    value, rows = stated(custom(["<udiv = 8>"]))
    assert Bounds().proves(value, "==", rows)
    assert not Bounds().is_multiple(rows, 8)


def test_a_comment_states_nothing():
    value, _ = stated("%m = util.assume.int %rows // <udiv = 16>\n <udiv = 2> : index")
    assert Bounds().is_multiple(value, 2)
    assert not Bounds().is_multiple(value, 4)


def product(divisor):
    return f"""
    util.func @main(%all: tensor<?x32xf32>, %b: tensor<32x32xf32>) -> tensor<?x32xf32> {{
      %rows = hal.interface.constant.load ordinal(0) : index
      %m = util.assume.int %rows<umax = 9007199254740991, udiv = {divisor}> : index
      %a = tensor.extract_slice %all[0, 0] [%m, 32] [1, 1] : tensor<?x32xf32> to tensor<?x32xf32>
      %r = linalg.matmul ins(%a, %b : tensor<?x32xf32>, tensor<32x32xf32>)
          outs(%a : tensor<?x32xf32>) -> tensor<?x32xf32>
      util.return %r : tensor<?x32xf32>
    }}"""


@pytest.mark.parametrize(("divisor", "is_aligned"), [(16, True), (48, True), (8, False)])
def test_a_stated_multiple_passes_the_gate_and_is_not_padded(divisor, is_aligned):
    text = product(divisor)
    assert (run_text(text, "--require-aligned=16").status == 0) == is_aligned
    for flag in ("--align=16", "--pad=m=16"):
        assert ("tensor.pad" not in run_text(text, flag).text) == is_aligned


def test_a_multiple_passes_through_a_workload_ordinal():
    value, _ = stated("""%k = util.assume.int %rows<udiv = 16> : index
        %m = iree_tensor_ext.dispatch.workload.ordinal %k, 0 : index""")
    assert Bounds().is_multiple(value, 16)
    assert not Bounds().is_multiple(value, 32)


def test_a_multiple_may_be_stated_for_any_operand_of_the_loop():
    text = product(16).replace("ins(%a,", "ins(%all,")
    assert run_text(text, "--require-aligned=16").status == 0
    for flag in ("--align=16", "--pad=m=16"):
        assert "tensor.pad" not in run_text(text, flag).text
