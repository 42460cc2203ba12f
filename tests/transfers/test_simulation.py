"""Functions run on real data."""

import json

import pytest

from support import designs, run
from support.transfer_programs import L1, V, called, function, simulated, variant
from transfers.test_hazards import PAIRS, two_cores

A, B, C, GRID = 0, 1, 2, 4


def test_a_stride_applies_to_the_slower_side_whichever_way_the_data_goes():
    outcome = called(
        function("""
        fetch %grid[%c1, %c2], %fast[%c0], %c6, %tags[%c0], %c8, %c3
        await %tags[%c0], %c6
        fetch %fast[%c0], %b[%c1], %c6, %tags[%c0], %c4, %c2
        await %tags[%c0], %c6""")
    )
    assert outcome.outputs[B][:12] == [-1, 10, 11, -1, -1, 12, 18, -1, -1, 19, 20, -1]
    assert [(usage.name, usage.moved, usage.peak_queue) for usage in outcome.usage][1] == ("the DMA engine", 48, 1)


def test_a_transfer_follows_the_layouts_of_both_ends():
    turned = "memref<8x8xi32, strided<[1, 8]>>"
    outcome = called(
        function(f"""
        %from = memref.transpose %grid (i, j) -> (j, i) : memref<8x8xi32> to {turned}
        %to = memref.expand_shape %b [[0, 1]] output_shape [8, 8] : {V} into memref<8x8xi32>
        %t = dma.start_transfer from %from : {turned} to %to : memref<8x8xi32>
        %u = dma.start_zero_mem_transfer %c : {V}
        %both = dma.combine_tokens %t, %u
        wait %both""")
    )
    assert outcome.outputs[B] == [8 * (at % 8) + at // 8 for at in range(64)]
    assert outcome.outputs[C] == [0] * 64


def test_data_that_is_not_awaited_is_unknown_unless_the_channel_is_in_order():
    text = function(variant(PAIRS["in order only"], bad=True), results=" -> i32", returned="%x : i32")
    unordered, in_order = called(text), called(text, device="snitch")
    assert (unordered.outputs[0], [hazard.kind.value for hazard in unordered.hazards]) == ([None], ["relies-on-order"])
    assert (in_order.outputs[0], in_order.hazards) == ([0], [])


def test_a_source_that_is_overwritten_spoils_the_copy():
    outcome = called(function(variant(PAIRS["write of the source"], bad=True)))
    assert (outcome.status, set(outcome.outputs[B])) == ("completed", {None})


def test_ids_grow_and_a_combined_token_is_their_maximum():
    body = """
        %t = start %a, %b
        %u = start %a, %c
        %both = dma.combine_tokens %u, %t
        %before = snitch_dma.stat
        wait %t
        %after = snitch_dma.stat"""
    text = function(
        body, results=" -> (!dma.token, i32, i32)", returned="%both, %before, %after : !dma.token, i32, i32"
    )
    assert called(text, device="snitch").outputs[:3] == [[2], [0], [1]]


def test_overlapping_a_transfer_with_work_saves_cycles():
    work = "scf.for %i = %c0 to %c64 step %c1 {\n%x = load %c[%i]\n}"
    overlapped, serial = (
        called(function("%t = start %a, %b\n" + "\n".join(ops))).cycles
        for ops in ([work, "wait %t"], ["wait %t", work])
    )
    assert serial - overlapped == 16 + 256 // 64


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("await %tags[%c0], %c1", "deadlock", "nothing ends this wait"),
        ("fetch %a[%n], %b[%c0], %c64, %tags[%c0]", "fault", "64 elements from [3] do not fit `%a`"),
        ("%x = load %grid[%c0, %c8]", "fault", "`%grid` has no element [0, 8]"),
        (f"memref.dealloc %own : {V}\n%t = start %own, %a", "fault", "after it was freed"),
        ("%t = start %a, %big", "fault", "the destination is 4096 of `i32`"),
        ('%no = arith.constant false\ncf.assert %no, "never"', "fault", "never"),
        ('%x = "other.op"() : () -> i1\nscf.if %x {\n}', "undecided", "only known at run time"),
    ],
)
def test_what_ends_a_run_is_named(body, status, words):
    outcome = called(function(body))
    assert outcome.status == status
    assert words in outcome.reason()


def test_a_padded_tensor_copy_in_a_pipeline():
    whole, row, wide = "tensor<?x2xi32>", "tensor<2xi32>", "tensor<3xi32>"
    text = f"""
        func.func @f(%x: {whole}) -> {wide} {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %rows = tensor.dim %x, %c0 : {whole}
          %first = arith.constant dense<9> : {wide}
          %last = quidditch_snitch.pipeline %c0 to %rows step %c1 inits(%first) -> {wide} {{
          ^bb0(%i: index, %so_far: {wide}):
            %row = tensor.extract_slice %x[%i, 0] [1, 2] [1, 1] : {whole} to {row}
            %r, %t = dma.start_tensor_copy of %row to {L1} pad with zero by [1] : {row} -> {wide}
            quidditch_snitch.pipeline_yield %so_far, %row, %r, %t : {wide}, {row}, {wide}, !dma.token
          }}, {{
          ^bb0(%i: index, %so_far: {wide}, %row: {row}, %r: {wide}, %t: !dma.token):
            %y = dma.wait_for_tensor_copy of %row : {row} to %r using %t -> {wide}
            %old = tensor.extract %so_far[%c1] : {wide}
            %new = tensor.insert %old into %y[%c0] : {wide}
            quidditch_snitch.pipeline_yield %new : {wide}
          }}
          return %last : {wide}
        }}"""
    assert simulated(text, "1,2,3,4,5,6").outputs == [[4, 6, 0]]
    assert simulated(text, "0x2:0").outputs == [[9, 9, 9]]


def test_two_cores_share_l1():
    barrier = "quidditch_snitch.barrier"
    compute = f"{barrier}\n%x = load %b[%c1]\nmemref.store %x, %a[%c0] : {V}"
    fetch = "%t = start %a, %b\nwait %t"
    counting = ",".join(map(str, range(64)))
    assert simulated(two_cores(compute, f"{fetch}\n{barrier}"), counting, 0).outputs[0][:3] == [1, 1, 2]
    hung = simulated(two_cores(compute, fetch), counting, 0)
    assert (hung.status, hung.hazards[0].blocked[0][0]) == ("deadlock", "the compute core")


def test_an_aie_core_runs_affine_loops():
    core = f"""aie.core(%a) {{
      affine.for %k = 0 to ROUNDS {{
        %object = aie.objectfifo.acquire @out(Produce, 1) : !aie.objectfifosubview<{V}>
        aie.objectfifo.release @out(Produce, 1)
      }}
      aie.end
    }}"""
    fifo = f"aie.objectfifo @out(%a, {{%shim}}, 2 : i32) : !aie.objectfifo<{V}>"
    drain = "aiex.npu.dma_memcpy_nd(%dst[0, 0, 0, 0][1, 1, 1, 192][0, 0, 0, 1]) {id = 0 : i64, metadata = @out}"
    text = designs.design([fifo, core], f"{drain} : {designs.BUFFER}", "aiex.npu.dma_wait {symbol = @out}")
    assert [designs.outcome(text.replace("ROUNDS", rounds)).status for rounds in "23"] == ["deadlock", "completed"]


def test_the_command_reports_and_traces(tmp_path):
    text = f"func.func @main(%a: {V}, %b: {V}) {{\n%t = dma.start_transfer from %a : {V} to %b : {V}\ndma.wait_for_transfer %t\nreturn\n}}"
    trace = tmp_path / "trace.json"
    done = run(
        "sim", "-", "--device=snitch", "--arg=5", "--arg=?", "--output-format=json", "--trace", trace, stdin=text
    )
    (report,) = json.loads(done.stdout)["runs"]
    assert (report["status"], report["outputs"][1], report["bottleneck"]) == (
        "completed",
        ",".join("5" * 64),
        "the DMA engine",
    )
    assert "%a to %b" in [event["name"] for event in json.loads(trace.read_text())["traceEvents"]]


@pytest.mark.parametrize(
    ("argument", "words"),
    [("1,2", "put its shape before"), ("2x2:1,2,3", "has 4 elements, but 3"), ("2:1", "cannot be 2")],
)
def test_a_shape_that_does_not_fit_is_named(argument, words):
    done = run("sim", "-", f"--arg={argument}", stdin="func.func @f(%a: memref<?x?xi8>) {\nreturn\n}")
    assert done.returncode == 2
    assert words in done.stderr
