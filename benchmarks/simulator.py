"""Measures the installed `dmalens check` on whole designs, beside `check --no-simulate` on the same file.

Each figure is a median over whole processes, and the two sides take turns.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from designs import layers, lowered, matmul, pipeline

DMALENS = str(Path(sys.executable).with_name("dmalens"))


def cost(path: Path, flags: list[str], codes: list[str] | None) -> tuple[float, float]:
    """Returns the processor's seconds and the peak megabytes. The findings, info aside, must have those codes."""
    command = [DMALENS, "check", "--output-format", "json", *flags, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        found = [finding["code"] for finding in json.load(process.stdout) if finding["severity"] != "info"]
        usage = os.wait4(process.pid, 0)[2]
    if codes is not None and found != codes:
        sys.exit(f"{' '.join(command)} found {found}, not {codes}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(name: str, path: Path, codes: list[str] | None, repeats: int) -> None:
    runs = [(*cost(path, [], codes), *cost(path, ["--no-simulate"], None)) for _ in range(repeats)]
    time, memory, base_time, base_memory = (statistics.median(side) for side in zip(*runs, strict=True))
    print(
        f"| {name} | {time:.2f} s, {time / base_time:.1f}x | {memory:.0f} MB, {memory / base_memory:.1f}x |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", type=Path, nargs="*", help="more files to measure")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--shrink", type=int, default=1, help="divide every size by this")
    options = parser.parse_args()
    count = 1000 // options.shrink
    loads = {
        f"32-core matmul, {count:,} unrolled transfers": lambda: matmul(count),
        f"The same with {10 * count:,}": lambda: matmul(10 * count),
        f"The {count:,} with one fill missing": lambda: matmul(count, lacks_fill=True),
        f"{count // 10} devices run in turn, of 4 kinds": lambda: layers(count // 10, 4),
        f"{count // 10} devices run in turn, all different": lambda: layers(count // 10, count // 10),
        f"{100 * count:,} lowered ops": lambda: lowered(100 * count),
        f"{100 * count:,} objects through four cores": lambda: pipeline(100 * count),
    }
    print("| Load | Processor time | Peak memory |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "load.mlir")
        for name, make in loads.items():
            path.write_text(make())
            row(name, path, ["deadlock"] if "missing" in name else [], options.repeats)
    for path in options.designs:
        row(f"`{path.name}`", path, None, options.repeats)


if __name__ == "__main__":
    main()
