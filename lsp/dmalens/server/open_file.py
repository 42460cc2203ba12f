"""A file that the editor has open."""

import asyncio

from lsprotocol import types

from dmalens.collector import collector_paused
from dmalens.settings import Settings
from dmalens_analysis.analyze import analyze
from dmalens_analysis.findings import Finding
from dmalens_parser.document import Document
from dmalens_parser.ir import Span


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON can carry half a surrogate pair


class OpenFile:
    def __init__(self, item: types.TextDocumentItem, unit: str) -> None:
        self.uri = item.uri
        self.version = item.version
        self.timer: asyncio.Handle | None = None
        self.is_slow = False
        self._unit = unit
        self._settings = Settings()
        self.config = self._settings.config()
        self._findings: list[Finding] | None = None
        with collector_paused():
            self.document = Document(_encode(item.text))

    def use(self, settings: Settings) -> bool:
        """Whether the settings are new."""
        if settings == self._settings:
            return False
        self._settings, self.config, self._findings = settings, settings.config(), None
        return True

    def change(self, change: types.TextDocumentContentChangeEvent) -> None:
        self._findings = None
        text = _encode(change.text)
        if isinstance(change, types.TextDocumentContentChangePartial):
            self.document.edit(*self.offsets(change.range), text)
        else:
            self.document.replace(text)

    def findings(self) -> list[Finding]:
        if self._findings is None:
            with collector_paused():
                self._findings = analyze(self.document, self.config)
        return self._findings

    def offset(self, position: types.Position) -> int:
        return self.document.lines().offset(position.line, position.character, self._unit)

    def offsets(self, at: types.Range) -> tuple[int, int]:
        start, end = self.offset(at.start), self.offset(at.end)
        return min(start, end), max(start, end)

    def range(self, span: Span) -> types.Range:
        start, end = (self.document.lines().position(offset, self._unit) for offset in span.offsets())
        return types.Range(types.Position(*start), types.Position(*end))

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri, self.range(span))
