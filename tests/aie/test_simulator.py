"""Whole designs: verdicts, what is said of them, and the fixes."""

import random

import pytest

from support import MIXED, check, check_findings, fixed, shared
from support.designs import acquire, copier, core, design, fifo, link, outcome, release, times, transfer, wait

PIPE = [fifo("in", "shim", "a"), fifo("out", "a", "shim"), copier("a", "in", "out")]
LOOPBACK = [fifo("in", "shim", "mem"), fifo("out", "mem", "shim"), link("@in", "@out")]
HANGS = "// => error: deadlock"


def through(declarations, sent, received, mark=""):
    return design(declarations, transfer("fill", "in", sent), transfer("drain", "out", received), wait(mark=mark))


def test_freeing_inputs_after_awaiting_their_output_is_quiet():
    ops = [transfer("fill", "in", 4096), transfer("drain", "out", 4096), wait(), "aiex.dma_free_task(%fill)"]
    text = design(PIPE, times(1000, *ops))
    check_findings(text)
    assert outcome(text).status == "completed"


def test_a_count_that_ends_inside_an_object_is_explained_with_its_numbers():
    (found,) = check_findings(through(PIPE, 960, 1024, HANGS))
    assert found.message == "the await on `%drain` never returns: `%fill` sends 960 of the 1,024 words that are needed"
    assert [one.message for one in found.related[1:3]] == [
        "`%drain` needs 1,024 words from `@out` and got 768",
        "the core on (0, 2) waits for a fourth object of `@in`",
    ]
    assert [fix.title for fix in found.fixes] == ["Make this transfer 1,024 elements long"]


@pytest.mark.parametrize("objects", [3, 3_000_000])
def test_a_hang_at_the_very_end_is_found_within_a_small_budget(objects):
    words = objects * 256
    assert outcome(through(PIPE, words, words), max_steps=5000).status == "completed"
    assert (
        f"sends {words - 1:,} of the {words:,} words"
        in outcome(through(PIPE, words - 1, words), max_steps=5000).reason()
    )


@pytest.mark.parametrize("seed", range(40))
def test_skipping_steady_states_changes_no_count(seed):
    """A run that is traced skips nothing at first."""
    rng = random.Random(seed)
    taken, made, rounds, dispatches = rng.randint(2, 9), rng.randint(10, 13), rng.randint(14, 25), rng.randint(1, 3)
    reduce = [times(taken, acquire("in", "Consume"), release("in", "Consume"))]
    expand = [times(made, acquire("mid", "Produce"), release("mid", "Produce"))]
    declarations = [
        *(fifo("in", "shim", "a"), fifo("mid", "a", "far"), fifo("out", "far", "shim")),
        core("a", *reduce, *expand, rounds=rounds * dispatches - rng.choice([0, 0, 1, 7])),
        copier("far", "mid", "out"),
    ]
    fill = transfer("fill", "in", 256 * taken * rounds - rng.choice([0, 0, 0, 100]))
    ops = [fill, transfer("drain", "out", 256 * made * rounds), wait(), "aiex.dma_free_task(%fill)"]
    skipping, stepping = (outcome(design(declarations, times(dispatches, *ops)), traces) for traces in (False, True))
    assert not any(activity.track == "steady state" for activity in stepping.activities)
    assert (skipping.status, skipping.reason()) == (stepping.status, stepping.reason())
    assert [usage.moved for usage in skipping.usage] == [usage.moved for usage in stepping.usage]


def skip_connection(depth, window=4):
    """`%b` needs the sum of a window of blocks before it takes the first of them."""
    return through(
        [
            fifo("in", "shim", "a", "b", depth=f"[2 : i32, 2 : i32, {depth} : i32]"),
            fifo("sum", "a", "b"),
            fifo("out", "b", "shim"),
            core(
                "a",
                times(window, acquire("in", "Consume"), release("in", "Consume")),
                acquire("sum", "Produce"),
                release("sum", "Produce"),
            ),
            core(
                "b",
                acquire("sum", "Consume"),
                times(
                    window,
                    *(acquire("in", "Consume"), acquire("out", "Produce")),
                    *(release("in", "Consume"), release("out", "Produce")),
                ),
                release("sum", "Consume"),
            ),
        ],
        256 * window,
        256 * window,
    )


def test_a_shallow_fifo_is_raised_to_the_least_depth_that_completes():
    assert outcome(skip_connection(3)).status == "deadlock"
    assert fixed(skip_connection(2)) == skip_connection(4)


def test_no_depth_is_offered_that_the_tile_cannot_hold():
    (found,) = check(skip_connection(2, window=40))
    assert (found.code, found.fixes) == ("deadlock", ())


def test_a_wait_is_moved_below_the_start_it_needs_only_if_that_completes():
    drain, fill = transfer("drain", "out", 512), transfer("fill", "in", 512).rstrip()
    mended = fixed(design(PIPE, drain, wait().rstrip(), fill), unsafe=True)
    assert mended == design(PIPE, drain, fill, wait().rstrip())
    (found,) = check_findings(design(PIPE, drain, wait(mark=HANGS), transfer("fill", "in", 256)))
    assert not found.fixes


@pytest.mark.parametrize(
    ("objects", "status"), [(4, "completed"), (5, "undecided"), (10, "undecided"), (11, "deadlock")]
)
def test_what_rests_on_stream_buffering_is_undecided(objects, status):
    """The fill is awaited before anything drains it. Both pools hold two objects, and the streams up to 6.4 more."""
    fill = transfer("fill", "in", 256 * objects, attributes="issue_token = true")
    text = design(PIPE, fill, wait("fill"), transfer("drain", "out", 256 * objects), wait())
    assert outcome(text).status == status


def test_acquiring_is_cumulative():
    def window(sent):
        body = [
            acquire("in", "Consume", 3),
            acquire("out", "Produce"),
            release("in", "Consume"),
            release("out", "Produce"),
        ]
        return outcome(through([*PIPE[:2], core("a", *body)], 256 * sent, 256 * 4)).status

    assert [window(5), window(6)] == ["deadlock", "completed"]


def test_distribute_and_join_need_every_slice():
    def split(second_rounds):
        body = [
            acquire("toB", "Consume"),
            acquire("fromB", "Produce"),
            release("toB", "Consume"),
            release("fromB", "Produce"),
        ]
        declarations = [
            *(fifo("in", "shim", "mem", words=512), fifo("toA", "mem", "a"), fifo("toB", "mem", "b")),
            *(fifo("out", "mem", "shim", words=512), fifo("fromA", "a", "mem"), fifo("fromB", "b", "mem")),
            link("@in", "@toA, @toB", "[] [0, 256]"),
            link("@fromA, @fromB", "@out", "[0, 256] []"),
            copier("a", "toA", "fromA"),
            core("b", *body, rounds=second_rounds),
        ]
        return outcome(through(declarations, 2048, 2048))

    assert split(4).status == "completed"
    assert "the core on (0, 3) has ended after 3 rounds, and `@out` has 1,792 of 2,048 words" in split(3).reason()


def test_a_fifo_repeats_each_object():
    repeating = [LOOPBACK[0], fifo("out", "mem", "shim", attributes="{repeat_count = 3 : i32}"), LOOPBACK[2]]
    assert [outcome(through(repeating, 512, words)).status for words in (1536, 1537)] == ["completed", "deadlock"]


def test_cores_without_a_sequence_hang_only_on_each_other():
    ring = [fifo("there", "a", "far"), fifo("back", "far", "a"), copier("a", "back", "there")]
    assert outcome(design([*ring, copier("far", "there", "back")])).status == "deadlock"
    assert outcome(design(PIPE)).status == "completed"


def test_a_proof_withdraws_the_queue_warning_but_not_that_of_a_long_repeat():
    round_trip = [transfer("fill", "in", 256), transfer("drain", "out", 256), wait(), "aiex.dma_free_task(%fill)"]
    text = design(LOOPBACK, times(8, *round_trip), legacy=True)
    assert [(found.code, found.severity) for found in check(text, simulate=False, ignore=MIXED)] == [
        ("queue-overflow", "warning")
    ]
    check_findings(text, ignore=MIXED)
    fill = transfer("fill", "in", 256, attributes="repeat_count = 1499 : i32")
    found = check(design(LOOPBACK, transfer("drain", "out", 256 * 1500), fill, wait()))
    assert ("long-repeat", "warning") in [(one.code, one.severity) for one in found]


def test_a_buffer_may_be_written_in_place_only_behind_the_read():
    in_place = design(PIPE, transfer("fill", "in", 1024), transfer("drain", "out", 1024, "src"), wait())
    assert [found.code for found in check(in_place) if found.severity == "error"] == []
    second = [fifo("in2", "shim", "b"), fifo("out2", "b", "shim"), copier("b", "in2", "out2")]
    first = [transfer("fill", "in", 256), transfer("drain", "out", 256)]
    then = [transfer("fill2", "in2", 256, "dst"), transfer("drain2", "out2", 256, "src"), wait("drain2")]
    assert {found.code for found in check(design(PIPE + second, *first, *then, wait()))} == {"buffer-race"}
    check_findings(design(PIPE + second, *first, wait(), *then))


def test_values_come_from_a_comment_and_give_way_to_the_settings():
    text = through(PIPE, "%n", 512)
    assert outcome(text).status == "undecided"
    assert outcome(f"// dmalens: args[n=512]\n{text}").status == "completed"
    assert outcome(f"// dmalens: args[n=512]\n{text}", args={"n": 256}).status == "deadlock"


def test_an_op_that_is_not_simulated_is_named_and_condemns_nothing():
    unknown = 'aiex.mystery // => hint: undecided "`aiex.mystery` is not simulated"'
    check_findings(design(PIPE, transfer("drain", "out", 256), unknown, wait()))


def test_a_spent_budget_is_undecided():
    assert "`max-steps`" in outcome(through(PIPE, 4096, 4096), max_steps=10).reason()


def test_a_push_that_no_flow_carries_may_be_a_control_packet():
    declarations = [*PIPE, "%side = aie.tile(1, 0)", "aie.shim_dma_allocation @control(%side, MM2S, 0)"]
    ops = [transfer("drain", "out", 256), wait()]
    assert outcome(design(declarations, *ops)).status == "deadlock"
    assert outcome(design(declarations, transfer("poke", "control", 2), *ops)).status == "undecided"


def test_each_stage_of_lowering_gets_the_same_verdict():
    projects = sorted(shared("corpus").rglob("*.mlir.prj"))
    assert projects
    for project in projects:
        stages = [path for path in [project.with_suffix(""), *project.glob("*.mlir")] if path.exists()]
        assert len({outcome(path.read_text()).status for path in stages}) == 1, project


@pytest.mark.parametrize(
    "name",
    [
        "bd_freed_in_flight",
        "lock_not_returned",
        "missing_final_wait",
        "partial_object",
        "queue_overflow_restarts",
        "skip_connection_depth",
    ],
)
def test_the_shared_fault_cases(name):
    folder = shared("cases")
    bad = (folder / f"{name}.bad.mlir").read_text()
    (found,) = [one for one in check(bad) if one.severity in ("error", "warning")]
    assert any("// <- here" in bad.split("\n")[place.range.line - 1] for place in [found, *found.related])
    assert check((folder / f"{name}.good.mlir").read_text()) == []
