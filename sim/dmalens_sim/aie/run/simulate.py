"""Decides one entry point of an AIE design.

More buffering can only remove a hang. So a hang must show with the most that
streams can hold, and completion with the least, in every order of what races.
"""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.walks import siblings
from dmalens_sim.aie.model.hazards import AieKind, Hang
from dmalens_sim.aie.run.reruns import nameless_text, outcome_of_copy
from dmalens_sim.aie.run.runs import Runs
from dmalens_sim.aie.run.siblings import is_dispatched_alone
from dmalens_sim.aie.run.trial_values import describe, is_bounded, summary, trial_values
from dmalens_sim.aie.run.verdicts import QUEUE_OVERFLOW
from dmalens_sim.aie.run.wiring import Buffering
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.hazards import AnyKind, Kind
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, UNDECIDED, Outcome
from dmalens_sim.model.request import Request

# By hazard: the quick finding on the same op that it replaces.
_QUICK_CODES: Final[dict[AnyKind, str]] = {AieKind.DROPPED_PUSH: QUEUE_OVERFLOW, AieKind.REWRITTEN: "bd-rewritten"}


def simulate(entry: Op, request: Request) -> Outcome:
    """Runs a sequence, or a device that has none."""
    device = entry.parent if entry.spec.effect is Aie.SEQUENCE else None
    has_peers = device is not None and any(op.spec.effect is Aie.DEVICE and op is not device for op in siblings(device))
    if not has_peers or not request.may_skip or request.times or request.moves_data():
        return _simulate(entry, request)
    text = (is_dispatched_alone(entry, request), nameless_text(entry))
    model = request.compiled.get(text)
    if isinstance(model, Outcome):
        return outcome_of_copy(model, entry)
    outcome = _simulate(entry, request)
    if outcome.status == COMPLETED and not (outcome.hazards or outcome.assumptions or outcome.unchecked):
        request.compiled[text] = outcome
    return outcome


def _simulate(entry: Op, request: Request) -> Outcome:
    try:
        runs = Runs(entry, request)
        outcome = decide(runs)
        is_timed = outcome.status == COMPLETED and request.times and _time(outcome, runs)
        if request.traces and not is_timed:
            outcome.activities = runs.trace()
        reason = "" if outcome.obstacle is None or outcome.is_explained else outcome.obstacle.reason
        if "run time" in reason and "address" not in reason:  # A small number is no likely address.
            outcome = _with_trial_values(runs, outcome)
        outcome.steps += runs.steps
    except UndecidedError as obstacle:
        return Outcome(entry).give_up(obstacle)
    for hazard in [] if outcome.status == UNDECIDED and outcome.is_explained else outcome.hazards:
        if hazard.kind in _QUICK_CODES:
            outcome.settled.add((_QUICK_CODES[hazard.kind], hazard.op))
        if isinstance(hazard, Hang):
            outcome.settled.update(hazard.explained_by)
    return outcome


def _time(outcome: Outcome, runs: Runs) -> bool:
    from dmalens_sim.aie.timing.report import time_run

    return time_run(outcome, runs)


def decide(runs: Runs) -> Outcome:
    outcome = runs.explore(Buffering.LIKELY)
    if outcome.status == DEADLOCK and outcome.hazards[0].certain and runs.has_switches:
        roomy = runs.explore(Buffering.MOST)
        if roomy.status != DEADLOCK or not roomy.hazards[0].certain:
            outcome.hazards[0].certain = False
            outcome.hazards[0].message += " (in every order, unless the switches hold more than was measured)"
    if outcome.status != COMPLETED:
        return outcome
    tight = runs.explore(Buffering.LEAST)
    if tight.status == COMPLETED:
        return outcome
    if tight.obstacle is not None:
        raise tight.obstacle
    cause = tight.hazards[0]
    reason = f"this completes only if the streams buffer enough; with none, {cause.message}"
    doubtful = Outcome(outcome.entry).give_up(UndecidedError(cause.op, reason))
    doubtful.hazards = outcome.hazards  # these hold however much is buffered
    doubtful.pools, doubtful.needs_buffering = outcome.pools, True
    return doubtful


def _with_trial_values(runs: Runs, undecided: Outcome) -> Outcome:
    """Runs the sequence on a few values of the arguments that it was not given."""
    passed: list[str] = []
    sequence, obstacle, request = runs.sequence, undecided.obstacle, runs.request
    if sequence is None or request.moves_data():
        return undecided
    for values in trial_values(sequence, request.named):
        if runs.steps > request.model.max_steps:
            break
        runs.tried = values
        outcome, condition = runs.explore(Buffering.LIKELY), describe(values)
        overrun = next((one for one in outcome.hazards if one.kind is Kind.OUT_OF_BOUNDS), None)
        hazard = outcome.hazards[0] if outcome.status in (DEADLOCK, FAULT) else overrun
        # Any buffer is too small for some count, so only an assertion can promise too much.
        if hazard is overrun and not is_bounded(sequence, values):
            hazard = None
        if hazard is not None:
            hazard.certain, hazard.message = False, f"{hazard.message} (when {condition})"
            hazard.advice = "if the host never passes that, say so with a `cf.assert`, or give values in `args`"
            hazard.repeats += [(code, hazard.op) for code in ("await-without-token", *_QUICK_CODES.values())]
            undecided.hazards, undecided.is_explained = [hazard], True
            return undecided
        passed += [condition] if outcome.status == COMPLETED and overrun is None else []
    if passed and obstacle is not None:
        undecided.obstacle = UndecidedError(obstacle.op, f"{obstacle.reason}; it completes {summary(passed)}")
    return undecided
