"""The simulator's verdicts against an exhaustive word-by-word search, on generated designs."""

from collections import Counter
from functools import cache

import pytest

from dmalens_analysis.config import Config
from dmalens_analysis.simulation import entry_points
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_sim.aie.run.simulate import simulate
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.request import Request
from support.generated_designs import generate, mlir_text
from support.reference_model import endings, verdict

DESIGNS, BATCH = 600, 50

# (route-words, shim-words). Small, so that the search is small and the limits decide verdicts.
BUFFERING = [(1, 1), (1, 2), (2, 1), (1, 0), (2, 0)]


def buffering(seed):
    return BUFFERING[seed % len(BUFFERING)]


@cache
def reference_endings(seed):
    return endings(generate(seed), *buffering(seed))


def simulated(text, route_words, shim_words):
    document = Document(text.encode())
    (entry,) = entry_points(File(document, Config()))
    return simulate(entry, Request(Model({"route-words": route_words, "shim-words": shim_words}), False))


@pytest.mark.parametrize("first", range(0, DESIGNS, BATCH))
def test_the_simulator_gives_the_verdict_of_the_reference(first):
    for seed in range(first, first + BATCH):
        text = mlir_text(generate(seed))
        most, least = reference_endings(seed)
        assert len(most) == len(least) == 1, f"seed {seed} depends on the interleaving\n{text}"
        outcome = simulated(text, *buffering(seed))
        assert outcome.status == verdict(most, least), f"seed {seed}, {buffering(seed)}: {outcome.reason()}\n{text}"
        # Giving up for any other reason must not pass as agreement.
        assert outcome.status != "undecided" or "buffer enough" in outcome.reason(), f"seed {seed}\n{text}"


def test_the_designs_have_a_mix_of_verdicts():
    counts = Counter(verdict(*reference_endings(seed)) for seed in range(DESIGNS))
    assert counts["completed"] >= 100 and counts["deadlock"] >= 100 and counts["undecided"] >= 20, counts
