"""The limits on one transfer, in each way of writing it, and their fixes."""

import pytest

from support import MIXED, OF_SKETCHES, check_findings, check_fix, quick_check, sequence

WIDE = "memref<8388608xi32>"
PROGRAMS = {0: "aie.shim_dma", 1: "aie.memtile_dma", 2: "aie.mem"}


def static(clauses, row=2, buffer="memref<8192xi32>", after="", direction="MM2S", device="npu2", start=""):
    declared = "aie.buffer(%t)" if row else "aie.external_buffer"
    return f"""\
aie.device({device}) {{
  %t = aie.tile(2, {row})
  %b = {declared} : {buffer}
  {PROGRAMS[row]}(%t) {{
    aie.dma_start({direction}, 0, ^bd, ^end{start})
  ^bd:
    aie.dma_bd(%b : {buffer}{"" if clauses.startswith(",") else " "}{clauses}) {after}
    aie.next_bd ^end
  ^end:
    aie.end
  }}
}}
"""


def hosted(*ops, buffer=WIDE, legacy=False):
    return sequence(*ops, legacy=legacy).replace("%data: memref<64xi32>", f"%data: {buffer}")


def copy(pattern, buffer=WIDE, symbol="@in", attributes="", number=0):
    return f"aiex.npu.dma_memcpy_nd(%data{pattern}) {{{attributes}id = {number} : i64, metadata = {symbol}}} : {buffer}"


def sent(pattern, buffer=WIDE, legacy=False, attributes=""):
    return hosted(copy(pattern, buffer, attributes=attributes), buffer=buffer, legacy=legacy)


def tasked(clauses, after="", buffer=WIDE, attributes="", legacy=False):
    body = f"  aie.dma_bd(%data : {buffer} {clauses}) {after}".rstrip()
    head = f"%t = aiex.dma_configure_task_for @in {{\n{body}\n  aie.end\n}} {attributes}".rstrip()
    return hosted(head, "aiex.dma_start_task(%t)", buffer=buffer, legacy=legacy)


def verdict(source, **options):
    return [f"{one.severity} {one.code}: {one.message}" for one in quick_check(source, ignore=MIXED, **options)]


def padding(*pairs):
    return f"pad [{', '.join(f'<const_pad_before = {before}, const_pad_after = {after}>' for before, after in pairs)}]"


def iteration(size, stride, current=0):
    return f"{{iteration = #aie.bd_iteration<size = {size}, stride = {stride}, current = {current}>}}"


ROWS = "[0, 0, 0, 0][1, 1, 4, 2048][0, 0, 2048, 1]"
SPACED = "[0, 0, 0, 0][1, 1, 4, 2048][0, 0, 4096, 1]"

# The nearest correct transfer, the faulty one, and how the one finding begins.
# fmt: off
PAIRS = [
    (static("len = 510 sizes = [255, 2] strides = [4, 1]"), static("len = 512 sizes = [256, 2] strides = [4, 1]"), "error size-out-of-range: the size of dimension 1 is 256, above the 255 of a core tile"),
    (static("len = 2046 sizes = [1023, 2] strides = [4, 1]", 1), static("len = 2048 sizes = [1024, 2] strides = [4, 1]", 1), "error size-out-of-range: the size of dimension 1 is 1024, above the 1023 of a mem tile"),
    (static("len = 4096 sizes = [2, 2048] strides = [2048, 1]", 0), static("len = 4096 sizes = [2, 2048] strides = [4096, 1]", 0), "error size-out-of-range"),
    (sent(ROWS), sent(ROWS, legacy=True), "error size-out-of-range: the size of dimension 0 is 2048 words, above the 1023 words of a shim tile"),
    (sent("[0, 0, 0, 0][1, 1, 1, 8192][0, 0, 0, 1]", legacy=True), sent(SPACED, legacy=True), "error size-out-of-range"),
    (sent(SPACED, "memref<65536xi8>"), sent(SPACED), "info size-out-of-range"),
    (sent("[0, 0, 0, 0][1, 5000, 2, 4][0, 64, 8, 1]"), sent("[0, 0, 0, 0][1, 1, 0, 4][0, 0, 8, 1]"), "error size-out-of-range: the size of dimension 1 is 0"),
    (sent("[0, 0, 0, 0][256, 1, 1, 8][0, 0, 0, 1]"), sent("[0, 0, 0, 0][65, 1, 1, 8][0, 0, 0, 1]", legacy=True), "error size-out-of-range: the size of the iteration dimension is 65, above the 64"),
    (sent("[0, 0, 0, 0][64, 1, 1, 8][16, 0, 0, 1]"), sent("[0, 0, 0, 0][65, 1, 1, 8][16, 0, 0, 1]"), "error size-out-of-range"),
    (tasked("len = 8 sizes = [64, 1, 1, 8] strides = [16, 0, 0, 1]", attributes="{repeat_count = 63 : i32}"), tasked("len = 8 sizes = [65, 1, 1, 8] strides = [16, 0, 0, 1]", attributes="{repeat_count = 64 : i32}"), "info size-out-of-range"),
    (sent("[0, 0, 0, 0][1, 1, 2, 8][0, 0, 1048576, 1]"), sent("[0, 0, 0, 0][1, 1, 2, 8][0, 0, 1048577, 1]"), "info stride-out-of-range: the stride of dimension 1 is 1048577 words, above the 1048576 words of a shim tile"),
    (sent("[0, 0, 0, 0][1, 1, 2, 8][0, 0, 2097152, 1]", "memref<8388608xi16>"), sent("[0, 0, 0, 0][1, 1, 2, 8][0, 0, 2097154, 1]", "memref<8388608xi16>"), "info stride-out-of-range: the stride of dimension 1 is 2097154 elements (1048577 words)"),
    (sent("[0, 0, 0, 0][1, 1, 1, 8][2097152, 0, 0, 1]"), sent("[0, 0, 0, 0][1, 1, 2, 8][0, 0, 0, 1]"), "error stride-out-of-range: the stride of dimension 1 is 0"),
    (static("len = 4 sizes = [2, 2] strides = [8192, 1]", buffer="memref<16000xi32>"), static("len = 4 sizes = [2, 2] strides = [8193, 1]", buffer="memref<16000xi32>"), "error stride-out-of-range"),
    (static("len = 16 sizes = [2, 2, 2, 2] strides = [64, 16, 4, 1]", 1), static("len = 16 sizes = [2, 2, 2, 2] strides = [64, 16, 4, 1]"), "error bad-dimensions: 4 dimensions, but a descriptor of a core tile has 3"),
    (tasked("len = 4 sizes = [2, 2] strides = [4, 1]"), tasked("len = 4 sizes = [2, 2] strides = [1]"), "error bad-dimensions: 2 sizes, but 1 stride"),
    (sent("[0, 0, 0, 0][1, 1, 1, 8][0, 0, 0, 1]"), sent("[0, 0][1, 8][0, 1]"), "error bad-dimensions: a memcpy takes 4"),
    (static("len = 16383", buffer="memref<16384xi32>"), static("", buffer="memref<16384xi32>"), "error length-out-of-range: the length, the whole buffer, is 16384 words, above the 16383"),
    (tasked("len = 4"), tasked("len = 0"), "error length-out-of-range"),
    (static("len = 64 sizes = [4, 8] strides = [16, 1]"), static("len = 16 sizes = [4, 8] strides = [16, 1]"), "warning length-mismatch: `len` is 16 elements, but the sizes make 32"),
    (tasked("len = 8 sizes = [2, 1, 1, 8] strides = [8, 0, 0, 1]", attributes="{repeat_count = 1 : i32}"), tasked("len = 16 sizes = [2, 1, 1, 8] strides = [8, 0, 0, 1]", attributes="{repeat_count = 1 : i32}"), "error length-mismatch: `len` is 16 elements, but the three inner sizes make 8"),
    (tasked("offset = 4 len = 8", buffer="memref<64xi8>"), tasked("offset = 2 len = 8", buffer="memref<64xi8>"), "error misaligned-transfer: the transfer starts 2 bytes into"),
    (static("len = 6", buffer="memref<64xi16>"), static("len = 5", buffer="memref<64xi16>"), "error misaligned-transfer: the length is 5 elements (10 bytes)"),
    (sent("[0, 0, 0, 0][1, 1, 4, 4][0, 0, 1, 8]"), sent("[0, 0, 0, 0][1, 1, 4, 4][0, 0, 2, 8]", "memref<64xbf16>"), "error misaligned-transfer: the stride of dimension 0 is 8, but with 2-byte elements it must be 1"),
    (static("len = 8 sizes = [2, 4] strides = [8, 1]", buffer="memref<64xi8>"), static("len = 8 sizes = [2, 4] strides = [6, 1]", buffer="memref<64xi8>"), "error misaligned-transfer: the stride of dimension 1 is 6 elements (6 bytes)"),
    (static(", 0, 8, [<size = 2, stride = 8>, <size = 4, stride = 1>]", buffer="memref<64xi8>"), static(", 0, 8, [<size = 2, stride = 6>, <size = 4, stride = 1>]", buffer="memref<64xi8>"), "warning misaligned-transfer"),
    (static("offset = 8000 len = 192"), static("offset = 8000 len = 193"), "error out-of-bounds: this reads element 8192 of `%b`, which has 8192"),
    (static(", 8000, 192"), static(", 8000, 193"), "warning out-of-bounds"),
    (static("offset = 60 len = 16 sizes = [4, 4] strides = [2709, 1]", direction="S2MM"), static("offset = 63 len = 16 sizes = [4, 4] strides = [2709, 1]", direction="S2MM"), "error out-of-bounds: this writes element 8192 of `%b`, which has 8192, at index [3, 2]"),
    (static("len = 64", after=iteration(4, 2048), start=", repeat_count = 3"), static("len = 64", after=iteration(5, 2048), start=", repeat_count = 4"), "error out-of-bounds: this reads element 8192 of `%b`, which has 8192, at index [4, 0]"),
    (sent("[0, 0, 1, 0][1, 1, 3, 16][0, 0, 16, 1]", "memref<64xi32>"), sent("[0, 0, 2, 0][1, 1, 3, 16][0, 0, 16, 1]", "memref<64xi32>"), "warning out-of-bounds: this reads element 64 of `%data`, which has 64, at index [0, 0, 2, 0]"),
    (static("len = 16 sizes = [4, 4] strides = [3, 1]"), static("len = 16 sizes = [4, 4] strides = [3, 1]", direction="S2MM"), "warning overlapping-write: this writes element 3 twice, at index [0, 3] and at [1, 0]"),
    (static(f"len = 71 sizes = [8] strides = [1] {padding((63, 0))}", 1), static(f"len = 72 sizes = [8] strides = [1] {padding((64, 0))}", 1), "error bad-padding: dimension 0 is padded by 64 words, above the 63"),
    (static(f"len = 264 sizes = [2, 8] strides = [16, 1] {padding((0, 31), (0, 0))}", 1), static(f"len = 272 sizes = [2, 8] strides = [16, 1] {padding((0, 32), (0, 0))}", 1), "error bad-padding: dimension 1 is padded by 32, above the 31"),
    (static(f"len = 9 sizes = [8] strides = [1] {padding((1, 0))}", 1), static(f"len = 9 sizes = [8] strides = [1] {padding((1, 0))}", 1, direction="S2MM"), "error bad-padding: only an MM2S channel pads"),
    (static("len = 8", 1).replace("^end)", "^end) {pad_value = 1 : i32}"), static("len = 8", 1, device="npu1").replace("^end)", "^end) {pad_value = 1 : i32}"), "error bad-padding: `npu1` can pad only with 0"),
    (static("len = 8", after=iteration(4, 8, 3), start=", repeat_count = 3"), static("len = 8", after=iteration(4, 8, 4), start=", repeat_count = 3"), "error bad-iteration: `current` is 4"),
    (tasked("len = 8 sizes = [4, 1, 1, 8] strides = [8, 0, 0, 1]", attributes="{repeat_count = 7 : i32}"), tasked("len = 8 sizes = [4, 1, 1, 8] strides = [8, 0, 0, 1]", attributes="{repeat_count = 4 : i32}"), "warning iteration-not-repeated: the iteration dimension has size 4, but the descriptor runs 5 times"),
    (sent("[0, 0, 0, 0][1, 1, 1, 8][0, 0, 0, 1], packet = <pkt_type = 7, pkt_id = 1>"), sent("[0, 0, 0, 0][1, 1, 1, 8][0, 0, 0, 1], packet = <pkt_type = 8, pkt_id = 1>"), "error packet-out-of-range: packet type 8"),
    (sent("[0, 0, 0, 0][1, 1, 1, 8][0, 0, 0, 1]", "memref<8xf32>"), sent("[0, 0, 0, 0][1, 1, 1, 8][0, 0, 0, 1]", "memref<8xi64>"), "error unsupported-transfer: a memcpy moves elements of up to 32 bits"),
    (static("len = 8", 0, after="{burst_length = 512 : i32}"), static("len = 8", 0, after="{burst_length = 512 : i32}", device="npu1"), "error unsupported-transfer: a burst of 512 bytes"),
    (static("len = 8", 1, after="{bd_id = 23 : i32}"), static("len = 8", 1, after="{bd_id = 24 : i32}"), "error bd-id-out-of-range: descriptor id 24 is outside 0 to 23, the ids of channel 0 of a mem tile"),
    (hosted(copy(ROWS, number=15)), hosted(copy(ROWS, number=16)), "error bd-id-out-of-range: descriptor id 16 is outside 0 to 15"),
]
# fmt: on


@pytest.mark.parametrize(("good", "bad", "expected"), PAIRS, ids=[pair[2][:60] for pair in PAIRS])
def test_each_limit_at_its_edge(good, bad, expected):
    assert verdict(good) == []
    (found,) = verdict(bad)
    assert found.startswith(expected)


def test_what_is_not_a_constant_is_not_judged():
    pattern = "offset = %count len = %count sizes = [%n : index, 8] strides = [%n : index, 1]"
    assert verdict(tasked(pattern, buffer="memref<8xi32>")) == []


def test_all_faults_are_reported_at_once_on_their_numbers():
    found = check_findings(
        hosted(
            copy("[0, 0, 0, 0][1, 1, 2, 8][0, 0, 2097152, 1]") + " // => info: stride-out-of-range",
            copy("[0, 0, 0, 8388604][1, 1, 1, 8][0, 0, 0, 1]", number=1) + " // => warning: out-of-bounds",
            copy("[0, 0, 0, 0][1, 1, 1, 8][0, 0, 0, 1]", number=20) + " // => error: bd-id-out-of-range",
        )
    )
    assert [one.range.end_column - one.range.column for one in found] == [7, 12, 2]


def test_a_file_that_both_old_and_new_compilers_read_gets_a_warning_for_what_only_new_ones_repair():
    source = hosted("%l = aie.lock(%core)", "aiex.set_lock(%l, 1)", copy(SPACED))
    assert verdict(source)[0].startswith("warning size-out-of-range")
    assert verdict(source, toolchain="legacy")[0].startswith("error")
    assert verdict(source, toolchain="current")[0].startswith("info")


def test_an_unreleased_device_gets_no_error():
    assert verdict(static("len = 8 sizes = [2, 4] strides = [0, 1]", device="npu3"))[0].startswith("warning")


@pytest.mark.parametrize(("trips", "guarded", "expected"), [(4, False, ""), (5, False, "`%i` = 4"), (5, True, "")])
def test_an_offset_that_a_loop_steps(trips, guarded, expected):
    body = "%t = aiex.dma_configure_task_for @in {\n aie.dma_bd(%data : memref<64xi32> offset = %at len = 16)\n aie.end\n} {issue_token = true}\naiex.dma_start_task(%t)\naiex.dma_await_task(%t)"
    body = f"%first = arith.cmpi eq, %i, %c0 : index\nscf.if %first {{\n{body}\n}}" if guarded else body
    head = (
        f"%end = arith.constant {trips} : index\n%row = arith.constant 16 : i32\nscf.for %i = %c0 to %end step %c1 {{"
    )
    found = verdict(
        sequence(head, "%j = arith.index_cast %i : index to i32", "%at = arith.muli %j, %row : i32", body, "}")
    )
    assert [expected in one for one in found] == ([True] if expected else [])


@pytest.mark.parametrize(("second", "expected"), [(32, []), (24, ["this writes element 24 of `%data` again"])])
def test_transfers_that_should_fill_a_host_buffer(second, expected):
    halves = [
        copy(f"[0, 0, 0, {at}][1, 1, 1, 32][0, 0, 0, 1]", "memref<64xi32>", "@out", number=at // 8)
        for at in (0, second)
    ]
    found = quick_check(sequence(*halves, *["aiex.npu.dma_wait {symbol = @out}"] * 2))
    assert [one.message.partition(", so")[0] for one in found] == expected


def test_a_generic_descriptor_is_judged_and_fixed():
    def generic(sizes, strides):
        properties = f"operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_len = 512 : i32, static_sizes = array<i64: {sizes}>, static_strides = array<i64: {strides}>"
        return static("X").replace(
            "aie.dma_bd(%b : memref<8192xi32> X) ", f'"aie.dma_bd"(%b) <{{{properties}}}> : (memref<8192xi32>) -> ()'
        )

    check_fix(generic("256, 2", "4, 1"), generic("2, 128, 2", "512, 4, 1"))


def test_contiguous_dimensions_are_merged_for_an_older_compiler():
    check_fix(sent(ROWS, legacy=True), sent("[0, 0, 0, 0][1, 1, 1, 8192][0, 0, 0, 1]", legacy=True))


def test_the_oldest_memcpy_keeps_its_three_strides():
    def oldest(pattern):
        return sent(pattern, legacy=True).replace("memcpy_nd(", "memcpy_nd(0, 0, ")

    check_fix(oldest("[0, 0, 0, 8][1, 1, 4, 2048][0, 0, 4096]"), oldest("[0, 0, 0, 8][1, 4, 4, 512][0, 4096, 512]"))


def test_a_split_towards_the_host_gets_a_wait_for_each_token():
    def piece(offset, number):
        return copy(f"[0, 0, 0, {offset}][1, 1, 1, 8][0, 0, 0, 1]", symbol="@out", number=number)

    wait = "aiex.npu.dma_wait {symbol = @out}"
    whole = copy("[0, 0, 0, 0][1, 1, 2, 8][0, 0, 2097152, 1]", symbol="@out")
    check_fix(hosted(whole, wait), hosted(piece(0, 1), piece(2097152, 0), wait, wait), "unsafe", ignore=OF_SKETCHES)


def test_only_the_last_piece_of_a_split_issues_the_token():
    wait, token = "aiex.npu.dma_wait {symbol = @in}", "issue_token = true, "
    pieces = [
        copy("[0, 0, 0, 0][1, 1, 1, 8][0, 0, 0, 1]", number=1),
        copy("[0, 0, 0, 2097152][1, 1, 1, 8][0, 0, 0, 1]", attributes=token),
    ]
    check_fix(
        hosted(copy("[0, 0, 0, 0][1, 1, 2, 8][0, 0, 2097152, 1]", attributes=token), wait),
        hosted(*pieces, wait),
        "unsafe",
    )


def test_a_missing_len_is_added():
    check_fix(tasked("sizes = [4, 8] strides = [16, 1]"), tasked("len = 32 sizes = [4, 8] strides = [16, 1]"), "unsafe")


def test_no_fix_loses_a_comment():
    (found,) = quick_check(static("len = 512 // rows\n sizes = [256, 2] strides = [4, 1]"))
    assert (found.code, found.fixes) == ("size-out-of-range", ())


def test_an_id_out_of_range_becomes_a_free_one():
    check_fix(hosted(copy(ROWS), copy(ROWS, number=16)), hosted(copy(ROWS), copy(ROWS, number=1)))
