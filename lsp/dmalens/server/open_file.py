"""A file that the editor has open."""

import asyncio
from collections.abc import AsyncIterator, Iterable

from lsprotocol import types
from pygls.uris import to_fs_path

from dmalens.collector import collector_paused
from dmalens.server.client import outdated
from dmalens.server.snapshots import NO_SIMULATION, Offsets, Simulation, Snapshot, snapshot
from dmalens.server.verdicts import SIMULATING
from dmalens.settings import Settings
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.config import Config
from dmalens_analysis.findings import ERROR, WARNING
from dmalens_analysis.ide.differences import Replacement, differences
from dmalens_analysis.subjects import File
from dmalens_analysis.suppressions import may_suppress
from dmalens_parser.builder import Change
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.lines import Lines
from dmalens_parser.spec import UNKNOWN
from dmalens_parser.walks import is_within

_LINES_PER_TURN = 500


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON can carry half a surrogate pair


def path_of(uri: str) -> str | None:
    try:
        path = to_fs_path(uri) if uri.startswith("file:") else None
    except ValueError:
        return None
    return None if path is None or "\0" in path else path


def _config(settings: Settings) -> Config:
    config = settings.config()
    config.defers_runs = True  # No run may hold up the server's own thread.
    return config


class Text:
    """Converts between byte offsets and the positions that the editor counts in."""

    def __init__(self, uri: str, lines: Lines, unit: str) -> None:
        self.uri = uri
        self.path = path_of(uri)
        self.lines = lines
        self.unit = unit

    def offset(self, position: types.Position) -> int:
        return self.lines.offset(position.line, position.character, self.unit)

    def offsets(self, at: types.Range) -> Offsets:
        start, end = self.offset(at.start), self.offset(at.end)
        return min(start, end), max(start, end)

    def position(self, offset: int) -> types.Position:
        return types.Position(*self.lines.position(offset, self.unit))

    def range(self, offsets: Offsets) -> types.Range:
        return types.Range(self.position(offsets[0]), self.position(offsets[1]))

    def location(self, offsets: Offsets) -> types.Location:
        return types.Location(self.uri, self.range(offsets))

    def edits(self, replacements: Iterable[Replacement]) -> list[types.TextEdit]:
        return [types.TextEdit(self.range((start, end)), text) for start, end, text in replacements]


class OpenFile(Text):
    def __init__(self, item: types.TextDocumentItem, unit: str) -> None:
        with collector_paused():
            self.document = Document(_encode(item.text))
        super().__init__(item.uri, self.document.lines(), unit)
        self.version = item.version
        self.timer: asyncio.Handle | None = None
        self.simulating: asyncio.Task[None] | None = None
        self.advising: asyncio.Task[dict[int, list[str]]] | None = None  # on the depths of this text's fifos
        self.status: dict[str, object] = {}  # as the editor last heard it
        self.is_slow = False
        self.settings = Settings()
        self.config = _config(self.settings)
        self.simulation = NO_SIMULATION
        # The simulation is of an earlier text, and stands in until there is one of this.
        self._is_carried = True
        self._quick: list[Snapshot] | None = None
        self._has_work = self._has_deferred = self._has_failed = False  # all of the worker
        self._simulated: list[Op] = []
        self._broken: set[Op] = set()  # the chunks that cannot be read whole
        self._silenced: list[int] = []  # where the errors begin that a comment or a setting hides
        self._strays: list[Op] = []  # designs inside an op that is not known
        self._unsettled: set[str] = set()  # the codes of the quick findings that a run of this file may withdraw

    def use(self, settings: Settings) -> bool:
        """Returns whether the settings are new."""
        if settings == self.settings:
            return False
        self.settings, self.config, self._quick, self.simulation = settings, _config(settings), None, NO_SIMULATION
        self._is_carried = True
        return True

    def change(self, change: types.TextDocumentContentChangeEvent) -> None:
        self._quick, self._is_carried = None, True
        text = _encode(change.text)
        if isinstance(change, types.TextDocumentContentChangePartial):
            start, end = self.offsets(change.range)
            self.document.edit(start, end, text)
            self.simulation = self.simulation.after(Change(start, end, start + len(text)))
            return
        if self.simulation != NO_SIMULATION:
            for start, end, new in reversed(differences(self.document.data, text)):
                self.simulation = self.simulation.after(Change(start, end, start + len(new.encode())))
        self.document.replace(text)

    def subject(self) -> File:
        """Returns the file with the traces of its sequences up to date."""
        self._quick_findings()
        return File(self.document, self.config)

    def _quick_findings(self) -> list[Snapshot]:
        if self._quick is None:
            with collector_paused():
                analysis = Analysis(self.document, self.config)
                self._quick = [snapshot(finding) for finding in analysis.findings(simulate=False)]
                file = analysis.file
                # A design that is half typed may not look like one for a moment.
                self._simulated = [entry for family in file.families for entry in family.linted(file)]
                is_design = bool(self.simulation.runs or self._simulated)
                self._unsettled = analysis.unsettled_codes() if is_design and self.config.simulate else set()
                # Most texts have no error and hide none, and are spared the look at every unit.
                may_hide = self.config.ignore or self.config.select is not None or self.config.severities
                may_be_broken = (
                    may_hide or may_suppress(self.document.data) or any(one.severity == ERROR for one in self._quick)
                )
                self._broken = {one.span.op.chunk() for one in self.document.problems()} if may_be_broken else set()
                self._silenced = [finding.span.offsets()[0] for finding in analysis.silenced]
                unknown = [unit for unit in file.units if unit.op.spec is UNKNOWN]
                self._strays = [op for unit in unknown for op in unit.actors if op.spec.callable]
                self._has_deferred = file.has_deferred
                self._has_work = file.has_deferred or (is_design and self.config.simulate)
        return self._quick

    def findings(self) -> list[Snapshot]:
        quick, added, dismissed = self._quick_findings(), self.simulation.added, self.simulation.dismissed
        if self._is_carried:
            added = [finding._replace(fixes=[]) for finding in added]  # They were proven on the text as it was.
            # What a run may yet withdraw waits for that run, unless the last one let it stand.
            upheld = self.simulation.upheld
            quick = [one for one in quick if one.code not in self._unsettled or (one.code, one.op_start) in upheld]
        if not added and not dismissed:
            return quick
        replaced = {finding.key() for finding in added + dismissed}
        return sorted([one for one in quick if one.key() not in replaced] + added, key=lambda one: one.at[0])

    def needs_worker(self) -> bool:
        self._quick_findings()
        return self._has_work or self.simulation != NO_SIMULATION

    def take(self, simulation: Simulation, has_failed: bool = False) -> None:
        self.simulation, self._is_carried, self._has_failed = simulation, False, has_failed

    def gap(self, ops: list[Op], simulated: set[Op]) -> str:
        """Says why there is no whole verdict on these entry points and functions, or nothing if there is one."""
        wanted = [op for op in ops if op in simulated]
        if self.needs_worker() and self._is_carried and (wanted or self._has_deferred):
            return SIMULATING
        if any(op.chunk() in self._broken for op in ops):
            return "not checked: the file has an error"
        if any(is_within(stray, op) and stray not in simulated for stray in self._strays for op in ops):
            return "not checked: it is inside an unknown op"
        if wanted and not self.config.simulate:
            return "not simulated: `simulate` is off"
        if self._has_failed and (wanted or self._has_deferred):
            return "not simulated: the simulator failed"
        if all(op.start() in self.simulation.runs for op in wanted):
            return ""
        is_spoiled = any(finding.severity in (ERROR, WARNING) for finding in self.findings())
        return f"not simulated: {'another finding comes first' if is_spoiled else 'no rule needs it'}"

    def hides_error(self, start: int, end: int) -> bool:
        """Returns whether an error in that range is silenced."""
        self._quick_findings()
        return any(start <= at < end for at in [*self._silenced, *self.simulation.silenced])

    def gap_in_all(self) -> str:
        simulated = self.simulated()
        return self.gap([*self.document.chunks(), *simulated], set(simulated))

    def simulated(self) -> list[Op]:
        """Returns the entry points that the simulator runs when it checks the file."""
        self._quick_findings()
        return self._simulated

    async def in_turns(self, first: int, end: int) -> AsyncIterator[tuple[int, int]]:
        """A range of lines in pieces, between which other messages are handled. An edit ends the request."""
        data, end = self.document.data, min(end, self.lines.count())
        for start in range(first, end, _LINES_PER_TURN):
            if start > first:
                await asyncio.sleep(0)
            if self.document.data is not data:
                raise outdated()
            yield start, min(start + _LINES_PER_TURN, end)

    def stop(self) -> None:
        """Drop whatever is planned or under way for the text as it was."""
        for work in (self.timer, self.simulating, self.advising):
            if work is not None:
                work.cancel()
        self.timer = self.simulating = self.advising = None
