"""The main jobs of an installed dmalens, for trying a wheel. It needs nothing but that wheel, on any system."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

DMALENS = shutil.which("dmalens", path=sysconfig.get_path("scripts"))


def run(*arguments, status=0, stdin=b""):
    done = subprocess.run([DMALENS, *arguments], input=stdin, capture_output=True, timeout=300)
    assert done.returncode == status, done
    return done.stdout.decode()


def main(folder):
    version = run("--version").strip()
    assert version.endswith("(pure)" if os.environ.get("DMALENS_PURE") == "1" else "(compiled)"), version
    design = shutil.copy(Path(__file__).parent.parent / "examples/wait_before_fill.mlir", folder)
    assert "error[deadlock]" in run("check", design, status=1)
    run("check", "--fix", "--unsafe-fixes", design)
    run("sim", design, "--html", folder / "a.html")
    assert b"<script" in (folder / "a.html").read_bytes()
    hello = b'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    # The protocol asks for status 1 when the client leaves without a shutdown.
    assert "hoverProvider" in run("server", status=1, stdin=b"Content-Length: %d\r\n\r\n%s" % (len(hello), hello))
    print(f"{version} works")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
