"""Comments that silence findings: `dmalens: ignore[code, ...]` for one op, and `file-ignore` or `noqa` for a file."""

import re
from collections.abc import Callable
from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_parser.ir import Op
from dmalens_parser.lines import Lines
from dmalens_parser.tokens import comments_in

UNUSED: Final = "unused-suppression"
UNKNOWN: Final = "unknown-suppression"

_MARK: Final = b"dmalens:"
_DIRECTIVE: Final = re.compile(
    r"\bdmalens:\s*(?:(?P<file>file-)?ignore(?:\s*\[(?P<listed>[^\]]*)\]|\s*$)"
    r"|(?P<noqa>noqa)(?:\s*:\s*(?P<after>[\w-]+(?:\s*,\s*[\w-]+)*)|\s*$))"
)
_CODE: Final = re.compile(r"[^\s,]+")


class Suppression:
    """One code of a comment, or a comment that lists none. Lines and columns count from 0, in characters."""

    def __init__(self, line: int, start: int, end: int, code: str | None, is_for_file: bool) -> None:
        self.line, self.start, self.end = line, start, end
        self.code = code
        self.is_for_file = is_for_file
        self.is_used = False


class Suppressions:
    """Those of one file, in any language. `comments` has the line, the column and the text of each comment."""

    def __init__(self, comments: list[tuple[int, int, str]], is_comment_line: Callable[[int], bool]) -> None:
        self.all = [one for line, column, text in comments for one in _read(line, column, text)]
        self._is_comment_line = is_comment_line
        self._for_file = [one for one in self.all if one.is_for_file]
        self._by_line: dict[int, list[Suppression]] = {}
        for one in self.all:
            self._by_line.setdefault(one.line, []).append(one)

    def silence(self, code: str, own_lines: list[int]) -> bool:
        """Returns whether a finding on the statement with these lines is silenced, and notes what did it."""
        first = own_lines[0]
        while first > 0 and self._is_comment_line(first - 1):
            first -= 1
        near = [one for line in [*range(first, own_lines[0]), *own_lines] for one in self._by_line.get(line, [])]
        # A comment that silences everything would otherwise never be found unused.
        matching = [one for one in near + self._for_file if one.code == code or (one.code is None and code != UNUSED)]
        for one in matching:
            one.is_used = True
        return bool(matching)


def _read(line: int, column: int, comment: str) -> list[Suppression]:
    found: list[Suppression] = []
    for directive in _DIRECTIVE.finditer(comment):
        is_for_file, group = bool(directive["file"] or directive["noqa"]), "after" if directive["noqa"] else "listed"
        if directive[group] is None:
            end = directive.start() + len(directive[0].rstrip())
            found.append(Suppression(line, column + directive.start(), column + end, None, is_for_file))
            continue
        for code in _CODE.finditer(comment, directive.start(group), directive.end(group)):
            found.append(Suppression(line, column + code.start(), column + code.end(), code[0], is_for_file))
    return found


def may_suppress(data: bytes) -> bool:
    return _MARK in data


def suppressions_in(lines: Lines) -> Suppressions:
    comments: list[tuple[int, int, str]] = []
    offset = lines.data.find(_MARK)
    while offset >= 0:
        line = lines.line_of(offset)
        text = lines.text(line)
        comments += [(line, len(text) - len(comment), comment) for comment in comments_in(text)]
        offset = lines.data.find(_MARK, lines.end(line))
    return Suppressions(comments, lambda line: lines.text(line).lstrip().startswith("//"))


def lines_of(finding: Finding, lines: Lines) -> list[int]:
    """Returns the lines on which a comment belongs to the finding's op."""
    op = finding.span.op
    return [lines.line_of(finding.span.offsets()[0])] if op.parent is None else _own_lines(op, lines)


def _own_lines(op: Op, lines: Lines) -> list[int]:
    """Returns the lines of the op's text, but for those inside its regions."""
    found: list[int] = []
    start = op.start()
    for region in op.regions:
        opening, closing = op.span(region.hole, region.hole + 1).offsets()
        found += range(lines.line_of(start), lines.line_of(opening) + 1)
        start = closing
    return found + list(range(lines.line_of(start), lines.line_of(op.end()) + 1))
