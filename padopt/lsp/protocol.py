"""The server's state: its open documents, and when their diagnostics are published."""

import asyncio
import gc
from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from padopt.lsp.diagnostics import diagnostics, find_more_hints
from padopt.lsp.document import Document
from padopt.lsp.text import Text

_PAUSE = 0.002
"""Seconds in which the messages that are waiting can arrive, so a burst of edits is read once."""
_COLLECT_AFTER = 64_000_000
"""Characters of old versions. The collector counts objects, and weights are few but large."""


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("padopt", version("padopt"), protocol_cls=_Protocol)
        self.documents: dict[str, Document] = {}
        self.was_shut_down = False
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._dropped = 0

    def open(self, item: types.TextDocumentItem) -> None:
        encoding = types.PositionEncodingKind(self.workspace.position_encoding).value
        text = Text(item.uri.rpartition("/")[2], item.text, encoding)
        self.documents[item.uri] = document = Document(item.uri, item.version, text)
        self._look_later(document, None)

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        if (document := self.documents.get(params.text_document.uri)) is None:
            return
        self._dropped += len(document.text.source.text)
        for change in params.content_changes:
            document.text = document.text.changed(getattr(change, "range", None), change.text)
        document.version = params.text_document.version
        self._look_later(document, None)

    def close(self, uri: str) -> None:
        if timer := self._timers.pop(uri, None):
            timer.cancel()
        if self.documents.pop(uri, None):
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
            gc.collect()

    def _look_later(self, document: Document, shown: list[types.Diagnostic] | None) -> None:
        if timer := self._timers.get(document.uri):
            timer.cancel()
        loop = asyncio.get_running_loop()
        self._timers[document.uri] = loop.call_later(_PAUSE, self._look, document, shown)

    def _look(self, document: Document, shown: list[types.Diagnostic] | None) -> None:
        """Publish the errors at once, and again if hints that took longer add to what is shown."""
        is_complete = True
        try:
            is_complete = find_more_hints(document)
        finally:
            if (shown is None or is_complete) and (found := diagnostics(document)) != shown:
                params = types.PublishDiagnosticsParams(document.uri, found, document.version)
                self.text_document_publish_diagnostics(params)
                shown = found
        if not is_complete:
            self._look_later(document, shown)
        elif self._dropped > _COLLECT_AFTER:
            self._dropped = 0
            gc.collect()


class _Protocol(LanguageServerProtocol):
    """Keeps the text out of pygls's workspace, which reads unopened files and miscounts lines."""

    _server: Server

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self._server.open(params.text_document)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        self._server.change(params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._server.close(params.text_document.uri)

    def structure_message(self, data: dict[str, Any]) -> Any:
        """Answer a request whose parameters are malformed, which pygls would leave waiting."""
        try:
            return super().structure_message(data)
        except JsonRpcException as fault:
            if "method" in data and isinstance(data.get("id"), int | str):
                self._send_response(data["id"], error=fault.to_response_error())
            raise
