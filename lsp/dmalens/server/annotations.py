"""Requests for what is shown beside the text: hover, inlay hints and code lenses."""

from bisect import bisect_left

from lsprotocol import types

from dmalens.server.open_file import OpenFile
from dmalens.server.verdicts import verdict
from dmalens.server.workspace import Workspace
from dmalens_analysis.ide.hints import hints_between
from dmalens_analysis.ide.hover import fifo_at, hover
from dmalens_analysis.ide.markdown import markdown, plain_text
from dmalens_analysis.rules.registry import all_rules
from dmalens_analysis.simulation import designs_of, entry_points
from dmalens_analysis.wording import printable
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import symbol_name
from dmalens_parser.walks import holder_of

SHOW_PICTURES = "dmalens.showPictures"  # the editor's own command

_BETWEEN = " · "
_RULE = "\n\n---\n\n"


def register(workspace: Workspace) -> None:
    async def hints(file: OpenFile, params: types.InlayHintParams) -> list[types.InlayHint]:
        return await _hints(file, params.range, workspace.client_settings.hints)

    def lenses(file: OpenFile, _: object) -> list[types.CodeLens]:
        return _lenses(file) if workspace.client_settings.code_lens else []

    async def hover_with_advice(file: OpenFile, params: types.HoverParams) -> types.Hover | None:
        offset = file.offset(params.position)
        found, fifo = _hover(file, offset), fifo_at(file.subject(), offset)
        if found is None:
            return None
        lines = [] if fifo is None else await workspace.worth_of_object(file, fifo.start())
        text = "".join([found[1], *(f"\n- {markdown(line)}" for line in lines)])
        if types.MarkupKind.Markdown in (workspace.client.can("text_document.hover.content_format") or ()):
            return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), found[0])
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, plain_text(text)), found[0])

    workspace.answer(types.TEXT_DOCUMENT_HOVER, hover_with_advice)
    workspace.answer(types.TEXT_DOCUMENT_INLAY_HINT, hints)
    workspace.answer(types.TEXT_DOCUMENT_CODE_LENS, lenses)


def _hover(file: OpenFile, offset: int) -> tuple[types.Range, str] | None:
    """The editor shows a finding's message above this, so first comes why its rule exists."""
    found = hover(file.subject(), offset)
    here = {one.code: one.at for one in file.findings() if one.at[0] <= offset < one.at[1] and one.code in all_rules()}
    parts = [f"**{code}**: {all_rules()[code].summary}\n\n{all_rules()[code].explanation}" for code in here]
    parts += [found[1]] if found else []
    if not parts:
        return None
    return file.range(found[0] if found else next(iter(here.values()))), _RULE.join(parts)


async def _hints(file: OpenFile, at: types.Range, kinds: list[str]) -> list[types.InlayHint]:
    """One for each op, since editors run neighbours together."""
    labels: dict[int, list[types.InlayHintLabelPart]] = {}
    subject, (start, end) = file.subject(), file.offsets(at)
    async for first, after in file.in_turns(at.start.line, at.end.line + 1):
        piece = max(start, file.lines.start(first)), min(end, file.lines.end(after - 1))
        for hint in hints_between(subject, *piece, kinds):
            parts = labels.setdefault(hint.offset, [])
            location = None if hint.leads_to is None else file.location(hint.leads_to.name_span().offsets())
            parts += [types.InlayHintLabelPart(_BETWEEN)] * bool(parts)
            parts.append(types.InlayHintLabelPart(printable(hint.text), printable(hint.about), location))
    return [types.InlayHint(file.position(offset), parts, padding_left=True) for offset, parts in labels.items()]


def _lenses(file: OpenFile) -> list[types.CodeLens]:
    subject, findings = file.subject(), file.findings()
    entries, simulated = set(designs_of(subject)).intersection(entry_points(subject)), set(file.simulated())
    functions = {unit.op for unit in subject.units if unit.op.spec.effect is Effect.FUNCTION}
    starts = [finding.at[0] for finding in findings]
    lenses = []
    for op in sorted(entries | functions, key=lambda op: op.start()):
        # What is wrong in the rest of its device is wrong with a sequence too.
        scope = (holder_of(op) or op) if op in entries else op
        own = findings[bisect_left(starts, scope.start()) : bisect_left(starts, scope.end())]
        siblings = [(one.start(), one.end()) for one in entries if one is not op and one.parent is scope] if own else []
        own = [one for one in own if not any(start <= one.at[0] < end for start, end in siblings)]
        run = file.simulation.runs.get(op.start())
        said = verdict(own, [run] if run else [], file.gap([op], simulated), file.hides_error(op.start(), op.end()))
        title = said.text + f"{_BETWEEN}show pictures"
        command = types.Command(title, SHOW_PICTURES, arguments=[{"uri": file.uri, "entry": symbol_name(op)}])
        lenses.append(types.CodeLens(file.range(op.name_span().offsets()), command))
    return lenses
