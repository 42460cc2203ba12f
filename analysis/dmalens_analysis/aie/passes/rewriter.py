"""Respells ops for `upgrade-syntax`, and makes the constants that their new operands need."""

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.text import written
from dmalens_analysis.subjects import File
from dmalens_parser.attributes import Attr, Entry, IntAttr
from dmalens_parser.ir import Op
from dmalens_parser.tokens import comments_in


def text_of(op: Op, field: str) -> str:
    attr = op.get(field)
    return "" if attr is None else written(op, attr.start, attr.end)


def entries_of(op: Op) -> list[Entry]:
    return [entry for one in (op.syntax.properties, op.syntax.dictionary) if one is not None for entry in one.entries]


def unit_around(op: Op) -> Op:
    """Returns the core, program, sequence or function."""
    while op.parent is not None and not op.parent.spec.container:
        op = op.parent
    return op


class Rewriter(Editor):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        self._constants: dict[tuple[Op, int], str] = {}  # by unit and value

    def fresh(self, near: Op, *words: str) -> str:
        return self.names(unit_around(near)).fresh(*words)

    def operand(self, op: Op, attr: Attr | None, default: int = 0) -> str:
        """Returns an `i32` value for what was an attribute. The constants of a unit gather at its top."""
        if attr is not None and not isinstance(attr, IntAttr):
            return written(op, attr.start, attr.end)
        value = default if attr is None else attr.value
        unit = unit_around(op)
        if (unit, value) not in self._constants:
            text = str(value) if attr is None else written(op, attr.start, attr.end)
            name = self._constants[unit, value] = self.fresh(op, f"%c{text if text.startswith('0x') else value}_i32")
            first = unit.regions[0].blocks[0].ops[0] if unit.regions and unit.regions[0].blocks[0].ops else unit
            self.before(first, [f"{name} = arith.constant {text} : i32"], first=True)
        return self._constants[unit, value]

    def reword(self, op: Op, start: int, end: int, text: str) -> None:
        """Replaces a part of the op's text. Comments in that part move above the op."""
        self.before(op, comments_in(written(op, start, end)))
        self.write(op, start, end, text)

    def respell(self, op: Op, head: str, dropped: tuple[str, ...], tail: str = "") -> None:
        """Writes the op in today's custom form: its name, `head`, its attributes but those named, and `tail`."""
        syntax = op.syntax
        kept = [written(op, entry.start, entry.end) for entry in entries_of(op) if entry.key not in dropped]
        end = syntax.end if syntax.location is None else len(syntax.text[: syntax.location.start].rstrip())
        attributes = f" {{{', '.join(kept)}}}" if kept else ""
        start = syntax.name_start - (syntax.text[syntax.name_start - 1 : syntax.name_start] == '"')
        self.reword(op, start, end, f"{op.spec.name}{head}{attributes}{tail}")
