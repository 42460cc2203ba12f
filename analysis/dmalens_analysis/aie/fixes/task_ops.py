"""New task ops, written in the form of the op that they go beside."""

from dmalens_analysis.edit.text import location_of, remove_keeping_comments, written
from dmalens_analysis.findings import Edit
from dmalens_parser.ir import Op


def task_operand(op: Op) -> str | None:
    """Returns how an op that uses or makes a task names it."""
    use = op.get("task")
    if use is not None:
        return written(op, use.start, use.end)
    return op.results[0].definition.name if op.results else None


def on_task(name: str, task: str, like: Op, attributes: str = "") -> str:
    if like.syntax.generic:
        properties = f" <{{{attributes}}}>" if attributes else ""
        return f'"aiex.{name}"({task}){properties} : (index) -> (){location_of(like)}'
    return f"aiex.{name}({task}){f' {{{attributes}}}' if attributes else ''}{location_of(like)}"


def wait_on_symbol(symbol: str, like: Op) -> str:
    name = "aiex.ipu.dma_wait" if like.syntax.name.startswith("aiex.ipu.") else "aiex.npu.dma_wait"
    if like.syntax.generic:
        return f'"{name}"() <{{symbol = {symbol}}}> : () -> (){location_of(like)}'
    return f"{name} {{symbol = {symbol}}}{location_of(like)}"


def remove_repeat_operand(op: Op) -> list[Edit]:
    """Drop the operand of `dma_start_task(%task) repeat %n : i32`, in either form."""
    syntax = op.syntax
    if len(syntax.uses) < 2:
        return []
    task, repeat = syntax.uses[0], syntax.uses[1]
    if not syntax.generic:
        return remove_keeping_comments(op, syntax.text.index(")", task.end) + 1, syntax.dictionary_at)
    after = syntax.dictionary.end if syntax.dictionary else syntax.dictionary_at
    comma = syntax.text.index(",", after)
    types = remove_keeping_comments(op, comma, syntax.text.index(")", comma))
    return remove_keeping_comments(op, task.end, repeat.end) + types
