from typing import Final

from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import Part
from dmalens_analysis.transfers.rules._examples import VECTOR, function, start, wait
from dmalens_analysis.transfers.rules._following import follower
from dmalens_analysis.wording import count_of
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Region, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import function_around, maker
from dmalens_sim.model.arithmetic import compute, constant_value
from dmalens_sim.model.hazards import note
from dmalens_sim.transfers.hazards import TransferKind

_BARRIER: Final = "quidditch_snitch.barrier"
_COMPUTE_CORES: Final = 8
_MAX_VALUES: Final = 64


def check(part: Part) -> list[Finding]:
    barriers = [] if part.unit.problems else part.ops(Dma.BARRIER)
    findings: list[Finding] = []
    judged: set[Op] = set()
    for barrier in barriers:
        around = barrier.parent
        while around is not None and around.spec.effect is not Effect.FUNCTION and around not in judged:
            judged.add(around)
            counts = [_barriers_in(around, _Core(core)) for core in range(_COMPUTE_CORES)]
            known = [count for count in counts if count is not None]
            if len(known) == len(counts) and min(known) < max(known):
                findings.append(_finding(barrier, around, known))
                break
            around = around.parent
    # Two branches may make up for each other.
    return [finding for finding in findings if _differs(function_around(finding.span.op))]


def _differs(function: Op) -> bool:
    totals = {_sum(function.regions[0], _Core(core)) for core in range(_COMPUTE_CORES)}
    return len(totals) > 1 or None in totals


class _Core:
    """The values that follow from constants and from which core it is."""

    def __init__(self, index: int) -> None:
        self._index = index
        self._known: dict[Value, int | None] = {}

    def number(self, value: Value | None) -> int | None:
        op = maker(value)
        if value is None or op is None or (len(self._known) > _MAX_VALUES and value not in self._known):
            return None
        if value not in self._known:
            self._known[value] = None
            if op.spec.name.endswith("compute_core_index"):
                self._known[value] = self._index
            elif op.effect() is Effect.COMPUTE:
                numbers = [number for number in [self.number(one) for one in op.operands] if number is not None]
                self._known[value] = compute(op, numbers) if len(numbers) == len(op.operands) else None
            else:
                self._known[value] = constant_value(value)
        return self._known[value]


def _barriers_in(op: Op, core: _Core) -> int | None:
    """How many the core meets in the op. None if that is not known."""
    if not any(inner.effect() is Dma.BARRIER for inner in op.descendants()):
        return int(op.effect() is Dma.BARRIER)
    if op.effect() is Effect.IF:
        holds = core.number(op.operand("condition"))
        taken = op.regions[:1] if holds else op.regions[1:]
        return None if holds is None else _sum(taken[0], core) if taken else 0
    lower, upper, step = (core.number(op.operand(field)) for field in ("lower", "upper", "step"))
    each = _sum(op.regions[0], core) if op.effect() is Effect.FOR else None
    if lower is None or upper is None or not step or each is None:
        return None
    return max(-((lower - upper) // step), 0) * each


def _sum(region: Region, core: _Core) -> int | None:
    total = 0
    for op in region.entries:
        count = _barriers_in(op, core)
        if count is None:
            return None
        total += count
    return total


def _finding(barrier: Op, around: Op, counts: list[int]) -> Finding:
    most, fewest = counts.index(max(counts)), counts.index(min(counts))
    message = (
        f"compute core {most} meets {count_of(counts[most], 'barrier')} here, but core {fewest} meets {counts[fewest]}"
    )
    notes = [note(around, "this depends on `compute_core_index`")]
    return Finding(ERROR, barrier.head_span(), message, notes, "move the barrier out, to where every core reaches it")


def _program(for_compute: list[str]) -> str:
    arguments = f"%a: {VECTOR}, %b: {VECTOR}"
    dma = function(arguments, start("%t", "%a", "%b"), wait("%t"), _BARRIER).replace("@example", "@example$dma")
    return f"{function(arguments, *for_compute)}\n{dma}"


RULE: Final[Rule] = Rule(
    code="unmatched-barrier",
    summary="A barrier that some core of a Snitch cluster never reaches.",
    severity="error; warning if it takes certain inputs",
    explanation="""
A barrier holds each core until all have reached one. A function `@f` and its twin `@f$dma`, which the DMA core runs,
are therefore run side by side, and must meet the same number of barriers. So must the compute cores among themselves:
a barrier must not lie in a branch or loop that depends on `compute_core_index`.
""",
    bad=_program([]),
    good=_program([_BARRIER]),
    on_part=check,
    on_file=follower(TransferKind.BARRIER),
)
