"""DMA channels: each runs its queue of jobs in order, a descriptor at a time."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.engine.agents import QUANTUM, Countdown, Gauge, Semaphore, Stamp, UndecidedError
from dmalens_sim.engine.jobs import ENDLESS, Descriptor, Job
from dmalens_sim.engine.memory import UNKNOWN_BYTE
from dmalens_sim.engine.races import STILL_GOING, TimedAccess
from dmalens_sim.engine.reading import Reading
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.streams import HEADER, Packet, Port, Relay, Route, Sender

ACQUIRING: Final = 0
MOVING: Final = 1
RELEASING: Final = 2


class DmaChannel(Sender):
    """It receives if it has a port, and otherwise sends."""

    def __init__(self, run: Run, name: str, op: Op, slots: int, port: Port | None) -> None:
        super().__init__(run.schedule, name, op)
        self.owner = run
        self.port = port
        self.routes: dict[int | None, Route] = {}  # by packet id; None is for any packet, or none
        self.relay: Relay | None = None
        self.fill = 0
        self.names_packets = False  # Something on its routes tells them apart.
        self.token_way: tuple[Relay, Route, int] | None = None  # where tokens travel as packets, with their id
        self.reading: Reading | None = None  # of a receiver that tells packets apart
        self.jobs: list[Job] = []  # the first is running
        self.last_job: Job | None = None
        self.last_with_id: dict[int | None, Job] = {}  # on a channel with several routes
        self.tokens = Semaphore(0, self)
        self.slots = Semaphore(slots, self)
        self.tokens.providers.append(self)
        self.slots.providers.append(self)
        self.moved = Gauge()
        self.moved_before_job = Gauge()
        self.queue = run.level(0)
        self.pace = run.byte_time()
        self.start_ups = (0, 0)  # the cycles before its first task moves anything, and before each later one does
        self._has_started = False
        self.phase = ACQUIRING
        self.index = 0
        self.runs_left = Countdown()
        self._shift = 0
        self._began = 0
        self._access: TimedAccess | None = None
        self._payload: list[int] = []

    def push(self, job: Job) -> None:
        self.jobs.append(job)
        self.last_job = job
        if len(self.routes) > 1:
            self.last_with_id.update({one.own_header if one.packet is None else one.packet: job for one in job.chain})
        if job.pushed is not None:
            self.owner.record_change(self, "queue", job.op, job.pushed.time, 1)
        if self.queue is not None:
            self.queue.change(job.pushed or self.moment(), 1)
        if len(self.jobs) == 1:
            self._begin_job()
            self.wake()

    def descriptor(self) -> Descriptor:
        return self.jobs[0].chain[self.index]

    def place(self) -> Op:
        if not self.jobs:
            return self.op
        return self.descriptor().op

    def position(self) -> int:
        return 4 * (self.index % self.jobs[0].period) + self.phase if self.jobs else 0

    def record_unfinished(self) -> None:
        if self.jobs and self.phase == MOVING:
            self.owner.record(self, self.jobs[0].name, self._began)

    def _begin_job(self) -> None:
        job = self.jobs[0]
        self.runs_left.value = job.runs
        self.runs_left.epoch += 1
        self.moved_before_job.value = self.moved.value
        if job.pushed is not None:
            began = max(self.time, job.pushed.time)
            self.learn(job.pushed, 0, self._lock_time())
            self.spend(self.start_ups[int(self._has_started)])
            self._has_started = True
            if self.time > began and self.owner.activities is not None:
                self.owner.record(self, f"starts {job.name}", began)

    def _lock_time(self) -> int:
        return self.owner.model.descriptor_cycles * self.schedule.parts

    def run(self) -> None:
        for _ in range(QUANTUM):
            if not self.jobs:
                return
            if self.phase == ACQUIRING and self.jobs[0].is_out_of_order and not self._pick():
                return
            descriptor = self.descriptor()
            if self.phase == ACQUIRING and not self._open(descriptor):
                return
            if self.phase == MOVING and not self._move(descriptor):
                return
            release = descriptor.release
            if release is not None and not release.lock.try_release(self, release.value, release.op):
                return
            self._next()
        self.wake()

    def _pick(self) -> bool:
        port, chain = self.port, self.jobs[0].chain
        if port is None or not port.arrivals:
            if port is None or port.data.unmodelled_peer:
                raise UndecidedError(self.jobs[0].op, "the packets that this out-of-order channel gets are not known")
            return port.data.block(self)
        arrival = port.arrivals[0]
        fitting = [at for at, one in enumerate(chain) if one.slot == (arrival.packet.slot or 0)]
        if not fitting or chain[fitting[0]].length != arrival.length:
            raise UndecidedError(arrival.packet.op, f"{self.name} has no descriptor of this id and length")
        self.index = fitting[0]
        return True

    def _open(self, descriptor: Descriptor) -> bool:
        acquire = descriptor.acquire
        # A descriptor whose lock came in good time follows the one before without a gap.
        self.reaction, busy = self._lock_time(), self.busy.value
        is_open = acquire is None or acquire.lock.try_acquire(self, acquire.value, acquire.exact)
        self.reaction = 0
        if not is_open:
            return False
        self.phase = MOVING
        self._began = self.time - (self.busy.value - busy)
        self._shift = descriptor.iteration * descriptor.iteration_stride
        descriptor.iteration = (descriptor.iteration + 1) % descriptor.iteration_size
        length = descriptor.length * descriptor.times
        if self.port is not None:
            self.begin(length)
            self.port.room.give(length, self.flowing(self.pace))
            return True
        self._begin_packet(descriptor, length)
        return True

    def _begin_packet(self, descriptor: Descriptor, length: int) -> None:
        number, memory, route = descriptor.packet, descriptor.memory, self.routes.get(None)
        is_own = number is None and route is None and bool(self.routes)  # Its first word must serve as its header.
        if is_own:
            number = self._own_header(descriptor)
        route = route or self.routes.get(number)
        if route is None and self.routes:
            if number is None:
                raise UndecidedError(
                    descriptor.op, "this has no `packet`, and the header in its first word is not known"
                )
            raise UndecidedError(descriptor.op, f"{self.name} has no route for a transfer with packet id {number}")
        route = route or Route([])
        if route.obstacle is not None:
            raise route.obstacle
        if route.on_words is not None:
            route.on_words(self, descriptor.op, self._gather(descriptor)[HEADER if is_own else 0 :])
        if memory is not None and route.leaves_cores and memory.is_blank():
            memory.sent_blank_by = memory.sent_blank_by or descriptor.op
        header = route.header - HEADER if is_own else 0 if number is None else route.header
        packet = Packet(descriptor.op, self, self.jobs[0].name, number) if self.names_packets else None
        if packet is not None:
            packet.slot = descriptor.slot
        if self.relay is not None:
            self.relay.expect(route, length + header, packet)
            route = self.relay.entrance
        self.route, self.packet = route, packet
        self.begin(length + header)
        if self.owner.moves_data:
            first = [(number or 0) & 0xFF, *[UNKNOWN_BYTE] * (HEADER - 1)][: max(header, 0)]
            self._payload = (first + self._gather(descriptor) * descriptor.times)[max(-header, 0) :][::-1]

    def _own_header(self, descriptor: Descriptor) -> int | None:
        memory, pattern = descriptor.memory, descriptor.pattern
        if memory is None or pattern is None or descriptor.length < HEADER:
            return None
        at = pattern.offset + self._shift
        byte = memory.read(at, 1)[0]
        return byte % 32 if byte != UNKNOWN_BYTE else memory.headers.get(at, descriptor.own_header)

    def _gather(self, descriptor: Descriptor) -> list[int]:
        self.schedule.steps += descriptor.length // 4
        if descriptor.memory is None or descriptor.pattern is None or self.owner.is_spent():
            return [UNKNOWN_BYTE] * min(descriptor.length, 4)
        return descriptor.memory.gather(descriptor.pattern, self._shift, descriptor.length, self.fill)

    def _move(self, descriptor: Descriptor) -> bool:
        while self.remaining.value:
            self.schedule.steps += 1
            port = self.port
            count = self._send_some(descriptor) if port is None else self._receive_some(descriptor, port)
            if count == 0:
                return False
            self.moved.value += count
        self.end_packet()
        self.flush()
        if self._access is not None:
            self._access.last_tick = self.tick if self.port is None else self.tick + 1
            self._access = None
        self.phase = RELEASING
        self.owner.record(self, self.jobs[0].name, self._began)
        return True

    def _send_some(self, descriptor: Descriptor) -> int:
        count = self.room_for(self.remaining.value)
        if count:
            payload = None
            if self.owner.moves_data:
                payload = self._payload[: -count - 1 : -1]
                del self._payload[-count:]
            self.send(count, payload)
            self._touch(descriptor, self.tick)
        return count

    def _receive_some(self, descriptor: Descriptor, port: Port) -> int:
        count = self.remaining.value
        if port.data.unmodelled_peer:
            self.time += count * self.pace  # How fast that really comes is not known, so it does not count as busy.
        else:
            count, first = min(count, port.data.value), port.data.oldest()
            if count == 0:
                port.data.block(self)
                return 0
            pace = max(self.pace, 0 if first is None else first.pace)
            if self.schedule.is_timed:
                port.data.wait_for_first(self)
                count = port.data.in_time(self.time, pace, count)
            port.data.take(self, count, pace)
            self.work(count * pace)
            if self.reading is not None:
                self.reading.take(descriptor, count, descriptor.length - self.remaining.value, self._shift)
            self._touch(descriptor, self.tick + 1)
        self.remaining.value -= count
        if self.owner.moves_data and not port.data.unmodelled_peer:
            self._payload += port.take_payload(count)
        elif descriptor.memory is not None:
            descriptor.memory.clobber()
        return count

    def _touch(self, descriptor: Descriptor, tick: int) -> None:
        memory, pattern = descriptor.memory, descriptor.pattern
        if self._access is None and self.schedule.ordered and memory is not None and memory.checked and pattern:
            job = self.jobs[0]
            if not job.is_checked:
                return
            descriptor.footprint = descriptor.footprint or pattern.footprint(descriptor.length)
            writes = self.port is not None
            access = self._access = TimedAccess(self, descriptor.op, memory, writes, descriptor.footprint, self._shift)
            access.first_tick, access.last_tick, access.streams = tick, STILL_GOING, True
            access.happen()
            if job.accesses is not None:
                job.accesses.append(access)

    def flush(self) -> None:
        """Put what has been received into memory."""
        if self.port is not None and self._payload:
            descriptor = self.descriptor()
            if descriptor.memory is not None and descriptor.pattern is not None:
                descriptor.memory.scatter(descriptor.pattern, self._shift, self._payload)
            elif descriptor.memory is not None:
                descriptor.memory.clobber()
            self._payload = []

    def _next(self) -> None:
        job = self.jobs[0]
        self.schedule.steps += 1
        self.phase = ACQUIRING
        self.index += 1
        if self.index < len(job.chain) and not job.is_out_of_order:
            return
        self.index = job.ring_from
        if job.runs == ENDLESS:
            return
        self.runs_left.value -= 1
        if self.runs_left.value == 0:
            # Whoever has a sender's last word knows that it is done with the descriptor.
            job.finished_tick = self.tick if self.port is None and job.chain[-1].length else self.tick + 1
            stamp = self.stamp()
            self.slots.give(1, self.stamp_of(job.finished_tick, self.clock))
            self._send_token(job, stamp)
            if job.pushed is not None:
                self.owner.record_change(self, "queue", job.op, self.time, -1)
            if self.queue is not None:
                self.queue.change(stamp, -1)
            self.jobs.pop(0)
            if self.jobs:
                self._begin_job()

    def _send_token(self, job: Job, stamp: Stamp) -> None:
        if self.token_way is None or not job.token:
            self.tokens.give(int(job.token), stamp)
            return
        relay, route, number = self.token_way
        packet = Packet(job.op, self, f"the token of {job.name}", number)
        packet.token = self.tokens
        relay.post(route, packet, stamp)

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        key += [self.position(), self.tokens.value, self.turns_held, len(self.jobs)]
        for job in self.jobs:
            key += [job.state_key, job.token]
        if self.jobs and self.jobs[0].pushed is not None and self.schedule.ordered:
            # Each step of an iteration touches other memory, so only whole rounds of them may be skipped.
            key += [one.iteration for one in self.jobs[0].chain if one.iteration_stride]
        if self.jobs and self.port is None and self.names_packets:
            key += [tuple(one.memory.headers.values()) for one in self.jobs[0].chain if one.memory is not None]
        gauges += [self.remaining, self.runs_left, self.moved, self.moved_before_job, self.busy]
        if self.port is not None:
            self.port.describe(key, gauges)
        if self.reading is not None:
            self.reading.describe(key, gauges)

    def keep_times(self, key: list[object], gauges: list[Gauge], stamps: list[Stamp]) -> None:
        key.append(self._has_started)
        stamps += [job.pushed for job in self.jobs[1:] if job.pushed is not None]

    def move_on(self, since: int, change: int) -> None:
        super().move_on(since, change)
        self._began += change if self._began >= since else 0
