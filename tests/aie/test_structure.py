"""Tiles, locks, routes, fifos and budgets. Each rule's own examples are checked in test_rules.py."""

import pytest

from dmalens_analysis.analyze import analyze
from dmalens_analysis.config import Config
from dmalens_parser.document import Document
from support import check, check_fix, check_until_undecided, fixed, quick_check, sequence, task

TILES = "%shim = aie.tile(0, 0)\n%mem = aie.tile(0, 1)\n%core = aie.tile(0, 2)\n%above = aie.tile(0, 3)\n%far = aie.tile(2, 4)"


def device(*ops, name="npu2"):
    return "\n".join([f"aie.device({name}) {{", TILES, *ops, "}"])


def fifo(name, producer, consumers, depth="2 : i32", attributes="", elements=64, after=""):
    return f"aie.objectfifo @{name}({producer}, {{{consumers}}}, {depth}) {attributes} : !aie.objectfifo<memref<{elements}xi32>>{after}"


def core(tile, *ops):
    return "\n".join([f"aie.core({tile}) {{", "%one = arith.constant 1 : i32", *ops, "aie.end", "}"])


def acquire(name, port="Consume", count=1, elements=64):
    return f"%{name}_held:{count} = aie.objectfifo.acquire @{name}({port}, {count}) : {', '.join([f'memref<{elements}xi32>'] * count)}"


def program(op, tile, channel, *blocks):
    body = [f"^b{index}:\n{block}\naie.next_bd ^b{index + 1}" for index, block in enumerate(blocks)]
    return "\n".join(
        [
            f"{op}({tile}) {{",
            "%one = arith.constant 1 : i32",
            f"aie.dma_start(MM2S, {channel}, ^b0, ^b{len(blocks)})",
            *body,
            f"^b{len(blocks)}:",
            "aie.end",
            "}",
        ]
    )


BD = "aie.dma_bd(%b : memref<64xi32>)"
BESIDE = "%next = aie.tile(1, 1)\n%b = aie.buffer(%next) : memref<64xi32>"
ON_MEM = "%b = aie.buffer(%mem) : memref<64xi32>"
STREAM = "{aie_stream = 0 : i32, aie_stream_port = 0 : i32}"
JOIN = [fifo("a", "%core", "%mem"), fifo("b", "%above", "%mem"), fifo("c", "%mem", "%shim", elements=128)]
PACKETS = "aie.packet_flow(1) {{\naie.packet_source<%shim, DMA : {}>\naie.packet_dest<%above, DMA : 0>\n}}"

# fmt: off
PAIRS = [
    (["%t = aie.logical_tile<MemTile>(1, 1)"], ["%t = aie.logical_tile<MemTile>(1, 2)"], "error tile-out-of-range: `npu2` has no MemTile at (1, 2); that is a CoreTile"),
    (["%t = aie.tile(7, 5)"], ["%t = aie.tile(7, 6)"], "error tile-out-of-range: row 6 is outside `npu2`, which has rows 0 to 5"),
    ([ON_MEM, program("aie.memtile_dma", "%mem", 0, BD)], [ON_MEM, program("aie.mem", "%mem", 0, BD)], "error wrong-tile-kind: `aie.mem` needs a core tile, and (0, 1) is a mem tile"),
    ([core("%core"), core("%above")], [core("%core"), "%same = aie.tile(0, 2)", core("%same")], "error tile-conflict: core tile (0, 2) has a core already"),
    ([BESIDE, program("aie.memtile_dma", "%mem", 3, BD)], [BESIDE, program("aie.memtile_dma", "%mem", 4, BD)], "error unreachable-memory: channel 4 of mem tile (0, 1) cannot reach `%b`"),
    (["%b = aie.buffer(%core) : memref<64xi32>", program("aie.mem", "%core", 0, BD)], ["%b = aie.buffer(%above) : memref<64xi32>", program("aie.mem", "%core", 0, BD)], "error unreachable-memory: the DMA of core tile (0, 2) cannot reach"),
    ([ON_MEM, program("aie.memtile_dma", "%mem", 5, BD)], [ON_MEM, program("aie.memtile_dma", "%mem", 6, BD)], "error channel-out-of-range: there is no MM2S channel 6: mem tile (0, 1) has 6"),
    (["%l = aie.lock(%mem, 63) {init = 63 : i32}"], ["%l = aie.lock(%mem, 63) {init = 64 : i32}"], "error lock-out-of-range: a lock of `npu2` holds 0 to 63, not 64"),
    (["%b = aie.buffer(%core) {address = 16384 : i32, mem_bank = 1 : i32} : memref<8xi32>"], ["%b = aie.buffer(%core) {address = 16384 : i32, mem_bank = 0 : i32} : memref<8xi32>"], "error bad-address: address 16384 is in bank 1"),
    (["aie.flow(%shim, DMA : 0, %core, DMA : 1)"], ["aie.flow(%shim, DMA : 0, %core, DMA : 2)"], "error bad-route: core tile (0, 2) has no receiving port `DMA : 2`; it has 2"),
    (["aie.flow(%shim, DMA : 0, %core, DMA : 0)", PACKETS.format(1)], ["aie.flow(%shim, DMA : 0, %core, DMA : 0)", PACKETS.format(0)], "error bad-route: a port carries a circuit flow or packet flows"),
    ([PACKETS.format(0), PACKETS.format(1)], [PACKETS.format(0), PACKETS.format(0)], "error bad-route: this flow is declared twice"),
    (["aie.cascade_flow(%above, %core)"], ["aie.cascade_flow(%far, %core)"], "error bad-route: a cascade joins neighbours"),
    ([ON_MEM, program("aie.memtile_dma", "%mem", 1, *[BD] * 24)], [ON_MEM, program("aie.memtile_dma", "%mem", 1, *[BD] * 25)], "error bd-exhausted: mem tile (0, 1) needs 25 buffer descriptors for its odd channels and has 24"),
    ([fifo("f", "%mem", "%far", "[2, 16]")], [fifo("f", "%mem", "%far", "[2, 17]")], "error bd-exhausted: core tile (2, 4) needs 17 buffer descriptors and has 16: 17 for `@f`"),
    ([fifo(name, "%core", "%above") for name in "abc"], [fifo(name, "%core", "%above", attributes="{via_DMA = true}") for name in "ab"] + [fifo("c", "%mem", "%above")], "error channel-exhausted: core tile (0, 3) needs 3 S2MM channels and has 2: `@a`, `@b`, `@c`"),
    ([fifo("a", "%mem", "%core", attributes="{prod_dma_channel = 1 : i32}"), fifo("b", "%mem", "%far")], [fifo(name, "%mem", "%core", attributes="{prod_dma_channel = 1 : i32}") for name in "ab"], "error channel-exhausted: `@b` is pinned to MM2S channel 1"),
    ([fifo("f", "%mem", "%core", "3 : i32", elements=4096), core("%core", acquire("f", count=2, elements=4096))], [fifo("f", "%mem", "%core", "3 : i32", elements=4096), core("%core", acquire("f", count=3, elements=4096))], "error memory-exhausted: core tile (0, 2) needs 66560 bytes and has 65536: 65536 for `@f` (4 x 16384), 1024 for the core's stack"),
    ([fifo("f", "%shim", "%mem", elements=65536)], [fifo("f", "%shim", "%mem", elements=100000)], "info memory-exhausted: mem tile (0, 1) needs 800000 bytes"),
    ([fifo("f", "%shim", "%mem", "1 : i32", elements=131071)], [fifo("f", "%shim", "%mem", "1 : i32", elements=131073)], "error memory-exhausted"),
    ([f"%l{number} = aie.lock(%core)" for number in range(14)] + [fifo("f", "%mem", "%core")], [f"%l{number} = aie.lock(%core)" for number in range(15)] + [fifo("f", "%mem", "%core")], "error lock-exhausted: core tile (0, 2) needs 17 locks and has 16: 2 for `@f`"),
    ([fifo("f", "%mem", "%core", attributes="{iter_count = 256 : i32}")], [fifo("f", "%mem", "%core", attributes="{iter_count = 257 : i32}")], "error bad-fifo: `iter_count` 257 is outside 1 to 256"),
    ([fifo("f", "%mem dimensionsToStream [<size = 64, stride = 1>]", "%core")], [fifo("f", "%shim dimensionsToStream [<size = 64, stride = 1>]", "%core")], "error bad-fifo: a shim end has no layout"),
    ([fifo("f", "%mem", "%core", after=" -> !aie.objectfifo<memref<16xi32>>")], [fifo("f", "%mem", "%core", after=" -> !aie.objectfifo<memref<24xi32>>")], "error bad-fifo: a consumer object of 24 elements does not divide the producer's 64"),
    ([fifo("f", "%core", "%far", attributes=STREAM)], [fifo("f", "%mem", "%far", attributes=STREAM)], "error bad-fifo: mem tile (0, 1) has no core"),
    ([*JOIN, "aie.objectfifo.link [@a, @b] -> [@c]([0, 64] [])"], [*JOIN, "aie.objectfifo.link [@a, @b] -> [@c]([0] [])"], "error bad-link: 1 offset for 2 inputs"),
    ([*JOIN, "aie.objectfifo.link [@a, @b] -> [@c]([0, 64] [])"], [*JOIN, "aie.objectfifo.link [@a, @b] -> [@c]([0, 256] [])"], "error bad-link: these offsets do not divide the 128 elements"),
    ([*JOIN, "aie.objectfifo.link [@a] -> [@c]([] [])"], [*JOIN, "aie.objectfifo.link [@a] -> [@b]([] [])"], "error bad-link: `@b` begins on core tile (0, 3), but `@a` does not end there"),
    ([fifo("f", "%mem", "%core"), core("%core", acquire("f", count=2))], [fifo("f", "%mem", "%core"), core("%core", acquire("f", count=3))], "error bad-fifo-access: this acquires 3 objects, and `@f` has 2"),
    ([fifo("f", "%mem", "%core"), core("%core", acquire("f"))], [fifo("f", "%mem", "%core"), core("%core", acquire("f", elements=32))], "error type-mismatch: the objects of `@f` are `memref<64xi32>`, not `memref<32xi32>`"),
    ([fifo("f", "%mem", "%core"), fifo("g", "%core", "%far"), core("%core", acquire("f"))], [fifo("f", "%mem", "%core"), fifo("g", "%core", "%far"), "aie.objectfifo.link [@f] -> [@g]([] [])", core("%core", acquire("f"))], "error bad-fifo-access: this end of `@f` is linked"),
    ([fifo("f", "%mem", "%core"), core("%core", acquire("f", count=2), "aie.objectfifo.release @f(Consume, 2)")], [fifo("f", "%mem", "%core"), core("%core", acquire("f"), "aie.objectfifo.release @f(Consume, 2)")], "warning over-release: this releases 2 objects of `@f`, and the core holds 1"),
    ([fifo("f", "%core", "%above"), "aie.objectfifo.allocate @f(%core)"], [fifo("f", "%core", "%above", attributes="{via_DMA = true}"), "aie.objectfifo.allocate @f(%core)"], "error bad-allocate: `allocate` keeps a fifo in shared memory"),
]
# fmt: on


@pytest.mark.parametrize(("good", "bad", "expected"), PAIRS, ids=[pair[2][:60] for pair in PAIRS])
def test_each_fault_and_its_nearest_correct_design(good, bad, expected):
    assert quick_check(device(*good)) == []
    (found,) = quick_check(device(*bad))
    assert f"{found.severity} {found.code}: {found.message}".startswith(expected)


def test_an_older_compiler_deepens_an_end_and_had_a_fifth_column():
    held = "%s = aie.objectfifo.acquire @f(Consume, 3) : !aie.objectfifosubview<memref<64xi32>>"
    assert (
        quick_check(device("%last = aie.tile(4, 2)", fifo("f", "%mem", "%core"), core("%core", held), name="npu1"))
        == []
    )


def test_which_side_an_aie1_core_reaches_depends_on_its_row():
    def reaching(row, column):
        lock = f"%me = aie.tile(5, {row})\n%other = aie.tile({column}, {row})\n%l = aie.lock(%other, 0)"
        return not quick_check(f"{lock}\n{core('%me', 'aie.use_lock(%l, Release, %one)')}")

    assert [reaching(3, 4), reaching(3, 6), reaching(4, 4), reaching(4, 6)] == [True, False, False, True]


def test_sequences_that_run_each_other():
    def running(own, other):
        return f"aie.device(npu2) @{own} {{\naie.runtime_sequence @{own}_run() {{\naiex.configure @{other} {{\naiex.run @{other}_run()\n}}\n}}\n}}\n"

    (found,) = quick_check(running("a", "b") + running("b", "a"))
    assert found.message.endswith("`@a_run` runs `@b_run` runs `@a_run`")


def test_a_parameter_has_one_use():
    check_until_undecided(f"""
aiex.scratchpad_parameter @n : i32 // => error: parameter-misuse "is an offset and a repeat count"
{sequence(task("%t").replace("64)", "64) {offset_parameter = @n}"), "aiex.dma_start_task(%t) {repeat_parameter = @n}")}""")


def started(name, attributes=""):
    return f"{task(name, attributes)}\naiex.dma_start_task({name})"


def pairs(count, *then):
    """Of tasks, the second of which is awaited."""
    ops = "{0}\n{1}\naiex.dma_await_task(%b{2})" + "".join(f"\n{op}" for op in then)
    return [ops.format(started(f"%a{n}"), started(f"%b{n}", "{issue_token = true}"), n) for n in range(count)]


def test_tasks_that_are_never_freed_run_out_of_ids_and_are_named():
    assert quick_check(sequence(*pairs(15))) == []
    (found,) = quick_check(sequence(*pairs(16)))
    assert found.message.startswith("all 16 buffer descriptors of shim tile (0, 0) are taken: `%a0`, `%a1`")
    assert found.fixes[0].safety == "safe"
    assert fixed(sequence(*pairs(16))) == sequence(*pairs(16, "aiex.dma_free_task(%a{2})"))


def test_a_leak_in_a_run_time_loop_names_the_input():
    (found,) = quick_check(sequence("scf.for %i = %c0 to %huge step %c1 {", *pairs(1), "}"))
    assert (found.severity, found.code) == ("error", "bd-exhausted")
    assert (
        quick_check(sequence("scf.for %i = %c0 to %huge step %c1 {", *pairs(1, "aiex.dma_free_task(%a0)"), "}")) == []
    )


def test_a_free_is_moved_below_the_wait_that_makes_it_safe():
    other = started("%b", "{issue_token = true}").replace("len = 64", "len = 32")
    free, wait = "aiex.dma_free_task(%a)", "aiex.dma_await_task(%b)"
    twice = started("%a", "{repeat_count = 1 : i32}")
    check_fix(sequence(twice, free, other, wait), sequence(twice, other, wait, free), "unsafe")


def test_a_wait_for_an_output_may_have_outlasted_an_input():
    output = task("%o", "{issue_token = true}", "@out") + "\naiex.dma_start_task(%o)\naiex.dma_await_task(%o)"
    later = started("%b").replace("len = 64", "len = 32")
    assert quick_check(sequence(started("%a"), output, "aiex.dma_free_task(%a)", later)) == []


def test_a_memcpy_that_overwrites_a_queued_one_gets_its_own_id():
    def design(second):
        def copy(symbol, number, offset, length):
            return f"aiex.npu.dma_memcpy_nd(%d[0, 0, 0, {offset}][1, 1, 1, {length}][0, 0, 0, 1]) {{id = {number} : i64, metadata = @{symbol}}} : memref<65536xi32>"

        ops = [
            copy("in", 0, 0, 8192),
            copy("in", 1, 8192, 8192),
            copy("out", second, 32768, 16384),
            "aiex.npu.dma_wait {symbol = @out}",
        ]
        link = "aie.objectfifo.link [@in] -> [@out]([] [])"
        return device(
            fifo("in", "%shim", "%mem"),
            fifo("out", "%mem", "%shim"),
            link,
            "aie.runtime_sequence(%d: memref<65536xi32>) {",
            *ops,
            "}",
        )

    assert [found.code for found in check(design(1))] == ["bd-rewritten"]
    assert fixed(design(1)) == design(2)


@pytest.mark.parametrize(
    ("right", "wrong"), [("@feed", "@fede"), ("%flag", "%falg"), ("npu2", "npu_2"), ("@feed", "@Feed")]
)
def test_did_you_mean(right, wrong):
    source = sequence(task("%t", channel="@feed"), "aiex.dma_start_task(%t)", "scf.if %flag {\n}")
    before, _, after = source.rpartition(right)
    check_fix(before + wrong + after, source, "unsafe", ignore=["unserved-fifo"])


@pytest.mark.parametrize("name", ["%c2", "%12", "%nothing_like_it"])
def test_no_guess_where_none_or_several_are_near(name):
    (found,) = quick_check(sequence(f"%x = arith.addi {name}, %c0 : index"))
    assert (found.code, found.fixes) == ("undefined-value", ())


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("(Consume, 1)", "(Produce, 1)", "bad-fifo-access"),
        ("{%core}", "{%far}", "bad-fifo-access"),
        ("tile(0, 2)", "tile(9, 2)", "tile-out-of-range"),
    ],
)
def test_an_edit_in_one_unit_changes_the_findings_of_its_device(old, new, code):
    source = device(fifo("f", "%mem", "%core"), core("%core", acquire("f")))
    document, config = Document(source.encode()), Config(simulate=False)
    assert analyze(document, config) == []
    document.replace(source.replace(old, new).encode())
    assert [found.code for found in analyze(document, config)] == [code]
    document.replace(source.encode())
    assert analyze(document, config) == []
