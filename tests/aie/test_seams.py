"""What the quick rules know, a run knows too, whichever dialect steers the sequence."""

import pytest

from support import check, check_findings, check_until_undecided, memcpy, sequence, task
from support.designs import BUFFER, design, fifo, link, transfer, wait

LOOPBACK = [fifo("in", "shim", "mem"), fifo("out", "mem", "shim"), link("@in", "@out")]
LATE_FILL = [transfer("drain", "out", 512), wait(mark="// => error: deadlock"), transfer("fill", "in", 512)]


@pytest.mark.parametrize("program", [[], ["aie.shim_dma(%shim) {\n  aie.end\n}"]])
def test_a_run_keeps_a_rewrite_whatever_else_the_shim_has(program):
    fills = [transfer("early", "in", 8192), transfer("late", "in", 8192), "aiex.dma_free_task(%late)"]
    drain = transfer("drain", "out", 16384).replace("len = 16384)", "len = 16384) // => warning: bd-rewritten")
    check_findings(design(LOOPBACK + program, *fills, drain, wait()))


def test_an_error_that_a_comment_silences_does_not_stop_the_simulator():
    check_findings(design([*LOOPBACK, "%nowhere = aie.tile(40, 2) // dmalens: ignore"], *LATE_FILL))


@pytest.mark.parametrize("options", [{"ignore": ["tile-out-of-range"]}, {"select": ["deadlock"]}])
def test_nor_does_one_that_is_not_selected(options):
    check_findings(design([*LOOPBACK, "%nowhere = aie.tile(40, 2)"], *LATE_FILL), **options)


@pytest.mark.parametrize("loop", ["scf.for %i = %c0 to %c4 step %c1", "affine.for %i = 0 to 4"])
def test_a_wait_with_no_start_is_found_in_either_loop(loop):
    check_findings(sequence(loop + " {", "aiex.npu.dma_wait {symbol = @out} // => error: await-without-token", "}"))


@pytest.mark.parametrize("offset", ["arith.muli %i, %c4 : index", "affine.apply affine_map<(i) -> (i * 4)>(%i)"])
def test_an_overrun_is_found_through_either_arithmetic(offset):
    send = memcpy("@in", "issue_token = true, ").replace("[0, 0, 0, 0]", "[0, 0, 0, %wide]")
    body = [f"%at = {offset}", "%wide = arith.index_cast %at : index to i64"]
    body += [send + ' // => warning: out-of-bounds "element 64"', "aiex.npu.dma_wait {symbol = @in}"]
    check_findings(sequence("scf.for %i = %c0 to %c4 step %c1 {", *body, "}"), select=["out-of-bounds"])


@pytest.mark.parametrize(("number", "codes"), [(3, ["bd-rewritten"]), (4, [])])
def test_a_memcpy_and_a_task_draw_on_the_same_ids(number, codes):
    drain = transfer("drain", "out", 512).replace("len = 512)", "len = 512) {bd_id = 3 : i32}")
    pattern = "%src[0, 0, 0, 0][1, 1, 1, 512][0, 0, 0, 1]"
    fill = f"aiex.npu.dma_memcpy_nd({pattern}) {{id = {number} : i64, metadata = @in}} : {BUFFER}"
    assert [finding.code for finding in check(design(LOOPBACK, drain, fill, wait()))] == codes


@pytest.mark.parametrize(("kind", "case"), [("i32", 4294967295), ("i8", 255), ("i32", -1)])
def test_a_case_of_a_switch_may_be_written_without_its_sign(kind, case):
    head = [f"%which = arith.constant -1 : {kind}", f"cf.switch %which : {kind}, [default: ^hang, {case}: ^end]"]
    check_findings(sequence(*head, "^hang:", "aiex.npu.dma_wait {symbol = @out}", "cf.br ^end", "^end:"))


def test_a_warning_names_the_value_that_an_affine_condition_singles_out():
    wait = 'aiex.npu.dma_wait {symbol = @out} // => warning: await-without-token "when `%n` is 37"'
    check_until_undecided(sequence("affine.if affine_set<()[n] : (n - 37 == 0)>()[%n] {", wait, "}"))


def test_a_token_from_skipped_iterations_is_still_an_older_one():
    token = "{issue_token = true}"
    loop = [
        "scf.for %i = %c0 to %huge step %c1 {",
        task("%t", token),
        "aiex.dma_start_task(%t)",
        "aiex.dma_free_task(%t)",
        "}",
    ]
    last = [
        task("%u", token),
        "aiex.dma_start_task(%u)",
        "aiex.dma_await_task(%u) // => warning: await-takes-older-token",
    ]
    drained = sequence(*loop, "aiex.npu.dma_wait {symbol = @in}", *last)
    check_findings(drained, select=["await-takes-older-token"])
