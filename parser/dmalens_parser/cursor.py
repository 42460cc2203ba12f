"""A position in one statement's text, and MLIR's tokens at that position.

The text is the file's bytes read as Latin-1, so an index is a byte offset.
Each region that the tree found stands in it as the one character HOLE.

A reader that does not match returns None or False. It records what it wanted
only when `explain` is set, which is on a second reading of text that failed.
"""

import re
from sys import intern
from typing import Final

from dmalens_parser.attributes import AliasAttr, BlockRef, Use
from dmalens_parser.limits import MAX_DIGITS

HOLE: Final = 0x100
END: Final = -1

QUOTE: Final = ord('"')
HASH: Final = ord("#")
PERCENT: Final = ord("%")
BANG: Final = ord("!")
AT: Final = ord("@")
CARET: Final = ord("^")
COMMA: Final = ord(",")
COLON: Final = ord(":")
EQUAL: Final = ord("=")
MINUS: Final = ord("-")
DOT: Final = ord(".")
SLASH: Final = ord("/")
LPAREN: Final = ord("(")
RPAREN: Final = ord(")")
LSQUARE: Final = ord("[")
RSQUARE: Final = ord("]")
LBRACE: Final = ord("{")
RBRACE: Final = ord("}")
LESS: Final = ord("<")
GREATER: Final = ord(">")

_ESCAPE: Final = re.compile(r"\\([0-9A-Fa-f]{2}|.)")


def is_digit(c: int) -> bool:
    return 48 <= c <= 57


def is_letter(c: int) -> bool:
    return 97 <= c <= 122 or 65 <= c <= 90 or c == 95


def is_word(c: int) -> bool:
    return 97 <= c <= 122 or 48 <= c <= 57 or 65 <= c <= 90 or c == 95 or c == DOT or c == 36


def closer_of(c: int) -> int:
    """Returns the bracket that closes `c`, or END if `c` opens nothing."""
    if c == LPAREN:
        return RPAREN
    return c + 2 if c == LSQUARE or c == LBRACE or c == LESS else END


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 16)) if len(code) == 2 else "\n" if code == "n" else "\t" if code == "t" else code


def as_unicode(text: str) -> str:
    """Bytes that are not UTF-8 are spelt out, so that two names which differ only in those stay apart."""
    return text if text.isascii() else text.encode("latin-1", "replace").decode("utf-8", "backslashreplace")


class Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.size = len(text)
        self.pos = 0  # always at a token
        self.char = END  # the character at `pos`
        self.last = 0  # where the previous token ended
        self.depth = 0
        self.uses: list[Use] = []
        self.successors: list[BlockRef] = []
        self.aliases: list[AliasAttr] = []
        self.explain = False
        self.furthest = -1
        self.furthest_after = 0
        self.wanted: list[str] = []
        self.advance(0)

    def at(self, index: int) -> int:
        return ord(self.text[index]) if index < self.size else END

    def advance(self, end: int) -> None:
        """Take the token that ends at `end`, and the blanks and comments after it."""
        self.last = end
        text = self.text
        while end < self.size:
            c = ord(text[end])
            if c == 32 or 9 <= c <= 13:
                end += 1
            elif c == SLASH and self.at(end + 1) == SLASH:
                end = self.line_end(end)
            else:
                self.pos = end
                self.char = c
                return
        self.pos = end
        self.char = END

    def line_end(self, index: int) -> int:
        while index < self.size:
            c = ord(self.text[index])
            if c == 10 or c == 13 or c == HOLE:
                break
            index += 1
        return index

    def on_new_line(self) -> bool:
        """Looks no further than this token: a whole module may be on one line."""
        index = self.last
        while index < self.pos:
            c = ord(self.text[index])
            if c == 10 or c == 13 or c == HOLE:
                return True
            index += 1
        return False

    def want(self, what: str) -> bool:
        """Notes what would have been right here, and returns False."""
        if self.explain and self.pos >= self.furthest:
            if self.pos > self.furthest:
                self.furthest = self.pos
                self.furthest_after = self.last
                self.wanted = []
            if what not in self.wanted:
                self.wanted.append(what)
        return False

    def skip(self, c: int) -> bool:
        if self.char != c:
            return False
        self.advance(self.pos + 1)
        return True

    def expect(self, c: int) -> bool:
        return self.skip(c) or (self.explain and self.want(f"`{chr(c)}`"))

    def arrow(self) -> bool:
        if self.char == MINUS and self.at(self.pos + 1) == GREATER:
            self.advance(self.pos + 2)
            return True
        return self.want("`->`")

    def word_end(self, index: int) -> int:
        text = self.text
        while index < self.size and is_word(ord(text[index])):
            index += 1
        return index

    def name_end(self, index: int) -> int:
        """Returns the end of the name after a sigil, which may hold dashes."""
        text = self.text
        while index < self.size:
            c = ord(text[index])
            if not (is_word(c) or (c == MINUS and self.at(index + 1) != GREATER)):
                break
            index += 1
        return index

    def peek_word(self) -> str:
        return self.text[self.pos : self.word_end(self.pos)] if is_letter(self.char) else ""

    def word(self) -> str:
        word = self.peek_word()
        if word:
            self.advance(self.pos + len(word))
        return word

    def skip_keyword(self, keyword: str) -> bool:
        if self.char != ord(keyword[0]) or self.peek_word() != keyword:
            return False
        self.advance(self.pos + len(keyword))
        return True

    def keyword(self, keyword: str) -> bool:
        return self.skip_keyword(keyword) or (self.explain and self.want(f"`{keyword}`"))

    def string_end(self, index: int) -> int:
        """Returns the end of the string that opens at `index`, or END if its line ends first."""
        index += 1
        escaped = False
        while index < self.size:
            c = ord(self.text[index])
            if c == 10 or c == 13 or c == HOLE:
                break
            index += 1
            if c == QUOTE and not escaped:
                return index
            escaped = c == 92 and not escaped
        return END

    def string(self) -> str | None:
        if self.char != QUOTE:
            self.want("a string")
            return None
        end = self.string_end(self.pos)
        if end == END:
            self.advance(self.line_end(self.pos))
            self.want('`"` to close the string')
            return None
        value = self.text[self.pos + 1 : end - 1]
        value = as_unicode(_ESCAPE.sub(_unescape, value) if "\\" in value else value)
        self.advance(end)
        return value

    def integer(self) -> int | None:
        start = self.pos + 1 if self.char == MINUS else self.pos
        while self.at(start) == 32:
            start += 1
        hexadecimal = self.at(start) == 48 and self.at(start + 1) == 120
        end = start + 2 if hexadecimal else start
        value = 0
        while end - start <= MAX_DIGITS:
            c = self.at(end)
            if is_digit(c):
                value = value * (16 if hexadecimal else 10) + c - 48
            elif hexadecimal and 97 <= (c | 32) <= 102:
                value = value * 16 + (c | 32) - 87
            else:
                break
            end += 1
        if end - start > MAX_DIGITS:
            self.want(f"an integer of at most {MAX_DIGITS} digits")
            return None
        if end == (start + 2 if hexadecimal else start) or self.at(end) == DOT:
            self.want("an integer")
            return None
        if self.char == MINUS:
            value = -value
        self.advance(end)
        return value

    def sigil_name(self, sigil: int, what: str) -> str:
        """`%a`, `^a`, `#a` or `!a` with its sigil, or "" if there is none."""
        end = self.name_end(self.pos + 1) if self.char == sigil else END
        if end <= self.pos + 1:
            self.want(what)
            return ""
        name = intern(self.text[self.pos : end])
        self.advance(end)
        return name

    def symbol(self) -> str | None:
        if self.char == AT and self.at(self.pos + 1) == QUOTE:
            self.advance(self.pos + 1)
            return self.string()
        name = self.sigil_name(AT, "a symbol such as `@name`")
        return name[1:] if name else None

    def use(self) -> Use | None:
        start = self.pos
        name = self.sigil_name(PERCENT, "a value such as `%name`")
        if not name:
            return None
        number = 0
        if self.char == HASH and is_digit(self.at(self.pos + 1)):
            self.advance(self.pos + 1)
            number = self.integer() or 0
        use = Use(start, self.last, name, number, len(self.uses))
        self.uses.append(use)
        return use

    def successor(self) -> BlockRef | None:
        start = self.pos
        name = self.sigil_name(CARET, "a block such as `^name`")
        if not name:
            return None
        block = BlockRef(start, self.last, name)
        self.successors.append(block)
        return block

    def balanced(self) -> bool:
        """Take a bracket and all up to its match, without reading it."""
        closers = [closer_of(self.char)]
        index = self.pos + 1
        while closers:
            c = self.at(index)
            if c == QUOTE:
                self.advance(index)
                if self.string() is None:
                    return False
                index = self.last
                continue
            if c == SLASH and self.at(index + 1) == SLASH and self.at(index - 1) != COLON:
                index = self.line_end(index)
                continue
            if c == closers[-1]:
                if c != GREATER or self.at(index - 1) != MINUS:
                    closers.pop()
            elif c == END or c == HOLE or c == RPAREN or c == RSQUARE or c == RBRACE:
                while self.text[index - 1].isspace():
                    index -= 1
                self.advance(index)
                return self.want(f"`{chr(closers[-1])}`")
            elif closer_of(c) != END and (c != LESS or self.at(index + 1) != EQUAL):
                closers.append(closer_of(c))
            index += 1
        self.advance(index)
        return True
