"""Makes channels and joins them, with the least, the real or the most buffering that a stream can have."""

from enum import Enum
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.targets import WORD, Target, TileKind
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.streams import Port, Relay, Route, Sender
from dmalens_sim.engine.switches import SWITCH_CYCLES

_NO_QUEUE_LIMIT: Final = 1 << 30
_SWITCHES_OF_A_ROUTE: Final = 8  # that `route-words` allows for


class Buffering(Enum):
    LEAST = 0
    LIKELY = 1  # In the switches, what was measured. Elsewhere it is the most.
    MOST = 2
    REAL = 3  # The best guess, which the clock goes by.


def switches_between(source: Tile, dest: Tile) -> int:
    """Returns how many a route passes if it takes no detour. That of a tile which is not placed is not known."""
    if source.column is None or source.row is None or dest.column is None or dest.row is None:
        return 1
    return abs(source.column - dest.column) + abs(source.row - dest.row) + 1


class Wiring:
    def __init__(self, run: Run, target: Target, buffering: Buffering, paces: tuple[int, int]) -> None:
        """`paces` are those that host memory allows a shim's channel which reads it, and one which writes it."""
        self.run = run
        self._paces = paces
        self.buffering = buffering
        self.max_buffering = buffering is not Buffering.LEAST
        self.channels: list[DmaChannel] = []
        self.tiles: dict[DmaChannel, Tile] = {}
        depth = target.architecture.queue_depth
        self._slots = depth + 1 if depth else _NO_QUEUE_LIMIT  # the running task has left the queue

    def port(self, switches: int = 1) -> Port:
        """Returns the end of a route through so many switches."""
        model = self.run.model
        most = model.route_bytes + model.link_bytes * max(switches - _SWITCHES_OF_A_ROUTE, 0)
        port = Port(self._held(most, switches))
        port.data.delay = switches * SWITCH_CYCLES * self.run.schedule.parts
        return port

    def _held(self, most: int, switches: int = 0) -> int:
        """The one route that was measured holds as much as one link is documented to, besides the words under way."""
        model = self.run.model
        if self.buffering is Buffering.REAL:
            return min(most, model.link_bytes + switches * SWITCH_CYCLES * WORD)
        return most if self.max_buffering else 0

    def channel(self, name: str, op: Op, tile: Tile, port: Port | None) -> DmaChannel:
        channel = DmaChannel(self.run, name, op, self._slots, port)
        self.channels.append(channel)
        self.tiles[channel], channel.site = tile, tile.name
        model = self.run.model
        channel.tokens.delay = model.wait_cycles * self.run.schedule.parts
        if tile.kind is TileKind.SHIM:
            verb = "read" if port is None else "write"
            channel.start_ups = (model.settings[f"first-{verb}-cycles"], model.settings[f"later-{verb}-cycles"])
            channel.pace = max(channel.pace, self._paces[int(port is not None)])
        if port is not None:
            port.pace = channel.pace
            port.room.providers.append(channel)
        return channel

    def connect(self, sender: DmaChannel, routes: dict[int | None, Route], from_shim: bool, merges: bool) -> None:
        model = self.run.model
        sender.routes = routes
        ahead = model.shim_bytes * (from_shim and self.max_buffering) + self._held(model.route_bytes) * merges
        last: Sender = sender
        if ahead:
            last = sender.relay = Relay(self.run.schedule, sender, ahead, self.run.moves_data)
        for route in routes.values():
            for port in route.ports:
                sender.names_packets = sender.names_packets or port.arrivals is not None
                if last not in port.data.providers:
                    port.data.providers.append(last)
