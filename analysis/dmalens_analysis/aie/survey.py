"""Finds the sequences of a unit, and what they can see of the rest of the file."""

from typing import Final

from dmalens_analysis.cache import Cache
from dmalens_parser.dialects.aie.changes import FUNCTION_AS_SEQUENCE, REMOVED_DEVICES
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.history import Revision
from dmalens_parser.ir import Op, Unit
from dmalens_parser.spec import ALIAS, Effect
from dmalens_parser.symbols import lookup
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.model.targets import TARGETS
from dmalens_sim.aie.queues.events import Trace

_ONLY_IN_SEQUENCES: Final = (Aie.CONFIGURE, Aie.MEMCPY, Aie.PUSH, Aie.WAIT, Aie.WRITE_REGISTER)
_NOT_DECLARATIONS: Final = (Aie.SEQUENCE, Effect.FUNCTION, Aie.DEVICE, Effect.MODULE)


class FollowedSequence:
    def __init__(self, op: Op, actors: list[Op]) -> None:
        self.op = op
        self.actors = actors
        self.configures = [inner for inner in actors if inner.spec.opens_symbol]
        self.trace = Trace()  # as the last check left it

    def foreign_declarations(self) -> list[object]:
        """Returns the declarations of the other devices that it configures."""
        found: list[object] = []
        for op in self.configures:
            name = op.symbol("symbol")
            if name is not None:
                found += [seen for device in lookup(op, name.name) for seen in declarations_seen_from(device)]
        return found


class Survey:
    def __init__(self, unit: Unit) -> None:
        self.sequences = _sequences(unit) if unit.actors or unit.op.spec.effect is Aie.SEQUENCE else []
        self.holds_tiles = unit.op.spec.container and any(op.spec.effect is Aie.TILE for op in unit.actors)
        self.oldest = _oldest_structure(unit, self.sequences)


_SURVEYS: Final[Cache[Survey]] = Cache()


def survey_of(unit: Unit) -> Survey:
    return _SURVEYS.of_unit(unit, Survey)


def trace_of(op: Op) -> Trace | None:
    """Returns the trace of the runtime sequence that the op is in, as the last analysis left it."""
    unit = op.nearest_unit()
    sequences = [] if unit is None else survey_of(unit).sequences
    return next((one.trace for one in sequences if one.op is op.enclosing(one.op.spec.effect)), None)


def _sequences(unit: Unit) -> list[FollowedSequence]:
    effect = unit.op.spec.effect
    if effect is Effect.MODULE or effect is Aie.DEVICE:
        return []
    if effect is Aie.SEQUENCE:
        return [FollowedSequence(unit.op, unit.actors)]
    nested = [op for op in unit.actors if op.spec.effect is Aie.SEQUENCE]
    if nested:
        return [FollowedSequence(op, [inner for inner in op.descendants() if inner.spec.checked]) for op in nested]
    # The oldest sequences are functions. A private one is only a part of its caller's.
    is_entry = effect is Effect.FUNCTION and unit.op.string("sym_visibility") != "private"
    if is_entry and any(_is_only_in_sequences(op) for op in unit.actors):
        return [FollowedSequence(unit.op, unit.actors)]
    return []


def _is_only_in_sequences(op: Op) -> bool:
    return op.spec.effect in _ONLY_IN_SEQUENCES or op.spec.name == "aiex.npu.writebd"


def _oldest_structure(unit: Unit, sequences: list[FollowedSequence]) -> tuple[Op, Revision] | None:
    """Returns a dropped device name, or a function as the sequence."""
    if sequences and sequences[0].op.spec.effect is Effect.FUNCTION:
        return unit.op, FUNCTION_AS_SEQUENCE
    for op in unit.actors:
        target = TARGETS.get(op.string("device") or "") if op.spec.effect is Aie.DEVICE else None
        if target is not None and target.removed:
            return op, REMOVED_DEVICES.get(target.name, REMOVED_DEVICES[""])
    return None


def outside_sequences(container: Op) -> list[Op]:
    """Returns the entries of a device or module that are neither a sequence nor another such container."""
    entries = [op for region in container.regions for op in region.entries if op.spec is not ALIAS]
    return [op for op in entries if not op.spec.container and not (op.unit and survey_of(op.unit).sequences)]


def sequences_in(device: Op) -> list[Op]:
    return [op for region in device.regions for op in region.entries if op.spec.effect is Aie.SEQUENCE]


def declarations_seen_from(container: Op) -> list[object]:
    """Changes when anything changes that a sequence in the container can name."""
    found: list[object] = []
    for op in [container, *ancestors(container)]:
        for region in op.regions:
            for entry in region.entries:
                if entry.spec.effect not in _NOT_DECLARATIONS and entry.spec is not ALIAS:
                    # No sequence looks inside a core.
                    found += [entry, None if entry.spec.name == "aie.core" else entry.unit]
    return found
