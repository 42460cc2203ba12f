"""What a circuit is fed: the values that the user gives, or some that stand for unknown ones."""

from typing import Final

from dmalens_parser.dialects.handshake.types import tuple_elements
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import resolve_type
from dmalens_parser.types import ShapedType, Type
from dmalens_sim.engine.contents import new_view
from dmalens_sim.engine.memory import View
from dmalens_sim.handshake.channels import NOTHING
from dmalens_sim.handshake.graph import Circuit, is_memref, kind_of, signature_of
from dmalens_sim.model.arithmetic import constant_result
from dmalens_sim.model.hazards import in_prose
from dmalens_sim.model.request import BadInputError, Request, fill_from, number_for, split_list

_FLAGS: Final = ("false", "true")
_MAX_CONSTANTS_TRIED: Final = 3
_MAX_FLAGS_COMBINED: Final = 3
_MAX_ELEMENTS_SAMPLED: Final = 4096
_MAX_TUPLE_DEPTH: Final = 16


def is_control(function: Op, found: Type | None) -> bool:
    found = resolve_type(function, found)
    return found is not None and found.text == "none"


def is_called(function: Op) -> bool:
    """Returns whether it has the form that lowering gives a function: one `none` starts a call, and one ends it.

    Such a circuit owes each result once for each call. Any other may be a filter or an arbiter of streams.
    """
    signature = signature_of(function)
    if signature is None or not signature.results or not is_control(function, signature.results[-1]):
        return False
    controls = [is_control(function, found) for found in signature.inputs]
    return sum(controls) == 1 and controls[-1]


class Stimulus:
    def __init__(self, circuit: Circuit, texts: dict[Value, list[str]], calls: int) -> None:
        """`texts` has the elements of each memref, and for each other argument one value, or one for each call."""
        self.circuit = circuit
        self.texts = texts
        self.calls = calls
        self.tokens: dict[Value, list[object]] = {}
        self.sampled: list[Value] = []  # the arguments whose values dmalens chose
        for value in circuit.arguments:
            if not is_memref(circuit.op, value.type()):
                tokens = [_token(circuit.op, value.definition.name, text, value.type(), 0) for text in texts[value]]
                self.tokens[value] = [tokens[call % len(tokens)] for call in range(calls)]

    def repeated(self, calls: int) -> "Stimulus":
        return Stimulus(self.circuit, self.texts, calls)

    def with_values(self, texts: dict[Value, list[str]]) -> "Stimulus":
        changed = Stimulus(self.circuit, self.texts | texts, self.calls)
        changed.sampled = [value for value in self.sampled if changed.texts[value] != ["?"]]
        return changed

    def other_flags(self) -> "list[Stimulus]":
        """Returns every other choice of the sampled arguments, if they are just a few `i1`."""
        flags = [value for value in self.sampled if value in self.tokens and self.texts[value][0] in _FLAGS]
        if flags != self.sampled or len(flags) > _MAX_FLAGS_COMBINED:
            return []
        choices = [{one: [_FLAGS[bits >> at & 1]] for at, one in enumerate(flags)} for bits in range(1 << len(flags))]
        return [self.with_values(choice) for choice in choices if self.texts | choice != self.texts]

    def memories(self) -> dict[Value, View]:
        """Each run gets new ones."""
        views: dict[Value, View] = {}
        for value in self.circuit.arguments:
            name, texts = value.definition.name, self.texts[value]
            view = None if value in self.tokens else new_view(f"`{name}`", resolve_type(self.circuit.op, value.type()))
            if view is not None:
                views[value] = view
                if texts != ["?"]:
                    fill_from(view, name, texts)
        return views

    def condition(self, is_universal: bool) -> str:
        """Describes the stimulus as the end of a sentence."""
        shown = [value for value in self.sampled if value in self.tokens]
        parts = [f"`{value.definition.name}` is {self.texts[value][0]}" for value in shown]
        parts += [f"`{v.definition.name}` begins with {self.texts[v][0]}" for v in self.sampled if v not in shown]
        return f" (when {in_prose(parts)}{', and for any other value' * is_universal})" if parts else ""


def _token(function: Op, name: str, text: str, written: Type | None, depth: int) -> object:
    found = resolve_type(function, written)
    if is_control(function, found):
        return NOTHING
    elements = tuple_elements(found)
    if found is None or text == "?" or depth > _MAX_TUPLE_DEPTH:
        return None
    if elements is None:
        return number_for(name, text, found)
    parts = split_list(text[1:-1]) if text[1:-1].strip() else []
    if not (text.startswith("(") and text.endswith(")")) or len(parts) != len(elements):
        raise BadInputError(f"`{text}` is not a value for `{name}`, which holds `{found.text}`")
    return tuple([_token(function, name, part, elements[index], depth + 1) for index, part in enumerate(parts)])


def given_stimulus(circuit: Circuit, request: Request) -> Stimulus:
    """Control arguments need no value. A list of values for a channel is one for each of several calls."""
    arguments, given = circuit.arguments, request.positional
    texts = {value: split_list(request.named.get(value.definition.name[1:], "?")) for value in arguments}
    if given is not None:
        data = [value for value in arguments if not is_control(circuit.op, value.type())]
        takers = data if len(given) == len(data) else arguments[: len(given)]
        if len(takers) != len(given) or any(value not in takers for value in data):
            raise BadInputError(f"give `--arg` once for each argument: {len(data)} needed, {len(given)} given")
        texts.update(zip(takers, given))  # noqa: B905
    channels = [value for value in arguments if not is_memref(circuit.op, value.type())]
    calls = max([len(texts[value]) for value in channels], default=1)
    for value in channels:
        if len(texts[value]) not in (1, calls):
            name, count = value.definition.name, len(texts[value])
            raise BadInputError(f"`{name}` has {count} values, but another argument has one for each of {calls} calls")
    return Stimulus(circuit, texts, calls)


class _Sampler:
    """Counts from `first` in steps of `step`. Each `i1` takes the next bit of `flags`."""

    def __init__(self, function: Op, first: int, step: int, flags: int) -> None:
        self.function = function
        self.number = first
        self.step = step
        self.flags = flags
        self.flags_used = 0

    def texts(self, written: Type | None) -> list[str]:
        found = resolve_type(self.function, written)
        if not isinstance(found, ShapedType):
            return [self._text(found, 0)]
        count = found.element_count() or 0
        if found.kind != "memref" or not 0 < count <= _MAX_ELEMENTS_SAMPLED:
            return ["?"]
        return [self._text(found.element, 0) for _ in range(count)]

    def _text(self, written: Type | None, depth: int) -> str:
        found = resolve_type(self.function, written)
        elements = tuple_elements(found)
        if elements is not None and depth < _MAX_TUPLE_DEPTH:
            return f"({', '.join([self._text(element, depth + 1) for element in elements])})"
        if found is None or not found.bits:
            return "?"
        if found.bits == 1:
            self.flags_used += 1
            return _FLAGS[self.flags >> (self.flags_used - 1) % _MAX_FLAGS_COMBINED & 1]
        self.number += self.step
        return str(self.number - self.step)


def samples(given: Stimulus) -> list[Stimulus]:
    """A few real inputs: each combination of flags, numbers that rise, fall and agree, and the circuit's constants."""
    circuit = given.circuit
    unknown = [v for v in circuit.arguments if given.texts[v] == ["?"] and not is_control(circuit.op, v.type())]
    constants = [constant_result(op) for op in circuit.ops if kind_of(op) == "constant"]
    notable = [number for number in dict.fromkeys(constants) if number is not None and number not in (-1, 0, 1)]
    plans = [(3, 1, flags) for flags in range(1 << _MAX_FLAGS_COMBINED)]
    plans += [(2 + len(unknown), -1, 0), (0, 0, 0), (1, 0, -1), (0, 1, -1)]
    plans += [(number + more, 0, -more) for number in notable[:_MAX_CONSTANTS_TRIED] for more in (0, 1)]
    found: list[Stimulus] = []
    for first, step, flags in [*plans, (-2, -1, 0)]:
        sampler = _Sampler(circuit.op, first, step, flags)
        texts = given.texts | {value: sampler.texts(value.type()) for value in unknown}
        if all(texts != other.texts for other in [given, *found]):
            found.append(Stimulus(circuit, texts, given.calls))
            found[-1].sampled = [value for value in unknown if texts[value] != ["?"]]
    return found
