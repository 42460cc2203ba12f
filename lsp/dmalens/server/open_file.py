"""A file that the editor has open."""

import asyncio

from lsprotocol import types

from dmalens.collector import collector_paused
from dmalens.server.snapshots import Offsets, Snapshot, snapshot
from dmalens.settings import Settings
from dmalens_analysis.analyze import analyze
from dmalens_analysis.simulation import entry_points, is_design
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON can carry half a surrogate pair


class OpenFile:
    def __init__(self, item: types.TextDocumentItem, unit: str) -> None:
        self.uri = item.uri
        self.version = item.version
        self.timer: asyncio.Handle | None = None
        self.simulation: asyncio.Task[None] | None = None
        self.is_slow = False
        self._unit = unit
        self.settings = Settings()
        self.config = self.settings.config()
        self._findings: list[Snapshot] | None = None
        with collector_paused():
            self.document = Document(_encode(item.text))

    def use(self, settings: Settings) -> bool:
        """Whether the settings are new."""
        if settings == self.settings:
            return False
        self.settings, self.config, self._findings = settings, settings.config(), None
        return True

    def change(self, change: types.TextDocumentContentChangeEvent) -> None:
        self._findings = None
        text = _encode(change.text)
        if isinstance(change, types.TextDocumentContentChangePartial):
            self.document.edit(*self.offsets(change.range), text)
        else:
            self.document.replace(text)

    def findings(self) -> list[Snapshot]:
        """Those of the quick rules, until the simulator's have come."""
        if self._findings is None:
            with collector_paused():
                self._findings = [snapshot(finding) for finding in analyze(self.document, self.config, simulate=False)]
        return self._findings

    def take_findings(self, findings: list[Snapshot]) -> bool:
        """Whether they are news."""
        before, self._findings = self._findings, findings
        return before != findings

    def has_design(self) -> bool:
        units = self.document.units()
        return any(is_design(entry) for entry in entry_points(File(self.document, self.config, units, None)))

    def stop(self) -> None:
        """Drop whatever is planned or under way for the text as it was."""
        for work in (self.timer, self.simulation):
            if work is not None:
                work.cancel()

    def offset(self, position: types.Position) -> int:
        return self.document.lines().offset(position.line, position.character, self._unit)

    def offsets(self, at: types.Range) -> tuple[int, int]:
        start, end = self.offset(at.start), self.offset(at.end)
        return min(start, end), max(start, end)

    def range(self, offsets: Offsets) -> types.Range:
        start, end = (self.document.lines().position(offset, self._unit) for offset in offsets)
        return types.Range(types.Position(*start), types.Position(*end))

    def location(self, offsets: Offsets) -> types.Location:
        return types.Location(self.uri, self.range(offsets))
