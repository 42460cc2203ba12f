"""Wires the protocol's methods to the workspace."""

import gc

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

from dmalens.server.hover import hover_text
from dmalens.server.to_protocol import quick_fixes
from dmalens.server.workspace import Workspace
from dmalens.settings import FILE_NAMES
from dmalens.version import VERSION
from dmalens_parser.navigation import reference_at


class _Protocol(LanguageServerProtocol):
    """Without pygls's copy of each text, which is slow to edit and breaks lines where LSP does not."""

    lsp_text_document__did_open = None  # type: ignore[assignment]
    lsp_text_document__did_change = None  # type: ignore[assignment]
    lsp_text_document__did_close = None  # type: ignore[assignment]


def create_server() -> LanguageServer:
    server = LanguageServer("dmalens", VERSION, types.TextDocumentSyncKind.Incremental, protocol_cls=_Protocol)
    workspace = Workspace(server)
    _follow_documents(server, workspace)
    _follow_settings(server, workspace)
    _answer_requests(server, workspace)
    return server


def _follow_documents(server: LanguageServer, workspace: Workspace) -> None:
    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: types.DidOpenTextDocumentParams) -> None:
        workspace.open(params.text_document)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: types.DidChangeTextDocumentParams) -> None:
        workspace.change(params)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: types.DidCloseTextDocumentParams) -> None:
        workspace.close(params.text_document.uri)


def _follow_settings(server: LanguageServer, workspace: Workspace) -> None:
    @server.feature(types.INITIALIZED)
    def watch_settings_files(params: types.InitializedParams) -> None:
        abilities = server.client_capabilities.workspace
        watching = abilities.did_change_watched_files if abilities else None
        if watching is not None and watching.dynamic_registration:
            watchers = [types.FileSystemWatcher(f"**/{name}") for name in FILE_NAMES]
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            registration = types.Registration("settings", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            server.client_register_capability(types.RegistrationParams([registration]))

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def settings_file_changed(params: types.DidChangeWatchedFilesParams) -> None:
        workspace.reload_settings()

    # For editors that watch no files.
    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def did_save(params: types.DidSaveTextDocumentParams) -> None:
        workspace.reload_settings()


def _answer_requests(server: LanguageServer, workspace: Workspace) -> None:
    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
    def code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
        file, only = workspace.files.get(params.text_document.uri), params.context.only
        if file is None or (only and types.CodeActionKind.QuickFix not in only):
            return []
        return quick_fixes(file, params.range)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        file = workspace.files.get(params.text_document.uri)
        reference = None if file is None else reference_at(file.document, file.offset(params.position))
        if file is None or reference is None:
            return None
        text = hover_text(file.document, reference, file.config.device)
        content = None if text is None else types.MarkupContent(types.MarkupKind.Markdown, text)
        return None if content is None else types.Hover(content, file.range(reference.span.offsets()))

    @server.feature(types.TEXT_DOCUMENT_DEFINITION)
    def definition(params: types.DefinitionParams) -> types.Location | None:
        file = workspace.files.get(params.text_document.uri)
        reference = None if file is None else reference_at(file.document, file.offset(params.position))
        return None if file is None or reference is None else file.location(reference.definition.offsets())


def serve() -> int:
    gc.set_threshold(50_000, 20, 20)
    gc.enable()
    create_server().start_io()
    return 0
