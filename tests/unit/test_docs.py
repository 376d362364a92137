import re
import shutil

import pytest

from tests.support import ROOT, llvm
from tests.support.pages import BLOCK, check_page

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples_give_the_output_shown(page, tmp_path, pytestconfig):
    text = page.read_text(encoding="utf-8")
    if llvm.MISSING and re.search(r"^\$ .*mlir-(opt|runner)", text, re.M):
        pytest.skip(llvm.MISSING)
    # Without padopt/, so that the examples import the installed package.
    left_out = shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "padopt")
    updated = check_page(text, shutil.copytree(ROOT, tmp_path / "copy", ignore=left_out))
    if not pytestconfig.getoption("update"):
        assert updated == text, "`pytest tests/unit/test_docs.py --update` accepts the new output"
    elif updated != text:
        page.write_text(updated, encoding="utf-8")


def anchors(page):
    """The names that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    broken = []
    for file, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []
