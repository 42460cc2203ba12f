"""The numbered channels of a device in one run, and the flows, packet flows and switches that join them."""

from collections.abc import Callable
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import MM2S, S2MM
from dmalens_sim.aie.model.contention import Arbiter
from dmalens_sim.aie.model.design import Tile, record
from dmalens_sim.aie.model.routes import Delivery, End, Hop, is_control, port_name
from dmalens_sim.aie.model.targets import AIE2P, TileKind
from dmalens_sim.aie.run.compiled_device import CompiledDevice
from dmalens_sim.aie.run.wiring import Buffering, Wiring, switches_between
from dmalens_sim.engine.agents import Agent, Semaphore, UndecidedError
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.reading import Reading
from dmalens_sim.engine.streams import HEADER, Port, Relay, Route, source_of
from dmalens_sim.engine.switches import SwitchInput, Way

# Measured upstream on npu2: what a packet route holds in front of a core's channel that waits for a lock.
_MEASURED_BYTES: Final = 32
_TOKENS_HELD: Final = 1 << 20  # bytes; no limit is known

OnControl = Callable[[Agent, Op, Tile, list[int]], None]


class Flows:
    def __init__(self, compiled: CompiledDevice, wiring: Wiring, driven: set[Tile] | None, control: OnControl) -> None:
        self.inputs: dict[End, SwitchInput] = {}
        self._compiled = compiled
        self._routes = routes = compiled.routes
        self._wiring = wiring
        self._driven = driven
        self._on_control = control
        self._channels: dict[tuple[Tile, str, int], DmaChannel] = {}
        self._arbiters: dict[Arbiter, Semaphore] = {}
        self._token_ways: dict[Tile, tuple[Relay, Route, int] | None] = {}
        ways = [(end, one) for end, by_id in routes.outgoing.items() for found in by_id.values() for one in found]
        ends = {end: one.op for source, one in ways for end in (source, one.end) if end[1] == "DMA"}
        self.open_ends = [(op, end) for end, op in ends.items() if not self._is_described(end[0])]
        sources = [end for end in routes.outgoing if self._sends(end)]
        self._contention = compiled.contention(sources)

    def _is_described(self, tile: Tile) -> bool:
        """Returns whether the file says what the tile's DMA does."""
        driven = self._driven
        return bool(tile.programs) or (driven is not None and (tile.kind is TileKind.SHIM or tile in driven))

    def _sends(self, end: End) -> bool:
        if is_control(end):
            return self._driven is not None and (end[0].kind is TileKind.SHIM or end[0] in self._driven)
        return end[1] == "DMA" and self._is_described(end[0])

    def add_senders(self) -> None:
        for tile, bundle, index in self._routes.outgoing:
            if bundle == "DMA" and self._is_described(tile):
                self.channel(tile, MM2S, index)
        if self._compiled.legacy:
            self._name_rivals()
        for one in self.inputs.values():
            sources = _sources_of(one, set())
            one.source = sources.pop() if len(sources) == 1 else None

    def _name_rivals(self) -> None:
        """Flows with one source or one receiver meet whatever the routing, and are run so."""
        flows = self.unrouted()
        for sender, (_, ends) in flows.items():
            (sender.relay or sender).rivals = [other for other in flows if ends.isdisjoint(flows[other][1])]

    def unrouted(self) -> dict[DmaChannel, tuple[Op, set[End]]]:
        """Returns each sender of packet flows that are not routed yet, with its first flow and all its receivers."""
        found: dict[DmaChannel, tuple[Op, set[End]]] = {}
        for (tile, bundle, index), ways in self._routes.outgoing.items():
            ones = [one for deliveries in ways.values() for one in deliveries if one.op.spec.name == "aie.packet_flow"]
            sender = self._channels.get((tile, MM2S, index))
            if ones and sender is not None and bundle == "DMA":
                found[sender] = (ones[0].op, {one.end for one in ones})
        return found

    def channel(self, tile: Tile, direction: str, index: int) -> DmaChannel:
        found = self._channels.get((tile, direction, index))
        if found is None:
            end: End = (tile, "DMA", index)
            port = self._port(end) if direction == S2MM else None
            found = self._wiring.channel(f"{direction} channel {index} of tile {tile.name}", tile.op, tile, port)
            self._channels[tile, direction, index] = found
            if port is None:
                self._connect(found, end)
            elif not port.data.unmodelled_peer:
                found.reading = self._reading(end, port)
            self._route_tokens(found, tile)
        return found

    def _is_open(self, dest: End) -> bool:
        """Returns whether something that the file does not describe may send to it."""
        senders = self._routes.incoming.get(dest, [])
        if not senders and self._driven is not None and dest[0] in self._routes.switched:
            return self._routes.has_unrouted  # Otherwise its switch shows that nothing leads here.
        return not senders or any(bundle != "DMA" or not self._is_described(tile) for tile, bundle, _ in senders)

    def _deliveries_to(self, dest: End) -> list[tuple[End, int | None, Delivery]]:
        sources, outgoing = self._routes.incoming.get(dest, []), self._routes.outgoing
        ways = [(source, number, found) for source in sources for number, found in outgoing[source].items()]
        return [(source, number, one) for source, number, found in ways for one in found if one.end == dest]

    def _port(self, dest: End) -> Port:
        ways, senders = self._deliveries_to(dest), self._routes.incoming.get(dest, [])
        is_measured = dest[0].kind is TileKind.CORE and self._compiled.design.target.architecture is AIE2P
        is_switched = any(source in self._contention.sources and one.last_hop for source, _, one in ways)
        is_from_shim = (
            is_measured and len(senders) == 1 and senders[0][0].kind is TileKind.SHIM and ways[0][1] is not None
        )
        if is_switched:
            held = self._last_queue(is_measured)
            # More was measured where one shim's packets part in front of a core, and meet no others.
            if is_from_shim and self._wiring.max_buffering and not self._contention.shared:
                held = max(held, _MEASURED_BYTES)
            port = Port(held + self._link_bytes() * min([one.circuits for _, _, one in ways]))
        elif is_from_shim:
            port = Port(_MEASURED_BYTES)
        else:
            lengths = [len(one.switches) or switches_between(source[0], dest[0]) for source, _, one in ways]
            port = self._wiring.port(max(lengths, default=1))
        if self._is_open(dest):
            port.leave_peer_unmodelled()
        elif len(senders) > 1 and not is_switched:
            port.take_turns()
        return port

    def _last_queue(self, is_measured: bool) -> int:
        """Returns what fits between the last arbiter and a receiver that takes nothing."""
        model, buffering = self._wiring.run.model, self._wiring.buffering
        if buffering is Buffering.MOST:
            return max(_MEASURED_BYTES if is_measured else model.route_bytes, model.receiver_bytes)
        return model.receiver_bytes if is_measured or buffering is not Buffering.LEAST else 0

    def _link_bytes(self) -> int:
        """The links of newer devices may be twice as wide as those that are documented."""
        documented, buffering = self._wiring.run.model.link_bytes, self._wiring.buffering
        return HEADER if buffering is Buffering.LEAST else documented * (2 if buffering is Buffering.MOST else 1)

    def _reading(self, dest: End, port: Port) -> Reading | None:
        ways = [(number, one) for _, number, one in self._deliveries_to(dest) if number is not None]
        ids, keeps = list({number for number, _ in ways}), any(one.keeps_header for _, one in ways)
        is_out_of_order = bool(ways) and self._compiled.is_out_of_order(dest)
        return Reading(port, ids, keeps and not is_out_of_order) if len(ids) > 1 or keeps else None

    def _connect(self, sender: DmaChannel, source: End) -> None:
        routes: dict[int | None, Route] = {}
        for number, deliveries in self._routes.outgoing.get(source, {}).items():
            is_switched = source in self._contention.sources
            routes[number] = self._switched(deliveries, number) if is_switched else self._direct(deliveries)
        merges = any(port.turn is not None for route in routes.values() for port in route.ports)
        sender.names_packets = bool(routes) and None not in routes
        self._wiring.connect(sender, routes, source[0].kind is TileKind.SHIM and bool(routes), merges)

    def _receiver(self, route: Route, delivery: Delivery) -> Port | None:
        """Returns the port that it ends in, if that is modelled."""
        tile, bundle, index = delivery.end
        if is_control(delivery.end):
            route.on_words = lambda sender, op, data: self._on_control(sender, op, tile, data)
        if bundle != "DMA" or not self._is_described(tile) or self._is_open(delivery.end):
            return None
        route.leaves_cores = route.leaves_cores or tile.kind is not TileKind.CORE
        if delivery.by_packet and not delivery.keeps_header and self._compiled.is_out_of_order(delivery.end):
            route.obstacle = UndecidedError(delivery.op, "an out-of-order channel that gets no header is not simulated")
        return self.channel(tile, S2MM, index).port

    def _gets_header(self, delivery: Delivery) -> bool:
        """An out-of-order channel uses the header up."""
        return delivery.keeps_header and not (delivery.by_packet and self._compiled.is_out_of_order(delivery.end))

    def _direct(self, deliveries: list[Delivery]) -> Route:
        route = Route([])
        for delivery in deliveries:
            port, header = self._receiver(route, delivery), HEADER if self._gets_header(delivery) else 0
            if port is not None and route.ports and header != route.header:
                route.obstacle = UndecidedError(delivery.op, "only some receivers of this packet keep its header")
            if port is not None:
                route.ports.append(port)
                route.header = header
        return route

    def _switched(self, deliveries: list[Delivery], number: int | None) -> Route:
        route = Route([], HEADER)
        for delivery in deliveries:
            last, before = route, None
            for hop in delivery.hops():
                switch = self._input(hop)
                _join(before, last, switch.inlet)
                last = switch.ways.get(number) or switch.ways.setdefault(number, Way(hop.amsel, self._arbiter(hop)))
                before = switch
            port = self._receiver(route, delivery)
            if port is not None:
                _join(before, last, port)
            if isinstance(last, Way):
                last.is_last = last.is_last or port is None
                last.stripped += [] if port is None or self._gets_header(delivery) else [port]
        return route

    def _input(self, hop: Hop) -> SwitchInput:
        if hop.slave not in self.inputs:
            run, capacity = self._wiring.run, self._link_bytes() * (1 + hop.circuits)
            made = SwitchInput(run.schedule, port_name(hop.slave), hop.amsel, capacity, run.moves_data)
            self.inputs[hop.slave], made.site, made.pace = made, hop.slave[0].name, run.byte_time()
        return self.inputs[hop.slave]

    def _arbiter(self, hop: Hop) -> Semaphore | None:
        if self._contention.is_shared(hop) and hop.arbiter not in self._arbiters:
            made = self._arbiters[hop.arbiter] = Semaphore(1, hop)
            made.contended = True
        return self._arbiters.get(hop.arbiter)

    def _route_tokens(self, channel: DmaChannel, tile: Tile) -> None:
        if self._contention.shared and tile not in self._token_ways:
            self._token_ways[tile] = self._token_way(channel, tile)
        channel.token_way = self._token_ways.get(tile)
        if channel.token_way is not None:
            relay, route, _ = channel.token_way
            channel.tokens.providers += _inputs_along(route, channel.token_way[2])
            channel.tokens.providers.append(relay)

    def _token_way(self, channel: DmaChannel, tile: Tile) -> tuple[Relay, Route, int] | None:
        source = next((end for end in self._contention.sources if end[0] is tile and is_control(end)), None)
        ways = {} if source is None else self._routes.outgoing[source]
        homeward = [number for number, found in ways.items() if len(found) == 1 and found[0].end[1:] == ("South", 0)]
        own = record(tile.op, tile.op.get("controller_id")).get("pkt_id")
        number = own if own in homeward else next(iter(homeward), None)
        if number is None:
            return None
        run, route = self._wiring.run, self._switched(ways[number], number)
        relay = Relay(run.schedule, channel, _TOKENS_HELD, run.moves_data)
        relay.inlet.data.providers = []
        for port in route.ports:
            port.data.providers.append(relay)
        return relay, route, number


def _join(before: SwitchInput | None, route: Route, port: Port) -> None:
    if port not in route.ports:
        route.ports.append(port)
    if before is not None and before not in port.data.providers:
        port.data.providers.append(before)


def _inputs_along(route: Route, number: int) -> list[Agent]:
    found: list[Agent] = []
    for reader in [reader for port in route.ports for reader in port.room.providers]:
        if isinstance(reader, SwitchInput):
            found += [reader, *_inputs_along(reader.ways[number], number)]
    return found


def _sources_of(agent: Agent, seen: set[Agent]) -> set[Agent]:
    if not isinstance(agent, SwitchInput):
        return {source_of(agent)}
    seen.add(agent)
    return {one for before in agent.inlet.data.providers if before not in seen for one in _sources_of(before, seen)}
