"""Whatever a run skips, it says what a run of every step says."""

import random

import pytest

from dmalens_sim.model.hazards import Kind
from support import check_findings, quick_check
from support.designs import BUFFER, copier, described, design, fifo, outcome, times, wait

COPY = [fifo("in", "shim", "a"), fifo("out", "a", "shim"), copier("a", "in", "out")]


def task(name, channel, buffer, offset, words=256):
    token = " {issue_token = true}" * (channel == "out")
    descriptor = f"aie.dma_bd(%{buffer} : {BUFFER} offset = {offset} len = {words})"
    return f"%{name} = aiex.dma_configure_task_for @{channel} {{\n  {descriptor}\n  aie.end\n}}{token}\naiex.dma_start_task(%{name})"


def unrolled(places, lag=1, target="src"):
    """Each block copies 256 words from one place to another. It is awaited `lag` blocks later."""
    ops = []
    for block, (source, sink) in enumerate([*places, *[(None, None)] * lag]):
        if source is not None:
            ops += [task(f"fill{block}", "in", "src", source), task(f"drain{block}", "out", target, sink)]
        if block >= lag:
            ops += [wait(f"drain{block - lag}"), f"aiex.dma_free_task(%fill{block - lag})"]
    return design(COPY, *ops)


def both(text):
    skipping, whole = outcome(text), outcome(text, may_skip=False)
    assert described(skipping) == described(whole), text
    return skipping, whole


def apart(blocks):
    return [(256 * block, 256 * (1000 + block)) for block in range(blocks)]


def test_a_long_unrolled_sequence_is_mostly_skipped():
    skipping, whole = both(unrolled(apart(300)))
    assert skipping.status == "completed" and not skipping.hazards
    assert skipping.steps < whole.steps / 3


@pytest.mark.parametrize("block", [3, 100, 197])
def test_one_block_that_races_is_found_among_those_that_are_skipped(block):
    places = apart(200)
    places[block] = (places[block][0], places[block + 1][0])  # It writes what the next block reads.
    (race,) = both(unrolled(places))[0].hazards
    assert race.kind is Kind.RACE and race.op.parent.results[0].name() in (f"%drain{block}", f"%fill{block + 1}")


def test_blocks_that_work_in_place_do_not_race():
    skipping, whole = both(unrolled([(256 * block, 256 * block) for block in range(200)]))
    assert not skipping.hazards and skipping.steps < whole.steps / 2


@pytest.mark.parametrize("seed", range(40))
def test_blocks_at_drawn_offsets_agree(seed):
    rng = random.Random(seed)
    strides, gap = [rng.choice([0, 128, 256, 512]) for _ in range(2)], 256 * rng.choice([0, 1, 2, 40, 1000])
    places = [(strides[0] * block, gap + strides[1] * block) for block in range(60)]
    both(unrolled(places, lag=rng.randint(0, 3)))


def drifting_loop(count, read_step, first_write):
    """The reads catch up with the writes after a while, or never."""
    offsets = [
        f"%step = arith.constant {read_step} : i32",
        f"%first = arith.constant {first_write} : i32",
        "%words = arith.constant 256 : i32",
        f"%i = arith.index_cast %i{count} : index to i32",
        "%read = arith.muli %i, %step : i32",
        "%written = arith.muli %i, %words : i32",
        "%write = arith.addi %written, %first : i32",
    ]
    ahead = ["%later = arith.addi %read, %words : i32", task("next", "in", "src", "%later")]
    pairs = [task("fill", "in", "src", "%read"), task("drain", "out", "src", "%write"), *ahead]
    pairs += [task("drain_next", "out", "dst", 0), wait(), wait("drain_next")]
    return design(COPY, times(count, *offsets, *pairs, "aiex.dma_free_task(%fill)", "aiex.dma_free_task(%next)"))


@pytest.mark.parametrize(("read_step", "races"), [(256, False), (512, True)])
def test_a_loop_whose_transfers_meet_only_in_a_late_iteration_is_not_skipped_past_it(read_step, races):
    skipping, _ = both(drifting_loop(400, read_step, 256 * 300))
    assert [hazard.kind for hazard in skipping.hazards] == [Kind.RACE] * races


def test_a_missing_fill_in_a_long_sequence_is_one_finding():
    text = unrolled(apart(100), lag=0, target="dst").replace("aiex.dma_start_task(%fill70)", "")
    text = text.replace("aiex.dma_await_task(%drain70) ", "aiex.dma_await_task(%drain70) // => error: deadlock")
    check_findings(text, ignore=["task-never-started"])


def layers(*words):
    """One device for each entry, which takes objects of 256 words and is sent so many. They are run in turn."""
    devices, runs = [], []
    for number, count in enumerate(words):
        ops = [task(f"fill{at}", "in", "src", 0, count) for at in range(6)]
        ops = [
            op for at, fill in enumerate(ops) for op in (fill, task(f"drain{at}", "out", "dst", 0), wait(f"drain{at}"))
        ]
        devices.append(design(COPY, *ops).replace("(npu2)", f"(npu2) @layer{number}").replace("@run", f"@run{number}"))
        call = f"aiex.run @run{number}(%x, %y, %n) : ({BUFFER}, {BUFFER}, i32)"
        runs.append(f"aiex.configure @layer{number} {{\n{call}\n}}")
    head = f"aie.device(npu2) @main {{\naie.runtime_sequence @model(%x: {BUFFER}, %y: {BUFFER}, %n: i32) {{"
    return "\n".join(["module {", *devices, head, *runs, "}\n}\n}"])


def test_a_device_that_is_a_copy_of_an_earlier_one_is_not_run_again():
    skipping, whole = outcome(layers(*[256] * 12)), outcome(layers(*[256] * 12), may_skip=False)
    assert described(skipping)[:3] == described(whole)[:3]
    assert {one.doubt for one in skipping.coverage} == {"a run that repeats an earlier one was skipped"}
    assert skipping.status == "completed" and skipping.cycles == whole.cycles and skipping.steps < whole.steps / 3
    assert len([op for code, op in skipping.settled if code == "queue-overflow"]) == 12 * 12


def test_a_device_that_differs_in_one_number_is_run():
    skipping, _ = both(layers(256, 256, 128, 256))
    assert skipping.status != "completed"


def test_what_a_run_proves_of_one_device_holds_for_its_copy_and_no_other():
    ops = [
        op
        for at in range(8)
        for op in (task(f"fill{at}", "in", "src", 0), task(f"drain{at}", "out", "dst", 0), wait(f"drain{at}"))
    ]
    texts = [design(COPY, *ops).replace("(npu2)", f"(npu2) @layer{number}") for number in range(3)]
    texts[2] = (
        texts[2]
        .replace("aiex.dma_start_task(%fill7)", "")
        .replace("await_task(%drain7) ", "await_task(%drain7) // => error: deadlock")
    )
    assert [one.code for one in quick_check(texts[0])] == ["queue-overflow"]
    check_findings("".join(texts), ignore=["task-never-started"])


@pytest.mark.parametrize("place", [2, 17, 30, 58])
def test_a_drain_that_is_started_before_its_fill_is_checked_at_its_own_address(place):
    second = [fifo("in2", "shim", "b"), fifo("out2", "b", "shim"), copier("b", "in2", "out2")]
    beside = [
        task("fill2", "in2", "src", 0),
        task("drain2", "out2", "dst", 256 * place).replace("}\n", "} {issue_token = true}\n"),
    ]
    offset = [
        "%words = arith.constant 256 : i32",
        "%i = arith.index_cast %i60 : index to i32",
        "%at = arith.muli %i, %words : i32",
    ]
    body = [task("drain", "out", "dst", "%at"), task("fill", "in", "src", 0), wait(), "aiex.dma_free_task(%fill)"]
    skipping, _ = both(design(COPY + second, *beside, times(60, *offset, *body), wait("drain2")))
    assert [hazard.kind for hazard in skipping.hazards] == [Kind.RACE]
