"""A Handshake circuit as a graph: its ops, the channels between them, and the waits of a deadlock."""

from collections import defaultdict
from typing import NamedTuple

from dmalens.views.layers import Edge, lay_out
from dmalens.views.places import Data, place
from dmalens_parser.attributes import IntAttr
from dmalens_parser.dialects.handshake import FUNC
from dmalens_parser.ir import Op, Value
from dmalens_parser.lines import Lines
from dmalens_sim.outcome import DEADLOCK, Outcome

MOST_NODES = 1500

_CHARACTER_WIDTH = 6.8
_PORT_WIDTH = 10.0
_LONGEST_LABEL = 24
_ROLES = {
    **dict.fromkeys(("fork", "lazy_fork", "br", "sink", "source", "never", "join", "sync"), "plumbing"),
    **dict.fromkeys(("merge", "control_merge", "mux", "cond_br"), "steering"),
    **dict.fromkeys(("buffer", "load", "store", "memory", "extmemory"), "storage"),
    "return": "port",
}

Node = Op | Value  # a value stands for an argument


class _Channel(NamedTuple):
    value: Value
    user: Op
    slot: int

    def source(self) -> Node:
        return self.value.owner if self.value.is_result else self.value


def is_circuit(op: Op) -> bool:
    return op.spec is FUNC and bool(op.regions and op.regions[0].blocks and op.regions[0].blocks[0].ops)


def _name(value: Value) -> str:
    definition = value.definition
    if definition.count == 1:
        return definition.name
    first = next(other.index for other in value.owner.results if other.definition is definition)
    return f"{definition.name}#{value.index - first}"


def _label(op: Op) -> str:
    kind = op.syntax.name.rpartition(".")[2]
    value, callee = op.get("value"), op.symbol("module")
    if kind == "buffer":
        return f"{op.string('bufferType')} buffer [{op.integer('slots')}]"
    if kind == "constant" and isinstance(value, IntAttr):
        return f"constant {value.value}"
    return f"@{callee.name}" if callee else f"{kind} {op.string('predicate') or ''}".strip()


def _node(node: Node, lines: Lines) -> Data:
    if isinstance(node, Value):
        found = node.type()
        text = f"argument {_name(node)}" + (f" : {found.text}" if found else "")
        return {"label": _name(node)[:_LONGEST_LABEL], "role": "port", "text": text} | place(node.owner, lines)
    at = place(node, lines)
    role = _ROLES.get(node.spec.name.removeprefix("handshake."), "arithmetic")
    return {"label": _label(node)[:_LONGEST_LABEL], "role": role, "text": lines.text(at["line"] - 1).strip()[:200]} | at


def _nearest(nodes: list[Node], channels: list[_Channel], starts: list[Node]) -> list[Node]:
    neighbours: dict[Node, list[Node]] = defaultdict(list)
    for channel in channels:
        neighbours[channel.source()].append(channel.user)
        neighbours[channel.user].append(channel.source())
    reached = list(starts)
    seen = set(reached)
    for node in reached:
        fresh = [other for other in dict.fromkeys(neighbours[node]) if other not in seen]
        reached += fresh
        seen.update(fresh)
    kept = set((reached + [node for node in nodes if node not in seen])[:MOST_NODES])
    return [node for node in nodes if node in kept]


def _ports(node: Node) -> tuple[int, int]:
    return (0, 1) if isinstance(node, Value) else (len(node.operands), len(node.results))


def _port(index: int, count: int, width: float) -> float:
    return round((index - (count - 1) / 2) * min(width / count, 2 * _PORT_WIDTH), 1)


def dataflow_of(circuit: Op, outcome: Outcome | None, lines: Lines) -> Data:
    body = circuit.regions[0].blocks[0]
    everything: list[Node] = [*body.arguments(), *body.ops]
    channels = [_Channel(value, op, slot) for op in body.ops for slot, value in enumerate(op.operands) if value]
    blocked = outcome.hazards[0].blocked if outcome is not None and outcome.status == DEADLOCK else []
    chain = [op for _, op, _ in blocked]
    shown = _nearest(everything, channels, [op for op in chain if op.block is body] or everything[:1])
    numbers = {node: index for index, node in enumerate(shown)}
    channels = [channel for channel in channels if channel.source() in numbers and channel.user in numbers]
    nodes = [_node(node, lines) for node in shown]
    widths = [
        max(len(data["label"]) * _CHARACTER_WIDTH + 14, max(_ports(node)) * _PORT_WIDTH)
        for node, data in zip(shown, nodes, strict=True)
    ]
    edges: list[Edge] = []
    for channel in channels:
        source, target = numbers[channel.source()], numbers[channel.user]
        leaves_at = _port(channel.value.index * channel.value.is_result, _ports(shown[source])[1], widths[source])
        edges.append(Edge(source, target, leaves_at, _port(channel.slot, len(channel.user.operands), widths[target])))
    layout = lay_out(widths, edges)
    for index, data in enumerate(nodes):
        data |= {"x": layout.middles[index], "rank": layout.ranks[index], "width": round(widths[index])}
        data["steps"] = [step for step, op in enumerate(chain, 1) if op is shown[index]]
    waits = {frozenset(pair) for pair in zip(chain, chain[1:] + chain[:1], strict=True)}
    return {
        "width": round(layout.width),
        "nodes": nodes,
        "edges": [
            {
                "source": edge.source,
                "target": edge.target,
                "leavesAt": edge.leaves_at,
                "arrivesAt": edge.arrives_at,
                "bends": bends,
                "name": _name(channel.value),
                "type": found.text if (found := channel.value.type()) else "",
                "blocked": frozenset((channel.source(), channel.user)) in waits,
            }
            for channel, edge, bends in zip(channels, edges, layout.bends, strict=True)
        ],
        "leftOut": len(everything) - len(shown),
    }
