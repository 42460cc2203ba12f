"""Keeps what the simulator said of a file over edits that change nothing that it reads, such as comments and names."""

import re
from typing import Final

from dmalens_analysis.analyze import Analysis, visible
from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.simulation import request_for
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Note, Op
from dmalens_parser.tokens import STRING_OR_COMMENT
from dmalens_sim.model.outcome import Outcome

_NOISE: Final = re.compile(STRING_OR_COMMENT.pattern + r"|[%@][\w$.-]+|\s+")
_NAME: Final = re.compile(r"[%@][\w$.-]+")
# A name can be made from another, or be defined by a string. In a file that does so, symbols keep their names.
_TIES_SYMBOLS: Final = (b"_shim_alloc", b"$dma", b"sym_name")


class _Fingerprint:
    """Two files with equal keys differ only in comments, blanks, and what their values and symbols are called."""

    def __init__(self, file: File, quick: list[Finding]) -> None:
        document, request = file.document, request_for(file)
        named = request.named
        self.ops = [one for chunk in document.chunks() for one in _entries(chunk)]
        self.numbers = {op: number for number, op in enumerate(self.ops)}
        self._kept = set(named)  # The settings give these their values by name.
        self._keeps_symbols = bool(request.kernels or request.model.kernels or file.config.kernel_traces) or any(
            word in document.data for word in _TIES_SYMBOLS
        )
        self._symbols: dict[str, str] = {}
        # Which entry points are run depends on the errors that the user sees.
        errors = [one.span.op for one in visible(quick, document, file.config) if one.severity == ERROR]
        self.key: list[object] = [file.config, named, [self.numbers.get(op) for op in errors], len(document.problems())]
        self.key += [request.kernels, request.model.kernels, request.model.kernel_cycles]
        self.key.append(hash(tuple([self._of(op) for op in self.ops])))

    def _of(self, op: Op) -> str:
        uses = [None if one is None else (self.numbers[one.owner], one.index, one.is_result) for one in op.operands]
        lengths = [len(region.entries) for region in op.regions]
        return f"{_NOISE.sub(self._blank, op.syntax.text) if op.parent else ''}{uses}{lengths}"

    def _blank(self, found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == '"' or text[1:] in self._kept or (text[0] == "@" and self._keeps_symbols):
            return text
        if text[0] == "@":
            return self._symbols.setdefault(text, f"@{len(self._symbols)}")
        return "%" if text[0] == "%" else " "


def _entries(op: Op) -> list[Op]:
    found = [op]
    for region in op.regions:
        for entry in region.entries:
            found += _entries(entry) if entry.regions else [entry]
    return found


class Remembered:
    """The last simulation of one file, in terms that outlast its ops."""

    def __init__(self) -> None:
        self.was_reused = False
        self._print: _Fingerprint | None = None
        self._added: list[Finding] = []
        self._are_on_heads = True  # Only such places can be found again on an op whose text has changed.
        self._outcomes: list[Outcome] = []

    def with_simulation(self, analysis: Analysis, quick: list[Finding]) -> list[Finding]:
        """Does what `Analysis.with_simulation` does, without a run if the last one still stands."""
        before, now = self._print, _Fingerprint(analysis.file, quick)
        added = self._carried(before, now) if before is not None and before.key == now.key else None
        self.was_reused, self._print = added is not None, None
        if added is None or before is None:
            findings = analysis.with_simulation(quick)
        else:
            analysis.outcomes = [_moved_outcome(outcome, before, now) for outcome in self._outcomes]
            findings = analysis.merged(quick, added)
        of_quick = set(quick)
        self._print, self._outcomes = now, analysis.outcomes
        self._added = [finding for finding in findings if finding not in of_quick]
        spans = [finding.span for finding in self._added] + [note.span for one in self._added for note in one.notes]
        self._are_on_heads = all(span.offsets() == span.op.head_span().offsets() for span in spans)
        return findings

    def _carried(self, before: _Fingerprint, now: _Fingerprint) -> list[Finding] | None:
        """Returns the run's findings on today's ops, or None if they hold a fix, or a name that has changed."""
        if not self._added:
            return []
        if not self._are_on_heads or any(finding.fixes for finding in self._added):
            return None
        renamed: set[str] = set()
        for at, op in enumerate(before.ops):
            if op is not now.ops[at]:
                renamed.update(set(_NAME.findall(op.syntax.text)) - set(_NAME.findall(now.ops[at].syntax.text)))
        carried: list[Finding] = []
        for old in self._added:
            words = " ".join([old.message, old.advice, *[note.message for note in old.notes]])
            if not renamed.isdisjoint(_NAME.findall(words)):
                return None
            notes = [Note(now.ops[before.numbers[note.span.op]].head_span(), note.message) for note in old.notes]
            span = now.ops[before.numbers[old.span.op]].head_span()
            carried.append(Finding(old.severity, span, old.message, notes, old.advice))
            carried[-1].code, carried[-1].was_search_cut = old.code, old.was_search_cut
        return carried


def _moved_outcome(old: Outcome, before: _Fingerprint, now: _Fingerprint) -> Outcome:
    """Returns the verdict alone."""
    outcome = Outcome(now.ops[before.numbers[old.entry]])
    outcome.status, outcome.cycles = old.status, old.duration()
    outcome.settled = {(code, now.ops[before.numbers[op]]) for code, op in old.settled}
    return outcome
