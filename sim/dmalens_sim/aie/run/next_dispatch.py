"""Dispatches a sequence that has completed once more, on the array as it was left."""

from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.run import final_checks
from dmalens_sim.aie.run.cores import Core
from dmalens_sim.aie.run.explain import explain_hang, involved
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.leftovers import Rest
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.run.pools import PoolLock
from dmalens_sim.engine.agents import Agent, UndecidedError
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.run import Ending
from dmalens_sim.model.hazards import Hazard, in_prose, note, remark
from dmalens_sim.model.outcome import Outcome


def try_again(outcome: Outcome, host: Host, first: Rest | None) -> None:
    """Adds what goes otherwise in a second dispatch. `first` is the array before the first, if it came to rest."""
    network, run = host.network, host.owner
    if first is not None and run.is_back_at(first.state):
        return
    second, steps, known = Rest(network), run.schedule.steps, len(host.hazards)
    for view in network.views.values():
        if view is not None:
            view.memory.histories = []
    host.dispatch_again()
    ending = run.go_on(run.allowance)
    outcome.steps += run.schedule.steps - steps
    stuck = next((agent.stuck for agent in run.schedule.agents if agent.stuck is not None), None)
    doubt = network.doubt or (None if host.done else stuck or doubt_behind(host, network))
    if doubt is not None or (ending is Ending.OUT_OF_STEPS and not host.done):
        reason = "it takes over `max-steps`" if doubt is None else doubt.reason
        outcome.unchecked.append((host.op if doubt is None else doubt.op, f"a second dispatch, as {reason}"))
    elif not host.done and host.waiting is not None:
        outcome.hazards.append(_hang(host))
    elif ending is Ending.AT_REST and network.is_closed() and not network.has_doubted_lock():
        found = _out_of_phase(network) or _drift(network, first, second)
        others = final_checks.races(network, []) + host.hazards[known:]
        for hazard in [] if found and not found[0].may_be_meant else others:
            hazard.message, hazard.certain = f"in a second dispatch, {hazard.message}", False
            found.append(hazard)
        outcome.hazards += found


def doubt_behind(blocked: Agent, network: Network) -> UndecidedError | None:
    """More or fewer passes of a lock can only end a wait if someone whom it involves waits at that lock."""
    locks = [agent.waiting.meaning for agent in involved(blocked) if agent.waiting is not None]
    doubts = [network.doubt_about(lock) for lock in locks if isinstance(lock, Lock)]
    return next((doubt for doubt in doubts if doubt is not None), None)


def _has_ended(agent: Agent) -> bool:
    if isinstance(agent, DmaChannel):
        # A sender with a stock of counts that nothing renews has constant data for one dispatch.
        wanted = agent.waiting
        if agent.port is None and wanted is not None and not wanted.providers and agent.moved.value:
            return not isinstance(wanted.meaning, PoolLock)
        return not agent.jobs and agent.last_job is not None and agent.last_job.pushed is None
    return isinstance(agent, Core) and agent.done


def _hang(host: Host) -> Hazard:
    ended = next((agent for agent in involved(host) if _has_ended(agent)), None)
    if ended is not None:
        message = f"this design runs only once: {ended.name} comes to an end, so a second dispatch hangs"
        advice = "load the device anew for each dispatch, or let it loop for ever"
        return remark(AieKind.RUNS_ONCE, ended.op, message, advice)
    hazard = explain_hang(host)
    hazard.kind, hazard.certain = AieKind.LEFT_BEHIND, False
    hazard.message = f"the first dispatch completes, but in the second {hazard.message}"
    hazard.advice = "a dispatch must leave each lock, ring and core where it found it"
    return hazard


def _drift(network: Network, first: Rest | None, second: Rest) -> list[Hazard]:
    for lock, start in [] if first is None else first.counts.items():
        change = second.counts[lock] - start
        if change and lock.value() - second.counts[lock] == change and not lock.count.unmodelled_peer:
            values = f"between them it is {start}, then {start + change}, then {start + 2 * change}"
            message = f"each dispatch leaves {lock.name} {'higher' if change > 0 else 'lower'}: {values}"
            advice = "release it just as often as it is acquired"
            hazard = Hazard(AieKind.LEFT_BEHIND, lock.op, message, False, advice=advice)
            hazard.may_be_meant = not network.acquirers_of(lock)
            return [hazard]
    return []


def _out_of_phase(network: Network) -> list[Hazard]:
    """Finds a ring that has moved only buffers which no core has used, while a core has used its others."""
    for channel in [one for one in network.wiring.channels if one.jobs and one.jobs[0].pushed is None]:
        ring = list(dict.fromkeys([one.memory for one in channel.jobs[0].chain if one.memory is not None]))
        moved = [memory for memory in ring if any(trail.agent is channel for trail in memory.histories)]
        used = [memory for memory in ring if any(isinstance(trail.agent, Core) for trail in memory.histories)]
        if moved and used and set(moved).isdisjoint(used) and channel.jobs[0].period > 1:
            user = next(trail for trail in used[0].histories if isinstance(trail.agent, Core))
            verb, names = "fills" if channel.port else "sends", in_prose([memory.name for memory in moved])
            message = f"in a second dispatch {channel.name} {verb} {names}, but {user.agent.name} uses {used[0].name}"
            advice = "a ring goes on where it stopped, so the core must change buffers in step with it"
            notes = [note(channel.op, "the ring")]
            return [Hazard(AieKind.LEFT_BEHIND, user.last.op, message, False, notes, advice)]
    return []
