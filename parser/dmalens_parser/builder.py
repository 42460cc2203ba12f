"""Turns the tree into ops, keeping every old op whose text an edit did not touch."""

from typing import Final

from tree_sitter import Node

from dmalens_parser import outline
from dmalens_parser.cursor import HOLE
from dmalens_parser.ir import Block, Op, Problem, Region, Span
from dmalens_parser.limits import MAX_REGION_DEPTH
from dmalens_parser.reader import read_statement
from dmalens_parser.repair import STRAY_BRACE, Repaired, is_unclosed
from dmalens_parser.spec import ALIAS, CHUNK, LABEL
from dmalens_parser.syntax import OpSyntax

_READ_BY_A_KEYSTROKE: Final = 10
_HOLE: Final = chr(HOLE)


class Change:
    """Bytes `start` to `old_end` of the old text became `start` to `new_end`."""

    def __init__(self, start: int, old_end: int, new_end: int) -> None:
        self.start = start
        self.old_end = old_end
        self.new_end = new_end

    def moved(self, offset: int) -> int:
        return offset + self.new_end - self.old_end if offset >= self.old_end else min(offset, self.start)

    def then(self, later: "Change") -> "Change":
        """Returns one change that covers both."""
        end = max(self.new_end, later.old_end)
        old_end, new_end = end - self.new_end + self.old_end, end - later.old_end + later.new_end
        return Change(min(self.start, later.start), old_end, new_end)


class _Hole:
    def __init__(self, node: Node, start: int, end: int) -> None:
        self.node = node
        self.start = start
        self.end = end


class Builder:
    def __init__(self, data: bytes, repaired: Repaired) -> None:
        self.data = data
        self.repaired = repaired
        self.patched = bool(repaired.patches)
        self.problems: list[Problem] = []
        # Offsets whose statements must not be reused, because the next build must see them again.
        self.dirty_offsets = [patch.offset for patch in repaired.places()]
        self.statements_read = 0
        self._untouched: dict[int, Op] = {}  # old statements, by where they now start
        self._touched: dict[int, Op] = {}
        self._change = Change(0, 0, 0)
        self._old_dirty_offsets: list[int] = []

    def offer(self, chunks: list[Op], change: Change, old_dirty_offsets: list[int]) -> None:
        """Make the ops of the previous build available."""
        self._change = change
        self._old_dirty_offsets = [change.moved(offset) for offset in old_dirty_offsets] + self.dirty_offsets
        for chunk in chunks:
            self._offer_inside(chunk, chunk.offset)

    def _offer_inside(self, op: Op, op_start: int) -> None:
        change = self._change
        for region in op.regions:
            touched = False
            for entry in region.entries:
                start = op_start + entry.offset
                if entry.statement_length:
                    end = start + entry.statement_length
                    touched = start <= change.old_end and end >= change.start
                    for offset in self._old_dirty_offsets:
                        touched = touched or change.moved(start) <= offset <= change.moved(end)
                    (self._touched if touched else self._untouched)[change.moved(start)] = entry
                if touched and entry.regions:
                    self._offer_inside(entry, start)

    def _offer_moved(self, op: Op, start: int) -> None:
        """The text of `op` is unchanged, but it no longer ends where it did."""
        for region in op.regions:
            for entry in region.entries:
                if entry.statement_length:
                    self._untouched[start + entry.offset] = entry

    def build(self) -> list[Op]:
        chunks = [self._new_chunk(0, "")]
        for node in self.repaired.tree.root_node.children:
            chunk = chunks[-1]
            start, end = self._range(node)
            if node.kind_id == outline.SEPARATOR:
                chunk.syntax.end = start - chunk.offset
                chunks.append(self._new_chunk(start, self._text(start, end)))
            elif node.kind_id == outline.STRAY_CLOSE:
                self._complain(chunk, chunk.offset, start, end, STRAY_BRACE)
            else:
                self._add_item(node, chunk.regions[0], chunk.offset, 0)
        chunks[-1].syntax.end = len(self.data) - chunks[-1].offset
        for chunk in chunks:
            _make_blocks(chunk.regions[0])
        for patch in self.repaired.places():
            if patch.complaint:
                start = patch.offset if patch.removed else self._last_token(patch.offset)
                self._complain(chunks[0], 0, start, start + 1, patch.complaint)
        return chunks

    def _last_token(self, end: int) -> int:
        while end > 1 and self.data[end - 1] <= 32:
            end -= 1
        return end - 1

    def _new_chunk(self, start: int, separator: str) -> Op:
        chunk = Op(OpSyntax(CHUNK, separator, 0))
        chunk.offset = start
        chunk.regions = [Region(chunk, len(self.data))]
        return chunk

    def _range(self, node: Node) -> tuple[int, int]:
        start: int = node.start_byte
        end: int = node.end_byte
        return (self.repaired.real(start), self.repaired.real(end)) if self.patched else (start, end)

    def _text(self, start: int, end: int) -> str:
        return self.data[start:end].decode("latin-1")

    def _complain(self, op: Op, op_start: int, start: int, end: int, message: str) -> None:
        self.problems.append(Problem("syntax-error", Span(op, start - op_start, end - op_start), message))
        self.dirty_offsets.append(start)

    def _add_item(self, node: Node, region: Region, base: int, depth: int) -> None:
        kind: int = node.kind_id
        if kind == outline.COMMENT or kind == outline.MISSING_CLOSE:
            return
        start, end = self._range(node)
        if kind == outline.RESOURCES:
            if not self.data.endswith(b"#-}", start, end):
                self._complain(region.owner, base, start, start + 3, "expected `#-}` to close this `{-#`")
            return
        old = self._untouched.pop(start, None) if self._untouched else None
        if old is not None and _reads_alike(old, region):
            may_be_unclosed = kind == outline.COMPOUND and not self.repaired.is_balanced
            unclosed = may_be_unclosed and is_unclosed(node.child(node.child_count - 2))
            if old.statement_length == end - start and not unclosed and (not old.regions or _depth(old) == depth):
                self._reuse(old, region, start - base)
                return
            self._offer_moved(old, start)
        elif self._touched:
            old = self._touched.pop(start, None)
        self._read(node, kind, old, region, base, depth)

    def _reuse(self, old: Op, region: Region, offset: int) -> None:
        shift = offset - old.offset
        old.offset = offset
        region.entries.append(old)
        if old.followers is not None:
            for follower in old.followers:
                follower.offset += shift
                region.entries.append(follower)

    def _read(self, node: Node, kind: int, old: Op | None, region: Region, base: int, depth: int) -> None:
        start, end = self._range(node)
        holes: dict[int, _Hole] | None = None
        if kind == outline.COMPOUND:
            holes = {}
            text = self._skeleton(node, start, end, holes)
        else:
            text = self._text(start, end)
        if old is not None and old.followers is None and old.syntax.text == text and _reads_alike(old, region):
            # Only its regions changed. Keeping the op keeps its values, and so all that uses them.
            ops = [old]
            old.unit = None
        else:
            self.statements_read += 1
            # The few statements that a keystroke reads are half typed, and would only fill the memory.
            remember = self.statements_read > _READ_BY_A_KEYSTROKE
            ops = [Op(syntax) for syntax in read_statement(text, region.owner.spec.implies, remember)]
        stretch = 0
        for op in ops:
            op_start = start + op.syntax.start + stretch
            op.offset = op_start - base
            op.parent = region.owner
            region.entries.append(op)
            if op.syntax.regions:
                stretch += self._build_regions(op, op_start, holes, depth + 1)
        if ops and ops[0].syntax.start == 0:
            ops[0].statement_length = end - start
            ops[0].followers = ops[1:] if len(ops) > 1 else None

    def _skeleton(self, node: Node, start: int, end: int, holes: dict[int, _Hole]) -> str:
        """Returns the statement's text with each region as one character."""
        pieces: list[str] = []
        length = 0
        for child in node.children[1::2]:
            first, last = self._range(child)
            pieces.append(self._text(start, first))
            length += first - start
            holes[length] = _Hole(child, first, last)
            length += 1
            start = last
        pieces.append(self._text(start, end))
        return _HOLE.join(pieces)

    def _build_regions(self, op: Op, op_start: int, holes: dict[int, _Hole] | None, depth: int) -> int:
        op.regions = []
        op.unclosed = False
        stretch = 0
        for written in op.syntax.regions:
            region = Region(op, written.start)
            op.regions.append(region)
            if written.inline is not None:
                for syntax in written.inline:
                    region.entries.append(Op(syntax))
                    region.entries[-1].offset = op.relative(syntax.start)
            elif holes is not None:
                hole = holes[written.start]
                region.stretch = hole.end - hole.start - 1
                stretch += region.stretch
                self._fill(region, hole, op_start, depth)
            _make_blocks(region)
        return stretch

    def _fill(self, region: Region, hole: _Hole, base: int, depth: int) -> None:
        op = region.owner
        if depth > MAX_REGION_DEPTH:
            message = f"expected at most {MAX_REGION_DEPTH} levels of regions; this one is not read"
            self._complain(op, base, hole.start, hole.start + 1, message)
            return
        items = hole.node.children
        for item in items:
            self._add_item(item, region, base, depth)
        missing = bool(items) and items[-1].kind_id == outline.MISSING_CLOSE
        inserted = self.patched and self.repaired.real(hole.node.end_byte - 1) == hole.end
        if missing or inserted:
            op.unclosed = True
            self._complain(op, base, hole.start, hole.start + 1, "expected a `}` to close this `{`")


def _reads_alike(old: Op, region: Region) -> bool:
    """Returns whether names with no dialect mean the same in `region` as where the op was."""
    before = old.parent
    return before is region.owner or before is None or before.spec.implies == region.owner.spec.implies


def _depth(op: Op) -> int:
    depth, parent = -1, op.parent
    while parent is not None:
        depth += 1
        parent = parent.parent
    return depth


def _make_blocks(region: Region) -> None:
    block: Block | None = None
    for index, entry in enumerate(region.entries):
        is_label = entry.spec is LABEL
        if block is None or is_label:
            block = Block(region, len(region.blocks), entry if is_label else None)
            region.blocks.append(block)
        entry.parent = region.owner
        entry.block = block
        entry.index = index
        if not is_label and entry.spec is not ALIAS:
            block.ops.append(entry)
    if block is None:
        region.blocks.append(Block(region, 0, None))
