"""Bounds, operands, sizes and capacities, each beside its nearest correct program."""

import subprocess
import sys

import pytest

import dmalens
from support import OF_SKETCHES, check_findings, run
from support.transfer_programs import FAST, L1, TAGS, V, function, variant

GRID = "memref<8x8xi32>"
TENSOR = "tensor<8xf32>"

PAIRS = {
    "a count": """
        fetch %a[%c1], %fast[%c0], <<%c64|%c63>>, %tags[%c0] // => error: out-of-bounds "up to element 64 of `%a`"
        await %tags[%c0], <<%c64|%c63>>""",
    "across rows": """
        fetch %grid[<<%c5|%c4>>, %c0], %fast[%c0], %c32, %tags[%c0] // => error: out-of-bounds "from element 40"
        await %tags[%c0], %c32""",
    "the stride is on the slow side": """
        fetch %fast[%c0], %a[%c0], %c32, %tags[%c0], <<%c20|%c18>>, %c8 // => error: out-of-bounds "element 67 of `%a`"
        await %tags[%c0], %c32""",
    "a tag": """
        fetch %a[%c0], %fast[%c0], %c32, %tags[<<%c2|%c1>>] // => error: out-of-bounds "index 2 of `%tags`"
        await %tags[<<%c2|%c1>>], %c32""",
    "the last tile": """
        scf.for %i = %c0 to %c64 step <<%c24|%c32>> {
          %part = half %a[%i] // => error: out-of-bounds "index 79 of `%a`, which has 64 elements, when `%i` is 48"
          %to = half %b[%c0]
          %t = start %part, %to
          wait %t
        }""",
    "a prefetch past the end": """
        scf.for %i = %c0 to %c64 step %c32 {
          %next = arith.addi %i, %c32 : index
          %more = arith.cmpi <<sle|ult>>, %next, %c64 : index
          %part = half %a[%next] // => error: out-of-bounds "when `%i` is 32"
          %to = half %b[%c0]
          scf.if %more {
            %t = start %part, %to
            wait %t
          }
        }""",
    "a count that is a minimum": """
        affine.for %i = 0 to 64 step 24 {
          %count = affine.min affine_map<(d0) -> (24, <<65|64>> - d0)>(%i)
          fetch %a[%i], %fast[%c0], %count, %tags[%c0] // => error: out-of-bounds "17 elements"
          await %tags[%c0], %count
        }""",
    "an offset that the loop carries": """
        %end = scf.for %i = %c0 to <<%c5|%c4>> step %c1 iter_args(%at = %c0) -> index {
          fetch %a[%at], %fast[%c0], %c16, %tags[%c0] // => error: out-of-bounds "when `%i` is 4"
          await %tags[%c0], %c16
          %next = arith.addi %at, %c16 : index
          scf.yield %next : index
        }""",
    "a view of L1": f"""
        %l1 = quidditch_snitch.l1_memory_view -> memref<512xi8>
        %x = memref.view %l1[<<%c260|%c256>>][] : memref<512xi8> to {V} // => error: out-of-bounds "256 bytes from byte 260"
        %t = dma.start_transfer from %a : {V} to %x : {V}
        wait %t""",
    "a stencil": f"""
        affine.for %i = <<0|1>> to 8 {{
          affine.for %j = 0 to 8 {{
            %x = affine.load %grid[%i - 1, %j] : {GRID} // => error: out-of-bounds "index -1 along dimension 0"
          }}
        }}""",
    "a triangle": f"""
        affine.for %i = 0 to 8 {{
          affine.for %j = 0 to affine_map<(d0) -> (<<9|8>> - d0)>(%i) {{
            %x = affine.load %grid[0, %i + %j] : {GRID} // => error: out-of-bounds "when `%i` is 0 and `%j` is 8"
          }}
        }}""",
    "an affine condition": f"""
        affine.for %i = 0 to 100 {{
          affine.if affine_set<(d0) : (d0 >= <<65|64>>)>(%i) {{
          }} else {{
            %x = affine.load %a[%i] : {V} // => error: out-of-bounds "when `%i` is 64"
          }}
        }}""",
    "a remainder that intervals get wrong": f"""
        affine.for %i = 0 to 1000000 step <<2|4>> {{
          %x = affine.load %a[%i mod 4 + 62] : {V} // => error: out-of-bounds "when `%i` is 2"
        }}""",
    "every size": """
        %size = memref.dim %big, %c0 : memref<?xi32>
        affine.for %i = 0 to %size {
          %x = affine.load %big[%i<< + 1|>>] : memref<?xi32> // => warning: out-of-bounds
        }""",
    "element types": f"""
        %other = memref.alloc() : memref<64x<<f32|i32>>, 1>
        memref.dma_start %a[%c0], %other[%c0], %c8, %tags[%c0] : {V}, memref<64x<<f32|i32>>, 1>, {TAGS} // => error: transfer-mismatch
        await %tags[%c0], %c8""",
    "dynamic sizes": f"""
        %x = memref.alloc(<<%c32|%c64>>) : memref<?xi32>
        %t = dma.start_transfer from %a : {V} to %x : memref<?xi32> // => error: transfer-mismatch "32 elements fewer"
        wait %t""",
    "padding": f"""
        %x = tensor.empty() : {TENSOR}
        %r, %t = dma.start_tensor_copy of %x to {L1} pad with zero by [<<1|2>>] : {TENSOR} -> tensor<10xf32> // => error: transfer-mismatch""",
    "the token of another copy": f"""
        %x = tensor.empty() : {TENSOR}
        %r, %t = dma.start_tensor_copy of %x to {L1} -> {TENSOR}
        %s, %u = dma.start_tensor_copy of %x to {L1} -> {TENSOR}
        %y = dma.wait_for_tensor_copy of %x : {TENSOR} to %r using <<%u|%t>> -> {TENSOR} // => error: transfer-mismatch""",
    "half a stride pair": f"""
        affine.dma_start %a[0], %fast[0], %tags[0], %c16, %c8<<|, %c4>> : {V}, {FAST}, {TAGS} // => error: malformed-transfer
        affine.dma_wait %tags[0], %c16 : {TAGS}""",
    "a miswritten type": f"""
        %t = dma.start_transfer from %a : {V} to %fast : <<{V}|memref<64 x i32, affine_map<(d0) -> (d0)>, 1>>> // => error: type-mismatch
        wait %t""",
    "two tokens": """
        %t = dma.completed_token
        dma.wait_for_transfer %t<<, %t|>> // => error: malformed-transfer""",
    "a chunk": """
        fetch %a[%c0], %fast[%c0], <<%c20|%c16>>, %tags[%c0], %c16, %c8 // => warning: partial-chunk "4 left over"
        await %tags[%c0], <<%c20|%c16>>""",
    "the operands of a map": """
        %x = affine.apply affine_map<(d0, d1) -> (d0 + d1)>(%n<<|, %m>>) // => error: malformed-affine-op""",
    "L1": f"""
        %x = memref.alloca() : memref<8192xf64, {L1}>
        %y = memref.alloca() : memref<<<8193|4096>>xf64, {L1}> // => error: memory-over-capacity "131,080 bytes\"""",
    "L1 in a pipeline": f"""
        quidditch_snitch.pipeline %c0 to %n step %c1 {{
        ^bb0(%i: index):
          %x = memref.alloca() : memref<<<7100|6000>>xf64, {L1}> // => warning: memory-over-capacity "2 pipeline stages"
        }}, {{
        ^bb0(%i: index):
        }}""",
    "L1 on the heap": f"""
        %x = memref.alloc() : memref<10000xf64, {L1}>
        <<|memref.dealloc %x : memref<10000xf64, {L1}>>>
        %y = memref.alloc() : memref<10000xf64, {L1}> // => error: memory-over-capacity""",
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_fault_and_its_nearest_correct_program(name):
    check_findings(function(variant(PAIRS[name], bad=True)), ignore=OF_SKETCHES)
    check_findings(function(variant(PAIRS[name], bad=False)), ignore=OF_SKETCHES)


@pytest.mark.parametrize(
    "body",
    [
        f"affine.for %i = 0 to %n {{\n%x = affine.load %a[%i] : {V}\n}}",
        "affine.for %i = 0 to 100 {\n%x = affine.load %big[%i] : memref<?xi32>\n}",
        f"affine.for %i = 0 to 100 {{\n%x = affine.load %a[%i + symbol(%n)] : {V}\n}}",
        f"affine.for %i = 5 to 5 {{\n%x = affine.load %a[%i + 100] : {V}\n}}",
        f'affine.for %i = 0 to 100 {{\n%ok = "other.test"(%i) : (index) -> i1\nscf.if %ok {{\n%x = affine.load %a[%i] : {V}\n}}\n}}',
    ],
)
def test_what_only_some_inputs_break_is_not_reported(body):
    check_findings(function(body))


def test_fast_memory_has_the_capacity_that_is_set(tmp_path):
    text = function("%x = memref.alloc() : memref<256xi32, 2>\n%y = memref.alloc() : memref<1xi8, 2>")
    assert dmalens.check(text) == []
    (tmp_path / "dmalens.toml").write_text("fast-mem-capacity = 1\n")
    (tmp_path / "a.mlir").write_text(text)
    assert "1,025 bytes of memory space 2 are in use, but it has 1,024" in run("check", cwd=tmp_path).stdout


def test_isl_is_imported_only_for_what_substitution_cannot_settle():
    def imports_isl(bad):
        script = "import sys, dmalens; dmalens.check(sys.stdin.read()); print('islpy' in sys.modules)"
        text = function(variant(PAIRS["a triangle"], bad))
        return subprocess.run([sys.executable, "-c", script], input=text, capture_output=True, text=True).stdout

    assert (imports_isl(False), imports_isl(True)) == ("False\n", "True\n")
