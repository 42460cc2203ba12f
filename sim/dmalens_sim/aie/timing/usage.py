"""What each channel, core and pool did in one run."""

from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.timing.kinds import Kinds
from dmalens_sim.engine.agents import Agent
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.streams import awaited
from dmalens_sim.model.outcome import COMPLETED, Outcome, Usage


def kinds_of(network: Network) -> dict[Agent, object]:
    """Returns a key for each channel and core, which is equal for copies."""
    kinds = Kinds(network.compiled)
    found: dict[Agent, object] = {core: kinds.cores[tile] for tile, core in network.cores.items()}
    for channel in network.wiring.channels:
        end = network.pools.ends.get(channel)
        found[channel] = _of_numbered(network, channel) if end is None else kinds.ends[end[0].op, end[1]]
    return found


def _of_numbered(network: Network, channel: DmaChannel) -> object:
    lengths = [] if channel.last_job is None else [one.length for one in channel.last_job.chain]
    return (network.wiring.tiles[channel].kind, channel.port is None, channel.moved.value, tuple(lengths))


def measure(outcome: Outcome, host: Host | None, network: Network) -> None:
    run, kinds = network.run, Kinds(network.compiled)
    if outcome.status == COMPLETED:
        outcome.cycles = (run.elapsed.read() if host is None else host.time + run.elapsed.value) // run.schedule.parts
    outcome.usage = [_usage(channel) for channel in network.wiring.channels if channel.last_job is not None]
    outcome.usage += [_usage(core) for core in network.cores.values()]
    outcome.pools = [(one.name, len(one.objects), one.level.peak()) for one in network.pools.all if one.level]
    outcome.kinds = {pool.name: kinds.ends[pool.fifo.op, pool.end] for pool in network.pools.all}
    outcome.kinds.update({agent.name: kind for agent, kind in kinds_of(network).items()})


def _usage(agent: Agent) -> Usage:
    parts = agent.schedule.parts
    usage = Usage(agent.name, agent.busy.value // parts)
    if isinstance(agent, DmaChannel) and agent.queue is not None:
        # What comes from outside the file, such as a trace, has no known amount.
        is_known = agent.port is None or not agent.port.data.unmodelled_peer
        usage.moved, usage.peak_queue = agent.moved.value if is_known else None, agent.queue.peak()
    if agent.schedule.is_timed:
        waits: dict[str, int] = {}
        for giver, wait in agent.waits.items():
            name = awaited(agent, giver).name
            waits[name] = waits.get(name, 0) + wait.value
        usage.stalled = sum(waits.values()) // parts
        usage.cause = max(waits, key=lambda name: waits[name]) if usage.stalled else None
    return usage
