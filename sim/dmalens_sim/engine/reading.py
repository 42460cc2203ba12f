"""The packets that a receiver takes, held against its descriptors."""

from dmalens_sim.engine.agents import Countdown, Gauge
from dmalens_sim.engine.jobs import Descriptor
from dmalens_sim.engine.streams import Arrival, Packet, Port


class Reading:
    """Follows which packet a receiver is in, and notes the first that its descriptors do not expect."""

    def __init__(self, port: Port, expected: list[int], keeps_headers: bool) -> None:
        self.arrivals = port.arrivals = list[Arrival]()
        self.mismatch: tuple[Descriptor, Packet, Packet | None] | None = None  # with the one that it got before
        self._expected = expected  # the ids that lead here
        self._keeps_headers = keeps_headers
        self._taken = Countdown()  # what is left of the first packet, once it has been begun
        self._last: Packet | None = None
        self._began_within = False  # The descriptor under way began inside a packet.

    def take(self, descriptor: Descriptor, count: int, done: int, shift: int) -> None:
        """The descriptor has `done` bytes already, and takes `count` more."""
        while count and self.arrivals:
            packet, left = self.arrivals[0].packet, self._taken
            if done == 0:
                self._began_within, self._last = left.value > 0, None
            if left.value == 0:
                left.value, left.epoch = self.arrivals[0].length, left.epoch + 1
                self._note_header(descriptor, packet, done + shift)
            is_other = descriptor.packet in self._expected and descriptor.packet != packet.number
            is_mixed = self._last is not None and self._last.number != packet.number
            if (is_other and descriptor.slot is None) or (is_mixed and self._is_split(descriptor, done)):
                self.mismatch = self.mismatch or (descriptor, packet, self._last if is_mixed else None)
            part, self._last = min(count, left.value), packet
            count, done, left.value = count - part, done + part, left.value - part
            if left.value == 0:
                self.arrivals.pop(0)

    def _is_split(self, descriptor: Descriptor, done: int) -> bool:
        """Several whole packets may be gathered on purpose."""
        return self._began_within or done + self._taken.value > descriptor.length

    def _note_header(self, descriptor: Descriptor, packet: Packet, at: int) -> None:
        memory, pattern = descriptor.memory, descriptor.pattern
        if self._keeps_headers and memory is not None and pattern is not None and packet.number is not None:
            memory.headers[pattern.offset + at] = packet.number

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        key += [self._began_within, None if self._last is None else self._last.number]
        gauges.append(self._taken)
