"""The Python API."""

from collections.abc import Iterable, Mapping

from dmalens.collector import collector_paused
from dmalens.model import Finding, located
from dmalens.settings import Settings
from dmalens_analysis.analyze import analyze
from dmalens_parser.document import Document


def check(
    text: str,
    *,
    path: str = "<string>",
    toolchain: str = "auto",
    device: str | None = None,
    max_pushes: int | None = None,
    select: Iterable[str] | None = None,
    ignore: Iterable[str] | None = None,
    simulate: bool = True,
    args: Mapping[str, int | float] | None = None,
) -> list[Finding]:
    """Return the findings in `text`, in the order of the text.

    The options are the settings of the same names. No settings file is read, and
    `path` only labels the findings. Raises SettingsError for a bad option.
    """
    if not isinstance(text, str):
        raise TypeError(f"dmalens.check takes the IR as a str, not {type(text).__name__}")
    options = {
        "toolchain": toolchain,
        "device": device,
        "max-pushes": max_pushes,
        "select": _codes(select),
        "ignore": _codes(ignore),
        "simulate": simulate,
        "args": None if args is None else dict(args),
    }
    config = Settings().updated(options, "dmalens.check").config()
    with collector_paused():
        document = Document(text.encode(errors="replace"))
        return [located(finding, path, document.lines()) for finding in analyze(document, config)]


def _codes(codes: Iterable[str] | None) -> list[str] | None:
    return None if codes is None else [codes] if isinstance(codes, str) else list(codes)
