"""New task ops, written in the form of the op that they go beside."""

from dmalens_analysis.edit.text import location_of, written
from dmalens_parser.ir import Op


def task_operand(op: Op) -> str | None:
    """How an op that uses or makes a task names it."""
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


class Names:
    """Makes value names that nothing in or around a sequence has."""

    def __init__(self, sequence: Op) -> None:
        around = sequence.parent.regions[0].entries if sequence.parent else []
        ops = [*around, *sequence.descendants()]
        self._taken = {value.definition.name for op in ops for value in op.results + op.arguments}

    def fresh(self, stem: str) -> str:
        name, number = stem, 0
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name
