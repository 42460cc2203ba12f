"""A lowered program gives what the original gives, and CIRCT agrees."""

import os
import random
import re
import shlex

import pytest

import dmalens
from support import shared
from support.circuits import LOWER, MATERIALIZE, circt_opt, generated, outputs, rewritten, simulated

SEEDS = range(int(os.environ.get("DMALENS_EXAMPLES", "150")) // 10)
OPTIONS = [{}, {"source-constants": True}, {"disable-task-pipelining": True}]
OPTIONS.append(OPTIONS[1] | OPTIONS[2])
STRATEGIES = ["all", "cycles", "allFIFO"]


def lowered(text, options):
    return rewritten(text, *["insert-merge-blocks"] * ("disable-task-pipelining" not in options), (LOWER, options))


def stages(text, seed):
    """Under each option. One of them goes on through the other passes."""
    for number, options in enumerate(OPTIONS):
        yield (current := lowered(text, options))
        if number == seed % len(OPTIONS):
            buffers = ("insert-buffers", {"strategy": STRATEGIES[seed % 3]})
            for step in [*["canonicalize"] * (seed % 5 < 3), MATERIALIZE, "canonicalize", buffers]:
                yield (current := rewritten(current, step))


@pytest.mark.parametrize("seed", SEEDS)
def test_each_stage_gives_what_the_original_gives(seed):
    text, arguments = generated(seed)
    expected = outputs(text, *arguments)
    assert "?" not in "".join(expected)
    assert outputs(rewritten(text, "insert-merge-blocks"), *arguments) == expected
    for stage in stages(text, seed):
        assert outputs(stage, *arguments) == expected, stage
    assert [
        finding.message for finding in dmalens.check(stage, simulate=seed % 3 == 0) if finding.severity != "hint"
    ] == []


@pytest.mark.parametrize("seed", SEEDS)
def test_circt_verifies_each_stage(seed):
    text, _ = generated(seed)
    for stage in [rewritten(text, "insert-merge-blocks"), *stages(text, seed)]:
        circt_opt(stage)


@pytest.mark.parametrize("seed", SEEDS)
def test_circts_own_lowering_gives_the_same_results(seed):
    text, arguments = generated(seed, for_circt=True)
    # With no task pipelining, the calls that it lets overlap would race in any callee.
    options = " ".join(f"{name}=true" for name in OPTIONS[seed % (2 if "call @" in text else len(OPTIONS))])
    passes = f"{LOWER}{{{options}}},handshake.func(handshake-materialize-forks-sinks)"
    theirs = circt_opt(rewritten(text, "insert-merge-blocks"), passes, generic=seed % 2 == 1)
    assert outputs(theirs, *arguments) == outputs(text, *arguments)


@pytest.mark.parametrize("seed", SEEDS[:5])
def test_the_generic_form_is_lowered_alike(seed):
    text, arguments = generated(seed)
    ours = rewritten(lowered(circt_opt(text, generic=True), {}), MATERIALIZE, "canonicalize", "insert-buffers")
    circt_opt(ours)
    assert outputs(ours, *arguments) == outputs(text, *arguments)


def test_circts_runner_programs_print_their_lines():
    paths = sorted(shared("corpus/handshake/integration_test/handshake-runner").glob("*.mlir"))
    assert paths
    for path in paths:
        text = path.read_text()
        arguments = shlex.split("".join(re.findall(r"RUN: handshake-runner %s(.*?)\|", text)[:1]))
        if path.name == "cdiv-old-std.mlir":
            # CIRCT's runner fills every memref from its first argument, and this expected line has that in it.
            arguments = arguments[:1] * len(arguments)
        for form in (text, rewritten(text, LOWER, MATERIALIZE)):
            assert " ".join(outputs(form, *arguments)) == re.findall(r"CHECK: (.*)", text)[0].strip(), path.name


def calls_in_flight(seed):
    text, rng = generated(seed, memory=False)[0], random.Random(seed)
    calls = [(rng.randrange(-4, 9), rng.randrange(-4, 9)) for _ in range(4)]
    expected = [",".join(column) for column in zip(*[outputs(text, *call) for call in calls], strict=True)]
    return text, [",".join(map(str, column)) for column in zip(*calls, strict=True)], expected


@pytest.mark.parametrize("seed", SEEDS)
def test_task_pipelining_keeps_calls_in_order(seed):
    text, streams, expected = calls_in_flight(seed)
    ours = lowered(text, OPTIONS[seed % 2])
    assert outputs(ours, *streams) == expected
    assert outputs(rewritten(ours, "canonicalize", MATERIALIZE, "insert-buffers"), *streams) == expected


def test_without_task_pipelining_calls_overtake_each_other():
    kinds = set()
    for seed in range(8):
        text, streams, _ = calls_in_flight(seed)
        kinds |= {hazard.kind.value for hazard in simulated(lowered(text, OPTIONS[2]), *streams).hazards}
    assert "merge-race" in kinds


def test_the_programs_have_every_construct():
    texts = [generated(seed)[0] for seed in range(15)]
    assert all(any(word in text for text in texts) for word in ("call @", "memref.load %shared", "cf.cond_br"))
    assert any("^merge0" in rewritten(text, "insert-merge-blocks") for text in texts)
    ours = [lowered(text, {}) for text in texts]
    # Outermost loops are primed, and the header of a loop inside one keeps its merge.
    assert any("initValues" in text and re.search(r"control_merge %\S+, %", text) for text in ours)
