"""Gives a run that completes its time, its critical path and the costs that they rest on."""

from typing import Final

from dmalens_sim.aie.model.fifos import PRODUCER
from dmalens_sim.aie.run.runs import Runs
from dmalens_sim.aie.run.traffic import host_bytes_per_cycle
from dmalens_sim.aie.timing.advice import advise
from dmalens_sim.aie.timing.kinds import Kinds
from dmalens_sim.aie.timing.laps import Lap
from dmalens_sim.aie.timing.usage import kinds_of, measure
from dmalens_sim.engine.agents import NEVER, Agent, Leg
from dmalens_sim.engine.program import Work
from dmalens_sim.engine.run import Ending
from dmalens_sim.engine.streams import source_of
from dmalens_sim.model.hazards import with_copies
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.timing import Stage, Timing

_CYCLES_OF_AN_ENDLESS_RUN: Final = 1_000_000
_OF_STREAMS: Final = ("bytes-per-cycle", "descriptor-cycles", "link-words", "shim-words")
_OF_SHIMS: Final = ("first-read-cycles", "first-write-cycles", "later-read-cycles", "later-write-cycles")


def time_run(outcome: Outcome, runs: Runs) -> bool:
    """Returns False if the outcome has to keep the figures of the run that its verdict is of."""
    timing, traced = Timing(), runs.request.traces
    outcome.timing = timing
    lap = first = Lap(runs, None, NEVER, True, traced)
    parts = lap.run.schedule.parts
    timing.is_endless = lap.host is None and lap.ending is Ending.SPINNING
    end = _CYCLES_OF_AN_ENDLESS_RUN * parts if timing.is_endless else lap.end
    _note_costs(timing, lap)
    if not lap.is_whole and not timing.is_endless:
        cause = "its times did not settle within `max-steps`" if lap.run.is_spent() else "a timed run did not end"
        timing.remark = f"the figures are rough, as {cause}"
        return False
    if lap.has_overhang:  # What goes on after the end is left out of the figures.
        lap = Lap(runs, None, end, True, traced)
        lap = lap if lap.host is None or (lap.is_whole and lap.end == end) else first
    measure(outcome, lap.host, lap.network)
    outcome.cycles, outcome.activities = end // parts, lap.run.activities or []
    for usage in outcome.usage:
        usage.busy = min(usage.busy, end // parts)
    if timing.is_endless:
        timing.remark = f"it has no sequence and never ends, so the figures are of its first {end // parts:,} cycles"
        return True
    _add_path(timing, lap)
    if lap.host is not None:
        settings = lap.run.model.settings
        timing.microseconds = end / parts / settings["clock-mhz"] + settings["dispatch-us"] * lap.host.dispatch
        timing.read, timing.written = first.host.traffic.moved if first.host else (0, 0)
        timing.is_memory_shared = any(max(paces) > lap.run.byte_time() for paces in runs.paces.values())
    if runs.request.advises:
        advise(timing, runs, first)
    return True


def _note_costs(timing: Timing, lap: Lap) -> None:
    model = lap.run.model
    programs = [core.program for device in lap.run_devices() for core in device.cores.values()]
    names = {name for one in programs for step in one.steps if isinstance(step, Work) for name in step.calls}
    timing.kernels = {name: model.cycles_of(name) for name in sorted(names)}
    timing.assumed = [name for name in timing.kernels if model.stated_cycles(name) is None]
    figures = {name: model.settings[name] for name in _OF_STREAMS}
    if lap.host is not None:
        of_ops = ("write-cycles", "issue-cycles") if model.host_cycles is None else ("host-cycles",)
        figures.update({name: model.settings[name] for name in of_ops + _OF_SHIMS + ("clock-mhz", "dispatch-us")})
        figures["wait-cycles"] = model.wait_cycles
        figures["host-bytes-per-cycle"] = host_bytes_per_cycle(model, lap.network.design.target)
    timing.costs = {name: (value, name in model.given) for name, value in figures.items()}


def _add_path(timing: Timing, lap: Lap) -> None:
    passed: list[Leg] = []
    shares, run, network = lap.shares(passed), lap.run, lap.network
    kinds, of_ends = kinds_of(network), Kinds(network.compiled).ends
    labels: dict[Agent, tuple[object, str]] = {agent: (kind, agent.name) for agent, kind in kinds.items()}
    for agent, (fifo, _) in network.pools.ends.items():
        labels[agent] = (("fifo", of_ends[fifo.op, PRODUCER]), fifo.name)
    names: dict[object, set[str]] = {}
    for key, name in labels.values():
        names.setdefault(key, set()).add(name)
    times: dict[Agent, int] = {}
    for agent, time in shares.times.items():
        times[source_of(agent)] = times.get(source_of(agent), 0) + time
    stages: dict[object, Stage] = {}
    for agent in sorted(times, key=lambda agent: -times[agent]):
        key, name = labels.get(agent, (agent.name, agent.name))
        if key not in stages:
            stages[key] = Stage(with_copies(name, len(names.get(key, [name]))), agent.op)
            stages[key].is_sequence = agent is lap.host
        stages[key].cycles += times[agent]
    timing.path = sorted(stages.values(), key=lambda stage: -stage.cycles)
    for stage in timing.path:
        stage.cycles //= run.schedule.parts
    timing.path = [stage for stage in timing.path if stage.cycles > 0]
    on_array = [agent for agent in times if agent in labels and stages[labels[agent][0]].cycles]
    longest = max(on_array, key=lambda agent: (stages[labels[agent][0]].cycles, times[agent]), default=None)
    timing.bottleneck = None if longest is None else longest.name
    for leg in passed[::-1] if run.activities is not None else []:
        start = 0 if leg.before is None else run.shown(leg.before.time, leg.before.folds)
        if start < run.shown(leg.time, leg.folds):
            timing.critical.append((source_of(leg.owner).name, start, run.shown(leg.time, leg.folds)))
