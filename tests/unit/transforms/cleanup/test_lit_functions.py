"""Runs each function of the lit tests before and after, on the inputs in its `// ON:` lines."""

import re
from pathlib import Path

import pytest

from tests.support.equivalence import assert_equivalent
from tests.support.rewrites import flags_that_rewrite

LIT = Path(__file__).parents[3] / "lit"
PASSES = ("canonicalize", "cse", "loop-invariant-code-motion", "resolve-dims")
CASES = [
    pytest.param(f"--{name}", chunk, id=f"{name}-{re.search(r'func @([a-z_]+)', chunk)[1]}")
    for name in PASSES
    for path in sorted((LIT / name).glob("*.mlir"))
    for chunk in path.read_text().split("// -----")
    if "// ON:" in chunk
]
# These show where a pattern would be wrong, and hold nothing else to simplify.
LEFT_ALONE = re.compile(
    "@(zeros_of_two_signs|value_by_position|cast_in_a_branch|copy_that_converts"
    r"|round_trip_that_crops)\("
)


@pytest.mark.parametrize(("flag", "text"), CASES)
def test_the_function_computes_the_same(flag, text):
    assert flags_that_rewrite(text, flag) == ([] if LEFT_ALONE.search(text) else [flag])
    assert_equivalent(text, flag, inputs=re.findall(r"// ON: (.*)", text))
