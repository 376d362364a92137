"""Each pass that goes by roles is right on the less usual forms of a contraction."""

import pytest

import padopt
from padopt.analysis.loop_roles import roles_of
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import run_text

SIZES = {"h": 4, "m": 5, "n": 7, "k": 6, "h floordiv 2": 2, "k floordiv 2": 3, "h mod 2": 2}
SUM = "s = addf z p"
FORMS = {
    "broadcast left": ("k; k, n; m, n", f"p = mulf x0 x1; {SUM}", "m n k"),
    "broadcast right": ("m, k; k; m, n", f"p = mulf x0 x1; {SUM}", "m n k"),
    "broadcast both": ("k; k; h, m, n", f"p = mulf x0 x1; {SUM}", "batch m n k"),
    "scaled": ("m, k; k, n; m, n", f"q = mulf x0 x1; p = mulf alpha q; {SUM}", "m n k"),
    "divided": ("m, k; k, n; m, n", f"q = mulf x0 x1; p = divf q alpha; {SUM}", "m n k"),
    "subtracted": ("m, k; k, n; m, n", "p = mulf x0 x1; s = subf z p", "m n k"),
    "scaled columns": ("n; m, k; k, n; m, n", f"q = mulf x1 x2; p = mulf q x0; {SUM}", "m n k"),
    "masked left": ("m, k; m, k; k, n; m, n", f"q = mulf x0 x2; p = mulf q x1; {SUM}", "m n k"),
    "shared keys": (
        "h, m, k; h floordiv 2, n, k; h, m, n",
        f"p = mulf x0 x1; {SUM}",
        "batch m n k",
    ),
    "shared queries": ("h mod 2, m, k; h, n, k; h, m, n", f"p = mulf x0 x1; {SUM}", "batch m n k"),
}


def program(indices, body):
    """A generic over the loops that its indices name, and the shape of each operand."""
    operands = [each.strip() for each in indices.split(";")]
    loops = [loop for loop in "hmnk" if loop in indices.replace("mod", "")]
    shapes = [tuple(SIZES[index] for index in each.split(", ")) for each in operands]
    types = [f"tensor<{'x'.join(map(str, shape))}xf32>" for shape in shapes]
    inputs = range(len(operands) - 1)
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({each})>" for each in operands)
    kinds = ", ".join('"reduction"' if loop == "k" else '"parallel"' for loop in loops)
    steps = (step.split() for step in body.split(";"))
    text = f"""
    func.func @main({", ".join(f"%t{n}: {t}" for n, t in enumerate(types))}) -> {types[-1]} {{
      %alpha = arith.constant 0.5 : f32
      %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
          ins({", ".join(f"%t{n}" for n in inputs)} : {", ".join(types[:-1])})
          outs(%t{len(inputs)} : {types[-1]}) {{
      ^bb0({"".join(f"%x{n}: f32, " for n in inputs)}%z: f32):
        {" ".join(f"%{r} = arith.{op} %{a}, %{b} : f32" for r, _, op, a, b in steps)}
        linalg.yield %s : f32
      }} -> {types[-1]}
      return %r : {types[-1]}
    }}"""
    return text, shapes


def roles_in(text):
    roles = next(filter(None, map(roles_of, padopt.parse(text).walk())), None)
    return roles and " ".join(roles.of_loop)


@pytest.mark.parametrize(("indices", "body", "roles"), FORMS.values(), ids=list(FORMS))
def test_the_gate_judges_each_form(indices, body, roles):
    text, _ = program(indices, body)
    assert roles_in(text) == roles
    message = run_text(text, "--require-aligned=4").messages[0].message
    assert all(f"{loop} = {SIZES[loop]} is not" in message for loop in "mnk")
    assert run_text(text, "--align=4", "--require-aligned=4").status == 0


@pytest.mark.parametrize(
    ("indices", "body"),
    [
        ("m, k; k, n; m, n", "p = mulf x0 x1; s = subf p z"),
        ("m, k; k, n; m, n", "q = mulf x0 x1; p = mulf q z; s = addf z p"),
        ("h, k; m, k; n, k; h, m, n", f"q = mulf x0 x1; p = mulf q x2; {SUM}"),
    ],
)
def test_what_is_no_sum_of_two_factors_has_no_roles(indices, body):
    text, _ = program(indices, body)
    assert roles_in(text) is None
    assert run_text(text, "--require-aligned=4").status == 4


def test_a_reduction_that_one_operand_shares_is_judged():
    text, _ = program("m, k floordiv 2; k, n; m, n", f"p = mulf x0 x1; {SUM}")
    assert "k = 6 is not" in run_text(text, "--require-aligned=k=4").messages[0].message


PIPELINES = [
    ["--align=4"],
    ["--pad=m=4 n=4 k=4"],
    ["--tile=m=2 n=3 k=4"],
    ["--pack=m=2 n=4 k=4", "--lower-pack"],
]


@pytest.mark.parametrize("flags", PIPELINES, ids=lambda flags: flags[0].partition("=")[0])
@pytest.mark.parametrize("form", FORMS)
def test_a_pass_keeps_the_results_of_each_form(form, flags):
    text, shapes = program(*FORMS[form][:2])
    inputs = [" ".join("x".join(map(str, shape)) for shape in shapes)]
    assert assert_equivalent(text, *flags, inputs=inputs) != run_text(text).text
