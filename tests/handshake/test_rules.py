"""The verifier of circuits, and the rules on their tokens that need no simulation."""

import pytest

from support import FIXTURES, check_findings, check_fix, check_until_undecided, fixed, quick_check
from support.circuits import LOWER, MATERIALIZE, circt_opt, circuit, rewritten

ARGUMENTS = "(%x: i32, %flag: i1, %at: index, %pair: tuple<i32, i1>, %go: none)"
MEMORY = "{id = 0 : i32, lsq = false} : memref<4xi32>"
STRUCTURE, TYPE, SELECTOR = "malformed-circuit", "channel-type-mismatch", "invalid-selector"
BUFFER, PORTS, SIGNATURE = "invalid-circuit-buffer", "invalid-circuit-memory", "circuit-signature-mismatch"

# The code, the op, and what makes it right.
OPS = [
    (STRUCTURE, "%r = merge : i32", "merge", "merge %x"),
    (STRUCTURE, "%r = mux %flag [] : i1, i32", "[]", "[%x]"),
    (STRUCTURE, "fork [0] %x : i32", "[0]", "[1]"),
    (STRUCTURE, "%r = constant %go : i32", "%go", "%go {value = 1 : i32}"),
    (STRUCTURE, "load [] %x, %go : i32", "[] %x, %go :", "[%at] %x, %go : index,"),
    (STRUCTURE, "store [] %x, %go : i32", "[] %x, %go :", "[%at] %x, %go : index,"),
    (STRUCTURE, '"handshake.cond_br"(%flag, %x) : (i1, i32) -> (i32)', "> (i32", "> (i32, i32"),
    (STRUCTURE, '"handshake.br"(%x, %x) : (i32, i32) -> i32', "%x, %x) : (i32, ", "%x) : ("),
    (TYPE, "%r = merge %x, %at : i32", "%at", "%x"),
    (TYPE, "%r:2 = control_merge %x, %go : i32, index", "%go", "%x"),
    (TYPE, "%r = mux %at [%x, %flag] : index, i32", "%flag", "%x"),
    (TYPE, "%r:2 = cond_br %x, %x : i32", "%x,", "%flag,"),
    (TYPE, "%r = constant %x {value = 1 : i32} : i32", "%x", "%go"),
    (TYPE, "%r = constant %go {value = 1.0} : f32", "1.0", "1.0 : f32"),
    (TYPE, "%r = constant %go {value = true} : i32", "i32", "i1"),
    (TYPE, "%r = arith.addi %x, %at : i32", "%at", "%x"),
    (TYPE, "%r:2 = store [%at] %x, %flag : index, i32", "%flag", "%go"),
    (TYPE, "%r = pack %x : tuple<i32, i1>", "%x", "%x, %flag"),
    (TYPE, "%r = pack %x : i32", "i32", "tuple<i32>"),
    (TYPE, '%r:2 = "handshake.unpack"(%pair) : (tuple<i32,i1>) -> (i32, i8)', "i8", "i1"),
    (TYPE, '%r:2 = "handshake.fork"(%x) : (i32) -> (i32, i8)', "i8", "i32"),
    (TYPE, '%r = "handshake.merge"(%x) : (i32) -> i8', "i8", "i32"),
    (SELECTOR, "%r = mux %go [%x, %x] : none, i32", "%go [%x, %x] : none", "%x [%x, %x] : i32"),
    (SELECTOR, "%r:2 = control_merge %x, %x, %x, %x, %x : i32, i2", "i2", "i3"),
    (BUFFER, "%r = buffer [0] seq %x : i32", "0", "1"),
    (BUFFER, "%r = buffer [1] fifo %x {initValues = [1]} : i32", "fifo", "seq"),
    (BUFFER, "%r = buffer [1] seq %x {initValues = [1, 2]} : i32", "[1] ", "[2] "),
    (BUFFER, "%r = buffer [1] seq %x {initValues = [1 : i32]} : i32", "1 : i32", "1"),
    (
        PORTS,
        "memory[ld = 1, st = 0] (%at) {id = 0 : i32} : memref<4xi32>, (index) -> (i32, none)",
        "i32}",
        "i32, lsq = false}",
    ),
    (
        PORTS,
        "memory[ld = 1, st = 0] (%at) {lsq = false} : memref<4xi32>, (index) -> (i32, none)",
        "{",
        "{id = 0 : i32, ",
    ),
    (PORTS, f"memory[ld = 1, st = 0] (%at) {MEMORY.replace('4', '?')}, (index) -> (i32, none)", "?", "4"),
    (PORTS, f"memory[ld = 1, st = 0] (%at) {MEMORY.replace('4', '2x4')}, (index) -> (i32, none)", "2x4", "8"),
    (PORTS, f"memory[ld = 1, st = 0] (%at) {MEMORY}, (index) -> (i32)", "(i32)", "(i32, none)"),
    (PORTS, f"memory[ld = 1, st = 0] (%at) {MEMORY}, (index) -> (i32, i1)", "i1", "none"),
    (PORTS, f"memory[ld = 0, st = 1] (%at, %at) {MEMORY}, (index, index) -> none", "4xi32", "4xindex"),
    (SIGNATURE, "instance @other(%x) : (i32) -> ()", "()", "i1"),
    (SIGNATURE, "instance @other(%at) : (index) -> i1", "%at) : (index", "%x) : (i32"),
    ("syntax-error", "%r:3 = fork [2] %x : i32", ":3", ":2"),
    ("syntax-error", "%r:2 = load [%at] %x, %go : i32", ": i32", ": index, i32"),
]
FUNCTIONS = [
    (STRUCTURE, "handshake.func @f(%x: i1) {\n  sink %x : i1\n}", "\n}", "\n  return\n}"),
    (STRUCTURE, "handshake.func @f() {\n  return\n  return\n}", "  return\n}", "}"),
    (STRUCTURE, "handshake.func @f() {\n  func.return\n}", "func.return", "return"),
    (STRUCTURE, "handshake.func @f() {\n  cf.br ^a\n^a:\n  return\n}", "  cf.br ^a\n^a:\n", ""),
    (SIGNATURE, "handshake.func @f(%x: i1) -> i8 {\n  return %x : i1\n}", "i8", "i1"),
    (SIGNATURE, "handshake.func @f(i1) {\n^a(%x: i8):\n  return\n}", "i8", "i1"),
    (SIGNATURE, 'handshake.func @f(%x: i1) attributes {argNames = ["a", "b"]} {\n  return\n}', ', "b"', ""),
    (SIGNATURE, "handshake.func @f(%x: i1) attributes {argNames = [1]} {\n  return\n}", "[1]", '["a"]'),
    (PORTS, "handshake.func @f(%m: memref<2xi8>) {\n  return\n}", "memref<2xi8>", "i8"),
]
PAIRS = FUNCTIONS + [
    (code, "handshake.func @other(i32) -> i1\n" + circuit(ARGUMENTS, f"{op}\nreturn"), op, op.replace(old, new))
    for code, op, old, new in OPS
]


def errors(text):
    return [finding.code for finding in quick_check(text) if finding.severity == "error"]


@pytest.mark.parametrize(("code", "text", "old", "new"), PAIRS, ids=lambda part: part[-50:])
def test_each_flaw_is_one_error_and_its_nearest_twin_has_none(code, text, old, new):
    assert errors(text) == [code]
    assert errors(text.replace(old, new)) == []


def test_circt_rejects_and_accepts_the_same():
    for _, text, old, new in PAIRS:
        circt_opt(text.replace(old, new))
        with pytest.raises(Exception, match="error"):
            circt_opt(text)


def test_a_circuit_of_every_op_is_clean_in_both_forms():
    text = (FIXTURES / "circuits.mlir").read_text()
    assert quick_check(text) == []
    assert quick_check(circt_opt(text, generic=True)) == []


def test_types_are_compared_through_aliases():
    body = "%a, %b = unpack %p : !pair\n%r = merge %a, %b : i32 // => error: channel-type-mismatch\nreturn"
    check_findings("!bit = i1\n!pair = tuple<i32, !bit>\n" + circuit("(%p: tuple<i32,i1>)", body))


def test_the_ports_of_an_external_memory_get_a_warning():
    op = "extmemory[ld = 1, st = 0] (%m : memref<2xi8>) () {id = 0 : i32} : () -> ()"
    check_until_undecided(circuit("(%m: memref<2xi8>)", f"{op} // => warning: invalid-circuit-memory\nreturn"))


def test_another_dialect_may_hold_handshake_ops():
    check_findings('"other.region"() ({\n  %t = handshake.source\n  handshake.sink %t : none\n}) : () -> ()')


def test_a_circuit_with_no_forks_or_sinks_gets_hints_and_one_fix():
    before = circuit("(%0: i32, %spare: i1) -> i32", "%r = arith.addi %0, %0 : i32 // twice\nreturn %r : i32")
    assert [(one.severity, one.code) for one in quick_check(before)] == [
        ("hint", "missing-fork"),
        ("hint", "missing-sink"),
    ]
    body = """
        %v0_fork:2 = fork [2] %0 : i32
        sink %spare : i1
        %r = arith.addi %v0_fork#0, %v0_fork#1 : i32 // twice
        return %r : i32"""
    check_fix(before, circuit("(%0: i32, %spare: i1) -> i32", body))


def test_fixes_follow_the_files_prefix_and_line_ends():
    def text(*ops):
        return circuit("(%x: i32) -> i32", "\n".join(["%c:2 = handshake.fork [2] %x : i32", *ops])).replace(
            "\n", "\r\n"
        )

    check_fix(text("return %c#0 : i32"), text("handshake.sink %c#1 : i32", "return %c#0 : i32"))


def test_results_with_no_name_are_named_and_sunk():
    text = "handshake.func @two() -> (i1, none)\n" + circuit("(%x: i1)", "instance @two() : () -> (i1, none)\nreturn")
    after = fixed(text)
    assert "sink %x : i1\n  %unused:2 = instance" in after
    assert "sink %unused#1 : none" in after


def test_a_half_typed_circuit_gets_only_its_syntax_error():
    check_findings(
        circuit("(%x: i32)", "%c:2 = fork [2] %x : i32\nsink %c#0 : // => error: syntax-error\n%t = source\nreturn")
    )


RING = "%in = merge %x, %back : i32 {}\n%late = {}\n%back, %out = cond_br %again, %late : i32\nreturn %out : i32"


@pytest.mark.parametrize(
    ("op", "mark"),
    [
        ("br %in : i32", '// => warning: unbuffered-cycle "`%in` -> `%late` -> `%back` -> `%in` has no buffer"'),
        ("buffer [4] fifo %in : i32", '// => warning: unbuffered-cycle "only a `fifo`"'),
        ("buffer [1] seq %in : i32", ""),
        ("instance @outside(%in) : (i32) -> i32", ""),
    ],
)
def test_what_cuts_a_cycle(op, mark):
    check_findings(
        "handshake.func @outside(i32) -> i32\n" + circuit("(%x: i32, %again: i1) -> i32", RING.format(mark, op))
    )


def test_a_cycle_that_waits_for_a_starved_one_is_not_blamed():
    body = """
        %a = join %go, %a_back : none, none
        %as:2 = fork [2] %a : none
        %a_back = buffer [2] seq %as#0 : none // => error: cycle-without-token "the result `%bs#1` never comes"
        %b = merge %as#1, %b_back : none
        %bs:2 = fork [2] %b : none
        %b_back = buffer [1] seq %bs#0 : none
        return %bs#1 : none"""
    (finding,) = check_findings(circuit("(%go: none) -> none", body))
    assert finding.fixes[0].safety == "unsafe"
    assert quick_check(fixed(circuit("(%go: none) -> none", body), unsafe=True)) == []


def test_a_mux_cannot_start_a_cycle_that_makes_its_own_selector():
    body = """
        %i = mux %again [%first, %back] : i1, i1
        %is:2 = fork [2] %i : i1
        %back = buffer [1] seq %is#0 : i1
        %again = buffer [1] seq %is#1 {} : i1
        return"""
    assert [(one.severity, one.code) for one in quick_check(circuit("(%first: i1)", body))] == [
        ("warning", "cycle-without-token")
    ]
    check_findings(circuit("(%first: i1)", body.replace("{}", "{initValues = [0]}")))


def test_a_lowered_loop_that_loses_its_first_token_gets_it_back():
    loop = "func.func @f(%c: i1) {\n  cf.br ^a\n^a:\n  cf.cond_br %c, ^b, ^a\n^b:\n  return\n}"
    working = rewritten(loop, LOWER, "canonicalize", MATERIALIZE, ("insert-buffers", {"strategy": "cycles"}))
    check_fix(working.replace(" {initValues = [0]}", ""), working, "unsafe")
