"""`dmalens.iron.install()` and `pytest --dmalens`, each in a process of its own."""

import subprocess
import sys

import pytest

from support.iron import CORRECT, SHORT, UNAWAITED, events, with_stand_in

TESTS = """
import sys
import numpy
import design, short, unawaited

def call(module):
    module.copy(numpy.zeros(1024), numpy.zeros(1024))

def test_correct(): call(design)
def test_short(): call(short)
def test_short_again(): call(short)
def test_unawaited(): call(unawaited)
def test_what_is_loaded(): print("loaded:", sorted(name for name in sys.modules if name.startswith("dmalens")))
"""


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    "order",
    [
        "import design, dmalens; on = dmalens.iron.install()",
        "import dmalens.iron; on = dmalens.iron.install(); import design",
    ],
)
def test_install_raises_with_the_findings_until_it_is_undone(tmp_path, order):
    with_stand_in(tmp_path, SHORT)
    script = f"""{order}
try:
    design.copy([1], [0])
except dmalens.iron.DesignError as error:
    print(error.findings[0].path, error.findings[0].range.line, str(error.findings[0]) in str(error))
on.uninstall()
design.copy([1], [0])
"""
    done = python(tmp_path, "-c", script)
    assert (done.stdout, done.stderr) == ("design.py 24 True\n", "")
    assert events(tmp_path) == ["probed", "probed", "compiled", "ran"]


def test_install_prints_warnings_and_can_be_dry(tmp_path):
    with_stand_in(tmp_path, UNAWAITED)
    done = python(
        tmp_path, "-c", "import dmalens, design; dmalens.iron.install(dry=True, device='npu1'); design.copy([1], [0])"
    )
    assert (done.returncode, events(tmp_path)) == (0, []) and "warning[unfinished-transfer]" in done.stderr


@pytest.fixture
def suite(tmp_path):
    with_stand_in(tmp_path, CORRECT)
    for name, text in {"short": SHORT, "unawaited": UNAWAITED, "test_designs": TESTS}.items():
        (tmp_path / f"{name}.py").write_text(text)
    return lambda *options: python(tmp_path, "-m", "pytest", "-q", *options).stdout


@pytest.mark.parametrize("workers", ["0", "1"])
def test_the_plugin_fails_the_test_that_made_the_design(suite, workers):
    said = suite("--dmalens", "-n", workers)
    assert "2 failed, 3 passed, 1 warning" in said and "dmalens checked 4 designs." in said
    assert "--> short.py:24:9" in said and "--> unawaited.py:25:9" in said and "capture.py" not in said


def test_the_plugin_can_be_dry(suite, tmp_path):
    assert "2 failed, 1 passed, 2 skipped" in suite("--dmalens-dry", "--dmalens-device", "npu2")
    assert events(tmp_path) == []


def test_the_plugin_loads_nothing_when_it_is_off(suite):
    said = suite("-s")
    assert "5 passed" in said and "loaded: ['dmalens_pytest']" in said


def test_install_within_a_test_leaves_the_plugin_in_force(suite, tmp_path):
    first = "import dmalens.iron\ndef test_own():\n    with dmalens.iron.install():\n        call(design)\n"
    (tmp_path / "test_designs.py").write_text(first + TESTS)
    assert "2 failed, 1 passed, 3 skipped" in suite("--dmalens-dry")
    assert events(tmp_path) == []
