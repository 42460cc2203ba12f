"""Streams. They carry counts of bytes, and the bytes themselves only when asked to."""

from collections.abc import Callable
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import QUANTUM, Agent, Countdown, Gauge, Schedule, Semaphore, Stamp, UndecidedError
from dmalens_sim.engine.clocks import tick_of

HEADER: Final = 4  # bytes


class Packet:
    """One run of one descriptor, as far as anything on its way needs to know it."""

    def __init__(self, op: Op, sender: Agent, name: str, number: int | None) -> None:
        self.op = op
        self.sender = sender
        self.name = name  # of its task
        self.number = number
        self.slot: int | None = None  # the descriptor that it asks an out-of-order receiver for
        self.token: Semaphore | None = None  # It is a completion token, which arrives there.


class Arrival:
    """A packet that has begun to enter a port, with the bytes of it that do."""

    def __init__(self, packet: Packet, length: int, stamp: Stamp) -> None:
        self.packet = packet
        self.length = length
        self.stamp = stamp


class Port:
    """The receiving end. It has room for what the route holds, and for the rest of any transfer it has begun."""

    def __init__(self, capacity: int) -> None:
        self.room = Semaphore(capacity, self)
        self.data = Semaphore(0, self)
        self.pace = 0  # the least time from one byte to the next
        self.turn: Semaphore | None = None  # where several senders take turns, a packet each
        self.arrivals: list[Arrival] | None = None  # those not yet taken, if its reader tells packets apart
        self.payload: list[int] = []
        self.values: list[object] = []  # on a stream that carries whole values, not bytes

    def leave_peer_unmodelled(self) -> None:
        self.room.unmodelled_peer = self.data.unmodelled_peer = True

    def take_turns(self) -> None:
        self.turn = Semaphore(1, self)
        self.turn.contended = True

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        key.append(self.data.value)
        gauges.append(self.room)
        for one in self.arrivals or []:
            key.append((one.packet.sender.id, one.packet.number, one.packet.slot, one.length))

    def keep_times(self, stamps: list[Stamp]) -> None:
        stamps += [one.stamp for one in self.arrivals or []]

    def take_payload(self, count: int) -> list[int]:
        taken = self.payload[:count]
        del self.payload[:count]
        return taken


class Route:
    """Where a packet goes. All of its ports get every byte, so the slowest sets the pace."""

    def __init__(self, ports: list[Port], header: int = 0) -> None:
        self.ports = ports
        self.header = header  # bytes that arrive before the data
        self.leaves_cores = False  # What goes to a core may be a mere signal, whose contents do not matter.
        self.obstacle: UndecidedError | None = None  # to sending anything this way
        self.on_words: Callable[[Agent, Op, list[int]], None] | None = None  # of a way to a tile's control port


class Sender(Agent):
    def __init__(self, schedule: Schedule, name: str, op: Op) -> None:
        super().__init__(schedule, name, op)
        self.route = Route([])
        self.remaining = Countdown()
        self.pace = 0  # the least time from one byte to the next
        self.turns_held = 0
        self.source: Agent | None = None  # whose words it only passes on
        self.packet: Packet | None = None  # under way, where the route tells packets apart
        self._is_announced = True
        self.rivals: list[Agent] = []  # other senders that a router could put on one of its arbiters
        self.waited_for: dict[Agent, Packet | None] = {}  # those whose words its receiver needed, to make room

    def begin(self, length: int) -> None:
        self.remaining.value = length
        self.remaining.epoch += 1
        self._is_announced = self.packet is None

    def room_for(self, most: int) -> int:
        """Returns how much can be sent now. If that is nothing, the agent is blocked."""
        ports = self.route.ports
        while self.turns_held < len(ports):
            turn = ports[self.turns_held].turn
            if turn is not None:
                if not turn.try_take(self, 1):
                    return 0
                turn.providers = [self]
            self.turns_held += 1
        if not self._is_announced:
            self._is_announced = True
            for port in ports:
                self.announce(port, self.remaining.value)
        for port in ports:
            if port.room.value == 0:
                port.room.block(self)
                return 0
            most = min(most, port.room.value)
        if self.schedule.is_timed:
            # Bytes that move together must not stall on the way, as they share one stamp.
            for port in ports:
                port.room.wait_for_first(self)
            for port in ports:
                most = port.room.in_time(self.time, self.pace_on_route(), most)
        return most

    def pace_on_route(self) -> int:
        pace = self.pace
        for port in self.route.ports:
            pace = max(pace, port.pace)
        return pace

    def announce(self, port: Port, length: int) -> None:
        if port.arrivals is not None and self.packet is not None:
            port.arrivals.append(Arrival(self.packet, length, self.stamp()))
            port.data.wake_waiters()

    def send(self, count: int, payload: list[int] | None) -> None:
        known, pace = self.clock, self.pace_on_route()
        for port in self.route.ports:
            port.room.take(self, count, pace)
        for rival in self.rivals:
            if tick_of(self.clock, rival.id) > tick_of(known, rival.id):
                self.waited_for.setdefault(rival, self.packet)
        stamp = self.flowing(pace)
        self.work(count * pace)
        for port in self.route.ports:
            if payload is not None:
                port.payload += payload
            port.data.give(count, stamp)
        self.remaining.value -= count

    def end_packet(self) -> None:
        for port in self.route.ports[: self.turns_held]:
            if port.turn is not None:
                port.turn.give(1, self.moment())
        self.turns_held = 0


class Relay(Sender):
    """Buffering that lies before a stream divides or merges, and so keeps its packets in order."""

    def __init__(self, schedule: Schedule, source: Sender, capacity: int, moves_data: bool) -> None:
        super().__init__(schedule, source.name, source.op)
        self.source = source
        self.pace = source.pace
        self.inlet = Port(capacity)
        self.inlet.room.providers.append(self)
        self.inlet.data.providers.append(source)
        self.entrance = Route([self.inlet])
        self._moves_data = moves_data
        self._packets: list[tuple[Route, int, Packet | None]] = []
        self.inlet.data.block(self)

    def expect(self, route: Route, length: int, packet: Packet | None) -> None:
        if length:
            self._packets.append((route, length, packet))

    def held(self) -> list[Packet]:
        return [packet for packet in [self.packet, *[one[2] for one in self._packets]] if packet is not None]

    def post(self, route: Route, packet: Packet, stamp: Stamp) -> None:
        """Takes a whole packet of a header and one word, such as a token."""
        self.expect(route, 2 * HEADER, packet)
        self.inlet.room.take(None, 2 * HEADER)
        self.inlet.payload += [0] * (2 * HEADER if self._moves_data else 0)
        self.inlet.data.give(2 * HEADER, stamp)

    def run(self) -> None:
        inlet = self.inlet
        for _ in range(QUANTUM):
            if inlet.data.value == 0:
                inlet.data.block(self)
                return
            if self.remaining.value == 0:
                self.route, length, self.packet = self._packets.pop(0)
                self.begin(length)
            inlet.data.wait_for_first(self)
            count, pace = self.room_for(min(self.remaining.value, inlet.data.value)), self.pace_on_route()
            if count == 0:
                return
            self.schedule.steps += 1
            if self.schedule.is_timed:
                count = inlet.data.in_time(self.time, pace, count)
            inlet.data.take(self, count, pace)
            self.send(count, inlet.take_payload(count) if self._moves_data else None)
            inlet.room.give(count, self.flowing(pace, -count))
            if self.remaining.value == 0:
                self.end_packet()
        self.wake()

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        key += [self.route if self.remaining.value else None, self.turns_held]
        for route, length, packet in self._packets:
            key.append((route, length, None if packet is None else (packet.number, packet.slot, packet.token)))
        gauges.append(self.remaining)
        self.inlet.describe(key, gauges)


def source_of(agent: Agent) -> Agent:
    """Returns the channel behind a relay or a switch, if only one sends through it."""
    return agent.source if isinstance(agent, Sender) and agent.source is not None else agent


def awaited(agent: Agent, giver: Agent) -> Agent:
    """A sender that waits for room in its own relay really waits for the receiver that the relay waits for."""
    if source_of(giver) is not agent or giver is agent:
        return source_of(giver)
    others = [other for other in giver.waits if other is not agent]
    return source_of(max(others, key=lambda other: giver.waits[other].value)) if others else agent
