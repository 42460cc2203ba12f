"""Where streams go: flows, packet flows, and the connections of routed switches."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_parser.walks import maker, siblings
from dmalens_sim.aie.model.design import Design, Tile
from dmalens_sim.aie.model.tasks import flag

End = tuple[Tile, str, int]  # tile, bundle, channel

PACKET_IDS: Final = 32
ROUTING: Final = ("aie.packet_flow", "aie.switchbox", "aie.shim_mux")
_MAX_HOPS: Final = 2000
_NEIGHBOURS: Final = {
    "North": (0, 1, "South"),
    "South": (0, -1, "North"),
    "East": (1, 0, "West"),
    "West": (-1, 0, "East"),
}


class Delivery:
    def __init__(self, end: End, op: Op, by_packet: bool, keeps_header: bool) -> None:
        self.end = end
        self.op = op
        self.by_packet = by_packet
        self.keeps_header = keeps_header
        self.switches: list[Tile] = []  # that it passes, from the source on, if the file has them
        self.last_hop: Hop | None = None  # the last switch that reads its header
        self.circuits = 0  # switches that only pass it on after that

    def hops(self) -> "list[Hop]":
        found = [] if self.last_hop is None else [self.last_hop]
        while found and found[0].before is not None:
            found.insert(0, found[0].before)
        return found


class Hop:
    """One switch that reads the header of a packet, on its way from one source."""

    def __init__(self, slave: End, amsel: Op, before: "Hop | None", circuits: int) -> None:
        self.slave = slave
        self.amsel = amsel
        self.arbiter = (slave[0], amsel.integer("arbiterID") or 0)
        self.before = before
        self.circuits = circuits  # switches that only passed it on, since the one before


class _Reached:
    """Where a stream has come to, and what is known of it there."""

    def __init__(self, at: End, in_mux: bool, switches: list[Tile], hop: Hop | None, keeps_header: bool) -> None:
        self.at = at
        self.in_mux = in_mux
        self.switches = switches
        self.hop = hop
        self.keeps_header = keeps_header
        self.circuits = 0


def _end(tile: Tile, op: Op, prefix: str) -> End:
    return tile, op.string(f"{prefix}bundle") or "", op.integer(f"{prefix}channel") or 0


class Routes:
    def __init__(self, design: Design) -> None:
        # By source, then by packet id; None is a circuit, which carries anything.
        self.outgoing: dict[End, dict[int | None, list[Delivery]]] = {}
        self.incoming: dict[End, list[End]] = {}
        self._design = design
        self._inside: dict[tuple[End, bool], list[Op]] = {}  # by a switch's input, and whether it is the shim's mux
        # By source and packet id: the op of a switch beyond which nothing leads on, and why.
        self.lost: dict[tuple[End, int | None], tuple[Op, str]] = {}
        self.switched = {design.tile(box) for box in design.named("aie.switchbox")}
        self._add_switches()
        self._routed = {source for source, _ in self._inside if source[1] not in _NEIGHBOURS}
        self.has_unrouted = (
            False  # Some flow is left for the router, which may also finish the routes that are written.
        )
        for op in design.named("aie.flow"):
            delivery = Delivery(_end(design.tile(op, "dest"), op, "dest_"), op, False, True)
            self._add_flow(_end(design.tile(op, "source"), op, "source_"), None, delivery)
        for op in design.named("aie.packet_flow"):
            self._add_packet_flow(op)
        if self.has_unrouted:
            self.lost = {}

    def _add_flow(self, source: End, packet: int | None, delivery: Delivery) -> None:
        """The router leaves the flows in the file. What it has written into the switches is what counts."""
        ways = self.outgoing.get(source, {}) if source in self._routed else {}
        if not any(known.switches for known in ways.get(packet, []) + ways.get(None, [])):
            self.has_unrouted = True
            self._add(source, packet, delivery)

    def _add(self, source: End, packet: int | None, delivery: Delivery) -> None:
        deliveries = self.outgoing.setdefault(source, {}).setdefault(packet, [])
        if not any(known.end == delivery.end for known in deliveries):
            deliveries.append(delivery)
        senders = self.incoming.setdefault(delivery.end, [])
        if source not in senders:
            senders.append(source)

    def _add_packet_flow(self, flow: Op) -> None:
        number, mask = flow.integer("ID") or 0, flow.integer("mask")
        packets = [packet for packet in range(PACKET_IDS) if (packet ^ number) & (31 if mask is None else mask) == 0]
        ends = [(op, _end(self._design.tile(op), op, "")) for op in flow.descendants() if op.get("tile") is not None]
        for source in [end for op, end in ends if op.spec.name == "aie.packet_source"]:
            for dest in [end for op, end in ends if op.spec.name == "aie.packet_dest"]:
                for packet in packets:
                    self._add_flow(source, packet, Delivery(dest, flow, True, flag(flow, "keep_pkt_header")))

    def _add_switches(self) -> None:
        for name in ("aie.switchbox", "aie.shim_mux"):
            for box in self._design.named(name):
                tile = self._design.tile(box)
                for op in box.regions[0].entries:
                    if op.get("source_bundle") is not None:
                        self._inside.setdefault((_end(tile, op, "source_"), name == "aie.shim_mux"), []).append(op)
        for end, in_mux in list(self._inside):
            if end[1] in _NEIGHBOURS and not self._comes_from_outside(end, in_mux):
                continue
            circuit = self._follow(end, in_mux, None)
            for packet in [None] if circuit is not None else list(range(PACKET_IDS)):
                for delivery in circuit or self._follow(end, in_mux, packet) or []:
                    self._add(end, packet, delivery)

    def _comes_from_outside(self, end: End, in_mux: bool) -> bool:
        """An input from below the shim row that no mux feeds comes from programmable logic."""
        tile, bundle, _ = end
        muxes = [box for box in self._design.named("aie.shim_mux") if self._design.tile(box) is tile]
        return not in_mux and bundle == "South" and tile.row == 0 and not muxes

    def _follow(self, source: End, in_mux: bool, packet: int | None) -> list[Delivery] | None:
        """Returns where a stream arrives, or None if that depends on the packet id and there is none."""
        found: list[Delivery] = []
        pending = [_Reached(source, in_mux, [], None, True)]
        for _ in range(_MAX_HOPS):
            if not pending:
                break
            step = pending.pop()
            for op in self._inside.get((step.at, step.in_mux), []):
                if op.regions and packet is None:
                    return None
                rule = first_match(op, packet or 0) if op.regions else None
                amsel = None if rule is None else maker(rule.operand("amsel"))
                hop = step.hop if amsel is None else Hop(step.at, amsel, step.hop, step.circuits)
                exits = masters_of(amsel) if op.regions else [op]
                if not exits:
                    cause = (
                        f"no rule of {port_name(step.at)} matches it" if rule is None else "no `aie.masterset` takes it"
                    )
                    self.lost.setdefault((source, packet), (rule or op, cause))
                for exit in exits:
                    pending += self._leave(step, exit, hop, found)
        for last in [one for one in found if self._is_dead_end(one.end)]:
            cause = f"the switch beyond {port_name(last.end)} has nothing for that input"
            self.lost.setdefault((source, packet), (last.op, cause))
        return found

    def _is_dead_end(self, end: End) -> bool:
        tile, bundle, _ = end
        if bundle not in _NEIGHBOURS or tile.column is None or tile.row is None:
            return False
        beyond = (tile.column + _NEIGHBOURS[bundle][0], tile.row + _NEIGHBOURS[bundle][1])
        return any((other.column, other.row) == beyond for other in self.switched)

    def _leave(self, step: _Reached, exit: Op, hop: Hop | None, found: list[Delivery]) -> list[_Reached]:
        tile, is_packet = step.at[0], hop is not step.hop
        end = _end(tile, exit, "dest_")
        drops = is_packet and (end[1] == "DMA" or (end[1] == "South" and tile.row == 0))
        keeps_header = step.keeps_header and (not drops or flag(exit, "keep_pkt_header"))
        switches = step.switches if step.in_mux else [*step.switches, tile]
        circuits = 0 if is_packet else step.circuits + (not step.in_mux)
        onward = self._across(end, step.in_mux)
        if onward is None:
            found.append(Delivery(end, exit, hop is not None, keeps_header))
            found[-1].switches, found[-1].last_hop, found[-1].circuits = switches, hop, circuits
            return []
        following = _Reached(onward[0], onward[1], switches, hop, keeps_header)
        following.circuits = circuits
        return [following]

    def _across(self, end: End, in_mux: bool) -> tuple[End, bool] | None:
        """Returns the input that an output is wired to."""
        tile, bundle, channel = end
        if bundle not in _NEIGHBOURS or tile.column is None or tile.row is None:
            return None
        columns, rows, facing = _NEIGHBOURS[bundle]
        if in_mux or tile.row + rows < 0:
            onward = ((tile, facing, channel), not in_mux)
        else:
            onward = ((self._design.tile_at(tile.column + columns, tile.row + rows, tile.op), facing, channel), False)
        return onward if onward in self._inside else None


def matches(rule: Op, packet: int) -> bool:
    mask, value = rule.integer("mask"), rule.integer("value")
    return mask is not None and value is not None and (packet ^ value) & mask & PACKET_IDS - 1 == 0


def first_match(rules: Op, packet: int) -> Op | None:
    return next((rule for rule in rules.regions[0].entries if matches(rule, packet)), None)


def masters_of(amsel: Op | None) -> list[Op]:
    """Returns the outputs that it selects."""
    if amsel is None or not amsel.results:
        return []
    return [op for op in siblings(amsel) if amsel.results[0] in op.operand_list("amsels")]


def is_control(end: End) -> bool:
    return end[1] in ("TileControl", "Ctrl")


def port_name(end: End) -> str:
    return f"`{end[1]} : {end[2]}` of {end[0].name}"


def carries_data(flow: Op) -> bool:
    """Returns whether a packet flow goes from one DMA to another, and is neither a trace nor a control route."""
    return all(op.string("bundle") in (None, "DMA") for op in flow.descendants())
