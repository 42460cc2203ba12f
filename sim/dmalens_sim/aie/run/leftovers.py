"""Balances the array after a dispatch against the array before it. Data that stays behind goes to the next."""

from typing import Final

from dmalens_sim.aie.model.fifos import PRODUCER
from dmalens_sim.aie.model.hazards import AieKind, Hang
from dmalens_sim.aie.run.copies import odd_cores, odd_transfers
from dmalens_sim.aie.run.culprits import blame_drain, blame_loop, blame_release
from dmalens_sim.aie.run.explain import MOST_PLACES, lead
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.loops import unfinished_loop
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.run.pools import Pool, PoolLock
from dmalens_sim.engine.dma import ACQUIRING, DmaChannel
from dmalens_sim.engine.jobs import ENDLESS, Job
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.streams import source_of
from dmalens_sim.model.hazards import counted, in_prose, note, words

_IN_MESSAGE: Final = 2


class Rest:
    """The array while it waits for the sequence."""

    def __init__(self, network: Network) -> None:
        self.state = network.run.snapshot()
        self.filled = {pool: max(pool.filled) for pool in network.pools.all}
        self.backlogs = {channel: _backlog(channel) for channel in network.wiring.channels if _ring_locks(channel)}
        self.backed_up = {one for one in network.wiring.channels if one.port is not None and one.port.data.value}
        self.within_loops = {core for core in network.cores.values() if unfinished_loop(core) is not None}
        self.counts = {lock: lock.value() for lock in network.locks.values() if lock.zero is None}


def _ring_locks(channel: DmaChannel) -> list[Lock]:
    """Returns the locks that a ring of the tile's own DMA program takes."""
    chain = channel.jobs[0].chain if channel.jobs and channel.jobs[0].runs == ENDLESS else []
    locks = [one.acquire.lock for one in chain if one.acquire is not None]
    return [lock for lock in dict.fromkeys(locks) if not isinstance(lock, PoolLock) and lock.zero is None]


def _backlog(channel: DmaChannel) -> int:
    """Returns the counts that stand for data: those that a sender has yet to use up, or that a receiver has given."""
    chain, acquire = channel.jobs[0].chain, channel.descriptor().acquire
    if channel.port is not None:
        return sum([lock.value(channel) for lock in {one.release.lock for one in chain if one.release is not None}])
    held = 0 if acquire is None or channel.phase == ACQUIRING else acquire.value
    return held + sum([lock.value(channel) for lock in _ring_locks(channel)])


def surplus(host: Host, before: Rest) -> list[Hang]:
    network = host.network
    inputs = [one for one in network.wiring.channels if one.port is None and one.last_job and one.last_job.pushed]
    if not inputs:
        return []
    pools = [pool for pool, filled in before.filled.items() if max(pool.filled) > filled and _is_modelled(pool)]
    rings = [channel for channel, backlog in before.backlogs.items() if _backlog(channel) > backlog]
    rings = [one for one in rings if _has_partner(network, one)]
    # A core that has ended may keep what it holds, and gets no next dispatch.
    if any(core.done and core.program.steps for core in network.cores.values()):
        pools, rings = [], []
    drains = [one for one in network.wiring.channels if _is_undrained(one, before)]
    if not pools and not rings and not drains:
        return _mid_round(host, before)
    parts = [f"{counted(max(pool.filled) - before.filled[pool], 'object')} of {pool.fifo.name}" for pool in pools]
    parts += [f"data of {_buffer_of(channel)}" for channel in rings]
    parts += [f"{words(one.port.data.value)} for {one.name}" for one in drains if one.port and not parts]
    parts = list(dict.fromkeys(parts))
    left = in_prose(parts if len(parts) <= _IN_MESSAGE + 1 else [*parts[:_IN_MESSAGE], "more"])
    jobs = [_transfer_for(network, pool) for pool in pools] + [_far_end(channel) for channel in rings]
    jobs += [channel.last_job for channel in drains]
    job = min([one for one in jobs if one is not None], key=_is_output, default=None)
    op = job.op if job is not None else pools[0].fifo.op if pools else rings[0].op
    hazard = Hang(AieKind.VOLUME, op, f"the sequence leaves {left} in the array")
    hazard.certain, hazard.advice = False, "the next dispatch gets that before its own data; send less, or take more"
    hazard.notes = [note(pool.fifo.op, _balance(network, pool)) for pool in pools]
    hazard.notes += [note(one.descriptor().op, f"{one.name} has not passed it on") for one in rings]
    del hazard.notes[MOST_PLACES:]
    keepers = [pool.free[0].keeper for pool in pools]
    hazard.repeats = [("unreleased-object", op) for op in keepers if op is not None]
    _name_culprit(hazard, host)
    holders = [one for core in network.cores.values() for one in core.holders if one.takes.counts_full]
    kept = [one for one in holders if one.pool in pools and one.held == max(one.pool.filled)]
    if len(kept) == len(pools) and not rings and not drains:
        keeper = kept[0].gives.keeper
        mid_round = [] if keeper is not None else _mid_round(host, before)
        if mid_round:
            return mid_round
        hazard.may_be_meant = keeper is None
        hazard.advice = "the core goes on with it in the next dispatch, as a sliding window does"
        if keeper is not None:
            advice = "the core never takes what a later dispatch sends; release it at the end of each"
            lead(hazard, keeper, "the core acquires it once, and never releases it", advice)
    return [hazard]


def _mid_round(host: Host, before: Rest) -> list[Hang]:
    """Finds a core that is left within an inner loop, and so will finish its round with the next dispatch's data."""
    for core in host.network.cores.values():
        loop = unfinished_loop(core)
        if loop is not None and core not in before.within_loops and loop.has_frame:
            hazard = Hang(AieKind.LEFT_BEHIND, loop.op, f"when the sequence ends, {loop.text}")
            hazard.certain = False
            hazard.advice = "the next dispatch finishes that round; send as many objects as the loop takes"
            _name_culprit(hazard, host)
            return [hazard]
    return []


def _is_undrained(channel: DmaChannel, before: Rest) -> bool:
    """A source that was running before the dispatch, or that the sequence sets going for ever, always has more."""
    is_idle = not channel.jobs and channel.last_job is not None and channel.last_job.pushed is not None
    if not is_idle or channel.port is None or not channel.port.data.value or channel in before.backed_up:
        return False
    senders = [one for one in map(source_of, channel.port.data.providers) if isinstance(one, DmaChannel)]
    return not any(one.jobs and one.jobs[0].runs == ENDLESS and one.jobs[0].pushed for one in senders)


def _is_modelled(pool: Pool) -> bool:
    return not pool.free[0].count.unmodelled_peer


def _has_partner(network: Network, channel: DmaChannel) -> bool:
    """Returns whether each lock of the ring goes back and forth within the array."""
    locks = [use.lock for one in channel.jobs[0].chain for use in (one.acquire, one.release) if use is not None]
    has_both = all(lock.count.providers and network.acquirers_of(lock) for lock in locks)
    return has_both and not any(lock in network.set_by_host for lock in locks)


def _is_output(job: Job) -> bool:
    return job.token


def _buffer_of(channel: DmaChannel) -> str:
    memory = channel.descriptor().memory
    return f"a buffer of {channel.name}" if memory is None else memory.name


def _far_end(channel: DmaChannel) -> Job | None:
    """Returns the last transfer that the sequence started at the other end of the channel's stream."""
    ports = [port for route in channel.routes.values() for port in route.ports]
    peers = channel.port.data.providers if channel.port else [one for port in ports for one in port.room.providers]
    jobs = [peer.last_job for peer in map(source_of, peers) if isinstance(peer, DmaChannel)]
    return next((job for job in jobs if job is not None and job.pushed is not None), None)


def _transfer_for(network: Network, pool: Pool) -> Job | None:
    """Returns the last transfer on a shim that links alone join to the pool."""
    fifos = [pool.fifo]
    for fifo in fifos:
        for channel in network.pools.shim_ends.get(fifo.op, []):
            if channel.last_job is not None:
                return channel.last_job
        fifos += [one for link in fifo.links.values() for one in link.inputs + link.outputs if one not in fifos]
    return None


def _balance(network: Network, pool: Pool) -> str:
    where, left = f"{pool.fifo.name} on {pool.tile.name}", max(pool.filled)
    for holder in [holder for core in network.cores.values() for holder in core.holders if holder.pool is pool]:
        taken, given = holder.acquired.value, holder.acquired.value - holder.held
        if holder.takes.counts_full:
            return f"{where} got {counted(given + left, 'object')}; the core acquired {taken:,} and released {given:,}"
        if pool.end == PRODUCER and not pool.fifo.is_in_shared_memory():
            return f"the core released {counted(given, 'object')} of {where}, and {given - left:,} left it"
    return f"{where} still holds {counted(left, 'object')}"


def _name_culprit(hazard: Hang, host: Host) -> None:
    network = host.network
    for passage, odd in odd_transfers(host).items():
        if ((odd.amount or 0) < 0) == (passage.channel.port is None):
            lead(hazard, odd.op, odd.text, hazard.advice)
            hazard.lengths = [(odd.op, odd.amount or 0)]
            return
    for odd in list(odd_cores(list(network.cores.values())).values())[:1]:
        lead(hazard, odd.op, odd.text, hazard.advice)
        hazard.trips = [] if odd.amount is None else [(odd.op, odd.amount)]
        return
    if blame_release(hazard, host, [*network.cores.values()]) or blame_drain(hazard, host, [*network.wiring.channels]):
        return
    for fifo in [fifo for fifo in network.compiled.fifos.values() if fifo.repeats > 1][:1]:
        lead(hazard, fifo.op, f"{fifo.name} sends each object {fifo.repeats} times", hazard.advice)
        return
    if hazard.kind is AieKind.VOLUME:
        blame_loop(hazard, host, [*network.cores.values()])
