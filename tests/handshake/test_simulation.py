"""Running circuits: each firing rule, the faults that a run shows, and the command."""

import json

import numpy
import pytest

import dmalens
from support import check_findings, fixed, run
from support.circuits import circuit, outputs, simulated

CALLED = "(%x: i32, %flag: i1, %go: none) -> (i32, none)"


def linted(text):
    return check_findings(text)


@pytest.mark.parametrize(
    ("signature", "body", "arguments", "expected"),
    [
        ("(%x: i8) -> (i8, i8)", "%r:2 = fork [2] %x : i8\nreturn %r#0, %r#1 : i8, i8", ["1,200"], ["1,-56"] * 2),
        ("(%x: i8) -> i8", "%r:2 = lazy_fork [2] %x : i8\n%s = arith.addi %r#0, %r#1 : i8\nreturn %s : i8", ["1,2"], ["2,4"]),
        ("(%x: i8) -> i8", "%n = never : i8\n%r = merge %n, %x : i8\nreturn %r : i8", ["3,4"], ["3,4"]),
        ("(%x: i8) -> (i8, i1)", "%n = never : i8\n%r:2 = control_merge %n, %x : i8, i1\nreturn %r#0, %r#1 : i8, i1", [3], ["3", "-1"]),
        ("(%c: i1, %x: i8) -> i8", "%t, %f = cond_br %c, %x : i8\n%d = arith.addi %t, %t : i8\n%r = mux %c [%f, %d] : i1, i8\nreturn %r : i8", ["1,0,1", "1,2,3"], ["2,2,6"]),
        ("(%go: none) -> (f32, none)", "%t = source\n%k = constant %t {value = 1.5 : f32} : f32\n%r:2 = sync %k, %go : f32, none\nreturn %r#0, %r#1 : f32, none", [], ["1.5"]),
        ("(%x: i8) -> i8", "%r = buffer [2] seq %x {initValues = [20, 10]} : i8\nreturn %r : i8", ["1,2,3"], ["10,20,1"]),
        ("(%x: i8) -> i8", "%s = arith.addi %x, %t : i8\n%t = buffer [1] seq %s {initValues = [5]} : i8\nreturn %s : i8", ["1,2,3"], ["6,8,11"]),
        ("(%p: tuple<i8, tuple<f32>>) -> tuple<tuple<f32>, i8>", "%a, %b = unpack %p : tuple<i8, tuple<f32>>\n%r = pack %b, %a : tuple<tuple<f32>, i8>\nreturn %r : tuple<tuple<f32>, i8>", ["(1, (2.5)),(3, (4))"], ["((2.5), 1),((4), 3)"]),
        ("(%x: i8) -> i8", '%r = "other.op"(%x) : (i8) -> i8\nreturn %r : i8', [1], ["?"]),
    ],
)  # fmt: skip
def test_firing_rules(signature, body, arguments, expected):
    assert outputs(circuit(signature, body), *arguments) == expected


def test_each_instance_has_its_own_state():
    total = "%s = arith.addi %x, %t : i8\n%t = buffer [1] seq %s {initValues = [0]} : i8\nreturn %s : i8"
    body = "%a = instance @total(%x) : (i8) -> i8\n%b = instance @total(%a) : (i8) -> i8\nreturn %b : i8"
    assert outputs(circuit("(%x: i8) -> i8", total, "total") + circuit("(%x: i8) -> i8", body), "1,1,1") == ["1,3,6"]


def test_an_external_circuit_answers_and_recursion_is_undecided():
    text = circuit(
        "(%go: none) -> (i8, none)", "%r:2 = instance @main(%go) : (none) -> (i8, none)\nreturn %r#0, %r#1 : i8, none"
    )
    assert "recurse" in simulated(text).reason()
    assert outputs("handshake.func @far(none) -> (i8, none)\n" + text.replace("instance @main", "instance @far")) == [
        "?"
    ]


def store_then_load(wait, mark=""):
    body = f"""
        %mem:3 = extmemory[ld = 1, st = 1] (%m : memref<2xi32>) (%data, %to, %from) {{id = 0 : i32}}
            : (i32, index, index) -> (i32, none, none)
        %ctrl:3 = fork [3] %go : none
        %at = constant %ctrl#0 {{value = 1 : index}} : index
        %ats:2 = fork [2] %at : index
        %data, %to = store [%ats#0] %x, %ctrl#1 : index, i32
        %r, %from = load [%ats#1] %mem#0, {wait[0]} : index, i32 {mark}
        %done = join {wait[1]}, %mem#2 : none, none
        return %r, %done : i32, none"""
    return circuit("(%x: i32, %m: memref<2xi32>, %go: none) -> (i32, none)", body)


def test_a_load_must_wait_for_the_done_token_of_a_store():
    ordered = store_then_load(["%mem#1", "%ctrl#2"])
    assert outputs(ordered, 7, "1,2") == ["7", "1,7"]
    linted(ordered)
    linted(store_then_load(["%ctrl#2", "%mem#1"], '// => warning: buffer-race "nothing orders this `load`"'))


def test_an_address_beyond_the_memory_is_a_fault():
    outcome = simulated(store_then_load(["%mem#1", "%ctrl#2"]).replace("1 : index", "2 : index"), 7, "1,2")
    assert (outcome.status, outcome.reason()) == ("fault", "the address is 2, but `%m` has 2 elements")


def test_a_selector_beyond_the_inputs():
    body = (
        "%t = source\n%s = constant %t {value = 2 : index} : index\n%n = never : i8\n%r = mux %s [%x, %n] : index, i8"
    )
    linted(circuit("(%x: i8) -> i8", f'{body} // => warning: invalid-selector "is 2"\nreturn %r : i8'))


def diamond(inputs, mark=""):
    body = f"""
        %flags:2 = fork [2] %flag : i1
        %yes, %no = cond_br %flags#0, %x : i32
        %r = mux %flags#1 [{inputs}] : i1, i32 {mark}
        return %r, %go : i32, none"""
    return circuit(CALLED, body)


def test_a_mux_with_its_inputs_swapped_hangs():
    linted(diamond("%no, %yes"))
    linted(diamond("%yes, %no", '// => error: deadlock "has selected `%yes`, which is empty"'))
    outcome = simulated(diamond("%yes, %no"), 1, "true")
    assert outcome.status == "deadlock"
    assert [op.syntax.name for _, op, _ in outcome.hazards[0].blocked] == ["return", "mux", "cond_br"]


def test_a_hang_for_every_input_is_an_error_and_is_reported_once():
    callee = circuit(
        "(%go: none) -> none",
        '%n = never : none\n%r = join %go, %n : none, none // => error: deadlock "`%n` never gets a token"\nreturn %r : none',
        "stuck",
    )
    linted(circuit("(%go: none) -> none", "%r = instance @stuck(%go) : (none) -> none\nreturn %r : none") + callee)


def test_a_call_owes_each_result_but_a_stream_may_be_filtered():
    body = "%yes, %no = cond_br %flag, %x : i32 {}\nsink %no : i32\nreturn %yes{}"
    linted(circuit(CALLED, body.format('// => warning: deadlock "(when `%flag` is false)"', ", %go : i32, none")))
    linted(circuit("(%x: i32, %flag: i1) -> i32", body.format("", " : i32")))
    body = "%yes, %no = cond_br %flag, %x : i32\nreturn %yes, %no, %go : i32, i32, none"
    linted(circuit(CALLED.replace("-> (", "-> (i32, "), body))


def test_a_lazy_fork_hangs_where_an_eager_one_does_not():
    body = """
        %c:2 = {}fork [2] %x : i32 {}
        %late = buffer [1] seq %c#0 : i32
        %r = arith.addi %late, %c#1 : i32
        return %r : i32"""
    linted(circuit("(%x: i32) -> i32", body.format("", "")))
    lazy = circuit("(%x: i32) -> i32", body.format("lazy_", '// => warning: deadlock "until `%c#1` is ready too"'))
    linted(lazy)
    assert outputs(fixed(lazy), "1,2") == ["2,4"]


def burst(slots, mark=""):
    """Counts to 6 into a buffer that is only drained once the count is over."""
    body = f"""
        %ctrl:2 = fork [2] %go : none
        %zero = constant %ctrl#0 {{value = 0 : i8}} : i8
        %in = merge %zero, %back : i8
        %i = buffer [1] seq %in : i8
        %is:2 = fork [2] %i : i8
        %t1 = source
        %one = constant %t1 {{value = 1 : i8}} : i8
        %next = arith.addi %is#0, %one : i8
        %nexts:2 = fork [2] %next : i8
        %t2 = source
        %six = constant %t2 {{value = 6 : i8}} : i8
        %more = arith.cmpi slt, %nexts#0, %six : i8
        %back, %count = cond_br %more, %nexts#1 : i8
        %kept = buffer [{slots}] fifo %is#1 : i8 {mark}
        %open = merge %count, %again : i8
        %held = buffer [1] seq %open : i8
        %both:2 = sync %held, %kept : i8, i8
        %ks:2 = fork [2] %both#1 : i8
        %t3 = source
        %five = constant %t3 {{value = 5 : i8}} : i8
        %goes_on = arith.cmpi slt, %ks#0, %five : i8
        sink %ks#1 : i8
        %again, %r = cond_br %goes_on, %both#0 : i8
        return %r, %ctrl#1 : i8, none"""
    return circuit("(%go: none) -> (i8, none)", body)


def test_a_buffer_that_is_too_small_is_enlarged():
    assert outputs(burst(6)) == ["6"]
    linted(burst(6))
    (finding,) = dmalens.check(burst(2))
    assert (finding.severity, finding.code, "is full, with 2 slots" in finding.message) == ("warning", "deadlock", True)
    assert fixed(burst(2)) == burst(6)


def test_a_mux_used_as_a_select_leaves_a_token():
    body = "%xs:2 = fork [2] %x : i32\n%r = {}\nreturn %r, %go : i32, none"
    linted(
        circuit(
            CALLED, body.format('mux %flag [%xs#0, %xs#1] : i1, i32 // => warning: token-left-over "did not select"')
        )
    )
    linted(circuit(CALLED, body.format("arith.select %flag, %xs#0, %xs#1 : i32")))


def test_a_lock_that_is_not_given_back_hangs_the_next_call():
    body = """
        %free = buffer [1] seq %back {{initValues = [0]}} : none
        %in = join %go, %free : none, none {}
        %r:2 = fork [2] %in : none
        %t = source
        %keep = constant %t {{value = {}}} : i1
        %back, %lost = cond_br %keep, %r#0 : none
        sink %lost : none
        return %r#1 : none"""
    linted(circuit("(%go: none) -> none", body.format("", "true")))
    linted(circuit("(%go: none) -> none", body.format('// => warning: deadlock "the next never does"', "false")))


def test_a_merge_of_streams_is_an_arbiter_unless_its_tokens_are_given():
    text = circuit("(%a: i8, %b: i8) -> i8", "%r = merge %a, %b : i8\nreturn %r : i8")
    linted(text)
    assert [hazard.kind.value for hazard in simulated(text, 1, 2).hazards] == ["merge-race"]
    assert outputs(text, 1, 1) == ["1"]


def test_a_part_that_runs_freely_does_not_starve_the_rest():
    body = """
        %turn = buffer [1] seq %turn {initValues = [0]} : none
        %n = never : i8
        %r = merge %n, %x : i8
        return %r : i8"""
    assert outputs(circuit("(%x: i8) -> i8", body), 4) == ["4"]


def test_the_command_prints_outputs_and_statistics():
    arguments = ["sim", "-", "--arg", "4,5", "--arg", "true", "--output-format", "json"]
    (found,) = json.loads(run(*arguments, stdin=diamond("%no, %yes")).stdout)["runs"]
    assert (found["status"], found["outputs"], found["cycles"]) == ("completed", ["4,5"], 2)
    assert {"name": "handshake.mux", "count": 1, "firings": 2} in found["ops"]
    hung = run(*arguments[:-2], stdin=diamond("%yes, %no"))
    assert (hung.returncode, "call 1 never returns" in hung.stdout) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["1"], "2 needed, 1 given"), (["(1)", "0"], "`(1)` is not a value for `%x`"), (["1,2", "0,1,0"], "3 calls")],
)
def test_bad_arguments_are_named(arguments, words):
    done = run("sim", "-", *[f"--arg={argument}" for argument in arguments], stdin=diamond("%no, %yes"))
    assert (done.returncode, words in done.stderr) == (2, True)


def test_a_tuple_is_saved_as_text(tmp_path):
    text = circuit("(%p: tuple<i8, tuple<i8>>) -> tuple<i8, tuple<i8>>", "return %p : tuple<i8, tuple<i8>>")
    run("sim", "-", "--arg", "(1,(2))", "--output-dir", tmp_path, stdin=text)
    assert numpy.load(tmp_path / "main_0.npy").tolist() == ["(1, (2))"]


@pytest.mark.parametrize(("levels", "copies", "words"), [(30, 2, "at most 200,000 are run"), (40, 1, "32 deep")])
def test_instances_are_counted_before_they_are_built(levels, copies, words):
    names = ["main", *[f"level{number}" for number in range(levels)]]
    bodies = [f"instance @{name}() : () -> ()\n" * copies + "return" for name in names[1:]] + ["return"]
    outcome = simulated("".join(circuit("()", body, name) for name, body in zip(names, bodies, strict=True)))
    assert (outcome.status, words in outcome.reason()) == ("undecided", True)
