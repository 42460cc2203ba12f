"""Judges one run that has come to its end."""

from typing import Final

from dmalens_sim.aie.model.hazards import AieKind, Hang
from dmalens_sim.aie.model.routes import carries_data, port_name
from dmalens_sim.aie.run import final_checks
from dmalens_sim.aie.run.explain import WaitChain, explain_hang, involved
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.host_buffers import add_coverage
from dmalens_sim.aie.run.leftovers import Rest, surplus
from dmalens_sim.aie.run.network import Network
from dmalens_sim.aie.run.next_dispatch import doubt_behind
from dmalens_sim.aie.run.packets import flows_to_part, unexpected_packets
from dmalens_sim.aie.run.pools import PoolLock
from dmalens_sim.aie.run.siblings import set_elsewhere, started_elsewhere
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.contents import contents
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.locks import Lock
from dmalens_sim.engine.run import Ending
from dmalens_sim.model.hazards import Hazard, Kind
from dmalens_sim.model.outcome import COMPLETED, DEADLOCK, FAULT, Outcome

QUEUE_OVERFLOW: Final = "queue-overflow"
_HEADER_STAYS: Final = "the core's other writes leave the header in the first word of this buffer as it is"
_LOADED: Final = "a channel that was idle has read the descriptor that this overwrites, as it does when it starts"


def judge(outcome: Outcome, ending: Ending, host: Host | None, network: Network, before: Rest | None) -> None:
    """`before` is the array as the sequence found it, where that is known and a next dispatch would find it again."""
    try:
        _judge(outcome, ending, host, network, before)
    except UndecidedError as obstacle:
        outcome.give_up(obstacle)
        if host is not None and host.stuck is None and network.doubt is None and set_elsewhere(outcome.entry) is None:
            races = final_checks.races_in(network, network.parameter_races)
            outcome.hazards = races or final_checks.blank_loads(network)
            outcome.is_explained = bool(outcome.hazards)


def _judge(outcome: Outcome, ending: Ending, host: Host | None, network: Network, before: Rest | None) -> None:
    agents = [agent for agent in network.run.schedule.agents if not agent.done]
    stuck = next((agent.stuck for agent in agents if agent.stuck is not None), None)
    if not network.run.moves_data:
        network.doubt_racy_steering()
    is_ordered = not network.has_hidden_order and not network.has_doubted_lock()
    hazards = [one for one in (host.hazards if host else []) if one.certain or (network.is_closed() and is_ordered)]
    hazards += final_checks.lock_ranges(network)
    faults = [hazard for hazard in hazards if hazard.certain]
    doubt = network.doubt or network.racy_steering
    if host is not None:
        outcome.settled = {(AieKind.REWRITTEN.value, op) for op in host.safe_writes()}
    if faults and stuck is None:
        outcome.status = FAULT
        doubt = doubt or next((one for one in map(network.doubt_about, network.locks.values()) if one), None)
    elif host is not None and host.done:
        faults = []
        if ending is Ending.AT_REST and stuck is None and doubt is None:
            hazards += _after_the_end(outcome, host, before)
        outcome.settled |= {(QUEUE_OVERFLOW, op) for op in host.safe_pushes()}
    elif stuck is not None:
        raise stuck
    elif ending is Ending.OUT_OF_STEPS:
        reason = f"no steady state was found in {network.run.model.max_steps} steps (`max-steps`)"
        raise UndecidedError(outcome.entry, reason)
    elif host is not None:
        faults, doubt = [_hang(host, ending)], doubt or doubt_behind(host, network)
        outcome.status = DEADLOCK if faults[0].kind is Kind.DEADLOCK else FAULT
        outcome.settled |= {(QUEUE_OVERFLOW, op) for op in host.safe_pushes()}
    else:
        faults = _cycle(network)
        outcome.status = DEADLOCK if faults else COMPLETED
    if doubt is None and faults and network.unsure_headers:
        raise UndecidedError(network.unsure_headers[0], "this sends its first word as its header, and that may change")
    if doubt is not None and faults:
        raise doubt
    if doubt is None and is_ordered:
        hazards += final_checks.races(network, host.buffers if host else [])
    elif network.doubt is None:
        hazards += final_checks.races_in(network, network.parameter_races)
    if network.doubt is None:
        outcome.hazards = faults[:1] + [hazard for hazard in hazards if not hazard.certain]
        outcome.hazards += final_checks.shared_locks(network) + unexpected_packets(network)
        outcome.hazards += flows_to_part(network) if network.compiled.legacy and not faults else []
    if host is not None and host.done and not faults and host.passages.log:
        covered = add_coverage(outcome, host)
        outcome.hazards += [one for one in covered if not _is_raced(one, outcome.hazards)]


def _is_raced(overlap: Hazard, hazards: list[Hazard]) -> bool:
    ops = {overlap.op, *[note.span.op for note in overlap.notes]}
    return overlap.kind is AieKind.OVERLAP and any(one.kind is Kind.RACE and one.op in ops for one in hazards)


def _after_the_end(outcome: Outcome, host: Host, before: Rest | None) -> list[Hazard]:
    network = host.network
    if network.pools.is_open():
        return final_checks.unserved_ends(host)
    if started_elsewhere(outcome.entry, host):
        return []
    missing = final_checks.missing_programs(network)
    if missing:
        return missing
    left = [] if before is None else surplus(host, before)
    found: list[Hazard] = [*left] if network.has_hidden_order else final_checks.loose_ends(host, left)
    return found + ([] if before is None else final_checks.blank_sends(network))


def _hang(host: Host, ending: Ending) -> Hang:
    entry = host.op
    if ending is Ending.SPINNING and not host.waiting:
        raise UndecidedError(entry, "this sequence never ends")
    hazard = explain_hang(host)
    last = WaitChain(host, host).agents[-1]
    if hazard.late_starts:
        return hazard
    start = started_elsewhere(entry, host).get(last) if isinstance(last, DmaChannel) else None
    if start is not None:
        raise UndecidedError(start, f"this waits for {last.name}, which only another sequence starts")
    setting = set_elsewhere(entry)
    if setting is not None:
        raise UndecidedError(setting, "a sequence that hangs on its own may rely on this write by another")
    return hazard


def _cycle(network: Network) -> list[Hazard]:
    """With no sequence, a core that waits is only wrong if what it waits for waits for it."""
    for core in network.cores.values():
        chain = WaitChain(core, None)
        # Elsewhere, agents may go round for ever.
        if chain.is_cycle and not any(agent.queued for agent in involved(core)):
            for lock in [agent.waiting.meaning for agent in chain.agents if agent.waiting is not None]:
                if isinstance(lock, Lock) and not isinstance(lock, PoolLock) and lock.op.get("init") is None:
                    raise UndecidedError(lock.op, f"the cores wait for each other unless host code sets {lock.name}")
            doubt = doubt_behind(core, network)
            if doubt is not None:
                raise doubt
            return [chain.hazard(core.current().op, "this never returns")]
    return []


def conclude(outcome: Outcome, host: Host | None, network: Network) -> None:
    run = network.run
    if outcome.status == COMPLETED:
        outcome.assumptions = [*network.pools.assumptions]
        ways = [found for by_id in network.compiled.routes.outgoing.values() for found in by_id.values()]
        unrouted = {delivery.op for deliveries in ways for delivery in deliveries}
        flows = [op for op in network.design.named("aie.packet_flow") if carries_data(op) and op in unrouted]
        outcome.assumptions += [(op, _HEADER_STAYS) for op in network.unsure_headers[:1]]
        if len(flows) > 1:
            outcome.assumptions.append((flows[0], "the router parts the packet flows that could block each other"))
        for op, end in network.flows.open_ends if host is not None else []:
            outcome.assumptions.append((op, f"whatever serves {port_name(end)} keeps up"))
        for lock in [one for one in network.locks.values() if one.count.unmodelled_peer and host is not None][:1]:
            outcome.assumptions.append((lock.op, f"something that the file does not have serves {lock.name}"))
        for lock, _ in network.shared_locks:
            outcome.assumptions.append((lock.op, f"the channels that take {lock.name} keep in step"))
        if host is not None and host.relies_on_loading is not None:
            outcome.assumptions.append((host.relies_on_loading, _LOADED))
    for channel in network.wiring.channels:
        channel.flush()
    if host is not None and run.moves_data:
        outcome.outputs = [contents(view) for view in host.buffers if view is not None]
