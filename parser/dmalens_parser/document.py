"""A file's text and its IR, kept in step across edits."""

from dmalens_parser import outline
from dmalens_parser.binder import Binder
from dmalens_parser.builder import Builder, Change
from dmalens_parser.ir import Op, Problem, Unit
from dmalens_parser.lines import Lines
from dmalens_parser.repair import repair


class Document:
    """Offsets are bytes of UTF-8. Edits are cheap; the IR catches up when it is asked for."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        # How much the last update did.
        self.statements_read = 0
        self.units_bound = 0
        self.cache: dict[object, object] = {}  # for the layers above
        self._lines: Lines | None = None
        self._tree = outline.parse(data)
        self._change: Change | None = None
        self._chunks: list[Op] = []
        self._dirty_offsets: list[int] = []
        self._problems: list[Problem] = []
        self._build(None)

    def edit(self, start: int, end: int, text: bytes) -> None:
        if not 0 <= start <= end <= len(self.data):
            raise ValueError(f"cannot replace bytes {start} to {end} of {len(self.data)}")
        view = memoryview(self.data)
        data = b"".join([view[:start], text, view[end:]])
        change = Change(start, end, start + len(text))
        outline.note_edit(self._tree, self.data, data, start, end, change.new_end)
        if self._lines is not None:
            self._lines.update(data, start, end, change.new_end)
        self.data = data
        self._change = change if self._change is None else self._change.then(change)

    def replace(self, data: bytes) -> None:
        """Take a whole new text, as one edit of the part that differs."""
        old = self.data
        most = min(len(old), len(data))
        start = _common_length(old, data, most, False)
        kept = _common_length(old, data, most - start, True)
        self.edit(start, len(old) - kept, data[start : len(data) - kept])

    def lines(self) -> Lines:
        if self._lines is None:
            self._lines = Lines(self.data)
        return self._lines

    def newline(self) -> str:
        """Returns the line end that new text should have."""
        first = self.data.find(b"\n")
        return "\r\n" if first > 0 and self.data[first - 1] == 13 else "\n"

    def chunks(self) -> list[Op]:
        """Returns one root op for each `// -----` part."""
        self._catch_up()
        return self._chunks

    def ops(self) -> list[Op]:
        """Returns every op, in the order of the text."""
        return [op for chunk in self.chunks() for op in chunk.descendants()]

    def units(self) -> list[Unit]:
        """Returns all units, the outer ones first."""
        units = [chunk.unit for chunk in self.chunks() if chunk.unit is not None]
        index = 0
        while index < len(units):
            units += units[index].children
            index += 1
        return units

    def outline_problems(self) -> list[Problem]:
        """Returns the braces that do not match. All other problems belong to a unit."""
        self._catch_up()
        return self._problems

    def problems(self) -> list[Problem]:
        """Returns all that keeps the text from being read."""
        return self.outline_problems() + [problem for unit in self.units() for problem in unit.problems]

    def _catch_up(self) -> None:
        change = self._change
        if change is not None:
            self._change = None
            self._tree = outline.parse(self.data, self._tree)
            self._build(change)

    def _build(self, change: Change | None) -> None:
        builder = Builder(self.data, repair(self._tree, self.data))
        if change is not None:
            builder.offer(self._chunks, change, self._dirty_offsets)
        self._chunks = builder.build()
        self._dirty_offsets = builder.dirty_offsets
        self._problems = builder.problems
        self.statements_read = builder.statements_read
        self.units_bound = 0
        for chunk in self._chunks:
            binder = Binder(chunk)
            binder.bind()
            self.units_bound += binder.units_bound


def _common_length(a: bytes, b: bytes, most: int, from_end: bool) -> int:
    """Returns how many bytes agree, up to `most`. Slices are compared, in steps that halve."""
    length, step = 0, 1 << 16
    while step:
        end = length + step
        if from_end:
            same = end <= most and a[len(a) - end : len(a) - length] == b[len(b) - end : len(b) - length]
        else:
            same = end <= most and a[length:end] == b[length:end]
        if same:
            length = end
        else:
            step //= 2
    return length
