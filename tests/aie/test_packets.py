"""Packet flows that are not routed: their headers, the order of arrival, out-of-order channels and control packets."""

import pytest

from support import check, check_findings
from support.designs import core, design, outcome, transfer, wait

ONE = "%one = arith.constant 1 : i32"
ALLOCATIONS = ["aie.shim_dma_allocation @in(%shim, MM2S, 0)", "aie.shim_dma_allocation @out(%shim, S2MM, 0)"]
LOCKS = ["%free = aie.lock(%a, 0) {init = 1 : i32}", "%full = aie.lock(%a, 1) {init = 0 : i32}"]


def flow(number, source, dest, attributes=""):
    return f"aie.packet_flow({number}) {{\n  aie.packet_source<{source}>\n  aie.packet_dest<{dest}>\n}} {attributes}"


def bd(buffer, words, packet=None, attributes="", offset=0):
    header = "" if packet is None else f"packet = #aie.packet_info<pkt_type = 0, pkt_id = {packet}>"
    attributes = ", ".join(filter(None, [header, attributes]))
    return f"aie.dma_bd(%{buffer} : memref<64xi32> offset = {offset} len = {words}) {{{attributes}}}"


def locked(takes, descriptor, gives, count=1):
    number = "%one" if count == 1 else "%two"
    return f"aie.use_lock(%{takes}, AcquireGreaterEqual, {number})\n{descriptor}\naie.use_lock(%{gives}, Release, %one)"


def program(tile, *channels):
    """Each channel is the head of its `aie.dma_start`, its attributes and its blocks, which run once."""
    lines = [ONE, "%two = arith.constant 2 : i32"]
    for at, (head, attributes, *blocks) in enumerate(channels):
        lines.append(f"aie.dma_start({head}, ^bd{at}_0, ^after{at}) {{{attributes}}}")
        for index, block in enumerate(blocks):
            following = f"bd{at}_{index + 1}" if index + 1 < len(blocks) else f"after{len(channels) - 1}"
            lines += [f"^bd{at}_{index}:", block, f"aie.next_bd ^{following}"]
        lines.append(f"^after{at}:")
    return "\n".join([f"aie.{'memtile_dma' if tile == 'mem' else 'mem'}(%{tile}) {{", *lines, "aie.end", "}"])


def from_core(descriptor, *stores, words=16):
    """A core fills `%data`, which leaves on a channel that has a route for id 3."""
    body = [ONE, "%three = arith.constant 3 : i32", "%four = arith.constant 4 : i32"]
    body += ["aie.use_lock(%free, AcquireGreaterEqual, %one)", *stores, "aie.use_lock(%full, Release, %one)"]
    declarations = [*ALLOCATIONS, *LOCKS, "%data = aie.buffer(%a) : memref<64xi32>", core("a", *body, rounds=1)]
    declarations += [flow(3, "%a, DMA : 0", "%shim, DMA : 0")]
    declarations += [program("a", ("MM2S, 0", "", locked("full", descriptor, "free")))]
    return design(declarations, transfer("drain", "out", words), wait())


def store(value, index="%c0"):
    return f"memref.store %{value}, %data[{index}] : memref<64xi32>"


def messages(text, code):
    return [one.message for one in check(text) if one.code == code]


def test_a_header_that_a_core_writes_is_followed():
    text = from_core(bd("data", 17), store("three"))
    assert check(text) == [] and outcome(text).status == "completed"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (from_core(bd("data", 17), store("four")), "its first word is its header, with id 4"),
        (from_core(bd("data", 16), store("three", "%c1")), "sends no packet header and nothing writes one"),
        (from_core(bd("data", 17, packet=3), store("three")), "adds a packet header to a buffer that begins with one"),
        (
            from_core(bd("data", 16, packet=4), store("four", "%c1")),
            "sends packet id 4, and its channel has routes only",
        ),
    ],
)
def test_a_wrong_header(text, words):
    (message,) = messages(text, "packet-header")
    assert words in message


def test_a_header_that_a_kernel_may_overwrite_is_the_basis_of_no_hang():
    def with_kernel(text):
        text = text.replace("  aie.core", "  func.func private @fill(memref<64xi32>)\n  aie.core")
        return text.replace(
            "aie.use_lock(%full, Release",
            "func.call @fill(%data) : (memref<64xi32>) -> ()\naie.use_lock(%full, Release",
        )

    (assumption,) = outcome(with_kernel(from_core(bd("data", 17), store("three")))).assumptions
    assert "leave the header in the first word of this buffer as it is" in assumption[1]
    starved = outcome(with_kernel(from_core(bd("data", 17), store("three"), words=32)))
    assert starved.reason() == "this sends its first word as its header, and that may change"


def test_a_header_may_come_in_with_the_data():
    receiving, sending = locked("free", bd("data", 17), "full"), locked("full", bd("data", 17), "free")
    declarations = [
        *ALLOCATIONS,
        *LOCKS,
        "%data = aie.buffer(%a) : memref<64xi32>",
        "aie.flow(%shim, DMA : 0, %a, DMA : 0)",
    ]
    declarations += [
        flow(3, "%a, DMA : 0", "%shim, DMA : 0"),
        program("a", ("S2MM, 0", "", receiving), ("MM2S, 0", "", sending)),
    ]
    text = design(declarations, transfer("fill", "in", 17), transfer("drain", "out", 16), wait())
    assert [(one.severity, one.code) for one in check(text)] == [("hint", "undecided")]
    (message,) = messages(text.replace("len = 16", "len = 17"), "packet-header")
    assert "its receiver expects all its words as data" in message


def test_a_payload_that_begins_like_a_header_is_let_be_if_its_length_is_right():
    assert check(from_core(bd("data", 16, packet=3), store("three"))) == []


def test_completed_assumes_a_safe_routing():
    (assumption,) = outcome(gathering([SHORT, LONG], [bd("data", 8), bd("data", 16, offset=8)])).assumptions
    assert assumption[1] == "the router parts the packet flows that could block each other"


def test_a_word_too_many_stays_behind():
    (message,) = messages(from_core(bd("data", 17, packet=3), store("four")), "volume-mismatch")
    assert message == "the transfers on `@out` take 16 words, which ends inside an object of 17 words"


def gathering(sent, received, attributes="", kept=""):
    """The mem tile sends packets to one channel of a core, which passes the buffer on once it has had two."""
    declarations = [*ALLOCATIONS, LOCKS[0].replace("1 : i32", "2 : i32"), LOCKS[1]]
    declarations += ["%table = aie.buffer(%mem) : memref<64xi32> = dense<7>", "%data = aie.buffer(%a) : memref<64xi32>"]
    declarations += [flow(number, "%mem, DMA : 0", "%a, DMA : 0", kept) for number in (1, 2)]
    declarations += ["aie.flow(%a, DMA : 0, %shim, DMA : 0)", program("mem", ("MM2S, 0", "", *sent))]
    taking = ("S2MM, 0", attributes, *[locked("free", one, "full") for one in received])
    declarations.append(program("a", taking, ("MM2S, 0", "", locked("full", bd("data", 24), "free", count=2))))
    return design(declarations, transfer("drain", "out", 24), wait())


SHORT, LONG = bd("table", 8, packet=1), bd("table", 16, packet=2)


def test_packets_must_come_in_the_order_of_the_chain():
    received = [bd("data", 8, packet=1), bd("data", 16, packet=2, offset=8)]
    assert messages(gathering([SHORT, LONG], received), "unexpected-packet") == []
    (message,) = messages(gathering([LONG, SHORT], received), "unexpected-packet")
    assert message == "this expects packet id 1, and gets packet 2 from MM2S channel 0 of tile (0, 1)"


def test_a_descriptor_that_cuts_a_packet_in_two():
    (message,) = messages(gathering([SHORT, LONG], [bd("data", 16), bd("data", 8, offset=16)]), "unexpected-packet")
    assert message.startswith("this gets part of packet 1 from MM2S channel 0 of tile (0, 1) and part of packet 2")


def out_of_order(*slots):
    sent = [
        bd("table", words, 1, f"out_of_order_id = {slot} : i32") for words, slot in zip((16, 8), slots, strict=True)
    ]
    received = [bd("data", 8, 1, "bd_id = 3 : i32"), bd("data", 16, 1, "bd_id = 4 : i32", offset=8)]
    return gathering(sent, received, "out_of_order, repeat_count = 1 : i32", "{keep_pkt_header = true}")


def test_an_out_of_order_channel_lets_each_packet_pick_its_descriptor():
    assert outcome(out_of_order(4, 3)).status == "completed"
    found = outcome(out_of_order(4, 9))
    assert found.status == "undecided" and "has no descriptor of this id and length" in found.reason()


def gated(*ops):
    """The channel sends once lock 1 of tile (0, 2), at 0x1f010, has been set."""
    declarations = [*ALLOCATIONS, *LOCKS, "%data = aie.buffer(%a) : memref<64xi32> = dense<7>"]
    declarations += ["aie.flow(%a, DMA : 0, %shim, DMA : 0)", core("a", rounds=1)]
    declarations += [program("a", ("MM2S, 0", "", locked("full", bd("data", 16), "free")))]
    return design(declarations, transfer("drain", "out", 16), *ops)


def control(value, opcode=0):
    fields = f"data = array<i32: {value}>, opcode = {opcode} : i32, stream_id = 0 : i32"
    return f"aiex.control_packet {{address = 0x21f010 : ui32, {fields}}}"


def test_a_control_packet_of_the_sequence_writes_a_register():
    assert outcome(gated(control(1), wait())).status == "completed"
    assert outcome(gated(control(0), wait())).status == "deadlock"
    assert outcome(gated(control(1, opcode=1), wait())).status == "undecided"


@pytest.mark.parametrize(("value", "status"), [(1, "completed"), (0, "deadlock")])
def test_constant_control_words_set_a_lock(value, status):
    words = f"%words = aie.buffer(%mem) : memref<64xi32> = dense<{[0x1F010, value] + [0] * 62}>"
    sender = [
        words,
        flow(2, "%mem, DMA : 0", "%a, TileControl : 0"),
        program("mem", ("MM2S, 0", "", bd("words", 2, 2))),
    ]
    text = gated(wait()).replace("  aie.flow(", "\n".join([*sender, "aie.flow("]))
    assert outcome(text).status == status


def test_only_a_rule_that_never_wins_is_shadowed():
    check_findings("""
        aie.device(npu2) {
          %tile = aie.tile(0, 2)
          aie.switchbox(%tile) {
            %low = aie.amsel<0> (0)
            %high = aie.amsel<1> (0)
            aie.masterset(DMA : 0, %low)
            aie.masterset(DMA : 1, %high)
            aie.packet_rules(South : 0) {
              aie.rule(31, 3, %high)
              aie.rule(28, 0, %low)
              aie.rule(31, 1, %low)
              aie.rule(31, 2, %high) // => warning: shadowed-rule "matches id 2 too"
            }
          }
        }
    """)
