"""Routed designs: arbiters, shared links, tokens, and the verdicts of a word-by-word search."""

from collections import Counter

import pytest

import dmalens
from support import check, fixed
from support.designs import outcome
from support.packet_designs import SINK, Descriptor, Routed, generate_routed, routed_text
from support.packet_model import packet_verdict
from support.pictures import data_of

ABOVE, BESIDE = ((0, 3), "DMA", 0), ((1, 2), "DMA", 0)
FIRST, SECOND = (SINK, "DMA", 0), (SINK, "DMA", 1)


def verdict(text, **settings):
    found = outcome(text, **settings)
    return found.status if found.status != "deadlock" else "hangs" if found.hazards[0].certain else "may hang"


def two_inputs(arbiter, early=64, late=64):
    """The sink takes packet 1 only after packet 2, and has them on two channels."""
    design = Routed()
    design.route(1, ABOVE, ("South", 0, 0), ("DMA", 0, 0))
    design.route(2, BESIDE, ("West", 0, 0), ("DMA", 1, arbiter))
    design.senders[ABOVE], design.senders[BESIDE] = [Descriptor(early, 1)], [Descriptor(late, 2)]
    design.receivers[FIRST] = [Descriptor(early, takes="turn", gives="done")]
    design.receivers[SECOND] = [Descriptor(late, gives="turn")]
    return design


def test_a_stalled_packet_keeps_its_arbiter():
    text = routed_text(two_inputs(arbiter=0))
    (finding,) = check(text)
    assert (finding.code, finding.severity) == ("deadlock", "warning")
    assert finding.message.endswith(
        "packet 2 from MM2S channel 0 of tile (1, 2) waits for arbiter 0 of the switch on (0, 2), which packet 1 from "
        "MM2S channel 0 of tile (0, 3) holds and cannot get past (in the estimated order of the packets, though not in all)"
    )
    assert check(routed_text(two_inputs(arbiter=1))) == []


def test_the_flows_that_the_router_leaves_in_the_file_change_nothing():
    flows = [(1, "%t03, DMA : 0", "%t02, DMA : 0"), (2, "%t12, DMA : 0", "%t02, DMA : 1")]
    written = "".join(
        f"aie.packet_flow({number}) {{ aie.packet_source<{source}> aie.packet_dest<{dest}> }}\n"
        for number, source, dest in flows
    )
    hangs, passes = (routed_text(two_inputs(one)).replace("aie.shim_mux", f"{written}aie.shim_mux") for one in (0, 1))
    assert verdict(hangs) == "may hang"
    assert verdict(passes) == "completed" and all("router" not in text for _, text in outcome(passes).assumptions)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("aie.rule(31, 2, %a1_0)", "aie.rule(31, 3, %a1_0)", "no rule of `East : 0` of (0, 2) matches it"),
        ("aie.masterset(DMA : 1, %a1_0)", "", "no `aie.masterset` takes it"),
        ("packet_rules(East : 0)", "packet_rules(East : 1)", "the switch beyond `West : 0` of (1, 2) has nothing for"),
    ],
)
def test_a_route_that_ends_in_a_switch_is_found_and_nothing_feeds_its_receiver(right, wrong, cause):
    text = routed_text(two_inputs(arbiter=1)).replace(right, wrong)
    (lost,) = [one for one in check(text) if one.code == "packet-header"]
    assert lost.message.startswith(f"this sends packet id 2, which is lost in a switch: {cause}")
    assert verdict(text) != "completed"


@pytest.mark.parametrize("words", [20, 256])
def test_a_packet_is_named_behind_another_however_long_that_is(words):
    design = Routed()
    design.route(1, ABOVE, ("South", 0, 0), ("DMA", 0, 0))
    design.route(2, ABOVE, ("South", 0, 0), ("DMA", 1, 1))
    design.senders[ABOVE] = [Descriptor(words, 1), Descriptor(4, 2)]
    design.receivers[FIRST] = [Descriptor(words, takes="turn", gives="done")]
    design.receivers[SECOND] = [Descriptor(4, gives="turn")]
    (found,) = check(routed_text(design))
    assert "packet 2 from MM2S channel 0 of tile (0, 3) is behind packet 1" in found.message


def test_the_fix_is_a_free_arbiter():
    text = routed_text(two_inputs(arbiter=0))
    assert [fix.title for fix in check(text)[0].fixes] == ["Move these packets to free arbiter 1"]
    assert fixed(text, unsafe=True) == text.replace("aie.amsel<0> (1)", "aie.amsel<1> (1)")


def test_the_fix_goes_on_to_the_next_switch_where_the_two_meet():
    design = two_inputs(arbiter=0)
    design.rules, design.arbiters, other = {}, {}, ((0, 3), "DMA", 1)
    design.route(1, ABOVE, ("South", 0, 0), ("DMA", 0, 0))
    design.route(2, other, ("South", 1, 0), ("DMA", 1, 0))
    design.senders[other] = design.senders.pop(BESIDE)
    (fix,) = check(routed_text(design))[0].fixes
    assert (fix.title, len(fix.edits)) == ("Move these packets to free arbiters", 2)
    assert verdict(fixed(routed_text(design), unsafe=True)) == "completed"


def test_a_hang_that_the_estimated_order_avoids_says_so():
    design = two_inputs(arbiter=0)
    design.route(3, ABOVE, ("DMA", 0, 1))
    design.senders[ABOVE].insert(0, Descriptor(500, 3))
    design.receivers[ABOVE] = [Descriptor(500)]
    (finding,) = check(routed_text(design))
    assert finding.message.endswith("(in some orders of the packets, though not in the estimated one)")


@pytest.mark.parametrize(
    ("words", "is_kept", "expected"),
    [(5, False, "completed"), (6, False, "may hang"), (4, True, "completed"), (5, True, "may hang")],
)
def test_five_words_fit_behind_the_last_arbiter_and_a_kept_header_is_one(words, is_kept, expected):
    design = two_inputs(arbiter=0, early=words)
    design.kept = {FIRST} if is_kept else set()
    design.receivers[FIRST][0].words += is_kept
    assert verdict(routed_text(design)) == expected


def test_a_packet_waits_behind_another_on_a_link_whatever_its_arbiter():
    design = two_inputs(arbiter=1)
    design.rules = {key: outputs for key, outputs in design.rules.items() if key[1] == 1}
    design.route(2, ABOVE, ("South", 0, 0), ("DMA", 1, 1))
    design.senders[ABOVE] += design.senders.pop(BESIDE)
    (finding,) = check(routed_text(design))
    assert finding.severity == "error"
    design.senders[ABOVE].reverse()
    assert check(routed_text(design)) == []


def test_a_packet_can_block_itself():
    def u_turn(arbiter):
        design = Routed()
        design.route(5, FIRST, ("North", 0, 1), ("South", 0, 0), ("DMA", 0, arbiter))
        design.senders[FIRST], design.receivers[FIRST] = [Descriptor(256, 5)], [Descriptor(256, gives="done")]
        return routed_text(design)

    (finding,) = check(u_turn(1))
    assert finding.severity == "error"
    assert "comes back to arbiter 1 of the switch on (0, 2), which it still holds itself" in finding.message
    assert check(u_turn(2)) == []


def test_a_multicast_stalls_on_any_of_its_receivers():
    design = two_inputs(arbiter=1, early=256)
    design.route(1, ABOVE, ("DMA", 1, 0))
    design.receivers[(0, 3), "DMA", 1] = [Descriptor(256)]
    assert verdict(routed_text(design)) == "completed"
    design.receivers[(0, 3), "DMA", 1] = [Descriptor(32)]
    assert verdict(routed_text(design)) == "hangs"


def with_token(arbiter):
    """A packet that nobody takes yet passes the shim's switch, where the token of `@out` needs an arbiter."""
    return f"""\
aie.device(npu2) {{
  %shim = aie.tile(0, 0) {{controller_id = #aie.packet_info<pkt_type = 0, pkt_id = 15>}}
  %mem = aie.tile(0, 1)
  %table = aie.buffer(%mem) : memref<256xi32> = dense<7>
  aie.shim_mux(%shim) {{
    aie.connect<North : 2, DMA : 0>
    aie.connect<North : 3, DMA : 1>
  }}
  aie.switchbox(%shim) {{
    aie.connect<North : 0, South : 2>
    %data = aie.amsel<0> (0)
    %token = aie.amsel<{arbiter}> (1)
    aie.masterset(South : 3, %data)
    aie.masterset(South : 0, %token)
    aie.packet_rules(North : 1) {{
      aie.rule(31, 1, %data)
    }}
    aie.packet_rules(TileControl : 0) {{
      aie.rule(31, 15, %token)
    }}
  }}
  aie.switchbox(%mem) {{
    aie.connect<DMA : 0, South : 0>
    aie.connect<DMA : 1, South : 1>
  }}
  aie.memtile_dma(%mem) {{
    aie.dma_start(MM2S, 0, ^plain, ^next)
  ^plain:
    aie.dma_bd(%table : memref<256xi32> len = 256)
    aie.next_bd ^end
  ^next:
    aie.dma_start(MM2S, 1, ^packet, ^end)
  ^packet:
    aie.dma_bd(%table : memref<256xi32> len = 256) {{packet = #aie.packet_info<pkt_type = 0, pkt_id = 1>}}
    aie.next_bd ^end
  ^end:
    aie.end
  }}
  aie.shim_dma_allocation @out(%shim, S2MM, 0)
  aie.shim_dma_allocation @late(%shim, S2MM, 1)
  aie.runtime_sequence(%dst: memref<512xi32>) {{
    aiex.npu.dma_memcpy_nd(%dst[0, 0, 0, 0][1, 1, 1, 256][0, 0, 0, 1]) {{id = 0 : i64, metadata = @out}} : memref<512xi32>
    aiex.npu.dma_wait {{symbol = @out}}
    aiex.npu.dma_memcpy_nd(%dst[0, 0, 0, 256][1, 1, 1, 256][0, 0, 0, 1]) {{id = 1 : i64, metadata = @late}} : memref<512xi32>
    aiex.npu.dma_wait {{symbol = @late}}
  }}
}}
"""


def test_a_token_is_a_packet_that_needs_an_arbiter():
    (finding,) = check(with_token(0))
    assert "the token of the memcpy on `@out` waits for arbiter 0 of the switch on (0, 0)" in finding.message
    assert dmalens.check(with_token(5), ignore=["runs-once"]) == []


def test_the_tiles_show_the_route_and_the_held_arbiter():
    design = two_inputs(arbiter=0)
    design.rules, far = {key: outputs for key, outputs in design.rules.items() if key[1] == 1}, ((1, 3), "DMA", 0)
    design.route(2, far, ("South", 0, 0), ("West", 0, 0), ("DMA", 1, 0))
    design.senders[far] = design.senders.pop(BESIDE)
    data = data_of(routed_text(design))
    run, (grid,) = data["subjects"][0]["run"], data["grids"]
    names = [tile["name"] for tile in grid["tiles"]]
    (wire,) = [one for one in grid["connections"] if names[one["source"]] == "(1, 3)"]
    assert [[names[tile] for tile in leg] for leg in wire["legs"]] == [["(1, 3)", "(1, 2)"], ["(1, 2)", "(0, 2)"]]
    assert run["held"] == ["(0, 2)", "arbiter 0"]


def reference_and_simulator(seed):
    design, (link, receiver) = generate_routed(seed), [(8, 5), (2, 3), (3, 5)][seed % 3]
    return packet_verdict(design, link, receiver), verdict(
        routed_text(design), link_words=link, receiver_words=receiver
    )


def test_seeded_designs_get_the_verdict_of_the_reference():
    """Those with more than five packets have more orders than are tried, or take long."""
    small = [seed for seed in range(400) if sum(map(len, generate_routed(seed).senders.values())) <= 5][:90]
    found = {seed: reference_and_simulator(seed) for seed in small}
    assert {seed: pair for seed, pair in found.items() if pair[0] != pair[1]} == {}
    counts = Counter(expected for expected, _ in found.values())
    assert len(found) == 90 and min(counts["completed"], counts["may hang"]) >= 20 and counts["hangs"] >= 5, counts


def test_a_lone_contender_is_not_taken_for_a_run_that_spins():
    assert reference_and_simulator(265) == ("completed", "completed")
