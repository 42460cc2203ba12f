"""What buffers hold: the writes of kernels, memory that nothing wrote, parameters, and the coverage of arguments."""

import json
import random
from collections import Counter

import pytest

import dmalens
from dmalens_sim.model.coverage import Tally, shape_of
from dmalens_sim.model.patterns import Pattern
from support import check, run
from support.designs import (
    BUFFER,
    acquire,
    copier,
    core,
    described,
    design,
    fifo,
    outcome,
    release,
    times,
    transfer,
    wait,
)

ENDS = [fifo("in", "shim", "a"), fifo("out", "a", "shim")]
COPY = [acquire("in", "Consume"), acquire("out", "Produce"), release("in", "Consume"), release("out", "Produce")]
KIND = "memref<256xi32>"
ONE = "%one = arith.constant 1 : i32"
TAKE, GIVE = "aie.use_lock(%free, AcquireGreaterEqual, %one)", "aie.use_lock(%full, Release, %one)"
CALL = f"func.call @make(%in0, %result) : ({KIND}, {KIND}) -> ()"


def sending(*body, attribute="", initial=""):
    """A core whose results leave from `%result`, by a program of its own."""
    ring = ["aie.use_lock(%full, AcquireGreaterEqual, %one)", f"aie.dma_bd(%result : {KIND} len = 256)"]
    ring += ["aie.use_lock(%free, Release, %one)", "aie.next_bd ^send"]
    declarations = [
        ENDS[0],
        f"func.func private @make({KIND}, {KIND} {attribute})",
        f'%result = aie.buffer(%a) {{sym_name = "result"}} : {KIND} {initial}',
        "%free = aie.lock(%a) {init = 1 : i32}",
        "%full = aie.lock(%a) {init = 0 : i32}",
        "aie.flow(%a, DMA : 0, %shim, DMA : 0)",
        "aie.shim_dma_allocation @out(%shim, S2MM, 0)",
        "\n".join(
            ["aie.mem(%a) {", ONE, "aie.dma_start(MM2S, 0, ^send, ^end)", "^send:", *ring, "^end:", "aie.end", "}"]
        ),
        core("a", ONE, COPY[0], *body, COPY[2]),
    ]
    return design(declarations, transfer("fill", "in", 1024), transfer("drain", "out", 1024), wait())


def codes(text, **options):
    return [one.code for one in check(text, **options)]


def test_a_kernel_writes_the_buffer_that_is_sent_and_that_nothing_else_fills():
    assert codes(sending(TAKE, CALL, GIVE)) == []
    (found,) = check(sending(CALL, TAKE, GIVE))
    assert found.code == "buffer-race" and "the core on (0, 2) writes `%result`" in found.message
    assert codes(sending(CALL, TAKE, GIVE, initial="= dense<0>")) == []


@pytest.mark.parametrize(
    ("attribute", "comment", "expected"),
    [
        ("{llvm.writeonly}", "", ["buffer-race"]),
        ('{bufferization.access = "read-write"}', "", ["buffer-race"]),
        ("", "// dmalens: kernel[@make: read, write]\n", ["buffer-race"]),
        ("{llvm.writeonly}", "// dmalens: kernel[ma*: ?, read]\n", []),
    ],
)
def test_a_stated_write_needs_no_guess(attribute, comment, expected):
    assert codes(comment + sending(CALL, TAKE, GIVE, attribute=attribute, initial="= dense<0>")) == expected


def test_a_buffer_that_its_kernel_only_reads_is_sent_unwritten(tmp_path):
    (found,) = check(sending(TAKE, CALL, GIVE, attribute="{llvm.readonly}"))
    assert (found.severity, found.message) == ("warning", "this sends `%result`, which nothing writes")
    (tmp_path / "a.mlir").write_text(sending(TAKE, CALL, GIVE))
    (tmp_path / "dmalens.toml").write_text('kernels = { make = ["read", "read"] }')
    assert "warning[unwritten-memory]" in run("check", str(tmp_path)).stdout
    (tmp_path / "dmalens.toml").write_text('kernels = { make = ["reed"] }')
    assert "unknown effect `reed`; did you mean `read`?" in run("check", str(tmp_path)).stderr


def test_a_kernel_comment_that_cannot_be_read_says_so():
    (found,) = check("// dmalens: kernel[make: in, out]\n" + sending(TAKE, CALL, GIVE))
    assert found.code == "undecided" and "one of `read`, `write`, `none`, `?`" in found.message


def with_parameter(body, writes=(0,)):
    declarations = [*ENDS, '%rtp = aie.buffer(%a) {sym_name = "rtp"} : memref<2xi32>', core("a", *body)]
    ops = [ONE, *[f"aiex.npu.rtp_write(@rtp, {slot}, %one) : i32" for slot in writes]]
    return design(declarations, *ops, transfer("fill", "in", 1024), transfer("drain", "out", 1024), wait())


LOAD = "%p = memref.load %rtp[%c0] : memref<2xi32>"
STEERED = [
    "%rounds = arith.index_cast %p : i32 to index",
    "scf.for %i = %c0 to %rounds step %c1 {",
    COPY[1],
    COPY[3],
    "}",
]


@pytest.mark.parametrize("rest", [[COPY[1], COPY[3]], STEERED])
def test_a_parameter_that_is_read_before_any_input_races_with_its_write(rest):
    (found,) = check(with_parameter([LOAD, COPY[0], *rest, COPY[2]]))
    assert found.message == "the core on (0, 2) may read element 0 of `%rtp` before the sequence has written it"
    assert check(with_parameter([COPY[0], LOAD, *rest, COPY[2]])) == []


def test_a_parameter_that_steers_a_core_and_is_never_written():
    (found,) = check(with_parameter([COPY[0], LOAD, *STEERED, COPY[2]], writes=[1]))
    assert (found.code, found.severity) == ("unwritten-memory", "warning") and "element 0 of `%rtp`" in found.message


def blocks(reads, writes):
    ops = []
    for at, (read, write) in enumerate(zip(reads, writes, strict=True)):
        ops += [transfer(f"fill{at}", "in", 256).replace("len =", f"offset = {256 * read} len =")]
        ops += [
            transfer(f"drain{at}", "out", 256).replace("len =", f"offset = {256 * write} len ="),
            wait(f"drain{at}"),
        ]
        ops += [f"aiex.dma_free_task(%fill{at})"]
    return design([*ENDS, copier("a", "in", "out")], *ops).replace(BUFFER, "memref<1024xi32>")


@pytest.mark.parametrize(
    ("reads", "writes", "expected"),
    [
        ([0, 1, 2, 3], [3, 2, 1, 0], []),
        ([0, 1, 2, 3, 0, 1, 2, 3], [0, 1, 2, 3] * 2, []),
        (
            [0, 0, 0, 0],
            [0, 1, 2, 3],
            ["warning: nothing reads elements 256 to 1,023 of `%src`, while element 0 is read again"],
        ),
        (
            [0, 0],
            [2, 3],
            [
                "info: nothing reads elements 256 to 1,023 of `%src`, which are its last",
                "info: nothing writes elements 0 to 511 of `%dst`, which are its first",
            ],
        ),
        ([0, 3, 3], [0, 1, 3], ["warning: nothing writes elements 512 to 767 of `%dst`"]),
        (
            [0, 1, 1, 3],
            [0, 1, 2, 3],
            ["warning: nothing reads elements 512 to 767 of `%src`, while element 256 is read more often than others"],
        ),
    ],
)
def test_the_coverage_of_the_arguments(reads, writes, expected):
    found = dmalens.check(blocks(reads, writes), select=["buffer-coverage", "overlapping-write"])
    assert [f"{one.severity}: {one.message}" for one in found] == expected


def test_sim_reports_and_draws_the_coverage():
    text = blocks([0, 3, 3], [0, 1, 3])
    assert "%dst      written  768       1,024  ################........########" in run("sim", "-", stdin=text).stdout
    (ran,) = json.loads(run("sim", "-", "--output-format", "json", stdin=text).stdout)["runs"]
    assert ran["coverage"] == [
        {"name": "%src", "elements": 1024, "read": 512, "written": 0},
        {"name": "%dst", "elements": 1024, "read": 0, "written": 768},
    ]


@pytest.mark.parametrize(
    ("row", "column"), [(256 * 90, 256), (256 * 91, 256), (256, 256 * 70), (0, 512), (256 * 40, 256)]
)
def test_loops_that_are_skipped_cover_what_they_would(row, column):
    address = [f"%row = arith.constant {row} : index", f"%column = arith.constant {column} : index"]
    inner = ["%x = arith.muli %i90, %column : index", "%at = arith.addi %x, %y : index"]
    inner += ["%to = arith.index_cast %at : index to i32"]
    for name, channel in (("fill", "in"), ("drain", "out")):
        inner.append(transfer(name, channel, 256).replace("len =", "offset = %to len ="))
    loops = times(70, "%y = arith.muli %i70, %row : index", times(90, *inner, wait(), "aiex.dma_free_task(%fill)"))
    text = design([*ENDS, copier("a", "in", "out")], *address, loops).replace(BUFFER, f"memref<{256 * 6400}xi32>")
    skipping, whole = outcome(text), outcome(text, may_skip=False)
    assert described(skipping)[3] == described(whole)[3] != [[], []] and 5 * skipping.steps < whole.steps
    assert [one.kind for one in skipping.hazards] == [one.kind for one in whole.hazards]


def test_a_tally_agrees_with_visiting_each_byte():
    rng = random.Random(15)
    for _ in range(400):
        walks, visits = {}, Counter()
        for _ in range(rng.randint(1, 3)):
            dimensions = [(rng.randint(1, 5), rng.choice([0, 2, 4, 6, 16, 40])) for _ in range(rng.randint(0, 3))]
            shape, repeats = shape_of(dimensions, 2)
            for offset in [rng.choice([4, 8, 40]) * at for at in range(rng.randint(1, 5))]:
                walks.setdefault(shape, Counter())[offset] += repeats
                walk = Pattern(offset, dimensions)
                visits.update(
                    walk.element(walk.indices_at(step)) + byte for step in range(walk.count()) for byte in (0, 1)
                )
        tally = Tally(1000, walks)
        again = {byte for byte in range(1000) if tally.again >> byte // tally.grain & 1}
        assert (tally.count(), tally.end(), tally.volume) == (len(visits), max(visits) + 1, visits.total())
        assert tally.first_gap()[0] == min(set(range(1001)) - set(visits))
        assert again == {byte for byte, count in visits.items() if count > tally.rounds}
