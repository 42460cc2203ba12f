"""The DMA registers behind the addresses of a lowered sequence."""

from enum import Enum
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import MM2S, S2MM, Channel
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.folding import Numbers

TOKEN_BIT: Final = 1 << 31
RUNNING_BIT: Final = 1 << 19
LOCK_STRIDE: Final = 0x10
_COLUMN_SHIFT: Final = 25
_ROW_SHIFT: Final = 20
_WAITING_SHIFT: Final = 20  # three bits of the status word count the waiting tasks


class Register(Enum):
    CONTROL = 0
    QUEUE = 1
    STATUS = 2


def address_of(op: Op, numbers: Numbers) -> int | None:
    """Returns the address in the array that a write, a poll or a patch names."""
    address = numbers.field(op, "address" if op.get("addr") is None else "addr")
    column, row = op.integer("column"), op.integer("row")
    if address is None:
        return None
    if column is None or row is None:
        return address & 0xFFFFFFFF
    return column << _COLUMN_SHIFT | row << _ROW_SHIFT | address & 0xFFFFF


def split_address(address: int) -> tuple[int, int, int]:
    """Returns the column, the row, and the offset in that tile."""
    return address >> _COLUMN_SHIFT, address >> _ROW_SHIFT & 0x1F, address & 0xFFFFF


def registers_at(target: Target, address: int, words: int) -> list[tuple[Register, Channel]]:
    """Returns the channel registers among `words` words from `address`."""
    column, row, offset = split_address(address)
    limits = target.limits_of_row(row)
    layout = limits.registers
    found: list[tuple[Register, Channel]] = []
    end = offset + 4 * words
    if layout is None or end <= layout.control:
        return found
    for direction, count in ((S2MM, limits.s2mm), (MM2S, limits.mm2s)):
        for index in range(count):
            control = layout.control + 8 * index + (layout.control_mm2s if direction == MM2S else 0)
            status = layout.status + 4 * index + (layout.status_mm2s if direction == MM2S else 0)
            if offset <= control < end:
                found.append((Register.CONTROL, Channel(column, row, direction, index)))
            if offset <= control + 4 < end:
                found.append((Register.QUEUE, Channel(column, row, direction, index)))
            if offset <= status < end:
                found.append((Register.STATUS, Channel(column, row, direction, index)))
    return found


def most_waiting(value: int, mask: int) -> int:
    """Returns the most tasks that can be waiting once a poll of the status word has matched."""
    return ((value & mask) | ~mask) >> _WAITING_SHIFT & 0b111


def control_writes(op: Op, data: list[int]) -> list[tuple[int, int]]:
    """Returns each offset that the bytes of some control packets write in their tile, and the word."""
    if min(data, default=0) < 0:
        raise UndecidedError(op, "what these control packets do is not known without their words")
    words = [int.from_bytes(bytes(data[at : at + 4]), "little") for at in range(0, len(data), 4)]
    found: list[tuple[int, int]] = []
    while words:
        head, beats = words[0], (words[0] >> 20 & 3) + 1
        if head >> 22 & 3 or len(words) <= beats:
            raise UndecidedError(op, "only control packets that write are simulated")
        found += [((head & 0xFFFFF) + 4 * at, word) for at, word in enumerate(words[1 : beats + 1])]
        words = words[beats + 1 :]
    return found
