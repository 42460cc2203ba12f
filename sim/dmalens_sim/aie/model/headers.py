"""Packet headers that a buffer holds in its own first word, and does not get from a descriptor."""

from dmalens_parser.attributes import TextAttr
from dmalens_parser.ir import Op
from dmalens_parser.spec import Role
from dmalens_parser.symbols import lookup, resolve_alias
from dmalens_parser.walks import siblings
from dmalens_sim.aie.model.channels import channel_symbol
from dmalens_sim.aie.model.descriptors import WrittenDescriptor
from dmalens_sim.aie.model.design import Design, packet_id
from dmalens_sim.aie.model.routes import PACKET_IDS
from dmalens_sim.aie.model.tasks import is_configure
from dmalens_sim.engine.contents import initialize, new_view
from dmalens_sim.engine.summaries import constant_indices, touches
from dmalens_sim.model.dataflow import root_of
from dmalens_sim.model.folding import CONSTANTS


class FirstWord:
    """What the cores and the initial value put at the start of what a descriptor sends."""

    def __init__(self, design: Design, written: WrittenDescriptor) -> None:
        self.ids: set[int] = set()  # of what is put just there; -1 is not a constant
        self.may_be_any = False
        buffer, unit = root_of(written.buffer), written.unit
        if buffer is None or not buffer.is_result or buffer.owner.spec.name != "aie.buffer" or written.offset is None:
            self.may_be_any = True
            return
        view = new_view("", buffer.type())
        initial = resolve_alias(buffer.owner, buffer.owner.get("initial_value"))
        first: int | None = None
        if view is not None and isinstance(initial, TextAttr):
            initialize(view, buffer.owner, initial)
            first = view.memory.read(written.offset * unit, 1)[0]
        for op in [op for core in design.named("aie.core") for op in core.descendants() if touches(op)]:
            for value in [value for value in op.operands if root_of(value) is buffer]:
                if op.spec.role is Role.STORE and value is buffer and view is not None:
                    self._add_store(op, view.address(constant_indices(op)), written.offset * unit)
                elif op.spec.role is not Role.LOAD and value is not op.operand("source"):
                    self.may_be_any = True
        if first is not None and not self.ids:
            self._add(first)

    def _add_store(self, store: Op, address: int | None, start: int) -> None:
        """A loop that stores at changing indices is taken to write the payload, if a constant is stored in front."""
        number = CONSTANTS.field(store, "value")
        if address == start:
            self._add(-1 if number is None else number & 0xFF)
        self.may_be_any = self.may_be_any or address is None

    def _add(self, byte: int) -> None:
        self.ids.add(byte % PACKET_IDS if byte >= 0 else -1)

    def header(self) -> int | None:
        """Returns the one id that it can be. A kernel that is given the buffer is taken to leave that alone."""
        return next(iter(self.ids)) if len(self.ids) == 1 and -1 not in self.ids else None

    def could_be_header(self) -> bool:
        return bool(self.ids) or self.may_be_any


def header_of(descriptor: Op, holder: Op) -> int | None:
    """Returns the id of the header that a descriptor adds: its own, its task's, or that of its channel's allocation."""
    symbol = channel_symbol(holder) if is_configure(holder) or holder is descriptor else None
    markers = [op for op in siblings(descriptor) if op.spec.name == "aie.dma_bd_packet"]
    givers = [descriptor, holder, *([] if symbol is None else lookup(holder, symbol.name))]
    numbers = [op.integer("packet_id") for op in markers] + [packet_id(op) for op in givers]
    return next((number for number in numbers if number is not None), None)
