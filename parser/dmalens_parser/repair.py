"""Balances the braces of a half-typed file.

One missing brace would move the rest of the file into the wrong region. When,
and only when, the braces do not balance, indentation says where the fault is.
The tree is then parsed again from a patched copy of the text.
"""

import re
from typing import Final

from tree_sitter import Node, Tree

from dmalens_parser import outline
from dmalens_parser.limits import MAX_REGION_DEPTH
from dmalens_parser.lines import indentation

_MAX_ROUNDS: Final = 8

STRAY_BRACE: Final = "expected an op, found a `}` that closes nothing"

_CLOSER_ON_ITS_LINE: Final = re.compile(rb"\n[ \t]*\}")
_CLOSE: Final = b"\n}"
_OPEN: Final = b"\n{\n"


class Patch:
    """Replaces `removed` bytes at `offset` with at least as many."""

    def __init__(self, offset: int, removed: int, text: bytes, complaint: str = "") -> None:
        self.offset = offset
        self.removed = removed
        self.text = text
        self.complaint = complaint  # "" if the builder will say it, or nothing is wrong


class Repaired:
    """A tree, and the way from its offsets back to the file's."""

    def __init__(self, tree: Tree, data: bytes) -> None:
        self.tree = tree
        self.data = data
        self.patches: list[Patch] = []  # in order, each at its offset in the text of its time
        self.is_balanced = False  # Every brace of the tree has its match.

    def real(self, offset: int) -> int:
        index = len(self.patches)
        while index > 0:
            index -= 1
            patch = self.patches[index]
            if offset > patch.offset:
                offset = max(offset - (len(patch.text) - patch.removed), patch.offset)
        return offset

    def places(self) -> list[Patch]:
        """Returns the patches, at their offsets in the file."""
        found: list[Patch] = []
        earlier = Repaired(self.tree, self.data)
        for patch in self.patches:
            found.append(Patch(earlier.real(patch.offset), patch.removed, patch.text, patch.complaint))
            earlier.patches.append(patch)
        return found

    def apply(self, patches: list[Patch]) -> None:
        tree = self.tree.copy()
        for patch in patches:
            end = patch.offset + patch.removed
            data = self.data[: patch.offset] + patch.text + self.data[end:]
            outline.note_edit(tree, self.data, data, patch.offset, end, patch.offset + len(patch.text))
            self.data = data
            self.patches.append(patch)
        self.tree = outline.parse(self.data, tree)


class _Chunk:
    def __init__(self, separator: Node | None) -> None:
        self.separator = separator
        self.items: list[Node] = []
        self.strays: list[Node] = []

    def excess(self) -> int:
        """Returns how many more braces open than close."""
        count = -len(self.strays)
        region = _last_region(self.items[-1]) if self.items else None
        while region is not None and count < MAX_REGION_DEPTH and is_unclosed(region):
            count += 1
            inner = region.named_child_count
            region = _last_region(region.named_child(inner - 2)) if inner > 1 else None
        return count


def repair(tree: Tree, data: bytes) -> Repaired:
    repaired = Repaired(tree, data)
    for _ in range(_MAX_ROUNDS):
        patches = _find_patches(repaired)
        if not patches:
            break
        repaired.apply(patches[::-1])
    return repaired


def is_unclosed(region: Node) -> bool:
    count = region.named_child_count
    return count > 0 and region.named_child(count - 1).kind_id == outline.MISSING_CLOSE


def _last_region(item: Node) -> Node | None:
    return item.child(item.child_count - 2) if item.kind_id == outline.COMPOUND else None


def _find_patches(repaired: Repaired) -> list[Patch]:
    data, chunks = repaired.data, [_Chunk(None)]
    for item in repaired.tree.root_node.children:
        kind = item.kind_id
        if kind == outline.SEPARATOR:
            chunks.append(_Chunk(item))
        elif kind == outline.STRAY_CLOSE:
            chunks[-1].strays.append(item)
        else:
            chunks[-1].items.append(item)
    excess = [chunk.excess() for chunk in chunks]
    repaired.is_balanced = not any(excess) and not any(chunk.strays for chunk in chunks)
    patches: list[Patch] = []
    index = 0
    while index < len(chunks):
        chunk, last = chunks[index], _closing_chunk(excess, index)
        for inside in chunks[index + 1 : last + 1]:
            # The braces balance across this `// -----`, so it is only a comment.
            if inside.separator is not None:
                patches.append(Patch(inside.separator.start_byte + 3, 1, b"="))
        patch = None
        if last == index and chunk.strays:
            patch = _patch_early_close(chunk.items, chunk.strays[0].start_byte, data, 0)
        elif last == index and excess[index] > 0:
            patch = _patch_late_close(chunk.items, data, 0)
        if patch is not None:
            patches.append(patch)
        index = last + 1
    return patches


def _closing_chunk(excess: list[int], first: int) -> int:
    """Returns the chunk that closes what chunk `first` leaves open, or `first`."""
    total = excess[first]
    for index in range(first + 1, len(excess) if total > 0 else 0):
        total += excess[index]
        if total <= 0:
            return index if total == 0 else first
    return first


def _statements(items: list[Node]) -> list[Node]:
    skipped = (outline.COMMENT, outline.LABEL, outline.MISSING_CLOSE)
    return [item for item in items if item.kind_id not in skipped]


def _regions(item: Node) -> list[Node]:
    return item.children[1::2] if item.kind_id == outline.COMPOUND else []


def _patch_late_close(items: list[Node], data: bytes, depth: int) -> Patch | None:
    """Find the innermost region that took the brace of one around it, and close it where the text dedents."""
    for item in items:
        level = indentation(data, item.start_byte)
        for region in _regions(item):
            unclosed = is_unclosed(region)
            if not unclosed and not 0 <= indentation(data, region.end_byte - 1) < level:
                continue
            inside = region.named_children
            if depth < MAX_REGION_DEPTH:
                deeper = _patch_late_close(inside, data, depth + 1)
                if deeper is not None:
                    return deeper
            end = _dedent(item, region, _statements(inside), level, data)
            if end is not None:
                return Patch(end, 0, _CLOSE)
        for opener, closer in _inline_braces(item, data):
            if indentation(data, closer) < level:
                # The op reader will find that this `{` is not closed.
                return Patch(data.find(b"\n", opener), 0, _CLOSE)
    return None


def _inline_braces(item: Node, data: bytes) -> list[tuple[int, int]]:
    """Pairs each `}` that begins a line after the item's regions with the last `{` before it."""
    region = _last_region(item)
    start = item.start_byte if region is None else region.end_byte
    closers = [found.end() - 1 for found in _CLOSER_ON_ITS_LINE.finditer(data, start, item.end_byte)]
    pairs = [(data.rfind(b"{", start, closer), closer) for closer in closers]
    return [pair for pair in pairs if pair[0] >= 0 and item.kind_id != outline.RESOURCES]


def _dedent(item: Node, region: Node, statements: list[Node], level: int, data: bytes) -> int | None:
    end = region.start_byte + 1
    for statement in statements:
        if 0 <= indentation(data, statement.start_byte) <= level:
            # A body that is not indented at all tells nothing, unless it begins with a twin of its op.
            flat = end == region.start_byte + 1 and is_unclosed(region)
            return None if flat and _first_word(statement, data) != _first_word(item, data) else end
        end = statement.end_byte
    return None if is_unclosed(region) else end


def _first_word(item: Node, data: bytes) -> bytes:
    return data[item.start_byte : item.start_byte + 40].partition(b" ")[0]


def _patch_early_close(items: list[Node], closer: int, data: bytes, depth: int) -> Patch:
    """Find the innermost `}` that is indented more than its op. Give it the `{` it lacks, or blank it."""
    statements = [item for item in _statements(items) if item.start_byte < closer]
    for index, item in enumerate(statements if depth < MAX_REGION_DEPTH else []):
        level = indentation(data, item.start_byte)
        # Whether the text goes on as if the op were still open.
        if index + 1 < len(statements):
            goes_on = 0 <= level < indentation(data, statements[index + 1].start_byte)
        else:
            goes_on = 0 <= level == indentation(data, closer)
        for region in _regions(item):
            spans_lines = data.find(b"\n", region.start_byte, region.end_byte) >= 0
            if goes_on and spans_lines and indentation(data, region.end_byte - 1) < 0:
                return Patch(region.end_byte - 1, 1, b" ", STRAY_BRACE)
            if 0 <= level < indentation(data, region.end_byte - 1):
                return _patch_early_close(region.named_children, region.end_byte - 1, data, depth + 1)
        for _, inline in _inline_braces(item, data):
            if 0 <= level < indentation(data, inline):
                return Patch(inline, 1, b" ", STRAY_BRACE)
    level = indentation(data, closer)
    index = len(statements) - 1
    while index >= 0 and indentation(data, statements[index].start_byte) > level:
        index -= 1
    if 0 <= index < len(statements) - 1 and indentation(data, statements[index].start_byte) == level:
        return Patch(statements[index].end_byte, 0, _OPEN, "expected `{` to open the region below")
    return Patch(closer, 1, b" ", STRAY_BRACE)
