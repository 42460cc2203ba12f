"""Lets each task run once what it needs has. A put never waits for room, and a get ends when its bytes are there."""

from typing import Final

from dmalens_sim.air.tasks import Act, AirTask, Sent, Slot
from dmalens_sim.air.work import Workers
from dmalens_sim.engine.agents import Agent, Gauge, Stamp
from dmalens_sim.engine.memory import UNKNOWN_BYTE
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.summaries import kernel_name

_TASKS_PER_TURN: Final = 256
_BYTES_PER_STEP: Final = 16


def awaited_by(task: AirTask) -> AirTask | None:
    """Returns a task that this one still needs in the round that it is in."""
    before = task.wraps_to
    if before is not None and before.rounds < task.rounds:
        return before
    while task.checked < len(task.needs):
        need = task.needs[task.checked]
        if need.rounds <= (0 if need.is_host else task.rounds):
            return need
        task.checked += 1
    return None


class AirFlow(Agent):
    """In the first round everything runs. In each later one, the code on the chip runs again."""

    def __init__(self, run: Run, tasks: list[AirTask], agent: Agent, workers: Workers | None) -> None:
        super().__init__(run.schedule, "the flow", agent.op)
        self.rounds = 0
        self.gets = 0  # that have ended
        self._run = run
        self._tasks = tasks
        self._workers = workers
        self._pending: list[AirTask] = []
        self._next = self._ended = 0
        self._shared: dict[Slot, bool] = {}

    def begin_round(self) -> None:
        is_first = self.rounds == 0
        self._pending = [task for task in self._tasks if task.rounds == self.rounds and (is_first or not task.is_host)]
        self._next, self.rounds = 0, self.rounds + 1
        self.schedule.steps += 0 if is_first else len(self._tasks) // 8
        self.wake()

    def describe(self, key: list[object], gauges: list[Gauge]) -> None:
        pass

    def run(self) -> None:
        for _ in range(_TASKS_PER_TURN):
            if self._next == len(self._pending):
                return
            self._next += 1
            self._try(self._pending[self._next - 1])
        self.wake()

    def _try(self, task: AirTask) -> None:
        self.schedule.steps += 1
        need = awaited_by(task)
        if need is not None:
            need.waiters.append(task)
            return
        slot = task.slots[0] if task.act is Act.GET else None
        if slot is not None and not slot.is_outside and (not slot.sent if slot.is_constant else slot.held < task.size):
            slot.waiters.append(task)
            return
        self._time(task, self._move(task))
        task.turn, self._ended = min(task.turn, self._ended), self._ended + 1
        task.rounds, task.checked = task.rounds + 1, 0
        self._pending += task.waiters
        task.waiters = []
        if task.act is Act.PUT:
            self._deliver(task)
        if task.rounds < self.rounds and not task.is_host:
            self._pending.append(task)

    def _move(self, task: AirTask) -> tuple[AirTask, int] | None:
        """Does what the task does to buffers. Of a get, returns its last put and when its last byte is sent."""
        source, target, workers = task.source, task.target, self._workers
        if workers is not None and task.act is not Act.WORK:
            self.schedule.steps += task.size // _BYTES_PER_STEP
        if task.act is Act.GET:
            return self._take(task, task.slots[0])
        if workers is not None and task.act is Act.WORK:
            workers.do(task)
        elif workers is not None and source is not None and target is not None:
            target.write(source.read())
        return None

    def _deliver(self, put: AirTask) -> None:
        data = None if self._workers is None or put.source is None else put.source.read()
        for slot in put.slots:
            slot.held += put.size
            slot.sent.append(Sent(put, data * (put.size // len(data)) if data else None))
            self._pending += slot.waiters
            slot.waiters = []

    def _take(self, get: AirTask, slot: Slot) -> tuple[AirTask, int] | None:
        data: list[int] = []
        last: tuple[AirTask, int] | None = None
        left = 0 if slot.is_outside else get.size
        self.gets += 1
        if slot.is_constant and slot.sent:
            data, left = (slot.sent[-1].data or [])[:left], 0
        slot.held -= left
        while left:
            sent = slot.sent[slot.oldest]
            count = min(left, sent.put.size - sent.taken)
            data += [] if sent.data is None else sent.data[sent.taken : sent.taken + count]
            sent.taken, left = sent.taken + count, left - count
            slot.oldest += int(sent.taken == sent.put.size)
            last = (sent.put, sent.start + self._cycles(sent.taken))
            if get.rounds == 0 and sent.taken == sent.put.size:
                get.after.append(sent.put)
        if self._workers is not None and get.target is not None:
            if slot not in self._shared:
                self._shared[slot] = slot.is_shared()
            get.target.write([UNKNOWN_BYTE] * get.size if self._shared[slot] else data)
        return last

    def _cycles(self, size: int) -> int:
        model = self._run.model
        return model.descriptor_cycles + -(-size // model.bytes_per_cycle)

    def _time(self, task: AirTask, arrival: tuple[AirTask, int] | None) -> None:
        latest, lane = task, task.lane
        ready = 0
        for need in task.needs:
            if need.end > ready:
                latest, ready = need, need.end
        length = task.size if task.act is Act.WORK else self._cycles(task.size)
        if arrival is not None and arrival[1] - length > ready:
            latest, ready = arrival[0], arrival[1] - length
        if lane is None:
            task.start = task.end = ready
            task.ended_by = latest.ended_by
            return
        lane.current, giver = task.op, latest.ended_by or lane
        lane.wait_for(Stamp(giver.id, 0, [], ready), ready, 0, None)
        task.start = lane.time
        lane.spend(length)
        task.end, task.ended_by = lane.time, lane
        lane.moved += 0 if task.act is Act.WORK else task.size
        if self._run.activities is not None:
            name = kernel_name(task.op) if task.act is Act.WORK else f"{task.size:,} bytes"
            self._run.record(lane, name, task.start)
