"""The server's life cycle, its open documents, and when their diagnostics are published."""

import asyncio
import gc
import re
from enum import Enum
from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidRequest, JsonRpcServerNotInitialized
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, default_converter, lsp_method

from padopt.lsp.diagnostics import diagnostics, find_more_hints
from padopt.lsp.document import Document
from padopt.lsp.text import Text

_PAUSE = 0.002
"""Seconds to wait before analysing a document, so that a burst of edits is analysed once."""
_COLLECT_AFTER = 64_000_000
"""Collect garbage once this many characters of old versions have been dropped.

Python's own trigger counts objects, and weights are few but large.
"""


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__(
            "padopt", version("padopt"), protocol_cls=_Protocol, converter_factory=_converter
        )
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


def _converter() -> Any:
    """pygls's JSON converter, changed to accept unknown enum values and to escape surrogates."""
    converter = default_converter()  # type: ignore[no-untyped-call]
    for enum in vars(types).values():
        if isinstance(enum, type) and issubclass(enum, Enum):
            converter.register_structure_hook(enum, _member_or_value)
            converter.register_unstructure_hook(enum, lambda each: getattr(each, "value", each))
    converter.register_unstructure_hook(str, _without_surrogates)
    return converter


def _member_or_value(value: object, enum: type[Enum]) -> object:
    """The enum's member, or the raw value if it has none: a newer client may know more values."""
    try:
        return enum(value)
    except ValueError:
        return value


def _without_surrogates(text: str) -> str:
    """The text with MLIR's escape for each byte that is not UTF-8, as in `@"\\FF"`.

    The IR holds such a byte as a lone surrogate, which strict JSON parsers refuse.
    """
    if not isinstance(text, str) or text.isascii():
        return text
    return re.sub("[\udc80-\udcff]", lambda found: f"\\{ord(found[0]) & 0xFF:02X}", text)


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
                refusal = self._out_of_turn(data["method"]) or fault
                self._send_response(data["id"], error=refusal.to_response_error())
            raise

    def handle_message(self, message: Any) -> None:
        """Refuse a request, and drop a notification, that the life cycle does not allow now."""
        method = getattr(message, "method", None)
        if method is None or (refusal := self._out_of_turn(method)) is None:
            super().handle_message(message)
        elif hasattr(message, "id"):
            self._send_response(message.id, error=refusal.to_response_error())

    def _out_of_turn(self, method: str) -> JsonRpcException | None:
        """The error for a message that comes before `initialize` or after `shutdown`."""
        if method == types.EXIT:
            return None
        if self._server.was_shut_down:
            return JsonRpcInvalidRequest("the server has been shut down")
        is_initialized = self._workspace is not None
        if method == types.INITIALIZE:
            return JsonRpcInvalidRequest("initialize was sent before") if is_initialized else None
        return None if is_initialized else JsonRpcServerNotInitialized("send initialize first")
