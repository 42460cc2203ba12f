"""The project as a whole: its layers, examples, README, and the shared corpus."""

import os
import re
import shlex
import subprocess
import sys

import pytest

import dmalens
from support import COMMAND, ROOT, fixed, need, run

SHARED = ROOT.parent / "shared"
LAYERS = ["dmalens_parser", "dmalens_sim", "dmalens_analysis", "dmalens"]
EXAMPLES = {
    "copy.mlir": [],
    "missing_token.mlir": ["await-without-token"],
    "long_repeat.mlir": ["long-repeat"],
    "stale_output.mlir": ["unfinished-transfer", "await-takes-older-token"],
    "legacy_queue.mlir": ["dropped-push"],
    "transpose.mlir": [],
    "double_buffer.mlir": [],
    "wait_before_fill.mlir": ["deadlock"],
}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_go_one_way(package):
    files = [
        path for folder in ("parser", "sim", "analysis", "lsp") for path in (ROOT / folder / package).rglob("*.py")
    ]
    assert files
    for path in files:
        forbidden = LAYERS[LAYERS.index(package) + 1 :] + (
            [] if "server" in path.parts[-2:] else ["pygls", "lsprotocol"]
        )
        assert not set(re.findall(r"^\s*(?:from|import) (\w+)", path.read_text(), re.M)) & set(forbidden), path


def test_the_examples_show_what_they_say():
    texts = {path.name: path.read_text() for path in (ROOT / "examples").glob("*.mlir")}
    assert {name: [finding.code for finding in dmalens.check(text)] for name, text in texts.items()} == EXAMPLES
    for name in ("missing_token.mlir", "long_repeat.mlir", "stale_output.mlir", "wait_before_fill.mlir"):
        assert dmalens.check(fixed(texts[name], unsafe=True, simulate=True)) == []


def test_the_readme_shows_real_output():
    assert run("check", "examples/wait_before_fill.mlir", cwd=ROOT).stdout.rstrip() in (ROOT / "README.md").read_text()


# Not `runner`: test_handshake_trust.py has its programs, one with the arguments that its expected line came from.
CHECKS = ["reading", "decided", "quiet", "cases", "upstream-aie", "upstream-mlir", "upstream-handshake"]


def test_the_shared_corpus_is_read_and_decided_with_no_false_error():
    need(SHARED.is_dir(), "needs the corpus in ../shared")
    command = [sys.executable, SHARED / "tools/score.py", "-v", *CHECKS]
    done = subprocess.run(
        command, env={**os.environ, "DMALENS": shlex.join(COMMAND)}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout


def test_fixing_the_shared_corpus_settles_and_adds_no_error():
    need(SHARED.is_dir(), "needs the corpus in ../shared")
    changed = 0
    for path in sorted(SHARED.glob("c*/**/*.mlir")):
        text = path.read_text()
        simulate = len(text) < 50_000 or os.environ.get("DMALENS_PURE") != "1"  # the pure build takes minutes
        before = dmalens.check(text, simulate=simulate)
        assert "internal-error" not in [finding.code for finding in before], path
        if any(finding.fixes for finding in before):
            changed += 1
            result = fixed(text, unsafe=True, simulate=simulate)
            after = dmalens.check(result, simulate=simulate)
            assert not any(finding.fixes for finding in after), path
            errors = [[finding.code for finding in found if finding.severity == "error"] for found in (before, after)]
            assert all(errors[1].count(code) <= errors[0].count(code) for code in errors[1]), path
    assert changed > 20
