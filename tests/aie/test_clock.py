"""The clock: times that can be worked out by hand, the laws that it obeys, and the report on it."""

import json
import re

import pytest

import dmalens
from support import check, run
from support.designs import acquire, core, design, fifo, link, outcome, release, transfer, wait
from support.generated_designs import generate, generate_branched, generate_unrolled, mlir_text
from support.timed import FREE, KERNEL, call, columns, pipeline


def figures(found):
    return found.cycles, [(one.name, one.busy, one.stalled, one.peak_queue) for one in found.usage], found.pools


def path(found):
    return {stage.name: stage.cycles for stage in found.timing.path}


def test_one_object_takes_what_its_stages_add_up_to():
    found = outcome(pipeline(1), kernel_cycles=500)
    # Two tasks of which the fill is first, a start-up, two streams of three switches, a lock, a kernel and a token.
    assert path(found) == {
        "the sequence": 1000 + 8000,
        "`@in`": 16 + 1144 + 9 + 256,
        "`@out`": 16 + 9 + 256,
        "the core on (0, 2)": 501,
    }
    assert found.cycles == sum(path(found).values())


@pytest.mark.parametrize(
    ("depth", "kernel", "period"), [(2, 1000, 1001), (2, 100, 256), (1, 1000, 1001 + 16 + 256), (1, 0, 273)]
)
def test_the_period_is_that_of_the_slowest_stage_or_without_a_spare_object_their_sum(depth, kernel, period):
    few, many = (outcome(pipeline(count, depth), kernel_cycles=kernel).cycles for count in (100, 1_000_100))
    assert (many - few) / 1_000_000 == period


def test_the_critical_path_runs_through_what_was_skipped():
    found = outcome(pipeline(1_000_000), kernel_cycles=1000)
    assert found.steps < 20_000 and path(found)["the core on (0, 2)"] == 1001 * 1_000_000
    assert found.timing.bottleneck == "the core on (0, 2)"
    assert [(one.stalled // 1_000_000, one.cause) for one in found.usage if one.name == "`@in` on (0, 2)"] == [
        (1001 - 16 - 256, "the core on (0, 2)")
    ]


def test_a_receiver_begins_with_its_shim_and_not_once_that_is_full():
    found = outcome(pipeline(50), traces=True, **FREE)
    first = next(one for one in found.activities if one.track == "`@in` on (0, 2)" and one.name == "`@in`")
    assert first.end == 9 + 256


def test_peaks_go_by_time_and_not_by_the_order_in_which_agents_are_run():
    text = pipeline(100, "[8 : i32, 8 : i32]")
    assert outcome(text, kernel_cycles=10).pools[0] == ("`@in` on (0, 2)", 8, 1)
    assert outcome(text, kernel_cycles=1000).pools[0] == ("`@in` on (0, 2)", 8, 8)


def test_what_goes_on_after_the_sequence_is_left_out():
    body = [acquire("in", "Consume"), call("in0"), release("in", "Consume")]
    text = design(
        [KERNEL, fifo("in", "shim", "a"), core("a", *body)],
        transfer("fill", "in", 512, attributes="issue_token = true"),
        wait("fill"),
    )
    found = outcome(text, kernel_cycles=1_000_000)
    (busy,) = [one.busy for one in found.usage if one.name == "the core on (0, 2)"]
    assert busy == found.cycles - (1000 + 16 + 1144 + 9 + 256)


def test_a_device_that_never_ends_is_measured_for_a_while():
    makes = core("a", acquire("on", "Produce"), call("on0"), release("on", "Produce"))
    text = design([KERNEL, fifo("on", "a", "b"), makes, core("b", acquire("on", "Consume"), release("on", "Consume"))])
    found = outcome(text)
    assert figures(found) == figures(outcome(text, traces=True))
    assert (found.duration(), found.usage[0].busy) == (None, 1_000_000)


@pytest.mark.parametrize(("count", "slowdown"), [(3, 1), (8, 32 / 15)])
def test_shims_share_host_memory(count, slowdown):
    cycles = outcome(columns(count, 4096), host_bytes_per_cycle=15, **FREE).cycles
    assert cycles == pytest.approx(4096 * 256 * slowdown, rel=0.01)


def test_shims_that_begin_one_after_another_still_need_the_time_that_all_their_bytes_take():
    found = outcome(columns(8, 64), host_bytes_per_cycle=15, wait_cycles=0)
    assert 8 * 64 * 1024 / 15 < found.cycles < 8 * 64 * 1024 / 15 + 8000


def test_shims_that_take_turns_do_not():
    in_turn = outcome(columns(8, 4096, in_turn=True), host_bytes_per_cycle=15, **FREE)
    assert in_turn.cycles == pytest.approx(8 * 4096 * 256, rel=0.01) and not in_turn.timing.is_memory_shared


def seeded(first):
    """Yields generated designs that complete, each with a kernel after every acquire."""
    for seed in range(first, first + 25):
        text = mlir_text((generate, generate, generate_branched, generate_unrolled)[seed % 4](seed))
        text = re.sub(r"(aie\.device.*\n)", r"\1func.func private @work()\n", text, count=1)
        text = re.sub(r"(.*objectfifo\.acquire.*\n)", r"\1func.call @work() : () -> ()\n", text)
        costs = {"kernel_cycles": 1 + seed % 7, "descriptor_cycles": seed % 3, "shim_words": seed % 5, "link_words": 2}
        costs |= FREE if seed % 2 else {}
        if (found := outcome(text, **costs)).status == "completed":
            yield text, costs, found


@pytest.mark.parametrize("first", range(0, 200, 25))
def test_the_laws_of_the_clock(first):
    checked = 0
    for text, costs, found in seeded(first):
        assert figures(outcome(text, may_skip=False, **costs)) == figures(found), text
        assert figures(outcome(text, traces=True, **costs)) == figures(found), text
        assert all(one.busy + one.stalled <= found.cycles for one in found.usage), text
        assert sum(path(found).values()) == found.cycles, text
        better = [{"kernel_cycles": 0}, {"shim_words": 9}, {"link_words": 8}]
        assert all(outcome(text, **costs | change).cycles <= found.cycles for change in better), text
        for depth in re.finditer(r"(?<=[ \[])\d+(?= : i32[,\])])", text):
            deeper = outcome(f"{text[: depth.start()]}{int(depth[0]) + 1}{text[depth.end() :]}", **costs)
            assert deeper.cycles <= found.cycles, (depth, text)
        checked += 1
    assert checked >= 3


@pytest.mark.parametrize("kernel", [0, 200, 255, 256, 300, 5000])
@pytest.mark.parametrize("depth", [1, 2, "[3 : i32, 5 : i32]"])
def test_skipping_changes_no_figure_of_a_long_run(kernel, depth):
    text = pipeline(700, depth, through_mem=True)
    skipping, whole = (outcome(text, may_skip=may, kernel_cycles=kernel) for may in (True, False))
    assert (figures(skipping), path(skipping)) == (figures(whole), path(whole))
    assert skipping.steps < whole.steps


def sim(text, *flags, cwd=None):
    done = run("sim", "-", "--output-format", "json", *flags, stdin=text, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["runs"][0]


def kernel_costs(ran):
    return {one["name"]: (one["value"], one["assumed"]) for one in ran["timing"]["costs"] if one["name"][0] == "@"}


TWO_KERNELS = pipeline(40, kernels=("zero", "scale_f32"))


def test_the_cost_of_a_kernel_is_given_by_flag_setting_or_comment(tmp_path):
    assert kernel_costs(sim(TWO_KERNELS)) == {"@scale_f32": (100, True), "@zero": (100, True)}
    text = f"// dmalens: kernel-cycles[scale_*=900, 30]\n{TWO_KERNELS}"
    assert kernel_costs(sim(text)) == {"@scale_f32": (900, False), "@zero": (30, False)}
    (tmp_path / "dmalens.toml").write_text('kernel-cycles = { "scale_*" = 800, "*" = 20 }')
    assert kernel_costs(sim(text, cwd=tmp_path)) == {"@scale_f32": (800, False), "@zero": (20, False)}
    flagged = sim(text, "--kernel-cycles", "scale_*=700", "--kernel-cycles", "@zero=10", cwd=tmp_path)
    assert kernel_costs(flagged) == {"@scale_f32": (700, False), "@zero": (10, False)}
    assert [one["busy_cycles"] for one in flagged["agents"] if "core" in one["name"]] == [40 * 712]


@pytest.mark.parametrize(
    ("comment", "flags", "words"),
    [
        ("", ["--kernel-cycles", "zero=fast"], "expected a whole number of cycles"),
        ("// dmalens: kernel-cycles[zero: 3]", [], "a `kernel-cycles` comment takes whole numbers"),
        ("", ["--kernel-trace", "gone.json"], "gone.json: No such file or directory"),
    ],
)
def test_a_bad_cost_is_refused(comment, flags, words):
    done = run("sim", "-", *flags, stdin=f"{comment}\n{TWO_KERNELS}")
    assert done.returncode == 2 and words in done.stderr


def test_a_cost_that_names_no_kernel_is_pointed_out():
    (unchecked,) = sim(TWO_KERNELS, "--kernel-cycles", "sacle*=7")["unchecked"]
    assert unchecked["message"] == "the cycles of `sacle*`, as no kernel has that name"


def hardware_trace(folder, times, tile="2,0"):
    events, now = [{"name": "process_name", "ph": "M", "pid": 3, "args": {"name": f"core_trace for tile{tile}"}}], 0
    for time in times:
        for name, at in (("INSTR_EVENT_0", now), ("INSTR_EVENT_1", now + time)):
            events += [{"name": name, "ts": at + late, "ph": phase, "pid": 3} for late, phase in enumerate("BE")]
        now += time + 50
    (folder / "trace.json").write_text(json.dumps(events))
    return folder / "trace.json"


@pytest.mark.parametrize("tile", ["2,0", "(2,1)"])
def test_a_trace_gives_each_kernel_its_time_in_the_order_of_the_calls(tmp_path, tile):
    trace = hardware_trace(tmp_path, [70, 905, 72, 900, 71, 890], tile)
    assert kernel_costs(sim(TWO_KERNELS, "--kernel-trace", trace)) == {"@scale_f32": (900, False), "@zero": (71, False)}


def test_a_trace_of_one_kernel_among_several_must_name_it(tmp_path):
    trace = hardware_trace(tmp_path, [905, 900, 890])
    done = run("sim", "-", "--kernel-trace", trace, stdin=TWO_KERNELS)
    assert done.returncode == 2 and "does not show which of `@scale_f32` and `@zero` it times" in done.stderr
    (tmp_path / "dmalens.toml").write_text('kernel-traces = ["scale*=trace.json"]')
    assert kernel_costs(sim(TWO_KERNELS, cwd=tmp_path)) == {"@scale_f32": (900, False), "@zero": (100, True)}


def test_with_a_guess_for_a_kernel_the_report_says_what_holds_anyway():
    timing = sim(pipeline(1000))["timing"]
    assert timing["cycles_without_assumed_kernels"] == outcome(pipeline(1000), kernel_cycles=0).cycles
    assert timing["kernel_cycles_at_the_limit"] in (255, 256)


def test_the_first_screen_has_the_time_the_path_and_what_to_change():
    lines = run("sim", "-", "--kernel-cycles", "400", stdin=columns(2, 1000, depth=1)).stdout.split("\n")
    text = re.sub(" +", " ", "\n".join(lines[:20]))
    assert "The bottleneck is the core on (1, 2), busy for 401,000 cycles." in text
    assert "the core on (1, 2) and 1 copy 59% 401,000" in text
    assert re.search(r"What would gain most:\n.*deepen `@in0`, `@out0` and their copies together, to gain 27", text)
    assert "Given: `@work` 400 cycles." in text
    table = lines[lines.index(next(line for line in lines if "channel or core" in line)) + 1 :]
    shares = [int(re.search(r"copy +(\d+)%", row)[1]) for row in table[: table.index("")]]
    assert len(shares) == 5 and shares[0] == 59 and shares == sorted(shares, reverse=True)


def test_microseconds_and_rates_follow_from_the_clock(tmp_path):
    (tmp_path / "dmalens.toml").write_text("clock-mhz = 1000\ndispatch-us = 50")
    ran = sim(pipeline(1000), cwd=tmp_path)
    assert ran["timing"]["microseconds"] == pytest.approx(ran["cycles"] / 1000 + 50)
    assert ran["timing"]["read_gb_per_s"] == pytest.approx(1024 / ran["timing"]["microseconds"], rel=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pipeline(4, 4), "`@in` on (0, 2) gets 2 objects, not 4: a core gets one more than it acquires at once"),
        (
            design([fifo("in", "shim", "mem"), fifo("out", "mem", "shim", depth="8 : i32"), link("@in", "@out")]),
            "`@out` on (0, 1) gets 2 objects, not 8: a link has one pool, which `@in` sizes",
        ),
    ],
)
def test_a_depth_that_the_compiler_ignores_is_info(text, message):
    found = check(f"// : ignored-depth\n{text}")[0]
    assert (found.severity, found.code, found.message) == ("info", "ignored-depth", message)


def test_kernels_below_the_cost_that_is_named_add_little_time():
    text = pipeline(40, "[1 : i32, 1 : i32]")
    (guessed,) = dmalens.simulate(text)
    limit, bound = guessed.timing.kernel_cycles_at_the_limit, guessed.timing.cycles_without_assumed_kernels
    times = [dmalens.simulate(text, kernel_cycles=cost)[0].cycles for cost in (limit, 2 * limit + 2)]
    assert times[0] <= 1.05 * bound < times[1]


def test_a_cost_without_a_name_that_reaches_no_kernel_is_remarked():
    (found,) = dmalens.simulate("// dmalens: kernel-cycles[work=900]\n" + pipeline(4), kernel_cycles=5000)
    assert "each kernel has a cost by name" in found.unchecked[0].message


def test_the_bottleneck_is_a_row_of_the_table():
    (found,) = dmalens.simulate(columns(4, 20), kernel_cycles=2000)
    assert f"\n  {found.bottleneck}" in str(found).partition("channel or core")[2]
