"""Correct designs that the file does not fully show. None may get an error or a warning."""

import pytest

import dmalens
from support.designs import BUFFER, acquire, copier, core, design, fifo, release, transfer, wait

FIFOS = [fifo("in", "shim", "a"), fifo("out", "a", "shim")]
PIPE = [*FIFOS, copier("a", "in", "out")]
ROUND_TRIP = [transfer("fill", "in", 1024), transfer("drain", "out", 1024), wait()]
COPY = [acquire("in", "Consume"), acquire("out", "Produce"), release("in", "Consume"), release("out", "Produce")]
GO = ["%go = aie.lock(%a) {init = 0 : i32}"]
TAKE_GO = ["%one = arith.constant 1 : i32", "aie.use_lock(%go, AcquireGreaterEqual, %one)"]
SYNC = "aiex.npu.sync {channel = 1 : i32, column = 0 : i32, column_num = 1 : i32, direction = 0 : i32, row = 0 : i32, row_num = 1 : i32}"
SECOND_HALF = transfer("fill2", "in", 512).replace("len =", "offset = 512 len =")


def beside(*ops):
    return f"aie.runtime_sequence @other(%src: {BUFFER}, %dst: {BUFFER}) {{\n" + "\n".join(ops) + "\n}"


def across(connection):
    """The kernels of two cores pass the data between them. The input's descriptor is then used again."""
    cores = [
        core("a", acquire("in", "Consume"), release("in", "Consume")),
        core("b", acquire("out", "Produce"), release("out", "Produce")),
    ]
    again = [
        "aiex.dma_free_task(%fill)",
        transfer("fill2", "in", 1024),
        transfer("drain2", "out", 1024),
        wait("drain2"),
    ]
    return design([FIFOS[0], fifo("out", "b", "shim"), connection, *cores], *ROUND_TRIP, *again)


DESIGNS = {
    "in place, read in two parts": design(
        PIPE, transfer("fill", "in", 512), SECOND_HALF, transfer("drain", "out", 1024, "src"), wait()
    )
    .replace("512", "8192")
    .replace("1024", "16384"),
    "a cascade in kernels": across("aie.cascade_flow(%b, %a)"),
    "a stream in kernels": across("aie.flow(%a, Core : 0, %b, Core : 0)"),
    "a lock passed to a kernel": design(
        [*FIFOS, *GO, "func.func private @k(index)", core("a", "func.call @k(%go) : (index) -> ()", *TAKE_GO, *COPY)],
        *ROUND_TRIP,
    ),
    "a lock that another sequence sets": design(
        [*FIFOS, *GO, core("a", *TAKE_GO, *COPY), beside("aiex.set_lock(%go, 4)")], *ROUND_TRIP
    ),
    "an input that another sequence drains": design(
        [*PIPE, beside(transfer("drain", "out", 8192), wait())], transfer("fill", "in", 8192)
    ),
    "a sync on a pinned channel": design(
        [FIFOS[0], fifo("out", "a", "shim", attributes="{cons_dma_channels = array<i32: 1>}"), PIPE[2]],
        *ROUND_TRIP[:2],
        SYNC,
    ),
    "rounds of a pool that is resized": design(
        [FIFOS[0], fifo("out", "a", "shim", depth="4 : i32", attributes="{iter_count = 1 : i32}"), PIPE[2]],
        *ROUND_TRIP,
        legacy=True,
    ),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_nothing_is_condemned(name):
    assert [found.message for found in dmalens.check(DESIGNS[name]) if found.severity in ("error", "warning")] == []


def test_a_core_on_a_shim_tile_is_named():
    declarations = [fifo("in", "mem", "shim"), core("shim", acquire("in", "Consume"), release("in", "Consume"))]
    (found,) = dmalens.check(design(declarations))
    assert found.message == "`aie.core` needs a core tile, and (0, 0) is a shim tile"
