"""Who has touched a buffer: that gives the order of the data, and the pairs of accesses that nothing may order."""

from typing import Final

from dmalens_parser.dialects.air.effects import L1, Air
from dmalens_parser.ir import Op, Value
from dmalens_sim.air.tasks import AirTask, Member
from dmalens_sim.engine.agents import Schedule
from dmalens_sim.engine.memory import Memory
from dmalens_sim.engine.races import Access, overlap
from dmalens_sim.model.patterns import Pattern

_BATCH: Final = 32
_VISITS_PER_STEP: Final = 4


class AirAccess(Access):
    def __init__(self, task: AirTask, op: Op, value: Value, memory: Memory, writes: bool, walk: Pattern | None) -> None:
        super().__init__(memory, writes, None if walk is None else walk.footprint(walk.count() * walk.unit))
        self.task = task
        self.op = op
        self.value = value
        self.is_exact = True  # A kernel may keep to a part of what it is given.
        self.frees = False

    def is_whole(self) -> bool:
        size, footprint = self.memory.size, self.footprint
        return size is not None and footprint is not None and footprint.offset <= 0 and footprint.unit >= size


class _Batch:
    """Accesses that were made one after the other, and the range that they lie in."""

    def __init__(self, first: AirAccess) -> None:
        self.accesses = [first]
        self.start = first.start()
        self.end = first.end()
        self.has_unknown = first.footprint is None

    def add(self, access: AirAccess) -> None:
        self.accesses.append(access)
        self.start, self.end = min(self.start, access.start()), max(self.end, access.end())
        self.has_unknown = self.has_unknown or access.footprint is None


class AirMemory(Memory):
    def __init__(self, name: str, size: int | None, unit: int, level: int | None) -> None:
        super().__init__(name, size, unit)
        self.checked = False
        self.level = level
        self.core: object = None  # that allocated it
        self.is_filled = False  # by a transfer
        self.is_used_whole = False
        self._batches: list[list[_Batch]] = [[], []]  # of the reads, and of the writes
        self._latest: dict[object, AirAccess] = {}

    def is_left_to_locks(self, core: object) -> bool:
        """L1 that is handed to a herd may be copied for each core, or be shared under locks that come later."""
        return self.level == L1 and core is not None and self.core is not core

    def near(self, access: AirAccess, writes: bool) -> list[AirAccess]:
        """Returns the earlier reads or writes that may touch what this does."""
        found: list[AirAccess] = []
        start, end, is_known = access.start(), access.end(), access.footprint is not None
        for batch in self._batches[int(writes)]:
            if batch.has_unknown or not is_known or (batch.start < end and start < batch.end):
                for one in batch.accesses:
                    is_apart = is_known and one.footprint is not None and (one.start() >= end or start >= one.end())
                    if not (one.is_empty or is_apart):
                        found.append(one)
        return found

    def remember(self, access: AirAccess) -> None:
        """A write of everything stands for all that came before, and any access for its own earlier self."""
        self.is_used_whole = self.is_used_whole or (access.is_whole() and not access.frees)
        if access.writes and access.is_whole():
            self._batches, self._latest = [[], []], {}
        key, batches = (access.writes, access.op, access.task.lane, access.start()), self._batches[int(access.writes)]
        earlier, self._latest[key] = self._latest.get(key), access
        if earlier is not None and earlier.end() == access.end():
            earlier.is_empty = True
        if batches and len(batches[-1].accesses) < _BATCH:
            batches[-1].add(access)
            return
        for batch in batches if earlier is not None else []:
            batch.accesses = [one for one in batch.accesses if not one.is_empty]
        batches[:] = [*[batch for batch in batches if batch.accesses], _Batch(access)]


class Rivals:
    """Two accesses, the earlier in the text first. `members` are theirs, if they are points of one grid."""

    def __init__(self, earlier: AirAccess, later: AirAccess, byte: int, members: tuple[Member, Member] | None) -> None:
        self.earlier = earlier
        self.later = later
        self.byte = byte
        self.members = members


class Ordering:
    def __init__(self, schedule: Schedule, has_tokens: bool, moves_data: bool) -> None:
        self.rivals: dict[tuple[Op, Op], Rivals] = {}  # the first of each pair of ops
        self.unplaced: Value | None = None  # L1 that several cores write alike, so that each has a copy of its own
        self._schedule = schedule
        self._has_tokens = has_tokens
        self._moves_data = moves_data

    def note(self, access: AirAccess, core: object) -> None:
        memory, task = access.memory, access.task
        assert isinstance(memory, AirMemory)
        if memory.is_left_to_locks(core) and not self._moves_data:
            return
        near = memory.near(access, True)
        if access.writes and (self._has_tokens or self._moves_data):
            near += memory.near(access, False)
        self._schedule.steps += len(near) // _VISITS_PER_STEP
        doubted: list[Rivals] = []
        for earlier in [one for one in near if one.task is not task]:
            members = _side_by_side(earlier.task.member, task.member)
            if members is None and access.writes and not (self._has_tokens or self._moves_data):
                continue
            self._schedule.steps += 1
            byte = overlap(earlier, access)
            members = None if byte is None else members
            if self._moves_data:
                if byte is not None or earlier.footprint is None or access.footprint is None:
                    task.needs.append(earlier.task)
                if members is not None and earlier.writes and access.writes and memory.is_left_to_locks(core):
                    self.unplaced = access.value
            elif byte is None:
                continue
            elif members is not None:
                if _collide(earlier, access) and memory.level != L1:
                    self.rivals.setdefault((earlier.op, access.op), Rivals(earlier, access, byte, members))
            else:
                if earlier.writes and not access.writes:
                    task.needs.append(earlier.task)
                if self._has_tokens and not earlier.frees and (earlier.op, access.op) not in self.rivals:
                    doubted.append(Rivals(earlier, access, byte, None))
        missing = self.not_before([one.earlier.task for one in doubted], task, True) if doubted else set()
        for one in [one for one in doubted if one.earlier.task in missing]:
            self.rivals.setdefault((one.earlier.op, access.op), one)
        memory.remember(access)

    def not_before(self, tasks: list[AirTask], later: AirTask, is_in_text_order: bool) -> set[AirTask]:
        """Returns those of the tasks that `later` does not come after. Only a channel leads back in the text.

        Through channels, an order counts only if the flow has kept it: a get may be written before what feeds it.
        """
        missing, seen, pending = set(tasks), {later}, [later]
        first = min([task.serial for task in tasks]) if is_in_text_order else 0
        at = 0
        while at < len(pending) and missing:
            task, at = pending[at], at + 1
            missing.discard(task)
            missing.difference_update(task.proven if is_in_text_order else [])
            for before in task.after:
                if before.serial >= first and before not in seen and (is_in_text_order or before.turn <= task.turn):
                    seen.add(before)
                    pending.append(before)
        self._schedule.steps += len(pending) // _VISITS_PER_STEP
        later.proven += [task for task in tasks if task not in missing]
        return missing

    def unordered(self) -> list[Rivals]:
        """Returns the rivals that are left once the gets come after the puts that fed them."""
        return [one for one in self.rivals.values() if one.members is not None or not self._is_ordered(one)]

    def _is_ordered(self, rivals: Rivals) -> bool:
        one, other = rivals.earlier.task, rivals.later.task
        return not self.not_before([one], other, False) or not self.not_before([other], one, False)


def _side_by_side(one: Member | None, other: Member | None) -> tuple[Member, Member] | None:
    """Returns the two points of one grid that these lie in. Those of a launch follow one another."""
    while one is not None and other is not None and one is not other:
        if one.run is other.run:
            return None if one.op.effect() is Air.LAUNCH else (one, other)
        one, other = (one.outer, other) if one.depth >= other.depth else (one, other.outer)
    return None


def _collide(earlier: AirAccess, later: AirAccess) -> bool:
    """Cores that copy the same elements to the same place do no harm."""
    if not (earlier.writes and later.writes and earlier.is_exact and later.is_exact) or earlier.frees or later.frees:
        return False
    first, second = earlier.task.source, later.task.source
    if first is None or second is None or first.view.memory is not second.view.memory:
        return True
    if first.walk is None or second.walk is None:
        return False
    return first.walk.offset - earlier.start() != second.walk.offset - later.start()
