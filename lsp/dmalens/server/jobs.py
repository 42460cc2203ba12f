"""What the workers do. Arguments and results cross between processes, so they are plain values."""

from functools import partial

from dmalens.reports.timing import worth_by_fifo
from dmalens.runs import chosen_entries, run_entries
from dmalens.server.snapshots import Ending, Simulation, Snapshot, snapshot
from dmalens.server.worker import Bench, JobError
from dmalens.settings import Settings
from dmalens.sources import SourceError, read_source
from dmalens_analysis.analyze import Analysis, analyze, reported, silenced_errors
from dmalens_analysis.edit.apply import fix_all
from dmalens_analysis.ide.differences import Replacement, differences
from dmalens_analysis.ide.outline import Symbol, symbols_of
from dmalens_analysis.simulation import designs_of, request_for, run_entry, unreadable_part
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.navigation import op_at
from dmalens_parser.walks import ancestors
from dmalens_sim.model.request import BadInputError

Indexed = tuple[Symbol, tuple[int, int], tuple[int, int]]  # with the line and column where its name starts and ends


def check(bench: Bench, data: bytes, settings: Settings, before: Simulation) -> Simulation:
    """What is half typed cannot run, and keeps the findings that it had `before`."""
    document, config = bench.load(data, settings)
    analysis = Analysis(document, config, bench.is_cancelled)
    quick = analysis.run()
    full = bench.remembered.with_simulation(analysis, quick) if config.simulate else quick
    of_quick, of_full = {one for one in quick if not one.needs_run}, set(full)
    added = [snapshot(one) for one in reported([one for one in full if one not in of_quick], document, config)]
    added += [snapshot(one) for one in analysis.on_suppressions(full)]
    runs = {outcome.entry.start(): Ending(outcome.status, outcome.duration()) for outcome in analysis.outcomes}
    linted = [entry for family in analysis.file.families for entry in family.linted(analysis.file)]
    added += [one._replace(fixes=[]) for one in before.added if _was_not_run(analysis, one, added)]
    not_run = set(linted) - {outcome.entry for outcome in analysis.outcomes}
    dismissed, upheld, unsettled = [], set(), analysis.unsettled_codes()
    for finding in [one for one in quick if one.code in unsettled]:
        one = snapshot(finding)
        # The proof that withdrew these is likely to hold again once the design can be run.
        is_waiting = one.code in before.doubted and not not_run.isdisjoint(ancestors(finding.span.op))
        if finding not in of_full or (is_waiting and (one.code, one.op_start) not in before.upheld):
            dismissed.append(one)
        else:
            upheld.add((one.code, one.op_start))
    doubted = {one.code for one in dismissed} | (before.doubted if not_run else set())
    silenced = [one.span.offsets()[0] for one in silenced_errors(full, document, config) if one.needs_run]
    return Simulation(added, dismissed, runs, frozenset(upheld), frozenset(doubted), frozenset(silenced))


def one_more_object(bench: Bench, data: bytes, settings: Settings) -> dict[int, list[str]]:
    """Returns, by the start of each fifo, what one more object in each of its pools would gain and cost."""
    file = File(*bench.load(data, settings))
    request = request_for(file, bench.is_cancelled)
    request.advises = True
    found: dict[int, list[str]] = {}
    for entry in designs_of(file):
        try:
            timing = run_entry(file, entry, request).timing
        except BadInputError:
            continue
        for fifo, lines in ({} if timing is None else worth_by_fifo(timing)).items():
            found.setdefault(fifo.start(), lines)
    return found


def _was_not_run(analysis: Analysis, earlier: Snapshot, added: list[Snapshot]) -> bool:
    """A design is not run while its part of the file has an error, and a function while it has one itself."""
    op = op_at(analysis.file.document, earlier.at[0])
    unit = op.nearest_unit()
    if earlier.needs_run:
        return unit is not None and bool(unit.problems) and all(one.key() != earlier.key() for one in added)
    return unreadable_part(analysis.file, op) is not None


def check_path(bench: Bench, path: str, settings: Settings) -> tuple[bytes, list[Snapshot]]:
    document, config = bench.load(read_source(path, path).data, settings)
    return document.data, [snapshot(finding) for finding in analyze(document, config, cancelled=bench.is_cancelled)]


def indexed(document: Document, unit: str) -> list[Indexed]:
    position = partial(document.lines().position, unit=unit)
    named = [symbol for symbol in symbols_of(document) if symbol.is_global]
    return [(symbol, position(symbol.name_at[0]), position(symbol.name_at[1])) for symbol in named]


def index(bench: Bench, paths: list[str], unit: str) -> list[list[Indexed]]:
    found = []
    for path in paths:
        try:
            found.append(indexed(Document(read_source(path, path).data), unit))
        except SourceError:
            found.append([])
    return found


def pictures(bench: Bench, data: bytes, settings: Settings, name: str, entry: str | None, offset: int | None) -> str:
    from dmalens import views

    document, config = bench.load(data, settings)
    if entry is not None:
        # The page opens on the entry point around the offset.
        named = chosen_entries(File(document, config), entry, name)
        if offset is None or not any(op.start() <= offset <= op.end() for op in named):
            offset = named[0].start()
    return views.pictures(document, config, name, offset, bench.is_cancelled)


def simulate(bench: Bench, data: bytes, settings: Settings, name: str, entry: str | None) -> dict[str, object]:
    from dmalens.reports.simulation import Report

    analysis = Analysis(*bench.load(data, settings), bench.is_cancelled)
    outcomes = run_entries(analysis, name, entry)[0]
    report = Report(name, analysis.file.document.lines())
    return {"text": report.as_text(outcomes), "runs": [report.fields(outcome) for outcome in outcomes]}


def fix_everything(bench: Bench, data: bytes, settings: Settings, simulates: bool) -> list[Replacement]:
    document, config = bench.load(data, settings)[0], settings.config()
    config.wants_fixes = True
    find = partial(analyze, config=config, simulate=simulates, cancelled=bench.is_cancelled)
    return differences(data, fix_all(document, find, unsafe=False).document.data)


def search_for_fix(bench: Bench, data: bytes, settings: Settings, op_start: int) -> list[Replacement]:
    """Searches on where a check had no more time."""
    document, config = bench.load(data, settings)[0], settings.config()
    config.wants_fixes = True
    for finding in analyze(document, config, cancelled=bench.is_cancelled):
        if finding.fixes and finding.span.op.start() == op_start:
            return snapshot(finding).fixes[0].edits
    raise JobError("no change of a depth or of the order of the sequence mends this")


def run_pass(bench: Bench, data: bytes, settings: Settings, number: int, scope: int) -> tuple[list[Replacement], str]:
    """Returns the edits, and what the pass had to leave. Raises JobError with the reason if it refuses."""
    from dmalens_analysis.families import all_passes

    document, config = bench.load(data, settings)
    result = all_passes()[number].run(document, config, {}, op_at(document, scope))
    remarks = [
        f"line {result.document.lines().line_of(one.span.offsets()[0]) + 1}: {one.message}"
        + (f"; {one.advice}" if one.advice else "")
        for one in result.findings[:1]
    ]
    remark = "".join(remarks) + (f" (and {len(result.findings) - 1} more)" if len(result.findings) > 1 else "")
    if result.data is None:
        raise JobError(f"`{all_passes()[number].name}` refused: {remark}")
    edits = differences(data, result.data)
    return edits, result.summary or (f"left as it was: {remark}" if remark and edits else remark)
