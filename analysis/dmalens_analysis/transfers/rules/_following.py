"""Runs each function that cannot be proven right on sampled inputs, once for all the rules, and keeps the result."""

from collections.abc import Callable
from typing import Final

from dmalens_analysis.cache import Cache
from dmalens_analysis.findings import ERROR, HINT, INFO, WARNING, Finding, Fix
from dmalens_analysis.subjects import File
from dmalens_analysis.transfers.fixes.carrying import carry_fix
from dmalens_analysis.transfers.fixes.waits import MAX_FIXES, wait_fix
from dmalens_analysis.transfers.rules._verifiers import is_malformed
from dmalens_parser.applied import map_of
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op, Unit
from dmalens_parser.spec import Effect
from dmalens_parser.walks import function_around
from dmalens_sim.model.hazards import AnyKind
from dmalens_sim.transfers.ending import dma_twin
from dmalens_sim.transfers.exploration import Exploration
from dmalens_sim.transfers.hazards import TransferHazard, TransferKind
from dmalens_sim.transfers.operands import body_called
from dmalens_sim.transfers.parts import is_whole_buffer
from dmalens_sim.transfers.proof import is_proven_right
from dmalens_sim.transfers.targets import SNITCH

_MAX_FUNCTIONS: Final = 64  # in one run


Followed = list[tuple[TransferHazard, Finding]]


class _Memo:
    """What a unit holds that decides whether it is run."""

    def __init__(self, unit: Unit) -> None:
        self.has_transfers = any(has_dma_effect(op) for op in unit.actors)
        self.calls = [op for op in unit.referrers if op.spec.effect is Effect.CALL]
        self.has_barriers = any(op.spec.effect is Dma.BARRIER for op in unit.actors)
        self.is_twin = (unit.op.string("sym_name") or "").endswith("$dma")
        self.is_proven = not self.calls and all(_is_settled_at_once(op) for op in unit.actors if has_dma_effect(op))
        if not self.is_proven and self.has_transfers and unit.op.spec.name == "func.func" and not unit.problems:
            self.is_proven = not self.calls and is_proven_right(unit.op)


_MEMOS: Final[Cache[_Memo]] = Cache()
_OF_UNITS: Final[Cache[Followed]] = Cache()
_OF_FILES: Final[Cache[Followed]] = Cache()


def _memo(unit: Unit) -> _Memo:
    return _MEMOS.of_unit(unit, _Memo)


def _is_settled_at_once(op: Op) -> bool:
    """A transfer between two different buffers whose wait comes next can do no harm, and needs no run."""
    effect, entries = op.effect(), [] if op.block is None else op.block.region.entries
    is_wait = effect is Dma.TAGGED_WAIT or effect is Dma.TOKEN_WAIT
    first = op.index - int(is_wait)
    if not 0 <= first < len(entries) - 1:
        return False
    start, wait = entries[first], entries[first + 1]
    if is_wait:
        return start.effect() is (Dma.TAGGED_START if effect is Dma.TAGGED_WAIT else Dma.TOKEN_START)
    source, target = start.operand("source"), start.operand("target")
    if source is target or not is_whole_buffer(target) or not (is_whole_buffer(source) or source is None):
        return False
    if effect is Dma.TOKEN_START:
        return wait.effect() is Dma.TOKEN_WAIT and bool(start.results) and start.results[0] in wait.operands
    return effect is Dma.TAGGED_START and wait.effect() is Dma.TAGGED_WAIT and _have_one_tag(start, wait)


def _have_one_tag(start: Op, wait: Op) -> bool:
    if start.operand("tag") is not wait.operand("tag") or start.operand("count") is not wait.operand("count"):
        return False
    if start.get("tag_map") is not None or wait.get("tag_map") is not None:
        first, second = map_of(start, "tag_map"), map_of(wait, "tag_map")
        if first is None or second is None or first.text() != second.text():
            return False
    return start.operand_list("tag_indices") == wait.operand_list("tag_indices")


def _linked(unit: Unit, twin: Op | None) -> list[Unit]:
    """Returns the unit, and those whose functions run with it or for it."""
    found = [unit]
    if twin is not None and twin.unit is not None and twin.unit is not unit:
        found.append(twin.unit)
    for one in found:
        for call in _memo(one).calls:
            called = body_called(call)
            other = None if called is None else called.nearest_unit()
            if other is not None and len(found) <= _MAX_FUNCTIONS and other not in found:
                found.append(other)
    return found


def _follow_unit(file: File, unit: Unit, has_twins: bool) -> Followed:
    memo, is_function = _memo(unit), unit.op.spec.name == "func.func"
    twin = dma_twin(unit.op) if is_function and has_twins else None
    if memo.is_proven and twin is None:
        return []
    units = _linked(unit, twin)
    key: list[object] = [file.key, *units]
    found = _OF_UNITS.get(unit.op, key)
    if found is not None:
        return found
    if file.config.defers_runs:
        file.has_deferred = file.has_deferred or any(_memo(one).has_transfers for one in units)
        return []
    found = []
    is_faulty = any(one.problems or any(is_malformed(op) for op in one.actors) for one in units)
    if len(units) <= _MAX_FUNCTIONS and not is_faulty and any(_memo(one).has_transfers for one in units):
        users = [unit.op] if is_function else [op for op in unit.actors if has_dma_effect(op)] + memo.calls
        for function in dict.fromkeys([function_around(op) for op in users]):
            if function.spec.name == "func.func":
                other = dma_twin(function)
                file.running = function
                exploration = Exploration([function] if other is None else [function, other], file.cancelled)
                found += [(one, _finding(file, one, at < MAX_FIXES)) for at, one in enumerate(exploration.hazards())]
                found += [] if exploration.gap is None else [_unchecked(*exploration.gap)]
    elif not is_faulty and len(units) > _MAX_FUNCTIONS:
        found.append(_unchecked(unit.op, f"the transfers of a function that calls over {_MAX_FUNCTIONS} others"))
    return _OF_UNITS.put(unit.op, key, found)


def _unchecked(op: Op, what: str) -> tuple[TransferHazard, Finding]:
    finding = Finding(HINT, op.head_span(), f"not checked: {what}")
    finding.needs_run = True
    return TransferHazard(TransferKind.UNCHECKED, op, finding.message, False), finding


def _finding(file: File, hazard: TransferHazard, with_fix: bool) -> Finding:
    severity = ERROR if hazard.certain else WARNING
    if hazard.harmless_in_order and file.config.device == SNITCH:
        severity = INFO
    fix: Fix | None = None
    if with_fix and hazard.kind is not TransferKind.MISMATCH:
        fix = carry_fix(file, hazard.op) if hazard.kind is TransferKind.TOKEN_DROPPED else None
        fix = fix or wait_fix(file, hazard)
    finding = Finding(severity, hazard.op.head_span(), hazard.message, hazard.notes, hazard.advice, fix)
    finding.needs_run = True
    return finding


def followed(file: File) -> Followed:
    """Returns each hazard of the file's functions, with its finding."""
    found = _OF_FILES.get(file.units[0].op, [file])
    if found is not None:
        return found
    # A fault inside a function shows again from each of its callers.
    distinct: dict[object, tuple[TransferHazard, Finding]] = {}
    memos = _MEMOS.of_units(file.document, file.units, _Memo)
    movers = [memo for memo in memos if memo.has_transfers]
    has_twins = any(mover.has_barriers or mover.is_twin for mover in movers)
    if movers:
        for unit in [unit for at, unit in enumerate(file.units) if has_twins or not memos[at].is_proven]:
            for hazard, finding in _follow_unit(file, unit, has_twins):
                distinct.setdefault((hazard.kind, hazard.op, hazard.start), (hazard, finding))
    return _OF_FILES.put(file.units[0].op, [file], list(distinct.values()))


def follower(kind: AnyKind) -> Callable[[File], list[Finding]]:
    def check(file: File) -> list[Finding]:
        return [finding for hazard, finding in followed(file) if hazard.kind is kind]

    return check
