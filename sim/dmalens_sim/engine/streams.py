"""Streams. They carry counts of bytes, and the bytes themselves only when asked to."""

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import QUANTUM, Agent, Countdown, Gauge, Schedule, Semaphore, UndecidedError


class Port:
    """The receiving end. It has room for what the route holds, and for the rest of any transfer it has begun."""

    def __init__(self, capacity: int) -> None:
        self.room = Semaphore(capacity, self)
        self.data = Semaphore(0, self)
        self.turn: Semaphore | None = None  # where several senders take turns, a packet each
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


class Sender(Agent):
    def __init__(self, schedule: Schedule, name: str, op: Op) -> None:
        super().__init__(schedule, name, op)
        self.route = Route([])
        self.remaining = Countdown()
        self.turns_held = 0

    def begin(self, length: int) -> None:
        self.remaining.value = length
        self.remaining.epoch += 1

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
        for port in ports:
            if port.room.value == 0:
                port.room.block(self)
                return 0
            most = min(most, port.room.value)
        return most

    def send(self, count: int, cycles: int, payload: list[int] | None) -> None:
        for port in self.route.ports:
            port.room.take(self, count)
        self.spend(cycles)
        stamp = self.stamp()
        for port in self.route.ports:
            if payload is not None:
                port.payload += payload
            port.data.give(count, stamp)
        self.remaining.value -= count

    def end_packet(self) -> None:
        for port in self.route.ports[: self.turns_held]:
            if port.turn is not None:
                port.turn.give(1, None)
        self.turns_held = 0


class Relay(Sender):
    """Buffering that lies before a stream divides or merges, and so keeps its packets in order."""

    def __init__(self, schedule: Schedule, source: Agent, capacity: int, moves_data: bool) -> None:
        super().__init__(schedule, source.name, source.op)
        self.source = source
        self.inlet = Port(capacity)
        self.inlet.room.providers.append(self)
        self.inlet.data.providers.append(source)
        self.entrance = Route([self.inlet])
        self._moves_data = moves_data
        self._packets: list[tuple[Route, int]] = []
        self.inlet.data.block(self)

    def announce(self, route: Route, length: int) -> None:
        if length:
            self._packets.append((route, length))

    def packets(self) -> list[Route]:
        """Returns where those go that it has not begun to pass on."""
        return [route for route, _ in self._packets]

    def run(self) -> None:
        inlet = self.inlet
        for _ in range(QUANTUM):
            if inlet.data.value == 0:
                inlet.data.block(self)
                return
            if self.remaining.value == 0:
                self.route, length = self._packets.pop(0)
                self.begin(length)
            count = self.room_for(min(self.remaining.value, inlet.data.value))
            if count == 0:
                return
            self.schedule.steps += 1
            inlet.data.take(self, count)
            self.send(count, 0, inlet.take_payload(count) if self._moves_data else None)
            inlet.room.give(count, self.stamp())
            if self.remaining.value == 0:
                self.end_packet()
        self.wake()

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        key += [self.route if self.remaining.value else None, self.turns_held, tuple(self._packets)]
        gauges.append(self.remaining)
        self.inlet.describe(key, gauges)


def source_of(agent: Agent) -> Agent:
    return agent.source if isinstance(agent, Relay) else agent
