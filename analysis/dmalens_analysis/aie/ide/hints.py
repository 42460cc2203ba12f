"""The inlay hints of transfers and pushes."""

from typing import Final

from dmalens_analysis.aie.ide.hover import descriptor_ids, push_count, run_count
from dmalens_analysis.aie.survey import trace_of
from dmalens_analysis.ide.facts import BD_ID, BYTES, QUEUE, RUNS, Hint
from dmalens_analysis.ide.quantities import listed, short_size
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.ids import static_ids
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.transfers import transfer_at
from dmalens_sim.model.hazards import counted

_PUSHERS: Final = (Aie.START, Aie.CONFIGURE_AND_START, Aie.MEMCPY, Aie.PUSH, Aie.STATIC_START)


def transfer_hints(op: Op, target: Target, statics: dict[Op, dict[object, dict[int, Op]]]) -> list[Hint]:
    if op.effect() is not Aie.DESCRIPTOR and op.effect() is not Aie.MEMCPY:
        return []
    hints: list[Hint] = []
    transfer = transfer_at(op, target)
    if transfer is not None and transfer.unit and transfer.length is not None and transfer.length >= 0:
        size = transfer.length * transfer.unit
        hints.append(Hint(op, BYTES, short_size(size), f"Moves {counted(size, 'byte')} in each run"))
    device = op.enclosing(Aie.DEVICE) or op.enclosing(Effect.MODULE)
    if device is not None and op.effect() is Aie.DESCRIPTOR and op.get("bd_id") is None:
        if device not in statics:
            statics[device] = static_ids(device, target)
        if ids := descriptor_ids(op, statics[device]):
            text = f"BD {listed([str(number) for number in ids])}"
            hints.append(Hint(op, BD_ID, text, "The descriptor id that the compiler will choose"))
    return hints


def push_hints(op: Op, target: Target, legacy: bool) -> list[Hint]:
    if op.effect() not in _PUSHERS:
        return []
    hints: list[Hint] = []
    runs = run_count(op)
    if runs is not None and runs > 1:
        pushes = push_count(op, runs, target, legacy) or 1
        text = counted(runs, "run") + (f" in {pushes} pushes" if pushes > 1 else "")
        hints.append(Hint(op, RUNS, text, "How many times its descriptors run"))
    trace, depth = trace_of(op), target.architecture.queue_depth
    if trace is not None and depth and op in trace.occupancy:
        about = "The most pushes on its channel that no wait has proved finished by here, and the queue's depth"
        hints.append(Hint(op, QUEUE, f"queue {trace.occupancy[op]:,}/{depth}", about))
    return hints
