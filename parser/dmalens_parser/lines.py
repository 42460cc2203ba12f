"""Byte offsets to lines and columns, and back."""

import re
from bisect import bisect_right
from typing import Final

UTF8: Final = "utf-8"
UTF16: Final = "utf-16"
CHARACTERS: Final = "utf-32"

_BREAK: Final = re.compile(rb"\r\n?|\n")

KEEP_BYTES: Final = "surrogateescape"


def decode(data: bytes) -> str:
    """MLIR takes any bytes in a comment or a string. Each that is not UTF-8 is one character, and encodes as itself."""
    return data.decode("utf-8", KEEP_BYTES)


def _width(text: str, unit: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2 if unit == UTF16 else len(text)


class Lines:
    """Lines and columns count from 0. Only LF, CR and CRLF end a line, as in LSP."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._starts = [0] + [match.end() for match in _BREAK.finditer(data)]

    def count(self) -> int:
        return len(self._starts)

    def start(self, line: int) -> int:
        return self._starts[line]

    def end(self, line: int) -> int:
        """Returns where the line's text ends, before its break."""
        if line + 1 >= len(self._starts):
            return len(self.data)
        end = self._starts[line + 1]
        return end - 2 if self.data.endswith(b"\r\n", 0, end) else end - 1

    def text(self, line: int) -> str:
        return decode(self.data[self._starts[line] : self.end(line)])

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def position(self, offset: int, unit: str) -> tuple[int, int]:
        line = self.line_of(offset)
        start = self._starts[line]
        if unit == UTF8:
            return line, offset - start
        return line, _width(decode(self.data[start:offset]), unit)

    def offset(self, line: int, column: int, unit: str) -> int:
        """A position past the end of its line, or of the file, means that end."""
        if line >= len(self._starts):
            return len(self.data)
        start = self._starts[line]
        text = self.data[start : self.end(line)]
        if text.isascii():
            return start + min(column, len(text))
        if unit == UTF8:
            before = text[:column].decode("utf-8", "ignore")
        elif unit == UTF16:
            fitting = decode(text).encode("utf-16-le", "replace")[: 2 * column].decode("utf-16-le", "ignore")
            before = decode(text)[: len(fitting)]
        else:
            before = decode(text)[:column]
        return start + len(before.encode("utf-8", KEEP_BYTES))

    def update(self, data: bytes, start: int, old_end: int, new_end: int) -> None:
        """Follow an edit that gave `data`."""
        # One line more on each side, since an edit can join or split a CRLF.
        first = max(self.line_of(start) - 1, 0)
        after = self.line_of(old_end) + 2
        shift = new_end - old_end
        later = [offset + shift for offset in self._starts[after:]]
        found = _BREAK.finditer(data, self._starts[first], later[0] if later else len(data))
        self._starts[first + 1 :] = [match.end() for match in found] + later[1:]
        self.data = data


def line_start(data: bytes, offset: int) -> int:
    return data.rfind(b"\n", 0, offset) + 1


def indentation(data: bytes, offset: int) -> int:
    """Returns the width of the blanks before `offset`, or -1 if something else is on the line before it."""
    start = offset
    while start > 0 and (data[start - 1] == 32 or data[start - 1] == 9):
        start -= 1
    return offset - start if start == 0 or data[start - 1] == 10 or data[start - 1] == 13 else -1
