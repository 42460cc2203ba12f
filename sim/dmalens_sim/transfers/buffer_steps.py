"""The steps that make, free and touch buffers and tensors, and those of ops that are not simulated."""

import re
from typing import Final

from dmalens_parser.attributes import TextAttr
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import layout_of, resolve_type, shaped_type
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup, resolve_alias
from dmalens_parser.types import DYNAMIC, ShapedType, Type
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.memory import UNKNOWN_BYTE, Memory, View, bytes_of, dense_view
from dmalens_sim.engine.memrefs import read_view
from dmalens_sim.engine.scalars import from_bytes, parse_number, to_bytes
from dmalens_sim.engine.views import with_sizes
from dmalens_sim.model.hazards import Kind
from dmalens_sim.transfers.cluster import BYTES_PER_STEP, Core, CoreStep, FaultError
from dmalens_sim.transfers.dma_steps import Operand, Place, forget_contents, shape_text
from dmalens_sim.transfers.extents import element
from dmalens_sim.transfers.ledger import Token
from dmalens_sim.transfers.targets import SNITCH_L1_BYTES

MAX_BYTES: Final = 1 << 25

_BYTE: Final = Type("i8", 8)
_WIDE_INDEX: Final = Type("i64", 64)
_DENSE: Final = re.compile(r"dense\s*<([^\"]*)>", re.DOTALL)
_SEPARATORS: Final = re.compile(r"[\s,\[\]]+")


def _stored_as(user: Op, written: Type) -> Type:
    """An `index` has 64 bits, as on the host. An element of unknown size is four opaque bytes."""
    found = resolve_type(user, written) or written
    if found.text == "index":
        return _WIDE_INDEX
    return found if bytes_of(found) else ShapedType(found.text, "vector", [4], _BYTE)


def new_buffer(value: Value, found: ShapedType, shape: list[int]) -> View:
    """With the type's layout. What that leaves open is as in a dense buffer."""
    stored = _stored_as(value.owner, found.element)
    unit, layout = bytes_of(stored), layout_of(value.owner, found)
    view = dense_view(Memory(f"`{value.definition.name}`", None, unit), 0, list(shape), stored)
    view.memory.checked = False
    if view.offset is not None and not layout.is_identity and layout.strides is not None:
        run = unit
        for at in range(len(shape) - 1, -1, -1):
            stride = layout.strides[at]
            view.strides[at] = run if stride is None else stride * unit
            run = max(run, abs(view.strides[at]) * max(shape[at], 1))
        backwards = sum([min((size - 1) * view.strides[at], 0) for at, size in enumerate(shape)])
        view.offset = max((layout.offset or 0) * unit, -backwards)
    if view.offset is not None and DYNAMIC not in shape:
        reach = sum([max((size - 1) * view.strides[at], 0) for at, size in enumerate(shape)])
        view.memory.size = 0 if 0 in shape else view.offset + reach + unit
    return view


def make_buffer(core: Core, value: Value, found: ShapedType, shape: list[int]) -> View:
    view = new_buffer(value, found, shape)
    core.cluster.serial += 1
    view.memory.origin, view.memory.serial = value.owner, core.cluster.serial
    if core.cluster.has_data:
        core.schedule.steps += (view.memory.size or 0) // BYTES_PER_STEP
    if (view.memory.size or 0) > MAX_BYTES:
        core.give_up(value.owner, f"a buffer of {view.memory.size:,} bytes is too large to simulate")
    return view


def fill(view: View, numbers: list[object]) -> None:
    """One number stands for all."""
    data = [byte for number in numbers for byte in to_bytes(number, view.element)]
    data = data * view.count() if len(numbers) == 1 else data
    if view.is_dense():
        view.memory.write(view.offset or 0, data)
    else:
        view.memory.scatter(view.walk(), 0, data)


class Allocate(CoreStep):
    """Two cores share the buffers of an alloca in L1 that has a `slot`; a pipeline has `copies` of each."""

    def __init__(self, op: Op, result: int, sizes: list[int], slot: int | None = None, copies: int = 1) -> None:
        super().__init__(op)
        self.result = result
        self.sizes = sizes
        self.slot = slot
        self.copies = copies
        self.type = shaped_type(op.results[0])

    def act(self, core: Core) -> bool:
        cluster, turn = core.cluster, core.allocations.get(self.op, 0)
        is_shared = self.slot is not None and len(cluster.cores) > 1
        view = cluster.shared.get((self.slot, turn)) if is_shared else None
        if view is None and self.type is not None:
            shape = with_sizes(self.type.shape or [], core.integers(self.sizes))
            view = make_buffer(core, self.op.results[0], self.type, shape)
            if cluster.has_data and self.type.kind == "memref":
                view.memory.cells = [0] * (view.memory.size or 0)
        if is_shared and view is not None:
            cluster.shared[self.slot, turn] = view
            core.allocations[self.op] = (turn + 1) % self.copies
        core.registers[self.result] = view
        return True


class GetShared(CoreStep):
    """A global, a constant tensor, or all of L1."""

    def __init__(self, op: Op, result: int) -> None:
        super().__init__(op)
        self.result = result

    def act(self, core: Core) -> bool:
        op, shared, found = self.op, core.cluster.shared, shaped_type(self.op.results[0])
        symbol = op.symbol("name")
        is_l1 = op.spec.name.endswith("l1_memory_view")
        key: object = "L1" if is_l1 else op if symbol is None else f"@{symbol.name}"
        if found is None:
            return True
        if key not in shared:
            view = make_buffer(core, op.results[0], found, [SNITCH_L1_BYTES] if is_l1 else found.shape or [])
            shared[key] = view
            for holder in ([op] if symbol is None else lookup(op, symbol.name)[:1]) if core.cluster.has_data else []:
                _initialize(view, holder)
            if is_l1 and core.cluster.has_data:
                view.memory.cells = [0] * SNITCH_L1_BYTES
        view = shared[key]
        core.registers[self.result] = dense_view(view.memory, 0, found.shape or [], view.element) if is_l1 else view
        return True


def _initialize(view: View, holder: Op) -> None:
    written = resolve_alias(holder, holder.get("initial_value") or holder.get("value"))
    dense = _DENSE.fullmatch(written.text) if isinstance(written, TextAttr) else None
    texts = [] if dense is None else [text for text in _SEPARATORS.split(dense[1]) if text]
    if len(texts) == 1 or len(texts) == view.count():
        try:
            fill(view, [parse_number(text, view.element) for text in texts])
        except ValueError:
            view.memory.clobber()


class Free(CoreStep):
    def __init__(self, op: Op, view: int) -> None:
        super().__init__(op)
        self.view = view

    def act(self, core: Core) -> bool:
        view = core.view(self.view)
        if view is not None:
            core.cluster.ledger.free(self.op, view.memory)
            view.memory.freed_by = self.op
        return True


class Describe(CoreStep):
    """With `index`, one size; without, the base, offset, sizes and strides."""

    def __init__(self, op: Op, results: list[int], view: int, index: int | None) -> None:
        super().__init__(op)
        self.results = results
        self.view = view
        self.index = index

    def act(self, core: Core) -> bool:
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


class LoadOrStore(CoreStep):
    """`width` is that of a vector, whose elements are not followed."""

    def __init__(self, op: Op, value: int, place: Place, stores: bool, width: int = 1) -> None:
        super().__init__(op)
        self.value = value
        self.place = place
        self.stores = stores
        self.width = width

    def act(self, core: Core) -> bool:
        cluster, view, indices = core.cluster, core.view(self.place.view), core.integers(self.place.indices)
        stored = core.registers[self.value] if self.stores else None
        if not self.stores:
            core.registers[self.value] = None
        for flight in stored.flights if isinstance(stored, Token) else []:
            flight.escaped = flight.escaped or not cluster.has_data
        if view is None:
            return True
        extent = element(self.op.operand(self.place.field), view, indices, self.stores, self.width)
        if cluster.has_data and indices is not None and not view.holds(indices):
            message = f"{extent.name()} has no element {indices}: it is {shape_text(view.shape)}"
            raise FaultError(Kind.OUT_OF_BOUNDS, self.op, message)
        core.access(self.op, extent)
        if cluster.has_data:
            self._move(core, view, view.address(indices), stored)
        return True

    def _move(self, core: Core, view: View, address: int | None, stored: object) -> None:
        memory, tokens = view.memory, core.cluster.stored_tokens
        core.spend(1)
        if address is None:
            if self.stores:
                memory.clobber()
        elif isinstance(stored, Token):
            tokens[memory, address] = stored
        elif self.stores:
            data = to_bytes(stored, view.element) if self.width == 1 else [UNKNOWN_BYTE] * view.unit * self.width
            memory.write(address, data)
        elif self.width == 1:
            token = tokens.get((memory, address)) if tokens else None
            core.registers[self.value] = token or from_bytes(memory.read(address, view.unit), view.element)


def copy_contents(source: View, target: View) -> None:
    if source.offset is None or target.offset is None or source.shape != target.shape or source.unit != target.unit:
        forget_contents(target)
    else:
        target.memory.scatter(target.walk(), 0, read_view(source))


class UseWhole(CoreStep):
    """An op on whole buffers. What it writes is a copy of `source`, be that a buffer or a number, or is unknown."""

    def __init__(self, op: Op, operands: list[Operand], source: int | None, cycles: int) -> None:
        super().__init__(op)
        self.operands = operands
        self.source = source
        self.cycles = cycles
        self.is_external = op.effect() is Effect.CALL or (op.effect() is Dma.KERNEL and not op.regions)

    def act(self, core: Core) -> bool:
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
    """To code that the file does not describe. It may await any token or tag that it is given, or start on the tag."""

    def __init__(self, op: Op, operands: list[int], changes_buffers: bool, sees_all: bool) -> None:
        super().__init__(op)
        self.operands = operands
        self.changes_buffers = changes_buffers
        self.sees_all = sees_all  # it holds transfers or waits, which are not run

    def act(self, core: Core) -> bool:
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

    def act(self, core: Core) -> bool:
        for index, value in enumerate(self.op.results):
            found = self.types[index]
            is_buffer = found is not None and (
                found.kind == "memref" or (found.kind == "tensor" and core.cluster.has_data)
            )
            made = make_buffer(core, value, found, found.shape or []) if found is not None and is_buffer else None
            core.registers[self.results[index]] = made or core.unknown(value)
        return True


class Return(CoreStep):
    def act(self, core: Core) -> bool:
        core.returned_at = self.op
        return True


class Assert(CoreStep):
    def __init__(self, op: Op, condition: int) -> None:
        super().__init__(op)
        self.condition = condition

    def act(self, core: Core) -> bool:
        if core.registers[self.condition] != 0:
            return True
        if core.cluster.has_data:
            raise FaultError(Kind.ASSERTION, self.op, f"the assertion fails: {self.op.string('msg')}")
        raise UndecidedError(self.op, "the assertion rules these inputs out")
