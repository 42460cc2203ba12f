"""Requests that help to write: completion, signature help and formatting."""

from collections.abc import Container

from lsprotocol import types

from dmalens.server.client import Client
from dmalens.server.open_file import OpenFile
from dmalens.server.workspace import Workspace
from dmalens_analysis.ide import completion
from dmalens_analysis.ide.differences import Replacement
from dmalens_analysis.ide.formatting import format_document
from dmalens_analysis.ide.signatures import forms_at
from dmalens_analysis.subjects import File

_KINDS = {
    completion.OP: types.CompletionItemKind.Function,
    completion.VALUE: types.CompletionItemKind.Variable,
    completion.SYMBOL: types.CompletionItemKind.Reference,
    completion.BLOCK: types.CompletionItemKind.Reference,
    completion.ATTRIBUTE: types.CompletionItemKind.Property,
    completion.KEYWORD: types.CompletionItemKind.Keyword,
    completion.WORD: types.CompletionItemKind.EnumMember,
    completion.TYPE: types.CompletionItemKind.Struct,
}


def register(workspace: Workspace) -> None:
    def complete(file: OpenFile, params: types.CompletionParams) -> types.CompletionList:
        snippets = workspace.client.can("text_document.completion.completion_item.snippet_support")
        kinds = workspace.client.kinds("text_document.completion.completion_item_kind")
        return _complete(file, file.offset(params.position), bool(snippets), kinds)

    def signatures(file: OpenFile, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
        ability = "text_document.signature_help.signature_information.parameter_information.label_offset_support"
        return _signatures(file, params, bool(workspace.client.can(ability)))

    def format_all(file: OpenFile, _: object) -> list[types.TextEdit]:
        return file.edits(_replacements(file, workspace.client))

    def format_range(file: OpenFile, params: types.DocumentRangeFormattingParams) -> list[types.TextEdit]:
        """Whole lines, but not one that the range only reaches the start of."""
        lines, (start, end) = file.lines, file.offsets(params.range)
        start, end = lines.start(lines.line_of(start)), lines.end(lines.line_of(max(end - 1, start)))
        return file.edits(edit for edit in _replacements(file, workspace.client) if start <= edit[0] and edit[1] <= end)

    workspace.answer(types.TEXT_DOCUMENT_COMPLETION, complete, types.CompletionOptions(list("%@^#!.")))
    workspace.answer(types.TEXT_DOCUMENT_SIGNATURE_HELP, signatures, types.SignatureHelpOptions(list("([<,"), [" "]))
    workspace.answer(types.TEXT_DOCUMENT_FORMATTING, format_all)
    workspace.answer(types.TEXT_DOCUMENT_RANGE_FORMATTING, format_range)


def _complete(file: OpenFile, offset: int, snippets: bool, kinds: Container[int]) -> types.CompletionList:
    start, found = completion.complete(File(file.document, file.config), offset, snippets)
    typed, items = file.range((start, offset)), []
    for rank, item in enumerate(found):
        is_snippet = snippets and item.text != item.label
        items.append(
            types.CompletionItem(
                item.label,
                kind=_KINDS[item.kind] if _KINDS[item.kind] in kinds else types.CompletionItemKind.Value,
                detail=item.detail or None,
                documentation=item.about or None,
                sort_text=f"{rank:04}",
                insert_text_format=types.InsertTextFormat.Snippet if is_snippet else None,
                text_edit=types.TextEdit(typed, item.text),
            )
        )
    return types.CompletionList(len(items) == completion.MOST_ITEMS, items)


def _signatures(file: OpenFile, params: types.SignatureHelpParams, by_offsets: bool) -> types.SignatureHelp | None:
    forms = forms_at(file.document, file.offset(params.position))
    if not forms:
        return None
    signatures = [
        types.SignatureInformation(
            form.text,
            form.summary,
            [
                types.ParameterInformation((start, end) if by_offsets else form.text[start:end], about)
                for start, end, about in form.parameters
            ],
            # One past the last marks none.
            len(form.parameters) if form.active < 0 else form.active,
        )
        for form in forms
    ]
    active = next((index for index, form in enumerate(forms) if form.fits), 0)
    return types.SignatureHelp(signatures, active, signatures[active].active_parameter)


def _replacements(file: OpenFile, client: Client) -> list[Replacement]:
    replacements, obstacles = format_document(file.document)
    for obstacle in obstacles[:1]:
        part = "that part is" if len(file.document.chunks()) > 1 else "the file is"
        line = file.lines.line_of(obstacle.span.offsets()[0]) + 1
        client.show(f"line {line}: {obstacle.message}, so {part} not formatted")
    return replacements
