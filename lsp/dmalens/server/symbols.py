"""The symbols of one file, and of the whole workspace."""

import asyncio
import os
import time
from collections.abc import Container
from itertools import islice
from pathlib import Path

from lsprotocol import types

from dmalens.server import jobs
from dmalens.server.open_file import OpenFile
from dmalens.server.worker import JobError
from dmalens.server.workspace import Workspace
from dmalens.sources import Stamp, mlir_files, stamp_of
from dmalens_analysis.ide import outline
from dmalens_analysis.wording import printable

_KINDS = {
    outline.CONTAINER: types.SymbolKind.Module,
    outline.FUNCTION: types.SymbolKind.Function,
    outline.CHANNEL: types.SymbolKind.Interface,
    outline.TILE: types.SymbolKind.Object,
    outline.TASK: types.SymbolKind.Event,
    outline.BLOCK: types.SymbolKind.Key,
    outline.CONSTANT: types.SymbolKind.Constant,
    outline.VARIABLE: types.SymbolKind.Variable,
}

_OLDER_KINDS = {outline.TILE: types.SymbolKind.Class, outline.TASK: types.SymbolKind.Method}

_MOST_RESULTS = 256
_MOST_INDEXED_FILES = 5000
_LARGEST_INDEXED = 4 << 20
_FILES_PER_JOB = 50
# A workspace that takes this long to list is listed once for a search, and not for each of its keystrokes.
_SLOW_WALK_SECONDS = 0.5
_SEARCH_SECONDS = 20.0


def register(workspace: Workspace) -> None:
    def document_symbols(file: OpenFile, _: object) -> object:
        kinds = workspace.client.kinds("text_document.document_symbol.symbol_kind")
        if workspace.client.can("text_document.document_symbol.hierarchical_document_symbol_support"):
            return _symbol_tree(file, kinds)
        return [_information(one, file.location(one.name_at), kinds) for one in outline.symbols_of(file.document)]

    workspace.answer(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, document_symbols)
    index = _Index(workspace)

    @workspace.server.feature(types.WORKSPACE_SYMBOL)
    async def workspace_symbols(params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
        return await index.search(params.query)


def _kind(symbol: outline.Symbol, known: Container[int]) -> types.SymbolKind:
    kind = _KINDS[symbol.kind]
    return kind if kind in known else _OLDER_KINDS.get(symbol.kind, types.SymbolKind.Variable)


def _information(symbol: outline.Symbol, location: types.Location, kinds: Container[int]) -> types.SymbolInformation:
    return types.SymbolInformation(
        location, printable(symbol.name), _kind(symbol, kinds), container_name=symbol.parent_name or None
    )


def _symbol_tree(file: OpenFile, kinds: Container[int]) -> list[types.DocumentSymbol]:
    children: dict[int, list[types.DocumentSymbol]] = {-1: []}
    for index, symbol in enumerate(outline.symbols_of(file.document, file.subject())):
        at, name_at, inside = file.range(symbol.at), file.range(symbol.name_at), children.setdefault(index, [])
        made = types.DocumentSymbol(
            printable(symbol.name), _kind(symbol, kinds), at, name_at, symbol.detail, children=inside
        )
        children[symbol.parent].append(made)
    return children[-1]


def _closeness(query: str, name: str) -> int | None:
    """Lower is closer. None unless the name has the query's characters in order."""
    name = name.lstrip("@").lower()
    if query in name:
        return 0 if name == query else 1 if name.startswith(query) else 2
    rest = iter(name)
    return 3 if all(character in rest for character in query) else None


class _Index:
    """The symbols of the workspace's files. Those on disk are read by a worker, once for each change."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._worker = workspace.new_worker()
        self._on_disk: dict[str, tuple[Stamp, list[jobs.Indexed]]] = {}
        self._fresh_until = 0.0

    async def search(self, query: str) -> list[types.SymbolInformation]:
        if time.monotonic() >= self._fresh_until:
            await self._refresh()
        query, files = query.strip().lstrip("@").lower(), self._workspace.files.values()
        opened = {file.path for file in files}
        sources = [(file.uri, jobs.indexed(file.document, file.unit)) for file in files]
        sources += [(Path(path).as_uri(), known[1]) for path, known in self._on_disk.items() if path not in opened]
        matches = [
            (closeness, uri, symbol, start, end)
            for uri, symbols in sources
            for symbol, start, end in symbols
            if (closeness := _closeness(query, symbol.name)) is not None
        ]
        kinds = self._workspace.client.kinds("workspace.symbol.symbol_kind")
        matches.sort(key=lambda match: match[0])
        return [
            _information(symbol, types.Location(uri, types.Range(types.Position(*start), types.Position(*end))), kinds)
            for _, uri, symbol, start, end in matches[:_MOST_RESULTS]
        ]

    async def _refresh(self) -> None:
        workspace = self._workspace
        began = time.monotonic()
        stamps = await asyncio.to_thread(_indexable, workspace.folders())
        is_large = time.monotonic() - began > _SLOW_WALK_SECONDS
        stamps = {
            path: stamp
            for path, stamp in stamps.items()
            if not workspace.settings_for(os.path.dirname(path)).excludes(path)
        }
        self._on_disk = {path: known for path, known in self._on_disk.items() if stamps.get(path) == known[0]}
        stale = [path for path in stamps if path not in self._on_disk]
        # In batches, so that a search which the next keystroke cancels has not been in vain.
        for first in range(0, len(stale), _FILES_PER_JOB):
            paths = stale[first : first + _FILES_PER_JOB]
            try:
                found = await self._worker.run(jobs.index, paths, workspace.client.column_unit())
            except JobError as error:
                workspace.client.complain_once(f"some files were not searched for symbols: {error}")
                found = [[] for _ in paths]
            self._on_disk |= {path: (stamps[path], symbols) for path, symbols in zip(paths, found, strict=True)}
        self._fresh_until = time.monotonic() + _SEARCH_SECONDS * is_large


def _indexable(folders: list[str]) -> dict[str, Stamp]:
    paths = islice((path for folder in folders for path in mlir_files(folder, [])), _MOST_INDEXED_FILES)
    return {path: stamp for path in paths if (stamp := stamp_of(path)) is not None and stamp[1] <= _LARGEST_INDEXED}
