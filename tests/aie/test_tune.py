"""`dmalens tune`."""

import json
import re
from itertools import product

import pytest

from support import check, run, shared
from support.designs import acquire, core, design, fifo, link, outcome, release, times, transfer, wait
from support.timed import KERNEL, call, columns, pipeline


def tuned(text, *flags):
    """Returns the report on the one device, and the text with the changes made."""
    done = run("tune", "-", "--fix", "--output-format", "json", *flags, stdin=text)
    (device,) = json.loads(done.stderr)["devices"]
    assert done.returncode == int(device["failed"])
    return device, done.stdout


def changes(device):
    return {one["pool"]: (one["objects_before"], one["objects"]) for one in device["changes"]}


def test_copies_are_deepened_together_and_only_the_numbers_change():
    device, text = tuned(columns(3, 1000, depth=1), "--kernel-cycles", "400")
    assert changes(device) == {"@in0 on (0, 2) and 2 copies": (1, 2), "@out0 on (0, 2) and 2 copies": (1, 2)}
    assert text == columns(3, 1000, depth=2)
    assert (device["cycles"], device["bytes"] - device["bytes_before"]) == (
        outcome(text, kernel_cycles=400).cycles,
        6144,
    )


def test_memory_that_gains_nothing_is_given_back_but_not_on_a_guess():
    text = pipeline(1000, "[8 : i32, 8 : i32]")
    assert changes(tuned(text, "--kernel-cycles", "400")[0]) == {"@in on (0, 2)": (8, 2)}
    device, same = tuned(text)
    assert (device["remarks"], same) == (["no better depths were found"], text)


def bursty(words=256):
    """The core takes six objects quickly, and then works for long."""
    take = [acquire("in", "Consume", words=words), release("in", "Consume")]
    body = [times(6, *take), acquire("out", "Produce"), call("out0"), release("out", "Produce")]
    ends = [fifo("in", "shim", "a", words=words), fifo("out", "a", "shim")]
    ops = [transfer("fill", "in", 600 * words), transfer("drain", "out", 100 * 256), wait()]
    return design([KERNEL, *ends, core("a", *body)], *ops)


def test_a_consumer_gets_a_list_where_a_single_depth_would_be_ignored():
    device, text = tuned(bursty(), "--kernel-cycles", "2000")
    assert changes(device) == {"@in on (0, 2)": (2, 6)}
    assert "@in(%shim, {%a}, [2 : i32, 6 : i32])" in text and check(text) == []


def test_it_stops_at_what_the_tile_holds():
    device, text = tuned(bursty(words=3584), "--kernel-cycles", "30000")
    assert changes(device)["@in on (0, 2)"] == (2, 4) and check(text) == []


def skip_connection(window):
    """`%b` needs an input again once `%a` has made something of several."""
    gathers = [times(window, acquire("in", "Consume"), release("in", "Consume"))]
    first = core("a", acquire("sum", "Produce"), *gathers, release("sum", "Produce"))
    again = times(window, acquire("in", "Consume"), release("in", "Consume"))
    body = [
        acquire("sum", "Consume"),
        acquire("out", "Produce"),
        again,
        release("sum", "Consume"),
        release("out", "Produce"),
    ]
    ends = [fifo("in", "shim", "a", "b"), fifo("sum", "a", "b"), fifo("out", "b", "shim")]
    ops = [transfer("fill", "in", 4 * window * 256), transfer("drain", "out", 4 * 256), wait()]
    return design([*ends, first, core("b", *body)], *ops)


def test_a_design_that_hangs_gets_the_least_depths_at_which_it_completes():
    device, text = tuned(skip_connection(7))
    assert (device["cycles_before"], changes(device)) == (None, {"@in on (0, 3)": (2, 7)})
    assert outcome(text).status == "completed" and outcome(text.replace("7 : i32", "6 : i32")).status != "completed"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (skip_connection(100), "no depths that fit its tiles were found to mend that"),
        (pipeline(4).replace("len = 1024", "len = 512", 1), "no depths that fit its tiles were found to mend that"),
        (pipeline(4).replace("@out(%a", "@out(%gone"), "it has an error: `%gone` is not defined"),
        (design([fifo("on", "a", "b"), core("a")]), "it has no runtime sequence"),
    ],
)
def test_what_no_depth_mends_is_left_as_it_is(text, words):
    device, same = tuned(text)
    assert device["failed"] and words in device["remarks"][0] and same == text


def test_a_depth_that_is_part_of_what_a_fifo_does_is_left_alone():
    ends = [fifo("in", "shim", "mem", depth="1 : i32"), link("@in", "@out")]
    ends.insert(1, fifo("out", "mem", "shim", depth="1 : i32", attributes="{repeat_count = 2 : i32}"))
    text = design(ends, transfer("fill", "in", 25600), transfer("drain", "out", 51200), wait())
    assert tuned(text)[0]["remarks"] == ["it has no fifo whose depth can be changed"]


def test_the_table_the_diff_and_the_fix(tmp_path):
    path, before = tmp_path / "a.mlir", pipeline(1000, 1).replace("\n", "\r\n").encode()
    path.write_bytes(before)
    table = re.sub(" +", " ", run("tune", path, "--kernel-cycles", "400").stdout)
    assert "@in on (0, 2) 8 1 -> 2 +1,024 " in table and "(-39.8%), with +2,048 bytes of fifos" in table
    assert run("tune", path, "--diff", "--kernel-cycles", "400").stdout.count("2 : i32") == 2
    assert path.read_bytes() == before
    assert run("tune", path, "--fix", "--kernel-cycles", "400").returncode == 0
    assert path.read_bytes() == before.replace(b"1 : i32", b"2 : i32")


def test_it_is_as_good_as_trying_every_depth():
    def with_depths(on_mem, on_core):
        text = bursty().replace("@in(%shim, {%a}, 2 : i32)", f"@in(%mem, {{%a}}, [{on_mem} : i32, {on_core} : i32])")
        feed = f"{fifo('feed', 'shim', 'mem', depth=f'{on_mem} : i32')}\n{link('@feed', '@in')}\n"
        return text.replace("  aie.core", f"{feed}  aie.core").replace("for @in", "for @feed")

    grid = product(range(1, 5), range(1, 9))
    best = min(outcome(with_depths(*depths), kernel_cycles=2000).cycles for depths in grid)
    assert best <= tuned(with_depths(1, 1), "--kernel-cycles", "2000")[0]["cycles"] <= 1.005 * best


def test_a_whole_matmul_gets_double_buffers():
    device, text = tuned(shared("repro/clock/shallow.mlir").read_text(), "--kernel-cycles", "1100")
    assert device["cycles"] < 0.54 * device["cycles_before"] and changes(device)[
        "@A_L2L1_0 on (0, 2) and 15 copies"
    ] == (1, 2)
    assert check(text) == []


def test_a_sequence_that_does_not_wait_is_not_tuned():
    text = pipeline(8).replace("aiex.dma_await_task(%drain)", "").replace("{issue_token = true}", "")
    done = run("tune", "-", "--kernel-cycles", "100", stdin=text)
    assert done.returncode == 1 and "its sequence ends before its transfers do" in done.stdout
