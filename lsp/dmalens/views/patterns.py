"""Finds the transfers whose access patterns can be drawn. Nothing is simulated for that."""

from itertools import islice

from dmalens_analysis.aie.pictures.patterns import aie_pattern
from dmalens_analysis.config import Config
from dmalens_analysis.pictures.places import Data, place
from dmalens_analysis.simulation import file_of
from dmalens_analysis.subjects import File
from dmalens_analysis.transfers.pictures.patterns import function_pattern
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.navigation import op_at
from dmalens_sim.aie.model.tasks import configures_of, descriptors_of, is_configure

MOST_LISTED = 2000


def _pattern(op: Op, file: File) -> Data | None:
    found = aie_pattern(op, file.target(op)) if op.spec.name.startswith("aie") else function_pattern(op)
    if found is None:
        return None
    lines = file.document.lines()
    return found | place(op, lines) | {"lines": [lines.line_of(offset) + 1 for offset in (op.start(), op.end())]}


def _stood_for(op: Op) -> list[Op]:
    """The descriptors of the task that an op configures, is part of, starts or awaits."""
    if op.effect() in (Aie.START, Aie.AWAIT, Aie.FREE):
        configures = configures_of(op)
    else:
        configures = [one for one in (op, op.parent) if one is not None and is_configure(one)]
    return [descriptor for configure in configures for descriptor in descriptors_of(configure)]


def pattern_at(document: Document, config: Config, offset: int) -> Data | None:
    """Of the transfer at that byte, or on its line."""
    file, lines = file_of(document, config), document.lines()
    line = lines.line_of(min(max(offset, 0), len(document.data)))
    text = document.data[lines.start(line) : lines.end(line)]
    op = op_at(document, max(offset, lines.end(line) - len(text.lstrip())))
    on_line = op_at(document, lines.end(line) - len(text.lstrip()))
    candidates = [op, on_line, *_stood_for(op), *_stood_for(on_line)]
    return next((found for one in candidates if (found := _pattern(one, file))), None)


def all_patterns(file: File) -> list[Data]:
    return list(islice((found for op in file.document.ops() if (found := _pattern(op, file))), MOST_LISTED))
