"""Truncations and random edits of valid files give no crash, hang or internal error."""

import os
import random

import pytest

from support.fuzz import examine, examine_other_commands, mutate, seeds

SEEDS = seeds()
EXAMPLES = int(os.environ.get("DMALENS_EXAMPLES", "150"))


@pytest.mark.parametrize("batch", range(8))
def test_random_edits(batch):
    readable = 0
    for number in range(EXAMPLES):
        rng = random.Random(f"{batch} {number}")
        text = rng.choice(SEEDS)
        for _ in range(rng.choice([1, 1, 2, 3])):
            text = mutate(text, rng)
        try:
            readable += all(finding.code != "syntax-error" for finding in examine(text))
            if number % 4 == 0:
                examine_other_commands(text)
        except Exception as error:
            error.add_note(text)
            raise
    assert EXAMPLES / 5 < readable < EXAMPLES  # the edits reach beyond the parser, and the parser too


def test_every_truncation_of_a_design():
    text = next(text for text in SEEDS if "dma_await_task" in text)
    for end in range(len(text)):
        examine(text[:end])
