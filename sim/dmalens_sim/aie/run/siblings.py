"""The other sequences of a device. The host may dispatch them before or after the one that is simulated."""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.walks import siblings
from dmalens_sim.aie.model.design import loaded_by
from dmalens_sim.aie.run.host import Host
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.model.request import Request

PUSHES: Final = (Aie.CONFIGURE, Aie.CONFIGURE_AND_START, Aie.PUSH, Aie.MEMCPY)


def _ops_beside(entry: Op) -> list[Op]:
    others = [op for op in siblings(entry) if op.spec.effect is Aie.SEQUENCE and op is not entry]
    return [op for other in others for op in other.descendants()]


def started_elsewhere(entry: Op, host: Host) -> dict[DmaChannel, Op]:
    """Returns the channels that only other sequences push to."""
    found: dict[DmaChannel, Op] = {}
    for op in [op for op in _ops_beside(entry) if op.effect() in PUSHES]:
        try:
            channel = host.channel_of(op)[0]
        except UndecidedError:
            continue  # that sequence's own verdict says so
        if channel.last_job is None:
            found.setdefault(channel, op)
    return found


def _setting(op: Op) -> object:
    if op.spec.name == "aiex.set_lock":
        return op.operand("lock")
    symbol = op.symbol("buffer") if op.spec.name == "aiex.npu.rtp_write" else None
    return None if symbol is None else (symbol.name, op.integer("index"))


def set_elsewhere(entry: Op) -> Op | None:
    """Returns a write to a lock or a parameter that only another sequence makes."""
    own = {_setting(op) for op in entry.descendants()}
    own.add(None)
    return next((op for op in _ops_beside(entry) if _setting(op) not in own), None)


def is_dispatched_alone(entry: Op, request: Request) -> bool:
    """Returns whether the next dispatch is of this sequence again, with no load of its device in between."""
    device, chunk = entry.parent, entry.chunk()
    if device is None or any(op.spec.effect is Aie.SEQUENCE and op is not entry for op in siblings(entry)):
        return False
    loaded = request.compiled.get((chunk, Aie.RELOAD))
    if not isinstance(loaded, set):
        devices = [op for op in siblings(device) if op.spec.effect is Aie.DEVICE and op.regions]
        bodies = [op for one in devices for op in one.regions[0].entries if op.spec.effect is Aie.SEQUENCE]
        ops = [op for body in bodies if body.unit is not None and len(devices) > 1 for op in body.unit.referrers]
        loaded = request.compiled[chunk, Aie.RELOAD] = {loaded_by(op) for op in ops if op.effect() is Aie.RELOAD}
    return device not in loaded
