from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at, is_long
from dmalens_analysis.findings import WARNING, Finding
from dmalens_analysis.rules._common import reporter
from dmalens_parser.ir import Note, Value
from dmalens_sim.aie.model.channels import S2MM
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.model.sweeps import runs_of, sweep_of
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.patterns import Pattern, shared_byte


def check(scope: Scope) -> list[Finding]:
    outputs = [transfer for transfer in scope.transfers if transfer.direction == S2MM]
    findings = [finding for transfer in outputs for finding in _overlaps_itself(scope, transfer)]
    return (findings or ([] if is_long(scope.op) else _of_buffers(scope, outputs))) + _of_layouts(scope)


def _of_buffers(scope: Scope, outputs: list[Transfer]) -> list[Finding]:
    by_buffer: dict[Value, list[Transfer]] = {}
    for transfer in outputs:
        if transfer.buffer is not None and not transfer.buffer.is_result:
            by_buffer.setdefault(transfer.buffer, []).append(transfer)
    shared = [(buffer, transfers) for buffer, transfers in by_buffer.items() if len(transfers) > 1]
    return [finding for buffer, transfers in shared for finding in _leave_a_gap(scope, buffer, transfers)]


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
    if sum([walk.count() for _, walk in walks]) != transfers[0].capacity:
        return []
    prints, name = [walk.footprint(walk.count()) for _, walk in walks], f"`{buffer.definition.name}`"
    ends = [one.offset + one.extents()[0] for one in prints]
    numbers: dict[object, int] = {}
    shapes = [numbers.setdefault((one.unit, tuple(one.dimensions)), len(numbers)) for one in prints]
    apart: set[tuple[int, int, int]] = set()  # The tiles of a matrix have few shapes, at few distances.
    open_at: list[int] = []  # those that began earlier in the buffer, and reach this far
    for index in sorted(range(len(prints)), key=lambda index: prints[index].offset):
        open_at = [other for other in open_at if ends[other] > prints[index].offset]
        for other in open_at:
            pair = (shapes[other], shapes[index], prints[index].offset - prints[other].offset)
            element = None if pair in apart else shared_byte(prints[other], 0, prints[index], 0)
            apart.add(pair)
            if element is not None:
                first, second = (walks[at][0].op.head_span() for at in sorted([index, other]))
                message = f"this writes element {element} of {name} again, so part of {name} is never written"
                advice = (
                    f"together the transfers bring exactly its {transfers[0].capacity} elements; check their offsets"
                )
                return [Finding(WARNING, second, message, [Note(first, "first written here")], advice)]
        open_at.append(index)
    return []


RULE: Final = AieRule(
    code="overlapping-write",
    summary="A write that lands on the same element twice.",
    severity="warning",
    explanation="""
Reads may overlap, as in a sliding window. A write that does loses data, and usually leaves a gap elsewhere. No
compiler checks it. This covers a pattern that overlaps itself, a fifo's layout at a consumer, and transfers that
together bring exactly one host buffer's worth but share an element. The simulator finds the last in a sequence of over
400 ops, in a lowered one, and wherever transfers overlap and leave a hole.
An iteration stride of 0 is taken as intended.
""",
    bad=examples.memcpy("[0, 0, 0, 0][1, 1, 16, 64][0, 0, 32, 1]", "memref<1024xi32>", direction="S2MM"),
    good=examples.memcpy("[0, 0, 0, 0][1, 1, 16, 64][0, 0, 64, 1]", "memref<1024xi32>", direction="S2MM"),
    on_hardware=check,
    on_outcome=reporter(AieKind.OVERLAP),
)
