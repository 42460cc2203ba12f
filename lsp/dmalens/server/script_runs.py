"""`dmalens run --dry` for an editor. It runs the user's code, so only a client's command starts it."""

import asyncio
import os
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from dmalens.model import Elsewhere, Finding, Range
from dmalens.server import script_job
from dmalens.server.client import failure
from dmalens.server.open_file import Text, path_of
from dmalens.server.pushed import Placed, Pushed
from dmalens.server.verdicts import UNKNOWN, Verdict, verdict
from dmalens.server.worker import JobError
from dmalens.server.workspace import STATUS, Workspace
from dmalens_parser.lines import CHARACTERS, Lines

_TOP = Range(1, 1, 1, 1_000)


class ScriptRuns:
    def __init__(self, workspace: Workspace, pushed: Pushed) -> None:
        self._workspace, self._pushed = workspace, pushed
        self._worker = workspace.new_worker()
        self._running: dict[str, asyncio.Task[object] | None] = {}

    async def run(self, uri: str, show: object, token: types.ProgressToken | None) -> dict[str, object]:
        """A second run of a script ends the first."""
        workspace, path = self._workspace, path_of(uri)
        if path is None or not path.endswith(".py") or show not in (None, *script_job.SHOWN):
            raise JsonRpcInvalidParams("this takes the `uri` of a saved Python file, and as `show` pictures or report")
        if (earlier := self._running.get(path)) is not None:
            earlier.cancel()
        task = self._running[path] = asyncio.current_task()
        workspace.reload_settings()
        workspace.server.protocol.notify(STATUS, {"uri": uri, "state": "analyzing"})
        said, placed = Verdict("not checked", UNKNOWN), list[Placed]()
        try:
            async with workspace.client.progress(f"Running {os.path.basename(path)}", token):
                result = await self._worker.run(
                    script_job.run, path, workspace.settings_for(os.path.dirname(path)), str(show)
                )
            unit = workspace.client.column_unit()
            texts = {name: Text(Path(name).as_uri(), Lines(data), unit) for name, data in result.sources.items()}
            placed = [self._placed(finding, texts, path) for finding in result.findings]
            actions = [one for pair in zip(result.findings, placed, strict=True) for one in _actions(*pair, texts)]
            if result.failure is None:
                said = verdict(result.findings, result.runs, result.gap)
            else:
                name, _, line = (result.failed_at or "").rpartition(":")
                name, at = (name, Range(int(line), 1, int(line), _TOP.end_column)) if name in texts else (path, _TOP)
                problem = types.Diagnostic(_range(texts[name], at), result.failure, types.DiagnosticSeverity.Error)
                problem.source = "dmalens"
                placed.append((texts[name].uri, problem))
            return {
                "verdict": said.text,
                "failure": result.failure,
                "output": result.output,
                "actions": actions,
            } | result.shown
        except JobError as error:
            raise failure(str(error)) from None
        finally:
            if self._running.get(path) is task:
                del self._running[path]
                self._pushed.replace(path, placed)
                workspace.server.protocol.notify(
                    STATUS, {"uri": uri, "state": "idle", "verdict": said.text, "level": said.level}
                )

    def _placed(self, finding: Finding, texts: dict[str, Text], script: str) -> Placed:
        """One that has no place in the Python stands at the top of the script."""
        text, related = texts.get(finding.path), []
        for note in finding.related:
            at = texts.get(note.path if isinstance(note, Elsewhere) else finding.path)
            if at is not None:
                related.append(
                    types.DiagnosticRelatedInformation(types.Location(at.uri, _range(at, note.range)), note.message)
                )
        aside = "" if text else f" ({finding.path}, line {finding.range.line})"
        where = _range(text, finding.range) if text else _range(texts[script], _TOP)
        said = finding.code, finding.severity, finding.message + aside, finding.help or ""
        return (text or texts[script]).uri, self._workspace.diagnostics.made(*said, where, related)


def _range(text: Text, at: Range) -> types.Range:
    start, end = (text.lines.offset(line - 1, column - 1, CHARACTERS) for line, column in (at[:2], at[2:]))
    return text.range((start, end))


def _actions(finding: Finding, placed: Placed, texts: dict[str, Text]) -> list[types.CodeAction]:
    actions = []
    for fix in finding.fixes:
        edits = [types.TextEdit(_range(texts[finding.path], edit.range), edit.text) for edit in fix.edits]
        is_safe, edit = fix.safety == "safe", types.WorkspaceEdit(changes={placed[0]: edits})
        title = fix.title if is_safe else f"{fix.title} (unsafe)"
        actions.append(types.CodeAction(title, types.CodeActionKind.QuickFix, [placed[1]], is_safe, edit=edit))
    return actions
