"""Follows the waits of a circuit that has come to rest, in the user's names."""

from collections.abc import Callable
from typing import Final

from dmalens_parser.ir import Op
from dmalens_sim.handshake import nodes
from dmalens_sim.handshake.channels import Node, Wire
from dmalens_sim.handshake.network import NodeNetwork
from dmalens_sim.model.hazards import Hazard, Kind, counted, note

_CAUSES_IN_MESSAGE: Final = 3
_MAX_NOTES: Final = 5

# A node, and the channel that it waits on.
Wait = tuple[Node, Wire]


def _is_full(node: Node, channel: Wire) -> bool:
    """Returns whether the node waits for room there, and not for a token."""
    return channel.producer is node and (node.is_firing or channel.consumer is not node)


def _other_end(node: Node, channel: Wire) -> Node:
    return channel.consumer if _is_full(node, channel) else channel.producer


def _holds_tokens(node: Node) -> bool:
    return bool(node.waits_on()) and any(channel.tokens and not channel.is_endless for channel in node.inputs)


def _is_diverted(node: Node, channel: Wire) -> bool:
    return isinstance(node, nodes.Branch) and node.last_output is not None and node.last_output is not channel


def _is_an_end(node: Node, channel: Wire) -> bool:
    return isinstance(node, nodes.Never) or node.done or _is_diverted(node, channel)


class BlockedNodes:
    """Who waits for whom, from a missing result through every op that holds a token, to a cycle or an end."""

    def __init__(self, network: NodeNetwork) -> None:
        self.collector = next(one for one in network.collectors if len(one.received) < one.wanted)
        self.waits: list[Wait] = []
        self.last: Node = self.collector
        self._passed: set[Node] = {self.collector}
        self.held = 0
        self.is_cycle = False
        self._follow()  # apart, or compiled code would take `last` to stay a collector

    def _follow(self) -> None:
        while self._extend(self._is_new_holder):
            pass
        self.held = len(self.waits)  # the waits from here on only say why the last holder gets nothing
        is_clogged = any(_is_full(node, channel) for node, channel in self.waits) or self.last.is_firing
        self.is_cycle = is_clogged and self._extend(self._is_passed)
        if not self.is_cycle and not self._extend(_is_an_end):
            self.is_cycle = self._extend(self._is_passed)
        if self.is_cycle:
            self.held = min([at for at, wait in enumerate(self.waits) if wait[0] is self.last], default=0)

    def _is_new_holder(self, node: Node, channel: Wire) -> bool:
        return node not in self._passed and _holds_tokens(node)

    def _is_passed(self, node: Node, channel: Wire) -> bool:
        return node in self._passed

    def _extend(self, is_goal: Callable[[Node, Wire], bool]) -> bool:
        """Extends the chain by the shortest way to a goal, if there is one."""
        came_by: dict[Node, Wait] = {}
        queue = [self.last]
        for node in queue:
            for channel in node.waits_on():
                other = _other_end(node, channel)
                if is_goal(other, channel):
                    path = [(node, channel)]
                    while path[-1][0] is not self.last:
                        path.append(came_by[path[-1][0]])
                    self.waits += path[::-1]
                    self._passed.update([other, *[waiter for waiter, _ in path]])
                    self.last = other
                    return True
                if other not in came_by and other not in self._passed:
                    came_by[other] = (node, channel)
                    queue.append(other)
        return False

    def full_channels(self) -> list[Wire]:
        return [channel for node, channel in self.waits if _is_full(node, channel)]

    def sends_elsewhere(self) -> bool:
        """Returns whether it ends at a branch that passed the token on, and did not drop it."""
        taken = self.last.last_output if isinstance(self.last, nodes.Branch) and not self.is_cycle else None
        return taken is not None and not isinstance(taken.consumer, nodes.Sink)

    def culprit(self) -> Op:
        """Returns the op at which tokens wait for others that never come."""
        for node, channel in self.waits[self.held :]:
            if isinstance(node, nodes.LazyFork) and not node.is_firing and _is_full(node, channel):
                return node.op
        for node, channel in self.waits[self.held :]:
            if _holds_tokens(node) and not _is_full(node, channel):
                return node.op
        return self.last.op if self.is_cycle or isinstance(self.last, nodes.Branch) else self.collector.op

    def hazard(self, opening: str) -> Hazard:
        hazard = Hazard(Kind.DEADLOCK, self.culprit(), "", False)
        causes: list[str] = []
        for at, (node, channel) in enumerate(self.waits):
            if node.is_written or node is self.collector or _is_full(node, channel):
                text = _account(node, channel)
                hazard.blocked.append((node.name, node.op, text))
                is_telling = _holds_tokens(node) or node.op is hazard.op
                causes += [text] if at >= self.held and is_telling else []
        named = [name for name, _, _ in hazard.blocked]
        onward = [node.name for node, _ in self.waits[self.held :] if node.name in named]
        hazard.closes_on = onward[0] if self.is_cycle and onward else None
        if not self.is_cycle and self.waits:
            causes.append(_ending(self.last, self.waits[-1][1]))
            hazard.blocked.append((self.last.name, self.last.op, causes[-1]))
        shown = causes if len(causes) <= _CAUSES_IN_MESSAGE else [*causes[: _CAUSES_IN_MESSAGE - 1], causes[-1]]
        hazard.message = f"{opening}: {'; '.join(shown or [text for _, _, text in hazard.blocked[-1:]])}"
        others = [(op, text) for _, op, text in hazard.blocked if op is not hazard.op]
        hazard.notes = [note(op, text) for op, text in dict.fromkeys(others)][-_MAX_NOTES:]
        return hazard


def _subject(node: Node) -> str:
    if isinstance(node, nodes.Feeder) or node.op.regions:
        return "the caller"
    return f"the `{node.op.syntax.name}`" + (f" of `{node.op.results[0].definition.name}`" if node.op.results else "")


def _account(node: Node, channel: Wire) -> str:
    if isinstance(node, nodes.Collector):
        return f"the return waits for {channel.name()}"
    if isinstance(node, nodes.LazyFork) and not node.is_firing and _is_full(node, channel):
        return f"{_subject(node)} waits until {channel.name()} is ready too"
    if isinstance(node, nodes.Buffer) and node.is_firing:
        return f"{_subject(node)} is full, with {counted(node.op.integer('slots') or 0, 'slot')}"
    if _is_full(node, channel):
        return f"{_subject(node)} waits for {channel.name()} to be taken"
    held = [one.name() for one in node.inputs if one.tokens]
    if isinstance(node, nodes.Mux) and channel is not node.inputs[0]:
        return f"{_subject(node)} has selected {channel.name()}, which is empty"
    return f"{_subject(node)} {f'has {held[0]} but ' if held else ''}waits for {channel.name()}"


def _ending(node: Node, channel: Wire) -> str:
    if isinstance(node, nodes.Branch) and node.last_output is not None:
        return f"the `{node.op.syntax.name}` sent its last token to {node.last_output.name()}, not {channel.name()}"
    if isinstance(node, nodes.Feeder):
        return f"the argument {channel.name()} brings only {counted(len(node.tokens), 'token')}"
    return f"{channel.name()} never gets a token"
