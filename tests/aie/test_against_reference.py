"""The simulator's verdicts against an exhaustive word-by-word search, on generated designs."""

from collections import Counter
from functools import cache

import pytest

from dmalens_analysis.config import Config
from dmalens_analysis.simulation import entry_points
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.run.simulate import simulate
from dmalens_sim.model.assumptions import Model
from dmalens_sim.model.request import Request
from support.designs import described
from support.generated_designs import generate, generate_branched, generate_unrolled, mlir_text
from support.reference_model import ending_in_one_order, endings, rewriting_tasks, verdict

DESIGNS, BATCH = 600, 50

# (route-words, shim-words). Small, so that the search is small and the limits decide verdicts.
BUFFERING = [(1, 1), (1, 2), (2, 1), (1, 0), (2, 0)]


def buffering(seed):
    return BUFFERING[seed % len(BUFFERING)]


@cache
def reference_endings(seed):
    return endings(generate(seed), *buffering(seed))


def simulated(text, route_words, shim_words, may_skip=True):
    document = Document(text.encode())
    (entry,) = entry_points(File(document, Config()))
    request = Request(Model({"route-words": route_words, "shim-words": shim_words}), False)
    request.may_skip = may_skip
    return simulate(entry, request)


def check_verdict(outcome, expected, text):
    assert outcome.status == expected, f"{outcome.reason()}\n{text}"
    # Giving up for any other reason must not pass as agreement.
    assert outcome.status != "undecided" or "buffer enough" in outcome.reason(), text


@pytest.mark.parametrize("first", range(0, DESIGNS, BATCH))
def test_the_simulator_gives_the_verdict_of_the_reference(first):
    for seed in range(first, first + BATCH):
        text = mlir_text(generate(seed))
        most, least = reference_endings(seed)
        assert len(most) == len(least) == 1, f"seed {seed} depends on the interleaving\n{text}"
        for may_skip in (True, False):
            check_verdict(simulated(text, *buffering(seed), may_skip), verdict(most, least), text)


def test_the_designs_have_a_mix_of_verdicts():
    counts = Counter(verdict(*reference_endings(seed)) for seed in range(DESIGNS))
    assert counts["completed"] >= 100 and counts["deadlock"] >= 100 and counts["undecided"] >= 20, counts


def test_joins_and_distributes_get_the_verdict_of_the_reference():
    counts = Counter()
    for seed in range(200):
        design = generate_branched(seed)
        expected, text = verdict(*ending_in_one_order(design, *buffering(seed))), mlir_text(design)
        counts[expected] += 1
        for may_skip in (True, False):
            check_verdict(simulated(text, *buffering(seed), may_skip), expected, text)
    assert counts["completed"] >= 50 and counts["deadlock"] >= 30, counts


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_unrolled_sequences_that_reuse_descriptors_agree_with_and_without_skipping(first):
    counts = Counter()
    for seed in range(first, first + 20):
        design = generate_unrolled(seed)
        expected, text = verdict(*ending_in_one_order(design, *buffering(seed))), mlir_text(design)
        skipping, whole = (simulated(text, *buffering(seed), may_skip) for may_skip in (True, False))
        assert described(skipping) == described(whole), f"seed {seed}\n{text}"
        rewritten = {one.op.parent.results[0].name() for one in skipping.hazards if one.kind is AieKind.REWRITTEN}
        if skipping.status != "fault":
            check_verdict(skipping, expected, text)
        if skipping.status in ("completed", "fault"):
            possible = {f"%task{number}" for number in rewriting_tasks(design, *buffering(seed))}
            assert rewritten <= possible and (rewritten or skipping.status == "completed"), text
            # Whoever has the first words of a burst is taken to know of all. That shows if the rest feed no result.
            has_dead_end = any(len({name for _, name, _ in core.body}) == 1 for core in design.cores)
            assert rewritten == possible or has_dead_end or skipping.status == "fault", text
        counts[skipping.status, bool(rewritten)] += 1
        counts["skipped"] += 2 * skipping.steps < whole.steps
    assert min(counts["completed", False], counts["completed", True], counts["skipped"]) >= 2, counts
