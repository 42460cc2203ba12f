from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.dialects.aie.changes import EMPTY_PACKET_FLOW
from dmalens_parser.ir import Note, Op
from dmalens_sim.aie.model.channels import MM2S, S2MM
from dmalens_sim.aie.model.design import Tile
from dmalens_sim.aie.model.programs import is_whole
from dmalens_sim.aie.model.targets import AIE1, TileKind
from dmalens_sim.aie.model.tiles import has_dma

_Port = tuple[object, str, int]  # the tile's key, the bundle and the channel


def check(scope: Scope) -> list[Finding]:
    findings = _of_flows(scope)
    for op in scope.named("aie.switchbox", "aie.shim_mux"):
        findings += _of_switch(scope, op)
    for op in scope.named("aie.cascade_flow"):
        source, dest = scope.tile(op, "source"), scope.tile(op, "dest")
        on_cores = source is not None and dest is not None and source.kind is dest.kind is TileKind.CORE
        if source is not None and dest is not None and on_cores and source.is_next_to(dest) is False:
            message = f"a cascade joins neighbours, and {source.name} and {dest.name} are not"
            findings.append(scope.rejected(op.head_span(), message))
        elif source is not None and dest is not None and on_cores and _runs_backwards(scope, source, dest):
            message = f"a cascade runs south or east, and {dest.name} lies north or west of {source.name}"
            findings.append(scope.rejected(op.head_span(), message, "swap the tiles"))
    for op in scope.named("aie.route"):
        if len(op.items("source")) > 1 and op.get("packet") is None:
            findings.append(
                scope.rejected(at(op, "source"), "several sources share a route only by packets", "add `packet`")
            )
    for op in scope.named("aie.configure_cascade"):
        for field, sides in (("inputDir", ("North", "West")), ("outputDir", ("South", "East"))):
            if (op.string(field) or sides[0]) not in sides:
                way = "comes from" if field == "inputDir" else "goes to"
                findings.append(scope.rejected(at(op, field), f"a cascade {way} the {sides[0]} or the {sides[1]}"))
    return findings


def _runs_backwards(scope: Scope, source: Tile, dest: Tile) -> bool:
    """On AIE1 it winds through the rows, and its direction is not chosen."""
    if source.column is None or source.row is None or dest.column is None or dest.row is None:
        return False
    return scope.target.architecture is not AIE1 and (dest.column < source.column or dest.row > source.row)


def _port_count(scope: Scope, tile: Tile, bundle: str, sends: bool) -> int | None:
    """Counts the ports that lead into the tile itself."""
    if bundle == "DMA":
        return scope.target.architecture.tiles[tile.kind].channels(MM2S if sends else S2MM) * has_dma(
            tile, scope.target
        )
    if bundle == "Core":
        return 0 if tile.kind is not TileKind.CORE else 2 if scope.target.architecture is AIE1 else 1
    return None


def _missing_port(scope: Scope, op: Op, tile: Tile | None, prefix: str, sends: bool) -> list[Finding]:
    bundle, index = op.string(f"{prefix}bundle") or "", op.integer(f"{prefix}channel")
    count = None if tile is None else _port_count(scope, tile, bundle, sends)
    if tile is None or index is None or (index >= 0 and (count is None or index < count)):
        return []
    has = "" if count is None else f"; it has {count or 'none'}"
    message = f"{tile.describe()} has no {'sending' if sends else 'receiving'} port `{bundle} : {index}`{has}"
    span = at(op, f"{prefix}channel")
    # The router gives a shim with no DMA the ports all the same.
    return [scope.rejected_today(span, message) if has_dma(tile, scope.target) else Finding(WARNING, span, message)]


def _port(tile: Tile | None, op: Op, prefix: str) -> _Port | None:
    index = op.integer(f"{prefix}channel")
    return None if tile is None or index is None else (tile.key(), op.string(f"{prefix}bundle") or "", index)


def _of_flows(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    senders: dict[_Port | None, Op] = {}
    receivers: dict[_Port | None, Op] = {}
    for op in scope.named("aie.flow"):
        source, dest = scope.tile(op, "source"), scope.tile(op, "dest")
        findings += _missing_port(scope, op, source, "source_", True) or _missing_port(scope, op, dest, "dest_", False)
        start, end = _port(source, op, "source_"), _port(dest, op, "dest_")
        senders.setdefault(start, op)
        earlier = receivers.setdefault(end, op)
        if earlier is not op and start is not None and end is not None:
            same = _port(scope.tile(earlier, "source"), earlier, "source_") == start
            message = (
                "this flow is declared twice" if same else f"two circuit flows end at `{end[1]} : {end[2]}` of one tile"
            )
            advice = "" if same else "use another channel, or packet flows"
            notes = [Note(earlier.head_span(), "the other")]
            findings.append(scope.rejected_today(op.head_span(), message, advice, notes))
    seen: dict[object, Op] = {}
    for flow in filter(is_whole, scope.named("aie.packet_flow")):
        findings += _of_packet_flow(scope, flow, senders, receivers, seen)
    return findings


def _of_packet_flow(
    scope: Scope, flow: Op, senders: dict[_Port | None, Op], receivers: dict[_Port | None, Op], seen: dict[object, Op]
) -> list[Finding]:
    findings: list[Finding] = []
    ends: list[tuple[bool, _Port | None]] = []
    for op in flow.descendants():
        sends = op.spec.name == "aie.packet_source"
        if sends or op.spec.name == "aie.packet_dest":
            port = _port(scope.tile(op), op, "")
            ends.append((sends, port))
            findings += _missing_port(scope, op, scope.tile(op), "", sends)
            circuit = None if port is None else (senders if sends else receivers).get(port)
            if circuit is not None:
                message = "a port carries a circuit flow or packet flows, and this one has both"
                notes = [Note(circuit.head_span(), "the circuit flow")]
                findings.append(scope.rejected_today(op.head_span(), message, "", notes))
    for sends, name in ((True, "aie.packet_source"), (False, "aie.packet_dest")):
        if all(one is not sends for one, _ in ends):
            return [scope.rejected_since(EMPTY_PACKET_FLOW, flow.head_span(), f"this packet flow has no `{name}`")]
    earlier = seen.setdefault((flow.integer("ID"), flow.integer("mask"), frozenset(ends)), flow)
    if earlier is not flow and ends and all(port is not None for _, port in ends):
        message = "this flow is declared twice"
        findings.append(scope.rejected_today(flow.head_span(), message, "", [Note(earlier.head_span(), "the other")]))
    return findings


def _of_switch(scope: Scope, switch: Op) -> Findings:
    tile, driven = scope.tile(switch), dict[_Port | None, Op]()
    for op in switch.descendants():
        if op.syntax.fault is not None or op.spec.name not in ("aie.connect", "aie.masterset"):
            continue
        if tile is not None and tile.kind is not TileKind.SHIM:
            yield from _missing_port(scope, op, tile, "source_", True) or _missing_port(scope, op, tile, "dest_", False)
        port = _port(tile, op, "dest_")
        earlier = driven.setdefault(port, op)
        if earlier is not op and port is not None:
            message = f"`{port[1]} : {port[2]}` of this switch is driven twice"
            yield scope.rejected(op.head_span(), message, "", [Note(earlier.head_span(), "the other")])


def _program(channel: int) -> str:
    tiles = ["%left = aie.tile(0, 0)", "%right = aie.tile(1, 0)", "%core = aie.tile(0, 2)"]
    return examples.device(
        *tiles, "aie.flow(%left, DMA : 0, %core, DMA : 0)", f"aie.flow(%right, DMA : 0, %core, DMA : {channel})"
    )


RULE: Final = AieRule(
    code="bad-route",
    summary="A flow, connection or cascade that the streams cannot carry.",
    severity="error; warning for an older compiler, whose router fails later or routes only one",
    explanation="""
A `DMA` or `Core` port must exist on its tile. A port receives one circuit flow, and carries circuit or packet flows
but not both. No flow is declared twice, and a packet flow has a source and a destination. A cascade joins
neighbouring cores, and runs south or east. Whether the router finds a path for every flow is not checked.
""",
    bad=_program(0),
    good=_program(1),
    on_hardware=check,
)
