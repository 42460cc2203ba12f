"""What may be written at a cursor, found by reading the op's text up to there with the op's own forms."""

import re
from typing import Final

from dmalens_analysis.ide.forms import forms_of
from dmalens_parser.cursor import COMMA, END, HOLE
from dmalens_parser.document import Document
from dmalens_parser.draft import Draft
from dmalens_parser.elements import Choice, Element, Repeat, Sequence
from dmalens_parser.ir import Op, Region
from dmalens_parser.navigation import op_at
from dmalens_parser.reader import spec_named
from dmalens_parser.spec import ALIAS, LABEL, UNKNOWN
from dmalens_parser.tokens import COMMENT, STRING, STRING_OR_COMMENT, region_ranges, token_at

_TYPED: Final = re.compile(rb"(?:[%^@#!][\w$.-]*|[\w$.]+)\Z")
_LONGEST_TYPED: Final = 200
_HEAD: Final = re.compile(r'(?P<results>%[^=(){}]*=)?\s*(?:(?P<name>[\w$.]+)|"(?P<generic>[^"]*)")?')
_ENTRY: Final = re.compile(STRING_OR_COMMENT.pattern + r"|->|[\w$.]+|[(\[{<>}\]),=]")


class Reading:
    """One form, read as far as the text goes."""

    def __init__(self, form: Element, text: str, start: int) -> None:
        self.form = form
        self.wanted: list[Element] = []  # what could go on at the end of the text
        self.phrases: list[str] = []  # the same in words, as a syntax error would have it
        self.draft = Draft(text)
        self.draft.explain = True
        self.draft.advance(start)
        self.is_complete = self._read(form) and self.draft.char == END

    def fits(self) -> bool:
        return self.is_complete or bool(self.wanted)

    def _read(self, element: Element) -> bool:
        draft = self.draft
        if isinstance(element, Sequence):
            return all(self._read(part) for part in element.elements)
        checkpoint = draft.checkpoint()
        if isinstance(element, Choice):
            for alternative in element.alternatives:
                if self._read(alternative):
                    return True
                draft.rewind(checkpoint)
            return element.optional
        if isinstance(element, Repeat):
            while self._read(element.body) and draft.pos > checkpoint[0]:
                checkpoint = draft.checkpoint()
                if element.separated and not draft.skip(COMMA):
                    break
            draft.rewind(checkpoint)
            return True
        draft.furthest = -1
        found = element.read(draft)
        if draft.furthest >= draft.size:
            self.wanted.append(element)
            self.phrases += draft.wanted
        return found


class Place:
    """A cursor. `op` is the op whose text it goes on, and None where a new op begins."""

    def __init__(self, document: Document, offset: int) -> None:
        data = document.data
        typed = _TYPED.search(data, max(offset - _LONGEST_TYPED, 0), offset)
        self.offset = offset
        self.start = offset if typed is None else typed.start()
        self.typed = data[self.start : offset].decode()
        token = token_at(document.lines(), offset - 1) if offset else None
        kind = token.lastindex if token is not None and token.start() < offset <= token.end() else None
        self.is_in_prose = kind == COMMENT or (token is not None and kind == STRING and offset < token.end())
        before = self.start
        while before > 0 and data[before - 1] <= 32:
            before -= 1
        around = op_at(document, max(before - 1, 0))
        inside = _region_at(around, before) if before else document.chunks()[0].regions[0]
        self.region: Region = inside or (around.regions[0] if around.block is None else around.block.region)
        self.op = None if inside is not None or around.block is None else around
        self.prefix = self.region.owner.spec.implies
        self.spec = UNKNOWN
        self.name = ""
        self.text = ""  # of the op so far
        self.has_results = False
        self.readings: list[Reading] = []
        self.may_begin_op = True
        if self.op is not None:
            self._read(self.op, data, data.find(b"\n", before, self.start) >= 0)

    def _read(self, op: Op, data: bytes, is_on_new_line: bool) -> None:
        self.text = _own_text(op, data, self.start)
        head = _HEAD.match(self.text)
        assert head is not None
        self.name = head["name"] or head["generic"] or ""
        self.has_results = head["results"] is not None and not self.text[head.end("results") :].strip()
        self.spec = op.spec if op.spec is LABEL or op.spec is ALIAS else spec_named(self.name, self.prefix) or UNKNOWN
        if head["name"] and self.spec is not UNKNOWN:
            self.readings = [Reading(form, self.text, head.end()) for form in forms_of(self.spec)]
        is_open = bool(open_brackets(self.text)) or self.text.rstrip().endswith((",", "=", "->"))
        self.may_begin_op = self.has_results or (is_on_new_line and not is_open)
        is_over = any(reading.is_complete for reading in self.readings) or not self.wanted()
        if self.has_results or (self.may_begin_op and is_over):
            self.op, self.spec, self.readings = None, UNKNOWN, []

    def wanted(self) -> list[Element]:
        return [element for reading in self.readings for element in reading.wanted]

    def phrases(self) -> list[str]:
        return [phrase for reading in self.readings for phrase in reading.phrases]


def _region_at(op: Op, offset: int) -> Region | None:
    for region, (start, end) in zip(op.regions, region_ranges(op)):  # noqa: B905
        if start < offset < end + op.unclosed:
            return region
    return None


def _own_text(op: Op, data: bytes, end: int) -> str:
    """Returns the op's text as the reader takes it, with each region as one character."""
    pieces: list[str] = []
    start = op.start()
    for opening, closing in region_ranges(op):
        if closing <= end:
            pieces.append(data[start:opening].decode("latin-1"))
            start = closing
    return chr(HOLE).join([*pieces, data[start:end].decode("latin-1")])


def open_brackets(text: str) -> list[list[str]]:
    """Returns each bracket that is still open, with the words and `=` since it or its last comma."""
    opened: list[list[str]] = []
    for token in _ENTRY.findall(text):
        if token in ("(", "[", "{", "<"):
            opened.append([token])
        elif not opened or token.startswith("//"):
            continue
        elif token in (")", "]", "}", ">"):
            if token != ">" or opened[-1][0] == "<":
                opened.pop()
        elif token == ",":
            del opened[-1][1:]
        else:
            opened[-1].append(token)
    return opened
