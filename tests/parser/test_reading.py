"""All of MLIR's text is read, and every spelling of an op gives the same IR."""

import re
import shutil
import subprocess

import pytest

import dmalens
from dmalens_parser.dialects.registry import all_specs
from dmalens_parser.formats import custom_form
from dmalens_parser.spec import UNKNOWN
from support import FIXTURES, check_findings, fields, need, ops_of

UPSTREAM = (FIXTURES / "upstream.mlir").read_text()


def mlir_opt(text, *flags):
    need(shutil.which("mlir-opt-22"), "needs mlir-opt-22, from Debian's mlir-22-tools")
    command = ["mlir-opt-22", "--allow-unregistered-dialect", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def test_every_declaration_compiles_and_says_what_it_is_for():
    for spec in all_specs():
        assert custom_form(spec) is not None
        assert spec.summary.endswith("."), spec.name


def test_upstream_text_is_read_in_silence():
    assert dmalens.check(UPSTREAM) == []


def test_every_operand_of_upstream_text_is_bound():
    ops = ops_of(UPSTREAM)
    uses = [
        op.span_of(use).offsets() for op in ops for use in op.syntax.uses if not op.regions or op.spec is not UNKNOWN
    ]
    assert len(uses) > 80
    for start, end in uses:
        found = dmalens.check(UPSTREAM[:start] + "%nowhere" + UPSTREAM[end:])
        assert [(finding.code, finding.range.line) for finding in found] == [
            ("undefined-value", UPSTREAM.count("\n", 0, start) + 1)
        ]


def test_a_file_on_one_line_gives_the_same_ops():
    one_line = " ".join(re.sub(r'(".*")|(?<!:)//.*', r"\1", UPSTREAM).split())
    assert dmalens.check(one_line) == []
    declared = [[op.spec.name for op in ops_of(text) if op.spec is not UNKNOWN] for text in (UPSTREAM, one_line)]
    assert declared[0] == declared[1]


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--mlir-print-op-generic"],
        ["--mlir-print-debuginfo"],
        ["--mlir-print-op-generic", "--mlir-print-debuginfo"],
    ],
)
def test_what_mlir_prints_is_read_in_silence(flags):
    assert dmalens.check(mlir_opt(UPSTREAM, *flags)) == []


def test_generic_and_custom_form_give_the_same_operands():
    def operands(text):
        ops = [op for op in ops_of(text) if op.spec is not UNKNOWN and not op.spec.terminator]
        declared = [(op, [name for name, field in op.spec.fields.items() if field.is_operand]) for op in ops]
        # The two printers number values differently.
        return [
            (op.spec.name, re.sub(r"%[\w-]+", "%", str([fields(op).get(name) or None for name in names])))
            for op, names in declared
        ]

    text = re.sub(r"linalg\.map.*", "", UPSTREAM)  # its short form hides an op
    assert operands(mlir_opt(text, "--mlir-print-op-generic")) == operands(mlir_opt(text))


BD = "%b : memref<64xi32>"
MEMCPY = "{id = 2 : i64, metadata = @in} : memref<64xi32>"
SPELLINGS = [
    (
        {"buffer": "%b", "offset": 16, "len": 32, "sizes": [4, 8], "strides": [12, 1]},
        f"aie.dma_bd({BD} offset = 16 len = 32 sizes = [4, 8] strides = [12, 1])",
        f"aie.dma_bd({BD}, 16, 32, [<size = 4, stride = 12>, <size = 8, stride = 1>])",
        f"aie.dma_bd({BD}, 16, 32, [<4, 12>, <8, 1>])",
        '"aie.dma_bd"(%b) <{offset = 16 : i32, len = 32 : i32, dimensions = #aie<bd_dim_layout_array[<size = 4, stride = 12>, <size = 8, stride = 1>]>}> : (memref<64xi32>) -> ()',
    ),
    (
        {"buffer": "%b", "len": "%n", "sizes": ["%m", 8], "strides": [8, 1]},
        f"aie.dma_bd({BD} len = %n : i64 sizes = [%m, 8] strides = [8, 1])",
        '"aie.dma_bd"(%b, %n, %m) <{operandSegmentSizes = array<i32: 1, 0, 1, 1, 0, 0>, static_sizes = array<i64: -9223372036854775808, 8>, static_strides = array<i64: 8, 1>}> : (memref<64xi32>, i64, i64) -> ()',
    ),
    (
        {
            "memref": "%a",
            "offsets": [0, 0, 0, 0],
            "sizes": [1, 1, 8, 8],
            "strides": [0, 0, 8, 1],
            "id": 2,
            "metadata": "@in",
        },
        f"aiex.npu.dma_memcpy_nd(%a[0, 0, 0, 0][1, 1, 8, 8][0, 0, 8, 1]) {MEMCPY}",
        f"aiex.npu.dma_memcpy_nd(0, 0, %a[0, 0, 0, 0][1, 1, 8, 8][0, 0, 8, 1]) {MEMCPY}",
        f"aiex.ipu.dma_memcpy_nd(0, 0, %a[0, 0, 0, 0][1, 1, 8, 8][0, 0, 8]) {MEMCPY}",
    ),
    (
        {
            "producer": "%p",
            "consumers": ["%c"],
            "sym_name": "f",
            "elemNumber": 2,
            "dimensionsToStream": [{"size": 2, "stride": 1}],
        },
        "aie.objectfifo @f(%p dimensionsToStream [<size = 2, stride = 1>], {%c}, 2 : i32) : !aie.objectfifo<memref<2xi32>>",
        "aie.objectfifo @f(%p toStream [<size = 2, stride = 1>], {%c}, 2 : i32) : !aie.objectfifo<memref<2xi32>>",
        "AIE.objectFifo @f(%p toStream [<size = 2, stride = 1>], {%c}, 2 : i32) : !AIE.objectFifo<memref<2xi32>>",
    ),
    (
        {"lock": "%l", "action": "Release", "value": 1},
        "aie.use_lock(%l, Release, 1)",
        'AIE.useLock(%l, "Release", 1)',
        '"aie.use_lock"(%l) {action = 1 : i32, value = 1 : i32} : (index) -> ()',
    ),
    (
        {"direction": "MM2S", "channel": 0, "dest": "^a", "chain": "^b", "repeat_count": 3},
        '%0 = aie.dma_start("MM2S", 0, ^a, ^b, repeat_count = 3)',
        '%0 = "aie.dma_start"()[^a, ^b] <{channel_dir = 1 : i32, channel_index = 0 : i32, repeat_count = 3 : i32}> : () -> i1',
    ),
    (
        {"column": 1, "row": 0, "direction": "MM2S", "channel": 0, "bd_id": "%id", "repeat_count": "%r"},
        "aiex.npu.push_queue(1, 0, MM2S : 0) bd_id %id repeat %r {issue_token = true} : i32, i32",
        '"aiex.npu.push_queue"(%r, %id) <{channel = 0 : i32, column = 1 : i32, direction = 1 : i32, row = 0 : i32}> : (i32, i32) -> ()',
    ),
    ({"device": "npu2"}, "aie.device(npu2) {}", '"aie.device"() <{device = 8 : i32}> ({}) : () -> ()'),
]


@pytest.mark.parametrize("case", SPELLINGS, ids=lambda case: case[1][:30])
def test_every_spelling_gives_the_same_fields(case):
    expected, *spellings = case
    ops = [ops_of(spelling)[0] for spelling in spellings]
    assert len({op.spec for op in ops}) == 1
    for op in ops:
        assert op.syntax.fault is None
        assert {name: fields(op).get(name) for name in expected} == expected


CURRENT = """
%t = aie.logical_tile<MemTile>(2, ?)
%b = aie.buffer(%t) {sym_name = "b"} : memref<64xi32> = dense<0>
%e = aie.external_buffer {sym_name = "e"} : memref<64xi32>
aie.use_lock(%l, Release, %one, NonBlocking)
aie.use_lock(@l, Acquire, %one)
aie.flow(%s, DMA : 0, %t, DMA : 1) via (%m : South : 0 -> North : 0, %k : South : 1 -> East : 0)
aie.packet_flow(4, mask = 0x1c) { aie.packet_source<%s, DMA : 0> aie.packet_dest<%t, "TileControl" : 1> }
aie.shim_dma_allocation @in(%s, MM2S, 1, <pkt_type = 0, pkt_id = 5>)
aie.route_endpoint @p(%m) DMA
%m = memref.alloc(%n) alignment = 64 {my.note} : memref<?xf32>
memref.global "private" constant @g : memref<2xf32> = dense<[0.5, 1.5]> alignment = 64
%v = memref.load %m[%i] alignment(16) nontemporal(true) invariant(true) : memref<4xf32>
memref.store %v, %m[%i] nontemporal(true) : memref<4xf32>
%r = func.call @f(%v) <no_inline> : (f32) -> f32
aie.route from @p to [@q, @r]
%0 = aie.dma_start(MM2S, @endpoint, ^bd, ^next)
%0 = aie.dma(S2MM, 1) {loop = false} [{ aie.dma_bd(%b : memref<4xi32>) }, { aie.dma_bd(%b : memref<4xi32>) }]
aie.dma_bd(%b : memref<8x!aiex.bfp<"v8bfp16ebs8">> sizes = [2] strides = [1] pad [<const_pad_before = 1, const_pad_after = 2>] pad_value = 0) bd_id_val %id : i32 {iteration = #aie.bd_iteration<size = 8, stride = 128, current = 0>}
aie.objectfifo @f(%p, {%c0 dimensionsFromStream [<size = 2, stride = 1>], %c1}, [2, 3, 3]) {transport = #aie.transport<dma>, prod_port = #aie.end_port<DMA : 1>} : !aie.objectfifo<memref<32xi32>> -> !aie.objectfifo<memref<8xi32>> = [dense<0> : memref<32xi32>]
aie.objectfifo.link [@a] -> [@b, @c]([] [0, 16])
%x, %y = aie.objectfifo.acquire @f(Consume, 2) : memref<32xi32>, memref<32xi32>
aie.objectfifo.release @e(1)
aie.objectfifo.register_external_buffers @f(%s, {%e}) : (memref<64xi32>)
aie.objectfifo.pool @p(%t) {depth = 2 : i32} : memref<4xi32> { aie.objectfifo.segment @s {offset = 0, size = 4} }
aie.objectfifo.core_endpoint @e(%t) drains @p
%k = aiex.dma_configure_task(%s, MM2S, 0, <pkt_id = 1>) repeat %n : i32 { aie.end } {issue_token = true}
%k = aiex.dma_start_bd_chain @c(%a) : (memref<64xi32>) on (%s, MM2S, 0)
%k = aiex.dma_start_bd_chain_for @c(%a) : (memref<64xi32>) for @in
aiex.npu.dma_memcpy_nd(%a[0, 0, 0, %o][1, 1, 8, 16][0, 0, 64, 1], packet = <pkt_id = 1>) {id = 2 : i64, metadata = @in} : memref<512xi32>
aiex.npu.address_patch(%off : i32) {addr = 118788 : ui32, arg_idx = 0 : i32}
aiex.npu.maskpoll(%addr, %v, %mask) {column = 0 : i32, row = 0 : i32} : i32, i32, i32
aiex.npu.rtp_write(@p, 0, %v) : i32
aiex.npu.writebd {column = 1 : i32, bd_id = 2 : i32}
aiex.configure @cfg { aiex.run @run(%a) : (memref<512xi32>) }
%v = aiex.read_scratchpad_parameter @n : i32
"""
DROPPED = """
aie.use_lock(%l, Acquire)
aie.shim_dma_allocation @in(MM2S, 1, 3)
aie.dma_bd(%b : memref<64xi32>, 0, 8, [<size = 2, stride = 1>], [<const_pad_before = 1, const_pad_after = 2>], pad_value = 0)
AIE.dmaBd(<%b : memref<64xi32>, 0, 64>, 0)
aie.objectfifo.link [@a] -> [@b, @c]()
%s = aie.objectfifo.acquire @f(Consume, 2) : !aie.objectfifosubview<memref<32xi32>>
%o = aie.objectfifo.subview.access %s[1] : !aie.objectfifosubview<memref<32xi32>> -> memref<32xi32>
aiex.runtime_sequence(%a: memref<512xi32>) { }
aiex.npu.shimtile_push_queue {metadata = @in, issue_token = false, repeat_count = 0 : i32, bd_id = 2 : i32}
aiex.npu.push_queue(1, 0, MM2S : 0) {issue_token = true, repeat_count = 0 : i32, bd_id = 2 : i32}
aiex.ipu.sync {column = 1 : i32, row = 0 : i32, direction = 0 : i32, channel = 0 : i32, column_num = 1 : i32, row_num = 1 : i32}
aiex.npu.writebd_shimtile {ddr_id = 0 : i32}
aiex.npu.write32 {address = 4 : ui32, value = 1 : ui32}
aiex.npu.rtp_write(@p, 0, 7)
aiex.set_lock(%l, 1)
"""


@pytest.mark.parametrize(
    ("text", "legacy"), [(line, group is DROPPED) for group in (CURRENT, DROPPED) for line in group.strip().split("\n")]
)
def test_each_form_is_declared_and_dated(text, legacy):
    ops = ops_of(text)
    assert [(op.spec is UNKNOWN, op.syntax.fault) for op in ops] == [(False, None)] * len(ops)
    assert ops[0].syntax.legacy == legacy


def test_unknown_dialects_pass_in_silence():
    check_findings("""
        flow.executable private @e<"a" = 1> {
          hw.module.extern @outside(in %a : i1, out b : i1)
          sim.func.dpi @host(out first: i1, in %second: i1)
          circuit.func @f(%x: i32, %go: none, ...) -> i32 {
            %sum = arith.addi %p#0, %p#1 : i32
            %p:2 = fork [2] %x : i32
            sink %go : none
            loop.each (%i, %j) in (4, 4) shared(%s = %sum) -> tensor<?xf32>{%x} {
              %x = loop.at %i, %j, %s
            } -> i32
            my.reduce(%x) applies arith.addi across dimensions = [1]
            return %sum : i32
          }
        }
    """)


def test_each_chunk_is_its_own_module():
    check_findings("""
        func.func private @f()
        %t = aie.tile(0, 0)
        // -----
        func.func private @f()
        aie.core(%t) { aie.end } // => error: undefined-value
    """)


def test_a_rule_of_dashes_inside_a_module_splits_nothing():
    check_findings("""
        aie.device(npu2) {
          %t = aie.tile(0, 2)
          // -----
          // ---------- cores ----------
          aie.core(%t) { aie.end }
        }
    """)


def test_a_dump_of_one_function_may_call_what_it_does_not_show():
    check_findings("""
        // -----// IR Dump After CSE (cse) //----- //
        func.func @f() {
          call @g() : () -> ()
          return
        }
        // -----// IR Dump After CSE (cse) //----- //
        module {
          func.func @f() {
            call @g() : () -> () // => error: undefined-symbol
            return
          }
        }
    """)


@pytest.mark.parametrize(
    "text",
    [
        "module {\n" * 20_000 + "}\n" * 20_000,
        "module {\n" * 20_000,
        "aie.tile(0, 0) {a = " + "[" * 20_000 + "]" * 20_000 + "}",
        "func.func private @f(" + "memref<" * 20_000 + "i8" + ">" * 20_000 + ")",
        f"%t = aie.tile({'9' * 20_000}, 0)",
        "%t:99999999999 = test.op",
    ],
    ids=["regions", "unclosed", "brackets", "types", "digits", "results"],
)
def test_absurd_sizes_are_refused(text):
    assert {finding.code for finding in dmalens.check(text)} == {"syntax-error"}
