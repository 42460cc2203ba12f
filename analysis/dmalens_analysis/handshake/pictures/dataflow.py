"""A Handshake circuit as a graph: its ops, the channels between them, and the waits of a deadlock."""

from collections import defaultdict
from typing import NamedTuple

from dmalens_analysis.pictures.layers import Arrow, lay_out, width_of
from dmalens_analysis.pictures.places import Data, place
from dmalens_parser.attributes import IntAttr
from dmalens_parser.ir import Block, Op, Value
from dmalens_parser.lines import Lines
from dmalens_parser.walks import name_of
from dmalens_sim.engine.run import Doing
from dmalens_sim.handshake import channels as simulated
from dmalens_sim.handshake.graph import callee_of, kind_of, type_of
from dmalens_sim.handshake.hazards import CircuitOutcome
from dmalens_sim.handshake.instances import instantiated
from dmalens_sim.handshake.nodes import Collector
from dmalens_sim.model.outcome import DEADLOCK, Outcome, shown

MOST_NODES = 1500

_PORT_WIDTH = 10.0
_LONGEST_LABEL = 24
_MOST_TOKENS = 8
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
        text = f"argument {name_of(node)}" + (f" : {found.text}" if found else "")
        return {"label": name_of(node)[:_LONGEST_LABEL], "role": "port", "text": text} | place(node.owner, lines)
    at = place(node, lines)
    role = _ROLES.get(kind_of(node), "arithmetic")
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


class _Ending:
    """What a run left in one circuit."""

    def __init__(self, body: Block, outcome: CircuitOutcome) -> None:
        self._outcome = outcome
        blocked = outcome.hazards[0].blocked if outcome.status == DEADLOCK else []
        self.chain = [_seen_from(body, op) for _, op, _ in blocked]
        self._flagged = {_seen_from(body, hazard.op) for hazard in outcome.hazards[bool(blocked) :]}
        waiters = {op for _, op, _ in blocked}
        agents = [one.agent for one in outcome.activities if one.doing is Doing.END]
        stopped = [agent for agent in agents if isinstance(agent, simulated.Node) and agent.op in waiters]
        self._awaited = {channel.value for node in stopped if not _is_served(node) for channel in node.awaited}

    def of_node(self, node: Node) -> Data:
        data: Data = {"steps": [step for step, op in enumerate(self.chain, 1) if op is node]}
        if isinstance(node, Op) and node in self._outcome.firings:
            data["firings"] = self._outcome.firings[node]
        return data | {"flagged": node in self._flagged}

    def of_channel(self, channel: _Channel) -> Data:
        joins_chain = channel.user in self.chain and (channel.source() in self.chain or not channel.value.is_result)
        at_instance = any(
            isinstance(end, Op) and kind_of(end) == "instance" for end in (channel.source(), channel.user)
        )
        tokens = self._outcome.tokens_left.get(channel.value, [])
        listed = ["a token" if token is None or token == () else shown(token) for token in tokens[:_MOST_TOKENS]]
        return {
            "blocked": joins_chain and (at_instance or channel.value in self._awaited),
            "tokens": ", ".join(listed + ["…"] * (len(tokens) > _MOST_TOKENS)),
        }


def _is_served(node: simulated.Node) -> bool:
    """A result that has arrived is not waited for, though there is room for more."""
    return isinstance(node, Collector) and len(node.received) >= node.wanted


def _seen_from(body: Block, op: Op) -> Op | None:
    """Returns the op, or the instance that it runs in, if that can be only one."""
    if op.block is body:
        return op
    callees = {one: callee_of(one) for one in body.ops if kind_of(one) == "instance"}
    holders = [one for one, callee in callees.items() if callee and op.parent in instantiated(callee)]
    return holders[0] if len(holders) == 1 else None


def _edge(channel: _Channel, numbers: dict[Node, int], widths: list[float]) -> Arrow:
    source, target = numbers[channel.source()], numbers[channel.user]
    leaves_at = _port(channel.value.index * channel.value.is_result, _ports(channel.source())[1], widths[source])
    return Arrow(source, target, leaves_at, _port(channel.slot, len(channel.user.operands), widths[target]))


def dataflow_of(circuit: Op, outcome: Outcome | None, lines: Lines) -> Data | None:
    body = circuit.regions[0].blocks[0]
    everything: list[Node] = [*body.arguments(), *body.ops]
    if not everything:
        return None
    ending = _Ending(body, outcome if isinstance(outcome, CircuitOutcome) else CircuitOutcome(circuit))
    channels = [_Channel(value, op, slot) for op in body.ops for slot, value in enumerate(op.operands) if value]
    drawn = _nearest(everything, channels, [op for op in ending.chain if op] or everything[:1])
    numbers = {node: index for index, node in enumerate(drawn)}
    channels = [channel for channel in channels if channel.source() in numbers and channel.user in numbers]
    nodes = [_node(node, lines) | ending.of_node(node) for node in drawn]
    widths = [
        max(width_of(data["label"]), max(_ports(node)) * _PORT_WIDTH) for node, data in zip(drawn, nodes, strict=True)
    ]
    edges = [_edge(channel, numbers, widths) for channel in channels]
    layout = lay_out(widths, edges)
    for index, data in enumerate(nodes):
        data |= {"x": layout.middles[index], "rank": layout.ranks[index], "width": round(widths[index])}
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
                "name": name_of(channel.value),
                "type": found.text if (found := type_of(channel.value)) else "",
                **ending.of_channel(channel),
            }
            for channel, edge, bends in zip(channels, edges, layout.bends, strict=True)
        ],
        "leftOut": len(everything) - len(drawn),
    }
