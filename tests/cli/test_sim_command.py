"""`dmalens sim`, end to end."""

import json

import numpy
import pytest

from support import ROOT, run

TRANSPOSE = ROOT / "examples/transpose.mlir"
HANGING = ROOT / "examples/wait_before_fill.mlir"
MATRIX = numpy.arange(16, dtype=numpy.int32).reshape(4, 4)
LISTED = ",".join(map(str, range(16)))


def simulated(*arguments, stdin=None):
    (found,) = json.loads(run("sim", *arguments, "--output-format", "json", stdin=stdin).stdout)["runs"]
    return found


def test_data_goes_through_a_layout_and_a_core(tmp_path):
    numpy.save(tmp_path / "in.npy", MATRIX)
    done = run("sim", TRANSPOSE, "--arg", tmp_path / "in.npy", "--arg", "?", "--output-dir", tmp_path)
    assert done.returncode == 0
    assert "completed, in an estimated" in done.stdout
    assert numpy.load(tmp_path / "run_1.npy").tolist() == (2 * MATRIX.T).reshape(-1).tolist()


def test_a_kernel_leaves_its_buffers_unknown():
    text = TRANSPOSE.read_text().replace(
        "aie.objectfifo.release @columns",
        "func.call @kernel(%to) : (memref<16xi32>) -> ()\naie.objectfifo.release @columns",
    )
    text = text.replace("aie.core(", "func.func private @kernel(memref<16xi32>)\naie.core(")
    assert simulated("-", "--arg", LISTED, "--arg", LISTED, stdin=text)["outputs"] == [LISTED, ",".join("?" * 16)]


def test_the_report_counts_bytes_and_follows_the_settings(tmp_path):
    found = simulated(TRANSPOSE)
    assert (found["entry"], found["status"], found["outputs"], found["blocked"]) == ("run", "completed", [], [])
    assert {agent["name"]: agent["bytes"] for agent in found["agents"]}["@out"] == 64
    assert {fifo["peak"] for fifo in found["fifos"]} == {1}
    (tmp_path / "dmalens.toml").write_text("descriptor-cycles = 1000")
    (tmp_path / "a.mlir").write_text(TRANSPOSE.read_text())
    assert simulated(tmp_path / "a.mlir")["cycles"] > found["cycles"] + 1000


def test_a_hang_fails_and_lists_who_is_blocked():
    assert run("sim", HANGING).returncode == 1
    found = simulated(HANGING)
    assert (found["status"], found["cycles"]) == ("deadlock", None)
    assert [blocked["agent"] for blocked in found["blocked"]] == ["the sequence", "@out", "@in"]


def test_the_trace_has_a_named_track_for_each_span(tmp_path):
    run("sim", TRANSPOSE, "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {"the sequence", "@rows", "@out"} <= {names[event["tid"]] for event in events if event["ph"] == "X"}


def test_a_design_with_no_device_around_it_is_run():
    text = "module {\n  %t = aie.tile(1, 2)\n  aie.core(%t) {\n    aie.end\n  }\n}"
    assert simulated("-", stdin=text)["status"] == "completed"


def test_check_can_leave_the_simulator_out():
    assert [run("check", HANGING, *flags).returncode for flags in ([], ["--no-simulate"])] == [1, 0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--arg", LISTED], "2 needed, 1 given"),
        (["--arg", "1,2", "--arg", "?"], "`%src` has 16 elements, but 2 are given"),
        (["--arg", LISTED.replace("7", "x"), "--arg", "?"], "`x`"),
        (["--arg", "missing.npy", "--arg", "?"], "missing.npy: No such file"),
        (["--arg", "size=3"], "no argument or parameter is named `size`"),
        (["--entry", "rn"], "did you mean `run`?"),
        (["--trace", "missing/trace.json"], "missing/trace.json: No such file"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, words):
    done = run("sim", TRANSPOSE, *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr


def test_a_failed_assertion_is_a_rule_like_any_other():
    text = 'func.func @main(%holds: i1) {\n  cf.assert %holds, "needed"\n  return\n}\n'
    done = run("sim", "-", "--arg", "0", "--output-format", "json", stdin=text)
    assert [hazard["code"] for hazard in json.loads(done.stdout)["runs"][0]["hazards"]] == ["failed-assertion"]
    assert "cf.assert" in run("rule", "failed-assertion").stdout
    assert run("check", "-", "--select", "failed-assertion", stdin=text).returncode == 0


def test_a_large_argument_is_refused_only_if_it_is_given_data():
    text = "func.func @f(%large: memref<16777216xi32>, %n: i32) -> i32 {\n  return %n : i32\n}\n"
    done = run("sim", "-", "--entry", "f", "--arg", "?", "--arg", "7", stdin=text)
    assert done.returncode == 0 and "7" in done.stdout
    done = run("sim", "-", "--entry", "f", "--arg", "1", "--arg", "7", stdin=text)
    assert done.returncode == 2 and "67,108,864 bytes" in done.stderr and "pass `?`" in done.stderr
