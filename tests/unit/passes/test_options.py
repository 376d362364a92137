from dataclasses import dataclass

import pytest

from padopt import Pass, UsageError
from padopt.passes.lookup import find_pass
from tests.support.sample_passes import AllKinds, Crash


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("", {}),
        ("2", {"loops": 2}),
        (" loops=0  max-bytes=500 ", {"loops": 0, "max_bytes": 500}),
        ("auto outputs", {"outputs": True}),
        ("outputs=false copy-back=linalg.copy", {"copy_back": "linalg.copy"}),
        ("transpose=1,0 nofold=1,false", {"transpose": (1, 0), "nofold": (True, False)}),
        ("transpose={1, 0}", {"transpose": (1, 0)}),
        ("values=0.0,-inf share=1e-2", {"values": ("0.0", "-inf"), "share": 0.01}),
        ("path='a b=c,d'", {"path": "a b=c,d"}),
    ],
)
def test_words_become_fields(text, fields):
    assert AllKinds.from_options(text) == AllKinds(**fields)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("-1", "all-kinds: 'loops' must be at least 0, not -1"),
        ("10", "at most 9, not 10"),
        ("max-bytes=0", "at least 1"),
        ("max-bytes=" + "9" * 30, "at most"),
        ("max-bytes=" + "9" * 5000, "takes N"),
        ("max-bytes", "takes N, not ''"),
        ("max-bytes=1_0", "takes N"),
        ("atuo", "did you mean 'auto'"),
        ("2 transpse=1,0", "did you mean 'transpose'"),
        ("colour=red", "its options are loops, max-bytes"),
        ("2 3", "'loops' is given twice"),
        ("outputs=yes", "takes true|false"),
        ("transpose=1,,0", "takes N,..., not '1,,0'"),
        ("transpose=1,1", "must be a permutation"),
        ("copy-back=linalg.cpy", "did you mean 'linalg.copy'"),
        ("path='open", "unmatched '"),
        ("path=", "takes TEXT"),
    ],
)
def test_wrong_words_are_refused(text, says):
    with pytest.raises(UsageError) as raised:
        AllKinds.from_options(text)
    assert says in str(raised.value)


def test_a_pass_without_options_refuses_any():
    with pytest.raises(UsageError, match="takes no options"):
        Crash.from_options("2")


@pytest.mark.parametrize(
    "fields", [{"loops": -1}, {"loops": "deep"}, {"transpose": 0}, {"transpose": (2,)}]
)
def test_the_constructor_checks_too(fields):
    with pytest.raises(UsageError):
        AllKinds(**fields)


def test_a_field_without_a_default_is_required():
    @dataclass(frozen=True)
    class NeedsSize(Pass):
        size: int

        def run(self, root, context): ...

    assert NeedsSize.from_options("size=3").size == 3
    with pytest.raises(UsageError, match="needs-size: needs size=N"):
        NeedsSize.from_options("")


def test_frozen_passes_are_values_with_their_own_and_shared_options():
    tile = find_pass("tile")
    assert tile(m=4) == tile.from_options("m=4") != tile(m=8)
    assert len({tile(m=4), tile(m=4)}) == 1
    with pytest.raises(UsageError, match="'m' must be at least 1"):
        tile(m=0)
    with pytest.raises(TypeError, match="rows"):
        tile(rows=4)
