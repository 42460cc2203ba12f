"""An edit that changes nothing the simulator reads does not run it again, and no other edit is missed."""

import pytest

from dmalens_analysis.analyze import Analysis, analyze
from dmalens_analysis.config import Config
from dmalens_analysis.remembered import Remembered
from dmalens_parser.document import Document
from support.designs import copier, design, fifo, transfer, wait

COPY = [fifo("in", "shim", "a"), fifo("out", "a", "shim"), copier("a", "in", "out")]
WORKS = design(COPY, transfer("fill", "in", 1024), transfer("drain", "out", 1024), wait())
HANGS = design(COPY, transfer("drain", "out", 1024), wait())


def told(findings):
    return [
        (one.code, one.span.offsets(), one.message, [note.span.offsets() for note in one.notes]) for one in findings
    ]


@pytest.mark.parametrize(
    ("text", "old", "new", "is_reused"),
    [
        (WORKS, "  %shim =", "  // A remark.\n\n  %shim =", True),
        (WORKS, "%fill", "%feed", True),
        (WORKS, "@in", "@input", True),
        (WORKS, "2 : i32", "3 : i32", False),
        (WORKS, "aiex.dma_start_task(%fill)", "", False),
        (WORKS, "await_task(%drain)", "free_task(%drain)", False),
        (HANGS, "  %shim =", "  // A remark.\n  %shim =", True),
        (HANGS, "@in", "@input", False),  # The finding names it.
        (HANGS, "len = 1024", "len = 512", False),
    ],
)
def test_the_findings_are_those_of_a_fresh_check(text, old, new, is_reused):
    document, config, remembered = Document(text.encode()), Config(), Remembered()
    for data in (text, text.replace(old, new)):
        document.replace(data.encode())
        analysis = Analysis(document, config)
        found = remembered.with_simulation(analysis, analysis.run())
        assert told(found) == told(analyze(Document(data.encode()), config))
    assert remembered.was_reused == is_reused
