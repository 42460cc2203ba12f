"""Writes the fast buffer of one region, its transfers in and out, and the accesses to it."""

from math import prod

from dmalens_analysis.transfers.passes.regions import Region, Side
from dmalens_analysis.transfers.passes.strided import memref_text
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_analysis.transfers.values import subscript_name
from dmalens_parser.applied import subscript_span
from dmalens_parser.types import DYNAMIC
from dmalens_parser.walks import name_of
from dmalens_sim.model.linear import ZERO, Linear


def _space(number: int) -> str:
    return str(number) if number else ""


class Staging:
    """With no `tag_space` the copies are loops of loads and stores."""

    def __init__(self, writer: Writer, region: Region, fast_space: int, tag_space: int | None) -> None:
        self.writer = writer
        self.region = region
        self.first = region.run[0]
        self.slow = name_of(region.buffer)
        self.fast = writer.fresh(self.first, self.slow, "fast")
        self.kind = memref_text(region.extents, region.kind.element.text, _space(fast_space))
        self.tag = "" if tag_space is None else writer.fresh(self.first, self.slow, "tag")
        self.tag_kind = memref_text([1], "i32", _space(tag_space or 0))

    def write(self) -> None:
        writer, region, spelling = self.writer, self.region, self.writer.spelling(self.first)
        buffers = [(self.fast, self.kind)] + ([(self.tag, self.tag_kind)] if self.tag else [])
        writer.before(self.first, [f"{name} = {spelling.memref('alloc')}() : {kind}" for name, kind in buffers])
        if region.needs_old_data():
            writer.before(self.first, self._copy(region.box, True))
        if region.stores:
            writer.after(region.run[-1], self._copy(region.written_box(), False))
        writer.after(region.run[-1], [f"{spelling.memref('dealloc')} {name} : {kind}" for name, kind in buffers[::-1]])
        for access in region.accesses:
            writer.rebase(access.op, "memref", self.fast, self.kind)
            for at, index in enumerate(access.place):
                if index is not None and region.box[at].first != ZERO:
                    start, end = subscript_span(access.op, "", at).offsets()
                    writer.splice(start, end, index.minus(region.box[at].first).written(subscript_name))

    def _pitch(self, at: int, lines: list[str]) -> str:
        """Returns the distance between neighbours along a dimension of the slow buffer."""
        writer, shape = self.writer, self.region.shape
        inner = range(at + 1, len(shape))
        dynamic = [one for one in inner if shape[one] == DYNAMIC]
        factors = [writer.size_of(self.first, self.slow, self.region.kind.text, one, lines) for one in dynamic]
        known = prod([shape[one] for one in inner if shape[one] != DYNAMIC])
        factors += [writer.constant(self.first, known)] if known != 1 or not factors else []
        pitch = factors[0]
        for factor in factors[1:]:
            product = writer.fresh(self.first, self.slow, "pitch")
            lines.append(f"{product} = {writer.spelling(self.first).arith('muli')} {pitch}, {factor} : index")
            pitch = product
        return pitch

    def _sizes(self, box: list[Side], word: str, lines: list[str]) -> tuple[list[int], list[str]]:
        """The dimensions that one transfer cannot cover; and its count, with its stride and chunk if it has them."""
        region = self.region
        spans_buffer = [side.lengths() == [Linear(region.extents[at])] for at, side in enumerate(box)]
        row = len(box) - 1  # it and those after it are contiguous on both sides
        while row > 0 and spans_buffer[row] and region.extents[row] == region.shape[row]:
            row -= 1
        outer = [at for at in range(row) if box[at].extent > 1]
        counted = outer.pop() if outer and spans_buffer[row] else row
        lengths = box[counted].lengths() if box else [Linear(1)]
        each = prod(region.extents[(row if counted < row else row + 1) :])
        if counted < row and each != prod(region.extents[counted + 1 :]):
            outer, counted = [*outer, counted], row
            lengths, each = box[row].lengths(), prod(region.extents[row + 1 :])
        sizes = [self.writer.index(self.first, [one.times(each) for one in lengths], [self.slow, word], lines)]
        if counted < row:
            sizes += [self._pitch(counted, lines), self.writer.constant(self.first, each)]
        return outer, sizes

    def _copy(self, box: list[Side], incoming: bool) -> list[str]:
        writer, region = self.writer, self.region
        lines: list[str] = []
        looped, sizes = [at for at, side in enumerate(box) if side.extent > 1], [""]
        if self.tag:
            looped, sizes = self._sizes(box, "count_in" if incoming else "count_out", lines)
        counters = {at: writer.fresh(self.first, self.slow, f"i{at}") for at in looped}
        slow = _element(self.slow, [side.first for side in box], counters)
        fast = _element(self.fast, [side.first.minus(region.box[at].first) for at, side in enumerate(box)], counters)
        source, target = (slow, fast) if incoming else (fast, slow)
        kinds = [region.kind.text, self.kind] if incoming else [self.kind, region.kind.text]
        if self.tag:
            operands = f"{source}, {target}, {self.tag}[0], {', '.join(sizes)}"
            body = [
                f"affine.dma_start {operands} : {', '.join(kinds)}, {self.tag_kind}",
                f"affine.dma_wait {self.tag}[0], {sizes[0]} : {self.tag_kind}",
            ]
        else:
            value = writer.fresh(self.first, self.slow, "element")
            body = [f"{value} = affine.load {source} : {kinds[0]}", f"affine.store {value}, {target} : {kinds[1]}"]
        for at in looped[::-1]:
            lengths = box[at].lengths()
            is_constant = len(lengths) == 1 and not lengths[0].terms
            end = str(lengths[0].constant)
            if not is_constant:
                end = "min " * (len(lengths) > 1) + writer.applied(self.first, lengths)
            body = [f"affine.for {counters[at]} = 0 to {end} {{", *writer.indented(self.first, body), "}"]
        return lines + body


def _element(buffer: str, place: list[Linear], counters: dict[int, str]) -> str:
    indices = [index.written(subscript_name) for index in place]
    for at, counter in counters.items():
        indices[at] = counter if place[at] == ZERO else f"{indices[at]} + {counter}"
    return f"{buffer}[{', '.join(indices)}]"
