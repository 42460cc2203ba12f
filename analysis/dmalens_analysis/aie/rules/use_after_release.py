from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import accesses_by_end, fifo_name
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.ir import Block, Note, Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_parser.walks import with_inner
from dmalens_sim.aie.model.budgets import acquired_count, is_acquire
from dmalens_sim.aie.model.design import declared
from dmalens_sim.aie.model.tasks import flag

_TOUCHES: Final = (Role.LOAD, Role.STORE, Role.COPY)


def check(scope: Scope) -> Findings:
    for accesses in accesses_by_end(scope):
        fifo = declared(accesses[0], "objFifo_name")
        blocks = dict.fromkeys([op.block for op in accesses if op.block is not None and not is_acquire(op)])
        for block in blocks if fifo is not None and not flag(fifo, "disable_synchronization") else ():
            yield from _of_block(block, set(accesses))[:1]


def _of_block(block: Block, accesses: set[Op]) -> list[Finding]:
    """A release frees the oldest objects, so each object is followed by its place among those that are held."""
    places: dict[Value, int] = {}  # counted from the oldest; a subview has that of its first object
    gone: dict[Value, Op] = {}
    for op in with_inner(block.ops):
        is_pick = op.spec.name == "aie.objectfifo.subview.access"
        source = op.operands[0] if op.operands and op.results and (is_pick or op.spec.role is Role.VIEW) else None
        if op in accesses and op.block is not block:
            places.clear()  # How often it runs is not known.
        elif op in accesses and is_acquire(op):
            places.update({value: index for index, value in enumerate(op.results)})
        elif op in accesses:
            places = {value: place - acquired_count(op) for value, place in places.items()}
            gone = {value: op for value, place in places.items() if place < 0} | gone
        elif source is not None and source in places:
            place = places[op.results[0]] = places[source] + ((op.integer("index") or 0) if is_pick else 0)
            gone.update({op.results[0]: gone[source]} if place < 0 else {})
        elif op.spec.role in _TOUCHES or op.effect() is Effect.CALL:
            for use in op.syntax.uses:
                value = op.operands[use.slot]
                if value is not None and value in gone:
                    return [_report(op, use.name, gone[value])]
    return []


def _report(op: Op, name: str, release: Op) -> Finding:
    risk = "sent" if release.string("port") == "Produce" else "overwritten"
    message = f"`{name}` has been released to {fifo_name(release)}, so it may be {risk} while this uses it"
    notes = [Note(release.head_span(), "released here")]
    return Finding(WARNING, op.head_span(), message, notes, "move the release below the object's last use")


_LOAD: Final = "%word = memref.load %object[%i] : memref<256xi32>"

RULE: Final = AieRule(
    code="use-after-release",
    summary="A core that uses an object after it has released it.",
    severity="warning",
    explanation="""
A released object belongs to the other end. The design often passes, since the DMA takes a while to get there, and
fails once the timing changes. A sliding window may go on using the objects that it still holds.
""",
    bad=examples.consumer(examples.ACQUIRE, examples.RELEASE, _LOAD),
    good=examples.consumer(examples.ACQUIRE, _LOAD, examples.RELEASE),
    on_hardware=check,
)
