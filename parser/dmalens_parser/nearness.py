"""Finds the name that a misspelt one was meant to be."""

from collections.abc import Iterable


def _distance(a: str, b: str, most: int) -> int:
    """Counts the insertions, deletions, changes, and swaps of two neighbours between the two, up to `most` + 1."""
    same = 0
    while same < len(a) and same < len(b) and a[same] == b[same]:
        same += 1
    a, b = a[same:], b[same:]
    if not a or not b or most == 0:
        return min(max(len(a), len(b)), most + 1)
    if abs(len(a) - len(b)) > most:
        return most + 1
    best = min(_distance(a[1:], b, most - 1), _distance(a, b[1:], most - 1), _distance(a[1:], b[1:], most - 1))
    is_swap = a[:2] == b[1::-1]
    return 1 + (min(best, _distance(a[2:], b[2:], most - 1)) if is_swap else best)


def closest(name: str, known: Iterable[str]) -> str | None:
    """Returns the known name that is near, and nearer than all others. Names come without their sigil."""
    if name.isdigit() or not 2 < len(name) < 200:
        return None
    folded, most = name.lower(), 1 if len(name) < 6 else 2
    best: list[str] = []
    for other in known:
        if other == name or abs(len(other) - len(name)) > most:
            continue
        distance = _distance(folded, other.lower(), most)
        if distance < most:
            best, most = [other], distance
        elif distance == most and other not in best:
            best.append(other)
    return best[0] if len(best) == 1 else None
