"""Requests about a file's shape: symbols, folding, selection and semantic tokens."""

import asyncio
import os
from itertools import islice
from pathlib import Path

from lsprotocol import types

from dmalens.server import jobs
from dmalens.server.client import outdated
from dmalens.server.open_file import OpenFile
from dmalens.server.worker import JobError
from dmalens.server.workspace import Workspace
from dmalens.sources import Stamp, mlir_files, stamp_of
from dmalens_analysis.ide import outline
from dmalens_analysis.ide.highlighting import MODIFIERS, TYPES, Highlighter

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

_MOST_RESULTS = 256
_MOST_INDEXED_FILES = 5000
_LARGEST_INDEXED = 4 << 20
_FILES_PER_JOB = 50
# The tokens of more lines would take more memory than their IR. Editors then ask for the lines in view.
_MOST_HIGHLIGHTED_LINES = 25_000
_LINES_PER_TURN = 200
_MOST_NESTED = 60  # ranges of one selection; encoding them recurses


def register(workspace: Workspace) -> None:
    def document_symbols(file: OpenFile, _: object) -> object:
        if workspace.client.can("text_document.document_symbol.hierarchical_document_symbol_support"):
            return _symbol_tree(file)
        return [_information(one, file.location(one.name_at)) for one in outline.symbols_of(file.document)]

    legend = types.SemanticTokensLegend(TYPES, MODIFIERS)
    workspace.answer(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, document_symbols)
    workspace.answer(types.TEXT_DOCUMENT_FOLDING_RANGE, _folds)
    workspace.answer(types.TEXT_DOCUMENT_SELECTION_RANGE, _selections)
    workspace.answer(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _all_tokens, legend)
    workspace.answer(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _tokens_in_range, legend)
    index = _Index(workspace)

    @workspace.server.feature(types.WORKSPACE_SYMBOL)
    async def workspace_symbols(params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
        return await index.search(params.query)


def _information(symbol: outline.Symbol, location: types.Location) -> types.SymbolInformation:
    return types.SymbolInformation(
        location, symbol.name, _KINDS[symbol.kind], container_name=symbol.parent_name or None
    )


def _symbol_tree(file: OpenFile) -> list[types.DocumentSymbol]:
    children: dict[int, list[types.DocumentSymbol]] = {-1: []}
    for index, symbol in enumerate(outline.symbols_of(file.document)):
        at, name_at, inside = file.range(symbol.at), file.range(symbol.name_at), children.setdefault(index, [])
        made = types.DocumentSymbol(symbol.name, _KINDS[symbol.kind], at, name_at, symbol.detail, children=inside)
        children[symbol.parent].append(made)
    return children[-1]


def _folds(file: OpenFile, _: object) -> list[types.FoldingRange]:
    return [
        types.FoldingRange(first, last, kind=types.FoldingRangeKind.Comment if is_comment else None)
        for first, last, is_comment in outline.folds(file.document)
    ]


def _selections(file: OpenFile, params: types.SelectionRangeParams) -> list[types.SelectionRange | None]:
    found = []
    for position in params.positions:
        selection = None
        for at in reversed(outline.selections(file.document, file.offset(position))[:_MOST_NESTED]):
            selection = types.SelectionRange(file.range(at), selection)
        found.append(selection)
    return found


async def _all_tokens(file: OpenFile, _: object) -> types.SemanticTokens | None:
    if file.lines.count() > _MOST_HIGHLIGHTED_LINES:
        return None
    highlighter, version = Highlighter(file.document, file.unit), file.version
    for first in range(0, file.lines.count(), _LINES_PER_TURN):
        if first:
            await asyncio.sleep(0)
        if file.version != version:
            raise outdated()
        highlighter.add_lines(first, first + _LINES_PER_TURN)
    return types.SemanticTokens(highlighter.numbers)


def _tokens_in_range(file: OpenFile, params: types.SemanticTokensRangeParams) -> types.SemanticTokens:
    highlighter = Highlighter(file.document, file.unit)
    highlighter.add_lines(params.range.start.line, params.range.end.line + 1)
    return types.SemanticTokens(highlighter.numbers)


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

    async def search(self, query: str) -> list[types.SymbolInformation]:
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
        matches.sort(key=lambda match: match[0])
        return [
            _information(symbol, types.Location(uri, types.Range(types.Position(*start), types.Position(*end))))
            for _, uri, symbol, start, end in matches[:_MOST_RESULTS]
        ]

    async def _refresh(self) -> None:
        workspace = self._workspace
        stamps = await asyncio.to_thread(_indexable, workspace.folders())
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


def _indexable(folders: list[str]) -> dict[str, Stamp]:
    paths = islice((path for folder in folders for path in mlir_files(folder, [])), _MOST_INDEXED_FILES)
    return {path: stamp for path in paths if (stamp := stamp_of(path)) is not None and stamp[1] <= _LARGEST_INDEXED}
