"""Each fault of order beside its nearest correct program, and the fixes."""

import re

import pytest

import dmalens
from dmalens_analysis.analyze import analyze
from dmalens_analysis.config import Config
from dmalens_parser.document import Document
from dmalens_sim.transfers.exploration import Exploration
from support import OF_SKETCHES, check, check_findings, fixed, run
from support.transfer_programs import HALF, L1, SLOTS, TAGS, V, expanded, function, variant

KERNEL = f"""quidditch_snitch.memref.microkernel(%b, %own) : {V}, {V} {{
        ^bb0(%in: {V}, %out: {V}):
          linalg.abs ins(%in : {V}) outs(%out : {V})"""

PAIRS = {
    "read": """
        %t = start %a, %b
        %x = load <<%b|%a>>[%c0] // => warning: use-before-wait "`%b` is read while a transfer may still be writing"
        wait %t""",
    "write of the source": """
        %t = start %a, %b
        store <<%a|%c>>[%n] // => warning: use-before-wait "`%a` is written while a transfer may still be reading"
        wait %t""",
    "the other half": """
        %low = half %a[%c0]
        %high = half %b[%c32]
        %t = start %low, %high
        %x = load %b[<<%c32|%c31>>] // => warning: use-before-wait
        wait %t""",
    "one element in the middle of a long loop": """
        fetch %a[%c0], %fast[<<%c20|%c60>>], %c1, %tags[%c0]
        scf.for %i = %c0 to %c50 step %c1 {
          %x = load %fast[%i] // => warning: use-before-wait
        }
        await %tags[%c0], %c1""",
    "the gaps of a strided transfer": """
        fetch %fast[%c0], %a[%c0], %c16, %tags[%c0], %c8, %c4
        %x = load %a[<<%c19|%c20>>] // => warning: use-before-wait
        await %tags[%c0], %c16""",
    "cast and reshape": f"""
        %flat = memref.collapse_shape %grid [[0, 1]] : memref<8x8xi32> into {V}
        %dynamic = memref.cast %flat : {V} to memref<?xi32>
        %part = memref.subview %dynamic[%c32] [32] [1] : memref<?xi32> to {HALF}
        %from = half %a[%c0]
        %t = start %from, %part
        %x = load %grid[<<%c4|%c3>>, %c7] // => warning: use-before-wait
        wait %t""",
    "views of L1": f"""
        %one = quidditch_snitch.l1_memory_view -> memref<1024xi8>
        %two = quidditch_snitch.l1_memory_view -> memref<1024xi8>
        %x = memref.view %one[%c0][] : memref<1024xi8> to {V}
        %y = memref.view %two[<<%c252|%c256>>][] : memref<1024xi8> to {V}
        %t = dma.start_transfer from %a : {V} to %x : {V}
        %u = dma.start_transfer from %b : {V} to %y : {V} // => warning: buffer-race
        %both = dma.combine_tokens %t, %u
        wait %both""",
    "a buffer from an unknown op": f"""
        %given = other.binding set(0) : {V}
        %t = dma.start_transfer from %a : {V} to %given : {V}
        <<|wait %t>>
        scf.for %i = %c0 to %n step %c1 {{
          %x = memref.load %given[%i] : {V} // => warning: use-before-wait
        }}
        wait %t""",
    "unrelated offsets": """
        %x = half %big[%n]
        %y = half %big[<<%n|%m>>]
        %from = half %a[%c0]
        %t = start %from, %x
        %u = start %from, %y // => warning: buffer-race
        wait %t
        wait %u""",
    "zero fill": f"""
        %t = dma.start_zero_mem_transfer %b : {V}
        <<|wait %t>>
        %u = start %a, %b // => warning: buffer-race "writes `%b` while another may still be writing"
        wait %u""",
    "source over destination": """
        fetch %a[%c0], %a[<<%c31|%c32>>], %c32, %tags[%c0] // => warning: buffer-race "overlap"
        await %tags[%c0], %c32""",
    "dealloc": f"""
        %t = start %own, %a
        <<|wait %t>>
        memref.dealloc %own : {V} // => warning: freed-in-flight
        wait %t""",
    "dealloc of the tag": f"""
        fetch %a[%c0], %fast[%c0], %c64, %tags[%c0]
        <<|await %tags[%c0], %c64>>
        memref.dealloc %tags : {TAGS} // => warning: freed-in-flight "signalling\"""",
    "a token never awaited": """
        <<|%t = >>start %a, %b // => warning: unfinished-transfer
        <<|wait %t>>""",
    "a tag never awaited": """
        fetch %fast[%c0], %a[%c0], %c64, %tags[%c1] // => warning: unfinished-transfer
        <<|await %tags[%c1], %c64>>""",
    "awaited on one branch": """
        %t = start %a, %b // => warning: unfinished-transfer "(when `%flag` is false)"
        scf.if %flag {
          wait %t
        } else {
          <<|wait %t>>
        }""",
    "awaited if the data says so": """
        %x = load %c[%c0]
        %odd = arith.trunci %x : i32 to i1
        %t = start %a, %b // => warning: unfinished-transfer "(on some paths)"
        scf.if %odd {
          wait %t
        }
        <<|wait %t>>""",
    "left out of a combination": """
        %t = start %a, %b
        %u = start %a, %c // => warning: unfinished-transfer
        %both = dma.combine_tokens %t, <<%t|%u>>
        wait %both""",
    "a token out of a branch": """
        %r = scf.if %flag -> !dma.token {
          %t = start %a, %b
          %none = dma.completed_token
          scf.yield <<%none|%t>> : !dma.token
        } else {
          %none = dma.completed_token
          scf.yield %none : !dma.token
        }
        wait %r
        %x = load %b[%c0] // => warning: use-before-wait""",
    "block arguments": """
        %t = start %a, %b
        %none = dma.completed_token
        cf.cond_br %flag, ^join(%t : !dma.token), ^join(<<%none|%t>> : !dma.token)
        ^join(%token: !dma.token):
        wait %token
        %x = load %b[%c0] // => warning: use-before-wait""",
    "a wait before its start": """
        <<await %tags[%c0], %c64|>> // => error: wait-without-start
        fetch %a[%c0], %fast[%c0], %c64, %tags[%c0]
        await %tags[%c0], %c64""",
    "a second wait": """
        fetch %a[%c0], %fast[%c0], %c64, %tags[%c0]
        await %tags[%c0], %c64
        <<await %tags[%c0], %c64|>> // => error: wait-without-start""",
    "a tag by its value": """
        %also = arith.subi <<%c2|%c1>>, %c1 : index
        fetch %a[%c0], %fast[%c0], %c64, %tags[%c0]
        await %tags[%also], %c64 // => error: wait-without-start "`%tags[1]`\"""",
    "a start on one branch": """
        %always = arith.constant true
        scf.if %flag {
          fetch %a[%c0], %fast[%c0], %c64, %tags[%c0]
        }
        scf.if <<%always|%flag>> {
          await %tags[%c0], %c64 // => warning: wait-without-start
        }""",
    "a tag in use": """
        fetch %a[%c0], %fast[%c0], %c32, %tags[%c0]
        fetch %b[%c0], %fast[%c32], %c32, %tags[<<%c0|%c1>>] // => warning: tag-in-use
        await %tags[%c0], %c32
        <<|await %tags[%c1], %c32>>""",
    "a tag in use in the next iteration": """
        scf.for %i = %c0 to %c2 step %c1 {
          fetch %a[%c0], %slots[%i, %c0], %c32, %tags[<<%c0|%i>>] // => warning: tag-in-use
        }
        await %tags[%c0], %c32
        <<|await %tags[%c1], %c32>>""",
    "the count of a wait": """
        fetch %a[%c0], %fast[%c0], %c64, %tags[%c0]
        await %tags[%c0], <<%c32|%c64>> // => warning: transfer-mismatch""",
    "in order only": """
        %t = start %a, %b // => warning: relies-on-order
        %u = start %a, %c
        %both = dma.combine_tokens <<%u|%t>>, %u
        wait %both
        %x = load %b[%c0]""",
    "a dropped token": """
        %none = dma.completed_token
        %all = scf.for %i = %c0 to %n step %c32 iter_args(%earlier = %none) -> (!dma.token) {
          %from = half %a[%c0]
          %to = half %big[%i]
          %t = start %from, %to // => warning: token-dropped
          %both = dma.combine_tokens %t, <<%none|%earlier>>
          scf.yield %both : !dma.token
        }
        wait %all""",
    "a token that the loop carries and nobody waits for": """
        %none = dma.completed_token
        %all = scf.for %i = %c0 to %n step %c32 iter_args(%earlier = %none) -> (!dma.token) {
          %from = half %a[%c0]
          %to = half %big[%i]
          %t = start %from, %to // => warning: unfinished-transfer
          %both = dma.combine_tokens %t, %earlier
          scf.yield %both : !dma.token
        }
        <<|wait %all>>""",
    "a token that a while loop drops": """
        %none = dma.completed_token
        %r:2 = scf.while (%at = %c0, %kept = %none) : (index, !dma.token) -> (!dma.token, index) {
          %more = arith.cmpi slt, %at, %n : index
          scf.condition(%more) %kept, %at : !dma.token, index
        } do {
        ^bb0(%earlier: !dma.token, %i: index):
          %from = half %a[%c0]
          %to = half %big[%i]
          %t = start %from, %to // => warning: token-dropped
          %both = dma.combine_tokens %t, <<%none|%earlier>>
          %next = arith.addi %i, %c32 : index
          scf.yield %next, %both : index, !dma.token
        }
        wait %r#0""",
    "a write-back that the next fetch overtakes": """
        scf.for %i = %c0 to %n step %c1 {
          fetch %a[%c0], %fast[%c0], %c64, %tags[%c0] // => warning: tag-in-use
          await %tags[%c0], %c64
          fetch %fast[%c0], %b[%c0], %c64, %tags[%c0]
          <<|await %tags[%c0], %c64>>
        }""",
    "the last token of a loop that waits for the one before": """
        %none = dma.completed_token
        %last = scf.for %i = %c0 to %n step %c32 iter_args(%earlier = %none) -> (!dma.token) {
          wait %earlier
          %from = half %a[%c0]
          %to = half %big[%i]
          %t = start %from, %to // => warning: unfinished-transfer
          scf.yield %t : !dma.token
        }
        <<|wait %last>>""",
    "a buffer that is refilled while it is written back": """
        %none = dma.completed_token
        %last = scf.for %i = %c0 to %n step %c1 iter_args(%earlier = %none) -> (!dma.token) {
          <<|wait %earlier>>
          store %own[%c0] // => warning: use-before-wait
          wait %earlier
          %t = start %own, %a
          scf.yield %t : !dma.token
        }
        wait %last""",
    "a loop of branches": """
        %none = dma.completed_token
        cf.br ^head(%c0, %none : index, !dma.token)
        ^head(%i: index, %earlier: !dma.token):
        %more = arith.cmpi slt, %i, %n : index
        cf.cond_br %more, ^body, ^end
        ^body:
        <<|wait %earlier>>
        %t = start %a, %b // => warning: buffer-race
        %next = arith.addi %i, %c1 : index
        cf.br ^head(%next, %t : index, !dma.token)
        ^end:
        wait %earlier""",
    "a kernel before the wait": f"""
        %t = start %a, %b
        <<|wait %t>>
        {KERNEL} // => warning: use-before-wait
        }}
        wait %t""",
    "a kernel that does not show what it does": f"""
        %t = start %a, %b
        <<|wait %t>>
        quidditch_snitch.memref.microkernel(%b) : {V} {{ // => warning: use-before-wait
        ^bb0(%in: {V}):
          "other.compute"(%in) : ({V}) -> ()
        }}
        wait %t""",
    "a transfer before the fence": f"""
        {KERNEL}
        }}
        <<|quidditch_snitch.microkernel_fence>>
        %t = start %own, %a // => warning: use-before-wait "while a kernel may still be writing"
        wait %t""",
    "a barrier is no wait": f"""
        %t = start %a, %b
        <<quidditch_snitch.barrier|wait %t>>
        memref.copy %b, %c : {V} to {V} // => warning: use-before-wait
        wait %t""",
    "a pipeline with one buffer": f"""
        quidditch_snitch.pipeline %c0 to %n step %c1 {{
        ^bb0(%i: index):
          %inner = memref.alloca() : {V}
          %t = dma.start_transfer from %a : {V} to <<%own|%inner>> : {V} // => warning: buffer-race
          quidditch_snitch.pipeline_yield %t, <<%own|%inner>> : !dma.token, {V}
        }}, {{
        ^bb0(%i: index, %t: !dma.token, %tile: {V}):
          wait %t
          %x = memref.load %tile[%c0] : {V}
        }}""",
}


def ping_pong(end="%n", fetched="%other", awaited="%slot", used="%slot", last="await %tags[%final], %c32"):
    return f"""
        fetch %big[%c0], %slots[%c0, %c0], %c32, %tags[%c0]
        %stop = arith.subi {end}, %c1 : index
        scf.for %i = %c0 to %stop step %c1 {{
          %next = arith.addi %i, %c1 : index
          %slot = arith.remui %i, %c2 : index
          %other = arith.remui %next, %c2 : index
          %at = arith.muli %next, %c32 : index
          fetch %big[%at], %slots[{fetched}, %c0], %c32, %tags[%other]
          await %tags[{awaited}], %c32
          scf.for %j = %c0 to %c32 step %c1 {{
            %x = load %slots[{used}, %j]
          }}
        }}
        %final = arith.remui %stop, %c2 : index
        {last}"""


@pytest.mark.parametrize("name", PAIRS)
def test_a_fault_and_its_nearest_correct_program(name):
    check_findings(function(variant(PAIRS[name], bad=True)), ignore=OF_SKETCHES)
    check_findings(function(variant(PAIRS[name], bad=False)), ignore=OF_SKETCHES)


@pytest.mark.parametrize("name", PAIRS)
def test_a_fix_leaves_nothing_to_report(name):
    text = function(variant(PAIRS[name], bad=True))
    (finding,) = dmalens.check(text, ignore=OF_SKETCHES)
    no_single_cure = ("source over destination", "a wait before its start", "a second wait", "the count of a wait")
    assert bool(finding.fixes) != (
        name in (*no_single_cure, "a start on one branch", "a tag in use in the next iteration")
    )
    if finding.fixes and name != "a tag in use":  # which has one wait too few
        assert dmalens.check(fixed(text, unsafe=True), ignore=OF_SKETCHES) == []


@pytest.mark.parametrize("end", ["%n", "%c7", "%c1000000", "%c1000001"])
@pytest.mark.parametrize(
    ("change", "codes"),
    [
        ({}, []),
        ({"used": "%other"}, ["use-before-wait"]),
        ({"fetched": "%slot"}, ["buffer-race"]),
        ({"awaited": "%other"}, ["use-before-wait"]),
        ({"last": ""}, ["unfinished-transfer"]),
        ({"last": "await %tags[%final], %c32\n        await %tags[%final], %c32"}, ["wait-without-start"]),
    ],
)
def test_double_buffering_of_any_length(end, change, codes):
    assert [finding.code for finding in dmalens.check(function(ping_pong(end, **change)))] == codes


def test_a_last_wait_that_is_right_for_one_parity():
    text = function(ping_pong(last="await %tags[%c1], %c32"))
    (finding,) = dmalens.check(text)
    assert (finding.code, finding.severity) == ("wait-without-start", "warning")
    assert finding.message.endswith("(when `%n` is 13)")
    assert dmalens.check(function(ping_pong("%c1000000", last="await %tags[%c1], %c32"))) == []
    assert len(dmalens.check(function(ping_pong("%c1000001", last="await %tags[%c1], %c32")))) == 1


def test_the_work_does_not_grow_with_a_loop():
    def steps(end):
        exploration = Exploration([Document(function(ping_pong(end)).encode()).units()[1].op])
        assert exploration.hazards() == []
        return exploration.steps

    assert steps("%c1000000") == steps("%c1000") < 5000


def test_a_deep_nest_of_computation_does_not_hide_the_end_of_a_function():
    loops = "".join(f"scf.for %i{depth} = %c0 to %c32 step %c1 {{\n" for depth in range(9))
    start = "fetch %a[%c0], %slots[%c1, %c0], %c32, %tags[%c0] // => warning: unfinished-transfer"
    check_findings(function(f"{start}\n{loops}%x = load %slots[%c0, %i8]\n" + "}\n" * 9))


def test_a_branch_deep_in_a_long_loop_is_not_skipped():
    body = """
        fetch %a[%c0], %fast[%c0], %c64, %tags[%c0]
        scf.for %i = %c0 to %c100000 step %c1 {
          %now = arith.cmpi eq, %i, <<%c100000|%c77777>> : index
          scf.if %now {
            await %tags[%c0], %c64
          }
        }
        %x = load %fast[%c0] // => warning: use-before-wait"""
    check_findings(function(variant(body, bad=True)))
    check_findings(function(variant(body, bad=False)))


SILENT = {
    "two readers": "%t = start %a, %b\n%u = start %a, %c\n%x = load %a[%c0]\nwait %u\nwait %t",
    "a token awaited twice": "%t = start %a, %b\nwait %t\nwait %t",
    "a transfer onto itself": "start %a, %a",
    "a token given to an unknown op": '%t = start %a, %b\n"other.sync"(%t) : (!dma.token) -> ()\n%x = load %b[%c0]',
    "a buffer given to an unknown op": f'%t = start %a, %b\n"other.use"(%b) : ({V}) -> ()\nwait %t',
    "a tag given to an unknown op": f'"other.start"(%tags) : ({TAGS}) -> ()\nawait %tags[%c0], %c1',
    "the caller's tag": "fetch %a[%c0], %fast[%c0], %c64, %c[%c0]\nawait %c[%c1], %c64",
    "tags that may be equal": "fetch %a[%c0], %fast[%c0], %c64, %tags[%n]\nawait %tags[%m], %c64",
    "a tag that may be the right one": "fetch %a[%c0], %fast[%c0], %c64, %tags[%n]\nawait %tags[%c1], %c64",
    "a count that may be the right one": "fetch %a[%c0], %fast[%c0], %c64, %tags[%c0]\nawait %tags[%c0], %n",
    "a size query": f"%t = start %a, %b\n%size = memref.dim %b, %c0 : {V}\nwait %t",
    "stored tokens": """
        %kept = memref.alloca() : memref<1x!dma.token>
        %t = start %a, %b
        memref.store %t, %kept[%c0] : memref<1x!dma.token>
        %u = memref.load %kept[%c0] : memref<1x!dma.token>
        wait %u
        %x = load %b[%c0]""",
    "one test made twice": """
        %first = arith.cmpi sgt, %n, %m : index
        %again = arith.cmpi sgt, %n, %m : index
        scf.if %first {
          fetch %a[%c0], %fast[%c0], %c64, %tags[%c0]
        }
        scf.if %again {
          await %tags[%c0], %c64
        }""",
    "a wait in a parallel loop": """
        %t = start %a, %b
        scf.forall (%i) in (4) {
          wait %t
          %x = load %b[%i]
        }""",
    "a wait inside an unknown op": '%t = start %a, %b\n"other.later"() ({\nwait %t\n}) : () -> ()\n%x = load %b[%c0]',
    "an assertion": """
        %t = start %a, %b
        cf.assert %flag, "needed"
        scf.if %flag {
          wait %t
        }""",
}


@pytest.mark.parametrize("name", SILENT)
def test_what_is_right_or_unknown_is_not_reported(name):
    check_findings(function(SILENT[name]))


def test_a_thousand_tags_in_flight_are_no_fault_and_a_hint_says_what_was_not_checked():
    body = """
        %many = memref.alloc() : memref<1000xi32>
        %near = memref.alloc() : memref<1000xi32, 1>
        scf.for %i = %c0 to %c1000 step %c1 {
          memref.dma_start %big[%i], %near[%i], %c1, %many[%i] : memref<?xi32>, memref<1000xi32, 1>, memref<1000xi32>
        }
        scf.for %i = %c0 to %c1000 step %c1 {
          memref.dma_wait %many[%i], %c1 : memref<1000xi32>
          %x = memref.load %near[%i] : memref<1000xi32, 1>
        }"""
    assert [(one.severity, one.message) for one in check(function(body))] == [
        ("hint", "not checked: all but the oldest and newest of the many transfers in flight")
    ]


def test_tokens_through_calls():
    helpers = f"""
        func.func private @begin(%a: {V}, %b: {V}) -> !dma.token {{
          %t = start %a, %b
          return %t : !dma.token
        }}
        func.func private @end(%t: !dma.token) {{
          wait %t
          return
        }}
        func.func private @compute({V})
        func.func private @elsewhere(!dma.token)"""
    body = f"""
        %t = call @begin(%a, %b) : ({V}, {V}) -> !dma.token
        <<|call @end(%t) : (!dma.token) -> ()>>
        call @compute(%b) : ({V}) -> () // => warning: use-before-wait
        call @end(%t) : (!dma.token) -> ()
        %u = start %a, %c
        call @elsewhere(%u) : (!dma.token) -> ()"""
    check_findings(function(variant(body, bad=True), helpers))
    check_findings(function(variant(body, bad=False), helpers))


def test_an_external_function_may_use_the_other_half_of_a_buffer():
    body = f"fetch %a[%c0], %slots[%c1, %c0], %c32, %tags[%c0]\ncall @use(%slots) : ({SLOTS}) -> ()\nawait %tags[%c0], %c32"
    check_findings(function(body, f"func.func private @use({SLOTS})"))


def test_a_returned_token_is_the_callers_unless_its_buffer_goes():
    returns = {"results": " -> !dma.token", "returned": "%t : !dma.token"}
    check_findings(function("%t = start %a, %b", **returns))
    on_stack = f"%local = memref.alloca() : {V}\n%t = dma.start_transfer from %a : {V} to %local : {V}"
    assert [finding.code for finding in dmalens.check(function(on_stack, **returns))] == ["freed-in-flight"]


@pytest.mark.parametrize(
    ("name", "severity"), [("in order only", "info"), ("a dropped token", "info"), ("zero fill", "warning")]
)
def test_one_channel_completes_in_order(name, severity):
    (finding,) = dmalens.check(function(variant(PAIRS[name], bad=True)), device="snitch")
    assert finding.severity == severity


def two_cores(compute, dma):
    head = f"(%a: {V}, %n: index) {{\n%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n"
    head += f"%l1 = quidditch_snitch.l1_memory_view -> memref<256xi8>\n%b = memref.view %l1[%c0][] : memref<256xi8> to {V}\n"
    return expanded(f"func.func @f{head}{compute}\nreturn\n}}\nfunc.func @f$dma{head}{dma}\nreturn\n}}")


def test_two_cores_meet_at_barriers():
    barrier, load, fetch = "quidditch_snitch.barrier", "%x = load %b[%c0]", "%t = start %a, %b\nwait %t"

    def loop(*ops):
        return "\n".join(["scf.for %i = %c0 to %n step %c1 {", *ops, "}"])

    check_findings(two_cores(loop(barrier, load, barrier), loop(fetch, barrier, barrier)))
    check_findings(two_cores(f'{load} // => warning: use-before-wait "other core"\n{barrier}', f"{fetch}\n{barrier}"))
    check_findings(two_cores(loop(barrier, f"{load} // => warning: use-before-wait"), loop(fetch, barrier)))
    check_findings(two_cores(f"{barrier}\n{load}", loop(fetch, f"{barrier} // => warning: unmatched-barrier")))
    check_findings(two_cores(f"{barrier}\n{barrier} // => error: unmatched-barrier", f"{fetch}\n{barrier}"))


def test_a_barrier_that_only_some_compute_cores_reach():
    body = """
        %core = quidditch_snitch.compute_core_index
        %first = arith.cmpi eq, %core, %c0 : index
        scf.if %first {
          quidditch_snitch.barrier // => error: unmatched-barrier "core 0 meets 1 barrier here, but core 1 meets 0"
        } else {
          <<|quidditch_snitch.barrier>>
        }
        scf.for %i = %core to %c16 step %c8 {
          quidditch_snitch.barrier
        }"""
    check_findings(function(variant(body, bad=True)))
    check_findings(function(variant(body, bad=False)))


def test_a_tensor_copy_before_its_wait():
    kind = "tensor<8xf32>"
    text = f"""
        func.func @f(%x: {kind}, %n: index) -> {kind} {{
          %copy, %t = dma.start_tensor_copy of %x to {L1} -> {kind}
          %size = tensor.dim %copy, %n : {kind}
          %r = linalg.abs ins(%copy : {kind}) outs(%x : {kind}) -> {kind} // => warning: copy-used-before-wait
          return %r : {kind}
        }}"""
    check_findings(text)
    assert f"%ready_copy = dma.wait_for_tensor_copy of %x : {kind} to %copy using %t -> {kind}" in fixed(text)
    assert dmalens.check(fixed(text)) == []


@pytest.mark.parametrize(
    ("head", "end"),
    [
        ("scf.for %i = %c0 to %n step %c32 {", ""),
        ("affine.for %i = 0 to %n step 32 {", ""),
        ("affine.for %i = 0 to %n step 32 {", "affine.yield"),
        ("%r = scf.for %i = %c0 to %n step %c32 iter_args(%s = %n) -> index {", "scf.yield %i : index"),
        (
            "%r:2 = scf.for %i = %c0 to %n step %c32 iter_args(%s = %n, %u = %n) -> (index, index) : index {",
            "scf.yield %i, %i : index, index",
        ),
    ],
)
def test_a_token_is_threaded_through_a_loop_that_has_none(head, end):
    text = function(f"%from = half %a[%c0]\n{head}\n  %to = half %big[%i]\n  start %from, %to // kept\n  {end}\n}}")
    assert [finding.code for finding in dmalens.check(text)] == ["token-dropped"]
    after = run("opt", "-", "--pass=carry-tokens", stdin=text).stdout
    assert after == fixed(text)
    assert dmalens.check(after) == []
    assert re.search(r"// kept\s+%so_far = dma.combine_tokens %earlier, %token_to\n", after)
    assert "}\n  dma.wait_for_transfer %all\n" in after


def test_a_new_wait_has_the_spelling_of_its_file():
    text = function(variant(PAIRS["a token never awaited"], bad=True))
    old = text.replace("dma.start_transfer", "quidditch_snitch.start_dma_transfer")
    assert "quidditch_snitch.wait_for_dma_transfers %token_b : !quidditch_snitch.dma_token\n" in fixed(old)
    affine = function(f"affine.dma_start %a[0], %b[0], %tags[%n mod 2], %c64 : {V}, {V}, {TAGS}")
    assert (
        f"affine.dma_wait %tags[%n mod 2], %c64 : {TAGS}\n"
        in run("opt", "-", "--pass=insert-waits", stdin=affine).stdout
    )


def test_waits_in_a_row_are_merged():
    starts = "%t = start %a, %b\n%u = start %a, %c\n"
    before = function(f"{starts}wait %t // first\nwait %u // second")
    after = function(f"{starts}// first\n%all = dma.combine_tokens %t, %u\nwait %all // second")
    assert run("opt", "-", "--pass=merge-waits", stdin=before).stdout == after


def test_every_finding_of_a_long_function_gets_its_fix_in_the_end():
    step = f"%m = memref.alloc() : {V}\ndma.start_transfer from %a : {V} to %m : {V}\nmemref.dealloc %m : {V}\n"
    text = function("".join(step.replace("%m", f"%m{at}") for at in range(120)))
    assert len(dmalens.check(text)) == 120
    assert dmalens.check(fixed(text)) == []


def test_an_edit_to_a_callee_changes_the_findings_of_its_caller():
    helper = "func.func @end(%t: !dma.token) {\nwait %t\nreturn\n}"
    text = function("%t = start %a, %b\ncall @end(%t) : (!dma.token) -> ()", helper).encode()
    document, config = Document(text), Config()
    for edited, codes in [
        (text, []),
        (text.replace(b"dma.wait_for_transfer %t", b""), ["unfinished-transfer"]),
        (text, []),
    ]:
        document.replace(edited)
        assert [finding.code for finding in analyze(document, config)] == codes


def test_a_fix_does_not_take_the_name_of_a_block_argument():
    text = """\
func.func @f(%whole: tensor<8xf32>, %at: index) {
  cf.br ^on(%at : index)
^on(%ready_near: index):
  %near, %token = dma.start_tensor_copy of %whole to #quidditch_snitch.l1_encoding -> tensor<8xf32>
  %one = tensor.extract %near[%ready_near] : tensor<8xf32>
  return
}
"""
    after = fixed(text)
    assert "tensor.extract %ready_near_1[%ready_near]" in after
    check_findings(after)
