"""Runs a script in a worker."""

import os
import tempfile
from typing import NamedTuple

from dmalens.model import Elsewhere, Finding
from dmalens.server.snapshots import Ending
from dmalens.server.worker import Bench
from dmalens.settings import Settings
from dmalens.sources import read_source

SHOWN = ("pictures", "report")

_MOST_OUTPUT = 100_000  # bytes, from its end


class ScriptResult(NamedTuple):
    findings: list[Finding]  # with absolute paths, where their files are in `sources`
    sources: dict[str, bytes]
    runs: list[Ending]
    gap: str
    failure: str | None
    failed_at: str | None
    output: str
    shown: dict[str, object]


def run(bench: Bench, path: str, settings: Settings, show: str) -> ScriptResult:
    from dmalens.iron import showing
    from dmalens.iron.designs import Designs
    from dmalens.iron.scripts import Script, Session

    os.environ.pop("PYTHONSAFEPATH", None)  # That guards the server, and would change the script.
    designs = Designs(path, settings)
    designs.cancelled = bench.is_cancelled
    script = Script(
        path, settings.arguments_of(path), False, settings.python, True, settings.device, os.path.dirname(path)
    )
    session = Session(script, designs, lambda _: None, strict=False)
    with tempfile.TemporaryFile(buffering=0) as log:
        session.run(log.write, log)
        log.seek(max(log.tell() - _MOST_OUTPUT, 0))
        output = log.read().decode(errors="replace") + "".join(f"dmalens: {one}\n" for one in session.remarks)
    sources = {os.path.abspath(file.path): "\n".join(file.lines).encode() for file in designs.sources.files()}
    if path not in sources:
        sources[path] = read_source(path, path).data
    runs = [Ending(one.status, one.duration()) for design in designs.designs for one in design.analysis.outcomes]
    shown: dict[str, object] = {}
    if designs.designs and show == "pictures":
        shown = {"html": showing.page(designs.designs[-1], path)}
    elif designs.designs and show == "report":
        shown = {"text": showing.report_text(designs.designs)}

    def known(name: str) -> str:
        return os.path.abspath(name) if os.path.abspath(name) in sources else name

    findings = [
        one._replace(
            path=known(one.path),
            related=tuple(
                note._replace(path=known(note.path)) if isinstance(note, Elsewhere) else note for note in one.related
            ),
        )
        for one in designs.findings
    ]
    gap = "not simulated" * (len(runs) < sum(designs.proofs()))
    return ScriptResult(findings, sources, runs, gap, session.failure, session.failed_at, output, shown)
