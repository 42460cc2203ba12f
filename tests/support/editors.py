"""What the tests of both editors need: a `dmalens` to find, and processes that do not outlive them."""

import os
import shlex
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from functools import partial

from support import COMMAND
from support.browser import PATIENCE_SECONDS


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def install_dmalens(folder):
    """The build under test, as `folder/dmalens`. Each run leaves a line in `folder/runs`."""
    here = shlex.quote(str(folder))
    return write_program(
        folder / "dmalens", f'echo "$$ $*" >>{here}/runs\nTMPDIR={here} exec {shlex.join(COMMAND)} "$@"'
    )


def private_environment(home, *path):
    """Nothing of the user's own is read or written, and their own dmalens is not found."""
    kept = {key: value for key, value in os.environ.items() if key in ("PYTHONPATH", "LANG", "TMPDIR")}
    home.mkdir(exist_ok=True)
    return kept | {"HOME": str(home), "PATH": os.pathsep.join(map(str, [*path, "/usr/bin", "/bin"]))}


@contextmanager
def process_group(command, **options):
    # A test run in the background inherits an ignored SIGINT.
    options.setdefault("preexec_fn", partial(signal.signal, signal.SIGINT, signal.SIG_DFL))
    process = subprocess.Popen(command, start_new_session=True, stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def until(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result
