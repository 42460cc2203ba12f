"""Queue depth per channel."""

from functools import partial

import pytest

from support import MIXED, check_findings, check_until_undecided, memcpy, sequence, task

START = "aiex.dma_start_task(%t)"
PUSH = "aiex.npu.push_queue(0, 0, MM2S : 0) bd_id %one repeat %zero {issue_token = false} : i32, i32"
FIFTH = '// => info: queue-overflow "5 unfinished pushes"'
# Nothing in a bare sequence holds its transfers up, so a run would withdraw what the quick rule finds.
check_quickly = partial(check_findings, simulate=False)


def test_four_fit_and_the_fifth_is_polled_for_once():
    check_findings(sequence(task("%t"), *[START] * 4))
    check_findings(sequence(task("%t"), *[START] * 4, f"{START} {FIFTH}", START, START))


def test_a_legacy_toolchain_can_lose_the_sixth():
    check_quickly(sequence(task("%t"), *[START] * 4, f"{START} {FIFTH}", legacy=True), ignore=MIXED)
    check_quickly(
        sequence(task("%t"), *[START] * 5, f'{START} // => warning: queue-overflow "lost"', legacy=True), ignore=MIXED
    )


def test_a_target_that_cannot_be_polled():
    check_quickly(
        sequence(task("%t"), *[START] * 4, f"{START} // => warning: queue-overflow", device="xcve3858"),
        ignore=["unserved-fifo"],
    )


def test_tasks_memcpys_and_pushes_share_a_queue():
    check_until_undecided(
        sequence(
            task("%t"),
            task("%u", channel="@in"),
            START,
            "aiex.dma_start_task(%u)",
            memcpy("@in"),
            PUSH,
            f"{PUSH} {FIFTH}",
        )
    )


def test_channels_do_not():
    others = [memcpy("@feed"), PUSH.replace("MM2S : 0", "MM2S : 1"), PUSH.replace("MM2S", "S2MM")]
    check_until_undecided(sequence(*[PUSH, *others] * 4))


def test_a_token_proves_the_pushes_before_it_and_not_those_after():
    token, wait = memcpy("@in", "issue_token = true, "), "aiex.npu.dma_wait {symbol = @in}"
    check_until_undecided(sequence(PUSH, PUSH, token, PUSH, wait, PUSH, PUSH, PUSH, f"{PUSH} {FIFTH}"))


def test_the_pushes_of_a_split_count():
    long = f"{START} {{repeat_count = 600 : i32}} // => info: long-repeat"
    check_quickly(sequence(task("%t"), long, START, f"{START} {FIFTH}"))


@pytest.mark.parametrize(
    ("bound", "mark"), [("%c4", ""), ("%huge", FIFTH), ("%n", '// => info: queue-overflow "when `%n` is 8"')]
)
def test_loops(bound, mark):
    check_until_undecided(sequence(f"scf.for %i = %c0 to {bound} step %c1 {{", f"  {PUSH} {mark}", "}"))


def test_nested_huge_loops_that_drain_are_quiet_and_the_rest_is_still_checked():
    loops = [f"scf.for %i{depth} = %c0 to %huge step %c1 {{" for depth in range(3)]
    wait = "aiex.npu.dma_wait {symbol = @out}"
    check_findings(sequence(*loops, memcpy("@out"), wait, "}}}", f"{wait} // => error: await-without-token"))


def test_only_one_arm_of_a_branch_runs():
    check_until_undecided(sequence("scf.if %flag {", PUSH, PUSH, PUSH, "} else {", PUSH, PUSH, PUSH, "}", PUSH))
    check_until_undecided(
        sequence(
            "scf.if %flag {",
            PUSH,
            "} else {",
            PUSH,
            PUSH,
            PUSH,
            "}",
            PUSH,
            f'{PUSH} // => info: queue-overflow "`%flag` is false"',
        )
    )


def test_a_poll_makes_room():
    constants = "%status = arith.constant 0x1D228 : i32\n%full = arith.constant 0x400000 : i32"
    poll = "aiex.npu.maskpoll(%status, %zero, %full) : i32, i32, i32"
    check_until_undecided(sequence(constants, *[PUSH] * 4, poll, PUSH, poll, PUSH, f"{PUSH} {FIFTH}"))


def test_writes_to_the_queue_register_are_pushes_that_no_compiler_guards():
    write = "aiex.npu.write32(%queue, %one) {column = 0 : i32, row = 0 : i32} : i32, i32"
    check_until_undecided(
        sequence("%queue = arith.constant 0x1D214 : i32", *[write] * 5, f"{write} // => warning: queue-overflow")
    )


@pytest.mark.parametrize(
    "between", ["aiex.dma_channel_reset(%shim, MM2S, 0)", "aiex.npu.load_pdi {id = 1 : i32}", "aiex.npu.newer_op"]
)
def test_what_may_empty_a_queue(between):
    check_until_undecided(sequence(*[PUSH] * 4, between, PUSH), ignore=["wrong-tile-kind"])
