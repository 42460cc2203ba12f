"""The steps that start and await transfers and kernels, and the barrier."""

from dmalens_parser.ir import Op
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.types import DYNAMIC
from dmalens_sim.engine.agents import Semaphore
from dmalens_sim.engine.contents import read_view
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.memrefs import Place
from dmalens_sim.model.hazards import Kind
from dmalens_sim.transfers.buffers import shape_text
from dmalens_sim.transfers.cluster import BYTES_PER_STEP, ClusterCore, CoreStep, FaultError
from dmalens_sim.transfers.extents import Extent, Stretch, element, whole
from dmalens_sim.transfers.hazards import TransferKind
from dmalens_sim.transfers.ledger import Flight, Token, combined


def strided_side(op: Op) -> str | None:
    """The side in the slower memory space, which a tagged transfer's stride applies to. None if neither is slower."""
    source, target = memref_type(op.operand("source")), memref_type(op.operand("target"))
    if source is None or target is None:
        return None
    first, second = layout_of(op, source).space_number(), layout_of(op, target).space_number()
    if first is None or second is None:
        return "source" if first == 0 else "target" if second == 0 else None
    return None if first == second else "source" if first < second else "target"


class StartWithToken(CoreStep):
    """With no `source` it fills with zeros."""

    def __init__(self, op: Op, token: int, source: int | None, target: int) -> None:
        super().__init__(op)
        self.token = token
        self.source = source
        self.target = target

    def act(self, core: ClusterCore) -> bool:
        op, source, target = self.op, None if self.source is None else core.view(self.source), core.view(self.target)
        core.registers[self.token] = Token([], 0)
        if target is None or (source is None and self.source is not None):
            core.give_up(op, "a buffer of this transfer is not known")
        if target is None or source is target:
            return True
        extents = [] if source is None else [whole(op.operand("source"), source, False)]
        flight = Flight(op, core, [*extents, whole(op.operand("target"), target, True)])
        if core.cluster.has_data:
            self._load(core, flight, source, target)
        core.cluster.start(core, flight)
        core.registers[self.token] = Token([flight], flight.id)
        return True

    def _load(self, core: ClusterCore, flight: Flight, source: View | None, target: View) -> None:
        for extent in flight.extents:
            if extent.view.offset is None or DYNAMIC in extent.view.shape:
                core.give_up(self.op, f"where {extent.name()} lies depends on a value that is only known at run time")
            core.check(self.op, extent)
        if source is not None and (source.shape != target.shape or source.unit != target.unit):
            shapes = [f"{shape_text(view.shape)} of `{view.element.text}`" for view in (source, target)]
            raise FaultError(
                TransferKind.MISMATCH, self.op, f"the source is {shapes[0]}, but the destination is {shapes[1]}"
            )
        if core.carries_data(flight, target.bytes()):
            flight.data = [0] * target.bytes() if source is None else read_view(source)
            flight.addresses = target.walk().addresses(target.bytes())


class Combine(CoreStep):
    def __init__(self, op: Op, result: int, tokens: list[int]) -> None:
        super().__init__(op)
        self.result = result
        self.tokens = tokens

    def act(self, core: ClusterCore) -> bool:
        given = [core.registers[register] for register in self.tokens]
        known = [token for token in given if isinstance(token, Token)]
        if len(known) < len(given):
            known.append(Token([flight for flight in core.cluster.ledger.live if flight.escaped], 0))
        core.registers[self.result] = combined(known)
        return True


class WaitForTokens(CoreStep):
    def __init__(self, op: Op, tokens: list[int]) -> None:
        super().__init__(op)
        self.tokens = tokens

    def act(self, core: ClusterCore) -> bool:
        for register in self.tokens:
            core.cluster.await_token(core, self.op, core.registers[register])
        return True


def _tag(core: ClusterCore, op: Op, place: Place) -> Extent | None:
    view, indices = core.view(place.view), core.integers(place.indices)
    tag = None if view is None else element(op.operand(place.field), view, indices, False)
    if tag is not None and indices is not None and not tag.view.holds(indices):
        if core.cluster.has_data:
            raise FaultError(Kind.OUT_OF_BOUNDS, op, f"{tag.name()} has no element {indices}")
        tag.footprint = None
    if tag is None or tag.footprint is None:
        core.give_up(op, "its tag depends on a value that is only known at run time")
    return tag


class StartWithTag(CoreStep):
    """`sizes` holds the count, and the stride and chunk if there are any."""

    def __init__(self, op: Op, source: Place, target: Place, tag: Place, sizes: list[int]) -> None:
        super().__init__(op)
        self.sides = [source, target]
        self.tag = tag
        self.sizes = sizes
        self.strided = strided_side(op)

    def act(self, core: ClusterCore) -> bool:
        op, flight = self.op, Flight(self.op, core, [])
        flight.tag = _tag(core, op, self.tag)
        sizes = core.integers(self.sizes)
        stretches: list[Stretch] = []
        for side in self.sides:
            view, stretch = core.view(side.view), self._stretch(core, side, sizes)
            value, writes = op.operand(side.field), side.field == "target"
            if stretch is not None:
                stretches.append(stretch)
                flight.extents.append(stretch.extent(value, writes))
            elif view is not None:
                flight.extents.append(element(value, view, core.integers(side.indices), writes))
        if sizes is None or len(stretches) < 2:
            core.give_up(op, "what this transfer moves depends on a value that is only known at run time")
        elif core.cluster.has_data:
            self._load(core, flight, stretches, sizes)
        if flight.tag is None:
            core.cluster.ledger.all_unsure = True
            return True
        flight.count = sizes[0] if sizes else None
        core.cluster.start(core, flight)
        return True

    def _stretch(self, core: ClusterCore, side: Place, sizes: list[int] | None) -> Stretch | None:
        view, indices = core.view(side.view), core.integers(side.indices)
        if view is None or view.offset is None or indices is None or len(indices) != len(view.shape) or not sizes:
            return None
        if len(sizes) < 3 or side.field != (self.strided or "source"):
            return Stretch(view, indices, sizes[0], 0, 0) if len(sizes) < 3 or self._is_settled(core) else None
        return Stretch(view, indices, sizes[0], sizes[1], max(sizes[2], 0)) if self._is_settled(core) else None

    def _is_settled(self, core: ClusterCore) -> bool:
        """Upstream leaves a stride within one space open. Data must move somehow, but no finding may rest on it."""
        return self.strided is not None or core.cluster.has_data

    def _load(self, core: ClusterCore, flight: Flight, stretches: list[Stretch], sizes: list[int]) -> None:
        source, target = stretches
        if sizes[0] < 0 or (len(sizes) == 3 and sizes[2] <= 0):
            raise FaultError(TransferKind.MISMATCH, self.op, "a count cannot be negative, and a chunk must be positive")
        if source.view.unit != target.view.unit:
            raise FaultError(
                TransferKind.MISMATCH, self.op, "the source and the destination have different element types"
            )
        for stretch, extent in zip(stretches, flight.extents):  # noqa: B905
            if sizes[0] and not stretch.fits():
                shape = shape_text(stretch.view.shape)
                message = f"{sizes[0]} elements from {stretch.indices} do not fit {extent.name()}, which is {shape}"
                raise FaultError(Kind.OUT_OF_BOUNDS, self.op, message)
            core.check(self.op, extent)
        memory, unit = source.view.memory, source.view.unit
        if core.carries_data(flight, sizes[0] * unit):
            core.schedule.steps += flight.size // BYTES_PER_STEP
            flight.data = [byte for address in source.addresses() for byte in memory.read(address, unit)]
            flight.addresses = target.addresses()


class WaitForTag(CoreStep):
    def __init__(self, op: Op, tag: Place, count: int) -> None:
        super().__init__(op)
        self.tag = tag
        self.count = count

    def act(self, core: ClusterCore) -> bool:
        ledger, tag, count = core.cluster.ledger, _tag(core, self.op, self.tag), core.registers[self.count]
        if tag is None:
            ledger.forget([flight for flight in ledger.live if flight.tag is not None])
            return True
        flights = ledger.wait_for_tag(self.op, tag, count if isinstance(count, int) else None)
        if flights is None and core.cluster.has_data:
            return Semaphore().block(core)
        core.cluster.finish(core, self.op, flights or [])
        return True


class Stat(CoreStep):
    """It tells the program which transfers have finished, and so is a wait for those."""

    def __init__(self, op: Op, result: int) -> None:
        super().__init__(op)
        self.result = result

    def act(self, core: ClusterCore) -> bool:
        cluster = core.cluster
        core.spend(1)
        live = [flight for flight in cluster.ledger.live if flight.has_token()]
        pending = [flight.id for flight in live if flight.finish is not None and flight.finish.time > core.time]
        cluster.finish(core, self.op, [flight for flight in live if not pending or flight.id < pending[0]])
        newest = pending[0] - 1 if pending else cluster.ledger.newest
        core.registers[self.result] = newest if cluster.has_data else None
        return True


class Operand:
    """A buffer that an op uses as a whole, or in some part that is not known."""

    def __init__(self, op: Op, slot: int, view: int, writes: bool, is_whole: bool) -> None:
        self.value = op.operands[slot]
        self.view = view
        self.writes = writes
        self.is_whole = is_whole

    def extent(self, core: ClusterCore) -> Extent | None:
        view = core.view(self.view)
        if view is None:
            return None
        return whole(self.value, view, self.writes) if self.is_whole else Extent(self.value, view, self.writes)


class BeginKernel(CoreStep):
    """Its body is run at once. What it uses stays in flight until a fence."""

    def __init__(self, op: Op, operands: list[Operand]) -> None:
        super().__init__(op)
        self.operands = operands

    def act(self, core: ClusterCore) -> bool:
        extents = [operand.extent(core) for operand in self.operands]
        core.kernel = Flight(self.op, core, [extent for extent in extents if extent is not None])
        core.kernel.is_kernel = True
        return True


class EndKernel(CoreStep):
    def act(self, core: ClusterCore) -> bool:
        if core.kernel is not None:
            core.cluster.start(core, core.kernel)
        core.kernel = None
        return True


class Fence(CoreStep):
    def act(self, core: ClusterCore) -> bool:
        ledger = core.cluster.ledger
        ledger.retire(self.op, [flight for flight in ledger.live if flight.is_kernel and flight.core is core])
        return True


class Barrier(CoreStep):
    """With one program, all cores meet here at once."""

    def act(self, core: ClusterCore) -> bool:
        cluster = core.cluster
        for other in [other for other in cluster.cores if other is not core]:
            if core.arrived is None:
                core.arrived = self.op
                other.barrier.give(1, core.stamp())
                if core.barrier.value:
                    cluster.barriers += 1
                    cluster.ledger.share()
            if not core.barrier.try_take(core, 1):
                return False
            core.arrived = None
            core.quantum_left = 0  # which ends its turn
        return True
