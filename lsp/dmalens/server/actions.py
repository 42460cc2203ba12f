"""Code actions: the fixes of findings, silencing one, fixing all, and passes as refactorings."""

import asyncio
import logging
import time
import uuid
from collections.abc import Sequence
from typing import Any

from lsprotocol import types

from dmalens.server import jobs
from dmalens.server.client import failure, outdated
from dmalens.server.open_file import OpenFile
from dmalens.server.snapshots import Snapshot
from dmalens.server.worker import JobError
from dmalens.server.workspace import Workspace
from dmalens_analysis.edit.passes import Pass
from dmalens_analysis.families import all_passes
from dmalens_analysis.ide.differences import Replacement
from dmalens_analysis.ide.silencing import silence
from dmalens_parser.ir import Op
from dmalens_parser.navigation import op_at
from dmalens_parser.walks import ancestors

APPLY_REWRITE = "dmalens.applyRewrite"

_QUICK_FIX = types.CodeActionKind.QuickFix.value
_REWRITE = types.CodeActionKind.RefactorRewrite.value
_FIX_ALL = f"{types.CodeActionKind.SourceFixAll.value}.dmalens"
_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 2
_NO_PASS = -1  # some editors drop a null from an action's data
_SEARCH = -2
# The compiler cannot read the file either, so there is nothing to gain by silencing these.
_NEVER_IGNORED = ("syntax-error", "undefined-value", "undefined-block", "redefined-name")


class Actions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._client = workspace.client
        self._worker = workspace.new_worker()
        self._offered: dict[str, tuple[OpenFile, int, types.WorkspaceEdit]] = {}  # last, as commands
        options = types.CodeActionOptions([_QUICK_FIX, _REWRITE, _FIX_ALL], resolve_provider=True)

        async def resolve(action: types.CodeAction) -> types.CodeAction:
            if action.edit is None and action.data is not None:
                action.edit = await self._rewrite_or_explain(action.data)
            return action

        workspace.answer(types.TEXT_DOCUMENT_CODE_ACTION, self._offer, options)
        workspace.server.feature(types.CODE_ACTION_RESOLVE)(resolve)

    async def apply(self, plan: dict[str, Any]) -> None:
        """For editors that cannot resolve an action."""
        if "edit" in plan:
            file, version, offered = self._offered.get(str(plan["edit"]), (None, 0, None))
            if file is None or file.version != version or self._workspace.files.get(file.uri) is not file:
                raise outdated()
        if (edit := offered if "edit" in plan else await self._rewrite_or_explain(plan)) is not None:
            await self._workspace.server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit))

    async def _offer(
        self, file: OpenFile, params: types.CodeActionParams
    ) -> Sequence[types.CodeAction | types.Command]:
        """A client that knows no code action gets commands, each of which asks it to make an edit."""
        has_literals = bool(self._client.can("text_document.code_action.code_action_literal_support"))
        actions = await self._actions(file, params)
        if has_literals:
            return actions
        self._offered = {str(uuid.uuid4()): (file, file.version, one.edit) for one in actions if one.edit is not None}
        keys = iter(self._offered)
        plans = [{"uri": file.uri, "edit": next(keys)} if one.edit else one.data for one in actions]
        return [
            one.command or types.Command(one.title, APPLY_REWRITE, arguments=[plan])
            for one, plan in zip(actions, plans, strict=True)
            if one.disabled is None
        ]

    async def _actions(self, file: OpenFile, params: types.CodeActionParams) -> list[types.CodeAction]:
        only = [str(getattr(kind, "value", kind)) for kind in params.context.only or []]

        def is_wanted(kind: str) -> bool:
            return not only or any(f"{kind}.".startswith(f"{asked}.") or not asked for asked in only)

        # Whoever asks for all fixes is told that there is none only once the run has had its say. A save does not wait.
        is_automatic = params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
        if only and is_wanted(_FIX_ALL) and not is_automatic:
            await _until_run(file)
        start, end = file.offsets(params.range)
        actions = self._quick_fixes(file, start, end) if is_wanted(_QUICK_FIX) else []
        planned = _refactorings(file, start) if is_wanted(_REWRITE) else []
        if is_wanted(_QUICK_FIX):
            plans = [_plan(file, _SEARCH, one.op_start) for one in _on_lines(file, start, end) if one.was_search_cut]
            planned += [types.CodeAction("Search for a fix", _QUICK_FIX, data=plan) for plan in plans]
        if only and is_wanted(_FIX_ALL) and any(map(_has_safe_fix, file.findings())):
            planned.append(types.CodeAction("Apply all safe dmalens fixes", _FIX_ALL, data=_plan(file)))
        resolves = "edit" in (self._client.can("text_document.code_action.resolve_support.properties") or ())
        for action in planned:
            if resolves:
                continue
            plan, action.data = action.data, None
            if action.kind != _FIX_ALL and self._client.can("workspace.apply_edit"):
                action.command = types.Command(action.title, APPLY_REWRITE, arguments=[plan])
                continue
            try:
                action.edit = (await self._rewrite(plan))[0]
            except JobError as error:
                action.disabled = types.CodeActionDisabled(str(error))
        shows_disabled = self._client.can("text_document.code_action.disabled_support")
        return actions + [action for action in planned if action.disabled is None or shows_disabled]

    def _quick_fixes(self, file: OpenFile, start: int, end: int) -> list[types.CodeAction]:
        fixes, ignores = [], {}
        for finding in _on_lines(file, start, end):
            found = [self._workspace.diagnostics.of(file, finding)]
            for fix in finding.fixes:
                title = fix.title if fix.safe else f"{fix.title} (unsafe)"
                fixes.append(types.CodeAction(title, _QUICK_FIX, found, fix.safe, edit=_edit(file, fix.edits)))
            if finding.code not in _NEVER_IGNORED:
                edit = _edit(file, [silence(file.lines, finding.op_start, finding.code)])
                ignore = types.CodeAction(f"Ignore `{finding.code}` for this op", _QUICK_FIX, found, False, edit=edit)
                ignores[finding.code, finding.op_start] = ignore
        return [*fixes, *ignores.values()]

    async def _rewrite_or_explain(self, plan: Any) -> types.WorkspaceEdit | None:
        """Editors bury the text of a failed request in a log, so a refusal is a message."""
        try:
            edit, remark = await self._rewrite(plan)
        except JobError as error:
            self._client.show(str(error))
            return None
        if remark:
            self._client.show(remark, types.MessageType.Info)
        return edit

    async def _rewrite(self, plan: Any) -> tuple[types.WorkspaceEdit, str]:
        if not _is_plan(plan):
            raise failure("this is not a code action of dmalens")
        file = self._workspace.files.get(plan["uri"])
        if file is None or file.version != plan["version"]:
            raise outdated()
        data, remark = file.document.data, ""
        if plan["pass"] == _NO_PASS:
            simulates = any(map(_has_safe_fix, file.simulation.added))
            edits = await self._worker.run(jobs.fix_everything, data, file.settings, simulates)
        elif plan["pass"] == _SEARCH:
            edits = await self._worker.run(jobs.search_for_fix, data, file.settings, plan["scope"])
        else:
            edits, remark = await self._worker.run(jobs.run_pass, data, file.settings, plan["pass"], plan["scope"])
            if not edits:
                raise JobError(
                    f"`{all_passes()[plan['pass']].name}` changed nothing" + (f": {remark}" if remark else "")
                )
        if self._workspace.files.get(file.uri) is not file or file.document.data is not data:
            raise outdated()
        return _edit(file, edits), remark


async def _until_run(file: OpenFile) -> None:
    """A long run does not hold back the fixes that are known without it."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while file.timer or file.simulating:
        if time.monotonic() > deadline and any(map(_has_safe_fix, file.findings())):
            return
        await asyncio.sleep(_POLL_SECONDS)


def _on_lines(file: OpenFile, start: int, end: int) -> list[Snapshot]:
    """Returns all findings on the range's lines, as a cursor often stands in the indentation."""
    line_of = file.lines.line_of
    first, last = line_of(start), line_of(end)
    return [one for one in file.findings() if line_of(one.at[0]) <= last and first <= line_of(one.at[1])]


def _has_safe_fix(finding: Snapshot) -> bool:
    return bool(finding.fixes) and finding.fixes[0].safe


def _edit(file: OpenFile, replacements: list[Replacement]) -> types.WorkspaceEdit:
    return types.WorkspaceEdit(changes={file.uri: file.edits(replacements)})


def _plan(file: OpenFile, number: int = _NO_PASS, scope: int = 0) -> dict[str, object]:
    """Returns all that is needed to make the edit later. With no pass, the edit fixes everything."""
    return {"uri": file.uri, "version": file.version, "pass": number, "scope": scope}


def _is_plan(plan: object) -> bool:
    match plan:
        case {"uri": str(), "version": int(), "pass": int(number), "scope": int()}:
            return _SEARCH <= number < len(all_passes())
    return False


def _title(one: Pass, op: Op) -> str | None:
    """A bug in one pass must not cost the user the quick fixes."""
    try:
        return None if one.title_at is None else one.title_at(op)
    except Exception:
        logging.getLogger(__name__).exception("`%s` could not tell whether it applies", one.name)
        return None


def _refactorings(file: OpenFile, offset: int) -> list[types.CodeAction]:
    """Offers the passes for the op at the cursor and those around it. The innermost keeps a title."""
    line = file.lines.line_of(offset)
    text = file.document.data[file.lines.start(line) : file.lines.end(line)]
    innermost = op_at(file.document, max(offset, file.lines.end(line) - len(text.lstrip())))
    found: dict[str, types.CodeAction] = {}
    passes = all_passes()
    for op in [innermost, *ancestors(innermost)][:-1]:
        for number, one in enumerate(passes):
            title = _title(one, op)
            if title is not None and title not in found:
                found[title] = types.CodeAction(title, _REWRITE, data=_plan(file, number, op.name_span().offsets()[0]))
    return list(found.values())
