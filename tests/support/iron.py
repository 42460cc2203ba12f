"""Scripts for the stand-in for IRON, made by editing the example."""

import importlib.util
import os
import shutil

from support import ROOT, need

STAND_IN = ROOT / "tests/iron/stand_in"
SHORT = (ROOT / "examples/short_fill.py").read_text()
FILL = "feed.fill(image, sizes=[1, 1, 3, 256], strides=[0, 0, 256, 1], transfer_len=768)"
CORRECT = SHORT.replace(FILL, "feed.fill(image)")
UNAWAITED = CORRECT.replace(", wait=True", "")
# The second core needs each line and the result for it, which the first core gives only once it has seen four.
SHALLOW = (
    CORRECT.replace(
        "    worker = Worker(core, [lines_in.cons(), lines_out.prod(), kernel])\n",
        """\
    def late(source, target, kernel):
        for _ in range_(4):
            source.acquire(1)
            source.release(1)
        for _ in range_(4):
            target.acquire(1)
            target.release(1)

    def both(delayed, source, target, kernel):
        delayed.acquire(1)
        core(source, target, kernel)
        delayed.release(1)

    between = ObjectFifo(LINE)
    first = Worker(late, [lines_in.cons(), between.prod(), kernel])
    worker = Worker(both, [between.cons(), lines_in.cons(depth=1), lines_out.prod(), kernel])
""",
    )
    .replace("[worker])", "[first, worker])")
    .replace("import numpy", "from aie.iron.controlflow import range_\nimport numpy")
)


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def with_stand_in(folder, text=SHORT):
    """Writes design.py, and beside it the `aie` that it imports. Returns the script."""
    need(importlib.util.find_spec("pycde"), "needs pycde, for its MLIR bindings")
    shutil.copytree(STAND_IN, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "design.py").write_text(text)
    os.environ.pop("VIRTUAL_ENV", None)  # The interpreter of the tests is the one that has pycde.
    return folder / "design.py"


def events(folder):
    log = folder / "events.txt"
    return log.read_text().split() if log.exists() else []
