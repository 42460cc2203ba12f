"""Tokens as a queue per channel, and the life of a task."""

import pytest

from support import MIXED, check_findings, check_fix, check_until_undecided, memcpy, quick_check, sequence, task

TOKEN = "{issue_token = true}"
START, AWAIT, FREE = (f"aiex.dma_{verb}_task(%t)" for verb in ("start", "await", "free"))
WAIT_IN, WAIT_OUT = (f"aiex.npu.dma_wait {{symbol = @{name}}}" for name in ("in", "out"))
SYNC_IN = "aiex.npu.sync(%zero, %zero, %one, %zero, %one, %one) : i32, i32, i32, i32, i32, i32"
HANGS = "// => error: await-without-token"
TWO = (task("%t", TOKEN), task("%u", TOKEN), START, "aiex.dma_start_task(%u)")


@pytest.mark.parametrize(
    "ops",
    [
        [task("%t"), START, f'{AWAIT} {HANGS} "`%t` issues no token"'],
        [task("%t", TOKEN), f"{START} {{no_token}}", f"{AWAIT} {HANGS}"],
        [task("%t", TOKEN), START, AWAIT, f'{AWAIT} {HANGS} "has been taken"'],
        [task("%t", TOKEN), f'{AWAIT} {HANGS} "nothing has been started"'],
        [task("%t", TOKEN), f"{AWAIT} {HANGS}", START],
        [memcpy("@in"), f"{WAIT_IN} {HANGS}"],
        [memcpy("@in"), f"{SYNC_IN} {HANGS}"],
        [memcpy("@feed"), f"aiex.npu.dma_wait {{symbol = @feed_shim_alloc}} {HANGS}"],
        [task("%t", TOKEN), START, "scf.for %i = %c0 to %c4 step %c1 {", f"{AWAIT} {HANGS}", "}"],
        [task("%t", TOKEN), "scf.for %i = %c0 to %n step %c1 {", START, AWAIT, "}", f"{AWAIT} {HANGS}"],
        [task("%t", TOKEN), "scf.if %flag {", START, AWAIT, "}", f"{AWAIT} {HANGS}"],
    ],
)
def test_a_wait_with_no_token_coming(ops):
    check_findings(sequence(*ops))


def test_a_wait_that_only_some_inputs_starve_is_a_warning():
    mark = '// => warning: await-without-token "when `%flag` is false"'
    check_until_undecided(sequence(task("%t", TOKEN), f"scf.if %flag {{ {START} }}", f"{AWAIT} {mark}"))


def test_tokens_are_counted_exactly_through_huge_loops():
    def loop(bound, op):
        return f"scf.for %i = %c0 to {bound} step %c1 {{\n  {op}\n}}"

    filling = [task("%t", TOKEN), "%more = arith.addi %huge, %c1 : index", loop("%huge", START)]
    check_until_undecided(sequence(*filling, loop("%huge", AWAIT)), ignore=["queue-overflow"])
    check_until_undecided(sequence(*filling, loop("%more", f"{AWAIT} {HANGS}")), ignore=["queue-overflow"])


PING_PONG = f"""
%last = scf.for %i = %c1 to BOUND step %c1 iter_args(%previous = %t) -> (index) {{
{task("%next", TOKEN)}
  aiex.dma_start_task(%next)
  aiex.dma_await_task(%previous)
  aiex.dma_free_task(%previous)
  scf.yield %next : index
}}
aiex.dma_await_task(%last)
aiex.dma_free_task(%last)
"""


@pytest.mark.parametrize(
    "ops",
    [
        [memcpy("@out"), WAIT_OUT],
        [memcpy("@drain"), "aiex.npu.dma_wait {symbol = @drain}"],
        [task("%t", TOKEN), START, SYNC_IN],
        [memcpy("@drain"), "aiex.npu.sync(%one, %zero, %zero, %zero, %one, %one) : i32, i32, i32, i32, i32, i32"],
        [task("%t", TOKEN), START, PING_PONG.replace("BOUND", "%n")],
        [task("%t", TOKEN), START, PING_PONG.replace("BOUND", "%huge")],
        [task("%t", TOKEN), f"scf.if %flag {{ {START} }}", f"scf.if %flag {{ {AWAIT} }}"],
        [
            task("%t", TOKEN),
            "%a = arith.cmpi ne, %n, %c0 : index",
            "%b = arith.cmpi ugt, %n, %c0 : index",
            f"scf.if %a {{ {START} }}",
            f"scf.if %b {{ {AWAIT} }}",
        ],
        [
            task("%t", TOKEN),
            "%a = test.flag : i1",
            "%b = test.flag : i1",
            f"scf.if %a {{ {START} }}",
            f"scf.if %b {{ {AWAIT} }}",
        ],
        [
            task("%t", TOKEN),
            "scf.for %i = %c0 to %huge step %c1 {",
            START,
            "%late = arith.cmpi ne, %i, %c0 : index",
            f"scf.if %late {{ {AWAIT} }}",
            "}",
            AWAIT,
        ],
        ["other.dialect_op", WAIT_IN],
        ["aiex.npu.write32(%count, %one) : i32, i32", SYNC_IN],
        [
            "%queue = arith.constant 0x1D214 : i32",
            "%word = arith.constant 0x80000001 : i32",
            "aiex.npu.write32(%queue, %word) : i32, i32",
            SYNC_IN,
        ],
        ["affine.for %i = 0 to 2 {", memcpy("@out"), "}", WAIT_OUT, WAIT_OUT],
        [task("%t", TOKEN), START, AWAIT, FREE],
    ],
)
def test_correct_or_unknown_programs_are_quiet(ops):
    check_until_undecided(sequence(*ops))


def test_two_loops_over_one_bound_agree():
    loops = [f"scf.for %i = %c0 to %n step %c1 {{ {op} }}" for op in (START, AWAIT)]
    check_until_undecided(sequence(task("%t", TOKEN), *loops), ignore=["queue-overflow"])


def test_a_function_is_the_oldest_kind_of_sequence():
    check_findings(
        f"""
        aie.device(ipu) {{
          aie.shim_dma_allocation @in(MM2S, 0, 0)
          func.func @anything(%data: memref<64xi32>, %flag: i1) {{
            {memcpy("@in")}
            cf.cond_br %flag, ^wait, ^done
          ^wait:
            {WAIT_IN} // => warning: await-without-token "when `%flag` is true"
            cf.br ^done
          ^done:
            return
          }}
        }}
    """,
        ignore=MIXED,
    )


def test_an_await_takes_the_oldest_token():
    mark = '// => warning: await-takes-older-token "takes the token of `%t`"'
    check_findings(sequence(*TWO, f"aiex.dma_await_task(%u) {mark}"))
    check_findings(sequence(*TWO, f"aiex.dma_await_task(%u) {mark}", memcpy("@feed"), AWAIT))
    check_findings(sequence(*TWO, "aiex.dma_await_task(%u) // => info: await-takes-older-token", AWAIT))
    check_findings(
        sequence(*TWO[:3], 'aiex.dma_await_task(%u) // => warning: await-takes-older-token "not been started"')
    )


def test_a_token_left_over():
    check_findings(sequence(f'{memcpy("@out")} // => info: token-left-over "nothing ever waits"'))
    check_findings(sequence(memcpy("@out"), f"{memcpy('@out')} // => warning: token-left-over", WAIT_OUT))


def test_the_sequences_of_a_device_share_their_channels():
    other = f'}}\naie.runtime_sequence @other() {{\n{WAIT_OUT} // => warning: await-without-token "another sequence"'
    check_until_undecided(sequence(f"{memcpy('@out')} // => warning: token-left-over", other))


def test_the_life_of_a_task():
    check_until_undecided(sequence(task("%t"), START, FREE, f"{START} // => warning: start-after-free"))
    check_until_undecided(sequence(task("%t"), START, FREE, f"{FREE} // => error: double-free"))
    check_until_undecided(
        sequence(task("%t"), START, f"scf.if %flag {{ {FREE} }}", f"{FREE} // => warning: double-free")
    )
    check_until_undecided(
        sequence(
            task("%t"),
            START,
            "scf.for %i = %c0 to %c4 step %c1 {",
            f'{FREE} // => error: double-free "each iteration"',
            "}",
        )
    )
    check_until_undecided(sequence(task("%t").replace("{\n", "{ // => warning: task-never-started\n"), FREE))


def test_a_misspelt_start_is_the_only_finding():
    check_findings(sequence(task("%fill"), "aiex.dma_start_task(%fil) // => error: undefined-value"))


def test_a_task_may_be_started_by_means_that_are_not_followed():
    pinned = task("%t").replace("64)", "64) {bd_id = 1 : i32}")
    check_until_undecided(
        sequence(pinned, "aiex.npu.push_queue(0, 0, MM2S : 0) bd_id %one repeat %zero {issue_token = false} : i32, i32")
    )
    check_until_undecided(sequence(task("%t"), "other.launch %t"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([task("%t", "// send"), START, AWAIT], [task("%t", f"{TOKEN} // send"), START, AWAIT]),
        ([task("%t", "{issue_token = false}"), START, AWAIT], [task("%t", TOKEN), START, AWAIT]),
        (
            [task("%t", "{repeat_count = 1 : i32}"), START, AWAIT],
            [task("%t", "{issue_token = true, repeat_count = 1 : i32}"), START, AWAIT],
        ),
        ([task("%t", TOKEN), f"{START} {{no_token}}", AWAIT], [task("%t", TOKEN), START, AWAIT]),
        ([memcpy("@in"), memcpy("@in"), WAIT_IN], [memcpy("@in"), memcpy("@in", "issue_token = true, "), WAIT_IN]),
        ([task("%t"), START, FREE, FREE], [task("%t"), START, FREE]),
        ([task("%t"), START, FREE, f"{FREE} // again"], [task("%t"), START, FREE, "// again"]),
    ],
)
def test_safe_fixes(before, after):
    check_fix(sequence(*before), sequence(*after))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            [task("%t", TOKEN), START, f"{memcpy('@feed')} // feed", FREE],
            [task("%t", TOKEN), START, f"{memcpy('@feed')} // feed", AWAIT, FREE],
        ),
        ([memcpy("@out"), memcpy("@out"), WAIT_OUT], [memcpy("@out"), memcpy("@out"), WAIT_OUT, WAIT_OUT]),
        ([*TWO, "aiex.dma_await_task(%u)"], [*TWO, AWAIT, "aiex.dma_await_task(%u)"]),
        (
            ["scf.for %i = %c0 to %c4 step %c1 {", memcpy("@out"), "}"],
            ["scf.for %i = %c0 to %c4 step %c1 {", memcpy("@out"), WAIT_OUT, "}"],
        ),
    ],
)
def test_adding_the_missing_wait_is_unsafe(before, after):
    check_fix(sequence(*before), sequence(*after), "unsafe")


def test_a_token_for_a_task_that_is_started_more_often_than_awaited_is_unsafe():
    (finding,) = quick_check(sequence(task("%t"), START, START, AWAIT))
    assert finding.fixes[0].safety == "unsafe"


def test_a_token_that_another_wait_would_take_is_unsafe():
    (finding,) = quick_check(sequence(task("%t"), *TWO[1:], "aiex.dma_await_task(%u)", AWAIT))
    assert finding.fixes[0].safety == "unsafe"


def test_two_waits_get_a_token_each():
    token = memcpy("@in", "issue_token = true, ")
    check_fix(sequence(memcpy("@in"), memcpy("@in"), WAIT_IN, WAIT_IN), sequence(token, token, WAIT_IN, WAIT_IN))


def test_fixes_keep_comments_inside_an_op():
    check_fix(
        *(sequence(task("%t", f"{{issue_token = // why\n {value}}}"), START, AWAIT) for value in ("false", "true"))
    )
    freed = (task("%t"), START, FREE)
    check_fix(
        sequence(*freed, 'aiex.dma_free_task( // why\n%t) loc("file://a.py":1:2\n)'),
        sequence(*freed, "// why\n").replace("why\n", "why\n    \n"),
    )


@pytest.mark.parametrize(
    "condition", ["arith.cmpi ne, %i, %c0", "arith.cmpi eq, %odd, %c1", "arith.cmpi ult, %next, %huge"]
)
def test_a_huge_loop_that_tests_its_induction_value_is_still_counted(condition):
    steps = ["%odd = arith.remui %i, %c4 : index", "%next = arith.addi %i, %c1 : index", f"%go = {condition} : index"]
    loop = [
        "scf.for %i = %c0 to %huge step %c1 {",
        *steps,
        f"scf.if %go {{ {START} }}",
        f"scf.if %go {{ {AWAIT} }}",
        "}",
    ]
    check_findings(sequence(task("%t", TOKEN), *loop, f"{AWAIT} {HANGS}"))


def test_unsigned_loops_and_assertions_are_honoured():
    bounds = [f"%b{number} = arith.constant {number} : i8" for number in (0, 100, 200)]
    check_until_undecided(
        sequence(
            task("%t", TOKEN),
            *bounds,
            f"scf.for unsigned %i = %b0 to %b200 step %b100 : i8 {{ {START} }}",
            AWAIT,
            AWAIT,
        )
    )
    check_until_undecided(
        sequence(task("%t", TOKEN), 'cf.assert %flag, "needed"', f"scf.if %flag {{ {START} }}", AWAIT)
    )
