"""The other sequences of a device. The host may dispatch them before or after the one that is simulated."""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_sim.aie.run.host import Host
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.engine.dma import DmaChannel

PUSHES: Final = (Aie.CONFIGURE, Aie.CONFIGURE_AND_START, Aie.PUSH, Aie.MEMCPY)


def _ops_beside(entry: Op) -> list[Op]:
    siblings = entry.block.ops if entry.block is not None else []
    others = [op for op in siblings if op.spec.effect is Aie.SEQUENCE and op is not entry]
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
