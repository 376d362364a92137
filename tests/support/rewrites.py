"""Shows that passes rewrote a program, since one that is left alone also computes the same."""

import re

import pytest

from tests.support.scripts import run_text

_SEEDS_PER_CASE = 30
_BEYOND_LLVM = re.compile(r"tensor<(\S*x)?0x|inner_tiles = \[[^]]*%")


def flags_that_rewrite(text, *flags):
    """Run the flags one after another, and return those that changed the printed program."""
    rewriting, before = [], run_text(text).text
    for flag in flags:
        after = run_text(before, flag).text
        assert after, f"{flag} failed on:\n{before}"
        if after != before:
            rewriting.append(flag)
        before = after
    return rewriting


def program_rewritten_by(generate, case, *flags, for_llvm=False):
    """The first program, from the seeds that belong to `case`, that each of the flags changes.

    `for_llvm` skips what LLVM cannot lower: static sizes of 0, and packs with dynamic tiles.
    """
    for seed in range(case * _SEEDS_PER_CASE, (case + 1) * _SEEDS_PER_CASE):
        program = generate(seed)
        if for_llvm and _BEYOND_LLVM.search(program.text):
            continue
        if flags_that_rewrite(program.text, *flags) == list(flags):
            return program
    pytest.fail(f"none of {_SEEDS_PER_CASE} programs is rewritten by each of {' '.join(flags)}")
