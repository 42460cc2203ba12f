"""Faults that compile, each beside the nearest correct program: what is reported, where, and what is blamed."""

import pytest

import dmalens
from support import check, fixed
from support.circuits import circuit
from support.designs import acquire, copier, core, design, fifo, link, outcome, release, times, transfer, wait

KIND = "memref<256xi32>"
ENDS = [fifo("in", "shim", "a"), fifo("out", "a", "shim")]
GET, OPEN = acquire("in", "Consume"), acquire("out", "Produce")
DROP, SEND = release("in", "Consume"), release("out", "Produce")
COPY = [GET, OPEN, DROP, SEND]
ONE = "%one = arith.constant 1 : i32"
CORE, HANG = "the core on (0, 2)", "the await on `%drain` never returns"
FILL, DRAIN = "aiex.dma_start_task(%fill)", "aiex.dma_start_task(%drain)"


def sized(text, source=1024, sink=1024):
    """Gives the arguments so many elements."""
    for name, size in (("%src", source), ("%dst", sink)):
        for colon in (": ", " : "):
            text = text.replace(f"{name}{colon}memref<1000000000x", f"{name}{colon}memref<{size}x")
    return text


def round_trip(declarations, *first, fed=1024, drained=1024):
    ops = [*first, transfer("fill", "in", fed), transfer("drain", "out", drained), wait()]
    return sized(design(declarations, *ops), fed, drained)


def only(text):
    """Returns the one finding as it is printed, its line, and the line of its first related place."""
    (found,) = check(text)
    lines = [text.split("\n")[one.range.line - 1].strip() for one in (found, *found.related[:1])]
    return f"{found.severity}[{found.code}]: {found.message}", *lines


def is_proved(text):
    return check(text) == [] and outcome(text).status == "completed"


def branch(condition, then, otherwise=()):
    return "\n".join([f"scf.if {condition} {{", *then, *["} else {"] * bool(otherwise), *otherwise, "}"])


def lock(name, init):
    return f"%{name} = aie.lock(%a) {{init = {init} : i32}}"


def take(name):
    return f"aie.use_lock(%{name}, AcquireGreaterEqual, %one)"


def give(name):
    return f"aie.use_lock(%{name}, Release, %one)"


def descriptor(buffer):
    return f"aie.dma_bd(%{buffer} : {KIND} len = 256)"


def ring(buffer, taken, given):
    return [f"^{buffer}:", take(taken), descriptor(buffer), give(given), f"aie.next_bd ^{buffer}"]


def program(*lines):
    return "\n".join(["aie.mem(%a) {", ONE, *lines, "^end:", "aie.end", "}"])


TAKE, GIVE = take("free"), give("full")
CALL = f"func.call @make(%in0, %result) : ({KIND}, {KIND}) -> ()"
STORE = f"memref.store %one, %result[%c0] : {KIND}"
ON_DATA = [f"%word = memref.load %in0[%c0] : {KIND}", "%big = arith.cmpi sgt, %word, %one : i32"]
FLOW = "aie.flow(%a, DMA : 0, %shim, DMA : 0)"
SENDER = program("aie.dma_start(MM2S, 0, ^result, ^end)", *ring("result", "full", "free"))


def sending(*body, sender=SENDER):
    """A core whose results leave from `%result`, by a program of its own."""
    declarations = [ENDS[0], f"func.func private @make({KIND}, {KIND})", f"%result = aie.buffer(%a) : {KIND}"]
    declarations += [lock("free", 1), lock("full", 0), FLOW, "aie.shim_dma_allocation @out(%shim, S2MM, 0)"]
    return round_trip([*declarations, sender, core("a", ONE, GET, *body, DROP)])


@pytest.mark.parametrize(("write", "what"), [(STORE, "element 0 of `%result`"), (CALL, "`%result`")])
def test_a_write_under_a_branch_on_data_races_unless_it_holds_the_lock(write, what):
    assert is_proved(sending(*ON_DATA, TAKE, branch("%big", [write]), GIVE))
    assert only(sending(*ON_DATA, branch("%big", [write]), TAKE, GIVE)) == (
        f"warning[buffer-race]: {CORE} writes {what}, "
        "and nothing orders that against MM2S channel 0 of tile (0, 2), which reads it",
        write,
        descriptor("result"),
    )


def test_a_write_under_a_branch_that_is_never_taken_does_not_race():
    assert is_proved(sending("%no = arith.constant false", branch("%no", [STORE]), TAKE, CALL, GIVE))


@pytest.mark.parametrize("order", [1, -1])
def test_a_race_is_found_in_either_arm_of_a_branch_on_data(order):
    locked, early = [TAKE, CALL, GIVE], [f"{CALL} // early", TAKE, GIVE]
    assert is_proved(sending(*ON_DATA, branch("%big", locked, locked)))
    said, *places = only(sending(*ON_DATA, branch("%big", *[locked, early][::order])))
    assert said.startswith("warning[buffer-race]") and set(places) == {early[0], descriptor("result")}


def test_a_core_that_is_left_within_an_inner_loop_is_reported_at_that_loop():
    summing = [*ENDS, core("a", OPEN, times(4, GET, DROP), SEND)]
    assert is_proved(round_trip(summing, fed=1024, drained=256))
    assert only(round_trip(summing, fed=1536, drained=256)) == (
        f"warning[left-behind]: when the sequence ends, {CORE} stops after 2 of the 4 rounds of this loop",
        "scf.for %i4 = %c0 to %n4 step %c1 {",
    )


def test_a_core_may_stop_within_an_inner_loop_whose_rounds_are_all_that_it_does():
    assert is_proved(round_trip([*ENDS, core("a", times(4, *COPY))], fed=768, drained=768))


def test_a_tile_with_no_core_is_found_behind_links():
    there, back = fifo("there", "mem", "a"), fifo("back", "a", "mem")
    ends = [fifo("in", "shim", "mem"), there, back, fifo("out", "mem", "shim")]
    ends += [link("@in", "@there"), link("@back", "@out")]
    assert is_proved(round_trip([*ends, copier("a", "there", "back")]))
    assert only(round_trip(ends)) == (
        "warning[unserved-fifo]: on core tile (0, 2), nothing reads `@there` and nothing fills `@back`",
        there,
        back,
    )


def test_a_tile_with_flows_and_no_dma_program_is_reported_where_its_core_waits():
    assert is_proved(sending(TAKE, CALL, GIVE))
    assert only(sending(TAKE, CALL, GIVE, sender="")) == (
        "warning[unserved-fifo]: core tile (0, 2) has flows and no DMA program, "
        "so nothing releases `%free` for its core",
        TAKE,
        FLOW,
    )


def counted_by_argument(most=None):
    """Moves `%n` objects between buffers that hold four."""
    ops = ["%size = arith.constant 256 : i32", "%words = arith.muli %n, %size : i32"]
    if most is not None:
        ops += [f"%most = arith.constant {most} : i32", "%ok = arith.cmpi sle, %n, %most : i32", 'cf.assert %ok, "n"']
    ops += [transfer("fill", "in", "%words"), transfer("drain", "out", "%words"), wait()]
    return sized(design([*ENDS, copier("a", "in", "out")], *ops))


def test_an_assertion_that_allows_more_than_a_buffer_holds_is_a_warning_with_the_value():
    assert only(counted_by_argument(most=5)) == (
        "warning[out-of-bounds]: this reads element 1,279 of `%src`, which has 1,024 (when `%n` is 5)",
        "aie.dma_bd(%src : memref<1024xi32> len = %words)",
    )


@pytest.mark.parametrize("most", [4, None])
def test_no_overrun_is_reported_or_said_to_complete_where_no_assertion_allows_it(most):
    said, _ = only(counted_by_argument(most))
    assert said.startswith("hint[undecided]") and said.endswith("it completes when `%n` is 1, 2, 3 or 4")


def test_the_results_of_calls_that_overlap_in_a_diamond_leave_in_the_wrong_order():
    def diamond(*joining):
        arms = ["%flags:2 = fork [2] %flag : i1", "%yes, %no = cond_br %flags#0, %x : i32"]
        lines = [*arms, "%late = buffer [4] seq %yes : i32", *joining, "return %r, %go : i32, none"]
        return circuit("(%x: i32, %flag: i1, %go: none) -> (i32, none)", "\n".join(lines))

    merge = "%r = merge %late, %no : i32"
    assert check(diamond("%r = mux %flags#1 [%no, %late] : i1, i32")) == []
    assert only(diamond(merge, "sink %flags#1 : i1"))[:2] == (
        "warning[merge-race]: this lets a call in while the last is still under way, "
        "and their results leave in the wrong order: 4, 3 "
        "(when `%x` is 3 and `%flag` is true, and then `%x` is 4 and `%flag` is false)",
        merge,
    )


@pytest.mark.parametrize(
    ("offsets", "expected"),
    [
        ([0, 224, 448, 672], "info: nothing reads elements 928 to 1,023 of `%src`, which are its last"),
        (
            [0, 256, 256, 512],
            "warning: nothing reads elements 768 to 1,023 of `%src`, while element 256 is read more often than others",
        ),
        (
            [0, 224, 448, 768],
            "warning: nothing reads elements 704 to 767 of `%src`, while element 224 is read more often than others",
        ),
    ],
)
def test_reads_with_a_halo_are_no_warning_unless_one_is_repeated_or_they_leave_a_hole(offsets, expected):
    fills = [transfer(f"fill{at}", "in", 256).replace("len =", f"offset = {to} len =") for at, to in enumerate(offsets)]
    text = sized(design([*ENDS, copier("a", "in", "out")], *fills, transfer("drain", "out", 1024), wait()))
    assert [f"{one.severity}: {one.message}" for one in dmalens.check(text, select=["buffer-coverage"])] == [expected]


WEIGHTS, HOLD = fifo("weights", "shim", "a"), acquire("weights", "Consume")
LOAD_WEIGHTS = transfer("load", "weights", 256)


def test_only_a_fifo_of_constants_may_be_acquired_in_a_loop_and_never_released():
    constants = f"{fifo('weights', 'mem', 'a', depth='1 : i32')} = [dense<1> : {KIND}]"
    assert is_proved(round_trip([*ENDS, constants, core("a", HOLD, *COPY)]))
    assert only(round_trip([*ENDS, WEIGHTS, core("a", HOLD, *COPY)], LOAD_WEIGHTS)) == (
        "warning[unreleased-object]: `@weights` is acquired in a loop and never released, so no new data ever arrives",
        HOLD,
    )


def test_an_object_that_each_dispatch_sends_and_the_core_keeps_is_blamed_on_its_acquire():
    keeping = core("a", *COPY).replace("{\n", f"{{\n  {HOLD}\n", 1)
    renewing = core("a", HOLD, times(4, *COPY), release("weights", "Consume"))
    assert is_proved(round_trip([*ENDS, WEIGHTS, renewing], LOAD_WEIGHTS))
    assert only(round_trip([*ENDS, WEIGHTS, keeping], LOAD_WEIGHTS)) == (
        "warning[volume-mismatch]: the sequence leaves 1 object of `@weights` in the array: "
        "the core acquires it once, and never releases it",
        "aiex.dma_start_task(%load)",
        HOLD,
    )


def test_the_object_that_a_delay_line_keeps_is_only_info():
    window = core("a", acquire("in", "Consume", 2), OPEN, DROP, SEND)
    text = round_trip([fifo("in", "shim", "a", depth="3 : i32"), ENDS[1], window], fed=1280)
    assert only(text)[:2] == ("info[volume-mismatch]: the sequence leaves 1 object of `@in` in the array", FILL)
    assert check(text)[0].help == "the core goes on with it in the next dispatch, as a sliding window does"


def test_a_release_that_is_outside_the_loop_of_its_acquire_is_blamed():
    assert is_proved(round_trip([*ENDS, core("a", times(4, GET, OPEN, SEND, DROP))]))
    text = round_trip([*ENDS, core("a", times(4, GET, OPEN, SEND), DROP)])
    assert only(text) == (
        "warning[volume-mismatch]: the sequence leaves 2 objects of `@in` and 2 objects of `@out` in the array: "
        "`@in` is acquired in each round of a loop, and released only here",
        FILL,
        DROP,
    )
    assert check(text)[0].help == "each round then gets the same object; move the release into the loop"


@pytest.mark.parametrize(
    ("skipped", "other", "opening", "place"),
    [
        (DROP, SEND, "warning[volume-mismatch]: the sequence leaves 2 objects of `@out` in the array", DRAIN),
        (SEND, DROP, f"error[deadlock]: {HANG}", wait().strip()),
    ],
)
def test_a_branch_that_skips_a_release_is_blamed(skipped, other, opening, place):
    def skipping(*ops):
        later = "%later = arith.cmpi ne, %i4, %c0 : index"
        return round_trip([*ENDS, core("a", ONE, times(4, later, GET, OPEN, *ops, other))])

    assert is_proved(skipping(branch("%later", [f"memref.copy %in0, %out0 : {KIND} to {KIND}"]), skipped))
    assert only(skipping(branch("%later", [skipped]))) == (
        f"{opening}: this branch changes how much {CORE} takes and gives",
        place,
        "scf.if %later {",
    )


def test_a_descriptor_that_releases_the_wrong_lock_is_traced_to_the_lock_that_it_should_release():
    assert only(sending(TAKE, CALL, GIVE, sender=SENDER.replace(give("free"), give("full")))) == (
        "warning[volume-mismatch]: the transfers on `@in` send 1,024 words, and only 768 words are ever taken, "
        "as nothing releases `%free`",
        FILL,
        lock("free", 1),
    )


def test_a_core_that_releases_the_wrong_lock_is_traced_to_the_lock_that_it_should_release():
    said, *places = only(sending(TAKE, CALL, give("free")))
    assert said.startswith(f"error[deadlock]: {HANG}") and said.endswith("nothing releases `%full`")
    assert places == [wait().strip(), lock("full", 0)]


def test_a_lock_that_two_channels_take_is_blamed_for_their_hang():
    def receiving(second):
        parts = [ENDS[1]]
        for at, name in enumerate("xy"):
            parts += [f"%{name} = aie.buffer(%a) : {KIND}", lock(f"{name}_free", 1), lock(f"{name}_full", 0)]
            parts += [f"aie.flow(%shim, DMA : {at}, %a, DMA : {at})"]
            parts += [f"aie.shim_dma_allocation @to_{name}(%shim, MM2S, {at})"]
        rings = ["aie.dma_start(S2MM, 0, ^x, ^next)", *ring("x", "x_free", "x_full"), "^next:"]
        rings += ["aie.dma_start(S2MM, 1, ^y, ^end)", *ring("y", second, "y_full")]
        adding = core("a", ONE, take("x_full"), take("y_full"), OPEN, SEND, give("x_free"), give(second))
        fills = [transfer(f"fill_{name}", f"to_{name}", 1024) for name in "xy"]
        return sized(design([*parts, program(*rings), adding], *fills, transfer("drain", "out", 1024), wait()))

    assert is_proved(receiving("y_free"))
    assert only(receiving("x_free")) == (
        f"error[deadlock]: {HANG}: S2MM channel 0 of tile (0, 2) and S2MM channel 1 of tile (0, 2) "
        "both take `%x_free`, and one has taken the other's count",
        wait().strip(),
        lock("x_free", 1),
    )


def test_the_loop_of_a_core_that_has_ended_is_blamed_and_lengthened():
    text = round_trip([*ENDS, core("a", *COPY, rounds=3)])
    assert only(text) == (
        f"error[deadlock]: {HANG}: {CORE} has ended after 3 rounds, and `@out` has 768 of 1,024 words",
        wait().strip(),
        "scf.for %i3 = %c0 to %n3 step %c1 {",
    )
    assert [fix.title for fix in check(text)[0].fixes] == ["Run this loop 4 times"]
    assert is_proved(fixed(text, unsafe=True))


@pytest.mark.parametrize("name", ["vendor.sync", "aie.novel"])
def test_an_unknown_op_in_a_core_leaves_the_run_undecided_unless_its_dialect_only_computes(name):
    op = f'"{name}"() : () -> ()'
    text = round_trip([*ENDS, core("a", GET, OPEN, op, DROP, SEND)])
    assert is_proved(text.replace(name, "llvm.novel"))
    assert outcome(text).status == "undecided"
    assert only(text) == (
        f"hint[undecided]: the simulator cannot decide whether this design hangs: this `{name}` is not simulated",
        op,
    )


def test_an_unwritten_buffer_is_followed_through_a_second_on_its_way_out():
    def copying(*pairs):
        lines = [f"%{name} = memref.alloc() : {KIND}" for name in ("near", "far")]
        lines += [f"memref.copy {pair} : {KIND} to {KIND}" for pair in pairs]
        return "\n".join([f"func.func @f(%in: {KIND}, %out: {KIND}) {{", *lines, "return", "}"])

    assert check(copying("%in, %near", "%near, %far", "%far, %out")) == []
    assert check(copying("%near, %far", "%in, %far", "%far, %out")) == []
    assert only(copying("%near, %far", "%far, %out"))[:2] == (
        "warning[unwritten-memory]: this copies out `%far`, and nothing has written it by then",
        f"memref.copy %far, %out : {KIND} to {KIND}",
    )


def test_a_kernel_comment_that_names_no_kernel_says_so():
    def stating(name):
        return f"// dmalens: kernel[{name}: read, write]\n{sending(TAKE, CALL, GIVE)}"

    assert is_proved(stating("@make")) and is_proved(stating("ma*"))
    assert (
        only(stating("@maek"))[0] == "hint[unchecked]: not checked: the effects of `maek`, as no kernel has that name"
    )


def test_a_core_that_is_left_within_a_loop_is_a_warning_even_if_it_holds_an_input_around_it():
    body = [acquire("weights", "Consume"), times(4, *COPY), release("weights", "Consume")]
    declarations = [*ENDS, fifo("weights", "shim", "a"), core("a", *body)]
    text = round_trip(declarations, transfer("load", "weights", 256), fed=768, drained=768)
    assert (
        only(text)[0]
        == f"warning[left-behind]: when the sequence ends, {CORE} stops after 3 of the 4 rounds of this loop"
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (round_trip([*ENDS, core("a", times(4, GET, OPEN, DROP), SEND)]), SEND),
        (round_trip([*ENDS, core("a", OPEN, times(4, GET), DROP, SEND)], drained=256), DROP),
        (round_trip([*ENDS, core("a", times(4, GET, OPEN, SEND), DROP)]).replace("memref<1024x", "memref<2048x"), DROP),
    ],
)
def test_a_release_behind_its_loop_is_blamed_at_either_end_and_whatever_the_buffers_hold(text, line):
    message, _, cause = only(text)
    assert message.endswith("is acquired in each round of a loop, and released only here") and cause == line


def test_a_core_that_takes_a_lock_which_only_it_gives_is_told_so():
    (found,) = check(sending(take("full"), CALL, GIVE))
    assert found.help.startswith("only that core releases this lock")
