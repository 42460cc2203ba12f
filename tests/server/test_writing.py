"""The language server, end to end: completion, signature help, hover, hints and formatting."""

import re

import pytest

from dmalens_parser.dialects.registry import all_specs
from support import ROOT, memcpy, ops_of, sequence, task
from support.lsp_editor import Editor

FUNCTION = """
#map = affine_map<(d0) -> (d0)>
#loc = loc("a.py":1:1)
!row = memref<8xf32>
func.func private @kernel(i32)
memref.global @table : memref<4xi32>
func.func @f(%m: memref<8xf32>, %i: index, %k: i32, %x: f32, %c: i1) {{
  %token = dma.completed_token
  scf.if %c {{
    %hidden = arith.addi %k, %k : i32
  }}
  {}
  %later = arith.addi %k, %k : i32
  cf.br ^next
^next:
  return
}}"""


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    with Editor(tmp_path_factory.mktemp("workspace"), options={"simulate": False}) as editor:
        yield editor


def completions(editor, text):
    items = sorted(editor.open(text).at_cursor("completion").items, key=lambda item: item.sort_text)
    return {item.label: item.text_edit.new_text for item in items}


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("aiex.dma_start_task(%‸)", "%t"),
        ("aiex.dma_start_task(‸", "%t"),
        ("%u = aiex.dma_configure_task(%s‸", "%core %side %shim"),
        ("%u = aiex.dma_configure_task(%shim, ‸)", "S2MM MM2S"),
        ("%u = aiex.dma_configure_task_for @‸", "@in @out @feed @drain"),
        ("aie.objectfifo.release @‸(Consume, 1)", "@feed @drain"),
        ("aiex.npu.dma_wait {symbol = ‸}", "@in @out @feed @drain"),
        ("aie.dma_bd(%‸", "%data"),
        ('"aiex.dma_await_task"(%‸) : (index) -> ()', "%t"),
        ("aie.use_lock(‸", ""),
        ("aie.objectfifo @‸", ""),
        ("%l = aie.lock(%core) {‸}", "init sym_name"),
        ("aie.dma_bd(%data : memref<64xi32> ‸)", "offset len sizes strides pad pad_value"),
        ("aie.dma_bd(%data : memref<64xi32> len = %‸)", "%one %zero %huge %c4 %c1 %c0 %count %flag %n"),
        ("aiex.dma_start_task(%t) {no_token, r‸}", "repeat_count repeat_parameter"),
        ("%u = aiex.dma_configure_task_for @in {\n aie.end\n} {issue_token = ‸}", "true false"),
        ("aiex.dma_start_task(%t) // %‸", ""),
        ('other.op "%‸"', ""),
    ],
)
def test_completion_in_a_sequence(editor, line, labels):
    assert list(completions(editor, sequence(task("%t"), line, "aiex.dma_free_task(%t)"))) == labels.split()


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("%v = memref.load %‸", "%m"),
        ("%v = affine.load %m[%‸] : memref<8xf32>", "%i"),
        ("%v = arith.addf %x, %‸", "%x"),
        ("%v = arith.cmpi s‸", "eq ne slt sle sgt sge ult ule ugt uge"),
        ("scf.if %‸", "%c"),
        ("dma.wait_for_transfer %‸", "%token"),
        ("other.op %‸", "%token %c %x %k %i %m"),
        ("call @‸", "@kernel @f"),
        ("%v = memref.get_global @‸", "@table"),
        ("cf.br ^‸", "^next"),
        ("%v = affine.apply #‸", "#map"),
        ("other.op loc(#‸)", "#loc"),
        ("%v = memref.alloc() : !r‸", "!dma.token !row"),
        ("scf.for %j = %i ‸", "to"),
    ],
)
def test_completion_in_a_function(editor, line, labels):
    assert list(completions(editor, FUNCTION.format(line))) == labels.split()


def test_an_operands_own_type_comes_first_and_devices_are_offered(editor):
    assert next(iter(completions(editor, FUNCTION.format("%v = memref.load %m[%i] : ‸")))) == "memref<8xf32>"
    assert {"npu1", "npu2", "xcvc1902"} < set(completions(editor, "aie.device(‸) {\n}"))


def test_an_op_is_written_in_the_files_generation_of_syntax(editor):
    current = completions(editor, sequence(task("%t"), "aie.‸", "other.op"))
    assert current["aie.dma_bd"] == "aie.dma_bd(${1:%buffer} : ${2:type} len = ${3:len})"
    assert current["aiex.npu.dma_wait"] == "aiex.npu.dma_wait {symbol = ${1:@symbol}}"
    assert (
        current["aiex.dma_configure_task"]
        == "${1:%task} = aiex.dma_configure_task(${2:%tile}, ${3|S2MM,MM2S|}, ${4:channel}) {\n\t$0\n\taie.end\n}"
    )
    assert "other.op" in current
    legacy = completions(editor, sequence(task("%t", legacy=True), "‸", legacy=True))
    assert legacy["aie.dma_bd"] == "aie.dma_bd(${1:%buffer} : ${2:type}, ${3:offset}, ${4:len})"
    assert legacy["aie.use_lock"].endswith("|}, ${3:value})")
    assert "aiex.runtime_sequence" in legacy
    assert "addi" in completions(editor, "func @f() {\n  %c = constant 0 : index\n  %d = ‸\n  return\n}")
    circuit = completions(editor, "handshake.func @f(%a: i32) {\n  %b:2 = f‸\n  return\n}")
    assert circuit["fork"] == "fork [${1:size}] ${2:%operand} : ${3:type}"
    assert "sink" not in circuit
    assert (
        completions(editor, sequence(task("%t"), "aiex.dma_‸start_task(%t)"))["aiex.dma_free_task"]
        == "aiex.dma_free_task"
    )


@pytest.mark.parametrize("legacy", [False, True])
def test_every_ops_snippet_can_be_read_once_it_is_filled_in(editor, legacy):
    def filled(stop):
        name = stop[2] or stop[3].split(",")[0]
        types = {"type": "memref<4xi32>", "types": "i32, i32", "results": "i32"}
        return name if stop[3] or name[0] in "%@^#" else types.get(name, "1")

    snippets = completions(editor, sequence("‸", legacy=legacy))
    assert len(snippets) == len(all_specs())
    for name, snippet in snippets.items():
        text = re.sub(r"\$\{(\d+)(?::([^}]*)|\|([^|]*)\|)\}", filled, snippet).replace("$0", "")
        op = ops_of(text)[0]
        assert op.syntax.name == name
        # A list of operands is filled with one name, and a list of types with two.
        assert op.syntax.fault is None or re.search("result names for|a type for each", op.syntax.fault.message), text


@pytest.mark.parametrize(
    ("line", "form", "parameter"),
    [
        ("%u = aiex.dma_configure_task(‸", 0, "%tile"),
        ("%u = aiex.dma_configure_task(%shim, MM‸2S, 0) {\n}", 0, "direction"),
        ("aie.dma_bd(%data : memref<64xi32> len = ‸)", 0, "len"),
        ("aie.dma_bd(%data : memref<64xi32>, 0, ‸", 1, "len"),
        ("aiex.npu.dma_memcpy_nd(%data[0, 0][1, ‸])", 0, "[sizes]"),
        ("memref.dma_start %a[%i], %b[%i], %n, %‸", 0, "%tag"),
    ],
)
def test_signature_help(editor, line, form, parameter):
    found = editor.open(sequence(line)).at_cursor("signatureHelp")
    signature = found.signatures[found.active_signature]
    assert (found.active_signature, signature.label[slice(*signature.parameters[found.active_parameter].label)]) == (
        form,
        parameter,
    )


def test_there_is_no_signature_between_ops(editor):
    assert editor.open(sequence("aiex.dma_start_task(%t)", "‸")).at_cursor("signatureHelp") is None


def test_hover_works_in_a_broken_file(editor):
    start = "aiex.dma_start_task(%t)"
    editor.open(sequence("scf.if %flag {", task("%t", "{repeat_count = 600 : i32}", "@in"), start, 'test.op "open'))
    assert [found.code for found in editor.diagnostics()] == ["syntax-error", "long-repeat", "syntax-error"]
    text = editor.hover("aiex.dma_start_task")
    assert "Push a task onto its channel's queue" in text
    assert "Runs 601 times, in 3 pushes" in text
    assert "Moves 256 bytes in each run, 153,856 in all" in text
    assert "`@in` (MM2S channel 0 of tile (0, 0))" in text
    assert "%data : memref<64xi32>" in editor.hover("%data", after="aie.dma_bd")
    assert "**long-repeat**: " in text
    assert "How many more times" in editor.hover("repeat_count")
    assert editor.hover("test.op") is None


DESIGN = """
aie.device(npu2) {
  %shim = aie.tile(0, 0)
  %mem = aie.tile(0, 1)
  %core = aie.tile(0, 2)
  %far = aie.tile(2, 4)
  aie.objectfifo @in(%shim, {%mem}, 2 : i32) : !aie.objectfifo<memref<64xi16>>
  aie.objectfifo @on(%mem, {%core}, 2 : i32) : !aie.objectfifo<memref<64xi16>>
  aie.objectfifo.link [@in] -> [@on]([] [])
  aie.flow(%far, DMA : 1, %shim, DMA : 0)
  %buffer = aie.buffer(%far) : memref<256xi32>
  aie.core(%core) {
    %a:3 = aie.objectfifo.acquire @on(Consume, 3) : memref<64xi16>, memref<64xi16>, memref<64xi16>
    aie.end
  }
  aie.mem(%far) {
    aie.dma_start(MM2S, 1, ^send, ^end, repeat_count = 2)
  ^send:
    aie.dma_bd(%buffer : memref<256xi32> len = 256)
    aie.next_bd ^end
  ^end:
    aie.end
  }
  aie.runtime_sequence(%src: memref<32x32xi16>) {
    %t = aiex.dma_configure_task_for @in {
      aie.dma_bd(%src : memref<32x32xi16> offset = 2 len = 24 sizes = [4, 6] strides = [32, 1])
      aie.end
    } {issue_token = true, repeat_count = 299 : i32}
    aiex.dma_start_task(%t) loc(unknown)
    aiex.dma_await_task(%t)
  }
}"""


@pytest.mark.parametrize(
    ("place", "facts"),
    [
        (
            "aie.dma_bd(%src",
            [
                "Moves 48 bytes (24 x `i16`)",
                "4 x stride 32; 6 x stride 1. It spans elements 2 to 103 of `%src`, which has 1,024",
                "Order: 2, 3, 4, 5, 6, 7, 34, 35, ...",
                "Leads to core tile (0, 2), through `@on`",
                "on a shim tile: 3 dimensions, sizes up to 1,023",
            ],
        ),
        (
            "aie.dma_bd(%buffer",
            ["1,024 bytes (1 KiB", "Leads to S2MM channel 0 of shim tile (0, 0)", "Descriptor id: 0"],
        ),
        (
            "@on(Consume",
            ["Real depth on core tile (0, 2): 4 (512 B), not the declared 2, because its core holds up to 3"],
        ),
        (
            "%core =",
            [
                "A core tile of `npu2`",
                "1 of 2 S2MM channels (1 free): `@on`",
                "4 of 16 buffer descriptors",
                "1,536 of 65,536 bytes",
            ],
        ),
        ("aiex.dma_await_task", ["Waits for `%t`"]),
        ("aiex.dma_start_task", ["Finished after the wait on line 30"]),
    ],
)
def test_hover_has_the_facts_of_this_instance(editor, place, facts):
    text = editor.open(DESIGN).hover(place)
    assert [fact for fact in facts if fact not in text] == [], text


def test_inlay_hints(editor):
    assert editor.open(DESIGN).hints() == {
        "aie.dma_start(MM2S, 1, ^send, ^end, repeat_count = 2)": ["3 runs"],
        "aie.dma_bd(%buffer : memref<256xi32> len = 256)": ["1 KiB", "BD 0"],
        "aie.dma_bd(%src : memref<32x32xi16> offset = 2 len = 24 sizes = [4, 6] strides = [32, 1])": ["48 B", "BD 0"],
        "aiex.dma_start_task(%t) loc(unknown)": ["300 runs in 2 pushes", "queue 2/4"],
        "aiex.dma_await_task(%t)": ["waits for %t"],
    }
    hints = editor.open(sequence(memcpy("@out"), "aiex.npu.dma_wait {symbol = @out}")).hints()
    assert list(hints.values()) == [["256 B", "queue 1/4"], ["waits for @out of line 16"]]


def test_formatting_all_of_a_file_or_some_lines(editor):
    tidy = (ROOT / "examples/copy.mlir").read_text()
    editor.open(re.sub(r"(?m)^ +", "\t", tidy).replace("(0, 0)", "( 0,0 )"))
    options = {"tabSize": 8, "insertSpaces": False}
    edits = editor.ask("textDocument/rangeFormatting", range=editor.range_of("aie.tile"), options=options)
    assert editor.apply(edits).text.count("\n ") == editor.text.count("\n    %shim = aie.tile(0, 0)\n") == 1
    assert editor.apply(editor.ask("textDocument/formatting", options=options)).text == tidy


TRANSFERS = """
func.func @f(%far: memref<256xf32>, %near: memref<256xf32, 1>, %tag: memref<2xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  affine.dma_start %far[0], %near[0], %tag[0], %c8 : memref<256xf32>, memref<256xf32, 1>, memref<2xi32>
  affine.dma_start %far[8], %near[8], %tag[1], %n : memref<256xf32>, memref<256xf32, 1>, memref<2xi32>
  %first = dma.start_transfer from %far : memref<256xf32> to %near : memref<256xf32, 1>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%pending = %first) -> (!dma.token) {
    memref.dma_wait %tag[%c0], %c8 : memref<2xi32>
    memref.dma_start %far[%i], %near[%i], %c8, %tag[%c0], %c8, %c1 : memref<256xf32>, memref<256xf32, 1>, memref<2xi32>
    %next = dma.start_zero_mem_transfer %near : memref<256xf32, 1>
    %both = dma.combine_tokens %pending, %next
    scf.yield %both : !dma.token
  }
  affine.dma_wait %tag[1], %n : memref<2xi32>
  dma.wait_for_transfer %last
  other.op (
}"""


def test_transfers_with_tags_and_tokens_have_hints_hover_and_jumps(editor):
    hints = [(line.partition(" %")[0], *labels) for line, labels in editor.open(TRANSFERS).hints().items()]
    assert hints == [
        ("affine.dma_start", "32 B"),
        ("%first = dma.start_transfer from", "1 KiB"),
        ("memref.dma_wait", "waits for line 6, line 11"),
        ("memref.dma_start", "32 B"),
        ("%next = dma.start_zero_mem_transfer", "1 KiB"),
        ("affine.dma_wait", "waits for line 7"),
        ("dma.wait_for_transfer", "waits for %first, %next"),
    ]
    facts = "- Moves 32 bytes (8 x `f32`)\n- In chunks of 1 element, 8 apart\n- Finished after the wait on line 10"
    assert facts in editor.hover("memref.dma_start")
    (wait,) = editor.move_to("dma.start_zero").at_cursor("definition")
    assert editor.text_at(wait.range) == "dma.wait_for_transfer"
