"""The regex for plain tensor types must agree with the grammar."""

import pytest

from padopt.diagnostics import Source
from padopt.syntax.parsing.terms import Terms, _plain_tensor


@pytest.mark.parametrize("shape", ["", "1x", "?x", "3x?x20x", "9" * 18 + "x"])
@pytest.mark.parametrize("element", ["bf16", "f64", "i8"])
def test_it_reads_what_the_grammar_reads(shape, element):
    text = f"tensor<{shape}{element}>"
    assert _plain_tensor(text) is Terms(Source("", text)).parse(text, 0, "type")


@pytest.mark.parametrize("inside", ["0x4xf32", "*xf32", "4xf32, 1", "9" * 19 + "xf32", "4xf3"])
def test_it_leaves_all_else_to_the_grammar(inside):
    assert _plain_tensor(f"tensor<{inside}>") is None
