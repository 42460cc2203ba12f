"""The AIE halves of `type-mismatch` and `invalid-op`: what a record cannot say, as it lies in other ops."""

from typing import Final

from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.aie.survey import sequences_in
from dmalens_analysis.edit.retyping import retype
from dmalens_analysis.findings import ERROR, WARNING, Finding, Findings
from dmalens_parser.attributes import TypeAttr, Use
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_parser.layouts import resolve_type
from dmalens_parser.read_types import type_inside
from dmalens_parser.type_equality import are_different
from dmalens_parser.types import ShapedType, Type
from dmalens_sim.aie.model.design import declared
from dmalens_sim.aie.model.programs import is_whole
from dmalens_sim.aie.model.targets import AIE1, TileKind

_MOST_EVENTS: Final = 8
_ONCE_IN_A_TRACE: Final = ("aie.trace.mode", "aie.trace.packet", "aie.trace.start", "aie.trace.stop")
_MAKE_A_SCRATCHPAD: Final = ("aiex.npu.create_scratchpad", "aiex.sync_scratchpad_parameters_from_host")


def check_objects(scope: Scope) -> Findings:
    for op in scope.named("aie.objectfifo.acquire"):
        fifo = declared(op, "objFifo_name")
        if fifo is not None and fifo.effect() is Aie.FIFO:
            yield from _of_acquire(op, fifo)[:1]
    for op in scope.named("aie.objectfifo.subview.access"):
        use, subview, given = (
            op.get("subview"),
            op.operand("subview"),
            op.syntax.result_types[0] if op.results else None,
        )
        held = None if subview is None else _object_in(op, subview.type())
        if isinstance(use, Use) and held and given and subview and are_different(op, held, given):
            message = f"the objects of `{use.name}` are `{held.text}`, not `{given.text}`"
            finding = Finding(ERROR, op.head_span(), message, [Note(subview.span(), "acquired here")])
            finding.fixes, finding.follows = list(filter(None, [retype(op, 0, held.text)])), subview.owner
            yield from [] if are_different(op, use.type, subview.type()) else [finding]


def _object_in(op: Op, outer: Type | None) -> Type | None:
    """Returns the `T` of a fifo's or a subview's type."""
    outer = resolve_type(op, outer)
    return None if outer is None or isinstance(outer, ShapedType) else type_inside(outer)


def _of_acquire(op: Op, fifo: Op) -> list[Finding]:
    field = "consumerElemType" if op.string("port") == "Consume" and fifo.get("consumerElemType") else "elemType"
    written, found = fifo.get(field), list[Finding]()
    wanted = _object_in(fifo, written.type) if isinstance(written, TypeAttr) else None
    for index, result in enumerate(op.syntax.result_types):
        given = _object_in(op, result) if op.syntax.legacy else result
        if wanted is not None and given is not None and are_different(op, given, wanted):
            message = f"the objects of `@{fifo.string('sym_name')}` are `{wanted.text}`, not `{given.text}`"
            fix = retype(op, index, result.text.replace(given.text, wanted.text))
            found.append(Finding(ERROR, op.head_span(), message, [Note(at(fifo, field), "declared here")], fix=fix))
    return found


def check_limits(scope: Scope) -> Findings:
    for trace in scope.named("aie.trace"):
        yield from _of_trace(scope, trace)
    for core in scope.named("aie.core"):
        yield from _of_core(scope, core)[:1]
    for op in scope.named("aie.put_cascade", "aie.get_cascade"):
        found = resolve_type(op, op.syntax.uses[0].type if op.operands else next(iter(op.syntax.result_types), None))
        bits, width = (
            0 if found is None else found.bits or 8 * found.size,
            384 if scope.target.architecture is AIE1 else 512,
        )
        if found is not None and bits and bits != width:
            message = f"a cascade of `{scope.target.name}` is {width} bits wide, and `{found.text}` has {bits}"
            yield scope.rejected(op.head_span(), message)
    for name in _MAKE_A_SCRATCHPAD if scope.trace is not None else ():
        made = [op for op in scope.whole().named(name) if op.parent is scope.op] if scope.named(name) else []
        if len(made) > 1:
            yield scope.rejected(
                made[1].name_span(), f"a sequence takes one `{name}`", "", [Note(made[0].name_span(), "the first")]
            )


def _of_core(scope: Scope, core: Op) -> list[Finding]:
    faults = [
        (field, f"a core takes `link_with` or `{field}`, not both")
        for field in ("link_files", "link_merge_files")
        if core.get(field) is not None and core.get("link_with") is not None
    ]
    if core.get("elf_file") is not None and core.regions and len(core.regions[0].entries) > 1:
        faults.append(("elf_file", "a core that is loaded from `elf_file` may hold only `aie.end`"))
    # A larger stack overdraws the tile's budget, and is reported as that.
    if core.integer("stack_size") == scope.target.architecture.tiles[TileKind.CORE].memory:
        faults.append(("stack_size", "this stack takes all of the tile's memory"))
    return [scope.rejected_today(at(core, field), message) for field, message in faults]


def _of_trace(scope: Scope, trace: Op) -> Findings:
    ops = [op for op in trace.descendants() if op.syntax.fault is None]
    # The verifier lets this pass, and the pass that routes traces runs only for a device with a sequence.
    for name in ("aie.trace.start", "aie.trace.stop") if is_whole(trace) and sequences_in(scope.op) else ():
        if all(op.spec.name != name for op in ops):
            advice = "the compiler needs it to route the trace"
            yield Finding(WARNING, trace.head_span(), f"this trace has no `{name}`", advice=advice)
            break
    events, first = [op for op in ops if op.spec.name == "aie.trace.event"], dict[object, Op]()
    if len(events) > _MOST_EVENTS:
        message = f"a trace unit records {_MOST_EVENTS} events, and this trace has {len(events)}"
        yield scope.rejected(events[_MOST_EVENTS].head_span(), message, "", [Note(trace.head_span(), "the trace")])
    for op in ops:
        slot = op.integer("slot")
        earlier = (
            first.setdefault((op.spec.name, slot), op) if slot is not None or op.spec.name in _ONCE_IN_A_TRACE else op
        )
        if earlier is not op:
            message = f"this trace already has an `{op.syntax.name}`{'' if slot is None else f' in slot {slot}'}"
            yield scope.rejected(op.head_span(), message, "", [Note(earlier.head_span(), "the first")])
