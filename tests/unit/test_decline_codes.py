import re

from tests.support import ROOT


def read_all(*patterns):
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def test_each_code_is_documented_and_named_by_a_test():
    codes = set(re.findall(r'Declined\(\s*"([a-z0-9-]+)"', read_all("padopt/**/*.py")))
    docs = read_all("docs/**/*.md")
    tests = read_all("tests/**/*.py", "tests/lit/**/*.mlir", "tests/lit/**/*.expected")
    assert "loop-carried" in codes
    assert {code for code in codes if f"`{code}`" not in docs} == set()
    assert {code for code in codes if not re.search(rf'["\[]{code}["\]]', tests)} == set()
