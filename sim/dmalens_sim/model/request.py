"""What a simulation is asked to do, and the values it is given."""

from collections.abc import Callable

from dmalens_parser.ir import Value
from dmalens_parser.layouts import resolve_type
from dmalens_parser.types import DYNAMIC, ShapedType, Type
from dmalens_sim.engine.contents import fill
from dmalens_sim.engine.memory import MAX_BYTES_KEPT, View
from dmalens_sim.engine.scalars import parse_number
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
        self.kernels: dict[str, list[str]] = {}  # by a pattern of names: what the kernel does with each argument
        self.dispatches = 1  # that the verdict is about
        self.times = True  # whether the cycles and the peaks are wanted, which takes another run
        self.advises = False  # whether to try what would make it faster, which takes several
        self.traces = False
        self.may_skip = True  # Without it a run takes every step, which only a check of the skipping needs.
        self.cancelled: Callable[[], bool] | None = None  # It is asked every few thousand steps.
        self.asks_fit = False  # whether the outcome must say if the design fits its target
        self.compiled: dict[object, object] = {}  # what a family has worked out for one entry point, for its others

    def moves_data(self) -> bool:
        return self.positional is not None

    def texts_for(self, arguments: list[Value]) -> list[list[str]]:
        """Returns the elements that each argument is given, where `?` is unknown."""
        given = self.positional
        if given is None:
            return [[self.named.get(argument.definition.name[1:], "?")] for argument in arguments]
        if len(given) != len(arguments):
            raise BadInputError(f"give `--arg` once for each argument: {len(arguments)} needed, {len(given)} given")
        return given


def split_list(text: str) -> list[str]:
    """Splits the text at the commas that are in no tuple."""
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
        message = f"`{text}` is not a value for `{name}`, which holds `{element.text if element else ''}`"
        raise BadInputError(message) from None


def scalar_for(argument: Value, texts: list[str]) -> object:
    name, found = argument.definition.name, resolve_type(argument.owner, argument.type())
    if len(texts) != 1:
        raise BadInputError(f"`{name}` takes one value, not {len(texts)}")
    return None if isinstance(found, ShapedType) else number_for(name, texts[0], found)


def fill_from(view: View, name: str, texts: list[str]) -> None:
    """Writes what an argument is given into its buffer. One value stands for all the elements."""
    if view.shape == [DYNAMIC] and texts != ["?"]:
        view.shape, view.memory.size = [len(texts)], len(texts) * view.unit
    if len(texts) not in (1, view.count()):
        raise BadInputError(f"`{name}` has {view.count()} elements, but {len(texts)} are given")
    if texts != ["?"] and view.bytes() > MAX_BYTES_KEPT:
        raise BadInputError(f"`{name}` has {view.bytes():,} bytes, and only {MAX_BYTES_KEPT:,} can be given; pass `?`")
    if texts != ["?"]:
        fill(view, [number_for(name, text, view.element) for text in texts])
