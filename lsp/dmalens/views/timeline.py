"""A run's activities as tracks.

Times leave out the steady states that the simulator skipped. Each of those is a fold, where the axis jumps.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from dmalens_analysis.pictures.places import Data, place
from dmalens_analysis.wording import plain
from dmalens_parser.ir import Op
from dmalens_parser.lines import Lines
from dmalens_parser.symbols import symbol_name
from dmalens_sim.engine.agents import Agent
from dmalens_sim.engine.program import Processor
from dmalens_sim.engine.run import MAX_ACTIVITIES, Activity, Doing
from dmalens_sim.engine.streams import Relay, awaited
from dmalens_sim.engine.switches import SwitchInput
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.timing import Timing

_KINDS = ("sequence", "core", "queue", "channel", "op")
_MOST_UNSEEN = 32

Stretch = tuple[int, int, Activity]


def _stretch(activity: Activity) -> Stretch:
    return *activity.shown, activity


def _in_order(activities: list[Activity]) -> list[Stretch]:
    """Where a skip has moved an agent on less far than the others, what it did next is drawn no sooner than before."""
    found: list[Stretch] = []
    for start, end, activity in map(_stretch, activities):
        start = max(start, found[-1][1]) if found else start
        found.append((start, max(start, end), activity))
    return found


def _short(name: str) -> str:
    """Names are written for messages, and a track's has a narrow column."""
    return re.sub(r"^the |(?<=^MM2S )channel |(?<=^S2MM )channel |(?<= )(on|of tile) (?=[(%])", "", plain(name))


def _row_name(agent: Agent) -> str:
    where = "in" if agent.track == "op" else "on"
    return _short(agent.name if agent.site in agent.name else f"{agent.name} {where} {agent.site}")


def _written_names(op: Op) -> list[str]:
    symbol = symbol_name(op)
    return [value.definition.name for value in op.results[:1]] + ([f"@{symbol}"] if symbol else [])


def _natural(name: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _order(agent: Agent) -> tuple[int, list[str]]:
    return (agent.op.start() if agent.track == "op" else 0), _natural(agent.name)


def _took_part(agent: Agent, did: dict[Doing, list[Activity]]) -> bool:
    """Of a circuit, the forks, sinks and ports that the text only implies are left out."""
    return bool(did.get(Doing.WORK)) if agent.track == "op" else set(did) != {Doing.END}


def _disjoint(under: list[Stretch], over: list[Stretch]) -> list[Stretch]:
    """Returns the spans on top, and what they leave of the others. Each list is sorted and has no overlaps."""
    found, index = list(over), 0
    for start, end, activity in under:
        start = max(start, over[index - 1][1]) if index else start
        while index < len(over) and over[index][0] < end:
            found.append((start, over[index][0], activity))
            start = max(start, over[index][1])
            index += 1
        found.append((start, end, activity))
    return sorted([one for one in found if one[0] < one[1]], key=lambda one: one[0])


def _without_gaps(stretches: list[Stretch], endings: list[Activity]) -> list[Stretch]:
    """A processor that does not stall is at work, though single loads and stores are not recorded."""
    found: list[Stretch] = []
    for stretch in stretches + [_stretch(ending) for ending in endings[-1:]]:
        before, agent = found[-1][1] if found else 0, stretch[2].agent
        if before < stretch[0] and agent is not None:
            filler = Activity(agent.name, "other ops", before, stretch[0])
            filler.op = agent.op
            found.append((before, stretch[0], filler))
        found += [stretch] * (stretch[0] < stretch[1])
    return found


def _levels(changes: list[Activity]) -> list[int]:
    """Flat pairs: the time since the last change, and the new level."""
    flat: list[int] = []
    level = before = 0
    for time, group in groupby(sorted((one.shown[0], one.amount) for one in changes), lambda one: one[0]):
        change = sum(amount for _, amount in group)
        if change:
            level += change
            flat += [time - before, level]
            before = time
    return flat


class _Recording:
    def __init__(self, outcome: Outcome, lines: Lines) -> None:
        self.is_whole = len(outcome.activities) <= MAX_ACTIVITIES
        self._lines = lines
        self._of_agent: dict[Agent, dict[Doing, list[Activity]]] = defaultdict(lambda: defaultdict(list))
        self._of_pool: dict[str, list[Activity]] = defaultdict(list)
        self._depths = {name: depth for name, depth, _ in outcome.pools}
        timing = outcome.timing or Timing()
        self._one_more = timing.one_more
        self._critical: dict[str, list[int]] = defaultdict(list)  # by agent: the start and the end of each stretch
        for name, start, end in timing.critical:
            self._critical[name] += [start, end]
        self._label_numbers: dict[tuple[str, Op | None, Agent | None], int] = {}
        self.labels: list[Data] = []
        self._rows: set[Agent] = set()
        self._awaited_by: dict[Agent, Counter[Agent]] = {}
        for one in outcome.activities:
            if one.agent is not None and not isinstance(one.agent, (Relay, SwitchInput)):
                self._of_agent[one.agent][one.doing].append(one)
            elif one.agent is None and one.doing is Doing.CHANGE:
                self._of_pool[one.name].append(one)

    def tracks(self, blocked: set[str]) -> Iterator[Data]:
        """An agent that never did a thing has no track, unless a hang involves it."""
        agents = [agent for agent, did in self._of_agent.items() if _took_part(agent, did) or agent.name in blocked]
        agents.sort(key=lambda agent: (_KINDS.index(self._kind(agent)), _order(agent)))
        self._rows = set(agents)
        yield from map(self._agent_track, agents)
        for name in sorted(self._of_pool, key=_natural):
            changes = self._of_pool[name]
            if levels := _levels(changes):
                track = {"kind": "fifo", "name": _short(name), "spans": [], "levels": levels}
                track |= {"worth": plain(self._one_more[name][1])} if name in self._one_more else {}
                yield track | {"capacity": self._depths.get(name)} | self._place(changes[0].op)

    def _kind(self, agent: Agent) -> str:
        if agent.track:
            return agent.track
        return "queue" if self._of_agent[agent].get(Doing.CHANGE) else "channel"

    def _agent_track(self, agent: Agent) -> Data:
        did = self._of_agent[agent]
        track = {
            "kind": self._kind(agent),
            "agent": agent.name,
            "name": _row_name(agent),
            "written": _written_names(agent.op),
            "busy": sum(one.amount for one in did[Doing.END]),
            "spans": self._spans(agent, did),
            "levels": _levels(did[Doing.CHANGE]),
        }
        if agent.name in self._critical:
            track["critical"] = self._critical[agent.name]
        if self.is_whole and did[Doing.END]:
            last = did[Doing.END][-1]
            state = "done" if agent.done else "stuck" if agent.stuck else "waiting" if agent.waiting else "idle"
            track["last"] = {"time": last.shown[1], "state": state} | self._place(last.op)
        return track | self._place(agent.op)

    def _spans(self, agent: Agent, did: dict[Doing, list[Activity]]) -> list[int]:
        """Flat triples: the time since the last span, the length, and the number of the label."""
        # A channel that has not been given a task yet is idle, not stalled.
        pushes = {one.shown[0] for one in did[Doing.CHANGE] if one.amount > 0}
        stalls = [one for one in _in_order(did[Doing.STALL]) if one[1] not in pushes and one[0] < one[1]]
        flat: list[int] = []
        before = 0
        work = [_stretch(one) for one in did[Doing.WORK]] if agent.track == "op" else _in_order(did[Doing.WORK])
        # A transfer is interrupted by its stalls. A firing takes no time of its op, and is drawn as one cycle.
        stretches = _disjoint(stalls, work) if agent.track == "op" else _disjoint(work, stalls)
        if isinstance(agent, Processor) and self.is_whole:
            stretches = _without_gaps(stretches, did[Doing.END])
        for start, end, activity in stretches:
            label = self._label(activity)
            if flat and start == before and label == flat[-1] and activity.doing is Doing.STALL:
                flat[-2] += end - start
            else:
                flat += [start - before, end - start, label]
            before = end
        return flat

    def _label(self, activity: Activity) -> int:
        party = self._party(activity)
        key = (activity.name, activity.op, party)
        if key not in self._label_numbers:
            self._label_numbers[key] = len(self.labels)
            text = activity.name or ("waits" if party is None else f"waits for {_row_name(party)}")
            label = {"text": plain(text), "stall": activity.doing is Doing.STALL}
            self.labels.append(label | self._place(activity.op))
        return self._label_numbers[key]

    def _party(self, stall: Activity) -> Agent | None:
        """Returns the other row that a stall is for. Buffering, a switch and an implied fork have none."""
        agent, cause = stall.agent, stall.cause
        if agent is None or cause is None:
            return None
        party = awaited(agent, cause)
        for _ in range(_MOST_UNSEEN):
            if party in self._rows or (party := self._behind(party, agent)) is agent:
                break
        return party if party in self._rows and party is not agent else None

    def _behind(self, unseen: Agent, waiter: Agent) -> Agent:
        """Returns whom an agent without a row waited for longest, or else the waiter."""
        if unseen not in self._awaited_by:
            waits = self._awaited_by[unseen] = Counter({one: wait.value for one, wait in unseen.waits.items()})
            for stall in [] if waits else self._of_agent.get(unseen, {}).get(Doing.STALL, []):
                waits.update({} if stall.cause is None else {stall.cause: stall.end - stall.start})
        return next((one for one, _ in self._awaited_by[unseen].most_common() if one is not waiter), waiter)

    def _place(self, op: Op | None) -> Data:
        return {} if op is None else place(op, self._lines)


def timeline_of(outcome: Outcome, lines: Lines) -> Data | None:
    recording = _Recording(outcome, lines)
    tracks = list(recording.tracks({agent for hazard in outcome.hazards[:1] for agent, _, _ in hazard.blocked}))
    if not tracks:
        return None
    # Where the recording was cut short, the agents' endings lie far beyond all else.
    unseen = (Doing.SKIP,) if recording.is_whole else (Doing.SKIP, Doing.END)
    end = max(one.shown[1] for one in outcome.activities if one.doing not in unseen)
    skips = [one for one in outcome.activities if one.doing is Doing.SKIP]
    return {
        "tracks": tracks,
        "labels": recording.labels,
        "end": end,
        "folds": [{"at": one.shown[0], "cycles": one.end - one.start, "rounds": one.amount} for one in skips],
        "truncated": not recording.is_whole,
    }
