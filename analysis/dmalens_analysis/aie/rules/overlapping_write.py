from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at, is_long
from dmalens_analysis.findings import WARNING, Finding
from dmalens_parser.ir import Note, Value
from dmalens_sim.aie.model.channels import S2MM
from dmalens_sim.aie.model.sweeps import runs_of, sweep_of
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.patterns import Pattern, shared_byte

_MOST_PAIRS: Final = 2000


def check(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    by_buffer: dict[Value | None, list[Transfer]] = {}
    for transfer in scope.transfers:
        if transfer.direction == S2MM:
            by_buffer.setdefault(transfer.buffer, []).append(transfer)
            findings += _overlaps_itself(scope, transfer)
    for buffer, transfers in by_buffer.items():
        if buffer is not None and not buffer.is_result and len(transfers) > 1 and not (findings or is_long(scope.op)):
            findings += _leave_a_gap(scope, buffer, transfers)
    return findings + _of_layouts(scope)


def _twice(walk: Pattern) -> str | None:
    steps = walk.revisit()
    if steps is None:
        return None
    first, second = (f"[{', '.join([str(index) for index in indices])}]" for indices in steps)
    return f"element {walk.element(steps[0])} twice, at index {first} and at {second}"


def _overlaps_itself(scope: Scope, transfer: Transfer) -> list[Finding]:
    sweep = sweep_of(transfer, runs_of(transfer, scope.starts(transfer.holder))) if transfer.sizes else None
    if sweep is None:
        return []
    # Runs that land on one place do so on purpose: a ring, or a benchmark that repeats.
    dimensions = sweep.walk.dimensions[len(sweep.loops) :]
    twice = _twice(Pattern(sweep.walk.offset, [(size if stride else 1, stride) for size, stride in dimensions]))
    advice = "the later value wins; a stride is usually at least the extent of the dimensions inside it"
    return (
        [] if twice is None else [Finding(WARNING, at(transfer.op, "strides"), f"this writes {twice}", advice=advice)]
    )


def _of_layouts(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    for op, fifo in fifos_in(scope).items():
        for end in range(1, len(fifo.tiles)):
            twice = _twice(Pattern(0, [(size if stride else 1, stride) for size, stride in fifo.layout(end)]))
            if twice is not None:
                message = f"the layout on {fifo.tiles[end].name} writes {twice}"
                findings.append(Finding(WARNING, at(op, "dimensionsFromStreamPerConsumer"), message))
                break
    return findings


def _leave_a_gap(scope: Scope, buffer: Value, transfers: list[Transfer]) -> list[Finding]:
    """Transfers that bring exactly as much as a host buffer holds were meant to fill it."""
    walks: list[tuple[Transfer, Pattern]] = []
    for transfer in transfers:
        sweep = sweep_of(transfer, runs_of(transfer, scope.starts(transfer.holder)))
        if sweep is None or transfer.holder.parent is not scope.op or transfer.moves_at_run_time():
            return []
        walks.append((transfer, sweep.walk))
    if sum([walk.count() for _, walk in walks]) != transfers[0].capacity or len(walks) ** 2 > 2 * _MOST_PAIRS:
        return []
    prints = [walk.footprint(walk.count()) for _, walk in walks]
    for later in range(len(walks)):
        for earlier in range(later):
            element = shared_byte(prints[earlier], 0, prints[later], 0)
            if element is not None:
                name = buffer.definition.name
                message = f"this writes element {element} of `{name}` again, so part of `{name}` is never written"
                notes = [Note(walks[earlier][0].op.head_span(), "first written here")]
                advice = (
                    f"together the transfers bring exactly its {transfers[0].capacity} elements; check their offsets"
                )
                return [Finding(WARNING, walks[later][0].op.head_span(), message, notes, advice)]
    return []


RULE: Final = AieRule(
    code="overlapping-write",
    summary="A write that lands on the same element twice.",
    severity="warning",
    explanation="""
Reads may overlap, as in a sliding window. A write that does loses data, and usually leaves a gap elsewhere. No
compiler checks it. This covers a pattern that overlaps itself, a fifo's layout at a consumer, and transfers that
together bring exactly one host buffer's worth but share an element. The last is looked for in sequences of up to 400
ops. An iteration stride of 0 is taken as intended.
""",
    bad=examples.memcpy("[0, 0, 0, 0][1, 1, 16, 64][0, 0, 32, 1]", "memref<1024xi32>", direction="S2MM"),
    good=examples.memcpy("[0, 0, 0, 0][1, 1, 16, 64][0, 0, 64, 1]", "memref<1024xi32>", direction="S2MM"),
    on_hardware=check,
)
