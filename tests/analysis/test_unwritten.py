"""Memory that nothing has written, in functions and circuits, and calls of a circuit that overlap."""

import pytest

import dmalens

KIND = "memref<8xindex>"
NEW = f"%new = memref.alloc() : {KIND}"
OUT = f"%t = dma.start_transfer from %new : {KIND} to %out : {KIND}\ndma.wait_for_transfer %t"
STORE = f"memref.store %n, %new[%c0] : {KIND}"
FETCH = f"%f = dma.start_transfer from %out : {KIND} to %other : {KIND}\ndma.wait_for_transfer %f"
STEERED = f"%end = memref.load %new[%c0] : {KIND}\nscf.for %i = %c0 to %end step %c1 {{\n{FETCH}\n}}"


@pytest.mark.parametrize(
    ("ops", "messages"),
    [
        ([OUT], ["this copies out `%new`, and nothing has written it by then"]),
        ([OUT, STORE], ["this copies out `%new`, and nothing has written it by then"]),
        ([STEERED], ["a loop is steered by `%new`, and nothing has written it by then"]),
        ([STORE, OUT], []),
        ([STORE, STEERED], []),
        ([f'"other.fill"(%new) : ({KIND}) -> ()', OUT], []),
        ([f"%view = memref.cast %new : {KIND} to {KIND}", STORE.replace("%new", "%view"), OUT], []),
        (["scf.for %i = %c0 to %n step %c1 {", "scf.if %later {", OUT, "}", STORE, "}"], []),
    ],
)
def test_a_new_buffer_in_a_function(ops, messages):
    constants = [f"%c{number} = arith.constant {number} : index" for number in (0, 1)]
    head = f"func.func @f(%out: {KIND}, %other: {KIND}, %n: index, %later: i1) {{"
    assert [one.message for one in dmalens.check("\n".join([head, *constants, NEW, *ops, "return", "}"]))] == messages


def test_a_memory_of_a_circuit_with_no_store():
    text = """handshake.func @f(%at: index) -> (i32, none) {
      %r:2 = memory[ld = 1, st = 0] (%at) {id = 0 : i32, lsq = false} : memref<8xi32>, (index) -> (i32, none)
      return %r#0, %r#1 : i32, none
    }"""
    assert [(one.code, one.range.line) for one in dmalens.check(text)] == [("unwritten-memory", 2)]


def halving(*entry):
    """Halves its argument until that is below 4."""
    body = """
      %held = buffer [2] seq %in : i32
      %v:2 = fork [2] %held : i32
      %t0 = source
      %four = constant %t0 {value = 4 : i32} : i32
      %t1 = source
      %one = constant %t1 {value = 1 : i32} : i32
      %big = arith.cmpi sge, %v#0, %four : i32
      %b:2 = fork [2] %big : i1
      %again, %small = cond_br %b#0, %v#1 : i32
      %back = arith.shrui %again, %one : i32
      return %small, %go : i32, none"""
    return "\n".join(["handshake.func @f(%n: i32, %go: none) -> (i32, none) {", *entry, body, "}"])


def test_a_loop_that_lets_a_second_call_in():
    (found,) = dmalens.check(halving("%in = merge %n, %back : i32", "sink %b#1 : i1"))
    assert found.code == "merge-race" and "their results leave in the wrong order" in found.message
    guard = ["%turn = buffer [1] seq %b#1 {initValues = [0]} : i1", "%in = mux %turn [%n, %back] : i1, i32"]
    assert dmalens.check(halving(*guard)) == []
