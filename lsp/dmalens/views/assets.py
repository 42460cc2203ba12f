"""Puts data, script and style into one page that loads nothing."""

import base64
import hashlib
import html
import json
import re
from functools import cache
from importlib.resources import files
from string import Template

_STYLES = ("base.css", "timeline.css", "diagrams.css", "pattern.css")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:function|const|class) (\w+))", re.MULTILINE)


def _read(name: str) -> str:
    return (files("dmalens.views") / "page" / name).read_text(encoding="utf-8")


def _bundle(name: str, scopes: dict[str, str]) -> dict[str, str]:
    """An inline script cannot import, so each module becomes a scope that follows those it imports."""
    source = _read(name)
    for imported in _IMPORT.findall(source):
        if imported not in scopes:
            _bundle(imported, scopes)
    names = ", ".join(_EXPORT.findall(source))
    body = _EXPORT.sub("", _IMPORT.sub("", source))
    scopes[name] = f"const {{ {names} }} = (() => {{\n{body}return {{ {names} }};\n}})();\n"
    return scopes


def _allowing(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@cache
def _fixed_parts() -> dict[str, str]:
    script, style = "".join(_bundle("main.js", {}).values()), "".join(map(_read, _STYLES))
    policy = f"default-src 'none'; script-src {_allowing(script)}; style-src {_allowing(style)}"
    return {"script": script, "style": style, "policy": f"{policy}; base-uri 'none'; form-action 'none'"}


def page(title: str, data: dict[str, object]) -> str:
    # With no `<` in it, nothing in the data can end its element.
    inert = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    title = html.escape(title.encode(errors="replace").decode())
    return Template(_read("page.html")).substitute(_fixed_parts(), title=title, data=inert)
