"""Checks the designs of one script, and moves their findings to its Python."""

import os
from collections.abc import Callable
from typing import NamedTuple, cast

from dmalens.baselines import Accepted, matched
from dmalens.iron.capture import Message
from dmalens.iron.literals import python_edits
from dmalens.iron.places import Places
from dmalens.iron.source import Site, Sources
from dmalens.model import Elsewhere, Finding, Fix, Range, Related, Severity, located, range_of
from dmalens.settings import Settings
from dmalens.sources import shortened
from dmalens_analysis import findings as core
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.origins import IN_THE_IR, Origin, is_library
from dmalens_analysis.rules.suppression_comments import complaints
from dmalens_parser.document import Document
from dmalens_parser.ir import Note, Op
from dmalens_parser.symbols import symbol_name

BETWEEN_DESIGNS = "\n// -----\n"


class Design(NamedTuple):
    name: str
    path: str  # of its IR, as it is reported
    analysis: Analysis
    places: Places

    def document(self) -> Document:
        return self.analysis.file.document


class Designs:
    """`saved` is the file that will hold all their IR, one part after the other."""

    def __init__(self, script: str, settings: Settings, accepted: tuple[Accepted, ...] = (), saved: str = "") -> None:
        self.designs: list[Design] = []
        self.findings: list[Finding] = []  # but for those that are accepted
        self.sources = Sources([os.curdir, os.path.dirname(script) or os.curdir, settings.folder or os.curdir])
        self.cancelled: Callable[[], bool] | None = None
        self.wants_fixes = False
        self.accepted = self.stale = 0
        self._script, self._settings, self._baseline, self._saved = script, settings, accepted, saved
        self._all: dict[Finding, None] = {}

    def ir(self) -> bytes:
        return BETWEEN_DESIGNS.encode().join(design.document().data for design in self.designs)

    def check(self, message: Message) -> list[Finding]:
        """Returns what is new in this design. A fault that the designs of a loop share is reported once."""
        document = Document(message["design"].encode(errors="replace"))
        self.sources.imported.update(map(os.path.abspath, message.get("imported", "").splitlines()))
        places, config = Places(document, self.sources), self._settings.config()
        config.wants_fixes, config.wants_times = self.wants_fixes, self.cancelled is not None
        config.silences = lambda finding: any(
            self._is_silenced(finding.code, places.site(op)) for op in (_culprit(finding), finding.span.op)
        )
        name = message.get("name") or f"design {len(self.designs) + 1}"
        path = shortened(message["path"]) if message.get("path") else f"<IR of {name}>"
        above = self.ir().count(b"\n") + BETWEEN_DESIGNS.count("\n") if self.designs and self._saved else 0
        design = Design(name, path, Analysis(document, config, self.cancelled), places)
        found = [self._on_python(finding, design, above) for finding in design.analysis.findings()]
        self.designs.append(design)
        return self._add(sorted(found, key=lambda finding: (finding.path, finding.range)))

    def judge_comments(self) -> None:
        """Only the script's own comments are judged: those of a module that it imports may serve another script."""
        if (file := self.sources.file(os.path.abspath(self._script))) is not None:
            config = self._settings.for_file(file.path).config()
            for one in complaints(file.suppressions, [], self._was_sought):
                at = Range(one.at.line + 1, one.at.start + 1, one.at.line + 1, one.at.end + 1)
                severity = cast("Severity", config.severities.get(one.code, one.severity))
                finding = Finding(file.path, one.code, severity, one.message, at, (), (), one.advice)
                self._add([finding.quoting(file.text)] if config.reports(one.code) else [])

    def inputs(self) -> list[str]:
        """Returns the files of the user's own that the designs came from, as far as that is known."""
        own = [path for path in self.sources.imported if self.sources.is_near(path) and not is_library(path)]
        return [self._script, *own, *(file.path for file in self.sources.files()), *(one.path for one in self.designs)]

    def proofs(self) -> tuple[int, int]:
        each = [design.analysis.proofs() for design in self.designs]
        return sum(proved for proved, _ in each), sum(unproved for _, unproved in each)

    def _was_sought(self, code: str | None) -> bool:
        return all(design.analysis.was_sought(code) for design in self.designs)

    def _add(self, found: list[Finding]) -> list[Finding]:
        seen = {(one.path, one.range, one.code, one.message) for one in self._all}
        for one in found:
            if (key := (one.path, one.range, one.code, one.message)) not in seen:
                seen.add(key)
                self._all[one] = None
        old, before = matched(list(self._all), self._baseline), set(self.findings)
        self.findings = [one for index, one in enumerate(self._all) if index not in old]
        self.accepted, self.stale = len(old), len(self._baseline) - len(old)
        return [one for one in self.findings if one not in before]

    def _is_silenced(self, code: str, site: Site | None) -> bool:
        if site is None:
            return code in self._settings.ignored_in(self._script)
        return site.file.suppressions.silence(code, site.lines()) or code in self._settings.ignored_in(site.file.path)

    def _on_python(self, finding: core.Finding, design: Design, above: int) -> Finding:
        places, lines = design.places, design.document().lines()
        near = [finding.span.op, *(note.span.op for note in finding.notes)]
        site = places.site(_culprit(finding)) or places.site(finding.span.op)
        if site is None:  # Its fixes would edit a text that the script makes anew.
            return located(finding, design.path, lines)._replace(fixes=()).quoting(lines.text)
        related: dict[Related | Elsewhere, None] = {}
        notes = list(finding.notes)
        if places.site(finding.span.op) not in [site, *(places.site(one.span.op) for one in notes)]:
            notes.append(Note(finding.span, "it shows here"))
        for note in notes:
            at, message = places.site(note.span.op), places.in_python(note.message, [note.span.op, *near])
            if at is None:
                related[Elsewhere(message, range_of(note.span, lines), design.path)] = None
            else:
                related[
                    Related(message, at.range) if at.file is site.file else Elsewhere(message, at.range, at.file.path)
                ] = None
        if self._saved:
            own = range_of(finding.span, lines)
            own = own._replace(line=own.line + above, end_line=own.end_line + above)
            related[Elsewhere(IN_THE_IR, own, self._saved)] = None
        fixes, advice = list[Fix](), [places.in_python(finding.advice, near)] if finding.advice else []
        for fix in finding.fixes:
            edits, is_exact = python_edits(fix, site.file, design.document(), places)
            title = places.in_python(fix.title, [*(edit.span.op for edit in fix.edits), *near])
            if edits:
                fixes.append(Fix(title, "safe" if fix.safe and is_exact else "unsafe", tuple(edits)))
            else:
                advice.append(_by_hand(title, fix, site, places))
        origin = Origin(site.file.path, site.range.line, site.range.column - 1, site.variable(), False)
        return Finding(
            site.file.path,
            finding.code,
            cast("Severity", finding.severity),
            places.in_python(finding.message, near),
            site.range,
            tuple(related),
            tuple(fixes),
            "; ".join(advice) or None,
            (origin,),
        ).quoting(site.file.text)


def _culprit(finding: core.Finding) -> Op:
    """In Python a finding stands on the line to change, as the wait where a hang shows is often written by IRON."""
    edited = {edit.span.op for fix in finding.fixes for edit in fix.edits}
    is_of_a_fifo = len(edited) == 1 and symbol_name(next(iter(edited))) is not None
    return edited.pop() if is_of_a_fifo else finding.cause or finding.span.op


def _by_hand(title: str, fix: core.Fix, own: Site, places: Places) -> str:
    """Says what to change, and where, if no literal can be edited for it."""
    at = places.site(fix.edits[0].span.op) if len({edit.span.op for edit in fix.edits}) == 1 else None
    where = "" if at is None or at == own else f" ({os.path.basename(at.file.path)}:{at.range.line})"
    return f"by hand: {title[0].lower()}{title[1:]}{where}"
