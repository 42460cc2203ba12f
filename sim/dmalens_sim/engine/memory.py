"""Buffers: their bytes where those matter, and who touched them when."""

from math import prod
from typing import Final

from dmalens_parser.ir import Op
from dmalens_parser.types import DYNAMIC, ShapedType, Type
from dmalens_sim.engine.agents import Agent
from dmalens_sim.model.patterns import PADDING, Footprint, Pattern, shared_byte

UNKNOWN_BYTE: Final = -1
STILL_GOING: Final = 1 << 60

_MAX_ACCESSES: Final = 64
_MAX_BYTES_KEPT: Final = 1 << 28


class Access:
    """`footprint` is None for one that touches some of the buffer, but who knows which part."""

    def __init__(self, agent: Agent, op: Op, writes: bool, footprint: Footprint | None, shift: int) -> None:
        self.agent = agent
        self.op = op
        self.writes = writes
        self.footprint = footprint
        self.shift = shift
        self.first_tick = agent.tick + 1
        self.last_tick = agent.tick + 1
        self.streams = False  # a transfer, which another may follow word by word


class Race:
    def __init__(self, memory: "Memory", earlier: Access, later: Access, byte: int) -> None:
        self.memory = memory
        self.earlier = earlier
        self.later = later
        self.byte = byte


class Memory:
    def __init__(self, name: str, size: int | None, unit: int) -> None:
        self.name = name
        self.size = size
        self.unit = unit
        self.cells: list[int] = []  # unknown beyond its end
        self.version = 0
        self.checked = True  # for races
        self.race: Race | None = None
        self.loaded: set[int] = set()  # where a program has read a value that steers it
        self.origin: Op | None = None  # the op that gave a function this buffer; None for an argument
        self.serial = 0  # tells apart the buffers of one origin
        self.freed_by: Op | None = None
        self._reads: list[Access] = []
        self._writes: list[Access] = []

    def touch(self, access: Access) -> None:
        if self.race is not None:
            return
        self._check(access, self._writes)
        if access.writes:
            self._check(access, self._reads)
        own = self._writes if access.writes else self._reads
        for index in range(len(own)):
            old = own[index]
            if old.agent is access.agent and old.footprint is access.footprint and old.shift == access.shift:
                own[index] = access
                return
        own.append(access)
        if len(own) > _MAX_ACCESSES:
            own.pop(0)

    def _check(self, access: Access, others: list[Access]) -> None:
        agent = access.agent
        for other in others:
            if agent.knows(other.agent.id, other.last_tick):
                continue
            # Results that are streamed back over the input that they come from.
            if access.streams and other.streams and not other.writes and agent.knows(other.agent.id, other.first_tick):
                continue
            # The next part of that input. How far the results have come is not tracked.
            is_ahead = access.streams and other.streams and not access.writes and other.last_tick == STILL_GOING
            if is_ahead and other.agent.knows(agent.id, 1):
                continue
            byte = self._shared_byte(access, other)
            if byte is not None:
                self.race = Race(self, other, access, byte)
                return

    def _shared_byte(self, a: Access, b: Access) -> int | None:
        if a.footprint is not None and b.footprint is not None:
            return shared_byte(a.footprint, a.shift, b.footprint, b.shift)
        known = a.footprint or b.footprint
        return 0 if known is not None and self.size is not None and known.run >= self.size else None

    def forget_accesses(self) -> None:
        self._reads, self._writes = [], []

    def clobber(self) -> None:
        if self.cells:
            self.cells = []
            self.version += 1

    def read(self, at: int, count: int) -> list[int]:
        found = self.cells[at : at + count] if at >= 0 else []
        return found if len(found) == count else found + [UNKNOWN_BYTE] * (count - len(found))

    def write(self, at: int, values: list[int]) -> None:
        """What lies outside the buffer is lost."""
        end = at + len(values)
        if at >= 0 and end <= (_MAX_BYTES_KEPT if self.size is None else self.size):
            if len(self.cells) < end:
                self.cells += [UNKNOWN_BYTE] * (end - len(self.cells))
            self.cells[at:end] = values
            self.version += 1

    def gather(self, pattern: Pattern, shift: int, length: int, fill: int) -> list[int]:
        data: list[int] = []
        unit = pattern.unit
        for at in pattern.addresses(length):
            if at == PADDING:
                data += [fill >> 8 * (byte % 4) & 0xFF for byte in range(len(data), len(data) + unit)]
            else:
                data += self.read(at + shift, unit)
        return data[:length]

    def scatter(self, pattern: Pattern, shift: int, data: list[int]) -> None:
        unit = pattern.unit
        for index, at in enumerate(pattern.addresses(len(data))):
            if at != PADDING:
                self.write(at + shift, data[index * unit : (index + 1) * unit])


class View:
    """A memref. The offset and strides count bytes; an offset of None is somewhere unknown."""

    def __init__(self, memory: Memory, offset: int | None, shape: list[int], strides: list[int], element: Type) -> None:
        self.memory = memory
        self.offset = offset
        self.shape = shape
        self.strides = strides
        self.element = element
        self.unit = bytes_of(element)
        self.base = offset
        self.parent: View | None = None  # the view that it is meant to lie in
        self.strays = False  # it, or a view that it lies in, reaches outside its parent

    def count(self) -> int:
        return prod([max(size, 0) for size in self.shape])

    def bytes(self) -> int:
        return self.count() * self.unit

    def is_dense(self) -> bool:
        expected = self.unit
        for index in range(len(self.shape) - 1, -1, -1):
            if self.shape[index] != 1 and self.strides[index] != expected:
                return False
            expected *= max(self.shape[index], 1)
        return True

    def address(self, indices: list[int] | None) -> int | None:
        if indices is None or self.offset is None or len(indices) != len(self.strides):
            return None
        address = self.offset
        for at, index in enumerate(indices):
            address += index * self.strides[at]
        return address

    def holds(self, indices: list[int]) -> bool:
        for at, size in enumerate(self.shape[: len(indices)]):
            if indices[at] < 0 or (size != DYNAMIC and indices[at] >= size):
                return False
        return True

    def walk(self) -> Pattern:
        return Pattern(self.offset or 0, self.unit, list(zip(self.shape, self.strides)))  # noqa: B905


def bytes_of(element: Type) -> int:
    """0 if it is not known."""
    if "bfp16ebs" in element.text:
        return 9 if "v8" in element.text else 17
    if isinstance(element, ShapedType) and element.kind == "vector":
        return (element.element_count() or 0) * bytes_of(element.element)
    return 4 if element.text == "index" else (element.bits + 7) // 8


def dense_view(memory: Memory, offset: int | None, shape: list[int], element: Type) -> View:
    strides = [bytes_of(element)]
    for size in shape[:0:-1]:
        strides.insert(0, strides[0] * max(size, 1))
    return View(memory, None if DYNAMIC in shape[1:] else offset, shape, strides[: len(shape)], element)
