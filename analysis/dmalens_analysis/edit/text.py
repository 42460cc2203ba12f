"""The small edits that fixes are made of. The editor puts many of them together."""

from dmalens_analysis.edit.splices import Splice, ordered, splice_of, spliced
from dmalens_analysis.findings import Edit
from dmalens_analysis.subjects import File
from dmalens_analysis.suppressions import may_suppress
from dmalens_parser.attributes import IntAttr, UnitAttr
from dmalens_parser.ir import Op, Span
from dmalens_parser.lines import decode, indentation, line_start
from dmalens_parser.tokens import comments_in


def edit_between(op: Op, start: int, end: int, text: str) -> Edit:
    """Returns an edit of the file's bytes `start` to `end`, which moves with `op`."""
    origin = op.start()
    return Edit(Span(op, start - origin, end - origin), text)


def written(op: Op, start: int, end: int) -> str:
    return decode(op.syntax.text[start:end].encode("latin-1"))


def location_of(op: Op) -> str:
    """Returns the op's location, for an op that is made from it."""
    return "" if op.syntax.location is None else f" {op.syntax.location.text}"


def _separator(file: File, op: Op) -> str:
    """Returns what puts a new op on a line like this op's, or on the same line if it shares one."""
    start = op.start()
    width = indentation(file.document.data, start)
    return " " if width < 0 else file.newline + decode(file.document.data[start - width : start])


def _rest_of_line(data: bytes, offset: int) -> tuple[bytes, int]:
    end = offset
    while end < len(data) and data[end] != 10 and data[end] != 13:
        end += 1
    return data[offset:end].strip(), end


def insert_before(file: File, op: Op, ops: list[str]) -> Edit:
    """Inserts ops above the op and above its suppression comment, which must stay with it."""
    separator, data = _separator(file, op), file.document.data
    at = top = op.start()
    while separator != " " and (end := line_start(data, top) - 1) > 0:
        top = end - len(data[line_start(data, end) : end].lstrip())
        if not data.startswith(b"//", top):
            break
        if may_suppress(data[top:end]):
            at = top
    return edit_between(op, at, at, "".join([text + separator for text in ops]))


def insert_after(file: File, op: Op, ops: list[str]) -> Edit:
    """A comment at the end of the op's line stays with the op."""
    separator, end = _separator(file, op), op.end()
    rest, line_end = _rest_of_line(file.document.data, end)
    at = line_end if separator != " " and (not rest or rest.startswith(b"//")) else end
    return edit_between(op, at, at, "".join([separator + text for text in ops]))


def remove_op(file: File, op: Op) -> Edit:
    """Removes the op, with its line if nothing else is on it. Comments in and after the op stay."""
    data, start, end = file.document.data, op.start(), op.end()
    width = indentation(data, start)
    inner = comments_in(decode(data[start:end]))
    if inner:
        separator = file.newline if width < 0 else _separator(file, op)
        return edit_between(op, start, end, "".join([comment + separator for comment in inner]))
    rest, line_end = _rest_of_line(data, end)
    if width < 0 or rest:
        return edit_between(op, start, line_end - len(data[end:line_end].lstrip()), "")
    return edit_between(
        op, start - width, min(line_end + (2 if data.startswith(b"\r\n", line_end) else 1), len(data)), ""
    )


def set_attribute(op: Op, key: str, value: str) -> Edit:
    text = f"{key} = {value}"
    dictionaries = op.syntax.dictionaries()
    for dictionary in dictionaries:
        for entry in dictionary.entries:
            if entry.key == key and isinstance(entry.value, UnitAttr):
                return Edit(op.span(entry.start, entry.end), text)
            if entry.key == key:
                # A number keeps the type that it has.
                keeps_type = isinstance(entry.value, IntAttr)
                return Edit(op.span_of(entry.value), value.partition(" :")[0] if keeps_type else value)
    if not dictionaries:
        return Edit(op.span(op.syntax.dictionary_at, op.syntax.dictionary_at), f" {{{text}}}")
    entries = dictionaries[0].entries
    for entry in entries:
        if entry.key > key:  # MLIR prints them sorted
            return Edit(op.span(entry.start, entry.start), f"{text}, ")
    at = entries[-1].end if entries else dictionaries[0].start + 1
    return Edit(op.span(at, at), f", {text}" if entries else text)


def remove_attribute(op: Op, key: str) -> list[Edit]:
    for dictionary in op.syntax.dictionaries():
        entries = dictionary.entries
        for index, entry in enumerate(entries):
            if entry.key != key:
                continue
            if len(entries) > 1:
                is_last = index == len(entries) - 1
                start = entries[index - 1].end if is_last else entry.start
                return remove_keeping_comments(op, start, entry.end if is_last else entries[index + 1].start)
            if dictionary is op.syntax.dictionary and op.syntax.dictionary_at >= 0:
                return remove_keeping_comments(op, op.syntax.dictionary_at, dictionary.end)
            return remove_keeping_comments(op, entry.start, entry.end)
    return []


def remove_keeping_comments(op: Op, start: int, end: int) -> list[Edit]:
    """Removes a part of the op's text, which must hold no string."""
    text, edits = op.syntax.text, []
    while (comment := text.find("//", start, end)) >= 0:
        edits.append(Edit(op.span(start, comment), " "))
        start = text.find("\n", comment, end) + 1 or end
    return [*edits, Edit(op.span(start, end), "")]


def copy_with(file: File, op: Op, edits: list[Edit]) -> str:
    """Returns the op's text with the edits made."""
    start = op.start()
    moved = [Splice(one.start - start, one.end - start, one.data) for one in ordered(list(map(splice_of, edits)))]
    return decode(spliced(file.document.data[start : op.end()], moved))
