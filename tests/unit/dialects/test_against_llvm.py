"""Holds the dialects' expected files to mlir-opt, so that `--update` cannot accept a drift."""

import pytest

import padopt
from tests.support import ROOT, llvm

EXPECTED = sorted((ROOT / "tests/lit/dialects").glob("*.expected"))
assert EXPECTED

pytestmark = [llvm.needs_llvm, pytest.mark.parametrize("expected", EXPECTED, ids=lambda p: p.stem)]


def printed_by_llvm(expected, *flags):
    source = expected.with_suffix(".mlir").read_text()
    return llvm.mlir_opt(source, "--allow-unregistered-dialect", *flags)


def test_the_expected_file_is_what_mlir_opt_prints(expected):
    assert expected.read_text() == printed_by_llvm(expected)


def test_every_property_and_body_in_mlir_opts_generic_form_is_known(expected):
    generic = printed_by_llvm(expected, "--mlir-print-op-generic")
    assert padopt.to_text(padopt.parse(generic)) == expected.read_text()
