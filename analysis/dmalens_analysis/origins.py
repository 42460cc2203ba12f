"""The source lines that an op was generated from, according to its `loc(...)`."""

import re
from typing import Final, NamedTuple

from dmalens_parser.attributes import TextAttr
from dmalens_parser.cursor import Cursor
from dmalens_parser.ir import Op
from dmalens_parser.symbols import lookup

_STRING: Final = r'"(?:[^"\\]|\\.)*"'
_PART: Final = re.compile(
    rf"(?P<file>{_STRING})\s*:\s*(?P<line>\d{{1,9}})(?:\s*:\s*(?P<column>\d{{1,9}}))?"
    r"(?:\s*to\s*(?P<end_line>\d{1,9})?\s*:\s*(?P<end_column>\d{1,9}))?"
    rf"|(?P<name>{_STRING})\s*\(|{_STRING}|(?P<alias>#[\w$.-]+)|(?P<at>\bat\b)|(?P<close>\))"
)
_LIBRARY: Final = re.compile(r"[\\/](?:site|dist)-packages[\\/]|[\\/]python[\\/]aie[\\/]|[\\/]lib[\\/]python\d")
_MOST_SHOWN: Final = 4
# A location of this name is where an object of IRON was made, and not where it later became an op.
OBJECT: Final = "iron:"
IN_THE_IR: Final = "in the generated IR"


class Origin(NamedTuple):
    """The path is as the location has it. The column is 0 if it has none."""

    path: str
    line: int
    column: int
    name: str | None
    is_caller: bool


class Frame(NamedTuple):
    origin: Origin
    end: tuple[int, int] | None  # the line and the column, if the location is a range


def is_library(path: str) -> bool:
    return _LIBRARY.search(path) is not None


def frames_of(op: Op) -> list[Frame]:
    """Returns the op's source frames, innermost first. Those of installed packages are a last resort."""
    location = op.syntax.location
    if location is None:
        return []
    frames = [frame for frame in _frames(op, location.text) if frame.origin.line and _is_file(frame.origin.path)]
    return [frame for frame in frames if not is_library(frame.origin.path)] or frames


def origins_of(op: Op) -> list[Origin]:
    by_line: dict[tuple[str, int], Origin] = {}
    for origin in [frame.origin for frame in frames_of(op)]:
        by_line.setdefault((origin.path, origin.line), origin if by_line else origin._replace(is_caller=False))
    return list(by_line.values())[:_MOST_SHOWN]


def _is_file(path: str) -> bool:
    return path not in ("", "-") and not path.startswith("<")


def _frames(op: Op, text: str) -> list[Frame]:
    """Aliases are expanded in place, each once, so neither a cycle nor a deep chain can run away."""
    frames: list[Frame] = []
    pending = list(_PART.finditer(text))[::-1]
    expanded: set[str] = set()
    name: str | None = None
    is_caller = False
    while pending:
        part = pending.pop()
        if part["file"]:
            origin = Origin(_unquoted(part["file"]), int(part["line"]), int(part["column"] or 0), name, is_caller)
            end = (int(part["end_line"] or part["line"]), int(part["end_column"])) if part["end_column"] else None
            frames.append(Frame(origin, end))
            name = None
        elif part["name"]:
            name = name or _unquoted(part["name"])
        elif part["close"]:
            name = None
        elif part["at"]:
            is_caller = True
        elif part["alias"] and part["alias"] not in expanded:
            expanded.add(part["alias"])
            aliases = lookup(op, part["alias"])
            value = aliases[0].get("value") if aliases else None
            if isinstance(value, TextAttr) and value.text.startswith("loc"):
                pending += list(_PART.finditer(value.text))[::-1]
    return frames


def _unquoted(string: str) -> str:
    return Cursor(string.encode(errors="replace").decode("latin-1")).string() or ""


def describe(origin: Origin) -> str:
    how = "called from" if origin.is_caller else "generated from"
    name = (origin.name or "").removeprefix(OBJECT).removeprefix("py:")
    return f"{how} here" + (f" (`{name}`)" if name else "")
