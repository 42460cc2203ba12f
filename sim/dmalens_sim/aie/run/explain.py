"""Follows a wait to its cause, in the user's names."""

from contextlib import suppress
from typing import Final

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.design import declared
from dmalens_sim.aie.model.hazards import AieKind, Hang
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.aie.model.tasks import configures_of, task_name
from dmalens_sim.aie.run.cores import Acquire, Core
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.pools import PoolLock
from dmalens_sim.engine.agents import Agent, Semaphore, UndecidedError
from dmalens_sim.engine.dma import MOVING, DmaChannel
from dmalens_sim.engine.jobs import ENDLESS
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.streams import Port
from dmalens_sim.engine.switches import SwitchInput
from dmalens_sim.model.hazards import AnyKind, Kind, counted, note, part_of, words

_ORDINALS: Final = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_STARTS: Final = (Aie.START, Aie.MEMCPY, Aie.CONFIGURE_AND_START, Aie.PUSH)
_CAUSES_IN_MESSAGE: Final = 3
MOST_PLACES: Final = 5


class WaitChain:
    """Who waits for whom, from one blocked agent on."""

    def __init__(self, first: Agent, host: Host | None) -> None:
        self.agents = [first]
        self.is_cycle = False
        self._host = host
        self._short_by = 0  # of the object that the previous agent is receiving
        while True:
            waiting = self.agents[-1].waiting
            providers = [] if waiting is None else waiting.providers
            fresh = sorted([agent for agent in providers if agent not in self.agents], key=_is_at_an_end)
            if not fresh:
                self.is_cycle = any(agent.waiting is not None for agent in providers)
                break
            self.agents.append(fresh[0])

    def hazard(self, op: Op, opening: str) -> Hang:
        hazard = Hang(Kind.DEADLOCK, op, opening)
        causes: list[str] = []
        for agent in self.agents:
            for at, text in self._account(agent, hazard):
                causes.append(text)
                hazard.blocked.append((agent.name, at, text))
                if at is not op:
                    hazard.notes.append(note(at, text))
        shown = causes if len(causes) <= _CAUSES_IN_MESSAGE else [*causes[: _CAUSES_IN_MESSAGE - 1], causes[-1]]
        hazard.message = f"{opening}: {'; '.join(shown)}"
        tight = {fifo for fifo, _, _ in hazard.tight_pools}
        hazard.cause = tight.pop() if self.is_cycle and len(tight) == 1 and not hazard.late_starts else None
        hazard.closes_on = self._closes_on(hazard) if self.is_cycle else None
        if hazard.late_starts:
            hazard.advice = f"{'set that lock' if self._later_setting() else 'start that transfer'} before this point"
        elif self.is_cycle and self._waits_for_itself():
            hazard.advice = (
                "only that core releases this lock; check that it takes the right one, and the lock's `init`"
            )
        elif self.is_cycle:
            way_out = (
                "a deeper fifo, or another order of acquires," if hazard.tight_pools else "another order of acquires"
            )
            hazard.advice = f"these wait for each other; {way_out} breaks the cycle"
        elif self._advise_on_partner(hazard):
            hazard.message = f"{opening}: {causes[-1]}"
        if hazard.notes and not self.is_cycle:
            hazard.notes.insert(0, self._at_its_number(hazard.notes.pop()))
            hazard.cause = hazard.notes[0].span.op
        del hazard.notes[MOST_PLACES:]
        return hazard

    def _closes_on(self, hazard: Hang) -> str | None:
        """An agent that only passes data on has no entry, so the cycle closes on the next that has."""
        waiting, named = self.agents[-1].waiting, [name for name, _, _ in hazard.blocked]
        awaited = [at for at, agent in enumerate(self.agents) if waiting is not None and agent in waiting.providers]
        onward = [
            agent
            for agent in self.agents[min(awaited, default=len(self.agents)) :]
            if agent.name in named or agent is self._host
        ]
        return onward[0].name if onward else None

    def _waits_for_itself(self) -> bool:
        last = self.agents[-1]
        return isinstance(last, Core) and last.waiting is not None and last.waiting.providers == [last]

    def loose_end(self, kind: AnyKind, op: Op, message: str) -> Hang:
        """Returns the hazard of a transfer that is stuck after the sequence has ended."""
        hazard, cause = Hang(kind, op, message), self._missing_partner()
        hazard.certain = False
        if cause is not None:
            self._advise_on_partner(hazard)
            hazard.message, hazard.notes = f"{message}, as {cause[1]}", [note(*cause)]
            hazard.cause = cause[0]
        return hazard

    def _advise_on_partner(self, hazard: Hang) -> bool:
        """Returns whether the chain ends at a fifo that lacks a release or a link, and if so gives the advice."""
        waiting = self.agents[-1].waiting
        lock = None if waiting is None or waiting.providers else waiting.meaning
        if not isinstance(lock, PoolLock):
            return False
        if lock.keeper is not None:
            hazard.explained_by = [("unreleased-object", lock.keeper)]
            hazard.advice = "release each object once the core is done with it"
        elif lock.pool.tile.kind is TileKind.MEM:
            fifos = [] if self._host is None else self._host.network.compiled.fifos.values()
            hazard.explained_by = [("unserved-fifo", fifo.op) for fifo in fifos if lock.pool.tile in fifo.tiles]
            hazard.advice = "add an `aie.objectfifo.link`"
        hazard.tight_pools = []  # More objects would only hide the fault.
        return True

    def _missing_partner(self) -> tuple[Op, str] | None:
        waiting = self.agents[-1].waiting
        lock = None if waiting is None or waiting.providers else waiting.meaning
        if isinstance(lock, Lock) and self._host is not None and lock in self._host.network.set_by_host:
            return lock.op, f"the sequence has set {lock.name} already, and the core has come round to it again"
        if isinstance(lock, Port) and waiting is lock.data:
            return self.agents[-1].op, f"no route leads to {self.agents[-1].name}"
        if not isinstance(lock, PoolLock):
            return (lock.op, f"nothing releases {lock.name}") if isinstance(lock, Lock) else None
        tile = lock.pool.tile
        if lock.keeper is not None:
            return lock.keeper, f"a core acquires {lock.name} and never releases it"
        if tile.kind is TileKind.MEM:
            return lock.op, f"no link {'fills' if lock.counts_full else 'reads'} {lock.name} on {tile.name}"
        return lock.op, f"no core uses the other end of {lock.name}"

    def _at_its_number(self, cause: Note) -> Note:
        """A transfer that was too short is mended in its descriptor, not where it is started."""
        last = self.agents[-1]
        job = last.last_job if isinstance(last, DmaChannel) and not last.jobs else None
        is_its_own = job is not None and job.op is cause.span.op and job.pushed is not None and len(job.chain) == 1
        return note(job.chain[0].op, cause.message) if job is not None and is_its_own else cause

    def _account(self, agent: Agent, hazard: Hang) -> list[tuple[Op, str]]:
        if isinstance(agent, DmaChannel):
            found = self._of_channel(agent, hazard)
        elif isinstance(agent, Core):
            found = _of_core(agent, hazard)
        else:
            return []
        missing = self._missing_partner() if agent is self.agents[-1] else None
        setting = self._later_setting() if agent is self.agents[-1] else None
        if setting is not None:
            hazard.late_starts.append(setting)
            missing = (setting, "the sequence only sets it later")
        return found if missing is None else [*found, missing]

    def _of_channel(self, channel: DmaChannel, hazard: Hang) -> list[tuple[Op, str]]:
        short_by, self._short_by = self._short_by, 0
        if not channel.jobs:
            return self._of_idle(channel, short_by, hazard)
        job, descriptor, waiting = channel.jobs[0], channel.descriptor(), channel.waiting
        lock = None if waiting is None else waiting.meaning
        if isinstance(lock, PoolLock):
            return [] if lock.counts_full else [_full(lock, hazard)]
        if isinstance(lock, Lock) and waiting is not None and descriptor.acquire is not None:
            return [(descriptor.acquire.op, _waits_for_lock(channel.name, lock, waiting))]
        done = channel.moved.value - channel.moved_before_job.value
        if channel.port is not None and channel.phase == MOVING and channel.remaining.value < descriptor.length:
            self._short_by = channel.remaining.value if job.runs == ENDLESS else 0
        if job.pushed is None or job.runs == ENDLESS:
            received = part_of(descriptor.length - self._short_by, descriptor.length)
            return [(descriptor.op, f"{channel.name} has {received} of its next object")] if self._short_by else []
        if channel.port is None:
            return [(job.op, f"{job.name} has sent {part_of(done, job.total())}")]
        source = "" if channel.name in job.name else f" from {channel.name}"
        got = words(done).partition(" ")[0] if done % 4 == job.total() % 4 == 0 else words(done)
        return [(job.op, f"{job.name} needs {words(job.total())}{source} and got {got}")]

    def _of_idle(self, channel: DmaChannel, short_by: int, hazard: Hang) -> list[tuple[Op, str]]:
        later, job = self._later_start(channel), channel.last_job
        if later is not None:
            hazard.late_starts.append(later)
            return [(later, f"the {'next ' if job else ''}transfer on {channel.name} is only started later")]
        if job is None:
            return [(channel.op, f"nothing is started on {channel.name}")]
        verb, total = "sent" if channel.port is None else "took", channel.moved.value
        who = job.name if job.total() == total else f"the transfers on {channel.name}"
        amount = part_of(total, total + short_by) if short_by else f"{words(total)} in all"
        if job.pushed is None and job.op.get("iter_count") is not None:
            amount += f", as `iter_count` ends it after {counted(job.runs, 'round')}"
            hazard.advice = "`iter_count` counts rounds through all the objects of the fifo; raise it, or the depth"
        return [(job.op, f"{who} {verb} {amount}")]

    def _later_setting(self) -> Op | None:
        host, waiting = self._host, self.agents[-1].waiting
        lock = None if waiting is None else waiting.meaning
        steps = host.program.steps[host.next + 1 :] if host is not None and isinstance(lock, Lock) else []
        settings = [step.op for step in steps if step.op.spec.name == "aiex.set_lock"]
        return next((op for op in settings if isinstance(lock, Lock) and declared(op, "lock") is lock.op), None)

    def _later_start(self, channel: DmaChannel) -> Op | None:
        host = self._host
        if host is None:
            return None
        for op in [step.op for step in host.program.steps[host.next + 1 :] if step.op.effect() in _STARTS]:
            for named in configures_of(op) or [op]:
                with suppress(UndecidedError):
                    if host.channel_of(named)[0] is channel:
                        return op
        return None


def involved(blocked: Agent) -> list[Agent]:
    """Returns the agent, and all that could wake it or wake one of those."""
    found = {blocked: None}
    pending = [blocked]
    while pending:
        waiting = pending.pop(0).waiting
        fresh = [] if waiting is None else [agent for agent in waiting.providers if agent not in found]
        found.update(dict.fromkeys(fresh))
        pending += fresh
    return list(found)


def _is_at_an_end(agent: Agent) -> bool:
    return agent.waiting is None


def _full(lock: PoolLock, hazard: Hang) -> tuple[Op, str]:
    pool = lock.pool
    hazard.tight_pools.append((pool.fifo.op, pool.end, len(pool.objects)))
    held = "its one object" if len(pool.objects) == 1 else f"its {len(pool.objects)} objects"
    return lock.op, f"{lock.name} is full on {pool.tile.name}, with {held}"


def _waits_for_lock(who: str, lock: Lock, waiting: Semaphore) -> str:
    return f"{who} waits for {lock.name}" + (f", which is {waiting.value}" if lock.zero is None else "")


def _of_core(core: Core, hazard: Hang) -> list[tuple[Op, str]]:
    waiting = core.waiting
    if waiting is None:
        return [(core.op, f"{core.name} has finished")]
    step, lock = core.current(), waiting.meaning
    if not isinstance(lock, Lock):
        return [(step.op, f"{core.name} waits on its cascade")]
    if not isinstance(step, Acquire) or not isinstance(lock, PoolLock):
        return [(step.op, _waits_for_lock(core.name, lock, waiting))]
    holder = core.holders[step.holder]
    number = holder.acquired.value + waiting.value
    which = f"a {_ORDINALS[number]} object" if number < len(_ORDINALS) else f"object {number + 1}"
    which = which.replace("a eighth", "an eighth")
    found = [(step.op, f"{core.name} waits for {'' if lock.counts_full else 'room for '}{which} of {lock.name}")]
    is_too_small = not lock.counts_full or step.count > len(holder.pool.objects)
    return [*found, _full(lock, hazard)] if is_too_small else found


def _has_token_out(channel: DmaChannel) -> bool:
    packets = [one.packet for one in channel.tokens.providers if isinstance(one, SwitchInput) and one.way is not None]
    return any(packet is not None and packet.token is channel.tokens for packet in packets)


def explain_hang(host: Host) -> Hang:
    op, waiting = host.current().op, host.waiting
    channel = None if waiting is None else waiting.meaning
    chain = WaitChain(host, host)
    if isinstance(channel, DmaChannel) and waiting is channel.slots:
        full = f"the queue of {channel.name} is full and cannot drain"
        if not host.is_dropping:
            poll = "this poll" if op.effect() is Aie.POLL else "the compiler's poll before this push"
            return chain.hazard(op, f"{poll} never ends, as {full}")
        hazard = chain.hazard(op, f"this push is lost, as {full}")
        hazard.kind = AieKind.DROPPED_PUSH
        return hazard
    subject = f"the await on {task_name(op)}" if op.effect() is Aie.AWAIT else "this wait"
    if isinstance(channel, DmaChannel) and not any(job.token for job in channel.jobs) and not _has_token_out(channel):
        hazard = Hang(Kind.DEADLOCK, op, f"{subject} never returns: no token is coming on {channel.name}")
        hazard.blocked.append((host.name, op, f"a token on {channel.name}"))
        return hazard
    hazard = chain.hazard(op, f"{subject} never returns")
    hazard.blocked.insert(0, (host.name, op, f"{subject} waits for a token"))
    return hazard


def lead(hazard: Hang, op: Op, cause: str, advice: str) -> None:
    hazard.message, hazard.advice, hazard.cause = f"{hazard.opening}: {cause}", advice, op
    others = [one for one in hazard.notes if one.span.op is not op]
    hazard.notes = ([note(op, cause), *others] if op is not hazard.op else others)[:MOST_PLACES]
