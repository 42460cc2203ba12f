"""Times the installed simulator: against the volume of data, and beside reading the same files.

Each figure is a median. The two sides take turns, each time in a new process, so that no cache is warm.
"""

import argparse
import gc
import multiprocessing
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import dmalens
from dmalens_analysis.analyze import analyze
from dmalens_analysis.config import Config
from dmalens_analysis.simulation import entry_points, request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document

OBJECT = "memref<256xi32>"
STAGES = 4


def pipeline(objects: int) -> str:
    """A shim, four cores in a row, and the shim again."""
    tiles = ["%shim", *(f"%core{stage}" for stage in range(STAGES)), "%shim"]
    lines = ["aie.device(npu2) {", "%shim = aie.tile(0, 0)"]
    lines += [f"%core{stage} = aie.tile({2 * stage}, 2)" for stage in range(STAGES)]
    for stage in range(STAGES + 1):
        lines.append(
            f"aie.objectfifo @f{stage}({tiles[stage]}, {{{tiles[stage + 1]}}}, 2 : i32) : !aie.objectfifo<{OBJECT}>"
        )
    for stage in range(STAGES):
        lines.append(f"""aie.core(%core{stage}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.constant {objects} : index
  scf.for %i = %c0 to %end step %c1 {{
    %from = aie.objectfifo.acquire @f{stage}(Consume, 1) : {OBJECT}
    %to = aie.objectfifo.acquire @f{stage + 1}(Produce, 1) : {OBJECT}
    aie.objectfifo.release @f{stage}(Consume, 1)
    aie.objectfifo.release @f{stage + 1}(Produce, 1)
  }}
  aie.end
}}""")
    words = 256 * objects
    buffer, pattern = f"memref<{words}xi32>", f"[0, 0, 0, 0][1, 1, 1, {words}][0, 0, 0, 1]"
    lines.append(f"""aie.runtime_sequence(%src: {buffer}, %dst: {buffer}) {{
  aiex.npu.dma_memcpy_nd(%src{pattern}) {{id = 0 : i64, metadata = @f0}} : {buffer}
  aiex.npu.dma_memcpy_nd(%dst{pattern}) {{id = 1 : i64, metadata = @f{STAGES}}} : {buffer}
  aiex.npu.dma_wait {{symbol = @f{STAGES}}}
}}
}}""")
    return "\n".join(lines)


def deciding(data: bytes) -> float:
    file = File(Document(data), Config())
    began = time.perf_counter()
    for entry in entry_points(file):
        outcome = run_entry(file, entry, request_for(file))
        if outcome.status != "completed":
            raise RuntimeError(f"a design that should complete is {outcome.status}: {outcome.reason()}")
    return time.perf_counter() - began


def reading(data: bytes) -> float:
    began = time.perf_counter()
    analyze(Document(data), Config(), simulate=False)
    return time.perf_counter() - began


def milliseconds(measure: Callable[[], float]) -> float:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return 1000 * pool.apply(measure)


def row(name: str, sides: list[Callable[[], float]], repeats: int) -> None:
    times = [[milliseconds(side) for side in sides] for _ in range(repeats)]
    ours, peer = (statistics.median(side) for side in zip(*times, strict=True))
    print(f"| {name} | {ours:.1f} ms | {peer:.1f} ms | {ours / peer:.2f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", type=Path, nargs="*", help="files whose lowered stages lie in FILE.prj")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    gc.disable()  # as the command does
    print(f"dmalens {dmalens.__version__}\n\n| Measure | Time | Peer | Ratio |\n| --- | --- | --- | --- |")
    volumes = [pipeline(objects).encode() for objects in (100_000, 100)]
    row("A pipeline with 100,000 objects, beside 100", [partial(deciding, data) for data in volumes], options.repeats)
    for path in options.designs:
        largest = max([path, *Path(f"{path}.prj").glob("*.mlir")], key=lambda stage: stage.stat().st_size)
        name = f"`{path.stem}`, beside reading its largest stage"
        row(name, [partial(deciding, path.read_bytes()), partial(reading, largest.read_bytes())], options.repeats)


if __name__ == "__main__":
    main()
