"""The rules and targets as text, for the terminal and for docs/."""

import textwrap

from dmalens_analysis.rule import Rule
from dmalens_analysis.rules.registry import RULES
from dmalens_sim.aie.model.targets import TARGETS, Target
from dmalens_sim.transfers.targets import SNITCH, SNITCH_L1_BYTES


def table(rows: list[list[str]]) -> str:
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


def rule_list() -> str:
    return table([[rule.code, rule.summary] for rule in RULES])


def rule_page(rule: Rule, heading: str = "#") -> str:
    """Markdown that also reads well as it is."""
    parts = [f"{heading} {rule.code}", rule.summary, f"Severity: {rule.severity}.", rule.explanation]
    if rule.bad:
        parts += ["Reported:", f"```mlir\n{rule.bad}\n```", "Not reported:", f"```mlir\n{rule.good}\n```"]
    return "\n\n".join(parts)


def rule_reference() -> str:
    """The content of docs/rules.md."""
    introduction = """\
        # Rules

        <!-- Generated from the rules by scripts/generate. Edit the rule, not this page. -->

        `dmalens rule CODE` prints the same text. Limits are those of the AIE2 family; `dmalens targets` has
        the others. [Usage](usage.md#severities) says what the severities mean.

        | Code | Finds |
        | --- | --- |
        """
    index = "".join(f"| [`{rule.code}`](#{rule.code}) | {rule.summary} |\n" for rule in RULES)
    return textwrap.dedent(introduction) + index + "".join(f"\n{rule_page(rule, '##')}\n" for rule in RULES)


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


def target_list() -> str:
    head = ["device", "arch", "cols x rows", "mem rows", "max repeat", "queue", "BDs", "shims with DMA", ""]
    rows = [_target_row(target) for target in TARGETS.values()]
    # The long lists go last, so that they do not widen the table.
    joined = [[*row[:-2], f"{row[-2]} ({row[-1]})" if row[-1] else row[-2]] for row in [head, *rows]]
    notes = [
        "BDs are per shim/mem/core tile. A push runs its task `repeat count + 1` times.",
        f"{SNITCH}: a Snitch cluster, with one in-order DMA channel and {SNITCH_L1_BYTES // 1024} KiB of L1.",
    ]
    return "\n\n".join([table(joined), *notes])
