"""An editor's buffer for the language server's tests: a text, and pytest-lsp's client."""

import asyncio
import re
import sys

import pytest_lsp
from lsprotocol import types

from tests.support import ROOT

MATMUL = (ROOT / "docs/examples/matmul.mlir").read_text()
URI = "file:///no%20such%20folder/a.mlir"
DOCUMENT = types.TextDocumentIdentifier(URI)
COMMAND = [sys.executable, "-m", "padopt", "--lsp"]
SERVER = pytest_lsp.ClientServerConfig(COMMAND)
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def lines_of(text):
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]*\Z", text)


def position_in(text, offset, encoding="utf-16"):
    codec, size = CODECS[encoding]
    *above, line = re.split(r"\r\n|\r|\n", text[:offset])
    return types.Position(len(above), len(line.encode(codec)) // size)


def offset_in(text, position, encoding="utf-16"):
    codec, size = CODECS[encoding]
    lines = lines_of(text)
    before = lines[position.line].encode(codec)[: size * position.character].decode(codec)
    return sum(map(len, lines[: position.line])) + len(before)


def edited(text, edits, encoding="utf-16"):
    spans = [[offset_in(text, at, encoding) for at in (e.range.start, e.range.end)] for e in edits]
    for (start, end), edit in sorted(zip(spans, edits, strict=True), key=lambda p: p[0])[::-1]:
        text = text[:start] + edit.new_text + text[end:]
    return text


class Buffer:
    """In a `needle`, a « stands where the cursor is. Without one it is at the needle's start."""

    def __init__(self, client, encoding):
        self.client, self.encoding = client, encoding
        self.text, self.version = None, 0

    @classmethod
    async def start(cls, client, capabilities):
        result = await client.initialize_session(types.InitializeParams(capabilities))
        return cls(client, result.capabilities.position_encoding)

    async def show(self, text):
        """Put the text into the buffer, and return the diagnostics."""
        if self.text is not None:
            return await self._change(types.TextDocumentContentChangeWholeDocument(text), text)
        self.text = text
        item = types.TextDocumentItem(URI, "mlir", self.version, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.published()

    async def type(self, old, new):
        """Replace the first `old`, and send just that change."""
        start = self.text.index(old)
        ends = (position_in(self.text, at, self.encoding) for at in (start, start + len(old)))
        change = types.TextDocumentContentChangePartial(types.Range(*ends), new)
        return await self._change(change, self.text.replace(old, new, 1))

    async def _change(self, change, text):
        self.text, self.version = text, self.version + 1
        document = types.VersionedTextDocumentIdentifier(self.version, URI)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        return await self.published()

    async def published(self):
        while True:
            next_one = self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
            found = await asyncio.wait_for(next_one, 60)
            if found.version == self.version:
                return list(found.diagnostics)

    def at(self, needle):
        offset = self.text.index(needle.replace("«", "")) + max(needle.find("«"), 0)
        return position_in(self.text, offset, self.encoding)

    def covered(self, range_):
        start, end = (offset_in(self.text, at, self.encoding) for at in (range_.start, range_.end))
        return self.text[start:end]

    def after(self, edit):
        """The text after a list of edits, or after a workspace edit."""
        if isinstance(edit, types.WorkspaceEdit):
            edit = edit.changes[URI] if edit.changes else edit.document_changes[0].edits
        return edited(self.text, edit, self.encoding)

    async def ask(self, method, needle=None, **params):
        kind = types.METHOD_TO_TYPES[f"textDocument/{method}"][2]
        params |= {"position": self.at(needle)} if needle else {}
        request = kind(text_document=DOCUMENT, **params)
        return await self.client.protocol.send_request_async(f"textDocument/{method}", request)

    async def renamed(self, needle, name):
        return self.after(await self.ask("rename", needle, new_name=name))

    async def actions(self, needle):
        here = types.Range(self.at(needle), self.at(needle))
        offers = await self.ask("codeAction", range=here, context=types.CodeActionContext([]))
        return {offer.title: offer for offer in offers}

    async def after_action(self, needle, title):
        offer = (await self.actions(needle))[title]
        return self.after(offer.edit or (await self.client.code_action_resolve_async(offer)).edit)

    async def formatted(self):
        edits = await self.ask("formatting", options=types.FormattingOptions(2, True))
        return None if edits is None else self.after(edits)
