"""Compiles the `forms` of an OpSpec into elements.

A form is words with blanks between. Punctuation and plain words stand for
themselves. The rest:

    $field            the field, read as its kind
    $field:kind       read as another kind
    (| a | b |)       one of these          (? a | b ?)   one of these, or nothing
    (* a *)           any number of times   (*, a *)      the same, with commas
    type(a,b)         one type, of these fields or of `results`
    types(a)          a type for each operand of the field
    tuple(a)          the same, in parentheses
    call(a)           a function type, from the field to the results
    attrs  attributes an optional dictionary, without and with its keyword
    dictionary        one that must be there
    region  induction  arguments  signature  assignments(a)
    assembly          strings between `[{` and `}]`
    subscripts(m,a)  apply(m,a)  bound(m,a)  parallel_bounds
                      an affine map and its operands; see affine_elements.py
    <..>              anything in angle brackets
    legacy            what came just before is a dropped spelling
"""

from typing import Final

from dmalens_parser import affine_elements, elements
from dmalens_parser.cursor import LESS, is_letter
from dmalens_parser.elements import Choice, Element, Sequence
from dmalens_parser.spec import LEGACY, OpSpec

_CLOSERS: Final = ("|", "|)", "?)", "*)")

_compiled: Final[dict[str, Element]] = {}


def custom_form(spec: OpSpec) -> Element:
    """Compiled on first use, which keeps start-up short."""
    form = _compiled.get(spec.name)
    if form is None:
        alternatives = [_compile(spec, text) for text in spec.forms]
        form = alternatives[0] if len(alternatives) == 1 else Choice(alternatives, False)
        _compiled[spec.name] = form
    return form


def _compile(spec: OpSpec, text: str) -> Sequence:
    if text.startswith(LEGACY):
        text = f"{text.removeprefix(LEGACY)} legacy"
    words = text.split()[::-1]
    form = _sequence(spec, words)
    if words:
        raise ValueError(f"{spec.name}: stray `{words[-1]}` in its form")
    return form


def _sequence(spec: OpSpec, words: list[str]) -> Sequence:
    found: list[Element] = []
    while words and words[-1] not in _CLOSERS:
        word = words.pop()
        if word == "(|" or word == "(?":
            alternatives = [_sequence(spec, words)]
            while words.pop() == "|":
                alternatives.append(_sequence(spec, words))
            found.append(Choice(alternatives, word == "(?"))
        elif word == "(*" or word == "(*,":
            found.append(elements.Repeat(_sequence(spec, words), word == "(*,"))
            words.pop()
        else:
            found.append(_field(spec, word[1:]) if word.startswith("$") else _element(word))
    return Sequence(found)


def _field(spec: OpSpec, word: str) -> Element:
    name, _, kind = word.partition(":")
    field = spec.fields[name]
    kind = kind or field.kind
    if kind in ("value", "value?", "values"):
        return elements.Operand(name, kind == "values")
    return elements.FieldElement(field, kind)


def _element(word: str) -> Element:
    directive, _, argument = word.removesuffix(")").partition("(")
    if directive and argument:
        if directive == "type" or directive == "types":
            return elements.Types(argument.split(","), directive == "types")
        if directive == "tuple":
            return elements.TypeTuple(argument)
        if directive == "call":
            return elements.CallType(argument)
        if directive == "assignments":
            return elements.Assignments(argument)
        map_field, _, operands_field = argument.partition(",")
        if directive == "subscripts":
            return affine_elements.Subscripts(map_field, operands_field)
        if directive == "apply":
            return affine_elements.Application(map_field, operands_field)
        if directive == "bound":
            return affine_elements.Bound(map_field, operands_field)
        raise ValueError(f"unknown directive `{word}`")
    if word == "attrs" or word == "attributes":
        return elements.Attributes(word == "attributes")
    if word == "dictionary":
        return elements.Dictionary()
    if word == "region":
        return elements.RegionElement()
    if word == "induction":
        return elements.Induction()
    if word == "arguments":
        return elements.Arguments()
    if word == "signature":
        return elements.Signature()
    if word == "assembly":
        return elements.Assembly()
    if word == "parallel_bounds":
        return affine_elements.ParallelBounds()
    if word == "legacy":
        return elements.Legacy()
    if word == "->":
        return elements.Arrow()
    if word == "<..>":
        return elements.Brackets(LESS)
    return elements.Keyword(word) if is_letter(ord(word[0])) else elements.Punctuation(ord(word))
