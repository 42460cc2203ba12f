"""Standard output and standard error, and the exit statuses."""

import os
import sys
import time
from typing import TextIO

OK = 0
FOUND = 1
FAILED = 2

_QUIET_SECONDS = 0.3


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def write_bytes(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)


def say(message: str) -> None:
    """Writes to the person, not to whatever reads standard output."""
    sys.stdout.flush()
    print(message, file=sys.stderr, flush=True)


def complain(message: str) -> None:
    say(f"dmalens: {message}")


class Progress:
    """A counter on the terminal, once the work has taken long enough to wonder about."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._done = 0
        self._shown = False
        self._due = time.monotonic() + _QUIET_SECONDS if total > 1 and sys.stderr.isatty() else float("inf")

    def advance(self) -> None:
        self._done += 1
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + 0.1
            self._shown = True
            print(f"\rChecking {self._done}/{self._total} files", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
