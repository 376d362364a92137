import pytest

import padopt


def faults(text):
    with pytest.raises(padopt.InputError) as raised:
        padopt.parse(text)
    return [(d.location.line, d.message) for d in raised.value.diagnostics]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("func.func @f()", "cannot be public"),
        ("func.func private @f()\nfunc.func private @f()", "redefinition of symbol"),
        ("func.func @f() { call @g() : () -> ()\nreturn }", "'g' does not reference"),
        ("func.func @f() { call @f() : () -> i1\nreturn }", "takes @f to be () -> i1"),
        ("func.func @f() -> i1 { return }", "returns [], but @f returns [i1]"),
        ("func.func @f() { return\nreturn }", "must be the last"),
        ("func.func @f() { %c = arith.constant 1 }", "not a terminator"),
        ("func.func @f(%a: i1 {plain}) { return }", "dialect prefix"),
        ("func.return", "expects its parent"),
        ("%a = arith.constant true\nfunc.func @f() -> i1 { return %a : i1 }", "outside the func"),
        ('"func.func"() ({}) : () -> ()', "requires attribute 'sym_name'"),
        ("func.func @f() {\n^top:\ncf.br ^top }", "entry block"),
    ],
)
def test_a_broken_rule_is_reported(text, says):
    assert says in faults(text)[0][1]


def test_a_value_must_dominate_its_uses_across_blocks():
    assert faults("""func.func @f(%c: i1) -> i1 {
          cf.cond_br %c, ^left, ^join
        ^left:
          %v = arith.constant true
          cf.br ^join
        ^join:
          return %v : i1
        }""") == [(7, "operand #0 does not dominate this use")]


def test_every_fault_is_reported_at_once():
    assert [line for line, _ in faults("func.return\n\nfunc.return")] == [1, 3]
