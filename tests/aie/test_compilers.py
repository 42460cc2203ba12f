"""What differs between builds of mlir-aie: its refusals, its repairs, and what its latest links and ops do."""

import json

import pytest

from support import check, quick_check, run
from support.designs import acquire, copier, core, design, fifo, link, outcome, release, transfer, wait

FEED = [fifo("in", "shim", "mem"), fifo("on", "mem", "a"), link("@in", "@on")]
BACK = [fifo("out", "a", "shim"), copier("a", "on", "out")]
TIME = " {mode = #aie.link_mode<time>}"
SUBVIEW = "!aie.objectfifosubview<memref<256xi32>>"


def round_trip(fed, drained=None):
    return [transfer("fill", "in", fed), transfer("drain", "out", drained or fed), wait()]


def graded(text, **options):
    return [f"{one.severity} {one.code}" for one in quick_check(text, **options)]


def as_in_august(text):
    return text.replace(", 1) : memref<256xi32>", f", 1) : {SUBVIEW}")


def strided(pattern):
    return design(FEED + BACK, *round_trip(4096)).replace("len = 4096", f"len = 4096 {pattern}", 1)


@pytest.mark.parametrize(
    ("toolchain", "severity"),
    [
        ("auto", "info"),
        ("current", "info"),
        ("2026-08", "info"),
        ("2026-07", "warning"),
        ("2026-06", "error"),
        ("legacy", "error"),
    ],
)
def test_a_repair_is_graded_by_the_builds_that_have_it(toolchain, severity):
    text = strided("sizes = [2048, 2] strides = [4, 1]")
    assert graded(text, toolchain=toolchain, ignore=["unread-spelling"]) == [f"{severity} size-out-of-range"]


def test_the_spellings_of_a_file_give_its_builds_and_the_finding_names_them():
    (found,) = quick_check(as_in_august(strided("sizes = [2048, 2] strides = [4, 1]")))
    assert found.severity == "warning" and found.help == "compilers before 24 July 2026 do not divide it"
    assert found.related[-1].message.startswith("only compilers up to August 2026 read `!aie.objectfifosubview`")
    # Every build that reads both `len =` and a subview refuses an empty release.
    assert graded(as_in_august(design(FEED + BACK, *round_trip(256))).replace("(Produce, 1)\n", "(Produce, 0)\n")) == [
        "error bad-fifo-access"
    ]


def test_a_toolchain_that_is_no_month_is_refused():
    assert "a month, such as `2026-08`" in run("check", "-", "--toolchain", "2026-13").stderr
    assert run("check", "-", "--toolchain", "2026-08", stdin="module {}").returncode == 0


THREE_IN = [
    *[fifo(name, "mem", "a") for name in "pqr"],
    core("a", *[op for name in "pqr" for op in (acquire(name, "Consume"), release(name, "Consume"))]),
]
DEEP = [fifo("in", "shim", "mem", depth="30 : i32"), *FEED[1:], *BACK]
REPAIRED = {
    "channel-exhausted": design(THREE_IN),
    "bd-exhausted": design(DEEP, *round_trip(256)),
    "stride-out-of-range": strided("sizes = [2, 2048] strides = [2097152, 1]")
    .replace("2048] s", "8, 256] s")
    .replace("2097152, 1", "2097152, 512, 1"),
}


@pytest.mark.parametrize("code", REPAIRED)
def test_what_the_latest_compilers_repair_is_an_error_only_for_older_ones(code):
    assert graded(REPAIRED[code]) == [f"info {code}"]
    assert graded(REPAIRED[code], toolchain="2026-08", ignore=["unread-spelling"]) == [f"error {code}"]


def test_outputs_share_the_channels_of_a_shim_only_one_after_another():
    ends = [fifo(f"out{tile}", tile, "shim") for tile in ("a", "b", "far")]
    drains = [transfer(f"drain{tile}", f"out{tile}", 256) for tile in ("a", "b", "far")]
    waits = [wait(f"drain{tile}") for tile in ("a", "b", "far")]
    assert graded(design(ends, *drains[:2], waits[0], drains[2], *waits[1:]), toolchain="current") == [
        "info channel-exhausted"
    ]
    assert graded(design(ends, *drains, *waits), toolchain="current") == [
        "info channel-exhausted",
        "error channel-exhausted",
    ]
    assert graded(design(ends)) == ["error channel-exhausted"]


def laid_out(pairs, words=256):
    layout = ", ".join(f"<size = {size}, stride = {stride}>" for size, stride in pairs)
    return f"aie.objectfifo @on(%mem dimensionsToStream [{layout}], {{%a}}, 2 : i32) : !aie.objectfifo<memref<{words}xi32>>"


TRACE = "aie.trace @t(%a) {{\n{}\n}}"
EVENT = 'aie.trace.event<"INSTR_VECTOR">\n'
WIDE = "vector<16xi32>"
PAIRS = [
    ([laid_out([(16, 1), (16, 16)])], [laid_out([(16, 1), (16, 17)])], "out-of-bounds: in its descriptors on (0, 1), the layout reaches element 270"),
    ([laid_out([(1023, 1)], 2048)], [laid_out([(1024, 1)], 2048)], "size-out-of-range: in its descriptors on (0, 1)"),
    ([fifo("f", "mem", "a", words=4).replace("xi32", "xi8")], [fifo("f", "mem", "a", words=2).replace("xi32", "xi8")], "misaligned-transfer"),
    ([fifo("f", "mem", "a", depth="1 : i32", attributes="{repeat_count = 63 : i32}")], [fifo("f", "mem", "a", depth="1 : i32", attributes="{repeat_count = 64 : i32}")], "lock-out-of-range: the lock of `@f` on (0, 1) must count 1 object x 64 repeats"),
    ([fifo("f", "a", "b", attributes="{transport = #aie.transport<shared_mem>}")], [fifo("f", "a", "far", attributes="{transport = #aie.transport<shared_mem>}")], "bad-fifo: core tile (0, 2) and core tile (2, 4) share no memory"),
    ([fifo("f", "mem", "a", attributes="{cons_ports = [#aie.end_port<DMA : 1>]}")], [fifo("f", "mem", "a", attributes="{cons_ports = [#aie.end_port<DMA : 2>]}")], "channel-out-of-range"),
    ([fifo("f", "mem", "a", attributes="{via_DMA = true}")], [fifo("f", "mem", "a", attributes="{via_DMA = true, transport = #aie.transport<dma>}")], "bad-fifo: no compiler reads both"),
    ([core("a") + " {data_size = 64000 : i32}"], [core("a") + " {data_size = 65000 : i32}"], "memory-exhausted"),
    (["aie.cascade_flow(%b, %a)"], ["aie.cascade_flow(%a, %b)"], "bad-route: a cascade runs south or east"),
    ([core("a", f"%v = aie.get_cascade() : {WIDE}")], [core("a", "%v = aie.get_cascade() : i384")], "invalid-op: a cascade of `npu2` is 512 bits wide"),
    ([TRACE.format(EVENT * 8)], [TRACE.format(EVENT * 9)], "invalid-op: a trace unit records 8 events"),
    ([TRACE.format("aie.trace.start broadcast=15")], [TRACE.format("aie.trace.start broadcast=16")], "invalid-op: `broadcast` must be at most 15"),
    ([TRACE.format("aie.trace.packet id=1 type=core")], [TRACE.format("aie.trace.packet id=1 type=core\n" * 2)], "invalid-op: this trace already has"),
    ([*FEED[:2], link("@in", "@on") + TIME], [FEED[0], fifo("on", "mem", "a", words=128), link("@in", "@on") + TIME], "bad-link: a time link needs one type"),
    (FEED, [*FEED, link("@in", "@on")], "bad-link: two links read `@in` on (0, 1)"),
    (*[[fifo("in", "shim", "mem", words=768), fifo("p", "mem", "a"), fifo("q", "mem", "b"), link("@in", "@p, @q", f"[] [0, {at}]")] for at in (256, 384)], "bad-link: the slot of `@p` has 384 elements"),
    (*[[FEED[0], laid_out([(outputs, 256), (256, 1)]), FEED[2]] for outputs in (24, 25)], "bad-link: this sliding window needs 25 objects"),
]  # fmt: skip


@pytest.mark.parametrize(("good", "bad", "expected"), PAIRS, ids=[pair[2][:50] for pair in PAIRS])
def test_each_refusal_and_its_nearest_accepted_design(good, bad, expected):
    assert [one.message for one in quick_check(design(good), toolchain="current") if one.severity != "info"] == []
    (found,) = [one for one in quick_check(design(bad)) if one.severity == "error"]
    assert f"{found.code}: {found.message}".startswith(expected)


@pytest.mark.parametrize(("index", "codes"), [(3, []), (4, ["error out-of-bounds"])])
def test_a_parameter_is_written_inside_its_buffer(index, codes):
    buffer = '%rtp = aie.buffer(%a) {sym_name = "rtp"} : memref<4xi32>'
    assert graded(design([buffer], f"aiex.npu.rtp_write(@rtp, {index}, %n) : i32")) == codes


def copied(text, words):
    """The output, when the input counts from 0."""
    text = text.replace("1000000000xi32", f"{words}xi32")
    counting = ",".join(map(str, range(words)))
    done = run("sim", "-", "--arg", counting, "--arg", "-1", "--arg", "0", "--output-format", "json", stdin=text)
    (result,) = json.loads(done.stdout)["runs"]
    assert result["status"] == "completed", result["reason"]
    return [int(word) for word in result["outputs"][1].split(",") if word != "-1"]


def test_a_time_link_deals_objects_in_the_order_of_its_outputs():
    ends = [
        fifo("in", "shim", "mem", words=2),
        fifo("out", "mem", "shim", words=2),
        fifo("other", "mem", "shim", words=2),
    ]
    ops = [transfer("fill", "in", 12), transfer("drain", "out", 6), transfer("drain_other", "other", 6, "src"), wait()]
    text = design([*ends, link("@in", "@other, @out") + TIME], *ops)
    assert copied(text, 12) == [2, 3, 6, 7, 10, 11]
    assert outcome(text.replace("len = 12", "len = 10")).status == "deadlock"


def test_a_time_link_merges_whole_objects():
    def source(tile):
        return [fifo(tile, tile, "mem"), core(tile, acquire(tile, "Produce"), release(tile, "Produce"), rounds=2)]

    declared = [*source("a"), *source("b"), fifo("out", "mem", "shim"), link("@a, @b", "@out") + TIME]
    assert check(design(declared, transfer("drain", "out", 4 * 256), wait())) == []
    assert outcome(design(declared, transfer("drain", "out", 5 * 256), wait())).status == "deadlock"


def test_a_window_slides_over_the_objects_of_its_input():
    window = laid_out([(3, 2), (2, 2), (2, 1)], 4).replace("@on", "@out").replace("%a", "%shim")
    text = design([fifo("in", "shim", "mem", words=2), window, link("@in", "@out")], *round_trip(16, 24))
    rows = [[0, 1, 2, 3], [2, 3, 4, 5], [4, 5, 6, 7]]
    assert copied(text, 24) == [start + word for start in (0, 8) for row in rows for word in row]
    assert outcome(text.replace("len = 16", "len = 14")).status == "deadlock"


def test_a_fifo_may_leave_one_link_and_enter_the_next():
    hops = [fifo("in", "shim", "mem"), fifo("on", "mem", "a"), fifo("out", "a", "shim")]
    text = design([*hops, link("@in", "@on"), link("@on", "@out")], *round_trip(1024))
    assert check(text) == [] and graded(text, toolchain="2026-08") == ["error bad-link"]


def test_a_core_may_fill_the_pool_of_a_link_on_its_neighbour():
    made = core("a", acquire("made", "Produce"), release("made", "Produce"), rounds=3)
    declared = [
        fifo("made", "a", "b"),
        fifo("out", "b", "shim"),
        link("@made", "@out"),
        "aie.objectfifo.allocate @made(%b)",
        made,
    ]
    assert check(design(declared, transfer("drain", "out", 3 * 256), wait())) == []
    assert outcome(design(declared, transfer("drain", "out", 4 * 256), wait())).status == "deadlock"


def run_ahead(objects, **shape):
    """One core makes so many objects before the other takes any."""
    ahead = [
        op
        for at in range(objects)
        for op in (acquire("p", "Produce").replace("%p0", f"%p{at}"), release("p", "Produce"))
    ]
    first = core("a", *ahead, acquire("go", "Produce"), release("go", "Produce"), rounds=1)
    second = core(
        "b",
        acquire("go", "Consume"),
        acquire("p", "Consume"),
        acquire("out", "Produce"),
        release("out", "Produce"),
        rounds=1,
    )
    declared = [fifo("p", "a", "b", **shape), fifo("go", "a", "b"), fifo("out", "b", "shim"), first, second]
    return outcome(design(declared, transfer("drain", "out", 256), wait())).status


def test_a_shared_pool_gets_the_largest_listed_depth():
    assert [run_ahead(count, depth="[1 : i32, 3 : i32]") for count in (3, 4)] == ["completed", "deadlock"]


def test_any_repeat_count_gives_each_end_its_own_pool():
    repeats = ["", "{repeat_count = 1 : i32}"]
    assert [run_ahead(2, depth="1 : i32", attributes=one) for one in repeats] == ["deadlock", "completed"]


@pytest.mark.parametrize(("objects", "status"), [(4, "completed"), (5, "deadlock")])
def test_iter_count_stops_the_receiving_end_after_its_own_smaller_pool(objects, status):
    deep = fifo("on", "mem", "a", depth="4 : i32", attributes="{iter_count = 2 : i32}")
    declared = [fifo("in", "shim", "mem", depth="4 : i32"), deep, FEED[2], *BACK]
    assert outcome(design(declared, *round_trip(256 * objects))).status == status


def test_a_hang_names_the_iter_count_that_ends_a_fifo():
    short = fifo("out", "a", "shim", attributes="{iter_count = 2 : i32}")
    (found,) = check(design([*FEED, short, BACK[1]], *round_trip(256 * 5)))
    assert found.message.endswith("sent 1,024 words in all, as `iter_count` ends it after 2 rounds")


@pytest.mark.parametrize(("objects", "status"), [(1, "completed"), (2, "deadlock")])
def test_a_core_gets_its_parameters_once_in_a_dispatch(objects, status):
    waiting = BACK[1].replace("%on0 =", "aiex.wait_scratchpad_parameters\n%on0 =")
    text = design([*FEED, BACK[0], waiting], *round_trip(256 * objects))
    assert outcome(text).status == status
    assert [one.code for one in check(text)] == ["deadlock"] * (status == "deadlock")


@pytest.mark.parametrize(("initial", "status"), [(1, "completed"), (0, "deadlock")])
def test_a_lock_that_is_named_by_a_symbol_is_run(initial, status):
    lock = f'%gate = aie.lock(%a) {{init = {initial} : i32, sym_name = "gate"}}'
    gated = BACK[1].replace(
        "%on0 =", "%one = arith.constant 1 : i32\naie.use_lock(@gate, AcquireGreaterEqual, %one)\n%on0 ="
    )
    assert outcome(design([lock, *FEED, BACK[0], gated], *round_trip(256))).status == status


def lowered(words):
    """Sends so many words by a descriptor that `blockwrite_values` fills, and that the scratchpad then moves."""
    numbers = {"at": 0x1D000, "len": words, "z": 0, "valid": 1 << 25, "queue": 0x1D214}
    return [
        *[f"%{name} = arith.constant {number} : i32" for name, number in numbers.items()],
        f"aiex.npu.blockwrite_values(%at : i32) values %len, {'%z, ' * 6}%valid : {', '.join(['i32'] * 8)}",
        "aiex.npu.address_patch(%z : i32) buffer %src : memref<1000000000xi32> {addr = 118788 : ui32}",
        "aiex.npu.update_from_scratchpad {state_table_idx = 0 : ui8, address = 118788 : ui32}",
        "aiex.npu.preempt {level = 1 : ui8}",
        "aiex.buffer_clear(%a, 0, 8)",
        "aiex.npu.write32(%queue, %z) : i32, i32",
    ]


@pytest.mark.parametrize(("words", "status"), [(256, "completed"), (255, "deadlock")])
def test_the_latest_register_ops_are_run(words, status):
    text = design(FEED + BACK, "aiex.npu.write_config @main", *lowered(words), transfer("drain", "out", 256), wait())
    assert outcome(text).status == status


def test_the_latest_spellings_are_read():
    declared = [
        "aie.packet_flow(1) {\naie.packet_source<%shim, DMA : 0>\naie.packet_dest<%a, DMA : 0>\n} via (%mem : South : 0 -> North : 0)",
        *[f"aie.route_endpoint @{tile}(%{tile}) DMA" for tile in ("a", "b", "mem")],
        "aie.route from [@a, @b] to [@mem] {packet = #aie.packet_info<>}",
    ]
    ids = [
        "%id = aiex.dma_bd_pool_pop(0, 1) partition [0, 24) : i32",
        "aiex.dma_bd_pool_push(0, 1) partition [0, 24) bd_id %id : i32",
    ]
    assert graded(design(declared, *ids)) == []
    assert graded(design(declared).replace(" {packet = #aie.packet_info<>}", "")) == ["error bad-route"]


@pytest.mark.parametrize(("read", "codes"), [(32, []), (33, ["error parameter-misuse"])])
def test_only_the_parameters_that_a_dispatch_reads_take_entries(read, codes):
    declared = "".join(f"aiex.scratchpad_parameter @p{at} : i32\n" for at in range(40))
    reader = core("a", *[f"%p{at} = aiex.read_scratchpad_parameter @p{at} : i32" for at in range(read)])
    assert graded(declared + design([reader], "aiex.sync_scratchpad_parameters_from_host")) == codes


@pytest.mark.parametrize(
    ("change", "toolchain", "expected"),
    [
        (str, "2026-06", ["warning unread-spelling"]),
        (str, "2026-10", []),
        (str, "legacy", []),
        (as_in_august, "2026-08", []),
        (as_in_august, "2026-10", ["warning unread-spelling"]),
        (as_in_august, "current", []),
    ],
)
def test_a_month_whose_builds_cannot_read_the_file_is_named(change, toolchain, expected):
    assert graded(change(design(FEED + BACK, *round_trip(256))), toolchain=toolchain) == expected


def test_a_time_link_is_refused_by_the_builds_that_have_none():
    text = design([*FEED[:2], FEED[2] + TIME, *BACK], *round_trip(256))
    assert graded(text) == [] and graded(text, toolchain="legacy") == ["error bad-link"]
    assert graded(text.replace("<time>", "<tiem>")) == ["error invalid-op"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("aie.core(%b) { aie.end } {stack_size = 65536 : i32}", "this stack takes all of the tile's memory"),
        (
            'aie.core(%b) { aie.end } {link_with = "k.o", link_files = ["k.o"]}',
            "a core takes `link_with` or `link_files`, not both",
        ),
        (
            'aie.core(%b) {\n%one = arith.constant 1 : i32\naie.end\n} {elf_file = "k.elf"}',
            "a core that is loaded from `elf_file` may hold only `aie.end`",
        ),
        (
            "%core = aie.core(%b) { aie.end }\n%held = aie.lock(%core, 0)",
            "`%core` is a core, but `aie.lock` needs a tile here",
        ),
        ("aie.trace @t(%b) {\naie.trace.start broadcast = 15\n}", "this trace has no `aie.trace.stop`"),
    ],
)
def test_what_a_core_or_a_trace_must_be(line, message):
    assert [one.message for one in quick_check(design([*FEED, *BACK, line], *round_trip(256)))] == [message]


def test_a_block_of_descriptors_is_told_its_own_terminators():
    program = "aie.mem(%b) {\n^first:\n%one = arith.constant 1 : i32\n^last:\naie.end\n}"
    (found,) = quick_check(design([*FEED, *BACK, program], *round_trip(256)))
    assert "`aie.next_bd`" in found.help
