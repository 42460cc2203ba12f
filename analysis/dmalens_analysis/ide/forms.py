"""An op's custom forms written out: whole as a signature, and at their shortest as a snippet."""

from typing import Final

from dmalens_analysis.ide.vocabulary import dictionary_fields, words_of
from dmalens_parser import affine_elements, elements
from dmalens_parser.elements import Choice, Element, FieldElement, Repeat, Sequence
from dmalens_parser.formats import custom_form
from dmalens_parser.spec import Effect, OpSpec

# Optional parts that nearly every use has.
_USUAL_FIELDS: Final = ("len", "port", "value", "byte_shift", "inputs")
_SIGILS: Final = {"name": "@", "symbol": "@", "block": "^"}
_TIGHT_AFTER: Final = ("(", "[", "<", "{", "⟨")
_TIGHT_BEFORE: Final = (")", "]", ">", "}", ",", "⟩", "⟩?", "⟩*")


def forms_of(spec: OpSpec) -> list[Element]:
    form = custom_form(spec)
    return list(form.alternatives) if len(spec.forms) > 1 and isinstance(form, Choice) else [form]


def leaves(element: Element) -> list[Element]:
    if isinstance(element, Repeat):
        return leaves(element.body)
    if isinstance(element, Sequence):
        return [leaf for part in element.elements for leaf in leaves(part)]
    if isinstance(element, Choice):
        return [leaf for part in element.alternatives for leaf in leaves(part)]
    return [element]


def field_of(element: Element) -> str:
    """Returns the name of the field that it reads, or ""."""
    if isinstance(element, affine_elements.MapElement):
        return element.operands_field
    return element.name if isinstance(element, (FieldElement, elements.Operand, elements.Assignments)) else ""


def _is_symbol(element: Element) -> bool:
    return isinstance(element, FieldElement) and element.kind == "symbol"


def is_legacy(form: Element) -> bool:
    return isinstance(form, Sequence) and any(isinstance(part, elements.Legacy) for part in form.elements)


def is_older(spec: OpSpec, form: Element) -> bool:
    """Marked as legacy, or having as attributes what are operands today."""
    return is_legacy(form) or (bool(spec.dropped) and any(isinstance(one, elements.Dictionary) for one in leaves(form)))


class _FormWriter:
    def __init__(self, spec: OpSpec, name: str) -> None:
        self.text = name
        self._spec = spec
        self._name = self._last = name
        self._takes_bracket = True  # an opening bracket would follow with no blank

    def form(self, element: Element) -> None:
        if isinstance(element, Sequence):
            for part in element.elements:
                self.form(part)
        elif isinstance(element, Choice):
            self.choice(element)
        elif isinstance(element, Repeat):
            self.repeat(element)
        else:
            self.leaf(element)

    def choice(self, choice: Choice) -> None:
        raise NotImplementedError

    def repeat(self, repeat: Repeat) -> None:
        raise NotImplementedError

    def blank(self, text: str, choices: list[str]) -> str:
        """Returns what stands for something that the user fills in."""
        raise NotImplementedError

    def dictionary(self, is_required: bool, keyword: bool) -> None:
        raise NotImplementedError

    def region(self) -> None:
        raise NotImplementedError

    def write(self, piece: str, takes_bracket: bool = False) -> None:
        opens = self._takes_bracket and piece[:1] in ("(<" if self._last == self._name else "([<")
        is_tight = opens or piece in _TIGHT_BEFORE or self._last in _TIGHT_AFTER
        self.text += piece if is_tight else " " + piece
        self._last, self._takes_bracket = piece, takes_bracket

    def leaf(self, element: Element) -> None:
        if isinstance(element, elements.Punctuation):
            self.write(chr(element.char), chr(element.char) in "]>")
        elif isinstance(element, elements.Keyword):
            self.write(element.word, element.word == "iter_args")
        elif isinstance(element, elements.Arrow):
            self.write("->")
        elif isinstance(element, (elements.Attributes, elements.Dictionary)):
            has_keyword = isinstance(element, elements.Attributes) and element.keyword
            self.dictionary(isinstance(element, elements.Dictionary), has_keyword)
        elif isinstance(element, elements.RegionElement):
            self.region()
        elif isinstance(element, FieldElement) and not self._spec.templates.get(element.name, ""):
            self.write(self.field(element.name, element.kind), element.kind in ("name", "symbol", "numbers", "block"))
        elif template := self._template(element):
            parts = template.split("~")
            parts[1::2] = [self.blank(part, []) for part in parts[1::2]]
            self.write("".join(parts), isinstance(element, elements.Operand))

    def field(self, name: str, kind: str) -> str:
        if kind == "numbers" or kind == "symbols":
            return f"[{self.blank('@' + name if kind == 'symbols' else name, [])}]"
        if kind == "string":
            return f'"{self.blank(name, [])}"'
        text = kind if kind == "name" or kind == "type" else name
        return self.blank(_SIGILS.get(kind, "") + text, list(words_of(self._spec, name)))

    def _template(self, element: Element) -> str:
        """What the user fills in stands between tildes."""
        if isinstance(element, FieldElement):
            return self._spec.templates.get(element.name, "")
        if isinstance(element, elements.Operand):
            return f"~%{element.name}~"
        if isinstance(element, elements.Types):
            return "~types~" if element.many else "~type~"
        if isinstance(element, elements.TypeTuple):
            return "(~types~)"
        if isinstance(element, elements.CallType):
            return "(~types~) -> (~results~)"
        if isinstance(element, elements.Induction):
            return "~%i~"
        if isinstance(element, elements.Assignments):
            return "(~%carried~ = ~%initial~)"
        if isinstance(element, (elements.Arguments, elements.Signature)):
            return "(~%arg~: ~type~)"
        if isinstance(element, elements.Brackets):
            return "<~options~>"
        if isinstance(element, elements.Assembly):
            return '[{"~assembly~"}]'
        if isinstance(element, affine_elements.Subscripts):
            return f"[~%{element.operands_field}~]"
        if isinstance(element, affine_elements.Bound):
            return f"~%{element.map_field.removesuffix('_map')}~"
        if isinstance(element, affine_elements.Application):
            return "~#map~(~%operands~)"
        return "(~%lower~) to (~%upper~)" if isinstance(element, affine_elements.ParallelBounds) else ""


class Signature(_FormWriter):
    """Groups stand in ⟨⟩, which MLIR does not use. `parameters` has the range in `text` of each field's element."""

    def __init__(self, spec: OpSpec, name: str, form: Element) -> None:
        super().__init__(spec, name)
        self.parameters: list[tuple[Element, int, int]] = []
        self.form(form)

    def leaf(self, element: Element) -> None:
        start = len(self.text)
        super().leaf(element)
        if field_of(element) or isinstance(element, (elements.Types, elements.TypeTuple, elements.CallType)):
            self.parameters.append((element, start + self.text.startswith(" ", start), len(self.text)))

    def choice(self, choice: Choice) -> None:
        self.write("⟨")
        for index, alternative in enumerate(choice.alternatives):
            if index:
                self.write("|")
            self.form(alternative)
        self.write("⟩?" if choice.optional else "⟩")

    def repeat(self, repeat: Repeat) -> None:
        self.write("⟨")
        self.form(repeat.body)
        self.write("⟩*")

    def blank(self, text: str, choices: list[str]) -> str:
        return text

    def dictionary(self, is_required: bool, keyword: bool) -> None:
        if is_required:
            self.write("{attributes}")

    def region(self) -> None:
        self.write("{...}")


class Snippet(_FormWriter):
    """A snippet has the protocol's tab stops, or else is plain text."""

    def __init__(self, spec: OpSpec, name: str, form: Element, legacy: bool, names_result: bool, stops: bool) -> None:
        super().__init__(spec, name)
        self._legacy = legacy
        self._stops = 0 if stops else -1
        self._written: list[str] = []
        self._has_body = False
        self._has_dictionary = False
        has_region = any(isinstance(leaf, elements.RegionElement) for leaf in leaves(form))
        may_have_none = spec.results == "*" and (has_region or "callee" in spec.fields)
        if names_result and spec.results and not may_have_none:
            self.text = f"{self.blank(spec.templates.get('results', '%result'), [])} = {name}"
        self.form(form)

    def choice(self, choice: Choice) -> None:
        usable = [
            one for one in choice.alternatives if is_older(self._spec, one) == self._legacy
        ] or choice.alternatives
        # The rarer ways are a `?` for a number, and a symbol for a value.
        usable = [one for one in usable if any(field_of(leaf) for leaf in leaves(one))] or usable
        chosen = next((one for one in usable if not any(_is_symbol(leaf) for leaf in leaves(one))), usable[0])
        if not choice.optional or self._is_usual(chosen):
            self.form(chosen)

    def leaf(self, element: Element) -> None:
        self._written.append(field_of(element))
        super().leaf(element)

    def _is_usual(self, group: Sequence) -> bool:
        first = group.elements[0] if group.elements else None
        if isinstance(first, elements.RegionElement):
            return self._spec.effect is Effect.FUNCTION
        return isinstance(first, elements.Arguments) or any(field_of(leaf) in _USUAL_FIELDS for leaf in leaves(group))

    def repeat(self, repeat: Repeat) -> None:
        self.form(repeat.body)

    def blank(self, text: str, choices: list[str]) -> str:
        if self._stops < 0:
            return choices[0] if choices else text
        self._stops += 1
        return f"${{{self._stops}|{','.join(choices)}|}}" if choices else f"${{{self._stops}:{text}}}"

    def dictionary(self, is_required: bool, keyword: bool) -> None:
        wanted = [] if self._has_dictionary else dictionary_fields(self._spec, self._written, is_required)
        if wanted or is_required:
            self._has_dictionary = True
            entries = [f"{name} = {self.field(name, kind)}{suffix}" for name, kind, suffix in wanted]
            self.write(f"{'attributes ' if keyword else ''}{{{', '.join(entries)}}}")

    def region(self) -> None:
        spec = self._spec
        body = "" if self._has_body or self._stops < 0 else "$0"
        self._has_body = True
        if spec.ends_with:
            body += f"\n\t{spec.ends_with}"
        self.write(f"{{\n\t{body}\n}}")
