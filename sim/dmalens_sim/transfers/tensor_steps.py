"""Tensors as real data. A tensor is a view of memory that nothing writes once it is made."""

from dmalens_parser.ir import Op
from dmalens_parser.layouts import shaped_type
from dmalens_parser.types import DYNAMIC
from dmalens_sim.engine.contents import copy_contents, read_view
from dmalens_sim.engine.memory import View
from dmalens_sim.transfers.cluster import ClusterCore, CoreStep
from dmalens_sim.transfers.extents import whole
from dmalens_sim.transfers.ledger import Flight, Token


class Duplicate(CoreStep):
    """The first half of an insertion."""

    def __init__(self, op: Op, result: int, source: int) -> None:
        super().__init__(op)
        self.result = result
        self.source = source

    def act(self, core: ClusterCore) -> bool:
        source, found = core.view(self.source), shaped_type(self.op.results[0])
        core.registers[self.result] = None
        if source is not None and found is not None:
            made = core.registers[self.result] = core.make_buffer(self.op.results[0], found, source.shape)
            copy_contents(source, made)
        return True


class StartCopy(CoreStep):
    """The copy stays unknown until it is awaited, as the destination of any transfer does."""

    def __init__(self, op: Op, copy: int, token: int, source: int, pad: list[int]) -> None:
        super().__init__(op)
        self.copy = copy
        self.token = token
        self.source = source
        self.pad = pad

    def act(self, core: ClusterCore) -> bool:
        op, source, pad = self.op, core.view(self.source), core.integers(self.pad)
        found = shaped_type(op.results[0])
        if source is None or found is None or pad is None or source.offset is None or DYNAMIC in source.shape:
            core.give_up(op, "the size of this copy depends on a value that is only known at run time")
            return True
        shape = [size + (max(pad[at], 0) if at < len(pad) else 0) for at, size in enumerate(source.shape)]
        copy = core.make_buffer(op.results[0], found, shape)
        if op.string("fill") == "zero":
            copy.memory.zero(copy.bytes())
        front = View(copy.memory, 0, source.shape, copy.strides, copy.element)
        flight = Flight(op, core, [whole(op.operand("source"), source, False), whole(op.results[0], front, True)])
        flight.data, flight.addresses = read_view(source), front.walk().addresses(front.bytes())
        flight.escaped = True  # the op is pure, so it is no fault never to await it
        core.cluster.start(core, flight)
        core.registers[self.copy], core.registers[self.token] = copy, Token([flight], flight.id)
        return True
