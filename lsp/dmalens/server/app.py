"""Builds the server, and wires the documents' and the settings' notifications to the workspace."""

import asyncio
import gc
import logging
import os
from collections.abc import Generator
from contextlib import suppress
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from dmalens.server import annotations, commands, navigation, structure, symbols, writing
from dmalens.server.actions import Actions
from dmalens.server.build_folders import BuildFolders
from dmalens.server.client import Client
from dmalens.server.client_settings import SECTION, ClientSettings
from dmalens.server.pushed import Pushed
from dmalens.server.script_runs import ScriptRuns
from dmalens.server.transport import Transport, take_standard_streams
from dmalens.server.workspace import Workspace
from dmalens.settings import FILE_NAMES
from dmalens.version import VERSION


class _Protocol(LanguageServerProtocol):
    # pygls's copy of each text is slow to edit, and breaks lines where LSP does not.
    lsp_text_document__did_open = None  # type: ignore[assignment]
    lsp_text_document__did_change = None  # type: ignore[assignment]
    lsp_text_document__did_close = None  # type: ignore[assignment]
    # Its commands go on when their request is cancelled.
    lsp_workspace__execute_command = None  # type: ignore[assignment]

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result = yield from super().lsp_initialize(params)
        result.capabilities.execute_command_provider = types.ExecuteCommandOptions(commands.COMMANDS, True)
        client = Client(self._server)
        if client.can("text_document.diagnostic") and not client.pulls_diagnostics():
            result.capabilities.diagnostic_provider = None  # it would show each finding twice
        return result


def create_workspace() -> Workspace:
    server = LanguageServer("dmalens", VERSION, types.TextDocumentSyncKind.Incremental, protocol_cls=_Protocol)
    workspace = Workspace(server)
    pushed = Pushed(workspace)
    _follow_documents(workspace, pushed)
    _follow_settings(workspace, BuildFolders(workspace, pushed))
    commands.register(workspace, Actions(workspace), ScriptRuns(workspace, pushed))
    for requests in (annotations, navigation, structure, symbols, writing):
        requests.register(workspace)
    return workspace


def _follow_documents(workspace: Workspace, pushed: Pushed) -> None:
    server = workspace.server

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: types.DidOpenTextDocumentParams) -> None:
        workspace.open(params.text_document)
        pushed.show()

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: types.DidChangeTextDocumentParams) -> None:
        workspace.change(params)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: types.DidCloseTextDocumentParams) -> None:
        workspace.close(params.text_document.uri)
        pushed.show()

    @server.feature(types.TEXT_DOCUMENT_DIAGNOSTIC, types.DiagnosticOptions(False, False, "dmalens"))
    def pull(params: types.DocumentDiagnosticParams) -> types.RelatedFullDocumentDiagnosticReport:
        file = workspace.files.get(params.text_document.uri)
        return types.RelatedFullDocumentDiagnosticReport([] if file is None else workspace.diagnostics_of(file))


def _follow_settings(workspace: Workspace, builds: BuildFolders) -> None:
    server, client = workspace.server, workspace.client
    initial: object = None

    def reload(_: Any = None) -> None:  # pygls would take an `object` for a place to pass the server
        workspace.reload_settings()
        builds.follow_settings()

    def use(section: object) -> None:
        before = workspace.client_settings
        now = workspace.client_settings = ClientSettings(client.complain_once, initial, section)
        reload()
        if (now.hints, now.code_lens) != (before.hints, before.code_lens):
            client.refresh(types.WORKSPACE_INLAY_HINT_REFRESH, types.WORKSPACE_CODE_LENS_REFRESH)

    async def ask() -> None:
        if client.can("workspace.configuration"):
            with suppress(JsonRpcException):
                wanted = types.ConfigurationParams([types.ConfigurationItem(section=SECTION)])
                use(next(iter(await server.workspace_configuration_async(wanted) or ()), None))

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        nonlocal initial
        initial = params.initialization_options
        workspace.client_settings = ClientSettings(client.complain_once, initial)

    @server.feature(types.INITIALIZED)
    async def initialized(params: types.InitializedParams) -> None:
        watchers = [types.FileSystemWatcher(f"**/{name}") for name in FILE_NAMES]
        files = types.DidChangeWatchedFilesRegistrationOptions(watchers)
        offers = {
            "did_change_watched_files": types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, files),
            "did_change_configuration": types.Registration("settings", types.WORKSPACE_DID_CHANGE_CONFIGURATION),
        }
        if wanted := [one for name, one in offers.items() if client.can(f"workspace.{name}.dynamic_registration")]:
            server.client_register_capability(types.RegistrationParams(wanted))
        builds.follow_settings()
        await ask()

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    async def configuration_changed(params: types.DidChangeConfigurationParams) -> None:
        settings = params.settings
        if isinstance(settings, dict) and (SECTION in settings or not client.can("workspace.configuration")):
            use(settings)
        else:
            await ask()

    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(reload)
    server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(reload)
    server.feature(types.TEXT_DOCUMENT_DID_SAVE)(reload)  # for editors that watch no files


def _is_a_bug(record: logging.LogRecord) -> bool:
    """pygls logs a traceback for each refused request, and a warning for each cancellation that comes too late."""
    if not record.name.startswith("pygls"):
        return True
    return bool(record.exc_info) and not isinstance(record.exc_info and record.exc_info[1], JsonRpcException)


async def _run() -> int:
    workspace = create_workspace()
    try:
        return await Transport(workspace.server.protocol, *take_standard_streams()).run()
    finally:
        workspace.shut_down()


def serve() -> int:
    gc.set_threshold(50_000, 20, 20)
    gc.enable()
    os.environ["PYTHONSAFEPATH"] = "1"  # or a worker would import the workspace's own `signal.py` or `random.py`
    log = logging.StreamHandler()
    log.addFilter(_is_a_bug)
    logging.basicConfig(format="dmalens: %(message)s", handlers=[log])
    return asyncio.run(_run())
