"""Cycles of a circuit: those that no register cuts, and those that no token can enter."""

from dmalens_parser.ir import Op, Value
from dmalens_sim.handshake.graph import MERGES, Circuit, initial_count, is_registered, kind_of, parts_of


def strong_components(successors: list[list[int]]) -> list[list[int]]:
    """Returns the groups of nodes that lie on a cycle together, each in rising order."""
    predecessors: list[list[int]] = [[] for _ in successors]
    for node, following in enumerate(successors):
        for successor in following:
            predecessors[successor].append(node)
    seen = [False] * len(successors)
    found: list[list[int]] = []
    for root in _search(successors, list(range(len(successors))))[0][::-1]:
        group = [] if seen[root] else [root]
        seen[root] = True
        for node in group:
            for earlier in predecessors[node]:
                if not seen[earlier]:
                    seen[earlier] = True
                    group.append(earlier)
        if len(group) > 1 or (group and root in successors[root]):
            found.append(sorted(group))
    return sorted(found)


def _search(successors: list[list[int]], roots: list[int]) -> tuple[list[int], list[int]]:
    """Depth first. The nodes as they are finished, and those that a cycle comes back to."""
    finished: list[int] = []
    heads: dict[int, None] = {}
    is_open: dict[int, bool] = {}
    for root in roots:
        stack = [] if root in is_open else [(root, 0)]
        while stack:
            node, done = stack.pop()
            is_open[node] = done < len(successors[node])
            if not is_open[node]:
                finished.append(node)
                continue
            stack.append((node, done + 1))
            successor = successors[node][done]
            if successor not in is_open:
                stack.append((successor, 0))
            elif is_open[successor]:
                heads[successor] = None
    return finished, list(heads)


def _made_from(op: Op) -> list[tuple[Value, list[Value]]]:
    """Returns each named result, with the operands that it needs."""
    found: list[tuple[Value, list[Value]]] = []
    for inputs, outputs in parts_of(op):
        operands = [
            value for value in [op.operands[slot] for slot in inputs if slot < len(op.operands)] if value is not None
        ]
        found += [(op.results[index], operands) for index in outputs if index < len(op.results)]
    return found


def _is_opaque(op: Op) -> bool:
    """It may hold registers and tokens of its own."""
    return kind_of(op) == "instance" or op.syntax.guessed or not op.spec.name or bool(op.regions)


class ChannelGraph:
    """Some of the channels of a valid circuit. Each leads to those that are made from it."""

    def __init__(self, circuit: Circuit, values: list[Value]) -> None:
        self.values = values
        self._numbers = {value: number for number, value in enumerate(values)}
        self._successors: list[list[int]] = [[] for _ in values]
        for op in circuit.ops:
            for result, operands in _made_from(op):
                for operand in operands:
                    if result in self._numbers and operand in self._numbers:
                        self._successors[self._numbers[operand]].append(self._numbers[result])

    def tangles(self) -> list[list[Value]]:
        """Returns the groups of channels that lie on a cycle together, in the order of the text."""
        return [[self.values[node] for node in group] for group in strong_components(self._successors)]

    def first_tangles(self) -> list[list[Value]]:
        """Returns the tangles that no other leads to."""
        groups = strong_components(self._successors)
        exits: list[int] = []
        for group in groups:
            exits += {after for node in group for after in self._successors[node]}.difference(group)
        behind = set(_search(self._successors, exits)[0])
        return [[self.values[node] for node in group] for group in groups if group[0] not in behind]

    def heads(self) -> list[Value]:
        """Channels of which each cycle has one."""
        return [self.values[node] for node in _search(self._successors, list(range(len(self.values))))[1]]

    def reached_from(self, values: list[Value]) -> set[Value]:
        return {self.values[node] for node in _search(self._successors, [self._numbers[value] for value in values])[0]}

    def shortest_cycle(self, first: Value) -> list[Value]:
        start = self._numbers[first]
        came_from: dict[int, int] = {}
        queue = [start]
        for node in queue:
            for successor in self._successors[node]:
                if successor not in came_from:
                    came_from[successor] = node
                    queue.append(successor)
            if start in came_from:
                break
        path = [came_from[start]]
        while path[-1] != start:
            path.append(came_from[path[-1]])
        return [self.values[node] for node in path[::-1]]


def combinational(circuit: Circuit, without: list[Value] | None = None) -> ChannelGraph:
    """Returns the channels whose signals follow from others within one clock cycle."""
    ops = [op for op in circuit.ops if not is_registered(op) and not _is_opaque(op)]
    cut = set(without or [])
    return ChannelGraph(circuit, [value for op in ops for value in op.results if value not in cut])


def _is_merge_point(value: Value) -> bool:
    kind, count = kind_of(value.owner), len(value.owner.operands)
    return (kind in MERGES and count > 1) or (kind == "mux" and count > 2)


def buffer_places(circuit: Circuit, tangles: list[list[Value]]) -> list[list[Value]]:
    """Returns where buffers cut each tangle's cycles: after its merges, as upstream does, and where needed.

    The first also gets the merges behind them all. What a loop carries need not lie on a cycle, yet must wait a round.
    """
    tangled = [value for tangle in tangles for value in tangle]
    rest = ChannelGraph(circuit, [value for value in tangled if not _is_merge_point(value)])
    heads = set(rest.heads())
    places = [[value for value in tangle if _is_merge_point(value) or value in heads] for tangle in tangles]
    if places:
        behind = ChannelGraph(circuit, circuit.values).reached_from(tangled).difference(tangled)
        places[0] += [one for one in circuit.values if one in behind and _is_merge_point(one) and circuit.is_bare(one)]
    return places


def starved(circuit: Circuit, primed: list[Value] | None = None) -> list[Value]:
    """Returns the channels that no token can reach, whatever the arguments bring, if those of `primed` have one.

    `never` counts as a supply: a channel that is empty on purpose is no cycle's fault.
    """
    made = {result: operands for op in circuit.ops for result, operands in _made_from(op)}
    empty = set(made).difference(primed or [])
    pending = list(made)
    while pending:
        value = pending.pop()
        if value in empty and _can_fire(value.owner, [one not in empty for one in made[value]]):
            empty.remove(value)
            pending += [result for user, _ in circuit.uses[value] for result in user.results]
    return [value for value in made if value in empty]


def _can_fire(op: Op, fed: list[bool]) -> bool:
    kind = kind_of(op)
    if _is_opaque(op) or initial_count(op):
        return True
    if kind == "mux":
        return fed[0] and any(fed[1:])
    return any(fed) if kind in MERGES else all(fed)
