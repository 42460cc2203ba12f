"""The host's side of one run: the queues and tokens that a sequence acts on.

Nothing here knows whether data can flow. It counts, and where it cannot count
it assumes the best, so that no fault rests on something unknown.
"""

from dmalens_parser.attributes import Use
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import AnyEffect
from dmalens_parser.types import ShapedType
from dmalens_sim.aie.model import registers
from dmalens_sim.aie.model.channels import S2MM, Channel, channel_symbol, synced_channel
from dmalens_sim.aie.model.registers import Register
from dmalens_sim.aie.model.tasks import issues_token, pushes_for
from dmalens_sim.aie.model.unknown_ops import has_unknown_effect
from dmalens_sim.aie.queues.events import Event, Fault, Trace
from dmalens_sim.aie.queues.leases import Leases
from dmalens_sim.aie.queues.queue import Push, Queue, QueuedLease, QueueSnapshot
from dmalens_sim.aie.queues.setting import Setting, WrittenTask
from dmalens_sim.engine.inputs import Inputs
from dmalens_sim.model.folding import Numbers


class ConfiguredTask(QueuedLease):
    """One execution of a configure."""

    def __init__(self, configure: Op, written: WrittenTask, lane: "_Lane") -> None:
        super().__init__(configure)
        self.written = written
        self.lane = lane


class _Lane:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.key = channel.key()
        self.queue = Queue()
        self.starved = False
        self.reported_level = 0
        self.unclaimed: list[Op] = []  # pushes without a token that a starved wait has passed over
        # Waits that took an older token, each with the push it meant, until something relies on them.
        self.early_waits: list[tuple[Event, Push]] = []


class TrackerSnapshot:
    def __init__(self, queues: dict[_Lane, QueueSnapshot], held_ids: object) -> None:
        self.queues = queues
        self.held_ids = held_ids


class Tracker:
    def __init__(self, setting: Setting, choices: Inputs, trace: Trace) -> None:
        self.events: dict[tuple[Fault, Op], Event] = {}
        self.visited: set[Op] = set()
        self._setting = setting
        self._choices = choices
        self._trace = trace
        self._lanes: dict[object, _Lane] = {}
        self._forgotten: list[Channel] = list(setting.fed_elsewhere)
        self._forgot_all = False
        self._has_early_waits = False
        self._leases = None if setting.target is None else Leases(setting.target, setting.static_ids, trace, self._note)

    def act(self, op: Op, named_task: object, numbers: Numbers) -> ConfiguredTask | None:
        """Does what the op asks for, and returns the task that it configures, if any."""
        effect = op.effect()
        self.visited.add(op)
        if self._has_early_waits and effect not in (Aie.AWAIT, Aie.WAIT, Aie.FREE):
            self._has_early_waits = False
            for lane in self._lanes.values():
                lane.early_waits.clear()
        if effect is Aie.CONFIGURE or effect is Aie.CONFIGURE_AND_START:
            written = self._setting.task(op)
            task = ConfiguredTask(op, written, self._lanes.get(written.key) or self._lane(written.channel))
            if self._leases is not None:
                self._leases.configure(task, written.ids, task.lane.channel, task.lane.key)
            if effect is Aie.CONFIGURE_AND_START:
                self._start(op, task)
            return task
        if effect is Aie.START or effect is Aie.AWAIT or effect is Aie.FREE:
            self._use_task(op, effect, named_task)
        elif effect is Aie.MEMCPY or effect is Aie.PUSH:
            self._push_descriptor(op, effect)
        elif effect is Aie.WAIT:
            self._wait_on_channel(op, numbers)
        elif effect is Aie.WRITE_REGISTER or effect is Aie.POLL:
            self._touch_registers(op, numbers)
        elif effect is Aie.RESET:
            self._assume_finished(op)
            self._forget_like(self._setting.channel(op))
        elif effect is Aie.RELOAD and not op.regions:
            self._reload()
        elif has_unknown_effect(op):
            self.forget()
        return None

    def finish(self) -> None:
        if self._leases is not None:
            self._leases.finish()
            self._leases = None  # It refers back to this tracker.
        for lane in self._lanes.values():
            queue = lane.queue
            if queue.token_count() and not lane.starved:
                issuers = [queue.blurred_from.op] if queue.blurred and queue.blurred_from else []
                issuers += [push.op for push in queue.tokens]
                self._record(Fault.TOKEN_LEFT, issuers[0], lane, issuers, queue.token_count())

    def _record(self, fault: Fault, op: Op, lane: _Lane, others: list[Op], count: int) -> Event:
        return self._note(fault, op, lane.channel, others, count)

    def _note(self, fault: Fault, op: Op, channel: Channel, others: list[Op], count: int) -> Event:
        event = Event(fault, op, channel, others, count)
        event.inputs = self._choices.describe()
        event.guessed = self._choices.guessed
        event.exact = not self._choices.sampled
        event.always = not self._choices.taken
        first = self.events.setdefault((fault, op), event)
        if first is not event and first.harmless:
            self.events[fault, op] = event
        return event

    def _lane(self, channel: Channel) -> _Lane:
        key = channel.key()
        lane = self._lanes.get(key)
        if lane is None:
            lane = self._lanes[key] = _Lane(channel)
            lane.queue.uncertain = self._forgot_all or any(channel.may_be(other) for other in self._forgotten)
        return lane

    def _use_task(self, op: Op, effect: AnyEffect, task: object) -> None:
        if not isinstance(task, ConfiguredTask):
            if effect is not Aie.FREE:
                self.forget()
            elif self._leases is not None:
                self._leases.forget()
        elif effect is Aie.START:
            self._start(op, task)
        elif effect is Aie.AWAIT:
            self._await(op, task)
            self._release(task)
        elif task.freed_by is None:
            task.freed_by, self._trace.frees_tasks = op, True
            self._release(task)
        else:
            self._record(Fault.FREED_TWICE, op, task.lane, [task.op], 0).cause = task.freed_by

    def _release(self, task: ConfiguredTask) -> None:
        if self._leases is not None:
            self._leases.release(task)

    def _assume_finished(self, cause: Op) -> None:
        if self._leases is not None:
            self._leases.assume_finished(cause)

    def _pushed(self, lease: QueuedLease, push: Push, lane: _Lane) -> None:
        lease.last_push, target = push, self._setting.target
        if self._leases is not None and target is not None:
            self._leases.pushed(lease, push, lane.key, target.architecture.queue_depth * self._setting.splits_repeats)

    def _waited(self, op: Op, lane: _Lane) -> None:
        if self._leases is not None:
            self._leases.waited(op, lane.channel, lane.key, lane.queue.finished)

    def _start(self, op: Op, task: ConfiguredTask) -> None:
        if task.freed_by is not None:
            self._record(Fault.STARTED_AFTER_FREE, op, task.lane, [task.op], 0).cause = task.freed_by
        started = self._trace.started.setdefault(op, [])
        if task.op not in started:
            started.append(task.op)
            self._trace.starts.setdefault(task.op, []).append(op)
        slots, target, start = 1, self._setting.target, self._setting.start(op)
        count = start.repeat if start.has_own_repeat else task.written.repeat
        if count is not None and target is not None and target.architecture.max_repeat and self._setting.splits_repeats:
            slots = pushes_for(count, target.architecture.max_repeat)
        token = task.written.has_token and not start.drops_token
        self._pushed(task, self._push(op, task.lane, task, slots, token), task.lane)

    def _push_descriptor(self, op: Op, effect: AnyEffect) -> None:
        lane = self._lane(self._setting.channel(op))
        token = issues_token(op, None, lane.channel.direction == S2MM)
        if effect is Aie.MEMCPY and not token:
            lane.queue.uncertain = lane.queue.uncertain or lane.channel.direction is None
        push = self._push(op, lane, None, 1, token)
        if effect is Aie.MEMCPY and self._leases is not None:
            self._pushed(self._leases.write(op, lane.channel, lane.key), push, lane)

    def _push(self, op: Op, lane: _Lane, task: ConfiguredTask | None, slots: int, token: bool) -> Push:
        queue, target = lane.queue, self._setting.target
        depth = target.architecture.queue_depth if target else 0
        before = queue.outstanding()
        # 1 if the last slot needs the first task to have left the queue; 2 if even that is not enough.
        level = min(before + slots - depth, 2) if depth else 0
        for reached in range(lane.reported_level + 1, level + 1):
            lane.reported_level = reached
            fault = Fault.QUEUE_FULL if reached == 1 else Fault.QUEUE_OVERRUN
            self._record(fault, op, lane, [push.op for push in queue.unfinished()], before + slots)
        self._trace.peak[lane.key] = max(self._trace.peak.get(lane.key, 0), before + slots)
        self._trace.occupancy[op] = max(self._trace.occupancy.get(op, 0), before + slots)
        if token:
            self._trace.token_pushes.setdefault(lane.key, {})[op] = None
        return queue.push(op, task, slots, token)

    def _await(self, op: Op, task: ConfiguredTask) -> None:
        lane, own = task.lane, task.last_push
        self._trace.awaited[lane.key] = lane.channel
        if not task.written.has_token:
            # The compiler rejects this. Go on as if it were mended, so that it is the only fault.
            event = self._record(Fault.NO_TOKEN, op, lane, [own.op] if own else [], 0)
            event.cause = task.op
            if own is not None and own.number > lane.queue.finished:
                event.in_step = not lane.queue.tokens or lane.queue.tokens[0].number > own.number
            lane.queue.finished = max(lane.queue.finished, own.number if own else 0)
            self._waited(op, lane)
            return
        queue = lane.queue
        skipped = queue.blurred_from if queue.blurred and not queue.uncertain and own in queue.tokens else None
        taken = self._wait(op, lane) or (None if skipped is None else Push(skipped.op, skipped.task, 0))
        if taken is None or taken.task is task or (own is not None and own.number <= taken.number):
            return
        older = [taken.op]
        for push in lane.queue.tokens:
            if push.task is task or own is None:
                break
            older.append(push.op)
        event = self._record(Fault.OLDER_TOKEN, op, lane, older, len(older))
        if own is not None:
            event.cause = own.op
            lane.early_waits.append((event, own))
            self._has_early_waits = True

    def _wait(self, op: Op, lane: _Lane) -> Push | None:
        queue = lane.queue
        if not queue.token_count() and not self._takes_from_twin(lane) and not queue.uncertain:
            lane.starved = True
            unfinished = [push.op for push in queue.unfinished()]
            event = self._record(Fault.NO_TOKEN, op, lane, unfinished or lane.unclaimed, 0)
            event.cause = queue.last_wait
            event.in_step = True
            lane.unclaimed = event.others[:-1]
        else:
            lane.unclaimed = []
        pending = queue.unfinished()
        taken = queue.take_token(op)
        self._waited(op, lane)
        if taken is not None:
            proven = [push.op for push in pending if push.number < taken.number] + [taken.op]
            self._trace.finished_by.setdefault(op, {}).update(dict.fromkeys(proven))
        for event, meant in lane.early_waits:
            event.harmless = event.harmless or (taken is not None and meant.number <= taken.number)
        return taken

    def _takes_from_twin(self, lane: _Lane) -> bool:
        """A channel that the compiler chooses may be one that the sequence also names by number."""
        twins = [other for other in self._lanes.values() if other is not lane and other.channel.may_be(lane.channel)]
        fed = [twin for twin in twins if twin.queue.token_count() or twin.queue.uncertain]
        for twin in fed:
            twin.queue.forget()
        return bool(fed)

    def _wait_on_channel(self, op: Op, numbers: Numbers) -> None:
        channel = synced_channel(op, numbers) if channel_symbol(op) is None else self._setting.channel(op)
        if channel.is_placed() or channel.owner is not None:
            self._trace.awaited[channel.key()] = channel
            self._wait(op, self._lane(channel))
        else:
            self._assume_finished(op)
            self._forget_like(channel)

    def _touch_registers(self, op: Op, numbers: Numbers) -> None:
        if op.effect() is Aie.POLL:
            self._assume_finished(op)
        if op.get("buffer") is not None:
            return
        address, words, target = registers.address_of(op, numbers), _words_written(op), self._setting.target
        if address is None or words is None or target is None or not target.architecture.has_registers:
            self.forget()
            return
        value, mask = numbers.field(op, "value"), numbers.field(op, "mask")
        for register, channel in registers.registers_at(target, address, words):
            if op.effect() is Aie.POLL:
                if register is Register.STATUS:
                    known = value is not None and mask is not None
                    self._limit_like(channel, registers.most_waiting(value or 0, mask or 0) if known else 0)
            elif register is Register.CONTROL:
                self._limit_like(channel, 0)  # it may be a reset
            elif register is Register.QUEUE and value is not None and op.get("mask") is None:
                self._push(op, self._lane(channel), None, 1, value & registers.TOKEN_BIT != 0)
            elif register is Register.QUEUE:
                self._forget_like(channel)

    def _limit_like(self, channel: Channel, outstanding: int) -> None:
        for lane in self._lanes.values():
            if lane.channel.may_be(channel):
                lane.queue.at_most(outstanding)

    def _forget_like(self, channel: Channel) -> None:
        if not any(known.key() == channel.key() for known in self._forgotten):
            self._forgotten.append(channel)
        self._forgot_all = self._forgot_all or len(self._forgotten) > 256
        for lane in self._lanes.values():
            if lane.channel.may_be(channel):
                lane.queue.forget()

    def _reload(self) -> None:
        """Loading a configuration empties the queues. What becomes of waiting tokens is not known."""
        if self._leases is not None:
            self._leases.forget()
        for lane in self._lanes.values():
            lane.queue.at_most(0)
            if lane.queue.token_count():
                lane.queue.forget()

    def forget(self) -> None:
        self._forgot_all = self._trace.opaque = True
        if self._leases is not None:
            self._leases.forget()
        for lane in self._lanes.values():
            lane.queue.forget()

    def snapshot(self) -> TrackerSnapshot:
        return TrackerSnapshot({lane: QueueSnapshot(lane.queue) for lane in self._lanes.values()}, self._held_ids())

    def _held_ids(self) -> object:
        return None if self._leases is None else self._leases.state()

    def _since(self, snapshot: TrackerSnapshot) -> list[tuple[Queue, QueueSnapshot]]:
        return [(lane.queue, snapshot.queues.get(lane) or QueueSnapshot(None)) for lane in self._lanes.values()]

    def is_back_at(self, snapshot: TrackerSnapshot) -> bool:
        return all(queue.is_back_at(before) for queue, before in self._since(snapshot))

    def fast_forward(self, snapshot: TrackerSnapshot, times: int) -> int:
        """Does what was done since the snapshot again, up to that many times, and returns how many."""
        if snapshot.held_ids != self._held_ids():
            return 0
        changes = self._since(snapshot)
        for queue, before in changes:
            times = queue.rounds_left(before, times)
        if times:
            for queue, before in changes:
                queue.fast_forward(before, times)
        return times


def _words_written(op: Op) -> int | None:
    data = op.get("data")
    if not isinstance(data, Use):
        return len(op.items("values")) or 1
    return data.type.element_count() if isinstance(data.type, ShapedType) else None
