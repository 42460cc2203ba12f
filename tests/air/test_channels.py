"""Balance, deadlock and slots."""

import pytest

import dmalens
from support import check_findings
from support.air import alloc, block, copy, design, get, herd, put, seeded_plan, text_of, times, verdict_of

PASS = [alloc("%a"), get("@in", "%a"), put("@out", "%a")]


def stream(sent, trips, wanted, points=1):
    host = [put("@in", f"%x[0] [{sent}] [1]"), get("@out", f"%y[0] [{wanted}] [1]")]
    return design(["@in", "@out"], host, herd(times(trips, *PASS)), points=points)


def only(text):
    (finding,) = dmalens.check(text)
    return finding.severity, finding.code, text.split("\n")[finding.range.line - 1].split()[0], finding.message


def test_only_bytes_count():
    assert dmalens.check(stream(256, 4, 256)) == []
    assert [run.status for run in dmalens.simulate(stream(256, 4, 256))] == ["completed"]


def test_too_little_input_is_an_error_on_the_put():
    said = "`@in` is sent 768 bytes, and its gets need 1,024"
    assert only(stream(192, 4, 256)) == ("error", "deadlock", "air.channel.put", said)


def test_a_result_that_is_too_long_is_blamed_on_its_own_channel():
    assert only(stream(256, 4, 320))[3].startswith("`@out` is sent 1,024 bytes, and its gets need 1,280")


def test_what_a_rerun_of_the_cores_mends_is_a_warning():
    assert only(stream(256, 2, 256))[:2] == ("warning", "channel-imbalance")
    (run,) = dmalens.simulate(stream(256, 2, 256))
    assert run.status == "completed" and "runs again" in run.assumptions[0].message


def test_a_ring_of_cores_completes_if_each_puts_first():
    def ring(*steps):
        step = "%next = affine.apply affine_map<(i) -> ((i + 1) mod 3)>(%i)"
        out = copy("%yh[%i, 0] [1, 64] [64, 1]", "%b")
        return design(["@ring [3]"], [], herd(step, alloc("%a"), alloc("%b"), *steps, out, cores=3))

    steps = [put("@ring[%next]", "%a"), get("@ring[%i]", "%b")]
    assert dmalens.check(ring(*steps)) == []
    assert only(ring(*steps[::-1]))[:3] == ("error", "deadlock", "air.channel.put")


def test_a_broadcast_gives_each_slot_all_its_bytes():
    def broadcast(count):
        cores = herd(alloc("%a"), get("@in[%i]", "%a"), copy("%yh[%i, 0] [1, 64] [64, 1]", "%a"), cores=3)
        return design(["@in [1] {broadcast_shape = [3 : index]}"], [put("@in", f"%x[0] [{count}] [1]")], cores)

    assert dmalens.check(broadcast(64)) == []
    assert "(likewise 2 other slots)" in only(broadcast(192))[3]


@pytest.mark.parametrize(
    ("channel", "sender"),
    [
        ("@in []", put("@in", "%x[0] [64] [1]", attributes="{air.refeed_count = 2 : i32}")),
        ("@in [] {air.refeed_count = 2 : i32}", put("@in", "%x[0] [64] [1]")),
        ("@in []", put("@in", "%x[0] [120] [1]", attributes="{pad_before = array<i32: 2>, pad_after = array<i32: 6>}")),
        ('@in [] {channel_type = "npu_mmio"}', put("@in", "%x[0] [64] [1]")),
    ],
)
def test_refeeds_padding_and_constants_count(channel, sender):
    assert (
        dmalens.check(design([channel, "@out"], [sender, get("@out", "%y[0] [128] [1]")], herd(times(2, *PASS)))) == []
    )


def test_a_slot_that_does_not_exist_is_the_cause_of_the_hang():
    host = [block("scf.forall (%j) in (2)", get("@out[%j]", "%y[%j, 0] [1, 64] [64, 1]"))]
    lost = put("@out[%next]", "%a") + ' // => error: deadlock "has no slot [2] on core (1)"'
    check_findings(design(["@out [2]"], host, herd("%next = arith.addi %i, %oneh : index", alloc("%a"), lost, cores=2)))


def test_what_is_not_known_is_said():
    routed = stream(192, 4, 256).replace("@in []", '@in [] {channel_type = "npu_dma_packet", packet_ids = [1, 2]}')
    assert only(routed)[:2] == ("hint", "undecided")
    assert only(stream(192, 4, 256).replace("memref.alloc()", "air.make()"))[:2] == ("hint", "undecided")


def test_a_large_launch_costs_what_a_small_one_does():
    few, many = (dmalens.simulate(stream(256, 4, 256, points), max_steps=1000)[0] for points in (2, 10**9))
    assert (few.status, many.status, many.cycles > 10**7 * few.cycles) == ("completed", "completed", True)
    severity, code, _, message = only(stream(192, 4, 256, 10**9))
    assert (severity, code, message.partition(",")[0]) == ("error", "deadlock", "in the first 16 launch points")


def test_points_are_not_skipped_if_their_channel_is_fed_from_outside():
    text = stream(256, 4, 256, points=4).replace(put("@in", "%x[0] [256] [1]"), "")
    fed = text.replace("  air.launch", "  " + put("@in", "%x0[0] [512] [1]") + "\n  air.launch")
    assert only(fed)[3].startswith("`@in` is sent 2,048 bytes, and its gets need 4,096")


def test_seeded_designs_get_the_verdict_of_the_reference():
    plans = [seeded_plan(seed) for seed in range(200)]
    for plan in plans:
        found = [finding.severity for finding in dmalens.check(text_of(plan))]
        assert found == [verdict_of(plan)] * bool(verdict_of(plan)), text_of(plan)
    assert all(sum(verdict_of(plan) == one for plan in plans) > 20 for one in ("error", "warning", None))


def test_a_loop_that_puts_several_channels_off_is_the_cause():
    said = "this loop runs 5 times, and 4 would balance its channels"
    assert only(stream(256, 5, 256)) == ("warning", "channel-imbalance", "scf.for", said)


def test_a_put_to_the_wrong_slot_is_the_cause():
    cores = herd(alloc("%a"), get("@in[%i]", "%a"), copy("%yh[%i, 0] [1, 64] [64, 1]", "%a"), cores=2)
    text = design(["@in [2]"], [put("@in[%zerol]", "%x[0] [64] [1]")] * 2, cores)
    assert only(text)[:3] == ("error", "deadlock", "air.channel.put")
    assert only(text)[3].endswith("while `@in[1]` is sent 0 of the 256 it needs")


def test_a_constant_that_nothing_gets_and_a_step_of_zero_are_not_passed_over():
    assert only(design(['@in [] {channel_type = "npu_mmio"}'], [put("@in", "%x")]))[1] == "channel-imbalance"
    assert only(stream(256, 4, 256).replace("step %oneh", "step %zeroh"))[3].endswith("its step is not positive")
