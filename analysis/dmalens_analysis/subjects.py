"""What rules look at: the file, one unit of it, or one runtime sequence."""

from dmalens_analysis.config import AUTO, LEGACY, Config
from dmalens_analysis.findings import ERROR, WARNING
from dmalens_parser.document import Document
from dmalens_parser.ir import Note, Op, Unit
from dmalens_parser.spec import AnyEffect
from dmalens_sim.aie.model.channels import Channel, target_of
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.queues.events import Trace


class File:
    def __init__(self, document: Document, config: Config, units: list[Unit], oldest: Op | None) -> None:
        self.document = document
        self.config = config
        self.units = units
        self.has_legacy_syntax = oldest is not None
        self.legacy = config.toolchain == LEGACY or (config.toolchain == AUTO and oldest is not None)
        self.oldest = oldest  # the first op in a spelling that today's compiler has dropped
        first_break = document.data.find(b"\n")
        self.newline = "\r\n" if first_break > 0 and document.data[first_break - 1] == 13 else "\n"

    def target(self, op: Op) -> Target | None:
        return target_of(op, self.config.device)

    def why_legacy(self) -> list[Note]:
        if self.config.toolchain != AUTO or self.oldest is None:
            return []
        message = "today's compiler has dropped this spelling, so a legacy one is assumed (see `--toolchain`)"
        return [Note(self.oldest.head_span(), message)]


def rejected_on(target: Target) -> str:
    """The severity of breaking one of the target's limits."""
    return ERROR if target.architecture.released else WARNING


class _ByEffect:
    """Most rules ask for ops that a unit has none of."""

    def __init__(self, actors: list[Op]) -> None:
        self._actors = actors
        self._lists: dict[AnyEffect, list[Op]] = {}
        for op in actors:
            effect = op.effect()
            listed = self._lists.get(effect)
            if listed is None:
                self._lists[effect] = [op]
            else:
                listed.append(op)

    def ops(self, effects: tuple[AnyEffect, ...]) -> list[Op]:
        """In the order of the text."""
        present = [effect for effect in effects if effect in self._lists]
        if len(present) < 2:
            return list(self._lists[present[0]]) if present else []
        wanted = set(present)
        return [op for op in self._actors if op.effect() in wanted]


class Part:
    """One unit. A rule given this may look outside it only at the target."""

    def __init__(self, file: File, unit: Unit) -> None:
        self.file = file
        self.unit = unit
        self._by_effect = _ByEffect(unit.actors)

    def ops(self, *effects: AnyEffect) -> list[Op]:
        return self._by_effect.ops(effects)


class Peers:
    """What the sequences of one device leave for each other, from dispatch to dispatch."""

    def __init__(self) -> None:
        self.awaited: dict[object, Channel] = {}
        self.left: list[tuple[Op, Channel]] = []

    def fingerprint(self) -> list[object]:
        return [*self.awaited, None, *[(sequence, channel.key()) for sequence, channel in self.left]]


class Sequence:
    """One runtime sequence, with what following it showed. A rule may also read the device's declarations."""

    def __init__(self, file: File, op: Op, actors: list[Op], trace: Trace, peers: Peers) -> None:
        self.file = file
        self.op = op
        self.actors = actors
        self.trace = trace
        self.peers = peers
        self.target = file.target(op)
        self._by_effect = _ByEffect(actors)

    def ops(self, *effects: AnyEffect) -> list[Op]:
        return self._by_effect.ops(effects)
