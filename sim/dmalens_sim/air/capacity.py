"""Counts the buffers that are live at once in a core's L1 and in a segment's L2."""

from typing import Final

from dmalens_parser.dialects.air.effects import L1
from dmalens_parser.ir import Op
from dmalens_sim.air.accesses import AirMemory
from dmalens_sim.air.hazards import AirHazard, AirKind
from dmalens_sim.model.hazards import Hazard, note

_KIB: Final = 1024
_STACK: Final = _KIB
_MOST_NOTES: Final = 4

Live = dict[Op, AirMemory]  # by the op that allocates it, which has one buffer however often it runs


def _total(buffers: list[AirMemory]) -> int:
    return sum([memory.size or 0 for memory in buffers])


class Capacities:
    """A file names no device, so without one it is judged by the largest."""

    def __init__(self, device: str | None) -> None:
        name = device or "npu2"
        self._l1 = (32 if name == "xcvc1902" else 64) * _KIB
        self._l2 = (4 if name.startswith("npu1") else 8) * 512 * _KIB
        self._array = "npu1" if name.startswith("npu1") else "npu2"
        self._crowded: dict[Op, list[AirMemory]] = {}

    def _room(self, memory: AirMemory) -> int:
        return self._l1 - _STACK if memory.level == L1 else self._l2

    def allocate(self, live: Live, op: Op, memory: AirMemory) -> None:
        live[op] = memory
        alike = [one for one in live.values() if one.level == memory.level]
        if op not in self._crowded and _total(alike) > self._room(memory):
            self._crowded[op] = alike

    def hazards(self) -> list[Hazard]:
        """The compiler may cut a buffer down to the part in use, so only those count that are used whole."""
        found: dict[object, Hazard] = {}
        for op, alike in self._crowded.items():
            counted = [memory for memory in alike if memory.is_used_whole]
            if counted and counted[-1].origin is op and _total(counted) > self._room(counted[0]):
                found.setdefault(counted[0].origin, self._hazard(op, counted))
        return list(found.values())

    def _hazard(self, op: Op, buffers: list[AirMemory]) -> Hazard:
        total, is_l1 = _total(buffers), buffers[0].level == L1
        limit = f"a core has {self._l1:,}, with its stack" if is_l1 else f"all of {self._array} has {self._l2:,}"
        message = f"with this buffer {total:,} bytes of {'L1' if is_l1 else 'L2'} are in use, and {limit}"
        largest = sorted(buffers[:-1], key=lambda memory: -(memory.size or 0))[:_MOST_NOTES]
        notes = [note(one.origin or op, f"this takes {one.size or 0:,} bytes") for one in largest]
        return AirHazard(AirKind.CAPACITY, op, message, not is_l1 or total > self._l1, notes, "use smaller tiles")
