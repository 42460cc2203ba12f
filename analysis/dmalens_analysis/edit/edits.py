"""Makes the edits of fixes."""

from bisect import bisect_left

from dmalens_analysis.findings import Fix


def apply_fixes(data: bytes, fixes: list[Fix]) -> tuple[bytes, int]:
    """The new text, and how many fixes it holds. One that overlaps an earlier one is left out."""
    edits: list[tuple[int, int, str]] = []
    claimed: set[object] = set()
    applied = 0
    for fix in fixes:
        wanted = [(*edit.span.offsets(), edit.text) for edit in fix.edits]
        if (fix.claims is None or fix.claims not in claimed) and not any(_overlaps(edits, edit) for edit in wanted):
            claimed.add(fix.claims)
            applied += 1
            for edit in wanted:
                edits.insert(bisect_left(edits, edit), edit)
    pieces: list[bytes] = []
    position = 0
    for start, end, text in edits:
        pieces += [data[position:start], text.encode()]
        position = end
    return b"".join([*pieces, data[position:]]), applied


def _overlaps(edits: list[tuple[int, int, str]], edit: tuple[int, int, str]) -> bool:
    start, end, _ = edit
    index = bisect_left(edits, edit)
    for other_start, other_end, _ in edits[max(index - 1, 0) : index + 1]:
        if other_start == start or (other_start < end and start < other_end):
            return True
    return False
