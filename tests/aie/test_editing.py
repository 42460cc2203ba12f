"""A long sequence keeps much of its analysis over an edit. That must never show."""

import random
import re

import pytest

from dmalens_analysis.analyze import analyze
from dmalens_analysis.config import Config
from dmalens_parser.document import Document
from support import sequence, task

EDITS = [
    (r"issue_token = true", "issue_token = false"),
    (r"issue_token = false", "issue_token = true"),
    (r"repeat_count = \d+", "repeat_count = 700"),
    (r"repeat_count = 700", "repeat_count = 1"),
    (r"start_task\(%t\d+\)", "start_task(%t0) {no_token}"),
    (r"start_task\(%t", "start_task(%Qt"),
    (r"%Qt", "%t"),
    (r" *aiex\.dma_await_task.*\n", ""),
    (r"MM2S, 0", "S2MM, 1"),
    (r"len = 64\)", "len = 65) {bd_id = 0 : i32}"),
    (r"len = 65", "len = 64"),
]


def told(document, config):
    found = analyze(document, config, simulate=False)
    return [(one.code, one.severity, one.span.offsets(), one.message, len(one.fixes)) for one in found]


@pytest.mark.parametrize("seed", range(4))
def test_the_findings_after_each_edit_are_those_of_a_fresh_reading(seed):
    ops = []
    for number in range(140):
        ops += [task(f"%t{number}", "{issue_token = true, repeat_count = 2 : i32}")]
        ops += [f"aiex.dma_start_task(%t{number})", f"aiex.dma_await_task(%t{number})"]
    rng, config, document = random.Random(seed), Config(), Document(sequence(*ops).encode())
    codes = set()
    for _ in range(25):
        pattern, new = rng.choice(EDITS)
        places = list(re.finditer(pattern.encode(), document.data))
        if places:
            document.edit(*rng.choice(places).span(), new.encode())
            kept = told(document, config)
            assert kept == told(Document(document.data), config)
            codes.update(code for code, *_ in kept)
    assert len(codes) >= 3, codes
