import pytest

import padopt
from padopt.ir import UnknownOp
from padopt.passes.manager import PassManager
from tests.support.command import BROKEN, PROGRAM, TAGGED
from tests.support.sample_passes import Chatter, Refuse, Tag


def test_ops_skips_what_was_erased_meanwhile():
    module = padopt.parse('"a.outer"() ({ "a.inner"() : () -> () }) : () -> ()\n"a.b"() : () -> ()')
    seen = []
    for op in padopt.Context().ops(module, UnknownOp):
        seen.append(op.name)
        op.erase()
    assert seen == ["a.outer", "a.b"]


def test_a_pass_can_run_another_and_read_a_file(installed, tmp_path):
    context = PassManager().context
    (tmp_path / "good.mlir").write_text(PROGRAM)
    module = context.parse_file(str(tmp_path / "good.mlir"))
    context.run_pass(module, "tag", "word=y")
    assert padopt.to_text(module).count('tag = "y"') == 2
    (tmp_path / "bad.mlir").write_text(BROKEN)
    with pytest.raises(padopt.InputError, match=r"bad\.mlir:2:10"):
        context.parse_file(str(tmp_path / "bad.mlir"))


def test_the_api_returns_remarks_and_keeps_names():
    module = padopt.parse(PROGRAM, "a.mlir", keep_names=True)
    remarks = padopt.run(module, Tag(), Refuse(), Chatter())
    assert [r.code for r in remarks] == ["tagged", "tagged", "no-way", "printed", "printed"]
    assert str(remarks[2]) == "a.mlir:5:3: remark: not done"
    assert padopt.to_text(module, keep_names=True) == TAGGED


def test_the_api_stops_at_a_decline_when_strict():
    module = padopt.parse(PROGRAM)
    with pytest.raises(padopt.InputError, match="error: not done"):
        padopt.run(module, Refuse(), Tag(), strict=True)
    assert "tag" not in padopt.to_text(module)


def test_a_wrong_pipeline_changes_nothing():
    module = padopt.parse(PROGRAM)
    with pytest.raises(padopt.UsageError):
        padopt.run(module, Tag(), "no-such-pass")
    assert "tag" not in padopt.to_text(module)
