"""What a simulation is asked to do, and the values it is given."""

from collections.abc import Callable

from dmalens_parser.ir import Op, Value
from dmalens_parser.types import Type
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.memrefs import new_view, read_view
from dmalens_sim.engine.program import Processor
from dmalens_sim.engine.scalars import from_bytes, parse_number, to_bytes
from dmalens_sim.model.assumptions import Model


class BadInputError(Exception):
    """A given value does not fit its argument."""


class Request:
    def __init__(self, model: Model, legacy: bool = False, device: str | None = None) -> None:
        self.model = model
        self.legacy = legacy
        self.device = device  # the one to assume where the file names none that is known
        self.named: dict[str, str] = {}  # scalars and scratchpad parameters, without their sigils
        self.positional: list[list[str]] | None = None  # the elements of each argument; with these, data moves
        self.traces = False
        self.cancelled: Callable[[], bool] | None = None

    def moves_data(self) -> bool:
        return self.positional is not None

    def bind(self, agent: Processor, entry: Op) -> list[View | None]:
        """Fill the arguments' registers. Returns the buffer of each that is one."""
        arguments = entry.regions[0].blocks[0].arguments()
        given = self.positional
        if given is not None and len(given) != len(arguments):
            raise BadInputError(f"give `--arg` once for each argument: {len(arguments)} needed, {len(given)} given")
        buffers: list[View | None] = []
        for index, argument in enumerate(arguments):
            name = argument.definition.name
            texts = [self.named.get(name[1:], "?")] if given is None else given[index]
            view = new_view(f"`{name}`", argument.type())
            buffers.append(view)
            if view is not None and given is not None:
                fill(view, name, texts)
            agent.registers[agent.program.arguments[index]] = view or _scalar(argument, texts)
        return buffers


def split_list(text: str) -> list[str]:
    """At the commas that are in no tuple."""
    if "(" not in text:
        return [part.strip() for part in text.split(",")]
    parts: list[str] = []
    depth = start = 0
    for at, char in enumerate(text):
        depth += int(char == "(") - int(char == ")")
        if char == "," and depth == 0:
            parts.append(text[start:at].strip())
            start = at + 1
    return [*parts, text[start:].strip()]


def number_for(name: str, text: str, element: Type | None) -> object:
    try:
        return None if text == "?" or element is None else parse_number(text, element)
    except ValueError:
        raise BadInputError(
            f"`{text}` is not a value for `{name}`, which holds `{element.text if element else ''}`"
        ) from None


def _scalar(argument: Value, texts: list[str]) -> object:
    if len(texts) != 1:
        raise BadInputError(f"`{argument.definition.name}` takes one value, not {len(texts)}")
    return number_for(argument.definition.name, texts[0], argument.type())


def fill(view: View, name: str, texts: list[str]) -> None:
    """One value stands for all the elements."""
    if view.memory.size is None and len(view.shape) == 1:
        view.shape, view.memory.size = [len(texts)], len(texts) * view.unit
    count = (view.memory.size or 0) // max(view.unit, 1)
    if len(texts) not in (1, count):
        raise BadInputError(f"`{name}` has {count} elements, but {len(texts)} are given")
    data = [byte for text in texts for byte in to_bytes(number_for(name, text, view.element), view.element)]
    view.memory.write(0, data * count if len(texts) == 1 else data)


def contents(view: View) -> list[object]:
    data, unit = read_view(view), max(view.unit, 1)
    return [from_bytes(data[at : at + unit], view.element) for at in range(0, len(data), unit)]
