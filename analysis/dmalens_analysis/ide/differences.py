"""The small edits that turn one text into another, so that an editor keeps its cursors, folds and marks."""

from difflib import SequenceMatcher
from typing import Final

Replacement = tuple[int, int, str]

# Matching lines takes quadratic time at worst. Beyond this many, all that differs is one edit.
_MOST_LINES: Final = 20_000


def differences(old: bytes, new: bytes) -> list[Replacement]:
    """Returns the changes in the order of the text. No change splits a character or a CRLF."""
    before, after = old.splitlines(True), new.splitlines(True)
    first, most = 0, min(len(before), len(after))
    while first < most and before[first] == after[first]:
        first += 1
    kept = 0
    while kept < most - first and before[-1 - kept] == after[-1 - kept]:
        kept += 1
    starts = [sum([len(line) for line in before[:first]])]
    before, after = before[first : len(before) - kept], after[first : len(after) - kept]
    for line in before:
        starts.append(starts[-1] + len(line))
    if len(before) + len(after) > _MOST_LINES:
        return [_trimmed(starts[0], b"".join(before), b"".join(after))]
    return [
        _trimmed(starts[start], b"".join(before[start:end]), b"".join(after[new_start:new_end]))
        for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes()
        if kind != "equal"
    ]


def _trimmed(start: int, old: bytes, new: bytes) -> Replacement:
    first, kept, most = 0, 0, min(len(old), len(new))
    while first < most and old[first] == new[first]:
        first += 1
    while not (_is_boundary(old, first) and _is_boundary(new, first)):
        first -= 1
    while kept < most - first and old[-1 - kept] == new[-1 - kept]:
        kept += 1
    while kept and not (_is_boundary(old, len(old) - kept) and _is_boundary(new, len(new) - kept)):
        kept -= 1
    return start + first, start + len(old) - kept, new[first : len(new) - kept].decode()


def _is_boundary(text: bytes, index: int) -> bool:
    if index == 0 or index == len(text):
        return True
    return not (0x80 <= text[index] < 0xC0 or (text[index - 1] == 13 and text[index] == 10))
