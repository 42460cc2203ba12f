"""Findings that a project has accepted for now, so that only new ones are reported."""

import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dmalens.model import Finding
from dmalens.sources import UNNAMED, SourceError
from dmalens_analysis.findings import SEVERITIES

VERSION = 1

_LONGEST_TEXT = 400
_ASIDE = r"\s*(?:\bloc\(.*|(?://|#\s).*)$"
_NAME = r'[%^][\w$.#-]+|@(?:"[^"]*"|[\w$.-]+)|(?<=[#!][A-Za-z])[\w$-]*(?![\w.$<-])'


class Accepted(NamedTuple):
    """A finding without its place. `text` is the line that it is on."""

    code: str
    severity: str
    text: str
    message: str

    @staticmethod
    def of(finding: Finding) -> "Accepted":
        text = re.sub(_ASIDE, "", finding.excerpt.get(finding.range.line, "")).strip()[:_LONGEST_TEXT]
        return Accepted(finding.code, finding.severity, text, finding.message)

    def shape(self) -> str:
        """Returns what stays when lines move, names are generated anew, and a later release rewords the message."""
        return self.code + ":" + "".join(re.sub(_NAME, "_", self.text).split())


def matched(findings: list[Finding], accepted: Iterable[Accepted]) -> set[int]:
    """Returns the indices of the findings that are accepted. An entry accepts one, of at most its own severity."""
    left: dict[str, list[Accepted]] = {}
    for entry in accepted:
        left.setdefault(entry.shape(), []).append(entry)
    taken: set[int] = set()
    own = [Accepted.of(finding) for finding in findings] if left else []
    # The closest pairs go first, so that of several that are alike, the new one is what remains.
    for fields in (4, 3, 1):
        for index, one in enumerate(own):
            entries = [] if index in taken else left.get(one.shape(), [])
            for entry in entries:
                if entry[:fields] == one[:fields] and SEVERITIES.index(entry.severity) <= SEVERITIES.index(
                    one.severity
                ):
                    entries.remove(entry)
                    taken.add(index)
                    break
    return taken


class Baseline:
    """Its files are named from its own folder, so it serves wherever the command runs."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._folder = os.path.dirname(os.path.abspath(path))
        self._files: dict[str, tuple[Accepted, ...]] = {}

    @staticmethod
    def read(path: str) -> "Baseline":
        """Raises SourceError."""
        import json

        baseline = Baseline(path)
        try:
            with open(path, "rb") as file:
                stored = json.load(file)
            if stored["version"] > VERSION:
                raise SourceError(f"{path}: a baseline of version {stored['version']} needs a newer dmalens")
            baseline._files = {name: tuple(map(_entry, entries)) for name, entries in stored["files"].items()}
        except OSError as error:
            raise SourceError(f"{path}: {error.strerror}") from None
        except (KeyError, TypeError, AttributeError):
            raise SourceError(f"{path}: this is not a baseline of dmalens") from None
        except (ValueError, RecursionError) as error:
            raise SourceError(f"{path}: this is not a baseline of dmalens: {error}") from None
        return baseline

    def of(self, name: str) -> tuple[Accepted, ...]:
        return self._files.get(self._key(name), ())

    def _key(self, name: str) -> str:
        return name if name == UNNAMED else os.path.relpath(name, self._folder).replace(os.sep, "/")

    def write(self, found: dict[str, list[Finding]], was_sought: Callable[[str], bool]) -> None:
        """Keeps the entries of the rules and the files that were not checked, unless such a file has gone."""
        import json

        here = [
            name
            for name in self._files
            if name == UNNAMED
            or os.path.exists(os.path.join(self._folder, name))
            or not name.endswith((".py", ".mlir"))
        ]
        self._files = {name: self._files[name] for name in here}
        for name, findings in found.items():
            kept = [entry for entry in self.of(name) if not was_sought(entry.code)]
            self._files[self._key(name)] = (*kept, *map(Accepted.of, findings))
        files = {name: [one._asdict() for one in entries] for name, entries in sorted(self._files.items()) if entries}
        text = json.dumps({"version": VERSION, "files": files}, indent=1)
        with open(self._path, "w", encoding="utf-8") as file:
            file.write(text + "\n")


def _entry(stored: dict[str, object]) -> Accepted:
    entry = Accepted(*(str(stored[field]) for field in Accepted._fields))
    if entry.severity not in SEVERITIES:
        raise ValueError(f"`{entry.severity}` is no severity")
    return entry
