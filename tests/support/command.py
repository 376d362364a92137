"""Fixtures that run the command in this process, with the sample passes installed."""

import io
import sys
from typing import NamedTuple

import pytest

from padopt import Pass
from padopt.cli.command import run
from tests.support import sample_passes

PROGRAM = """\
// größe
func.func @f(%x: f32) -> f32 {
  %first = "my.op"(%x) : (f32) -> f32
  %second = "my.op"(%first) : (f32) -> f32
  return %second : f32
}
"""
TAGGED = PROGRAM.replace(") : (f32)", ') {tag = "x"} : (f32)')
BROKEN = "func.func @g() -> f32 {\n  return %nothing : f32\n}\n"


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def installed(tmp_path_factory, monkeypatch):
    site = tmp_path_factory.mktemp("site")
    metadata = site / "samples-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: samples\nVersion: 1\n")
    entries = [
        f"{found.name} = {found.__module__}:{found.__name__}"
        for found in Pass.__subclasses__()
        if found.__module__ == sample_passes.__name__
    ]
    lines = ["[padopt.passes]", *entries, "gone = no_such_module:Gone", "not-a-pass = os:getcwd"]
    (metadata / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(site)


@pytest.fixture
def padopt(installed, tmp_path, monkeypatch, capsysbinary):
    """Runs in an empty folder; `text` is stdin."""
    monkeypatch.chdir(tmp_path)

    def call(*words, text=PROGRAM):
        data = text.encode() if isinstance(text, str) else text
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        status = run(words)
        return Ran(status, *(stream.decode() for stream in capsysbinary.readouterr()))

    return call
