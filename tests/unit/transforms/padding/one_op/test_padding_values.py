"""Which values and masks `--pad` derives from a body, and that they keep the results."""

import numpy as np
import pytest

import padopt
from padopt.dialects.tensor import PadOp
from padopt.ir import constant_of
from tests.support import llvm
from tests.support.equivalence import assert_equivalent

ROWS = """
func.func @main(%xs: tensor<3x5xT>, %ys: tensor<3x5xT>, %ms: tensor<3xT>, %s: T,
                %table: tensor<4xT>, %init: tensor<3xT>) -> tensor<3xT> {
  %r = linalg.generic {
    indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i, k)>,
                     affine_map<(i, k) -> (i)>, affine_map<(i, k) -> (i)>],
    iterator_types = ["parallel", "reduction"]}
    ins(%xs, %ys, %ms : tensor<3x5xT>, tensor<3x5xT>, tensor<3xT>) outs(%init : tensor<3xT>) {
  ^bb0(%x: T, %y: T, %m: T, %acc: T):
    BODY
    linalg.yield %z : T
  } -> tensor<3xT>
  return %r : tensor<3xT>
}
"""


def reduction(element, body):
    """Each step is `name = op operands`; arith and the element type are filled in."""
    lines = []
    for step in body.split("; "):
        name, _, rest = step.partition(" = ")
        dialect = "" if "." in rest.split()[0] else "arith."
        lines.append(f"%{name} = {dialect}{rest}{'' if ' : ' in rest else ' : T'}")
    return ROWS.replace("BODY", "\n".join(lines)).replace("T", element)


def outcome(text, options="multiple-of=4"):
    """The mask, or else what the first operand is padded with."""
    module = padopt.parse(text)
    padopt.run(module, f"pad{{{options}}}")
    for op in module.walk():
        if op.name == "scf.if":
            return "branch"
        if any(result.name == "masked" for result in op.results):
            return "select"
    value = next(op for op in module.walk() if isinstance(op, PadOp)).padding_value
    return str(constant_of(value).value) if constant_of(value) else repr(value)


GATHER = "i = index_cast %p : i32 to index; e = tensor.extract %table[%i] : tensor<4xi32>"
BODIES = [
    ("f32", "z = addf %x, %acc", "0.0"),
    ("f32", "z = mulf %x, %acc", "1.0"),
    ("f32", "z = maximumf %x, %acc", "-inf"),
    ("f32", "z = minimumf %acc, %x", "inf"),
    ("f32", "z = maxnumf %acc, %x", "nan"),
    ("f32", "z = subf %acc, %x", "0.0"),
    ("f32", "z = subf %x, %acc", "select"),
    ("f32", "n = negf %x; z = maximumf %n, %acc", "inf"),
    ("f32", "n = math.absf %x; z = maximumf %n, %acc", "select"),
    ("f32", "e = math.exp %x; z = addf %e, %acc", "-inf"),
    ("f32", "d = subf %x, %m; e = math.exp %d; z = addf %e, %acc", "select"),
    ("f32", "d = subf %x, %m; q = mulf %d, %d; z = addf %q, %acc", "select"),
    ("f32", "c = constant 2.5; d = subf %x, %c; q = mulf %d, %d; z = addf %q, %acc", "2.5"),
    ("f32", "p = mulf %x, %m; z = addf %p, %acc", "select"),
    ("f32", "q = divf %x, %y; z = addf %q, %acc", "0.0"),
    ("f32", "z = math.fma %x, %y, %acc", "0.0"),
    ("f32", "c = cmpf ogt, %x, %acc; z = select %c, %x, %acc", "-inf"),
    ("f32", "c = cmpf ogt, %acc, %x; z = select %c, %acc, %x", "select"),
    ("f32", "z = addf %x, %y", "select"),
    ("f32", "n = math.absf %x; z = minimumf %n, %acc", "-inf"),
    ("f32", "n = math.exp %x; z = minimumf %n, %acc", "inf"),
    ("f32", "c = constant 2.0; p = math.powf %x, %c; z = addf %p, %acc", "0.0"),
    ("f32", "c = constant 0.0; p = math.powf %x, %c; z = addf %p, %acc", "select"),
    ("f32", "c = constant 3.0; p = addf %x, %c; z = mulf %p, %acc", "-2.0"),
    ("i32", "c = constant 3; p = muli %x, %c; q = subi %p, %c; z = muli %q, %acc", "select"),
    (
        "i32",
        "c = constant 3; d = constant 12; p = muli %x, %c; q = addi %p, %d; z = addi %q, %acc",
        "-4",
    ),
    ("i32", "c = constant 0; n = subi %c, %x; z = minsi %n, %acc", "-2147483647"),
    ("i32", "z = maxsi %x, %acc", "-2147483648"),
    ("i32", "z = minui %x, %acc", "-1"),
    ("i32", "z = andi %x, %acc", "-1"),
    ("i32", "p = muli %x, %m; z = addi %p, %acc", "0"),
    ("i32", "d = subi %x, %s; q = muli %d, %d; z = addi %q, %acc", "%s"),
    ("i32", "d = subi %m, %s overflow<nsw>; q = muli %x, %d; z = addi %q, %acc", "select"),
    ("i32", "q = divsi %x, %y; z = addi %q, %acc", "0"),
    ("i32", "q = remui %y, %x; z = addi %q, %acc", "1"),
    (
        "i32",
        "c = constant 1; a = math.absi %x; q = addi %a, %c; d = remui %y, %q; z = addi %d, %acc",
        "0",
    ),
    # The divisor is not 0 in the real iterations, but %m by itself may be.
    ("i32", "q = muli %x, %x; n = ori %m, %q; d = divui %s, %n; z = addi %d, %acc", "branch"),
    ("i32", "q = muli %x, %m; d = divui %s, %q; z = addi %d, %acc", "branch"),
    ("i32", f"c = constant 3; p = andi %x, %c; {GATHER}; z = addi %e, %acc", "select"),
    (
        "i32",
        "k = linalg.index 1 : index; n = index_cast %k : index to i32; z = addi %n, %acc",
        "select",
    ),
    (
        "i32",
        "k = linalg.index 0 : index; e = tensor.extract %ms[%k] : tensor<3xi32>; z = addi %e, %acc",
        "branch",
    ),
]


@pytest.mark.parametrize(("element", "body", "expected"), BODIES)
def test_the_value_or_mask_for_a_body(element, body, expected):
    text = reduction(element, body)
    assert outcome(text) == expected
    assert_equivalent(text, "--pad=4", inputs=[[(3, 5), (3, 5), (3,), 2, (4,), (3,)]])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("z = maxnumf %acc, %x", "-inf"),
        ("p = mulf %x, %m; z = addf %p, %acc", "0.0"),
        ("d = subf %x, %m; e = math.exp %d; z = addf %e, %acc", "-inf"),
        ("d = subf %x, %m; q = mulf %d, %d; z = addf %q, %acc", "select"),
    ],
)
def test_finite_math_needs_fewer_masks(body, expected):
    assert outcome(reduction("f32", body), "multiple-of=4 finite-math=true") == expected


def test_an_infinity_is_not_fed_to_an_op_that_excludes_it():
    assert outcome(reduction("f32", "z = maximumf %x, %acc fastmath<fast>")) == "select"
    assert outcome(reduction("f32", "z = maximumf %x, %acc fastmath<nsz>")) == "-inf"


@llvm.needs_llvm
@pytest.mark.parametrize("combiner", ["maxnumf", "minnumf", "maximumf"])
def test_a_row_of_nans_stays_nan(combiner):
    text = reduction("f32", f"z = {combiner} %acc, %x")
    module = padopt.parse(text)
    padopt.run(module, "pad{4}")
    assert "tensor.pad" in padopt.to_text(module)
    given = [np.full((3, 5), np.nan), (3, 5), (3,), 0, (4,), np.full(3, np.nan)]
    llvm.assert_same_results(text, padopt.to_text(module), given, data="mixed")


@pytest.mark.parametrize(
    ("element", "body", "values", "warns"),
    [
        ("f32", "z = maximumf %x, %acc", "0,0,0,0", True),
        ("f32", "z = maximumf %x, %acc", "-inf,7,7,7", False),
        ("f32", "z = addf %x, %y", "0,0,0,0", True),
        ("i32", "q = divsi %x, %y; z = addi %q, %acc", "0,0,0,0", True),
        ("i32", "q = divsi %x, %y; z = addi %q, %acc", "0,5,0,0", False),
    ],
)
def test_given_values_are_obeyed_and_judged(element, body, values, warns):
    text, options = reduction(element, body), f"multiple-of=4 values={values}"
    assert float(outcome(text, options)) == float(values.split(",")[0])
    codes = [said.code for said in padopt.run(padopt.parse(text), f"pad{{{options}}}")]
    assert ("harmful-padding-value" in codes) == warns
