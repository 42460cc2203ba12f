"""Inlay hints: a few words after an op."""

from typing import Final

from dmalens_analysis.aie.facts import descriptor_ids, push_count, run_count
from dmalens_analysis.ide.function_facts import bytes_moved
from dmalens_analysis.ide.quantities import listed, short_size
from dmalens_analysis.ide.waits import Waits, trace_of
from dmalens_analysis.subjects import File
from dmalens_analysis.wording import count_of
from dmalens_parser.dialects.aie.effects import Aie, has_aie_effect
from dmalens_parser.ir import Op
from dmalens_parser.navigation import ops_between
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.channels import channel_symbol
from dmalens_sim.aie.model.ids import static_ids
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.tasks import task_name
from dmalens_sim.aie.model.transfers import transfer_at

BYTES: Final = "bytes"
RUNS: Final = "runs"
QUEUE: Final = "queue"
BD_ID: Final = "bd-id"
WAITS: Final = "waits"
KINDS: Final = [BYTES, RUNS, QUEUE, BD_ID, WAITS]

_PUSHERS: Final = (Aie.START, Aie.CONFIGURE_AND_START, Aie.MEMCPY, Aie.PUSH, Aie.STATIC_START)


class Hint:
    def __init__(self, op: Op, kind: str, text: str, about: str, leads_to: Op | None = None) -> None:
        location = op.syntax.location
        end = op.syntax.end if location is None else len(op.syntax.text[: location.start].rstrip())
        self.offset = op.start() + op.relative(end)
        self.kind = kind
        self.text = text
        self.about = about
        self.leads_to = leads_to


def hints_between(file: File, start: int, end: int, kinds: list[str]) -> list[Hint]:
    hints: list[Hint] = []
    waits = Waits()
    statics: dict[Op, dict[object, dict[int, Op]]] = {}
    for op in ops_between(file.document, start, end) if kinds else []:
        if op.syntax.fault is not None or not op.spec.checked:
            continue
        target = file.target(op) if has_aie_effect(op) else None
        if target is not None:
            hints += _of_transfer(op, target, statics) + _of_push(op, target, file.legacy)
        if (size := bytes_moved(op)) is not None:
            hints.append(Hint(op, BYTES, short_size(size), f"Moves {size:,} bytes"))
        starts = waits.completed_by(op)
        if starts:
            names = listed(list(dict.fromkeys([start_name(file, one) for one in starts]))).replace("`", "")
            hints.append(
                Hint(op, WAITS, f"waits for {names}", "The starts that are finished once this returns", starts[-1])
            )
    return [hint for hint in hints if hint.kind in kinds and start <= hint.offset <= end]


def start_name(file: File, start: Op) -> str:
    """By its task or token, or else by its line."""
    if start.operand("task") is not None:
        return task_name(start)
    if start.results:
        return f"`{start.results[-1].definition.name}`"
    symbol = channel_symbol(start)
    line = f"line {file.document.lines().line_of(start.start()) + 1}"
    return line if symbol is None else f"`@{symbol.name}` of {line}"


def _of_transfer(op: Op, target: Target, statics: dict[Op, dict[object, dict[int, Op]]]) -> list[Hint]:
    if op.effect() is not Aie.DESCRIPTOR and op.effect() is not Aie.MEMCPY:
        return []
    hints: list[Hint] = []
    transfer = transfer_at(op, target)
    if transfer is not None and transfer.unit and transfer.length is not None and transfer.length >= 0:
        size = transfer.length * transfer.unit
        hints.append(Hint(op, BYTES, short_size(size), f"Moves {size:,} bytes in each run"))
    device = op.enclosing(Aie.DEVICE) or op.enclosing(Effect.MODULE)
    if device is not None and op.effect() is Aie.DESCRIPTOR and op.get("bd_id") is None:
        if device not in statics:
            statics[device] = static_ids(device, target)
        if ids := descriptor_ids(op, statics[device]):
            text = f"BD {listed([str(number) for number in ids])}"
            hints.append(Hint(op, BD_ID, text, "The descriptor id that the compiler will choose"))
    return hints


def _of_push(op: Op, target: Target, legacy: bool) -> list[Hint]:
    if op.effect() not in _PUSHERS:
        return []
    hints: list[Hint] = []
    runs = run_count(op)
    if runs is not None and runs > 1:
        pushes = push_count(op, runs, target, legacy) or 1
        text = count_of(runs, "run") + (f" in {pushes} pushes" if pushes > 1 else "")
        hints.append(Hint(op, RUNS, text, "How many times its descriptors run"))
    trace, depth = trace_of(op), target.architecture.queue_depth
    if trace is not None and depth and op in trace.occupancy:
        about = "The most pushes on its channel that no wait has proved finished by here, and the queue's depth"
        hints.append(Hint(op, QUEUE, f"queue {trace.occupancy[op]:,}/{depth}", about))
    return hints
