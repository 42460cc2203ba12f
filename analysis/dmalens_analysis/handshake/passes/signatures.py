"""Turns the head of a `func.func` into that of a circuit, with one more argument and result for control."""

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.passes import RefusedError
from dmalens_parser.attributes import ArrayAttr, TypeAttr
from dmalens_parser.cursor import LPAREN, Cursor
from dmalens_parser.dialects.handshake.ops import FUNC
from dmalens_parser.ir import Op
from dmalens_parser.types import FunctionType
from dmalens_sim.handshake.graph import has_body


def lower_signature(editor: Editor, function: Op, start: str) -> None:
    syntax, written = function.syntax, function.get("function_type")
    if not isinstance(written, TypeAttr) or not isinstance(written.type, FunctionType):
        raise RefusedError(function, "the type of this function must be written out")
    inputs, results = len(written.type.inputs), len(written.type.results)
    editor.write(function, syntax.name_start, syntax.name_end, f'"{FUNC.name}"' if syntax.generic else FUNC.name)
    entry = function.regions[0].blocks[0] if has_body(function) else None
    label = None if entry is None else entry.label
    if label is not None and function.arguments:
        raise RefusedError(label, "a function that names its arguments cannot give its entry block a label")
    is_named = bool(function.arguments) or (entry is not None and label is None and not syntax.generic)
    cursor = Cursor(syntax.text)
    cursor.advance(written.start)
    _append(
        editor, function, cursor, inputs, (f"{start}: none" if is_named else "none") + ", ..." * (not syntax.generic)
    )
    if not cursor.arrow():
        editor.write(function, written.end, written.end, " -> none")
    elif cursor.char == LPAREN:
        _append(editor, function, cursor, results, "none")
    else:
        editor.write(function, cursor.pos, cursor.pos, "(")
        editor.write(function, written.end, written.end, ", none)")
    if label is not None:
        _extend_label(editor, label, start)
    elif entry is not None and syntax.generic:
        editor.before(entry.ops[0], [f"^entry({start}: none):"], first=True)
    _name_ports(editor, function, inputs, results)


def _append(editor: Editor, op: Op, cursor: Cursor, count: int, item: str) -> None:
    """Appends to the list in parentheses at the cursor, which then stands after it."""
    cursor.balanced()
    editor.write(op, cursor.last - 1, cursor.last - 1, f", {item}" if count else item)


def _extend_label(editor: Editor, label: Op, start: str) -> None:
    cursor = Cursor(label.syntax.text)
    cursor.advance(label.syntax.name_end)
    if cursor.char == LPAREN:
        _append(editor, label, cursor, len(label.arguments), f"{start}: none")
    else:
        editor.write(label, cursor.last, cursor.last, f"({start}: none)")


def _name_ports(editor: Editor, function: Op, inputs: int, results: int) -> None:
    """The custom form needs no names, and makes up its own. The generic form must have them."""
    missing: list[str] = []
    for key, stem, count in (("argNames", "in", inputs), ("resNames", "out", results)):
        written = function.get(key)
        if isinstance(written, ArrayAttr) and len(written.items) == count:
            editor.write(function, written.end - 1, written.end - 1, f'{", " * (count > 0)}"{stem}{count}"')
        elif written is None and function.syntax.generic:
            names = ", ".join([f'"{stem}{number}"' for number in range(count + 1)])
            missing.append(f"{key} = [{names}]")
    dictionary, at = function.syntax.dictionary, function.syntax.dictionary_at
    if missing and dictionary is None:
        editor.write(function, at, at, f" {{{', '.join(missing)}}}")
    elif missing and dictionary is not None:
        editor.write(
            function, dictionary.start + 1, dictionary.start + 1, ", ".join(missing) + ", " * bool(dictionary.entries)
        )
