"""What exported transformers need of the prover, each beside a near miss that it must not prove."""

import shlex

import pytest

from padopt.driver import Status
from tests.support.equivalence import run_checked, said
from tests.support.programs import exports
from tests.support.proofs import is_proved
from tests.support.scripts import run_text

BATCH_AND_LENGTH = "--bucket='16 dim=0:1 otherwise=assert' --bucket='4 dim=0:0 otherwise=assert'"


def changed(text, old, new):
    assert old in text
    return text.replace(old, new)


def assert_refuted(before, after):
    assert not is_proved(before, after)
    outcome = run_checked(before, "--prove", other=after)
    assert outcome.status is Status.DIFFERENT, said(outcome)


@pytest.mark.parametrize(
    ("generate", "styles", "flags"),
    [
        (exports.encoder, ["reshapes", "flat_rows"], f"{BATCH_AND_LENGTH} --align=8"),
        (exports.encoder, ["reshapes", "block_scales"], "--align=8"),
        (exports.prefill, ["rotary", "shared_keys", "gate_and_up"], "--align=8 --fold-constants"),
        (exports.decode_step, ["fused_qkv"], "--bucket='7,15 otherwise=assert outline=true'"),
    ],
)
def test_an_exported_network_is_proved(generate, styles, flags):
    text = generate(0, styles).text
    after = run_text(text, *shlex.split(flags), "--prove", "--remarks")
    assert after.status is Status.DONE, said(after)
    assert "is proved" in said(after)
    assert "tensor.pad" in after.text


def scalar(*lines):
    return f"""func.func @f(%t: tensor<?xf32>, %u: tensor<?xf32>, %flag: i1, %x: i64) -> i64 {{
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0 : i64
      %c8 = arith.constant 8 : i64
      %huge = arith.constant 4611686018427387904 : i64
      %size = tensor.dim %t, %c0 : tensor<?xf32>
      %n = arith.index_cast %size : index to i64
      %other = tensor.dim %u, %c0 : tensor<?xf32>
      %m = arith.index_cast %other : index to i64
      %small = arith.cmpi sle, %n, %c8 : i64
      %same = arith.cmpi eq, %n, %m : i64
      {chr(10).join(lines)}
      return %r : i64
    }}"""


def check(condition):
    return f'cf.assert {condition}, "checked"'


def just(value):
    return f"%r = arith.addi {value}, %zero : i64"


def there_and_back(value, factor):
    return f"%p = arith.muli {value}, {factor} : i64\n%r = arith.divsi %p, {factor} : i64"


CLAMPED = "%r = arith.minsi %n, %c8 : i64"
GUARDS = {
    "in a branch": "scf.if %flag {{\n{}\n}}",
    "in a loop": "%c1 = arith.constant 1 : index\nscf.for %k = %c1 to %other step %c1 {{\n{}\n}}",
}


@pytest.mark.parametrize("guard", GUARDS)
@pytest.mark.parametrize(
    ("condition", "before", "after"),
    [("%small", CLAMPED, just("%n")), ("%same", just("%n"), just("%m"))],
)
def test_only_an_assertion_that_always_runs_simplifies_sizes(guard, condition, before, after):
    always, sometimes = check(condition), GUARDS[guard].format(check(condition))
    assert is_proved(scalar(before, always), scalar(always, after))
    assert_refuted(scalar(sometimes, before), scalar(sometimes, after))


def test_a_branch_condition_simplifies_only_its_own_side():
    def branch(then, otherwise):
        sides = (f"{{\n{x.replace('%r', '%s')}\nscf.yield %s : i64\n}}" for x in (then, otherwise))
        return scalar("%r = scf.if %small -> i64 " + " else ".join(sides))

    assert is_proved(branch(CLAMPED, CLAMPED), branch(just("%n"), CLAMPED))
    assert_refuted(branch(CLAMPED, CLAMPED), branch(just("%n"), just("%n")))


def test_an_assertion_does_not_prove_itself_kept():
    assert_refuted(scalar(check("%small"), CLAMPED), scalar(just("%n")))


def test_i64_math_is_exact_only_on_sizes_and_small_numbers():
    assert is_proved(scalar(there_and_back("%n", "%c8")), scalar(just("%n")))
    assert_refuted(scalar(there_and_back("%x", "%c8")), scalar(just("%x")))
    assert_refuted(scalar(there_and_back("%n", "%huge")), scalar(just("%n")))
    # The large number is a term of a sum, and not an operand.
    chosen = "%k = arith.select %small, %huge, %n : i64"
    assert_refuted(scalar(chosen, there_and_back("%k", "%c8")), scalar(chosen, just("%k")))


def heads(padded):
    """Sums the exponentials of two heads of 3, which are perhaps padded to 4 and masked."""
    size = 8 if padded else 6
    padding = """%heads = tensor.expand_shape %x [[0, 1]] output_shape [2, 3]
        : tensor<6xf32> into tensor<2x3xf32>
      %wide = tensor.pad %heads low[0, 0] high[0, 1] {
      ^bb0(%i: index, %j: index):
        tensor.yield %zero : f32
      } : tensor<2x3xf32> to tensor<2x4xf32>
      %y = tensor.collapse_shape %wide [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>"""
    source = f"{'%y' if padded else '%x'} : tensor<{size}xf32>"
    return f"""func.func @f(%x: tensor<6xf32>, %start: tensor<f32>) -> tensor<f32> {{
      %zero = arith.constant 0.0 : f32
      %c3 = arith.constant 3 : index
      %c4 = arith.constant 4 : index
      {padding * padded}
      %e = linalg.map ins({source}) outs({source}) (%a: f32, %out: f32) {{
        %power = math.exp %a : f32
        %k = linalg.index 0 : index
        %d = arith.remui %k, %c4 : index
        %real = arith.cmpi slt, %d, %c3 : index
        %masked = arith.select %real, %power, %zero : f32
        linalg.yield {"%masked" if padded else "%power"} : f32
      }}
      %r = linalg.reduce {{ arith.addf }} ins(%e : tensor<{size}xf32>) outs(%start : tensor<f32>)
        dimensions = [0]
      return %r : tensor<f32>
    }}"""


@pytest.mark.parametrize(
    "fault",
    [
        ("cmpi slt", "cmpi sle"),
        ("%c3 = arith.constant 3", "%c3 = arith.constant 2"),
        ("low[0, 0] high[0, 1]", "low[0, 1] high[0, 0]"),
        ("%power, %zero", "%power, %power"),
        ("arith.remui %k, %c4", "arith.remui %k, %c3"),
    ],
)
def test_a_sum_with_padding_between_its_terms(fault):
    assert is_proved(heads(False), heads(True))
    assert_refuted(heads(False), changed(heads(True), *fault))


ROWS = """func.func @f(%ids: tensor<?x?xi64>, %table: tensor<5xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %b = tensor.dim %ids, %c0 : tensor<?x?xi64>
  %s = tensor.dim %ids, %c1 : tensor<?x?xi64>
  %more = arith.addi %s, MORE : index
  %wide = tensor.pad %ids low[0, 0] high[0, MORE] {
  ^bb0(%i: index, %j: index):
    %past = arith.constant 9 : i64
    tensor.yield %past : i64
  } : tensor<?x?xi64> to tensor<?x?xi64>
  %flat = tensor.collapse_shape %wide [[0, 1]] : tensor<?x?xi64> into tensor<?xi64>
  %n = arith.muli %b, %more : index
  %empty = tensor.empty(%n) : tensor<?xf32>
  %rows = linalg.map ins(%flat : tensor<?xi64>) outs(%empty : tensor<?xf32>) (%id: i64, %out: f32) {
    %k = linalg.index 0 : index
    %token = arith.remui %k, %more : index
    %real = arith.cmpi slt, %token, %s : index
    %row = arith.index_cast %id : i64 to index
    BODY
    linalg.yield %y : f32
  }
  %split = tensor.expand_shape %rows [[0, 1]] output_shape [%b, %more]
    : tensor<?xf32> into tensor<?x?xf32>
  %r = tensor.extract_slice %split[0, 0] [%b, %s] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}"""
READ = "%y = tensor.extract %table[%row] : tensor<5xf32>"
GATHER = f"%inside = arith.cmpi ult, %row, %c5 : index\n{check('%inside')}\n{READ}"


def lookup(body, *, is_padded):
    if is_padded:
        inner = body.replace("%y", "%found")
        body = f"%y = scf.if %real -> f32 {{\n{inner}\nscf.yield %found : f32\n}} else {{\n"
        body += "scf.yield %out : f32\n}"
    return ROWS.replace("MORE", "%c1" if is_padded else "%c0").replace("BODY", body)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (READ, ("cmpi slt", "cmpi sle")),
        (READ, ("output_shape [%b, %more]", "output_shape [%more, %b]")),
        (READ, ("%split[0, 0]", "%split[0, 1]")),
        (GATHER, ("cmpi slt", "cmpi sle")),
        (GATHER, ("cmpi ult", "cmpi ule")),
        (GATHER, ("cmpi ult", "cmpi slt")),
        (GATHER, (check("%inside"), "")),
    ],
)
def test_a_gather_through_a_merged_dim_under_a_mask(body, fault):
    before, after = lookup(body, is_padded=False), lookup(body, is_padded=True)
    assert is_proved(before, after)
    assert_refuted(before, changed(after, *fault))


def test_an_assertion_on_positions_must_cover_the_last_real_one():
    text = exports.prefill(0, []).text
    aligned = run_text(text, "--align=8").text
    assert is_proved(text, aligned)
    limit = f"arith.constant {exports.POSITIONS} : index"
    assert_refuted(text, changed(aligned, limit, f"arith.constant {exports.POSITIONS + 1} : index"))


def test_a_constant_in_another_shape_is_a_reshape_only_if_its_data_is_in_the_same_order():
    def function(*lines):
        return f"func.func @f() -> tensor<2x3xi32> {{\n{chr(10).join(lines)}\n}}"

    def constant(rows):
        text = f"%r = arith.constant dense<{rows}> : tensor<2x3xi32>"
        return function(text, "return %r : tensor<2x3xi32>")

    before = function(
        "%c = arith.constant dense<[[[1, 2], [3, 4], [5, 6]]]> : tensor<1x3x2xi32>",
        "%p = tensor.collapse_shape %c [[0, 1], [2]] : tensor<1x3x2xi32> into tensor<3x2xi32>",
        "%e = tensor.empty() : tensor<2x3xi32>",
        "%r = linalg.transpose ins(%p : tensor<3x2xi32>) outs(%e : tensor<2x3xi32>)",
        "permutation = [1, 0]",
        "return %r : tensor<2x3xi32>",
    )
    assert_refuted(before, constant([[1, 2, 3], [4, 5, 6]]))
    assert_refuted(constant([[1, 2, 3], [4, 5, 6]]), constant([[1, 2, 4], [3, 5, 6]]))


def test_weights_that_were_reshaped_at_compile_time_are_recognised():
    text = exports.vision(0, ["gate_and_up"]).text
    assert is_proved(text, run_text(text, "--align=8", "--canonicalize").text)
