"""The steps of `memref`."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_parser.types import ShapedType, Type
from dmalens_sim.engine.memory import Access, Memory, View, bytes_of, dense_view
from dmalens_sim.engine.program import Processor, Step
from dmalens_sim.engine.scalars import from_bytes, to_bytes
from dmalens_sim.model.patterns import Footprint


def new_view(name: str, found: Type | None) -> View | None:
    """A buffer of that type, with unknown contents."""
    if not isinstance(found, ShapedType):
        return None
    count, unit = found.element_count(), bytes_of(found.element)
    memory = Memory(name, count * unit if count is not None and unit else None, unit)
    return dense_view(memory, 0, found.shape or [], found.element)


class Allocate(Step):
    def __init__(self, op: Op, result: int) -> None:
        super().__init__(op)
        self.result = result

    def run(self, agent: Processor) -> bool:
        view = agent.registers[self.result]
        if not isinstance(view, View):
            view = agent.registers[self.result] = new_view("a local buffer", self.op.results[0].type())
        if view is not None:
            view.memory.checked = False
            view.memory.cells = [0] * (view.memory.size or 0) if agent.owner.moves_data else []
        return True


class Touch(Step):
    """An access that is not carried out. What it writes becomes unknown."""

    def __init__(self, op: Op, view: int, writes: bool, clobbers: bool, certain: bool, at: list[int] | None) -> None:
        super().__init__(op)
        self.view = view
        self.writes = writes
        self.clobbers = clobbers
        self.certain = certain  # that it happens at all
        self.at = at

    def run(self, agent: Processor) -> bool:
        view = agent.registers[self.view]
        if isinstance(view, View):
            if self.clobbers:
                view.memory.clobber()
            if self.certain:
                _touch(agent, self.op, view, self.writes, view.address(self.at))
        return True


_ONE_BYTE: Final = Footprint(0, 1, [])


def _touch(agent: Processor, op: Op, view: View, writes: bool, address: int | None) -> None:
    if agent.schedule.ordered and view.memory.checked:
        view.memory.touch(Access(agent, op, writes, None if address is None else _ONE_BYTE, address or 0))


class LoadOrStore(Step):
    def __init__(self, op: Op, value: int, view: int, indices: list[int], stores: bool) -> None:
        super().__init__(op)
        self.value = value
        self.view = view
        self.indices = indices
        self.stores = stores

    def run(self, agent: Processor) -> bool:
        view = agent.registers[self.view]
        address = view.address(agent.integers(self.indices)) if isinstance(view, View) else None
        if not self.stores:
            agent.registers[self.value] = None
        if not isinstance(view, View):
            return True
        memory = view.memory
        agent.spend(1)
        # One record for each element would crowd out those of the transfers.
        _touch(agent, self.op, view, self.stores, None if agent.owner.moves_data else address)
        if address is None:
            if self.stores:
                memory.clobber()
        elif self.stores:
            memory.write(address, to_bytes(agent.registers[self.value], view.element))
        else:
            agent.registers[self.value] = from_bytes(memory.read(address, view.unit), view.element)
            memory.loaded.add(address)
            if memory not in agent.watched:
                agent.watched.append(memory)
        return True


class CopyBuffer(Step):
    def __init__(self, op: Op, source: int, target: int) -> None:
        super().__init__(op)
        self.source = source
        self.target = target

    def run(self, agent: Processor) -> bool:
        source, target = agent.registers[self.source], agent.registers[self.target]
        if not isinstance(target, View):
            return True
        if isinstance(source, View) and source.offset is not None and target.offset is not None and source.unit:
            data = read_view(source)
            agent.spend(len(data) // source.unit)
            target.memory.scatter(target.walk(), 0, data)
        else:
            target.memory.clobber()
        return True


def read_view(view: View) -> list[int]:
    return view.memory.gather(view.walk(), 0, view.bytes(), 0)
