"""The rules of grammars/operation.lark, and the reuse of what they parse."""

import pytest

import padopt


def test_ops_of_one_shape_keep_their_own_regions_attributes_and_types():
    inner = '"a.c"() : () -> ()\n'
    module = padopt.parse(
        f'%0 = "a.b"() ({{ {inner} }}, {{ {inner} }}) {{n = 1}} : () -> i1\n'
        f'%1 = "a.b"() ({{ {inner * 3} }}, {{ {inner * 2} }}) {{n = 2}} : () -> i8\n'
    )
    assert [
        ([len(r.block.ops) for r in op.regions], op.attributes["n"].value, str(op.results[0].type))
        for op in module.regions[0].block.ops
    ] == [([1, 1], 1, "i1"), ([3, 2], 2, "i8")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"a.b"(1) : () -> ()', "1:7: error: expected a value such as %name, found '1'"),
        ('"a.b"()[%x] : () -> ()', "1:9: error: expected a block name such as \\^bb1"),
        ('"a.b"() (1) : () -> ()', "1:10: error: expected '{' to begin a region"),
        ('"a.b"() () -> ()', "1:12: error: expected ':', found '->'"),
        ('"a.b"() {n = [1 2]} -> ()', "1:17: error: unexpected '2'"),
        ('"a.b"() ({ ^a(%x i1): }) : () -> ()', "1:18: error: expected ':', found 'i1'"),
        ('"a.b"() ({ ^a(%x: i1 at(1)): }) : () -> ()', "1:22: error: expected '\\)', found 'at'"),
    ],
)
def test_the_first_fault_is_named(text, message):
    with pytest.raises(padopt.InputError, match=message):
        padopt.parse(text)
