"""Makes channels and joins them, with the least or the most buffering that a stream can have."""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.run import Run
from dmalens_sim.engine.streams import Port, Relay, Route, Sender

_NO_QUEUE_LIMIT: Final = 1 << 30


class Wiring:
    def __init__(self, run: Run, target: Target, max_buffering: bool) -> None:
        self.run = run
        self.max_buffering = max_buffering
        self.channels: list[DmaChannel] = []
        self.tiles: dict[DmaChannel, Tile] = {}
        depth = target.architecture.queue_depth
        self._slots = depth + 1 if depth else _NO_QUEUE_LIMIT  # the running task has left the queue

    def port(self, measured_bytes: int | None = None) -> Port:
        return Port(measured_bytes or (self.run.model.route_bytes if self.max_buffering else 0))

    def channel(self, name: str, op: Op, tile: Tile, port: Port | None) -> DmaChannel:
        channel = DmaChannel(self.run, name, op, self._slots, port)
        self.channels.append(channel)
        self.tiles[channel], channel.site = tile, tile.name
        if port is not None:
            port.room.providers.append(channel)
        return channel

    def connect(self, sender: DmaChannel, routes: dict[int | None, Route], from_shim: bool, merges: bool) -> None:
        model = self.run.model
        sender.routes = routes
        ahead = model.shim_bytes * from_shim + model.route_bytes * merges if self.max_buffering else 0
        last: Sender = sender
        if ahead:
            last = sender.relay = Relay(self.run.schedule, sender, ahead, self.run.moves_data)
        for route in routes.values():
            for port in route.ports:
                if last not in port.data.providers:
                    port.data.providers.append(last)
