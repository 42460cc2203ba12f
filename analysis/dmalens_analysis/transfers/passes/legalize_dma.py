"""`legalize-dma`: any strided transfer as the 1D and 2D transfers that Snitch's engine has."""

from typing import Final

from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, RefusedError, offered
from dmalens_analysis.edit.rounds import Rounds, targets_of
from dmalens_analysis.edit.text import location_of
from dmalens_analysis.suppressions import may_suppress
from dmalens_analysis.transfers.passes.strided import Strided, outer_dimensions
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_parser.ir import Op
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.tokens import comments_in
from dmalens_parser.types import DYNAMIC
from dmalens_parser.walks import name_of

_NAME: Final = "legalize-dma"
_MAX_RANK: Final = 64


def _side(op: Op, field: str) -> Strided:
    value = op.operand(field)
    found = memref_type(value)
    if found is None or not found.shape or len(found.shape) > _MAX_RANK:
        raise RefusedError(op, f"the {field} of this transfer is not a memref with 1 to {_MAX_RANK} dimensions")
    layout = layout_of(op, found)
    if layout.strides is None:
        reason = f"the layout of `{name_of(value)}` is not strided, so no loop of 2D transfers can follow it"
        raise RefusedError(op, reason, "copy it to or from a buffer with a `strided<...>` layout first")
    side = Strided(name_of(value), found.shape, found.element.text, layout.space)
    side.written = found.text
    if not layout.is_identity:
        side.with_layout(layout.strides, layout.offset)
    return side


def _sides(op: Op) -> list[Strided]:
    source, target = _side(op, "source"), _side(op, "target")
    agree = len(source.shape) == len(target.shape) and all(
        size == target.shape[at] or DYNAMIC in (size, target.shape[at]) for at, size in enumerate(source.shape)
    )
    if not agree:
        raise RefusedError(op, f"the two sides differ in shape: `{source.written}` and `{target.written}`")
    return [source, target]


def _outer(sides: list[Strided]) -> int:
    return max([outer_dimensions(side) for side in sides])


def _is_legal(sides: list[Strided]) -> bool:
    rank = len(sides[0].shape)
    return rank <= 2 and _outer(sides) == rank - 1


class _Legalizer:
    """Reshapes both sides in step. What it writes comes before the transfer, and before any loop."""

    def __init__(self, writer: Writer, op: Op, sides: list[Strided]) -> None:
        self.writer = writer
        self.op = op
        self.sides = sides
        self.stems = [side.name for side in sides]
        self.lines: list[str] = []
        self.spelling = writer.spelling(op)

    def shape(self) -> list[int]:
        """A size is known if either side knows it."""
        source, target = self.sides
        return [max(size, target.shape[at]) for at, size in enumerate(source.shape)]

    def size(self, at: int) -> str:
        size, source = self.shape()[at], self.sides[0]
        return self.writer.size_of(self.op, source.name, source.text(), at, self.lines) if size < 0 else str(size)

    def _view(self, at: int, after: Strided, suffix: str, operation: str, word: str, lines: list[str]) -> None:
        before = self.sides[at]
        after.name = self.writer.fresh(self.op, self.stems[at], suffix)
        lines.append(f"{after.name} = memref.{operation} : {before.text()} {word} {after.text()}")
        self.sides[at] = after

    def slice(self, fixed: dict[int, str], suffix: str, lines: list[str]) -> None:
        """Drop the dimensions in `fixed`, each at its index."""
        shape = self.shape()
        offsets = ", ".join([fixed.get(at, "0") for at in range(len(shape))])
        sizes = ", ".join(["1" if at in fixed else self.size(at) for at in range(len(shape))])
        for at, side in enumerate(self.sides):
            operation = f"subview {side.name}[{offsets}] [{sizes}] [{', '.join(['1'] * len(shape))}]"
            self._view(at, side.sliced(shape, fixed), suffix, operation, "to", lines)

    def collapse(self, first: int, lines: list[str]) -> None:
        groups = [[at] for at in range(first)] + [list(range(first, len(self.shape())))]
        for at, side in enumerate(self.sides):
            self._view(at, side.collapsed(first), "flat", f"collapse_shape {side.name} {groups}", "into", lines)

    def expand(self) -> None:
        """With no contiguous dimension, each element is a row of its own."""
        rank = len(self.shape())
        groups = [[at] for at in range(rank - 1)] + [[rank - 1, rank]]
        for at, side in enumerate(self.sides):
            sizes = [
                self.writer.size_of(self.op, side.name, side.text(), which, self.lines) if size < 0 else str(size)
                for which, size in enumerate(side.shape)
            ]
            operation = f"expand_shape {side.name} {groups} output_shape [{', '.join(sizes)}, 1]"
            self._view(at, side.expanded(), "rows", operation, "into", self.lines)

    def reshape(self) -> None:
        """Reshapes until just the last dimension is contiguous on both sides."""
        shape = self.shape()
        ones = [at for at, size in enumerate(shape) if size == 1][: len(shape) - 1]
        if ones and not all(side.is_identity for side in self.sides):
            self.slice(dict.fromkeys(ones, "0"), "squeezed", self.lines)
        if _outer(self.sides) + 1 < len(self.shape()):
            self.collapse(_outer(self.sides), self.lines)
        if _outer(self.sides) == len(self.shape()):
            self.expand()

    def transfer(self, results: str) -> str:
        source, target = self.sides
        operands = f"from {source.name} : {source.text()} to {target.name} : {target.text()}"
        rest = self.writer.attributes_of(self.op) + location_of(self.op)
        return f"{results}{self.spelling.dma('start_transfer')} {operands}{rest}"

    def nest(self) -> list[str]:
        """Loops over all but two dimensions. One token is carried through them."""
        writer, op, spelling = self.writer, self.op, self.spelling
        stem = name_of(op.results[0]) if op.results else "token"
        zero, one = writer.constant(op, 0), writer.constant(op, 1)
        counters = {at: writer.fresh(op, f"i{at}") for at in range(len(self.shape()) - 2)}
        ends = [self.size(at) if self.shape()[at] < 0 else writer.constant(op, self.shape()[at]) for at in counters]
        carried = [writer.fresh(op, stem, "none")] + [writer.fresh(op, stem, "so_far") for _ in counters]
        self.lines.append(f"{carried[0]} = {spelling.dma('completed_token')}")
        body: list[str] = []
        self.slice(counters, "slice", body)
        if not _outer(self.sides):  # a size that one side did not know has made it contiguous
            self.collapse(0, body)
        token = writer.fresh(op, stem, "slice")
        inner = comments_in(writer.text(op.start(), op.end()))
        body += writer.take_suppressions(op) + [one for one in inner if may_suppress(one.encode(errors="replace"))]
        body.append(self.transfer(f"{token} = "))
        if spelling.plural_waits:  # that generation cannot combine tokens, so the newest must stand for all
            body.append(spelling.wait([carried[-1]]))
        else:
            started, token = token, writer.fresh(op, stem, "all")
            body.append(f"{token} = dma.combine_tokens {started}, {carried[-1]}")
        for at in range(len(counters) - 1, -1, -1):
            body.append(f"scf.yield {token} : {spelling.token}")
            token = writer.fresh(op, stem, "inner") if at else ""
            head = f"scf.for {counters[at]} = {zero} to {ends[at]} step {one}"
            head += f" iter_args({carried[at + 1]} = {carried[at]}) -> ({spelling.token}) {{"
            body = [(f"{token} = " if at else writer.results_of(op)) + head, *writer.indented(op, body), "}"]
        return body


def _legalize(writer: Writer, op: Op) -> None:
    legalizer = _Legalizer(writer, op, _sides(op))
    legalizer.reshape()
    writer.replace(op, legalizer.nest() if len(legalizer.shape()) > 2 else [legalizer.transfer(writer.results_of(op))])
    writer.before(op, legalizer.lines)


def _is_illegal(op: Op) -> bool:
    try:
        return op.spec.name == "dma.start_transfer" and not _is_legal(_sides(op))
    except RefusedError:
        return True


def _run(call: PassCall) -> PassResult:
    rounds = Rounds(call, _NAME, Writer)
    rounds.rewrite(targets_of(call, _is_illegal), _legalize)
    return rounds.result(partly=False)


PASS: Final[Pass] = Pass(
    _NAME,
    "Rewrite each `dma.start_transfer` as the 1D and 2D transfers that Snitch has.",
    _run,
    title_at=offered("Rewrite as Snitch's 1D and 2D transfers", _is_illegal),
)
