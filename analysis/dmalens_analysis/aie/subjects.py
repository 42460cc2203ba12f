"""What the rules for one runtime sequence look at."""

from dmalens_analysis.findings import ERROR, WARNING
from dmalens_analysis.subjects import ByEffect, File
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import Channel, target_of
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.queues.events import Trace


def target_in(file: File, op: Op) -> Target | None:
    """Returns the op's device, or else the one that the settings say to assume."""
    return target_of(op, file.config.device)


def rejected_on(target: Target) -> str:
    """Returns the severity of breaking one of the target's limits."""
    return ERROR if target.architecture.released else WARNING


class Peers:
    """What the sequences of one device leave for each other, from dispatch to dispatch."""

    def __init__(self) -> None:
        self.awaited: dict[object, Channel] = {}
        self.left: list[tuple[Op, Channel]] = []

    def fingerprint(self) -> list[object]:
        return [*self.awaited, None, *[(sequence, channel.key()) for sequence, channel in self.left]]


class Sequence(ByEffect):
    """One runtime sequence, with what following it showed. A rule may also read the device's declarations."""

    def __init__(self, file: File, op: Op, actors: list[Op], doubted: list[Op], trace: Trace, peers: Peers) -> None:
        super().__init__(actors)
        self.file = file
        self.op = op
        self.actors = actors
        self.doubted = ByEffect(doubted)  # all but the ops that had no finding, and that the last edit left alone
        self.trace = trace
        self.peers = peers
        self.target = target_in(file, op)
