"""The project as a whole: its layers, examples and README."""

import re

import pytest

import dmalens
from support import ROOT, fixed, run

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
