"""Times the installed dmalens beside MLIR's own tools, and prints the ratios.

Needs Linux and Debian's mlir-22-tools. The two sides take turns, and each figure is a median.
"""

import argparse
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from generate import aie_sequence, aie_stream, double_buffers
from lsp_client import Client

DMALENS = str(Path(sys.executable).with_name("dmalens"))
MLIR_OPT = "mlir-opt-22"
MLIR_SERVER = "mlir-lsp-server-22"


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def row(measure: str, ours: float, theirs: float, unit: str = "ms", faster: bool = False) -> None:
    ratio = f"{theirs / ours:.1f}x faster" if faster else f"{ours / theirs:.2f}x"
    print(f"| {measure} | {ours:.1f} {unit} | {theirs:.1f} {unit} | {ratio} |", flush=True)


def cold_check(path: Path, lines: int, repeats: int) -> None:
    """Whole processes. Both must accept the file."""
    commands = [[DMALENS, "check", "--strict", str(path)], [MLIR_OPT, str(path), "-o", "/dev/null"]]
    runs = [partial(subprocess.run, command, check=True, capture_output=True) for command in commands]
    times = [[milliseconds(run) for run in runs] for _ in range(repeats + 1)][1:]
    ours, theirs = (statistics.median(side) for side in zip(*times, strict=True))
    row(f"Cold check, {lines:,} lines, beside `{MLIR_OPT}`", ours, theirs)


def keystrokes(clients: list[Client], text: str, pattern: str, count: int) -> list[float]:
    """Misspell an operand somewhere and mend it. Each answer must show the error come and go on that line."""
    places = [
        (number, found.end()) for number, line in enumerate(text.split("\n")) if (found := re.search(pattern, line))
    ]
    times: list[list[float]] = [[] for _ in clients]
    for line, column in random.Random(2).choices(places, k=count):
        for client, side in zip(clients, times, strict=True):
            for end, typed in ((column, "Q"), (column + 1, "")):
                answer = client.edit(line, column, end, typed)
                side.append(answer.milliseconds)
                if line not in answer.lines if typed else answer.lines:
                    sys.exit(f"an edit of line {line} was answered with diagnostics on {answer.lines}")
    return [statistics.median(side) for side in times]


def edits(path: Path, lines: int, repeats: int) -> None:
    text = path.read_text()
    clients = [Client([DMALENS, "server"], path), Client([MLIR_SERVER], path)]
    try:
        for client in clients:
            client.open(text)
        ours, theirs = keystrokes(clients, text, r"affine\.dma_start %", repeats)
        row(f"Edit to findings, {lines:,} lines, beside `{MLIR_SERVER}`", ours, theirs, faster=True)
        ours, theirs = (client.megabytes("VmHWM") for client in clients)
        row(f"Server's peak memory, {lines:,} lines", ours, theirs, "MB")
    finally:
        for client in clients:
            client.close()


def long_sequence(path: Path, repeats: int) -> None:
    """MLIR's tools cannot read this, so the peer is opening the file. Each turn has a new server."""
    text, turns = aie_sequence(10_000), []
    for _ in range(repeats):
        client = Client([DMALENS, "server"], path)
        try:
            client.open(aie_sequence(60, seed=2))  # so that opening is not charged with the first use of anything
            opening = client.open(text).milliseconds
            patterns = (r"aie\.dma_bd\(%", r"dma_start_task\(%")
            turns.append([opening, *(keystrokes([client], text, pattern, 5)[0] for pattern in patterns)])
        finally:
            client.close()
    opening, *edited = (statistics.median(side) for side in zip(*turns, strict=True))
    for what, edit in zip(("a descriptor", "a start"), edited, strict=True):
        row(f"Edit of {what} in one 10,000-line AIE sequence, beside opening it", edit, opening)


def many_edits(path: Path, lines: int, count: int) -> None:
    """Each misspelling is new, so that no cache of statements is spared."""
    text, pick = double_buffers(lines), random.Random(3)
    places = [(number, line.index(" %") + 2) for number, line in enumerate(text.split("\n")) if "dma_start %" in line]
    client, held = Client([DMALENS, "server"], path), []
    try:
        client.open(text)
        for number in range(count // 2):
            (line, column), typed = pick.choice(places), f"q{number}"
            client.edit(line, column, column, typed)
            client.edit(line, column, column + len(typed), "")
            if number + 1 in (count // 20, count // 2):
                held.append(client.megabytes("VmRSS"))
        row(
            f"Server's memory after {count:,} edits of {lines:,} lines, beside after {count // 10}",
            held[1],
            held[0],
            "MB",
        )
    finally:
        client.close()


def hover_during_simulation(path: Path, transfers: int) -> None:
    text = aie_stream(transfers)
    places = [number for number, line in enumerate(text.split("\n")) if "dma_memcpy_nd" in line]
    client, pick = Client([DMALENS, "server"], path), random.Random(4)

    def hover() -> float:
        time.sleep(0.01)
        return client.hover(pick.choice(places), 12)

    try:
        client.open(text)
        time.sleep(0.3)  # the simulation starts after a pause
        busy = [hover()]
        while client.state == "simulating":
            busy.append(hover())
        client.wait_until_idle()
        if len(busy) < 5:
            sys.exit("the simulation ended before there were hovers enough to time")
        idle = [hover() for _ in busy]
        row("Hover while a long simulation runs, beside idle", statistics.median(busy), statistics.median(idle))
    finally:
        client.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, nargs="+", default=[10_000, 95_000])
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--edits", type=int, default=5000, help="to watch the memory over")
    options = parser.parse_args()
    for tool in (DMALENS, MLIR_OPT, MLIR_SERVER):
        if shutil.which(tool) is None:
            sys.exit(f"{tool} is missing: this needs dmalens installed beside this Python, and mlir-22-tools")
    print(subprocess.run([DMALENS, "--version"], check=True, capture_output=True, text=True).stdout)
    print("| Measure | dmalens | Peer | Ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "generated.mlir")
        path.write_text(double_buffers(100))
        cold_check(path, 100, options.repeats)
        for lines in options.lines:
            path.write_text(double_buffers(lines))
            cold_check(path, lines, options.repeats)
            edits(path, lines, options.repeats)
        many_edits(path, max(options.lines), options.edits)
        long_sequence(path, options.repeats)
        hover_during_simulation(path, 4000)


if __name__ == "__main__":
    main()
