"""Types, structure and names, as each op's record demands them."""

import pytest

import dmalens
from dmalens_analysis.analyze import analyze
from dmalens_analysis.config import Config
from dmalens_parser.document import Document
from support import check_findings, check_fix, fixed, quick_check, run, sequence, task

ROW = "memref<64xi32>"


def function(*lines, arguments=f"%row: {ROW}, %at: index, %x: i32", before=""):
    return "\n".join([before, f"func.func @f({arguments}) {{", *[f"  {line}" for line in lines], "  return", "}", ""])


def codes(text):
    return [(one.severity, one.code) for one in quick_check(text) if one.severity != "info"]


def test_a_miswritten_type_shows_both_places_and_is_fixed_to_the_definition():
    bad = function("%y = memref.load %row[%at] : memref<32xi32>")
    (found,) = dmalens.check(bad)
    assert found.message == f"`%row` is of type `{ROW}`, but is written here as `memref<32xi32>`"
    assert (found.range.line, [place.range.line for place in found.related]) == (3, [2])
    check_fix(bad, bad.replace("32xi32", "64xi32"), "unsafe")


def test_the_fix_changes_the_type_of_its_own_operand_only():
    declared = "func.func private @g(i64, i32)"
    call = "func.call @g(%wide, %x) : (i64, {}) -> ()"
    before, after = (
        function("%wide = arith.constant 1 : i64", call.format(one), before=declared) for one in ("i64", "i32")
    )
    check_fix(before, after, "unsafe")
    (found,) = dmalens.check(function("%wide = arith.constant 1 : i64", "%sum = arith.addi %wide, %x : i64"))
    assert found.code == "type-mismatch" and not found.fixes  # One type stands for both operands.


def test_a_definition_that_many_uses_contradict_is_one_finding():
    loads = [f"%y{at} = memref.load %row[%at] : memref<32xi32>" for at in range(3)]
    (found,) = dmalens.check(function(*loads))
    assert [place.range.line for place in found.related] == [2, 4, 5] and not found.fixes


@pytest.mark.parametrize(
    "written",
    [
        "!row",
        "memref<64 x i32>",
        "memref<64x!word>",
        "memref<64xi32, 0>",
        "memref<64xi32, affine_map<(d0) -> (d0)>>",
        "memref<64xi32, #same>",
    ],
)
def test_equal_types_may_be_spelt_differently(written):
    aliases = f"!row = {ROW}\n!word = i32\n#same = affine_map<(d0) -> (d0)>"
    assert dmalens.check(function(f"%y = memref.load %row[%at] : {written}", before=aliases)) == []
    assert codes(
        function(f"%y = memref.load %row[%at] : {written}", arguments="%row: memref<8xi32>, %at: index", before=aliases)
    ) == [("error", "type-mismatch")]


@pytest.mark.parametrize(
    "lines",
    [
        ["%made = other.make 3 : f32", "%y = arith.addi %made, %x : i32"],
        [
            '%made = "other.make"() : () -> !other.box<1>',
            "%y = builtin.unrealized_conversion_cast %made : !other.box<0x1> to i32",
        ],
        [
            "%v = arith.constant dense<1> : vector<4xi32>",
            "%c = arith.cmpi eq, %v, %v : vector<4xi32>",
            "%y = arith.select %c, %v, %v : vector<4xi1>, vector<4xi32>",
        ],
        ["scf.for %i = %x to %x step %x : i32 {", "%y = arith.addi %i, %x : i32", "}"],
    ],
)
def test_a_type_that_is_implied_or_cannot_be_read_is_no_mismatch(lines):
    assert codes(function(*lines)) == []


def test_a_call_follows_an_edit_of_its_callee():
    document = Document(function("func.call @g(%x) : (i32) -> ()", before="func.func private @g(i32)").encode())
    config = Config()
    assert analyze(document, config) == []
    document.replace(document.data.replace(b"@g(i32)", b"@g(f32)"))
    assert [one.message for one in analyze(document, config)] == ["argument 1 of `@g` is `f32`, but `%x` is `i32`"]


@pytest.mark.parametrize(
    "line",
    [
        'aiex.dma_start_task(%shim) // => error: type-mismatch "`%shim` is a tile, but `aiex.dma_start_task` needs a task"',
        'aiex.dma_free_task(%c0) // => error: type-mismatch "is a number"',
        'aiex.dma_await_task(%one) // => error: type-mismatch "of type `i32`"',
        'scf.for %i = %c0 to %core step %c1 {} // => warning: type-mismatch "needs a number"',
        'aiex.npu.write32(%zero, %one) {column = 1 : i16, row = 0 : i32} : i32, i32 // => error: invalid-op "`i32`, not `i16`"',
        'aiex.npu.load_pdi {id = 3} // => error: invalid-op "which a bare number has"',
        'aie.flow(%shim, DMA : 0, %core, DMA : 0) // => error: invalid-op "belongs in `aie.device`"',
    ],
)
def test_what_an_op_of_a_sequence_demands(line):
    check_findings(sequence(line), simulate=False)


def test_a_task_is_ended_once():
    good = sequence(task("%t"), "aiex.dma_start_task(%t)")
    check_fix(good.replace("      aie.end\n", ""), good, "unsafe")
    check_fix(good.replace("      aie.end\n", "      aie.end\n" * 2), good)
    assert codes(good.replace("      aie.end\n", "")) == [("error", "invalid-op")]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("dma_start_task", "dma_strat_task"),
        ("repeat_count", "repeat_cuont"),
        ("aiex.dma_free", "aie.dma_free"),
        ("issue_token", "issue_tokn"),
    ],
)
def test_a_name_that_is_nearly_a_declared_one_gets_a_warning_and_a_fix(right, wrong):
    ops = [
        task("%t", "{issue_token = false, repeat_count = 1 : i32}"),
        "aiex.dma_start_task(%t)",
        "aiex.dma_free_task(%t)",
    ]
    good = sequence(*ops)
    assert ("warning", "misspelt-name") in codes(good.replace(right, wrong))
    assert fixed(good.replace(right, wrong), unsafe=True) == good


@pytest.mark.parametrize(
    "line",
    [
        "aiex.npu.flush_everything",
        "%y = memref.realloc %data : memref<64xi32> to memref<8xi32>",
        "aiex.npu.load_pdi {urgency = 3 : i32, my.id = 1}",
    ],
)
def test_any_other_unknown_name_is_let_be(line):
    assert codes(sequence(line)) == []


@pytest.mark.parametrize("clause", ["priority 3", "lane (%one : i32)", "when [1, 2] urgent"])
def test_an_unknown_clause_is_a_hint_and_the_rest_is_checked(clause):
    start = f'aiex.dma_start_task(%t) {clause} // => hint: unknown-clause "may be newer syntax"'
    check_findings(sequence(task("%t"), start, "aiex.dma_await_task(%t) // => error: await-without-token"))


def test_a_clause_inside_brackets_is_left_out_but_a_misspelt_one_is_an_error():
    good = sequence(task("%t"), "aiex.dma_start_task(%t)")
    assert codes(good.replace("len = 64", "len = 64 swizzle = [1, 0]")) == [("hint", "unknown-clause")]
    assert codes(good.replace("MM2S, 0) {", "MM2S, 0, pool = 2) {")) == [("hint", "unknown-clause")]
    assert codes(good.replace("len = 64", "ofset = 0 len = 64")) == [("error", "syntax-error")]


def test_an_alias_may_stand_for_the_callee_or_the_type_of_a_call():
    before = "!signature = (i32) -> i32\n#callee = @g\nfunc.func private @g(i32) -> i32"
    assert (
        dmalens.check(
            function("%y = func.call @g(%x) : !signature", "%z = func.call #callee(%y) : (i32) -> i32", before=before)
        )
        == []
    )


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ("%c: !mask, %v: vector<4xf32>", "%y = arith.select %c, %v, %v : !mask, vector<4xf32>"),
        ("%v: f32", "%y = arith.truncf %v : f32 to tf32"),
        ("%v: tf32", "%y = arith.bitcast %v : tf32 to i19"),
        ("%v: i032", "%y = arith.addi %v, %v : i32"),
        ("%v: !my.box<i32>", '"my.use"(%v) : (!my<box<i32>>) -> ()'),
        ("%m: memref<4x0xf32>", "%y = memref.cast %m : memref<4x0xf32> to memref<4x0xf32, strided<[1, 1]>>"),
        (
            "%m: memref<4xf32, #gpu.address_space< private >>",
            "%y = memref.cast %m : memref<4xf32, #gpu<address_space<private>>>"
            " to memref<?xf32, #gpu.address_space<private>>",
        ),
    ],
)
def test_rare_spellings_of_a_right_type_are_let_be(arguments, line):
    assert codes(function(line, arguments=arguments, before="!mask = vector<4xi1>")) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("func.func @f(i32) {\n^entry(%a: f32):\n  return\n}", "this is of type `f32`, but `func.func` gives `i32`"),
        (
            function(
                '"scf.for"(%at, %at, %at) ({', "^body:", '"scf.yield"() : () -> ()', "}) : (index, index, index) -> ()"
            ),
            "`scf.for` gives its first block 1 value, and this takes 0",
        ),
        (
            function(
                "cf.switch %x : i32, [default: ^a(%x : i32), 1: ^b(%x : i32)]", "^a(%p: i32):", "return", "^b(%q: f32):"
            ),
            "`%x` is of type `i32`, but `^b` takes `f32` here",
        ),
        (
            function('%y = "arith.constant"() <{value = 1 : i32}> : () -> i64'),
            "this constant is of type `i32`, and its result is `i64`",
        ),
        (
            function(f'%y = "memref.load"(%row, %at) : ({ROW}, index) -> f32'),
            f"the elements of `{ROW}` are not of type `f32`",
        ),
        (
            function('%y = "arith.cmpi"(%x, %x) <{predicate = 0 : i64}> : (i32, i32) -> i32'),
            "a comparison gives `i1`, not `i32`",
        ),
        (
            function("%y = arith.extsi %v : vector<4xi8> to vector<8xi32>", arguments="%v: vector<4xi8>"),
            "`arith.extsi` cannot turn `vector<4xi8>` into `vector<8xi32>`",
        ),
        (
            function('"my.use"(%z) : (complex<f64>) -> ()', arguments="%z: complex<f32>").replace(
                '"my.use"', '"builtin.unrealized_conversion_cast"'
            ),
            "`%z` is of type `complex<f32>`, but is written here as `complex<f64>`",
        ),
        ("memref.global @g : memref<?xf32>", "a global needs a static shape, which `memref<?xf32>` lacks"),
        (
            function(
                "scf.while : () -> () {", "scf.condition(%c)", "} do {", "scf.condition(%c)", "}", arguments="%c: i1"
            ),
            "this region of `scf.while` ends in `scf.yield`, not `scf.condition`",
        ),
    ],
)
def test_block_arguments_results_and_ends_are_held_against_their_op(text, message):
    assert [(one.severity, one.message) for one in quick_check(text)] == [("error", message)]


def test_a_clause_that_is_spelt_out_is_a_slip():
    assert codes(sequence(task("%t"), "aiex.dma_start_task(%t)").replace("len =", "length =")) == [
        ("error", "syntax-error")
    ]


def test_a_verdict_says_that_it_ran_without_a_clause():
    text = sequence(task("%t"), "aiex.dma_start_task(%t) priority 3")
    assert "this assumes that the unknown clause here changes nothing" in run("sim", "-", stdin=text).stdout


def test_no_fix_puts_in_the_dictionary_what_the_form_already_gives():
    (found,) = quick_check(function("affine.for %i = 0 to 4 {", "} {stop = 2}"))
    assert found.code == "misspelt-name" and not found.fixes


def test_a_task_may_stand_in_a_parallel_loop():
    assert codes(sequence("affine.parallel (%i) = (0) to (2) {", task("%t"), "aiex.dma_start_task(%t)", "}")) == []
