"""Finds the streams of a routed design that can hold each other up in a switch. Only those are run switch by switch."""

from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.routes import End, Hop, Routes, is_control

Arbiter = tuple[Tile, int]


class Contention:
    """`sources` are those that send anything. Tokens never stall, so they alone hold nothing up."""

    def __init__(self, routes: Routes, sources: list[End]) -> None:
        self.shared: set[Arbiter] = set()  # those that the packets of several inputs ask for
        self.sources: set[End] = set()
        users: dict[Arbiter, dict[End, set[End]]] = {}  # by input of the switch: the sources
        for source in sources:
            ways: dict[End, set[frozenset[End]]] = {}  # by input: where the packets that pass it can end
            for deliveries in routes.outgoing.get(source, {}).values():
                ends = frozenset([delivery.end for delivery in deliveries])
                for hop in {hop for delivery in deliveries for hop in delivery.hops()}:
                    users.setdefault(hop.arbiter, {}).setdefault(hop.slave, set()).add(source)
                    ways.setdefault(hop.slave, set()).add(ends)
            if not is_control(source) and any(len(ends) > 1 for ends in ways.values()):
                self.sources.add(source)  # Its packets share a link, and then part.
        for arbiter, inputs in users.items():
            senders = {source for ones in inputs.values() for source in ones}
            if len(inputs) > 1 and not all(is_control(source) for source in senders):
                self.shared.add(arbiter)
                self.sources |= senders

    def is_shared(self, hop: Hop) -> bool:
        return hop.arbiter in self.shared
