"""Buffer descriptors as the words that a lowered sequence writes."""

from collections.abc import Callable
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.targets import TileKind
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.jobs import Descriptor
from dmalens_sim.engine.locks import Lock, LockUse
from dmalens_sim.engine.memory import View
from dmalens_sim.model.patterns import Pattern

WORDS: Final = 8
ADDRESS_WORD: Final = 1


def _layout(text: str) -> dict[str, tuple[int, int, int]]:
    """`field word shift bits`, with commas between."""
    entries = [entry.split() for entry in text.split(",")]
    return {entry[0]: (int(entry[1]), int(entry[2]), int(entry[3])) for entry in entries}


def _links(word: int) -> str:
    return (
        f"next_bd {word} 27 4, use_next_bd {word} 26 1, lock_rel_val {word} 18 7, lock_rel_id {word} 13 4,"
        f"lock_acq_enable {word} 12 1, lock_acq_val {word} 5 7, lock_acq_id {word} 0 4"
    )


_LAYOUTS: Final = {
    TileKind.SHIM: _layout(
        "buffer_length 0 0 32, buffer_offset 1 0 32, enable_packet 2 30 1, packet_id 2 19 5,"
        "d0_size 3 20 10, d0_stride 3 0 20, d1_size 4 20 10, d1_stride 4 0 20, d2_stride 5 0 20,"
        "iteration_current 6 26 6, iteration_size 6 20 6, iteration_stride 6 0 20," + _links(7)
    ),
    TileKind.MEM: _layout(
        "buffer_length 0 0 17, enable_packet 0 31 1, packet_id 0 23 5, next_bd 1 20 6, use_next_bd 1 19 1,"
        "lock_rel_val 7 24 7, lock_rel_id 7 16 8, lock_acq_enable 7 15 1, lock_acq_val 7 8 7, lock_acq_id 7 0 8"
    ),
    TileKind.CORE: _layout("buffer_length 0 0 14, enable_packet 1 30 1, packet_id 1 19 5," + _links(5)),
}


class RawDescriptor:
    def __init__(self, op: Op, kind: TileKind) -> None:
        self.op = op  # that wrote it last
        self.words: list[int | None] = [None] * WORDS
        self.buffer: View | None = None  # what its address was patched to, and how far in
        self.offset: int | None = None
        self._kind = kind
        self._layout = _LAYOUTS[kind]

    def copy(self) -> "RawDescriptor":
        other = RawDescriptor(self.op, self._kind)
        other.words, other.buffer, other.offset = self.words.copy(), self.buffer, self.offset
        return other

    def write_fields(self, op: Op) -> None:
        words = [0] * WORDS
        for name, (word, shift, bits) in self._layout.items():
            words[word] |= ((op.integer(name) or 0) & (1 << bits) - 1) << shift
        self.words = list(words)
        self.buffer = None

    def field(self, name: str) -> int:
        word, shift, bits = self._layout[name]
        value = self.words[word]
        if value is None:
            raise UndecidedError(self.op, "part of this descriptor is never written, or only known at run time")
        return value >> shift & (1 << bits) - 1

    def following(self) -> int | None:
        return self.field("next_bd") if self.field("use_next_bd") else None

    def decode(self, lock_by_id: Callable[[int], Lock]) -> Descriptor:
        """Only a shim's patched address says which buffer is meant."""
        descriptor = Descriptor(self.op, None, None, 4 * self.field("buffer_length"))
        if self.field("enable_packet"):
            descriptor.packet = self.field("packet_id")
        if self.field("lock_acq_enable"):
            value = self.field("lock_acq_val")  # negative for "at least"
            lock = lock_by_id(self.field("lock_acq_id"))
            descriptor.acquire = LockUse(self.op, lock, value if value < 64 else 128 - value, exact=value < 64)
        released = self.field("lock_rel_val")
        if released >= 64:
            raise UndecidedError(self.op, "a descriptor that releases a negative value is not simulated")
        if released:
            descriptor.release = LockUse(self.op, lock_by_id(self.field("lock_rel_id")), released)
        buffer = self.buffer
        if buffer is not None and "d0_size" in self._layout:
            descriptor.memory = buffer.memory
            if buffer.offset is not None and self.offset is not None:
                descriptor.pattern = Pattern(buffer.offset + self.offset, self._dimensions(), 4)
            descriptor.iteration_size = self.field("iteration_size") + 1
            descriptor.iteration_stride = 4 * (self.field("iteration_stride") + 1)
            descriptor.iteration = descriptor.first_iteration = self.field("iteration_current")
        return descriptor

    def _dimensions(self) -> list[tuple[int, int]]:
        """A size of 0 means that the dimension never wraps, and so is the outermost."""
        found: list[tuple[int, int]] = []
        for level in range(3):
            size = self.field(f"d{level}_size") if level < 2 else 0
            found.insert(0, (size or 1, 4 * (self.field(f"d{level}_stride") + 1)))
            if size == 0:
                break
        return found
