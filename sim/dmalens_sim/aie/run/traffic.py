"""What the shims move to and from host memory, which all their channels share.

Each gets an even share of it for the whole run. That keeps the time of a design independent of who comes first.
"""

from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.targets import AIE2P, Target, TileKind
from dmalens_sim.aie.run.journal import PushCommand
from dmalens_sim.aie.run.network import Network
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.model.assumptions import Model

_BYTES_PER_CYCLE_OF_AIE2P: Final = 26


def host_bytes_per_cycle(model: Model, target: Target) -> int:
    is_newer = target.architecture is AIE2P and "host-bytes-per-cycle" not in model.given
    return _BYTES_PER_CYCLE_OF_AIE2P if is_newer else model.settings["host-bytes-per-cycle"]


def _uses_host_memory(network: Network, channel: DmaChannel) -> bool:
    """How much a trace or any other source outside the file sends is not known."""
    is_fed = channel.port is None or not channel.port.data.unmodelled_peer
    return is_fed and network.wiring.tiles[channel].kind is TileKind.SHIM


def volumes(network: Network, writes: bool) -> list[int]:
    channels = [one for one in network.wiring.channels if (one.port is not None) == writes]
    return [one.moved.value for one in channels if _uses_host_memory(network, one)]


class Traffic:
    """Each pair is of reading and of writing."""

    def __init__(self) -> None:
        self.moved = [0, 0]  # by the devices that have been settled
        self.paces: dict[Op, tuple[int, int]] = {}  # by device
        self._at_once = [0, 0]

    def note(self, network: Network, unfinished: list[PushCommand]) -> None:
        channels = [one for one in {push.channel for push in unfinished} if _uses_host_memory(network, one)]
        writing = len([one for one in channels if one.port is not None])
        self._at_once = [max(self._at_once[0], len(channels) - writing), max(self._at_once[1], writing)]

    def settle(self, network: Network) -> None:
        """A device is done with. A channel that moves less than the busiest counts as that part of a sharer."""
        run, device = network.run, network.design.device
        limit, paces = host_bytes_per_cycle(run.model, network.design.target), list(self.paces.get(device, (0, 0)))
        for side in (0, 1):
            moved = volumes(network, bool(side))
            most = max(moved, default=0)
            self.moved[side] += sum(moved)
            if most and limit:
                shared = min(sum(moved), most * self._at_once[side])
                paces[side] = max(paces[side], -(-run.schedule.parts * shared // (most * limit)))
        self.paces[device], self._at_once = (paces[0], paces[1]), [0, 0]
