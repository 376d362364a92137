import pytest

import padopt
from padopt.syntax import limits


def first_error(text):
    with pytest.raises(padopt.InputError) as raised:
        padopt.parse(text)
    return raised.value.diagnostics[0]


def in_function(body):
    return f"func.func @f(%v: f32, %i: index) {{\n{body}\nreturn\n}}"


def with_attribute(attribute):
    return f'"a.b"() {{x = {attribute}}} : () -> ()'


# A « stands before the place that the error must point at.
@pytest.mark.parametrize(
    ("text", "says"),
    [
        (in_function("%a = arith.negf «%none : f32"), "undeclared SSA value %none"),
        (in_function("%a = arith.negf «%i : f32"), "used as f32 here, but has type index"),
        (in_function("%a = arith.negf «%v#1 : f32"), "no such result"),
        (in_function("«%v = arith.negf %v : f32"), "redefinition of SSA value %v"),
        (in_function("«%a:2 = arith.negf %v : f32"), "1 results here, but 2 are named"),
        (in_function("%a = «arith.negff %v : f32"), "did you mean 'arith.negf'"),
        (in_function("%a = «airth.negf %v : f32"), "did you mean 'arith.negf'"),
        (in_function('%a = «"arith.neg"(%v) : (f32) -> f32'), "did you mean 'arith.negf'"),
        (in_function("%a = «negate %v : f32"), "unknown operation 'negate'"),
        (in_function("%a = arith.negf %v«"), "expected ':'"),
        (in_function("%a = arith.negf %v : f32 «f32"), "expected the end of 'arith.negf'"),
        (in_function("%a = arith.negf %v : «f31"), "'f31' is not a type"),
        (in_function("%a = tensor.empty() : tensor«<4xf32"), "never closed"),
        (in_function("%a = tensor.empty«( : tensor<4xf32>"), "'(' is never closed"),
        (in_function('"a.b"()[«^nowhere] : () -> ()'), "undefined block"),
        (in_function('"a.b"(%v) : «() -> ()'), "1 operands, but 0 types"),
        ("func.func @f() «{\n  return", "'{' is never closed"),
        ("func.func private @f()\n«}", "closes nothing"),
        ("«{}", "expected an operation"),
        ("«é", "expected an operation"),
        ("#a = 1\n«#a = 2", "defined twice"),
        ("#a = 1 «{ a.b }", "unexpected '{'"),
        ("#a «=", "expected the value"),
        (with_attribute("«#later") + "\n#later = 1", "undefined alias"),
        (with_attribute('«"open'), "does not end"),
        (with_attribute('«"\\q"'), "unknown escape"),
        (with_attribute("1, «x = 2"), "duplicate key 'x'"),
        (with_attribute("«256 : i8"), "out of range"),
        (with_attribute("-«1 : ui8"), "out of range"),
        (with_attribute("«1.5 : i32"), "not valid for the type i32"),
        (with_attribute('dense<«"0x01"> : tensor<2xi32>'), "do not fill"),
        (with_attribute("affine_map<(d0) -> (d0 «* d0)>"), "non-affine"),
        (with_attribute("affine_map<(d0) -> («d1)>"), "undeclared identifier 'd1'"),
        (with_attribute("«tensor<2xnone>"), "cannot be the element"),
        (with_attribute("«memref<2xf32, strided<[1, 1]>>"), "does not fit the rank"),
        (with_attribute("[1 «2]"), "unexpected '2'"),
        (with_attribute("«#arith.fastmath<quick>"), "one of"),
    ],
)
def test_an_error_names_the_place_and_the_cause(text, says):
    found = first_error(text.replace("«", ""))
    assert says in found.message
    assert found.location.offset == text.index("«")


TOO_DEEP = limits.MAX_NESTING + 1
DOUBLING = "#a0 = [1]\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(40))
CHAINED = "#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}]\n" for n in range(TOO_DEEP))


@pytest.mark.parametrize(
    "text",
    [
        '"a.b"() ({' * TOO_DEEP + "}) : () -> ()" * TOO_DEEP,
        with_attribute("[" * 2 * TOO_DEEP + "]" * 2 * TOO_DEEP),
        with_attribute("tuple<" * 2 * TOO_DEEP + ">" * 2 * TOO_DEEP),
        with_attribute(f"affine_map<(d0) -> ({'-' * TOO_DEEP}d0)>"),
        with_attribute(f"affine_map<(d0) -> ({'d0 + ' * TOO_DEEP}1)>"),
        with_attribute("9" * (limits.MAX_NUMBER_LENGTH + 1)),
        with_attribute("i99999999"),
        DOUBLING,
        CHAINED,
    ],
    ids=lambda text: text[:30],
)
def test_input_past_a_limit_is_refused(text):
    assert first_error(text).code == "limit"


def test_input_just_below_the_limits_is_read_and_printed():
    depth = limits.MAX_NESTING - 5
    regions = "a.b {\n" * depth + "a.c 1\n" + "}\n" * depth
    arrays = with_attribute("[" * depth + "]" * depth)
    for text, part in ((regions, "a.b {"), (arrays, "[")):
        for keep_names in (False, True):
            module = padopt.parse(text, keep_names=keep_names)
            assert padopt.to_text(module, keep_names=keep_names).count(part) == depth


def test_colour_codes_are_named_but_may_stand_in_a_comment():
    assert "colour code" in first_error("\x1b[32mmodule {}\x1b[0m").message
    assert padopt.parse("module {} // \x1b[0m").name == "builtin.module"


def test_a_negative_step_is_refused_in_generic_form_too():
    loop = padopt.to_text(padopt.parse("affine.for %i = 0 to 4 step 2 {}"), generic=True)
    assert "positive step" in first_error(loop.replace("step = 2", "step = -2")).message
