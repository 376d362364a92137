from collections import Counter

import pytest

from tests.support import fuzz, llvm


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_a_mutant_is_refused_or_reads_back_the_same(first):
    modules = [fuzz.check(fuzz.mutant(seed)) for seed in range(first, first + 250)]
    assert 0 < modules.count(None) < len(modules)


@llvm.needs_llvm
def test_what_llvm_rejects_we_reject():
    texts = [fuzz.mutant(seed) for seed in range(80)]
    tally = Counter(fuzz.verdict(text, fuzz.check(text))[0] for text in texts)
    # A few mutants spell an older LLVM's syntax, which we read on purpose.
    assert tally["only padopt accepts"] <= 0.05 * tally["both reject"]
