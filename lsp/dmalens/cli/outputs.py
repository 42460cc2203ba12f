"""The files that a command writes on request. None may replace an input, or another output."""

import os
import re
import sys

from dmalens.cli.console import write_bytes
from dmalens.settings import SettingsError
from dmalens.sources import STDIN

STDOUT = "-"


def _identity(path: str) -> object:
    """Is equal for any two names of one file, whether it exists yet or not."""
    try:
        status = os.fstat(sys.stdin.fileno()) if path == STDIN and sys.stdin else os.stat(path)
    except (OSError, ValueError):
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check_outputs(outputs: list[str | None], inputs: list[str]) -> None:
    """Raises SettingsError."""
    taken = {_identity(path): "is an input" for path in inputs}
    for path in [path for path in outputs if path is not None and path != os.devnull]:
        key = STDOUT if path == STDOUT else _identity(path)
        if key in taken:
            name = "standard output" if path == STDOUT else path
            raise SettingsError(f"{name}: not written, as it {taken[key]}")
        taken[key] = "is named for two outputs"


def write_output(path: str, data: bytes) -> None:
    if path == STDOUT:
        write_bytes(data)
    else:
        with open(path, "wb") as file:
            file.write(data)


def file_name(name: str) -> str:
    """Makes a name from the IR into that of a file, which stays in its folder."""
    return re.sub(r"[^\w.-]|^[.-]", "_", name)[:200]
