"""The project as a whole: its layers, examples and README."""

import ast
import re
import subprocess
import sys
from collections import Counter

import pytest

import dmalens
from dmalens_analysis.families import DIALECTS
from support import ROOT, fixed, run

LAYERS = ["dmalens_parser", "dmalens_sim", "dmalens_analysis", "dmalens"]
CITED = ["parser", "sim", "analysis", "lsp", "tests", "benchmarks", "examples", "editors/nvim", "editors/vscode/src"]
EXAMPLES = {
    "air_tiles.mlir": [],
    "copy.mlir": [],
    "missing_token.mlir": ["await-without-token"],
    "long_repeat.mlir": ["long-repeat"],
    "stale_output.mlir": ["unfinished-transfer", "await-takes-older-token"],
    "legacy_queue.mlir": ["dropped-push"],
    "transpose.mlir": ["runs-once"],
    "double_buffer.mlir": [],
    "single_buffers.mlir": [],
    "wait_before_fill.mlir": ["deadlock"],
}


def sources(package):
    paths = sorted(path for folder in ROOT.glob(f"*/{package}") for path in folder.rglob("*.py"))
    assert paths
    return {path.relative_to(ROOT): ast.parse(path.read_text()) for path in paths}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{one.name}" for one in node.names)
        elif isinstance(node, ast.Import):
            yield from (one.name for one in node.names)


def families_in(modules):
    folders = [re.match(r"dmalens\w*\.(?:dialects\.)?(\w+)", name) for name in modules]
    return {folder[1] for folder in folders if folder} & set(DIALECTS)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_go_one_way(package):
    for path, tree in sources(package).items():
        forbidden = LAYERS[LAYERS.index(package) + 1 :] + ([] if "server" in path.parts else ["pygls", "lsprotocol"])
        assert not {name.split(".")[0] for name in imports(tree)} & set(forbidden), path


@pytest.mark.parametrize("package", LAYERS)
def test_only_its_own_folders_import_a_family(package):
    """The two registries load a family by its name, when a file needs it."""
    for path, tree in sources(package).items():
        assert families_in(imports(tree)) <= families_in([".".join(path.parts[1:])]), path


@pytest.mark.parametrize("package", LAYERS)
def test_two_classes_of_a_package_do_not_share_a_name(package):
    classes = [node for tree in sources(package).values() for node in tree.body if isinstance(node, ast.ClassDef)]
    assert [name for name, count in Counter(one.name.lstrip("_") for one in classes).items() if count > 1] == []


@pytest.mark.parametrize(
    ("text", "families"),
    [
        ("module {}", []),
        ("aie.device(npu2) {\n%t = aie.tile(0, 2)\n}", ["aie"]),
        ("func.func @f(%t: !dma.token) {\ndma.wait_for_transfer %t\nreturn\n}", ["transfers"]),
        ("handshake.func @f(%a: i32) -> i32 {\nreturn %a : i32\n}", ["handshake"]),
        ("air.channel @c []", ["air"]),
    ],
)
def test_a_file_loads_only_the_families_that_it_uses(text, families):
    script = "import sys, dmalens; dmalens.check(sys.stdin.read()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], input=text, capture_output=True, text=True, check=True)
    assert sorted(families_in(loaded.stdout.split())) == families


def test_the_docs_cite_only_files_of_the_repository():
    tracked = [path.as_posix() for folder in CITED for path in (ROOT / folder).rglob("*")]
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        text = page.read_text()
        assert "../shared/" not in text, page
        for name in re.findall(r"`([\w/.]+\.(?:py|js|lua|ts))`", text):
            assert "NAME" in name or any(path.endswith(f"/{name}") for path in [*tracked, "/setup.py"]), (
                page.name,
                name,
            )
        for link in re.findall(r"\]\((?!http|#|\[)([^)#]+)", text):
            assert (page.parent / link).exists(), (page.name, link)


def test_the_examples_show_what_they_say():
    texts = {path.name: path.read_text() for path in (ROOT / "examples").glob("*.mlir")}
    assert {name: [finding.code for finding in dmalens.check(text)] for name, text in texts.items()} == EXAMPLES
    for name in ("missing_token.mlir", "long_repeat.mlir", "stale_output.mlir", "wait_before_fill.mlir"):
        assert dmalens.check(fixed(texts[name], unsafe=True)) == []


def test_the_first_command_of_the_readme_finds_what_it_says():
    path = re.search(r"scripts/run check (.*)", (ROOT / "README.md").read_text())[1]
    assert run("check", path, cwd=ROOT).stdout.startswith("error[deadlock]")
