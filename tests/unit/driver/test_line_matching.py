import difflib
import random

import pytest

from padopt.cli.diffs import unified_diff
from padopt.driver import line_matching
from padopt.driver.line_matching import matching_lines


@pytest.mark.parametrize("seed", range(30))
def test_matches_are_equal_lines_in_order(seed):
    pick = random.Random(seed)
    words = [str(n) for n in range(pick.choice([3, 30, 3000]))]
    old = pick.choices(words, k=600)
    new = list(old)
    for _ in range(10):
        at = pick.randrange(len(new))
        new[at : at + pick.randrange(3)] = pick.choices(words, k=pick.randrange(3))
    matches = matching_lines(old, new)
    assert all(old[i] == new[j] for i, j in matches)
    assert all(i < k and j < m for (i, j), (k, m) in zip(matches, matches[1:], strict=False))
    assert len(matches) >= 570


@pytest.mark.parametrize("head", ["func {n}", "func"], ids=["named", "identical"])
def test_difflib_sees_only_short_gaps_of_many_similar_kernels(head, monkeypatch):
    def kernels(body):
        return [line for n in range(500) for line in [head.format(n=n), *body, "}"]]

    def recording(junk, left, right, autojunk):
        sizes.append(len(left) * len(right))
        return difflib.SequenceMatcher(junk, left, right, autojunk)

    sizes = []
    monkeypatch.setattr(line_matching, "SequenceMatcher", recording)
    old = kernels(["for", "a", "b", "pad", "}", "c", "}"])
    new = kernels(["for", "pad", "}", "}", "for", "a", "b", "slice", "c", "}"])
    assert len(matching_lines(old, new)) >= 500 * 7
    assert sum(sizes) < 20 * len(old)


@pytest.mark.parametrize("seed", range(30))
def test_the_diff_of_a_short_file_is_difflibs(seed):
    pick = random.Random(seed)
    lines = [f"{n}\n" for n in range(pick.choice([0, 1, 2, 40]))]
    old, new = ([line for line in lines if pick.random() < 0.9] for _ in range(2))
    wanted = "".join(difflib.unified_diff(old, new, "a", "a"))
    assert unified_diff("a", "".join(old), "".join(new)) == wanted
