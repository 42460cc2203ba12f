"""Drives the packaged extension in code-server, as a user would: by keys, clicks and what is on the screen."""

import json
import os
import re
import secrets
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from support.browser import PATIENCE_SECONDS
from support.editors import private_environment, process_group, until

SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "files.hotExit": "off",
    "git.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "workbench.colorTheme": "Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


def _code_server(home, extensions, *arguments, path=()):
    program = Path(shutil.which("code-server"))
    command = [program, "--user-data-dir", home / "data", "--extensions-dir", extensions, *arguments]
    # The launcher runs the first `node` on PATH. With VSCODE_CLI, no login shell is asked for another PATH.
    return command, private_environment(home, *path, program.parent) | {"EXTENSIONS_GALLERY": "{}", "VSCODE_CLI": "1"}


def install(vsix, home):
    command, environment = _code_server(home, home / "extensions", "--install-extension", vsix)
    subprocess.run(command, env=environment, check=True, timeout=PATIENCE_SECONDS)
    return home / "extensions"


@contextmanager
def open_window(browser, extensions, home, workspace, path=(), trusted=True, settings=None, size=(1400, 860)):
    """A code-server of its own, on loopback and behind a password, with one page on `workspace`."""
    flags = ["--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check", "--disable-proxy"]
    command, environment = _code_server(home, extensions, *flags, *["--disable-workspace-trust"] * trusted, path=path)
    password, log = secrets.token_hex(), home / "code-server.log"
    settings_file = home / "data/User/settings.json"
    settings_file.parent.mkdir(parents=True)
    settings_file.write_text(json.dumps(SETTINGS | (settings or {})))
    with (
        log.open("w") as output,
        process_group(command, env=environment | {"PASSWORD": password}, stdout=output, stderr=output) as server,
        browser.new_context(viewport={"width": size[0], "height": size[1]}) as context,
    ):

        def address():
            assert server.poll() is None, log.read_text()
            return re.search(r"listening on (http://127\.0\.0\.1:\d+/)", log.read_text())

        url = until(address, "code-server to listen")[1]
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.request.post(f"{url}login", form={"password": password}, max_redirects=0)
        window = Window(context.new_page())
        window.page.goto(f"{url}?folder={workspace}")
        yield window


def words(text):
    """The editor writes spaces as no-break spaces."""
    return re.compile(r"\s+".join(map(re.escape, text.split())))


class Window:
    def __init__(self, page):
        self.page = page
        self.press = page.keyboard.press
        self.editor = page.locator(".editor-instance .monaco-editor").first
        self.lines = self.editor.locator(".view-lines[role=presentation]").first
        self.errors = self.editor.locator(".squiggly-error")
        self.lenses = self.editor.locator(".codelens-decoration a")
        self.status = page.locator('[id="dmalens.dmalens.dmalens.status"]')
        self.cursor = page.locator('[id="status.editor.selection"]')
        self.toast = page.locator(".notifications-toasts")
        self.pictures = page.frame_locator("iframe.webview").frame_locator("#active-frame")

    def open(self, name):
        self.page.get_by_role("treeitem", name=name).click()
        expect(self.editor).to_have_attribute("data-uri", re.compile(f"{re.escape(name)}$"))

    def _quick_input(self, text):
        self.press("F1")
        self.page.locator(".quick-input-box input").fill(text)

    def pick(self, label):
        self.page.locator(".quick-input-list .label-name").get_by_text(label, exact=True).first.click()

    def command(self, title):
        self._quick_input(f">{title}")
        self.pick(title)

    def go_to(self, line, column):
        self._quick_input(f":{line}:{column}")
        expect(self.page.locator(".quick-input-list")).to_contain_text(f"line {line}")
        self.press("Enter")
        expect(self.cursor).to_contain_text(f"Ln {line}, Col {column}")

    def choose_file(self, path):
        """The dialog fills its box late, and lists a folder some time after it is typed."""
        box, listing = self.page.locator(".quick-input-box input"), self.page.locator(".quick-input-list")
        expect(listing).to_contain_text("..")
        box.fill(f"{path.parent}/")
        listing.get_by_text(path.name, exact=True).click()

    def line(self, text):
        return self.lines.locator(".view-line").filter(has_text=words(text))

    def quick_fix(self, title):
        """A change of findings closes the menu, so wait for the verdict first."""
        self.press("Control+.")
        action = self.page.locator(".action-widget .monaco-list-row.focused").filter(has_text=title)
        expect(action).to_be_visible()
        self.shoot("quick-fix")
        self.press("Enter")

    def shoot(self, name):
        """With DMALENS_SCREENSHOTS=FOLDER, the tests leave pictures of what they see."""
        if folder := os.environ.get("DMALENS_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png", animations="disabled")
