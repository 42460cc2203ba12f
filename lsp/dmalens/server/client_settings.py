"""The editor's section `dmalens`, which overrides the settings file as flags do."""

import re
from collections.abc import Callable

from dmalens.settings import KEYS, Settings, usable
from dmalens_analysis.ide.facts import KINDS

SECTION = "dmalens"
_SOURCE = "editor settings"
_HINTS = "inlay-hints"
_LENS = "code-lens"


def _kebab(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", "-", name).lower()


def _flattened(section: object) -> dict[str, object]:
    """Editors send a section with or without its name, nested or dotted, and with empty values for what is unset."""
    if isinstance(section, dict) and SECTION in section:
        section = section[SECTION]
    if not isinstance(section, dict):
        return {}
    flat: dict[str, object] = {}
    for name, value in section.items():
        key = _kebab(name).removeprefix(f"{SECTION}.")
        if key == _HINTS:
            kinds = value if isinstance(value, dict) else dict.fromkeys(KINDS, value)
            flat |= {f"{_HINTS}.{_kebab(kind)}": shown for kind, shown in kinds.items()}
        else:
            flat[key] = value
    return {key: value for key, value in flat.items() if value not in (None, "", [], {})}


class ClientSettings:
    def __init__(self, complain: Callable[[str], None], *sections: object) -> None:
        """Later sections win. A wrong value is reported and left out; other keys are the editor's own."""
        given = {key: value for section in sections for key, value in _flattened(section).items()}
        self.overrides = usable({key: given.get(key) for key in KEYS}, Settings(), _SOURCE, complain)
        self.hints = [kind for kind in KINDS if given.get(f"{_HINTS}.{kind}") is not False]
        self.code_lens = given.get(_LENS) is not False

    def over(self, settings: Settings) -> Settings:
        return settings.updated(self.overrides, _SOURCE)
