"""What a dispatch leaves for the next, and the values that are tried for a sequence's arguments."""

import json

import pytest

import dmalens
from support import check, fixed, run
from support.designs import acquire, copier, core, design, fifo, link, outcome, release, times, transfer, wait

ENDS = [fifo("in", "shim", "a"), fifo("out", "a", "shim")]
COPY = [acquire("in", "Consume"), acquire("out", "Produce"), release("in", "Consume"), release("out", "Produce")]
ONE = "%one = arith.constant 1 : i32"


def round_trip(declarations, fed=1024, drained=1024):
    return design(declarations, transfer("fill", "in", fed), transfer("drain", "out", drained), wait())


def lock(name, init):
    return f'%{name} = aie.lock(%a) {{init = {init} : i32, sym_name = "{name}"}}'


def take(name):
    return f"aie.use_lock(%{name}, AcquireGreaterEqual, %one)"


def give(name):
    return f"aie.use_lock(%{name}, Release, %one)"


def simulated(text, *flags):
    done = run("sim", "-", "--output-format", "json", *flags, stdin=text)
    return done.returncode, json.loads(done.stdout)["runs"][0]


def test_a_design_that_ends_as_it_began_needs_no_second_dispatch():
    text = round_trip([*ENDS, copier("a", "in", "out")])
    once = outcome(text)
    assert (once.status, once.hazards, once.unchecked) == ("completed", [], [])
    assert simulated(text, "--dispatches", "3")[1]["agents"][0]["bytes"] == 3 * 4096


def test_a_core_that_ends_is_info_and_hangs_the_second_dispatch():
    text = round_trip([*ENDS, core("a", *COPY, rounds=4)])
    (found,) = dmalens.check(text, select=["runs-once", "left-behind", "deadlock"])
    assert (found.severity, found.code) == ("info", "runs-once") and "the core on (0, 2)" in found.message
    assert simulated(text)[0] == 0
    status, ran = simulated(text, "--dispatches", "2")
    assert (status, ran["status"]) == (1, "deadlock") and ran["reason"].startswith("in dispatch 2, the await on")


@pytest.mark.parametrize("count", ["0", "-1", "two"])
def test_the_number_of_dispatches_is_checked(count):
    done = run("sim", "-", "--dispatches", count, stdin="")
    assert done.returncode == 2 and "a whole number of at least 1" in done.stderr


@pytest.mark.parametrize(("credits", "message"), [(4, "but in the second"), (40, "it is 40, then 36, then 32")])
def test_a_lock_that_is_not_given_back(credits, message):
    (found,) = check(round_trip([*ENDS, lock("credit", credits), core("a", ONE, *COPY[:2], take("credit"), *COPY[2:])]))
    assert (found.severity, found.code) == ("warning", "left-behind") and message in found.message
    assert (
        check(round_trip([*ENDS, lock("credit", credits), core("a", ONE, take("credit"), *COPY, give("credit"))])) == []
    )


def test_objects_that_stay_in_a_fifo_are_balanced():
    stages = [fifo("in", "shim", "mem"), fifo("on", "mem", "a", attributes="{repeat_count = 2 : i32}"), ENDS[1]]
    (found,) = check(
        round_trip([*stages, link("@in", "@on"), copier("a", "on", "out")], 256, 256).replace("1000000000", "256")
    )
    assert found.code == "volume-mismatch"
    assert found.message == "the sequence leaves 1 object of `@out` in the array: `@on` sends each object 2 times"
    assert "the core released 2 objects of `@out` on (0, 2), and 1 left it" in [one.message for one in found.related]


def test_an_output_that_stops_early_is_blamed_and_lengthened():
    good = round_trip([*ENDS, copier("a", "in", "out")]).replace("1000000000", "1024")
    bad = "len = 512".join(good.rsplit("len = 1024", 1))
    (found,) = check(bad)
    assert found.message.endswith("`%drain` takes 512 words, and `%dst` has room for 512 words more")
    assert fixed(bad, unsafe=True) == good


def ping_pong(uses):
    """A ring of two buffers, and a core that goes round those in `uses`. A dispatch sends one object."""
    kind = "memref<256xi32>"
    buffers = [f'%{name} = aie.buffer(%a) {{sym_name = "{name}"}} : {kind}' for name in ("ping", "pong")]
    ring = [
        f"^{own}:\n{take('free')}\naie.dma_bd(%{own} : {kind} len = 256)\n{give('full')}\naie.next_bd ^{other}"
        for own, other in (("ping", "pong"), ("pong", "ping"))
    ]
    program = "\n".join(["aie.mem(%a) {", ONE, "aie.dma_start(S2MM, 0, ^ping, ^end)", *ring, "^end:", "aie.end", "}"])
    body = [ONE]
    for at, name in enumerate(uses):
        body += [take("full"), acquire("out", "Produce").replace("%out0", f"%out{at}")]
        body += [f"memref.copy %{name}, %out{at} : {kind} to {kind}", give("free"), release("out", "Produce")]
    flow = ["aie.flow(%shim, DMA : 0, %a, DMA : 0)", "aie.shim_dma_allocation @in(%shim, MM2S, 0)"]
    return round_trip([ENDS[1], *buffers, lock("free", 2), lock("full", 0), *flow, program, core("a", *body)], 256, 256)


def test_a_ring_that_is_out_of_step_with_its_core():
    (found,) = check(ping_pong(["ping"]))
    assert found.code == "left-behind" and "fills `%pong`, but the core on (0, 2) uses `%ping`" in found.message
    assert check(ping_pong(["ping", "pong"])) == []


def summing(counts):
    """Each core makes one object from `counts` of its input. The transfers bring four for each."""
    declarations, ops = [], []
    for tile, count in zip(("a", "b", "far"), counts, strict=True):
        shim = "shim" if tile != "far" else "side"
        declarations += [fifo(f"in{tile}", shim, tile), fifo(f"out{tile}", tile, shim)]
        adding = times(count, acquire(f"in{tile}", "Consume"), release(f"in{tile}", "Consume"))
        declarations.append(core(tile, acquire(f"out{tile}", "Produce"), adding, release(f"out{tile}", "Produce")))
        ops += [transfer(f"fill{tile}", f"in{tile}", 4096), transfer(f"drain{tile}", f"out{tile}", 1024)]
    waits = [wait(f"drain{tile}") for tile in ("a", "b", "far")]
    return design(["%side = aie.tile(2, 0)", *declarations], *ops, *waits)


@pytest.mark.parametrize("count", [3, 5])
def test_the_core_that_differs_from_its_copies_is_named_and_mended(count):
    text = summing([4, count, 4]).replace("1000000000", "4096")
    (found,) = [one for one in check(text) if one.code in ("deadlock", "volume-mismatch")]
    assert f"this loop runs {count} times on (0, 3), and 4 on the 2 other cores that do this work" in [
        one.message for one in found.related[:2]
    ]
    assert found.fixes[0].title == "Run this loop 4 times"
    assert {one.code for one in check(fixed(text, unsafe=True))} <= {"buffer-race", "buffer-coverage"}


def of_any_length(*conditions, scale=1):
    ops = [f"%k{number} = arith.constant {number} : i32" for number in (0, 1, 256, 1024)]
    for at, condition in enumerate(conditions):
        ops += ["%rest = arith.remui %n, %k256 : i32"] * ("%rest" in condition)
        ops += [f"%ok{at} = arith.cmpi {condition} : i32", f'cf.assert %ok{at}, "n"']
    ops += [f"%words = arith.muli %n, %k{scale} : i32", transfer("fill", "in", "%words")]
    return design([*ENDS, copier("a", "in", "out")], *ops, transfer("drain", "out", "%words"), wait())


def test_a_hang_for_some_argument_is_a_warning_that_names_it():
    (found,) = check(of_any_length())
    assert (found.severity, found.code) == ("warning", "deadlock") and found.message.endswith("(when `%n` is 1)")


@pytest.mark.parametrize(
    ("text", "tried"),
    [
        (of_any_length(scale=256), "1, 2, 3, 4 or 8"),
        (of_any_length("eq, %rest, %k0", "sgt, %n, %k0", "sle, %n, %k1024"), "256, 512, 768 or 1024"),
    ],
)
def test_values_that_the_assertions_allow_are_tried_and_listed(text, tried):
    (found,) = check(text)
    assert (found.severity, found.code) == ("hint", "undecided")
    assert found.message.endswith(f"it completes when `%n` is {tried}")


def test_a_given_argument_that_takes_a_transfer_out_of_its_buffer():
    text = of_any_length(scale=256).replace("1000000000", "1024")
    assert check(text, args={"n": 4}) == []
    assert [one.message for one in check(text, args={"n": 5})] == [
        "this reads element 1,279 of `%src`, which has 1,024",
        "this writes element 1,279 of `%dst`, which has 1,024",
    ]


def on_data(then, otherwise):
    test = ["%word = memref.load %in0[%c0] : memref<256xi32>", ONE, "%big = arith.cmpi sgt, %word, %one : i32"]
    branch = "\n".join(["scf.if %big {", *then, "} else {", *otherwise, "}"])
    return round_trip([*ENDS, core("a", COPY[0], *test, branch, COPY[2])])


def test_a_branch_on_data_needs_no_value_if_its_arms_synchronise_alike():
    one = [COPY[1], COPY[3]]
    assert outcome(on_data(one, one)).status == "completed"
    assert outcome(on_data([times(1, *one)], [times(1, *one)])).status == "completed"
    for other in ([], [times(2, *one)], [*one, release("out", "Produce", 0)]):
        assert "this branch depends on" in outcome(on_data(one, other)).reason()


def test_a_barrier_that_is_set_after_the_wait_is_moved():
    gate, setting = "aie.use_lock(%gate, Acquire, %one)", [ONE, "aiex.set_lock(%gate, %one)"]
    declarations = [*ENDS, lock("gate", 0), core("a", ONE, gate, *COPY)]
    starts = [transfer("fill", "in", 1024), transfer("drain", "out", 1024)]
    (found,) = check(design(declarations, *starts, wait(), *setting))
    assert found.code == "deadlock" and found.related[0].message == "the sequence only sets it later"
    assert check(fixed(design(declarations, *starts, wait(), *setting), unsafe=True)) == []
    # What the acquire does to the lock is not known, but this hang does not depend on it.
    (found,) = check(design(declarations, *setting, transfer("fill", "in", 512), starts[1], wait()))
    assert found.message.endswith("`%fill` sends 512 of the 1,024 words that are needed")
