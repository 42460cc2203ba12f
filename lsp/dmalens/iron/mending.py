"""Makes the fixes in the Python. A literal may reach further than the op that it was found by, so the script judges."""

from collections.abc import Callable

from dmalens.cli.worker import unified_diff
from dmalens.iron.scripts import Session
from dmalens.model import Finding, Fix
from dmalens.reports import FileReport
from dmalens.sources import Source, SourceError, read_source, replace_source
from dmalens_parser.lines import CHARACTERS, Lines

_MOST_ROUNDS = 20


def edited(data: bytes, fix: Fix) -> bytes:
    lines = Lines(data)
    newline = data[lines.end(0) : lines.start(1)] if lines.count() > 1 else b"\n"
    for at, text in reversed(fix.edits):
        start, end = (lines.offset(line - 1, column - 1, CHARACTERS) for line, column in (at[:2], at[2:]))
        data = data[:start] + text.encode().replace(b"\n", newline) + data[end:]
    return data


def _offers(session: Session, unsafe: bool) -> list[Finding]:
    fixable = [one for one in session.designs.findings if one.fixes and (unsafe or one.fixes[0].safety == "safe")]
    return sorted(fixable, key=lambda one: one.fixes[0].safety)


def _is_better(before: Session, after: Session, mended: Finding) -> bool:
    """The finding is gone, and the designs that were seen before have gained no other kind of error."""
    old, new = (
        [one.code for one in run.designs.findings if one.severity in ("error", mended.severity)]
        for run in (before, after)
    )
    went_further = len(after.designs.designs) > len(before.designs.designs)
    return after.failure is None and (
        went_further or (new.count(mended.code) < old.count(mended.code) and len(new) < len(old))
    )


def _source(finding: Finding, session: Session) -> Source:
    source = read_source(finding.path, finding.path)
    checked = next(file for file in session.designs.sources.files() if file.path == finding.path)
    if [line.decode() for line in source.data.splitlines()] != checked.lines:
        raise SourceError(f"{finding.path}: not fixed: it changed while it was being checked")
    return source


def mend(
    session: Session, rerun: Callable[[], Session], report: FileReport, unsafe: bool, only_shows: bool
) -> tuple[Session, FileReport]:
    """Returns the last run. One fix is made at a time, and taken back unless the next run is better for it."""
    if only_shows:
        return session, _as_diff(session, report, unsafe)
    refused: set[tuple[str, Fix]] = set()
    try:
        for _ in range(_MOST_ROUNDS):
            finding = next((one for one in _offers(session, unsafe) if (one.path, one.fixes[0]) not in refused), None)
            if finding is None or session.failure is not None:
                break
            source = _source(finding, session)
            data, after = edited(source.data, finding.fixes[0]), None
            replace_source(source, data)
            try:
                after = rerun()
            finally:
                if after is None or not _is_better(session, after, finding):
                    replace_source(source._replace(raw=source.encoded(data)), source.data, "restored")
                    refused.add((finding.path, finding.fixes[0]))
                    session.remarks[
                        f"{finding.path}:{finding.range.line}: the fix did not help, and was taken back"
                    ] = None
                else:
                    session, report = after, report._replace(fixed=report.fixed + 1)
    except SourceError as error:
        report = report._replace(error=str(error))
    return session, report


def _as_diff(session: Session, report: FileReport, unsafe: bool) -> FileReport:
    """No file is written for this, so no run can judge the edits."""
    offers = _offers(session, unsafe)
    for path in dict.fromkeys(one.path for one in offers):
        fixes = list(dict.fromkeys(one.fixes[0] for one in offers if one.path == path))
        source = _source(next(one for one in offers if one.path == path), session)
        edits = {edit.range: edit for fix in reversed(fixes) for edit in fix.edits}
        data = edited(source.data, fixes[0]._replace(edits=tuple(sorted(edits.values()))))
        report = report._replace(
            fixed=report.fixed + len(fixes), output=report.output + unified_diff(path, source.data, data)
        )
    return report
