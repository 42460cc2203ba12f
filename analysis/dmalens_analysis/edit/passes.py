"""What a pass is given, and what it gives back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dmalens_analysis.config import Config
from dmalens_analysis.families import all_passes
from dmalens_analysis.findings import ERROR, Finding
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.walks import is_within


class Option:
    """The type of the default is that of the option. With None it is the setting of the same name."""

    def __init__(self, name: str, default: bool | int | str | None, words: list[str] | None = None) -> None:
        self.name = name
        self.default = default
        self.words = words or []  # all that a string may be


class PassResult:
    """With no `data` the pass refused, and the findings say why. Otherwise they are what it had to leave."""

    def __init__(self, data: bytes | None, document: Document, findings: list[Finding]) -> None:
        self.data = data
        self.document = document  # that the findings are in
        self.findings = findings
        self.summary = ""  # of what it achieved, where the edits do not show that


class PassCall:
    """A pass must not edit `document`, which may be the editor's."""

    def __init__(self, document: Document, config: Config, options: dict[str, object], scope: Op | None = None) -> None:
        self.document = document
        self.config = config
        self.options = options
        self.scope = scope  # the one op to rewrite, with what is in it; None for the whole file

    def covers(self, op: Op) -> bool:
        return self.scope is None or is_within(op, self.scope)

    def unchanged(self) -> PassResult:
        return PassResult(self.document.data, self.document, [])


class RefusedError(Exception):
    """Ends a pass, with the op to blame."""

    def __init__(self, op: Op, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.finding = Finding(ERROR, op.head_span(), reason, advice=advice)


class Pass(NamedTuple):
    """Several dialects may each have a pass of one name. They run one after the other.

    `title_at` names the code action whose scope is the op, or gives None. It is asked about the op at the
    cursor and those around it at every move, so it must be cheap.
    """

    name: str
    summary: str
    rewrite: Callable[[PassCall], PassResult]
    options: Sequence[Option] = ()
    title_at: Callable[[Op], str | None] | None = None

    def run(self, document: Document, config: Config, given: dict[str, object], scope: Op | None = None) -> PassResult:
        options = {option.name: given.get(option.name, option.default) for option in self.options}
        try:
            return self.rewrite(PassCall(document, config, options, scope))
        except RefusedError as refusal:
            refusal.finding.code = self.name
            return PassResult(None, document, [refusal.finding])


def passes_named(name: str) -> list[Pass]:
    return [one for one in all_passes() if one.name == name]


def offered(title: str, applies: Callable[[Op], object]) -> Callable[[Op], str | None]:
    """Returns the `title_at` of a pass that has one title."""
    return lambda op: title if applies(op) else None
