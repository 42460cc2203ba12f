"""The plugin, in each real Neovim on PATH. The scenarios are the Lua files in tests/neovim."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT, need
from support.browser import PATIENCE_SECONDS
from support.editors import install_dmalens, private_environment, process_group
from support.iron import with_stand_in

SCENARIOS = Path(__file__).parent / "neovim"

pytestmark = pytest.mark.editor


def neovims():
    found = {}
    for program in filter(None, (shutil.which("nvim", path=folder) for folder in os.get_exec_path())):
        version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout.split()[1]
        if [int(part) for part in version.lstrip("v").split(".")[:2]] >= [0, 11]:
            found.setdefault(version, program)
    return [pytest.param(program, id=version) for version, program in found.items()] or [None]


@pytest.mark.parametrize("nvim", neovims())
@pytest.mark.parametrize("scenario", sorted(path.stem for path in SCENARIOS.glob("*.lua")))
def test_scenario(nvim, scenario, tmp_path):
    need(nvim, "needs Neovim 0.11 or later on PATH")
    workspace = shutil.copytree(ROOT / "examples", tmp_path / "my désigns")
    if scenario == "script":
        with_stand_in(workspace)
    plugin = shutil.copytree(ROOT / "editors/nvim", tmp_path / "plugin")
    install_dmalens(tmp_path / "bin")
    environment = private_environment(tmp_path / "home", tmp_path / "bin")
    setup = f"set runtimepath^={plugin},{SCENARIOS} | let g:patience = {PATIENCE_SECONDS * 1000}"
    command = [nvim, "--clean", "--headless", "-n", "--cmd", setup, "-u", "NORC", "-l", SCENARIOS / f"{scenario}.lua"]
    with process_group(command, cwd=workspace, env=environment, stderr=subprocess.PIPE, text=True) as process:
        _, said = process.communicate(timeout=3 * PATIENCE_SECONDS)
    # An error in a callback is only printed.
    assert process.returncode == 0 and not said.strip(), said
