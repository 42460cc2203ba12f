"""The packaged extension, in a real VS Code."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from dmalens.settings import KEYS
from dmalens.version import VERSION
from support import ROOT, fixed, need, vscode
from support.browser import chromium
from support.editors import install_dmalens, until, write_program
from support.iron import SHORT, with_stand_in
from support.vscode import words

EXTENSION = ROOT / "editors/vscode"

pytestmark = [pytest.mark.editor, pytest.mark.xdist_group("vscode")]


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    need(shutil.which("code-server") and shutil.which("npm"), "needs code-server and npm on PATH")
    subprocess.run([ROOT / "scripts/vsix"], check=True)
    return vscode.install(EXTENSION / "dmalens.vsix", tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def workspace(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "designs")


@pytest.fixture
def start(extensions, browser, workspace, tmp_path):
    with ExitStack() as stack:

        def start(name, **options):
            window = stack.enter_context(
                vscode.open_window(browser, extensions, tmp_path / "home", workspace, **options)
            )
            window.open(name)
            return window

        yield start


@pytest.fixture
def on_path(tmp_path):
    return install_dmalens(tmp_path / "bin").parent


def servers(folder):
    """The process of each server that was started from this installation."""
    runs = (folder / "runs").read_text().splitlines() if (folder / "runs").exists() else []
    return [int(run.split()[0]) for run in runs if "server" in run]


def make_environment(folder):
    folder.mkdir()
    (folder / "pyvenv.cfg").touch()
    return install_dmalens(folder / "bin").parent


def set_in_workspace(workspace, settings):
    (workspace / ".vscode").mkdir(exist_ok=True)
    (workspace / ".vscode/settings.json").write_text(json.dumps(settings))


def test_a_finding_is_shown_and_its_fix_clears_it(start, workspace, on_path):
    environment = make_environment(workspace / "ironenv")
    path = workspace / "missing_token.mlir"
    # Columns are UTF-16 units here, so the emoji moves the finding by two.
    path.write_text(path.read_text().replace("aiex.dma_await", '%c = arith.constant {a = "😀"} 1 : i32 aiex.dma_await'))
    window = start("missing_token.mlir", path=[on_path])
    expect(window.status).to_contain_text("1 error")
    assert (len(servers(environment)), servers(on_path)) == (1, [])

    expect(window.errors).to_have_count(1)
    window.go_to(1, 1)
    window.press("F8")
    expect(window.page.locator(".marker-widget")).to_contain_text("`%drain` issues no token")
    expect(window.cursor).to_contain_text("Ln 21, Col 45")
    window.press("Escape")
    window.quick_fix("issue_token = true")
    expect(window.status).to_contain_text("completes")
    expect(window.errors).to_have_count(0)
    expect(window.line("{issue_token = true}")).to_be_visible()

    window.press("Control+z")
    expect(window.status).to_contain_text("1 error")
    window.command("dmalens: Apply All Safe Fixes")
    expect(window.status).to_contain_text("completes")

    window.command("dmalens: Simulate")
    expect(window.page.locator(".part.panel")).to_contain_text(words("completed"))
    window.shoot("simulate")

    os.kill(servers(environment)[0], signal.SIGKILL)
    until(lambda: len(servers(environment)) == 2, "a new server")
    window.open("wait_before_fill.mlir")
    expect(window.status).to_contain_text("deadlock")


def test_the_pictures_lead_to_the_source_and_follow_it(start, on_path):
    tidy = {"editor.fontSize": 13, "editor.stickyScroll.enabled": False, "workbench.activityBar.location": "hidden"}
    window = start("wait_before_fill.mlir", path=[on_path], size=(1280, 600), settings=tidy)
    expect(window.status).to_contain_text("deadlock")
    window.press("Control+b")  # the side bar goes
    window.lenses.filter(has_text=re.compile("deadlock", re.I)).click()
    link = window.pictures.locator(".chain [data-line]").first
    line = link.get_attribute("data-line")
    link.click()
    expect(window.cursor).to_contain_text(f"Ln {line},")
    expect(window.lines).to_contain_text("KiB")
    window.shoot("vscode")

    window.pictures.get_by_role("tab", name="Pattern").click()
    window.page.get_by_role("tab", name=re.compile("^wait_before_fill")).click()
    for line, access in ((18, "Reads %src"), (12, "Writes %dst")):
        window.go_to(line, 12)
        expect(window.pictures.locator("[role=tabpanel]:visible")).to_contain_text(access)
    window.shoot("pattern")

    window.go_to(16, 12)
    window.quick_fix("Move this wait")
    expect(window.pictures.locator("body")).to_contain_text(re.compile("complete", re.I), use_inner_text=True)
    expect(window.pictures.locator(".chain")).to_have_count(0)
    expect(window.errors).to_have_count(0)

    # The next file opens beside the pictures, even while they have the focus, and they turn to it.
    window.pictures.get_by_role("tab", name="Tiles").click()
    window.press("Control+Shift+e")
    window.open("transpose.mlir")
    expect(window.pictures.locator("body")).to_contain_text("transpose.mlir")


def test_settings_apply_at_once_and_unset_ones_leave_the_file_in_charge(start, workspace, on_path):
    (workspace / "dmalens.toml").write_text('toolchain = "legacy"\n')
    set_in_workspace(workspace, {})
    window = start("long_repeat.mlir", path=[on_path], settings={"workbench.colorTheme": "Light Modern"})
    expect(window.status).to_contain_text("1 error")
    expect(window.lines).to_contain_text("KiB")
    expect(window.lenses).not_to_have_count(0)
    window.line("aie.dma_bd").first.get_by_text("aie.dma_bd").hover()
    expect(window.page.locator(".monaco-hover:visible")).to_contain_text("bytes")
    window.shoot("hover")

    changes = {"dmalens.toolchain": "current", "dmalens.inlayHints.bytes": False, "dmalens.codeLens": False}
    set_in_workspace(workspace, changes)
    expect(window.errors).to_have_count(0)
    expect(window.lines).not_to_contain_text("KiB")
    expect(window.lenses).to_have_count(0)


def test_without_dmalens_it_highlights_and_says_what_to_do(start, workspace, tmp_path):
    set_in_workspace(workspace, {})
    window = start("missing_token.mlir")
    expect(window.toast).to_contain_text("pip install .")
    expect(window.status).to_contain_text("not running")
    window.shoot("missing")
    window.command("dmalens: Apply All Safe Fixes")
    expect(window.toast).to_contain_text("Nothing was fixed. dmalens is not in")
    tokens = [window.lines.get_by_text(text).first for text in ("// The", "aie.dma_bd", "%src", "@in", "memref")]
    until(lambda: len({token.get_attribute("class") for token in tokens}) == len(tokens), "a colour for each kind")

    broken = write_program(tmp_path / "broken", "echo 'No module named pygls' >&2; exit 1")
    set_in_workspace(workspace, {"dmalens.path": str(broken)})
    expect(window.toast).to_contain_text("does not run: No module named pygls")

    window.toast.get_by_role("dialog").filter(has_text="does not run").get_by_role("button", name="Locate").click()
    window.choose_file(install_dmalens(tmp_path / "elsewhere"))
    expect(window.status).to_contain_text("1 error")


def test_a_finding_in_a_watched_folder_shows_in_the_python_that_generated_it(start, workspace, on_path):
    faulty = (
        (workspace / "missing_token.mlir")
        .read_text()
        .replace("await_task(%drain)", 'await_task(%drain) loc("gen.py":2:4)')
    )
    (workspace / "gen.py").write_text("def sequence():\n    dma_await_task(drain)\n")
    (workspace / "dmalens.toml").write_text('watch = ["build"]\n')
    (workspace / "build").mkdir()
    (workspace / "build/aie.mlir").write_text(faulty)
    window = start("gen.py", path=[on_path])
    expect(window.errors).to_have_count(1)
    (workspace / "build/aie.mlir").write_text(fixed(faulty))
    expect(window.errors).to_have_count(0)


def test_nothing_in_an_untrusted_workspace_is_run(start, workspace, on_path):
    inside = [make_environment(workspace / ".venv"), install_dmalens(workspace / "tools").parent]
    set_in_workspace(workspace, {"dmalens.path": "tools/dmalens"})
    window = start("wait_before_fill.mlir", path=[inside[1], on_path], trusted=False)
    expect(window.status).to_contain_text("deadlock")
    assert [(folder / "runs").exists() for folder in inside] == [False, False]

    window.command("Workspaces: Manage Workspace Trust")
    window.page.get_by_role("button", name=re.compile("^Trust\\b")).first.click()
    until(lambda: servers(inside[1]), "the workspace's own dmalens")


def test_a_python_design_is_checked_on_command_and_on_saving(start, workspace, on_path):
    with_stand_in(workspace)
    window = start("design.py", path=[on_path], settings={"dmalens.runOnSave": True}, size=(1700, 860))
    expect(window.line("def sequence")).to_be_visible()
    assert not (on_path / "runs").exists()

    window.command("dmalens: Check Python Design")
    expect(window.status).to_contain_text("deadlock")
    expect(window.errors).to_have_count(1)
    expect(window.pictures.locator("main")).to_contain_text("lines_in")
    window.shoot("python")
    window.pictures.get_by_text("waits for a fourth object").first.click()
    expect(window.cursor).to_contain_text("Ln 18, Col 16")

    window.go_to(24, 12)
    window.quick_fix("Make this transfer 1,024 elements long")
    expect(window.status).to_contain_text("not checked since this edit")
    window.press("Control+s")
    expect(window.status).to_contain_text("completes")
    expect(window.errors).to_have_count(0)
    expect(window.pictures.locator("header")).to_contain_text("completed")


def test_python_in_an_untrusted_workspace_is_not_run(start, workspace, on_path):
    with_stand_in(workspace, f"open('was-run', 'w')\n{SHORT}")
    window = start("design.py", path=[on_path], trusted=False, settings={"dmalens.runOnSave": True})
    window.go_to(2, 1)
    window.press("Enter")
    window.press("Control+s")
    until(lambda: "\n\n" in (workspace / "design.py").read_text()[:30], "the file to be saved")
    window.command("dmalens: Check Python Design")
    expect(window.toast).to_contain_text("until you trust this workspace")
    assert not (workspace / "was-run").exists() and not (on_path / "runs").exists()


def test_the_panel_outlasts_a_half_typed_line_and_a_reload(start, on_path):
    window = start("transpose.mlir", path=[on_path])
    expect(window.status).to_contain_text("completes")
    window.command("dmalens: Show Pictures")
    window.pictures.get_by_label("Filter tracks").fill("columns")
    window.pictures.get_by_role("tab", name="Tiles").click()
    window.command("dmalens: Simulate")  # while the panel has the focus
    expect(window.page.locator(".part.panel")).to_contain_text(words("completed"))

    window.page.get_by_role("tab", name=re.compile("^transpose")).click()
    window.go_to(5, 1)
    window.page.keyboard.type("%half = aie.tile(0, ")
    expect(window.page.get_by_role("tab", name=re.compile("out of date"))).to_be_visible()
    expect(window.pictures.locator("header")).to_contain_text("completed")
    window.command("File: Revert File")
    expect(window.status).to_contain_text("completes")

    window.command("Developer: Reload Window")
    window.page.wait_for_event("load")
    expect(window.pictures.get_by_role("tab", selected=True)).to_have_text("Tiles")
    window.pictures.get_by_role("tab", name="Timeline").click()
    expect(window.pictures.get_by_label("Filter tracks")).to_have_value("columns")
    window.shoot("reloaded")


def test_a_rule_opens_rendered_and_help_follows_a_completion(start, workspace, on_path):
    set_in_workspace(workspace, {"dmalens.simulate": False})
    window = start("wait_before_fill.mlir", path=[on_path])
    expect(window.status).to_contain_text("not simulated")
    expect(window.status.locator(".codicon-question")).to_be_visible()
    window.go_to(5, 1)
    window.press("Control+Shift+Enter")
    window.page.keyboard.type("aie.objectfifo.lin")
    expect(window.page.locator(".suggest-widget .focused")).to_contain_text("aie.objectfifo.link")
    window.press("Enter")
    expect(window.page.locator(".parameter-hints-widget")).to_contain_text("aie.objectfifo.link")
    window.shoot("signature")
    window.command("File: Revert File")

    window.open("missing_token.mlir")
    expect(window.errors).to_have_count(1)
    window.line("dma_await_task").get_by_text("aiex.dma_await_task").hover()
    window.page.locator(".monaco-hover:visible a.code-link").click()
    expect(window.pictures.get_by_role("heading", name="await-without-token")).to_be_visible()
    window.shoot("rule")


def test_the_manifest_follows_the_program():
    manifest = json.loads((EXTENSION / "package.json").read_text())
    groups = manifest["contributes"]["configuration"]
    defaults = {name: setting["default"] for group in groups for name, setting in group["properties"].items()}
    for key in KEYS:
        assert defaults["dmalens." + re.sub("-(.)", lambda dash: dash[1].upper(), key)] in (None, "", [], {})
    assert manifest["version"] == VERSION
    assert '"resolved"' not in (EXTENSION / "package-lock.json").read_text()
