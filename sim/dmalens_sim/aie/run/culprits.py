"""Looks among the agents that a hang involves for the one that is out of balance, and leads the hazard with it."""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.descriptors import Form, WrittenDescriptor
from dmalens_sim.aie.model.hazards import Hang
from dmalens_sim.aie.model.tasks import configures_of, descriptors_of, repeat_of
from dmalens_sim.aie.run.copies import odd_cores, odd_transfers
from dmalens_sim.aie.run.cores import Core, UseLock
from dmalens_sim.aie.run.explain import MOST_PLACES, WaitChain, involved, lead
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.loops import misplaced_releases, outermost_loop, unfinished_loop
from dmalens_sim.aie.run.packets import blame_switch
from dmalens_sim.aie.run.shortfall import missing_bytes
from dmalens_sim.engine.agents import Agent
from dmalens_sim.engine.dma import MOVING, DmaChannel
from dmalens_sim.engine.jobs import ENDLESS
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.memory import Memory
from dmalens_sim.engine.streams import Port, Sender, source_of
from dmalens_sim.model.coverage import pattern_of
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted, note, part_of, words

_OWN_CHANNEL: Final = "send them in turns that the receivers can take, or give each a channel of its own"


def name_culprit(hazard: Hang, host: Host) -> None:
    """It may spoil the run, which must have been measured by now."""
    agents = involved(host)
    if hazard.explained_by or any(_is_behind_ring(hazard, agent) for agent in agents):
        return
    if blame_switch(hazard, host) or _lost_count(hazard, host, agents):
        return
    if any(_is_passed_over(hazard, agent) or _holds_too_many(hazard, agent) for agent in agents):
        return
    short = [(one, odd) for one, odd in odd_transfers(host).items() if one.channel in agents and (odd.amount or 0) > 0]
    for passage, odd in short[:1]:
        if passage.channel.port is None:
            lead(hazard, odd.op, odd.text, "make it as long as the others")
            hazard.lengths = [(odd.op, odd.amount or 0)]
            return
    cores = [odd for core, odd in odd_cores(list(host.network.cores.values())).items() if core in agents]
    if not cores and blame_release(hazard, host, agents):
        return
    if not cores and (blame_drain(hazard, host, agents) or _has_ended(hazard, host)):
        return
    if _falls_short(hazard, host):
        if hazard.lengths and not cores:
            blame_loop(hazard, host, agents)
        hazard.notes[1:1] = [note(odd.op, odd.text) for odd in cores[:1]]
        del hazard.notes[MOST_PLACES:]
    elif cores:
        lead(hazard, cores[0].op, cores[0].text, "each core must take and give as many objects as the transfers move")
    hazard.trips = [(odd.op, odd.amount) for odd in cores if odd.amount is not None]


def blame_drain(hazard: Hang, host: Host, agents: list[Agent]) -> bool:
    """Finds an output that has stopped before the end of its buffer, while the array has more to send to it."""
    for channel in [one for one in agents if isinstance(one, DmaChannel) and not one.jobs and not hazard.late_starts]:
        job, port = channel.last_job, channel.port
        memory = None if job is None or job.pushed is None else job.chain[-1].memory
        if job is None or port is None or memory is None or not port.data.value or not memory.is_argument:
            continue
        missing = (memory.size or 0) - _volume_of(host, memory, sends=False)
        odd = next((odd for one, odd in odd_transfers(host).items() if one.channel is channel), None)
        if missing > 0:
            op = job.chain[-1].op if odd is None else odd.op
            who = f"{job.name} takes" if job.total() == channel.moved.value else f"the transfers on {channel.name} take"
            cause = f"{who} {words(channel.moved.value)}, and {memory.name} has room for {words(missing)} more"
            lead(hazard, op, cause if odd is None else odd.text, "take all that the array sends, or send it less")
            hazard.lengths = [(op, missing)]
            return True
    return False


def _volume_of(host: Host, memory: Memory, sends: bool) -> int:
    log = [one for one in host.passages.log if one.memory is memory and (one.channel.port is None) == sends]
    return sum([pattern_of(one.shape, 0).count() * one.shape[0] * one.times for one in log])


def _moves_whole_buffers(host: Host) -> bool:
    uses = {(one.memory, one.channel.port is None) for one in host.passages.log}
    return all(_volume_of(host, memory, sends) % (memory.size or 1) == 0 for memory, sends in uses)


def blame_release(hazard: Hang, host: Host, agents: list[Agent]) -> bool:
    flaws = misplaced_releases([one for one in agents if isinstance(one, Core)], _moves_whole_buffers(host))
    if flaws and not hazard.late_starts:
        lead(hazard, *flaws[0])
    return bool(flaws) and not hazard.late_starts


def blame_loop(hazard: Hang, host: Host, agents: list[Agent]) -> None:
    """A core that stops within an inner loop counts otherwise than the transfers. If those are whole, it leads."""
    loops = [unfinished_loop(one) for one in agents if isinstance(one, Core)]
    for loop in [loop for loop in loops if loop is not None][:1]:
        hazard.notes.insert(1, note(loop.op, loop.text))
        del hazard.notes[MOST_PLACES:]
        if _moves_whole_buffers(host):
            advice = "the transfers move whole buffers, so check how often this loop runs"
            lead(hazard, *(loop.flaw or (loop.op, loop.text, advice)))


def _has_ended(hazard: Hang, host: Host) -> bool:
    """Finds a core whose loop has run out. What the output has got so far suggests how often it should run."""
    agents = WaitChain(host, host).agents
    core, sink = agents[-1], agents[min(1, len(agents) - 1)]
    loop = outermost_loop(core) if isinstance(core, Core) and core.done else None
    if loop is None or not isinstance(sink, DmaChannel) or not sink.jobs:
        return False
    got, needed = sink.moved.value, sink.moved_before_job.value + sink.jobs[0].total()
    cause = f"{core.name} has ended after {counted(loop[1], 'round')}, and {sink.name} has {part_of(got, needed)}"
    lead(hazard, loop[0], cause, "run the loop as often as the transfers need, or for ever")
    hazard.trips = [(loop[0], -(-loop[1] * needed // got))] if got else []
    return True


def _lost_count(hazard: Hang, host: Host, agents: list[Agent]) -> bool:
    for lock in [lock for lock in host.network.locks.values() if lock.count.contended and not lock.lanes]:
        takers = [one for one in host.network.acquirers_of(lock) if isinstance(one, DmaChannel)]
        if len(takers) > 1 and any(one in agents and one.waiting is lock.count for one in takers):
            cause = f"{takers[0].name} and {takers[1].name} both take {lock.name}, and one has taken the other's count"
            lead(hazard, lock.op, cause, "give each channel its own pair of locks")
            return True
    return False


def _is_behind_ring(hazard: Hang, agent: Agent) -> bool:
    if not isinstance(agent, DmaChannel) or len(agent.jobs) < 2 or agent.jobs[0].runs != ENDLESS:
        return False
    cause = f"a second chain is queued on {agent.name}, behind one that never ends"
    lead(hazard, agent.jobs[1].op, cause, "join the two into one ring, or give each a channel of its own")
    return True


def _is_passed_over(hazard: Hang, receiver: Agent) -> bool:
    """Finds a receiver whose sender has several routes, and sends nothing this way or is held up on another."""
    port = receiver.port if isinstance(receiver, DmaChannel) else None
    if port is None or receiver.waiting is not port.data or len(port.data.providers) != 1:
        return False
    last, sender = port.data.providers[0], source_of(port.data.providers[0])
    if not isinstance(last, Sender) or not isinstance(sender, DmaChannel) or not sender.last_with_id:
        return False
    ids = [number for number, route in sender.routes.items() if port in route.ports]
    if not ids:  # It reaches the receiver through a switch that others share.
        return False
    own, job = [sender.last_with_id[number] for number in ids if number in sender.last_with_id], sender.last_job
    if not own and job is not None and not hazard.late_starts:
        cause = f"no transfer on {sender.name} has packet id {ids[0]}, which leads to {receiver.name}"
        number = job.chain[-1].own_header if job.chain[-1].packet is None else job.chain[-1].packet
        cause += "" if number is None else f"; {job.name} has id {number}"
        lead(hazard, job.chain[-1].op, cause, "check the packet ids")
        return True
    full = None if last.waiting is None else last.waiting.meaning
    ahead = [job for number, job in sender.last_with_id.items() if sender.routes.get(number) is last.route]
    if not own or not ahead or not isinstance(full, Port) or port in last.route.ports or not full.room.providers:
        return False
    cause = f"{own[0].name} is queued behind {ahead[0].name}, and {full.room.providers[0].name} takes no more"
    lead(hazard, ahead[0].op, cause, _OWN_CHANNEL)
    return True


def _holds_too_many(hazard: Hang, core: Agent) -> bool:
    """Finds a core that asks a channel for more than is left of the counts that the two pass back and forth."""
    step, wanted = core.current() if isinstance(core, Core) and core.waiting else None, core.waiting
    if not isinstance(core, Core) or not isinstance(step, UseLock) or wanted is None or len(wanted.providers) != 1:
        return False
    lock, back, asked = wanted.meaning, wanted.providers[0].waiting, core.registers[step.value]
    other = None if back is None or back.providers != [core] else back.meaning
    if not isinstance(lock, Lock) or not isinstance(other, Lock) or lock.zero is not None or other is lock:
        return False
    total = (lock.op.integer("init") or 0) + (other.op.integer("init") or 0)
    held = total - lock.value() - other.value()
    if held < 0 or not isinstance(asked, int) or asked + held <= total:
        return False
    pair = f"{lock.name} and {other.name} have {counted(total, 'count')} between them"
    cause = f"{core.name} asks for {asked} of {lock.name} while it holds {held}, and {pair}"
    lead(hazard, step.op, cause, f"take only as many as the core gives back to {other.name}, or start that higher")
    return True


def _falls_short(hazard: Hang, host: Host) -> bool:
    agents = WaitChain(host, host).agents
    source = agents[-1]
    receivers = [one for one in agents[1:-1] if isinstance(one, DmaChannel) and one.port is not None]
    job = source.last_job if isinstance(source, DmaChannel) and source.port is None and not source.jobs else None
    if job is None or job.pushed is None or not isinstance(source, DmaChannel) or not receivers:
        return False
    receiver, sent = receivers[-1], source.moved.value
    if not receiver.jobs or receiver.phase != MOVING:
        return False
    taker, rest = receiver.descriptor(), receiver.remaining.value
    missing = missing_bytes(host, source, rest, taker.length)
    # A transfer that is started too late would bring what is missing. One like the last shows what that one lacks.
    if missing is None or any(_volume(start) != job.total() + missing for start in hazard.late_starts):
        return False
    hazard.late_starts = []
    who = f"{job.name} sends" if job.total() == sent else f"the transfers on {source.name} send"
    hazard.notes = [one for one in hazard.notes if one.span.op is not job.op and one.span.op is not job.chain[-1].op]
    amount = part_of(sent, sent + missing).replace(" of ", " of the ")
    lead(hazard, job.chain[-1].op, f"{who} {amount} that are needed", "send more, or wait for less")
    hazard.lengths, memory = [(job.chain[-1].op, missing)], job.chain[-1].memory
    if memory is not None and memory.size == sent and rest < taker.length:
        # No more could be sent, so the fault is more likely where the objects do not come out even.
        cause = f"{receiver.name} waits for {words(taker.length)} at a time, and all of {memory.name} is {words(sent)}"
        lead(hazard, taker.op, cause, f"it would take {words(sent + missing)} in all; check this length")
    return True


def _volume(start: Op) -> int:
    """Returns the bytes that a start or a memcpy moves, as far as its text says."""
    if start.effect() is Aie.MEMCPY:
        written = WrittenDescriptor(start, Form.MEMCPY, CONSTANTS)
        return (written.length or 0) * written.unit * (written.sizes[0] or 0)
    chain = [WrittenDescriptor(op, Form.TASK, CONSTANTS) for one in configures_of(start) for op in descriptors_of(one)]
    repeat = repeat_of(start)
    return sum([(one.length or 0) * one.unit for one in chain]) * (1 + ((repeat.count or 0) if repeat else 0))
