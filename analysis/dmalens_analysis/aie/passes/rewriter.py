"""Collects the edits of one step of `upgrade-syntax`, with the names and constants that they need."""

import re
from typing import Final

from dmalens_analysis.aie.fixes.task_ops import Names
from dmalens_analysis.edit.edits import apply_fixes
from dmalens_analysis.edit.text import insert_before, written
from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.subjects import File
from dmalens_parser.attributes import Attr, Entry, IntAttr
from dmalens_parser.ir import Op
from dmalens_parser.lines import indentation

_STRING_OR_COMMENT: Final = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*')


def text_of(op: Op, field: str) -> str:
    attr = op.get(field)
    return "" if attr is None else written(op, attr.start, attr.end)


def entries_of(op: Op) -> list[Entry]:
    return [entry for one in (op.syntax.properties, op.syntax.dictionary) if one is not None for entry in one.entries]


def unit_around(op: Op) -> Op:
    """The core, program, sequence or function."""
    while op.parent is not None and not op.parent.spec.container:
        op = op.parent
    return op


class Rewriter:
    def __init__(self, file: File) -> None:
        self.file = file
        self.edits: list[Edit] = []
        self._names: dict[Op, Names] = {}
        self._constants: dict[Op, dict[int, tuple[str, str]]] = {}  # by unit and value: its name, and its text

    def fresh(self, op: Op, stem: str) -> str:
        unit = unit_around(op)
        if unit not in self._names:
            self._names[unit] = Names(unit)
        return self._names[unit].fresh(stem)

    def operand(self, op: Op, attr: Attr | None, default: int = 0) -> str:
        """An `i32` value for what was an attribute. The constants of a unit gather at its top."""
        if attr is not None and not isinstance(attr, IntAttr):
            return written(op, attr.start, attr.end)
        value = default if attr is None else attr.value
        constants = self._constants.setdefault(unit_around(op), {})
        if value not in constants:
            text = str(value) if attr is None else written(op, attr.start, attr.end)
            constants[value] = (self.fresh(op, f"%c{text if text.startswith('0x') else value}_i32"), text)
        return constants[value][0]

    def replace(self, op: Op, start: int, end: int, text: str) -> None:
        """Comments in the old text move above the op."""
        found = _STRING_OR_COMMENT.findall(written(op, start, end))
        comments = [one for one in found if one.startswith("//")]
        if comments:
            is_alone = indentation(self.file.document.data, op.start()) >= 0
            self.edits.append(
                insert_before(self.file, op, [one + ("" if is_alone else self.file.newline) for one in comments])
            )
        self.edits.append(Edit(op.span(start, end), text))

    def respell(self, op: Op, head: str, dropped: tuple[str, ...], tail: str = "") -> None:
        """In today's custom form: its name, `head`, its attributes but those named, and `tail`."""
        syntax = op.syntax
        kept = [written(op, entry.start, entry.end) for entry in entries_of(op) if entry.key not in dropped]
        end = syntax.end if syntax.location is None else len(syntax.text[: syntax.location.start].rstrip())
        attributes = f" {{{', '.join(kept)}}}" if kept else ""
        start = syntax.name_start - (syntax.text[syntax.name_start - 1 : syntax.name_start] == '"')
        self.replace(op, start, end, f"{op.spec.name}{head}{attributes}{tail}")

    def result(self) -> bytes:
        edits = list(self.edits)
        for unit, constants in self._constants.items():
            first = unit.regions[0].blocks[0].ops[0] if unit.regions and unit.regions[0].blocks[0].ops else unit
            lines = [f"{name} = arith.constant {text} : i32" for name, text in constants.values()]
            edits.append(insert_before(self.file, first, lines))
        return apply_fixes(self.file.document.data, [Fix("", edits, True)])[0]
