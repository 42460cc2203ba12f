from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import core_around, fifos_in, is_stream_end
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Edit, Finding, Findings, Fix
from dmalens_parser.attributes import IntAttr
from dmalens_parser.dialects.aie.changes import EMPTY_ACQUIRE
from dmalens_parser.ir import Note, Op
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import symbol_span
from dmalens_sim.aie.model.budgets import acquired_count
from dmalens_sim.aie.model.design import declared
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.model.hazards import counted


def check(scope: Scope) -> Findings:
    fifos, reported = fifos_in(scope), set[object]()
    for op in scope.named("aie.objectfifo.acquire", "aie.objectfifo.release"):
        core, named = core_around(op), declared(op, "objFifo_name")
        if core is None and op.enclosing(Effect.UNKNOWN) is None:
            advice = "move it into the core, and pass the function the object"
            message = "a fifo is acquired and released only inside an `aie.core`"
            yield scope.rejected(op.head_span(), message, advice)
        elif core is not None and named is not None and (core, named, op.string("port")) not in reported:
            found = _of_place(scope, op, core, named, fifos.get(named))
            reported.update([(core, named, op.string("port"))] if found else [])
            yield from found or _of_objects(scope, op, core, fifos.get(named))
    for op in scope.named("aie.objectfifo.subview.access"):
        acquire, index = declared(op, "subview"), op.integer("index")
        count = None if acquire is None or acquire.spec.name != "aie.objectfifo.acquire" else acquire.integer("size")
        if acquire is not None and count is not None and index is not None and not 0 <= index < count:
            message = f"there is no object {index}: the acquire holds {count}, numbered from 0"
            yield scope.rejected(at(op, "index"), message, "", [Note(at(acquire, "size"), "acquired here")])


def _of_place(scope: Scope, op: Op, core: Op, named: Op, fifo: Fifo | None) -> list[Finding]:
    tile, port = scope.tile(core), op.string("port")
    notes = [Note(core.head_span(), "the core"), Note(symbol_span(named), "defined here")]
    if named.spec.name == "aie.objectfifo.core_endpoint":
        home = scope.tile(named)
        if port is not None:
            return [scope.rejected(at(op, "port"), "an endpoint has its own role, so this takes no port")]
        if tile is not None and home is not None and home.key() != tile.key():
            message = f"this endpoint belongs to {home.name}, and the core runs on {tile.name}"
            return [scope.rejected(at(op, "objFifo_name"), message, "", notes)]
    if fifo is None or tile is None:
        return []
    if port is None:
        return [scope.rejected(op.head_span(), f"say which end of {fifo.name} this is: `Produce` or `Consume`")]
    end, other = fifo.end_on(tile, port), "Consume" if port == "Produce" else "Produce"
    if end is None:
        message = (
            f"the core on {tile.name} is not {'the producer' if port == 'Produce' else 'a consumer'} of {fifo.name}"
        )
        advice = "" if fifo.end_on(tile, other) is None else f"its end is `{other}`"
        return [scope.rejected(at(op, "port"), message, advice, notes)]
    if is_stream_end(fifo.op, end):
        advice = f"use `aie.{'put' if end == PRODUCER else 'get'}_stream`"
        message = f"this end of {fifo.name} is a stream port, and has no objects"
        return [scope.rejected(op.head_span(), message, advice, notes[1:])]
    if end in fifo.links:
        message = f"this end of {fifo.name} is linked, so the tile's DMA fills and drains it, and the core cannot"
        return [scope.rejected(op.head_span(), message, "", [Note(fifo.links[end].op.head_span(), "the link")])]
    return []


def _of_objects(scope: Scope, op: Op, core: Op, fifo: Fifo | None) -> list[Finding]:
    tile, count = scope.tile(core), acquired_count(op)
    end = None if fifo is None or tile is None else fifo.end_on(tile, op.string("port"))
    is_acquire = op.spec.name == "aie.objectfifo.acquire"
    if count < 1 and scope.file.compilers.have(EMPTY_ACQUIRE) is not False:
        what = "an acquire takes" if is_acquire else "a release gives back"
        return [scope.rejected_since(EMPTY_ACQUIRE, at(op, "size"), f"{what} at least one object")]
    if fifo is None or end is None or not is_acquire:
        return []
    notes = [Note(at(fifo.op, "elemNumber"), "the depth")]
    # Older compilers give a DMA end as many objects as it acquires.
    if (
        count > (fifo.shared_depth(False) if fifo.is_in_shared_memory() is not False else fifo.depths[end])
        and not scope.file.legacy
    ):
        message = f"this acquires {count} objects, and {fifo.name} has {fifo.depths[end]} at this end"
        finding = scope.rejected(at(op, "size"), message, "", notes)
        depth = fifo.op.get("elemNumber")
        if isinstance(depth, IntAttr):
            title = f"Raise the depth of {fifo.name} to {count}"
            finding.fixes = [Fix(title, [Edit(fifo.op.span_of(depth), str(count))], False)]
        return [finding]
    if not op.syntax.legacy and len(op.syntax.result_types) != count:
        types = counted(len(op.syntax.result_types), "type")
        return [scope.rejected(at(op, "size"), f"this acquires {counted(count, 'object')}, and lists {types}")]
    return []


def _program(port: str) -> str:
    tiles = ["%shim = aie.tile(0, 0)", "%core = aie.tile(0, 2)"]
    acquire = f"%object = aie.objectfifo.acquire @in({port}, 1) : memref<256xi32>"
    body = [acquire, f"aie.objectfifo.release @in({port}, 1)"]
    return examples.device(*tiles, examples.fifo("in", "%shim -> %core"), examples.core("%core", *body))


RULE: Final = AieRule(
    code="bad-fifo-access",
    summary="An acquire or release from the wrong place, or of objects that the fifo does not have.",
    severity="error",
    explanation="""
Only a core acquires and releases, at an end that is on its own tile and is neither linked nor a stream port. Each takes
at least one object. Today's compiler also allows no more than the declared depth; those up to August 2026
deepen an end behind a DMA to fit.
""",
    bad=_program("Produce"),
    good=_program("Consume"),
    on_hardware=check,
)
