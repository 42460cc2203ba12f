"""Where the ops of one design were written, and what the Python calls them."""

import ast
import re
from collections import Counter
from functools import cached_property

from dmalens.iron.source import Site, Sources, argument_of
from dmalens_analysis.origins import OBJECT, frames_of
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup, symbol_name
from dmalens_parser.walks import ancestors

TRANSFERS = ("fill", "drain")

_NAME = r"[\w$]+(?:[.#-][\w$]+)*"
# A task that has only a number comes with its buffer and its fifo in brackets.
_MENTION = re.compile(rf"(?P<task>`%\d+`) \((?:`%{_NAME}`(?: on )?)?(?:`@{_NAME}`)?\)|(?<![\w/])(?P<name>[%@]{_NAME})")
_BUFFER_KEYWORDS = ("source", "dest", "mem", "buffer")
_LONGEST_CALL = 48
_IN_PYTHON = {
    "in a comment: `// dmalens: args[n=4]`": "with `--arg NAME=VALUE`, or in the setting `args`",
    "`aie.objectfifo.acquire`": "`acquire`",
    "`aie.objectfifo.release`": "`release`",
    "an `aie.objectfifo.link`": "a `forward`, `split` or `join`",
}


class Places:
    def __init__(self, document: Document, sources: Sources) -> None:
        self._document = document
        self.sources = sources
        self._sites: dict[Op, Site | None] = {}

    def callers(self, op: Op) -> list[Site]:
        """Returns the calls that were under way when the op was made, innermost first."""
        return [site for frame in frames_of(op) if (site := self.sources.site(frame)) is not None]

    def site(self, op: Op) -> Site | None:
        if op not in self._sites:
            site = next(iter(self.callers(op)), None)
            used = [value.owner for value in op.operands if value is not None and value.is_result]
            # IRON writes the wait for a transfer when the sequence ends. What the user wrote is the transfer.
            if (
                len(used) == 1
                and op.parent is not None
                and used[0].parent is op.parent
                and site == self.site(op.parent)
            ):
                site = self.site(used[0]) or site
            self._sites[op] = site
        return self._sites[op]

    def is_alone(self, op: Op) -> bool:
        """Returns whether its call made no other op of its kind, as one in a loop or a helper does."""
        return self._made[op.syntax.name, self.site(op)] == 1

    @cached_property
    def _made(self) -> Counter[tuple[str, Site | None]]:
        return Counter((op.syntax.name, self.site(op)) for op in self._document.ops())

    @cached_property
    def uses_iron(self) -> bool:
        """Whether its transfers are the `fill` and `drain` of IRON, and not the ops of the dialect."""
        return any(site is not None and site.callee() in TRANSFERS for _, site in self._made)

    def in_python(self, text: str, near: list[Op]) -> str:
        """Returns a message with the Python's names. Those of values are looked up from the ops."""

        def replaced(mention: re.Match[str]) -> str:
            written = mention["name"] or mention["task"].strip("`")
            name = self._of_symbol(written[1:], near) if written[0] == "@" else self._of_value(written, near)
            return mention[0] if name is None else name if mention["name"] else f"`{name}`"

        for written, meant in _IN_PYTHON.items():
            text = text.replace(written, meant)
        if "a list of depths" in text and self.uses_iron:
            text = text.replace(
                "a list of depths, one for each end,", "a `cons(depth=...)` that differs from the fifo's own"
            )
        if "issue_token" in text and self.uses_iron:
            text = re.sub("`issue_token(?: = true)?`(?:, and wait for it)?", "`wait=True`", text)
        return _MENTION.sub(replaced, text)

    def _of_symbol(self, name: str, near: list[Op]) -> str | None:
        """Kernels and entry points keep their symbols, as flags and settings know them by those."""
        op = next((found for one in near for found in lookup(one, name)), None)
        site = None if op is None else self.site(op)
        if op is None or site is None or op.regions or op.spec.effect is Effect.FUNCTION:
            return None
        label = frames_of(op)[0].origin.name or ""
        given = label.removeprefix(OBJECT) if label.startswith(OBJECT) else ""
        return given if given not in ("", name) else (self.is_alone(op) and site.variable()) or name

    def _of_value(self, name: str, near: list[Op]) -> str | None:
        value = next(filter(None, (_value_named(name, op) for op in near)), None)
        site = None if value is None else self.site(value.owner)
        if value is None or site is None or site.call is None:
            return None
        op = value.owner
        if not value.is_result:
            return self._of_argument(value, site)
        if (symbol := symbol_name(op)) is not None:
            return self._of_symbol(symbol, [op])
        if op.syntax.name.endswith("tile"):  # A link and a runtime make tiles too, and are none.
            if site.callee() == "Worker" and self.is_alone(op):
                return site.variable() or _short(site.call)
            is_named = site.callee() in ("Tile", "tile", "logical_tile") and self.is_alone(op)
            return (is_named and site.variable()) or (f"tile_{name[1:]}" if name[1:].isdigit() else name[1:])
        return site.variable() or _short(site.call)

    def _of_argument(self, value: Value, site: Site) -> str | None:
        """A decorated function names its arguments. A `Runtime` mixes them with fifos, so a transfer tells."""
        function = None if site.call is None else site.file.parents[site.call]
        if isinstance(function, ast.FunctionDef) and value.index < len(function.args.args):
            return function.args.args[value.index].arg
        for user in value.owner.descendants():
            at = self.site(user) if value in user.operands else None
            if at is not None and at.call is not None:
                given = argument_of(at.call, _BUFFER_KEYWORDS, 0 if at.callee() in TRANSFERS else None)
                if isinstance(given, ast.Name):
                    return given.id
        return None


def _value_named(name: str, op: Op) -> Value | None:
    for around in [op, *ancestors(op)]:
        holders = [around, *(entry for region in around.regions for entry in region.entries)]
        for value in [value for one in holders for value in one.results] + around.arguments:
            if value.name() == name:
                return value
    return None


def _short(call: ast.Call) -> str:
    """Returns the call with only its first argument."""
    first = [ast.unparse(one) for one in call.args[:1]]
    shown = first + ["..."] * (len(call.args) + len(call.keywords) > len(first))
    text = f"{ast.unparse(call.func)}({', '.join(shown)})"
    return text if len(text) <= _LONGEST_CALL else f"{ast.unparse(call.func).rpartition('.')[2]}(...)"
