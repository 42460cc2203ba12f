"""The Python API says what the command says."""

import html
import importlib.util
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dmalens
from support import ROOT, need, run

HANGS = "examples/wait_before_fill.mlir"
SLOW = "examples/single_buffers.mlir"


def text(name):
    return (ROOT / name).read_text()


def test_a_finding_prints_as_the_command_prints_it():
    (finding,) = dmalens.check(text(HANGS), path=HANGS)
    assert str(finding) == str(pickle.loads(pickle.dumps(finding))) == run("check", HANGS, cwd=ROOT).stdout.rstrip()
    assert str(finding._replace(path="other.mlir")).startswith("other.mlir:16:7: error[deadlock]")


@pytest.mark.parametrize("name", [HANGS, SLOW])
def test_a_run_has_the_fields_and_the_text_of_the_command(name):
    (found,) = dmalens.simulate(text(name), path=name, kernel_cycles={"*": 700}, dispatches=2)
    options = ("sim", name, "--kernel-cycles", "*=700", "--dispatches", "2")
    (printed,) = json.loads(run(*options, "--output-format", "json", cwd=ROOT).stdout)["runs"]
    assert {field: getattr(found, field) for field in printed} == printed
    assert found.agents[0].name == printed["agents"][0]["name"]
    assert f"{found}\n" == run(*options, cwd=ROOT).stdout


def test_inputs_move_through_a_design():
    (found,) = dmalens.simulate(text("examples/copy.mlir"), inputs=[range(1024), None])
    assert found.status == "completed" and ",".join(map(str, range(1024))) in found.outputs


def test_a_run_shows_its_pictures_in_a_notebook(tmp_path):
    (found,) = pickle.loads(pickle.dumps(dmalens.simulate(text(HANGS), path=Path(HANGS))))
    run("sim", HANGS, "--html", tmp_path / "page.html", cwd=ROOT)
    shown = html.unescape(re.search(r'srcdoc="([^"]*)"', found._repr_html_())[1])
    assert shown == (tmp_path / "page.html").read_bytes().decode()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"entry": "nowhere"}, "unknown entry"),
        ({"args": {"n": 1}}, "named `n`"),
        ({"clock_mz": 1}, "clock-mhz"),
        ({"dispatches": 0}, "at least 1"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises(dmalens.SettingsError, match=words):
        dmalens.simulate(text(HANGS), **options)


def test_both_take_a_module_with_its_locations():
    need(importlib.util.find_spec("pycde"), "needs pycde, for its MLIR bindings")
    from pycde.circt import ir

    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        tile = '%t = "aie.tile"() {col = 99 : i32, row = 2 : i32} : () -> index loc("design.py":7:3)'
        body = (
            f'{tile}\n"aie.runtime_sequence"() ({{\n^bb0:\n}}) {{sym_name = "go"}} : () -> ()\n"aie.end"() : () -> ()'
        )
        module = ir.Module.parse(f'"aie.device"() ({{\n{body}\n}}) {{device = 8 : i32}} : () -> ()')
    for given in (module, module.operation):
        assert [(one.code, one.origins[0].line) for one in dmalens.check(given)] == [("tile-out-of-range", 7)]
        assert [one.entry for one in dmalens.simulate(given)] == ["go"]


def test_the_sweep_keeps_what_fits_and_completes():
    said = subprocess.run(
        [sys.executable, ROOT / "examples/sweep.py"], capture_output=True, text=True, check=True
    ).stdout
    assert "tile 8192, depth 1: memory-exhausted" in said and "tile 3000, depth 2: deadlock" in said
    assert re.findall(r"(.*): [\d,]+ cycles", said)[0] == "tile 1024, depth 2"
