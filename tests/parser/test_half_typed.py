"""Half-typed text gives one local error, and the rest of the file keeps its findings."""

import pytest

import dmalens
from support import FIXTURES, check_findings, fixed, sequence, task

DESIGN = (FIXTURES / "design.mlir").read_text()
LINES = DESIGN.split("\n")


def summary(text):
    lines = text.split("\n")
    return [(finding.code, lines[finding.range.line - 1].strip()) for finding in dmalens.check(text)]


def test_errors_say_what_was_expected():
    check_findings("""
        %a = aie.tile(0, )
        //               ^ error: syntax-error "expected an integer in `aie.tile`, found `)`"
        %b = aie.tile(0, 1
        //               ^ error: syntax-error "expected `)`"
        aie.shim_dma_allocation @x(%a, MM2X, 0)
        //                             ^^^^ error: syntax-error "expected `S2MM` or `MM2S`"
        %c = arith.constant 1 : inde
        //                      ^^^^ error: syntax-error "expected a type"
        %d = aie.buffer(%a) : memref<4x>
        //                             ^ error: syntax-error "expected a type"
        %e = aie.lock(%b) {sym_name = "open} // => error: syntax-error
        %f = aie.end // => error: syntax-error "expected no result names"
        other.op(%a, [%b) // => error: syntax-error "expected `]`"
        "test.op"(%a, %b) : (index) -> () // => error: syntax-error "as many operand types as operands (2)"
    """)


HALF_TYPED = [
    *[
        "ai",
        "aie.",
        "%",
        "%x",
        "%x =",
        "%x = arith.addi %object,",
        "%x = arith.constant 1 :",
        "@",
        "^",
        '"abc',
        "=",
        ")",
    ],
    *["func.call @kernel(%object", 'func.call @kernel() {a = "x', "func.call @kernel() {a =", "func.call @kernel() {a"],
    *["%x = memref.alloc() : memref<4x", "scf.if %object {", "scf.for %i = ", '"test.op"() ({', "}", "{"],
]


@pytest.mark.parametrize("typed", HALF_TYPED)
@pytest.mark.parametrize("after", ["%program = aie.core(%core) {", "aie.objectfifo.release @out(Produce, 1)"])
def test_a_half_typed_line_adds_one_error_and_hides_nothing(typed, after):
    at = next(number for number, line in enumerate(LINES) if line.strip() == after) + 1
    typed = typed.replace("%object", "%core")
    found = summary("\n".join([*LINES[:at], f"      {typed}", *LINES[at:]]))
    assert found.count(("syntax-error", typed.strip())) == 1
    found.remove(("syntax-error", typed.strip()))
    assert found == summary(DESIGN)


@pytest.mark.parametrize("at", [number for number, line in enumerate(LINES) if line.strip() == "}"])
def test_a_missing_closing_brace_is_blamed_on_its_own_region(at):
    indent = LINES[at][:-1]
    opener = next(
        line for line in LINES[at - 1 :: -1] if line.startswith(indent) and line[len(indent) :][:1] not in " ^"
    )
    found = summary("\n".join(LINES[:at] + LINES[at + 1 :]))
    found.remove(("syntax-error", opener.strip()))
    assert found == summary(DESIGN)


@pytest.mark.parametrize("at", [number for number, line in enumerate(LINES) if line.endswith(" {")])
def test_a_missing_opening_brace_is_blamed_on_its_op(at):
    found = summary("\n".join([*LINES[:at], LINES[at][:-2], *LINES[at + 1 :]]))
    found.remove(("syntax-error", LINES[at][:-2].strip()))
    assert found == summary(DESIGN)


def test_a_broken_op_still_defines_its_names():
    check_findings("""
        func.func @f(%x: i32, %y: ) { // => error: syntax-error
          %sum = arith.addi %x : i32 // => error: syntax-error
          %twice = arith.addi %sum, %y : i32
          func.call @f(%twice, %gone) : (i32, i32) -> () // => error: undefined-value
          return
        }
    """)


def test_an_unclosed_resource_block():
    check_findings('{-# dialect_resources: { builtin: { a: "0x00" } } // => error: syntax-error "`#-}`"')


@pytest.mark.parametrize("at", [number for number, line in enumerate(LINES) if line.startswith("    }")])
def test_an_extra_brace_at_the_end_of_a_line(at):
    found = summary("\n".join([*LINES[:at], LINES[at] + "}", *LINES[at + 1 :]]))
    found.remove(("syntax-error", LINES[at].strip() + "}"))
    assert found == summary(DESIGN)


def test_a_half_typed_op_causes_no_finding_elsewhere():
    token = task("%t", "{issue_token = true}")
    check_findings(sequence(task("%t"), "aiex.dma_start_task(% // => error: syntax-error"))
    unclosed = token.replace("{\n", "{ // => error: syntax-error\n").replace("\n} {", "\n  {")
    check_findings(sequence(unclosed, "aiex.dma_start_task(%t)", "aiex.dma_await_task(%t)"))
    check_findings(
        sequence(task("%t", "{repeat_count = 1 : i32}"), "aiex.dma_start_task(%t)").replace("device(npu2)", "dev")
    )


def test_nothing_is_fixed_while_braces_do_not_balance():
    text = DESIGN.replace("    ^end:\n      aie.end\n    }\n", "    ^end:\n      aie.end\n")
    assert fixed(DESIGN) != DESIGN
    assert fixed(text) == text != DESIGN
