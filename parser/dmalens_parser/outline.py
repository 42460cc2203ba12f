"""The tree-sitter tree of a file, kept up to date across edits."""

from typing import Final

from tree_sitter import Language, Parser, Tree

from dmalens_parser._grammar import language

_LANGUAGE: Final = Language(language())


def _kind(name: str) -> int:
    kind = _LANGUAGE.id_for_node_kind(name, True)
    if kind is None:
        raise ImportError(f"the compiled grammar has no `{name}`; install dmalens again")
    return kind


COMPOUND: Final = _kind("compound")
LABEL: Final = _kind("label")
COMMENT: Final = _kind("comment")
SEPARATOR: Final = _kind("separator")
RESOURCES: Final = _kind("resources")
MISSING_CLOSE: Final = _kind("missing_close")
STRAY_CLOSE: Final = _kind("stray_close")


def parse(data: bytes, old: Tree | None = None) -> Tree:
    parser = Parser(_LANGUAGE)
    return parser.parse(data) if old is None else parser.parse(data, old)


def _point(data: bytes, offset: int, known: int, row: int) -> tuple[int, int]:
    """Returns the row and column of `offset`, given that `known` lies in `row`."""
    return row + data.count(b"\n", known, offset), offset - data.rfind(b"\n", 0, offset) - 1


def note_edit(tree: Tree, old: bytes, new: bytes, start: int, old_end: int, new_end: int) -> None:
    # A node near the edit knows its row, which saves counting lines from the top.
    node = tree.root_node.descendant_for_byte_range(start, start)
    known, row = (node.start_byte, node.start_point.row) if node and node.start_byte <= start else (0, 0)
    point = _point(old, start, known, row)
    old_point, new_point = _point(old, old_end, start, point[0]), _point(new, new_end, start, point[0])
    tree.edit(start, old_end, new_end, point, old_point, new_point)
