"""Keeps Python's cycle collector out of the way while IR is built."""

import gc


class collector_paused:
    """Reading a file makes many objects and no garbage, so every collection meanwhile is wasted.

    A class, since importing contextlib would slow the command's start.
    """

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._was_enabled:
            gc.enable()
