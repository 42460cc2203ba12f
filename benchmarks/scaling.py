"""How the installed dmalens grows with its input, and what compiling it gains.

Each figure is a median, each run is a new process, and the sides take turns. Only the work on the file counts:
the processor time and the growth in peak memory from after the imports until the findings are there.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import dmalens
from generate import aie_array, aie_sequence, aie_stream, double_buffers, transfers_in_flight

PACKAGES = ("dmalens", "dmalens_analysis", "dmalens_sim", "dmalens_parser")

# Prints the seconds of reading, of the quick rules and of the simulator, and the kilobytes gained.
MEASURE = """
import gc, sys, time
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.config import Config
from dmalens_analysis.rules.registry import all_rules
from dmalens_parser.document import Document

def kilobytes(field):
    return int(open("/proc/self/status").read().partition(field)[2].split()[0])

gc.disable()
before, times = kilobytes("VmRSS:"), [time.process_time()]
document = Document(open(sys.argv[1], "rb").read())
times.append(time.process_time())
analysis = Analysis(document, Config())
quick = analysis.run()
times.append(time.process_time())
findings = analysis.with_simulation(quick)
times.append(time.process_time())
# Random lengths and depths leave some of a buffer or a fifo unused, which is only info, and the check of
# very many transfers in flight says in a hint which it leaves out.
findings = [finding for finding in findings if finding.severity != "info" and finding.code != "unchecked"]
if findings:
    sys.exit(f"a generated file should be clean: {findings[0].code}: {findings[0].message}")
print(*(later - earlier for earlier, later in zip(times, times[1:])), kilobytes("VmHWM:") - before)
"""


class Cost(NamedTuple):
    reading: float
    rules: float
    simulation: float
    kilobytes: float

    def seconds(self) -> float:
        return self.reading + self.rules + self.simulation


def cost(path: Path, modules: Path | None) -> Cost:
    environment = os.environ | ({} if modules is None else {"PYTHONPATH": str(modules)})
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, path],
        env=environment,
        capture_output=True,
        text=True,
        cwd=path.parent,
        check=False,
    )
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(*map(float, done.stdout.split()))


def medians(sides: list[tuple[Path, Path | None]], repeats: int) -> list[Cost]:
    runs = [[cost(*side) for side in sides] for _ in range(repeats)]
    return [Cost(*map(statistics.median, zip(*side, strict=True))) for side in zip(*runs, strict=True)]


def growth(folder: Path, name: str, make: Callable[[int], str], size: int, repeats: int) -> None:
    paths = [folder / "small.mlir", folder / "large.mlir"]
    for path, count in zip(paths, (size, 10 * size), strict=True):
        path.write_text(make(count))
    small, large = medians([(path, None) for path in paths], repeats)
    time, memory = large.seconds() / small.seconds(), large.kilobytes / max(small.kilobytes, 1)
    cells = [f"{1000 * large.seconds():.0f} ms, {time:.1f}x", f"{large.kilobytes / 1024:.1f} MB, {memory:.1f}x"]
    print(f"| {name}, {size:,} to {10 * size:,} | {' | '.join(cells)} |", flush=True)


def pure_copy(folder: Path) -> Path:
    """The installed sources without their compiled twins. The grammar is C in both builds."""
    for package in PACKAGES:
        source = Path(__import__(package).__path__[0])
        shutil.copytree(source, folder / "pure" / package, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
        for grammar in source.glob("_grammar*.so"):
            shutil.copy(grammar, folder / "pure" / package)
    return folder / "pure"


def gain(folder: Path, pure: Path, name: str, text: str, part: Callable[[Cost], float], repeats: int) -> None:
    path = folder / "both.mlir"
    path.write_text(text)
    fast, slow = map(part, medians([(path, None), (path, pure)], repeats))
    print(f"| {name} | {1000 * fast:.0f} ms | {1000 * slow:.0f} ms | {slow / fast:.1f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--shrink", type=int, default=1, help="divide every size by this")
    options = parser.parse_args()
    repeats, shrink = options.repeats, options.shrink
    print(f"dmalens {dmalens.__version__}\n\n| Ten times as many | Time | Memory |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        growth(folder, "Lines in many functions", double_buffers, 10_000 // shrink, repeats)
        growth(folder, "Lines in one sequence", aie_sequence, 10_000 // shrink, repeats)
        growth(folder, "Transfers in a simulated sequence", aie_stream, 200 // shrink, repeats)
        growth(folder, "Tiles in a simulated design", aie_array, max(28 // shrink, 4), repeats)
        growth(folder, "Transfers in flight", transfers_in_flight, 500 // shrink, repeats)
        print("\n| Work | Compiled | Pure | Gain |\n| --- | --- | --- | --- |")
        pure = pure_copy(folder)

        def analysis(one: Cost) -> float:
            return one.reading + one.rules

        def simulation(one: Cost) -> float:
            return one.simulation

        gain(folder, pure, "Reading and checking many functions", double_buffers(20_000 // shrink), analysis, repeats)
        gain(folder, pure, "Reading and checking one sequence", aie_sequence(20_000 // shrink), analysis, repeats)
        gain(folder, pure, "Simulating a long sequence", aie_stream(1000 // shrink), simulation, repeats)
        gain(folder, pure, "Simulating many tiles", aie_array(280 // shrink), simulation, repeats)


if __name__ == "__main__":
    main()
