"""Repeat limits, and splitting long repeats."""

import re

import pytest

from support import check_findings, check_fix, check_until_undecided, fixed, memcpy, quick_check, sequence, task

START = "aiex.dma_start_task(%t)"
AWAIT = "aiex.dma_await_task(%t)"


def repeating(count, token=False, **options):
    return task("%t", f"{{{'issue_token = true, ' * token}repeat_count = {count} : i32}}", **options)


@pytest.mark.parametrize(
    ("count", "mark"),
    [
        (255, ""),
        (256, '=> info: long-repeat "into 2 pushes"'),
        (1023, '=> info: long-repeat "into 4 pushes"'),
        (1024, '=> warning: long-repeat "needs 5 pushes"'),
        (262143, '=> warning: long-repeat "needs 1024 pushes"'),
        (262144, '=> error: long-repeat "more than `max-pushes` (1024)"'),
    ],
)
def test_the_limits(count, mark):
    check_findings(sequence(repeating(count), f"{START} // {mark}"))


def test_max_pushes_is_a_setting():
    check_findings(sequence(repeating(600), f"{START} // => error: long-repeat"), max_pushes=2)


def test_a_legacy_toolchain_rejects_it():
    marked = f'{START} // => error: long-repeat "compilers up to August 2026"'
    check_findings(sequence(repeating(256), marked), toolchain="legacy")
    (finding,) = check_findings(sequence(repeating(256, legacy=True), marked))
    assert "only compilers before 14 July 2026 read a descriptor without" in finding.related[-1].message
    check_findings(sequence(repeating(256, legacy=True), f"{START} // => info: long-repeat"), toolchain="current")


def test_where_the_count_comes_from():
    check_until_undecided(
        sequence(
            repeating(300, token=True),
            "%many = arith.constant 200 : i32",
            "%more = arith.addi %many, %many : i32",
            f"{START} {{repeat_count = 3 : i32}}",
            AWAIT,
            f"{START} repeat %count : i32",
            AWAIT,
            f'{START} repeat %more : i32 // => info: long-repeat "count 400"',
            AWAIT,
            """
            %same = scf.for %i = %c0 to %n step %c1 iter_args(%carried = %t) -> (index) {
              %either = scf.if %flag -> index { scf.yield %carried : index } else { scf.yield %t : index }
              aiex.dma_start_task(%either) // => info: long-repeat "count 300"
              aiex.dma_await_task(%either)
              scf.yield %either : index
            }
            """,
        )
    )


def test_a_start_of_either_of_two_tasks_is_not_split():
    (finding,) = check_until_undecided(
        sequence(
            repeating(300),
            task("%u"),
            "%either = arith.select %flag, %t, %u : index",
            "aiex.dma_start_task(%either) // => info: long-repeat",
        )
    )
    assert finding.fixes == ()


def test_a_target_without_the_field_is_reported_and_not_split():
    source = sequence(repeating(300), f'{START} // => error: repeat-out-of-range "no repeat field"', device="xcvc1902")
    assert check_findings(source, ignore=["wrong-tile-kind"])[0].fixes == ()


def test_an_unreleased_target_gives_no_error():
    check_until_undecided(sequence(repeating(4095), START, device="npu3"))
    check_until_undecided(sequence(repeating(4096), f"{START} // => warning: long-repeat", device="npu3"), max_pushes=1)


def test_an_unknown_device_gives_one_hint():
    source = sequence(repeating(300), START, device="NPUDEVICE")
    (finding,) = quick_check(f"{source}// -----\n{source}")
    assert (finding.severity, finding.code) == ("hint", "unknown-device")
    assert "--device" in finding.message
    assert [finding.code for finding in quick_check(source, device="npu1")] == ["long-repeat"]


def test_counts_that_nothing_splits():
    check_findings(
        sequence(
            task("%t"),
            f'{START} {{repeat_count = -1 : i32}} // => error: repeat-out-of-range "negative"',
            "%many = arith.constant 256 : i32",
            "aiex.npu.push_queue(0, 0, MM2S : 1) bd_id %zero repeat %many {issue_token = false} : i32, i32 // => error: repeat-out-of-range",
            "aiex.npu.push_queue(0, 0, MM2S : 1) bd_id %many repeat %count {issue_token = false} : i32, i32 // => error: bd-id-out-of-range",
        )
    )
    check_findings(
        """
        aie.device(npu1) {
          %t = aie.tile(0, 2)
          aie.mem(%t) {
            %0 = aie.dma(MM2S, 0) {repeat_count = 255 : i32} [{ aie.end }]
            %1 = aie.dma(MM2S, 1) {repeat_count = 256 : i32} [{ aie.end }]
            //                                    ^^^ error: repeat-out-of-range
            aie.end
          }
        }
    """,
        ignore=["malformed-chain"],
    )


@pytest.mark.parametrize(
    ("configure", "words"),
    [
        (repeating(256), "up to 256"),
        (task("%t").replace(") {", ") repeat %count : i32 {"), "not a constant"),
        (task("%t", channel="%core, MM2S, 0"), "shim or mem tile"),
        (task("%t").replace("64)", "64) {bd_id = 6 : i32}"), "multiple of 4"),
    ],
)
def test_repeat_parameters(configure, words):
    start = f'{START} {{repeat_parameter = @n}} // => error: repeat-parameter-misuse "{words}"'
    check_findings("aiex.scratchpad_parameter @n : i32\n" + sequence(configure, start), ignore=["unreachable-memory"])


FULL = f"{START} {{no_token, repeat_count = 255 : i32}}"


@pytest.mark.parametrize(
    ("count", "before", "after"),
    [
        (600, f"// why\n{START} // because", f"// why\n{FULL}\n{FULL}\n{START} {{repeat_count = 88 : i32}} // because"),
        (511, START, f"{FULL}\n{START} {{repeat_count = 255 : i32}}"),
        (
            0,
            f"{START} {{repeat_count = 256 : i32, test.mark}}",
            f"{FULL}\n{START} {{repeat_count = 0 : i32, test.mark}}",
        ),
        (
            0,
            f"%r = arith.constant 300 : i32 {START} repeat %r : i32",
            f"%r = arith.constant 300 : i32 {FULL} {START} {{repeat_count = 44 : i32}}",
        ),
        (
            300,
            f'{START} loc("a.py":1:2)',
            f'{FULL} loc("a.py":1:2)\n{START} {{repeat_count = 44 : i32}} loc("a.py":1:2)',
        ),
        (
            0,
            '%r = arith.constant 300 : i32\n"aiex.dma_start_task"(%t, %r) : (index, i32) -> ()',
            '%r = arith.constant 300 : i32\n"aiex.dma_start_task"(%t) <{no_token, repeat_count = 255 : i32}> : (index) -> ()\n'
            '"aiex.dma_start_task"(%t) {repeat_count = 44 : i32} : (index) -> ()',
        ),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_split(count, before, after, newline):
    check_fix(*(sequence(repeating(count, token=True), text, AWAIT).replace("\n", newline) for text in (before, after)))


@pytest.mark.parametrize("count", [256, 257, 511, 512, 1023, 1024, 5000])
def test_the_split_keeps_the_number_of_runs(count):
    starts = re.findall(r"dma_start_task.*", fixed(sequence(repeating(count, token=True), START, AWAIT)))
    assert sum(int(re.search(r"= (\d+)", start)[1]) + 1 for start in starts) == count + 1
    assert ["no_token" in start for start in starts] == [True] * (len(starts) - 1) + [False]


def test_legacy_syntax_gets_separate_tasks():
    part = "{repeat_count = 255 : i32}"
    check_fix(
        sequence(repeating(600, token=True, legacy=True), START, f"{AWAIT} // done"),
        sequence(
            task("%t_part1", part, legacy=True),
            task("%t_part2", part, legacy=True),
            repeating(88, token=True, legacy=True),
            "aiex.dma_start_task(%t_part1)\naiex.dma_start_task(%t_part2)",
            START,
            f"{AWAIT} // done",
            "aiex.dma_free_task(%t_part1)\naiex.dma_free_task(%t_part2)",
        ),
    )


def test_separate_tasks_end_on_whole_rounds_of_the_iteration_dimension():
    dimensions = (
        ", 0, 8, [<size = 3, stride = 8>, <size = 1, stride = 1>, <size = 1, stride = 1>, <size = 8, stride = 1>]"
    )
    result = fixed(sequence(repeating(299, legacy=True).replace(", 0, 64", dimensions), START))
    assert re.findall(r"repeat_count = (\d+)", result) == ["254", "44"]


def test_a_chain_start_is_split_into_chain_starts():
    chain = "aie.bd_chain @c(%b: memref<64xi32>) { aie.dma_bd(%b : memref<64xi32>) aie.end }\n  %side"
    start = "aiex.dma_start_bd_chain_for @c(%data) : (memref<64xi32>) for @in"
    before = sequence(f"%t = {start} {{issue_token = true, repeat_count = 256 : i32}}", AWAIT)
    after = sequence(
        f"%t_part1 = {start} {{repeat_count = 255 : i32}}",
        f"%t = {start} {{issue_token = true, repeat_count = 0 : i32}}",
        AWAIT,
        "aiex.dma_free_task(%t_part1)",
    )
    check_fix(before.replace("%side", chain, 1), after.replace("%side", chain, 1))


@pytest.mark.parametrize(
    ("ops", "reason"),
    [
        ([repeating(1280), START], "6 pushes would be outstanding"),
        ([repeating(300), START, START], "started more than once"),
        ([repeating(300).replace("64)", "64) {bd_id = 1 : i32}"), START], "fixed ids"),
        ([repeating(300), f"scf.if %flag {{ {START} }}"], "another block"),
        ([repeating(300), START, memcpy("@out")], "their own descriptor ids"),
        ([*(task(f"%other{number}") for number in range(15)), repeating(300), START], "17 buffer descriptors"),
    ],
)
def test_a_legacy_repeat_that_cannot_be_split_says_why(ops, reason):
    finding = quick_check(sequence(*ops, legacy=True), select=["long-repeat"])[0]
    assert (finding.severity, finding.fixes) == ("error", ())
    assert reason in finding.message


def test_two_legacy_splits_share_one_queue():
    ops = [repeating(600, legacy=True), START]
    result = fixed(sequence(*ops, *(op.replace("%t", "%u") for op in ops)))
    assert [(finding.code, "6 pushes" in finding.message) for finding in quick_check(result)] == [("long-repeat", True)]


def test_a_suppression_stays_with_its_op():
    comment = "// dmalens: ignore[token-left-over]"
    before, after = f"{comment}\n{START}", f"{FULL}\n{comment}\n{START} {{repeat_count = 44 : i32}}"
    check_fix(*(sequence(repeating(300, token=True), text) for text in (before, after)))


def test_an_operand_that_is_the_same_constant_on_both_branches():
    either = "%r = scf.if %flag -> i32 { scf.yield %a : i32 } else { scf.yield %b : i32 }"
    constants = [f"%{name} = arith.constant 300 : i32" for name in "ab"]
    check_until_undecided(sequence(task("%t"), *constants, either, f"{START} repeat %r : i32 // => info: long-repeat"))
