"""The Python that a design was generated from."""

import ast
import io
import linecache
import os
import tokenize
import warnings
from typing import NamedTuple

from dmalens.model import Range
from dmalens.sources import is_below, shortened
from dmalens_analysis.origins import Frame
from dmalens_analysis.suppressions import Suppressions


class PythonFile:
    """Raises SyntaxError or ValueError if the lines are no longer Python."""

    def __init__(self, path: str, lines: list[str]) -> None:
        self.path = shortened(path)
        self.lines = [line.rstrip("\r\n") for line in lines]
        text = "".join(lines)
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(text)
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self.calls = [node for node in ast.walk(self.tree) if isinstance(node, ast.Call)]  # the outer ones first
        tokens = tokenize.generate_tokens(io.StringIO(text).readline) if "dmalens:" in text else []
        comments = [(one.start[0] - 1, one.start[1], one.string) for one in tokens if one.type == tokenize.COMMENT]
        self.suppressions = Suppressions(comments, lambda line: self.lines[line].lstrip().startswith("#"))

    def text(self, line: int) -> str:
        return self.lines[line]

    def range_of(self, node: ast.expr | ast.keyword) -> Range:
        """The syntax tree counts columns in bytes."""
        end_line = node.end_lineno or node.lineno
        start, end = (
            len(self.lines[line - 1].encode()[:column].decode(errors="ignore")) + 1
            for line, column in ((node.lineno, node.col_offset), (end_line, node.end_col_offset))
        )
        return Range(node.lineno, start, end_line, end)

    def site(self, frame: Frame) -> "Site":
        line, column = frame.origin.line, frame.origin.column
        around = [call for call in self.calls if call.lineno <= line <= (call.end_lineno or line)]
        # Python reports a method call that is chained over several lines from its name on.
        starting = [call for call in around if line in (call.lineno, call.func.end_lineno)]
        call = (
            next((one for one in around if (one.end_lineno, one.end_col_offset) == frame.end), None)
            or next((one for one in starting if (one.lineno, one.col_offset) == (line, column)), None)
            or next((one for one in starting if frame.end is None or self._is_looped_over(one)), None)
        )
        if call is not None:
            return Site(self, self.range_of(call), call)
        text = self.lines[line - 1]
        return Site(self, Range(line, len(text) - len(text.lstrip()) + 1, line, len(text.rstrip()) + 1), None)

    def _is_looped_over(self, call: ast.Call) -> bool:
        return isinstance(self.parents[call], (ast.For, ast.withitem))


class Site(NamedTuple):
    """The call that made an op, or else its line."""

    file: PythonFile
    range: Range
    call: ast.Call | None

    def callee(self) -> str:
        function = None if self.call is None else self.call.func
        return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")

    def variable(self) -> str | None:
        """Returns what the call's result is assigned to."""
        parent = None if self.call is None else self.file.parents[self.call]
        target = parent.targets[0] if isinstance(parent, ast.Assign) else getattr(parent, "target", None)
        is_assigned = isinstance(parent, (ast.Assign, ast.AnnAssign, ast.NamedExpr))
        return ast.unparse(target) if is_assigned and isinstance(target, (ast.Name, ast.Attribute)) else None

    def lines(self) -> list[int]:
        return list(range(self.range.line - 1, self.range.end_line))


def argument_of(call: ast.Call, names: tuple[str, ...], position: int | None = None) -> ast.expr | None:
    given = [keyword.value for keyword in call.keywords if keyword.arg in names]
    return next(iter(given + ([] if position is None else call.args[position : position + 1])), None)


class Sources:
    """Reads each file once. Only the user's own Python is read, so that IR cannot bring other files into a log."""

    def __init__(self, folders: list[str]) -> None:
        self.imported: set[str] = set()  # by the script; these may lie anywhere
        self._folders = folders
        self._files: dict[str, PythonFile | None] = {}
        self._sites: dict[Frame, Site | None] = {}

    def is_near(self, path: str) -> bool:
        return is_below(path, self._folders)

    def files(self) -> list[PythonFile]:
        return [file for file in self._files.values() if file is not None]

    def site(self, frame: Frame) -> Site | None:
        if frame not in self._sites:
            file = self.file(os.path.abspath(frame.origin.path))
            self._sites[frame] = file.site(frame) if file and frame.origin.line <= len(file.lines) else None
        return self._sites[frame]

    def file(self, path: str) -> PythonFile | None:
        if path not in self._files:
            linecache.checkcache(path)  # It also holds the cells of a notebook.
            try:
                is_own = path in self.imported or self.is_near(path) or not os.path.exists(path)
                is_read = is_own and os.path.realpath(path).endswith(".py")
                self._files[path] = PythonFile(path, linecache.getlines(path)) if is_read else None
            except (SyntaxError, ValueError):
                self._files[path] = None
        return self._files[path]
