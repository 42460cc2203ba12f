"""Tells which cores and which ends of fifos are copies of each other."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.run.compiled_device import CompiledDevice
from dmalens_sim.engine.program import Work

_HOPS: Final = 4  # from a core to the host, through a mem tile

FifoEnd = tuple[Op, int]


class Kinds:
    """Copies have one number. Two ends are copies if they are alike, and so is all that they lead to."""

    def __init__(self, compiled: CompiledDevice) -> None:
        self._numbers: dict[object, int] = {}
        self.cores: dict[Tile, int] = {}
        uses: dict[FifoEnd, tuple[int, int]] = {}
        for tile, compiler in compiled.cores.items():
            steps = [
                tuple(step.calls) if isinstance(step, Work) else step.op.spec.name for step in compiler.program.steps
            ]
            self.cores[tile] = self._number((tuple(steps), tuple([fifo.bytes_at(end) for fifo, end in compiler.ends])))
            for index, (fifo, end) in enumerate(compiler.ends):
                uses[fifo.op, end] = (self.cores[tile], index)
        ends = [(fifo, end) for fifo in compiled.fifos.values() for end in range(len(fifo.tiles))]
        self.ends = {(fifo.op, end): self._number((_look(fifo, end), uses.get((fifo.op, end)))) for fifo, end in ends}
        for _ in range(_HOPS):
            wholes = {fifo.op: frozenset(self._of(fifo)) for fifo in compiled.fifos.values()}
            self.ends = {
                (fifo.op, end): self._number((self.ends[fifo.op, end], wholes[fifo.op], self._linked(fifo, end)))
                for fifo, end in ends
            }

    def _number(self, key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _of(self, fifo: Fifo) -> list[int]:
        return [self.ends[fifo.op, end] for end in range(len(fifo.tiles))]

    def _linked(self, fifo: Fifo, end: int) -> frozenset[int]:
        link = fifo.links.get(end)
        others = [] if link is None else link.inputs if end == PRODUCER else link.outputs
        return frozenset([number for other in others for number in self._of(other)])


def _look(fifo: Fifo, end: int) -> object:
    sizes = (fifo.bytes_at(end), fifo.depths[end], fifo.listed, fifo.repeats, fifo.rounds, len(fifo.initial))
    return (fifo.tiles[end].kind, end == PRODUCER, fifo.is_in_shared_memory(), sizes)
