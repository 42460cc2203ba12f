"""Markdown in which text from the IR stays text, and the same words for a client that shows no Markdown."""

import re
from typing import Final

from dmalens_analysis.wording import printable

_MARKUP: Final = re.compile(r"[\\`*_\[\]<>&~|$]|:(?=//)|(?<=www)\.|@(?=\w+\.)")
_DECORATION: Final = re.compile(r"(?s)^```\w*\n(.*?)\n```$|(`[^`\n]*`)|\\(\W|_)|\*\*", re.MULTILINE)


def markdown(line: str) -> str:
    """Names in backquotes become code, and all else is escaped. A backquote within a name only swaps the two."""
    parts = printable(line).split("`")
    if len(parts) % 2 == 0:
        parts[-2:] = ["`".join(parts[-2:])]
    return "".join(
        [
            (part and f"`{part}`") if at % 2 else _MARKUP.sub(r"\\\g<0>", part) or " " * (0 < at < len(parts) - 1)
            for at, part in enumerate(parts)
        ]
    )


def fenced(lines: list[str], language: str = "") -> str:
    return "\n".join([f"```{language}", *[printable(line).replace("```", "` ` `") for line in lines], "```"])


def plain_text(text: str) -> str:
    return _DECORATION.sub(lambda found: found[1] or found[2] or found[3] or "", text)
