"""Requests about a file's shape: folding, selection and semantic tokens."""

from lsprotocol import types

from dmalens.server.open_file import OpenFile
from dmalens.server.workspace import Workspace
from dmalens_analysis.ide import outline
from dmalens_analysis.ide.highlighting import MODIFIERS, TYPES, Highlighter

# The tokens of more lines would take more memory than their IR. Editors then ask for the lines in view.
_MOST_HIGHLIGHTED_LINES = 25_000


def register(workspace: Workspace) -> None:
    legend = types.SemanticTokensLegend(TYPES, MODIFIERS)
    workspace.answer(types.TEXT_DOCUMENT_FOLDING_RANGE, _folds)
    workspace.answer(types.TEXT_DOCUMENT_SELECTION_RANGE, _selections)
    workspace.answer(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _all_tokens, legend)
    workspace.answer(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _tokens_in_range, legend)


def _folds(file: OpenFile, _: object) -> list[types.FoldingRange]:
    return [
        types.FoldingRange(first, last, kind=types.FoldingRangeKind.Comment if is_comment else None)
        for first, last, is_comment in outline.folds(file.document)
    ]


def _selections(file: OpenFile, params: types.SelectionRangeParams) -> list[types.SelectionRange | None]:
    found = []
    for position in params.positions:
        selection = None
        for at in reversed(outline.selections(file.document, file.offset(position))):
            selection = types.SelectionRange(file.range(at), selection)
        found.append(selection)
    return found


async def _all_tokens(file: OpenFile, _: object) -> types.SemanticTokens | None:
    return None if file.lines.count() > _MOST_HIGHLIGHTED_LINES else await _tokens(file, 0, file.lines.count())


async def _tokens_in_range(file: OpenFile, params: types.SemanticTokensRangeParams) -> types.SemanticTokens:
    return await _tokens(file, params.range.start.line, params.range.end.line + 1)


async def _tokens(file: OpenFile, first: int, end: int) -> types.SemanticTokens:
    highlighter = Highlighter(file.document, file.unit)
    async for lines in file.in_turns(first, end):
        highlighter.add_lines(*lines)
    return types.SemanticTokens(highlighter.numbers)
