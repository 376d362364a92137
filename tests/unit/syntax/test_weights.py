"""The lexer skips the digits of long constants, which must make no difference to what is read."""

import pytest

import padopt

FIRST, SECOND = ("".join(f"{(n * step) % 251:02X}" for n in range(1500)) for step in (1, 2))
TYPE = "tensor<1500xi8>"
TEXTS = {
    "two ops alike but for their weights": f"""func.func @f() {{
  %a = arith.constant dense<"0x{FIRST}"> : {TYPE}
  %b = arith.constant dense<"0x{SECOND}"> : {TYPE}  // after
  %c = my.constant dense<"0x{FIRST}">
  return
}}
""",
    "resources": f"""my.use dense_resource<a> dense_resource<b>
{{-# dialect_resources: {{ builtin: {{ a: "0x04000000{FIRST}", b: "0x04000000{SECOND}" }} }} #-}}
""",
    "a string": f'"my.op"() {{a = "0x{FIRST}", b = #my.blob<"0x{SECOND}">}} : () -> ()\n',
    "a comment with a quote": f'// dense<"0x\nmy.op "{FIRST}" "{SECOND}"\n'.replace(
        "\n", " " * 3000 + "\n", 1
    ),
}


@pytest.mark.parametrize("keep_names", [False, True])
@pytest.mark.parametrize("case", TEXTS)
def test_skipping_digits_changes_nothing(case, keep_names, monkeypatch):
    def reprint():
        module = padopt.parse(TEXTS[case], keep_names=keep_names)
        return padopt.to_text(module, keep_names=keep_names)

    skipped = reprint()
    monkeypatch.setattr("padopt.syntax.lexing.lexer._SHORTEST_WEIGHTS", 10**9)
    assert skipped == reprint() and FIRST in skipped and SECOND in skipped


@pytest.mark.parametrize(
    ("digits", "rest", "column"), [(FIRST[:-1] + "G", "", 27), (FIRST, " ]", 3051)]
)
def test_errors_in_and_after_weights_have_their_place(digits, rest, column):
    with pytest.raises(padopt.InputError) as raised:
        padopt.parse(f'%a = arith.constant dense<"0x{digits}"> : {TYPE}{rest}')
    assert raised.value.diagnostics[0].location.column == column
