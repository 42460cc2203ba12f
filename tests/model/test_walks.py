"""The symbolic answers about strided walks agree with visiting every element."""

import itertools
import os
import random
import re
import tracemalloc

import pytest

from dmalens_parser.document import Document
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.targets import TARGETS
from dmalens_sim.aie.model.transfers import transfers_of
from dmalens_sim.engine.memory import UNKNOWN_BYTE, Memory
from dmalens_sim.model.patterns import Pattern
from support import fixed, quick_check

SEEDS = range(int(os.environ.get("DMALENS_EXAMPLES", "300")))


def visits(offset, dimensions):
    found = [offset]
    for size, stride in dimensions:
        found = [at + index * stride for at in found for index in range(size)]
    return found


def small_walk(seed):
    pick = random.Random(seed)
    return Pattern(
        pick.randrange(-2, 30), [(pick.randint(1, 5), pick.randint(-3, 12)) for _ in range(pick.randint(1, 4))]
    )


def test_the_first_index_outside_is_exact():
    verdicts = set()
    for seed in SEEDS:
        walk, capacity = small_walk(seed), 20 + seed % 60
        indices = itertools.product(*[range(size) for size, _ in walk.dimensions])
        steps = zip(indices, visits(walk.offset, walk.dimensions), strict=True)
        first = next((list(index) for index, at in steps if not 0 <= at < capacity), None)
        assert walk.first_outside(capacity) == first, seed
        verdicts.add(first is None)
    assert verdicts == {True, False}


def test_a_revisit_is_found_exactly_when_there_is_one():
    verdicts = set()
    for seed in SEEDS:
        walk = small_walk(seed)
        elements, found = visits(walk.offset, walk.dimensions), walk.revisit()
        assert (found is None) == (len(set(elements)) == len(elements)), seed
        if found:
            assert found[0] != found[1]
            assert walk.element(found[0]) == walk.element(found[1])
            assert all(
                0 <= index < size for one in found for index, (size, _) in zip(one, walk.dimensions, strict=True)
            )
        verdicts.add(found is None)
    assert verdicts == {True, False}


def test_pieces_must_keep_the_elements_and_their_order():
    whole = Pattern(3, [(4, 10), (6, 1)])
    assert whole.is_divided_into([Pattern(3, [(3, 10), (2, 3), (3, 1)]), Pattern(33, [(4, 1)]), Pattern(37, [(2, 1)])])
    assert not whole.is_divided_into([Pattern(23, [(2, 10), (6, 1)]), Pattern(3, [(2, 10), (6, 1)])])
    assert not whole.is_divided_into([Pattern(3, [(6, 1), (4, 10)])])
    assert not whole.is_divided_into([Pattern(3, [(3, 10), (6, 1)])])
    assert not whole.is_divided_into([Pattern(3, [(8, 1)]), Pattern(15, [(4, 1)]), Pattern(23, [(2, 10), (6, 1)])])


def oversized(pick, form):
    """A device with one transfer that breaks a field's limit."""
    element, step = pick.choice([("i32", 1), ("i32", 1), ("i16", 2), ("i8", 4)])
    dimensions = [(1, 0), (1, 0), (pick.choice([1, 2, 3]), 8192 * step), (pick.choice([2, 4]) * step, 1)]
    dimensions[pick.choice([2, 3])] = pick.choice([(1024, 8), (1031, 8), (1500, 12), (2, 2**21), (3, 2**20 + 4)])
    dimensions = [(size, stride * step) for size, stride in dimensions[:3]] + [
        dimensions[3] if step == 1 else (2 * step, 1)
    ]
    is_small = Pattern(0, dimensions).count() < 100
    dimensions[0] = pick.choice([(1, 0), (1, 0), (2, 64), (66 if is_small else 1, 16)])
    if step > 1 and Pattern(0, dimensions).count() < 50:
        dimensions[3] = (1100 * step, 1)
    sizes, strides = [[one[part] for one in dimensions] for part in (0, 1)]
    buffer, offset = f"memref<{2**28}x{element}>", pick.choice([0, 64])
    if form == "memcpy":
        offsets = [0, 0, 0, offset if strides[3] == 1 else 0]
        op = f"aiex.npu.dma_memcpy_nd(%a{offsets}{sizes}{strides}) {{id = 0 : i64, metadata = @in}} : {buffer}"
    else:
        length = sizes[1] * sizes[2] * sizes[3]
        records = ", ".join(f"<size = {size}, stride = {stride}>" for size, stride in dimensions)
        clauses = (
            f", {offset}, {length}, [{records}]"
            if form == "old task"
            else f" offset = {offset} len = {length} sizes = {sizes} strides = {strides}"
        )
        op = f"%t = aiex.dma_configure_task_for @in {{\n      aie.dma_bd(%a : {buffer}{clauses})\n      aie.end\n    }} {{repeat_count = {sizes[0] - 1} : i32}}\n    aiex.dma_start_task(%t)"
    return f"aie.device(npu2) {{\n  %s = aie.tile(0, 0)\n  aie.shim_dma_allocation @in(%s, MM2S, 0)\n  aie.runtime_sequence(%a: {buffer}) {{\n    {op}\n  }}\n}}\n"


def moved(source):
    """Every element that the sequence sends, in order, by the hardware's rule for runs."""
    elements = []
    for op in Document(source.encode()).chunks()[0].descendants():
        chain = transfers_of(op, TARGETS["npu2"])
        runs = (
            0
            if not chain
            else chain[0].sizes[0]
            if chain[0].form is Form.MEMCPY
            else (op.integer("repeat_count") or 0) + 1
        )
        for run, one in itertools.product(range(runs), chain):
            size, stride = (one.outer() or [(1, 0)])[0]
            assert Pattern(0, one.inner()).count() == one.length
            elements += visits(one.offset + run % size * stride, one.inner())
    return elements


@pytest.mark.parametrize("form", ["memcpy", "task", "old task"])
def test_a_new_layout_fits_and_moves_the_same_elements_in_the_same_order(form):
    titles = set()
    for seed in SEEDS[: len(SEEDS) // 4]:
        source = oversized(random.Random(seed), form)
        offered = [fix.title for finding in quick_check(source) for fix in finding.fixes]
        if offered:
            result = fixed(source, unsafe=True)
            assert [one.code for one in quick_check(result) if one.code != "queue-overflow"] == [], result
            assert moved(result) == moved(source), result
            titles.add(re.sub(r" .*", "", offered[0]))
    assert {"Factor", "Split"} <= titles


def test_a_memory_takes_room_only_for_what_is_written():
    memory = Memory("far", 1 << 25, 1)
    tracemalloc.start()
    memory.zero(3000)
    memory.write((1 << 25) - 2, [7, 8])
    memory.write(1022, [1, 2, 3, 4])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert memory.read(1021, 6) == [0, 1, 2, 3, 4, 0] and memory.read(2999, 2) == [0, UNKNOWN_BYTE]
    assert memory.read((1 << 25) - 3, 4) == [UNKNOWN_BYTE, 7, 8, UNKNOWN_BYTE] and peak < 100_000
