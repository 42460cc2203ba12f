"""The inputs of packet switches. Each is a queue, whose first packet must hold an arbiter while its words pass."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import QUANTUM, Countdown, Gauge, Schedule, Semaphore, Stamp
from dmalens_sim.engine.streams import HEADER, Port, Route, Sender

SWITCH_CYCLES: Final = 3  # that a word takes through a switch


class Way(Route):
    """How the packets of one id leave an input. Its `stripped` ports do not get their header."""

    def __init__(self, amsel: Op, arbiter: Semaphore | None) -> None:
        super().__init__([])
        self.amsel = amsel
        self.arbiter = arbiter  # None if no other input asks for it
        self.stripped: list[Port] = []
        self.is_last = False  # Something that is not modelled takes its words.


class SwitchInput(Sender):
    """While it holds the arbiter, it passes the room beyond on to its own queue, so that a packet moves in one step."""

    def __init__(self, schedule: Schedule, name: str, op: Op, capacity: int, moves_data: bool) -> None:
        super().__init__(schedule, name, op)
        self.inlet = Port(capacity)
        self.inlet.arrivals = []
        self.inlet.data.delay = SWITCH_CYCLES * schedule.parts
        self.inlet.room.providers.append(self)
        self.ways: dict[int | None, Way] = {}
        self.way: Way | None = None  # of its first packet
        self.holds = False
        self._reserved = Countdown()  # room that it has taken, and not yet filled
        self._has_header = False  # It is still to pass.
        self._is_header_reserved = False
        self._moves_data = moves_data
        self.inlet.data.block(self)

    def run(self) -> None:
        for _ in range(QUANTUM):
            way = self.way or self._next_packet()
            if way is None or not (self.holds or self._ask(way)):
                return
            self.schedule.steps += 1
            full = self._reserve(way)
            if self._pass(way):
                continue
            self.inlet.data.block(self)
            if full is not None:  # Either may wake it.
                full.room.block(self)
                self.waiting = self.inlet.data if self._reserved.value else full.room
            return
        self.wake()

    def _next_packet(self) -> Way | None:
        arrivals = self.inlet.arrivals
        if not arrivals or not self.inlet.data.value:
            self.inlet.data.block(self)
            return None
        arrival = arrivals.pop(0)
        self.packet, self.way = arrival.packet, self.ways[arrival.packet.number]
        self.route, self._has_header, self._is_header_reserved = self.way, True, False
        self.learn(arrival.stamp)
        self.inlet.data.wait_for_first(self)
        self.begin(arrival.length)
        return self.way

    def _ask(self, way: Way) -> bool:
        if way.arbiter is not None:
            if not way.arbiter.try_take(self, 1):
                return False
            way.arbiter.providers = [self]
        self.holds = True
        for port in way.ports:
            self.announce(port, self.remaining.value - (HEADER if port in way.stripped else 0))
        return True

    def _reserve(self, way: Way) -> Port | None:
        """Takes what room there is for the rest of the packet. Returns a port that has no more, if it needs more."""
        while self._reserved.value < self.remaining.value:
            is_header = not self._is_header_reserved
            count = HEADER if is_header else self.remaining.value - self._reserved.value
            ports = [port for port in way.ports if port not in way.stripped] if is_header else way.ports
            for port in ports:
                if port.room.value < (HEADER if is_header else 1):
                    return port
                count = min(count, port.room.value)
            pace, ahead = self.pace_on_route(), self._reserved.value
            self.time += ahead * pace  # The room is needed only once the bytes in front have passed.
            for port in ports:
                port.room.take(self, count, pace)
            self.inlet.room.give(count, self.flowing(pace))
            self.time -= ahead * pace
            self._reserved.value += count
            self._reserved.epoch += 1
            self._is_header_reserved = True
        return None

    def _pass(self, way: Way) -> bool:
        count = min(self._reserved.value, self.inlet.data.value)
        if not count:
            return False
        pace = self.pace_on_route()
        if self.schedule.is_timed:
            self.inlet.data.wait_for_first(self)
            count = self.inlet.data.in_time(self.time, pace, count)
        self.inlet.data.take(self, count, pace)
        payload, stamp = self.inlet.take_payload(count) if self._moves_data else [], self.flowing(pace)
        self.work(count * pace)
        for port in way.ports:
            dropped = HEADER if self._has_header and port in way.stripped else 0
            port.payload += payload[dropped:]
            port.data.give(count - dropped, stamp)
        self._has_header = False
        self._reserved.value -= count
        self.remaining.value -= count
        if not self.remaining.value:
            if way.arbiter is not None:
                way.arbiter.give(1, self.moment())
            if way.is_last and self.packet is not None and self.packet.token is not None:
                self.packet.token.give(1, stamp)
            self.way, self.holds = None, False
        return True

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        packet = self.packet if self.way is not None else None
        key.append(None if packet is None else (packet.sender.id, packet.number, packet.slot, packet.token))
        key += [self.holds, self._has_header, self.holds and self._is_header_reserved]
        gauges += [self.remaining, self._reserved]
        self.inlet.describe(key, gauges)

    def keep_times(self, key: list[object], gauges: list[Gauge], stamps: list[Stamp]) -> None:
        self.inlet.keep_times(stamps)
