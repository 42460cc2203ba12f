"""Standard output and standard error, and the exit statuses."""

import os
import sys
import time
from typing import TextIO

from dmalens_analysis.wording import printable

OK = 0
FOUND = 1
FAILED = 2

_QUIET_SECONDS = 0.3


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def write_bytes(data: bytes) -> None:
    """A pipe or a file gets every byte. A terminal gets none that could drive it."""
    sys.stdout.flush()
    if sys.stdout.isatty():
        lines = data.decode(errors="replace").replace("\r\n", "\n").split("\n")
        data = "\n".join(map(printable, lines)).encode()
    sys.stdout.buffer.write(data)


def say(message: str) -> None:
    """Writes to the person, not to whatever reads standard output."""
    sys.stdout.flush()
    print(printable(message), file=sys.stderr, flush=True)


def complain(message: str) -> None:
    say(f"dmalens: {message}")


class Progress:
    """A line on the terminal that says what is being checked, once that has taken long enough to wonder about."""

    def __init__(self, total: int) -> None:
        self.done = 0
        self._total = total
        self._shown = False
        self._is_on = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._due = time.monotonic() + _QUIET_SECONDS

    def show(self, work: str, will_take_long: bool = False) -> None:
        if self._is_on and (will_take_long or time.monotonic() >= self._due):
            self._due = time.monotonic() + 0.1
            self._shown = True
            line = (f"[{self.done + 1}/{self._total}] " if self._total > 1 else "") + printable(work)
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(f"\r\x1b[K{line[: width - 1]}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
