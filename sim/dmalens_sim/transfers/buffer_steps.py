"""The steps that make, free and touch buffers and tensors, and those of ops that are not simulated."""

from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op
from dmalens_parser.layouts import shaped_type
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup
from dmalens_parser.types import DYNAMIC, ShapedType
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.contents import copy_contents, fill, forget_contents, initialize
from dmalens_sim.engine.memory import View, dense_view
from dmalens_sim.engine.memrefs import Allocate
from dmalens_sim.engine.program import Processor
from dmalens_sim.model.hazards import Kind
from dmalens_sim.transfers.cluster import ClusterCore, CoreStep, FaultError
from dmalens_sim.transfers.dma_steps import Operand
from dmalens_sim.transfers.ledger import Token
from dmalens_sim.transfers.targets import SNITCH_L1_BYTES


class AllocateInL1(Allocate):
    """Two cores share the buffers of an alloca in L1 by its `slot`; a pipeline has `copies` of each."""

    def __init__(self, op: Op, result: int, sizes: list[int], slot: int, copies: int) -> None:
        super().__init__(op, result, sizes)
        self.slot = slot
        self.copies = copies

    def run(self, agent: Processor) -> bool:
        assert isinstance(agent, ClusterCore)
        cluster, turn = agent.cluster, agent.allocations.get(self.op, 0)
        if (self.slot, turn) in cluster.shared:
            agent.registers[self.result] = cluster.shared[self.slot, turn]
        else:
            super().run(agent)
        view = agent.view(self.result)
        if len(cluster.cores) > 1 and view is not None:
            cluster.shared[self.slot, turn] = view
            agent.allocations[self.op] = (turn + 1) % self.copies
        return True


class GetShared(CoreStep):
    """A global, a constant tensor, or all of L1."""

    def __init__(self, op: Op, result: int) -> None:
        super().__init__(op)
        self.result = result

    def act(self, core: ClusterCore) -> bool:
        op, shared, found = self.op, core.cluster.shared, shaped_type(self.op.results[0])
        symbol = op.symbol("name")
        is_l1 = op.spec.name.endswith("l1_memory_view")
        key: object = "L1" if is_l1 else op if symbol is None else f"@{symbol.name}"
        if found is None:
            return True
        if key not in shared:
            view = core.make_buffer(op.results[0], found, [SNITCH_L1_BYTES] if is_l1 else found.shape or [])
            shared[key] = view
            holder = op if symbol is None else next(iter(lookup(op, symbol.name)), op)
            if core.cluster.has_data:
                initialize(view, holder, holder.get("initial_value") or holder.get("value"))
            if is_l1 and core.cluster.has_data:
                view.memory.zero(SNITCH_L1_BYTES)
        view = shared[key]
        core.registers[self.result] = dense_view(view.memory, 0, found.shape or [], view.element) if is_l1 else view
        return True


class Free(CoreStep):
    def __init__(self, op: Op, view: int) -> None:
        super().__init__(op)
        self.view = view

    def act(self, core: ClusterCore) -> bool:
        view = core.view(self.view)
        if view is not None:
            core.cluster.ledger.free(self.op, view.memory)
            view.memory.freed_by = self.op
        return True


class Describe(CoreStep):
    """Gives one size if it has an `index`, and otherwise the base, offset, sizes and strides."""

    def __init__(self, op: Op, results: list[int], view: int, index: int | None) -> None:
        super().__init__(op)
        self.results = results
        self.view = view
        self.index = index

    def act(self, core: ClusterCore) -> bool:
        view = core.view(self.view)
        values: list[object] = []
        if view is not None:
            values = [None if size == DYNAMIC else size for size in view.shape]
            if self.index is not None:
                index = core.registers[self.index]
                values = values[index : index + 1] if isinstance(index, int) and index >= 0 else []
            else:
                offset = None if view.offset is None or view.base is None else (view.offset - view.base) // view.unit
                values = [View(view.memory, view.base, [], [], view.element), offset, *values]
                values += [None if view.offset is None else stride // view.unit for stride in view.strides]
        for at, register in enumerate(self.results):
            core.registers[register] = values[at] if at < len(values) else None
        return True


class UseWhole(CoreStep):
    """An op on whole buffers. What it writes is a copy of `source`, be that a buffer or a number, or is unknown."""

    def __init__(self, op: Op, operands: list[Operand], source: int | None, cycles: int) -> None:
        super().__init__(op)
        self.operands = operands
        self.source = source
        self.cycles = cycles
        self.is_external = op.effect() is Effect.CALL or (op.effect() is Dma.KERNEL and not op.regions)

    def act(self, core: ClusterCore) -> bool:
        source, began = None if self.source is None else core.registers[self.source], core.time
        core.spend(self.cycles)
        for operand in self.operands:
            extent = operand.extent(core)
            if extent is None:
                continue
            core.access(self.op, extent)
            if core.cluster.has_data and extent.writes and isinstance(source, View):
                core.spend(source.count())
                copy_contents(source, extent.view)
            elif core.cluster.has_data and extent.writes and extent.view.offset is not None and source is not None:
                core.spend(extent.view.count())
                fill(extent.view, [source])
            elif core.cluster.has_data and (extent.writes or self.is_external):
                forget_contents(extent.view)
        symbol = self.op.symbol("callee")
        core.owner.record(core, self.op.syntax.name if symbol is None else f"@{symbol.name}", began)
        return True


class HandOver(CoreStep):
    """Calls code that is not in the file. That may await any token or tag it is given, or start on the tag."""

    def __init__(self, op: Op, operands: list[int], changes_buffers: bool, sees_all: bool) -> None:
        super().__init__(op)
        self.operands = operands
        self.changes_buffers = changes_buffers
        self.sees_all = sees_all  # it holds transfers or waits, which are not run

    def act(self, core: ClusterCore) -> bool:
        cluster, ledger = core.cluster, core.cluster.ledger
        if self.sees_all:
            core.give_up(self.op, f"how `{self.op.syntax.name}` runs what it holds is not known")
            ledger.forget(ledger.live)
            ledger.all_unsure = True
        given = [core.registers[register] for register in self.operands]
        for datum in [*given, *cluster.shared.values()] if self.op.symbol("callee") else given:
            if isinstance(datum, Token):
                cluster.await_token(core, self.op, datum)
            elif isinstance(datum, View):
                ledger.unsure.add(datum.memory)
                cluster.finish(core, self.op, ledger.tagged_in(datum.memory))
                if cluster.has_data and self.changes_buffers and datum in given:
                    forget_contents(datum)
        return True


class Unknown(CoreStep):
    """Results that cannot be computed. A buffer among them is taken to be a new one."""

    def __init__(self, op: Op, types: list[ShapedType | None], results: list[int]) -> None:
        super().__init__(op)
        self.types = types
        self.results = results

    def act(self, core: ClusterCore) -> bool:
        for index, value in enumerate(self.op.results):
            found = self.types[index]
            is_buffer = found is not None and (
                found.kind == "memref" or (found.kind == "tensor" and core.cluster.has_data)
            )
            made = core.make_buffer(value, found, found.shape or []) if found is not None and is_buffer else None
            core.registers[self.results[index]] = made or core.unknown(value)
        return True


class Return(CoreStep):
    def act(self, core: ClusterCore) -> bool:
        core.returned_at = self.op
        return True


class Assert(CoreStep):
    def __init__(self, op: Op, condition: int) -> None:
        super().__init__(op)
        self.condition = condition

    def act(self, core: ClusterCore) -> bool:
        if core.registers[self.condition] != 0:
            return True
        if core.cluster.has_data:
            raise FaultError(Kind.ASSERTION, self.op, f"the assertion fails: {self.op.string('msg')}")
        raise UndecidedError(self.op, "the assertion rules these inputs out")
