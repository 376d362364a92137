import re

import pytest

from padopt import UsageError
from padopt.passes.lookup import MLIR_OPT_SPELLINGS, create_pass, find_pass, pass_names
from padopt.passes.options import options_of
from padopt.passes.pipeline import AnchoredPass, parse_pipeline
from tests.support.command import PROGRAM
from tests.support.sample_passes import AllKinds, Tag


def test_nesting_and_options(installed):
    text = "builtin.module( func.func(tag{word='}'}, all-kinds{2 transpose={1,0}}), any(), tag)"
    assert parse_pipeline(text) == [
        AnchoredPass(Tag("}"), ("builtin.module", "func.func")),
        AnchoredPass(AllKinds(2, transpose=(1, 0)), ("builtin.module", "func.func")),
        AnchoredPass(Tag(), ("builtin.module",)),
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("builtin.module(tag", "expected ')' at the end"),
        ("tag)", "expected ',' at ')'"),
        ("tag{word=a", "at '{word=a'"),
        ("tag,,tag", "expected a pass"),
        ("tagg", "did you mean 'tag'"),
        ("gone", "cannot load the pass 'gone'"),
        ("not-a-pass", "is not a dataclass and a padopt.Pass"),
    ],
)
def test_wrong_pipelines(installed, text, says):
    with pytest.raises(UsageError, match=re.escape(says)):
        parse_pipeline(text)


def test_an_anchor_limits_a_pass_to_the_ops_directly_inside(padopt):
    text = f"{PROGRAM}module @inner {{\n{PROGRAM}}}\n"
    outer = padopt("--pass-pipeline=builtin.module(func.func(tag))", text=text).out
    assert ["tag" in part for part in outer.split("@inner")] == [True, False]
    inner = padopt("--pass-pipeline=builtin.module(builtin.module(any(tag)))", text=text).out
    assert ["tag" in part for part in inner.split("@inner")] == [False, True]


def test_an_anchor_that_matches_nothing_warns(padopt):
    status, out, err = padopt("--pass-pipeline=builtin.module(func.fnuc(tag))")
    assert (status, out) == (0, padopt().out)
    assert "warning: 'tag' did not run: no func.fnuc" in err


def test_every_builtin_pass_is_named_as_its_file_and_has_help():
    for name in pass_names():
        found = find_pass(name)
        with pytest.raises(AttributeError):
            object.__new__(found).name = name
        assert not found.__doc__.startswith(f"{found.__name__}("), name
        assert all(option.help for option in options_of(found).values()), name


@pytest.mark.parametrize(("theirs", "ours"), MLIR_OPT_SPELLINGS.items())
def test_the_spellings_of_mlir_opt(theirs, ours):
    assert create_pass(*theirs.split("=")) == create_pass(ours)
