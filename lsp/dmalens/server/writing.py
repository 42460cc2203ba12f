"""Requests that help to write: completion, signature help and formatting."""

from lsprotocol import types

from dmalens.server.open_file import OpenFile
from dmalens.server.workspace import Workspace
from dmalens_analysis.ide import completion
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
        return _complete(file, file.offset(params.position), bool(snippets))

    workspace.answer(types.TEXT_DOCUMENT_COMPLETION, complete, types.CompletionOptions(list("%@^#!.")))
    workspace.answer(types.TEXT_DOCUMENT_SIGNATURE_HELP, _signatures, types.SignatureHelpOptions(list("([<,"), [" "]))
    workspace.answer(types.TEXT_DOCUMENT_FORMATTING, _format)
    workspace.answer(types.TEXT_DOCUMENT_RANGE_FORMATTING, _format_range)


def _complete(file: OpenFile, offset: int, snippets: bool) -> types.CompletionList:
    start, found = completion.complete(File(file.document, file.config), offset, snippets)
    typed, items = file.range((start, offset)), []
    for rank, item in enumerate(found):
        is_snippet = snippets and item.text != item.label
        items.append(
            types.CompletionItem(
                item.label,
                kind=_KINDS[item.kind],
                detail=item.detail or None,
                documentation=item.about or None,
                sort_text=f"{rank:04}",
                insert_text_format=types.InsertTextFormat.Snippet if is_snippet else None,
                text_edit=types.TextEdit(typed, item.text),
            )
        )
    return types.CompletionList(len(items) == completion.MOST_ITEMS, items)


def _signatures(file: OpenFile, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    forms = forms_at(file.document, file.offset(params.position))
    if not forms:
        return None
    signatures = [
        types.SignatureInformation(
            form.text,
            form.summary,
            [types.ParameterInformation((start, end), about) for start, end, about in form.parameters],
            # One past the last marks none.
            len(form.parameters) if form.active < 0 else form.active,
        )
        for form in forms
    ]
    active = next((index for index, form in enumerate(forms) if form.fits), 0)
    return types.SignatureHelp(signatures, active, signatures[active].active_parameter)


def _format(file: OpenFile, _: object) -> list[types.TextEdit]:
    return file.edits(format_document(file.document)[0])


def _format_range(file: OpenFile, params: types.DocumentRangeFormattingParams) -> list[types.TextEdit]:
    """Whole lines, but not one that the range only reaches the start of."""
    lines, (start, end) = file.lines, file.offsets(params.range)
    start, end = lines.start(lines.line_of(start)), lines.end(lines.line_of(max(end - 1, start)))
    return file.edits(edit for edit in format_document(file.document)[0] if start <= edit[0] and edit[1] <= end)
