"""The one editor: it collects the edits of a fix, or of one round of a pass.

New code is a list of lines, indented against each other. The editor gives them the file's indentation and line ends.
"""

import re
from typing import Final

from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.splices import Splice, ordered, splice_of
from dmalens_analysis.edit.text import edit_between, insert_after, insert_before, remove_op
from dmalens_analysis.findings import Edit
from dmalens_analysis.subjects import File
from dmalens_analysis.suppressions import may_suppress
from dmalens_parser.attributes import Attr, Use
from dmalens_parser.ir import Op, Region, Value
from dmalens_parser.lines import KEEP_BYTES, indentation, line_start
from dmalens_parser.tokens import STRING_OR_COMMENT, comments_in, region_offsets
from dmalens_parser.walks import function_around, users_in

_NAME: Final = re.compile(STRING_OR_COMMENT.pattern + r"|(%(?:\d+|[A-Za-z_$.-][\w$.-]*))")
_BLANKS: Final = re.compile(rb"[ \t]*")
_TRAILING_COMMENT: Final = re.compile(rb"[ \t]*//[^\r\n]*")
_COMMENT_LINE: Final = re.compile(rb"//[^\r\n]*\s*")
_BREAK: Final = re.compile(r"\r\n?|\n")


class Editor:
    def __init__(self, file: File) -> None:
        self.file = file
        self.data = file.document.data
        self._splices: list[Splice] = []
        self._heads: dict[Op, list[str]] = {}
        self._before: dict[Op, list[str]] = {}
        self._after: dict[Op, list[str]] = {}
        self._instead: dict[Op, list[str]] = {}
        self._names: dict[Op, Names] = {}
        self._users: dict[Op, dict[Value, list[Op]]] = {}

    def names(self, scope: Op) -> Names:
        if scope not in self._names:
            self._names[scope] = Names(scope)
        return self._names[scope]

    def fresh(self, near: Op, *words: str) -> str:
        """Returns a new name for a value in the function around the op."""
        return self.names(function_around(near)).fresh(*words)

    def users(self, near: Op) -> dict[Value, list[Op]]:
        """Returns the users of each value in the function around the op, before this round."""
        function = function_around(near)
        if function not in self._users:
            self._users[function] = users_in(function.descendants())
        return self._users[function]

    def text(self, start: int, end: int) -> str:
        return self.data[start:end].decode("utf-8", KEEP_BYTES)

    def text_of(self, op: Op, attr: Attr) -> str:
        start, end = op.span_of(attr).offsets()
        return self.text(start, end)

    def margin(self, op: Op) -> str:
        start = line_start(self.data, op.start())
        blanks = _BLANKS.match(self.data, start)
        return self.text(start, blanks.end() if blanks else start)

    def indented(self, near: Op, lines: list[str]) -> list[str]:
        """Returns the lines one level deeper, as the file does it around this op."""
        own, outer = self.margin(near), "" if near.parent is None else self.margin(near.parent)
        level = own[len(outer) :] if own.startswith(outer) else ""
        return [(level or "  ") + line if line else "" for line in lines]

    def splice(self, start: int, end: int, text: str) -> None:
        self._splices.append(Splice(start, end, text.encode("utf-8", KEEP_BYTES)))

    def write(self, op: Op, start: int, end: int, text: str) -> None:
        """Replace a part of the op's own text, given by its positions in the op's syntax."""
        self.make(Edit(op.span(start, end), text))

    def make(self, *edits: Edit) -> None:
        self._splices += [splice_of(edit) for edit in edits]

    def substitute(self, ops: list[Op], names: dict[Value, str]) -> None:
        """Make these ops use other values."""
        for op in ops:
            for use in op.syntax.uses:
                value = op.operands[use.slot]
                if value is not None and value in names:
                    self.write(op, use.start, use.end, names[value])

    def retype(self, op: Op, use: Use, text: str) -> bool:
        """Change the type that is written for a buffer operand. False if the op does not show it."""
        typed = [one for one in op.syntax.uses if one.type is not None and one.type.text.startswith(("memref", "!"))]
        position = typed[0].end if typed else 0
        for one in typed:  # types come in the order of their operands
            written = "" if one.type is None else one.type.text.encode().decode("latin-1")
            found = re.compile(f"{STRING_OR_COMMENT.pattern}|({re.escape(written)})").finditer(op.syntax.text, position)
            places = [match for match in found if match[1]]
            if not places:
                break
            position = places[0].end()
            if one is use:
                self.write(op, places[0].start(), position, text)
                return True
        return False

    def rebase(self, op: Op, field: str, name: str, kind: str) -> None:
        """Make a field name another buffer, of another type."""
        use = op.get(field)
        if isinstance(use, Use):
            self.write(op, use.start, use.end, name)
            self.retype(op, use, kind)

    def before(self, op: Op, lines: list[str], first: bool = False) -> None:
        """Adds lines before the op. With `first`, they go ahead of all that is added without it."""
        (self._heads if first else self._before).setdefault(op, []).extend(lines)

    def after(self, op: Op, lines: list[str]) -> None:
        self._after.setdefault(op, []).extend(lines)

    def remove(self, op: Op) -> None:
        self._instead[op] = []

    def replace(self, op: Op, lines: list[str], keep_comments: bool = True) -> None:
        self._instead[op] = (comments_in(self.text(op.start(), op.end())) if keep_comments else []) + lines

    def take_suppressions(self, op: Op) -> list[str]:
        """Removes the comments above and after the op that silence a rule, and returns them for its successor."""
        top = insert_before(self.file, op, []).span.offsets()[0]
        taken: list[str] = []
        for comment in _COMMENT_LINE.finditer(self.data, top, op.start()):
            if may_suppress(comment[0]):
                taken.append(self.text(comment.start(), comment.end()).strip())
                self.splice(comment.start(), comment.end(), "")
        after = _TRAILING_COMMENT.match(self.data, op.end())
        if after and may_suppress(after[0]):
            taken.append(self.text(after.start(), after.end()).strip())
            self.splice(after.start(), after.end(), "")
        return taken

    def is_removed(self, op: Op) -> bool:
        return op in self._instead

    def splices(self) -> list[Splice]:
        """Returns the edits in order. One inside text that another replaces is dropped."""
        found: list[Splice] = []
        for op in {**self._heads, **self._before, **self._after, **self._instead}:
            found += self._around(op)
        return ordered(found + self._splices)

    def take_edits(self, anchor: Op) -> list[Edit]:
        """Returns what was collected as the edits of a fix, which move with the anchor, and begins anew."""
        joined: list[Splice] = []
        for splice in self.splices():
            # Editors leave the order of two edits at one place open.
            if joined and joined[-1].start == splice.start:
                joined[-1] = Splice(splice.start, splice.end, joined[-1].data + splice.data)
            else:
                joined.append(splice)
        self._splices, self._heads, self._before, self._after, self._instead = [], {}, {}, {}, {}
        return [edit_between(anchor, one.start, one.end, one.data.decode("utf-8", KEEP_BYTES)) for one in joined]

    def _around(self, op: Op) -> list[Splice]:
        before, after = self._heads.get(op, []) + self._before.get(op, []), self._after.get(op, [])
        instead = self._instead.get(op)
        if instead == [] and (before or after):
            instead, before, after = comments_in(self.text(op.start(), op.end())) + before + after, [], []
        edits = [insert_before(self.file, op, [self._joined(op, before)])] if before else []
        if after:  # it begins with a line break, so that a first line may be blank
            edits.append(Edit(insert_after(self.file, op, []).span, self._joined(op, ["", *after])))
        if instead == []:
            edits.append(remove_op(self.file, op))
        elif instead is not None:
            edits.append(Edit(op.span(op.syntax.start, op.syntax.end), self._joined(op, instead)))
        return [splice_of(edit) for edit in edits]

    def _joined(self, op: Op, lines: list[str]) -> str:
        newline, margin = self.file.newline, self.margin(op)
        text = lines[0] + "".join([newline + margin + line if line else newline for line in lines[1:]])
        swallows_the_rest = indentation(self.data, op.start()) < 0 and bool(comments_in(lines[-1]))
        return text + newline + margin if swallows_the_rest else text

    def copy_of(self, op: Op, renames: dict[str, str]) -> list[str]:
        """Returns the op as edited here, with the comment after it and those above that silence a rule.

        Here and below, `renames` apply to the old text alone.
        """
        start, end = op.start(), op.end()
        comment = _TRAILING_COMMENT.match(self.data, end)
        top = insert_before(self.file, op, []).span.offsets()[0]
        return self._lines(min(top, start), comment.end() if comment else end, self.margin(op), renames)

    def edited(self, op: Op, renames: dict[str, str]) -> list[str]:
        """Returns the op's lines as edited here, to put in its place."""
        return self._lines(op.start(), op.end(), self.margin(op), renames)

    def copy_inside(self, region: Region, renames: dict[str, str]) -> list[str]:
        """Returns what a region of one block holds, as edited here, without the label."""
        start, end = region_offsets(region)
        block = region.blocks[0]
        start = start + 1 if block.label is None else block.label.end()
        lines = self._lines(start, end - 1, self.margin(block.ops[0] if block.ops else region.owner), renames)
        while lines and not lines[-1]:
            lines.pop()
        while lines and not lines[0]:
            del lines[0]
        return lines

    def _lines(self, start: int, end: int, margin: str, renames: dict[str, str]) -> list[str]:
        pieces: list[str] = []
        for splice in self.splices():
            if start <= splice.start and splice.end <= end:
                pieces += [_renamed(self.text(start, splice.start), renames), splice.data.decode("utf-8", KEEP_BYTES)]
                start = splice.end
        text = "".join([*pieces, _renamed(self.text(start, end), renames)])
        first, *rest = _BREAK.split(text)
        lines = [first.lstrip()] + [line[len(margin) :] if line.startswith(margin) else line.lstrip() for line in rest]
        return [line.rstrip() for line in lines]


def _renamed(text: str, renames: dict[str, str]) -> str:
    return _NAME.sub(lambda found: renames.get(found[0], found[0]), text) if renames else text
