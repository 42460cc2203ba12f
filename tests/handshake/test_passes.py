"""The passes for circuits: what they write, what they keep, and what they refuse."""

import json
import textwrap

import pytest

from dmalens_analysis.handshake.passes.registry import PASSES
from support import FIXTURES, ops_of, quick_check, run
from support.circuits import LOWER, MATERIALIZE, attempt, circt_opt, circuit, outputs, rewritten

UNPIPELINED = (LOWER, {"disable-task-pipelining": True})


def function(signature, body, name="main"):
    return f"func.func @{name}{signature} {{\n{textwrap.dedent(body).strip()}\n}}\n"


TRIANGLE = """\
// Doubles on request.
func.func @main(%x: i32, %flag: i1) -> i32 {
  cf.cond_br %flag, ^double, ^end(%x : i32) // the split
^double:
  %sum = arith.addi %x, %x : i32 loc("sum.c":1:2)
  cf.br ^end(%sum : i32)
^end(%r: i32): // the join
  return %r : i32
}
"""


def test_lowering_keeps_names_comments_and_line_ends():
    expected = """\
// Doubles on request.
handshake.func @main(%x: i32, %flag: i1, %start: none, ...) -> (i32, none) {
  %ctrl = merge %start : none
  %order_end = buffer [2] fifo %flag : i1
  %ctrl_entry_true, %ctrl_entry_false = cond_br %flag, %ctrl : none
  %x_entry_true, %x_entry_false = cond_br %flag, %x : i32 // the split
// ^double
  %ctrl_double, %from_double = control_merge %ctrl_entry_true : none, index
  %x_double = merge %x_entry_true : i32
  %sum = arith.addi %x_double, %x_double : i32 loc("sum.c":1:2)
  %ctrl_double_out = br %ctrl_double : none
  %sum_double_out = br %sum : i32
// ^end // the join
  %ctrl_end = mux %order_end [%ctrl_entry_false, %ctrl_double_out] : i1, none
  %r = mux %order_end [%x_entry_false, %sum_double_out] : i1, i32
  return %r, %ctrl_end : i32, none
}
"""
    assert rewritten(TRIANGLE, LOWER) == expected
    assert rewritten(TRIANGLE.replace("\n", "\r\n"), LOWER) == expected.replace("\n", "\r\n")
    assert {finding.severity for finding in quick_check(expected)} == {"hint"}


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("func.func @main() { return }", []),
        ("func.func @main(%c: i1) -> i1 { cf.br ^a ^a: cf.br ^b ^b: return %c : i1 }", [1]),
        ("func.func @main(i8) -> (i8) {\n^bb0(%a: i8):\n  return %a : i8\n}", [3]),
        ('func.func @main(%a: i8) -> i8 attributes {argNames = ["a"], resNames = ["r"]} {\n  return %a : i8\n}', [3]),
        (function("(%c: i1, %a: i8) -> i8", "cf.cond_br %c, ^a, ^b\n^a:\nreturn %a : i8\n^b:\n%k = arith.constant 4 : i8\nreturn %k : i8"), [0, 3]),
        (function("(%a: f32) -> f32", "cf.br ^b\n^end:\nreturn %s : f32\n^b:\n%k = arith.constant 1.5 : f32\n%s = arith.addf %a, %k : f32\ncf.br ^end"), [1]),
        (function("(%m: memref<2xi8>)", "%u = memref.alloca() : memref<9xi8>\n%v = memref.alloc() : memref<9xi8>\nmemref.dealloc %v : memref<9xi8>\nreturn"), ["1,2"]),
        (function("(%a: i8) -> i8", "return %a : i8", "f") + function("(%a: i8)", "call @f(%a) : (i8) -> i8\nreturn"), [1]),
        (function("(%m: memref<4xi8>, %i: index)", "%j = affine.apply affine_map<(d0) -> (d0 - 7)>(%i)\n%v = affine.load %m[%j mod 4] : memref<4xi8>\naffine.store %v, %m[%i ceildiv 2 + 2] : memref<4xi8>\nreturn"), ["1,2,3,4", 1]),
    ],
)  # fmt: skip
def test_unusual_functions_are_lowered(text, arguments):
    ours = rewritten(text, LOWER)
    assert outputs(ours, *arguments) == outputs(text, *arguments)
    circt_opt(ours)


def test_the_old_standard_dialect_is_lowered():
    text = (
        "func @main(%a: i8) -> i8 {\n  %k = constant 2 : i8\n  br ^b\n^b:\n  %r = muli %a, %k : i8\n  return %r : i8\n}"
    )
    assert outputs(rewritten(text, LOWER), 4) == ["8"]


def test_a_declaration_gets_its_control_ports():
    assert (
        rewritten("func.func private @f(i8) -> i8", LOWER) == "handshake.func private @f(i8, none, ...) -> (i8, none)"
    )
    circt_opt(rewritten(circt_opt("func.func private @f(i8) -> i8", generic=True), LOWER))


def test_a_code_action_lowers_one_function_with_those_tied_to_it_by_calls():
    calls = "call @leaf() : () -> ()\nreturn"
    text = "".join(
        function("()", body, name) for name, body in (("leaf", "return"), ("a", calls), ("b", calls), ("c", "return"))
    )
    after = attempt(text, LOWER, scope="a").data.decode()
    assert [op.spec.name for op in ops_of(after) if op.regions] == ["handshake.func"] * 3 + ["func.func"]


def test_the_code_actions_on_offer():
    def titles(text):
        return [title for one in PASSES if one.title_at and (title := one.title_at(ops_of(text)[0]))]

    assert titles(TRIANGLE) == ["Lower `@main` to a Handshake circuit"]
    assert titles(THREE_WAYS)[0] == "Insert merge blocks"
    assert "Insert forks and sinks" in titles(rewritten(TRIANGLE, LOWER))
    assert titles(function("()", "scf.execute_region {\nscf.yield\n}\nreturn")) == []


THREE_WAYS = function("(%c: i1, %x: i8) -> i8", "cf.cond_br %c, ^a, ^end(%x : i8)\n^a:\ncf.cond_br %c, ^b, ^end(%x : i8)\n^b:\ncf.br ^end(%x : i8)\n^end(%r: i8): // <-\nreturn %r : i8")  # fmt: skip
IRREGULAR = "cf.cond_br %c, ^a, ^b\n^a:\ncf.cond_br %c, ^d, ^b\n^b: // <-\ncf.br ^d\n^d:\nreturn"
TWO_EXITS = "cf.br ^h\n^h:\ncf.cond_br %c, ^x, ^l\n^l:\ncf.cond_br %c, ^y, ^h // <-\n^x:\ncf.br ^y\n^y:\nreturn"
TWO_LATCHES = "cf.br ^h\n^h:\ncf.cond_br %c, ^x, ^l\n^l:\ncf.cond_br %c, ^h, ^m\n^m:\ncf.br ^h // <-\n^x:\nreturn"
RARE_EXIT = "cf.br ^h\n^h:\ncf.cond_br %c, ^t, ^l\n^t:\ncf.cond_br %c, ^x, ^l // <-\n^l:\ncf.br ^h\n^x:\nreturn"
TWO_ENTRIES = "cf.cond_br %c, ^a, ^b // <-\n^a:\ncf.cond_br %c, ^x, ^b\n^b:\ncf.br ^a\n^x:\nreturn"


def check_refusal(text, step, words):
    result = attempt(text, step)
    assert result.data is None
    (finding,) = result.findings
    assert words in finding.message
    assert "// <-" in text[finding.span.offsets()[0] :].partition("\n")[0]


@pytest.mark.parametrize(
    ("body", "words"),
    [(IRREGULAR, "irregular"), (TWO_EXITS, "2 exits"), (TWO_LATCHES, "2 back edges"), (RARE_EXIT, "once in each round"), (TWO_ENTRIES, "irreducible")],
)  # fmt: skip
def test_what_only_task_pipelining_refuses(body, words):
    text = function("(%c: i1)", body)
    check_refusal(text, LOWER, words)
    assert outputs(rewritten(text, UNPIPELINED), "true") == []


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("%n = memref.alloc() : memref<2x2xi8> // <-\nreturn", "one dimension"),
        ("%n = memref.alloc(%i) : memref<?xi8> // <-\nreturn", "static size"),
        ("memref.copy %m, %m : memref<2xi8> to memref<2xi8> // <-\nreturn", "only load and store"),
        ("cf.br ^a(%m : memref<2xi8>) // <-\n^a(%n: memref<2xi8>):\nreturn", "memref"),
        ("scf.for %j = %i to %i step %i { // <-\n}\nreturn", "has a region"),
        ("call @main(%m, %i) : (memref<2xi8>, index) -> () // <-\nreturn", "recurses"),
        ("call @gone() : () -> () // <-\nreturn", "not declared"),
        ("other.print %i // <-\nreturn", "no counterpart"),
        ("%u = other.op %i // <-\ncf.br ^a\n^a:\n%v = other.op %u\nreturn", "cannot tell its type"),
        ("return\n^dead: // <-\nreturn", "no path reaches"),
        ("^first: // <-\nreturn", "entry block"),
        ("return // <-\nreturn", "other ops follow"),
        ("return %i : index // <-", "signature"),
        ("%a = arith.addi %i, %b : index // <-\nreturn", "must be mended first"),
    ],
)
def test_what_no_lowering_takes(body, words):
    check_refusal(function("(%m: memref<2xi8>, %i: index)", body), UNPIPELINED, words)


def test_merge_blocks_are_inserted_where_needed_and_only_there():
    check_refusal(THREE_WAYS, LOWER, "3 paths meet")
    after = rewritten(THREE_WAYS, "insert-merge-blocks")
    assert "^b:\ncf.br ^merge0(%x : i8)\n^merge0(%r_merge0: i8):\n  cf.br ^end(%r_merge0 : i8)\n^end" in after
    assert rewritten(after, "insert-merge-blocks") == after
    check_refusal(function("(%c: i1)", IRREGULAR), "insert-merge-blocks", "irregular")
    check_refusal(function("(%c: i1)", TWO_EXITS), "insert-merge-blocks", "leaves to 2 blocks")


def test_remove_blocks():
    blocks = "handshake.func @main(%x: i8) -> i8 {\n  cf.br ^b(%x : i8)\n^end:\n  return %y : i8\n^b(%a: i8):\n  %y = br %a : i8\n  cf.br ^end\n}"
    expected = "handshake.func @main(%x: i8) -> i8 {\n// ^end\n// ^b\n  %y = br %x : i8\n  return %y : i8\n}"
    assert rewritten(blocks, "remove-blocks") == expected
    looping = blocks.replace("cf.br ^end", "cf.br ^b(%y : i8)").replace("i8):", "i8): // <-")
    check_refusal(looping, "remove-blocks", "only a merge")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%a = br %x : i8\n%b = merge %a : i8\n%r = mux %c [%b] : i1, i8\nreturn %r : i8", "return %x : i8"),
        ("%r, %i = control_merge %x, %x : i8, index\nreturn %r : i8", "%r = merge %x, %x : i8\nreturn %r : i8"),
        ("%t, %f = cond_br %c, %x : i8\n%r = mux %c [%f, %t] : i1, i8\nreturn %r : i8", "return %x : i8"),
        (
            "%a:3 = fork [3] %x : i8\n%b, %d = fork [2] %a#0 : i8\n%r = merge %a#2, %b, %d : i8\nreturn %r : i8",
            "%a, %b, %d = fork [3] %x : i8\n%r = merge %a, %b, %d : i8\nreturn %r : i8",
        ),
        (
            "%k = constant %go {value = 1 : i8} : i8\n%b = buffer [1] seq %k : i8\nsink %b : i8\nreturn %x : i8",
            "sink %go : none\nreturn %x : i8",
        ),
        ("%a = br %a : i8\nreturn %a : i8", None),
        ("%t = source\n%k = constant %t {value = 1 : i8} : i8\n%r = mux %c [%k] : i1, i8\nreturn %r : i8", None),
    ],
)
def test_canonicalize(before, after):
    signature = "(%x: i8, %c: i1, %go: none) -> i8"
    assert rewritten(circuit(signature, before), "canonicalize") == circuit(signature, after or before)


@pytest.mark.parametrize("step", [MATERIALIZE, "canonicalize", *[("insert-buffers", {"strategy": one}) for one in ("all", "cycles", "allFIFO")]])  # fmt: skip
def test_a_second_run_changes_nothing(step):
    text = (FIXTURES / "circuits.mlir").read_text().replace("%either, %nil", "%either, %one")
    once = rewritten(text, step)
    assert once != text
    assert rewritten(once, step) == once
    circt_opt(once)


def test_buffers_forks_and_sinks_can_be_taken_out_again():
    lowered = rewritten(TRIANGLE, UNPIPELINED)
    buffered = rewritten(lowered, MATERIALIZE, ("insert-buffers", {"strategy": "allFIFO", "buffer-size": 3}))
    assert "buffer [3] fifo" in buffered
    assert rewritten(buffered, "remove-buffers", "dematerialize-forks-sinks") == lowered


def test_files_with_no_circuit_are_left_alone():
    text = (FIXTURES / "design.mlir").read_text()
    assert (
        rewritten(text, MATERIALIZE, "insert-buffers", "remove-blocks", "remove-buffers", "insert-merge-blocks") == text
    )


def test_the_command_takes_options_and_shows_a_refusal():
    done = run("opt", "-", "--pass", f"{LOWER}=source-constants,disable-task-pipelining", stdin=THREE_WAYS)
    assert (done.returncode, "control_merge" in done.stdout) == (0, True)
    refused = run("opt", "-", "--pass", LOWER, stdin=THREE_WAYS)
    assert (refused.returncode, refused.stdout, "insert-merge-blocks" in refused.stderr) == (1, "", True)


def test_an_index_keeps_its_64_bits_through_memory(tmp_path):
    body = """
        %zero = arith.constant 0 : index
        %cells = memref.alloc() : memref<2xindex>
        memref.store %wide, %cells[%zero] : memref<2xindex>
        %again = memref.load %cells[%zero] : memref<2xindex>
        return %again : index
    """
    before = function("(%wide: index) -> index", body)
    for text in (before, rewritten(before, LOWER, MATERIALIZE)):
        done = run("sim", "-", "--arg", 2**40 + 7, "--output-format", "json", stdin=text)
        assert json.loads(done.stdout)["runs"][0]["outputs"] == [str(2**40 + 7)]
