from collections import Counter
from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding
from dmalens_analysis.wording import notes_at
from dmalens_parser.attributes import IntAttr, SymbolAttr, TypeAttr
from dmalens_parser.ir import Op
from dmalens_parser.symbols import lookup, symbol_name, symbol_span
from dmalens_parser.types import ShapedType
from dmalens_sim.aie.model.design import declared, integers, items, pairs, record
from dmalens_sim.aie.model.programs import is_whole
from dmalens_sim.aie.model.targets import AIE1
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.patterns import Pattern

_Segment = tuple[int, int]  # offset and size, in elements


def check(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    endpoints = scope.named("aie.objectfifo.core_endpoint", "aie.objectfifo.dma_endpoint")
    for pool in scope.named("aie.objectfifo.pool"):
        segments, users = _segments(pool), [op for op in endpoints if declared(op, "pool") is pool]
        if segments is None:
            continue
        found = _of_layout(scope, pool, segments) or [one for op in users for one in _of_endpoint(scope, op, segments)]
        findings += found or _of_roles(scope, pool, len(segments), users)
    return findings or _of_routes(scope)


def _object_size(pool: Op) -> int | None:
    written = pool.get("elemType")
    return (
        written.type.element_count() if isinstance(written, TypeAttr) and isinstance(written.type, ShapedType) else None
    )


def _segments(pool: Op) -> list[_Segment] | None:
    size = _object_size(pool)
    if size is None or not is_whole(pool):
        return None
    listed = [record(pool, item) for item in items(pool, pool.get("segments"))]
    found = [(one.get("offset", 0), one.get("size", 0)) for one in listed]
    nested = [op for op in pool.descendants() if op.spec.name == "aie.objectfifo.segment"]
    found += [(op.integer("offset") or 0, op.integer("size") or 0) for op in nested]
    return found or [(0, size)]


def _of_layout(scope: Scope, pool: Op, segments: list[_Segment]) -> list[Finding]:
    end, span = 0, at(pool, "segments")
    for offset, size in segments:
        if offset != end:
            message = f"a segment begins at element {offset}, where the one before it ends at {end}"
            return [scope.rejected(span, message)]
        end += size
    if end != _object_size(pool):
        return [scope.rejected(span, f"the segments cover {end} of the object's {_object_size(pool)} elements")]
    if len(segments) > 1 and scope.target.architecture is AIE1:
        return [scope.rejected(span, f"segments need counting locks, which `{scope.target.name}` does not have")]
    for field in ("buffers", "locks"):
        count, depth = len(items(pool, pool.get(field))), pool.integer("depth")
        if count and depth is not None and count != depth:
            return [scope.rejected(at(pool, field), f"{count} {field} for a depth of {depth}; each object needs one")]
    return []


def _chosen(endpoint: Op) -> list[int] | None:
    """Returns the endpoint's segments, or None where it names them by symbol."""
    written = items(endpoint, endpoint.get("segments"))
    if any(not isinstance(item, IntAttr) for item in written):
        return None
    return integers(endpoint, endpoint.get("segments")) or [0]


def _of_endpoint(scope: Scope, op: Op, segments: list[_Segment]) -> list[Finding]:
    chosen, span = _chosen(op), at(op, "segments")
    if chosen is None:
        return []
    if op.get("segments") is None and len(segments) > 1:
        return [scope.rejected(span, f"its pool has {len(segments)} segments, so this must list its own in `segments`")]
    if chosen != sorted(set(chosen)) or chosen[0] < 0 or chosen[-1] >= len(segments):
        return [scope.rejected(span, f"`segments` lists rising numbers from 0 to {len(segments) - 1}")]
    if op.spec.name == "aie.objectfifo.core_endpoint" and chosen[-1] - chosen[0] >= len(chosen):
        return [scope.rejected(span, "a core sees one memref, so its segments must lie side by side")]
    layouts, paddings = items(op, op.get("dimensions")), items(op, op.get("padDimensions"))
    for field, listed in (("dimensions", layouts), ("padDimensions", paddings)):
        if listed and len(listed) != len(chosen):
            message = f"`{field}` lists {len(listed)} for {counted(len(chosen), 'segment')}"
            return [scope.rejected(at(op, field), message)]
    if paddings and op.string("role") != "drains":
        return [scope.rejected(at(op, "padDimensions"), "only an endpoint that drains can pad")]
    for place, index in enumerate(chosen):
        layout, padding = pairs(op, layouts[place]) if layouts else [], pairs(op, paddings[place]) if paddings else []
        if padding and len(padding) != len(layout):
            message = (
                f"segment {index} has padding for {counted(len(padding), 'dimension')}, and a layout of {len(layout)}"
            )
            return [scope.rejected(at(op, "padDimensions"), message)]
        if Pattern(0, layout).highest() >= max(segments[index][1], 1):
            reach = Pattern(0, layout).highest()
            message = f"the layout of segment {index} reaches element {reach}, and it has {segments[index][1]}"
            return [scope.rejected(at(op, "dimensions"), message)]
    return []


def _of_roles(scope: Scope, pool: Op, count: int, users: list[Op]) -> list[Finding]:
    names = [item.name for item in items(pool, pool.get("buffers")) if isinstance(item, SymbolAttr)]
    on_host = any(op.spec.name == "aie.external_buffer" for name in names for op in lookup(pool, name))
    if any(_chosen(op) is None for op in users):
        return []
    for index in range(count):
        own = [op for op in users if index in (_chosen(op) or [])]
        for role in ("drains", "fills"):
            playing = [op for op in own if op.string("role") == role]
            segment = f"segment {index} of this pool" if count > 1 else "this pool"
            if len(playing) > 1:
                message = f"more than one endpoint {role} {segment}"
                return [scope.rejected(symbol_span(pool), message, "", notes_at(playing, f"this {role} it"))]
            if not playing and not (on_host and own) and not (role == "fills" and pool.get("initValues")):
                return [Finding(WARNING, symbol_span(pool), f"no endpoint {role} {segment}")]
    return []


def _of_routes(scope: Scope) -> list[Finding]:
    routes = scope.named("aie.route")
    named = Counter([symbol.name for op in routes for symbol in op.syntax.symbols])
    findings: list[Finding] = []
    for op in scope.named("aie.objectfifo.dma_endpoint"):
        count = named[symbol_name(op) or ""]
        # Once the routes are lowered to flows, each endpoint has its channel instead.
        if count == 0 and op.get("channelIndex") is None:
            findings.append(Finding(WARNING, symbol_span(op), "no route begins or ends at this endpoint"))
        elif count > 1 and not any(flag(route, "packet") for route in routes):
            message = f"this endpoint drives one channel, and is in {count} routes"
            findings.append(scope.rejected(symbol_span(op), message))
    return findings


def _program(second: int) -> str:
    segments = (
        f"[#aie.objectfifo_segment<offset = 0, size = 16>, #aie.objectfifo_segment<offset = {second}, size = 16>]"
    )
    pool = f"aie.objectfifo.pool @p(%lower) {{depth = 2 : i32,\n  segments = {segments}}} : memref<32xi32>"
    roles = ["w(%lower) fills", "r(%upper) drains"]
    ends = [f"aie.objectfifo.core_endpoint @{role} @p {{segments = array<i32: 0, 1>}}" for role in roles]
    return examples.device("%lower = aie.tile(0, 2)", "%upper = aie.tile(0, 3)", pool, *ends)


RULE: Final = AieRule(
    code="bad-pool",
    summary="A half-lowered fifo whose segments or endpoints do not fit together.",
    severity="error; warning for a missing endpoint or route, which a later step may add",
    explanation="""
The segments of a pool cover its object in order, with no gap. One endpoint fills each and one drains it. An endpoint
lists its segments in rising order, with one layout and one padding for each, and a DMA endpoint is in one route.
""",
    bad=_program(20),
    good=_program(16),
    on_hardware=check,
)
