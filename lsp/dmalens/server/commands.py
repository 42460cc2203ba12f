"""`workspace/executeCommand`. Each command takes one object."""

import os
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from dmalens.server import jobs
from dmalens.server.actions import APPLY_REWRITE, Actions
from dmalens.server.client import failure
from dmalens.server.open_file import OpenFile
from dmalens.server.script_runs import ScriptRuns
from dmalens.server.worker import JobError
from dmalens.server.workspace import Workspace
from dmalens_parser.dialects.registry import specs_near
from dmalens_parser.document import Document
from dmalens_parser.spec import UNKNOWN

SIMULATE = "dmalens.simulate"
PICTURES = "dmalens.pictures"
PATTERN = "dmalens.pattern"
RUN_SCRIPT = "dmalens.runScript"
COMMANDS = [SIMULATE, PICTURES, PATTERN, APPLY_REWRITE, RUN_SCRIPT]


def _offset(file: OpenFile, argument: dict[str, Any]) -> int | None:
    match argument.get("position"):
        case None:
            return None
        case {"line": int(line), "character": int(character)} if min(line, character) >= 0:
            return file.lines.offset(line, character, file.unit)
    raise JsonRpcInvalidParams("`position` needs a `line` and a `character`, counted from 0")


def _is_half_typed(document: Document) -> bool:
    """The beginning of an op's name reads as a whole op that is not known."""
    names = {
        op.syntax.name for unit in document.units() for op in unit.doubted if op.spec is UNKNOWN and not op.operands
    }
    return bool(document.problems()) or any(one.name.startswith(name) for name in names for one in specs_near(name))


def register(workspace: Workspace, actions: Actions, scripts: ScriptRuns) -> None:
    worker = workspace.new_worker()

    @workspace.server.feature(types.WORKSPACE_EXECUTE_COMMAND)
    async def execute(params: types.ExecuteCommandParams) -> object:
        command, argument = params.command, next(iter(params.arguments or ()), None)
        if command not in COMMANDS:
            raise JsonRpcInvalidParams(f"unknown command `{command}`; the choices are {', '.join(COMMANDS)}")
        if not isinstance(argument, dict) or not isinstance(argument.get("uri"), str):
            raise JsonRpcInvalidParams(f"`{command}` takes one object, with the `uri` of an open file")
        if command == APPLY_REWRITE:
            await actions.apply(argument)
            return None
        if command == RUN_SCRIPT:
            return await scripts.run(argument["uri"], argument.get("show") or None, params.work_done_token)
        file, entry = workspace.files.get(argument["uri"]), argument.get("entry") or None
        if file is None:
            raise failure(f"{argument['uri']} is not open")
        if entry is not None and not isinstance(entry, str):
            raise JsonRpcInvalidParams("`entry` is the name of a sequence, device or function")
        offset = _offset(file, argument)
        if command == PATTERN:
            from dmalens import views

            return None if offset is None else views.pattern_at(file.document, file.config, offset)
        data, settings, name = file.document.data, file.settings, os.path.basename(file.path or file.uri)
        is_half_typed = _is_half_typed(file.document)
        try:
            async with workspace.client.progress(f"Simulating {name}", params.work_done_token):
                if command == SIMULATE:
                    return await worker.run(jobs.simulate, data, settings, name, entry)
                html = await worker.run(jobs.pictures, data, settings, name, entry, offset)
                return {"html": html, "isHalfTyped": is_half_typed}
        except JobError as error:
            raise failure(str(error)) from None
