"""Sizes and walks in words."""

from typing import Final

from dmalens_sim.model.hazards import counted
from dmalens_sim.model.patterns import Pattern

_UNITS: Final = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")]
_FIRST_STEPS: Final = 8
_LARGEST: Final = 1 << 80

MOST_LISTED: Final = 6


def listed(names: list[str]) -> str:
    more = len(names) - MOST_LISTED
    return ", ".join(names[:MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def short_size(size: int) -> str:
    """Writes a size that is exact, or else marked as rounded."""
    for unit, name in _UNITS:
        if unit <= size < _LARGEST:
            return f"{size // unit:,} {name}" if size % unit == 0 else f"~{size / unit:,.1f} {name}"
    return f"{size} B"


def moved(elements: int, unit: int, element: str) -> str:
    """`unit` is the bytes of one element, or 0 if that is not known."""
    if not unit:
        return counted(elements, "element")
    size = elements * unit
    return f"{counted(size, 'byte')} ({f'{short_size(size)}, ' if size >= 1024 else ''}{elements:,} x `{element}`)"


def describe_walk(walk: Pattern, buffer: str, capacity: int | None) -> list[str]:
    extent = f"elements {walk.lowest():,} to {walk.highest():,} of {buffer}"
    extent += "" if capacity is None else f", which has {capacity:,}"
    if walk.is_contiguous():
        return [f"Pattern: {extent}, in order"]
    steps = [str(walk.element(walk.indices_at(step))) for step in range(min(walk.count(), _FIRST_STEPS))]
    loops = [f"{size:,} x stride {stride:,}" for size, stride in walk.merged().dimensions]
    return [
        f"Pattern, outermost first: {'; '.join(loops)}. It spans {extent}",
        f"Order: {', '.join(steps)}{', ...' if walk.count() > _FIRST_STEPS else ''}",
    ]
