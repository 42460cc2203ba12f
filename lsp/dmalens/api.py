"""The Python API."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from dmalens.collector import collector_paused
from dmalens.model import Finding, located
from dmalens.settings import Settings, SettingsError
from dmalens_analysis.analyze import Analysis, analyze
from dmalens_analysis.simulation import request_for
from dmalens_parser.document import Document
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.request import Request


class Module(Protocol):
    """A module or an op of any build of MLIR's Python bindings."""

    @property
    def operation(self) -> Any: ...


class Record(dict[str, Any]):
    """An object of the JSON, whose fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"no field `{name}`; there are {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*self, *super().__dir__()]


class Run(Record):
    """One run, with the fields of `sim`'s JSON. It prints as the command does, and in a notebook shows its pictures."""

    def __init__(self, fields: Mapping[str, Any], text: str, again: Callable[[], str]) -> None:
        super().__init__(fields)
        self._text, self._again = text, again

    def html(self) -> str:
        """Returns the page that `sim --html` writes. The run is repeated for it, and this time recorded."""
        return self._again()

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<Run {self._text.partition(chr(10))[0]}>"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(self._text)

    def _repr_html_(self) -> str:
        from html import escape

        frame = 'sandbox="allow-scripts" style="width: 100%; height: 640px; border: 0"'
        return f'<div><iframe {frame} srcdoc="{escape(self.html())}"></iframe></div>'


def check(
    text: str | Module,
    *,
    path: str | os.PathLike[str] = "<string>",
    toolchain: str = "auto",
    device: str | None = None,
    max_pushes: int | None = None,
    select: Iterable[str] | None = None,
    ignore: Iterable[str] | None = None,
    simulate: bool = True,
    args: Mapping[str, int | float] | None = None,
) -> list[Finding]:
    """Return the findings in `text`, or in an MLIR module, in the order of the text.

    The options are the settings of the same names. No settings file is read, and
    `path` only labels the findings. Raises SettingsError for a bad option.
    """
    data = _data(text, "check")
    options = {
        "toolchain": toolchain,
        "device": device,
        "max-pushes": max_pushes,
        "select": _codes(select),
        "ignore": _codes(ignore),
        "simulate": simulate,
        "args": None if args is None else dict(args),
    }
    config = Settings().updated(options, "dmalens.check").config()
    with collector_paused():
        document = Document(data)
        return [located(finding, os.fspath(path), document.lines()) for finding in analyze(document, config)]


def simulate(
    text: str | Module,
    *,
    path: str | os.PathLike[str] = "<string>",
    entry: str | None = None,
    inputs: Sequence[object] | None = None,
    args: Mapping[str, int | float] | None = None,
    dispatches: int = 1,
    kernel_cycles: int | Mapping[str, int] | None = None,
    **settings: object,
) -> list[Run]:
    """Run each design in `text`, or in an MLIR module, as `dmalens sim` does.

    `inputs` has a number, an array or None for each argument, in order, and `args` has scalars by name. Any other
    setting may be given too, with `_` for `-`. No settings file is read. Raises SettingsError for a bad option.
    """
    import json

    from dmalens.reports.simulation import Report
    from dmalens.runs import check_names

    data, name = _data(text, "simulate"), os.fspath(path)
    costs = dict(kernel_cycles) if isinstance(kernel_cycles, Mapping) else kernel_cycles
    options = {name.replace("_", "-"): value for name, value in settings.items()}
    options |= {"args": dict(args or {}), "kernel-cycles": costs}
    checked = Settings().updated(options, "dmalens.simulate")
    if not isinstance(dispatches, int) or dispatches < 1:
        raise SettingsError(f"dmalens.simulate: `dispatches` must be a whole number of at least 1, not {dispatches!r}")
    asked = _Asked(
        data, name, checked, entry, None if inputs is None else [_elements(one) for one in inputs], dispatches
    )
    analysis, outcomes, _ = asked.run(traces=False)
    check_names(args or {}, analysis.file.document, name)
    report = Report(name, analysis.file.document.lines())
    return [
        Run(
            json.loads(json.dumps(report.fields(one)), object_hook=Record),
            report.as_text([one]),
            partial(asked.page, at),
        )
        for at, one in enumerate(outcomes)
    ]


class _Asked(NamedTuple):
    """Plain values, so that a run can come back from another process and still be drawn."""

    data: bytes
    name: str
    settings: Settings
    entry: str | None
    positional: list[list[str]] | None
    dispatches: int

    def run(self, traces: bool) -> tuple[Analysis, list[Outcome], Request]:
        from dmalens.runs import run_entries

        analysis = Analysis(Document(self.data), self.settings.config())
        request = request_for(analysis.file)
        request.positional, request.dispatches, request.traces = self.positional, self.dispatches, traces
        return analysis, run_entries(analysis, self.name, self.entry, request)[0], request

    def page(self, index: int) -> str:
        from dmalens import views

        analysis, outcomes, request = self.run(traces=True)
        return views.render(analysis, self.name, [outcomes[index]], request)


def _data(source: str | Module, function: str) -> bytes:
    if not isinstance(source, str) and not hasattr(source, "operation"):
        raise TypeError(f"dmalens.{function} takes the IR as a str or an MLIR module, not {type(source).__name__}")
    text = source if isinstance(source, str) else source.operation.get_asm(enable_debug_info=True)
    return text.encode(errors="replace")


def _elements(given: object) -> list[str]:
    import numpy

    return ["?" if one is None else str(one).lower() for one in numpy.asarray(given).reshape(-1).tolist()]


def _codes(codes: Iterable[str] | None) -> list[str] | None:
    return None if codes is None else [codes] if isinstance(codes, str) else list(codes)
