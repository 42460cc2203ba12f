"""Phrases that several messages share."""

from dmalens_parser.ir import Note, Op


def notes_at(ops: list[Op], message: str, but: Op | None = None, most: int = 4) -> list[Note]:
    """Returns one note for each of the last few different ops."""
    different = [op for op in dict.fromkeys(ops) if op is not but]
    return [Note(op.head_span(), message) for op in different[-most:]]


def table(rows: list[list[str]]) -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


def plain(name: str) -> str:
    return name.replace("`", "")


def printable(text: str) -> str:
    """Text from a file must not drive a terminal, or begin a line of its own in a log."""
    text = text.replace("\t", "    ")
    return text if text.isprintable() else "".join([char if char.isprintable() else "\ufffd" for char in text])
