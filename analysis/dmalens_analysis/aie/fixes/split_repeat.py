"""Splits a long repeat into several starts of one task."""

from dmalens_analysis.aie.fixes.task_ops import on_task, remove_repeat_operand, task_operand
from dmalens_analysis.edit.text import insert_before, set_attribute
from dmalens_analysis.findings import Fix
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Op


def split_into_starts(file: File, start: Op, count: int, max_repeat: int) -> Fix:
    """Full pushes go first and withhold the token, so an await still returns only after the last run."""
    full, remainder = divmod(count, max_repeat + 1)
    leading = on_task(
        "dma_start_task", task_operand(start) or "", start, f"no_token, repeat_count = {max_repeat} : i32"
    )
    edits = [insert_before(file, start, [leading] * full), *remove_repeat_operand(start)]
    edits.append(set_attribute(start, "repeat_count", f"{remainder} : i32"))
    return Fix(f"Split into {full + 1} pushes", edits, safe=True)
