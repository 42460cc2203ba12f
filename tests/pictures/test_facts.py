"""The pictures show what is so: who holds a tile, whom a stall is for, and where a transfer overruns."""

import pytest

import dmalens
from support import ROOT, run
from support.designs import copier, design, fifo, transfer, wait
from support.pictures import COUNTER, CYCLE, LATE_OVERRUN, STUCK, copying, data_in, data_of
from support.timed import pipeline

BY_ARGUMENT = """\
aie.device(npu2) {
  %shim = aie.tile(0, 0)
  aie.shim_dma_allocation @in(%shim, MM2S, 0)
  aie.runtime_sequence @run(%src: memref<64xi32>, %at: i64) {
    aiex.npu.dma_memcpy_nd(%src[0, 0, 0, %at][1, 1, 1, 16][0, 0, 0, 1]) {id = 0 : i64, metadata = @in} : memref<64xi32>
  }
}
"""
CALLS = """\
handshake.func @twice(%x: i32) -> i32 {
  %both:2 = fork [2] %x : i32
  %sum = arith.addi %both#0, %both#1 : i32
  return %sum : i32
}
handshake.func @main(%x: i32) -> i32 {
  %a = instance @twice(%x) : (i32) -> i32
  %b = instance @twice(%a) : (i32) -> i32
  return %b : i32
}
"""


def gauges(text, tile):
    return {
        one["short"]: one
        for found in data_of(text)["grids"][0]["tiles"]
        if found["name"] == tile
        for one in found["budgets"]
    }


def page(text, *options):
    return data_in(run("sim", "-", "--html", "-", *options, stdin=text).stdout)


def test_what_only_some_compilers_put_on_a_tile_is_shown_as_uncertain():
    shared = design([fifo("f", "a", "b", depth="56 : i32")]).replace("aie.tile(2, 4)", "aie.tile(0, 3)")
    memory = gauges(shared, "(0, 2)")["memory"]
    assert memory["text"] == "57,344 of 65,536 bytes of memory (8,192 free; 57,344 of them uncertain)"
    parts = [fifo("x", "a", "mem", words=128), fifo("y", "b", "mem", words=128), fifo("out", "mem", "shim")]
    locks = gauges(design([*parts, "aie.objectfifo.link [@x, @y] -> [@out]([0, 128] [])"]), "(0, 1)")["locks"]
    assert (locks["used"], locks["uncertain"]) == (4, 4)


@pytest.mark.parametrize(
    "text",
    [
        copying(40),
        pipeline(20, "[1 : i32, 1 : i32]"),
        CYCLE,
        COUNTER,
        CALLS,
        *(path.read_text() for path in sorted(ROOT.glob("examples/*.mlir"))),
    ],
    ids=lambda text: str(len(text)),
)
def test_a_stall_is_for_another_row(text):
    for subject in data_of(text)["subjects"]:
        timeline = subject.get("run", {}).get("timeline") or {"tracks": []}
        names = {track["name"] for track in timeline["tracks"]}
        for track in timeline["tracks"]:
            said = {timeline["labels"][at]["text"] for at in track["spans"][2::3] if timeline["labels"][at]["stall"]}
            assert said - {"waits"} <= {f"waits for {name}" for name in names - {track["name"]}}


def test_a_sender_that_is_held_up_waits_for_its_receiver():
    timeline = data_of("// dmalens: kernel-cycles[2000]\n" + pipeline(20, "[1 : i32, 1 : i32]"))["subjects"][0]["run"][
        "timeline"
    ]
    shim = next(track for track in timeline["tracks"] if track["name"] == "@in (0, 0)")
    assert "waits for @in (0, 2)" in {timeline["labels"][at]["text"] for at in shim["spans"][2::3]}


@pytest.mark.parametrize(("text", "first"), [(CYCLE, "the core on"), (STUCK, "%")])
def test_the_cycle_of_a_deadlock_is_closed(text, first):
    found = data_of(text)["subjects"][0]["run"]
    assert found["chain"][found["closesOn"] - 1]["agent"].startswith(first) and found["closesOn"] < len(found["chain"])
    assert data_of((ROOT / "examples/wait_before_fill.mlir").read_text())["subjects"][0]["run"]["closesOn"] is None


def test_the_iteration_that_overruns_is_drawn_and_one_that_a_guard_leaves_out_is_not():
    (side, _) = data_of(LATE_OVERRUN)["patterns"][0]["sides"]
    assert side["overrun"] and "This is the iteration in which `%i` is 8." in side["facts"]
    guarded = LATE_OVERRUN.replace("(i <= 8)", "(i >= 1, i <= 8)").replace("* 4 + 6", "* 4 - 4")
    (side, _) = data_of(guarded, cursor="affine.dma_start")["pattern"]["sides"]
    assert (side["overrun"], side["offset"]) == (False, 0)


@pytest.mark.parametrize("options", [["--arg", "at=60"], ["--arg", "?", "--arg", "60"]])
def test_an_argument_moves_the_pattern(options):
    (side,) = page(BY_ARGUMENT, *options)["patterns"][0]["sides"]
    assert (side["offset"], side["overrun"]) == (60, True)


def test_a_page_has_the_findings_and_opens_on_the_worst():
    full = design(
        [fifo("in", "shim", "a", depth="[2, 200]"), fifo("out", "a", "shim"), copier("a", "in", "out")],
        transfer("fill", "in", 256),
        transfer("drain", "out", 256),
        wait(),
    )
    data = data_of(f"{copying(1)}// -----\n{full}")
    assert data["subject"] == 1 and data["subjects"][0]["findings"] == []
    assert "memory-exhausted" in [data["findings"][at]["code"] for at in data["subjects"][1]["findings"]]


def test_a_circuit_has_its_result_and_names_the_instance_of_each_row():
    found = page(CALLS, "--entry", "main", "--arg", "3")["subjects"][-1]["run"]
    assert found["outputs"] == ["12"]
    assert {f"%sum = arith.addi in %{name} = @twice" for name in "ab"} <= {
        track["name"] for track in found["timeline"]["tracks"]
    }


def test_the_busy_share_of_a_circuit_outlasts_the_recording():
    text = "handshake.func @main(%x: i32) -> i32 {\n%y = arith.addi %x, %x : i32\nreturn %y : i32\n}"
    (whole,) = dmalens.simulate(text, inputs=[range(130_000)])
    found = data_in(whole.html())["subjects"][0]["run"]
    assert found["timeline"]["truncated"]
    assert {track["busy"] for track in found["timeline"]["tracks"]} == {130_000}


def test_an_argument_that_is_a_size_is_drawn():
    text = BY_ARGUMENT.replace("%at][1, 1, 1, 16]", "56][1, 1, 1, %at]")
    (side,) = page(text, "--arg", "at=016")["patterns"][0]["sides"]
    assert (side["offset"], side["steps"], side["overrun"]) == (56, 16, True)


def test_an_overrun_is_drawn_with_the_values_of_its_run():
    text = LATE_OVERRUN.replace("0 to 10", "0 to 17").replace("i <= 8", "i >= 0").replace("%i * 4", "(%i mod 9) * 4")
    side, _ = page(text)["patterns"][0]["sides"]
    assert (side["offset"], side["overrun"]) == (38, True)
