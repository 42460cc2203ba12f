"""Faults that compile: ends that nobody serves, the lifetimes of objects, and findings that lead with their cause."""

import json

import pytest

from support import OF_SKETCHES, check, fixed, quick_check, run
from support.designs import BUFFER, acquire, copier, core, design, fifo, link, outcome, release, times, transfer, wait

ENDS = [fifo("in", "shim", "mem"), fifo("on", "mem", "a"), fifo("out", "a", "shim")]
LINK = link("@in", "@on")
COPY = [acquire("on", "Consume"), acquire("out", "Produce"), release("on", "Consume"), release("out", "Produce")]


def round_trip(declarations, fed=65536, drained=65536):
    return design(ENDS + declarations, transfer("fill", "in", fed), transfer("drain", "out", drained), wait())


def line_of(text, place):
    return text.split("\n")[place.range.line - 1].strip()


def test_a_forgotten_link_is_the_one_finding_and_its_fix_completes():
    text = round_trip([core("a", *COPY)])
    (found,) = check(text)
    assert (found.code, found.message) == (
        "deadlock",
        "the await on `%drain` never returns: no link fills `@on` on (0, 1)",
    )
    assert line_of(text, found.related[0]).startswith("aie.objectfifo @on")
    (quick,) = quick_check(text)
    assert quick.message == "on mem tile (0, 1), nothing reads `@in` and nothing fills `@on`"
    assert check(text.replace(ENDS[1], ENDS[1] + quick.fixes[0].edits[0].text)) == []


def test_an_end_is_let_be_without_a_sequence_or_while_its_link_is_half_typed():
    assert check(design([*ENDS, core("a", *COPY)])) == []
    assert [one.code for one in quick_check(round_trip([LINK[:30], core("a", *COPY)]))] == ["syntax-error"]


def test_a_tile_with_no_core_is_a_warning_and_an_assumption_of_the_run():
    text = round_trip([LINK])
    assert [(one.severity, one.code) for one in check(text)] == [("warning", "unserved-fifo")]
    (ran,) = json.loads(run("sim", "-", "--output-format", "json", stdin=text).stdout)["runs"]
    assert [one["message"] for one in ran["assumptions"]] == [
        "whatever serves `@on` on (0, 2) keeps up",
        "whatever serves `@out` on (0, 2) keeps up",
    ]


@pytest.mark.parametrize(("lost", "code"), [(2, "unreleased-object"), (3, "deadlock")])
def test_a_lost_release_is_blamed_on_its_acquire_and_no_wait_is_advised(lost, code):
    text = round_trip([LINK, core("a", *COPY[:lost], *COPY[lost + 1 :])])
    (found,) = check(text)
    assert found.code == code and "never release" in found.message
    assert line_of(text, (*found.related, found)[0]) == COPY[lost - 2] and "wait" not in found.help


def test_a_lost_release_is_put_back_at_the_end_of_its_block():
    good = design([fifo("on", "shim", "a"), core("a", acquire("on", "Consume"), release("on", "Consume"))])
    assert fixed(good.replace(f"      {release('on', 'Consume')}\n", ""), unsafe=True) == good


def test_one_object_may_be_kept_by_a_core_that_runs_once():
    assert quick_check(design([fifo("on", "shim", "a"), core("a", acquire("on", "Consume"), rounds=1)])) == []


@pytest.mark.parametrize(("used", "codes"), [("%on0", ["use-after-release"]), ("%on1", [])])
def test_a_window_may_use_only_the_objects_that_it_still_holds(used, codes):
    ops = [acquire("on", "Consume", 2), release("on", "Consume"), f"%x = memref.load {used}[%c0] : memref<256xi32>"]
    assert [one.code for one in quick_check(design([fifo("on", "shim", "a"), core("a", *ops)]))] == codes


def test_a_short_fill_is_blamed_on_its_descriptor():
    text = round_trip([LINK, copier("a", "on", "out")], fed=32768)
    (found,) = check(text)
    assert line_of(text, found.related[0]) == f"aie.dma_bd(%src : {BUFFER} len = 32768)" and len(found.related) <= 5


def test_words_that_stay_in_a_stream_are_counted():
    once = core("a", *[op.replace("@on", "@in") for op in COPY], rounds=1)
    ops = [transfer("fill", "in", 1280), transfer("drain", "out", 256), wait()]
    (found,) = check(design([fifo("in", "shim", "a"), ENDS[2], once], *ops))
    assert found.message == "the transfers on `@in` send 1,280 words, and only 768 words are ever taken"


@pytest.mark.parametrize("count", [4, 300])
def test_outputs_that_overlap_are_found_however_long_the_sequence(count):
    def sequence(step_of_last):
        ops = []
        for at in range(count):
            drain = transfer(f"drain{at}", "out", 256)
            ops += [transfer(f"fill{at}", "in", 256).replace("len =", f"offset = {256 * at} len =")]
            ops += [drain.replace("len =", f"offset = {256 * (at if at < count - 1 else at - 1 + step_of_last)} len =")]
            ops += [wait(f"drain{at}"), f"aiex.dma_free_task(%fill{at})"]
        return design([*ENDS, LINK, core("a", *COPY)], *ops).replace(BUFFER, f"memref<{256 * count}xi32>")

    assert check(sequence(1)) == []
    assert [one.code for one in check(sequence(0))] == ["overlapping-write"]


def test_sim_never_says_completed_of_a_design_with_an_error():
    text = round_trip([LINK, core("a", *COPY), "%big = aie.buffer(%a) : memref<100000xi32>"])
    assert outcome(text).status == "completed"
    done = run("sim", "-", stdin=text)
    assert done.returncode == 1 and "@run: undecided" in done.stdout and "error[memory-exhausted]" in done.stdout


def test_the_summary_counts_the_designs_that_were_proved():
    text = round_trip([LINK, core("a", *COPY)])
    assert (
        run("check", "-", "--ignore", ",".join(OF_SKETCHES), stdin=text).stderr
        == "Checked 1 file: no findings. 1 design proved to complete.\n"
    )
    assert "0 designs proved to complete, 1 not." in run("check", "-", "--no-simulate", stdin=text).stderr


def test_a_tile_with_no_core_between_two_transfers_lacks_its_link():
    ends = [fifo("in", "shim", "a"), fifo("out", "a", "shim")]
    starts = [transfer("fill", "in", 1024), transfer("drain", "out", 1024), wait()]
    (found,) = check(design(ends, *starts))
    assert found.message == "on core tile (0, 2), nothing reads `@in` and nothing fills `@out`"
    assert check(design([*ends, link("@in", "@out")], *starts)) == []


def test_a_task_with_a_number_for_a_name_is_called_by_its_buffer_and_fifo():
    (found,) = check(round_trip([LINK, copier("a", "on", "out")], fed=32768).replace("%fill", "%20"))
    assert found.message.endswith("`%20` (`%src` on `@in`) sends 32,768 of the 65,536 words that are needed")


def test_the_transfer_that_differs_from_its_copies_is_named_and_mended():
    def fills(second):
        parts = [transfer(f"fill{at}", "in", words) for at, words in enumerate([1024, second, 1024])]
        return design([*ENDS, LINK, copier("a", "on", "out")], *parts, transfer("drain", "out", 3072), wait())

    (found,) = check(fills(512))
    assert found.message.endswith(
        "`%fill1` moves 512 words, where the 2 other transfers of `%src` move 1,024 words each"
    )
    assert fixed(fills(512), unsafe=True) == fills(1024)


def test_the_same_fault_on_several_cores_is_printed_once():
    tiles = [f"%t{row} = aie.tile(1, {row})" for row in range(2, 6)]
    ends = [fifo(f"on{row}", "mem", f"t{row}") for row in range(2, 6)]
    text = design([*tiles, *ends, *[core(f"t{row}", acquire(f"on{row}", "Consume")) for row in range(2, 6)]])
    lines = [one.range.line for one in check(text)]
    printed = run("check", "-", stdin=text).stdout
    assert printed.count("warning[unreleased-object]") == 1
    assert f"= also: 3 more like this, on lines {lines[1]}, {lines[2]} and {lines[3]}" in printed
    assert len(json.loads(run("check", "-", "--output-format", "json", stdin=text).stdout)) == 4


@pytest.mark.parametrize(("first", "codes"), [(0, []), (1, ["bd-rewritten"])])
def test_a_descriptor_may_be_reused_once_its_channel_has_read_it(first, codes):
    fills = [transfer(f"fill{at}", "in", 65536 // (first + 1)) for at in range(first + 1)]
    ops = [*fills, f"aiex.dma_free_task(%fill{first})", transfer("drain", "out", 65536), wait()]
    text = design([*ENDS, LINK, copier("a", "on", "out")], *ops)
    assert [one.code for one in check(text)] == codes
    assert codes or "has read the descriptor" in outcome(text).assumptions[0][1]


def test_a_loop_of_one_round_around_the_short_one_is_not_blamed():
    ops = [acquire("in", "Consume"), acquire("out", "Produce"), release("in", "Consume"), release("out", "Produce")]
    ends = [fifo("in", "shim", "a"), fifo("out", "a", "shim"), core("a", times(3, *ops), rounds=1)]
    (found,) = check(design(ends, transfer("fill", "in", 1024), transfer("drain", "out", 1024), wait()))
    assert "has ended after 3 rounds" in found.message and found.fixes[0].title == "Run this loop 4 times"
