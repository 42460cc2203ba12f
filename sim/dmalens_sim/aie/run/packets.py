"""What goes wrong with packets: one that is held up in a switch, and one that its receiver does not expect."""

from typing import Final

from dmalens_sim.aie.model.hazards import AieKind, Hang
from dmalens_sim.aie.model.routes import Hop
from dmalens_sim.aie.run.explain import MOST_PLACES, involved, lead
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.network import Network
from dmalens_sim.engine.agents import Agent
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.streams import Packet
from dmalens_sim.engine.switches import SwitchInput
from dmalens_sim.model.hazards import Hazard, note, remark

_OWN_LINK: Final = "route the two over different links, or let the first one's receiver take it whole"


def named(packet: Packet | None) -> str:
    assert packet is not None
    if packet.token is not None:
        return packet.name
    return f"packet {packet.number} from {packet.name}"


def blame_switch(hazard: Hang, host: Host) -> bool:
    """Leads with a packet that waits for an arbiter, or behind another on a link."""
    agents = involved(host)
    inputs = [one for one in agents if isinstance(one, SwitchInput) and one.way is not None]
    waiters = [one for one in inputs if not one.holds and one.waiting is not None and one.waiting.providers]
    # A holder that waits for another arbiter in turn is only a link of the chain.
    for waiter in sorted(waiters, key=lambda one: one not in _beyond(one))[:1]:
        _blame_arbiter(hazard, waiter)
        return True
    for one in inputs:
        behind = [arrival.packet for arrival in one.inlet.arrivals or [] if arrival.packet is not one.packet]
        behind += [near.packet for near in _before(one) if near.packet is not None]
        behind = [packet for packet in behind + _unsent(one) if packet.number in one.ways]
        other = next((packet for packet in behind if one.packet and packet.number != one.packet.number), None)
        if other is not None and one.way is not None and one.ways[other.number].ports != one.way.ports:
            cause = f"{named(other)} is behind {named(one.packet)} on the link into {one.name}, and that cannot go on"
            lead(hazard, other.op, cause, _OWN_LINK)
            return True
    return False


def _unsent(switch: SwitchInput) -> list[Packet]:
    """Returns the packets that the sender of its first has yet to get into a switch."""
    sender = None if switch.packet is None else switch.packet.sender
    if not isinstance(sender, DmaChannel) or switch.packet is None or switch.packet.token is not None:
        return []
    queued = [Packet(one.op, sender, job.name, one.packet) for job in sender.jobs for one in job.chain]
    return ([] if sender.relay is None else sender.relay.held()) + queued


def _beyond(waiter: SwitchInput) -> list[Agent]:
    return [] if waiter.waiting is None else involved(waiter.waiting.providers[0])


def _before(switch: SwitchInput) -> list[SwitchInput]:
    """Returns the inputs whose first packet will go through this one."""
    found = [one for one in switch.inlet.data.providers if isinstance(one, SwitchInput) and one.way is not None]
    found = [one for one in found if one.way is not None and switch.inlet in one.way.ports]
    return found + [one for near in found if near.holds for one in _before(near)]


def _blame_arbiter(hazard: Hang, waiter: SwitchInput) -> None:
    assert waiter.waiting is not None and waiter.way is not None
    holder, hop = waiter.waiting.providers[0], waiter.waiting.meaning
    assert isinstance(holder, SwitchInput) and isinstance(hop, Hop) and holder.way is not None and holder.packet
    arbiter = f"arbiter {hop.arbiter[1]} of the switch on {hop.arbiter[0].name}"
    shares_link = not set(waiter.way.ports).isdisjoint(holder.way.ports)
    cause = f"{named(waiter.packet)} waits for {arbiter}, which {named(holder.packet)} holds and cannot get past"
    if holder.packet is waiter.packet:
        cause = f"{named(waiter.packet)} comes back to {arbiter}, which it still holds itself"
    advice = "an arbiter carries one packet at a time, until its last word; give one of the two another"
    lead(hazard, waiter.way.amsel, cause, _OWN_LINK if shares_link else advice)
    hazard.notes.insert(1, note(holder.packet.op, f"this packet holds it, from {holder.name}"))
    del hazard.notes[MOST_PLACES:]
    hazard.held = (hop.arbiter[0].name, f"arbiter {hop.arbiter[1]}")
    hazard.blocked.append((f"the switch on {hop.arbiter[0].name}", waiter.way.amsel, cause))
    hazard.amsels = [] if shares_link else [waiter.way.amsel, holder.way.amsel]


def unexpected_packets(network: Network) -> list[Hazard]:
    found: list[Hazard] = []
    for channel in network.wiring.channels:
        if channel.reading is None or channel.reading.mismatch is None:
            continue
        descriptor, packet, before = channel.reading.mismatch
        message = f"this expects packet id {descriptor.packet}, and gets {named(packet)}"
        if before is not None:
            message = f"this gets part of {named(before)} and part of {named(packet)}"
        advice = "a receiver fills its descriptors in turn, whatever the ids and the lengths of the packets"
        notes = [note(packet.op, "sent here")]
        found.append(Hazard(AieKind.PACKET_ORDER, descriptor.op, message, False, notes, advice))
    return found


def flows_to_part(network: Network) -> list[Hazard]:
    """Finds the packets that can stall until their receiver has had those of another flow."""
    flows, found = network.flows.unrouted(), list[Hazard]()
    for sender, (op, _) in flows.items():
        for rival in [one for one in (sender.relay or sender).waited_for if isinstance(one, DmaChannel)][:1]:
            message = f"a packet from {sender.name} can stall until one from {rival.name} has arrived"
            advice = "routers up to August 2026 may put the two on one arbiter or link, and the design then hangs"
            found.append(remark(AieKind.KEEP_APART, op, message, f"{advice}; check the routed file"))
            found[-1].notes = [note(flows[rival][0], "this flow must be kept apart from it")]
    return found
