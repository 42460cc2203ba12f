"""Puts edits into a file's bytes."""

from bisect import bisect_left

from dmalens_analysis.findings import Edit, Fix
from dmalens_parser.lines import KEEP_BYTES


class Splice:
    """Bytes `start` to `end` become `data`."""

    def __init__(self, start: int, end: int, data: bytes) -> None:
        self.start = start
        self.end = end
        self.data = data


def splice_of(edit: Edit) -> Splice:
    start, end = edit.span.offsets()
    return Splice(start, end, edit.text.encode("utf-8", KEEP_BYTES))


def ordered(splices: list[Splice]) -> list[Splice]:
    """Sorts the splices into the order of the text. One that lies inside what another replaces is dropped."""
    kept: list[Splice] = []
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end > splice.start, -splice.end)):
        if not kept or splice.start >= kept[-1].end:
            kept.append(splice)
        elif splice.end > kept[-1].end:
            kept.append(Splice(kept[-1].end, splice.end, splice.data))  # Two removals share a blank.
    return kept


def spliced(data: bytes, splices: list[Splice]) -> bytes:
    """Returns the data with splices that are already `ordered`."""
    pieces: list[bytes] = []
    position = 0
    for splice in splices:
        pieces += [data[position : splice.start], splice.data]
        position = splice.end
    return b"".join([*pieces, data[position:]])


def apply_fixes(data: bytes, fixes: list[Fix]) -> tuple[bytes, int]:
    """Returns the new text, and how many fixes it holds. A fix that touches an earlier one waits for the next round."""
    taken: list[tuple[int, int]] = []
    splices: list[Splice] = []
    claimed: set[object] = set()
    applied = 0
    for fix in fixes:
        wanted = [splice_of(edit) for edit in fix.edits]
        if (fix.claims is None or fix.claims not in claimed) and not any(_touches(taken, one) for one in wanted):
            claimed.add(fix.claims)
            applied += 1
            splices += wanted
            for one in wanted:
                taken.insert(bisect_left(taken, (one.start, one.end)), (one.start, one.end))
    return spliced(data, ordered(splices)), applied


def _touches(taken: list[tuple[int, int]], splice: Splice) -> bool:
    index = bisect_left(taken, (splice.start, splice.end))
    near = taken[max(index - 1, 0) : index + 1]
    return any(start == splice.start or (start < splice.end and splice.start < end) for start, end in near)
