"""Holds the installed `dmalens sim` against times that others have measured on npu1. Exits with 1 beyond a tolerance.

The matmuls and their traces are from Fangtangtang/allo, the shim tasks from FIM43-Redeye/xdna-emu, and the round trips
from jdominick05/ignite-xdna. The last two are run on designs of the same shape that are written here.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

DMALENS = str(Path(sys.executable).with_name("dmalens"))

# The median cycles from one matmul to the next. The kernels' costs are those of the first design alone.
PERIODS = {
    "exp/top_exp1.mlir": 3636,
    "exp/top_exp2.mlir": 3640,
    "exp/top_exp3.mlir": 3634,
    "exp/top_exp4.mlir": 3245,
    "gemm_prj/top.mlir": 2988,
    "broadcast_exp_prj/top.mlir": 3389,
}
KERNELS = ["--kernel-cycles", "matmul*=2883", "--kernel-cycles", "fill_zeros*=370"]
# By words: the cycles from start to finish of a task that reads host memory, and of one that writes it.
TASKS = {4096: (5304, 4261), 8192: (9121, 8357), 16384: (17963, 16525)}
# By words: the microseconds from submitting a round trip to its end, at 1.8 GHz.
ROUND_TRIPS = {1024: 178.0, 16384: 177.3, 262144: 316.9, 4194304: 2608.0}


def loopback(words: int, held: int, in_turn: bool) -> str:
    """Sends the words through a mem tile whose objects hold so many."""
    buffer, each = f"memref<{words}xi32>", f"!aie.objectfifo<memref<{held}xi32>>"

    def memcpy(name: str, number: int) -> str:
        pattern = f"%{name}[0, 0, 0, 0][1, 1, 1, {words}][0, 0, 0, 1]"
        fields = f"id = {number} : i64, metadata = @{name}, issue_token = true"
        return f"aiex.npu.dma_memcpy_nd({pattern}) {{{fields}}} : {buffer}"

    wait_in, wait_out = (f"aiex.npu.dma_wait {{symbol = @{name}}}" for name in ("in", "out"))
    ops = [memcpy("in", 0), wait_in, memcpy("out", 1)] if in_turn else [memcpy("in", 0), memcpy("out", 1), wait_in]
    lines = ["aie.device(npu1) {", "%shim = aie.tile(0, 0)", "%mem = aie.tile(0, 1)"]
    lines += [f"aie.objectfifo @in(%shim, {{%mem}}, 2 : i32) : {each}"]
    lines += [f"aie.objectfifo @out(%mem, {{%shim}}, 2 : i32) : {each}", "aie.objectfifo.link [@in] -> [@out]([] [])"]
    return "\n".join([*lines, f"aie.runtime_sequence(%in: {buffer}, %out: {buffer}) {{", *ops, wait_out, "}", "}"])


def simulated(text: str, *flags: str) -> tuple[dict, dict[str, list[dict]]]:
    """Returns the run, and the spans of its trace by track."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        command = [DMALENS, "sim", "-", "--output-format", "json", "--trace", str(trace), *flags]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=True, cwd=folder)
        events = json.loads(trace.read_text())["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    tracks = {name: [one for one in events if one["ph"] == "X" and one["tid"] == tid] for tid, name in names.items()}
    return json.loads(done.stdout)["runs"][0], tracks


def period(text: str) -> float:
    tracks = simulated(text, *KERNELS)[1].values()
    starts = [[span["ts"] for span in spans if span["name"].startswith("@matmul")] for spans in tracks]
    return statistics.median(later - earlier for own in starts for earlier, later in pairwise(own))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("allo", type=Path, nargs="?", help="allo's folder tests/dataflow/aie; without it, no matmuls")
    folder, rows = parser.parse_args().allo, []
    for name, measured in PERIODS.items() if folder else []:
        rows.append((f"Steady period of `{name}`, cycles", measured, period((folder / name).read_text()), 0.05))
    for words, both in TASKS.items():
        tracks = simulated(loopback(words, words, in_turn=True))[1]
        for verb, spans, measured in zip(("reads", "writes"), (tracks["@in"], tracks["@out"]), both, strict=True):
            cycles = spans[-1]["ts"] + spans[-1]["dur"] - spans[0]["ts"]
            rows.append((f"A shim task that {verb} {words:,} words, cycles", measured, cycles, 0.10))
    for words, measured in ROUND_TRIPS.items():
        time = simulated(loopback(words, 1024, in_turn=False))[0]["timing"]["microseconds"]
        rows.append((f"A round trip of {words:,} words, us", measured, time, 0.10))
    print("| What | Measured | dmalens | Error |\n| --- | --- | --- | --- |")
    for name, measured, estimate, _ in rows:
        print(f"| {name} | {measured:,.0f} | {estimate:,.0f} | {estimate / measured - 1:+.1%} |")
    beyond = [name for name, measured, estimate, tolerance in rows if abs(estimate / measured - 1) > tolerance]
    if beyond:
        sys.exit(f"beyond the tolerance: {'; '.join(beyond)}")


if __name__ == "__main__":
    main()
