"""The report and the pictures of a design's runs, with the lines and the names of its Python."""

from collections import Counter
from functools import partial
from typing import Any

from dmalens.iron.designs import Design
from dmalens.iron.source import PythonFile, Site
from dmalens.reports.simulation import Report
from dmalens_analysis.pictures.places import Data
from dmalens_analysis.simulation import designs_of
from dmalens_parser.ir import Op
from dmalens_parser.lines import CHARACTERS
from dmalens_parser.navigation import op_at
from dmalens_parser.walks import ancestors


def report_text(designs: list[Design]) -> str:
    """Raises SettingsError."""
    return "\n\n".join(f"{design.name}, {_report(design)}" for design in designs)


def _report(design: Design) -> str:
    from dmalens.runs import run_entries

    def place(op: Op) -> str | None:
        site = design.places.site(op)
        return None if site is None else f"{site.file.path}:{site.range.line}:{site.range.column}"

    outcomes = run_entries(design.analysis, design.path)[0]
    reworded = partial(design.places.in_python, near=[outcome.entry for outcome in outcomes])
    return Report(design.path, design.document().lines(), place, reworded).as_text(outcomes)


def page(design: Design, script: str | None = None) -> str:
    """Its lines are those of the script, or else of the file that wrote most of the design."""
    from dmalens import views

    document, file = design.document(), design.analysis.file
    files = Counter(site.file for op in document.ops() if (site := design.places.site(op)) is not None)
    shown = design.places.sources.file(script) if script and files else max(files, key=files.__getitem__, default=None)
    if shown is None:
        return views.pictures(document, file.config, design.path, None, file.cancelled)

    def retell(data: Data) -> Data:
        told: Data = _retold(data | {"source": ""}, design, shown, designs_of(file))
        return told | {"source": "\n".join(shown.lines)}

    return views.pictures(document, file.config, shown.path, None, file.cancelled, retell)


def _site_in(file: PythonFile, op: Op, design: Design) -> Site | None:
    sites = (site for one in [op, *ancestors(op)] for site in [design.places.site(one), *design.places.callers(one)])
    return next((site for site in sites if site is not None and site.file is file), None)


def _retold(value: Any, design: Design, file: PythonFile, entries: list[Op]) -> Any:
    if isinstance(value, str):
        return design.places.in_python(value, entries)
    if isinstance(value, (list, tuple)):
        return [item if isinstance(item, int) else _retold(item, design, file, entries) for item in value]
    if not isinstance(value, dict):
        return value
    data: Data = {key: _retold(item, design, file, entries) for key, item in value.items()}
    if isinstance(value.get("line"), int):
        offset = design.document().lines().offset(value["line"] - 1, value["column"] - 1, CHARACTERS)
        site = _site_in(file, op_at(design.document(), offset), design)
        line, column, end_line, _ = (1, 1, 1, 1) if site is None else site.range
        data |= {"line": line, "column": column} | ({"lines": [line, end_line]} if "lines" in value else {})
    return data
