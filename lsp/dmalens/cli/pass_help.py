"""The passes, as `dmalens opt --help` lists them."""

import textwrap

from dmalens_analysis.edit.passes import Option, passes_named
from dmalens_analysis.families import all_passes

_INDENT = " " * 6
_WIDTH = 100


def _describe(option: Option) -> str:
    if option.default is None:
        return f"{option.name}=... (default: the setting of that name)"
    values = "|".join(option.words) or {bool: "true|false", int: "N"}.get(type(option.default), "...")
    return f"{option.name}={values} (default: {str(option.default).lower() or 'none'})"


def pass_list() -> str:
    """Passes of one name, for different dialects, share an entry."""
    rows = []
    for name in dict.fromkeys(one.name for one in all_passes()):
        passes = passes_named(name)
        lines = [one.summary for one in passes] + [_describe(option) for one in passes for option in one.options]
        rows.append(f"  {name}")
        for line in dict.fromkeys(lines):
            rows += [_INDENT + row for row in textwrap.wrap(line, _WIDTH)]
    return "\n".join(rows)
