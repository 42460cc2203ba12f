"""The devices and their limits, as `dmalens targets` lists them."""

from dmalens_analysis.wording import table
from dmalens_sim.aie.model.targets import TARGETS, Target


def _target_row(target: Target) -> list[str]:
    architecture = target.architecture
    every_shim = len(target.dma_columns) == target.columns
    return [
        target.name,
        architecture.name,
        f"{target.columns} x {target.rows}",
        str(target.mem_rows),
        str(architecture.max_repeat or "none"),
        str(architecture.queue_depth or ("none" if architecture.released else "unknown")),
        "/".join(str(limits.descriptors) for limits in architecture.tiles.values()),
        "all" if every_shim else " ".join(map(str, target.dma_columns)),
        "removed upstream" if target.removed else "" if architecture.released else "unreleased: warnings only",
    ]


def target_table() -> str:
    head = ["device", "arch", "cols x rows", "mem rows", "max repeat", "queue", "BDs", "shims with DMA", ""]
    rows = [_target_row(target) for target in TARGETS.values()]
    # The long lists go last, so that they do not widen the table.
    joined = [[*row[:-2], f"{row[-2]} ({row[-1]})" if row[-1] else row[-2]] for row in [head, *rows]]
    return f"{table(joined)}\n\nBDs are per shim/mem/core tile. A push runs its task `repeat count + 1` times."
