"""Reading, verifying, bounds and capacity."""

import pytest

import dmalens
from support import check_findings
from support.air import HOST, L1, TOKEN, alloc, call, copy, design, get, herd, put, times

SPELLINGS = f"""
air.channel @old [1, 1] {{channel_type = "dma_packet"}}
func.func @f(%m: {HOST}, %n: index) {{
  %t, %v = air.execute -> (index) {{
    air.execute_terminator %n : index
  }} {{id = 1 : i32}}
  %h = air.herd @declared async [%t] tile (%i) in (%size = %v) args(%inner = %m) : {HOST} attributes {{x_loc = 1}}
  air.partition args() {{
    air.partition_terminator
  }}
  %u, %b = air.alloc async [%h] : {L1}
  air.dealloc [%u] %b : {L1}
  %pool = air.universe.alloc(%n)
  air.rank universe(%pool) (%r) in (%ranks = %n) {{
  }}
  air.custom @norm operands (%m) : {HOST}
  return
}}
"""
DYNAMIC = -(2**63)
GENERIC = f"""
"air.channel"() <{{sym_name = "c", size = []}}> : () -> ()
func.func @f(%m: {HOST}) {{
  %at = arith.constant 1000 : index
  %t = "air.launch"(%m, %at) <{{operandSegmentSizes = array<i32: 0, 0, 2>}}> ({{
  ^bb0(%x: {HOST}, %first: index):
    "air.channel.put"(%x, %first) <{{chan_name = @c, operandSegmentSizes = array<i32: 0, 0, 1, 1, 0, 0, 0>,
      static_src_offsets = array<i64: {DYNAMIC}>, static_src_sizes = array<i64: 64>,
      static_src_strides = array<i64: 1>}}> : ({HOST}, index) -> ()
    "air.launch_terminator"() : () -> ()
  }}) : ({HOST}, index) -> {TOKEN}
  return
}}
"""


def test_every_spelling_is_read():
    assert dmalens.check(SPELLINGS, simulate=False) == []
    assert next(finding.message for finding in dmalens.check(SPELLINGS)).endswith("its body is not in the file")


def test_the_generic_form_fills_the_same_fields():
    assert sorted(finding.code for finding in dmalens.check(GENERIC)) == ["channel-imbalance", "out-of-bounds"]


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        (get("@nowhere", "%a"), "undefined-symbol", "`@nowhere`"),
        (get("@kernel", "%a"), "invalid-op", "needs an `air.channel`"),
        (get("@c", "%a[0] [8, 8] [1]"), "invalid-op", "a stride for each size"),
        (get("@c", "%a", "async"), "invalid-op", "needs a name"),
        (get("@c", "%a", "[%oneh]"), "type-mismatch", TOKEN),
        (get("@c", "%a").replace("64x", "32x"), "type-mismatch", "is written here as"),
        (put("@c", "%a", attributes="{pad_before = array<i32: 1>}"), "invalid-op", "come together"),
        (alloc("%s"), "invalid-op", "cannot allocate L2"),
        (f"%v = memref.load %xh[%i] : {HOST}", "invalid-op", "cannot load from L3"),
        ("%t, %v = air.execute -> (index) {\n}", "invalid-op", "gives 1 value"),
        ("air.rank (%r) in (%ranks = %n) {\n}", "invalid-op", "cannot be inside"),
        (get("@c[%ones]", "%a"), "undefined-value", "defined outside this `air.herd`"),
    ],
)
def test_what_the_compiler_refuses(line, code, words):
    (finding,) = dmalens.check(design(["@c"], [], herd(alloc("%a"), line)), simulate=False)
    assert (finding.severity, finding.code, words in finding.message) == ("error", code, True), finding


@pytest.mark.parametrize(
    "rest",
    [
        "[2] {broadcast_shape = [3]}",
        "[1] {broadcast_shape = [1, 2]}",
        '[] {channel_type = "x"}',
        "[] {packet_ids = [1]}",
    ],
)
def test_a_channel_that_the_compiler_refuses(rest):
    check_findings(f"air.channel @c {rest} // => error: invalid-op")


@pytest.mark.parametrize(("points", "trips", "marked"), [(4, 4, False), (10**6, 4, True), (4, 5, True)])
def test_bounds_hold_over_all_points_and_iterations(points, trips, marked):
    read = copy("%s[0] [64] [1]", "%x[%p, %kl, 0] [1, 1, 64] [256, 64, 1]") + " // => warning: out-of-bounds" * marked
    check_findings(design([], [alloc("%s"), times(trips, read, at="l")], points=points))


def test_missing_offsets_are_the_leading_ones():
    assert dmalens.check(design([], [], herd(alloc("%a"), copy("%a", "%xh[64] [2, 32] [128, 1]")))) == []
    (finding,) = dmalens.check(design([], [], herd(alloc("%a"), copy("%a", "%xh[64, 0] [2, 32] [128, 1]"))))
    assert "reads element 8,351 of `%xh`" in finding.message


def test_a_large_herd_is_sampled_and_says_so():
    text = design([], [], herd(alloc("%a"), copy("%a", "%xh[%i] [64] [1]"), cores=10**6))
    assert [finding.code for finding in dmalens.check(text)] == ["unchecked", "out-of-bounds"]


@pytest.mark.parametrize(
    ("words", "is_freed", "severities"), [(8200, False, ["error"]), (8100, False, ["warning"]), (8200, True, [])]
)
def test_live_buffers_must_fit_a_core(words, is_freed, severities):
    lines = [alloc("%a"), call("%a", "%a"), f"memref.dealloc %a : {L1}" * is_freed, alloc("%b"), call("%b", "%b")]
    text = design([], [], herd(*lines)).replace(L1, f"memref<{words}xi32, 2>")
    assert [finding.severity for finding in dmalens.check(text)] == severities


def test_a_buffer_that_the_compiler_may_shrink_is_not_counted():
    text = design([], [], herd(alloc("%a"), copy("%a[0] [64] [1]", "%xh[0] [64] [1]")))
    assert dmalens.check(text.replace(L1, "memref<99999xi32, 2>")) == []


def test_an_offset_that_peaks_between_the_corners_is_found():
    peak = "%at = affine.apply affine_map<()[p] -> (p * (8 - p) * 100)>()[%p]"
    read = copy("%s[0] [64] [1]", "%x[%at] [64] [1]") + " // => warning: out-of-bounds"
    check_findings(design([], [alloc("%s"), peak, read], points=9))
