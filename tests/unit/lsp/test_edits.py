"""A document that is edited must end as one that is opened with the same text."""

import gc
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types

import padopt
from padopt.lsp import actions, completion, hover, names, outline
from padopt.lsp.diagnostics import diagnostics, find_more_hints
from padopt.lsp.document import Document, Refusal
from padopt.lsp.text import Text
from padopt.syntax.parsing.function_spans import Span
from tests.support import fuzz
from tests.support.editing import CODECS, MATMUL, edited, position_in

TEXTS = st.text("a \n\r𝛼é\f\u2028", max_size=12)


def opened(text):
    return Document("untitled:1", 1, Text("a.mlir", text, "utf-16"))


def shown(document):
    while not find_more_hints(document):
        pass
    return diagnostics(document)


def as_lf(text):
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@settings(max_examples=200)
@given(st.sampled_from(["", "\ufeff"]), TEXTS, TEXTS, TEXTS, TEXTS, st.sampled_from(list(CODECS)))
def test_a_change_lands_where_the_client_meant(mark, before, old, after, new, encoding):
    before, old = f"{mark}{before}.", f"{old}."  # No position lies inside a CRLF.
    text = before + old + after
    ends = [position_in(text, at, encoding) for at in (len(before), len(before + old))]
    first = Text("a", text, encoding)
    assert first.changed(types.Range(*ends), new).source.text == as_lf(before + new + after)
    assert first.position(len(as_lf(before))) == ends[0]


@settings(max_examples=200)
@given(TEXTS.map(as_lf), TEXTS.map(as_lf), st.sampled_from(["\n", "\r\n"]))
def test_edits_lead_to_the_new_text(old, new, end):
    saved = f"\ufeff.\n{old}".replace("\n", end)
    edits = Text("a", saved, "utf-8").edits(Span(0, len(old) + 2), f",\n{new}")
    assert edited(saved, edits, "utf-8") == f"\ufeff,\n{new}".replace("\n", end)


def test_only_the_edited_function_is_read_again_and_its_old_version_goes():
    text = (
        "#m = affine_map<() -> ()>\nmodule {\n" + MATMUL + MATMUL.replace("@matmul", "@b") + "}\n"
    )
    document = opened(text)
    assert shown(document) == []
    hover.inlay_hints(document, Span(0, len(text)))
    names.name_at(document, text.index("@matmul"))
    before = [weakref.ref(part) for part in document.chunks[0].file.parts]
    document.text = document.text.changed(None, text.replace("%rows", "%all", 2))
    assert shown(document) == []
    gc.collect()
    frame, _, second = document.chunks[0].file.parts
    assert [part() for part in before] == [frame, None, second]


@pytest.mark.parametrize("first_seed", range(0, 120, 30))
def test_mutants(first_seed):
    """Each is refused if the command refuses it, and no request fails on it."""
    document = opened("")
    for seed in range(first_seed, first_seed + 30):
        mutant = fuzz.mutant(seed, old=seed % 5 == 0)
        text = f"{mutant}\nfunc.func private @steady(f32)\n"
        document.text = document.text.changed(None, text)
        found = shown(document)
        assert found == shown(opened(text))
        assert "internal" not in [each.code for each in found]
        try:
            is_valid = bool(fuzz.read(text))
        except padopt.InputError:
            is_valid = False
        assert is_valid == all(each.severity != 1 for each in found), seed
        outline.symbols(document), outline.folding_ranges(document)
        for offset in range(0, len(text), len(text) // 4):
            hover.hover(document, offset, as_markdown=True)
            completion.complete(document, offset), actions.actions_at(document, offset)
            try:
                names.rename(document, offset, "unused_name")
            except Refusal as refusal:
                assert "taken" not in str(refusal)
