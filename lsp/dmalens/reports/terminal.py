"""Formats that people read."""

import os
import re
from typing import NamedTuple

from dmalens.model import Elsewhere, Finding, Range, Related, shown_lines
from dmalens.sources import find_generator, is_below
from dmalens_analysis.origins import Origin, describe
from dmalens_analysis.wording import printable
from dmalens_sim.model.hazards import in_prose

_SEVERITY_STYLES = {"error": "1;31", "warning": "1;33", "info": "1;36", "hint": "1;32"}
_BOLD = "1"
_FRAME = "1;34"
_WIDTH = 120  # of an excerpt; longer lines are cut around what is marked
_FEWEST_GROUPED = 3
_OF_A_COPY = re.compile(r"`[^`]*`|\(\d+, \d+\)")
_DIGITS = re.compile(r"_?\d+")


class _Paint(NamedTuple):
    enabled: bool

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.enabled and text else text


class _Label(NamedTuple):
    at: Range
    marker: str
    style: str
    message: str


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)


def _place(finding: Finding) -> str:
    return f"{printable(finding.path)}:{finding.range.line}:{finding.range.column}"


def _origin_place(origin: Origin, generated: str) -> str:
    """Names the origin by a path that leads to the file from here, if it is found."""
    path = None if os.path.isabs(origin.path) else find_generator(origin.path, generated)
    return f"{printable(origin.path if path is None else os.path.relpath(path))}:{origin.line}"


def _origin_line(origin: Origin, generated: str) -> str:
    """Only Python below the current folder or the IR's is quoted, so that IR cannot bring other files into a log."""
    import linecache

    path = find_generator(origin.path, generated)
    if path is None or not os.path.realpath(path).endswith(".py"):
        return ""
    if not is_below(path, [os.curdir, os.path.dirname(generated) or os.curdir]):
        return ""
    linecache.checkcache(path)
    text = linecache.getline(path, origin.line).rstrip()
    return printable(text[:_WIDTH]) + "..." * (len(text) > _WIDTH)


def _headline(finding: Finding, paint: _Paint) -> str:
    return paint(_SEVERITY_STYLES[finding.severity], f"{finding.severity}[{finding.code}]")


def concise(findings: list[Finding], colour: bool) -> str:
    paint = _Paint(colour)
    return "".join(
        f"{paint(_BOLD, _place(finding))}: {_headline(finding, paint)}: {printable(finding.message)}"
        + "".join(f" (from {_origin_place(origin, finding.path)})" for origin in finding.other_origins()[:1])
        + "\n"
        for finding in findings
    )


def full(findings: list[Finding], colour: bool) -> str:
    return "".join(_block(group, _Paint(colour)) for group in _grouped(findings))


def _grouped(findings: list[Finding]) -> list[list[Finding]]:
    """Puts together the findings that differ only in their tiles and in the numbers within their names."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        shape = _OF_A_COPY.sub(lambda name: _DIGITS.sub("", name[0]), finding.message)
        groups.setdefault((finding.path, finding.code, finding.severity, shape, finding.help), []).append(finding)
    firsts = {id(group[0]): group for group in groups.values() if len(group) >= _FEWEST_GROUPED}
    rest = {id(finding) for group in firsts.values() for finding in group[1:]}
    return [firsts.get(id(finding), [finding]) for finding in findings if id(finding) not in rest]


def _block(group: list[Finding], paint: _Paint) -> str:
    finding = group[0]
    lines, origins = finding.excerpt, finding.other_origins()
    labels = [_Label(finding.range, "^", _SEVERITY_STYLES[finding.severity], "")]
    labels += [
        _Label(note.range, "-", _FRAME, printable(note.message))
        for note in finding.related
        if isinstance(note, Related)
    ]
    # A note on the finding's own range needs no second line of marks.
    if same := next((label for label in labels[1:] if label.at == finding.range), None):
        labels = [labels[0]._replace(message=same.message), *(label for label in labels[1:] if label is not same)]
    numbers = list(lines)
    margin = " " * len(str(max(numbers + [origin.line for origin in origins])))
    bar = paint(_FRAME, f"{margin} |")
    rows = [
        _headline(finding, paint) + paint(_BOLD, f": {printable(finding.message)}"),
        f"{margin}{paint(_FRAME, '-->')} {_place(finding)}",
        bar,
    ]
    for previous, number in zip([numbers[0] - 1, *numbers], numbers, strict=False):
        if number > previous + 1:
            rows.append(paint(_FRAME, "..."))
        source, marks = _excerpt(number, lines[number], [label for label in labels if number in shown_lines(label.at)])
        rows.append(f"{paint(_FRAME, f'{number:>{len(margin)}} |')} {source}".rstrip())
        rows += [f"{bar} {' ' * column}{paint(style, mark)}" for column, mark, style in marks]
    for note in [note for note in finding.related if isinstance(note, Elsewhere)]:
        rows += [bar, f"{margin}{paint(_FRAME, ':::')} {printable(f'{note.path}:{note.range.line}: {note.message}')}"]
    for origin in origins:
        rows += [bar, f"{margin}{paint(_FRAME, ':::')} {_origin_place(origin, finding.path)}"]
        rows[-1] += f": {printable(describe(origin))}"
        if text := _origin_line(origin, finding.path):
            rows.append(f"{paint(_FRAME, f'{origin.line:>{len(margin)}} |')} {text}")
    footer = [("help", printable(finding.help))] if finding.help else []
    if len(group) > 1:
        others = list(dict.fromkeys(str(one.range.line) for one in group[1:]))
        where = f"line{'s' * (len(others) > 1)} {in_prose(others)}"
        where = "the same line" if others == [str(finding.range.line)] else where
        footer.insert(0, ("also", f"{len(group) - 1} more like this, on {where}"))
    for fix in finding.fixes:
        footer.append(("fix", f"{printable(fix.title)} (`--fix{'' if fix.safety == 'safe' else ' --unsafe-fixes'}`)"))
    if footer:
        rows.append(bar)
    rows += [f"{paint(_FRAME, f'{margin} =')} {paint(_BOLD, kind)}: {text}" for kind, text in footer]
    return "\n".join(rows) + "\n\n"


def _columns(number: int, text: str, at: Range) -> tuple[int, int]:
    start = at.column - 1 if number == at.line else len(text) - len(text.lstrip())
    return start, at.end_column - 1 if number == at.end_line else len(text.rstrip())


def _excerpt(number: int, text: str, labels: list[_Label]) -> tuple[str, list[tuple[int, str, str]]]:
    """Returns the line as it is shown, and for each label where its marks begin, the marks, and their style."""
    first, _ = _columns(number, text, labels[0].at)
    left = 0 if len(text) <= _WIDTH or first < _WIDTH // 2 else first - _WIDTH // 3
    right = left + _WIDTH
    before = "..." if left else ""
    marks = []
    for label in labels:
        start, end = (min(max(column, left), right) for column in _columns(number, text, label.at))
        message = f" {label.message}" if label.message and number == shown_lines(label.at)[-1] else ""
        mark = label.marker * max(_width(printable(text[start:end])), 1) + message
        marks.append((len(before) + _width(printable(text[left:start])), mark, label.style))
    return before + printable(text[left:right]) + ("..." if len(text) > right else ""), marks
