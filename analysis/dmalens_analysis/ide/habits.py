"""How a file spells its ops, so that a new one is written in the same generation of syntax."""

from typing import Final

from dmalens_analysis.ide.expectation import Reading
from dmalens_analysis.ide.forms import forms_of, is_older
from dmalens_parser.elements import Element
from dmalens_parser.ir import Op, Region
from dmalens_parser.spec import LEGACY, UNKNOWN, OpSpec

# MLIR prints these without their dialect.
_SHORT_NAMES: Final = ("func.return", "func.call", "builtin.module")


def _dialect(name: str) -> str:
    return name.rpartition(".")[0]


class Habits:
    def __init__(self, region: Region, legacy: bool) -> None:
        chunk = region.owner.chunk()
        self.ops = [op for op in chunk.descendants() if op.syntax.fault is None]
        self._legacy = legacy
        self._prefix = region.owner.spec.implies
        self._examples: dict[OpSpec, Op] = {}
        for op in self.ops:
            if op.spec is not UNKNOWN and not op.syntax.generic:
                self._examples[op.spec] = op
        renamed = [op for op in self._examples.values() if op.spec.name not in _SHORT_NAMES]
        self._old_dialects = {_dialect(op.syntax.name) for op in renamed if op.syntax.name != op.spec.name}
        self._implied = tuple({spec.implies for spec in self._examples if spec.implies})
        self._dialects = {spec.dialect for spec in self._examples}

    def rank(self, spec: OpSpec) -> int:
        """Returns 0 for an op that the file has, 1 for one of a dialect that it has, and otherwise 2."""
        return 0 if spec in self._examples else 1 if spec.dialect in self._dialects else 2

    def name(self, spec: OpSpec) -> str:
        example = self._examples.get(spec)
        if self._prefix:
            is_short = spec.name.startswith(self._prefix) and (example is None or "." not in example.syntax.name)
            return spec.name.removeprefix(self._prefix) if is_short else spec.name
        if example is not None and not spec.name.startswith(self._implied):
            return example.syntax.name
        for name in [other.removeprefix(LEGACY) for other in spec.other_names]:
            if spec.name in _SHORT_NAMES or (_dialect(name) in self._old_dialects and not self._implied):
                return name
        return spec.name

    def is_legacy(self, spec: OpSpec) -> bool:
        example = self._examples.get(spec)
        if example is not None:
            return example.syntax.legacy
        return self._legacy and not spec.long_renewed

    def form(self, spec: OpSpec) -> Element:
        forms, example = forms_of(spec), self._examples.get(spec)
        if example is not None:
            syntax = example.syntax
            text = syntax.text[: syntax.end if syntax.location is None else syntax.location.start]
            for form in forms:
                if Reading(form, text, syntax.name_end).is_complete:
                    return form
        if self.is_legacy(spec):
            return next((form for form in forms if is_older(spec, form)), forms[0])
        return forms[0]
