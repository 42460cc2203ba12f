"""Signature help: the forms of the op that is being written, and the part of one that the cursor is at."""

from dmalens_analysis.ide.expectation import Place, Reading
from dmalens_analysis.ide.facts import facts_of
from dmalens_analysis.ide.forms import Signature, field_of, is_legacy
from dmalens_analysis.ide.vocabulary import words_of
from dmalens_parser.document import Document
from dmalens_parser.elements import Element, FieldElement, Operand
from dmalens_parser.spec import OpSpec


class Form:
    def __init__(self, place: Place, reading: Reading) -> None:
        written = Signature(place.spec, place.name, reading.form)
        self.text = written.text
        self.summary = place.spec.summary + (" This spelling is a legacy one." if is_legacy(reading.form) else "")
        self.parameters = [(start, end, _describe(place.spec, element)) for element, start, end in written.parameters]
        self.fits = reading.fits()
        order = [element for element, _, _ in written.parameters]
        wanted = [element for element in reading.wanted if element in order]
        # Of an operand and a number in one place, the one that is being typed.
        matching = [one for one in wanted if isinstance(one, Operand) == place.typed.startswith("%")]
        self.active = order.index((matching or wanted)[0]) if wanted else -1


def _describe(spec: OpSpec, element: Element) -> str:
    unit = facts_of(spec).unit_of(spec, field_of(element))
    return _kind(spec, element) + (f", {unit}" if unit else "")


def _kind(spec: OpSpec, element: Element) -> str:
    name = field_of(element)
    if words := words_of(spec, name):
        return f"`{name}`: one of " + ", ".join([f"`{word}`" for word in words])
    if isinstance(element, Operand):
        return f"`{name}`: " + ("values, with commas between" if element.variadic else "a value")
    if not isinstance(element, FieldElement):
        return f"`{name}`" if name else "a type"
    kinds = {
        "int": "an integer",
        "number": "an integer or a value",
        "numbers": "a list of integers or values",
        "name": "the name that this op defines",
        "symbols": "a list of symbols",
        "attr": "an attribute",
    }
    return f"`{name}`: {kinds.get(element.kind, 'a ' + element.kind)}"


def forms_at(document: Document, offset: int) -> list[Form]:
    place = Place(document, offset)
    return [] if place.is_in_prose else [Form(place, reading) for reading in place.readings]
