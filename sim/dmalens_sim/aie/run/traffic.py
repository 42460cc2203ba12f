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

# Megabytes a second in each direction, as others have measured them on npu1 and on npu2.
_RATE: Final = 27_000
_RATE_OF_AIE2P: Final = 47_000


def host_bytes_per_cycle(model: Model, target: Target) -> int:
    rate = _RATE_OF_AIE2P if target.architecture is AIE2P else _RATE
    return model.given.get("host-bytes-per-cycle", max(rate // model.settings["clock-mhz"], 1))


def _uses_host_memory(network: Network, channel: DmaChannel) -> bool:
    """How much a trace or any other source outside the file sends is not known."""
    is_fed = channel.port is None or not channel.port.data.unmodelled_peer
    return is_fed and network.wiring.tiles[channel].kind is TileKind.SHIM


def volumes(network: Network, writes: bool) -> dict[DmaChannel, int]:
    channels = [one for one in network.wiring.channels if (one.port is not None) == writes]
    return {one: one.moved.value for one in channels if _uses_host_memory(network, one)}


class Traffic:
    """Each pair is of reading and of writing."""

    def __init__(self) -> None:
        self.moved = [0, 0]  # by the devices that have been settled
        self.paces: dict[Op, tuple[int, int]] = {}  # by device
        self._at_once = [0, 0]
        self._firsts: dict[DmaChannel, int] = {}  # the cycles of the sequence's ops before each was first started

    def note(self, network: Network, unfinished: list[PushCommand], cycles: int) -> None:
        """The last of those has just been pushed."""
        self._firsts.setdefault(unfinished[-1].channel, cycles)
        channels = [one for one in {push.channel for push in unfinished} if _uses_host_memory(network, one)]
        writing = len([one for one in channels if one.port is not None])
        self._at_once = [max(self._at_once[0], len(channels) - writing), max(self._at_once[1], writing)]

    def settle(self, network: Network) -> None:
        """A device is done with. A channel that moves less than the busiest counts as that part of a sharer."""
        run, device = network.run, network.design.device
        limit, paces = host_bytes_per_cycle(run.model, network.design.target), list(self.paces.get(device, (0, 0)))
        for side in (0, 1):
            moved = volumes(network, bool(side))
            most, total = max(moved.values(), default=0), sum(moved.values())
            self.moved[side] += total
            starts = {channel: cycles for channel, cycles in self._firsts.items() if channel in moved}
            if most and limit and starts:
                # Until the busiest begins, the others have the memory to themselves.
                lead = max([starts.get(one, 0) for one in moved if moved[one] == most]) - min(starts.values())
                shared = min(total - max(lead, 0) * limit, most * self._at_once[side])
                paces[side] = max(paces[side], -(-run.schedule.parts * shared // (most * limit)))
        self.paces[device], self._at_once, self._firsts = (paces[0], paces[1]), [0, 0], {}
