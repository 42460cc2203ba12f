"""`upgrade-syntax` on the AIE dialects."""

import os
import re
from collections import Counter

import pytest

import dmalens
from dmalens_analysis.aie.passes.upgrade_syntax import PASS
from dmalens_analysis.config import Config
from dmalens_analysis.simulation import entry_points, request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from support import FIXTURES, run, shared


def upgraded(source):
    result = PASS.run(Document(source.encode()), Config(), {})
    assert result.data is not None, result.findings[0].message
    assert not File(Document(result.data), Config()).legacy
    return result.data.decode()


def verdicts(source):
    file = File(Document(source.encode()), Config())
    return [run_entry(file, entry, request_for(file)).status for entry in entry_points(file)]


def in_device(*ops, name="npu1"):
    return "\n".join([f"aie.device({name}) {{", "%t = aie.tile(0, 2)", "%s = aie.tile(0, 0)", *ops, "}"])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_design_in_the_oldest_spellings(newline):
    old, new = [(FIXTURES / f"upgrade_{age}.mlir").read_text().replace("\n", newline) for age in ("before", "after")]
    assert upgraded(old) == new
    assert upgraded(new) == new
    assert dmalens.check(new, ignore=["unserved-fifo"]) == []
    assert verdicts(old) == verdicts(new) == ["completed"]


FIFO = "aie.objectfifo @f(%t, {{%u}}, {}) {}: !aie.objectfifo<memref<8xi32>>"
BUFFER = "%b = aie.buffer(%t) : memref<64xi32>"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FIFO.format("2 : i32", "{memtile_repeat = 2 : i32} "), FIFO.format("2 : i32", "{repeat_count = 3 : i32} ")),
        (
            FIFO.format("2 : i32", "{via_shared_mem = 1 : i32} "),
            FIFO.format("2 : i32", "") + "\naie.objectfifo.allocate @f(%u)",
        ),
        (
            "aie.dma_bd(%b : memref<64xi32>, 0, 8, [<2, 16>, <4, 1>])",
            "aie.dma_bd(%b : memref<64xi32> offset = 0 len = 8 sizes = [2, 4] strides = [16, 1])",
        ),
        (
            "aie.dma_bd(%b : memref<64xi32>) {bd_id = 1 : i32, len = 8 : i32}",
            "aie.dma_bd(%b : memref<64xi32> len = 8) {bd_id = 1 : i32}",
        ),
        (
            "aie.dma_bd(%b : memref<64xi32>, 0, // the start\n 8)",
            "// the start\naie.dma_bd(%b : memref<64xi32> offset = 0 len = 8)",
        ),
        (
            '"aie.dma_bd"(%b) <{len = 8 : i32, offset = 4 : i32}> : (memref<64xi32>) -> () loc("a.py":1:1)',
            'aie.dma_bd(%b : memref<64xi32> offset = 4 len = 8) loc("a.py":1:1)',
        ),
        ("AIE.dmaBd(<%b : memref<64xi32>, 0, 8>, 0)", "aie.dma_bd(%b : memref<64xi32> offset = 0 len = 8)"),
        ("aie.flow(%s, DMA : 0, %t, Ctrl : 0)", "aie.flow(%s, DMA : 0, %t, TileControl : 0)"),
    ],
)
def test_one_op(old, new):
    before = ["%u = aie.tile(0, 3)", BUFFER]
    assert upgraded(in_device(*before, old)) == in_device(*before, new)


def test_an_end_keeps_the_depth_that_it_really_had():
    held = "%h = aie.objectfifo.acquire @f(Consume, 3) : !aie.objectfifosubview<memref<8xi32>>"
    source = in_device("%u = aie.tile(2, 4)", FIFO.format("2 : i32", ""), f"aie.core(%u) {{\n{held}\naie.end\n}}")
    assert "[2 : i32, 4 : i32]" in upgraded(source)
    assert "%h_0, %h_1, %h_2 = " in upgraded(source)


@pytest.mark.parametrize(
    ("ops", "reason"),
    [
        ("%far = aie.tile(4, 2)\naiex.runtime_sequence() {\n}", "today's `npu1` has four"),
        (
            "aie.shim_dma_allocation @in(MM2S, 0, 0)\naiex.runtime_sequence(%a: memref<8x8xi32>) {\naiex.npu.dma_memcpy_nd(0, 0, %a[0, 0, 1, 0][1, 1, 2, 4][0, 0, 16, 1]) {id = 0 : i64, metadata = @in} : memref<8x8xi32>\n}",
            "here the two differ",
        ),
        (f"{BUFFER}\naie.dma_bd(%b : memref<64xi32>, 0, 8, pad_value = 3)", "no longer has a `pad_value`"),
        ("aiex.runtime_sequence( {\n}", "the file has an error"),
    ],
)
def test_what_changed_its_meaning_is_refused(ops, reason):
    done = run("opt", "-", "--pass", "upgrade-syntax", stdin=in_device(ops))
    assert (done.returncode, done.stdout) == (1, "")
    assert reason in done.stderr


def test_the_working_designs_keep_their_verdicts_and_comments_and_gain_no_error():
    corpus = shared("corpus")
    changed = 0
    for name in (corpus / "aie/known-good.txt").read_text().split():
        old = (corpus / name).read_text()
        new = upgraded(old)
        if new != old:
            changed += 1
            assert Counter(re.findall("//.*", new)) == Counter(re.findall("//.*", old)), name
            assert [found.message for found in dmalens.check(new, simulate=False) if found.severity == "error"] == [], (
                name
            )
            if len(old) < 50_000 or os.environ.get("DMALENS_PURE") != "1":  # the pure build takes minutes
                assert verdicts(new) == verdicts(old), name
    assert changed > 50
