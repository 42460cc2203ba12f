"""The shared corpus: its scores, its fixes, and the agreement of the two builds."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import dmalens
from support import COMMAND, fixed, run, shared

IS_PURE = os.environ.get("DMALENS_PURE") == "1"
PACKAGES = ["dmalens", "dmalens_analysis", "dmalens_sim", "dmalens_parser"]
# Not `runner`: handshake/test_trust.py has its programs, one with the arguments that its expected line came from.
CHECKS = ["reading", "decided", "quiet", "cases", "upstream-aie", "upstream-mlir", "upstream-handshake"]
TRIALS = ["released", "seams", "routed", "air"]
# The pure build takes minutes to simulate the files above this size.
LARGE = 50_000


@pytest.fixture
def corpus():
    return sorted(shared().glob("c*/**/*.mlir"))


def errors(findings):
    return Counter(finding.code for finding in findings if finding.severity == "error")


def with_fix(text, fix):
    starts = [0]
    for line in text.split("\n"):
        starts.append(starts[-1] + len(line) + 1)
    edits = [
        (starts[at.line - 1] + at.column - 1, starts[at.end_line - 1] + at.end_column - 1, number, edit.text)
        for number, edit in enumerate(fix.edits)
        for at in [edit.range]
    ]
    for start, end, _, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def check_script(script, check):
    environment = {**os.environ, "DMALENS": shlex.join(COMMAND)}
    command = [sys.executable, shared(script), "-v", check]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("check", CHECKS)
def test_the_scores_hold(check):
    check_script("tools/score.py", check)


@pytest.mark.parametrize("check", TRIALS)
def test_the_trials_hold(check):
    check_script("tools/trials.py", check)


def test_each_fix_and_all_together_settle_and_add_no_error(corpus):
    changed = 0
    for path in corpus:
        text = path.read_text()
        simulate = len(text) < LARGE or not IS_PURE
        before = dmalens.check(text, simulate=simulate)
        assert "internal-error" not in errors(before), path
        if not any(finding.fixes for finding in before):
            continue
        changed += 1
        after = dmalens.check(fixed(text, unsafe=True, simulate=simulate), simulate=simulate)
        assert not any(finding.fixes for finding in after), path
        assert errors(after) <= errors(before), path
        fixes = [fix for finding in before for fix in finding.fixes]
        # A large file offers the same few fixes many times over.
        for fix in {fix.title[:10]: fix for fix in fixes}.values() if IS_PURE or len(text) >= LARGE else fixes:
            result = with_fix(text, fix)
            assert result != text, (path, fix.title)
            assert errors(dmalens.check(result, simulate=simulate)) <= errors(before), (path, fix.title)
    assert changed > 20


def test_the_compiled_and_the_pure_build_agree(corpus, tmp_path):
    if "compiled" not in run("--version").stdout:
        pytest.skip("needs the compiled build, whose sources stand in for the pure one")
    for package in PACKAGES:
        installed = Path(__import__(package).__path__[0])
        shutil.copytree(installed, tmp_path / package, ignore=shutil.ignore_patterns("[!_]*.so", "_[!g]*.so"))

    def output(environment, *arguments):
        command = [*COMMAND, *arguments]
        return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False).stdout

    pure = {"PYTHONPATH": str(tmp_path)}
    assert "pure" in output(pure, "--version")
    for flag, is_large in (("--simulate", False), ("--no-simulate", True)):
        files = [path for path in corpus if (path.stat().st_size >= LARGE) == is_large]
        found = [json.loads(output(build, "check", "--output-format", "json", flag, *files)) for build in ({}, pure)]
        assert found[0] and found[0] == found[1]
