"""Which blocks of a region every path to another must pass."""

from dmalens_parser.ir import Block, Region


class Dominance:
    def __init__(self, region: Region) -> None:
        self._successors = _successors(region)
        self._order = [-1] * len(region.blocks)  # in reverse postorder; -1 if unreachable
        self._parent = [-1] * len(region.blocks)
        self._enter = [0] * len(region.blocks)
        self._leave = [0] * len(region.blocks)
        ordered = _postorder(self._successors)[::-1]
        for rank, block in enumerate(ordered):
            self._order[block] = rank
        self._find_parents(ordered)
        self._number_tree(ordered)

    def reaches(self, block: Block) -> bool:
        return self._order[block.index] >= 0

    def dominates(self, first: Block, second: Block) -> bool:
        return self.reaches(first) and self._enter[first.index] <= self._enter[second.index] < self._leave[first.index]

    def _find_parents(self, ordered: list[int]) -> None:
        parent = self._parent
        parent[0] = 0
        changed = True
        while changed:
            changed = False
            for block in ordered:
                for successor in self._successors[block]:
                    old = parent[successor]
                    new = block if old < 0 else self._common_parent(old, block)
                    if new != old:
                        parent[successor] = new
                        changed = True

    def _common_parent(self, a: int, b: int) -> int:
        while a != b:
            if self._order[a] > self._order[b]:
                a = self._parent[a]
            else:
                b = self._parent[b]
        return a

    def _number_tree(self, ordered: list[int]) -> None:
        """Give each block an interval that holds those of the blocks it dominates."""
        size = [1] * len(self._parent)
        for block in ordered[:0:-1]:
            size[self._parent[block]] += size[block]
        free = [1] * len(self._parent)
        self._leave[0] = size[0]
        for block in ordered[1:]:
            parent = self._parent[block]
            self._enter[block] = free[parent]
            self._leave[block] = free[parent] = free[parent] + size[block]
            free[block] = self._enter[block] + 1


def _successors(region: Region) -> list[list[int]]:
    by_name = {block.label.syntax.name: block.index for block in region.blocks if block.label is not None}
    named = [[target.name for op in block.ops for target in op.syntax.successors] for block in region.blocks]
    return [[by_name[name] for name in names if name in by_name] for names in named]


def _postorder(successors: list[list[int]]) -> list[int]:
    order: list[int] = []
    seen = {0}
    stack = [(0, 0)]
    while stack:
        block, done = stack.pop()
        if done == len(successors[block]):
            order.append(block)
            continue
        stack.append((block, done + 1))
        successor = successors[block][done]
        if successor not in seen:
            seen.add(successor)
            stack.append((successor, 0))
    return order
