"""The steps of `memref`. What an access means is up to the processor that makes it."""

from dmalens_parser.ir import Op
from dmalens_parser.layouts import shaped_type
from dmalens_sim.engine.contents import copy_contents, forget_contents
from dmalens_sim.engine.program import Processor, Step
from dmalens_sim.engine.races import TimedAccess
from dmalens_sim.engine.views import with_sizes


class Allocate(Step):
    def __init__(self, op: Op, result: int, sizes: list[int]) -> None:
        super().__init__(op)
        self.result = result
        self.sizes = sizes
        self.type = shaped_type(op.results[-1])

    def run(self, agent: Processor) -> bool:
        found = self.type
        if found is None:
            return True
        shape = with_sizes(found.shape or [], agent.integers(self.sizes))
        view = agent.registers[self.result] = agent.allocate(self.op.results[-1], found, shape, agent.view(self.result))
        if view is not None:
            is_zeroed = agent.owner.moves_data and found.kind == "memref"
            if is_zeroed or not view.memory.is_unknown():
                view.memory.zero((view.memory.size or 0) if is_zeroed else 0)
        return True


class Place:
    """The registers of a buffer and its indices, and the field that names the buffer."""

    def __init__(self, field: str, view: int, indices: list[int]) -> None:
        self.field = field
        self.view = view
        self.indices = indices


class LoadOrStore(Step):
    """`width` is that of a vector, whose elements are not followed."""

    def __init__(self, op: Op, value: int, place: Place, stores: bool, width: int = 1) -> None:
        super().__init__(op)
        self.value = value
        self.place = place
        self.stores = stores
        self.width = width
        self.buffer = op.operand(place.field)

    def run(self, agent: Processor) -> bool:
        view, indices = agent.view(self.place.view), agent.integers(self.place.indices)
        address = None
        if view is not None:
            agent.access_element(self.op, self.buffer, view, indices, self.stores, self.width)
            agent.spend(1)
            address = view.address(indices)
        if self.stores:
            agent.store(view, address, agent.registers[self.value], self.width)
        elif view is None or address is None or self.width > 1:
            agent.registers[self.value] = None
        else:
            agent.registers[self.value] = agent.load(view, address)
            if view.memory.written is not None and address not in view.memory.written and agent.blank_load is None:
                agent.blank_load = (self.op, view.memory, address)
        return True


class AssumedAccess(Step):
    """An access that is not carried out. What it may write becomes unknown."""

    def __init__(self, op: Op, view: int, writes: bool, clobbers: bool, certain: bool, at: list[int] | None) -> None:
        super().__init__(op)
        self.view = view
        self.writes = writes
        self.clobbers = clobbers
        self.certain = certain  # enough to race: it happens, at least for some data
        self.at = at
        self.kernel: object = None  # of a call that may be the buffer's writer: the callee, and the argument's place
        self.is_stated = False  # The user has said what the call does with the buffer.

    def run(self, agent: Processor) -> bool:
        view = agent.view(self.view)
        if view is None:
            agent.has_lost_write = agent.has_lost_write or self.clobbers
            return True
        memory = view.memory
        if self.kernel is not None and memory.needs_kernel and memory.kernel is None and memory.is_blank():
            memory.kernel = self.kernel
        if self.clobbers:
            memory.clobber()
        if self.certain and self.is_stated and agent.schedule.ordered and memory.checked:
            access = TimedAccess(agent, self.op, memory, self.writes, None, 0)
            access.is_for_all = self.writes
            access.happen()
        elif self.certain:
            is_writer = memory.kernel is not None and memory.kernel == self.kernel
            agent.access_element(self.op, None, view, self.at, self.writes or is_writer, 1)
        return True


class CopyBuffer(Step):
    def __init__(self, op: Op, source: int, target: int) -> None:
        super().__init__(op)
        self.source = source
        self.target = target

    def run(self, agent: Processor) -> bool:
        source, target = agent.view(self.source), agent.view(self.target)
        if source is not None and target is not None:
            agent.spend(source.count())
            copy_contents(source, target)
        elif target is not None:
            forget_contents(target)
        else:
            agent.has_lost_write = True
        return True
