"""Finds the transfers whose access patterns can be drawn. Nothing is simulated for that."""

from contextlib import suppress
from itertools import islice

from dmalens_analysis.config import Config
from dmalens_analysis.ide.facts import FactsByDialect
from dmalens_analysis.pictures.iterations import Given
from dmalens_analysis.pictures.places import Data, place
from dmalens_analysis.simulation import request_for
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Value
from dmalens_parser.navigation import op_at
from dmalens_parser.types import ShapedType
from dmalens_parser.walks import ancestors
from dmalens_sim.model.request import BadInputError, Request

MOST_LISTED = 2000


def arguments_of(request: Request, entries: list[Op]) -> dict[Value, int]:
    """Returns the integers that the entry points are given, by name or in order."""
    found: dict[Value, int] = {}
    for entry in [entry for entry in entries if entry.regions and entry.regions[0].blocks]:
        arguments = entry.regions[0].blocks[0].arguments()
        with suppress(BadInputError):
            for value, texts in zip(arguments, request.texts_for(arguments), strict=True):
                text = ",".join(texts)
                with suppress(ValueError):
                    found |= (
                        {} if isinstance(value.type(), ShapedType) else {value: int(text, 16 if "x" in text else 10)}
                    )
    return found


def _pattern(op: Op, file: File, known: FactsByDialect, given: Given) -> Data | None:
    found = known.of(op.spec).pattern(file, op, given)
    if found is None:
        return None
    lines = file.document.lines()
    return found | place(op, lines) | {"lines": [lines.line_of(offset) + 1 for offset in (op.start(), op.end())]}


def pattern_at(document: Document, config: Config, offset: int) -> Data | None:
    """Returns the picture of the transfer at that byte, or on its line."""
    file, lines = File(document, config), document.lines()
    line = lines.line_of(min(max(offset, 0), len(document.data)))
    text = document.data[lines.start(line) : lines.end(line)]
    op = op_at(document, max(offset, lines.end(line) - len(text.lstrip())))
    on_line = op_at(document, lines.end(line) - len(text.lstrip()))
    known = FactsByDialect()
    candidates = [op, on_line, *(one for near in (op, on_line) for one in known.of(near.spec).transfers_behind(near))]
    given = Given(
        arguments_of(request_for(file), [one for one in ancestors(op) if one.unit is not None]), seeks_overrun=True
    )
    return next((found for one in candidates if (found := _pattern(one, file, known, given))), None)


def all_patterns(file: File, arguments: dict[Value, int], suspects: dict[Op, dict[Value, int]]) -> list[Data]:
    """`suspects` has the op of each finding, and the values that a run had there. Only those are searched further."""
    known = FactsByDialect()
    sought = {one for op in suspects for one in [op, *known.of(op.spec).transfers_behind(op)]}
    every = (_pattern(op, file, known, Given(arguments, False)) for op in file.document.ops() if op not in sought)
    blamed = [
        _pattern(op, file, known, Given(arguments | suspects.get(op, {}), True))
        for op in sorted(sought, key=Op.start)[:MOST_LISTED]
    ]
    found = [*filter(None, blamed), *islice(filter(None, every), MOST_LISTED)][:MOST_LISTED]
    return sorted(found, key=lambda pattern: (pattern["line"], pattern["column"]))
