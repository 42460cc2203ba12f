"""A function as a graph: the host, its segments and herds, and the channels and copies between their memories."""

from typing import NamedTuple

from dmalens_analysis.air.volumes import balance_of
from dmalens_analysis.ide.quantities import short_size
from dmalens_analysis.pictures.layers import Arrow, lay_out, width_of
from dmalens_analysis.pictures.places import Data, place
from dmalens_analysis.wording import plain
from dmalens_parser.dialects.air.effects import L1, L2, Air, is_channel_op, level_of, sides_of
from dmalens_parser.ir import Op
from dmalens_parser.lines import Lines
from dmalens_parser.symbols import symbol_name
from dmalens_sim.air.bundles import Bundle, declaration_of
from dmalens_sim.air.unfolding import title_of
from dmalens_sim.model.outcome import DEADLOCK, Outcome


class _Box(NamedTuple):
    label: str
    role: str
    key: object  # Herds of one name are the same cores.


def _box(op: Op, field: str, function: Op) -> tuple[_Box, Op] | None:
    """Returns where one end of a transfer lies: in a channel, or with whoever has that level of memory."""
    if field not in sides_of(op):
        channel = declaration_of(op)
        return None if channel is None else (_Box(f"@{symbol_name(channel)}", "plumbing", channel), channel)
    level = level_of(op.operand(field))
    if level not in (L1, L2):
        return _Box("host inputs" if field == "source" else "host outputs", "port", None), function
    owner = op.enclosing(Air.HERD if level == L1 else Air.SEGMENT)
    name, role = ("L1", "arithmetic") if level == L1 else ("L2", "storage")
    if owner is None:
        return _Box(name, role, None), function
    return _Box(f"{name} of {plain(title_of(owner))}", role, symbol_name(owner) or owner), owner


def _text(box: _Box, op: Op, transfers: list[Op]) -> str:
    if op.effect() is not Air.CHANNEL:
        return box.label
    bundle = Bundle(op)
    balance = balance_of(bundle, [one for one in transfers if is_channel_op(one) and declaration_of(one) is op])
    return f"{box.label} {bundle.shape}" + (
        f": {short_size(balance[0])} put, {short_size(balance[1])} got" if balance else ""
    )


def channel_graph(function: Op, outcome: Outcome | None, lines: Lines) -> Data | None:
    transfers = [op for op in function.descendants() if sides_of(op)]
    boxes: dict[_Box, Op] = {}
    ways: dict[tuple[_Box, _Box], list[Op]] = {}
    for op in transfers:
        source, target = _box(op, "source", function), _box(op, "target", function)
        if source is not None and target is not None and source[0] != target[0]:
            boxes = dict([source, target]) | boxes
            ways.setdefault((source[0], target[0]), []).append(op)
    if not ways:
        return None
    hazards = [] if outcome is None else outcome.hazards
    chain = [op for _, op, _ in hazards[0].blocked] if outcome is not None and outcome.status == DEADLOCK else []
    flagged = {declaration_of(hazard.op) for hazard in hazards}
    numbers = {box: at for at, box in enumerate(dict.fromkeys(box for way in ways for box in way))}
    widths = [width_of(box.label) for box in numbers]
    layout = lay_out(widths, [Arrow(numbers[source], numbers[target], 0, 0) for source, target in ways])
    nodes = [
        {
            "label": box.label,
            "role": box.role,
            "text": _text(box, boxes[box], transfers),
            "steps": [step for step, op in enumerate(chain, 1) if declaration_of(op) is boxes[box]],
            "flagged": boxes[box] in flagged,
            "x": layout.middles[at],
            "rank": layout.ranks[at],
            "width": round(widths[at]),
        }
        | place(boxes[box], lines)
        for box, at in numbers.items()
    ]
    edges = [
        {
            "source": numbers[source],
            "target": numbers[target],
            "leavesAt": 0,
            "arrivesAt": 0,
            "bends": bends,
            "name": f"{ops[0].syntax.name} on line {place(ops[0], lines)['line']}"
            + f", and {len(ops) - 1} more" * (len(ops) > 1),
            "type": "",
            "tokens": "",
            "blocked": any(op in chain for op in ops),
        }
        for ((source, target), ops), bends in zip(ways.items(), layout.bends, strict=True)
    ]
    return {"width": round(layout.width), "nodes": nodes, "edges": edges, "leftOut": 0}
