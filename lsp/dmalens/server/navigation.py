"""Requests about names: definition, references, highlights and rename. A wait and its transfers count as one."""

from lsprotocol import types

from dmalens.server.client import failure
from dmalens.server.diagnostics import origin_location
from dmalens.server.open_file import OpenFile
from dmalens.server.snapshots import Offsets
from dmalens.server.workspace import Workspace
from dmalens_analysis.ide.facts import facts_of
from dmalens_analysis.ide.hover import op_named_at
from dmalens_analysis.ide.names import name_at, occurrences
from dmalens_analysis.ide.renaming import RenameError, check_renameable, rename
from dmalens_analysis.origins import origins_of
from dmalens_parser.ir import Op
from dmalens_parser.navigation import op_at


def register(workspace: Workspace) -> None:
    workspace.answer(types.TEXT_DOCUMENT_DEFINITION, _definition)
    workspace.answer(types.TEXT_DOCUMENT_IMPLEMENTATION, _implementation)
    workspace.answer(types.TEXT_DOCUMENT_REFERENCES, _references)
    workspace.answer(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, _highlights)
    workspace.answer(types.TEXT_DOCUMENT_PREPARE_RENAME, _prepare_rename)
    workspace.answer(types.TEXT_DOCUMENT_RENAME, _rename)


def _counterparts(file: OpenFile, op: Op | None) -> list[Offsets]:
    if op is None:
        return []
    file.subject()
    facts = facts_of(op.spec)
    return sorted(other.name_span().offsets() for other in facts.counterparts(op))


def _definition(file: OpenFile, params: types.DefinitionParams) -> types.Location | list[types.Location] | None:
    offset = file.offset(params.position)
    if (name := name_at(file.document, offset)) is not None:
        return file.location(name.definition())
    op = op_at(file.document, offset)
    if op.syntax.location is not None and offset >= op.span_of(op.syntax.location).offsets()[0]:
        return [found for origin in origins_of(op) if (found := origin_location(origin, file)) is not None] or None
    return [file.location(at) for at in _counterparts(file, op_named_at(file.document, offset))] or None


def _implementation(file: OpenFile, params: types.ImplementationParams) -> list[types.Location]:
    return [file.location(at) for at in _counterparts(file, op_at(file.document, file.offset(params.position)))]


def _places(file: OpenFile, position: types.Position) -> list[tuple[Offsets, bool]]:
    """Returns the name's places, each with whether it is the definition."""
    offset = file.offset(position)
    if (name := name_at(file.document, offset)) is not None:
        definition = name.definition()
        return [(place.at, place.at == definition) for place in occurrences(file.document, name)]
    op = op_named_at(file.document, offset)
    others = _counterparts(file, op)
    return sorted((at, False) for at in [op.name_span().offsets(), *others]) if op is not None and others else []


def _references(file: OpenFile, params: types.ReferenceParams) -> list[types.Location]:
    places = _places(file, params.position)
    return [file.location(at) for at, defines in places if params.context.include_declaration or not defines]


def _highlights(file: OpenFile, params: types.DocumentHighlightParams) -> list[types.DocumentHighlight]:
    kinds = types.DocumentHighlightKind
    places = _places(file, params.position)
    return [types.DocumentHighlight(file.range(at), kinds.Write if defines else kinds.Read) for at, defines in places]


def _prepare_rename(file: OpenFile, params: types.PrepareRenameParams) -> types.PrepareRenamePlaceholder | None:
    name = name_at(file.document, file.offset(params.position))
    if name is None:
        return None
    try:
        check_renameable(name)
    except RenameError as error:
        raise failure(str(error)) from None
    return types.PrepareRenamePlaceholder(file.range(name.at), name.sigil + name.text)


def _rename(file: OpenFile, params: types.RenameParams) -> types.WorkspaceEdit:
    name = name_at(file.document, file.offset(params.position))
    if name is None:
        raise failure("there is no defined value, block, symbol or alias here")
    try:
        return types.WorkspaceEdit(changes={file.uri: file.edits(rename(file.document, name, params.new_name))})
    except RenameError as error:
        raise failure(str(error)) from None
