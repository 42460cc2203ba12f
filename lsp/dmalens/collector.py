"""Keeps Python's cycle collector out of the way while IR is built."""

import gc
import sys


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


def make_old() -> None:
    """Moves all objects to the oldest generation without a look at them."""
    gc.freeze()
    gc.unfreeze()


def give_memory_back() -> None:
    """Frees the IR of a file that has been closed, and the statements that were remembered from it."""
    from dmalens_parser import reader

    reader.forget_statements()
    gc.collect()
    if sys.platform == "linux":
        import ctypes

        # The syntax tree lay on the C heap, and glibc keeps what is freed there unless it is asked.
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
