"""The fifos, flows and cascades between a device's tiles."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from dmalens_parser.ir import Op
from dmalens_parser.symbols import lookup
from dmalens_sim.aie.model.budgets import Budgets
from dmalens_sim.aie.model.design import Design, Tile, tile_behind
from dmalens_sim.aie.model.routes import End, Routes


class Connection(NamedTuple):
    op: Op
    kind: str
    name: str
    detail: str
    ends: list[Tile]  # the source first
    legs: tuple[tuple[Tile, Tile], ...] = ()  # from switch to switch, where the file has its route

    def stem(self) -> str:
        """A flow has no name of its own, so it is like those from the same kind of tile and port."""
        name = self.name if self.kind in ("fifo", "shared") else f"{self.ends[0].kind.name} {self.name}"
        return re.sub(r"\d+", "", name)


def fifo_connections(budgets: Budgets) -> Iterator[Connection]:
    """Returns the fifos, with the depths that their ends really get."""
    objects = budgets.objects
    for op, fifo in budgets.fifos.items():
        pools = [(tile, objects[op, end]) for end, tile in enumerate(fifo.tiles) if (op, end) in objects]
        if len({depth for _, depth in pools}) > 1:
            depths = ", ".join(f"{depth} on {tile.name}" for tile, depth in pools)
        else:
            depths = str(pools[0][1] if pools else fifo.depths[0])
        kind = "shared" if fifo.is_in_shared_memory() else "fifo"
        yield Connection(op, kind, fifo.name, f"{fifo.type.text}, depth {depths}", fifo.tiles)


def cascade_connections(design: Design) -> Iterator[Connection]:
    for op in design.named("aie.cascade_flow"):
        ends = [tile for end in ("source", "dest") if (tile := tile_behind(op.operand(end), design.target))]
        if len(ends) == 2:
            yield Connection(op, "cascade", f"{ends[0].name} cascade", "", ends)


def _port(end: End) -> str:
    return f"{end[0].name} {end[1]}:{end[2]}"


def flow_connections(routes: Routes) -> Iterator[Connection]:
    """Returns one for each sending port and set of receivers, whichever packet ids lead there."""
    for source, by_packet in routes.outgoing.items():
        alike: dict[tuple[End, ...], list[int | None]] = defaultdict(list)
        for packet, deliveries in by_packet.items():
            alike[tuple(delivery.end for delivery in deliveries)].append(packet)
        for ends, packets in alike.items():
            first = by_packet[packets[0]][0]
            ids = ", ".join(str(packet) for packet in packets if packet is not None)
            detail = f"to {', '.join(map(_port, ends))}" + (f", with id {ids}" if first.by_packet else "")
            tiles = [source[0], *(end[0] for end in ends)]
            deliveries = by_packet[packets[0]]
            legs = tuple(dict.fromkeys(leg for one in deliveries for leg in pairwise(one.switches)))
            arbiters = dict.fromkeys(hop.arbiter for one in deliveries for hop in one.hops())
            used = ", ".join(f"{number} of {tile.name}" for tile, number in arbiters)
            detail += f"; by arbiters {used}" if used else ""
            yield Connection(first.op, "packet" if first.by_packet else "flow", _port(source), detail, tiles, legs)


def links_between(connections: list[Connection], design: Design) -> list[list[int]]:
    """Returns, for each connection, the others that a link joins it to."""
    numbers = {connection.op: index for index, connection in enumerate(connections)}
    linked: list[list[int]] = [[] for _ in connections]
    for link in design.named("aie.objectfifo.link"):
        members = [numbers[op] for name in link.syntax.symbols for op in lookup(link, name.name) if op in numbers]
        for index in members:
            linked[index] += [other for other in members if other != index]
    return linked


def families(connections: list[Connection], linked: list[list[int]]) -> list[int]:
    """Those that are linked, or whose names differ only in digits, get one number, and so one colour."""
    alike: dict[str, list[int]] = defaultdict(list)
    for index, connection in enumerate(connections):
        alike[connection.stem()].append(index)
    found: dict[int, int] = {}
    for family, first in enumerate(index for index in range(len(connections)) if index not in found):
        pending = [first]
        while pending:
            index = pending.pop()
            if index not in found:
                found[index] = family
                pending += linked[index] + alike.pop(connections[index].stem(), [])
    return [found[index] for index in range(len(connections))]
