"""The data behind the pictures."""

import itertools
import random

import pytest

from dmalens.views.runs import headline
from dmalens.views.timeline import timeline_of
from dmalens_analysis.handshake.pictures import dataflow
from dmalens_analysis.pictures.layers import Arrow, lay_out
from dmalens_parser.lines import Lines
from dmalens_sim.engine.run import Doing
from support import ROOT, run
from support.designs import acquire, copier, core, design, fifo, link, outcome, release, transfer, wait
from support.pictures import (
    COUNTER,
    HANG,
    STUCK,
    TILES,
    TRANSPOSE,
    copying,
    data_in,
    data_of,
    line_of,
    page_of,
    pattern_of,
    walking,
)
from support.timed import pipeline


def run_of(text):
    return data_of(text)["subjects"][0]["run"]


def tracks_of(timeline, kind=None):
    return {
        track["name"]: track for track in timeline["tracks"] if kind == track["kind"] or (not kind and track["spans"])
    }


def spans_of(timeline, name):
    flat, end = tracks_of(timeline)[name]["spans"], 0
    for gap, length, label in zip(flat[::3], flat[1::3], flat[2::3], strict=True):
        end += gap + length
        yield {"start": end - length, "end": end, **timeline["labels"][label]}


def grid_of(text):
    grid = data_of(text)["grids"][0]
    tiles = {
        tile["name"]: {one["short"]: (one["used"], one["limit"]) for one in tile["budgets"]} for tile in grid["tiles"]
    }
    names = list(tiles)
    ends = [(one["kind"], names[one["source"]], [names[at] for at in one["targets"]]) for one in grid["connections"]]
    return grid, tiles, ends


@pytest.mark.parametrize("text", [TRANSPOSE, TILES, copying(1), copying(7)])
def test_the_work_drawn_is_the_work_measured(text):
    timeline = run_of(text)["timeline"]
    for name, track in tracks_of(timeline).items():
        spans = list(spans_of(timeline, name))
        assert all(first["end"] <= second["start"] for first, second in itertools.pairwise(spans))
        assert sum(span["end"] - span["start"] for span in spans if not span["stall"]) == track["busy"], name


def test_a_stall_names_what_it_waits_for_and_leads_to_the_op_that_waits():
    timeline = run_of(TRANSPOSE)["timeline"]
    stall = next(span for span in spans_of(timeline, "core (0, 2)") if span["stall"])
    assert (stall["text"], stall["line"]) == ("waits for @columns (0, 2)", line_of(TRANSPOSE, "acquire @columns"))
    last = [span for span in spans_of(timeline, "sequence") if span["stall"]][-1]
    assert (last["text"], last["line"]) == ("waits for @out (0, 0)", line_of(TRANSPOSE, "dma_wait"))


def test_a_channel_is_idle_until_its_first_task():
    first = next(spans_of(run_of(copying(1))["timeline"], "@out (0, 0)"))
    assert first["start"] > 0
    assert not first["stall"]


def test_queues_and_fifos_fill_and_empty():
    declarations = [fifo("in", "shim", "a"), fifo("out", "a", "shim"), copier("a", "in", "out")]
    fills = [transfer(f"fill{index}", "in", 1024) for index in range(3)]
    timeline = run_of(design(declarations, *fills, transfer("drain", "out", 3072), wait()))["timeline"]
    assert tracks_of(timeline, "queue")["@in (0, 0)"]["levels"][1::2] == [1, 2, 3, 2, 1, 0]
    pool = tracks_of(timeline, "fifo")["@out (0, 2)"]
    assert (pool["capacity"], max(pool["levels"][1::2]), pool["levels"][-1]) == (2, 2, 0)


@pytest.mark.parametrize("objects", [30, 1_000_000])
@pytest.mark.parametrize("kernel", [10, 1000])
def test_the_page_has_the_cycles_and_the_peaks_of_the_terminal(objects, kernel):
    text = f"// dmalens: kernel-cycles[{kernel}]\n" + pipeline(objects, "[4 : i32, 6 : i32]", through_mem=True)
    drawn, printed = run_of(text), outcome(text)
    peaks = {name: max(track["levels"][1::2]) for name, track in tracks_of(drawn["timeline"], "fifo").items()}
    assert drawn["cycles"] == printed.cycles
    assert peaks == {name.replace("`", "").replace(" on", "", 1): peak for name, _, peak in printed.pools}


def test_what_is_drawn_and_what_is_skipped_add_up_to_the_run():
    found = run_of(copying(1_000_000))
    timeline = found["timeline"]
    skipped = sum(fold["cycles"] for fold in timeline["folds"])
    assert skipped > 100 * timeline["end"]
    assert timeline["end"] + skipped == found["cycles"]
    assert all(0 < fold["at"] <= timeline["end"] for fold in timeline["folds"])


def test_a_recording_that_was_cut_short_is_drawn_only_as_far_as_it_goes(monkeypatch):
    traced = outcome(copying(20), traces=True)
    traced.activities[40:] = [one for one in traced.activities if one.doing is Doing.END]
    monkeypatch.setattr("dmalens.views.timeline.MAX_ACTIVITIES", 40)
    timeline = timeline_of(traced, Lines(copying(20).encode()))
    assert timeline["truncated"]
    assert timeline["end"] < traced.cycles / 2
    assert all(span["end"] <= timeline["end"] for name in tracks_of(timeline) for span in spans_of(timeline, name))


def test_each_link_of_a_wait_chain_has_a_track():
    found = run_of(HANG)
    lines = [line_of(HANG, words) for words in ("await_task(%drain", "start_task(%drain", "start_task(%fill")]
    assert [step["line"] for step in found["chain"]] == lines
    assert {step["agent"] for step in found["chain"]} <= {track.get("agent") for track in found["timeline"]["tracks"]}


def test_drawing_does_not_change_a_verdict():
    starved = design(
        [fifo("out", "a", "shim"), core("a", acquire("out", "Produce"), release("out", "Produce"), rounds=3)],
        transfer("drain", "out", 1024),
        wait(),
    )
    for text in (HANG, starved, copying(5)):
        found, untraced = run_of(text), outcome(text)
        assert (found["status"], found["cycles"]) == (untraced.status, untraced.cycles)


def test_the_grid_has_fifos_with_their_links_and_budgets():
    grid, tiles, ends = grid_of(TRANSPOSE)
    assert ends == [("fifo", "(0, 0)", ["(0, 1)"]), ("fifo", "(0, 1)", ["(0, 2)"]), ("fifo", "(0, 2)", ["(0, 0)"])]
    assert [(one["linked"], one["family"]) for one in grid["connections"]] == [([1], 0), ([0], 0), ([], 1)]
    assert tiles["(0, 1)"] == {
        "memory": (128, 512 * 1024),
        "BDs": (4, 48),
        "locks": (2, 64),
        "MM2S": (1, 6),
        "S2MM": (1, 6),
    }
    assert tiles["(0, 0)"]["BDs"] == (2, 16)


def test_the_grid_tells_kinds_of_connection_apart_and_shows_a_tile_that_is_too_full():
    declarations = [
        fifo("near", "a", "b", words=16384),
        fifo("wide", "mem", "a", "far"),
        "aie.flow(%shim, DMA : 1, %far, DMA : 1)",
        "aie.packet_flow(3) {\n  aie.packet_source<%b, DMA : 0>\n  aie.packet_dest<%shim, DMA : 0>\n}",
        "aie.cascade_flow(%b, %a)",
    ]
    _, tiles, ends = grid_of(design(declarations))
    assert sorted(ends) == [
        ("cascade", "(0, 3)", ["(0, 2)"]),
        ("fifo", "(0, 1)", ["(0, 2)", "(2, 4)"]),
        ("flow", "(0, 0)", ["(2, 4)"]),
        ("packet", "(0, 3)", ["(0, 0)"]),
        ("shared", "(0, 2)", ["(0, 3)"]),
    ]
    _, tiles, _ = grid_of(design([fifo("big", "mem", "a", words=16384)]))
    assert tiles["(0, 2)"]["memory"] == (2 * 65536, 65536)


def test_tiles_that_are_not_placed_get_cells_of_their_own():
    tiles = [
        f"%t{index} = aie.logical_tile<{kind}>(?, ?)"
        for index, kind in enumerate(["CoreTile"] * 9 + ["MemTile", "ShimNOCTile"])
    ]
    grid, _, _ = grid_of(design(tiles))
    assert len({tuple(tile["cell"]) for tile in grid["tiles"]}) == 16
    assert sum(not tile["placed"] for tile in grid["tiles"]) == 11


def test_the_grid_says_what_it_leaves_out():
    grid, _, ends = grid_of(
        design([fifo("odd", "a", "far", depth="[1, 2, 3]"), fifo("in", "shim", "mem"), link("@in", "@odd")])
    )
    assert len(ends) == 1
    assert grid["note"] == "Not drawn: 1 fifo op that could not be read."


@pytest.mark.parametrize(
    ("text", "facts", "faults"),
    [
        (walking("8x8", [4, 4], [8, 1], 36), "16 elements (64 bytes) from offset 36, sizes `[4, 4]`", None),
        (walking("8x8", [4, 4], [8, 1], 44), "", "Overrun: step 12 is at element 68. The walk reaches 71"),
        (walking("64", [3, 8], [4, 1]), "Overlap: element 4 is visited at step 4, and again at step 8", None),
        (walking("64", [3, 8], [4, 1], direction="S2MM"), "", "Overlap: element 4 is written at step 4"),
        (walking("64", [5, 1, 1, 64], [0, 0, 0, 1]), "Every element is visited 5 times", None),
        (walking("?", [4, 4], [100, 1], 4000), "from offset 4,000", None),
        (walking("64", [0, 8], [8, 1]), "It moves nothing", None),
        (walking("64", [2**40, 2**40], [1, 1]), "too large to draw", None),
    ],
)
def test_a_pattern_in_words(text, facts, faults):
    [side] = pattern_of(text)["sides"]
    assert facts in " ".join(side["facts"])
    assert [faults in fault for fault in side["faults"]] == ([True] if faults else [])


def test_what_is_only_known_at_run_time_is_never_an_overrun():
    text = walking("64", [16, 8], [8, 1]).replace("%data: ", "%n: i32, %data: ")
    assert pattern_of(text)["sides"][0]["overrun"]
    [moved] = pattern_of(text.replace("offset = 0", "offset = %n"))["sides"]
    assert (moved["faults"], moved["size"]) == ([], None)
    [unsized] = pattern_of(text.replace("sizes = [16,", "sizes = [%n,"))["sides"]
    assert unsized["facts"] == ["Its sizes or strides are only known at run time."]


@pytest.mark.parametrize(
    ("shape", "sizes", "strides", "row"),
    [("32x48", [4, 4], [96, 1], 48), ("819200", [40, 32, 32], [32, 1280, 1], 1280), ("4096", [2048], [2], 64)],
)
def test_a_buffer_is_laid_out_in_its_likely_rows(shape, sizes, strides, row):
    assert pattern_of(walking(shape, sizes, strides))["sides"][0]["rowLengths"][0] == row


def walk_of(side):
    return side["offset"], [(one["size"], one["stride"]) for one in side["dimensions"]], side["size"]


def test_a_view_is_drawn_over_its_buffer_as_the_first_iteration_has_it():
    source, target = pattern_of(TILES, "dma.start_transfer")["sides"]
    assert (source["title"], walk_of(source)) == (
        "Reads `%matrix` : `memref<32x48xf64>`",
        (400, [(8, 48), (16, 1)], 1536),
    )
    assert "in which `%row` is 8" in source["facts"][-1]
    assert (walk_of(target), target["facts"][-1]) == ((0, [(8, 16), (16, 1)], 128), source["facts"][-1])
    unplaced, _ = pattern_of(TILES.replace("[%row, 16]", "[%row, %column]"), "dma.start_transfer")["sides"]
    assert walk_of(unplaced) == (0, [(8, 48), (16, 1)], None)


def test_a_task_in_a_loop_is_drawn_as_its_first_iteration():
    head = "%c8 = arith.constant 8 : i32\n%c64 = arith.constant 64 : i32\nscf.for %i = %c8 to %c64 step %c8 : i32 {\n%task ="
    text = walking("64", [8], [1], "%i").replace("%task =", head).replace("start_task(%task)", "start_task(%task)\n}")
    assert walk_of(pattern_of(text)["sides"][0]) == (8, [(8, 1)], 64)


def test_the_stride_of_a_tagged_transfer_is_on_its_slower_side():
    text = """\
func.func @store(%fast: memref<32xf32, 1>, %slow: memref<16x64xf32>, %tag: memref<1xi32>) {
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  affine.for %i = 2 to 4 {
    affine.dma_start %fast[0], %slow[%i * 4, 8], %tag[0], %c32, %c64, %c8 : memref<32xf32, 1>, memref<16x64xf32>, memref<1xi32>
  }
  return
}"""
    sides = pattern_of(text, "affine.dma_start")["sides"]
    assert [walk_of(side) for side in sides] == [(0, [(32, 1)], 32), (520, [(4, 64), (8, 1)], 1024)]


def test_the_cursor_finds_a_transfer_from_any_op_of_its_task():
    text = walking("64", [64], [1])
    for cursor in ("%task =", "      aie.dma_bd", "\n      aie.end", "aie.end", "aiex.dma_start_task"):
        assert pattern_of(text, cursor)["line"] == 5, cursor
    assert pattern_of(text, "aie.tile") is None
    assert pattern_of(TRANSPOSE, "@columns(%mem")["sides"][0]["dimensions"] == [
        {"size": 4, "stride": 1},
        {"size": 4, "stride": 4},
    ]


def test_the_run_around_the_cursor_is_shown_first_or_else_one_that_fails():
    text = f"{TRANSPOSE}// -----\n{HANG}"
    assert data_of(text)["subject"] == 1
    assert data_of(text, cursor="aiex.npu.dma_wait")["subject"] == 0
    assert len({subject["name"] for subject in data_of(text)["subjects"]}) == 2


def test_a_circuit_has_a_node_for_each_op_and_an_edge_for_each_use():
    graph = data_of(COUNTER)["subjects"][0]["dataflow"]
    labels = [node["label"] for node in graph["nodes"]]
    assert labels == ["%go", "constant 1", "merge", "fork", "addi", "seq buffer [2]", "return"]
    ranks = [node["rank"] for node in graph["nodes"]]
    assert [edge["name"] for edge in graph["edges"] if ranks[edge["source"]] >= ranks[edge["target"]]] == ["%held"]
    assert [edge["name"] for edge in graph["edges"] if edge["source"] == 3] == ["%copies#0", "%copies#1", "%copies#2"]


def test_the_blocked_cycle_of_a_circuit_is_marked_and_nothing_else():
    subject = data_of(STUCK)["subjects"][0]
    nodes, edges = subject["dataflow"]["nodes"], subject["dataflow"]["edges"]
    assert {node["label"]: node["steps"] for node in nodes if node["steps"]} == {
        "return": [1],
        "fork": [2],
        "addi": [3],
        "seq buffer [2]": [4],
    }
    assert {edge["name"] for edge in edges if edge["blocked"]} == {"%copies#1", "%sum", "%late", "%copies#0"}
    assert [edge["name"] for edge in edges if edge["tokens"]] == ["%x"]
    assert subject["run"]["reason"]["text"] == "the circuit never returns"


def test_a_wait_inside_an_instance_is_marked_on_the_instance():
    outer = """\
handshake.func @main(%x: i32, %go: none, ...) -> (i32, none) {
  %r:2 = instance @stuck(%x, %go) : (i32, none) -> (i32, none)
  return %r#0, %r#1 : i32, none
}"""
    nodes = data_of(STUCK + outer)["subjects"][1]["dataflow"]["nodes"]
    assert [node["label"] for node in nodes if node["steps"]] == ["@stuck", "return"]


def test_a_headline_keeps_what_qualifies_the_hang():
    assert headline("never: a; c (in some orders)", ["a", "b", "c"]) == "never (in some orders)"
    assert headline("never: no token", ["a token"]) == "never: no token"


def test_a_huge_circuit_is_cut_down(monkeypatch):
    monkeypatch.setattr(dataflow, "MOST_NODES", 4)
    graph = data_of(COUNTER)["subjects"][0]["dataflow"]
    assert (len(graph["nodes"]), graph["leftOut"]) == (4, 3)


@pytest.mark.parametrize("seed", range(30))
def test_nothing_in_a_layout_overlaps(seed):
    chance = random.Random(seed)
    widths = [chance.uniform(20, 120) for _ in range(chance.randint(1, 30))]
    edges = [Arrow(*chance.choices(range(len(widths)), k=2), 0.0, 0.0) for _ in range(chance.randint(0, 50))]
    layout = lay_out(widths, edges)
    boxes = [
        (rank, middle - width / 2, middle + width / 2)
        for rank, middle, width in zip(layout.ranks, layout.middles, widths, strict=True)
    ]
    boxes += [(rank, across - 1, across + 1) for bends in layout.bends for across, rank in bends]
    assert all(0 <= left < right <= layout.width for _, left, right in boxes)
    assert all(one[0] != other[0] or one[2] < other[1] for one, other in itertools.pairwise(sorted(boxes)))
    for edge, bends in zip(edges, layout.bends, strict=True):
        path = [layout.ranks[edge.source], *(rank for _, rank in bends), layout.ranks[edge.target]]
        assert all(abs(one - other) <= 1 for one, other in itertools.pairwise(path))


@pytest.mark.parametrize("whole", [TRANSPOSE, HANG, COUNTER, STUCK, TILES])
def test_a_half_typed_file_still_gives_a_page(whole):
    chance = random.Random(0)
    for _ in range(60):
        at = chance.randrange(len(whole))
        text = whole[:at] + whole[at + chance.choice([1, 5, 40, 10_000]) :]
        assert data_of(text, cursor=text[at : at + 9])["source"] == text


def test_the_command_writes_the_page_and_keeps_its_verdict(tmp_path):
    done = run("sim", ROOT / "examples" / "wait_before_fill.mlir", "--html", tmp_path / "page.html")
    assert (done.returncode, done.stdout.partition("\n")[0]) == (1, "@run: deadlock")
    written = data_in((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert written["subjects"] == data_in(page_of(HANG))["subjects"]
    refused = run("sim", "-", "--html", tmp_path / "missing" / "page.html", stdin=HANG)
    assert (refused.returncode, "No such file" in refused.stderr) == (2, True)
