"""Skips the rounds of a sequence that asks the same of the array again and again, in a loop or unrolled.

Once the array is back in an earlier state, the commands since then are one round. The sequence then *rehearses*: it
runs its next ops without the array, and each round whose commands match is skipped. Only names and host addresses may
differ. Which transfers can run at the same time repeats too, so just those pairs are compared for overlap, and a round
that could race is left to be run in full.
"""

from contextlib import suppress
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.run.host import Host, Mark
from dmalens_sim.aie.run.journal import MAX_COMMANDS, Command, PushCommand, Task
from dmalens_sim.aie.run.passages import Passages
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.moments import FOR_EVER
from dmalens_sim.engine.races import overlap

_REGISTERS_PER_STEP: Final = 32
_STEPS_TO_LOOK_AHEAD: Final = 20_000


class SkippingHost(Host):
    def skip(self, mark: object, rounds: int, anywhere: bool) -> int:
        assert isinstance(mark, Mark)
        if mark.count == self.journal.count and mark.laps == self.laps:
            return 0 if anywhere else rounds  # Only the array has moved.
        is_loop = mark.laps != self.laps
        if is_loop and (anywhere or rounds == FOR_EVER):
            return 0 if anywhere else rounds
        if not self.journal.has(mark.count):
            return 0
        return _Round(self, mark, is_loop).skip(rounds)


def _fixed(before: list[int], now: list[int], length: int) -> set[int] | None:
    """Returns the numbers that stay from round to round, if all others move on by one round."""
    present = set(now)
    fixed = {number for number in before if number in present and number + length not in present}
    return fixed if {number if number in fixed else number + length for number in before} == present else None


class _Bookmark:
    """Where the sequence stood before it rehearsed. Outside a loop, it never reads what it has set since."""

    def __init__(self, host: Host, keeps_registers: bool = True) -> None:
        self._host = host
        self._count, self._next, self._laps = host.journal.count, host.next, host.laps
        self._doubt, self._last_laps = host.network.doubt, host.last_laps.copy()
        self._registers = host.registers.copy() if keeps_registers else host.registers
        self._raw = {place: descriptor.copy() for place, descriptor in host.raw.items()}

    def go_back(self) -> None:
        host = self._host
        host.journal.take_back(self._count)
        host.next, host.laps, host.network.doubt = self._next, self._laps, self._doubt
        host.registers, host.raw, host.last_laps = self._registers, self._raw, self._last_laps


class _Round:
    """The commands since a mark, as the pattern of those to come."""

    def __init__(self, host: Host, before: Mark, is_loop: bool) -> None:
        self.host = host
        self.journal = journal = host.journal
        self.before = before
        self.now = now = host.mark()
        self.is_loop = is_loop
        self.length = now.count - before.count
        self.commands = [journal.at(number) for number in range(before.count, now.count)]
        pushes = _fixed(before.pushes, now.pushes, self.length)
        tasks = _fixed(list(before.tasks), list(now.tasks), self.length)
        self.is_settled = pushes is not None and tasks is not None and journal.lost_track_at < before.count
        self.fixed_pushes, self.fixed_tasks = pushes or set(), tasks or set()
        moving = [number for number in now.pushes if number not in self.fixed_pushes]
        # After so many rounds, each transfer that was under way has finished.
        self.lag = (now.count - min(moving)) // self.length + 1 if moving and self.length else 0
        self._verdicts: dict[tuple[int, int, int], bool] = {}
        host.schedule.steps += self.length // 8

    def skip(self, rounds: int) -> int:
        host, before, now = self.host, self.before, self.now
        if self.is_loop and self._races_alike():
            return self._jump(rounds)
        ids = [
            (task.number if task.number in self.fixed_tasks else task.number - self.length, task.ids)
            for task in now.tasks.values()
        ]
        is_whole = before.jumps == now.jumps and not before.is_mid_op and not now.is_mid_op
        if not self.is_settled or not is_whole or dict(ids) != before.ids or not self._is_nothing_at_stake():
            return 0
        done = 0
        host.is_rehearsing = True
        # The journal keeps all that is rehearsed, so a very long stretch is skipped in several goes.
        rounds_kept = MAX_COMMANDS // max(self.length, 1) + 1
        while done != rounds and done < rounds_kept and not host.owner.is_spent() and self._rehearse(done + 1):
            done += 1
        host.is_rehearsing = False
        if done:
            self._take_later_names(done * self.length)
        return done

    def _is_nothing_at_stake(self) -> bool:
        """The transfers under way will take later addresses, so none may be on its way to a race at its own."""
        journal = self.journal
        for number in range(max(journal.count - self.lag * self.length, 0), journal.count):
            push = journal.push_at(number)
            for at, other in enumerate([] if push is None else [journal.push_at(one) for one in push.beside]):
                if push is not None and (other is None or not self._is_safe(push, other, push, at)):
                    return False
        return True

    def _races_alike(self) -> bool:
        """Returns whether each iteration of a loop has the same races as this one, so that none needs a look."""
        pushes = [command for command in self.commands if isinstance(command, PushCommand)]
        if not any(push.beside for push in pushes):
            return True
        if not self.host.has_linear_addresses:
            return False
        for push in pushes:
            for number in push.beside:
                pair = self._pair(push, number, 0)
                earlier = self._pair(push, number, 1) if self.is_settled else None
                if pair is None or not (_distance(pair) == _distance(earlier) if earlier else self._stand_still(pair)):
                    return False
        return True

    def _stand_still(self, pair: tuple[PushCommand, PushCommand]) -> bool:
        earlier = [self.journal.push_at(push.number - self.length) for push in pair]
        return (
            all(old is None or _start(old) == _start(pair[at]) for at, old in enumerate(earlier))
            and earlier[0] is not None
        )

    def _pair(self, push: PushCommand, other: int, back: int) -> tuple[PushCommand, PushCommand] | None:
        """Returns a push of the round and one beside it, as they were so many rounds earlier."""
        first = self.journal.push_at(push.number - back * self.length)
        second = self.journal.push_at(other - (0 if other in self.fixed_pushes else back * self.length))
        original = self.journal.push_at(other)
        if first is None or second is None or original is None:
            return None
        return (first, second) if first.key == push.key and second.key == original.key else None

    def _jump(self, rounds: int) -> int:
        """The transfers under way keep this round's addresses, so they go unchecked, and the last rounds are run."""
        rounds = max(rounds - (self.lag if self.is_settled else 0), 0)
        if rounds:
            self.host.jumps += 1
            head = min([step for step, lap in self.host.last_laps.items() if lap > self.before.laps])
            self.host.passages.repeat(self.before.passages, rounds, self._moves(), head)
        for push in self.journal.unfinished:
            is_stale = rounds > 0 and self.is_settled and push.number not in self.fixed_pushes
            if is_stale and not self._stand_still((push, push)):
                push.job.is_checked = False
                for access in push.job.accesses or []:
                    access.forget()
        return rounds

    def _moves(self) -> dict[Op, int]:
        """Looks into the next round, to see how far the address of each descriptor moves from one to the next."""
        host, journal, steps = self.host, self.journal, self.host.program.steps
        firsts, moves = host.passages.firsts(self.before.passages), dict[Op, int]()
        if not firsts or not host.has_linear_addresses:
            return moves
        place, left, host.is_rehearsing = _Bookmark(host), host.runs_to_push.value, True
        passages, host.passages = host.passages, Passages()
        with suppress(UndecidedError):
            for _ in range(_STEPS_TO_LOOK_AHEAD + 2 * len(steps)):
                at, count = host.next, journal.count
                if at >= len(steps) or len(moves) == len(firsts):
                    break
                host.next = at + 1
                host.next = host.next if steps[at].run(host) else at
                for push in [journal.push_at(number) for number in range(count, journal.count)]:
                    for one in [] if push is None else push.chain:
                        if one.pattern is not None and one.op in firsts:
                            moves.setdefault(one.op, one.pattern.offset - firsts[one.op])
        place.go_back()
        host.is_rehearsing, host.runs_to_push.value, host.passages = False, left, passages
        return moves

    def _rehearse(self, index: int) -> bool:
        """Runs the sequence through one more round, or returns False and leaves it where it was."""
        host, journal, first = self.host, self.journal, self.journal.count
        place, host.rehearsed = _Bookmark(host, self.is_loop), 0
        try:
            matches = self._run_steps(first, index * self.length)
        except UndecidedError:
            matches = False
        if matches and (not host.schedule.is_timed or host.rehearsed == self.now.paid - self.before.paid):
            for at, model in enumerate(self.commands):
                host.repeat_outcome(journal.at(first + at), model)
            return True
        place.go_back()
        host.runs_to_push.value = 0
        return False

    def _run_steps(self, first: int, shift: int) -> bool:
        host, journal, steps, laps = self.host, self.journal, self.host.program.steps, self.host.laps
        while journal.count < first + self.length or (self.is_loop and host.next != self.now.next):
            at, checked = host.next, journal.count
            if at >= len(steps) or host.owner.is_spent() or (host.laps != laps and not self.is_loop):
                return False
            host.next = at + 1
            host.schedule.steps += 1
            if not steps[at].run(host):
                host.next = at
            for number in range(checked, journal.count):
                if number >= first + self.length or not self._matches(
                    journal.at(number), self.commands[number - first], shift
                ):
                    return False
        return not host.runs_to_push.value

    def _matches(self, command: Command, model: Command, shift: int) -> bool:
        is_fixed = model.task_number < 0 or model.task_number in self.fixed_tasks
        if command.key != model.key or command.task_number != model.task_number + (0 if is_fixed else shift):
            return False
        if isinstance(command, PushCommand) and isinstance(model, PushCommand):
            command.beside = [one if one in self.fixed_pushes else one + shift for one in model.beside]
            for at, number in enumerate(command.beside):
                other = self.journal.push_at(number)
                if other is None or not self._is_safe(command, other, model, at):
                    return False
        return True

    def _is_safe(self, push: PushCommand, other: PushCommand, model: PushCommand, at: int) -> bool:
        """Two that overlap are safe only if two that lay just like them were run to their ends, and did not race."""
        key = (model.number, at, _start(push) - _start(other))
        is_plain = len(push.chain) == len(other.chain) == 1
        verdict = self._verdicts.get(key) if is_plain else None
        if verdict is None:
            verdict = not _overlap(push, other)
            known = None if verdict else self._pair(model, model.beside[at], self.lag)
            if known is not None and other.number in self.fixed_pushes:
                verdict = _overlap(known[0], known[1])  # A transfer that streams on all the while orders each alike.
            elif known is not None:
                verdict = _distance(known) == _distance((push, other))
            self._verdicts[key] = verdict
        return verdict

    def _take_later_names(self, shift: int) -> None:
        """What is under way in the array now stands for what the sequence did so many commands later."""
        host, journal = self.host, self.journal
        moving = [push for push in journal.unfinished if push.number not in self.fixed_pushes]
        under_way = {access for push in journal.unfinished for access in push.job.accesses or []}
        for view in host.buffers:
            if view is not None:
                for history in view.memory.histories:
                    history.accesses = [one for one in history.accesses if one in under_way] or [history.last]
                    if history.last not in under_way:
                        history.last.forget()
        last = [one for one in self.commands if isinstance(one, PushCommand) and one.job is one.channel.last_job]
        jobs = [(push, push.job) for push in dict.fromkeys(moving + last)]
        for push, job in jobs:
            later = journal.at(push.number + shift)
            assert isinstance(later, PushCommand)
            job.stand_for(later.op, later.name, later.chain)
            later.job = job
        journal.unfinished = [
            push if push.number in self.fixed_pushes else journal.push_at(push.number + shift) or push
            for push in journal.unfinished
        ]
        self._take_later_tasks(shift)

    def _take_later_tasks(self, shift: int) -> None:
        host = self.host
        real = {
            task: self.journal.at(number + shift).task
            for number, task in self.now.tasks.items()
            if number not in self.fixed_tasks
        }
        labels = [(task, later, later.op, later.name, later.chain) for task, later in real.items() if later is not None]
        replaced: dict[Task, Task] = {}
        by_number = {task.number + shift: task for task in real}
        for task, later, op, name, chain in labels:
            task.op, task.name, task.chain, task.number = op, name, chain, task.number + shift
            replaced[later] = self.journal.at(task.number).task = task
        for push in self.journal.unfinished:
            push.task = by_number.get(push.task_number, push.task)
        for register, datum in enumerate(host.registers):
            if isinstance(datum, Task) and datum in replaced:
                host.registers[register] = replaced[datum]
        host.schedule.steps += len(host.registers) // _REGISTERS_PER_STEP


def _start(push: PushCommand) -> int:
    pattern = push.chain[0].pattern
    return 0 if pattern is None else pattern.offset


def _distance(pair: tuple[PushCommand, PushCommand]) -> list[int]:
    """Returns how far each descriptor of the two lies from the first."""
    return [one.pattern.offset - _start(pair[0]) for one in pair[0].chain + pair[1].chain if one.pattern is not None]


def _overlap(push: PushCommand, other: PushCommand) -> bool:
    return any(
        own.memory.race is None and overlap(own, theirs) is not None
        for own in push.accesses()
        for theirs in other.accesses()
    )
