"""Buffers, their bytes where those matter, and the views that ops have of them."""

from array import array
from math import prod
from typing import TYPE_CHECKING, Final

from dmalens_parser.ir import Op
from dmalens_parser.types import DYNAMIC, Type
from dmalens_sim.model.patterns import PADDING, Pattern

if TYPE_CHECKING:
    from dmalens_sim.engine.races import Access, TimedAccess, Trail

UNKNOWN_BYTE: Final = -1
MAX_BYTES_KEPT: Final = 1 << 25  # What lies further into a buffer stays unknown.

_MAX_BYTES_IN_KEY: Final = 256
_PAGE: Final = 1024  # bytes
_UNKNOWN_PAGE: Final = array("h", [UNKNOWN_BYTE]) * _PAGE


class Memory:
    def __init__(self, name: str, size: int | None, unit: int) -> None:
        self.name = name
        self.size = size
        self.unit = unit
        # Only what is written takes room: two bytes for each, so that one can be unknown.
        self._pages: dict[int, array[int]] = {}
        self._zeros = 0  # So many bytes are 0 until they are written.
        self._length = 0  # All beyond is unknown.
        self.version = 0
        self.checked = True  # for races
        self.is_argument = False  # of a sequence, so that only its transfers touch it
        self.race: tuple[TimedAccess, TimedAccess] | None = None  # the first, with its earlier access first
        self.loaded: set[int] = set()  # where a program has read a value that steers it
        self.written: set[int] | None = None  # of a buffer that began with no contents, while that is few bytes
        self.sent_blank_by: Op | None = None  # the first descriptor that sent it before anything had written it
        self.needs_kernel = False  # A channel sends it and none fills it.
        self.kernel: object = None  # the kernel that is then taken to write it, and by which argument
        self.headers: dict[int, int] = {}  # where a receiver has put the header of a packet, and its id
        self.origin: Op | None = None  # the op that gave a function this buffer; None for an argument
        self.serial = 0  # tells apart the buffers of one origin
        self.freed_by: Op | None = None
        self.histories: list[Trail] = []  # of the agents that clocks order, the writers first
        self.reads: list[Access] = []  # in a function: those that are still in flight
        self.writes: list[Access] = []

    def is_unknown(self) -> bool:
        return self._length == 0

    def is_blank(self) -> bool:
        """Returns whether it is sure that nothing has written any of it."""
        return self.written is not None and not self.written

    def state_key(self) -> object:
        return tuple(self.read(0, self._length)) if self._length <= _MAX_BYTES_IN_KEY else self.version

    def clobber(self) -> None:
        self.written = None
        if self._length:
            self.zero(0)

    def zero(self, count: int) -> None:
        """Makes so many bytes 0, and the rest unknown."""
        self._length = self._zeros = min(count, MAX_BYTES_KEPT)
        self._pages, self.written = {}, None
        self.version += 1

    def _page(self, number: int) -> "array[int]":
        page = self._pages.get(number)
        if page is None:
            zeros = min(max(self._zeros - number * _PAGE, 0), _PAGE)
            page = array("h", bytes(2 * zeros)) + _UNKNOWN_PAGE[zeros:]
        return page

    def read(self, at: int, count: int) -> list[int]:
        found: list[int] = []
        while len(found) < count and 0 <= at < self._length:
            start = at % _PAGE
            found += self._page(at // _PAGE)[start : start + count - len(found)].tolist()
            at += _PAGE - start
        return found if len(found) == count else found + [UNKNOWN_BYTE] * (count - len(found))

    def write(self, at: int, values: list[int]) -> None:
        """What lies outside the buffer is lost."""
        end = at + len(values)
        if self.written is not None and len(self.written) + len(values) <= _MAX_BYTES_IN_KEY:
            self.written.update(range(at, end))
        else:
            self.written = None
        if at < 0 or at >= MAX_BYTES_KEPT or (self.size is not None and end > self.size):
            return
        done, self._length = 0, max(self._length, end)
        while done < len(values):
            number, start = (at + done) // _PAGE, (at + done) % _PAGE
            part = values[done : done + _PAGE - start]
            page = self._pages[number] = self._page(number)
            page[start : start + len(part)] = array("h", part)
            done += len(part)
        self.version += 1

    def gather(self, pattern: Pattern, shift: int, length: int, fill: int) -> list[int]:
        if pattern.is_one_run():
            return self.read(pattern.offset + shift, length)
        data: list[int] = []
        unit = pattern.unit
        for at in pattern.addresses(length):
            if at == PADDING:
                data += [fill >> 8 * (byte % 4) & 0xFF for byte in range(len(data), len(data) + unit)]
            else:
                data += self.read(at + shift, unit)
        return data[:length]

    def scatter(self, pattern: Pattern, shift: int, data: list[int]) -> None:
        unit, start = pattern.unit, pattern.offset + shift
        if pattern.is_one_run() and start >= 0 and (self.size is None or start + len(data) <= self.size):
            self.write(start, data)
            return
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
        self.unit = element.size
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
        return Pattern(self.offset or 0, list(zip(self.shape, self.strides)), self.unit)  # noqa: B905


def dense_view(memory: Memory, offset: int | None, shape: list[int], element: Type) -> View:
    strides = [element.size]
    for size in shape[:0:-1]:
        strides.insert(0, strides[0] * max(size, 1))
    return View(memory, None if DYNAMIC in shape[1:] else offset, shape, strides[: len(shape)], element)
