"""The handlers of the protocol's requests.

Each converts positions and calls the module that does the work.
"""

import gc
import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from padopt.lsp import actions, completion, hover, names, outline
from padopt.lsp.document import Document, Refusal
from padopt.lsp.protocol import Server
from padopt.syntax.parsing.function_spans import Span

Handler = Callable[[Server, Document, Any], Any]

_HANDLERS: list[tuple[str, object, Handler]] = []


def serve() -> int:
    """Talk to one client on stdin and stdout. Returns the exit status."""
    server = Server()
    for method, options, handler in _HANDLERS:
        server.feature(method, options)(_with_document(server, handler))
    server.feature(types.SHUTDOWN)(lambda _: setattr(server, "was_shut_down", True))
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_worth_logging)
    # What has been imported lives to the end, so the collector need not go through it.
    gc.freeze()
    gc.set_threshold(20_000, 5, 5)
    gc.enable()
    stdout = sys.stdout.buffer
    with redirect_stdout(sys.stderr):
        server.start_io(sys.stdin.buffer, stdout)
    return 0 if server.was_shut_down else 1


def _is_worth_logging(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))


def _with_document(server: Server, handler: Handler) -> Callable[[Any], Any]:
    def answer(params: Any) -> Any:
        is_action = isinstance(params, types.CodeAction)
        uri = (params.data or {}).get("uri") if is_action else params.text_document.uri
        document = server.documents.get(uri or "")
        try:
            return document and handler(server, document, params)
        except Refusal as refusal:
            raise JsonRpcException(str(refusal), types.LSPErrorCodes.RequestFailed) from None

    return answer


def _answers(method: str, options: object = None) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _HANDLERS.append((method, options, handler))
        return handler

    return register


def _client_can(server: Server, path: str) -> Any:
    """The client's capability at a dotted path; None if it has not stated it."""
    found: Any = server.client_capabilities
    for key in path.split("."):
        found = getattr(found, key, None)
    return found


def _workspace_edit(
    server: Server, document: Document, edits: list[types.TextEdit]
) -> types.WorkspaceEdit:
    if not _client_can(server, "workspace.workspace_edit.document_changes"):
        return types.WorkspaceEdit(changes={document.uri: edits})
    edited = types.OptionalVersionedTextDocumentIdentifier(document.uri, document.version)
    return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(edited, edits)])


def _name_at(document: Document, params: Any) -> names.Name | None:
    return names.name_at(document, document.text.offset(params.position))


@_answers(types.TEXT_DOCUMENT_DEFINITION)
def _definition(
    server: Server, document: Document, params: types.DefinitionParams
) -> types.Location | None:
    name = _name_at(document, params)
    return name and types.Location(document.uri, document.text.range(name.definition))


@_answers(types.TEXT_DOCUMENT_REFERENCES)
def _references(
    server: Server, document: Document, params: types.ReferenceParams
) -> list[types.Location] | None:
    if (name := _name_at(document, params)) is None:
        return None
    spans = [name.definition] * params.context.include_declaration + name.uses
    return [types.Location(document.uri, document.text.range(span)) for span in sorted(spans)]


@_answers(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
def _highlights(
    server: Server, document: Document, params: types.DocumentHighlightParams
) -> list[types.DocumentHighlight] | None:
    if (name := _name_at(document, params)) is None:
        return None
    kinds = dict.fromkeys(name.uses, types.DocumentHighlightKind.Read)
    kinds[name.definition] = types.DocumentHighlightKind.Write
    return [types.DocumentHighlight(document.text.range(at), kinds[at]) for at in sorted(kinds)]


@_answers(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(
    server: Server, document: Document, params: types.PrepareRenameParams
) -> types.Range | None:
    name = _name_at(document, params)
    return name and document.text.range(name.under_cursor)


@_answers(types.TEXT_DOCUMENT_RENAME)
def _rename(server: Server, document: Document, params: types.RenameParams) -> types.WorkspaceEdit:
    changes = names.rename(document, document.text.offset(params.position), params.new_name)
    edits = [types.TextEdit(document.text.range(span), new) for span, new in sorted(changes)]
    return _workspace_edit(server, document, edits)


@_answers(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _symbols(
    server: Server, document: Document, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
    tree = outline.symbols(document)
    if _client_can(server, "text_document.document_symbol.hierarchical_document_symbol_support"):
        return tree
    return list(outline.flattened(document.uri, tree))


@_answers(types.TEXT_DOCUMENT_FOLDING_RANGE)
def _folding_ranges(
    server: Server, document: Document, params: types.FoldingRangeParams
) -> list[types.FoldingRange]:
    return outline.folding_ranges(document)


@_answers(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(completion.TRIGGERS))
def _complete(
    server: Server, document: Document, params: types.CompletionParams
) -> list[types.CompletionItem]:
    return completion.complete(document, document.text.offset(params.position))


@_answers(types.TEXT_DOCUMENT_HOVER)
def _hover(server: Server, document: Document, params: types.HoverParams) -> types.Hover | None:
    formats = _client_can(server, "text_document.hover.content_format") or ()
    offset = document.text.offset(params.position)
    return hover.hover(document, offset, as_markdown=types.MarkupKind.Markdown in formats)


@_answers(types.TEXT_DOCUMENT_INLAY_HINT)
def _inlay_hints(
    server: Server, document: Document, params: types.InlayHintParams
) -> list[types.InlayHint]:
    start, end = map(document.text.offset, (params.range.start, params.range.end))
    return hover.inlay_hints(document, Span(start, end))


@_answers(types.TEXT_DOCUMENT_FORMATTING)
def _format(
    server: Server, document: Document, params: types.DocumentFormattingParams
) -> list[types.TextEdit] | None:
    return actions.formatting(document)


_REWRITE = types.CodeActionKind.RefactorRewrite


@_answers(
    types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([_REWRITE], resolve_provider=True)
)
def _code_actions(
    server: Server, document: Document, params: types.CodeActionParams
) -> list[types.CodeAction]:
    """List the code actions.

    If the client can resolve an action, its edit is computed only then.
    """
    only = [getattr(kind, "value", kind) for kind in params.context.only or [""]]
    if not {"", "refactor", _REWRITE.value}.intersection(only):
        return []
    resolves = _client_can(server, "text_document.code_action.resolve_support.properties") or ()
    offset, offers = document.text.offset(params.range.start), []
    for action in actions.actions_at(document, offset):
        offer = types.CodeAction(action.title, _REWRITE)
        if action.obstacle:
            offer.disabled = types.CodeActionDisabled(action.obstacle)
            offers += [offer] * bool(
                _client_can(server, "text_document.code_action.disabled_support")
            )
        elif "edit" in resolves:
            offer.data = {"uri": document.uri, "version": document.version, "offset": offset}
            offers.append(offer)
        else:
            with suppress(Refusal):
                offer.edit = _workspace_edit(server, document, actions.edits_for(document, action))
                offers.append(offer)
    return offers


@_answers(types.CODE_ACTION_RESOLVE)
def _resolve(server: Server, document: Document, offer: types.CodeAction) -> types.CodeAction:
    data: Any = offer.data
    if data["version"] == document.version:
        for action in actions.actions_at(document, data["offset"]):
            if action.title == offer.title:
                offer.edit = _workspace_edit(server, document, actions.edits_for(document, action))
                return offer
    raise Refusal("the text has changed since this action was offered")
