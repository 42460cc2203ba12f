"""Gives a device's fifos the depths that the search finds, once the edited file has been checked and simulated."""

from collections import Counter
from collections.abc import Callable
from typing import Final

from dmalens_analysis.aie.entries import design_entries
from dmalens_analysis.aie.fixes.depths import depth_edits
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, RefusedError, offered
from dmalens_analysis.findings import ERROR, WARNING
from dmalens_analysis.simulation import request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_analysis.tuning import DepthChange, Tuning, edited_text, on_assumed_kernels, total_cycles
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_sim.aie.run.runs import Runs
from dmalens_sim.aie.run.wiring import Buffering
from dmalens_sim.aie.timing.depths import Depths, Groups
from dmalens_sim.aie.timing.search import Search
from dmalens_sim.model.hazards import Kind
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, UNDECIDED, Outcome
from dmalens_sim.model.request import BadInputError, Request

_RUNS_OF_BUDGET: Final = 4  # The search may take so many times `max-steps`.


def tune(file: File, entries: list[Op], requests: Callable[[File], Request]) -> list[Tuning]:
    """The sequences of one device share its fifos, so they are tuned together. Raises BadInputError."""
    by_device: dict[Op | None, list[Op]] = {}
    for entry in entries:
        by_device.setdefault(entry.enclosing(Aie.DEVICE) or entry, []).append(entry)
    analysis = Analysis(file.document, file.config, file.cancelled)
    return [_Tuner(analysis, own, requests).run() for own in by_device.values()]


class _Tuner:
    def __init__(self, analysis: Analysis, entries: list[Op], requests: Callable[[File], Request]) -> None:
        self._analysis = analysis
        self._file = analysis.file
        self._requests = requests
        self._tuning = Tuning(entries)

    def run(self) -> Tuning:
        tuning, request = self._tuning, self._requests(self._file)
        if any(entry.spec.effect is not Aie.SEQUENCE for entry in tuning.entries):
            return tuning.fail("it has no runtime sequence, so there is no run to shorten")
        tuning.before = [run_entry(self._file, entry, request) for entry in tuning.entries]
        obstacle = self._obstacle()
        if obstacle:
            return tuning.fail(obstacle)
        entries = [Runs(entry, request) for entry in tuning.entries]
        groups = Groups(entries[0].compiled(entries[0].device))
        hangs = any(outcome.status != COMPLETED for outcome in tuning.before)
        for runs in [] if hangs else entries:
            runs.explore(Buffering.LIKELY)  # It learns how the shims share host memory.
        search = Search(entries, groups, _RUNS_OF_BUDGET * request.model.max_steps)
        if hangs:
            found = [depths for depths in [search.least_that_complete()] if depths not in (None, groups.written)]
        else:
            found = [*search.fastest(may_shrink=not tuning.assumed())] if groups.all else []
        best = next(
            (one for one in found if one is not None and (one == groups.written or self._passes(groups, one))), None
        )
        tuning.memory = (groups.memory(groups.written), groups.memory(best or groups.written))
        tuning.changes = [] if best is None else _changes(search, best, hangs)
        tuning.tries = search.tries()
        if hangs and best is None:
            return tuning.fail(
                "it hangs, and no depths that fit its tiles were found to mend that; see `dmalens check`"
            )
        if not groups.all:
            tuning.remarks.append("it has no fifo whose depth can be changed")
        elif not tuning.changes:
            tuning.remarks.append("no better depths were found" if best else "the better depths fail `dmalens check`")
        if search.was_cut_short:
            tuning.remarks.append("the search ran out of steps; a higher `max-steps` lets it go on")
        return tuning

    def _obstacle(self) -> str:
        shown = self._analysis.findings(simulate=False)
        for outcome in self._tuning.before:
            error = self._analysis.error_in(outcome.entry, shown)
            if error is not None and (error.code, error.span.op) not in outcome.settled:
                return f"it has an error: {error.message}"
            if outcome.status not in (COMPLETED, DEADLOCK) and not outcome.needs_buffering:
                return f"its run is {'undecided' if outcome.status == UNDECIDED else 'faulty'}: {outcome.reason()}"
            if outcome.status == COMPLETED and any(one.kind is Kind.UNFINISHED for one in outcome.hazards):
                return "its sequence ends before its transfers do, so no depth changes its time; see `dmalens check`"
            if outcome.timing is not None and outcome.timing.remark:
                return outcome.timing.remark
        return ""

    def _passes(self, groups: Groups, depths: Depths) -> bool:
        """Returns whether the edited file completes, is no slower, and has no finding that this one has not."""
        tuning = self._tuning
        edits = [edit for fifo, spelt in groups.spelt(depths).items() for edit in depth_edits(fifo, spelt)]
        edited = Analysis(Document(edited_text(self._file, edits)), self._file.config, self._file.cancelled)
        request, places = self._requests(edited.file), design_entries(self._file)
        after = [
            run_entry(edited.file, design_entries(edited.file)[places.index(one)], request) for one in tuning.entries
        ]
        before, now = total_cycles(tuning.before), total_cycles(after)
        if (
            now is None
            or (before is not None and now > before)
            or _serious(edited, after) - _serious(self._analysis, tuning.before)
        ):
            return False
        tuning.edits, tuning.after = edits, after
        return True


def _serious(analysis: Analysis, outcomes: list[Outcome]) -> Counter[str]:
    """Counts the errors and warnings by their codes. The device's other sequences are run too."""
    device = outcomes[0].entry.parent
    has_others = any(
        entry.parent is device and all(entry is not one.entry for one in outcomes)
        for entry in design_entries(analysis.file)
    )
    codes = [one.code for one in analysis.findings(simulate=has_others) if one.severity in (ERROR, WARNING)]
    return Counter(codes + [one.kind.value for outcome in outcomes for one in outcome.hazards if not one.may_be_meant])


def _changes(search: Search, best: Depths, hangs: bool) -> list[DepthChange]:
    changes = []
    for at, group in enumerate(search.groups.all):
        more = best[at] - group.objects
        if more:
            without = None if hangs else search.cycles((*best[:at], group.objects, *best[at + 1 :]))
            gain = None if without is None else without - (search.cycles(best) or 0)
            fifos = list(dict.fromkeys([fifo.op for fifo, _ in group.pools]))
            changes.append(
                DepthChange(group.name(), fifos, group.objects, best[at], more * group.bytes_of_an_object(), gain)
            )
    return sorted(changes, key=lambda change: -(change.gain or 0))


def _rewrite(call: PassCall) -> PassResult:
    file = File(call.document, call.config)
    device = None if call.scope is None else call.scope.enclosing(Aie.DEVICE)
    entries = [entry for entry in design_entries(file) if device is None or device in (entry, entry.parent)]
    try:
        tunings = tune(file, entries, request_for)
    except BadInputError as error:
        raise RefusedError(entries[0], str(error)) from None
    if tunings and all(tuning.has_failed for tuning in tunings):
        raise RefusedError(tunings[0].entries[0], tunings[0].summary())
    result = PassResult(edited_text(file, [edit for one in tunings for edit in one.edits]), call.document, [])
    guesses = [on_assumed_kernels(tuning.assumed()) for tuning in tunings if tuning.assumed()]
    result.summary = "; ".join([tuning.summary() for tuning in tunings] + guesses[:1])
    return result


PASS: Final = Pass(
    name="tune-depths",
    summary="Gives fifos the depths that `dmalens tune` finds.",
    rewrite=_rewrite,
    title_at=offered("Tune the depths of this device's fifos", lambda op: op.effect() is Aie.FIFO),
)
