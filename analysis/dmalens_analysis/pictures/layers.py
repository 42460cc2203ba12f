"""Lays a directed graph out in layers, top to bottom, with few crossings.

Cycles are broken, nodes are ranked, an edge gets a bend in each layer that it passes, and each layer is then
ordered and spaced by where its neighbours lie.
"""

from itertools import pairwise
from math import inf
from statistics import median
from typing import NamedTuple

_CHARACTER_WIDTH = 6.8
_GAP = 12.0
_BEND_GAP = 4.0
_LOOSE_WEIGHT = 0.01
_BEND_WEIGHT = 4.0  # nodes give way, so that long edges run straight
_ORDERING_SWEEPS = 8
_SPACING_SWEEPS = 16
_STRAIGHTENING_SWEEPS = 4


class Arrow(NamedTuple):
    """It leaves and arrives at these distances from the middles of its nodes."""

    source: int
    target: int
    leaves_at: float
    arrives_at: float


class Layout(NamedTuple):
    ranks: list[int]
    middles: list[float]
    bends: list[list[tuple[float, int]]]  # of each edge, from its source on: how far across, and in which rank
    width: float


class _Pull(NamedTuple):
    """A node would like to lie `shift` from its neighbour `other`."""

    other: int
    shift: float
    weight: float


def width_of(label: str) -> float:
    """Returns how wide a node must be for its label."""
    return len(label) * _CHARACTER_WIDTH + 14


def _forward_order(count: int, edges: list[Arrow]) -> list[int]:
    """Only edges that close a cycle lead backwards in it."""
    successors: list[list[int]] = [[] for _ in range(count)]
    for edge in edges:
        successors[edge.source].append(edge.target)
    fed = {edge.target for edge in edges}
    seen: set[int] = set()
    finished: list[int] = []
    for root in sorted(range(count), key=fed.__contains__):
        stack = [] if root in seen else [(root, iter(successors[root]))]
        seen.add(root)
        while stack:
            onward = next((node for node in stack[-1][1] if node not in seen), None)
            if onward is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(onward)
                stack.append((onward, iter(successors[onward])))
    return finished[::-1]


def _ranks(count: int, edges: list[Arrow]) -> list[int]:
    order = _forward_order(count, edges)
    position = {node: index for index, node in enumerate(order)}
    before: list[list[int]] = [[] for _ in range(count)]
    after: list[list[int]] = [[] for _ in range(count)]
    for edge in edges:
        first, second = sorted((edge.source, edge.target), key=position.__getitem__)
        if first != second:
            before[second].append(first)
            after[first].append(second)
    ranks = [0] * count
    for node in order:
        ranks[node] = max((ranks[other] + 1 for other in before[node]), default=0)
    # Moving a node down shortens its edges if more of them leave than arrive.
    for node in order[::-1]:
        if len(after[node]) > len(before[node]):
            ranks[node] = min(ranks[other] for other in after[node]) - 1
    return ranks


def _spaced(nodes: list[tuple[float, float, float]]) -> list[float]:
    """Returns the nearest middles that keep nodes of (wanted middle, weight, width) in order and apart."""
    offsets = [0.0]
    for left, right in pairwise(width for _, _, width in nodes):
        offsets.append(offsets[-1] + (left + right) / 2)
    blocks: list[tuple[float, float, int]] = []  # crowded nodes move as one
    for (middle, weight, _), offset in zip(nodes, offsets, strict=True):
        total, count = (middle - offset) * weight, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / weight:
            other = blocks.pop()
            total, weight, count = total + other[0], weight + other[1], count + other[2]
        blocks.append((total, weight, count))
    shifts = [total / weight for total, weight, count in blocks for _ in range(count)]
    return [shift + offset for shift, offset in zip(shifts, offsets, strict=True)]


class _Layers:
    """Bends are nodes here too."""

    def __init__(self, widths: list[float], edges: list[Arrow]) -> None:
        self.ranks = _ranks(len(widths), edges)
        self.widths = [width + _GAP for width in widths]
        self._above: list[list[_Pull]] = [[] for _ in widths]
        self._below: list[list[_Pull]] = [[] for _ in widths]
        self._first_bend = len(widths)
        self.bends = [self._add(edge) for edge in edges]
        self.middles = [0.0] * len(self.ranks)
        self._layers: list[list[int]] = [[] for _ in range(max(self.ranks) + 1)]
        for node, rank in enumerate(self.ranks):
            self._layers[rank].append(node)

    def _add(self, edge: Arrow) -> list[int]:
        """An edge that leads back runs up beside both of its nodes."""
        first, last = self.ranks[edge.source], self.ranks[edge.target]
        passed = range(first + 1, last) if first < last else range(first, last - 1, -1)
        bends = list(range(len(self.ranks), len(self.ranks) + len(passed)))
        self.ranks += passed
        self.widths += [2 * _BEND_GAP] * len(passed)
        self._above += [[] for _ in passed]
        self._below += [[] for _ in passed]
        path = [(edge.source, edge.leaves_at), *((bend, 0.0) for bend in bends), (edge.target, edge.arrives_at)]
        for (one, its_port), (other, port) in pairwise(path):
            step = self.ranks[other] - self.ranks[one]
            weight = _BEND_WEIGHT if min(one, other) >= self._first_bend else 1.0
            for side in [self._above] * (step >= 0) + [self._below] * (step <= 0):
                side[other].append(_Pull(one, its_port - port, weight))
            for side in [self._below] * (step >= 0) + [self._above] * (step <= 0):
                side[one].append(_Pull(other, port - its_port, weight))
        return bends

    def sweep(self, downwards: bool, reorders: bool, both_sides: bool) -> None:
        sides = [self._above, self._below] if both_sides else [self._above if downwards else self._below]
        for layer in filter(None, self._layers if downwards else self._layers[::-1]):
            wanted: dict[int, float] = {}
            weights: dict[int, float] = {}
            for node in layer:
                pulls = [pull for side in sides for pull in side[node]] or [_Pull(node, 0.0, _LOOSE_WEIGHT)]
                weights[node] = sum(pull.weight for pull in pulls)
                wanted[node] = sum((self.middles[other] + shift) * by for other, shift, by in pulls) / weights[node]
            if reorders:
                layer.sort(key=wanted.__getitem__)
            spaced = _spaced([(wanted[node], weights[node], self.widths[node]) for node in layer])
            for node, middle in zip(layer, spaced, strict=True):
                self.middles[node] = middle

    def straighten(self) -> None:
        """Bends that follow each other move into one line, for as far as there is room for one."""
        places = {node: index for layer in self._layers for index, node in enumerate(layer)}
        for bends in sorted(self.bends, key=len, reverse=True):
            pending = bends[::-1]
            while pending:
                run: list[int] = []
                low, high = -inf, inf
                while pending:
                    left, right = self._room(pending[-1], places[pending[-1]])
                    if run and max(low, left) > min(high, right):
                        break
                    low, high = max(low, left), min(high, right)
                    run.append(pending.pop())
                line = min(max(median(self.middles[bend] for bend in run), low), high)
                for bend in run:
                    self.middles[bend] = line

    def _room(self, node: int, index: int) -> tuple[float, float]:
        layer, half = self._layers[self.ranks[node]], self.widths[node] / 2
        left = [self.middles[other] + self.widths[other] / 2 + half for other in layer[max(index - 1, 0) : index]]
        right = [self.middles[other] - self.widths[other] / 2 - half for other in layer[index + 1 : index + 2]]
        return max(left, default=-inf), min(right, default=inf)


def lay_out(widths: list[float], edges: list[Arrow]) -> Layout:
    layers = _Layers(widths, edges)
    for sweep in range(_ORDERING_SWEEPS + _SPACING_SWEEPS):
        layers.sweep(sweep % 2 == 0, reorders=sweep < _ORDERING_SWEEPS, both_sides=sweep >= _ORDERING_SWEEPS - 2)
    for _ in range(_STRAIGHTENING_SWEEPS):
        layers.straighten()
    spans = [
        (middle - width / 2, middle + width / 2) for middle, width in zip(layers.middles, layers.widths, strict=True)
    ]
    left = min(low for low, _ in spans)
    middles = [round(middle - left, 1) for middle in layers.middles]
    bends = [[(middles[bend], layers.ranks[bend]) for bend in one] for one in layers.bends]
    return Layout(layers.ranks[: len(widths)], middles[: len(widths)], bends, max(high for _, high in spans) - left)
