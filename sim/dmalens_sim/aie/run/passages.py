"""The log of what a sequence's transfers move to and from its arguments, kept through skipped rounds too."""

from dmalens_parser.ir import Op
from dmalens_sim.aie.run.journal import PushCommand
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.jobs import ENDLESS, Descriptor
from dmalens_sim.engine.memory import Memory
from dmalens_sim.model.coverage import Shape, shape_of


class Passage:
    """What one descriptor of one push reaches, so many `times`. After a skipped loop, of that push in each round."""

    def __init__(self, op: Op, channel: DmaChannel, memory: Memory, offset: int, shape: Shape, times: int) -> None:
        self.op = op
        self.channel = channel
        self.memory = memory
        self.offset = offset
        self.shape = shape
        self.times = times
        self.name = ""  # of its task
        self.volume = 0  # of one push


class Passages:
    def __init__(self) -> None:
        self.log: list[Passage] = []
        self.doubts: dict[Memory | None, str] = {}  # why a buffer's log is not whole; None stands for all buffers
        self.is_open = True
        self._shapes: dict[object, tuple[Shape, int] | None] = {}
        self._iterated: set[Descriptor] = set()
        # A skip leaves the addresses that the sequence has worked out for the iteration under way as they were.
        self._due: dict[Op, int] = {}  # where each descriptor would begin next
        self._lags: dict[Op, int] = {}  # by how much it is behind, until the loop at step `_head` goes round
        self._head = 0

    def add(self, push: PushCommand) -> None:
        for descriptor in push.chain if self.is_open else []:
            memory, pattern = descriptor.memory, descriptor.pattern
            if memory is None or not memory.is_argument or not descriptor.length:
                continue
            found = None if pattern is None or push.job.is_out_of_order else self._shape(descriptor, push.runs)
            if found is None or pattern is None:
                self.doubts.setdefault(memory, "where one of its transfers goes is not known")
                continue
            op = descriptor.op
            if op in self._due:
                self._lags[op] = self._due.pop(op) - pattern.offset
            passage = Passage(op, push.channel, memory, pattern.offset + self._lags.get(op, 0), found[0], found[1])
            passage.name, passage.volume = push.name, descriptor.length * push.runs
            self.log.append(passage)

    def _shape(self, descriptor: Descriptor, runs: int) -> tuple[Shape, int] | None:
        pattern, steps, stride = descriptor.pattern, descriptor.iteration_size, descriptor.iteration_stride
        assert pattern is not None
        if runs % steps and stride:  # It stops within its iteration, and a later start would go on from there.
            is_resumed = descriptor in self._iterated or descriptor.first_iteration > 0
            self._iterated.add(descriptor)
            if is_resumed or runs > steps:
                return None
        key = (tuple(pattern.dimensions), pattern.unit, descriptor.length, runs, steps, stride)
        if key not in self._shapes:
            walk = pattern.resized(descriptor.length // pattern.unit)
            outer = [(runs, stride)] if runs <= steps or not stride else [(runs // steps, 0), (steps, stride)]
            shape, times = shape_of(outer + walk, pattern.unit)
            volume = shape[0] * times
            for size, step in shape[1]:
                volume *= size if step > 0 else 0
            is_whole = runs != ENDLESS and not pattern.padding and volume == descriptor.length * runs
            self._shapes[key] = (shape, times) if is_whole else None
        return self._shapes[key]

    def firsts(self, since: int) -> dict[Op, int]:
        """Returns where each descriptor first began, from that entry on."""
        return {passage.op: passage.offset for passage in self.log[since:][::-1]}

    def pass_back_to(self, step: int) -> None:
        if self._lags and step <= self._head:
            self._lags = {}

    def repeat(self, since: int, rounds: int, moves: dict[Op, int], head: int) -> None:
        """Adds so many more rounds of the entries from that one on. In each, a descriptor `moves` by so many bytes."""
        moves = {op: move for op, move in moves.items() if op not in self._due and not self._lags.get(op)}
        self._due |= {op: first + moves[op] * (rounds + 1) for op, first in self.firsts(since).items() if op in moves}
        self._head = head
        for old in self.log[since:]:
            move = moves.get(old.op)
            if move is None:
                self.doubts.setdefault(old.memory, "how one of its transfers moves in a long loop is not known")
                continue
            shape, times = shape_of([(rounds, abs(move)), *old.shape[1]], old.shape[0])
            offset = old.offset + min(move, move * rounds)
            new = Passage(old.op, old.channel, old.memory, offset, shape, old.times * times)
            new.name, new.volume = old.name, old.volume
            self.log.append(new)
